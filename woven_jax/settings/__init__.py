"""YAML to validated records, and the defaults in `conf/`."""

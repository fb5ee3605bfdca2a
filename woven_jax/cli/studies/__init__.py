"""The commands that take `study=`."""

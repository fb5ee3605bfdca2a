"""The record in a run's folder and in a sweep's."""

from collections.abc import Mapping
from importlib.metadata import version
from pathlib import Path
from typing import Any

import yaml

from woven_jax.errors import InputError
from woven_jax.store.output import CONFIG_NAME, atomic
from woven_jax.store.versions import FORMAT_VERSION, check_version

SWEEP_NAME = "sweep.yaml"
# These say how a command is run, and have no bearing on its results.
INCIDENTAL = ("out", "overwrite", "workers", "woven_jax", "run")

Record = dict[str, Any]


def write_record(path: Path, content: Mapping[str, Any]) -> None:
    """The format version also covers the tables beside the record."""
    record = {"format": FORMAT_VERSION, "woven_jax": version("woven-jax"), **content}
    with atomic(path, overwrite=True) as temporary:
        temporary.write_text(yaml.safe_dump(record, sort_keys=False), encoding="utf-8")


def find_record(path: Path) -> Record | None:
    """None if there is no file, or if it is somebody else's."""
    try:
        record = yaml.safe_load(path.read_bytes()) if path.is_file() else None
    except yaml.YAMLError, ValueError:
        return None
    if not isinstance(record, dict) or not {"format", "woven_jax"} <= set(record):
        return None
    check_version(record, path, "format")
    del record["format"]
    return record


def read_record(path: Path) -> Record:
    """Without its version and its incidental settings."""
    if (record := find_record(path)) is None:
        raise InputError(f"{path} is not a record that woven wrote.")
    return essential(record)


def essential(settings: Mapping[str, Any]) -> Record:
    return {name: value for name, value in settings.items() if name not in INCIDENTAL}


def facts(record: Record) -> Record:
    """Its `status` and `files`. A sweep's job adds `sweep`, `inputs`, `code` and `libraries`."""
    return record.get("run", {})


def job_records(sweep: Path) -> dict[int, Record]:
    """Of every finished job in the folder, whichever sweep it was of."""
    folders = (path for path in sweep.glob("[0-9]*") if path.name.isdecimal())
    found = {int(folder.name): find_record(folder / CONFIG_NAME) for folder in folders}
    return {job: record for job in sorted(found) if (record := found[job])}

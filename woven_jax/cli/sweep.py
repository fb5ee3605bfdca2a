"""What makes jobs one sweep, and when a finished job may be kept."""

import hashlib
import math
import os
import sys
from pathlib import Path
from typing import Any

from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.experimental.callback import Callback
from omegaconf import DictConfig

from woven_jax.cli.failure import fail
from woven_jax.errors import InputError
from woven_jax.store import code, runs
from woven_jax.store.inputs import Inputs
from woven_jax.store.run_folders import not_ours, remove_run

MAX_JOBS = 10_000
_HYDRAS_RECORD = "multirun.yaml"


class RecordSweep(Callback):
    """Note what a sweep is, so that it can resume and a missing job is noticed."""

    def on_multirun_start(self, config: DictConfig, **_: Any) -> None:
        # Hydra turns a callback's exceptions into warnings, and carries on.
        try:
            _record_sweep(config)
        except (InputError, OSError) as error:
            fail(str(error))

    def on_multirun_end(self, config: DictConfig, **_: Any) -> None:
        if sys.exception() is None and (status := _finish(Path(str(config.hydra.sweep.dir)))):
            sys.exit(status)


def origin(sweep: Path) -> runs.Record:
    """For a job's record: all that decides its results, but for its settings and inputs."""
    return {
        "sweep": runs.find_record(sweep / runs.SWEEP_NAME)["id"],  # type: ignore[index]
        "code": code.package_digest(),
        "libraries": code.library_versions(),
    }


def check_current(out: Path, earlier: runs.Record, record: runs.Record, inputs: Inputs) -> None:
    """Refuse to keep a finished job that might now give another result."""
    then, now = runs.facts(earlier), runs.facts(record)
    if then.get("code") != now["code"]:
        changed = ["woven-jax's code or default settings"]
    else:
        before, after = then["libraries"], now["libraries"]
        changed = [f"the version of {name}" for name in after if before.get(name) != after[name]]
        changed += [
            path
            for path, digest in then["inputs"].items()
            if digest != (inputs.digests.get(path) or inputs.digest(path))
        ]
        if runs.essential(earlier) != runs.essential(record):
            changed.append("a setting")
    if changed:
        raise InputError(
            f"The job in {out} is finished, but {changed[0]} changed since. Choose another out=, "
            "or add overwrite=true to run the sweep afresh."
        )


def _record_sweep(config: DictConfig) -> None:
    overrides = OverridesParser.create().parse_overrides(list(config.hydra.overrides.task))
    counts = [
        sum(1 for _ in zip(one.sweep_string_iterator(), range(MAX_JOBS + 1), strict=False))
        for one in overrides
        if one.is_sweep_override()
    ]
    if math.prod(counts) > MAX_JOBS:
        raise InputError(f"This sweep passes the limit of {MAX_JOBS:,} jobs. Split it.")
    record = {
        "command": config.hydra.job.config_name,
        "jobs": math.prod(counts),
        "overrides": [
            one.input_line for one in overrides if one.key_or_group not in runs.INCIDENTAL
        ],
    }
    record["id"] = hashlib.sha256(repr(record).encode()).hexdigest()[:16]
    folder = Path(str(config.hydra.sweep.dir))
    path, hydras = folder / runs.SWEEP_NAME, folder / _HYDRAS_RECORD
    if os.path.lexists(path) and runs.find_record(path) is None:
        raise not_ours(path)
    if os.path.lexists(hydras) and RecordSweep.__name__.encode() not in hydras.read_bytes():
        raise not_ours(hydras)
    sweeps = {runs.facts(job).get("sweep") for job in runs.job_records(folder).values()}
    if sweeps - {record["id"]} and not config.overwrite:
        whose = "an earlier version's sweep" if None in sweeps else "another sweep"
        raise InputError(f"{folder} holds {whose}. Choose another out=, or add overwrite=true.")
    runs.write_record(path, record)


def _finish(sweep: Path) -> int:
    """Clear away the spare jobs of a sweep that this one replaced, and give the worst status.

    Jobs may have run in other processes, or on an earlier day, so this asks their records.
    """
    count, jobs = runs.read_record(sweep / runs.SWEEP_NAME)["jobs"], runs.job_records(sweep)
    own = [runs.facts(record) for job, record in jobs.items() if job < count]
    inputs = Inputs((path for one in own for path in one.get("inputs", ())), sweep, hashed=False)
    for job, record in jobs.items():
        if job >= count:
            remove_run(sweep / str(job), record, inputs)
    return max((one.get("status", 0) for one in own), default=0)

"""Run one composed config, alone or as a job of a sweep."""

import importlib
import os
import sys
from contextlib import nullcontext
from pathlib import Path
from typing import Any

from hydra.core.hydra_config import HydraConfig
from hydra.types import RunMode
from joblib import effective_n_jobs
from omegaconf import DictConfig

from woven_jax.cli import sweep
from woven_jax.cli.common import Common, Outcome, plain
from woven_jax.cli.failure import short_errors
from woven_jax.cli.paths import named_paths
from woven_jax.cli.unused import given, refuse_unknown
from woven_jax.parallel import available_cores
from woven_jax.paths import data_root
from woven_jax.settings.validation import validated
from woven_jax.store import runs
from woven_jax.store.inputs import Inputs
from woven_jax.store.output import CONFIG_NAME
from woven_jax.store.run_folders import is_whole, listing, run_folder
from woven_jax.text import reporting_reads

# Their results are in the cache or a data folder, of which their own folder says nothing.
_RESULTS_ELSEWHERE = ("prepare", "download")
_NOT_RANDOM = ("simulate", "download")
_OF_EACH_STUDY = ("replicate", "calibrate", *_RESULTS_ELSEWHERE)


def run_job(config: DictConfig) -> None:
    hydra = HydraConfig.get()
    # Above an error that reaches it, Hydra repeats the overrides, which tells a sweep's jobs apart.
    swept = hydra.mode == RunMode.MULTIRUN
    with nullcontext() if swept else short_errors(str(hydra.job.config_name)):
        _run(config)


def _run(config: DictConfig) -> None:
    hydra = HydraConfig.get()
    command, swept = str(hydra.job.config_name), hydra.mode == RunMode.MULTIRUN
    refuse_unknown(command)
    common = validated(Common, {name: config[name] for name in Common.model_fields}, command)
    out = Path(hydra.runtime.output_dir if swept else common.out)
    sweep_folder = Path(str(hydra.sweep.dir))
    config.out = str(out)
    facts = sweep.origin(sweep_folder) if swept else {}
    record = {"command": command, **plain(config), "run": facts}
    reusable = swept and command not in _RESULTS_ELSEWHERE and not _runs_own_code(record)
    downloads = [str(data_root())] if "data" in config and config.data is None else []
    inputs = Inputs([*named_paths(record), *downloads], sweep_folder if swept else out, reusable)
    earlier = runs.find_record(out / CONFIG_NAME) if swept else None
    if earlier and reusable and not common.overwrite:
        sweep.check_current(out, earlier, record, inputs)
        if is_whole(out, earlier):
            print(f"Kept the finished job in {out}")
            return
    if swept:
        _share_cores(config, hydra.launcher)
    with run_folder(out, common.overwrite or bool(earlier), inputs) as staging:
        config.out = str(staging)
        with reporting_reads(inputs.note_read):
            outcome = _function(command, config)(config)
        summary, status = Outcome(outcome) if isinstance(outcome, str) else outcome
        facts |= {"status": status, "files": listing(staging)}
        facts |= {"inputs": inputs.digests} if swept else {}
        runs.write_record(staging / CONFIG_NAME, record)
    if command in _NOT_RANDOM and "seed" in given():
        summary += f"\n{command} draws no random numbers, so every seed gives this result."
    print(f"{summary.replace(str(staging), str(out))}\nResults are in {out}")
    if status and not swept:
        sys.exit(status)


def _function(command: str, config: DictConfig) -> Any:
    if command in _OF_EACH_STUDY:
        module = importlib.import_module(f"woven_jax.cli.studies.{config.study.name}")
        return getattr(module, command)
    return importlib.import_module(f"woven_jax.cli.commands.{command}").run


def _runs_own_code(settings: runs.Record) -> bool:
    """A user's observer, or an encoder with its weights, may depend on anything."""
    encoders = settings.get("study", {}).get("encoders") or {}
    return bool(settings.get("observers")) or any(encoders.values())


def _share_cores(config: DictConfig, launcher: Any) -> None:
    config.workers = config.workers or _cores_per_job(launcher)
    if config.workers < available_cores():
        # XLA keeps a thread for each core otherwise. It reads this when first used.
        os.environ.setdefault("PJRT_NPROC", str(config.workers))


def _cores_per_job(launcher: Any) -> int:
    """Jobs that run side by side share the cores; submitit's have those that they asked for."""
    if "cpus_per_task" in launcher:
        return launcher["cpus_per_task"] or 1
    return max(1, available_cores() // effective_n_jobs(launcher.get("n_jobs", 1)))

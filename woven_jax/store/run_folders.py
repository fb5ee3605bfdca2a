"""A run's results appear together, and replace only files that a run wrote."""

import os
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from woven_jax.errors import InputError
from woven_jax.store.inputs import Inputs, file_digest
from woven_jax.store.output import CONFIG_NAME
from woven_jax.store.runs import Record, facts, find_record

_STAGING = ".unfinished"
# What each command wrote before records listed their files. A pattern may match a user's file too.
_FITS = "noise.yaml noise_all_but_*.yaml search.csv"
_UNLISTED = {
    "simulate": "recording.nc video.mp4",
    "infer": "posterior.nc summary.csv report.html",
    "match": "choice.csv",
    "predict": "predictions.csv contacts.csv report.html scenes/*.yaml",
    "accuracy": "accuracy.csv",
    "stimuli": "trials.csv recordings/*.nc videos/*.mp4",
    "calibrate": f"{_FITS} calibrated.yaml sensitivity.csv sweep/*.yaml sweep/*/*",
    "replicate": f"""{_FITS} summary.csv choices.csv report.html where.csv held_out.csv fig[345].png
        cells.csv embeddings.csv scene_subsets.csv wind_regression.csv epochs.csv controls.csv
        training_set.csv estimates.csv recovery.csv wind_ellipses.csv mixture_sensitivity.csv
        example_trial.csv figure[2-6].png tiles.png epochs.png""",
}


@contextmanager
def run_folder(out: Path, overwrite: bool, inputs: Inputs) -> Iterator[Path]:
    """Yield an empty hidden folder whose files move into `out` if the block succeeds.

    Work that should survive a killed run belongs in `store.cache`, not here.
    """
    if os.path.lexists(out / CONFIG_NAME):
        if find_record(out / CONFIG_NAME) is None:
            raise not_ours(out / CONFIG_NAME)
        if not overwrite:
            raise InputError(
                f"{out} holds a finished run. Choose another out=, or add overwrite=true."
            )
    staging = out / f"{_STAGING}-{uuid.uuid4().hex[:8]}"
    staging.mkdir(parents=True)
    try:
        yield staging
    except BaseException:
        shutil.rmtree(staging)
        with suppress(OSError):
            out.rmdir()
        raise
    _publish(staging, out, overwrite, inputs)


def is_staging(folder: Path) -> bool:
    return folder.name.startswith(_STAGING)


def not_ours(path: Path) -> InputError:
    return InputError(f"{path} was not written by a run, so it is kept. Choose another out=.")


def listing(folder: Path) -> dict[str, str | None]:
    """Each file's hash, for the record."""
    files = sorted(path for path in folder.rglob("*") if path.is_file())
    return {path.relative_to(folder).as_posix(): file_digest(path) for path in files}


def is_whole(out: Path, record: Record) -> bool:
    return all(file_digest(out / name) == one for name, one in facts(record)["files"].items())


def remove_run(out: Path, record: Record, inputs: Inputs) -> None:
    own = {*_own_files(out, record)[0], out / CONFIG_NAME}
    if not inputs.among(own):
        _remove(own, out.parent)


def _own_files(out: Path, record: Record) -> tuple[set[Path], set[Path]]:
    """Those that are as the run left them, and those that only have a name that it gives."""
    if (listed := facts(record).get("files")) is not None:
        inside = [name for name in listed if (out / name).resolve().is_relative_to(out.resolve())]
        return {out / name for name in inside if file_digest(out / name) == listed[name]}, set()
    names = _UNLISTED.get(record.get("command", ""), "").split()
    if record.get("command") == "simulate" and not record["video"]["size"]:
        names.remove("video.mp4")
    found = {path for name in names for path in out.glob(name) if path.is_file()}
    sure = found & {out / name for name in names if record["command"] in ("simulate", "infer")}
    return sure, found - sure


def _publish(staging: Path, out: Path, overwrite: bool, inputs: Inputs) -> None:
    new = {out / path.relative_to(staging): path for path in staging.rglob("*") if path.is_file()}
    earlier = find_record(out / CONFIG_NAME) if overwrite else None
    own, likely = _own_files(out, earlier) if earlier else (set(), set())
    replaceable = own | likely | ({out / CONFIG_NAME} if earlier else set())
    taken = [path for path in new if _blocked(path) and file_digest(path) != file_digest(new[path])]
    causes = dict.fromkeys(set(taken) - replaceable, "is not an unchanged result of an earlier run")
    causes |= dict.fromkeys(inputs.among(taken), "is an input of this run")
    if causes:
        kept = staging.rename(out / staging.name.replace(_STAGING, "run"))
        path = min(causes)
        raise InputError(f"{path} {causes[path]}, and was kept. The new results are in {kept}.")
    # The config marks a finished run, so it moves last.
    config = new.pop(out / CONFIG_NAME)
    for path, staged in new.items():
        path.parent.mkdir(parents=True, exist_ok=True)
        os.replace(staged, path)
    # A run that read the earlier one's results adds to them, and makes none of them stale.
    if not inputs.among(own):
        _remove(own - set(new), out)
    os.replace(config, out / CONFIG_NAME)
    shutil.rmtree(staging)


def _blocked(path: Path) -> bool:
    return os.path.lexists(path) or any(folder.is_file() for folder in path.parents)


def _remove(files: set[Path], within: Path) -> None:
    """And the folders that this leaves empty."""
    for path in files:
        path.unlink(missing_ok=True)
        for folder in path.relative_to(within).parents[:-1]:
            with suppress(OSError):
                (within / folder).rmdir()

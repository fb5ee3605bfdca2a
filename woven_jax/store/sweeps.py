"""A sweep's results, gathered into one table or dataset."""

from pathlib import Path

import pandas as pd
import xarray as xr

from woven_jax.errors import InputError
from woven_jax.store.runs import SWEEP_NAME, Record, essential, facts, job_records, read_record
from woven_jax.store.versions import check_version

_MAIN_RESULT = {
    "simulate": "recording.nc",
    "match": "choice.csv",
    "predict": "predictions.csv",
    "accuracy": "accuracy.csv",
}


def gather(
    sweep: Path | str, file: str | None = None, *, group: str = "posterior", partial: bool = False
) -> pd.DataFrame | xr.Dataset:
    """One `file` of every job, with the job's number and the settings that differ between jobs.

    A `.csv` gives a table and a `.nc` a dataset along `job`; of a posterior, `group` is taken.
    The default is the command's main result. `partial` leaves out jobs that have not finished.
    """
    folder = Path(sweep)
    if not (folder / SWEEP_NAME).is_file():
        raise InputError(f"{folder} holds no sweep. Give the out= of a command run with -m.")
    plan = read_record(folder / SWEEP_NAME)
    jobs = range(plan["jobs"])
    finished = {
        job: record
        for job, record in job_records(folder).items()
        if job in jobs and facts(record).get("sweep") == plan.get("id", facts(record).get("sweep"))
    }
    done = list(finished)
    if not done or (len(done) < len(jobs) and not partial):
        raise InputError(
            f"Only {len(done)} of the {len(jobs)} jobs in {folder} have finished. "
            "Run the sweep again to resume it, or pass partial=True."
        )
    _check_alike(folder, [facts(record) for record in finished.values()])
    records = [essential(record) for record in finished.values()]
    settings = pd.json_normalize(records).set_axis(pd.Index(done, name="job"))
    settings = settings.map(lambda value: str(value) if isinstance(value, list) else value)
    varied = settings.loc[:, settings.nunique(dropna=False) > 1]
    name = file or _MAIN_RESULT.get(records[0]["command"], "summary.csv")
    paths = [folder / str(job) / name for job in done]
    for path in paths:
        if path.suffix not in (".csv", ".nc") or not path.is_file():
            held = sorted(
                one.name for one in path.parent.glob("*") if one.suffix in (".csv", ".nc")
            )
            raise InputError(f"{path} is not a result to gather. Name one of: {', '.join(held)}.")
    if name.endswith(".nc"):
        datasets = [_dataset(path, group) for path in paths]
        whole = xr.concat(datasets, varied.index, join="outer", combine_attrs="drop_conflicts")
        return whole.assign_coords({key: ("job", varied[key].to_numpy()) for key in varied})
    tables = (pd.read_csv(path, keep_default_na=False, na_values="") for path in paths)
    rows = pd.concat(tables, keys=done, names=["job", None]).droplevel(1)
    return varied.merge(rows, on="job", suffixes=("_setting", "")).reset_index()


def _check_alike(folder: Path, jobs: list[Record]) -> None:
    """They differ if a sweep was being run afresh, and stopped."""
    seen: dict[str, object] = {}
    for job in jobs:
        made = {"the code": job.get("code"), "the libraries": job.get("libraries")}
        for name, value in (made | job.get("inputs", {})).items():
            if seen.setdefault(name, value) != value:
                raise InputError(
                    f"The jobs in {folder} ran on different versions of {name}. "
                    "Run the sweep again with overwrite=true."
                )


def _dataset(path: Path, group: str) -> xr.Dataset:
    with xr.open_datatree(path) as tree:
        check_version(tree.attrs, path)
        if tree.children and group not in tree.children:
            raise InputError(f"{path} has no group {group}. Choose {', '.join(tree.children)}.")
        dataset = (tree[group] if tree.children else tree).to_dataset().load()
    # With an index on every axis, jobs of different sizes are padded with NaN.
    return dataset.assign_coords({axis: range(size) for axis, size in dataset.sizes.items()})

"""People's answers and the published models' results, from a data folder."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from itertools import product
from pathlib import Path
from typing import Any

import pandas as pd

from woven_jax.errors import InputError
from woven_jax.files.scenes.cloth import PAPER_SCENES
from woven_jax.files.tables import read_table
from woven_jax.paths import data_root
from woven_jax.store import downloads
from woven_jax.store.downloads import Remote, check_whole
from woven_jax.studies.cloth.design import (
    CELL,
    ROLES,
    STIMULI,
    TASKS,
    cell_count,
    stimulus_name,
    with_cells,
)
from woven_jax.studies.cloth.statistics.analysis import Choices

FOLDER = "bi2025"
TRIAL_FILES = {"stiffness": "parsed_questions_stiff.csv", "mass": "parsed_questions_mass.csv"}
_AGAIN = "`woven download study=cloth` fetches the published file."
# Published tables, with their text columns and their number columns.
_AGGREGATES = {
    "cell_accuracy": (["task", "source"], [*CELL, "accuracy"]),
    "embeddings": (["task", "source", "stimulus"], ["x", "y"]),
    "summary": (["task", "source", "cell_r", "embedding_r", "trial_r"], ["accuracy"]),
    "scene_subsets": (["task", "source", "excluded_scene", "cell_r"], ["accuracy"]),
    "wind_regression": (["task", "source"], ["slope_difference"]),
}


@dataclass(frozen=True)
class People:
    """`trials` has a row for each response, and is empty without trial-level files."""

    trials: pd.DataFrame
    aggregates: dict[str, pd.DataFrame]

    def published(self, table: str, task: str, source: str) -> pd.DataFrame | None:
        rows = self.aggregates.get(table)
        if rows is None:
            return None
        rows = rows[(rows["task"] == task) & (rows["source"] == source)]
        return rows if len(rows) else None

    def cells(self, task: str, source: str = "human") -> pd.DataFrame | None:
        """Published accuracies, as one row with a column for each cell."""
        rows = self.published("cell_accuracy", task, source)
        return None if rows is None else rows.set_index(CELL)[["accuracy"]].T

    def human_cells(self, task: str) -> pd.DataFrame | None:
        """The same for people, from their single trials if those are at hand."""
        own = self.trials[self.trials["task"] == task]
        return Choices(with_cells(own)).cells() if len(own) else self.cells(task)

    def embedding(self, task: str, source: str = "human") -> pd.DataFrame | None:
        rows = self.published("embeddings", task, source)
        return None if rows is None else rows.set_index("stimulus").loc[STIMULI.index, ["x", "y"]]


def load_people(data: Path | str | None) -> People:
    """Read whatever `data`, or its `bi2025` folder, holds. None looks among the downloads."""
    root = data_root(data)
    folder = root / FOLDER if (root / FOLDER).is_dir() else root
    check_whole(folder)
    aggregates = {
        name: _read_aggregate(folder / f"{name}.csv")
        for name in _AGGREGATES
        if (folder / f"{name}.csv").is_file()
    }
    if "embeddings" in aggregates:
        table = aggregates["embeddings"]
        table["stimulus"] = _stimuli(table["stimulus"], folder / "embeddings.csv")
    trials = [
        _read_trials(folder / name, task)
        for task, name in TRIAL_FILES.items()
        if (folder / name).is_file()
    ]
    if data is not None and not aggregates and not trials:
        raise InputError(
            f"data={data} holds no cloth data. It needs cell_accuracy.csv "
            f"or {TRIAL_FILES['stiffness']}, "
            f"directly or in a folder named {FOLDER}."
        )
    columns = ["task", "participant", "trial", *ROLES, "correct"]
    return People(
        pd.concat(trials, ignore_index=True) if trials else pd.DataFrame(columns=columns),
        aggregates,
    )


def download(urls: Mapping[Any, str], data: Path | str | None) -> Path:
    """Fetch each task's trial-level file, and check that it can be read."""
    folder = data_root(data) / FOLDER
    files = {
        TRIAL_FILES[task]: Remote(url, partial(_read_trials, task=task))
        for task, url in urls.items()
    }
    downloads.download(folder, files)
    return folder


def _read_trials(path: Path, task: str) -> pd.DataFrame:
    names = ["subject", "trial", "target", "match", "distract"]
    table = read_table(path, names, ["human_acc"])
    # The published files repeat each response once for each model iteration.
    table = table[[*names, "human_acc"]].drop_duplicates()
    table.columns = ["participant", "trial", *ROLES, "correct"]
    table = table.assign(task=task, **{role: _stimuli(table[role], path) for role in ROLES})
    queried = TASKS[task][0]
    target, match, distractor = (STIMULI.loc[table[role], queried].to_numpy() for role in ROLES)
    scenes = pd.DataFrame({role: STIMULI.loc[table[role], "scene"].to_numpy() for role in ROLES})
    faults = {
        "human_acc must be 0 or 1": ~table["correct"].isin([0, 1]),
        "subject and trial repeat an earlier row that has other values": table.duplicated(
            ["participant", "trial"]
        ),
        f"the match must have the target's {queried}, and the distractor another": (target != match)
        | (target == distractor),
        "the three videos must be of three different scenes": scenes.nunique(axis=1).to_numpy() < 3,
    }
    for fault, rows in faults.items():
        if rows.any():
            raise InputError(f"{path}, line {table.index[rows][0]}: {fault}.")
    _check_uncut(table, path, task)
    return table.astype({"correct": int})


def _check_uncut(trials: pd.DataFrame, path: Path, task: str) -> None:
    counts = trials.groupby("participant", sort=False).size()
    cells = with_cells(trials).groupby(CELL).ngroups
    if len(counts) < 2 or cells < cell_count(task):
        raise InputError(
            f"{path} is cut short: it has {len(counts)} participants and {cells} of the "
            f"{cell_count(task)} cells, and needs two or more and all. {_AGAIN}"
        )
    if counts.iloc[-1] < counts.iloc[:-1].min() == counts.max():
        raise InputError(
            f"{path} is cut short: its last participant has {counts.iloc[-1]} trials, and every "
            f"other has {counts.max()}. Remove that participant's rows, or restore the rest. "
            + _AGAIN
        )


def _read_aggregate(path: Path) -> pd.DataFrame:
    """It must have both tasks, the same sources in each, and every row of each of those."""
    table = read_table(path, *_AGGREGATES[path.stem])
    sizes = table.groupby(["task", "source"]).size()
    whole = {"embeddings": len(STIMULI), "scene_subsets": len(PAPER_SCENES)}.get(path.stem, 1)
    for task, source in product(TASKS, table["source"].unique()):
        needed = cell_count(task) if path.stem == "cell_accuracy" else whole
        if (found := sizes.get((task, source), 0)) != needed:
            raise InputError(
                f"{path} has {found} rows for {source} in the {task} task, and needs {needed}. "
                "Is it cut short?"
            )
    return table


def _stimuli(names: pd.Series, path: Path) -> pd.Series:
    """This project's names for the authors', in which the ramp scene is called ball."""
    known = {}
    for line, name in names.drop_duplicates().items():
        try:
            scene, inverse_mass, stiffness = name.lower().replace("ball", "ramp").split("_")
            known[name] = STIMULI.loc[
                stimulus_name(scene, float(inverse_mass), float(stiffness))
            ].name
        except ValueError, KeyError:
            raise InputError(
                f"{path}, line {line}: {name!r} is not one of the 80 stimuli. "
                "Write scene_inversemass_stiffness, as in rotate_0.5_0.125."
            ) from None
    return names.map(known)

"""The page that `woven replicate study=cloth` writes."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from woven_jax.reports.figures import Image
from woven_jax.reports.html import write_report
from woven_jax.reports.studies.cloth_labels import HUMAN, WOVEN, label, meaning

_FLAG = " (always .5)"


def write_cloth_study_report(
    path: Path,
    study: Any,
    headline: pd.DataFrame,
    tables: Mapping[str, pd.DataFrame],
    figures: Mapping[str, Image],
    notes: Sequence[str],
    overwrite: bool = False,
) -> None:
    """`study` holds the settings."""
    tasks = dict(list(headline.groupby("task", sort=False)))
    guessing = {task: _guessing(tables["estimates"], str(task)) for task in tasks}
    scores = {task: rows.set_index("observer") for task, rows in tasks.items()}
    write_report(
        "cloth_study.html",
        path,
        overwrite,
        study=study,
        woven={task: rows.loc[WOVEN].dropna() for task, rows in scores.items()},
        people={task: rows["accuracy"].dropna().get(HUMAN) for task, rows in scores.items()},
        tasks={task: _of_task(rows, guessing[task]) for task, rows in tasks.items()},
        flagged=any(guessing.values()),
        observers={label(name): (name, meaning(name)) for name in headline["observer"]},
        tables={
            name: table.assign(observer=table["observer"].map(label))
            if "observer" in table
            else table
            for name, table in tables.items()
        },
        figures=figures,
        notes=notes,
    )


def _guessing(estimates: pd.DataFrame, task: str) -> set[str]:
    """Observers that give every video the same estimate, so that each choice is a tie."""
    column = "stiffness_estimate" if task == "stiffness" else "inverse_mass_estimate"
    distinct = estimates.groupby(["observer", "instance"])[column].nunique()
    return {str(name) for name, most in distinct.groupby("observer").max().items() if most == 1}


def _of_task(rows: pd.DataFrame, guessing: set[str]) -> pd.DataFrame:
    names = [label(name) + _FLAG * (name in guessing) for name in rows["observer"]]
    return rows.drop(columns="task").assign(observer=names).dropna(axis=1, how="all")

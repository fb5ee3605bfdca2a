"""The page that `woven replicate study=rigid` writes."""

from collections.abc import Collection, Mapping
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd

from woven_jax.reports.figures import Image
from woven_jax.reports.html import write_report
from woven_jax.reports.studies.rigid_labels import (
    ALL_BUT_ONE,
    LABELS,
    MEAN,
    PUBLISHED,
    SHUFFLED,
    family,
    label,
    meaning,
)

_REGIMES = {"": "all", ALL_BUT_ONE: "all but one", SHUFFLED: "shuffled labels"}
_HEADINGS = {
    "rmse": "RMSE",
    "grid_metres_to_truth": "grid distance to the truth (m)",
}


def write_rigid_study_report(
    path: Path,
    run: Any,
    undecided: Collection[str],
    figures: Mapping[str, Image],
    overwrite: bool = False,
) -> None:
    """`run` is the study's `Replication`. The `undecided` observers always answer about .5."""
    headline = run.headline()
    names = [label(name, undecided) for name in headline["observer"]]
    means = run.summary[run.summary["scenario"] == MEAN]
    measure = "r" if "r" in headline else "proportion_correct"
    scores = means[means["measure"] == measure].set_index("observer")
    rivals = [n for n in scores.index if n == family(n) and not n.startswith(PUBLISHED)]
    rivals = scores["value"][[n for n in rivals if n not in LABELS]].dropna()
    write_report(
        "rigid_study.html",
        path,
        overwrite,
        run=run,
        measure=measure,
        scores=scores.to_dict("index"),
        best_rival=rivals.idxmax() if len(rivals) else None,
        headline=headline.assign(observer=names).rename(columns=_HEADINGS),
        observers={label(name): meaning(name) for name in map(family, headline["observer"])},
        undecided=undecided,
        label=label,
        by_regime=partial(by_regime, undecided=undecided),
        figures=figures,
    )


def by_regime(summary: pd.DataFrame, measure: str, undecided: Collection[str] = ()) -> pd.DataFrame:
    """One measure's mean over scenarios and its interval, as text, with a row for each model."""
    cells: dict[str, dict[str, str]] = {}
    chance: dict[str, str] = {}
    for row in summary[
        (summary["scenario"] == MEAN) & (summary["measure"] == measure)
    ].itertuples():
        name = family(row.observer)
        limits = "no interval" if pd.isna(row.low) else f"{row.low:.2f} to {row.high:.2f}"
        text = f"{row.value:.2f} ({limits})"
        cells.setdefault(label(name, undecided), {})[_REGIMES[row.observer.removeprefix(name)]] = (
            text
        )
        if measure == "r":
            chance[label(name, undecided)] = f"{row.chance:.2f}"
    table = pd.DataFrame(cells.values(), list(cells)).fillna("")
    if chance:
        table["chance"] = pd.Series(chance)
    return table.rename_axis("observer").reset_index()

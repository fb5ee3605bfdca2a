"""One task's tables: every observer beside people and the published models."""

from functools import cache
from itertools import cycle
from typing import Any

import numpy as np
import pandas as pd

from woven_jax.files.scenes.cloth import PAPER_SCENES
from woven_jax.reports.studies.cloth_labels import HUMAN, PUBLISHED, WOVEN
from woven_jax.studies.cloth.design import STIMULI, cell_count, trial_lists, with_cells
from woven_jax.studies.cloth.people import People
from woven_jax.studies.cloth.statistics.analysis import (
    Choices,
    cell_agreement,
    chance_correlation,
    chance_trial_r,
    correlations,
)
from woven_jax.studies.cloth.statistics.embedding import (
    Points,
    chance_levels,
    procrustes_r,
    published_r,
)
from woven_jax.studies.cloth.statistics.resampling import (
    Limits,
    Varied,
    limits,
    r_limits,
    share_limits,
)
from woven_jax.studies.intervals import chance_r

# The slow estimator decides few trials, so it is compared with the default on just those.
SLOW, SAME_TRIALS = "woven_chains", "woven_same_trials"
_PUBLISHED_SOURCES = (HUMAN, WOVEN, "no_marginalization", "cue_combination", "dnn", "dnn_best_corr")
_PUBLISHED_PARTICIPANTS = 100
# With fewer, a space can satisfy nearly every choice, so reweighting hardly moves it.
_FEWEST_TRIALS = 2000

Row = dict[str, Any]
Tables = dict[str, list[Row]]


def compare(
    task: str, observers: dict[str, Choices], people: People, embedding_resamples: int
) -> dict[str, pd.DataFrame]:
    """`observers` includes people if their trials are at hand; otherwise their aggregates serve."""
    tables: Tables = {
        name: [] for name in ("summary", "cells", "embeddings", "scene_subsets", "wind_regression")
    }
    sparse = {name for name, choices in observers.items() if _trials(choices.rows) < _FEWEST_TRIALS}
    spaces = {
        name: choices.embeddings(0 if name in sparse else embedding_resamples)
        for name, choices in observers.items()
    }
    human = observers.get(HUMAN)
    human_cells = human.cells() if human else people.cells(task)
    published_space = people.embedding(task)
    human_spaces = spaces.get(HUMAN) or (
        [] if published_space is None else [published_space.to_numpy()]
    )

    scores: dict[str, dict[str, Varied]] = {}
    for name, choices in observers.items():
        figures = scores[name] = {"accuracy": choices.varied(choices.overall())}
        row = {"observer": name, "participants": choices.participants, **_accuracy(choices)}
        if name != HUMAN and human_cells is not None:
            cells = choices.cells()
            r = figures["cell_r"] = choices.varied(correlations(cells, human_cells))
            row |= _correlation("cell_r", r, chance_correlation(cells, human_cells))
        if name != HUMAN and human:
            r = figures["trial_r"] = choices.trial_r(human)
            row |= _correlation("trial_r", r, chance_trial_r(choices.rows))
        if name != HUMAN and human_spaces:
            pairs = zip(cycle(human_spaces), spaces[name])
            r = figures["embedding_r"] = choices.varied(np.array([procrustes_r(*p) for p in pairs]))
            row |= _with_limits("embedding_r", r, r_limits(r, least=0))
            row |= _space_agreement(human_spaces[0], spaces[name][0])
            if name in sparse:
                row["note"] = f"No interval for embedding r: under {_FEWEST_TRIALS:,} trials."
        tables["summary"].append(row)
        _add_details(tables, name, choices.cells(), spaces[name][0])
        _add_scenes(tables, name, choices, None if name == HUMAN else human)
    for row in tables["summary"]:
        row |= _tests(row["observer"], scores)

    for source in _PUBLISHED_SOURCES:
        _add_published(
            tables, task, source, PUBLISHED + source if source != HUMAN or human else HUMAN, people
        )
    return {
        name: pd.DataFrame([{"task": task, **row} for row in rows]) for name, rows in tables.items()
    }


def published_statistics(task: str, source: str, people: People) -> dict[str, float]:
    """A published model's agreement with people, recomputed from its cells and its embedding."""
    row = {}
    cells, human_cells = people.cells(task, source), people.cells(task)
    space, human_space = people.embedding(task, source), people.embedding(task)
    if cells is not None:
        row["accuracy"] = cells.to_numpy().mean()
        if source != HUMAN:
            row |= cell_agreement(cells, human_cells)
    if source != HUMAN and space is not None and human_space is not None:
        row |= _space_agreement(human_space.to_numpy(), space.to_numpy())
    return row


def _space_agreement(human: Points, model: Points) -> Row:
    """The paper's alignment gets no interval or test, since arbitrary signs decide it."""
    turned, plain = chance_levels(human, model)
    return {
        "embedding_r": procrustes_r(human, model),
        "embedding_r_chance": turned,
        "embedding_r_unrotated": published_r(human, model),
        "embedding_r_unrotated_chance": plain,
    }


def _tests(name: str, scores: dict[str, dict[str, Varied]]) -> Row:
    """Accuracy against people's, and each r against Woven's on the same trials."""
    row = {}
    woven = SAME_TRIALS if name == SLOW and SAME_TRIALS in scores else WOVEN
    for statistic, figure in scores[name].items():
        label, reference = (HUMAN, HUMAN) if statistic == "accuracy" else (WOVEN, woven)
        if name not in (reference, SAME_TRIALS) and reference in scores:
            row[f"{statistic}_p_vs_{label}"] = figure.minus(scores[reference][statistic]).p_value()
    return row


def _add_scenes(tables: Tables, name: str, choices: Choices, human: Choices | None) -> None:
    effect = choices.varied(choices.wind_effect())
    row = _with_limits("slope_difference", effect, limits(effect))
    tables["wind_regression"].append({"observer": name, **row, "p": effect.p_value()})
    for scene in PAPER_SCENES:
        row = _accuracy(choices, choices.without(scene))
        if human:
            sides = choices.cells(scene), human.cells(scene)
            r = choices.varied(correlations(*sides))
            row |= _correlation("cell_r", r, chance_correlation(*sides))
        tables["scene_subsets"].append({"observer": name, "excluded_scene": scene, **row})


def _accuracy(choices: Choices, where: np.ndarray | None = None) -> Row:
    accuracy = choices.varied(choices.overall(where))
    rows = choices.rows if where is None else choices.rows[where]
    return _with_limits("accuracy", accuracy, share_limits(accuracy, _trials(rows)))


def _trials(rows: pd.DataFrame) -> int:
    return rows.groupby(["participant", "trial"]).ngroups


def _correlation(name: str, r: Varied, chance: float) -> Row:
    return _with_limits(name, r, r_limits(r)) | {f"{name}_chance": chance}


def _with_limits(name: str, figure: Varied, ends: Limits) -> Row:
    return {name: figure.value, f"{name}_low": ends[0], f"{name}_high": ends[1]}


def _add_details(tables: Tables, name: str, cells: pd.DataFrame | None, space: Any) -> None:
    if cells is not None:
        rows = cells.iloc[0].rename("accuracy").reset_index()
        tables["cells"] += [{"observer": name, **row} for row in rows.to_dict("records")]
    if space is not None:
        points = zip(STIMULI.index, np.asarray(space), strict=True)
        tables["embeddings"] += [
            {"observer": name, "stimulus": label, "x": x, "y": y} for label, (x, y) in points
        ]


def _add_published(tables: Tables, task: str, source: str, name: str, people: People) -> None:
    row = published_statistics(task, source, people)
    if (printed := people.published("summary", task, source)) is not None:
        row["trial_r"] = pd.to_numeric(printed["trial_r"], errors="coerce").iloc[0]
        if source != HUMAN:
            row["trial_r_chance"] = _published_chance(task)
    if row:
        tables["summary"].append({"observer": name, **row})
    _add_details(tables, name, people.cells(task, source), people.embedding(task, source))
    if (subsets := people.published("scene_subsets", task, source)) is not None:
        r = pd.to_numeric(subsets["cell_r"], errors="coerce")
        chance = np.where(r.isna(), np.nan, chance_r(cell_count(task)))
        subsets = subsets.assign(observer=name, cell_r=r, cell_r_chance=chance)
        tables["scene_subsets"] += subsets[
            ["observer", "excluded_scene", "accuracy", "cell_r", "cell_r_chance"]
        ].to_dict("records")
    if (wind := people.published("wind_regression", task, source)) is not None:
        tables["wind_regression"].append(
            {"observer": name, "slope_difference": wind["slope_difference"].iloc[0]}
        )


@cache
def _published_chance(task: str) -> float:
    """Of a trial-level r, on lists of the published design."""
    lists = trial_lists(_PUBLISHED_PARTICIPANTS, 0)
    return chance_trial_r(with_cells(lists[lists["task"] == task]))

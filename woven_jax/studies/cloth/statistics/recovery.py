"""Tables of what the observers estimated, and of how Woven's choices follow from that."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from woven_jax.observers.woven.matching import MATERIAL, ChainIndex, Matcher
from woven_jax.reports.studies.cloth_labels import WOVEN
from woven_jax.studies.cloth.choices import choose
from woven_jax.studies.cloth.design import ROLES, STIMULI
from woven_jax.studies.cloth.people import People
from woven_jax.studies.cloth.settings import Study
from woven_jax.studies.cloth.statistics.analysis import (
    Choices,
    cell_agreement,
    ellipse_angle,
    tilt_difference,
)
from woven_jax.studies.cloth.statistics.resampling import axis_limits
from woven_jax.studies.intervals import chance_r

_EXAMPLE_TRIAD = ("wind_1.0_2.0", "rotate_0.5_2.0", "drape_1.0_0.03125")


def estimate_table(matcher: Matcher, rivals: Mapping[str, np.ndarray]) -> pd.DataFrame:
    """A row for each of Woven's chains, and each instance of a rival, on each stimulus."""
    observers = {WOVEN: {name: draws.mean(-1) for name, draws in matcher.draws.items()}}
    for observer, values in rivals.items():
        observers[observer] = dict(zip(MATERIAL, np.moveaxis(values, -1, 0), strict=True))
    parts = []
    for observer, means in observers.items():
        count = means["stiffness"].shape[1]
        parts.append(
            STIMULI.loc[STIMULI.index.repeat(count)]
            .reset_index()
            .assign(observer=observer, instance=np.tile(np.arange(count), len(STIMULI)))
            .assign(**{f"{name}_estimate": values.ravel() for name, values in means.items()})
        )
    table = pd.concat(parts, ignore_index=True)
    return table.assign(wind_estimate=table["wind_estimate"].where(table["scene"] == "wind"))


def recovery(estimates: pd.DataFrame) -> pd.DataFrame:
    rows = []
    for observer, single in estimates.groupby("observer", sort=False):
        pooled = single.groupby("stimulus").mean(numeric_only=True)
        for name in MATERIAL:
            r = (table[name].corr(table[f"{name}_estimate"]) for table in (pooled, single))
            rows.append((observer, name, *r, chance_r(len(STIMULI))))
    return pd.DataFrame(rows, columns=["observer", "property", "r_pooled", "r_single", "r_chance"])


def wind_ellipses(estimates: pd.DataFrame, study: Study) -> pd.DataFrame:
    windy = estimates.dropna(subset="wind_estimate")
    angles, rows = [], []
    for name in MATERIAL:
        pairs = np.column_stack([windy[f"{name}_estimate"] - windy[name], windy["wind_estimate"]])
        by_clip = pairs.reshape(-1, study.inference.chains, 2)
        angles.append(angle := ellipse_angle(by_clip, study.design.resamples, study.seed))
        r = np.corrcoef(pairs.T)[0, 1]
        rows.append((name, angle.value, *axis_limits(angle), r, chance_r(len(pairs))))
    columns = ["property", "angle", "angle_low", "angle_high", "r_with_wind", "r_chance"]
    return pd.DataFrame(rows, columns=columns).assign(tilt_p=tilt_difference(*angles).p_value())


def mixture_sensitivity(
    matcher: Matcher, trials: pd.DataFrame, study: Study, people: People
) -> pd.DataFrame:
    rows = []
    for mixture in study.design.mixtures:
        varied = matcher._replace(matching=study.matching.model_copy(update={"mixture": mixture}))
        for task, answers in choose(varied.overlap, trials, study, study.design.iterations).groupby(
            "task", sort=False
        ):
            choices = Choices(answers)
            row = {"task": task, "mixture": mixture, "accuracy": choices.overall()[0]}
            rows.append(row | cell_agreement(choices.cells(), people.human_cells(str(task))))
    return pd.DataFrame(rows)


def example_trial(matcher: Matcher, study: Study) -> pd.DataFrame:
    chains = np.arange(study.inference.chains)
    views = [
        ChainIndex(np.full_like(chains, STIMULI.index.get_loc(name)), chains)
        for name in _EXAMPLE_TRIAD
    ]
    scores = [np.nan, *(matcher.overlap("stiffness", views[0], test).mean() for test in views[1:])]
    return pd.DataFrame({"role": ROLES, "stimulus": _EXAMPLE_TRIAD, "score": scores})

"""The scores published with Physion, as rows of the study's summary."""

from pathlib import Path

import numpy as np
import pandas as pd

from woven_jax.errors import InputError
from woven_jax.files.tables import read_table, to_numbers
from woven_jax.reports.studies.rigid_labels import ALL_BUT_ONE, MEAN, PUBLISHED
from woven_jax.studies.intervals import of_proportion, of_r
from woven_jax.studies.rigid.statistics.summary import Estimates, with_means

_ENDINGS = {"all": "", "all_but_one": ALL_BUT_ONE}


def published_scores(path: Path, ours: pd.DataFrame) -> pd.DataFrame:
    """For the measures and scenarios of the summary `ours`, so that their means compare.

    No trials are published, so intervals come from the numbers of trials alone.
    """
    texts = ["model", "scenario", "training", "r_human"]
    table = read_table(path, texts, ["accuracy", "n_trials"])
    table["r"] = to_numbers(table["r_human"][table["r_human"] != ""], path)
    scenarios = ours[ours["scenario"] != MEAN].groupby("measure")["scenario"].agg(set)
    estimates: Estimates = {}
    for row in table[table["training"].isin(_ENDINGS)].itertuples():
        name, trials = PUBLISHED + row.model + _ENDINGS[row.training], int(row.n_trials)
        r = of_r(np.nan_to_num(row.r), trials)
        if np.isnan(row.r):
            r = r._replace(note="No r was published, so it counts as 0.")
        for measure, one in ("proportion_correct", of_proportion(row.accuracy, trials)), ("r", r):
            if row.scenario in scenarios.get(measure, ()):
                estimates.setdefault((name, measure), {})[row.scenario] = one
    for (name, measure), found in estimates.items():
        if lost := scenarios[measure] - set(found):
            raise InputError(f"{path} has no row for {name} in {min(lost)}. Is it cut short?")
    return with_means(estimates)

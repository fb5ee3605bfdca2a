"""Match the observer's accuracy on stiffness to people's, by particle count and noise."""

import pandas as pd

from woven_jax.studies.cloth.choices import choose
from woven_jax.studies.cloth.design import CELL, trial_lists, with_cells
from woven_jax.studies.cloth.people import People
from woven_jax.studies.cloth.settings import CalibrationSettings, Study
from woven_jax.studies.cloth.statistics.analysis import cell_agreement
from woven_jax.studies.cloth.stimuli import watch_stimuli

ACCURACY_FILE = "accuracy.csv"
SETTING = ["particles", "noise"]


def cell_accuracy(study: Study, workers: int | None = None, progress: bool = False) -> pd.DataFrame:
    """One setting's accuracy in every cell, with the overlap estimator. It reads no human data."""
    alone = study._replace(rivals=study.rivals.model_copy(update={"models": ()}))
    matcher = watch_stimuli(alone, workers, progress)
    trials = with_cells(trial_lists(study.design.participants, study.seed))
    choices = choose(matcher.overlap, trials, study, study.design.iterations)
    cells = choices.groupby(["task", *CELL])["correct"].mean().rename("accuracy").reset_index()
    return cells.assign(particles=study.inference.particles, noise=study.inference.noise)


def best_setting(sweep: pd.DataFrame, calibration: CalibrationSettings) -> dict[str, float]:
    """The fewest particles that come within the tolerance of people; failing that, the nearest."""
    accuracy = sweep[sweep["task"] == "stiffness"].groupby(SETTING)["accuracy"].mean()
    table = (accuracy - calibration.accuracy).abs().rename("miss").reset_index()
    near = table[table["miss"] <= max(calibration.tolerance, table["miss"].min())]
    best = near.sort_values(["particles", "miss"]).iloc[0]
    return {"particles": int(best["particles"]), "noise": float(best["noise"])}


def sensitivity(sweep: pd.DataFrame, people: People) -> pd.DataFrame:
    """Each setting's accuracy and, for information only, its cell r with people."""
    rows = []
    for setting, jobs in sweep.groupby(SETTING):
        row = dict(zip(SETTING, setting, strict=True))
        for task, cells in jobs.groupby("task", sort=False):
            model = cells.groupby(CELL)[["accuracy"]].mean().T
            row[f"{task}_accuracy"] = model.to_numpy().mean()
            agreement = cell_agreement(model, people.human_cells(str(task)))
            row |= {f"{task}_{name}": value for name, value in agreement.items()}
        rows.append(row)
    return pd.DataFrame(rows).astype({"particles": int})

"""How the rivals' matching changes with training, and what is left without true labels."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from woven_jax.observers.woven.matching import MATERIAL
from woven_jax.studies.cloth.choices import choose_nearer
from woven_jax.studies.cloth.design import STIMULI, TASKS
from woven_jax.studies.cloth.people import People
from woven_jax.studies.cloth.rivals.estimates import DNN, Estimates, Learning
from woven_jax.studies.cloth.settings import Study
from woven_jax.studies.cloth.statistics.analysis import Choices, cell_agreement
from woven_jax.studies.intervals import chance_r

BEST = f"{DNN}_best_corr"


def by_epoch(
    networks: Learning, trials: pd.DataFrame, study: Study, people: People
) -> pd.DataFrame:
    """A row for each task and epoch. The last two columns mark the epochs that are used."""
    rows = [
        {"epoch": number, "training_loss": losses[0], "validation_loss": losses[1], **row}
        for number, (estimates, losses) in enumerate(
            zip(networks.estimates, networks.losses.mean(1), strict=True), start=1
        )
        for row in _scores(estimates, trials, study, people)
    ]
    table = pd.DataFrame(rows)
    stiffness = table[table["task"] == "stiffness"].set_index("epoch")
    matched = (stiffness["accuracy"] - study.design.calibration.accuracy).abs().idxmin()
    table[DNN] = table["epoch"] == matched
    known = table.dropna(subset="cell_r")
    table[BEST] = table.index.isin(known.groupby("task")["cell_r"].idxmax())
    return table


def chosen_epochs(networks: Learning, epochs: pd.DataFrame) -> dict[str, Estimates]:
    """The epoch as accurate as people on stiffness, and in each task the one most like them."""
    chosen = {}
    for name in (DNN, BEST):
        numbers = epochs[epochs[name]].set_index("task")["epoch"]
        if len(numbers) == len(TASKS):
            chosen[name] = np.stack(
                [networks.estimates[numbers[task] - 1, ..., at] for at, task in enumerate(TASKS)],
                -1,
            )
    return chosen


def control_table(
    controls: Mapping[str, Estimates], trials: pd.DataFrame, study: Study, people: People
) -> pd.DataFrame:
    rows = [
        {"observer": name, **row}
        for name, estimates in controls.items()
        for row in _scores(estimates, trials, study, people)
    ]
    columns = ["task", "observer", "accuracy", "estimate_truth_r", "estimate_truth_r_chance"]
    return pd.DataFrame(rows, columns=columns)


def _scores(estimates: Estimates, trials: pd.DataFrame, study: Study, people: People) -> list[dict]:
    rows = []
    for task, answers in choose_nearer(estimates, trials, study).groupby("task", sort=False):
        choices, queried = Choices(answers), TASKS[str(task)][0]
        human = people.human_cells(str(task))
        pooled = estimates[..., MATERIAL.index(queried)].mean(1)
        rows.append(
            {
                "task": task,
                "estimate_truth_r": STIMULI[queried].corr(pd.Series(pooled, STIMULI.index)),
                "accuracy": choices.overall()[0],
                "estimate_truth_r_chance": chance_r(len(STIMULI)),
                "cell_r": np.nan,
                **cell_agreement(choices.cells(), human),
            }
        )
    return rows

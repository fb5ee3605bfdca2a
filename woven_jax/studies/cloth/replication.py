"""Both experiments, from nothing to tables, figures and a report."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from woven_jax.files.tables import write_table
from woven_jax.observers.rivals.cloth.interface import Observer
from woven_jax.observers.woven.matching import Matcher
from woven_jax.reports.figures import save_figures
from woven_jax.reports.html import table_html
from woven_jax.reports.studies import cloth as figures
from woven_jax.reports.studies.cloth_labels import HUMAN, PUBLISHED, WOVEN
from woven_jax.reports.studies.cloth_report import write_cloth_study_report
from woven_jax.studies.cloth.choices import choose, choose_nearer, predictive_chains
from woven_jax.studies.cloth.design import ROLES, TASKS, trial_lists, with_cells
from woven_jax.studies.cloth.people import People, load_people
from woven_jax.studies.cloth.rivals.estimates import (
    DNN,
    check_observers,
    own_estimates,
    train_rivals,
)
from woven_jax.studies.cloth.rivals.learning import by_epoch, chosen_epochs, control_table
from woven_jax.studies.cloth.settings import Study, study_settings
from woven_jax.studies.cloth.statistics.analysis import Choices
from woven_jax.studies.cloth.statistics.comparison import SAME_TRIALS, SLOW, compare
from woven_jax.studies.cloth.statistics.recovery import (
    estimate_table,
    example_trial,
    mixture_sensitivity,
    recovery,
    wind_ellipses,
)
from woven_jax.studies.cloth.stimuli import snapshots, watch_stimuli

_TAKEN = (
    HUMAN,
    WOVEN,
    PUBLISHED,
    DNN,
    "motion",
    "deformation",
    "no_marginalization",
    "cue_combination",
)


@dataclass(frozen=True)
class Replication:
    study: Study
    tables: dict[str, pd.DataFrame]
    snapshots: np.ndarray
    notes: list[str]

    def headline(self) -> pd.DataFrame:
        correlations = ("cell_r", "embedding_r", "trial_r")
        names = [name + ending for name in correlations for ending in ("", "_chance")]
        return self.tables["summary"].filter(["task", "observer", "accuracy", *names])

    def _repr_html_(self) -> str:
        return table_html(self.headline(), self.notes)

    def save(self, out: Path | str, overwrite: bool = False) -> None:
        """A CSV for each table, a PNG for each figure, and `report.html`."""
        for name, table in self.tables.items():
            write_table(table, Path(out) / f"{name}.csv", overwrite)
        drawn = {"figure2": figures.stimuli(self.snapshots)}
        drawn |= {name: draw(self.tables) for name, draw in figures.FROM_TABLES.items()}
        if "epochs" in self.tables:
            drawn["epochs"] = figures.epochs(self.tables)
        images = save_figures(drawn, Path(out), overwrite)
        write_cloth_study_report(
            Path(out) / "report.html",
            self.study,
            self.headline(),
            self.tables,
            images,
            self.notes,
            overwrite,
        )


def replicate(
    profile: str = "laptop",
    data: Path | str | None = None,
    *,
    observers: Mapping[str, Observer] | None = None,
    seed: int = 0,
    workers: int | None = None,
    progress: bool = False,
    **sections: Mapping[str, Any],
) -> Replication:
    """Run the study, with your own `observers`. `sections` override `conf/study/cloth.yaml`."""
    study = study_settings(profile, seed, **sections)
    return run_study(study, load_people(data), observers or {}, workers, progress)


def run_study(
    study: Study,
    people: People,
    own: Mapping[str, Observer],
    workers: int | None = None,
    progress: bool = False,
) -> Replication:
    check_observers(own, _TAKEN)
    trials = _trials(study, people)
    # A user's model runs first, so that a mistake in it does not wait for the rest.
    users = {name: own_estimates(name, observer, study) for name, observer in own.items()}
    matcher = watch_stimuli(study, workers, progress)
    trained, networks, training_tables = train_rivals(study, workers, progress), {}, {}
    if trained.networks:
        training_tables["epochs"] = by_epoch(trained.networks, trials, study, people)
        networks = chosen_epochs(trained.networks, training_tables["epochs"])
    if trained.controls:
        training_tables["controls"] = control_table(trained.controls, trials, study, people)
        training_tables["training_set"] = trained.rejected
    rivals = networks | trained.readouts | users
    choices = pd.concat(
        [
            _woven_choices(matcher, trials, study, workers, progress),
            *(choose_nearer(rivals[name], trials, study).assign(observer=name) for name in rivals),
        ],
        ignore_index=True,
    )
    tables = _comparisons(choices, study, people) | training_tables
    estimates = estimate_table(matcher, rivals)
    tables |= {
        "choices": choices[
            ["task", "observer", *ROLES, "correct", "participant", "trial", "iteration"]
        ],
        "estimates": estimates,
        "recovery": recovery(estimates),
        "wind_ellipses": wind_ellipses(estimates, study),
        "mixture_sensitivity": mixture_sensitivity(matcher, trials, study, people),
        "example_trial": example_trial(matcher, study),
    }
    return Replication(study, tables, snapshots(study, workers), _notes(people))


def _comparisons(choices: pd.DataFrame, study: Study, people: People) -> dict[str, pd.DataFrame]:
    parts = []
    for task in TASKS:
        answers = dict(list(choices[choices["task"] == task].groupby("observer", sort=False)))
        if len(own := people.trials[people.trials["task"] == task]):
            answers = {HUMAN: with_cells(own), **answers}
        observers = {
            str(name): Choices(rows, study.design.resamples, study.seed)
            for name, rows in answers.items()
        }
        parts.append(compare(task, observers, people, study.design.embedding_resamples))
    return {name: pd.concat([part[name] for part in parts], ignore_index=True) for name in parts[0]}


def _trials(study: Study, people: People) -> pd.DataFrame:
    """People's own lists where they are known, without their answers."""
    made = trial_lists(study.design.participants, study.seed)
    made = made[~made["task"].isin(people.trials["task"])]
    return with_cells(
        pd.concat(
            [part for part in (people.trials.drop(columns="correct"), made) if len(part)],
            ignore_index=True,
        )
    )


def _woven_choices(
    matcher: Matcher, trials: pd.DataFrame, study: Study, workers: int | None, progress: bool
) -> pd.DataFrame:
    design, default = study.design, study.matching.estimator
    order = trials.groupby("task")["participant"].transform(lambda people: pd.factorize(people)[0])
    chained = trials if default == "chains" else trials[order < design.predictive_participants]
    runs = {
        "woven_overlap": (matcher.overlap, trials, design.iterations),
        SLOW: (predictive_chains(matcher, study, workers, progress), chained, 1),
        "no_marginalization": (matcher.no_marginalization, trials, design.iterations),
        "cue_combination": (matcher.cue_combination, trials, design.iterations),
    }
    runs = {WOVEN: runs.pop(f"woven_{default}"), **runs}
    answers = {
        name: choose(rule, lists, study, count)
        for name, (rule, lists, count) in runs.items()
        if len(lists)
    }
    if SLOW in answers and len(chained) < len(trials):
        lists = chained[["task", "participant"]].drop_duplicates()
        answers[SAME_TRIALS] = answers[WOVEN].query("iteration == 0").merge(lists)
    parts = (rows.assign(observer=name) for name, rows in answers.items())
    return pd.concat(parts, ignore_index=True)


def _notes(people: People) -> list[str]:
    if not (missing := [task for task in TASKS if task not in set(people.trials["task"])]):
        return []
    if people.aggregates or len(people.trials):
        return [
            f"People's single trials are missing for {' and '.join(missing)}, so there is no "
            "trial-level r or cell r by scene, and intervals take any published figures as given. "
            "`woven download study=cloth` fetches them."
        ]
    return [
        "No human data was found, so these are model-only results. "
        "Run `woven download study=cloth`, or give data=DIR."
    ]

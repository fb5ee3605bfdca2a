"""Run the study: fit the engine, put the test trials to it, and compare with people."""

from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from woven_jax.files.html import figure_uri, write_report
from woven_jax.files.output import atomic
from woven_jax.files.tables import read_table, write_table
from woven_jax.observers.physics_engine import Futures
from woven_jax.observers.physics_engine_settings import load_noise
from woven_jax.studies.rigid import figures
from woven_jax.studies.rigid.calibration import Calibration, fit_regimes
from woven_jax.studies.rigid.plan import Plan, make_plan
from woven_jax.studies.rigid.runs import p_contact, run_trials
from woven_jax.studies.rigid.summary import MEAN, Answers, summarise, where_table
from woven_jax.studies.rigid.trials import Trials, generated_trials, physion_folder, physion_trials
from woven_jax.studies.rigid.where import read_placements


class Replication(NamedTuple):
    plan: Plan
    trials: Trials
    calibration: Calibration | None  # None without people's answers
    answers: Answers
    distances: pd.DataFrame
    summary: pd.DataFrame
    networks: pd.DataFrame | None
    notes: list[str]

    def headline(self) -> pd.DataFrame:
        """The main measures on the test trials, averaged over scenarios."""
        means = self.summary[self.summary["scenario"] == MEAN]
        wide = means.pivot(index="observer", columns="measure", values="value")
        main = [
            "accuracy",
            "r",
            "rmse",
            "metres_to_truth",
            "distance_to_truth",
            "distance_to_people",
        ]
        return wide.filter(main).rename_axis(columns=None).reset_index()

    def save(self, folder: Path | str, overwrite: bool = False) -> None:
        folder = Path(folder)
        choices = self.trials.table[["scenario", "fit"]].join(self.answers.p_yes)
        write_table(choices.reset_index(), folder / "choices.csv", overwrite)
        write_table(self.distances, folder / "where.csv", overwrite)
        write_table(self.summary, folder / "summary.csv", overwrite)
        if self.calibration:
            self.calibration.save(folder, overwrite)
        drawn = {
            "fig3": figures.by_scenario(self.summary),
            "fig4": figures.by_observer(self.summary, self.networks),
            "fig5": figures.where_examples(
                self.trials, self.answers, self.distances, self.plan.study.grid
            ),
        }
        for name, figure in drawn.items():
            with atomic(folder / f"{name}.png", overwrite) as temporary:
                figure.savefig(temporary, dpi=150)
        images = {name: figure_uri(figure) for name, figure in drawn.items()}
        write_report("rigid_study.html", folder / "report.html", overwrite, run=self, **images)


def replicate(
    profile: str = "laptop",
    data: Path | str | None = None,
    *,
    seed: int = 0,
    workers: int | None = None,
    progress: bool = False,
    **changes: Any,
) -> Replication:
    """The whole study. `changes` replace settings of `conf/study/rigid.yaml`.

    Without Physion in `data`, the default noise is run on generated trials.
    """
    plan = make_plan(profile, seed, workers, progress, changes)
    real = physion_trials(data, plan)
    trials, study = real or generated_trials(plan), plan.study
    points = {}
    if study.placements is not None:
        subset = plan.size.trials is not None
        points["people"] = read_placements(
            study.placements, trials.scenes, study.placement_radius, subset
        )

    calibration = fit_regimes(trials, plan) if trials.has_people else None
    futures = _imagine(trials, calibration, plan)
    p_yes = pd.DataFrame({observer: p_contact(found) for observer, found in futures.items()})
    p_yes = p_yes.reindex(trials.table.index).assign(ground_truth=trials.table["contact"] * 1.0)
    if trials.has_people:
        p_yes["people"] = trials.table["p_yes"]
    for observer, found in futures.items():
        # Unity's contact points are not public, so the replay's stand for them.
        label = "ground_truth" if observer == "replay" else observer
        points[label] = {name: future.contact_points[:, ::2] for name, future in found.items()}

    answers = Answers(p_yes, points)
    distances = where_table(trials, answers, plan)
    summary = summarise(trials, answers, distances, plan)
    notes = _notes(trials, real is not None, "people" in points, futures)
    return Replication(
        plan, trials, calibration, answers, distances, summary, _networks(data), notes
    )


def _imagine(
    trials: Trials, calibration: Calibration | None, plan: Plan
) -> dict[str, dict[str, Futures]]:
    table, test = trials.table, trials.table[~trials.table["fit"]]
    noise = calibration.all.noise if calibration else load_noise()
    futures = {
        "replay": run_trials(trials, table, load_noise("none"), plan, "Replaying"),
        "engine": run_trials(trials, table, noise, plan, "Testing"),
    }
    for name, fit in calibration.all_but_one.items() if calibration else ():
        left_out = run_trials(
            trials, test[test["scenario"] == name], fit.noise, plan, f"Testing {name}"
        )
        futures.setdefault("engine_all_but_one", {}).update(left_out)
    return futures


def _networks(data: Path | str | None) -> pd.DataFrame | None:
    """Physion's published models, trained on all scenarios, if the data folder lists them."""
    path = physion_folder(data) / "models.csv"
    if not path.is_file():
        return None
    table = read_table(path, ["model", "training", "r_human"], ["accuracy"])
    table["r"] = pd.to_numeric(table["r_human"], errors="coerce")
    means = table[table["training"] == "all"].groupby("model")[["accuracy", "r"]].mean()
    return means.sort_values("r", ascending=False)


def _notes(
    trials: Trials, real: bool, placed: bool, futures: dict[str, dict[str, Futures]]
) -> list[str]:
    notes = []
    if not trials.has_people:
        source = "Physion's trials" if real else "generated trials"
        notes.append(
            f"People's answers are missing, so the default noise was run on {source}, with no fit, "
            "r or noise ceiling. `woven download study=rigid` fetches them."
        )
    if real:
        notes.append("Unity's contact points are not public: the true point is the replay's.")
    if not placed:
        notes.append(
            "There are no placements by people (study.placements), so each observer's distances "
            "are normalised by its own spread."
        )
    diverged = [future.diverged for found in futures.values() for future in found.values()]
    notes.append(f"{sum(map(sum, diverged))} of {sum(map(len, diverged))} rollouts diverged.")
    return notes

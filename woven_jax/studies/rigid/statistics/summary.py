"""Every observer's measures on the test trials, by scenario and averaged over scenarios."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.random import Generator

from woven_jax.reports.studies.rigid_labels import MEAN, SHUFFLED
from woven_jax.rigid.zone import Points
from woven_jax.studies.intervals import Estimate, chance_r, of_distance, of_mean
from woven_jax.studies.rigid.plan import Plan
from woven_jax.studies.rigid.statistics import where, whether
from woven_jax.studies.rigid.trials import Trials

COLUMNS = ["observer", "measure", "scenario", "value", "low", "high", "chance", "trials", "note"]
Estimates = dict[tuple[str, str], dict[str, Estimate]]  # by observer and measure, then scenario
_SHUFFLED_NOTE = "No interval: trials that share a shuffle share its luck."


class Answers(NamedTuple):
    """What each observer says about each trial."""

    p_yes: pd.DataFrame  # trial by observer
    points: dict[str, dict[str, Points]]  # by observer, then trial


def where_table(trials: Trials, answers: Answers, plan: Plan) -> pd.DataFrame:
    """Distances for the test trials with contact that have a true point or people's placements."""
    rng, rows = np.random.default_rng(plan.seed), []
    for name in trials.test.query("contact").index:
        scene, truth = trials.scenes[name], answers.points["ground_truth"][name]
        people = answers.points.get("people", {}).get(name)
        if (people is None) if "people" in answers.points else not len(truth):
            continue
        guesses = where.chance_points(scene, rng)
        observers = {key: found[name] for key, found in answers.points.items()}
        for observer, points in {**observers, "chance": guesses}.items():
            reference = truth[: 0 if observer == "ground_truth" else 1]
            measures = where.distances(scene, points, reference, people, plan.study.grid, guesses)
            if observer == "people":
                measures = {key: value for key, value in measures.items() if "truth" in key}
                measures["distance_to_people"] = where.split_half_distance(points, rng)
            rows.append({"trial": name, "observer": observer, "points": len(points), **measures})
    return pd.DataFrame(rows) if rows else pd.DataFrame(columns=["trial", "observer", "points"])


def summarise(
    trials: Trials, answers: Answers, distances: pd.DataFrame, plan: Plan
) -> pd.DataFrame:
    """A row for each observer, measure and scenario, with a 95% interval over trials."""
    rng = np.random.default_rng(plan.seed)
    estimates: Estimates = {}
    for scenario, table in trials.test.groupby("scenario"):
        found = _whether(table, answers, plan, rng) | _where(table, distances)
        for key, estimate in found.items():
            estimates.setdefault(key, {})[scenario] = estimate
    return with_means(estimates)


def with_means(estimates: Estimates) -> pd.DataFrame:
    """A row for each scenario, and one for their mean."""
    rows = []
    for (observer, measure), by_scenario in estimates.items():
        counts = {name: [one.trials] for name, one in by_scenario.items()}
        counts[MEAN] = [one.trials for one in by_scenario.values()]
        for scenario, one in {**by_scenario, MEAN: of_mean(list(by_scenario.values()))}.items():
            if observer.endswith(SHUFFLED):
                one = Estimate(one.value, trials=one.trials, note=_SHUFFLED_NOTE)
            chance = chance_r(*counts[scenario]) if measure == "r" else np.nan
            if observer == "people":
                chance = 2 * chance / (1 + chance)
            rows.append((observer, measure, scenario, *one[:3], chance, one.trials, one.note))
    return pd.DataFrame(rows, columns=COLUMNS)


def _whether(
    table: pd.DataFrame, answers: Answers, plan: Plan, rng: Generator
) -> dict[tuple[str, str], Estimate]:
    found = {
        (observer, measure): estimate
        for observer, p_yes in answers.p_yes.loc[table.index].items()
        for measure, estimate in whether.judged(p_yes.to_numpy(float), table).items()
    }
    if "p_yes" in table:
        del found["people", "rmse"]
        # Each person gives one answer; no majority is taken.
        found["people", "proportion_correct"] = found["people", "accuracy"]
    if whether.has_r(table):
        found["people", "r"] = whether.noise_ceiling(table, plan.study.resamples, rng)
    return found


def _where(table: pd.DataFrame, distances: pd.DataFrame) -> dict[tuple[str, str], Estimate]:
    found = {}
    for measure in distances.columns.drop(["trial", "observer", "points"]):
        wide = distances.pivot(index="trial", columns="observer", values=measure)
        shared = wide.dropna(axis=1, how="all").reindex(table.index).dropna()
        for observer, values in shared.items() if len(shared) else ():
            found[observer, measure] = of_distance(values.to_numpy())
    return found

"""Run the study: fit the engine, train its rivals, and compare them all with people."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from woven_jax.observers.engine.settings import load_noise
from woven_jax.observers.rigid_interface import Example, Observer
from woven_jax.reports.studies.rigid_labels import ALL_BUT_ONE
from woven_jax.rigid.stepping.futures import Futures
from woven_jax.studies.rigid.calibration import Calibration, fit_regimes
from woven_jax.studies.rigid.plan import Plan, make_plan
from woven_jax.studies.rigid.results import Replication
from woven_jax.studies.rigid.rivals import Judgements, gather_rivals, judge_all
from woven_jax.studies.rigid.runs import p_contact, run_trials
from woven_jax.studies.rigid.statistics.published import published_scores
from woven_jax.studies.rigid.statistics.summary import Answers, summarise, where_table
from woven_jax.studies.rigid.statistics.where import read_placements
from woven_jax.studies.rigid.statistics.whether import undecided
from woven_jax.studies.rigid.stimuli import make_stimuli
from woven_jax.studies.rigid.trials import Trials, physion_folder, study_trials
from woven_jax.worlds.rigid import Noise


def replicate(
    profile: str = "laptop",
    data: Path | str | None = None,
    *,
    observers: Mapping[str, Observer] | None = None,
    seed: int = 0,
    workers: int | None = None,
    progress: bool = False,
    **changes: Any,
) -> Replication:
    """The whole study. `changes` replace settings of `conf/study/rigid.yaml`.

    `observers` are a user's own models, by name.
    """
    plan = make_plan(profile, seed, workers, progress, changes)
    rivals = gather_rivals(plan, observers or {})
    trials, study = study_trials(data, plan), plan.study
    points = {}
    if study.placements is not None:
        subset = plan.size.trials is not None
        points["people"] = read_placements(
            study.placements, trials.scenes, study.placement_radius, subset
        )

    judged: Judgements = {}
    held_out = None
    if rivals.observers:
        stimuli = make_stimuli(trials, plan)
        judged = judge_all(rivals.observers, stimuli, plan)
        held_out = _held_out_summary(stimuli.held_out, judged, plan)

    calibration = fit_regimes(trials, plan) if trials.has_people else None
    futures: dict[str, dict[str, Futures]] = {}
    for name, rows, noise in engine_runs(trials, calibration):
        futures.setdefault(name, {}).update(run_trials(trials, rows, noise, plan, name))
    p_yes = pd.DataFrame({observer: p_contact(found) for observer, found in futures.items()})
    p_yes = p_yes.reindex(trials.table.index).assign(ground_truth=trials.table["contact"] * 1.0)
    if trials.has_people:
        p_yes["people"] = trials.table["p_yes"]
    for observer, found in futures.items():
        # Unity's contact points are not public, so the replay's stand for them.
        label = "ground_truth" if observer == "replay" else observer
        points[label] = {name: future.contact_points[:, ::2] for name, future in found.items()}

    answers = _joined(Answers(p_yes, points), judged, trials)
    distances = where_table(trials, answers, plan)
    summary = summarise(trials, answers, distances, plan)
    scores = physion_folder(data) / "models.csv"
    if scores.is_file() and not trials.generated and not study.ledge_trials:
        summary = pd.concat([summary, published_scores(scores, summary)], ignore_index=True)
    notes = [*rivals.notes, *_notes(trials, "people" in points, futures)]
    if unsure := undecided(answers.p_yes.filter(rivals.observers)):
        notes.append(f"These answer every trial with .49 to .51: {', '.join(unsure)}.")
    return Replication(plan, trials, calibration, answers, distances, summary, held_out, notes)


def engine_runs(
    trials: Trials, calibration: Calibration | None
) -> list[tuple[str, pd.DataFrame, Noise]]:
    """The name of each observer that simulates, its trials and its noise."""
    test = trials.test
    fits = calibration.all_but_one if calibration else {}
    return [
        ("replay", trials.table, load_noise("none")),
        ("engine", trials.table, calibration.all.noise if calibration else load_noise()),
        *(("engine" + ALL_BUT_ONE, test[test["scenario"] == s], f.noise) for s, f in fits.items()),
    ]


def _joined(answers: Answers, judged: Judgements, trials: Trials) -> Answers:
    """With the rivals' answers on the test trials."""
    p_yes, points = answers.p_yes.copy(), dict(answers.points)
    for observer, found in judged.items():
        own = {name: found[name] for name in trials.test.index}
        p_yes[observer] = pd.Series({name: one.p_contact for name, one in own.items()}, dtype=float)
        points[observer] = {name: np.asarray(one.points) for name, one in own.items()}
    return Answers(p_yes, points)


def _held_out_summary(examples: list[Example], judged: Judgements, plan: Plan) -> pd.DataFrame:
    scenes = {example.clip.name: example.clip.scene for example in examples}
    rows = [(example.clip.scene.scenario, example.contact, False) for example in examples]
    trials = Trials(scenes, pd.DataFrame(rows, list(scenes), ["scenario", "contact", "fit"]))
    truth = {clip.name: point[None] for clip, _, point in examples if point is not None}
    answers = _joined(Answers(trials.table[[]], {"ground_truth": truth}), judged, trials)
    return summarise(trials, answers, where_table(trials, answers, plan), plan)


def _notes(trials: Trials, placed: bool, futures: dict[str, dict[str, Futures]]) -> list[str]:
    notes = []
    if not trials.has_people:
        notes.append(
            "People's answers are missing: these are generated trials under the default noise, "
            "with no fit, r or noise ceiling. `woven download study=rigid` fetches Physion's."
        )
    if not trials.generated:
        notes.append("Unity's contact points are not public: the true point is the replay's.")
    if not placed:
        notes.append(
            "There are no placements by people (study.placements), so distances are normalised "
            "by the spread of the zone."
        )
    diverged = [future.diverged for found in futures.values() for future in found.values()]
    notes.append(f"{sum(map(sum, diverged))} of {sum(map(len, diverged))} rollouts diverged.")
    return notes

"""Coverage and false alarms in the cloth study: python cloth_intervals.py [STUDIES [EMBEDDING]]

A synthetic observer sees each clip's log stiffness and mass with an error that is the clip's own,
and another that is the chain's or the instance's. Every study draws new chains, people and trial
lists. The truth is a figure's mean over all the studies. With EMBEDDING, the number of
`embedding_resamples`, it runs the smoke profile's design and includes the slow embedding r.
"""

import sys

import numpy as np
import pandas as pd
from scipy import stats

from woven_jax.studies.cloth.design import ROLES, STIMULI, trial_lists, with_cells
from woven_jax.studies.cloth.statistics import analysis, resampling
from woven_jax.studies.cloth.statistics.analysis import CHAINS, Choices
from woven_jax.studies.cloth.statistics.embedding import chance_levels, procrustes_r

TRUE = stats.zscore(np.log(STIMULI[["stiffness", "inverse_mass"]].to_numpy()))
SEEN = TRUE + np.random.default_rng(0).normal(0, 0.4, TRUE.shape)
WEIGHTS = np.array([1, 0.4])
LISTS = with_cells(trial_lists(1000, 0).query("task == 'stiffness'"))


def lists_for(participants, rng):
    """As in the design, the missing scene is balanced."""
    fours = rng.choice(250, participants // 4, replace=False)
    return LISTS[LISTS["participant"].floordiv(4).isin(fours)]


def answers(lists, kind, count, rng):
    """By `count` chains on each clip, by `count` instances, by people, or by guessing."""
    clips = np.stack([STIMULI.index.get_indexer(lists[role]) for role in ROLES])
    drawn, columns = rng.integers(count, size=clips.shape), {}
    seen = SEEN[:, None] + rng.normal(0, 0.6, (len(SEEN), count, 2))
    if kind == "chains":
        columns = dict(zip(CHAINS, drawn, strict=True))
    elif kind == "instances":
        sitting = lists.groupby(["participant", "trial"]).cumcount()
        drawn = rng.integers(count, size=(1000, sitting.max() + 1))[lists["participant"], sitting]
        seen += rng.normal(0, 0.3, (count, 2)) * rng.normal(size=seen.shape)
        columns = {"instance": drawn}
    target, *tests = seen[clips, drawn]
    if kind == "people":
        skill = rng.lognormal(0, 0.4, 1000)[lists["participant"], None]
        target, *tests = SEEN[clips] + skill * rng.normal(size=(*clips.shape, 2))
    match, distractor = np.linalg.norm((tests - target) * WEIGHTS, axis=-1)
    correct = rng.random(len(lists)) < 0.5 if kind == "guesses" else match < distractor
    return lists.assign(correct=1 * correct, **columns)


def figures(choices, human, spaces=None):
    """Each figure of the study's tables, with its limits."""
    found = {}
    for name, where in {"accuracy": None, "accuracy by scene": choices.without("wind")}.items():
        share = choices.varied(choices.overall(where))
        found[name] = share, resampling.share_limits(share, len(choices.rows))
    for name, scene in {"cell r": None, "cell r by scene": "wind"}.items():
        r = choices.varied(analysis.correlations(choices.cells(scene), human.cells(scene)))
        found[name] = r, resampling.r_limits(r)
    found["trial r"] = (r := choices.trial_r(human)), resampling.r_limits(r)
    effect = choices.varied(choices.wind_effect())
    found["wind effect"] = effect, resampling.limits(effect)
    if spaces:
        r = choices.varied(np.array([procrustes_r(SEEN * WEIGHTS, one) for one in spaces]))
        found["embedding r"] = r, resampling.r_limits(r, least=0)
    return found


def rates(kind, count, studies, participants=100, iterations=1, resamples=100, embedding=0, seed=0):
    """By figure: coverage, false alarms between two like observers, and width over that needed."""
    rng, rows = np.random.default_rng(seed), []
    for study in range(studies // 2):
        lists = lists_for(participants, rng)
        human = Choices(answers(lists, "people", 1, rng), resamples, study)
        pair, repeated = [], pd.concat([lists] * iterations)
        for _ in range(2):
            choices = Choices(answers(repeated, kind, count, rng), resamples, study)
            pair.append(figures(choices, human, embedding and choices.embeddings(embedding)))
        for name in pair[0]:
            (first, _), (second, _) = (one[name] for one in pair)
            # These two have chains of their own, so those are not paired.
            shifts = {
                one._replace(name="other") if one.name == kind else one: by
                for one, by in second.shifts.items()
            }
            alarm = first.minus(second._replace(shifts=shifts)).p_value() < 0.05
            rows += [(name, one[name][0].value, *one[name][1], alarm) for one in pair]
    return _rates(rows)


def ellipse_rates(chains, studies, degrees=2, seed=0):
    """Two clouds that are mirror images, half again as long as they are wide."""
    rng, rows = np.random.default_rng(seed), []
    for study in range(studies):
        angles = []
        for turn in np.radians([degrees, -degrees]):
            cloud = rng.normal(size=(20, chains, 2)) @ [1.5, 1j] * np.exp(1j * turn)
            angles.append(analysis.ellipse_angle(np.stack([cloud.real, cloud.imag], -1), 50, study))
        figure = np.array([angles[0].value, *resampling.axis_limits(angles[0])])
        figure -= 180 * np.round((figure[0] - degrees) / 180)
        rows.append(("angle", *figure, analysis.tilt_difference(*angles).p_value() < 0.05))
    return _rates(rows, degrees)


def past_chance(studies, seed=0):
    """How often guesses pass the chance level of each r."""
    rng, rows = np.random.default_rng(seed), []
    human = Choices(answers(lists := lists_for(100, rng), "people", 1, rng))
    cells, triads = human.cells(), human.accuracy(["triad"])
    chance = [analysis.chance_correlation(cells, cells), analysis.chance_trial_r(lists)]
    for _ in range(studies):
        guesses, space = Choices(answers(lists, "guesses", 1, rng)), rng.normal(size=SEEN.shape)
        sides = (guesses.cells(), cells), (guesses.accuracy(["triad"]), triads)
        r = [*(analysis.correlations(*one)[0] for one in sides), procrustes_r(SEEN, space)]
        rows.append(np.greater(r, [*chance, chance_levels(SEEN, space)[0]]))
    return pd.DataFrame(rows, columns=["cell r", "trial r", "embedding r"]).mean()


def _rates(rows, truth=None):
    table = pd.DataFrame(rows, columns=["figure", "value", "low", "high", "false_alarms"])
    assert table["value"].between(table["low"], table["high"]).all()
    values = table.groupby("figure")["value"]
    truth = values.transform("mean") if truth is None else truth
    table["coverage"] = (table["low"] <= truth) & (truth <= table["high"])
    table["width"] = (table["high"] - table["low"]) / (2 * 1.96 * values.transform("std"))
    return table.groupby("figure")[["coverage", "false_alarms", "width"]].mean()


if __name__ == "__main__":
    studies = int(sys.argv[1]) if len(sys.argv) > 1 else 200
    if len(sys.argv) > 2:
        print(rates("chains", 2, studies, embedding=int(sys.argv[2])).round(3))
        sys.exit()
    for kind, count in ("chains", 32), ("instances", 3):
        print(f"\n{count} {kind}\n{rates(kind, count, studies, 20, iterations=10).round(3)}")
    for kind in ("people", "guesses"):
        print(f"\n{kind}\n{rates(kind, 1, studies, 40, seed=1).round(3)}")
    for chains in (2, 32):
        print(f"\nEllipses, {chains} chains\n{ellipse_rates(chains, studies).round(3)}")
    print(f"\nGuesses past the chance level\n{past_chance(2 * studies).round(3).to_string()}")

"""How often the rigid study's 95% intervals hold the truth: python rigid_intervals.py [STUDIES]

Each synthetic study has seven scenarios, 90 people to a trial and a model with 20 rollouts.
The truth is each measure on 200,000 trials a scenario.
"""

import sys

import numpy as np
import pandas as pd
from scipy.special import expit

from woven_jax.studies.intervals import chance_r, of_distance, of_mean
from woven_jax.studies.rigid.statistics import whether

PEOPLE, ROLLOUTS = 90, 20
SKILLS = np.linspace(0.3, 2, 7)


def scenario(count, skill, rng):
    """The trials, each observer's answers, and distances that are skewed as those of "where"."""
    evidence = rng.normal(size=count)
    contact = skill * evidence + rng.normal(size=count) > 0
    p_yes = rng.binomial(PEOPLE, expit(2 * evidence)) / PEOPLE
    model = rng.binomial(ROLLOUTS, expit(3 * (skill * evidence + rng.normal(size=count))))
    trials = pd.DataFrame({"contact": contact, "people": PEOPLE, "p_yes": p_yes})
    answers = {"model": model / ROLLOUTS, "outcome": 1.0 * contact}
    return trials, answers, rng.lognormal(-1.5, 0.9, count)


def estimates(trials, answers, distances, rng):
    found = {
        f"{name} {measure}": estimate
        for name, p_yes in answers.items()
        for measure, estimate in whether.judged(p_yes, trials).items()
    }
    return found | {
        "noise ceiling": whether.noise_ceiling(trials, 10, rng),
        "distance": of_distance(distances),
    }


def truth(skill, rng):
    trials, answers, distances = scenario(200_000, skill, rng)
    people = trials["p_yes"]
    noise = np.mean(people * (1 - people)) / (PEOPLE - 1)
    values = {"noise ceiling": 1 - noise / people.var(), "distance": distances.mean()}
    for name, p_yes in answers.items():
        correct = np.where(trials["contact"], p_yes, 1 - p_yes)
        values |= {
            f"{name} accuracy": correct.mean(),
            f"{name} proportion_correct": np.heaviside(correct - 0.5, 0.5).mean(),
            f"{name} r": np.corrcoef(p_yes, people)[0, 1],
            f"{name} rmse": np.sqrt(np.mean((p_yes - people) ** 2)),
        }
    return values


def coverage(count, studies, seed=0):
    """By measure: the share held in single scenarios and for their mean, and the mean's width."""
    rng, rows = np.random.default_rng(seed), []
    true = pd.DataFrame([truth(skill, rng) for skill in SKILLS])
    for _ in range(studies):
        parts = [estimates(*scenario(count, skill, rng), rng) for skill in SKILLS]
        for name, values in true.items():
            own = [part[name] for part in parts]
            mean = of_mean(own)
            assert all(one.low <= one.value <= one.high for one in (*own, mean)), name
            held = [one.low <= value <= one.high for one, value in zip(own, values, strict=True)]
            inside = mean.low <= values.mean() <= mean.high
            rows.append((name, np.mean(held), inside, mean.high - mean.low))
    columns = ["measure", "scenario", "mean", "width"]
    return pd.DataFrame(rows, columns=columns).groupby("measure").mean()


def false_alarms(count, studies, seed=0):
    """How often unrelated answers pass the chance r: in one scenario, and in the mean of seven."""
    rng = np.random.default_rng(seed)
    shape = studies, len(SKILLS), count
    r = whether.correlation(*expit(3 * rng.normal(size=(2, *shape))))
    return np.mean(r > chance_r(count)), np.mean(r.mean(1) > chance_r(*[count] * len(SKILLS)))


if __name__ == "__main__":
    studies = int(sys.argv[1]) if len(sys.argv) > 1 else 200
    for count in (4, 12, 85):
        print(f"\n{count} trials a scenario\n{coverage(count, studies).round(3)}")
        print("Past the chance r: {:.3f}, {:.3f}".format(*false_alarms(count, 10 * studies)))

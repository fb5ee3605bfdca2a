"""Whether, seed after seed, a study's intervals hold their estimates and each r is within ±1.

Usage: study_seeds.py cloth|rigid PROFILE DATA [SEEDS]. `smoke` runs the whole study for each seed.
The larger profiles take too long for that. They keep their data, their sizes and their analysis,
but the models' answers are stand-ins: the truth, with noise.
"""

import re
import sys
from contextlib import nullcontext
from unittest.mock import patch

import numpy as np
import pandas as pd

from woven_jax.observers.woven.matching import DRAWS_PER_CHAIN, MATERIAL, Matcher
from woven_jax.rigid.stepping.futures import Futures
from woven_jax.studies.cloth import replication as cloth
from woven_jax.studies.cloth.design import STIMULI
from woven_jax.studies.cloth.settings import study_settings
from woven_jax.studies.rigid import replication as rigid
from woven_jax.studies.rigid.statistics.where import chance_points

CORRELATION = re.compile(r"(^|_)r(_(low|high|chance|unrotated|pooled|single|with_wind))*$")


def cloth_tables(profile, data, seed):
    if profile == "smoke":
        return cloth.replicate(profile, data, seed=seed, workers=1).tables.values()
    study, rng = study_settings(profile, seed), np.random.default_rng(seed)

    def guesses(name, count):
        belief = getattr(study.inference.beliefs, name)
        truth = STIMULI[name].to_numpy()[:, None] if name in MATERIAL else 3.0
        return np.clip(truth * rng.lognormal(size=(len(STIMULI), count)), belief.low, belief.high)

    draws = {
        name: guesses(name, study.inference.chains)[..., None].repeat(DRAWS_PER_CHAIN, -1)
        for name in (*MATERIAL, "wind")
    }
    matcher = Matcher(draws, study.inference, study.matching)
    rival = np.stack([guesses(name, study.rivals.instances) for name in MATERIAL], -1)
    with patch.multiple(
        cloth,
        watch_stimuli=lambda *_: matcher,
        predictive_chains=lambda *_: matcher.no_marginalization,
        own_estimates=lambda *_: rival,
        snapshots=lambda *_: None,
    ):
        only = {"observers": {"rival": guesses}, "rivals": {"models": []}}
        return cloth.replicate(profile, data, seed=seed, workers=1, **only).tables.values()


def rigid_tables(profile, data, seed):
    rng = np.random.default_rng(seed)

    def guessed(trials, rows, noise, plan, label):
        def futures(name, contact):
            count, points = plan.size.rollouts, chance_points(trials.scenes[name], rng)
            touches = rng.random(count) < rng.beta(0.5 + contact, 1.5 - contact)
            places = np.insert(rng.choice(points, count), 1, 0, axis=1)
            return Futures(np.where(touches, 50.0, -1), places, np.zeros(count, bool), None)

        return {name: futures(name, contact) for name, contact in rows["contact"].items()}

    real = profile == "smoke"
    stand_ins = patch.multiple(rigid, run_trials=guessed, fit_regimes=lambda *_: None)
    no_rivals = {} if real else {"scene_features": [], "encoders": {}}
    with nullcontext() if real else stand_ins:
        result = rigid.replicate(profile, data, seed=seed, workers=1, **no_rivals)
    return [
        rows[["value", "low", "high", "chance"]].set_axis(
            [measure, f"{measure}_low", f"{measure}_high", f"{measure}_chance"], axis=1
        )
        for measure, rows in pd.concat([result.summary, result.held_out]).groupby("measure")
    ]


def counts(table):
    """Intervals and correlations, and how many of each are wrong."""
    found = dict.fromkeys(["intervals", "miss_estimate", "correlations", "beyond_one"], 0)
    for name in table:
        if f"{name}_low" in table:
            rows = table.dropna(subset=[f"{name}_low", f"{name}_high"], how="all")
            held = rows[name].between(rows[f"{name}_low"], rows[f"{name}_high"])
            found["intervals"] += len(rows)
            found["miss_estimate"] += (~held).sum()
        if CORRELATION.search(name):
            found["correlations"] += table[name].count()
            found["beyond_one"] += (table[name].abs() > 1).sum()
    return found


def main(study, profile, data, seeds=12):
    tables = {"cloth": cloth_tables, "rigid": rigid_tables}[study]
    rows = []
    for seed in range(int(seeds)):
        rows.append(pd.DataFrame(map(counts, tables(profile, data, seed))).sum())
        print(f"Seed {seed}: {rows[-1].to_dict()}", flush=True)
    total = sum(rows)
    print(f"In all: {total.to_dict()}")
    return int(total["miss_estimate"] + total["beyond_one"] > 0)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))

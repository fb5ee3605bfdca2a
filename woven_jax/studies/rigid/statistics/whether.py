"""Measures for "will it touch?": accuracy, correlation with people, and the noise ceiling."""

import numpy as np
import pandas as pd
from numpy.random import Generator

from woven_jax.studies.intervals import Estimate, of_r, of_share

# Two trials give an r of 1 or -1, whatever the answers.
_FEWEST_FOR_R = 3


def correlation(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Pearson's r along the last axis; 0 if either side is constant, as nothing varies with it."""
    a, b = (values - values.mean(axis=-1, keepdims=True) for values in (first, second))
    scale = np.sqrt((a * a).sum(axis=-1) * (b * b).sum(axis=-1))
    return np.clip((a * b).sum(axis=-1) / np.where(scale > 1e-12, scale, np.inf), -1, 1)


def has_r(trials: pd.DataFrame) -> bool:
    """It depends on people alone, so every observer has an r in the same scenarios."""
    return "p_yes" in trials and len(trials) >= _FEWEST_FOR_R and trials["p_yes"].nunique() > 1


def judged(p_yes: np.ndarray, trials: pd.DataFrame) -> dict[str, Estimate]:
    """An observer's fit to the truth and to people. No answer to a trial counts as a guess.

    `accuracy` is its mean probability of the true outcome. For `proportion_correct` it gives the
    likelier answer, and guesses at a tie.
    """
    p_yes = np.nan_to_num(p_yes, nan=0.5)
    correct = np.where(trials["contact"], p_yes, 1 - p_yes)
    measures = {
        "accuracy": of_share(correct),
        "proportion_correct": of_share(np.heaviside(correct - 0.5, 0.5)),
    }
    if "p_yes" in trials:
        people = trials["p_yes"].to_numpy()
        if has_r(trials):
            measures["r"] = _r(p_yes, people)
        measures["rmse"] = of_share((p_yes - people) ** 2).mapped(np.sqrt)
    return measures


def undecided(p_yes: pd.DataFrame) -> list[str]:
    """The observers, which are its columns, that answer every trial with .49 to .51."""
    return list(p_yes.columns[(p_yes - 0.5).abs().max() < 0.01])


def noise_ceiling(trials: pd.DataFrame, splits: int, rng: Generator) -> Estimate:
    """The r between random halves of the people, stepped up to all of them (Spearman-Brown).

    Only counts are public, so each trial's answers are split independently.
    """
    people = trials["people"].to_numpy()
    yes, half = np.rint(trials["p_yes"].to_numpy() * people).astype(int), people // 2
    drawn = rng.hypergeometric(yes, people - yes, half, size=(splits, len(people)))
    r = correlation(drawn / np.maximum(half, 1), (yes - drawn) / (people - half)).mean()
    # A reliability is a share of variance: halves that disagree mean none, not less than none.
    return of_r(float(r), len(people)).mapped(lambda r: 2 * r.clip(0) / (1 + r.clip(0)))


def _r(p_yes: np.ndarray, people: np.ndarray) -> Estimate:
    count = len(people)
    others = (np.arange(count)[:, None] + np.arange(1, count)) % count
    left_out = correlation(p_yes[others], people[others])
    estimate = of_r(float(correlation(p_yes, people)), count, left_out)
    if np.ptp(p_yes):
        return estimate
    return estimate._replace(note=f"One answer to every trial, so r is 0. {estimate.note}".strip())

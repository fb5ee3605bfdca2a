"""How far a figure would move in another study, with other participants and other chains.

A resample gives each participant, or each chain, slightly more or less weight (an infinitesimal
jackknife). The bootstrap's whole weights would double the noise, and so lower every correlation.
The noise of single answers moves both kinds of resample, so intervals err on the wide side.
"""

from collections.abc import Callable, Mapping
from typing import NamedTuple

import numpy as np
from jaxtyping import Float
from scipy import stats

from woven_jax.studies.intervals import of_proportion

# The most that keeps a trial's weight above 0, with a change from each of its three chains.
STEP = 1 / 6
# Student's distribution is only an approximation here, so it is not trusted further out.
LEAST_P = 0.001
_NEAREST_R = 1 - 1e-9

Limits = tuple[float, float]


class Source(NamedTuple):
    """Units that were drawn at random: `size` of them in each of several `pools`."""

    name: str
    size: int
    pools: int = 1

    def changes(self, resamples: int, seed: int) -> Float[np.ndarray, "resample unit"]:
        """In weight. Observers with the same source get the same, so that tests are paired."""
        random = np.random.default_rng([seed, *self.name.encode()])
        shape = resamples, self.pools, self.size
        if self.size == 1:
            # Chains cannot be told from their clips, so all that differs between clips counts.
            changes = random.choice([-1.0, 1.0], shape) * (self.pools > 1)
        else:
            signs = stats.zscore(np.arange(self.size) % 2) * np.sqrt(1 + 1 / (self.size - 1))
            changes = random.permuted(np.broadcast_to(signs, shape), axis=-1)
        return STEP * changes.reshape(resamples, self.pools * self.size)

    @property
    def freedom(self) -> int:
        return self.pools * max(self.size - 1, 1)


class Varied(NamedTuple):
    """A figure, and how much each resample of each source moves it."""

    value: float
    shifts: Mapping[Source, Float[np.ndarray, " resample"]]

    @classmethod
    def of(cls, samples: np.ndarray, sources: list[Source]) -> "Varied":
        """From the figure itself, followed by as many resamples for each source."""
        parts = np.split(samples[1:] - samples[0], len(sources))
        return cls(float(samples[0]), dict(zip(sources, parts, strict=True)))

    def minus(self, other: "Varied") -> "Varied":
        sources = {**self.shifts, **other.shifts}
        shifts = {one: self.shifts.get(one, 0) - other.shifts.get(one, 0) for one in sources}
        return Varied(self.value - other.value, {one: np.asarray(shifts[one]) for one in shifts})

    def mapped(self, function: Callable[[np.ndarray], np.ndarray]) -> "Varied":
        value = float(function(np.array(self.value)))
        shifts = {one: function(self.value + by) - value for one, by in self.shifts.items()}
        return Varied(value, shifts)

    def error(self) -> tuple[float, float]:
        """The standard error, and its degrees of freedom by Satterthwaite's rule."""
        if not (resamples := min(map(len, self.shifts.values()))):
            return np.nan, np.nan
        variances = np.array([np.mean((by / STEP) ** 2) for by in self.shifts.values()])
        if not (total := variances.sum()) > 0:
            return total, np.inf
        doubts = [1 / resamples + 1 / source.freedom for source in self.shifts]
        return np.sqrt(total), max(1, 1 / np.dot((variances / total) ** 2, doubts))

    def margin(self) -> float:
        error, freedom = self.error()
        return float(stats.t.ppf(0.975, freedom) * error)

    def p_value(self) -> float:
        """Two-sided, that the figure is 0."""
        error, freedom = self.error()
        t = abs(self.value) / np.maximum(error, 1e-12)
        return float(np.maximum(2 * stats.t.sf(t, freedom), LEAST_P))


def limits(figure: Varied) -> Limits:
    margin = figure.margin()
    return figure.value - margin, figure.value + margin


def share_limits(share: Varied, trials: int) -> Limits:
    """Wilson's, for as many trials as would give this margin, or for `trials` if there is none."""
    error = share.margin() / stats.norm.ppf(0.975)
    if np.isnan(error):
        return np.nan, np.nan
    variance = share.value * (1 - share.value)
    return of_proportion(share.value, variance / error**2 if error > 1e-9 else trials)[1:3]


def r_limits(r: Varied, least: float = -1) -> Limits:
    """On Fisher's scale."""
    fisher = r.mapped(lambda values: np.arctanh(np.clip(values, -_NEAREST_R, _NEAREST_R)))
    low, high = np.tanh(limits(fisher))
    return float(np.clip(low, least, r.value)), float(np.maximum(high, r.value))


def axis_limits(angle: Varied) -> Limits:
    """In degrees, and so they may pass 0 or 180. The axis of a round cloud may lie anywhere."""
    sine = 2 * np.radians(angle.margin())
    margin = 90 if sine >= 1 else np.degrees(np.arcsin(sine)) / 2
    return angle.value - margin, angle.value + margin

"""The paper's statistics, on a table of choices. Intervals resample participants."""

from collections.abc import Callable

import numpy as np
import pandas as pd
from jaxtyping import Float

from woven_jax.studies.cloth.design import CELL, ROLES, STIMULI
from woven_jax.studies.cloth.embedding import Points, embed

Weights = Float[np.ndarray, "sample participant"]


class Choices:
    """One observer's choices in one task, ready to be weighted by participant.

    Each statistic has a row for each row of weights: first the data as it is, then the resamples.
    """

    def __init__(self, rows: pd.DataFrame, resamples: int, seed: int) -> None:
        self.rows = rows
        self.participant, people = pd.factorize(rows["participant"], sort=True)
        # With one seed, observers who ran the same lists are resampled alike, so tests are paired.
        draws = np.random.default_rng(seed).multinomial(
            len(people), np.full(len(people), 1 / len(people)), resamples
        )
        self.weights: Weights = np.vstack([np.ones(len(people)), draws])

    def accuracy(self, by: list[str], where: np.ndarray | None = None) -> pd.DataFrame:
        """Proportion correct, with a column for each group."""
        groups = self.rows.groupby(by, sort=True)
        shape = self.weights.shape[1], groups.ngroups
        index = np.ravel_multi_index((self.participant, groups.ngroup().to_numpy()), shape)
        counted = np.ones(len(index)) if where is None else 1.0 * where
        right, total = (
            self.weights @ np.bincount(index, values, shape[0] * shape[1]).reshape(shape)
            for values in (counted * self.rows["correct"].to_numpy(), counted)
        )
        return pd.DataFrame(right / np.where(total > 0, total, np.nan), columns=groups.size().index)

    def overall(self) -> np.ndarray:
        return self.accuracy(["task"]).to_numpy()[:, 0]

    def cells(self, excluded_scene: str | None = None) -> pd.DataFrame:
        where = (
            (self.rows["excluded_scene"] == excluded_scene).to_numpy() if excluded_scene else None
        )
        return self.accuracy(CELL, where)

    def wind_effect(self) -> np.ndarray:
        """The slope of accuracy on |reldiff| without the wind scene, minus the slope with it."""
        folded = Choices(self.rows.assign(reldiff=self.rows["reldiff"].abs()), 0, 0)
        folded.weights = self.weights
        windless = (self.rows["excluded_scene"] == "wind").to_numpy()
        without, among = (_slopes(folded.accuracy(CELL, where)) for where in (windless, ~windless))
        return without - among

    def embeddings(self, resamples: int) -> list[Points]:
        """The two leading axes, for the data and the first few resamples."""
        target, match, distractor = (STIMULI.index.get_indexer(self.rows[role]) for role in ROLES)
        ordered = np.where(
            self.rows["correct"].to_numpy(bool),
            [target, match, distractor],
            [target, distractor, match],
        )
        triplets, which = np.unique(ordered.T, axis=0, return_inverse=True)
        counts = (
            np.bincount(which, weights[self.participant])
            for weights in self.weights[: 1 + resamples]
        )
        full = embed(triplets, next(counts), len(STIMULI))
        others = [embed(triplets, weights, len(STIMULI), start=full) for weights in counts]
        return [points[:, :2] for points in (full, *others)]


def correlations(model: pd.DataFrame, human: pd.DataFrame) -> np.ndarray:
    """Pearson r, row by row, over the columns that both have. A single human row serves for all."""
    shared = model.columns.intersection(human.columns)
    a, b = np.broadcast_arrays(model[shared].to_numpy(), human[shared].to_numpy())
    return pd.DataFrame(a).corrwith(pd.DataFrame(b), axis=1).to_numpy()


def interval(samples: np.ndarray) -> tuple[float, float, float]:
    """The estimate, and the central 95% of the resamples that follow it."""
    resampled = samples[1:][np.isfinite(samples[1:])]
    low, high = np.percentile(resampled, [2.5, 97.5]) if len(resampled) else (np.nan, np.nan)
    return float(samples[0]), float(low), float(high)


def p_value(differences: np.ndarray) -> float:
    """Two-sided, from the resamples that follow the estimate."""
    resampled = differences[1:][np.isfinite(differences[1:])]
    if not len(resampled):
        return np.nan
    return float(min(1, 2 * min(np.mean(resampled >= 0), np.mean(resampled <= 0))))


def ellipse_angle(pairs: Float[np.ndarray, "chain 2"]) -> float:
    """Degrees from the error axis to the major axis of a Gaussian fitted to (error, wind)."""
    (xx, xy), (_, yy) = np.cov(pairs.T)
    return float(np.degrees(np.arctan2(2 * xy, xx - yy) / 2) % 180)


def resampled(
    statistic: Callable[[np.ndarray], float], rows: np.ndarray, resamples: int, seed: int
) -> np.ndarray:
    picks = np.random.default_rng(seed).integers(len(rows), size=(resamples, len(rows)))
    return np.array([statistic(rows), *(statistic(rows[pick]) for pick in picks)])


def _slopes(cells: pd.DataFrame) -> np.ndarray:
    design = np.column_stack([np.ones(cells.shape[1]), cells.columns.to_frame().to_numpy()])
    slopes = np.full(len(cells), np.nan)
    for index, row in enumerate(cells.to_numpy()):
        if (seen := np.isfinite(row)).sum() >= design.shape[1]:
            slopes[index] = np.linalg.lstsq(design[seen], row[seen])[0][1]
    return slopes

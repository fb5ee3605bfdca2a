"""The paper's statistics, on a table of choices."""

import numpy as np
import pandas as pd
from jaxtyping import Float
from scipy import sparse

from woven_jax.studies.cloth.design import CELL, ROLES, STIMULI
from woven_jax.studies.cloth.statistics.embedding import Points, embed
from woven_jax.studies.cloth.statistics.resampling import Source, Varied
from woven_jax.studies.intervals import chance_r

CHAINS = [f"{role}_chain" for role in ROLES]
_BySource = dict[Source, np.ndarray]


class Choices:
    """One observer's choices in one task, with who made each: a participant, and chains or a model.

    Each statistic has a row for the data as it is. Resamples of the participants follow, and then
    as many of the chains or instances.
    """

    def __init__(self, rows: pd.DataFrame, resamples: int = 0, seed: int = 0) -> None:
        self.rows, self.resamples, self.seed = rows, resamples, seed
        participant, people = pd.factorize(rows["participant"], sort=True)
        self.participants = len(people)
        self._units = {Source("participants", len(people)): participant[None], **_models(rows)}
        self._changes = self._draw(resamples)

    def varied(self, samples: np.ndarray) -> Varied:
        return Varied.of(samples, list(self._units))

    def accuracy(self, by: list[str], where: np.ndarray | None = None) -> pd.DataFrame:
        """Proportion correct, with a column for each group."""
        return self._accuracy(self.rows[by], where)

    def overall(self, where: np.ndarray | None = None) -> np.ndarray:
        return self.accuracy(["task"], where).to_numpy()[:, 0]

    def without(self, scene: str) -> np.ndarray:
        return (self.rows["excluded_scene"] == scene).to_numpy()

    def cells(self, excluded_scene: str | None = None) -> pd.DataFrame:
        return self.accuracy(CELL, self.without(excluded_scene) if excluded_scene else None)

    def trial_r(self, human: "Choices") -> Varied:
        """Over triads of parameters. One participant's weight cannot move a triad that only they
        saw, so the triads are resampled too."""
        ours, theirs = self.accuracy(["triad"]), human.accuracy(["triad"])
        r, shared = self.varied(correlations(ours, theirs)), _shared(ours, theirs)
        triads = Source("triads", len(shared))
        weights = 1 + triads.changes(self.resamples, self.seed)
        moved = _pearson(ours[shared].to_numpy()[:1], theirs[shared].to_numpy()[:1], weights)
        return Varied(r.value, {**r.shifts, triads: moved - r.value})

    def wind_effect(self) -> np.ndarray:
        """The slope of accuracy on |reldiff| without the wind scene, minus the slope with it."""
        folded = self.rows[CELL].assign(reldiff=self.rows["reldiff"].abs())
        windless = self.without("wind")
        without, among = (_slopes(self._accuracy(folded, where)) for where in (windless, ~windless))
        return without - among

    def embeddings(self, resamples: int) -> list[Points]:
        """The two leading axes. They are slow, so they have their own number of resamples."""
        target, match, distractor = (STIMULI.index.get_indexer(self.rows[role]) for role in ROLES)
        ordered = np.where(
            self.rows["correct"].to_numpy(bool),
            [target, match, distractor],
            [target, distractor, match],
        )
        triplets, which = np.unique(ordered.T, axis=0, return_inverse=True)
        counts, *others = self._sums(which, np.ones(len(which)), self._draw(resamples))
        full = embed(triplets, counts, len(STIMULI))
        moved = [
            full if np.array_equal(one, counts) else embed(triplets, one, len(STIMULI), start=full)
            for one in others
        ]
        return [points[:, :2] for points in (full, *moved)]

    def _draw(self, resamples: int) -> _BySource:
        return {source: source.changes(resamples, self.seed) for source in self._units}

    def _accuracy(self, labels: pd.DataFrame, where: np.ndarray | None) -> pd.DataFrame:
        groups = labels.groupby(list(labels), sort=True)
        counted = np.ones(len(labels)) if where is None else 1.0 * where
        right, total = (
            self._sums(groups.ngroup().to_numpy(), values, self._changes)
            for values in (counted * self.rows["correct"].to_numpy(), counted)
        )
        return pd.DataFrame(right / np.where(total > 0, total, np.nan), columns=groups.size().index)

    def _sums(
        self, group: np.ndarray, values: np.ndarray, changes: _BySource
    ) -> Float[np.ndarray, "sample group"]:
        sums = [plain := np.bincount(group, values)]
        for source, units in self._units.items():
            by, roles = changes[source], len(units)
            entries = np.tile(values, roles), (units.ravel(), np.tile(group, roles))
            sums.append(plain + by @ sparse.csr_array(entries, (by.shape[1], len(plain))))
        return np.vstack(sums)


def correlations(model: pd.DataFrame, human: pd.DataFrame) -> np.ndarray:
    """Pearson r, row by row, over the columns that both have. A single human row serves for all.

    Equal accuracy in every column is an r of 0.
    """
    shared = _shared(model, human)
    if len(shared) < 3:
        return np.full(max(len(model), len(human)), np.nan)
    return _pearson(model[shared].to_numpy(), human[shared].to_numpy(), np.ones((1, len(shared))))


def chance_trial_r(trials: pd.DataFrame) -> float:
    """A triad that was seldom shown is noisy for every observer, so the triads count as fewer."""
    noise = 1 / trials.drop_duplicates(["participant", "trial"])["triad"].value_counts()
    return chance_r(round(noise.sum() ** 2 / (noise**2).sum()))


def chance_correlation(model: pd.DataFrame, human: pd.DataFrame) -> float:
    return chance_r(len(_shared(model, human)))


def cell_agreement(model: pd.DataFrame, human: pd.DataFrame | None) -> dict[str, float]:
    """Cell r and its chance level, if people's cells are known."""
    if human is None:
        return {}
    r = correlations(model, human)[0]
    return {"cell_r": r, "cell_r_chance": chance_correlation(model, human)}


def ellipse_angle(pairs: Float[np.ndarray, "clip chain 2"], resamples: int, seed: int) -> Varied:
    """Degrees from the error axis to the major axis of a Gaussian fitted to (error, wind)."""
    chains = Source("chains", pairs.shape[1], len(pairs))
    angles = []
    for change in (0, *chains.changes(resamples, seed)):
        weights = np.ones(pairs[..., 0].size) + change
        (xx, xy), (_, yy) = np.cov(pairs.reshape(-1, 2).T, aweights=weights)
        angles.append(np.degrees(np.arctan2(2 * xy, xx - yy) / 2) % 180)
    return Varied(angles[0], {chains: _nearest_turn(np.array(angles[1:]) - angles[0])})


def tilt_difference(first: Varied, second: Varied) -> Varied:
    """How far two axes are from being mirror images."""
    total = first.minus(second.mapped(np.negative))
    return total._replace(value=float(_nearest_turn(np.array(total.value))))


def _pearson(a: np.ndarray, b: np.ndarray, weights: np.ndarray) -> np.ndarray:
    shares = weights / weights.sum(1, keepdims=True)
    a, b = (np.sqrt(shares) * (side - (shares * side).sum(1, keepdims=True)) for side in (a, b))
    scale = np.linalg.norm(a, axis=1) * np.linalg.norm(b, axis=1)
    return np.clip((a * b).sum(1) / np.where(scale > 1e-12, scale, np.inf), -1, 1)


def _nearest_turn(degrees: np.ndarray) -> np.ndarray:
    """An axis is the same after half a turn."""
    return (degrees + 90) % 180 - 90


def _models(rows: pd.DataFrame) -> _BySource:
    """Woven draws a chain for each of a trial's clips. One instance of a rival sees all three."""
    if CHAINS[0] in rows and rows[CHAINS[0]].notna().all():
        chains = rows[CHAINS].to_numpy(int).T
        clips = np.stack([STIMULI.index.get_indexer(rows[role]) for role in ROLES])
        count = int(chains.max()) + 1
        return {Source("chains", count, len(STIMULI)): clips * count + chains}
    instance = rows.reindex(columns=["instance"]).fillna(0).to_numpy(int).T
    return {Source("instances", int(instance.max()) + 1): instance}


def _shared(model: pd.DataFrame, human: pd.DataFrame) -> pd.Index:
    return model.iloc[0].dropna().index.intersection(human.iloc[0].dropna().index)


def _slopes(cells: pd.DataFrame) -> np.ndarray:
    cells = cells.dropna(axis=1)
    design = np.column_stack([np.ones(cells.shape[1]), cells.columns.to_frame().to_numpy()])
    if len(design) < design.shape[1]:
        return np.full(len(cells), np.nan)
    return np.linalg.lstsq(design, cells.to_numpy().T)[0][1]

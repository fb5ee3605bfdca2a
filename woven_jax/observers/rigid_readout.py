"""Logistic regression from any features to whether, and in which cell, the contact will be."""

import hashlib
import warnings
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import lru_cache, partial

import numpy as np
from jaxtyping import Float, Int
from numpy.typing import ArrayLike
from pydantic import Field, PositiveFloat
from sklearn.decomposition import PCA
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import KFold
from sklearn.preprocessing import StandardScaler
from threadpoolctl import threadpool_limits

from woven_jax.errors import InputError
from woven_jax.observers.rigid_interface import Judgement, Training
from woven_jax.records import Record
from woven_jax.rigid import zone
from woven_jax.settings.conf import settings
from woven_jax.store.cache import cached, source_digest
from woven_jax.worlds.filming.rigid import Clip

Table = Float[np.ndarray, "trial feature"]
Features = Callable[[Training, Sequence[Clip]], ArrayLike]
_POINTS = 200  # stand for a distribution over cells
_LEAST = 1e-6  # the probability of a class that no example had


class ReadoutSettings(Record):
    penalties: tuple[PositiveFloat, ...] = Field(min_length=1)
    folds: int = Field(ge=2, le=100)
    where_components: int = Field(ge=1)


@dataclass(frozen=True)
class Readout:
    """An observer. `features(training, clips)` gives a row of numbers for each clip."""

    features: Features
    how: ReadoutSettings = field(
        default_factory=partial(settings, ReadoutSettings, "study/rigid", {}, "readout")
    )

    def __call__(self, training: Training, clips: Sequence[Clip]) -> list[Judgement]:
        examples, grid = training.examples, training.grid
        table = self._table(training, [*(example.clip for example in examples), *clips])
        known, asked = np.split(table, [len(examples)])
        contact = np.array([example.contact for example in examples], int)
        cell = np.full(len(examples), -1)
        for index, (clip, _, point) in enumerate(examples):
            if point is not None:
                cell[index] = zone.cells_of(clip.scene, point[None], grid).max(initial=-1)

        def predict() -> dict[str, np.ndarray]:
            probabilities = partial(_probabilities, asked, self.how, training.seed)
            with threadpool_limits(1):  # so that sums round alike on any number of cores
                seen, components = cell >= 0, self.how.where_components
                return {
                    "whether": probabilities(known, contact, 2, None)[:, 1],
                    "where": probabilities(known[seen], cell[seen], grid**2, components),
                }

        data = hashlib.sha256(table.tobytes() + contact.tobytes() + cell.tobytes()).hexdigest()
        code = source_digest("observers/rigid_readout.py")
        key = [code, data, len(clips), grid, self.how.model_dump(), training.seed]
        found = cached("rigid-readouts", key, predict)
        return [
            Judgement(p_contact, _on_zone(clip, cells, grid))
            for clip, p_contact, cells in zip(clips, found["whether"], found["where"], strict=True)
        ]

    def _table(self, training: Training, clips: list[Clip]) -> Table:
        table = np.asarray(self.features(training, clips), np.float32)
        if table.shape[:1] != (len(clips),) or not table.size or not np.isfinite(table).all():
            raise InputError(
                f"Features must be finite, with a row for each of {len(clips)} clips. These have "
                f"the shape {table.shape}, and {np.sum(~np.isfinite(table))} are not finite."
            )
        return table.reshape(len(clips), -1)


def _probabilities(
    asked: Table,
    how: ReadoutSettings,
    seed: int,
    known: Table,
    labels: Int[np.ndarray, " trial"],
    classes: int,
    components: int | None,
) -> Float[np.ndarray, "trial class"]:
    """With the penalty that gives the best likelihood in cross-validation on `known`."""
    if len(known) < 2:
        return np.full((len(asked), classes), 1 / classes)
    scaler = StandardScaler().fit(known)
    known, asked = scaler.transform(known), scaler.transform(asked)
    if components is not None and components < min(known.shape):
        reduced = PCA(components, random_state=seed).fit(known)
        known, asked = reduced.transform(known), reduced.transform(asked)
    penalties, scores = sorted(how.penalties, reverse=True), []
    for fit, test in KFold(min(how.folds, len(known)), shuffle=True, random_state=seed).split(
        known
    ):
        path = _path(known[fit], labels[fit], known[test], classes, penalties)
        scores.append([np.log(p[np.arange(len(test)), labels[test]]).sum() for p in path])
    best = penalties[np.sum(scores, axis=0).argmax()]
    return next(_path(known, labels, asked, classes, [best]))


def _path(
    known: Table, labels: np.ndarray, asked: Table, classes: int, penalties: list[float]
) -> Iterator[Float[np.ndarray, "trial class"]]:
    """The probabilities under each penalty. Each fit starts from the one before."""
    model, present = LogisticRegression(warm_start=True, tol=1e-3), np.unique(labels)
    for penalty in penalties:
        found = np.zeros((len(asked), classes))
        found[:, present] = 1
        if len(present) > 1:
            with warnings.catch_warnings():
                # Most cells have few examples, and the weakest penalties need not converge to lose.
                warnings.filterwarnings("ignore", "The number of unique classes")
                warnings.simplefilter("ignore", ConvergenceWarning)
                model.set_params(alpha=penalty).fit(known, labels)
            found[:, present] = model.predict_proba(asked)
        yield found.clip(_LEAST, 1)


def _on_zone(clip: Clip, probability: Float[np.ndarray, " cell"], grid: int) -> zone.Points:
    """The centres of the zone's cells, each as often as its part of the zone is likely."""
    cells, shares, centres = _zone_cells(clip, grid)
    if not len(cells):
        return centres
    total = (probability[cells] * shares).cumsum()
    return centres[total.searchsorted((np.arange(_POINTS) + 0.5) / _POINTS * total[-1])]


@lru_cache(maxsize=4096)  # every readout asks for the same trials
def _zone_cells(clip: Clip, grid: int) -> tuple[np.ndarray, np.ndarray, zone.Points]:
    shares = zone.zone_shares(clip.scene, grid)
    centres = zone.cell_centres(clip.scene, np.arange(grid**2), grid)
    cells = np.flatnonzero((shares > 0) & np.isfinite(centres[:, 0]))
    return cells, shares[cells], centres[cells]

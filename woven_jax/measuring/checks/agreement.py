"""How well the best simulation of each take agrees with its recording."""

from typing import NamedTuple

import numpy as np
from jaxtyping import Float

from woven_jax.measuring.fit.least_squares import Residuals
from woven_jax.measuring.fitting import replay
from woven_jax.measuring.model import Model
from woven_jax.parallel import thread_map
from woven_jax.worlds.simulator_error import CLOSE
from woven_jax.worlds.take import Conditions

# The share of the cloth that a scene must match: where it is chaotic, and where it is predictable.
# Tracked nodes are noisier than points of depth.
_NEEDED_OF_DEPTH, _NEEDED_OF_MARKERS = (0.25, 0.85), (0.25, 0.5)


class Agreement(NamedTuple):
    conditions: Conditions  # of the best simulation
    meshes: Float[np.ndarray, "view row col 3"]
    # The best simulation is in the first row.
    shares: Float[np.ndarray, "draw view"]  # of the cloth, within `CLOSE` of where it was seen
    distances: Float[np.ndarray, "draw view"]  # m; root mean square, with outliers discounted
    needed: float

    @property
    def matched(self) -> float:
        return float(self.shares[0].mean())

    @property
    def explained(self) -> bool:
        return self.matched >= self.needed


def agreements(model: Model, positions: np.ndarray, workers: int | None) -> list[Agreement]:
    """One for each take, from some positions in and around the posterior."""
    conditions = [Residuals(model).conditions(position)[0] for position in positions]
    return [
        _agreement(model, index, own, workers)
        for index, own in enumerate(zip(*conditions, strict=True))
    ]


def _agreement(
    model: Model, index: int, draws: tuple[Conditions, ...], workers: int | None
) -> Agreement:
    meshes, fits = zip(
        *thread_map(lambda one: replay(model, index, one), draws, workers), strict=True
    )
    total, loss, close = np.nan_to_num(np.swapaxes(fits, 0, 1), nan=0)
    finite = np.isfinite(meshes).all((1, 2, 3, 4))
    size, total = model.scenes[index].cloth.size, np.maximum(total, 1)
    shares, distances = finite[:, None] * close / total, size * np.sqrt(loss / total)
    order = np.argsort(np.where(finite, distances.mean(1), np.inf))[: max(1, finite.sum())]
    # Less is asked of a cloth so chaotic that the draws part company.
    apart = np.linalg.norm(np.array(meshes)[order[1:]] - meshes[order[0]], axis=-1)
    together = np.mean(apart < CLOSE * size) if apart.size else 0.0
    ends = _NEEDED_OF_DEPTH if model.views[index].camera else _NEEDED_OF_MARKERS
    needed = float(np.interp(together, [0, 1], ends))
    return Agreement(draws[order[0]], meshes[order[0]], shares[order], distances[order], needed)

"""How far a simulated cloth is from what a sensor saw. Lengths are shares of the cloth's size."""

from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
from jax.scipy.ndimage import map_coordinates
from jaxtyping import Array, ArrayLike, Float

from woven_jax.sensors.depth import Mesh, Projection
from woven_jax.sensors.soft_depth import sharp_depth
from woven_jax.vectors import norm

# An error counts for no more than this, so that outliers cannot pull the fit.
OUTLIER = 0.15
# A pixel that has cloth in only one of the two images counts as an error of this.
MISSING = 0.5
# An error up to this is a close match.
CLOSE = 0.05


class Misfit(NamedTuple):
    """Sums over the pixels or markers that were observed or predicted."""

    total: Float[Array, "*view"]
    loss: Float[Array, "*view"]
    close: Float[Array, "*view"]


class DepthView(NamedTuple):
    depth: Float[ArrayLike, "y x"]  # of the cloth; 0 for none, NaN for not observed
    clear: Float[
        ArrayLike, "y x"
    ]  # where there is none, cloth beyond this depth would not have been seen


class DepthSensor(NamedTuple):
    projection: Projection
    size: ArrayLike
    # Misfits this small are all alike: a few stray pixels, which no grid gets right.
    least_loss: ArrayLike = 1.5e-3

    def misfit(self, vertices: Mesh, view: DepthView) -> Misfit:
        height, width = jnp.shape(view.depth)
        cover, depth = sharp_depth(vertices, self.projection, (height, width))
        cover *= ~jnp.isnan(view.depth) & (depth <= view.clear)
        seen = jnp.greater(view.depth, 0)
        error = jnp.where(seen & (depth > 0), depth - jnp.nan_to_num(view.depth), 0) / self.size
        both, either = cover * seen, jnp.where(seen, 1, cover)
        loss = jnp.minimum(error**2, OUTLIER**2) + (either - both) * MISSING**2
        return Misfit(either.sum(), loss.sum(), jnp.sum(both * (jnp.abs(error) < CLOSE)))


class MarkerSensor(NamedTuple):
    places: Float[Array | np.ndarray, "2 marker"]  # fractions down and across the cloth
    size: ArrayLike
    least_loss: ArrayLike = 4e-3

    def positions(self, vertices: Mesh) -> Float[Array, "3 marker"]:
        where = [
            part * (side - 1) for part, side in zip(self.places, vertices.shape[1:], strict=True)
        ]
        return jnp.stack([map_coordinates(axis, where, 1, "nearest") for axis in vertices])

    def misfit(self, vertices: Mesh, view: Float[Array, "3 marker"]) -> Misfit:
        """The loss grows in proportion to a displacement, as that of an outline does."""
        seen = ~jnp.isnan(view[0])
        error = norm(self.positions(vertices) - jnp.nan_to_num(view)) / self.size
        loss = jnp.sum(seen * jnp.minimum(error, 2 * OUTLIER))
        return Misfit(jnp.sum(1.0 * seen), loss, jnp.sum(1.0 * seen * (error < CLOSE)))


Sensor = DepthSensor | MarkerSensor

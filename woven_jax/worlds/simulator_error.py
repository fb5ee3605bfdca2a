"""How a real cloth departs from the simulated one, and the likelihood that follows.

A recording is cut into windows. In each, the departure has a size of its own, since chaos makes it
grow, and it is smooth, so that thousands of points are worth only a few observations. Integrating
the size out leaves a Student t: a power of the window's mean squared residual.
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import numpyro
import numpyro.distributions as dist
from jaxtyping import Array, ArrayLike, Float, PyTree

from woven_jax.sensors.residuals import Sensor
from woven_jax.worlds.take import Meshes

# As a share of the cloth's size. Nearer is a match; further counts for less, as an outlier.
CLOSE = 0.05

Squares = Float[Array, "view item"]


class Windows(NamedTuple):
    times: Float[Array | np.ndarray, " view"]  # window after window
    observations: Float[Array | np.ndarray, " window"]  # independent ones
    error: Float[Array | np.ndarray, " window"]  # m; the departure's expected size
    noise: Float[ArrayLike, ""]  # m; the sensor's


class Misfit(NamedTuple):
    """Sums over a view's points or markers. Losses are in units of the cloth's size, squared."""

    total: Float[Array, "view group"]
    loss: Float[Array, "view group"]
    close: Float[Array, "view group"]


def misfit(sensor: Sensor, views: PyTree, squares: Squares, size: ArrayLike) -> Misfit:
    counted, observed = jax.vmap(sensor.counts)(views)
    scaled = squares[:, None] / (CLOSE * size) ** 2
    total, far = observed.sum(-1), jnp.sum(counted * (scaled > 1), -1)
    loss = CLOSE**2 * jnp.sum(counted * jnp.log1p(scaled), -1)
    return Misfit(total, loss, jnp.maximum(total - far, 0))


def mean_losses(windows: Windows, fit: Misfit) -> Float[Array, "window group"]:
    shape = len(windows.error), -1, fit.total.shape[-1]
    return fit.loss.reshape(shape).sum(1) / fit.total.reshape(shape).sum(1).clip(1e-6)


def log_likelihood(windows: Windows, fit: Misfit, size: ArrayLike) -> Float[Array, ""]:
    spread = jnp.log(jnp.square(windows.error / size)[:, None] + mean_losses(windows, fit))
    return -jnp.sum(jnp.asarray(windows.observations)[:, None] / 2 * spread)


def departed(meshes: Meshes, windows: Windows) -> Meshes:
    """A draw of the real cloth: each view is displaced by a smooth field."""
    freedom = jnp.maximum(windows.observations / 2, 2)
    variance = dist.InverseGamma(freedom / 2, freedom / 2 * jnp.square(windows.error))
    sizes = jnp.sqrt(numpyro.sample("departure_variance", variance.to_event(1)))
    down, across = np.meshgrid(*(np.linspace(-1, 1, n) for n in meshes.shape[2:]), indexing="ij")
    modes = np.stack([1 + 0 * down, 3**0.5 * down, 3**0.5 * across]) / 3**0.5
    amounts = numpyro.sample("departure", dist.Normal().expand((len(meshes), 3, 3)).to_event(3))
    amounts *= sizes.repeat(len(meshes) // len(sizes))[:, None, None]
    return meshes + jnp.tensordot(amounts, modes, 1)

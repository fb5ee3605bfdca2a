"""Stratified draws of the rigid world's noise, for a group of rollouts."""

import math
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Int, PRNGKeyArray
from numpyro import handlers

from woven_jax.rigid.stepping.dynamics import Deflection
from woven_jax.rigid.stepping.misperception import Perturbation
from woven_jax.runtime import compiled
from woven_jax.worlds.rigid import Noise, collision_noise, perceptual_noise

_DRAWS_PER_STRATUM = 16
Draws = tuple[Perturbation, Deflection]  # (rollout, body, ...) and (frame, rollout, body, ...)


def draw_noise(
    key: PRNGKeyArray, group: int, noise: Noise, rollouts: int, frames: int, bodies: int
) -> Draws:
    """Draw the world's sites ahead of time, which they allow by not depending on its state."""
    # Rounding the counts up lets most scenes share one compilation.
    padded = 4 if bodies <= 4 else 10 if bodies <= 10 else 32
    longer = 100 * math.ceil(frames / 100)
    pool, ranks, deflection = _compiled_draw(
        key, group, noise.parameters(), rollouts=rollouts, frames=longer, bodies=padded
    )
    # NumPy sorts many times faster than XLA.
    *each_body, zone_offset = (
        np.take_along_axis(np.sort(part, axis=0), np.asarray(rank), axis=0)
        for part, rank in zip(pool, ranks, strict=True)
    )
    return (
        Perturbation._make([*(part[:, :bodies] for part in each_body), zone_offset]),
        Deflection(*(np.asarray(part)[:frames, :, :bodies] for part in deflection)),
    )


def _draw(
    key: PRNGKeyArray, group: int, noise: dict[str, Any], rollouts: int, frames: int, bodies: int
) -> tuple[list[Array], list[Array], Deflection]:
    """A pool of perturbations, the rank in it of each rollout's, and the deflections."""
    once, choice, each_frame = jax.random.split(jax.random.fold_in(key, group), 3)
    size = rollouts * _DRAWS_PER_STRATUM
    drawn = handlers.seed(perceptual_noise(noise, size * bodies, size), once)()
    pool = [part.reshape(size, -1, *part.shape[1:]) for part in drawn]
    ends = np.cumsum([part.size // size for part in pool])
    ranks = jnp.split(_stratified(choice, rollouts, ends[-1]), ends[:-1], axis=1)
    flat = handlers.seed(collision_noise(noise, frames * rollouts * bodies), each_frame)()
    return (
        pool,
        [rank.reshape(rollouts, *part.shape[1:]) for rank, part in zip(ranks, pool, strict=True)],
        Deflection(*(part.reshape(frames, rollouts, bodies, *part.shape[1:]) for part in flat)),
    )


def _stratified(key: PRNGKeyArray, rollouts: int, numbers: int) -> Int[Array, "rollout number"]:
    """A Latin hypercube: each rollout has the pool's distribution, and together they span it."""
    pick, order = jax.random.split(key)
    within = jax.random.randint(pick, (rollouts, numbers), 0, _DRAWS_PER_STRATUM)
    ranks = _DRAWS_PER_STRATUM * jnp.arange(rollouts)[:, None] + within
    return jax.random.permutation(order, ranks, independent=True)


_compiled_draw = compiled(_draw, "rollouts", "frames", "bodies")

"""Keeps layers of one cloth apart.

Each vertex finds the nearest vertex of another layer through a spatial hash, and the pair trades
the impulse that stops them from closing below the contact distance during the coming tick.
That impulse bounds the friction between them.
"""

from itertools import product

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Int

from woven_jax.cloth.sheet import Sheet
from woven_jax.vectors import Scalar, Scalars, Vectors, dot, norm, scaled, stored

Indices = Int[Array, " vertex"]

_HASH_PRIMES = np.array([73856093, 19349663, 83492791], np.uint32)
# Two vertices are on different layers if they are this much closer in space than along the cloth.
_FOLDED = 0.6
_MAX_SEPARATION_SPEED = 0.3
_ITERATIONS = 2


def separate_layers(
    sheet: Sheet,
    x: Vectors,
    v: Vectors,
    normal: Vectors,
    free: Scalars,
    thickness: Scalar,
    dt: Scalar,
    friction: Scalar | None,
) -> Vectors:
    """Velocities after the layers have pushed each other; momentum is conserved."""
    spacing = sheet.spacing
    points = stored(jax.lax.stop_gradient(x).T)
    partner = _descend(sheet, points, _hashed_partner(sheet, points, 2 * spacing + thickness))

    apart = stored(x - x[:, partner])
    facing = normal[:, partner]
    height = dot(apart, facing)
    direction = stored(jnp.where(height < 0, -facing, facing))
    over = dot(apart, apart) - height**2 < spacing**2
    close = stored(over & _on_other_layer(sheet, apart, partner) & (sheet.area > 0))
    least_speed = jnp.minimum((thickness - jnp.abs(height)) / dt, _MAX_SEPARATION_SPEED)
    mobility = free / jnp.where(sheet.area > 0, sheet.area, 1)
    pair_mass = stored(close / jnp.maximum(mobility + mobility[partner], 1e-9))

    def traded(v: Vectors, impulse: Vectors) -> Vectors:
        return stored(v + mobility * jnp.stack([a.at[partner].add(-a) for a in impulse]))

    def shared_mass(active: Array) -> Scalars:
        pairs = active.astype(x.dtype).at[partner].add(active)
        return pair_mass / jnp.maximum(jnp.maximum(pairs, pairs[partner]), 1)

    load = jnp.zeros_like(height)
    for _ in range(_ITERATIONS):
        needed = stored(jnp.maximum(least_speed - dot(v - v[:, partner], direction), 0) * close)
        impulse = stored(needed * shared_mass(needed > 0))
        v, load = traded(v, impulse * direction), load + impulse
    if friction is None:
        return v
    relative = stored(v - v[:, partner])
    sliding = stored(relative - scaled(dot(relative, direction), direction))
    grip = stored(jnp.minimum(friction * load / norm(sliding), shared_mass(load > 0)))
    return traded(v, -scaled(grip, sliding))


def _hashed_partner(sheet: Sheet, points: Array, cell: Scalar) -> Indices:
    """A nearby vertex of another layer, or the vertex itself.

    A cell remembers only its first and last vertex. If two layers share it, at least one of them
    finds the other, and one is enough because impulses act on both.
    """
    count = len(points)
    slots = 1 << (8 * count).bit_length()
    index = jnp.arange(count, dtype=jnp.int32)
    position = points.T / cell

    def slot(cells: Array) -> Array:
        mixed = cells.astype(jnp.int32).astype(jnp.uint32) * _HASH_PRIMES[:, None]
        return stored(((mixed[0] ^ mixed[1] ^ mixed[2]) % slots).astype(jnp.int32))

    home = jnp.where(sheet.area > 0, slot(jnp.floor(position)), slots)
    first = jnp.full(slots, count - 1).at[home].min(index, mode="drop")
    last = jnp.zeros(slots, jnp.int32).at[home].max(index, mode="drop")
    around = [
        slot(jnp.floor(position + np.array(side)[:, None]))
        for side in product((-0.5, 0.5), repeat=3)
    ]
    return _nearest(
        sheet, points, stored(jnp.stack([table[s] for s in around for table in (first, last)]))
    )


def _descend(sheet: Sheet, points: Array, partner: Indices) -> Indices:
    """Walk over the other layer towards its nearest vertex."""
    steps = np.array([0, 1, -1, sheet.grid.cols, -sheet.grid.cols], np.int32)[:, None]
    last = sheet.grid.rows * sheet.grid.cols - 1
    for stride in (2, 1, 1):
        partner = _nearest(sheet, points, jnp.clip(partner + stride * steps, 0, last))
    return partner


def _nearest(sheet: Sheet, points: Array, candidates: Int[Array, "candidate vertex"]) -> Indices:
    apart = stored(
        jnp.stack([axis - axis.at[candidates].get(mode="promise_in_bounds") for axis in points.T])
    )
    real = candidates < sheet.grid.rows * sheet.grid.cols
    distances = stored(
        jnp.where(_on_other_layer(sheet, apart, candidates) & real, dot(apart, apart), jnp.inf)
    )
    best, least = jnp.arange(len(points), dtype=jnp.int32), jnp.full(len(points), jnp.inf)
    for candidate, distance in zip(candidates, distances, strict=True):
        best, least = jnp.where(distance < least, candidate, best), jnp.minimum(distance, least)
    return stored(best)


def _on_other_layer(sheet: Sheet, apart: Vectors, other: Array) -> Array:
    def place(index: Array) -> tuple[Array, Array]:
        # In floating point, because integer division is not vectorised.
        row = jnp.floor((index + 0.5) / sheet.grid.cols)
        return row * sheet.down.spacing, (index - row * sheet.grid.cols) * sheet.across.spacing

    (down, across), (other_down, other_across) = place(jnp.arange(other.shape[-1])), place(other)
    return dot(apart, apart) < _FOLDED**2 * (
        (down - other_down) ** 2 + (across - other_across) ** 2
    )

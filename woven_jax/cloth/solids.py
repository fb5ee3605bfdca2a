"""Planes, boxes, spheres and capsules, all as boxes with rounded edges."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float

from woven_jax.vectors import TINY, Scalars, Vectors, dot, stored, transform


class Solid(NamedTuple):
    """One solid, or several along a leading axis. Its points move at spin @ offset + velocity."""

    half_size: Float[Array, "*solid 3"]
    radius: Float[Array, "*solid"]
    centre: Float[Array, "*solid 3"]
    rotation: Float[Array, "*solid 3 3"]
    velocity: Float[Array, "*solid 3"]
    spin: Float[Array, "*solid 3 3"]


def each(solids: Solid) -> list[Solid]:
    return [jax.tree.map(lambda leaf, i=i: leaf[i], solids) for i in range(len(solids.radius))]


def distance(solid: Solid, points: Vectors) -> Scalars:
    """Signed distance to the surface."""
    offset = points - solid.centre[:, None]
    beyond = [jnp.abs(dot(solid.rotation[:, i], offset)) - solid.half_size[i] for i in range(3)]
    outside = jnp.sqrt(sum(jnp.maximum(axis, 0) ** 2 for axis in beyond) + TINY)
    return outside + jnp.minimum(_largest(*beyond), 0) - solid.radius


def surface(solid: Solid, points: Vectors) -> tuple[Scalars, Vectors]:
    """Signed distance to the surface, and the outward normal at its nearest point."""
    local = stored(transform(solid.rotation.T, points - solid.centre[:, None]))
    beyond = jnp.abs(local) - solid.half_size[:, None]
    deepest = stored(_largest(*beyond))
    # Inside, the way out is through the nearest face.
    outward = jnp.where(deepest > 1e-5, jnp.maximum(beyond, 0), beyond >= deepest)
    outward = stored(jnp.where(local < 0, -outward, outward))
    length = stored(jnp.sqrt(dot(outward, outward) + TINY**2))
    signed = jnp.where(deepest > 1e-5, length, deepest) - solid.radius
    return stored((signed, transform(solid.rotation, outward) * stored(1 / length)))


def velocity_at(solid: Solid, points: Vectors) -> Vectors:
    return solid.velocity[:, None] + transform(solid.spin, points - solid.centre[:, None])


def _largest(x: Scalars, y: Scalars, z: Scalars) -> Scalars:
    return jnp.maximum(jnp.maximum(x, y), z)

"""Planes, boxes, spheres and capsules, all as boxes with rounded edges."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float

from woven_jax.vectors import (
    TINY,
    Scalar,
    Scalars,
    Vectors,
    dot,
    greatest,
    least,
    scaled,
    stored,
    transform,
)

_LIP_SLOPE = 0.25
_BISECTIONS = 5


class Solid(NamedTuple):
    """One solid, or several along a leading axis. Its points move at spin @ offset + velocity."""

    half_size: Float[Array, "*solid 3"]
    radius: Float[Array, "*solid"]
    centre: Float[Array, "*solid 3"]
    rotation: Float[Array, "*solid 3 3"]
    velocity: Float[Array, "*solid 3"]
    spin: Float[Array, "*solid 3 3"]


def appended(solids: Solid, another: Solid) -> Solid:
    return stored(
        jax.tree.map(lambda many, one: jnp.concatenate([many, one[None]]), solids, another)
    )


def surface(solid: Solid, points: Vectors, lip: Scalar = 0.0) -> tuple[Scalars, Vectors]:
    """Signed distance to the surface, and the outward normal at its nearest point.

    The surface rises within `lip` of a sharp edge. A coarse cloth would otherwise cut the corner
    between two of its vertices, and hang lower than a fine one.
    """
    local = stored(transform(solid.rotation.T, points - solid.centre[:, None]))
    beyond = jnp.abs(local) - solid.half_size[:, None]
    x, y, z = jnp.unstack(beyond)
    deepest = stored(greatest(greatest(x, y), z))
    # Inside, the way out is through the nearest face.
    outward = jnp.where(deepest > 1e-5, greatest(beyond, 0), beyond >= deepest)
    outward = stored(jnp.where(local < 0, -outward, outward))
    length = stored(jnp.sqrt(dot(outward, outward) + TINY**2))
    signed = jnp.where(deepest > 1e-5, length, deepest) - solid.radius
    middle = greatest(least(x, y), least(greatest(x, y), z))
    signed -= _LIP_SLOPE * jnp.clip(lip + middle, 0, lip) * (solid.radius == 0)
    return stored((signed, scaled(stored(1 / length), transform(solid.rotation, outward))))


def velocity_at(solid: Solid, points: Vectors) -> Vectors:
    return solid.velocity[:, None] + transform(solid.spin, points - solid.centre[:, None])


def nearest_along(solid: Solid, start: Vectors, end: Vectors) -> Scalars:
    """How far along each segment, from 0 to 1, it comes nearest to the solid."""
    origin = stored(transform(solid.rotation.T, start - solid.centre[:, None]))
    step = stored(transform(solid.rotation.T, end - start))
    half = solid.half_size[:, None]

    def outside(along: Scalars) -> Vectors:
        point = origin + along * step
        return point - jnp.clip(point, -half, half)

    # The squared distance is convex and piecewise quadratic: bisect, then take one Newton step.
    along, width = jnp.full(start.shape[1:], 0.5), 0.5
    for _ in range(_BISECTIONS):
        width /= 2
        along = stored(along - width * jnp.sign(jax.lax.stop_gradient(dot(outside(along), step))))
    offset = stored(outside(along))
    curvature = dot(step * (offset != 0), step) + 1e-3 * dot(step, step) + TINY
    return stored(along - jnp.clip(dot(offset, step) / curvature, -width, width))


def nearest_tip(solid: Solid, points: Vectors) -> Vectors:
    """The nearer end of the solid's longest axis."""
    longest = jnp.argmax(solid.half_size)
    arm = solid.rotation[:, longest] * solid.half_size[longest]
    side = jnp.sign(dot(arm, points - solid.centre[:, None]))
    return solid.centre[:, None] + side * arm[:, None]

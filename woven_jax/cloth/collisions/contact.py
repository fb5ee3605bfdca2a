"""Contact with Coulomb friction.

Once a tick, each point picks the one limit that it is about to meet and keeps its tangent plane.
Substeps then test only that plane. Solids are convex, so the plane never lets a point into one.
"""

from collections.abc import Sequence
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, Int

from woven_jax.geometry.solids import Solid, surface, velocity_at
from woven_jax.vectors import (
    TINY,
    Scalar,
    Scalars,
    Vectors,
    dot,
    greatest,
    least,
    norm,
    scaled,
    stored,
)

# A point that is inside a solid leaves it no faster than this, unless the stage says otherwise.
MAX_ESCAPE_SPEED = 0.5
# Gaps below this many metres are rounding error. Answering them would make resting cloth chatter,
# and chattering cloth creeps down slopes.
SLOP = 2e-5
# Static friction gives way to dynamic between this speed, in m/s, and twice it. A grip that ended
# at any speed above zero would not outlast the cloth's least tremor.
SLIP_SPEED = 0.005
TETHER = -1


class Planes(NamedTuple):
    """For each point, the gap at time t of the tick is normal . x - offset - t x advance."""

    normal: Vectors
    offset: Scalars
    advance: Scalars
    velocity: Vectors  # of the surface
    source: Int[Array, "*point"] | None  # the solid's index, or TETHER; None if there is no solid


class Tether(NamedTuple):
    anchor: Float[Array, "3"]
    velocity: Float[Array, "3"]
    length: Scalars


def nearest_planes(
    solids: Solid,
    tethers: Sequence[Tether],
    x: Vectors,
    v: Vectors,
    dt: Scalar,
    clearance: Scalar = 0.0,
    lips: Float[Array, " solid"] | float = 0.0,
) -> Planes:
    """The plane of the solid or tether to which each point will be closest after `dt`."""
    options: list[tuple[Scalars, Vectors, Vectors]] = []
    if count := len(solids.radius):
        gaps, normals = jax.vmap(surface, (0, None, 0))(solids, x, jnp.broadcast_to(lips, count))
        velocities = stored(jax.vmap(velocity_at, (0, None))(solids, x))
        options += zip(gaps - clearance, normals, velocities, strict=True)
    for tether in tethers:
        inward = tether.anchor[:, None] - x
        span = stored(norm(inward))
        options.append(
            (
                tether.length - span,
                scaled(1 / span, inward),
                jnp.broadcast_to(tether.velocity[:, None], x.shape),
            )
        )

    choice = _index_of_least([gap + dt * dot(normal, v - own) for gap, normal, own in options])
    gap, normal, velocity = options[0]
    for index, option in enumerate(options[1:], start=1):
        gap, normal, velocity = (
            jnp.where(choice == index, new, old)
            for new, old in zip(option, (gap, normal, velocity), strict=True)
        )
    gap, normal, velocity = stored((gap, normal, velocity))
    source = jnp.where(choice < count, choice, TETHER) if count else None
    return Planes(normal, dot(normal, x) - gap, dot(normal, velocity), velocity, source)


def contact_response(
    planes: Planes,
    x: Vectors,
    v: Vectors,
    time: Scalar,
    h: Scalar,
    static: Scalar,
    dynamic: Scalar,
    escape: Scalar = MAX_ESCAPE_SPEED,
) -> Vectors:
    """The change of velocity that keeps x + h v out of the planes, with friction."""
    if planes.source is None:
        return frictionless_response(planes, x, v, time, h, escape)
    normal_speed, push = _push(planes, x, v, time, h, escape)
    relative = v - planes.velocity
    sliding = greatest(dot(relative, relative) - normal_speed**2, TINY)
    load, slowness = jnp.where(planes.source == TETHER, 0, push), jax.lax.rsqrt(sliding)
    unchecked = sliding * slowness - static * load
    slipping = least(greatest(unchecked * (1 / SLIP_SPEED) - 1, 0), 1)
    lost = stored(least((static + (dynamic - static) * slipping) * load * slowness, 1))
    return scaled(push + lost * normal_speed, planes.normal) - scaled(lost, relative)


def frictionless_response(
    planes: Planes, x: Vectors, v: Vectors, time: Scalar, h: Scalar, escape: Scalar
) -> Vectors:
    return scaled(_push(planes, x, v, time, h, escape)[1], planes.normal)


def _push(
    planes: Planes, x: Vectors, v: Vectors, time: Scalar, h: Scalar, escape: Scalar
) -> tuple[Scalars, Scalars]:
    """The speed away from the plane, and how much more is needed to stay out of it."""
    gap = dot(planes.normal, x) - planes.offset - time * planes.advance
    normal_speed = stored(dot(planes.normal, v) - planes.advance)
    gap -= least(greatest(gap, -SLOP), SLOP)
    push = greatest(least(-gap * (1 / h), escape) - normal_speed, 0)
    return normal_speed, stored(push)


def _index_of_least(values: Sequence[Scalars]) -> Int[Array, "*point"]:
    index = jnp.zeros(values[0].shape, jnp.int32)
    lowest, *others = stored(list(values))
    for number, value in enumerate(others, start=1):
        index = jnp.where(value < lowest, number, index)
        lowest = jnp.minimum(value, lowest)
    return stored(index)

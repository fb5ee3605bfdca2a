"""A rigid box that slides on the props and trades momentum with the cloth."""

from itertools import product
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float

from woven_jax.cloth.collisions.contact import contact_response, nearest_planes
from woven_jax.geometry.solids import Solid
from woven_jax.vectors import Scalar, Scalars, Vectors, cross, dot, transform

Vector = Float[Array, "3"]
Matrix = Float[Array, "3 3"]

# Not a NumPy array, which JAX would keep in whichever precision it first used.
_CORNERS = list(product((-1.0, 1.0), repeat=3))
_CORNER_ITERATIONS = 2


class Box(NamedTuple):
    half_size: Vector
    mass: Scalar
    friction: Scalar


class BoxState(NamedTuple):
    centre: Vector
    rotation: Matrix
    velocity: Vector
    angular_velocity: Vector


def as_solid(box: Box, state: BoxState) -> Solid:
    spin = _cross_matrix(state.angular_velocity)
    return Solid(box.half_size, jnp.zeros(()), state.centre, state.rotation, state.velocity, spin)


def rest_on_props(box: Box, state: BoxState, props: Solid, dt: Scalar) -> BoxState:
    """Keep the eight corners out of the props."""
    arms = _product(state.rotation, box.half_size[:, None] * jnp.array(_CORNERS).T)
    corners = state.centre[:, None] + arms
    planes = nearest_planes(props, [], corners, _point_velocities(state, arms), dt)
    inverse_inertia = _oriented(state.rotation, 1 / _moments(box))
    # The least mass that a corner can present, in any direction.
    corner_mass = 1 / (1 / box.mass + dot(box.half_size, box.half_size) / _moments(box).min())

    for _ in range(_CORNER_ITERATIONS):
        velocities = _point_velocities(state, arms)
        change = contact_response(planes, corners, velocities, 0.0, dt, box.friction, box.friction)
        sharing = jnp.maximum(1, 0.6 * jnp.sum(dot(change, change) > 0))
        impulses = corner_mass / sharing * change
        state = state._replace(
            velocity=state.velocity + impulses.sum(1) / box.mass,
            angular_velocity=state.angular_velocity
            + _apply(inverse_inertia, cross(arms, impulses).sum(1)),
        )
    return state


def drift(box: Box, state: BoxState, dt: Scalar) -> BoxState:
    """Move for `dt`, keeping the angular momentum."""
    # Cayley's map gives an exact rotation without trigonometry.
    half = 0.5 * dt * state.angular_velocity
    turn = _cross_matrix(half)
    step = jnp.eye(3) + 2 * (turn + _product(turn, turn)) / (1 + dot(half, half))
    rotation = _product(step, state.rotation)
    momentum = _apply(_oriented(state.rotation, _moments(box)), state.angular_velocity)
    angular_velocity = _apply(_oriented(rotation, 1 / _moments(box)), momentum)
    return BoxState(state.centre + dt * state.velocity, rotation, state.velocity, angular_velocity)


def recoil(
    box: Box, state: BoxState, x: Vectors, v: Vectors, masses: Scalars, pushed: Vectors
) -> tuple[BoxState, Vectors]:
    """Give the box the reaction to the velocity changes `pushed` that it gave the cloth.

    The vertices that it touches recoil with it as one rigid body. That conserves momentum, and
    stays stable when the cloth is far heavier than the box.
    """
    touching = dot(pushed, pushed) > 0

    def exchange() -> tuple[BoxState, Vectors]:
        arms = x - state.centre[:, None]
        lever = jnp.concatenate([jnp.ones_like(arms[:1]), arms])
        weighted = jnp.concatenate([lever, pushed]) * (masses * touching)
        sums = jnp.matmul(lever, weighted.T, precision="highest")
        mass = box.mass + sums[0, 0]
        centre = sums[0, 1:4] / mass
        spread = sums[1:, 1:4] - mass * jnp.outer(centre, centre)
        inertia = _oriented(state.rotation, _moments(box)) + jnp.trace(spread) * jnp.eye(3) - spread
        impulse, moment = -sums[0, 4:], -sums[1:, 4:]
        skew = moment - moment.T
        torque = jnp.stack([skew[1, 2], skew[2, 0], skew[0, 1]]) - cross(centre, impulse)
        spin = _solve(inertia, torque)
        shift = impulse / mass - cross(spin, centre)
        recoiled = state._replace(
            velocity=state.velocity + shift, angular_velocity=state.angular_velocity + spin
        )
        return recoiled, v + touching * (shift[:, None] + transform(_cross_matrix(spin), arms))

    return jax.lax.cond(touching.any(), exchange, lambda: (state, v))


def _point_velocities(state: BoxState, arms: Vectors) -> Vectors:
    return state.velocity[:, None] + transform(_cross_matrix(state.angular_velocity), arms)


def _moments(box: Box) -> Vector:
    return box.mass * (dot(box.half_size, box.half_size) - box.half_size**2) / 3


def _oriented(rotation: Matrix, principal: Vector) -> Matrix:
    return _product(rotation * principal, rotation.T)


def _cross_matrix(a: Vector) -> Matrix:
    return cross(a[:, None], jnp.eye(3))


# Written out, because a library call costs more than a 3 x 3 problem does.
_product = transform


def _apply(matrix: Matrix, a: Vector) -> Vector:
    return dot(matrix.T, a)


def _solve(matrix: Matrix, a: Vector) -> Vector:
    cofactors = cross(jnp.roll(matrix, -1, 1), jnp.roll(matrix, -2, 1))
    return dot(cofactors, a) / dot(cofactors[:, 0], matrix[:, 0])

"""How a misperceived scene differs from the true one."""

from typing import NamedTuple

import numpy as np
from jaxtyping import Float

from woven_jax.rigid.engine import Array, Engine, State
from woven_jax.rigid.model import Model, width
from woven_jax.rigid.vectors import length

WIDEST = 2.0  # metres; the place of a wider object is seen no worse
_SPEED_FACTORS = 0.5, 2.0  # a body is never seen to move slower or faster than this


class Perturbation(NamedTuple):
    """Offsets are along x and z, in widths of the object."""

    offset: Float[Array, "body 2"]
    turn: Float[Array, " body"]  # about the vertical through the centre of mass
    mass_factor: Float[Array, " body"]
    zone_offset: Float[Array, "copy 2"]  # of a zone that cannot move, and all else that cannot


def perturbed(engine: Engine, state: State, by: Perturbation) -> State:
    """Masses and velocities change at once; the next steps carry bodies to their new places.

    A moving body turns with its velocity, and keeps its momentum along the floor: the push that
    started it would have sent a lighter body faster.
    """
    xp, model = engine.xp, engine.model
    body_widths, zone_width = _widths(model)
    # Moving every body the other way leaves the zone, and so the points on it, where they are.
    shared = xp.repeat(by.zone_offset * zone_width, len(model.bodies), axis=0)
    offset = by.offset * body_widths[:, None] - shared
    factor = xp.clip(1 / by.mass_factor, *_SPEED_FACTORS)
    cos, sin = factor * xp.cos(by.turn), factor * xp.sin(by.turn)
    x, y, z, *spin = state.velocity.T
    return state._replace(
        velocity=xp.stack([cos * x + sin * z, y, cos * z - sin * x, *spin], axis=1),
        mass_factor=state.mass_factor * by.mass_factor,
        drift=state.drift + xp.concatenate([offset, by.turn[:, None]], axis=1),
        calm=xp.zeros_like(state.calm),
    )


def apply_drift(engine: Engine, state: State) -> State:
    """Move bodies a little at a time, so that none jumps through a bowl's wall or off its post."""
    xp, model = engine.xp, engine.model
    # A turn counts as the distance that it moves a point this far from the axis.
    distance = length(state.drift * np.array([1, 1, 0.25]))
    # A copy's bodies arrive together, so that a stack is not sheared on the way.
    furthest = distance.reshape(model.copies, -1).max(axis=1).repeat(len(model.bodies))
    now = state.drift * xp.minimum(model.physics.drift_step / furthest, 1)[:, None]
    x, y, z, qw, qx, qy, qz = state.pose.T
    cos, sin = xp.cos(now[:, 2] / 2), xp.sin(now[:, 2] / 2)
    position = [x + now[:, 0], y, z + now[:, 1]]
    turned = [cos * qw - sin * qy, cos * qx + sin * qz, cos * qy + sin * qw, cos * qz - sin * qx]
    return state._replace(pose=xp.stack(position + turned, axis=1), drift=state.drift - now)


def _widths(model: Model) -> tuple[Float[np.ndarray, " body"], float]:
    scene = model.scene
    bodies = [min(width(scene, body.objects), WIDEST) for body in model.bodies]
    fixed = model.body_of(scene.zone) < 0
    return np.tile(bodies, model.copies), fixed * min(
        width(scene, [scene.index(scene.zone)]), WIDEST
    )

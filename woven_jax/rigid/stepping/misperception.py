"""How a misperceived scene differs from the true one."""

from typing import Any, NamedTuple

import numpy as np
from jaxtyping import Bool, Float

from woven_jax.rigid.engines.engine import Array, Contacts, Engine, State
from woven_jax.rigid.engines.vectors import length, to_body
from woven_jax.rigid.stepping.support import Leeway

_SPEED_FACTORS = 0.5, 2.0  # a body is never seen to move slower or faster than this


class Perturbation(NamedTuple):
    """Offsets are along x and z, in widths of the object."""

    offset: Float[Array, "body 2"]
    turn: Float[Array, " body"]  # about the vertical through the centre of mass
    mass_factor: Float[Array, " body"]
    zone_offset: Float[Array, "copy 2"]  # of a zone that cannot move, and all else that cannot


def perturbed(engine: Engine, state: State, by: Perturbation, leeway: Leeway) -> State:
    """Masses and velocities change at once; the next steps carry bodies to their new places.

    A moving body turns with its velocity, and keeps its momentum along the floor: the push that
    started it would have sent a lighter body faster. What it carries goes along.
    """
    xp, copies, count = engine.xp, engine.model.copies, engine.model.per_copy
    in_widths = xp.concatenate([by.offset.reshape(copies, count, 2), by.zone_offset[:, None]], 1)
    offset = in_widths * leeway.width[:, None]
    distance = xp.hypot(offset[..., 0], offset[..., 1]) + 1e-12
    offset *= xp.minimum(leeway.offset / distance, 1)[..., None]
    # Moving every body the other way leaves the zone, and so the points on it, where they are.
    offset = (offset[:, :-1] - offset[:, -1:]).reshape(-1, 2)
    turn = xp.clip(by.turn.reshape(copies, count), -leeway.turn, leeway.turn).reshape(-1, 1)
    heading, mass = (
        part.reshape(copies, count)[:, leeway.carrier].ravel() for part in (by.turn, by.mass_factor)
    )
    factor = xp.clip(1 / mass, *_SPEED_FACTORS)
    cos, sin = factor * xp.cos(heading), factor * xp.sin(heading)
    x, y, z, *spin = state.velocity.T
    return state._replace(
        velocity=xp.stack([cos * x + sin * z, y, cos * z - sin * x, *spin], axis=1),
        mass_factor=state.mass_factor * by.mass_factor,
        drift=state.drift + xp.concatenate([offset, turn], axis=1) * engine.live[:, None],
    )


def furthest_drift(engine: Engine, state: State) -> Float[Array, " copy"]:
    """How far any point has still to go. A copy's bodies arrive together, so no stack shears."""
    model = engine.model
    scale = engine.xp.column_stack([np.ones((len(model.sweep), 2)), model.sweep])
    return length(state.drift * scale).reshape(model.copies, -1).max(axis=1)


def apply_drift(engine: Engine, work: Any, contacts: Contacts, state: State) -> State:
    """Move bodies a little at a time, so that none jumps through a bowl's wall or off its post."""
    xp, model = engine.xp, engine.model
    count = model.per_copy
    share = xp.minimum(model.tolerances.drift_step / furthest_drift(engine, state), 1)
    now = state.drift * share.repeat(count)[:, None]
    going = ~_blocked(engine, work, contacts, state, now).repeat(count)[:, None]
    now, rest = going * now, going * (state.drift - now)
    x, y, z, qw, qx, qy, qz = state.pose.T
    cos, sin = xp.cos(now[:, 2] / 2), xp.sin(now[:, 2] / 2)
    position = [x + now[:, 0], y, z + now[:, 1]]
    turned = [cos * qw - sin * qy, cos * qx + sin * qz, cos * qy + sin * qw, cos * qz - sin * qx]
    return state._replace(pose=xp.stack(position + turned, axis=1), drift=rest)


def _blocked(
    engine: Engine, work: Any, contacts: Contacts, state: State, now: Array
) -> Bool[Array, " copy"]:
    """Noise alone presses no body into another, and does not join the target and the zone."""
    xp, model, limits = engine.xp, engine.model, engine.model.tolerances
    spin = to_body(state.pose[:, 3:], now[:, 2:] * np.array([0.0, 1, 0]))
    motion = xp.concatenate([now[:, :1], 0 * now[:, :1], now[:, 1:2], spin], axis=1)
    nearer = -engine.at_contacts(work, motion)[:, 0]
    goal = engine.pairs.is_goal.take(contacts.pair)
    least = xp.where(goal, limits.touch_distance + limits.drift_step / 2, -limits.deep_overlap)
    stops = (contacts.gap - nearer < least) & (nearer > limits.allowed_overlap / 10)
    copy = xp.maximum(engine.pairs.bodies[1].take(contacts.pair), 0) // model.per_copy
    return engine.sum_by(copy, 1.0 * (stops & (contacts.pair > 0)), model.copies) > 0

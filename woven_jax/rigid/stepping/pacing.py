"""How long the next step may be. Steps are short only while something is about to strike."""

import numpy as np

from woven_jax.rigid.building.bounds import Box
from woven_jax.rigid.engines.engine import Array, Contacts, Engine, State
from woven_jax.rigid.engines.vectors import dot, length, to_world
from woven_jax.rigid.stepping.misperception import furthest_drift

_MOST_TURN = 0.1  # radians in one step, for a body that precesses
_DRIFT_TIME = 0.05  # seconds in which position noise would be done, at the rate that it has now
_TINY = 1e-12


def next_step(engine: Engine, state: State, contacts: Contacts, left: Array) -> Array:
    """At most the `left` seconds of the frame."""
    model, xp = engine.model, engine.xp
    step = model.tolerances.longest_step
    if model.physics.adaptive:
        spin = length(state.velocity[:, 3:]) * engine.live
        limits = [
            _until_impact(engine, contacts),
            _until_unseen_contact(engine, state, spin),
            _MOST_TURN / ((spin * model.precesses).max() + _TINY),
            _DRIFT_TIME * model.tolerances.drift_step / furthest_drift(engine, state).max(),
        ]
        step = xp.minimum(step, xp.array(limits).min())
    # A sliver at the end of the frame would be as costly as a step, and badly conditioned.
    return xp.where(left < 1.001 * step, left, xp.where(left < 1.2 * step, left / 2, step))[()]


def _until_impact(engine: Engine, contacts: Contacts) -> Array:
    """Stop just short, so that an impact has its true place and normal, and a near miss misses."""
    xp, last = engine.xp, engine.model.tolerances.impact_travel
    closing = xp.where(contacts.pair > 0, -contacts.velocity[:, 0], 0)
    rate = closing / xp.maximum(contacts.gap - last / 2, last)
    return 1 / rate.max(initial=_TINY)


def _until_unseen_contact(engine: Engine, state: State, spin: Array) -> Array:
    """No two things that are further apart than the margin may meet within the step."""
    model, limits = engine.model, engine.model.tolerances
    velocity = state.velocity[:, :3] * engine.live[:, None]
    # Of the surface, by turning and by what gravity will add.
    swing = spin * model.sweep + model.physics.gravity * limits.longest_step + _TINY
    roughly = limits.contact_margin / (2 * (length(velocity) + swing).max())
    return engine.when(
        roughly < limits.longest_step,
        lambda _: _until_boxes_meet(engine, state, velocity, swing),
        roughly,
    )


def _until_boxes_meet(engine: Engine, state: State, velocity: Array, swing: Array) -> Array:
    """Conservative advancement along the axes of each box, so sliding and flight cost little."""
    model, xp, limits = engine.model, engine.xp, engine.model.tolerances
    count, own, turn = model.per_copy, model.boxes, state.pose[:, 3:]
    centre = state.pose[:, :3] + to_world(turn, own.centre)
    placed = centre, to_world(turn[:, None], own.axes), own.half, own.rounding, velocity, swing
    moving = [xp.reshape(part, (model.copies, count, *part.shape[1:])) for part in placed]
    still = *model.obstacles, 0 * model.obstacles.centre, 0 * model.obstacles.rounding
    everything = [
        xp.concatenate([part, fixed[None].repeat(model.copies, 0)], axis=1)
        for part, fixed in zip(moving, still, strict=True)
    ]
    # Indices are copy, body, the other box, and that box's axis.
    *body, body_velocity, body_swing = (part[:, :, None] for part in moving)
    *other, other_velocity, other_swing = (part[:, None] for part in everything)
    a, b = Box(*body), Box(*other)
    offset = dot(b.axes, (a.centre - b.centre)[..., None, :])
    extent = dot(abs(b.axes @ a.axes.swapaxes(-1, -2)), a.half[..., None, :])
    gap = abs(offset) - extent - b.half - (a.rounding + b.rounding)[..., None]
    relative, both = body_velocity - other_velocity, body_swing + other_swing
    closing = xp.maximum(-xp.sign(offset) * dot(b.axes, relative[..., None, :]), 0)
    apart = gap > -2 * limits.allowed_overlap - limits.impact_travel / 10
    along = apart * xp.maximum(gap, limits.contact_margin) / (closing + both[..., None])
    time = xp.maximum(along.max(axis=-1), limits.contact_margin / (length(relative) + both))
    mutual = xp.maximum(time[..., :count], time[..., :count].swapaxes(1, 2))
    mutual = xp.where(np.eye(count, dtype=bool), xp.inf, mutual)
    return xp.minimum(mutual.min(), time[..., count:].min())

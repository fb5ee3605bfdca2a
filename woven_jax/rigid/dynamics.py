"""One frame of rigid motion, written once for both engines."""

from functools import partial
from typing import NamedTuple

import numpy as np
from jaxtyping import Bool, Float

from woven_jax.rigid.contacts import contact_law, solve_contacts, undo_overlaps
from woven_jax.rigid.engine import Array, Contacts, Engine, Solution, State
from woven_jax.rigid.vectors import cross, length, to_body


class Perturbation(NamedTuple):
    """How a scene is misperceived."""

    offset: Float[Array, "body 2"]  # along x and z
    turn: Float[Array, " body"]  # about the vertical through the centre of mass
    mass_factor: Float[Array, " body"]


class Deflection(NamedTuple):
    """How a collision in this frame is misjudged. It takes the row of its later body."""

    size: Float[Array, " body"]  # multiplies the impulse
    direction: Float[Array, "body 3"]  # a unit vector; (0, 0, 1) keeps the true direction


class StepInfo(NamedTuple):
    touching: Bool[Array, " copy"]  # target and zone
    point: Float[Array, "copy 3"]  # where; zero if they do not touch
    diverged: Bool[Array, " copy"]


def initial_state(engine: Engine) -> State:
    xp, count = engine.xp, len(engine.model.mass)
    rest = xp.zeros((count, 6))
    pose = xp.asarray(engine.model.pose)
    return State(pose, rest, rest, xp.ones(count), xp.zeros((count, 3)), xp.zeros(count, int))


def perturbed(engine: Engine, state: State, by: Perturbation) -> State:
    """Masses change at once; the next few steps carry the bodies to their new places."""
    return state._replace(
        mass_factor=state.mass_factor * by.mass_factor,
        drift=state.drift + engine.xp.concatenate([by.offset, by.turn[:, None]], axis=1),
        calm=engine.xp.zeros_like(state.calm),
    )


def step(
    engine: Engine, state: State, frame: Array, deflection: Deflection | None = None
) -> tuple[State, StepInfo]:
    state = engine.when(state.drift.any(), partial(apply_drift, engine), state)
    state = apply_pushes(engine, state, frame)
    state = limit_spin(engine, state)
    work, contacts = engine.collide(state)
    law = contact_law(engine, contacts)
    solution = solve_contacts(engine, work, contacts, law, state.acceleration)
    unsticking = undo_overlaps(engine, work, contacts, law, solution)
    # Undoing an overlap moves bodies but leaves them no speed, so nothing is launched.
    kick = engine.model.physics.time_step * (solution.acceleration - unsticking)
    if deflection is not None:
        kick += deflect_collisions(engine, state, contacts, solution, deflection)
    state = engine.integrate(work, state, unsticking)
    state = state._replace(velocity=state.velocity + kick, acceleration=solution.acceleration)
    return state, StepInfo(*find_touch(engine, contacts), find_divergence(engine, state))


def apply_drift(engine: Engine, state: State) -> State:
    """Move bodies a little at a time, so that none jumps through a bowl's wall or off its post."""
    xp = engine.xp
    # A turn counts as the distance that it moves a point this far from the axis.
    distance = length(state.drift * np.array([1, 1, 0.25]))
    now = state.drift * xp.minimum(engine.model.physics.drift_step / distance, 1)[:, None]
    x, y, z, qw, qx, qy, qz = state.pose.T
    cos, sin = xp.cos(now[:, 2] / 2), xp.sin(now[:, 2] / 2)
    position = [x + now[:, 0], y, z + now[:, 1]]
    turned = [cos * qw - sin * qy, cos * qx + sin * qz, cos * qy + sin * qw, cos * qz - sin * qx]
    return state._replace(pose=xp.stack(position + turned, axis=1), drift=state.drift - now)


def apply_pushes(engine: Engine, state: State, frame: Array) -> State:
    model, xp = engine.model, engine.xp
    for push in model.scene.pushes:

        def pushed(state: State, push: Array = push) -> State:
            bodies = model.body_of(push.object) + len(model.bodies) * np.arange(model.copies)
            point = state.pose[bodies, :3] if push.point is None else xp.asarray(push.point)
            impulse = xp.tile(xp.asarray(push.impulse), (model.copies, 1))
            kick = velocity_change(engine, state, bodies, point, impulse)
            return state._replace(velocity=state.velocity + kick)

        state = engine.when(frame == model.physics.frames(push.time), pushed, state)
    return state


def limit_spin(engine: Engine, state: State) -> State:
    model, xp = engine.model, engine.xp
    spin = state.velocity[:, 3:]
    drag = xp.maximum(1 - model.angular_drag * model.physics.time_step, 0)
    factor = xp.minimum(drag, model.physics.max_spin / length(spin))
    velocity = xp.concatenate([state.velocity[:, :3], spin * factor[:, None]], axis=1)
    return state._replace(velocity=velocity)


def deflect_collisions(
    engine: Engine, state: State, contacts: Contacts, solution: Solution, by: Deflection
) -> Float[Array, "body 6"]:
    """The change of velocity that turns each collision's impulse into its misjudged one.

    Both bodies get the difference at the same point, so momentum and angular momentum are kept.
    """
    model, xp = engine.model, engine.xp
    colliding = (
        contacts.active
        & (solution.impulse[:, 0] > 0)
        & (contacts.velocity[:, 0] < -model.physics.collision_speed)
        & (xp.maximum(*contacts.objects) < len(model.scene.objects))
    )

    def kick(_: Array) -> Array:
        change = solution.contact_velocity - contacts.velocity
        mask, bodies, point, frame, local, change = engine.narrow(
            colliding,
            colliding,
            contacts.bodies.T,
            contacts.point,
            contacts.frame,
            solution.impulse,
            change,
        )
        # Seen from the later body, all points of one collision are deflected alike.
        later, earlier = bodies.max(axis=1), bodies.min(axis=1)
        sign = xp.where(mask, xp.where(bodies[:, 1] == later, 1.0, -1.0), 0.0)
        true = (sign[:, None, None] * local[:, :, None] * frame).sum(axis=1)
        both, twice = xp.concatenate([later, earlier]), xp.concatenate([point, point])
        # A light body squeezed between heavy ones passes on a huge impulse, and an error in that
        # would fling it. So only the share that changed the contact's velocity is misjudged.
        wrench = _wrench(engine, state, both, twice, xp.concatenate([true, true]))
        alone = (wrench**2 / _inertia(engine, state)[both]).sum(axis=1).reshape(2, -1).sum(axis=0)
        share = xp.minimum(length(change) * length(true) / (alone + 1e-24), 1)[:, None]
        extra = share * (by.size[later, None] * _tilted(xp, true, by.direction[later]) - true)
        return velocity_change(engine, state, both, twice, xp.concatenate([extra, -extra]))

    return engine.when(colliding.any(), kick, xp.zeros_like(state.velocity))


def velocity_change(
    engine: Engine, state: State, bodies: Array, point: Array, impulse: Array
) -> Float[Array, "body 6"]:
    """The effect of impulses at world points. Those on body -1 have none."""
    wrench = _wrench(engine, state, bodies, point, impulse)
    total = engine.sum_by(engine.xp.maximum(bodies, 0), wrench, len(state.pose))
    return total / _inertia(engine, state)


def find_touch(engine: Engine, contacts: Contacts) -> tuple[Array, Array]:
    model, xp = engine.model, engine.xp
    scene, physics = model.scene, model.physics
    low, high = sorted([scene.index(scene.target), scene.index(scene.zone)])
    pair = (xp.minimum(*contacts.objects) == low) & (xp.maximum(*contacts.objects) == high)
    reach = contacts.gap + physics.time_step * xp.minimum(contacts.velocity[:, 0], 0)
    touching = contacts.active & pair & (reach <= physics.touch_distance)

    def located(_: Array) -> tuple[Array, Array]:
        copy = xp.maximum(*contacts.bodies) // len(model.bodies)
        count = engine.sum_by(copy, touching * 1.0, model.copies)
        total = engine.sum_by(copy, xp.where(touching[:, None], contacts.point, 0), model.copies)
        return count > 0, total / xp.maximum(count, 1)[:, None]

    nowhere = xp.zeros(model.copies, bool), xp.zeros((model.copies, 3))
    return engine.when(touching.any(), located, nowhere)


def find_divergence(engine: Engine, state: State) -> Bool[Array, " copy"]:
    # Written so that NaN counts.
    sane = engine.xp.abs(state.velocity) <= engine.model.physics.max_speed
    return ~sane.reshape(engine.model.copies, -1).all(axis=1)


def _wrench(engine: Engine, state: State, bodies: Array, point: Array, impulse: Array) -> Array:
    """Each impulse beside its moment about the body's own axes."""
    xp, pose = engine.xp, state.pose[bodies]
    moment = to_body(pose[:, 3:], cross(point - pose[:, :3], impulse))
    return xp.where(bodies[:, None] >= 0, xp.concatenate([impulse, moment], axis=1), 0)


def _inertia(engine: Engine, state: State) -> Float[Array, "body 6"]:
    return state.mass_factor[:, None] * engine.model.inertia


def _tilted(xp: Array, vector: Array, direction: Array) -> Array:
    """`vector`, turned as far from itself as `direction` is from the z axis."""
    size = length(vector)[:, None]
    axis = vector / size
    # A reference that no common impulse is parallel to, so nearby impulses share a basis.
    across = cross(axis, xp.asarray([0.36, -0.48, 0.8]))
    across = across / length(across)[:, None]
    x, y, z = direction[:, :1], direction[:, 1:2], direction[:, 2:]
    return size * (x * across + y * cross(axis, across) + z * axis)

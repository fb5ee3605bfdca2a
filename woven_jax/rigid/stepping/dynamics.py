"""One frame of rigid motion, written once for both engines."""

from functools import partial
from typing import Any, NamedTuple

from jaxtyping import Bool, Float

from woven_jax.rigid.building.model import Impulse
from woven_jax.rigid.engines.engine import Array, Contacts, Engine, Solution, State
from woven_jax.rigid.engines.vectors import cross, length, to_body, turned_to
from woven_jax.rigid.stepping.contacts import contact_law, solve_contacts, undo_overlaps
from woven_jax.rigid.stepping.integration import advance
from woven_jax.rigid.stepping.misperception import apply_drift
from woven_jax.rigid.stepping.pacing import next_step

_SPIN = slice(None), slice(3, None)
_TINY = 1e-12


class Deflection(NamedTuple):
    """How a collision in this frame is misjudged. It takes the row of its later body."""

    size: Float[Array, " body"]  # multiplies the impulse
    direction: Float[Array, "body 3"]  # a unit vector; (1, 0, 0) keeps the true direction


class StepInfo(NamedTuple):
    touching: Bool[Array, " copy"]  # target and zone
    point: Float[Array, "copy 3"]  # where; zero if they do not touch
    delay: Float[Array, " copy"]  # when, as a part of the frame
    diverged: Bool[Array, " copy"]


def initial_state(engine: Engine) -> State:
    xp, count = engine.xp, len(engine.model.mass)
    rest = xp.zeros((count, 6))
    pose = xp.asarray(engine.model.pose)
    return State(pose, rest, rest, xp.ones(count), xp.zeros((count, 3)))


def step(
    engine: Engine, state: State, frame: Array, deflection: Deflection | None = None
) -> tuple[State, StepInfo]:
    """One frame, in as many substeps as it needs. The info is that of each copy's first touch."""
    model, xp = engine.model, engine.xp
    whole = model.physics.time_step
    state = apply_pushes(engine, state, frame)
    if not model.physics.adaptive and model.refinement == 1:
        return substep(engine, state, whole, deflection)[:2]

    def onward(carry: tuple[State, StepInfo, Array]) -> tuple[State, StepInfo, Array]:
        state, before, left = carry
        state, info, dt = substep(engine, state, left, deflection)
        new = info.touching & ~before.touching & ~before.diverged
        info = StepInfo(
            before.touching | new,
            xp.where(new[:, None], info.point, before.point),
            xp.where(new, 1 - left / whole, before.delay),
            before.diverged | info.diverged,
        )
        # A wild copy would shorten the others' steps without end.
        retire = partial(engine.retire, copies=info.diverged)
        state = engine.when(engine.any(info.diverged), retire, state)
        return state, info, xp.where(info.diverged.all(), 0.0, left - dt)

    nothing = StepInfo(
        model.no_copy, xp.zeros((model.copies, 3)), xp.zeros(model.copies), model.no_copy
    )
    return engine.repeat_while(lambda carry: carry[2] > 0, onward, (state, nothing, whole))[:2]


def substep(
    engine: Engine, state: State, left: Array, deflection: Deflection | None
) -> tuple[State, StepInfo, Array]:
    """Advance by at most `left` seconds, and say by how many."""
    model = engine.model
    state = limit_spin(engine, state)
    work, contacts = engine.collide(state)
    dt = next_step(engine, state, contacts, left)
    work = engine.accept(work, model.falling * engine.live[:, None])
    law = contact_law(engine, contacts, dt)
    solution = solve_contacts(engine, work, contacts, law, state.acceleration, dt)
    kick = 0.0
    if deflection is not None:
        kick = deflect_collisions(engine, work, state, contacts, solution, deflection)
    touch = find_touch(engine, contacts, solution, dt)
    unsticking = undo_overlaps(engine, work, contacts, law, solution, dt)
    state = advance(engine, work, state, solution.acceleration, unsticking, kick, dt)
    drift = partial(apply_drift, engine, work, contacts)
    state = engine.when(engine.any(state.drift != 0), drift, state)
    delay = engine.xp.zeros(model.copies)
    return state, StepInfo(*touch, delay, find_divergence(engine, state)), dt


def apply_pushes(engine: Engine, state: State, frame: Array) -> State:
    model, xp = engine.model, engine.xp
    for push in model.pushes:

        def pushed(state: State, push: Impulse = push) -> State:
            bodies = model.in_each_copy(push.body)
            centre, orientation = state.pose[bodies, :3], state.pose[bodies, 3:]
            point = xp.where(xp.isnan(push.point), centre, push.point)
            impulse = xp.broadcast_to(push.impulse, centre.shape)
            moment = to_body(orientation, cross(point - centre, impulse))
            wrench = engine.put(
                xp.zeros_like(state.velocity), bodies, xp.concatenate([impulse, moment], axis=1)
            )
            return state._replace(velocity=state.velocity + wrench / engine.inertia(state))

        state = engine.when(frame == push.frame, pushed, state)
    return state


def limit_spin(engine: Engine, state: State) -> State:
    if (most := engine.model.physics.max_spin) is None:
        return state
    spin = state.velocity[_SPIN]
    factor = engine.xp.minimum(most / length(spin), 1)
    velocity = engine.put(state.velocity.copy(), _SPIN, spin * factor[:, None])
    return State(state.pose, velocity, *state[2:])


def deflect_collisions(
    engine: Engine, work: Any, state: State, contacts: Contacts, solution: Solution, by: Deflection
) -> Float[Array, "body 6"]:
    """The change of velocity that turns each collision's impulse into its misjudged one.

    Both bodies get the difference at the same point, so momentum and angular momentum are kept.
    """
    model, xp = engine.model, engine.xp
    fast = contacts.velocity[:, 0] < -model.tolerances.collision_speed
    colliding = fast & engine.pairs.of_objects.take(contacts.pair)

    def kick(_: Array) -> Array:
        rows, inertia = engine.rows(colliding), engine.inertia(state)
        true = solution.impulse.take(rows, 0)
        size = length(true)
        bodies = engine.pairs.bodies.take(contacts.pair[rows], 1)
        # A light body squeezed between heavy ones passes on huge impulses, and errors in those
        # would fling it, or rattle it ever faster. So of all that a body bears, only the share
        # that changed the contact's velocity is misjudged.
        borne = xp.tile(size * colliding[rows], 2)
        load = engine.sum_by(bodies.ravel() + 1, borne, len(inertia) + 1)[1:] / inertia[:, 0]
        unopposed = xp.where(bodies < 0, 0.0, load[bodies]).sum(axis=0) + _TINY
        change = length(solution.change.take(rows, 0))
        share = xp.minimum(change / unopposed, colliding[rows])
        # All points of one collision are deflected alike.
        direction = turned_to(true / size[:, None], by.direction.take(bodies[1], 0))
        misjudged = (size * by.size[bodies[1]])[:, None] * direction
        extra = share[:, None] * (misjudged - true)
        extra = engine.put(xp.zeros(contacts.velocity.shape), rows, extra)
        return engine.on_bodies(work, extra) / inertia

    return engine.when(engine.any(colliding), kick, xp.zeros(state.velocity.shape))


def find_touch(
    engine: Engine, contacts: Contacts, solution: Solution, dt: Array
) -> tuple[Array, Array]:
    model, xp = engine.model, engine.xp
    near = engine.pairs.is_goal.take(contacts.pair)

    def located(_: Array) -> tuple[Array, Array]:
        rows = engine.rows(near)
        travel = dt * xp.minimum(contacts.velocity[rows, 0], 0)
        close = contacts.gap[rows] + travel <= model.tolerances.touch_distance
        touching = near[rows] & (close | (solution.impulse[rows, 0] > 0))
        copy = engine.pairs.bodies[1, contacts.pair[rows]] // model.per_copy
        count = engine.sum_by(copy, touching * 1.0, model.copies)
        total = engine.sum_by(copy, touching[:, None] * contacts.point[rows], model.copies)
        return count > 0, total / xp.maximum(count, 1)[:, None]

    nowhere = model.no_copy, xp.zeros((model.copies, 3))
    return engine.when(engine.any(near), located, nowhere)


def find_divergence(engine: Engine, state: State) -> Bool[Array, " copy"]:
    model = engine.model
    # Written so that NaN counts.
    wild = ~(abs(state.velocity) * model.speed_scale <= model.physics.max_speed)
    return engine.when(
        engine.any(wild), lambda _: wild.reshape(model.copies, -1).any(axis=1), model.no_copy
    )

"""Hard contacts with Coulomb friction and a coefficient of restitution, from MuJoCo's soft ones.

MuJoCo finds the contacts and solves for their forces. Between those two stages, each contact is
given its friction and the speed at which it must separate.
"""

from typing import Any, NamedTuple

from jaxtyping import Float

from woven_jax.rigid.engine import Array, Contacts, Engine, Solution


class ContactLaw(NamedTuple):
    static_friction: Float[Array, " contact"]
    dynamic_friction: Float[Array, " contact"]
    separation: Float[Array, " contact"]  # the least normal velocity after the step


def contact_law(engine: Engine, contacts: Contacts) -> ContactLaw:
    model, xp = engine.model, engine.xp
    pair = contacts.objects[0] * (len(model.scene.objects) + 1) + contacts.objects[1]
    static, dynamic, bounciness, ball = xp.asarray(model.pair_material).take(pair, axis=1)
    # PhysX applies the full friction at each of two anchors if bodies meet at several points.
    # Physion's balls behave as if they always did.
    patch = ball + _points_shared(engine, contacts) > 1
    grip = xp.where(patch, model.physics.patch_friction, 1.0)
    return ContactLaw(grip * static, grip * dynamic, _separation(engine, contacts, bounciness))


def solve_contacts(
    engine: Engine, work: Any, contacts: Contacts, law: ContactLaw, guess: Array
) -> tuple[Solution, Float[Array, " contact"]]:
    """The forces, and each contact's slip. Each depends on the other, so they are iterated."""
    physics, xp = engine.model.physics, engine.xp

    def improve(carry: Any) -> Any:
        passes, solution, slip, _ = carry
        solution, friction = _solve(engine, work, law, slip, solution.acceleration)
        normal, along, across = solution.contact_velocity.T
        new_slip = xp.hypot(along, across)
        matters = contacts.active & ((solution.impulse[:, 0] > 0) | (normal < law.separation))
        wrong = matters & (friction * xp.abs(new_slip - slip) > physics.friction_tolerance)
        # An island whose contacts all keep their slip is already solved, and costs little.
        return passes + 1, solution, xp.where(wrong, new_slip, slip), wrong.any()

    # The first guess: each contact acts alone on a point mass.
    normal, along, across = contacts.velocity.T
    arrest = xp.maximum(law.separation - normal + physics.gravity * physics.time_step, 0)
    slip = xp.maximum(xp.hypot(along, across) - law.static_friction * arrest, 0)
    unsolved = Solution(guess, contacts.velocity, contacts.velocity)
    _, solution, slip, _ = engine.repeat_while(
        lambda carry: carry[3] & (carry[0] < physics.friction_passes),
        improve,
        (0, unsolved, slip, True),
    )
    return solution, slip


def undo_overlaps(
    engine: Engine, work: Any, contacts: Contacts, law: ContactLaw, slip: Array, acceleration: Array
) -> Float[Array, "body 6"]:
    """`acceleration`, changed so that the step also takes back most of any deep overlap."""
    physics, xp = engine.model.physics, engine.xp

    def unstick(guess: Array) -> Array:
        overlap = -contacts.gap - physics.allowed_overlap
        speed = xp.maximum(physics.recovery_rate * overlap / physics.time_step, law.separation)
        pushing = law._replace(separation=xp.where(deep, speed, law.separation))
        return _solve(engine, work, pushing, slip, guess)[0].acceleration

    deep = contacts.active & (contacts.gap < -physics.deep_overlap)
    return engine.when(deep.any(), unstick, acceleration)


def _solve(
    engine: Engine, work: Any, law: ContactLaw, slip: Array, guess: Array
) -> tuple[Solution, Array]:
    sticking = engine.xp.exp(-slip / engine.model.physics.grip_speed)
    friction = law.dynamic_friction + sticking * (law.static_friction - law.dynamic_friction)
    # MuJoCo's convex cone lifts a sliding contact at friction times slip, which makes sliding
    # bodies hop. Asking for that much less separation cancels it (de Saxcé's correction).
    return engine.solve(work, friction, law.separation - friction * slip, guess), friction


def _separation(engine: Engine, contacts: Contacts, bounciness: Array) -> Array:
    physics, xp = engine.model.physics, engine.xp
    closing = -contacts.velocity[:, 0]
    to_close = (contacts.gap + physics.allowed_overlap) / physics.time_step
    recovery = xp.minimum(-physics.recovery_rate * to_close, physics.max_recovery_speed)
    resting = xp.where(to_close > 0, -to_close, recovery)
    bounces = (closing > physics.bounce_speed) & (closing > to_close) & (bounciness > 0)
    return xp.where(bounces, xp.maximum(bounciness * closing, resting), resting)


def _points_shared(engine: Engine, contacts: Contacts) -> Array:
    """For each contact, how many its two bodies have with each other."""
    model, xp = engine.model, engine.xp
    (first, second), slots = contacts.bodies, len(model.scene.objects) + 1
    other = xp.where(first > second, contacts.objects[1], contacts.objects[0])
    pair = xp.maximum(first, second) * slots + other
    return engine.sum_by(pair, contacts.active * 1.0, len(model.mass) * slots).take(pair)

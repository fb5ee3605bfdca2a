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
) -> Solution:
    """The forces depend on each contact's slip, and it on them, so the solve is iterated."""
    physics, xp = engine.model.physics, engine.xp

    def improve(carry: Any) -> Any:
        passes, solution, slip, _ = carry
        sticking = xp.exp(-slip / physics.grip_speed)
        friction = law.dynamic_friction + sticking * (law.static_friction - law.dynamic_friction)
        # MuJoCo's convex cone lifts a sliding contact at friction times slip, which makes sliding
        # bodies hop. Asking for that much less separation cancels it (de Saxcé's correction).
        separation = law.separation - friction * slip
        solution = engine.solve(work, friction, separation, solution.acceleration)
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
    return engine.repeat_while(
        lambda carry: carry[3] & (carry[0] < physics.friction_passes),
        improve,
        (0, unsolved, slip, True),
    )[1]


def undo_overlaps(
    engine: Engine, work: Any, contacts: Contacts, law: ContactLaw, solution: Solution
) -> Float[Array, "body 6"]:
    """The solution's acceleration, plus a frictionless shove that takes back deep overlaps."""
    physics, xp = engine.model.physics, engine.xp
    deep = contacts.active & (contacts.gap < -physics.deep_overlap)

    def shoved(acceleration: Array) -> Array:
        overlap = -contacts.gap - physics.allowed_overlap
        no_worse = xp.minimum(law.separation, solution.contact_velocity[:, 0])
        speed = xp.where(deep, physics.recovery_rate * overlap / physics.time_step, no_worse)
        moving = engine.accept(work, acceleration)
        return engine.solve(moving, xp.zeros_like(speed), speed, acceleration).acceleration

    return engine.when(deep.any(), shoved, solution.acceleration)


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

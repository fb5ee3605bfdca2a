"""Hard contacts with Coulomb friction and a coefficient of restitution, from MuJoCo's soft ones.

MuJoCo finds the contacts and solves for their forces. Between those two stages, each contact is
given its friction and the speed at which it must separate.
"""

from typing import Any, NamedTuple

from jaxtyping import Float

from woven_jax.rigid.building.pairs import MIN_FRICTION
from woven_jax.rigid.engines.engine import Array, Contacts, Engine, Solution

_NORMAL = slice(None), 0


class ContactLaw(NamedTuple):
    static_friction: Float[Array, " contact"]
    dynamic_friction: Float[Array, " contact"]
    needed: Float[Array, " contact"]  # the least change of the normal velocity in this step


def contact_law(engine: Engine, contacts: Contacts, dt: Array) -> ContactLaw:
    limits, pairs, xp = engine.model.tolerances, engine.pairs, engine.xp
    offset = pairs.offset.take(engine.occurrences(contacts.pair), mode="clip")
    material = pairs.material.take(contacts.pair + offset, 1)

    normal = contacts.velocity[:, 0]
    # The normal velocity that would just close the gap, or just undo the overlap.
    to_touch = (contacts.gap + limits.allowed_overlap) / -dt
    separation = xp.minimum(to_touch, limits.max_recovery_speed)
    fast = normal < -limits.bounce_speed

    def bounced(separation: Array) -> Array:
        rebound = -material[2] * normal
        return xp.where(fast & (normal < to_touch) & (rebound > 0), rebound, separation)

    return ContactLaw(
        material[0], material[1], engine.when(engine.any(fast), bounced, separation) - normal
    )


def solve_contacts(
    engine: Engine, work: Any, contacts: Contacts, law: ContactLaw, guess: Array, dt: Array
) -> Solution:
    """The forces depend on each contact's slip, and it on them, so the solve may be iterated."""
    physics, limits, xp = engine.model.physics, engine.model.tolerances, engine.xp
    extra_grip = law.static_friction - law.dynamic_friction
    sliding = _slip(xp, contacts.velocity)
    # A landing takes two steps. What arrives within the cone of static friction grips in both.
    beyond = xp.maximum(sliding + law.static_friction * xp.minimum(contacts.velocity[:, 0], 0), 0)

    def improve(carry: Any) -> Any:
        passes, _, slip, solution = carry
        loose = xp.minimum(slip, beyond) if physics.adaptive else slip
        friction = law.dynamic_friction + extra_grip * xp.exp(loose / -limits.grip_speed)
        # MuJoCo's convex cone lifts a sliding contact at friction times slip, which makes sliding
        # bodies hop. Asking for that much less separation cancels it (de Saxcé's correction).
        wanted = engine.put(-contacts.velocity, _NORMAL, law.needed - friction * slip)
        solution = engine.solve(work, friction, wanted, solution.acceleration, dt)

        def checked(_: Any) -> tuple[Any, Array]:
            new_slip = _slip(xp, contacts.velocity + solution.change)
            # Contacts that carry no load and need none may slip as they like.
            matters = (solution.impulse[:, 0] > 0) | (solution.change[:, 0] < law.needed)
            wrong = matters & (friction * abs(new_slip - slip) > limits.friction_tolerance)
            return engine.any(wrong), xp.where(wrong, new_slip, slip)

        doubtful = abrupt & (passes + 1 < physics.friction_passes)
        return passes + 1, *engine.when(doubtful, checked, (False, slip)), solution

    # The first guess: each contact acts alone, on a body that gives way twice as easily sideways.
    arrest = xp.maximum(law.needed + physics.gravity * dt, 0)
    slip = xp.maximum(sliding - 2 * law.static_friction * arrest, 0)
    # Only an impact changes a slip by more than the tolerance.
    abrupt = engine.any(arrest > limits.friction_tolerance)
    unsolved = Solution(guess, contacts.velocity, contacts.velocity)
    return engine.repeat_while(lambda carry: carry[1], improve, (0, True, slip, unsolved))[3]


def undo_overlaps(
    engine: Engine, work: Any, contacts: Contacts, law: ContactLaw, solution: Solution, dt: Array
) -> Float[Array, "body 6"]:
    """The solution's acceleration, plus a frictionless shove that takes back deep overlaps."""
    physics, limits, xp = engine.model.physics, engine.model.tolerances, engine.xp
    deep = contacts.gap < -limits.deep_overlap

    def shoved(acceleration: Array) -> Array:
        overlap = -contacts.gap - limits.allowed_overlap
        undoing = physics.recovery_rate * overlap / dt - contacts.velocity[:, 0]
        needed = xp.where(deep, undoing, xp.minimum(law.needed, solution.change[:, 0]))
        wanted = engine.put(solution.change.copy(), _NORMAL, needed)
        moving, smooth = engine.accept(work, acceleration), xp.full_like(needed, MIN_FRICTION)
        return engine.solve(moving, smooth, wanted, acceleration, dt).acceleration

    return engine.when(engine.any(deep), shoved, solution.acceleration)


def _slip(xp: Any, velocity: Float[Array, "contact 3"]) -> Float[Array, " contact"]:
    along, across = velocity[:, 1], velocity[:, 2]
    # np.hypot takes several times as long.
    return xp.sqrt(along * along + across * across)

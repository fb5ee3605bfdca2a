"""From a step's accelerations to the next pose and velocity."""

from typing import Any

from jaxtyping import Float

from woven_jax.rigid.engines.engine import Array, Engine, State
from woven_jax.rigid.engines.vectors import length, to_body

_SPIN = slice(None), slice(3, None)
_STEADY = 0.05  # the part by which a steady acceleration may change in a step
Rates = Float[Array, "body 6"]


def advance(
    engine: Engine,
    work: Any,
    state: State,
    acceleration: Rates,
    unsticking: Rates,
    kick: Rates | float,
    dt: Array,
) -> State:
    """`unsticking` moves bodies but leaves them no speed; `kick` leaves speed but moves none."""
    model, xp = engine.model, engine.xp
    moving = unsticking
    if model.physics.adaptive:
        # Euler's step moves a body at its final velocity, which suits an impact. Under a steady
        # force the mean velocity is exact.
        moving = moving - acceleration * _is_steady(engine, state, acceleration)[:, None] / 2

    def turning(moving: Rates) -> Rates:
        spin = (state.velocity + dt * acceleration)[_SPIN]
        halfway = _precessed(engine, spin, spin * dt / 2) - spin
        return moving + xp.concatenate([0 * spin, halfway / dt], axis=1)

    precesses = engine.any(model.precesses)
    moving = engine.when(precesses, turning, moving)
    after = engine.integrate(work, state, moving, dt)
    velocity = after.velocity + kick
    if moving is not acceleration:
        velocity += dt * (acceleration - moving)
    spin = engine.when(
        precesses,
        lambda spin: _precessed(engine, spin, after.velocity[_SPIN] * dt),
        velocity[_SPIN],
    )
    kept = xp.maximum(1 - model.drag * dt, 0)[:, None]
    return State(after.pose, engine.put(velocity, _SPIN, spin * kept), acceleration, *after[3:])


def _is_steady(engine: Engine, state: State, acceleration: Rates) -> Array:
    def size(rates: Rates) -> Array:
        return abs(rates * engine.model.speed_scale).max(axis=1)

    free = size(acceleration - engine.model.falling) < 1e-4
    return free | (size(acceleration - state.acceleration) < _STEADY * size(acceleration))


def _precessed(engine: Engine, spin: Array, turn: Array) -> Array:
    """The spin that has the same angular momentum after the body has turned by this vector."""
    xp, moments = engine.xp, engine.model.inertia[:, 3:]
    angle = length(turn)[:, None]
    rotation = xp.concatenate([xp.cos(angle / 2), xp.sin(angle / 2) * turn / angle], axis=1)
    return to_body(rotation, moments * spin) / moments

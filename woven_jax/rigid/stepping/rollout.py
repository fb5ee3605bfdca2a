"""Step every copy of a scene until its question is settled."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

from jaxtyping import Bool, Float, Int

from woven_jax.rigid.engines.engine import Array, Engine, State
from woven_jax.rigid.stepping import dynamics
from woven_jax.rigid.stepping.dynamics import StepInfo


class Rollout(NamedTuple):
    state: State  # meaningful only for copies that ran to the end
    contact_frame: Float[Array, " copy"]  # the time of the first touch, in frames; -1 without one
    point: Float[Array, "copy 3"]
    diverged: Bool[Array, " copy"]  # before any touch, so the outcome is unknown
    path: Float[Array, "frame copy 3"]  # the target's centre; NaN outside the frames stepped


class _Outcomes(NamedTuple):
    last_frame: Int[Array, " copy"]  # `stop` while a copy is still running
    contact_frame: Float[Array, " copy"]
    point: Float[Array, "copy 3"]
    diverged: Bool[Array, " copy"]
    unsettled: Bool[Array, ""]


def roll_out(
    engine: Engine,
    state: State,
    start: Array,
    stop: Array,
    frames: int,
    step: Callable[[State, Array], tuple[State, StepInfo]] | None = None,
) -> Rollout:
    """Run frames `start` to `stop`, at most `frames`. The default `step` has no noise.

    A copy ends early only when it touches or diverges. Nothing sleeps: a tower that has only just
    begun to lean is as slow as one at rest.
    """
    model, xp = engine.model, engine.xp
    copies, step = model.copies, step or partial(dynamics.step, engine)
    targets = model.in_each_copy(model.target), slice(3)

    def advance(carry: Any) -> Any:
        frame, state, path, outcomes = carry
        path = engine.put(path, frame, state.pose[targets])
        state, info = step(state, frame)
        over = info.touching | info.diverged

        def ended(so_far: tuple[State, _Outcomes]) -> tuple[State, _Outcomes]:
            state, before = so_far
            running = before.last_frame == stop
            touches = running & info.touching
            last = xp.where(running & over, frame, before.last_frame)
            return engine.retire(state, over), _Outcomes(
                last,
                xp.where(touches, frame + info.delay, before.contact_frame),
                xp.where(touches[:, None], info.point, before.point),
                before.diverged | (running & info.diverged & ~touches),
                (last == stop).any(),
            )

        state, outcomes = engine.when(engine.any(over), ended, (state, outcomes))
        return frame + 1, state, path, outcomes

    never = xp.zeros(copies, bool)
    unknown = _Outcomes(
        xp.full(copies, stop), xp.full(copies, -1.0), xp.zeros((copies, 3)), never, xp.array(True)
    )
    _, state, path, found = engine.repeat_while(
        lambda carry: (carry[0] < stop) & carry[3].unsettled,
        advance,
        (start, state, xp.full((frames, copies, 3), xp.nan), unknown),
    )
    stepped = xp.arange(frames)[:, None] <= found.last_frame
    return Rollout(
        state,
        found.contact_frame,
        found.point,
        found.diverged,
        xp.where(stepped[..., None], path, xp.nan),
    )

"""Step every copy of a scene until its question is settled."""

from typing import Any, NamedTuple

from jaxtyping import Bool, Float, Int

from woven_jax.rigid.dynamics import Deflection, step
from woven_jax.rigid.engine import Array, Engine, State


class Rollout(NamedTuple):
    state: State  # meaningful only for copies that neither touched nor diverged
    contact_frame: Int[Array, " copy"]  # of the first touch; -1 without one
    point: Float[Array, "copy 3"]
    diverged: Bool[Array, " copy"]  # before any touch, so the outcome is unknown
    path: Float[Array, "frame copy 3"]  # the target's centre; NaN outside the frames stepped


def roll_out(
    engine: Engine,
    state: State,
    start: Array,
    stop: Array,
    frames: int,
    deflections: Deflection | None = None,
) -> Rollout:
    """Run frames `start` to `stop`, at most `frames`; `deflections` has a row for each of those.

    A copy ends early when it touches, diverges, or sleeps with no push to come.
    """
    model, xp = engine.model, engine.xp
    copies, target = model.copies, model.body_of(model.scene.target)
    last_push = max((model.physics.frames(push.time) for push in model.scene.pushes), default=0)

    def advance(carry: Any) -> Any:
        frame, running, so_far = carry
        centre = so_far.state.pose[target :: len(model.bodies), :3]
        path = engine.put(so_far.path, frame, xp.where(running[:, None], centre, xp.nan))
        deflection = None if deflections is None else Deflection(*(d[frame] for d in deflections))
        state, info = step(engine, so_far.state, frame, deflection)

        def settle(rollout: Rollout) -> Rollout:
            touches = running & info.touching
            return Rollout(
                engine.retire(state, ended),
                xp.where(touches, frame, rollout.contact_frame),
                xp.where(touches[:, None], info.point, rollout.point),
                rollout.diverged | (running & info.diverged & ~touches),
                path,
            )

        ended = running & (info.touching | info.diverged)
        so_far = engine.when(ended.any(), settle, so_far._replace(state=state, path=path))
        placed = ~state.drift.reshape(copies, -1).any(axis=1)
        at_rest = engine.asleep(state) & placed & (frame >= last_push)
        return frame + 1, running & ~ended & ~at_rest, so_far

    empty = Rollout(
        state,
        xp.full(copies, -1, dtype=int),
        xp.zeros((copies, 3)),
        xp.zeros(copies, bool),
        xp.full((frames, copies, 3), xp.nan),
    )
    return engine.repeat_while(
        lambda carry: (carry[0] < stop) & carry[1].any(),
        advance,
        (start, xp.ones(copies, bool), empty),
    )[2]

"""Many rollouts of the rigid world, in the way that suits each engine."""

from collections.abc import Callable
from functools import partial
from operator import itemgetter
from typing import Any

import jax
import numpy as np
from numpyro import handlers

from woven_jax.observers.engine.draws import Draws
from woven_jax.parallel import thread_map
from woven_jax.rigid.building.model import Model
from woven_jax.rigid.building.padding import extended, padded, room_for
from woven_jax.rigid.engines.c_engine import CEngine
from woven_jax.rigid.engines.engine import Engine, State
from woven_jax.rigid.stepping.dynamics import Deflection, StepInfo
from woven_jax.rigid.stepping.misperception import Perturbation
from woven_jax.rigid.stepping.rollout import Rollout, roll_out
from woven_jax.rigid.stepping.support import Leeway, leeway
from woven_jax.runtime import TRACING, compiled, on_cpu
from woven_jax.worlds.rigid import Noise, rigid_world

Build = Callable[[int], Model]  # of so many copies
_FEWEST_FRAMES = 400


def run_world(
    engine: Engine,
    noise: Noise,
    frames: int,
    state: State,
    start: int,
    stop: int,
    room: Leeway,
    by: Perturbation,
    deflections: Deflection,
) -> Rollout:
    """Roll out `rigid_world`, with these values at its sites."""
    world = rigid_world(engine, noise, start=(state, room))

    def step(state: State, frame: int) -> tuple[State, StepInfo]:
        size, direction = deflections.size[frame], deflections.direction[frame]
        sites = {"impulse_size": size, "impulse_direction": direction}
        with TRACING, handlers.trace() as trace, handlers.substitute(data=sites):
            state = world.step(state, frame, None)
        return state, StepInfo(*(trace[name]["value"] for name in StepInfo._fields))

    with TRACING:
        first = handlers.substitute(world.init, by._asdict())()
    return roll_out(engine, first, start, stop, frames, step)


class MujocoRollouts:
    """All rollouts as copies within one model."""

    def __init__(self, build: Build, noise: Noise, frames: int, threads: int) -> None:
        self.build, self.noise, self.frames, self.threads = build, noise, frames, threads
        self.model = build(1)
        self.engine = CEngine(self.model)

    def replay(self, state: State, start: int, stop: int) -> Rollout:
        return roll_out(self.engine, state, start, stop, self.frames)

    def continue_from(self, state: State, start: int, draws: Draws, room: Leeway) -> Rollout:
        perturbation, deflection = draws
        copies = len(perturbation.turn)
        engine = CEngine(self.build(copies), self.threads)
        state = State(*(np.concatenate([part] * copies) for part in state))
        by = Perturbation(*(np.concatenate(part, dtype=float) for part in perturbation))
        flat = Deflection(*(d.reshape(self.frames, -1, *d.shape[3:]) for d in deflection))
        return run_world(engine, self.noise, self.frames, state, start, self.frames, room, by, flat)


class MjxRollouts:
    """One compiled rollout: repeated on a CPU, where it can stop early, and mapped elsewhere.

    It runs in double precision, which hard contacts between unequal masses need. Scenes and their
    lengths are padded, so that most share one compilation.
    """

    def __init__(self, build: Build, noise: Noise, frames: int, threads: int) -> None:
        # Importing MJX takes seconds.
        from woven_jax.rigid.engines.mjx_engine import MjxEngine

        self.model, self.noise, self.frames, self.threads = build(1), noise, frames, threads
        self.padded = padded(self.model)
        with jax.enable_x64(True):
            self.engine = MjxEngine(self.padded)

    def replay(self, state: State, start: int, stop: int) -> Rollout:
        bodies = self.model.per_copy
        exact = Perturbation(
            np.zeros((1, bodies, 2)),
            np.zeros((1, bodies)),
            np.ones((1, bodies)),
            np.zeros((1, 1, 2)),
        )
        straight = np.broadcast_to([1.0, 0.0, 0.0], (self.frames, 1, bodies, 3))
        draws = exact, Deflection(straight[..., 0], straight)
        return self._run(state, start, stop, draws, leeway(self.model, state.pose))

    def continue_from(self, state: State, start: int, draws: Draws, room: Leeway) -> Rollout:
        return self._run(state, start, self.frames, draws, room)

    def _run(self, state: State, start: int, stop: int, draws: Draws, room: Leeway) -> Rollout:
        model, frames = self.padded, room_for(self.frames, _FEWEST_FRAMES)
        noises = _padded_draws(draws, model, frames)
        begin = _padded_state(state, model), start, stop, _padded_leeway(room, model)
        shared = self.engine, self.noise, frames, *begin

        def one(index: int) -> Rollout:
            with jax.enable_x64(True):
                return jax.device_get(_run_one(*shared, *jax.tree.map(itemgetter(index), noises)))

        if on_cpu():
            each = thread_map(one, range(len(draws[0].turn)), self.threads)
            stacked = jax.tree.map(lambda *parts: np.stack(parts), *each)
        else:
            with jax.enable_x64(True):
                stacked = jax.device_get(_run_all(*shared, *noises))
        real = self.model.per_copy
        stacked = stacked._replace(state=State(*(part[:, :real] for part in stacked.state)))
        rollout = jax.tree.map(np.concatenate, stacked)
        return rollout._replace(path=stacked.path[:, : self.frames, 0].swapaxes(0, 1))


def _padded_state(state: State, model: Model) -> State:
    real, count = len(model.bodies), model.per_copy
    return State(
        np.concatenate([state.pose, model.pose[real:]]),
        extended(state.velocity, count),
        extended(state.acceleration, count),
        extended(state.mass_factor, count, 1),
        extended(state.drift, count),
    )


def _padded_leeway(room: Leeway, model: Model) -> Leeway:
    real, count = len(model.bodies), model.per_copy
    width, offset, turn = (np.insert(part, real, np.zeros(count - real)) for part in room[:3])
    return Leeway(width, offset, turn, np.append(room.carrier, np.arange(real, count)))


def _padded_draws(draws: Draws, model: Model, frames: int) -> Draws:
    """With the rollouts first. Bodies and frames that pad repeat the last one's noise."""
    by, deflection = jax.tree.map(lambda part: part.astype(float), draws)
    rows, times = np.arange(model.per_copy), np.arange(frames)
    return (
        Perturbation._make([*(part.take(rows, 1, mode="clip") for part in by[:3]), by.zone_offset]),
        Deflection._make(
            part.take(times, 0, mode="clip").take(rows, 2, mode="clip").swapaxes(0, 1)
            for part in deflection
        ),
    )


def _mapped(engine: Engine, noise: Noise, frames: int, *rest: Any) -> Rollout:
    """`run_world`, with a row for each rollout in its last two arguments."""
    run = partial(run_world, engine, noise, frames)
    return jax.vmap(run, (None, None, None, None, 0, 0))(*rest)


_run_one, _run_all = (compiled(run, "noise", "frames") for run in (run_world, _mapped))

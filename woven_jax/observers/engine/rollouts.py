"""Many rollouts of the rigid world, in the way that suits each engine."""

from collections.abc import Callable
from functools import partial
from operator import itemgetter

import jax
import numpy as np
from numpyro import handlers

from woven_jax.observers.engine.draws import Draws
from woven_jax.rigid.building.model import Model
from woven_jax.rigid.engines.c_engine import CEngine
from woven_jax.rigid.engines.engine import Engine, State
from woven_jax.rigid.stepping.dynamics import Deflection, StepInfo
from woven_jax.rigid.stepping.misperception import Perturbation
from woven_jax.rigid.stepping.rollout import Rollout, roll_out
from woven_jax.rigid.stepping.support import Leeway, leeway
from woven_jax.runtime import TRACING, compiled, on_cpu
from woven_jax.worlds.rigid import Noise, rigid_world

Build = Callable[[int], Model]  # of so many copies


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
        self.engine = CEngine(build(1))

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

    It runs in double precision, which hard contacts between unequal masses need.
    """

    def __init__(self, build: Build, noise: Noise, frames: int, threads: int) -> None:
        # Importing MJX takes seconds.
        from woven_jax.rigid.engines.mjx_engine import MjxEngine

        with jax.enable_x64(True):
            self.engine, self.frames = MjxEngine(build(1)), frames
        self._run = partial(run_world, self.engine, noise, frames)
        self.run = compiled(self._run)

    def replay(self, state: State, start: int, stop: int) -> Rollout:
        model = self.engine.model
        bodies = len(model.bodies)
        exact = Perturbation(
            np.zeros((bodies, 2)), np.zeros(bodies), np.ones(bodies), np.zeros((1, 2))
        )
        straight = np.broadcast_to([1.0, 0.0, 0.0], (self.frames, bodies, 3))
        true, room = Deflection(straight[..., 0], straight), leeway(model, state.pose)
        with jax.enable_x64(True):
            return jax.device_get(self.run(state, start, stop, room, exact, true))

    def continue_from(self, state: State, start: int, draws: Draws, room: Leeway) -> Rollout:
        by_rollout = draws[0], Deflection(*(part.swapaxes(0, 1) for part in draws[1]))
        by_rollout = jax.tree.map(lambda part: part.astype(float), by_rollout)
        begin = state, start, self.frames, room
        with jax.enable_x64(True):
            if on_cpu():
                count = len(draws[0].turn)
                noises = [jax.tree.map(itemgetter(index), by_rollout) for index in range(count)]
                each = [self.run(*begin, *noise) for noise in noises]
                stacked = jax.tree.map(lambda *parts: np.stack(parts), *each)
            else:
                mapped = jax.vmap(self._run, (None, None, None, None, 0, 0))
                stacked = jax.device_get(compiled(mapped)(*begin, *by_rollout))
        rollout = jax.tree.map(np.concatenate, stacked)
        return rollout._replace(path=stacked.path[:, :, 0].swapaxes(0, 1))

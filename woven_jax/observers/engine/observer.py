"""The intuitive physics engine: imagine a scene's future several times, with noise."""

import math
from collections.abc import Callable
from functools import partial
from operator import itemgetter
from typing import Any, Literal, Self

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Int, PRNGKeyArray
from numpyro import handlers
from pydantic import Field, model_validator

from woven_jax.errors import InputError
from woven_jax.inference.chains import derived_seed
from woven_jax.records import Record
from woven_jax.rigid.building.limits import check_limits
from woven_jax.rigid.building.model import MAX_COPIES, Model, build_model
from woven_jax.rigid.engines.c_engine import CEngine
from woven_jax.rigid.engines.engine import State
from woven_jax.rigid.physics import Physics
from woven_jax.rigid.scene import Scene
from woven_jax.rigid.stepping.dynamics import Deflection, initial_state
from woven_jax.rigid.stepping.futures import Futures, futures_of, until_stable
from woven_jax.rigid.stepping.misperception import Perturbation, perturbed
from woven_jax.rigid.stepping.rollout import Rollout, roll_out
from woven_jax.rigid.stepping.support import Leeway, leeway
from woven_jax.runtime import compiled, on_cpu
from woven_jax.worlds.rigid import Noise, misjudge, misperceive

MAX_FRAMES = 6000
_DRAWS_PER_STRATUM = 16
Draws = tuple[Perturbation, Deflection]  # (rollout, body, ...) and (frame, rollout, body, ...)


class Imagination(Record):
    """Everything but the scene and the seed that a prediction depends on."""

    noise: Noise
    physics: Physics
    physion_physics: Physics | None = None  # for Physion's trials, if they get another
    engine: Literal["mujoco", "mjx"]
    rollouts: int = Field(ge=1, le=10_000, strict=True)
    duration: float = Field(ge=0.02, le=60)  # seconds, after the last frame seen

    @model_validator(mode="after")
    def _not_too_long(self) -> Self:
        if self.physics.frames(self.duration) > MAX_FRAMES:
            raise ValueError(
                f"duration takes more than the limit of {MAX_FRAMES} steps; shorten it, or raise "
                "physics.time_step"
            )
        return self

    def physics_of(self, scene: Scene) -> Physics:
        return self.physion_physics if scene.physion and self.physion_physics else self.physics


def imagine(scene: Scene, how: Imagination, seed: int = 0, threads: int = 1) -> Futures:
    """A scene's futures. Its random numbers depend only on `seed` and the scene's name."""
    check_scene(scene, how)
    return until_stable(scene, partial(_imagine, scene, how, seed, threads))


def check_scene(scene: Scene, how: Imagination) -> None:
    physics = how.physics_of(scene)
    if physics.frames(scene.observed) > MAX_FRAMES:
        raise InputError(f"Trial {scene.name}: observed exceeds the limit of {MAX_FRAMES} steps.")
    check_limits(scene, physics, scene.observed + how.duration)


def _imagine(scene: Scene, how: Imagination, seed: int, threads: int, refinement: int) -> Futures:
    physics = how.physics_of(scene)
    seen = physics.frames(scene.observed)
    frames = seen + physics.frames(how.duration)
    build = partial(build_model, scene, physics, refinement=refinement)
    simulator = (_Mujoco if how.engine == "mujoco" else _Mjx)(build, frames, threads)
    start = initial_state(CEngine(simulator.engine.model))
    if how.noise.is_silent():
        return _repeated(simulator.replay(start, 0, frames), how.rollouts)

    onset = physics.frames(how.noise.start(scene.observed))
    lead_in = watched = simulator.replay(start, 0, onset)
    if not _is_settled(lead_in):
        watched = simulator.replay(lead_in.state, onset, seen)
        watched = watched._replace(path=np.fmax(lead_in.path, watched.path))
    if _is_settled(watched):
        return _repeated(watched, how.rollouts)

    key, groups = trial_key(seed, scene), []
    room = leeway(simulator.engine.model, lead_in.state.pose)
    for first in range(0, how.rollouts, MAX_COPIES):
        count = min(MAX_COPIES, how.rollouts - first)
        draws = draw_noise(key, first, how.noise, count, frames, len(start.pose))
        group = futures_of(simulator.continue_from(lead_in.state, onset, draws, room))
        group.paths[:, :onset] = lead_in.path[:onset, 0]
        groups.append(group._replace(paths=group.paths[: 0 if first else None]))
    return Futures(*map(np.concatenate, zip(*groups, strict=True)))


def trial_key(seed: int, scene: Scene) -> PRNGKeyArray:
    return jax.random.key(np.uint32(derived_seed(seed, scene.name)))


def draw_noise(
    key: PRNGKeyArray, group: int, noise: Noise, rollouts: int, frames: int, bodies: int
) -> Draws:
    """Run the world's noise programs ahead of time: what they draw does not depend on the state."""
    # Rounding the counts up lets most scenes share one compilation.
    padded = 4 if bodies <= 4 else 10 if bodies <= 10 else 32
    longer = 100 * math.ceil(frames / 100)
    pool, ranks, deflection = _compiled_draw(
        key, group, noise.parameters(), rollouts=rollouts, frames=longer, bodies=padded
    )
    # NumPy sorts many times faster than XLA.
    *each_body, zone_offset = (
        np.take_along_axis(np.sort(part, axis=0), np.asarray(rank), axis=0)
        for part, rank in zip(pool, ranks, strict=True)
    )
    return (
        Perturbation._make([*(part[:, :bodies] for part in each_body), zone_offset]),
        Deflection(*(np.asarray(part)[:frames, :, :bodies] for part in deflection)),
    )


def _draw(
    key: PRNGKeyArray, group: int, noise: dict[str, Any], rollouts: int, frames: int, bodies: int
) -> tuple[list[Array], list[Array], Deflection]:
    """A pool of perturbations, the rank in it of each rollout's, and the deflections."""
    once, choice, each_frame = jax.random.split(jax.random.fold_in(key, group), 3)
    size = rollouts * _DRAWS_PER_STRATUM
    drawn = handlers.seed(misperceive, once)(noise, size * bodies, size)
    pool = [part.reshape(size, -1, *part.shape[1:]) for part in drawn]
    ends = np.cumsum([part.size // size for part in pool])
    ranks = jnp.split(_stratified(choice, rollouts, ends[-1]), ends[:-1], axis=1)
    flat = handlers.seed(misjudge, each_frame)(noise, frames * rollouts * bodies)
    return (
        pool,
        [rank.reshape(rollouts, *part.shape[1:]) for rank, part in zip(ranks, pool, strict=True)],
        Deflection(*(part.reshape(frames, rollouts, bodies, *part.shape[1:]) for part in flat)),
    )


def _stratified(key: PRNGKeyArray, rollouts: int, numbers: int) -> Int[Array, "rollout number"]:
    """A Latin hypercube: each rollout has the pool's distribution, and together they span it."""
    pick, order = jax.random.split(key)
    within = jax.random.randint(pick, (rollouts, numbers), 0, _DRAWS_PER_STRATUM)
    ranks = _DRAWS_PER_STRATUM * jnp.arange(rollouts)[:, None] + within
    return jax.random.permutation(order, ranks, independent=True)


_compiled_draw = compiled(_draw, "rollouts", "frames", "bodies")


class _Mujoco:
    """All rollouts as copies within one model."""

    def __init__(self, build: Callable[[int], Model], frames: int, threads: int) -> None:
        self.build, self.frames, self.threads = build, frames, threads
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
        state = perturbed(engine, state, by, room)
        return roll_out(engine, state, start, self.frames, self.frames, flat)


class _Mjx:
    """One compiled rollout: repeated on a CPU, where it can stop early, and mapped elsewhere.

    It runs in double precision, which hard contacts between unequal masses need.
    """

    def __init__(self, build: Callable[[int], Model], frames: int, threads: int) -> None:
        # Importing MJX takes seconds.
        from woven_jax.rigid.engines.mjx_engine import MjxEngine

        with jax.enable_x64(True):
            self.engine, self.frames = MjxEngine(build(1)), frames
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

    def _run(
        self,
        state: State,
        start: int,
        stop: int,
        room: Leeway,
        by: Perturbation,
        deflections: Deflection,
    ) -> Rollout:
        state = perturbed(self.engine, state, by, room)
        return roll_out(self.engine, state, start, stop, self.frames, deflections)


def _is_settled(exact: Rollout) -> bool:
    return exact.contact_frame[0] >= 0 or exact.diverged[0]


def _repeated(rollout: Rollout, count: int) -> Futures:
    frame, point, diverged, paths = futures_of(rollout)
    return Futures(frame.repeat(count), point.repeat(count, axis=0), diverged.repeat(count), paths)

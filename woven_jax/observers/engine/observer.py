"""The intuitive physics engine: imagine a scene's future several times, with noise."""

from collections.abc import Sequence
from functools import partial
from typing import Literal, Self

import jax
import numpy as np
from pydantic import Field, model_validator

from woven_jax.errors import InputError
from woven_jax.observers.engine.draws import draw_noise
from woven_jax.observers.engine.rollouts import MjxRollouts, MujocoRollouts
from woven_jax.parallel import available_cores, process_map
from woven_jax.records import Record
from woven_jax.rigid.building.limits import check_limits
from woven_jax.rigid.building.model import MAX_COPIES, build_model
from woven_jax.rigid.engines.c_engine import CEngine
from woven_jax.rigid.physics import Physics
from woven_jax.rigid.scene import Scene
from woven_jax.rigid.stepping.dynamics import initial_state
from woven_jax.rigid.stepping.futures import Futures, futures_of, until_stable
from woven_jax.rigid.stepping.rollout import Rollout
from woven_jax.rigid.stepping.support import leeway
from woven_jax.runtime import on_cpu
from woven_jax.seeds import derived_seed
from woven_jax.worlds.rigid import Noise

MAX_FRAMES = 6000
# Fewer scenes finish before a new process has imported JAX.
_SCENES_WORTH_PROCESSES = 16
_ENGINES: dict[str, type[MujocoRollouts | MjxRollouts]] = {
    "mujoco": MujocoRollouts,
    "mjx": MjxRollouts,
}


class RolloutSettings(Record):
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


def imagine(scene: Scene, settings: RolloutSettings, seed: int = 0, threads: int = 1) -> Futures:
    """A scene's futures. Its random numbers depend only on `seed` and the scene's name."""
    check_scene(scene, settings)
    return until_stable(scene, partial(_imagine, scene, settings, seed, threads))


def check_scene(scene: Scene, settings: RolloutSettings) -> None:
    physics = settings.physics_of(scene)
    if physics.frames(scene.observed) > MAX_FRAMES:
        raise InputError(f"Trial {scene.name}: observed exceeds the limit of {MAX_FRAMES} steps.")
    check_limits(scene, physics, scene.observed + settings.duration)


def _imagine(
    scene: Scene, settings: RolloutSettings, seed: int, threads: int, refinement: int
) -> Futures:
    physics = settings.physics_of(scene)
    seen = physics.frames(scene.observed)
    frames = seen + physics.frames(settings.duration)
    build = partial(build_model, scene, physics, refinement=refinement)
    simulator = _ENGINES[settings.engine](build, settings.noise, frames, threads)
    start = initial_state(CEngine(simulator.model))
    if settings.noise.is_silent():
        return _repeated(simulator.replay(start, 0, frames), settings.rollouts)

    onset = physics.frames(settings.noise.start(scene.observed))
    lead_in = watched = simulator.replay(start, 0, onset)
    if not _is_settled(lead_in):
        watched = simulator.replay(lead_in.state, onset, seen)
        watched = watched._replace(path=np.fmax(lead_in.path, watched.path))
    if _is_settled(watched):
        return _repeated(watched, settings.rollouts)

    key, groups = jax.random.key(np.uint32(derived_seed(seed, scene.name))), []
    room = leeway(simulator.model, lead_in.state.pose)
    for first in range(0, settings.rollouts, MAX_COPIES):
        count = min(MAX_COPIES, settings.rollouts - first)
        draws = draw_noise(key, first, settings.noise, count, frames, len(start.pose))
        group = futures_of(simulator.continue_from(lead_in.state, onset, draws, room))
        group.paths[:, :onset] = lead_in.path[:onset, 0]
        groups.append(group._replace(paths=group.paths[: 0 if first else None]))
    return Futures(*map(np.concatenate, zip(*groups, strict=True)))


def _is_settled(exact: Rollout) -> bool:
    return exact.contact_frame[0] >= 0 or exact.diverged[0]


def _repeated(rollout: Rollout, count: int) -> Futures:
    frame, point, diverged, paths = futures_of(rollout)
    return Futures(frame.repeat(count), point.repeat(count, axis=0), diverged.repeat(count), paths)


def imagine_all(
    scenes: Sequence[Scene],
    settings: RolloutSettings,
    seed: int = 0,
    workers: int | None = None,
    label: str | None = None,
) -> list[Futures]:
    """Many scenes get a core each; a few are taken in turn, with their rollouts on threads."""
    cores = workers or available_cores()
    many = len(scenes) >= _SCENES_WORTH_PROCESSES
    processes, threads = (cores, 1) if many and on_cpu() else (1, cores)
    work = partial(imagine, settings=settings, seed=seed, threads=threads)
    return list(process_map(work, scenes, processes, label))

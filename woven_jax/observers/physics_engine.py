"""The intuitive physics engine: imagine a scene's future several times, with noise."""

import zlib
from collections.abc import Callable
from functools import partial
from operator import itemgetter
from typing import Any, Literal, NamedTuple, Self

import jax
import numpy as np
from jaxtyping import Bool, Float, Int, PRNGKeyArray
from numpyro import handlers
from pydantic import Field, model_validator

from woven_jax.errors import InputError
from woven_jax.records import Record
from woven_jax.rigid.c_engine import CEngine
from woven_jax.rigid.dynamics import Deflection, Perturbation, initial_state, perturbed
from woven_jax.rigid.engine import State
from woven_jax.rigid.model import MAX_COPIES, build_model
from woven_jax.rigid.physics import Physics
from woven_jax.rigid.rollout import Rollout, roll_out
from woven_jax.rigid.scene import Scene
from woven_jax.runtime import compiled, on_cpu
from woven_jax.worlds.rigid import Noise, misjudge, misperceive

MAX_FRAMES = 6000
Draws = tuple[Perturbation, Deflection]  # (rollout, body, ...) and (frame, rollout, body, ...)


class Imagination(Record):
    """Everything but the scene and the seed that a prediction depends on."""

    noise: Noise
    physics: Physics
    engine: Literal["mujoco", "mjx"]
    rollouts: int = Field(ge=1, le=10_000, strict=True)
    duration: float = Field(ge=0.02, le=60)  # seconds, from the onset of the noise

    @model_validator(mode="after")
    def _not_too_long(self) -> Self:
        if self.physics.frames(self.duration) > MAX_FRAMES:
            raise ValueError(
                f"duration takes more than the limit of {MAX_FRAMES} steps; shorten it, or raise "
                "physics.time_step"
            )
        return self


class Futures(NamedTuple):
    """One row for each rollout."""

    contact_frame: Int[np.ndarray, " rollout"]  # -1 without contact
    point: Float[np.ndarray, "rollout 3"]  # of first contact; zero without one
    diverged: Bool[np.ndarray, " rollout"]
    paths: Float[np.ndarray, "shown frame 3"]  # the target's centre in the first few; NaN once over

    @property
    def contact_points(self) -> Float[np.ndarray, "contact 3"]:
        return self.point[self.contact_frame >= 0]

    @property
    def p_contact(self) -> float:
        """Among the rollouts that did not diverge; NaN if all did."""
        finished = np.count_nonzero(~self.diverged)
        return len(self.contact_points) / finished if finished else np.nan


def imagine(scene: Scene, how: Imagination, seed: int = 0, threads: int = 1) -> Futures:
    """A scene's futures. Its random numbers depend only on `seed` and the scene's name."""
    onset = how.physics.frames(scene.observed) if how.noise.onset == "last_seen" else 0
    frames = onset + how.physics.frames(how.duration)
    if onset > MAX_FRAMES:
        raise InputError(f"Trial {scene.name}: observed exceeds the limit of {MAX_FRAMES} steps.")
    simulator = (_Mujoco if how.engine == "mujoco" else _Mjx)(scene, how.physics, frames, threads)
    if how.noise.is_silent():
        return _repeated(simulator.replay(frames), how.rollouts)
    seen = simulator.replay(onset)
    if seen.contact_frame[0] >= 0 or seen.diverged[0]:
        return _repeated(seen, how.rollouts)

    key = jax.random.fold_in(jax.random.key(seed), np.uint32(zlib.crc32(scene.name.encode())))
    groups = []
    for first in range(0, how.rollouts, MAX_COPIES):
        count = min(MAX_COPIES, how.rollouts - first)
        draws = draw_noise(key, first, how.noise, count, frames, len(seen.state.pose))
        group = _futures(simulator.continue_from(seen.state, onset, draws))
        group.paths[:, :onset] = seen.path[:onset, 0]
        groups.append(group._replace(paths=group.paths[: 0 if first else None]))
    return Futures(*map(np.concatenate, zip(*groups, strict=True)))


def replay(scene: Scene, physics: Physics, duration: float) -> Futures:
    """The one future that the scene has without noise."""
    frames = physics.frames(duration)
    return _futures(_Mujoco(scene, physics, frames, 1).replay(frames))


def draw_noise(
    key: PRNGKeyArray, group: int, noise: Noise, rollouts: int, frames: int, bodies: int
) -> Draws:
    """Run the world's noise programs ahead of time: what they draw does not depend on the state."""
    # Rounding the count up lets most scenes share one compilation.
    padded = 4 if bodies <= 4 else 12 if bodies <= 12 else 32
    perturbation, deflection = _compiled_draw(
        key, group, noise.parameters(), rollouts=rollouts, frames=frames, bodies=padded
    )
    return (
        Perturbation(*(np.asarray(part)[:, :bodies] for part in perturbation)),
        Deflection(*(np.asarray(part)[:, :, :bodies] for part in deflection)),
    )


def _draw(
    key: PRNGKeyArray, group: int, noise: dict[str, Any], rollouts: int, frames: int, bodies: int
) -> Draws:
    def run(program: Callable[..., Any], key: PRNGKeyArray, *shape: int) -> Any:
        flat = handlers.seed(program, key)(noise, int(np.prod(shape)))
        return jax.tree.map(lambda part: part.reshape(*shape, *part.shape[1:]), flat)

    once, each_frame = jax.random.split(jax.random.fold_in(key, group))
    return (
        run(misperceive, once, rollouts, bodies),
        run(misjudge, each_frame, frames, rollouts, bodies),
    )


_compiled_draw = compiled(_draw, "rollouts", "frames", "bodies")


class _Mujoco:
    """All rollouts as copies within one model."""

    def __init__(self, scene: Scene, physics: Physics, frames: int, threads: int) -> None:
        self.scene, self.physics, self.frames, self.threads = scene, physics, frames, threads

    def replay(self, stop: int) -> Rollout:
        engine = CEngine(build_model(self.scene, self.physics))
        return roll_out(engine, initial_state(engine), 0, stop, self.frames)

    def continue_from(self, state: State, start: int, draws: Draws) -> Rollout:
        perturbation, deflection = draws
        copies = len(perturbation.turn)
        engine = CEngine(build_model(self.scene, self.physics, copies), self.threads)
        state = State(*(np.concatenate([part] * copies) for part in state))
        by = Perturbation(*(np.concatenate(part, dtype=float) for part in perturbation))
        flat = Deflection(*(d.reshape(self.frames, -1, *d.shape[3:]) for d in deflection))
        return roll_out(engine, perturbed(engine, state, by), start, self.frames, self.frames, flat)


class _Mjx:
    """One compiled rollout: repeated on a CPU, where it can stop early, and mapped elsewhere."""

    def __init__(self, scene: Scene, physics: Physics, frames: int, threads: int) -> None:
        # Importing MJX takes seconds.
        from woven_jax.rigid.mjx_engine import MjxEngine

        self.engine, self.frames = MjxEngine(build_model(scene, physics)), frames
        self.run = compiled(self._run)

    def replay(self, stop: int) -> Rollout:
        bodies = len(self.engine.model.bodies)
        exact = Perturbation(np.zeros((bodies, 2)), np.zeros(bodies), np.ones(bodies))
        straight = np.broadcast_to([0.0, 0.0, 1.0], (self.frames, bodies, 3))
        true = Deflection(straight[..., 2], straight)
        return jax.device_get(self.run(initial_state(self.engine), 0, stop, exact, true))

    def continue_from(self, state: State, start: int, draws: Draws) -> Rollout:
        by_rollout = draws[0], Deflection(*(part.swapaxes(0, 1) for part in draws[1]))
        begin = jax.device_put(state), start, self.frames
        if on_cpu():
            count = len(draws[0].turn)
            noises = [jax.tree.map(itemgetter(index), by_rollout) for index in range(count)]
            each = [self.run(*begin, *noise) for noise in noises]
            stacked = jax.tree.map(lambda *parts: np.stack(parts), *each)
        else:
            stacked = jax.device_get(compiled(jax.vmap(partial(self._run, *begin)))(*by_rollout))
        rollout = jax.tree.map(np.concatenate, stacked)
        return rollout._replace(path=stacked.path[:, :, 0].swapaxes(0, 1))

    def _run(
        self, state: State, start: int, stop: int, by: Perturbation, deflections: Deflection
    ) -> Rollout:
        state = perturbed(self.engine, state, by)
        return roll_out(self.engine, state, start, stop, self.frames, deflections)


def _futures(rollout: Rollout) -> Futures:
    paths = rollout.path.swapaxes(0, 1).astype(np.float32)
    return Futures(rollout.contact_frame, rollout.point.astype(float), rollout.diverged, paths)


def _repeated(rollout: Rollout, count: int) -> Futures:
    frame, point, diverged, paths = _futures(rollout)
    return Futures(frame.repeat(count), point.repeat(count, axis=0), diverged.repeat(count), paths)

"""How rollouts ended. Those that diverge are run again with shorter steps."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from jaxtyping import Bool, Float

from woven_jax.errors import SimulationError
from woven_jax.rigid.building.model import build_model
from woven_jax.rigid.engines.c_engine import CEngine
from woven_jax.rigid.physics import Physics
from woven_jax.rigid.scene import Scene
from woven_jax.rigid.stepping.dynamics import initial_state
from woven_jax.rigid.stepping.rollout import Rollout, roll_out

_REFINEMENTS = 4, 16  # how much shorter the steps are, each time that a rollout is run again


class Futures(NamedTuple):
    """One row for each rollout."""

    contact_frame: Float[np.ndarray, " rollout"]  # the time in frames; -1 without contact
    point: Float[np.ndarray, "rollout 3"]  # of first contact; zero without one
    diverged: Bool[np.ndarray, " rollout"]  # at first; the other fields are from a finer run
    paths: Float[np.ndarray, "shown frame 3"]  # the target's centre in the first few; NaN once over

    @property
    def contact_points(self) -> Float[np.ndarray, "contact 3"]:
        return self.point[self.contact_frame >= 0]

    @property
    def p_contact(self) -> float:
        return len(self.contact_points) / len(self.contact_frame)


def replay(scene: Scene, physics: Physics, duration: float) -> Futures:
    """The one future that the scene has without noise."""
    frames = physics.frames(duration)

    def attempt(refinement: int) -> Futures:
        engine = CEngine(build_model(scene, physics, refinement=refinement))
        return futures_of(roll_out(engine, initial_state(engine), 0, frames, frames))

    return until_stable(scene, attempt)


def until_stable(scene: Scene, attempt: Callable[[int], Futures]) -> Futures:
    """Rollouts that diverge are run again, with the same noise and shorter steps."""
    futures = attempt(1)
    lost = futures.diverged.copy()
    for refinement in _REFINEMENTS:
        if lost.any():
            finer, shown = attempt(refinement), lost[: len(futures.paths)]
            futures.contact_frame[lost] = finer.contact_frame[lost]
            futures.point[lost] = finer.point[lost]
            # A trial that was settled without noise has one path for all its rollouts.
            rows = np.flatnonzero(shown)
            futures.paths[rows] = finer.paths[np.minimum(rows, len(finer.paths) - 1)]
            lost &= finer.diverged
    if lost.any():
        raise SimulationError(
            f"Trial {scene.name}: {lost.sum()} of {len(lost)} rollouts diverged, even with steps "
            f"{_REFINEMENTS[-1]} times shorter: something went faster than physics.max_speed. "
            "Check the pushes against the masses. With engine=mjx the contacts may instead be too "
            "many: raise physics.mjx_contacts_per_body and physics.mjx_pairs_per_body."
        )
    return futures


def futures_of(rollout: Rollout) -> Futures:
    paths = rollout.path.swapaxes(0, 1).astype(np.float32)
    frame, point = rollout.contact_frame.astype(float), rollout.point.astype(float)
    return Futures(frame, point, rollout.diverged, paths)

"""The paper's design: half the trials end in contact, and none while they are being shown."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from jaxtyping import Float

from woven_jax.errors import SimulationError
from woven_jax.parallel import available_cores, process_map
from woven_jax.rigid.physics import Physics
from woven_jax.rigid.scenarios import SCENARIOS
from woven_jax.rigid.scene import Scene
from woven_jax.rigid.stepping.futures import replay

SHOWN = 0.45  # seconds
CONTACT_WITHIN = 2.0  # seconds after that
NEVER = 6.0  # seconds without contact that count as never
_ATTEMPTS = 300
_TRIALS_WORTH_PROCESSES = 50


class Trial(NamedTuple):
    scene: Scene
    point: Float[np.ndarray, "2"] | None  # x and z of the first contact

    @property
    def contact(self) -> bool:
        return self.point is not None


def generate(scenario: str, number: int, physics: Physics, seed: int = 0) -> Trial:
    """One trial. Of numbers 0 and 1, of 2 and 3, and so on, a random one has contact."""
    stream = [seed, list(SCENARIOS).index(scenario)]
    contact = bool((np.random.default_rng([*stream, 0, number // 2]).integers(2) + number) % 2)
    rng = np.random.default_rng([*stream, 1, number])
    labels = {"name": f"{scenario}_{number:03d}", "scenario": scenario, "observed": SHOWN}
    for _ in range(_ATTEMPTS):
        scene = Scene.model_validate({**labels, **SCENARIOS[scenario](rng)})
        result = replay(scene, physics, SHOWN + CONTACT_WITHIN if contact else NEVER)
        frame = result.contact_frame[0]
        if frame > physics.frames(SHOWN) if contact else frame < 0:
            return Trial(scene, result.point[0, ::2] if contact else None)
    raise SimulationError(
        f"No {scenario} scene {'with' if contact else 'without'} contact was found in "
        f"{_ATTEMPTS} attempts. Use physics settings nearer the defaults, or give trials=."
    )


def generate_each(
    jobs: Sequence[tuple[str, int]],
    physics: Physics,
    seed: int,
    workers: int | None,
    label: str | None,
) -> Iterator[Trial]:
    """The trial of each scenario and number."""
    return each_trial(lambda job: generate(job[0], job[1], physics, seed), jobs, workers, label)


def each_trial(
    work: Callable[[Any], Any], jobs: Sequence[Any], workers: int | None, label: str | None
) -> Iterator[Any]:
    """Work that takes about as long as one rollout."""
    processes = (workers or available_cores()) if len(jobs) >= _TRIALS_WORTH_PROCESSES else 1
    return process_map(work, jobs, processes, label)

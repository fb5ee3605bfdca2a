"""Labelled videos of jittered scenes, in shards that are simulated once and then cached."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import cycle, islice
from typing import Any

import cv2
import numpy as np

from woven_jax.errors import SimulationError
from woven_jax.files.scenes.cloth import PAPER_SCENES, load_scene
from woven_jax.observers.rivals.cloth.interface import Frames, Shard
from woven_jax.observers.rivals.cloth.slow_fusion import IMAGE_SIZE
from woven_jax.observers.woven.matching import MATERIAL
from woven_jax.simulation import Simulation, simulate
from woven_jax.store.cache import Arrays, cached, is_cached, source_digest
from woven_jax.studies.cloth.rivals.jitter import Jitter, fault, jittered
from woven_jax.studies.cloth.settings import Study

VIDEOS_PER_SHARD = 16
FAULTS = ("diverged", "out_of_view", "penetration")
COLOUR_CODE = "studies/cloth/rivals/training_set.py"
_ATTEMPTS = 50
_KIND = "training"


@dataclass(frozen=True)
class TrainingSet:
    """With `shuffled`, each shard's labels are those of other videos: a control."""

    study: Study
    shuffled: bool = False

    @cached_property
    def videos_key(self) -> list[Any]:
        study = self.study
        return [
            [load_scene(name).model_dump() for name in PAPER_SCENES],
            study.rivals.model_dump(include={"grid", "self_collision", "jitter", "rejection"}),
            study.inference.beliefs.model_dump(),
            [study.cloth.tick_rate, study.design.frames, study.seed],
            source_digest(COLOUR_CODE),
        ]

    @property
    def key(self) -> list[Any]:
        return [self.videos_key, self.study.rivals.videos, self.shuffled]

    def shard_key(self, index: int) -> list[Any]:
        return [self.videos_key, index, len(self.scenes(index))]

    def scenes(self, index: int) -> list[str]:
        """Of each video in a shard. The last shard may be short."""
        count = min(VIDEOS_PER_SHARD, self.study.rivals.videos - index * VIDEOS_PER_SHARD)
        return list(islice(cycle(PAPER_SCENES), count))

    def __len__(self) -> int:
        return -(-self.study.rivals.videos // VIDEOS_PER_SHARD)

    def __getitem__(self, index: int) -> Shard:
        arrays = self.stored(range(len(self))[index])
        return Shard(arrays["colour"], self.labelled(arrays["labels"]))

    def stored(self, index: int) -> Arrays:
        """`colour`, true `labels`, and how many videos were `rejected` (scene, fault)."""
        return cached(_KIND, self.shard_key(index), lambda: self._simulate(index))

    def labelled(self, labels: np.ndarray) -> np.ndarray:
        # Videos are drawn independently. A random permutation would leave some labels in place.
        return np.roll(labels, 1, 0) if self.shuffled else labels

    def complete(self) -> bool:
        return all(is_cached(_KIND, self.shard_key(index)) for index in range(len(self)))

    def _simulate(self, index: int) -> Arrays:
        random, faults = np.random.default_rng([self.study.seed, index]), Counter[Any]()
        colour, labels = [], []
        for name in self.scenes(index):
            video = self._sound_video(name, random, faults)
            colour.append(smooth_colour(video, IMAGE_SIZE))
            labels.append([video.truth[parameter] for parameter in MATERIAL])
        return {
            "colour": np.stack(colour),
            "labels": np.array(labels, np.float32),
            "rejected": np.array([[faults[name, why] for why in FAULTS] for name in PAPER_SCENES]),
        }

    def _sound_video(self, name: str, random: np.random.Generator, faults: Counter) -> Simulation:
        study, rivals = self.study, self.study.rivals
        jitters: Mapping[Any, Jitter] = rivals.jitter
        for _ in range(_ATTEMPTS):
            scene = jittered(load_scene(name), jitters.get(name, Jitter()), random)
            values = {
                parameter: random.uniform(belief.low, belief.high)
                for parameter, belief in study.inference.beliefs
                if parameter in MATERIAL or scene.wind
            }
            try:
                video = simulate(
                    scene,
                    frames=study.design.frames,
                    grid=rivals.grid,
                    self_collision=rivals.self_collision,
                    tick_rate=study.cloth.tick_rate,
                    **values,
                )
            except SimulationError:
                faults[name, "diverged"] += 1
                continue
            if (why := fault(video, rivals.rejection)) is None:
                return video
            faults[name, why] += 1
        raise SimulationError(
            f"{_ATTEMPTS} training videos of {name} in a row were rejected. "
            "Lower rivals.jitter, or loosen rivals.rejection."
        )


def smooth_colour(video: Simulation, size: int) -> Frames:
    """Colour frames, drawn at twice the size and averaged down so that edges do not flicker."""
    shape = video.scene.pinhole().fitted(size).shape[::-1]
    frames = video.colour(2 * size)
    return np.stack([cv2.resize(frame, shape, interpolation=cv2.INTER_AREA) for frame in frames])

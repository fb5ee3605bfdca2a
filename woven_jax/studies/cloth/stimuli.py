"""The 80 stimuli, and Woven's chains on each. Both are cached, so that a killed study resumes."""

import threading
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np

from woven_jax.cloth.scene import Scene
from woven_jax.files.recordings.depth.recording import Clip
from woven_jax.files.scenes.cloth import PAPER_SCENES, load_scene
from woven_jax.files.tables import write_table
from woven_jax.observers.rivals.cloth.interface import Frames
from woven_jax.observers.rivals.cloth.slow_fusion import IMAGE_SIZE
from woven_jax.observers.woven.matching import Matcher, final_draws, stacked
from woven_jax.observers.woven.observer import WovenObserver, watch
from woven_jax.parallel import thread_map
from woven_jax.seeds import derived_seed
from woven_jax.simulation import Simulation, simulate
from woven_jax.store.cache import Arrays, cached, cached_each, is_cached, source_digest
from woven_jax.studies.cloth.design import LEVELS, STIMULI, stimulus_name, trial_lists
from woven_jax.studies.cloth.rivals.training_set import COLOUR_CODE, smooth_colour
from woven_jax.studies.cloth.settings import Study

_SNAPSHOT_TIMES, _SNAPSHOT_SIZE = (0.15, 0.33, 0.6, 0.9), 180
# Each thread keeps its last simulation, which serves for colour and then for depth.
_LATEST = threading.local()


@dataclass(frozen=True)
class Stimulus:
    """A `Recording` that is simulated only if its depth is not in the cache."""

    name: str
    study: Study

    @cached_property
    def scene(self) -> Scene:
        return load_scene(STIMULI.at[self.name, "scene"])

    @property
    def shape(self) -> tuple[int, ...]:
        return self.study.design.frames or self.scene.frames, *self.scene.pinhole().shape

    @property
    def cloth(self) -> dict[str, Any]:
        return self.study.cloth.model_dump() | STIMULI.loc[self.name].drop("scene").to_dict()

    @property
    def key(self) -> list[Any]:
        return [self.scene.model_dump(), self.cloth, self.shape, source_digest("simulation.py")]

    @property
    def chain_key(self) -> list[Any]:
        """All that determines a chain on this clip, apart from its number."""
        inference = self.study.inference.model_dump(exclude={"chains", "memory_mb"})
        return [self.key, inference, self.study.seed, source_digest("observers/woven")]

    @property
    def colour_key(self) -> list[Any]:
        return [self.key, source_digest(COLOUR_CODE)]

    def simulate(self) -> Simulation:
        if _LATEST.__dict__.get("key") != (key := self.key):
            _LATEST.simulation = simulate(self.scene, frames=self.shape[0], **self.cloth)
            _LATEST.key = key
        return _LATEST.simulation

    def sampled(self, stride: int = 8) -> Clip:
        return cached(
            "stimuli", [self.key, stride], lambda: {"depth": self.simulate().sampled(stride)}
        )["depth"]

    def colour(self, size: int = IMAGE_SIZE) -> Frames:
        return cached(
            "colour",
            [self.colour_key, size],
            lambda: {"colour": smooth_colour(self.simulate(), size)},
        )["colour"]

    def filmed(self) -> bool:
        return is_cached("colour", [self.colour_key, IMAGE_SIZE])

    def watch(self) -> WovenObserver:
        return watch(self, **self.study.inference.model_dump())


def watch_stimuli(study: Study, workers: int | None, progress: bool) -> Matcher:
    """Run every chain on every stimulus, in the order of `STIMULI`."""
    label = "Watching stimuli" if progress else None
    draws = thread_map(partial(chains_on, study), list(STIMULI.index), workers, label)
    return Matcher(stacked(draws), study.inference, study.matching)


def export_stimuli(
    study: Study, out: Path, video_size: int | None, workers: int | None, progress: bool
) -> None:
    """Write every stimulus as a recording and as a video, and the trial lists."""

    def export(name: str) -> None:
        simulation = Stimulus(name, study).simulate()
        simulation.save(out / "recordings" / f"{name}.nc")
        if video_size:
            simulation.save_video(out / "videos" / f"{name}.mp4", video_size)

    write_table(trial_lists(study.design.participants, study.seed), out / "trials.csv")
    thread_map(export, list(STIMULI.index), workers, "Writing stimuli" if progress else None)


def snapshots(study: Study, workers: int | None) -> np.ndarray:
    """Colour frames (scene, softest or stiffest, moment, y, x, 3) of the lightest cloth."""

    def pictures(name: str) -> np.ndarray:
        def render() -> dict[str, np.ndarray]:
            clip = stimulus.simulate()
            moments = (np.array(_SNAPSHOT_TIMES) * len(clip.vertices)).astype(int)
            frames = clip.colour(_SNAPSHOT_SIZE)
            return {
                "images": np.stack(
                    [image for frame, image in enumerate(frames) if frame in moments]
                )
            }

        stimulus = Stimulus(name, study)
        return cached("snapshots", [stimulus.key, _SNAPSHOT_TIMES, _SNAPSHOT_SIZE], render)[
            "images"
        ]

    extremes = min(LEVELS["stiffness"]), max(LEVELS["stiffness"])
    names = [
        stimulus_name(scene, max(LEVELS["inverse_mass"]), value)
        for scene in PAPER_SCENES
        for value in extremes
    ]
    images = np.stack(thread_map(pictures, names, workers))
    return images.reshape(len(PAPER_SCENES), len(extremes), *images.shape[1:])


def chains_on(study: Study, name: str) -> Mapping[str, Any]:
    """Also films the stimulus for the rivals, while its simulation is at hand."""
    stimulus = Stimulus(name, study)
    if study.rivals.models and not stimulus.filmed():
        stimulus.colour()

    def run(numbers: list[int]) -> Iterator[Arrays]:
        seed = derived_seed(study.seed, stimulus.name)
        info = stimulus.watch().filter(seed, numbers, workers=1)
        draws = final_draws(info.summary, info.log_weights)
        return (
            {name: np.asarray(values[row]) for name, values in draws.items()}
            for row in range(len(numbers))
        )

    key = stimulus.chain_key
    keys = [[key, number] for number in range(study.inference.chains)]
    return stacked(cached_each("chains", keys, run))

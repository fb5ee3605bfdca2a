"""Infer a cloth's properties, with either observer."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import jax
import numpy as np
import pandas as pd
import xarray as xr

from woven_jax.cloth.scene import Scene
from woven_jax.errors import InputError
from woven_jax.files.recordings.loading import Source
from woven_jax.geometry.camera import stride_for
from woven_jax.inference.arviz_output import filter_tree, pooled_ess, pooled_summary
from woven_jax.inference.chains import best_lineage
from woven_jax.inference.filter import FilterInfo
from woven_jax.measuring.fitting import SceneSource, fitting
from woven_jax.measuring.measurement import Measurement, measure
from woven_jax.measuring.settings import CalibratedSettings
from woven_jax.observers.woven.observer import WovenObserver, WovenSettings, watch
from woven_jax.reports.html import table_html
from woven_jax.reports.percept import write_cloth_report
from woven_jax.runtime import compiled
from woven_jax.sensors.depth import Vertices, depth_frames
from woven_jax.settings.validation import suggestion
from woven_jax.store.output import save_tree
from woven_jax.worlds.cloth import PARAMETERS, advance
from woven_jax.worlds.fabric_prior import Prior

SETTINGS: dict[str, Any] = {"calibrated": CalibratedSettings, "woven": WovenSettings}
_REPORT_IMAGE_SIZE = 270
_advance = compiled(advance)


@dataclass(frozen=True)
class Percept:
    """What Woven made of a clip: its posterior, and the report on it."""

    observer: WovenObserver
    info: FilterInfo

    @property
    def scene_probabilities(self) -> dict[str, float]:
        """The share of the pooled final weight in each scene that was considered."""
        weights, chosen = np.exp(self.info.log_weights[:, -1]), self.info.summary["scene"][:, -1]
        return {
            scene.name: float(weights[chosen == index].sum() / weights.sum())
            for index, scene in enumerate(self.observer.scenes)
        }

    @property
    def scene(self) -> Scene:
        """The most probable one."""
        return self.observer.scenes[int(np.argmax(list(self.scene_probabilities.values())))]

    @property
    def names(self) -> list[str]:
        return [name for name in PARAMETERS if name != "wind" or self.scene.wind]

    @cached_property
    def ess(self) -> float:
        return pooled_ess(self.info)

    @cached_property
    def tree(self) -> xr.DataTree:
        """The posterior and the particles, as ArviZ reads them."""
        scenes = list(self.scene_probabilities)
        tree = filter_tree(self.info, self.names + ["scene"] * (len(scenes) > 1))
        tree["posterior"].attrs.update(
            scenes=", ".join(scenes), pooled_ess=self.ess, inference="woven"
        )
        return tree

    def summary(self) -> pd.DataFrame:
        return pooled_summary(self.tree["posterior"].to_dataset()[self.names], self.ess)

    def _repr_html_(self) -> str:
        note = f"Scene: {self.scene.name}. Effective draws: {self.ess:.1f}."
        return table_html(self.summary(), [note])

    def best_vertices(self) -> Vertices:
        """The cloth of the best particle of the chain with the highest evidence, replayed."""
        path = best_lineage(self.info)
        world, scene = self.observer.world, int(path["scene"][-1])
        drive = jax.device_get(self.observer.inputs.drives[scene])
        alone = world._replace(stages=world.stages[scene : scene + 1])
        cloth, frames = alone.stages[0].initial, []
        for step in range(len(path["scene"])):
            parameters = {name: path[name][step] for name in PARAMETERS}
            now = jax.tree.map(lambda leaf, step=step: leaf[step], drive)
            cloth, vertices = _advance(alone, 0, parameters, cloth, (now,))
            frames.append(np.moveaxis(vertices, 1, -1))
        return np.concatenate(frames)[: self.observer.frames]

    def save(self, path: Path | str, overwrite: bool = False) -> None:
        save_tree(self.tree, path, overwrite)

    def save_report(
        self, path: Path | str, truth: Mapping[str, float] | None = None, overwrite: bool = False
    ) -> None:
        """`truth`, if the caller knows it, is only drawn."""
        recording = self.observer.recording
        stride = stride_for(recording.shape[1:], _REPORT_IMAGE_SIZE)
        vertices = self.best_vertices()
        seen = recording.sampled(stride)[: len(vertices)]
        imagined = depth_frames(vertices, self.scene.pinhole().strided(stride))
        results = self.tree, self.summary(), self.scene_probabilities
        write_cloth_report(path, *results, seen, imagined, truth or {}, overwrite)


def infer(
    recording: Source | Sequence[Source],
    scene: SceneSource | Sequence[SceneSource] = None,
    *,
    inference: str = "calibrated",
    prior: Prior | None = None,
    wind_table: Path | str | None = None,
    sensor: Mapping[str, Any] | Sequence[Mapping[str, Any]] | None = None,
    seed: int = 0,
    workers: int | None = None,
    progress: bool = False,
    **settings: Any,
) -> Measurement | Percept:
    """`settings` override `conf/inference/<inference>.yaml`, and `sensor` `conf/sensor.yaml`.

    A list of recordings of one fabric gives one posterior.
    """
    if inference not in SETTINGS:
        raise InputError(
            f"There is no inference {inference!r}.{suggestion(inference, SETTINGS)} "
            f"Choose {' or '.join(SETTINGS)}."
        )
    if inference == "calibrated":
        fit = fitting(recording, scene, wind_table, sensor, **settings)
        return measure(fit.with_prior(prior) if prior else fit, seed, workers, progress)
    if prior:
        raise InputError("Woven's priors are its `beliefs`. A prior needs inference='calibrated'.")
    one: Any = recording, scene, wind_table, sensor
    if any(isinstance(part, list | tuple) for part in one):
        raise InputError("Woven watches one recording. A list needs inference=calibrated.")
    observer = watch(*one, **settings)
    return Percept(observer, observer.filter(seed, (), workers, "Filtering" if progress else None))

"""Predict whether and where two rigid objects touch. `woven predict` calls `predict`."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from pydantic import Field

from woven_jax.errors import InputError
from woven_jax.files.scenes.rigid import read_scenes
from woven_jax.files.tables import write_table
from woven_jax.observers.engine.observer import RolloutSettings, check_scene, imagine_all
from woven_jax.observers.engine.settings import Choice, load_noise, load_physics
from woven_jax.records import Record
from woven_jax.reports.figures import embed
from woven_jax.reports.html import table_html
from woven_jax.reports.prediction import Picture, picture_figure, write_prediction_report
from woven_jax.rigid.design import generate_each
from woven_jax.rigid.scenarios import SCENARIOS
from woven_jax.rigid.scene import Scene
from woven_jax.rigid.stepping.futures import Futures
from woven_jax.settings.conf import defaults
from woven_jax.settings.validation import validated

_COMMAND_ONLY = ("defaults", "trials", "noise_file")
_ROWS_SHOWN = 20  # in a notebook


class _Counts(Record):
    per_scenario: int = Field(ge=1, le=1000)
    pictures: int = Field(ge=0, le=2000)


@dataclass(frozen=True, repr=False)
class Predictions:
    scenes: list[Scene]
    futures: list[Futures]  # each scene's rollouts
    settings: RolloutSettings
    pictures: int

    def table(self) -> pd.DataFrame:
        """One row for each trial: `p_contact`, and the mean point and time of contact, if any."""
        rows = []
        for scene, future in zip(self.scenes, self.futures, strict=True):
            times = self.settings.physics.time_step * future.contact_frame
            touches = np.column_stack([future.point, times])[future.contact_frame >= 0]
            mean = touches.mean(axis=0) if len(touches) else np.full(4, np.nan)
            counts = len(future.diverged), future.diverged.sum()
            rows.append((scene.name, future.p_contact, *mean, scene.scenario, *counts))
        contact = [f"contact_{name}" for name in ("x", "y", "z", "time")]
        columns = ["trial", "p_contact", *contact, "scenario", "rollouts", "diverged"]
        return pd.DataFrame(rows, columns=columns)

    def contacts(self) -> pd.DataFrame:
        """One row for each rollout that touched: the distribution of first contact."""
        step = self.settings.physics.time_step
        rows = [
            (scene.name, rollout, frame * step, *future.point[rollout])
            for scene, future in zip(self.scenes, self.futures, strict=True)
            for rollout, frame in enumerate(future.contact_frame)
            if frame >= 0
        ]
        return pd.DataFrame(rows, columns=["trial", "rollout", "time", "x", "y", "z"])

    def figure(self, index: int = 0) -> Figure:
        """One trial's first frame, imagined paths and map of contacts."""
        return picture_figure(self._picture(index))

    def save(self, folder: Path | str, overwrite: bool = False) -> None:
        """Write `predictions.csv`, `contacts.csv` and `report.html`."""
        folder, table = Path(folder), self.table()
        write_table(table.round(6), folder / "predictions.csv", overwrite)
        write_table(self.contacts().round(6), folder / "contacts.csv", overwrite)
        # The first of each scenario, then the second of each, and so on.
        turns = table.groupby("scenario").cumcount().sort_values(kind="stable")
        pictures = [self._picture(index) for index in sorted(turns.index[: self.pictures])]
        write_prediction_report(
            folder / "report.html", table, pictures, self.settings.model_dump(), overwrite
        )

    def notes(self) -> list[str]:
        diverged = np.concatenate([future.diverged for future in self.futures])
        again = ", and were run again with shorter steps" if diverged.any() else ""
        return [f"{diverged.sum()} of {len(diverged)} rollouts diverged{again}."]

    def _repr_html_(self) -> str:
        table, notes = self.table(), self.notes()
        if len(table) > _ROWS_SHOWN:
            notes.append(f"The first {_ROWS_SHOWN} of {len(table)} trials; table() has them all.")
        image = embed(self.figure(0)).uri
        return f'{table_html(table[:_ROWS_SHOWN], notes)}<img src="{image}" alt="The first trial">'

    def _picture(self, index: int) -> Picture:
        future = self.futures[index]
        touched = future.contact_frame[: len(future.paths)] >= 0
        return Picture(self.scenes[index], future.paths, touched, future.contact_points)


def predict(
    trials: Path | str | Scene | Sequence[Scene] | None = None,
    noise: Choice = "fitted",
    physics: Choice = "auto",
    *,
    seed: int = 0,
    workers: int | None = None,
    progress: bool = False,
    **overrides: Any,
) -> Predictions:
    """Run the intuitive physics engine on `trials`.

    `trials` is a Physion download, a scene file, a folder of them, or scenes; with None, a few
    are generated for each scenario. `noise` and `physics` are each a name in `conf/`, a YAML
    file, or a mapping of changes to the default. `overrides` replace `engine`, `rollouts`,
    `duration`, `per_scenario` and `pictures` of `conf/predict.yaml`.
    """
    values = {name: one for name, one in defaults("predict").items() if name not in _COMMAND_ONLY}
    values.update(overrides, noise=load_noise(noise), physics=load_physics(physics))
    values["physion_physics"] = load_physics(physics, physion=True)
    counts = validated(
        _Counts, {name: values.pop(name) for name in _Counts.model_fields}, "predict"
    )
    settings = validated(RolloutSettings, values, "predict")
    if trials is None:
        label = "Designing trials" if progress else None
        jobs = list(product(SCENARIOS, range(counts.per_scenario)))
        scenes = [one.scene for one in generate_each(jobs, settings.physics, seed, workers, label)]
    elif isinstance(trials, Path | str):
        scenes = read_scenes(trials)
    else:
        scenes = [trials] if isinstance(trials, Scene) else list(trials)
    if len({scene.name for scene in scenes}) < max(len(scenes), 1):
        raise InputError("trials must be one or more scenes, each with a name of its own.")
    for scene in scenes:
        check_scene(scene, settings)
    futures = imagine_all(scenes, settings, seed, workers, "Imagining" if progress else None)
    return Predictions(scenes, futures, settings, counts.pictures)

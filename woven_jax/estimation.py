"""Infer a cloth's properties, with either observer."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from woven_jax.errors import InputError
from woven_jax.files.recordings.loading import Source
from woven_jax.measuring.fitting import SceneSource, fitting
from woven_jax.measuring.measurement import Measurement, measure
from woven_jax.measuring.settings import CalibratedSettings
from woven_jax.observers.woven.observer import WovenSettings, watch
from woven_jax.observers.woven.percept import Percept
from woven_jax.settings.validation import suggestion
from woven_jax.worlds.fabric_prior import Prior

SETTINGS: dict[str, Any] = {"calibrated": CalibratedSettings, "woven": WovenSettings}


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

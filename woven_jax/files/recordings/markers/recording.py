"""Markers on a cloth, tracked in the scene's coordinates."""

import logging
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from jaxtyping import Float

from woven_jax.cloth.scene import MAX_FRAMES, Cloth, Scene
from woven_jax.errors import InputError
from woven_jax.files.recordings.markers.motion_capture import c3d_tracks, exported_tracks
from woven_jax.files.recordings.markers.places import (
    first_sightings,
    listed,
    only,
    placed,
    some_of,
    starts_on,
)
from woven_jax.files.recordings.markers.tables import plain_tracks
from woven_jax.files.recordings.markers.tracks import Tracks, without_placeholders
from woven_jax.files.recordings.sensor import SensorSettings
from woven_jax.files.tables import MAX_TABLE_BYTES
from woven_jax.text import existing, read_text

MARKER_FILES = (".csv", ".tsv", ".txt", ".trc", ".c3d")
# A quarter turn about x, from axes with z up to axes with y up.
_Z_UP = np.array([[1, 0, 0], [0, 0, 1], [0, -1, 0]])
_UNIT_NAMES = {1: "metres", 0.01: "centimetres", 0.001: "millimetres"}
_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Markers:
    scene: Scene
    numbers: Float[np.ndarray, " frame"]  # times, in frames of the scene
    positions: Float[np.ndarray, "frame 3 marker"]  # NaN where a marker was lost
    places: Float[np.ndarray, "2 marker"]  # fractions down and across the cloth
    names: tuple[str, ...] = ()
    rate: float | None = None  # at which seconds became frames; None if the frames were counted


def read_markers(path: Path, scene: Scene, sensor: SensorSettings) -> Markers:
    sensor.refuse_all_but(["scale", "axes", "places", "start", "end"], "markers")
    sensor.refuse_axes_but(["world", "z_up"], "markers")
    tracks = _tracks(path, scene.frame_rate)
    if sensor.places:
        tracks = listed(tracks, sensor.places)
    rate = None if tracks.counted else scene.frame_rate
    kept, numbers = sensor.window(tracks.times * (rate or 1), scene.frame_rate, path)
    if numbers[-1] >= MAX_FRAMES:
        raise InputError(
            f"{path} spans {numbers[-1]:.0f} of the scene's frames; the limit is {MAX_FRAMES}. "
            "Check that its times are in seconds, or set sensor.end."
        )
    scale = sensor.scale or tracks.unit or 1
    positions = _without_lost(tracks.positions[kept], scene.cloth.size / scale) * scale
    if not (seen := ~np.isnan(positions).all((0, 2))).any():
        raise InputError(f"{path} has no positions: every marker is lost. Check the export.")
    if lost := np.array(tracks.names)[~seen].tolist():
        _log.warning("Markers that %s never shows are left out: %s.", path, some_of(lost))
    tracks = only(tracks._replace(positions=positions), seen)
    _check_scale(tracks, scene.cloth, scale, path)
    tracks = _upright(tracks, scene.cloth, sensor.axes, path)
    tracks = placed(tracks, scene.cloth, path, all_wanted=bool(sensor.places))
    assert tracks.places is not None
    positions = np.swapaxes(tracks.positions, 1, 2)
    return Markers(scene, numbers, positions, tracks.places.T, tuple(tracks.names), rate)


def _tracks(path: Path, frame_rate: float) -> Tracks:
    if path.suffix.lower() == ".c3d":
        return c3d_tracks(existing(path, MAX_TABLE_BYTES))
    content = read_text(path, MAX_TABLE_BYTES)
    return exported_tracks(path, content) or plain_tracks(path, content, frame_rate)


def _without_lost(
    positions: Float[np.ndarray, "frame marker 3"], size: float
) -> Float[np.ndarray, "frame marker 3"]:
    """A marker may truly start at the origin, if that is where it is next seen to come from."""
    real = without_placeholders(positions)
    following = real[np.argmax(~np.isnan(real[..., 0]), 0), np.arange(real.shape[1])]
    at_origin = ~positions[0].any(-1) & (np.linalg.norm(following, axis=-1) < 0.1 * size)
    real[0, at_origin] = 0
    return real


def _check_scale(tracks: Tracks, cloth: Cloth, scale: float, path: Path) -> None:
    first, _ = first_sightings(tracks.positions, cloth)
    away = np.median(np.linalg.norm(first - cloth.centre, axis=1))
    count = starts_on(cloth, first).sum()
    if count >= len(first) / 2:
        return
    for unit, name in _UNIT_NAMES.items():
        if _most_on(cloth, first * unit / scale) > len(first) / 2 > _most_on(cloth, first):
            # Enough shrinking puts any markers on a cloth that holds the origin.
            if unit < scale and away < 2 * cloth.size:
                continue
            raise InputError(
                f"The markers in {path} are about {away:.3g} m from the scene's cloth, and seem "
                f"to be in {name}. If so, set sensor.scale={unit:g}."
            )
    if away > 20 * cloth.size and not _most_on(cloth, first):
        raise InputError(
            f"The markers in {path} are about {away:.3g} m from the scene's cloth, with "
            f"sensor.scale={scale:g}. Give the scene the tracker's origin and axes, in metres."
            + " If the file is in millimetres, set sensor.scale=0.001."
            * (scale == 1)
        )


def _most_on(cloth: Cloth, points: Float[np.ndarray, "marker 3"]) -> int:
    return max(starts_on(cloth, turned).sum() for turned in (points, points @ _Z_UP.T))


def _upright(tracks: Tracks, cloth: Cloth, axes: str | None, path: Path) -> Tracks:
    """No file says which axis is up, but the wrong one takes the markers off the cloth."""
    turned = tracks._replace(positions=tracks.positions @ _Z_UP.T)
    if axes is not None:
        return turned if axes == "z_up" else tracks
    as_given, if_turned = (
        starts_on(cloth, first_sightings(one.positions, cloth)[0]).sum() for one in (tracks, turned)
    )
    count = len(tracks.names)
    if if_turned <= as_given or if_turned < min(count, 3):
        return tracks
    if tracks.own_axes:
        _log.warning(
            "%s fits the scene's cloth with z up, so it is read as sensor.axes=z_up.", path
        )
        return turned
    if if_turned == count and as_given < count / 2:
        raise InputError(
            f"The markers in {path} start on the scene's cloth only if their z is up. "
            "Set sensor.axes=z_up, or sensor.axes=world to take them as they are."
        )
    return tracks

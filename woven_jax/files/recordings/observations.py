"""A recording, and the scenes that it may be of."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from woven_jax.cloth.scene import Scene
from woven_jax.errors import InputError
from woven_jax.files.recordings.depth.recording import Clip, DepthRecording
from woven_jax.files.recordings.loading import Source, load_recording
from woven_jax.files.recordings.markers.recording import Markers
from woven_jax.files.scenes.cloth import PAPER_SCENES, load_scene
from woven_jax.geometry.camera import stride_for

UNKNOWN = "unknown"
# Observed depths this many times off the cloth's own distance are in some other unit.
_UNIT_MISMATCH = 4
# Cameras' units of depth, in metres.
_UNITS = {
    1: "metres",
    0.01: "centimetres",
    0.001: "millimetres",
    0.00025: "4,000 units a metre",
    0.0002: "5,000 units a metre",
    0.000125: "8,000 units a metre",
    0.0001: "tenths of a millimetre",
}
_GLANCE = 160  # pixels along the longer side


class Observations(NamedTuple):
    recording: DepthRecording | Markers
    scenes: list[Scene]  # their cameras take images of the recording's size


def open_observations(
    recording: Source,
    scene: Scene | Path | str | None = None,
    wind_table: Path | str | None = None,
    sensor: Mapping[str, Any] | None = None,
) -> Observations:
    """`scene` is a scene, None for the recording's own, or "unknown" for any of the paper's."""
    unknown = str(scene).lower() == UNKNOWN
    opened = load_recording(recording, None if unknown else scene, **(sensor or {}))
    if isinstance(opened, Markers):
        return Observations(opened, [load_scene(opened.scene, wind_table)])
    if unknown or not opened.scene:
        scenes = [load_scene(name) for name in PAPER_SCENES]
        scenes = [load_scene(one, wind_table) if one.wind else one for one in scenes]
    else:
        scenes = [load_scene(opened.scene, wind_table)]
    scenes = [_at_size(one, *opened.shape[1:]) for one in scenes]
    if len(scenes) == 1 and opened.depth.unit:
        _check_unit(opened, opened.depth.unit, scenes[0])
    return Observations(opened, scenes)


def check_content(depth: Clip, scene: Scene) -> None:
    seen = depth[depth > 0]
    if not len(seen):
        raise InputError(
            "The recording shows no cloth: every pixel is 0, NaN, background or masked out. "
            "Check the export, sensor.scale, and sensor.background or sensor.masks."
        )
    expected = distance_to_cloth(scene)
    if not 1 / _UNIT_MISMATCH < np.median(seen) / expected < _UNIT_MISMATCH:
        raise InputError(
            f"The recording's median depth is {np.median(seen):.4g} m, but the scene's cloth is "
            f"about {expected:.2g} m away. If it shows more than the cloth, give "
            "sensor.background. Otherwise check sensor.scale, the metres in one unit (0.001 for "
            "millimetres), and that the scene is in metres."
        )


def distance_to_cloth(scene: Scene) -> float:
    return float(scene.pinhole().projection[2] @ [*scene.cloth.centre, 1])


def _check_unit(recording: DepthRecording, unit: float, scene: Scene) -> None:
    """Refuse depths of which none is anywhere near the cloth's, and name the likeliest unit."""
    count, expected, size = len(recording.numbers), distance_to_cloth(scene), scene.cloth.size
    frames = recording.frames(stride_for(recording.shape[1:], _GLANCE), {0, count // 2, count - 1})
    seen = [depths for frame in frames if len(depths := frame.depth[frame.depth > 0])]
    if not seen:
        return
    near, far = np.quantile(np.concatenate(seen), [0.002, 0.998])
    if near < 2 * (expected + size / 2) and far > (expected - size / 2) / 2:
        return
    median = float(np.median(seen[0]))
    likely = min(_UNITS, key=lambda other: abs(np.log(other / unit * median / expected)))
    remedy = f"If the depths are in {_UNITS[likely]}, set sensor.scale={likely:g}. Otherwise check"
    if np.isclose(likely, unit):
        remedy = "No other usual unit fits better. Check that the frames show the cloth, check"
    raise InputError(
        f"With sensor.scale={unit:g} the recording's median depth is {median:.4g} m, but the "
        f"scene's cloth is about {expected:.2g} m away. {remedy} the camera's position, and that "
        "the scene is in metres."
    )


def _at_size(scene: Scene, height: int, width: int) -> Scene:
    camera, cloth = scene.pinhole(), scene.cloth
    if abs(width * camera.height - height * camera.width) > max(camera.shape):
        raise InputError(
            f"The recording is {width} x {height} pixels, but the scene's camera is "
            f"{camera.width} x {camera.height}. Give (frame, y, x) in the camera's proportions."
        )
    # A cloth may start out of view, but not further out than it could swing or fall.
    u, v, distance = camera.projection @ [*cloth.centre, 1]
    sides = (u, camera.width, camera.fx), (v, camera.height, camera.fy)
    outside = max(
        (abs(at - distance * side / 2) - distance * side / 2) / f for at, side, f in sides
    )
    if distance <= 0 or outside > 2 * cloth.size:
        where = "behind it" if distance <= 0 else f"{outside:.2g} m outside its view"
        raise InputError(
            f"The scene's camera does not see the cloth, which is {where}. "
            "Check the camera's pose: its x is right, y down and z forward."
        )
    return scene.model_copy(update={"camera": camera.resized(height, width)})

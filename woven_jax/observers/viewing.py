"""What an observer takes from a recording: a small clip, and the scenes that it may show."""

from pathlib import Path
from typing import NamedTuple

import numpy as np

from woven_jax.cloth.scene import Scene
from woven_jax.errors import InputError
from woven_jax.files.recording import Clip, Recording
from woven_jax.files.scene_file import PAPER_SCENES, load_scene
from woven_jax.sensors.camera import Camera, stride_for

UNKNOWN = "unknown"
# Observed depths this many times off the cloth's own distance are in some other unit.
_UNIT_MISMATCH = 8


class Viewing(NamedTuple):
    depth: Clip  # up to the last observed frame
    scenes: list[Scene]  # their cameras take images of `depth`'s size
    full_cameras: list[Camera]  # ... and these of the recording's


def view(
    recording: Recording,
    scene: Scene | Path | str | None,
    image_size: int,
    wind_table: Path | str | None = None,
) -> Viewing:
    """`scene` is a scene, None for the recording's own, or "unknown" for any of the paper's."""
    given = scene or recording.scene or UNKNOWN
    if str(given).lower() == UNKNOWN:
        scenes = [load_scene(name) for name in PAPER_SCENES]
        scenes = [load_scene(one, wind_table) if one.wind else one for one in scenes]
    else:
        scenes = [load_scene(given, wind_table)]
    height, width = recording.shape[1:]
    for camera in (one.camera for one in scenes):
        if abs(width * camera.height - height * camera.width) > max(camera.shape):
            raise InputError(
                f"The recording is {width} x {height} pixels, but the scene's camera is "
                f"{camera.width} x {camera.height}. Give (frame, y, x) in the camera's proportions."
            )
    stride = stride_for((height, width), image_size)
    depth = recording.sampled(stride)
    _check_content(depth, scenes[0])
    last = np.flatnonzero(~np.isnan(depth).all((1, 2)))[-1]
    cameras = [one.camera.resized(height, width) for one in scenes]
    scenes = [
        one.model_copy(update={"camera": camera.strided(stride)})
        for one, camera in zip(scenes, cameras, strict=True)
    ]
    return Viewing(depth[: last + 1], scenes, cameras)


def _check_content(depth: Clip, scene: Scene) -> None:
    seen = depth[depth > 0]
    if not len(seen):
        raise InputError("The recording shows no cloth: every pixel is 0 or NaN. Check the export.")
    cloth = scene.cloth
    centre = np.add(cloth.corner, np.add(cloth.across, cloth.down) / 2)
    expected = scene.camera.projection[2] @ [*centre, 1]
    if expected <= 0:
        raise InputError("The scene's cloth is behind its camera. Check camera.world_to_camera.")
    if not 1 / _UNIT_MISMATCH < np.median(seen) / expected < _UNIT_MISMATCH:
        raise InputError(
            f"The recording's median depth is {np.median(seen):.4g}, but the scene's cloth is "
            f"about {expected:.2g} m away. Depths must be in metres: divide millimetres by 1000."
        )

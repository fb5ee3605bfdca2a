"""Open a recording of any kind."""

import logging
from dataclasses import replace
from pathlib import Path
from typing import Any, Protocol

import numpy as np

from woven_jax.cloth.scene import Scene
from woven_jax.errors import InputError
from woven_jax.files.recordings.depth.frame_times import frame_numbers
from woven_jax.files.recordings.depth.point_clouds import cloud_stack
from woven_jax.files.recordings.depth.realsense import bag_stack, raw_stack
from woven_jax.files.recordings.depth.recording import (
    Clip,
    DepthRecording,
    check_depth,
    check_fit,
    check_mask,
    in_metres,
)
from woven_jax.files.recordings.depth.stacks import (
    BAG,
    CLOUD,
    PICTURES,
    RAW,
    Stack,
    array_stack,
    frame_files,
    open_stack,
)
from woven_jax.files.recordings.markers.recording import MARKER_FILES, Markers, read_markers
from woven_jax.files.recordings.netcdf import read_recording
from woven_jax.files.recordings.sensor import SensorSettings
from woven_jax.files.scenes.cloth import load_scene
from woven_jax.settings.conf import settings

_MILLIMETRE = 0.001
_FOR_DEPTH = ("scale", "masks", "occluders", "background", "tolerance", "times", "start", "end")
# A scene's intrinsics count as the camera's own within this share of the focal length.
_SAME_LENS = 0.005
_log = logging.getLogger(__name__)


class Recording(Protocol):
    """Depth of the cloth alone, in metres: 0 for nothing there, NaN for not observed."""

    @property
    def scene(self) -> Scene | None: ...

    @property
    def shape(self) -> tuple[int, ...]: ...

    def sampled(self, stride: int) -> Clip:
        """Every `stride`-th pixel of every frame."""
        ...


Source = Recording | Markers | np.ndarray | Path | str


def load_recording(
    recording: Source, scene: Scene | Path | str | None = None, **sensor: Any
) -> DepthRecording | Markers:
    """Open a file, a folder or an array. The true parameters of a simulated clip are never read.

    `scene` replaces the recording's own. `sensor` overrides `conf/sensor.yaml`.
    """
    chosen = settings(SensorSettings, "sensor", sensor, "sensor")
    if isinstance(recording, DepthRecording | Markers):
        chosen.refuse_all_but([], "a recording that is already open")
        return recording if scene is None else _in_scene(recording, scene)
    if isinstance(recording, Path | str):
        recording = Path(recording).expanduser()
        if recording.suffix.lower() in MARKER_FILES and not recording.is_dir():
            marked = load_scene(_needed(scene, "Markers"))
            return read_markers(recording, marked, chosen)

    given = None if scene is None else load_scene(scene)
    depth, own = _depth_stack(recording, given, chosen)
    filmed = _with_lens(given or own, depth)
    background: Any = chosen.background
    if isinstance(background, Path):
        background = _open(background, filmed, chosen, "background")
    _refuse_unused(chosen, depth, background)
    masks, occluders = (
        None if path is None else open_stack(path, check_mask, name)
        for name, path in (("mask", chosen.masks), ("occluders", chosen.occluders))
    )
    numbers, rate = frame_numbers(depth, chosen.times, filmed.frame_rate if filmed else None)
    if chosen.start or chosen.end:
        clock = rate or _needed(filmed, "Frames with a sensor.start or sensor.end").frame_rate
        kept, numbers = chosen.window(numbers, clock, depth.source)
        masks, occluders = (_marks_at(kept.tolist(), one, depth) for one in (masks, occluders))
        depth = depth.subset(kept.tolist())
    parts = masks, occluders, background, chosen.tolerance, rate
    return DepthRecording(depth, numbers, filmed, *parts)


def _in_scene(
    recording: DepthRecording | Markers, scene: Scene | Path | str
) -> DepthRecording | Markers:
    """An open recording, on another scene's clock."""
    new = load_scene(scene)
    if isinstance(recording, DepthRecording):
        new = _with_lens(new, recording.depth)
    if recording.rate is None:
        return replace(recording, scene=new)
    numbers = recording.numbers * (new.frame_rate / recording.rate)
    return replace(recording, scene=new, numbers=numbers, rate=new.frame_rate)


def _with_lens(scene: Any, depth: Stack) -> Any:
    """A camera's own calibration is better than a copy of it, which may be another stream's."""
    if scene is None or (own := depth.intrinsics) is None:
        return scene
    stated = scene.pinhole().resized(own["height"], own["width"])
    if any(abs(getattr(stated, name) - own[name]) > _SAME_LENS * own["fx"] for name in own):
        _log.warning(
            "The intrinsics in %s differ from the scene's, and are used in their place: %s.",
            depth.source,
            ", ".join(f"{name}: {value:.5g}" for name, value in own.items()),
        )
    return scene.model_copy(update={"camera": scene.pinhole().model_copy(update=own)})


def _refuse_unused(sensor: SensorSettings, depth: Stack, background: object) -> None:
    stacks = [one for one in (depth, background) if isinstance(one, Stack)]
    if any(one.files and one.files[0].suffix.lower() == CLOUD for one in stacks):
        sensor.refuse_all_but([*_FOR_DEPTH, "axes"], "point clouds")
    else:
        sensor.refuse_all_but(_FOR_DEPTH, "depth images")
    if sensor.tolerance is not None and background is None and sensor.masks is None:
        raise InputError(
            "sensor.tolerance has no effect without sensor.background or sensor.masks. "
            "Give one of those, or leave it out."
        )


def _marks_at(kept: list[int], marks: Stack | None, depth: Stack) -> Stack | None:
    check_fit(marks, depth)
    return marks.subset(kept) if marks and marks.shape[0] > 1 else marks


def _depth_stack(
    recording: Recording | np.ndarray | Path, scene: Scene | None, sensor: SensorSettings
) -> tuple[Stack, Scene | None]:
    """The frames in metres, and the scene stored with them."""
    if isinstance(recording, np.ndarray):
        stack, own = array_stack(recording, "the recording", check_depth), None
    elif not isinstance(recording, Path):
        sampled, own = recording.sampled, recording.scene
        stack = Stack(recording.shape, lambda step, at: sampled(step)[list(at)], "the recording")
        if sensor.scale is None:
            return stack, own
    elif recording.suffix.lower() == ".nc" and recording.is_file():
        stack, own = read_recording(recording)
    else:
        return _open(recording, scene, sensor, "depth"), None
    return in_metres(stack, sensor.scale or 1), own


def _open(path: Path, scene: Scene | None, sensor: SensorSettings, name: str) -> Stack:
    files = (path,) if path.is_file() else frame_files(path)
    kind = files[0].suffix.lower()
    if kind == CLOUD:
        sensor.refuse_axes_but(["camera", "opengl", "world"], "point clouds")
        camera = _needed(scene, "Point clouds").pinhole()
        return cloud_stack(files, camera, sensor.axes or "camera", sensor.scale or 1)
    if kind == BAG:
        stack = bag_stack(path, check_depth)
    elif kind == RAW:
        stack = raw_stack(files, _needed(scene, "Frames in .raw files").pinhole(), check_depth)
    else:
        stack = open_stack(path, check_depth, name, files)
    whole_numbers = kind in (BAG, RAW) or (kind in PICTURES and stack.first().dtype.kind != "f")
    return in_metres(stack, sensor.scale or stack.unit or (_MILLIMETRE if whole_numbers else 1))


def _needed(scene: Any, what: str) -> Any:
    if scene is None:
        raise InputError(f"{what} need a scene. Give scene=, a name or a scene file.")
    return scene

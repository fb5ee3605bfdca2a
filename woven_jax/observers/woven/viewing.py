"""What Woven watches: a recording as a small clip."""

from typing import NamedTuple

import numpy as np

from woven_jax.cloth.scene import Scene
from woven_jax.errors import InputError
from woven_jax.files.recordings.depth.recording import Clip, DepthRecording
from woven_jax.files.recordings.markers.recording import Markers
from woven_jax.files.recordings.observations import Shown, check_content
from woven_jax.geometry.camera import stride_for


class Viewing(NamedTuple):
    """A small clip of a recording, up to its last observed frame."""

    recording: DepthRecording
    stride: int
    depth: Clip
    scenes: list[Scene]


def view(shown: Shown, image_size: int) -> Viewing:
    if isinstance(shown.recording, Markers):
        raise InputError("Woven watches depth, not markers. Use inference=calibrated.")
    stride = stride_for(shown.recording.shape[1:], image_size)
    depth = shown.recording.sampled(stride)
    check_content(depth, shown.scenes[0])
    last = np.flatnonzero(~np.isnan(depth).all((1, 2)))[-1]
    return Viewing(shown.recording, stride, depth[: last + 1], shown.scenes)

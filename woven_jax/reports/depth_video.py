"""A recording's depth beside a simulation's, in one video."""

from collections.abc import Iterable
from typing import NamedTuple

import matplotlib as mpl
import numpy as np

from woven_jax.files.recordings.depth.recording import Clip
from woven_jax.reports.video import video_uri

PALETTE = "viridis_r"
_NOTHING, _UNOBSERVED, _DIVIDER = (255, 255, 255), (200, 200, 200), (60, 60, 60)


class DepthVideo(NamedTuple):
    uri: str
    near: float  # m; the ends of the palette
    far: float


def side_by_side(observed: Clip, simulated: Iterable[np.ndarray], frame_rate: float) -> DepthVideo:
    near, far = np.quantile(observed[observed > 0][::7], [0.005, 0.995]).tolist()
    palette = mpl.colormaps[PALETTE](np.arange(256), bytes=True)[:, :3]
    palette = np.vstack([palette, np.array([_NOTHING, _UNOBSERVED, _DIVIDER], np.uint8)])
    # Video keeps colour at half the resolution, which would smear a small image.
    zoom = max(1, 270 // max(observed.shape[1:]))

    def picture(depth: np.ndarray) -> np.ndarray:
        shade = np.clip((depth - near) * (255 / max(far - near, 1e-3)), 0, 255)
        index = np.where(depth > 0, shade, np.where(depth == 0, 256, 257)).astype(np.int16)
        index = index.repeat(zoom, 0).repeat(zoom, 1)
        return palette.take(np.insert(index, 2 * [index.shape[1] // 2], 258, 1), 0)

    pairs = zip(observed, simulated, strict=True)
    uri = video_uri((picture(np.hstack(pair)) for pair in pairs), frame_rate)
    return DepthVideo(uri, near, far)

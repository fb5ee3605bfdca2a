"""The few frames of a recording that are compared with the simulation."""

from collections.abc import Iterable
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Float, PyTree

from woven_jax.cloth.scene import Scene
from woven_jax.errors import InputError
from woven_jax.files.recordings.depth.recording import DepthRecording, Frame
from woven_jax.files.recordings.markers.recording import Markers
from woven_jax.files.recordings.observations import check_content, distance_to_cloth
from woven_jax.geometry.camera import Camera, strided_pixels
from woven_jax.measuring.settings import CalibratedSettings
from woven_jax.measuring.takes.depth_views import depth_view
from woven_jax.sensors.residuals import DepthSensor, MarkerSensor, Sensor

MAX_SECONDS = 1200
_CANDIDATES_PER_VIEW = 4
_LEAST_PIXELS = 3
# A cloth at rest shows the same thing again, so only this share of views is spread by the clock.
_BY_CLOCK = 0.25
_PREVIEW_SIDE = 200


class Views(NamedTuple):
    sensor: Sensor
    times: Float[np.ndarray, " view"]
    seen: PyTree  # stacked
    noise: float  # m
    # For the report; None for markers.
    camera: Camera | None = None
    depth: Float[np.ndarray, "view y x"] | None = None

    @property
    def points(self) -> Float[np.ndarray, "view 3 point"]:
        return self.seen.points if self.camera else self.seen


def choose_views(
    recording: DepthRecording | Markers, scene: Scene, settings: CalibratedSettings
) -> Views:
    times, most = recording.numbers / scene.frame_rate, settings.views
    if times[-1] > MAX_SECONDS:
        raise InputError(
            f"The recording lasts {times[-1]:.0f} s; the limit is {MAX_SECONDS}. "
            "Check its times and the scene's frame_rate."
        )
    if isinstance(recording, DepthRecording):
        return _depth_views(recording, scene, most, settings.cloth_pixels)
    usable = np.flatnonzero(~np.isnan(recording.positions).all((1, 2)))
    pool = usable[_evenly(len(usable), _CANDIDATES_PER_VIEW * most)]
    steps = np.nan_to_num(np.linalg.norm(np.diff(recording.positions[pool], axis=0), axis=1))
    chosen = pool[_by_motion(times[pool], steps.mean(1), most)]
    sensor = MarkerSensor(recording.places)
    return Views(sensor, times[chosen], recording.positions[chosen], 0.0)


def _depth_views(recording: DepthRecording, scene: Scene, most: int, cloth_pixels: int) -> Views:
    size, distance = scene.cloth.size, distance_to_cloth(scene)
    stride = max(1, round(scene.pinhole().fx * size / distance / cloth_pixels))
    camera, count = scene.pinhole().strided(stride), len(recording.numbers)
    trimmed = recording.trimmed / stride
    thinning = -(-max(camera.shape) // _PREVIEW_SIDE)
    preview = camera.strided(thinning)

    def reduced(frames: Iterable[Frame]) -> list[tuple]:
        return [
            (
                frame.number / scene.frame_rate,
                *depth_view(frame, camera, size, trimmed),
                small(frame),
            )
            for frame in frames
            if np.count_nonzero(frame.depth > 0) >= _LEAST_PIXELS
        ]

    def small(frame: Frame) -> np.ndarray:
        return frame.depth[strided_pixels(camera.shape, thinning)].copy()

    wanted = _evenly(count, _CANDIDATES_PER_VIEW * most)
    pool = reduced(recording.frames(stride, wanted.tolist()))
    if len(pool) < most and len(wanted) < count:
        pool = reduced(recording.frames(stride))
    times, seen, noises, depth = zip(*pool, strict=True) if pool else [()] * 4
    points = np.array([view.points for view in seen]).reshape(len(seen), 3, -1 if seen else 0)
    check_content(camera.projection[2, :3] @ points + camera.projection[2, 3], scene)
    outline = np.hstack([np.nanmean(points, -1), np.nanstd(points, -1)])
    chosen = _by_motion(np.array(times), np.linalg.norm(np.diff(outline, axis=0), axis=1), most)
    return Views(
        DepthSensor(
            jnp.asarray(camera.projection), np.flip(camera.shape) - 1.0, camera.fx, distance
        ),
        np.array(times)[chosen],
        jax.tree.map(lambda *leaves: np.stack(leaves)[chosen], *seen),
        float(np.median(noises)),
        preview,
        np.stack(depth)[chosen],
    )


def _evenly(count: int, most: int) -> np.ndarray:
    return np.linspace(0, count - 1, min(count, most)).round().astype(int)


def _by_motion(times: np.ndarray, steps: np.ndarray, most: int) -> np.ndarray:
    """Indices of up to `most` frames, closer together where the cloth moves faster."""
    if len(times) <= most:
        return np.arange(len(times))
    # The smallest steps are the sensor's jitter.
    moved = np.maximum(steps - np.quantile(steps, 0.1), 1e-9)
    shares = (1 - _BY_CLOCK) * moved / moved.sum() + _BY_CLOCK * np.diff(times) / np.ptp(times)
    # A frame can be chosen only once, so what it cannot use goes to the others.
    for _ in range(8):
        shares = np.minimum(shares / shares.sum(), 1 / max(most - 1, 1))
    progress = np.r_[0, np.cumsum(shares)] / shares.sum()
    return np.unique(np.abs(progress - np.linspace(1, 0, most)[:, None]).argmin(1))

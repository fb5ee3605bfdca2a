"""Pictures of a fitted cloth over its recording, and of the distance between them in time."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import jax
import numpy as np
from jaxtyping import Float
from matplotlib.figure import Figure

from woven_jax.geometry.camera import Camera
from woven_jax.reports.depth_video import PALETTE, side_by_side
from woven_jax.reports.figures import BLUE, HALF, RED, embed, panel
from woven_jax.sensors.depth import depth_frames
from woven_jax.sensors.residuals import Sensor
from woven_jax.worlds.simulator_error import CLOSE

_MARKERS_DRAWN, _FRAMES_DRAWN, _THREADS_DRAWN, _VIEWS_PER_SECOND = 6, 8, 7, 10


class Fit(NamedTuple):
    times: Float[np.ndarray, " view"]
    points: Float[np.ndarray, "view 3 point"]
    sensor: Sensor
    camera: Camera | None  # None for markers
    depth: Float[np.ndarray, "view y x"] | None
    meshes: Float[np.ndarray, "view row col 3"]
    shares: Float[np.ndarray, "draw view"]  # the best draw first
    distances: Float[np.ndarray, "draw view"]
    needed: float


def pictures_of(fit: Fit) -> dict[str, Any]:
    overlay, video = _tracks, None
    if fit.camera and fit.depth is not None:
        predicted = depth_frames(fit.meshes, fit.camera)
        overlay, video = _over_frames, side_by_side(fit.depth, predicted, _VIEWS_PER_SECOND)
    return {
        "overlay": [embed(figure) for figure in overlay(fit)],
        "residuals": [embed(figure) for figure in _residuals(fit)],
        "video": video,
        "matched": fit.shares.mean(1).tolist(),
        "needed": fit.needed,
        "close": CLOSE,
    }


def _over_frames(fit: Any) -> Iterator[Figure]:
    shown = np.unique(np.linspace(0, len(fit.times) - 1, _FRAMES_DRAWN).round().astype(int))
    _, rows, cols = np.nonzero(fit.depth > 0)
    middle, reach = (
        np.array([cols.min() + cols.max(), rows.min() + rows.max()]) / 2,
        0.55 * max(np.ptp(rows), np.ptp(cols)) + 2,
    )
    near, far = np.quantile(fit.depth[fit.depth > 0], [0.005, 0.995])
    for view in shown:
        figure = Figure(figsize=(2.4, 2.6))
        axes = figure.add_axes((0.01, 0.01, 0.98, 0.88), xticks=[], yticks=[])
        depth = np.where(fit.depth[view] > 0, fit.depth[view], np.nan)
        axes.imshow(depth, PALETTE, vmin=near, vmax=far)
        seen = fit.meshes[view] @ fit.camera.projection[:, :3].T + fit.camera.projection[:, 3]
        pixels = seen[..., :2] / seen[..., 2:]
        for threads in (pixels, pixels.swapaxes(0, 1)):
            some = threads[np.linspace(0, len(threads) - 1, _THREADS_DRAWN).round().astype(int)]
            axes.plot(*some.T, color=RED, linewidth=0.7)
        axes.set(
            title=f"{fit.times[view]:.2f} s",
            xlim=middle[0] + [-reach, reach],
            ylim=middle[1] + [reach, -reach],
        )
        yield figure


def _tracks(fit: Any) -> Iterator[Figure]:
    predicted = np.asarray(jax.vmap(fit.sensor.reading)(np.moveaxis(fit.meshes, -1, 1))[0])
    some = np.unique(np.linspace(0, fit.points.shape[-1] - 1, _MARKERS_DRAWN).astype(int))
    for axis, name in enumerate("xyz"):
        figure, axes = panel()
        for number, marker in enumerate(some):
            axes.plot(fit.times, fit.points[:, axis, marker], ".", color=f"C{number}", markersize=4)
            axes.plot(fit.times, predicted[:, axis, marker], color=f"C{number}", linewidth=1)
        axes.set(xlabel="time (s)", ylabel=f"{name} (m)")
        yield figure


def _residuals(fit: Fit) -> list[Figure]:
    (first, distance), (second, matched) = panel(HALF), panel(HALF)
    for axes, lines in ((distance, 1000 * fit.distances), (matched, 100 * fit.shares)):
        axes.plot(fit.times, lines.T, color=BLUE, alpha=0.25, linewidth=1)
        axes.plot(fit.times, lines[0], ".-", color=BLUE)
    distance.set(xlabel="time (s)", ylabel="distance (mm)", ylim=0)
    matched.axhline(100 * fit.needed, color="0.4", linestyle=":")
    matched.set(xlabel="time (s)", ylabel="matched (%)", ylim=(0, 103))
    return [first, second]

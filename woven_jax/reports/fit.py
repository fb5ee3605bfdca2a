"""Pictures of a fitted cloth over its recording, and of the distance between them in time."""

from typing import Any, NamedTuple

import jax
import numpy as np
from jaxtyping import Float
from matplotlib.figure import Figure

from woven_jax.geometry.camera import Camera
from woven_jax.reports.html import figure_uri
from woven_jax.reports.percept import BLUE, RED, side_by_side
from woven_jax.sensors.depth import depth_frames
from woven_jax.sensors.residuals import Sensor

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


def pictures_of(fit: Fit) -> dict[str, str | None]:
    overlay, video = _tracks, None
    if fit.camera and fit.depth is not None:
        predicted = depth_frames(fit.meshes, fit.camera)
        overlay, video = _over_frames, side_by_side(fit.depth, predicted, _VIEWS_PER_SECOND)
    return {
        "overlay": figure_uri(overlay(fit)),
        "residuals": figure_uri(_residuals(fit)),
        "video": video,
    }


def _over_frames(fit: Any) -> Figure:
    shown = np.unique(np.linspace(0, len(fit.times) - 1, _FRAMES_DRAWN).round().astype(int))
    figure = Figure(figsize=(9, 4.8), layout="constrained")
    _, rows, cols = np.nonzero(fit.depth > 0)
    middle, reach = (
        np.array([cols.min() + cols.max(), rows.min() + rows.max()]) / 2,
        0.55 * max(np.ptp(rows), np.ptp(cols)) + 2,
    )
    near, far = np.quantile(fit.depth[fit.depth > 0], [0.005, 0.995])
    for place, view in enumerate(shown, 1):
        axes = figure.add_subplot(2, _FRAMES_DRAWN // 2, place, xticks=[], yticks=[])
        depth = np.where(fit.depth[view] > 0, fit.depth[view], np.nan)
        axes.imshow(depth, "viridis_r", vmin=near, vmax=far)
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
    return figure


def _tracks(fit: Any) -> Figure:
    figure = Figure(figsize=(9, 5.5), layout="constrained")
    predicted = np.asarray(jax.vmap(fit.sensor.reading)(np.moveaxis(fit.meshes, -1, 1))[0])
    some = np.unique(np.linspace(0, fit.points.shape[-1] - 1, _MARKERS_DRAWN).astype(int))
    for axis, axes in enumerate(figure.subplots(3, sharex=True)):
        for number, marker in enumerate(some):
            axes.plot(fit.times, fit.points[:, axis, marker], ".", color=f"C{number}", markersize=4)
            axes.plot(fit.times, predicted[:, axis, marker], color=f"C{number}", linewidth=1)
        axes.set(ylabel=f"{'xyz'[axis]} (m)")
    axes.set(xlabel="time (s)")
    return figure


def _residuals(fit: Fit) -> Figure:
    figure = Figure(figsize=(9, 4), layout="constrained")
    above, below = figure.subplots(2, sharex=True)
    for axes, lines in ((above, 1000 * fit.distances), (below, 100 * fit.shares)):
        axes.plot(fit.times, lines.T, color=BLUE, alpha=0.25, linewidth=1)
        axes.plot(fit.times, lines[0], ".-", color=BLUE)
    above.set(ylabel="distance (mm)", ylim=0)
    below.axhline(100 * fit.needed, color="0.4", linestyle=":")
    below.set(xlabel="time (s)", ylabel="matched (%)", ylim=(0, 103))
    return figure

"""The report on a cloth posterior."""

from collections.abc import Iterable, Mapping
from itertools import combinations
from pathlib import Path

import matplotlib as mpl
import numpy as np
import pandas as pd
import xarray as xr
from matplotlib.figure import Figure

from woven_jax.files.recordings.depth.recording import Clip
from woven_jax.reports.html import figure_uri, write_report
from woven_jax.reports.video import video_uri
from woven_jax.sensors.depth_field import FRAMES_PER_FIELD

BLUE, RED = "#2f6db5", "#c8402f"
_NOTHING, _UNOBSERVED = (255, 255, 255), (200, 200, 200)


def write_cloth_report(
    path: Path | str,
    tree: xr.DataTree,
    summary: pd.DataFrame,
    scenes: Mapping[str, float],
    observed: Clip,
    imagined: Iterable[np.ndarray],
    truth: Mapping[str, float],
    overwrite: bool,
) -> None:
    names = list(summary["parameter"])
    particles = tree["particles"].to_dataset()
    write_report(
        "cloth.html",
        path,
        overwrite,
        summary=summary.assign(simulated=summary["parameter"].map(truth)) if truth else summary,
        scenes=scenes,
        sizes=particles.sizes,
        pooled_ess=tree["posterior"].attrs["pooled_ess"],
        chain_ess=float(particles["ess"].median()),
        failed=int(particles["failed"].sum()),
        evidence=particles["log_evidence"].astype(float).sum("step").values,
        video=side_by_side(observed, imagined, 30),
        traces=figure_uri(_traces(particles, names, truth)),
        joint=figure_uri(_joint(tree["posterior"].to_dataset(), names, truth)),
        has_truth=bool(truth),
    )


def side_by_side(observed: Clip, imagined: Iterable[np.ndarray], frame_rate: float) -> str:
    near, far = np.quantile(observed[observed > 0][::7], [0.005, 0.995]).tolist()
    palette = mpl.colormaps["viridis_r"](np.arange(256), bytes=True)[:, :3]
    palette = np.vstack([palette, np.array([_NOTHING, _UNOBSERVED], np.uint8)])
    # Video keeps colour at half the resolution, which would smear a small image.
    zoom = max(1, 270 // max(observed.shape[1:]))

    def picture(depth: np.ndarray) -> np.ndarray:
        shade = np.clip((depth - near) * (255 / max(far - near, 1e-3)), 0, 255)
        index = np.where(depth > 0, shade, np.where(depth == 0, 256, 257)).astype(np.int16)
        return palette.take(index.repeat(zoom, 0).repeat(zoom, 1), 0)

    pairs = zip(observed, imagined, strict=True)
    return video_uri((picture(np.hstack(pair)) for pair in pairs), frame_rate)


def _traces(particles: xr.Dataset, names: list[str], truth: Mapping[str, float]) -> Figure:
    figure = Figure(figsize=(9, 3), layout="constrained")
    frames = FRAMES_PER_FIELD * (1 + np.arange(particles.sizes["step"]))
    for axes, name in zip(figure.subplots(1, len(names)), names, strict=True):
        means = (particles[name] * np.exp(particles["log_weight"])).sum("particle").values
        axes.plot(frames, means[:64].T, color=BLUE, alpha=0.25, linewidth=0.8)
        axes.plot(frames, means.mean(0), color="black", linewidth=2)
        if name in truth:
            axes.axhline(truth[name], color=RED, linestyle="--")
        axes.set(
            xlabel="frame",
            title=name.replace("_", " "),
            yscale="log" if name == "stiffness" else "linear",
        )
    return figure


def _joint(posterior: xr.Dataset, names: list[str], truth: Mapping[str, float]) -> Figure:
    pairs = list(combinations(names, 2))
    figure = Figure(figsize=(3 * len(pairs) + (len(pairs) == 1), 3), layout="constrained")
    draws = posterior[names].to_dataframe().value_counts().reset_index()
    for axes, (x, y) in zip(figure.subplots(1, len(pairs), squeeze=False)[0], pairs, strict=True):
        sizes = 8 + 50 * draws["count"] / draws["count"].max()
        axes.scatter(draws[x], draws[y], sizes, BLUE, alpha=0.55, linewidths=0)
        if truth:
            axes.plot(truth[x], truth[y], "+", color=RED, markersize=14, markeredgewidth=2)
        axes.set(xlabel=x.replace("_", " "), ylabel=y.replace("_", " "))
        axes.ticklabel_format(useOffset=False)
    return figure

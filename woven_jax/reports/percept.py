"""The report on what Woven, the model of a person, saw in a clip."""

from collections.abc import Iterable, Mapping
from itertools import combinations
from pathlib import Path

import numpy as np
import pandas as pd
import xarray as xr
from matplotlib.figure import Figure

from woven_jax.files.recordings.depth.recording import Clip
from woven_jax.reports.depth_video import side_by_side
from woven_jax.reports.figures import BLUE, RED, embed, panel, tick_log_axis
from woven_jax.reports.html import write_report
from woven_jax.reports.quantities import label, meanings
from woven_jax.sensors.depth_field import FRAMES_PER_FIELD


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
    particles, posterior = tree["particles"].to_dataset(), tree["posterior"].to_dataset()
    table = summary.assign(simulated=summary["parameter"].map(truth)) if truth else summary
    write_report(
        "percept.html",
        path,
        overwrite,
        medians=summary.set_index("parameter")["median"],
        summary=table.assign(parameter=list(map(label, names))),
        quantities=meanings(names),
        scenes=scenes,
        sizes=particles.sizes,
        pooled_ess=posterior.attrs["pooled_ess"],
        chain_ess=float(particles["ess"].median()),
        failed=int(particles["failed"].sum()),
        evidence=particles["log_evidence"].astype(float).sum("step").values,
        video=side_by_side(observed, imagined, 30),
        traces=[embed(_trace(particles, name, truth)) for name in names],
        joint=[embed(_joint(posterior, *pair, truth)) for pair in combinations(names, 2)],
        has_truth=bool(truth),
    )


def _trace(particles: xr.Dataset, name: str, truth: Mapping[str, float]) -> Figure:
    figure, axes = panel()
    frames = FRAMES_PER_FIELD * (1 + np.arange(particles.sizes["step"]))
    means = (particles[name] * np.exp(particles["log_weight"])).sum("particle").values
    axes.plot(frames, means[:64].T, color=BLUE, alpha=0.25, linewidth=0.8)
    axes.plot(frames, means.mean(0), ".-", color="black", linewidth=2)
    if name in truth:
        axes.axhline(truth[name], color=RED, linestyle="--")
    axes.set(xlabel="frame", ylabel=label(name))
    if name == "stiffness":
        axes.set_yscale("log")
        tick_log_axis(axes.yaxis)
    return figure


def _joint(posterior: xr.Dataset, x: str, y: str, truth: Mapping[str, float]) -> Figure:
    figure, axes = panel()
    draws = posterior[[x, y]].to_dataframe().value_counts().reset_index()
    sizes = 8 + 50 * draws["count"] / draws["count"].max()
    axes.scatter(draws[x], draws[y], sizes, BLUE, alpha=0.55, linewidths=0)
    if x in truth and y in truth:
        axes.plot(truth[x], truth[y], "+", color=RED, markersize=14, markeredgewidth=2)
    axes.set(xlabel=label(x), ylabel=label(y))
    axes.ticklabel_format(useOffset=False)
    return figure

"""The report on a calibrated posterior."""

from collections.abc import Mapping
from itertools import combinations
from pathlib import Path

import numpy as np
import pandas as pd
import xarray as xr
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, MaxNLocator, NullFormatter

from woven_jax.files.cloth_report import BLUE, RED, side_by_side
from woven_jax.files.html import figure_uri, write_report

_COLUMNS, _MARKERS_DRAWN, _VIEWS_PER_SECOND = 3, 12, 10


def write_measurement_report(
    path: Path | str,
    tree: xr.DataTree,
    summary: pd.DataFrame,
    r_hat: Mapping[str, float],
    matched: pd.DataFrame,
    enough: float,
    seen_and_predicted: tuple[np.ndarray, np.ndarray],
    are_markers: bool,
    truth: Mapping[str, float],
    overwrite: bool,
) -> None:
    """`matched` has a row for each view's time, and a column for each predictive draw."""
    posterior, prior = tree["posterior"].to_dataset(), tree["prior"].to_dataset()
    names = posterior.attrs["unknowns"].split()
    table = summary.assign(**{"R-hat": summary["parameter"].map(r_hat)})
    write_report(
        "measurement.html",
        path,
        overwrite,
        facts=posterior.attrs,
        summary=table.assign(simulated=table["parameter"].map(truth)) if truth else table,
        runs=tree["sample_stats"].to_dataset().to_dataframe().reset_index(),
        marginals=figure_uri(_marginals(posterior, prior, names, truth)),
        joint=figure_uri(_joint(posterior, names, truth)) if len(names) > 1 else None,
        check=figure_uri(_check(matched, enough)),
        tracks=figure_uri(_tracks(matched.index, *seen_and_predicted)) if are_markers else None,
        video=None if are_markers else side_by_side(*seen_and_predicted, _VIEWS_PER_SECOND),
        has_truth=bool(truth),
    )


def _panels(count: int) -> tuple[Figure, list]:
    rows, columns = -(-count // _COLUMNS), min(count, _COLUMNS)
    figure = Figure(figsize=(3 * columns, 2.6 * rows), layout="constrained")
    return figure, [figure.add_subplot(rows, columns, 1 + index) for index in range(count)]


def _marginals(
    posterior: xr.Dataset, prior: xr.Dataset, names: list[str], truth: Mapping[str, float]
) -> Figure:
    figure, panels = _panels(len(names))
    for axes, name in zip(panels, names, strict=True):
        edges = np.geomspace(float(prior[name].min()), float(prior[name].max()), 41)
        axes.stairs([1 / 40], edges[[0, -1]], fill=True, color="0.85")
        for draws in posterior[name].values:
            axes.stairs(np.histogram(draws, edges)[0] / len(draws), edges, color=BLUE)
        if name in truth:
            axes.axvline(truth[name], color=RED, linestyle="--")
        axes.set(xscale="log", yticks=[], xlabel=_label(posterior[name]))
        _tick_sparsely(axes.xaxis)
    return figure


def _joint(posterior: xr.Dataset, names: list[str], truth: Mapping[str, float]) -> Figure:
    pairs = list(combinations(names, 2))
    figure, panels = _panels(len(pairs))
    for axes, (x, y) in zip(panels, pairs, strict=True):
        axes.loglog(posterior[x].values.T, posterior[y].values.T, ".", color=BLUE, ms=3, alpha=0.3)
        if x in truth and y in truth:
            axes.plot(truth[x], truth[y], "+", color=RED, markersize=14, markeredgewidth=2)
        axes.set(xlabel=_label(posterior[x]), ylabel=_label(posterior[y]))
        _tick_sparsely(axes.xaxis)
        _tick_sparsely(axes.yaxis)
    return figure


def _tick_sparsely(axis: Axis) -> None:
    """Matplotlib's own labels overlap on a log axis that spans little."""
    low, high = axis.get_view_interval()
    steps = [1] if high > 30 * low else [1, 2, 5]
    axis.set_major_locator(LogLocator(subs=steps) if high > 5 * low else MaxNLocator(4))
    axis.set_major_formatter("{x:.3g}")
    axis.set_minor_formatter(NullFormatter())


def _check(matched: pd.DataFrame, enough: float) -> Figure:
    figure = Figure(figsize=(9, 2.6), layout="constrained")
    axes = figure.add_subplot(xlabel="time (s)", ylabel="share matched", ylim=(0, 1.02))
    axes.plot(matched.index, matched.to_numpy(), ".-", color=BLUE, alpha=0.4, linewidth=1)
    axes.axhline(enough, color="0.4", linestyle=":")
    return figure


def _tracks(times: pd.Index, seen: np.ndarray, predicted: np.ndarray) -> Figure:
    figure, panels = _panels(3)
    some = slice(None, None, -(-seen.shape[-1] // _MARKERS_DRAWN))
    for axis, axes in enumerate(panels):
        axes.plot(times, seen[:, axis, some], ".", color="black", markersize=2)
        axes.plot(times, predicted[:, axis, some], color=BLUE, linewidth=1)
        axes.set(xlabel="time (s)", ylabel=f"{'xyz'[axis]} (m)")
    return figure


def _label(variable: xr.DataArray) -> str:
    unit = variable.attrs["units"]
    return str(variable.name).replace("_", " ") + (f" ({unit})" if unit else "")

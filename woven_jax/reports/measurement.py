"""The report on a calibrated posterior."""

from collections.abc import Mapping, Sequence
from itertools import combinations
from pathlib import Path

import numpy as np
import pandas as pd
import xarray as xr
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, MaxNLocator, NullFormatter

from woven_jax.reports.fit import Fit, pictures_of
from woven_jax.reports.html import figure_uri, write_report
from woven_jax.reports.percept import BLUE, RED

_COLUMNS = 3


def write_measurement_report(
    path: Path | str,
    tree: xr.DataTree,
    summary: pd.DataFrame,
    r_hat: Mapping[str, float],
    fits: Sequence[Fit],
    truth: Mapping[str, float],
    overwrite: bool,
) -> None:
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
        takes=[pictures_of(fit) for fit in fits],
        set_up=_set_up(tree["set_up"].to_dataset()),
        has_truth=bool(truth),
    )


def _set_up(draws: xr.Dataset) -> pd.DataFrame:
    rows = [
        (
            str(name).replace("_", " "),
            *np.quantile(values, [0.5, 0.05, 0.95]).tolist(),
            values.units,
        )
        for name, values in draws.items()
    ]
    return pd.DataFrame(rows, columns=["correction to", "median", "5%", "95%", "unit"])


def _panels(count: int) -> tuple[Figure, list]:
    rows, columns = -(-count // _COLUMNS), min(count, _COLUMNS)
    figure = Figure(figsize=(3 * columns, 2.6 * rows), layout="constrained")
    return figure, [figure.add_subplot(rows, columns, 1 + index) for index in range(count)]


def _marginals(
    posterior: xr.Dataset, prior: xr.Dataset, names: list[str], truth: Mapping[str, float]
) -> Figure:
    figure, panels = _panels(len(names))
    for axes, name in zip(panels, names, strict=True):
        both = np.append(prior[name], posterior[name])
        edges = np.geomspace(both.min(), both.max(), 41)
        before = np.histogram(prior[name], edges)[0] / prior[name].size
        axes.stairs(before, edges, fill=True, color="0.85")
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


def _label(variable: xr.DataArray) -> str:
    unit = variable.attrs["units"]
    return str(variable.name).replace("_", " ") + (f" ({unit})" if unit else "")

"""The report on a calibrated posterior."""

from collections.abc import Mapping, Sequence
from itertools import combinations
from pathlib import Path

import numpy as np
import pandas as pd
import xarray as xr
from matplotlib.figure import Figure

from woven_jax.reports.figures import BLUE, RED, embed, panel, tick_log_axis
from woven_jax.reports.fit import Fit, pictures_of
from woven_jax.reports.html import listed, number, write_report
from woven_jax.reports.quantities import label, meanings, unit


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
    unknowns, names = posterior.attrs["unknowns"].split(), summary["parameter"]
    extras = {"R-hat": names.map(r_hat), "simulated": names.map(truth)}
    table = summary.drop(columns="unit").assign(parameter=names.map(label), **extras)
    write_report(
        "measurement.html",
        path,
        overwrite,
        facts=posterior.attrs,
        findings=None if posterior.attrs["faults"] else findings(summary[names.isin(unknowns)]),
        summary=table.dropna(axis=1, how="all"),
        quantities=meanings(names),
        runs=tree["sample_stats"].to_dataset().to_dataframe().reset_index(),
        marginals=[embed(_marginal(posterior[name], prior[name], truth)) for name in unknowns],
        joint=[embed(_joint(posterior, *pair, truth)) for pair in combinations(unknowns, 2)],
        takes=[pictures_of(fit) for fit in fits],
        set_up=_set_up(tree["set_up"].to_dataset()),
        has_truth=bool(truth),
    )


def findings(summary: pd.DataFrame) -> str:
    """What the recording found. An end that the prior set is no finding, so it is left out."""
    found, vague = [], []
    for row in summary.to_dict("records"):
        name, scale = row["parameter"].replace("_", " "), unit(row["parameter"])
        low, median, high = (number(row[column]) for column in ("5%", "median", "95%"))
        scale = f"on the {scale}" if scale.endswith("scale") else scale.removeprefix("coefficient")
        match row["verdict"]:
            case "determined":
                value = f"{median} {scale}".strip()
                found.append(f"{name} is {value} (90% interval {low} to {high})")
            case "upper bound only":
                found.append(f"{name} is at most {high} {scale}".strip())
            case "lower bound only":
                found.append(f"{name} is at least {low} {scale}".strip())
            case _:
                vague.append(name)
    clauses = [listed(found)] if found else []
    if vague:
        clauses.append(f"{listed(vague)} {'are' if vague[1:] else 'is'} not determined")
    return "; ".join(clauses)


def _marginal(posterior: xr.DataArray, prior: xr.DataArray, truth: Mapping[str, float]) -> Figure:
    figure, axes = panel()
    name, both = str(posterior.name), np.append(prior, posterior)
    edges = np.geomspace(both.min(), both.max(), 41)
    axes.stairs(100 * np.histogram(prior, edges)[0] / prior.size, edges, fill=True, color="0.8")
    for draws in posterior.values:
        axes.stairs(100 * np.histogram(draws, edges)[0] / len(draws), edges, color=BLUE)
    if name in truth:
        axes.axvline(truth[name], color=RED, linestyle="--")
    axes.set(xscale="log", xlabel=label(name), ylabel="draws (%)")
    low, high = map(number, np.quantile(prior, [0.05, 0.95]))
    axes.set_title(f"90% of prior: {low} to {high}", fontsize=9)
    tick_log_axis(axes.xaxis)
    return figure


def _joint(posterior: xr.Dataset, x: str, y: str, truth: Mapping[str, float]) -> Figure:
    figure, axes = panel()
    axes.loglog(posterior[x].values.T, posterior[y].values.T, ".", color=BLUE, ms=4, alpha=0.4)
    if x in truth and y in truth:
        axes.plot(truth[x], truth[y], "+", color=RED, markersize=14, markeredgewidth=2)
    axes.set(xlabel=label(x), ylabel=label(y))
    tick_log_axis(axes.xaxis)
    tick_log_axis(axes.yaxis)
    return figure


def _set_up(draws: xr.Dataset) -> pd.DataFrame:
    rows = [
        (f"{name} ({values.units})".replace("_", " "), float(values.median()))
        for name, values in draws.items()
    ]
    table = pd.DataFrame(rows, columns=["correction to", "median"])
    return table.replace(r"^take (\d+)", r"recording \1,", regex=True)

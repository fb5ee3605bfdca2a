"""Figs. 3 to 5 of the paper."""

from collections.abc import Collection, Mapping, Sequence
from itertools import cycle

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from woven_jax.reports.rigid_drawing import CONTACT, draw_view
from woven_jax.reports.studies.rigid_labels import (
    ALL_BUT_ONE,
    LABELS,
    MEAN,
    PUBLISHED,
    SHUFFLED,
    family,
    label,
)
from woven_jax.rigid import zone
from woven_jax.rigid.scene import Scene

_COLOURS = {
    "people": "#2b2f36",
    "engine": "#1f5fbf",
    "engine" + ALL_BUT_ONE: "#7fb0f0",
    "replay": "#4fa37a",
    "ground_truth": "#e0a100",
    "chance": "#9aa3b0",
}
_RIVALS = ("#c8502e", "#e88fb4", "#8c5a2b", "#27b5c4", "#9bb82e", "#7d1f4e")
_PUBLISHED, _INTERVAL, _PALE = "#8d62ad", "#4b5260", 0.4
_TITLES = {
    "proportion_correct": "Proportion correct",
    "r": "r with people (people: noise ceiling)",
    "distance_to_people": "Normalised distance to people (people: split half)",
    "grid_metres_to_truth": "Grid distance to the truth (m)",
    "grid_distance_to_truth": "Normalised grid distance to the truth",
    "grid_distance_to_people": "Normalised grid distance to people",
}
_PANELS_PER_ROW = 6  # in Fig. 5


def by_scenario(
    summary: pd.DataFrame, observers: Sequence[str], undecided: Collection[str] = ()
) -> Figure:
    """Fig. 3. Where people's answers are missing, the panels compare with the truth."""
    have = set(summary.query("observer == 'engine'")["measure"])
    measures = [
        "r" if "r" in have else "proportion_correct",
        "distance_to_people" if "distance_to_people" in have else "grid_metres_to_truth",
    ]
    rivals = [name for name in observers if name not in _COLOURS]
    colours = _COLOURS | dict(zip(rivals, cycle(_RIVALS)))
    figure = Figure(figsize=(11, 6.8), layout="constrained")
    for axes, letter, measure in zip(figure.subplots(2), "AB", measures, strict=True):
        rows = summary[(summary["measure"] == measure) & summary["observer"].isin(observers)]
        scenarios = [*sorted(set(rows["scenario"]) - {MEAN}), MEAN]
        shown = [name for name in colours if name in set(rows["observer"])]
        for place, name in enumerate(shown):
            width = 0.84 / len(shown)
            own = rows[rows["observer"] == name].set_index("scenario").reindex(scenarios)
            places = np.arange(len(scenarios)) + (place + 0.5) * width - 0.42
            key = f" {label(name, undecided)}"
            axes.bar(places, own["value"], width, color=colours[name], label=key)
            axes.vlines(places, own["low"], own["high"], color=_INTERVAL, linewidth=0.8)
        if measure == "r":
            chance = rows.query("observer == 'engine'").set_index("scenario")["chance"]
            sides = np.arange(len(scenarios)) + np.array([[-0.45], [0.45]])
            axes.hlines(chance.reindex(scenarios), *sides, "k", ":", label=" Chance level")
        axes.set_xticks(range(len(scenarios)), scenarios)
        _finish(axes, letter, measure)
        if shown:
            axes.legend(loc="upper left", bbox_to_anchor=(1, 1), frameon=False, fontsize=9)
    return figure


def by_observer(summary: pd.DataFrame, undecided: Collection[str] = ()) -> Figure:
    """Fig. 4: a row for each model, with a bar for each regime."""
    means = summary[summary["scenario"] == MEAN]
    wanted = ["proportion_correct", "r", "grid_metres_to_truth", "grid_distance_to_truth"]
    if "distance_to_people" in set(means["measure"]):
        wanted[2:] = ["grid_distance_to_truth", "grid_distance_to_people"]
    present = dict.fromkeys(map(family, means["observer"]))
    models = [name for name in LABELS if name in present] + [n for n in present if n not in LABELS]
    figure = Figure(figsize=(14, 1.6 + 0.34 * len(models)), layout="constrained")
    panels = figure.subplots(1, 4, sharey=True)
    for axes, letter, measure in zip(panels, "ABCD", wanted, strict=True):
        rows = means[means["measure"] == measure].set_index("observer")
        for place, name in enumerate(models):
            _model_row(axes, place, name, rows)
        _finish(axes, letter, measure)
    panels[0].axvline(0.5, color=_INTERVAL, linewidth=0.8, linestyle=":")
    names = [label(name, undecided) for name in models]
    panels[0].set_yticks(range(len(models)), names, fontsize=9, parse_math=False)
    panels[0].set_ylim(len(models) - 0.4, -0.6)
    keys = [
        Patch(color=_INTERVAL, label="Trained on all scenarios"),
        Patch(color=_INTERVAL, alpha=_PALE, label="On all but the one tested"),
        Line2D([], [], color="k", marker="x", linestyle="", label="With shuffled labels"),
        Line2D([], [], color=_INTERVAL, linewidth=1, label="95% interval"),
        Line2D([], [], color="k", linewidth=1, linestyle=":", label="Chance level"),
    ]
    figure.legend(handles=keys, loc="outside lower center", ncols=5, frameon=False, fontsize=9)
    return figure


def where_examples(
    scenes: Mapping[str, Scene],
    answers: Mapping[str, Mapping[str, zone.Points]],
    distances: pd.DataFrame,
    observers: Sequence[str],
    grid: int,
) -> Figure:
    """Fig. 5: in each of two scenarios, the trial in which the engine's error is the median."""
    own = distances.query("observer == 'engine' and points > 0")
    own = own.reindex(columns=["trial", "metres_to_truth"])
    own = own.dropna().sort_values("metres_to_truth")
    own["scenario"] = [scenes[name].scenario for name in own["trial"]]
    groups = sorted((group for _, group in own.groupby("scenario")), key=len, reverse=True)
    names = [group["trial"].iloc[len(group) // 2] for group in groups[:2]]
    shown = [name for name in observers if name in answers and name != "ground_truth"]
    rows = -(-len(shown) // _PANELS_PER_ROW)
    columns = -(-len(shown) // rows)
    figure = Figure(figsize=(3 * columns, 3.2 * max(rows * len(names), 1)), layout="constrained")
    if not names:
        figure.text(0.5, 0.5, "No trial has a contact", ha="center")
    for number, name in enumerate(names):
        scene, truth = scenes[name], answers["ground_truth"][name]
        for place, observer in enumerate(shown, start=1 + number * rows * columns):
            axes = figure.add_subplot(rows * len(names), columns, place)
            points = answers[observer][name]
            _draw_points(axes, scene, points, truth, grid)
            title = f"{label(observer)}: {scene.scenario if len(points) else 'no points'}"
            axes.set_title(title, fontsize=10)
    return figure


def _model_row(axes: Axes, place: int, model: str, rows: pd.DataFrame) -> None:
    colour = _COLOURS.get(model, _PUBLISHED if model.startswith(PUBLISHED) else _RIVALS[0])
    bars = [(n, a) for n, a in ((model, 1), (model + ALL_BUT_ONE, _PALE)) if n in rows.index]
    for number, (name, alpha) in enumerate(bars):
        row, level = rows.loc[name], place + 0.38 * (number - (len(bars) - 1) / 2)
        axes.barh(level, row["value"], 0.38, color=colour, alpha=alpha, linewidth=0)
        axes.hlines(level, row["low"], row["high"], color=_INTERVAL, linewidth=1)
        axes.vlines(row["chance"], level - 0.19, level + 0.19, "k", ":", linewidth=1)
    if model + SHUFFLED in rows.index:
        axes.plot(rows["value"][model + SHUFFLED], place, "kx", markersize=5)


def _draw_points(
    axes: Axes, scene: Scene, points: zone.Points, truth: zone.Points, grid: int
) -> None:
    draw_view(axes, scene)
    counts = np.bincount(zone.cells_of(scene, points, grid), minlength=grid**2)
    edges = np.linspace(-0.5, 0.5, grid + 1)
    shade = np.ma.masked_equal(counts, 0).reshape(grid, grid)
    axes.pcolormesh(edges, -edges, shade, cmap="Blues", vmin=0, alpha=0.7, zorder=2)
    x, y = zone.in_image(scene, points).T
    axes.scatter(x, y, s=4, color=CONTACT, zorder=3)
    x, y = zone.in_image(scene, truth)[0]
    axes.scatter(x, y, s=130, marker="*", color="gold", edgecolor="k", zorder=4)


def _finish(axes: Axes, letter: str, measure: str) -> None:
    axes.set_title(f"{letter}. {_TITLES[measure]}", loc="left", fontsize=10)
    axes.spines[["top", "right"]].set_visible(False)
    if not axes.patches:
        axes.text(0.5, 0.5, "No data", ha="center", transform=axes.transAxes)

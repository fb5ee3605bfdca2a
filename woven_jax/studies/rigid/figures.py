"""Figs. 3 to 5 of the paper."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from woven_jax.files.rigid_drawing import CONTACT, draw_view
from woven_jax.rigid.camera import project
from woven_jax.studies.rigid import where
from woven_jax.studies.rigid.summary import MEAN, Answers
from woven_jax.studies.rigid.trials import Trials

_STYLES = {
    "people": ("People", "#2b2f36"),
    "engine": ("Engine, all", "#1f5fbf"),
    "engine_all_but_one": ("Engine, all but one", "#7fb0f0"),
    "replay": ("Replay, no noise", "#4fa37a"),
    "ground_truth": ("Ground truth", "#e0a100"),
    "chance": ("Chance", "#b4bcc8"),
}
_TITLES = {
    "accuracy": "Proportion correct",
    "r": "r with people (people: noise ceiling)",
    "metres_to_truth": "Distance to the true point (m)",
    "distance_to_truth": "Normalised distance to the true point",
    "distance_to_people": "Normalised distance to people (people: split half)",
    "grid_metres_to_truth": "Grid distance to the true point (m)",
    "grid_distance_to_truth": "Normalised grid distance to the true point",
    "grid_distance_to_people": "Normalised grid distance to people",
}


def by_scenario(summary: pd.DataFrame) -> Figure:
    """Fig. 3. Where people's answers are missing, the panels compare with the truth."""
    have = set(summary["measure"])
    measures = [
        "r" if "r" in have else "accuracy",
        "distance_to_people" if "distance_to_people" in have else "metres_to_truth",
    ]
    figure = Figure(figsize=(9, 6.8), layout="constrained")
    for axes, letter, measure in zip(figure.subplots(2), "AB", measures, strict=True):
        rows = summary[summary["measure"] == measure]
        scenarios = [*sorted(set(rows["scenario"]) - {MEAN}), MEAN]
        observers = [name for name in _STYLES if name in set(rows["observer"])]
        for place, name in enumerate(observers):
            width = 0.84 / len(observers)
            own = rows[rows["observer"] == name].set_index("scenario").reindex(scenarios)
            _bars(axes, np.arange(len(scenarios)) + (place + 0.5) * width - 0.42, own, name, width)
        axes.set_xticks(range(len(scenarios)), scenarios)
        axes.set_title(f"{letter}. {_TITLES[measure]}", loc="left", fontsize=11)
        if observers:
            axes.legend(loc="upper left", bbox_to_anchor=(1, 1), frameon=False, fontsize=9)
    return figure


def by_observer(summary: pd.DataFrame, networks: pd.DataFrame | None) -> Figure:
    """Fig. 4, with Physion's published networks in place of the paper's if there is a table."""
    means = summary[summary["scenario"] == MEAN]
    wanted = ["accuracy", "r", "grid_metres_to_truth", "distance_to_truth"]
    if "distance_to_people" in set(means["measure"]):
        wanted[2:] = ["grid_distance_to_truth", "grid_distance_to_people"]
    figure = Figure(figsize=(10, 7), layout="constrained")
    for axes, letter, measure in zip(figure.subplots(2, 2).flat, "ABCD", wanted, strict=True):
        rows = means[means["measure"] == measure].set_index("observer")
        observers = [name for name in _STYLES if name in rows.index]
        labels = [_STYLES[name][0] for name in observers]
        for place, name in enumerate(observers):
            _bars(axes, np.array([place]), rows.loc[[name]], name, 0.75)
        if networks is not None and measure in networks and observers:
            axes.bar(
                len(labels) + np.arange(len(networks)), networks[measure], 0.75, color="#c9a7d8"
            )
            labels += list(networks.index)
        axes.set_xticks(range(len(labels)), labels, rotation=50, ha="right", fontsize=8)
        axes.set_title(f"{letter}. {_TITLES[measure]}", loc="left", fontsize=11)
        if not observers:
            axes.text(0.5, 0.5, "No data", ha="center", transform=axes.transAxes)
    return figure


def where_examples(trials: Trials, answers: Answers, distances: pd.DataFrame, cells: int) -> Figure:
    """Fig. 5: in each of two scenarios, the trial whose error is the median."""
    own = distances[distances["observer"] == "engine"].reindex(
        columns=["trial", "distance_to_truth"]
    )
    own = own.dropna().sort_values("distance_to_truth").join(trials.table["scenario"], on="trial")
    groups = sorted((group for _, group in own.groupby("scenario")), key=len, reverse=True)
    names = [group["trial"].iloc[len(group) // 2] for group in groups[:2]]
    observers = [
        name for name in ("people", "engine", "engine_all_but_one") if name in answers.points
    ]
    figure = Figure(figsize=(3.8 * len(observers), 3.9 * max(len(names), 1)), layout="constrained")
    if not names:
        figure.text(0.5, 0.5, "No trial has enough contacts", ha="center")
        return figure
    for row, name in zip(
        figure.subplots(len(names), len(observers), squeeze=False), names, strict=True
    ):
        scene = trials.scenes[name]
        level = where.zone_bounds(scene)[1][1]
        truth = project(scene.camera, np.insert(answers.points["ground_truth"][name], 1, level, 1))
        for axes, observer in zip(row, observers, strict=True):
            draw_view(axes, scene)
            seen = project(scene.camera, np.insert(answers.points[observer][name], 1, level, 1))
            edges = np.linspace(-1, 1, cells + 1)
            x, y = np.nan_to_num(seen[:, :2].T, nan=2)
            counts = np.histogram2d(y, x, edges)[0]
            shade = np.ma.masked_equal(counts, 0)
            axes.pcolormesh(edges, edges, shade, cmap="Blues", vmin=0, alpha=0.7, zorder=2)
            axes.scatter(*seen[:, :2].T, s=6, color=CONTACT, zorder=3)
            axes.scatter(*truth[0, :2], s=130, marker="*", color="gold", edgecolor="k", zorder=4)
            axes.set_title(f"{_STYLES[observer][0]}: {scene.scenario}", fontsize=10)
    return figure


def _bars(axes: Axes, places: np.ndarray, rows: pd.DataFrame, observer: str, width: float) -> None:
    label, colour = _STYLES[observer]
    axes.bar(places, rows["value"], width, color=colour, label=label)
    axes.vlines(places, rows["low"], rows["high"], color="#6b7280", linewidth=1)
    axes.spines[["top", "right"]].set_visible(False)

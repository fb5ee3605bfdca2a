"""The paper's figures, from the study's tables."""

from collections.abc import Callable, Mapping
from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Ellipse
from scipy.spatial import procrustes

from woven_jax.files.scene_file import PAPER_SCENES
from woven_jax.studies.cloth.comparison import HUMAN, PUBLISHED, WOVEN
from woven_jax.studies.cloth.design import CELL, STIMULI, TASKS

Tables = Mapping[str, pd.DataFrame]

_SIDE_BY_SIDE = {HUMAN: "People", PUBLISHED + WOVEN: "Woven, published", WOVEN: "Woven, ours"}
_BLUE, _ORANGE, _GREY = "#2f6db5", "#e08a2e", "#555b66"


def read_tables(folder: Path | str) -> Tables:
    """The tables that `woven replicate study=cloth` wrote."""
    return {path.stem: pd.read_csv(path) for path in Path(folder).glob("*.csv")}


def cell_row(cells: pd.DataFrame, task: str, observer: str) -> pd.DataFrame | None:
    rows = _rows(cells, task, observer)
    return rows.set_index(CELL)[["accuracy"]].T if len(rows) else None


def stimuli(snapshots: np.ndarray) -> Figure:
    figure = Figure(figsize=(11, 6), layout="constrained")
    for axes, scene, images in zip(
        figure.subplots(2, 2).flat, PAPER_SCENES, snapshots, strict=True
    ):
        axes.imshow(np.vstack([np.hstack(list(row)) for row in images]))
        axes.set(title=scene, xticks=[])
        axes.set_yticks(
            images.shape[2] * np.array([0.5, 1.5]),
            ["softest", "stiffest"],
            rotation=90,
            va="center",
        )
    return figure


def inference(tables: Tables) -> Figure:
    figure = Figure(figsize=(11, 3.3), layout="constrained")
    joint, scores, recovery = figure.subplots(1, 3)
    estimates, example = tables["estimates"], tables["example_trial"]
    for row, colour in zip(example.itertuples(), (_GREY, _BLUE, _ORANGE), strict=True):
        chains = estimates[estimates["stimulus"] == row.stimulus]
        joint.scatter(
            "stiffness_estimate",
            "inverse_mass_estimate",
            14,
            colour,
            data=chains,
            label=f"{row.role}: {row.stimulus}",
        )
    joint.set(
        xlabel="stiffness", ylabel="inverse mass", title="Chains on one trial's videos", ylim=(0, 7)
    )
    joint.legend(fontsize=7)
    scores.bar(example["role"][1:], example["score"][1:], color=[_BLUE, _ORANGE])
    scores.axhline(0, color=_GREY, linewidth=0.8)
    scores.set(ylabel="log P(test | target) / P(test)", title="Its stiffness scores")
    estimates.pivot_table("stiffness_estimate", "stiffness", "scene").plot(
        ax=recovery, marker="o", logx=True
    )
    recovery.set(xlabel="true stiffness", ylabel="mean estimate", title="All 80 stimuli")
    return figure


def results(tables: Tables) -> Figure:
    figure = Figure(figsize=(14, 6), layout="constrained")
    for (scatter, *spaces, subsets), task in zip(figure.subplots(2, 5), TASKS, strict=True):
        human = cell_row(tables["cells"], task, HUMAN)
        for observer in (PUBLISHED + WOVEN, WOVEN):
            model = cell_row(tables["cells"], task, observer)
            if human is not None and model is not None:
                x, y = model.iloc[0].align(human.iloc[0])
                scatter.scatter(
                    x,
                    y,
                    12,
                    _colour(observer),
                    label=f"{_SIDE_BY_SIDE[observer]}: r = {x.corr(y):.2f}",
                )
        scatter.set(xlabel="model accuracy", ylabel="human accuracy", title=f"{task} task: cells")
        _legend_or_absent(scatter)
        for axes, observer in zip(spaces, _SIDE_BY_SIDE, strict=True):
            _space(axes, tables["embeddings"], task, observer)
        for observer, label in _SIDE_BY_SIDE.items():
            rows = (
                _rows(tables["scene_subsets"], task, observer)
                .set_index("excluded_scene")
                .reindex(PAPER_SCENES)
            )
            if rows["accuracy"].notna().any():
                subsets.errorbar(
                    PAPER_SCENES,
                    rows["accuracy"],
                    _errors(rows, "accuracy"),
                    fmt="o-",
                    color=_colour(observer),
                    label=label,
                )
        subsets.set(xlabel="scene left out", ylabel="accuracy", title="Scene subsets")
        _legend_or_absent(subsets)
    return figure


def comparison(tables: Tables) -> Figure:
    figure = Figure(figsize=(13, 6.5), layout="constrained")
    titles = {
        "accuracy": "accuracy",
        "cell_r": "cell r",
        "embedding_r": "embedding r",
        "trial_r": "trial-level r",
    }
    for row, task in zip(figure.subplots(2, 4, sharey="row"), TASKS, strict=True):
        for axes, (statistic, title) in zip(row, titles.items(), strict=True):
            _bars(axes, _rows(tables["summary"], task), statistic)
            axes.set_title(f"{task} task: {title}")
        row[0].axvline(0.5, color="black", linestyle=":")
    return figure


def wind(tables: Tables) -> Figure:
    figure = Figure(figsize=(11, 7), layout="constrained")
    ellipses, slopes = figure.subplots(2, 2)
    chains = tables["estimates"].dropna(subset="wind_estimate")
    for top, bottom, (task, (name, _)) in zip(ellipses, slopes, TASKS.items(), strict=True):
        pairs = np.stack([chains[f"{name}_estimate"] - chains[name], chains["wind_estimate"]])
        angle = tables["wind_ellipses"].set_index("property").at[name, "angle"]
        minor, major = 2 * np.sqrt(np.abs(np.linalg.eigvalsh(np.cov(pairs))))
        top.scatter(*pairs, 5, _BLUE, alpha=0.4, linewidths=0)
        for size in (1, 2):
            top.add_patch(
                Ellipse(
                    pairs.mean(1), size * major, size * minor, angle=angle, color=_BLUE, alpha=0.15
                )
            )
        top.set(
            xlabel=f"error in {name.replace('_', ' ')}",
            ylabel="inferred wind",
            title=f"major axis at {angle:.0f}°",
        )
        top.set_aspect("equal", "datalim")
        _bars(bottom, _rows(tables["wind_regression"], task), "slope_difference")
        bottom.set(title=f"{task} task", xlabel="slope without wind, minus slope with it")
    return figure


def tiles(tables: Tables) -> Figure:
    figure = Figure(figsize=(12, 7.5), layout="constrained")
    for row, task in zip(figure.subplots(2, 3), TASKS, strict=True):
        for axes, (observer, label) in zip(row, _SIDE_BY_SIDE.items(), strict=True):
            axes.set_title(f"{task} task: {label}")
            rows = _rows(tables["cells"], task, observer)
            if rows.empty:
                _legend_or_absent(axes)
                continue
            grid = rows.pivot(index="ireldiff", columns="reldiff", values="accuracy")
            axes.imshow(grid, cmap="RdBu", vmin=0, vmax=1, origin="lower", aspect="auto")
            for (y, x), value in np.ndenumerate(grid):
                ink = "white" if abs(value - 0.5) > 0.3 else "black"
                axes.text(x, y, f"{value:.2f}", ha="center", va="center", fontsize=7, color=ink)
            axes.set_xticks(range(grid.shape[1]), map("{:g}".format, grid.columns))
            axes.set_yticks(range(grid.shape[0]), map("{:g}".format, grid.index))
            axes.set(
                xlabel="match minus distractor (log4)",
                ylabel="other property favours the distractor",
            )
    return figure


FROM_TABLES: dict[str, Callable[[Tables], Figure]] = {
    "figure3": inference,
    "figure4": results,
    "figure5": comparison,
    "figure6": wind,
    "tiles": tiles,
}


def _rows(table: pd.DataFrame, task: str, observer: str | None = None) -> pd.DataFrame:
    return table[(table["task"] == task) & (observer is None or table["observer"] == observer)]


def _colour(observer: str) -> str:
    return (
        _GREY if observer.endswith(HUMAN) else _ORANGE if observer.startswith(PUBLISHED) else _BLUE
    )


def _errors(rows: pd.DataFrame, name: str) -> np.ndarray:
    middle, low, high = (
        rows.reindex(columns=[name, f"{name}_low", f"{name}_high"]).to_numpy(float).T
    )
    return np.maximum([middle - low, high - middle], 0)


def _bars(axes: Axes, rows: pd.DataFrame, name: str) -> None:
    rows = rows.iloc[::-1]
    values = rows.get(name, np.nan)
    colours = [_colour(observer) for observer in rows["observer"]]
    axes.barh(
        rows["observer"].str.replace("_", " "), values, color=colours, xerr=_errors(rows, name)
    )
    axes.axvline(0, color="black", linewidth=0.8)


def _space(axes: Axes, embeddings: pd.DataFrame, task: str, observer: str) -> None:
    points, human = (
        _rows(embeddings, task, name)[["x", "y"]].to_numpy() for name in (observer, HUMAN)
    )
    axes.set(title=_SIDE_BY_SIDE[observer], xticks=[], yticks=[])
    if not len(points):
        _legend_or_absent(axes)
        return
    points = procrustes(human, points)[1] if len(human) else points
    axes.scatter(
        points[:, 0],
        points[:, 1],
        12 / STIMULI["inverse_mass"],
        np.log(STIMULI["stiffness"]),
        cmap="viridis",
        alpha=0.85,
    )
    axes.set_aspect("equal", "datalim")


def _legend_or_absent(axes: Axes) -> None:
    if axes.get_legend_handles_labels()[0]:
        axes.legend(fontsize=7)
    else:
        axes.text(0.5, 0.5, "no data", ha="center", transform=axes.transAxes)

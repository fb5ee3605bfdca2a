"""The paper's figures, from the study's tables."""

from collections.abc import Callable, Mapping
from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Ellipse
from scipy.spatial import procrustes

from woven_jax.files.scenes.cloth import PAPER_SCENES
from woven_jax.reports.figures import BLUE
from woven_jax.reports.studies.cloth_labels import HUMAN, PUBLISHED, WOVEN, label

Tables = Mapping[str, pd.DataFrame]

_TASKS = ("stiffness", "mass")
_ORANGE, _GREY = "#e08a2e", "#555b66"


def read_tables(folder: Path | str) -> Tables:
    """The tables that `woven replicate study=cloth` wrote."""
    return {path.stem: pd.read_csv(path) for path in Path(folder).glob("*.csv")}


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
    estimates, example = tables["estimates"], tables["example_trial"]
    observers = estimates.groupby("observer", sort=False)
    figure, (joint, scores, *recoveries) = _panels(2 + len(observers), 4, (3.4, 3))
    for row, colour in zip(example.itertuples(), (_GREY, BLUE, _ORANGE), strict=True):
        chains = estimates[
            (estimates["observer"] == WOVEN) & (estimates["stimulus"] == row.stimulus)
        ]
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
    scores.bar(example["role"][1:], example["score"][1:], color=[BLUE, _ORANGE])
    scores.axhline(0, color=_GREY, linewidth=0.8)
    scores.set(ylabel="log P(test | target) / P(test)", title="Its stiffness scores")
    for axes, (observer, rows) in zip(recoveries, observers, strict=True):
        rows.pivot_table("stiffness_estimate", "stiffness", "scene").plot(
            ax=axes, marker="o", logx=True, legend=observer == WOVEN
        )
        axes.set(xlabel="true stiffness", ylabel="mean estimate", title=_label(str(observer)))
        # From zero, so that an observer whose estimates hardly vary looks flat.
        axes.set_ylim(min(0, axes.get_ylim()[0]), 1.05 * axes.get_ylim()[1])
    return figure


def results(tables: Tables) -> Figure:
    """A row for each observer: its cells against people's, its space, and its scene subsets."""
    observers = _observers(tables)
    figure = Figure(figsize=(14, 0.5 + 2.1 * len(observers)), layout="constrained")
    grid = figure.subplots(len(observers), 3 * len(_TASKS), squeeze=False)
    for row, observer in zip(grid, observers, strict=True):
        for (cells, space, subsets), task in zip(row.reshape(-1, 3), _TASKS, strict=True):
            _cells(cells, tables, task, observer)
            _space(space, tables, task, observer)
            _subsets(subsets, tables["scene_subsets"], task, observer)
            space.set_title(f"{_label(observer)}: {task}", fontsize=10)
    return figure


def epochs(tables: Tables) -> Figure:
    table = tables["epochs"]
    figure, (loss, *others) = _panels(4, 4, (3.4, 3))
    table.groupby("epoch")[["training_loss", "validation_loss"]].mean().plot(ax=loss, marker="o")
    loss.set(ylabel="mean squared error")
    loss.legend(["training loss", "validation loss"])
    loss.locator_params("x", integer=True)
    titles = {"estimate_truth_r": "r with the truth", "accuracy": "accuracy", "cell_r": "cell r"}
    for axes, (name, title) in zip(others, titles.items(), strict=True):
        axes.set(ylabel=title)
        if table[name].isna().all():
            _absent(axes)
            axes.set_yticks([])
            continue
        table.pivot(index="epoch", columns="task", values=name).plot(ax=axes, marker="o")
        axes.axvline(table["epoch"][table["dnn"]].iloc[0], color=_GREY, linestyle=":")
        axes.locator_params("x", integer=True)
    return figure


def comparison(tables: Tables) -> Figure:
    figure = Figure(figsize=(13, 9), layout="constrained")
    titles = {
        "accuracy": "accuracy",
        "cell_r": "cell r",
        "embedding_r": "embedding r",
        "trial_r": "trial-level r",
    }
    for row, task in zip(figure.subplots(2, 4, sharey="row"), _TASKS, strict=True):
        for axes, (statistic, title) in zip(row, titles.items(), strict=True):
            _bars(axes, _rows(tables["summary"], task), statistic)
            axes.set_title(f"{task} task: {title}")
        row[0].axvline(0.5, color="black", linestyle=":")
    return figure


def wind(tables: Tables) -> Figure:
    figure = Figure(figsize=(11, 8.5), layout="constrained")
    ellipses, slopes = figure.subplots(2, 2)
    chains = tables["estimates"].dropna(subset="wind_estimate")
    angles = tables["wind_ellipses"].set_index("property")["angle"].items()
    for top, bottom, task, (name, angle) in zip(ellipses, slopes, _TASKS, angles, strict=True):
        pairs = np.stack([chains[f"{name}_estimate"] - chains[name], chains["wind_estimate"]])
        minor, major = 2 * np.sqrt(np.abs(np.linalg.eigvalsh(np.cov(pairs))))
        top.scatter(*pairs, 10, BLUE, alpha=0.6, linewidths=0)
        for size in (1, 2):
            top.add_patch(
                Ellipse(
                    pairs.mean(1), size * major, size * minor, angle=angle, color=BLUE, alpha=0.15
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
    pairs = [(observer, task) for observer in _observers(tables) for task in _TASKS]
    figure, panels = _panels(len(pairs), 4, (3.6, 2.7))
    for axes, (observer, task) in zip(panels, pairs, strict=True):
        axes.set_title(f"{_label(observer)}: {task}", fontsize=10)
        rows = _rows(tables["cells"], task, observer)
        if rows.empty:
            _absent(axes)
            continue
        grid = rows.pivot(index="ireldiff", columns="reldiff", values="accuracy")
        axes.imshow(grid, cmap="RdBu", vmin=0, vmax=1, origin="lower", aspect="auto")
        for (y, x), value in np.ndenumerate(grid):
            ink = "white" if abs(value - 0.5) > 0.3 else "black"
            axes.text(x, y, f"{value:.2f}", ha="center", va="center", fontsize=6.5, color=ink)
        axes.set_xticks(range(grid.shape[1]), map("{:g}".format, grid.columns), fontsize=8)
        axes.set_yticks(range(grid.shape[0]), map("{:g}".format, grid.index), fontsize=8)
    figure.supxlabel("match minus distractor (log4)")
    figure.supylabel("other property favours the distractor")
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
        _GREY if observer.endswith(HUMAN) else _ORANGE if observer.startswith(PUBLISHED) else BLUE
    )


def _errors(rows: pd.DataFrame, name: str) -> np.ndarray:
    middle, low, high = (
        rows.reindex(columns=[name, f"{name}_low", f"{name}_high"]).to_numpy(float).T
    )
    return np.array([middle - low, high - middle])


def _bars(axes: Axes, rows: pd.DataFrame, name: str) -> None:
    rows = rows.iloc[::-1]
    values = rows.get(name, np.nan)
    colours = [_colour(observer) for observer in rows["observer"]]
    axes.barh(rows["observer"].map(_label), values, color=colours, xerr=_errors(rows, name))
    if f"{name}_chance" in rows:
        places = np.arange(len(rows))
        axes.vlines(rows[f"{name}_chance"], places - 0.5, places + 0.5, "black", ":")
    if np.all(pd.isna(values)):
        _absent(axes)
    else:
        axes.axvline(0, color="black", linewidth=0.8)


def _space(axes: Axes, tables: Tables, task: str, observer: str) -> None:
    points, human = (
        _rows(tables["embeddings"], task, name)[["x", "y"]].to_numpy() for name in (observer, HUMAN)
    )
    axes.set(xticks=[], yticks=[])
    if not len(points):
        _absent(axes)
        return
    points = procrustes(human, points)[1] if len(human) else points
    truth = tables["estimates"].drop_duplicates("stimulus")
    axes.scatter(
        points[:, 0],
        points[:, 1],
        12 / truth["inverse_mass"],
        np.log(truth["stiffness"]),
        cmap="viridis",
        alpha=0.85,
    )
    axes.set_aspect("equal", "datalim")


def _cells(axes: Axes, tables: Tables, task: str, observer: str) -> None:
    model, human = (
        _rows(tables["cells"], task, name).set_index(["reldiff", "ireldiff"])["accuracy"]
        for name in (observer, HUMAN)
    )
    if observer == HUMAN or model.empty or human.empty:
        axes.set_axis_off()
        if observer != HUMAN:
            _absent(axes)
        return
    x, y = model.align(human)
    axes.scatter(x, y, 10, _colour(observer))
    axes.set(xlabel="model accuracy", ylabel="human accuracy")
    chance = _rows(tables["summary"], task, observer)["cell_r_chance"].item()
    axes.set_title(f"cell r = {x.corr(y):.2f} (chance {chance:.2f})", fontsize=10)


def _subsets(axes: Axes, subsets: pd.DataFrame, task: str, observer: str) -> None:
    for name in dict.fromkeys([HUMAN, observer]):
        rows = _rows(subsets, task, name).set_index("excluded_scene").reindex(PAPER_SCENES)
        errors = _errors(rows, "accuracy")
        axes.errorbar(PAPER_SCENES, rows["accuracy"], errors, fmt="o-", color=_colour(name))
    axes.set(xlabel="scene left out", ylabel="accuracy")


def _panels(count: int, across: int, size: tuple[float, float]) -> tuple[Figure, list[Axes]]:
    down = -(-count // across)
    figure = Figure(figsize=(size[0] * across, size[1] * down), layout="constrained")
    return figure, [figure.add_subplot(down, across, 1 + index) for index in range(count)]


def _observers(tables: Tables) -> list[str]:
    """People and the published Woven, where they are known, and then every model that was run."""
    names = list(tables["cells"]["observer"].unique())
    first = [name for name in (HUMAN, PUBLISHED + WOVEN) if name in names]
    return first + [name for name in names if name != HUMAN and not name.startswith(PUBLISHED)]


def _label(observer: str) -> str:
    """Matplotlib would read text between dollar signs as a formula."""
    return label(observer).replace("$", r"\$")


def _absent(axes: Axes) -> None:
    axes.text(0.5, 0.5, "no data", ha="center", transform=axes.transAxes)
    axes.set_xticks([])

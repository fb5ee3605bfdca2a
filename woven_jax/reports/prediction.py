"""The page that `woven predict` writes."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from jaxtyping import Bool, Float
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from woven_jax.reports.figures import embed
from woven_jax.reports.html import write_report
from woven_jax.reports.rigid_drawing import draw_map, draw_paths, draw_pushes, draw_view
from woven_jax.rigid.scene import Scene

_HEADINGS = {
    "p_contact": "probability of contact",
    "contact_time": "time (s)",
    **{f"contact_{axis}": f"{axis} (m)" for axis in "xyz"},
}
_VIEW, _PLAN = (0.02, 0.02, 0.96, 0.9), (0.17, 0.12, 0.8, 0.8)


class Picture(NamedTuple):
    scene: Scene
    paths: Float[np.ndarray, "rollout frame 3"]
    touched: Bool[np.ndarray, " rollout"]
    points: Float[np.ndarray, "contact 3"]


def write_prediction_report(
    path: Path | str,
    table: pd.DataFrame,
    pictures: Sequence[Picture],
    settings: dict[str, Any],
    overwrite: bool = False,
) -> None:
    index = table[["trial", "scenario", *_HEADINGS, "diverged"]].rename(columns=_HEADINGS)
    write_report(
        "prediction.html",
        path,
        overwrite,
        index=index if table["diverged"].any() else index.drop(columns="diverged"),
        trials=table.set_index("trial").to_dict("index"),
        anchors={one.scene.name: f"trial-{place}" for place, one in enumerate(pictures, 1)},
        shown=[(one.scene, [embed(figure) for figure in _panels(one)]) for one in pictures],
        settings=settings,
    )


def picture_figure(picture: Picture) -> Figure:
    figure = Figure(figsize=(8.6, 4.1))
    left, right = figure.subfigures(1, 2, squeeze=False)[0]
    _draw(left.add_axes(_VIEW), right.add_axes(_PLAN), picture)
    return figure


def _panels(picture: Picture) -> list[Figure]:
    """The same, apart, so that a narrow page can stack them."""
    left, right = Figure(figsize=(4.3, 4.1)), Figure(figsize=(4.3, 4.1))
    _draw(left.add_axes(_VIEW), right.add_axes(_PLAN), picture)
    return [left, right]


def _draw(view: Axes, plan: Axes, picture: Picture) -> None:
    draw_view(view, picture.scene)
    draw_paths(view, picture.scene, picture.paths, picture.touched)
    draw_map(plan, picture.scene, picture.points)
    draw_pushes(view, plan, picture.scene)
    view.set_title("First frame and imagined paths", fontsize=10)
    plan.set_title("First contact, from above", fontsize=10)
    if not len(picture.points):
        style = {"facecolor": "white", "edgecolor": "0.6"}
        plan.text(0.5, 0.9, "No contact", ha="center", transform=plan.transAxes, bbox=style)

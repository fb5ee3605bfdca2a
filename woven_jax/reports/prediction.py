"""The page that `woven predict` writes."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from jaxtyping import Bool, Float
from matplotlib.figure import Figure

from woven_jax.reports.html import figure_uri, write_report
from woven_jax.reports.rigid_drawing import draw_map, draw_paths, draw_view
from woven_jax.rigid.scene import Scene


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
    rows = table.set_index("trial")
    images = {picture.scene.name: figure_uri(picture_figure(picture)) for picture in pictures}
    shown = [{"name": name, "row": rows.loc[name], "image": uri} for name, uri in images.items()]
    write_report("rigid.html", path, overwrite, predictions=table, shown=shown, settings=settings)


def picture_figure(picture: Picture) -> Figure:
    figure = Figure(figsize=(8.6, 4.1))
    view, plan = figure.add_axes((0.01, 0.03, 0.46, 0.9)), figure.add_axes((0.56, 0.13, 0.42, 0.8))
    draw_view(view, picture.scene)
    draw_paths(view, picture.scene, picture.paths, picture.touched)
    draw_map(plan, picture.scene, picture.points)
    view.set_title("First frame and imagined paths", fontsize=10)
    plan.set_title("First contact, from above", fontsize=10)
    return figure

"""The one way to save a figure, as a file or into a page."""

import io
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, MaxNLocator, NullFormatter

from woven_jax.reports.html import data_uri
from woven_jax.store.output import atomic

BLUE, RED = "#2f6db5", "#c8402f"
# In inches. Three or two fit across a page, and a phone shows either with its labels legible.
THIRD, HALF = (3.3, 2.8), (5.0, 2.8)
_DPI = 130


class Image(NamedTuple):
    uri: str
    inches: float  # wide


def panel(size: tuple[float, float] = THIRD) -> tuple[Figure, Axes]:
    """A plot with a figure to itself, so that a narrow page can stack it."""
    figure = Figure(figsize=size, layout="constrained")
    return figure, figure.add_subplot()


def tick_log_axis(axis: Axis) -> None:
    """Three or more plain labels. Matplotlib's own overlap, or are too few to read a value by."""
    low, high = axis.get_view_interval()
    choices = [*(LogLocator(subs=subs) for subs in ([1], [1, 3], [1, 2, 5])), MaxNLocator(4)]
    for locator in choices:
        ticks = [tick for tick in locator.tick_values(low, high) if low <= tick <= high]
        if len(ticks) >= 3:
            break
    axis.set_ticks(ticks, [f"{tick:g}" for tick in ticks], fontsize=9)
    axis.set_minor_formatter(NullFormatter())


def embed(figure: Figure, saved: Path | None = None) -> Image:
    """For a page. A figure that was `saved` as a PNG is not drawn again."""
    content = saved.read_bytes() if saved else _encoded(figure, "png")
    return Image(data_uri(content, "image/png"), figure.get_figwidth())


def save_figure(figure: Figure, path: Path | str, overwrite: bool = False) -> Path:
    """In the format that the suffix names."""
    with atomic(path, overwrite) as temporary:
        temporary.write_bytes(_encoded(figure, Path(path).suffix[1:] or "png"))
    return Path(path)


def save_figures(figures: Mapping[str, Figure], folder: Path, overwrite: bool) -> dict[str, Image]:
    """Write each as `NAME.png`, and return them for the page beside them."""
    return {
        name: embed(figure, save_figure(figure, folder / f"{name}.png", overwrite))
        for name, figure in figures.items()
    }


def _encoded(figure: Figure, kind: str) -> bytes:
    figure.savefig(content := io.BytesIO(), format=kind, dpi=_DPI)
    return content.getvalue()

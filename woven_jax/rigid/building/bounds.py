"""A box around each body and each obstacle."""

from typing import NamedTuple

import numpy as np
from jaxtyping import Float

_DEEP = 1e4  # metres; the half-size of the box that stands for a floor or a wall


class Box(NamedTuple):
    """All within `rounding` of a box. The fields may be stacked."""

    centre: Float[np.ndarray, "... 3"]
    axes: Float[np.ndarray, "... 3 3"]  # a row for each
    half: Float[np.ndarray, "... 3"]
    rounding: Float[np.ndarray, "..."]


def box_around(points: Float[np.ndarray, "point 3"], axes: np.ndarray, rounding: float) -> Box:
    along = points @ axes.T
    low, high = along.min(axis=0), along.max(axis=0)
    return Box((low + high) / 2 @ axes, axes, (high - low) / 2, np.array(rounding))


def box_behind(point: np.ndarray, normal: np.ndarray) -> Box:
    """For a plane whose normal is one of the world's axes."""
    return Box(point - _DEEP * normal, np.eye(3), np.full(3, _DEEP), np.array(0.0))


def stacked(boxes: list[Box]) -> Box:
    return Box(*map(np.stack, zip(*boxes, strict=True)))

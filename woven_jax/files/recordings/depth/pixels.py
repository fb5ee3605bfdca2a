"""Neighbourhoods of pixels. OpenCV's are many times faster than SciPy's."""

import cv2
import numpy as np
from jaxtyping import Bool, Float

Depth = Float[np.ndarray, "y x"]
Mask = Bool[np.ndarray, "y x"]


def edge_width(shape: tuple[int, ...]) -> int:
    """How many pixels at an edge mix the near and the far surface: two, in a full-size frame."""
    return min(2, int(max(shape) / 320 + 0.5))


def shadow_radius(shape: tuple[int, ...]) -> int:
    """Half the width of the widest stereo shadow, in pixels."""
    return max(shape) // 32


def largest_near(image: np.ndarray, radius: int) -> np.ndarray:
    return _filtered(cv2.MORPH_DILATE, image, radius)


def least_near(image: np.ndarray, radius: int) -> np.ndarray:
    return _filtered(cv2.MORPH_ERODE, image, radius)


def closed(mask: Mask, radius: int) -> Mask:
    """The mask with its gaps filled, up to twice `radius` wide."""
    return _filtered(cv2.MORPH_CLOSE, mask, radius)


def parts_with(mask: Mask, seeds: Mask, least: int = 1) -> Mask:
    """The connected parts of `mask` that hold at least so many seeds."""
    count, parts = cv2.connectedComponents(mask.view(np.uint8), connectivity=4)
    labels = np.asarray(parts, np.int32)
    return (np.bincount(labels[seeds & mask], minlength=count) >= least)[labels]


def surroundings(mask: Mask, margin: int) -> tuple[slice, slice]:
    """The rows and columns within `margin` of the mask's bounding box."""
    x, y, width, height = cv2.boundingRect(mask.view(np.uint8))
    return (
        slice(max(0, y - margin), y + height + margin + 1),
        slice(max(0, x - margin), x + width + margin + 1),
    )


def _filtered(operation: int, image: np.ndarray, radius: int) -> np.ndarray:
    square = np.ones((2 * radius + 1,) * 2, np.uint8)
    plain = image.view(np.uint8) if image.dtype == bool else image
    return cv2.morphologyEx(plain, operation, square).view(image.dtype)

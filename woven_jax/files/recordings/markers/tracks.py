"""Markers' paths as a file has them, before they are placed on a cloth."""

import unicodedata
from pathlib import Path
from typing import NamedTuple

import numpy as np
from jaxtyping import Float

from woven_jax.cloth.scene import MAX_FRAMES
from woven_jax.errors import InputError

MAX_MARKERS, MAX_POSITIONS = 2000, 5_000_000
_FAR = 10  # times the extent of all the paths


class Tracks(NamedTuple):
    names: list[str]
    times: Float[np.ndarray, " frame"]  # rising, in seconds unless `counted`
    positions: Float[np.ndarray, "frame marker 3"]  # NaN where a marker was lost
    unit: float | None  # in metres, if the file says
    counted: bool = False  # the times are frames of the scene
    places: Float[np.ndarray, "marker 2"] | None = None  # down and across; NaN if not given
    own_axes: bool = False  # an instrument chose the axes, and the user may not know which is up


def check_limits(path: Path, frames: int, markers: int) -> None:
    if markers > MAX_MARKERS or frames > MAX_FRAMES or frames * markers > MAX_POSITIONS:
        raise InputError(
            f"{path} is past the limits: {MAX_MARKERS} markers, {MAX_FRAMES} frames and "
            f"{MAX_POSITIONS:,} positions in all. Export a shorter part, or fewer markers."
        )


def marker_name(text: str) -> str:
    return unicodedata.normalize("NFKC", text).strip(" \0").lower()


def without_placeholders(positions: Float[np.ndarray, "*n 3"]) -> Float[np.ndarray, "*n 3"]:
    """Trackers write a lost marker as 0, 0, 0, or as -1 or 9999 three times over."""
    x = positions[..., :1]
    odd = np.isin(x, [0, -1, 999, -999]) | (np.abs(x) >= 9999)
    alike, gaps = (positions == x).all(-1), np.isnan(positions).any(-1)
    # Any other number three times over is one too, if it is far from all that was seen.
    if alike.any() and len(real := positions[~alike & ~gaps]):
        away = np.linalg.norm(positions - real.mean(0), axis=-1, keepdims=True)
        odd |= away > _FAR * np.linalg.norm(np.ptp(real, axis=0))
    lost = (odd[..., 0] & alike) | gaps
    return np.where(lost[..., None], np.nan, positions)

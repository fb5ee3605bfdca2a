"""The empty scene and the camera's noise, learned from frames with no cloth."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from jaxtyping import Float

from woven_jax.files.recordings.depth.pixels import (
    Depth,
    Mask,
    closed,
    edge_width,
    largest_near,
    least_near,
    shadow_radius,
)

DEVIATIONS = 5
# Depths are stored in whole millimetres, so no camera is taken to be better than that.
_LEAST_NOISE = 0.001
# Noise is pooled over depths within 10% of each other, where there are this many samples.
_BAND, _LEAST_SAMPLES, _MOST_SAMPLES = np.log(1.1), 200, 300_000
# 90% of a normal variable's sizes are below 1.645. A median would be 0 for coarse depth steps.
_SHARE, _NORMAL_QUANTILE = 0.9, 1.645
_GROSS_ERROR = 0.1  # as a share of the depth


class DepthNoise(NamedTuple):
    """The deviation of one pixel in one frame, in metres, against its depth."""

    depths: Float[np.ndarray, " band"]
    deviations: Float[np.ndarray, " band"]

    def at(self, depth: np.ndarray | float) -> np.ndarray:
        """Beyond the depths that were seen it goes as their square, as a stereo camera's does."""
        relative = np.interp(depth, self.depths, self.deviations / self.depths**2)
        return np.maximum(relative * np.square(depth), _LEAST_NOISE)


class Background(NamedTuple):
    limit: Depth  # only cloth is nearer than this; infinite where the scene gives no return
    returns: Mask | None  # where a pixel with no depth is a hole; None if that is not known
    noise: DepthNoise | None


def learn_background(
    empty: Float[np.ndarray, "frame y x"], other: Callable[[], Depth], tolerance: float | None
) -> Background:
    """`other` reads a frame with cloth, which shows the noise if the empty frames cannot."""
    seen = np.where(empty > 0, empty, np.nan)
    count = np.sum(empty > 0, 0)
    middle = np.stack([np.maximum(count - 1, 0) // 2, count // 2])
    surface = np.nan_to_num(np.take_along_axis(np.sort(seen, 0), middle, 0).mean(0))

    if np.any(empty[1:] != empty[:-1]):
        before, after = seen[:-1], seen[1:]
    else:
        # Cloth only brings a pixel nearer, so what moves away is noise.
        before, after = seen[0], other()
        after = np.where(after >= before, after, np.nan)
    noise = _pooled(before.ravel(), after.ravel())

    def margin(depth: Depth) -> np.ndarray | float:
        # The surface is itself an estimate; a median of n has the variance of a mean of 2n / pi.
        unsure = np.minimum(1, np.pi / 2 / np.maximum(count, 1))
        learned = DEVIATIONS * noise.at(depth) * np.sqrt(1 + unsure)
        return learned if tolerance is None else tolerance

    # A stereo shadow lies on the farther of the surfaces beside it.
    radius = shadow_radius(surface.shape)
    returns = closed(count > 0, radius)
    surface = np.where(count > 0, surface, largest_near(surface, radius))
    limit = np.where(returns, surface - margin(surface), np.inf).astype(np.float32)
    # At the scene's own edges a pixel flickers between the two sides, so the nearer one counts.
    nearest = least_near(limit, edge_width(limit.shape) + (max(limit.shape) >= 160))
    at_edge = nearest < limit - margin(surface)
    return Background(np.where(at_edge, nearest, limit), returns, noise)


def _pooled(before: Float[np.ndarray, " pixel"], after: Float[np.ndarray, " pixel"]) -> DepthNoise:
    """From two readings of each pixel. A few frames say too little of any one pixel's noise."""
    step = 1 + before.size // _MOST_SAMPLES
    before, after = before[::step], after[::step]
    depths, sizes = (before + after) / 2, np.abs(after - before) / np.sqrt(2)
    usable = sizes < _GROSS_ERROR * depths
    depths, sizes = depths[usable], sizes[usable]
    bands = np.floor(np.log(depths) / _BAND)
    names, counts = np.unique(bands, return_counts=True)
    # Flying pixels fill the bands between the surfaces thinly, and are no guide to the noise.
    enough = counts >= min(max(_LEAST_SAMPLES, len(sizes) // 100), int(counts.max(initial=0)))
    members = [bands == name for name in names[enough]]
    if not members:
        return DepthNoise(np.ones(1), np.zeros(1))
    return DepthNoise(
        np.array([np.median(depths[one]) for one in members]),
        np.array([np.quantile(sizes[one], _SHARE) / _NORMAL_QUANTILE for one in members]),
    )

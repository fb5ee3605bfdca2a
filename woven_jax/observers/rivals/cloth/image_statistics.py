"""Motion and deformation statistics of a colour video, and a linear readout of them."""

from collections.abc import Callable
from itertools import pairwise
from typing import Any

import cv2
import numpy as np
from jaxtyping import Bool, Float
from sklearn.linear_model import RidgeCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import QuantileTransformer

from woven_jax.observers.rivals.cloth.interface import TRIMMED, Frames

# Frames between the two images of a flow field. At 64 pixels, one frame's motion is too small.
_FRAME_STEP = 3
_FLOW: dict[str, Any] = {"pyr_scale": 0.5, "levels": 2, "winsize": 5, "iterations": 2, "poly_n": 5}

Statistics = Float[np.ndarray, " statistic"]


def motion(video: Frames) -> Statistics:
    """The optical flow on the cloth: speed, acceleration, coherence and spatial derivatives."""
    grey, cloth = _seen(video)
    flow = np.stack(
        [
            cv2.calcOpticalFlowFarneback(before, after, None, poly_sigma=1.1, flags=0, **_FLOW)
            for before, after in pairwise(grey)
        ]
    )
    u, v, cloth = flow[..., 0], flow[..., 1], cloth[:-1]
    (uy, ux), (vy, vx) = np.gradient(u, axis=(1, 2)), np.gradient(v, axis=(1, 2))
    speed = np.hypot(u, v)
    fields = [
        speed,
        np.hypot(np.gradient(u, axis=0), np.gradient(v, axis=0)),
        np.abs(ux + vy),
        np.abs(vx - uy),
        np.hypot(ux - vy, uy + vx),
        np.hypot(_laplacian(u), _laplacian(v)),
    ]
    pace = _mean(speed, cloth) + 1e-3
    series = [moment for field in fields for moment in _moments(field, cloth)]
    series += [_mean(field, cloth) / pace for field in fields[1:]]
    return _over_time([*series, np.hypot(_mean(u, cloth), _mean(v, cloth)) / pace])


def deformation(video: Frames) -> Statistics:
    """The cloth's outline and the wrinkles within it, and how far they depart from the start."""
    grey, cloth = _seen(video)
    inside = np.stack([cv2.erode(mask.astype(np.uint8), np.ones((3, 3))) for mask in cloth]) > 0
    shade = grey.astype(np.float32)
    rows, cols = np.ogrid[: cloth.shape[1], : cloth.shape[2]]
    area = cloth.sum((1, 2)) + 1.0
    hull = np.array([_hull_area(mask) for mask in cloth]) + 1
    series = [
        area,
        area / area[0],
        area / hull,
        (cloth & ~inside).sum((1, 2)) / np.sqrt(area),
        (cloth ^ cloth[0]).sum((1, 2)) / area[0],
        _moments(rows, cloth)[1],
        _moments(cols, cloth)[1],
        _moments(shade, inside)[1],
        *_moments(np.hypot(*np.gradient(shade, axis=(1, 2))), inside),
        *_moments(np.abs(_laplacian(shade)), inside),
    ]
    return _over_time(series)


STATISTICS: dict[str, Callable[[Frames], Statistics]] = {
    "motion": motion,
    "deformation": deformation,
}


def read_out(
    statistics: Float[np.ndarray, "example statistic"],
    labels: Float[np.ndarray, "example 2"],
    tests: Float[np.ndarray, "video statistic"],
) -> Float[np.ndarray, "video 2"]:
    """Ridge regression on the statistics' ranks, with the penalty chosen by leave-one-out."""
    model = make_pipeline(
        QuantileTransformer(n_quantiles=min(100, len(labels)), subsample=None),
        RidgeCV(np.logspace(-3, 3, 13), alpha_per_target=True),
    )
    return model.fit(statistics, labels).predict(tests)


def _seen(video: Frames) -> tuple[np.ndarray, Bool[np.ndarray, "frame y x"]]:
    """Grey frames, and where the cloth is: it is the only blue thing in the videos."""
    frames = video[TRIMMED:-TRIMMED:_FRAME_STEP]
    grey = np.stack([cv2.cvtColor(frame, cv2.COLOR_RGB2GRAY) for frame in frames])
    return grey, frames[..., 2] > 1.5 * frames[..., 0].astype(np.float32)


def _hull_area(mask: np.ndarray) -> float:
    return cv2.contourArea(cv2.convexHull(np.argwhere(mask).astype(np.int32))) if mask.any() else 0


def _laplacian(field: np.ndarray) -> np.ndarray:
    return np.stack([cv2.Laplacian(np.ascontiguousarray(frame), -1) for frame in field])


def _mean(field: np.ndarray, where: np.ndarray) -> np.ndarray:
    return (field * where).sum((1, 2)) / np.maximum(where.sum((1, 2)), 1)


def _moments(field: np.ndarray, where: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    mean = _mean(field, where)
    return mean, np.sqrt(np.maximum(_mean(field**2, where) - mean**2, 0))


def _over_time(series: list[np.ndarray]) -> Statistics:
    values = np.array(series)
    summaries = values.mean(1), values.std(1), values.max(1), np.abs(np.diff(values)).mean(1)
    return np.concatenate(summaries)

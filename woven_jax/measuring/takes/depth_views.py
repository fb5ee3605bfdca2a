"""A depth frame reduced to some points on the cloth, and small maps of the space around it."""

import cv2
import numpy as np
from jaxtyping import Bool, Float

from woven_jax.files.recordings.depth.recording import Frame
from woven_jax.geometry.camera import Camera
from woven_jax.sensors.residuals import DepthView

_INNER_POINTS, _EDGE_POINTS = 96, 32
_MAP_SIDE, _MAP_MARGIN = 64, 0.2
# Pixels this near the cloth that were not observed may well be cloth.
_DOUBTFUL_EDGE = 3
_FAR = 1e3  # m
_OPPOSITES = ((0, 1), (1, 0), (1, 1), (1, -1))
# A depth this share of the cloth's size from its neighbours' mean is on another surface.
_JUMP = 0.04
_HALF_A_PIXEL, _PLANE_RADIUS = 0.4, 3
_GOLDEN = (5**0.5 - 1) / 2

Depth = Float[np.ndarray, "y x"]


def depth_view(
    frame: Frame, camera: Camera, size: float, trimmed: float
) -> tuple[DepthView, float]:
    """The view, and the noise of its depths in metres. The outline lacks `trimmed` pixels."""
    depth = _without_holes(frame.depth)
    cloth = depth > 0
    unseen = np.isnan(depth)
    possible = cloth | (unseen & (_distance_to(cloth) <= _DOUBTFUL_EDGE))
    rim = cloth & (_distance_to(_distance_to(possible) > 0) <= _DOUBTFUL_EDGE)
    rim &= _distance_to(~cloth) < 1.5
    inner = _spread(cloth, _INNER_POINTS)
    smooth, noise = _smoothed(depth, inner[0], inner[1], size)
    outline = _carried_out(depth, _spread(rim, _EDGE_POINTS), trimmed + _HALF_A_PIXEL, size)
    rows, cols, distances = np.hstack([np.vstack([inner, smooth]), outline])
    points = np.full((3, _INNER_POINTS + _EDGE_POINTS), np.nan, np.float32)
    rays = np.stack([cols * distances, rows * distances, distances]) - camera.projection[:, 3:]
    points[:, : len(rows)] = np.linalg.solve(camera.projection[:, :3], rays)

    left, top, width, height = cv2.boundingRect(cloth.view(np.uint8))
    margin = _MAP_MARGIN * max(width, height) + 2
    origin = np.array([left, top]) - margin
    cell = (np.array([width, height]) + 2 * margin) / (_MAP_SIDE - 1)
    placing = np.column_stack([np.diag(cell), origin])
    outside = np.where(possible, 0.5 - _distance_to(~possible), _distance_to(possible) - 0.5)
    # Cloth in a clamp is hidden by it, and must not count as misplaced when it is a pixel out.
    near = np.ones((2 * (_DOUBTFUL_EDGE + int(cell.max())) + 1,) * 2, np.uint8)
    clear = cv2.erode(np.fmin(frame.clear, _FAR).astype(np.float32), near)
    maps = (
        cv2.warpAffine(
            np.asarray(field, np.float32),
            placing,
            (_MAP_SIDE, _MAP_SIDE),
            flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP,
            borderMode=cv2.BORDER_REPLICATE,
        )
        for field in (np.maximum(outside, -_FAR), clear, ~unseen | possible)
    )
    return DepthView(points, *maps, origin, cell), noise  # type: ignore[call-arg]


def _without_holes(depth: Depth) -> Depth:
    """Cameras write 0 where they got no return, so a speck of it within cloth was not observed."""
    closed = cv2.morphologyEx((depth > 0).view(np.uint8), cv2.MORPH_CLOSE, np.ones((3, 3)))
    return np.where(closed.view(bool) & (depth == 0), np.nan, depth)


def _distance_to(mask: Bool[np.ndarray, "y x"]) -> Float[np.ndarray, "y x"]:
    return cv2.distanceTransform((~mask).view(np.uint8), cv2.DIST_L2, cv2.DIST_MASK_5)


def _spread(mask: Bool[np.ndarray, "y x"], count: int) -> np.ndarray:
    """Rows and columns of up to `count` of a mask's pixels, as a Fibonacci lattice over it."""
    rows, cols = np.nonzero(mask)
    if len(rows) <= count:
        return np.stack([rows, cols])
    row = rows[((np.arange(count) + 0.5) / count * len(rows)).astype(int)]
    first, end = np.searchsorted(rows, row), np.searchsorted(rows, row, "right")
    along = (np.arange(count) * _GOLDEN % 1 * (end - first)).astype(int)
    return np.stack([row, cols[first + along]])


def _smoothed(
    depth: Depth, rows: np.ndarray, cols: np.ndarray, size: float
) -> tuple[np.ndarray, float]:
    """Neighbours count only in opposite pairs, so that a slope or an edge shifts nothing."""
    padded = np.pad(np.where(depth > 0, depth, np.nan), 1, constant_values=np.nan)
    own = depth[rows, cols]
    pairs = [
        padded[rows + 1 + down, cols + 1 + across] + padded[rows + 1 - down, cols + 1 - across]
        for down, across in _OPPOSITES
    ]
    excess = np.array(pairs) / 2 - own
    same = np.abs(excess) < _JUMP * size
    smooth = own + 2 * np.where(same, excess, 0).sum(0) / (1 + 2 * same.sum(0))
    # The median of |excess| is 0.826 deviations of one pixel.
    return smooth, float(np.median(np.abs(excess[same]))) / 0.826 if same.any() else 0.0


def _carried_out(depth: Depth, rim: np.ndarray, reach: float, size: float) -> np.ndarray:
    """Row, column and depth of the true outline, `reach` pixels out along the local plane.

    Points within it would let the fitted cloth shrink, and the camera shift to suit.
    """
    offsets = np.indices((2 * _PLANE_RADIUS + 1,) * 2).reshape(2, -1) - _PLANE_RADIUS
    padded = np.pad(np.where(depth > 0, depth, np.nan), _PLANE_RADIUS, constant_values=np.nan)
    own = depth[*rim]
    rise = padded[*(rim[..., None] + offsets[:, None] + _PLANE_RADIUS)] - own[:, None]
    same = np.abs(rise) < _JUMP * size * np.hypot(*offsets).clip(1)
    terms = np.vstack([np.ones(offsets.shape[1]), offsets])
    normal = (same[:, None] * terms) @ terms.T + np.diag([0, 0.5, 0.5])
    plane = np.linalg.solve(normal, (np.where(same, rise, 0) @ terms.T)[..., None])[..., 0]
    inward = same @ offsets.T
    step = -reach * inward / np.linalg.norm(inward, axis=1, keepdims=True).clip(1)
    return np.vstack([rim + step.T, own + plane[:, 0] + np.sum(plane[:, 1:] * step, 1)])

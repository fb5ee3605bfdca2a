"""Which pixels of a frame show the cloth.

Each function gives the cloth's depth (0 for none, NaN for not observed), and the depth beyond
which cloth would not have been seen.
"""

import cv2
import numpy as np

from woven_jax.files.recordings.depth.background import Background
from woven_jax.files.recordings.depth.pixels import (
    Depth,
    Mask,
    closed,
    edge_width,
    largest_near,
    least_near,
    parts_with,
    shadow_radius,
    surroundings,
)

_NAN, _FAR = np.float32(np.nan), np.float32(np.inf)
_SPECK = 1 / 6000  # as a share of the frame: 50 pixels of 640 x 480
_HOLE_RADIUS = 3  # in widths of an edge
# Neighbours are on different surfaces if their depths differ by this share. In a small frame
# a steep slope differs more, so there the share is the second number over the frame's width.
_JUMP, _STEEPEST = 0.05, 16


def by_background(depth: Depth, background: Background) -> tuple[Depth, Depth]:
    edge, returned = edge_width(depth.shape), depth > 0
    other = depth >= background.limit
    near = returned & ~other
    returns = background.returns
    if returns is None:
        returns = closed(returned, shadow_radius(depth.shape))
    found = np.where(other | ((depth == 0) & ~returns), np.float32(0), _NAN)

    box = surroundings(near, (_HOLE_RADIUS + 1) * edge)
    near = near[box]
    # A hole does not make an edge, or a few of them would eat the whole cloth.
    holes = closed(near, _HOLE_RADIUS * edge) & ~returned[box]
    inside = least_near(near | holes, edge)
    cloth = parts_with(inside, near, max(1, round(_SPECK * depth.size))) & near
    if edge:
        cloth &= _smooth(depth[box], depth.shape)
    found[box][holes] = _NAN
    np.copyto(found[box], depth[box], where=cloth)
    return found, np.where(other, background.limit, _FAR)


def by_mask(
    depth: Depth, mask: Mask, background: Background | None, tolerance: float, reach: float
) -> tuple[Depth, Depth]:
    """No two points of the cloth are further apart than `reach`."""
    edge, returned = edge_width(depth.shape), depth > 0
    # What the camera saw outside the mask hides only the cloth that is behind it.
    clear = np.where(~mask & returned, depth + np.float32(tolerance), _FAR)
    found = np.zeros_like(depth)
    box = surroundings(mask, (_HOLE_RADIUS + 1) * edge)
    # A mask that was made from the depth has the depth's holes.
    solid = mask[box] | (closed(mask[box], _HOLE_RADIUS * edge) & ~returned[box])
    found[box][largest_near(solid, edge)] = _NAN
    cloth = least_near(solid, edge) & returned[box]
    if edge and cloth.any():
        limit = None if background is None else background.limit[box]
        cloth &= _unspilt(depth[box], solid, _smooth(depth[box], depth.shape), limit, reach)
    np.copyto(found[box], depth[box], where=cloth)
    return found, clear


def _smooth(depth: Depth, frame: tuple[int, ...]) -> Mask:
    """Off at flying pixels, which lie between two surfaces, such as a fold and the rest."""
    returned = depth > 0
    spread = largest_near(np.nan_to_num(depth), 1) - least_near(np.where(returned, depth, _FAR), 1)
    return returned & (spread < max(_JUMP, _STEEPEST / max(frame)) * depth)


def _unspilt(depth: Depth, mask: Mask, smooth: Mask, limit: Depth | None, reach: float) -> Mask:
    """The mask's surfaces that are surely cloth, without what it spills on to behind them."""
    returned, smooth = depth > 0, mask & smooth
    inward = cv2.distanceTransform(mask.view(np.uint8), cv2.DIST_C, 3)
    sure = returned & (inward >= inward[returned].max() / 2)
    if limit is not None and (proud := smooth & (depth < limit)).any():
        # Cloth that lies on the background is still cloth, if it is near the rest.
        sure = proud | (sure & (np.abs(depth - np.median(depth[proud])) < reach))
    return parts_with(smooth, sure) & (np.abs(depth - np.median(depth[sure])) < reach)

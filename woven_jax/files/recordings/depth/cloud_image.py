"""The depth image of a cloud of points, which may be denser than the pixels or sparser."""

import cv2
import numpy as np
from jaxtyping import Float
from scipy import ndimage
from scipy.spatial import KDTree

from woven_jax.files.recordings.depth.pixels import (
    Depth,
    Mask,
    closed,
    largest_near,
    least_near,
    surroundings,
)
from woven_jax.geometry.camera import Camera

_NEIGHBOURS, _SPACING_SAMPLES = 8, 500
_SAME_SURFACE = 0.02  # as a share of the depth
# An image needs no filling if this share of its points have a point at every neighbouring pixel.
_DENSE = 0.7
# In spacings of the points: the radius of the largest gap that is not a hole, and how far the
# true outline lies beyond the outermost points, on average.
_GAP, _BEYOND = 3.0, 0.6


def depth_image(points: Float[np.ndarray, "point 3"], camera: Camera) -> Depth:
    """The points are in the camera's axes, and in front of it."""
    if len(points) <= _NEIGHBOURS:
        return np.full(camera.shape, np.nan, np.float32)
    pixels = np.rint(
        points[:, :2] / points[:, 2:] * [camera.fx, camera.fy] + [camera.cx, camera.cy]
    )
    inside = ((pixels >= 0) & (pixels < [camera.width, camera.height])).all(1)
    (cols, rows), depths = pixels[inside].astype(int).T, points[inside, 2]
    hit = np.zeros(camera.shape, bool)
    hit[rows, cols] = True
    image = np.zeros(camera.shape, np.float32)
    if (count := np.count_nonzero(hit)) <= _NEIGHBOURS:
        return image

    dense = bool(np.count_nonzero(least_near(hit, 1)) > _DENSE * count)
    spacing = 1.0 if dense else _spacing(hit)
    box = surroundings(hit, int(_GAP * spacing) + 2)
    part = _front(rows - box[0].start, cols - box[1].start, depths, hit[box], dense)
    image[box] = part if dense else _filled(part, spacing)
    return image


def _front(rows: np.ndarray, cols: np.ndarray, depths: np.ndarray, hit: Mask, dense: bool) -> Depth:
    """The mean depth of the nearest surface in each pixel that holds a point; NaN in a crack."""
    pixel, nearest = rows * hit.shape[1] + cols, np.full(hit.size, np.inf)
    np.minimum.at(nearest, pixel, depths)
    front = depths < nearest[pixel] * (1 + _SAME_SURFACE)
    count, total = (
        np.bincount(pixel[front], weights, hit.size).reshape(hit.shape)
        for weights in (None, depths[front])
    )
    if dense:
        solid = closed(hit, 1)
        total[solid & ~hit] = np.nan
        # A pixel at the outline counts if its centre is covered, and so about half of it.
        total[~least_near(solid, 1) & (count < np.median(count[hit]) / 2)] = 0
    return (total / np.maximum(count, 1)).astype(np.float32)


def _spacing(hit: Mask) -> float:
    """The side of the square that each point has to itself, in pixels."""
    pixels = cv2.findNonZero(hit.view(np.uint8)).reshape(-1, 2)
    some = pixels[:: 1 + len(pixels) // _SPACING_SAMPLES]
    radius = np.median(KDTree(pixels, balanced_tree=False).query(some, [_NEIGHBOURS + 1])[0])
    return max(1.0, float(radius * np.sqrt(np.pi / _NEIGHBOURS)))


def _filled(sparse: Depth, spacing: float) -> Depth:
    """Each pixel within the points' outline takes the depth of the nearest."""
    # A farther layer would otherwise show between the points of a nearer one.
    reach = round(1.5 * spacing)
    front = largest_near(least_near(np.where(sparse > 0, sparse, np.float32(np.inf)), reach), reach)
    visible = (sparse > 0) & (sparse < front * (1 + _SAME_SURFACE))
    # Growing the points and shrinking the result joins them, and leaves the outline in place.
    grown = _distance_to(sparse > 0) <= _GAP * spacing
    covered = _distance_to(~grown) > _GAP * spacing - _BEYOND * (spacing - 1)
    nearest = ndimage.distance_transform_edt(~visible, return_distances=False, return_indices=True)
    return np.where(covered | (sparse > 0), sparse[tuple(nearest)], 0)


def _distance_to(mask: Mask) -> np.ndarray:
    return cv2.distanceTransform((~mask).view(np.uint8), cv2.DIST_L2, cv2.DIST_MASK_PRECISE)

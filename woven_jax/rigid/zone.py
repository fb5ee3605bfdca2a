"""Points (x, z) on a scene's zone, and the cells of a square grid over its image."""

from functools import lru_cache

import numpy as np
from jaxtyping import Float, Int

from woven_jax.rigid.building.model import object_outlines
from woven_jax.rigid.scene import Object, Scene

Points = Float[np.ndarray, "point 2"]
_RAYS = 8  # along each side of a cell


def zone_bounds(scene: Scene) -> tuple[Float[np.ndarray, "3"], Float[np.ndarray, "3"]]:
    return _bounds(scene.objects[scene.index(scene.zone)])


def in_image(scene: Scene, points: Points, size: int = 1) -> Float[np.ndarray, "point 2"]:
    raised = np.column_stack([points[:, 0], np.full(len(points), _level(scene)), points[:, 1]])
    return scene.camera.pinhole(size).project(raised)[:, :2]


def cells_of(scene: Scene, points: Points, grid: int) -> Int[np.ndarray, " seen"]:
    """The cell of each point within the image. Cells are numbered row by row, from the bottom."""
    pixels = np.floor(in_image(scene, points, grid) + 0.5)
    column, row = pixels[((pixels >= 0) & (pixels < grid)).all(axis=1)].T.astype(int)
    return (grid - 1 - row) * grid + column


def cell_centres(scene: Scene, cells: Int[np.ndarray, " cell"], grid: int) -> Points:
    """At the zone's level; NaN for a cell above the horizon."""
    eye, rays = scene.camera.position, scene.camera.pinhole(grid).rays()[::-1].reshape(-1, 3)[cells]
    reach = (_level(scene) - eye[1]) / np.where(rays[:, 1] == 0, np.nan, rays[:, 1])
    return (eye + np.where(reach > 0, reach, np.nan)[:, None] * rays)[:, ::2]


def on_grid(scene: Scene, points: Points, grid: int) -> Points:
    """Each point moved to the centre of its cell. Those outside the image are dropped."""
    snapped = cell_centres(scene, cells_of(scene, points, grid), grid)
    return snapped[np.isfinite(snapped[:, 0])]


def zone_shares(scene: Scene, grid: int) -> Float[np.ndarray, " cell"]:
    """How much of each cell lies within the zone's bounds."""
    (low, high), fine = zone_bounds(scene), grid * _RAYS
    points = cell_centres(scene, np.arange(fine**2), fine)
    within = ((low[::2] <= points) & (points <= high[::2])).all(axis=1)
    return within.reshape(grid, _RAYS, grid, _RAYS).mean(axis=(1, 3)).ravel()


def _level(scene: Scene) -> float:
    return zone_bounds(scene)[1][1]


@lru_cache(maxsize=64)
def _bounds(zone: Object) -> tuple[Float[np.ndarray, "3"], Float[np.ndarray, "3"]]:
    corners = np.vstack(object_outlines(zone))
    return corners.min(axis=0), corners.max(axis=0)

"""Between the world and a scene's square image, whose sides run from -1 to 1, y up."""

import numpy as np
from jaxtyping import Float

from woven_jax.rigid.scene import Camera


def project(camera: Camera, points: Float[np.ndarray, "... 3"]) -> Float[np.ndarray, "... 3"]:
    """Image x and y, then depth. Points behind the camera have NaN for x and y."""
    local = (points - np.array(camera.position)) @ _axes(camera).T
    depth = local[..., 2:]
    image = local[..., :2] / (np.where(depth > 0.05, depth, np.nan) * _half_width(camera))
    return np.concatenate([image, depth], axis=-1)


def onto_level(
    camera: Camera, image: Float[np.ndarray, "point 2"], height: float
) -> Float[np.ndarray, "point 3"]:
    """Where the rays through image points meet the plane y = `height`; NaN if they do not."""
    rays = np.column_stack([image * _half_width(camera), np.ones(len(image))]) @ _axes(camera)
    reach = (height - camera.position[1]) / np.where(rays[:, 1] == 0, np.nan, rays[:, 1])
    return camera.position + np.where(reach > 0, reach, np.nan)[:, None] * rays


def _half_width(camera: Camera) -> float:
    return np.tan(np.radians(camera.field_of_view) / 2)


def _axes(camera: Camera) -> Float[np.ndarray, "3 3"]:
    """Right, up and forward. The world is left-handed: looking along +z, +x is to the right."""
    forward = np.subtract(camera.aim, camera.position)
    right = np.cross((0, 1, 0), forward)
    axes = np.array([right, np.cross(forward, right), forward])
    return axes / np.linalg.norm(axes, axis=1, keepdims=True)

"""Point clouds, as the depth images that a camera would take of them."""

from pathlib import Path

import numpy as np
from jaxtyping import Float

from woven_jax.errors import InputError
from woven_jax.files.recordings.depth.cloud_image import depth_image
from woven_jax.files.recordings.depth.stacks import Stack, readable
from woven_jax.geometry.camera import Camera, strided_pixels
from woven_jax.text import existing

MAX_CLOUD_BYTES = 256 * 2**20
# From each frame's axes to those of a depth camera.
_AXES = {"camera": np.eye(3, 4), "opengl": np.diag([1.0, -1, -1, 0])[:3]}


def cloud_stack(files: tuple[Path, ...], camera: Camera, axes: str, scale: float) -> Stack:
    """Depths are in metres; `scale` is the metres in one of the files' units."""
    pose = _AXES.get(axes, np.array(camera.world_to_camera))

    def depth(path: Path, stride: int) -> np.ndarray:
        points = scale * _points(path) @ pose[:, :3].T + pose[:, 3]
        if len(points) and np.median(points[:, 2]) <= 0:
            remedy = {
                "camera": "sensor.axes=opengl (y up, z back), as RealSense's own export needs",
                "opengl": "sensor.axes=camera (y down, z forward)",
            }.get(axes, "sensor.scale, or sensor.axes=camera or opengl if they are the camera's")
            raise InputError(
                f"The camera does not see {path}: its points are behind it. Set {remedy}. "
                "Points in the scene's coordinates need sensor.axes=world."
            )
        image = depth_image(points[points[:, 2] > 0], camera)
        return image[strided_pixels(camera.shape, stride)].copy()

    return Stack(
        (len(files), *camera.shape),
        lambda stride, at: (depth(files[index], stride) for index in at),
        str(files[0].parent),
        files=files,
        unit=scale,
    )


def _points(path: Path) -> Float[np.ndarray, "point 3"]:
    from trimesh.exchange.ply import load_ply  # slow to import, and seldom needed

    with readable(path), existing(path, MAX_CLOUD_BYTES).open("rb") as file:
        points = np.reshape(load_ply(file, skip_materials=True).get("vertices", []), (-1, 3))
    # Cameras write a pixel with no return as zeros or as NaN.
    return points[np.isfinite(points).all(1) & points.any(1)]

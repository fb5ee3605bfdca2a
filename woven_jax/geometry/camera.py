"""A pinhole camera as in OpenCV: x right, y down, z forward, pixel centres at whole numbers."""

from typing import Annotated, Any, Self

import numpy as np
from jaxtyping import Float
from pydantic import Field, model_validator

from woven_jax.records import Record

MAX_IMAGE_SIDE = 4096
_NEAR = 0.05  # m

Side = Annotated[int, Field(ge=1, le=MAX_IMAGE_SIDE)]
Row = tuple[float, float, float, float]


class Camera(Record):
    width: Side
    height: Side
    fx: float = Field(gt=0)
    fy: float = Field(gt=0)
    cx: float
    cy: float
    world_to_camera: tuple[Row, Row, Row]

    @model_validator(mode="before")
    @classmethod
    def _any_pose(cls, data: Any) -> Any:
        """Also takes a 4 x 4 matrix, or an upright camera's `position` and `look_at`."""
        if not isinstance(data, dict):
            return data
        data = dict(data)
        if "world_to_camera" not in data and {"position", "look_at"} <= set(data):
            data["world_to_camera"] = looking_at(data.pop("position"), data.pop("look_at"))
        rows = data.get("world_to_camera")
        if isinstance(rows, list) and rows[3:] == [[0, 0, 0, 1]]:
            data["world_to_camera"] = rows[:3]
        return data

    @model_validator(mode="after")
    def _rigid(self) -> Self:
        rotation = np.array(self.world_to_camera)[:, :3]
        if np.abs(rotation @ rotation.T - np.eye(3)).max() > 1e-2 or np.linalg.det(rotation) < 0:
            raise ValueError("the first three columns of world_to_camera must be a rotation")
        return self

    def resized(self, height: int, width: int) -> Self:
        """The same view at another resolution."""
        sx, sy = width / self.width, height / self.height
        focal = {"fx": self.fx * sx, "fy": self.fy * sy}
        centre = {"cx": (self.cx + 0.5) * sx - 0.5, "cy": (self.cy + 0.5) * sy - 0.5}
        return self.model_copy(update={"width": width, "height": height, **focal, **centre})

    def fitted(self, longer_side: int) -> Self:
        scale = longer_side / max(self.width, self.height)
        return self.resized(max(1, round(self.height * scale)), max(1, round(self.width * scale)))

    def strided(self, stride: int) -> Self:
        """The camera whose image is `image[strided_pixels(shape, stride)]`."""
        rows, cols = (
            range(side)[part]
            for side, part in zip(self.shape, strided_pixels(self.shape, stride), strict=True)
        )
        focal = {"fx": self.fx / stride, "fy": self.fy / stride}
        centre = {"cx": (self.cx - cols[0]) / stride, "cy": (self.cy - rows[0]) / stride}
        return self.model_copy(update={"width": len(cols), "height": len(rows), **focal, **centre})

    @property
    def shape(self) -> tuple[int, int]:
        return self.height, self.width

    @property
    def projection(self) -> Float[np.ndarray, "3 4"]:
        """Maps (x, y, z, 1) to (column x depth, row x depth, depth)."""
        intrinsics = np.array([[self.fx, 0, self.cx], [0, self.fy, self.cy], [0, 0, 1]])
        return intrinsics @ np.array(self.world_to_camera)

    @property
    def position(self) -> Float[np.ndarray, "3"]:
        pose = np.array(self.world_to_camera)
        return -np.linalg.solve(pose[:, :3], pose[:, 3])

    def project(self, points: Float[np.ndarray, "... 3"]) -> Float[np.ndarray, "... 3"]:
        """Column, row and depth. The pixel of a point behind the camera, or very near, is NaN."""
        seen = points @ (projection := self.projection)[:, :3].T + projection[:, 3]
        depth = seen[..., 2:]
        return np.concatenate([seen[..., :2] / np.where(depth > _NEAR, depth, np.nan), depth], -1)

    def rays(self) -> Float[np.ndarray, "y x 3"]:
        """The step in the world for each metre of depth, through each pixel's centre."""
        rows, cols = np.indices(self.shape)
        inverse = np.linalg.inv(self.projection[:, :3])
        return np.stack([cols, rows, np.ones_like(rows)], -1) @ inverse.T


def looking_at(position: Any, target: Any) -> list[list[float]]:
    try:
        eye, target = np.array([position, target], float).reshape(2, 3)
    except TypeError, ValueError:
        raise ValueError("position and look_at must each be [x, y, z]") from None
    right = np.cross(target - eye, [0, 1, 0])
    if not right.any():
        raise ValueError("a camera that looks straight up or down needs world_to_camera")
    rotation = np.array([right, np.cross(target - eye, right), target - eye])
    rotation /= np.linalg.norm(rotation, axis=1, keepdims=True)
    return np.column_stack([rotation, -rotation @ eye]).tolist()


def strided_pixels(shape: tuple[int, ...], stride: int) -> tuple[slice, ...]:
    """Every `stride`-th row and column, centred in the image."""
    return tuple(slice((side - 1) % stride // 2, None, stride) for side in shape)


def stride_for(shape: tuple[int, ...], longer_side: int) -> int:
    return max(1, round(max(shape) / longer_side))

"""A depth camera's frames, with the cloth told apart from all else."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import repeat
from typing import Any, NamedTuple

import numpy as np
from jaxtyping import Bool, Float

from woven_jax.cloth.scene import MAX_FRAMES, Scene
from woven_jax.errors import InputError
from woven_jax.files.stacks import Stack

Clip = Float[np.ndarray, "frame y x"]
Depth = Float[np.ndarray, "y x"]


class Frame(NamedTuple):
    number: float  # its time, in frames of the scene
    depth: Depth  # of the cloth, in metres; 0 for none, NaN for not observed
    clear: Depth  # cloth beyond this depth would have been hidden


@dataclass(frozen=True)
class DepthRecording:
    """Depths are in metres. With no masks and no background, they are of the cloth alone."""

    depth: Stack
    numbers: Float[np.ndarray, " frame"]
    scene: Scene | None = None
    masks: Stack | None = None
    occluders: Stack | None = None
    background: Stack | float | None = None
    tolerance: float = 0.0

    def __post_init__(self) -> None:
        if self.numbers[-1] >= MAX_FRAMES:
            raise InputError(
                f"{self.depth.source} spans {self.numbers[-1]:.0f} frames; the limit is "
                f"{MAX_FRAMES}. Check the files' numbers, and that times are in seconds."
            )
        for stack in (self.masks, self.occluders, self.background):
            if not isinstance(stack, Stack):
                continue
            fits = stack is self.background or stack.shape[0] in (1, self.depth.shape[0])
            if not fits or stack.shape[1:] != self.depth.shape[1:]:
                raise InputError(
                    f"{stack.source} has shape {stack.shape}, but the recording has "
                    f"{self.depth.shape}. Give one image of that size, or one for each frame."
                )

    @property
    def shape(self) -> tuple[int, ...]:
        return round(self.numbers[-1]) + 1, *self.depth.shape[1:]

    def frames(self, stride: int) -> Iterator[Frame]:
        """Every `stride`-th pixel of each frame in turn."""
        background = self._background(stride)
        parts = self.depth.read(stride), _marks(self.masks, stride), _marks(self.occluders, stride)
        for number, raw, mask, occluded in zip(self.numbers, *parts, strict=False):
            depth, clear = _cloth_only(raw, mask, background, self.tolerance)
            if occluded is not None:
                depth = np.where(occluded, np.nan, depth)
            yield Frame(number, depth, clear)

    def sampled(self, stride: int) -> Clip:
        frames = {round(frame.number): frame.depth for frame in self.frames(stride)}
        dropped = np.full_like(next(iter(frames.values())), np.nan)
        return np.stack([frames.get(number, dropped) for number in range(self.shape[0])])

    def _background(self, stride: int) -> Depth | float | None:
        if not isinstance(self.background, Stack):
            return self.background
        total: Any = 0
        count: Any = 0
        for image in self.background.read(stride):
            total, count = total + np.nan_to_num(image), count + (image > 0)
        return np.where(count > 0, total / np.maximum(count, 1), np.inf)


def check_depth(image: np.ndarray, where: str) -> None:
    if image.dtype.kind not in "fiu":
        raise InputError(f"{where} holds {image.dtype}. Depths must be numbers.")
    if image.ndim != 2 or image.dtype == np.uint8:
        raise InputError(
            f"{where} is a colour or 8-bit picture, which holds no distances. "
            "Export the raw 16-bit depth."
        )
    if image.dtype.kind != "u" and (bad := (image < 0) | np.isinf(image)).any():
        raise InputError(
            f"There is a depth of {image[bad][0]:g} in {where}. "
            "Depths are positive, with 0 for nothing there and NaN for not observed."
        )


def check_mask(image: np.ndarray, where: str) -> None:
    if image.dtype.kind not in "bfiu":
        raise InputError(f"{where} holds {image.dtype}. A mask must be numbers, 0 where it is off.")


def _marks(stack: Stack | None, stride: int) -> Iterator[Bool[np.ndarray, "y x"] | None]:
    if stack is None:
        return repeat(None)
    marks = (np.atleast_3d(image > 0)[..., :3].max(-1) for image in stack.read(stride))
    return repeat(next(marks)) if stack.shape[0] == 1 else marks


def _cloth_only(
    depth: Depth,
    mask: Bool[np.ndarray, "y x"] | None,
    background: Depth | float | None,
    tolerance: float,
) -> tuple[Depth, Depth]:
    clear = np.full_like(depth, np.inf)
    if mask is not None:
        # What the camera saw outside the mask hides only the cloth that is behind it.
        other = ~mask & (depth > 0)
        cloth = np.where(depth > 0, depth, np.nan)
        return np.where(mask, cloth, 0), np.where(other, depth + tolerance, clear)
    if background is not None:
        limit = np.broadcast_to(np.float32(background) - tolerance, depth.shape)
        other = depth >= limit
        # No return, where the empty scene gave one, is a hole.
        hole = (depth == 0) & np.isfinite(limit) & (np.ndim(background) > 0)
        return np.where(other, 0, np.where(hole, np.nan, depth)), np.where(other, limit, clear)
    return depth, clear

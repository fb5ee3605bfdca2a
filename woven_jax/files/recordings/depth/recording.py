"""A depth camera's frames, with the cloth told apart from all else."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import repeat
from typing import NamedTuple

import numpy as np
from jaxtyping import Float

from woven_jax.cloth.scene import MAX_FRAMES, Scene
from woven_jax.errors import InputError
from woven_jax.files.recordings.depth.background import Background, learn_background
from woven_jax.files.recordings.depth.pixels import Depth, Mask, edge_width, largest_near
from woven_jax.files.recordings.depth.segmentation import by_background, by_mask
from woven_jax.files.recordings.depth.stacks import Stack
from woven_jax.geometry.camera import strided_pixels

Clip = Float[np.ndarray, "frame y x"]

# More empty frames than this cost time and memory, and teach little.
_EMPTY_FRAMES, _EMPTY_PIXELS = 30, 20_000_000
# Cloth that lies on a surface may seem to be this far behind it, in metres.
_MASK_TOLERANCE = 0.015
_NO_RETURN = np.int64(65535)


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
    tolerance: float | None = None
    rate: float | None = None  # at which seconds became frames; None if the frames were counted

    def __post_init__(self) -> None:
        if self.numbers[-1] >= MAX_FRAMES:
            raise InputError(
                f"{self.depth.source} spans {self.numbers[-1]:.0f} frames; the limit is "
                f"{MAX_FRAMES}. Check the files' numbers and times, or set sensor.end."
            )
        for stack in (self.masks, self.occluders):
            check_fit(stack, self.depth)
        if isinstance(self.background, Stack) and self.background.shape[1:] != self.depth.shape[1:]:
            raise InputError(
                f"{self.background.source} has shape {self.background.shape}, but the recording "
                f"has {self.depth.shape}. Record the empty scene at the same size."
            )

    @property
    def shape(self) -> tuple[int, ...]:
        return round(self.numbers[-1]) + 1, *self.depth.shape[1:]

    def frames(self, stride: int, wanted: Collection[int] | None = None) -> Iterator[Frame]:
        """Every `stride`-th pixel of each frame in turn, or of those at `wanted` in `numbers`."""
        every = range(len(self.numbers))
        indices = every if wanted is None else sorted({every[index] for index in wanted})
        # Edges and specks are a few pixels wide, so they are found before any pixel is skipped.
        whole = any(part is not None for part in (self.masks, self.occluders, self.background))
        kept = strided_pixels(self.depth.shape[1:], stride if whole else 1)
        images = self.depth.read(1 if whole else stride, indices)
        marks = _marks(self.masks, indices), _marks(self.occluders, indices)
        for index, raw, mask, occluded in zip(indices, images, *marks, strict=False):
            depth, clear = self._cloth_only(raw, mask)
            if occluded is not None:
                depth = np.where(largest_near(occluded, edge_width(raw.shape)), np.nan, depth)
            yield Frame(self.numbers[index], depth[kept].copy(), clear[kept].copy())

    def sampled(self, stride: int) -> Clip:
        frames = {round(frame.number): frame.depth for frame in self.frames(stride)}
        dropped = np.full_like(next(iter(frames.values())), np.nan)
        return np.stack([frames.get(number, dropped) for number in range(self.shape[0])])

    @property
    def trimmed(self) -> int:
        """How many pixels `frames` leaves out, all round the cloth's outline."""
        segmented = self.masks is not None or self.background is not None
        return edge_width(self.depth.shape[1:]) if segmented else 0

    @cached_property
    def _empty_scene(self) -> Background | None:
        if self.background is None:
            return None
        if not isinstance(self.background, Stack):
            limit = self.background - (self.tolerance or 0)
            return Background(np.full(self.depth.shape[1:], limit, np.float32), None, None)
        count, height, width = self.background.shape
        most = min(count, _EMPTY_FRAMES, max(2, _EMPTY_PIXELS // (height * width)))
        chosen = np.linspace(0, count - 1, most).round().astype(int).tolist()
        empty = np.stack(list(self.background.read(1, chosen)))
        return learn_background(empty, self.depth.first, self.tolerance)

    def _cloth_only(self, depth: Depth, mask: Mask | None) -> tuple[Depth, Depth]:
        if mask is not None:
            tolerance = _MASK_TOLERANCE if self.tolerance is None else self.tolerance
            reach = 1.5 * self.scene.cloth.size if self.scene else np.inf
            if isinstance(self.background, float | int):
                mask = mask & ~(depth >= self.background)
            return by_mask(depth, mask, self._empty_scene, tolerance, reach)
        if self._empty_scene:
            return by_background(depth, self._empty_scene)
        return depth, np.full_like(depth, np.inf)


def check_fit(marks: Stack | None, depth: Stack) -> None:
    if marks and marks.shape not in (depth.shape, (1, *depth.shape[1:])):
        raise InputError(
            f"{marks.source} has shape {marks.shape}, but the recording has "
            f"{depth.shape}. Give one image of that size, or one for each frame."
        )


def check_depth(image: np.ndarray, where: str) -> None:
    if image.dtype.kind not in "fiu":
        raise InputError(f"{where} holds {image.dtype}. Depths must be numbers.")
    if image.ndim != 2 or image.dtype == np.uint8:
        raise InputError(
            f"{where} is a colour or 8-bit picture, which holds no distances. "
            "Export the raw 16-bit depth."
        )
    if image.dtype.kind != "u" and (bad := (image < 0) & np.isfinite(image)).any():
        raise InputError(
            f"There is a depth of {image[bad][0]:g} in {where}. "
            "Depths are positive, with 0 for nothing there and NaN for not observed."
        )


def in_metres(stack: Stack, unit: float) -> Stack:
    """Also turns each camera's mark for a pixel with no return into 0."""

    def read(stride: int, indices: Sequence[int]) -> Iterator[Depth]:
        for image in stack.read(stride, indices):
            largest = (np.finfo if image.dtype.kind == "f" else np.iinfo)(image.dtype).max
            returned = np.where((image == _NO_RETURN) | (image == largest), 0, image)
            depth = returned.astype(np.float32) * np.float32(unit)
            if image.dtype.kind == "f":
                # In ROS, infinity is too far to measure, and minus infinity too near.
                np.nan_to_num(depth, copy=False, nan=np.nan, posinf=0, neginf=np.nan)
            yield depth

    return replace(stack, read=read, unit=unit)


def check_mask(image: np.ndarray, where: str) -> None:
    if image.dtype.kind not in "bfiu":
        raise InputError(f"{where} holds {image.dtype}. A mask must be numbers, 0 where it is off.")


def _marks(stack: Stack | None, indices: Sequence[int]) -> Iterator[Mask | None]:
    def marked(image: np.ndarray) -> Mask:
        return image > 0 if image.ndim == 2 else (image[..., :3] > 0).any(-1)

    if stack is None:
        return repeat(None)
    if stack.shape[0] == 1:
        return repeat(marked(stack.first()))
    return map(marked, stack.read(1, indices))

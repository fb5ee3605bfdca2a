"""Depth recordings: metres along the optical axis, 0 for nothing there, NaN for not observed."""

import json
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol

import h5netcdf
import numpy as np
import xarray as xr
from jaxtyping import Float

from woven_jax.cloth.scene import MAX_FRAMES, Scene
from woven_jax.errors import InputError
from woven_jax.files.output import atomic
from woven_jax.files.plain_data import validated
from woven_jax.sensors.camera import MAX_IMAGE_SIDE, strided_pixels

FORMAT_VERSION = 1
_PIXELS_PER_READ = 2**23

Clip = Float[np.ndarray, "frame y x"]


class Recording(Protocol):
    """All that an observer is shown."""

    @property
    def scene(self) -> Scene | None: ...

    @property
    def shape(self) -> tuple[int, ...]: ...

    def sampled(self, stride: int) -> Clip:
        """Every `stride`-th pixel of every frame."""
        ...


@dataclass(frozen=True)
class DepthRecording:
    """Frames in an array, which may be on disk and is then read a few frames at a time."""

    depth: Any
    scene: Scene | None = None
    source: str = "The recording"

    def __post_init__(self) -> None:
        if len(self.shape) != 3 or 0 in self.shape:
            raise InputError(
                f"{self.source} has shape {self.shape}. It must be (frame, y, x), and not empty."
            )
        if np.dtype(self.depth.dtype).kind not in "fiu":
            raise InputError(
                f"{self.source} holds {self.depth.dtype}. Depths must be numbers, in metres."
            )
        if self.shape[0] > MAX_FRAMES or max(self.shape[1:]) > MAX_IMAGE_SIDE:
            raise InputError(
                f"{self.source} has shape {self.shape}. The limits are {MAX_FRAMES} frames "
                f"and {MAX_IMAGE_SIDE} pixels a side."
            )

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(self.depth.shape)

    def sampled(self, stride: int) -> Clip:
        pixels = strided_pixels(self.shape[1:], stride)
        return np.concatenate([block[:, *pixels].copy() for block in self._blocks()])

    def _blocks(self) -> Iterator[Clip]:
        size = max(1, _PIXELS_PER_READ // (self.shape[1] * self.shape[2]))
        for start in range(0, self.shape[0], size):
            block = np.asarray(self.depth[start : start + size], np.float32)
            bad = (block < 0) | np.isinf(block)
            if bad.any():
                raise InputError(
                    f"{self.source} has a depth of {block[bad][0]:g} "
                    f"in frame {start + np.argwhere(bad)[0, 0]}. "
                    "Use metres, with 0 for nothing there and NaN for not observed."
                )
            yield block


def load_recording(recording: Recording | np.ndarray | Path | str) -> Recording:
    """Open a `recording.nc` or a `.npy`, or wrap an array. The true parameters are never read."""
    if isinstance(recording, np.ndarray):
        return DepthRecording(recording)
    if not isinstance(recording, Path | str):
        return recording
    path = Path(recording)
    if not path.is_file():
        raise InputError(
            f"There is no recording file {path}. Give the path of a recording.nc or a .npy."
        )
    readers = {".npy": _read_npy, ".nc": _read_netcdf}
    if path.suffix.lower() not in readers:
        raise InputError(f"{path} is not a recording. It must end in {' or '.join(readers)}.")
    try:
        return readers[path.suffix.lower()](path)
    except InputError:
        raise
    except (OSError, ValueError, EOFError):
        raise InputError(
            f"{path} is damaged, or is not a {path.suffix} file of numbers. Save it again."
        ) from None


def write_recording(
    path: Path | str,
    scene: Scene,
    depth: Iterable[Clip],
    vertices: Float[np.ndarray, "frame row col 3"],
    truth: Mapping[str, float],
    overwrite: bool = False,
) -> None:
    """Write `recording.nc` from consecutive blocks of depth frames."""
    with atomic(path, overwrite) as temporary, h5netcdf.File(temporary, "w") as file:
        file.attrs.update(format_version=FORMAT_VERSION, scene=scene.model_dump_json())
        file.attrs.update({f"true_{name}": value for name, value in truth.items()})
        mesh = ("frame", "row", "col", "xyz")
        file.dimensions = dict(
            zip((*mesh, "y", "x"), (*vertices.shape, *scene.camera.shape), strict=True)
        )
        file.create_variable("vertices", mesh, data=vertices).attrs["units"] = "m"
        frames = file.create_variable(
            "depth",
            ("frame", "y", "x"),
            "f4",
            chunks=(1, *scene.camera.shape),
            compression="gzip",
            compression_opts=1,
        )
        frames.attrs["units"] = "m"
        start = 0
        for block in depth:
            frames[start : start + len(block)] = block
            start += len(block)


def _read_npy(path: Path) -> DepthRecording:
    return DepthRecording(np.lib.format.open_memmap(path, mode="r"), source=str(path))


def _read_netcdf(path: Path) -> DepthRecording:
    dataset = xr.open_dataset(path, cache=False)
    if dataset.attrs.get("format_version", FORMAT_VERSION) != FORMAT_VERSION:
        raise InputError(f"{path} was written by a newer woven-jax. Upgrade to open it.")
    if "depth" not in dataset:
        raise InputError(
            f"{path} has no variable named depth. A recording needs depth(frame, y, x)."
        )
    depth = dataset["depth"]
    if set(depth.dims) == {"frame", "y", "x"}:
        depth = depth.transpose("frame", "y", "x")
    stored = dataset.attrs.get("scene")
    scene = validated(Scene, json.loads(stored), f"the scene in {path}") if stored else None
    return DepthRecording(depth, scene, str(path))

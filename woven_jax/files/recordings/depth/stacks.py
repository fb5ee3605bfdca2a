"""Sequences of images in arrays, files and folders, read one image at a time."""

import re
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path
from typing import IO, Any, Self

import numpy as np
from PIL import Image, ImageSequence

from woven_jax.cloth.scene import MAX_FRAMES
from woven_jax.errors import InputError
from woven_jax.geometry.camera import MAX_IMAGE_SIDE, strided_pixels
from woven_jax.store.inputs import paths_matching

PICTURES = (".png", ".tif", ".tiff")
CLOUD, RAW, BAG = ".ply", ".raw", ".bag"
_FRAME_FILES = (*PICTURES, ".npy", CLOUD, RAW)
_DAMAGE = OSError, ValueError, LookupError, EOFError, zipfile.BadZipFile, zlib.error
_NUMBER = re.compile(r"(\d+(?:\.\d+)?)")


@dataclass(frozen=True)
class Stack:
    shape: tuple[int, ...]  # (frame, y, x)
    # Every n-th pixel of the images at some indices, which rise.
    read: Callable[[int, Sequence[int]], Iterable[np.ndarray]]
    source: str
    files: tuple[Path, ...] = ()  # if each image has its own
    # What the file itself says, if it does.
    times: np.ndarray | None = None  # s
    unit: float | None = None  # m
    intrinsics: dict[str, float] | None = None

    def __post_init__(self) -> None:
        if len(self.shape) != 3 or 0 in self.shape:
            raise InputError(
                f"{self.source} has shape {self.shape}. It must be (frame, y, x), and not empty."
            )
        if self.shape[0] > MAX_FRAMES or max(self.shape[1:]) > MAX_IMAGE_SIDE:
            raise InputError(
                f"{self.source} has shape {self.shape}. The limits are {MAX_FRAMES} frames "
                f"and {MAX_IMAGE_SIDE} pixels a side."
            )

    def first(self) -> np.ndarray:
        return next(iter(self.read(1, [0])))

    def subset(self, kept: Sequence[int]) -> Self:
        return replace(
            self,
            shape=(len(kept), *self.shape[1:]),
            read=lambda stride, at: self.read(stride, [kept[index] for index in at]),
            files=(),
            times=None,
        )


Check = Callable[[np.ndarray, str], None]


def array_stack(array: Any, source: str, check: Check) -> Stack:
    """`array` may be lazy, as one in a netCDF file is."""
    shape = _without_channel(array.shape) if array.ndim > 3 else array.shape
    return checked_stack(
        shape, lambda at: (np.asarray(array[i]).reshape(shape[1:]) for i in at), source, check
    )


def open_stack(path: Path | str, check: Check, name: str, files: tuple[Path, ...] = ()) -> Stack:
    """A folder, a pattern, a picture, a `.npy`, or the array `name` of an `.npz`.

    `check` sees each whole image, and where it came from. `files` saves listing a folder again.
    """
    path = Path(path)
    if not path.is_file():
        files = files or frame_files(path)
        shape = _one_image(files[0]).shape[:2]
        stack = checked_stack(
            (len(files), *shape),
            lambda at: (_one_image(files[i]) for i in at),
            str(path),
            check,
            files,
        )
    elif path.suffix.lower() in PICTURES:
        with readable(path), Image.open(path) as picture:
            pages = getattr(picture, "n_frames", 1), picture.height, picture.width
        stack = checked_stack(pages, lambda at: _pages(path, at), str(path), check)
    elif path.suffix.lower() in (".npy", ".npz"):
        with _array_file(path, name) as (_, shape, _, _):
            whole = (1, *shape) if len(shape) == 2 and name != "depth" else shape
        stack = checked_stack(whole, lambda at: _array_images(path, name, at), str(path), check)
    else:
        raise InputError(
            f"{path} is not a recording. Give a .nc, .npy, .npz, .tiff, .bag, .csv, .c3d or .trc "
            "file, or a folder of PNG, TIFF, .npy, .raw or PLY frames."
        )
    return stack


def frame_files(path: Path) -> tuple[Path, ...]:
    """The frames in a folder, or that match a pattern, with 2 before 10."""
    found = path.iterdir() if path.is_dir() else paths_matching(str(path))
    files = [one for one in found if one.suffix.lower() in _FRAME_FILES and one.name[0] != "."]
    if not files and path.is_dir():
        others = sorted(one.name for one in path.iterdir() if one.name[0] != ".")
        raise InputError(
            f"{path} is empty of frames. They must end in {', '.join(_FRAME_FILES)}."
            + f" It holds {', '.join(others[:3])}: give a file or a folder in it, or convert them."
            * bool(others)
        )
    if not files:
        raise InputError(f"There is no recording file {path}, and no such folder. Check the path.")
    if len({_NUMBER.sub("", one.name.lower()) for one in files}) > 1:
        patterns = {_NUMBER.sub("*", one.name) for one in files}
        kinds = sorted(patterns, key=lambda kind: ("depth" not in kind.lower(), kind))
        raise InputError(
            f"{path} mixes files named {' and '.join(kinds[:2])}. "
            f"Choose one kind with a pattern, such as {files[0].parent / kinds[0]}."
        )
    return tuple(sorted(files, key=numbers_in))


def numbers_in(path: Path) -> list[float]:
    return [float(number) for number in _NUMBER.findall(path.stem)]


@contextmanager
def readable(path: Path, *faults: type[Exception]) -> Iterator[None]:
    """Turn a library's complaint about a file into a message for the user."""
    try:
        yield
    except InputError:
        raise
    except Image.DecompressionBombError:
        raise InputError(f"{path} is past the limit of {MAX_IMAGE_SIDE} pixels a side.") from None
    except _DAMAGE + faults:
        raise InputError(
            f"{path} is damaged, or is not a {path.suffix} file of numbers. Save it again."
        ) from None


def checked_stack(
    shape: tuple[int, ...],
    images: Callable[[Sequence[int]], Iterable[np.ndarray]],
    source: str,
    check: Check,
    files: tuple[Path, ...] = (),
) -> Stack:
    def read(stride: int, indices: Sequence[int]) -> Iterator[np.ndarray]:
        for number, image in zip(indices, images(indices), strict=True):
            where = str(files[number]) if files else f"frame {number} of {source}"
            if image.shape[:2] != shape[1:]:
                raise InputError(f"{where} is not the size of the first frame. Remove it.")
            check(image, where)
            yield image[strided_pixels(shape[1:], stride)].copy()

    return Stack(tuple(shape), read, source, files=files)


def _one_image(path: Path) -> np.ndarray:
    images = _pages(path) if path.suffix.lower() in PICTURES else _array_images(path, "")
    first, *others = islice(images, 2)
    if others:
        raise InputError(f"{path} holds more than one frame. Give the file, not its folder.")
    return first


def _pages(path: Path, indices: Sequence[int] | None = None) -> Iterator[np.ndarray]:
    with readable(path), Image.open(path) as picture:
        pages = ImageSequence.Iterator(picture)
        yield from map(np.asarray, pages if indices is None else (pages[i] for i in indices))


def _array_images(
    path: Path, name: str, indices: Sequence[int] | None = None
) -> Iterator[np.ndarray]:
    """NumPy can only load a compressed array whole, and mapping a file counts it as memory."""
    with _array_file(path, name) as (file, shape, by_columns, dtype):
        if len(shape) < 2:
            raise InputError(f"{path} has shape {shape}. A frame must be (y, x).")
        if indices is None:
            indices = range(int(np.prod(shape[:-2])))
        if by_columns:
            whole = np.frombuffer(file.read(), dtype).reshape(shape, order="F")
            yield from (whole.reshape(-1, *shape[-2:])[index] for index in indices)
            return
        start, size = file.tell(), shape[-2] * shape[-1] * dtype.itemsize
        for index in indices:
            file.seek(start + index * size)
            yield np.frombuffer(file.read(size), dtype).reshape(shape[-2:])


@contextmanager
def _array_file(
    path: Path, name: str
) -> Iterator[tuple[IO[bytes], tuple[int, ...], bool, np.dtype]]:
    """The file, just after its header, and the header's shape, order and type."""
    with readable(path), _member(path, name).open("rb") as file:
        old = np.lib.format.read_magic(file) == (1, 0)
        header = np.lib.format.read_array_header_1_0 if old else np.lib.format.read_array_header_2_0
        shape, by_columns, dtype = header(file)
        yield file, _without_channel(shape), by_columns, dtype


def _without_channel(shape: tuple[int, ...]) -> tuple[int, ...]:
    """Image libraries give depth an axis of length 1, last or before the rows."""
    if len(shape) > 2 and shape[-1] == 1:
        return shape[:-1]
    return (shape[0], *shape[2:]) if len(shape) == 4 and shape[1] == 1 else shape


def _member(path: Path, name: str) -> Any:
    if path.suffix.lower() != ".npz":
        return path
    members = {Path(one.name).stem.lower(): one for one in zipfile.Path(path).iterdir()}
    if name not in members and len(members) != 1:
        raise InputError(f"{path} holds {', '.join(members)}. Name the array {name}.")
    return members.get(name) or next(iter(members.values()))

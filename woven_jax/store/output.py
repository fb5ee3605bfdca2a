"""Results appear whole or not at all, and never replace earlier ones unasked."""

import io
import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from woven_jax.errors import InputError

CONFIG_NAME = "config.yaml"


@contextmanager
def atomic(path: Path | str, overwrite: bool = False) -> Iterator[Path]:
    """Yield a temporary path that becomes `path` if the block succeeds."""
    path = Path(path)
    if path.exists() and not overwrite:
        raise InputError(f"{path} exists. Choose another path, or pass overwrite=True.")
    path.parent.mkdir(parents=True, exist_ok=True)
    temporary = path.with_name(f".{uuid.uuid4().hex}{path.suffix}")
    try:
        yield temporary
        os.replace(temporary, path)
    finally:
        temporary.unlink(missing_ok=True)


@contextmanager
def buffered(path: Path | str, overwrite: bool = False) -> Iterator[io.BytesIO]:
    """`atomic`, through memory. HDF5 crashes the process if a write to disk fails."""
    with atomic(path, overwrite) as temporary:
        yield (content := io.BytesIO())
        with content.getbuffer() as view:
            temporary.write_bytes(view)


def save_tree(tree: Any, path: Path | str, overwrite: bool = False) -> None:
    """Write an `xarray.DataTree` as netCDF."""
    with buffered(path, overwrite) as content:
        tree.to_netcdf(content, engine="h5netcdf")

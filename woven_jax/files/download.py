"""Public data sets, fetched once into the cache."""

from pathlib import Path
from typing import Any

import pooch

from woven_jax.errors import InputError
from woven_jax.paths import cache_root


def data_root() -> Path:
    """Where downloads go, laid out as a `data=` folder is."""
    return cache_root() / "data"


def fetch(url: str, path: Path, sha256: str | None, processor: Any = None) -> Path:
    """Download `url` to `path`, unless it is there with the right checksum."""
    try:
        pooch.retrieve(url, sha256, path.name, path.parent, processor, progressbar=True)
    except (OSError, ValueError) as error:
        raise InputError(f"Could not download {url} to {path}: {error}") from None
    return path

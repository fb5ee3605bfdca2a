"""Where the cache and downloads live."""

import os
from pathlib import Path

import platformdirs


def cache_root() -> Path:
    """Compiled code, downloads and finished parts of studies. Safe to delete."""
    return Path(os.environ.get("WOVEN_CACHE") or platformdirs.user_cache_dir("woven-jax"))


def data_root(data: Path | str | None = None) -> Path:
    """The `data=` folder, or else where downloads go, which is laid out alike."""
    return cache_root() / "data" if data is None else Path(data).expanduser()

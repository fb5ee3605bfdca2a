"""Results kept under everything that determines them, so that a killed study resumes."""

import hashlib
import json
import zipfile
from collections.abc import Callable, Mapping
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

import woven_jax
from woven_jax.files.output import atomic
from woven_jax.paths import cache_root

Arrays = dict[str, np.ndarray]


def cached(kind: str, key: Any, compute: Callable[[], Mapping[str, Any]]) -> Arrays:
    """The arrays that `compute` returns, from disk if this `key` (JSON data) has run before."""
    digest = hashlib.sha256(json.dumps(key, sort_keys=True).encode()).hexdigest()
    path = cache_root() / kind / f"{digest[:32]}.npz"
    try:
        with np.load(path, allow_pickle=False) as stored:
            return dict(stored)
    except (OSError, EOFError, ValueError, zipfile.BadZipFile):
        # Absent or damaged: either way it can be made again.
        pass
    arrays: dict[str, Any] = {name: np.asarray(value) for name, value in compute().items()}
    with atomic(path, overwrite=True) as temporary:
        np.savez_compressed(temporary, **arrays)
    return arrays


@cache
def source_digest(*patterns: str) -> str:
    """A hash of the package's files that match; in a key, it makes changed code miss the cache."""
    root = Path(woven_jax.__file__).parent
    paths = sorted(path for pattern in patterns for path in root.glob(pattern))
    return hashlib.sha256(b"".join(path.read_bytes() for path in paths)).hexdigest()

"""Results kept under everything that determines them, so that a killed study resumes."""

import hashlib
import json
import zipfile
import zlib
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from woven_jax.paths import cache_root
from woven_jax.store import code
from woven_jax.store.output import atomic

Arrays = dict[str, np.ndarray]


def cached(kind: str, key: Any, compute: Callable[[], Mapping[str, Any]]) -> Arrays:
    """The arrays that `compute` returns, from disk if this `key` (JSON data) has run before."""
    return cached_each(kind, [key], lambda _: [compute()])[0]


def cached_each(
    kind: str, keys: Sequence[Any], compute: Callable[[list[int]], Iterable[Mapping[str, Any]]]
) -> list[Arrays]:
    """One result per key. `compute` gets the positions of those not on disk, all at once."""
    paths = [_path(kind, key) for key in keys]
    results: list[Any] = [_read(path) for path in paths]
    if missing := [index for index, result in enumerate(results) if result is None]:
        for index, result in zip(missing, compute(missing), strict=True):
            results[index] = {name: np.asarray(value) for name, value in result.items()}
            with atomic(paths[index], overwrite=True) as temporary:
                np.savez_compressed(temporary, **results[index])
    return results


def is_cached(kind: str, key: Any) -> bool:
    return _path(kind, key).exists()


@cache
def source_digest(*patterns: str) -> str:
    """For a key: a hash of the package's files that match, and of the code that they import."""
    return code.digest_of(
        code.with_imports(file for one in patterns for file in code.matching(one))
    )


def _path(kind: str, key: Any) -> Path:
    digest = hashlib.sha256(
        json.dumps([key, code.library_versions()], sort_keys=True).encode()
    ).hexdigest()
    return cache_root() / kind / f"{digest[:32]}.npz"


def _read(path: Path) -> Arrays | None:
    try:
        with path.open("rb") as file, np.load(file, allow_pickle=False) as stored:
            return dict(stored)
    except OSError, EOFError, ValueError, zipfile.BadZipFile, zlib.error:
        # Absent or damaged: either way it can be made again.
        return None

"""A model's features of each trial, as NumPy's `.npz`. Nothing in it is ever unpickled."""

import zipfile
import zlib
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from woven_jax.errors import InputError
from woven_jax.rigid.scenarios import SCENARIOS
from woven_jax.settings.validation import suggestion
from woven_jax.store.output import atomic
from woven_jax.store.versions import FORMAT_VERSION, check_version

MAX_FEATURE_BYTES = 8 * 2**30
_WITHOUT = {f"features_without_{scenario}": scenario for scenario in SCENARIOS}
_REQUIRED = ("format_version", "trial", "features")


class StoredFeatures(NamedTuple):
    path: Path
    trials: pd.Index
    features: np.ndarray
    without: dict[str, np.ndarray]  # from the model as trained without one scenario


def write_features(
    path: Path | str,
    trials: Sequence[str],
    features: ArrayLike,
    without: Mapping[str, ArrayLike] | None = None,
    overwrite: bool = False,
) -> None:
    """`features` has a row for each trial. So has each of `without`, by the scenario left out."""
    tables = {f"features_without_{name}": table for name, table in (without or {}).items()}
    values = {"format_version": FORMAT_VERSION, "trial": list(trials), "features": features}
    arrays: dict[str, Any] = {k: np.asarray(v) for k, v in {**values, **tables}.items()}
    _checked(Path(path), arrays)
    with atomic(path, overwrite) as temporary, temporary.open("wb") as file:
        np.savez(file, **arrays)


def read_features(path: Path | str) -> StoredFeatures:
    path = Path(path).expanduser()
    if not path.is_file():
        raise InputError(f"There is no features file {path}. Check the path.")
    try:
        with zipfile.ZipFile(path) as archive:
            size = sum(item.file_size for item in archive.infolist())
        with np.load(path, allow_pickle=False) as stored:
            if "format_version" in stored:
                check_version({"format_version": np.squeeze(stored["format_version"])}, path)
            if size > MAX_FEATURE_BYTES:
                raise InputError(f"{path} exceeds the limit of {MAX_FEATURE_BYTES // 2**30} GB.")
            arrays = {name: np.asarray(array) for name, array in stored.items()}
    except InputError:
        raise
    except (ValueError, EOFError, zipfile.BadZipFile, zlib.error) as error:
        raise InputError(
            f"{path} is not a whole .npz file of plain arrays ({error}). Save it with "
            "numpy.savez, with names of dtype str and features as numbers."
        ) from None
    return _checked(path, arrays)


def rows_for(
    stored: StoredFeatures, trials: Sequence[str], trained_on: Collection[str]
) -> np.ndarray:
    """These trials' features, from the model that saw only the scenarios `trained_on`."""
    rows = stored.trials.get_indexer(trials)
    if missing := [trial for trial, row in zip(trials, rows, strict=True) if row < 0]:
        raise InputError(
            f"{stored.path} lacks {len(missing)} trials, such as {missing[0]}. Compute it from the "
            "stimuli of the same profile, seed and data."
        )
    tables = (table for name, table in stored.without.items() if name not in trained_on)
    return next(tables, stored.features)[rows]


def _checked(path: Path, arrays: dict[str, np.ndarray]) -> StoredFeatures:
    if absent := [name for name in _REQUIRED if name not in arrays]:
        raise InputError(f"{path} has no array {absent[0]}. It needs {', '.join(_REQUIRED)}.")
    names = arrays["trial"]
    if names.ndim != 1 or names.dtype.kind not in "US":
        raise InputError(f"{path}: trial must be a list of names.")
    trials = pd.Index(np.char.decode(names, errors="replace") if names.dtype.kind == "S" else names)
    if trials.has_duplicates:
        raise InputError(f"{path} has trial {trials[trials.duplicated()][0]} twice. Keep one.")
    tables = {name: table for name, table in arrays.items() if name not in _REQUIRED[:2]}
    for name, table in tables.items():
        if name != "features" and name not in _WITHOUT:
            raise InputError(f"{path}: {name} is not a known array.{suggestion(name, _WITHOUT)}")
        if table.dtype.kind not in "biuf" or table.shape[:1] != names.shape or not table.size:
            raise InputError(
                f"{path}: {name} is {table.dtype} of shape {table.shape}, but must be numbers "
                f"with a row for each of {len(names)} trials."
            )
        if len(bad := trials[~np.isfinite(table).reshape(len(table), -1).all(axis=1)]):
            raise InputError(f"{path}: {name} is not finite in trial {bad[0]}. Recompute it.")
    without = {_WITHOUT[name]: table for name, table in tables.items() if name in _WITHOUT}
    return StoredFeatures(path, trials, tables["features"], without)

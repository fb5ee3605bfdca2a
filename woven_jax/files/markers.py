"""Markers on a cloth, tracked in the scene's coordinates."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from jaxtyping import Float

from woven_jax.cloth.scene import MAX_FRAMES, Scene
from woven_jax.errors import InputError
from woven_jax.files.scene_file import CLOCKS, clock_of
from woven_jax.files.tables import read_table, to_numbers

MAX_MARKERS = 2000
_AXES, _PLACE = ["x", "y", "z"], ["down", "across"]
# How far off the flat cloth a marker may start, as a share of its size.
_OFF_CLOTH = 0.05


@dataclass(frozen=True)
class Markers:
    scene: Scene
    numbers: Float[np.ndarray, " frame"]  # times, in frames of the scene
    positions: Float[np.ndarray, "frame 3 marker"]  # NaN where a marker was lost
    places: Float[np.ndarray, "2 marker"]  # fractions down and across the cloth


def read_markers(path: Path | str, scene: Scene, scale: float, start: float) -> Markers:
    """A row for each marker in each frame. A row with no position is a lost marker."""
    table = read_table(path, ["marker", *_AXES], optional_numbers=[*CLOCKS, *_PLACE])
    clock = clock_of(table, path)
    table = table.assign(marker=table["marker"].str.normalize("NFKC").str.lower())
    if (again := table.duplicated([clock, "marker"])).any():
        raise InputError(f"{path}, line {table.index[again][0]} repeats a marker at one {clock}.")
    first = table[clock].min()
    table = table[~table[_AXES].apply(lambda axis: axis.str.lower().isin(["", "nan"])).any(axis=1)]
    if table.empty:
        raise InputError(f"{path} has no positions: every marker is lost. Check the export.")
    if table["marker"].nunique() > MAX_MARKERS or table[clock].nunique() > MAX_FRAMES:
        raise InputError(f"{path} is past the limits: {MAX_MARKERS} markers, {MAX_FRAMES} frames.")
    comma = table.attrs["decimal_comma"]
    table = table.assign(**{axis: scale * to_numbers(table[axis], path, comma) for axis in _AXES})

    wide = table.pivot(index=clock, columns="marker", values=_AXES)
    positions = wide.to_numpy().reshape(len(wide), 3, -1)
    numbers = (wide.index.to_numpy() - first) * (scene.frame_rate if clock == "time" else 1)
    cloth = scene.cloth
    away = np.nanmedian(np.linalg.norm(positions - cloth.centre[:, None], axis=1))
    if away > 20 * cloth.size:
        raise InputError(
            f"The markers in {path} are about {away:.3g} m from the scene's cloth. Use the scene's "
            "coordinates, in metres: for millimetres, set sensor.scale=0.001."
        )
    if set(_PLACE) <= set(table):
        places = table.groupby("marker")[_PLACE].first()
    else:
        places = _starting_places(positions[0], wide["x"].columns, scene, path)
    if not ((places >= 0) & (places <= 1)).all(axis=None):
        raise InputError(f"{path}: across and down must be fractions of the cloth, from 0 to 1.")
    return Markers(scene, numbers + start * scene.frame_rate, positions, places.to_numpy().T)


def _starting_places(
    first: Float[np.ndarray, "3 marker"], names: pd.Index, scene: Scene, path: Path | str
) -> pd.DataFrame:
    cloth = scene.cloth
    sides, offsets = np.array([cloth.down, cloth.across]), first.T - cloth.corner
    places = np.clip(offsets @ sides.T / np.sum(sides**2, 1), 0, 1)
    on_cloth = np.linalg.norm(offsets - places @ sides, axis=1) < _OFF_CLOTH * cloth.size
    if not on_cloth.all():
        raise InputError(
            f"In the first frame of {path}, marker {names[~on_cloth][0]} is not on the scene's "
            "flat cloth. Check the scene, or say where it is fixed in columns across and down."
        )
    return pd.DataFrame(places)

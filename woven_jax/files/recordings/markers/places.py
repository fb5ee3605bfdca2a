"""Where on the cloth each marker is fixed, as fractions down and across it."""

import logging
from pathlib import Path

import numpy as np
from jaxtyping import Bool, Float

from woven_jax.cloth.scene import Cloth
from woven_jax.errors import InputError
from woven_jax.files.recordings.columns import numbers_with_gaps, read_with_units, refuse_repeats
from woven_jax.files.recordings.markers.tables import PLACE
from woven_jax.files.recordings.markers.tracks import Tracks, marker_name
from woven_jax.settings.validation import suggestion

Places = Float[np.ndarray, "marker 2"]
Points = Float[np.ndarray, "marker 3"]

# How far off the flat cloth a marker may start: what a tape measure leaves unknown, in metres,
# and a share of the cloth's size for its tilt and sag.
_OFF_BY_SET_UP, _OFF_BY_SAG = 0.04, 0.1
_STILL = 0.005  # m
_REMEDY = "sensor.places, a table with the columns marker, across and down"
_log = logging.getLogger(__name__)


def listed(tracks: Tracks, path: Path) -> Tracks:
    """Only the markers that a table names, with the places that it gives them."""
    table, _ = read_with_units(path, ["marker"])
    refuse_repeats(table, PLACE, path)
    if len(absent := set(PLACE) - set(table)) == 1:
        raise InputError(f"{path} has no column {absent.pop()}. Give across and down, or neither.")
    chosen: list[int] = []
    for line, name in table["marker"].map(marker_name).items():
        # Vicon and Motive put the subject's name before a colon.
        found = [n for n, one in enumerate(tracks.names) if one == name] or [
            n for n, one in enumerate(tracks.names) if one.endswith(f":{name}")
        ]
        if len(found) != 1:
            raise InputError(
                f"{path}, line {line}: the recording has {len(found)} markers named {name!r}."
                f"{suggestion(name, tracks.names)} It has {some_of(tracks.names)}."
            )
        if found[0] in chosen:
            raise InputError(f"{path}, line {line} repeats marker {name}. Keep one row for it.")
        chosen += found
    tracks = only(tracks, np.array(chosen))
    if absent:
        return tracks
    places = numbers_with_gaps(table[PLACE], path, table.attrs["decimal_comma"])
    check_fractions(places, path)
    return tracks._replace(places=places)


def only(tracks: Tracks, chosen: np.ndarray) -> Tracks:
    return tracks._replace(
        names=np.array(tracks.names)[chosen].tolist(),
        positions=tracks.positions[:, chosen],
        places=None if tracks.places is None else tracks.places[chosen],
    )


def check_fractions(places: Places, path: Path) -> None:
    if np.any((places < 0) | (places > 1)):
        raise InputError(f"{path}: across and down must be fractions of the cloth, from 0 to 1.")


def placed(tracks: Tracks, cloth: Cloth, path: Path, all_wanted: bool) -> Tracks:
    """Find the places that were not given from where the markers start.

    Unless `all_wanted`, markers that are plainly on something else are left out.
    """
    given = np.full((len(tracks.names), 2), np.nan) if tracks.places is None else tracks.places
    check_fractions(given, path)
    unknown, names = np.isnan(given).any(1), np.array(tracks.names)
    first, in_time = first_sightings(tracks.positions, cloth)
    on_cloth = unknown & in_time & starts_on(cloth, first)
    moved = np.nanmax(np.linalg.norm(tracks.positions - first, axis=-1), 0) > _STILL
    # One that moves near the cloth may be on it, if the recording began after the release.
    doubtful = in_time & moved & (_distances(cloth, first) < cloth.size)
    off, kept = unknown & ~on_cloth, on_cloth | ~unknown
    if (refused := off if all_wanted or not kept.any() else off & doubtful).any():
        one = int(np.argmax(refused & in_time if (refused & in_time).any() else refused))
        where = f"it is at {_point(first[one])}" if in_time[one] else "it is not seen"
        raise InputError(
            f"In the first frame of {path}, marker {names[one]} is not on the scene's flat cloth: "
            f"{where}, and the cloth's centre is at {_point(cloth.centre)}. Check the scene and "
            f"sensor.axes, or list the cloth's markers, and where they are fixed, in {_REMEDY}."
        )
    if off.any():
        _log.warning(
            "Markers not seen on the flat cloth at the start are left out: %s. Or give %s.",
            some_of(list(names[off])),
            _REMEDY,
        )
    places = given.copy()
    if on_cloth.any():
        places[on_cloth] = _slid_on(_projected(cloth, first[on_cloth]))
    return only(tracks._replace(places=np.where(np.isnan(given), places, given)), kept)


def first_sightings(
    positions: Float[np.ndarray, "frame marker 3"], cloth: Cloth
) -> tuple[Points, Bool[np.ndarray, " marker"]]:
    """Where each marker is first seen, and whether the cloth has hardly moved by then."""
    frame = np.argmax(~np.isnan(positions[..., 0]), 0)
    first = positions[frame, np.arange(len(frame))]
    near = starts_on(cloth, first)
    moved = np.nan_to_num(np.linalg.norm(positions[:, near] - first[near], axis=-1))
    return first, np.maximum.accumulate(moved.max(1, initial=0))[frame] < _allowed(cloth)


def starts_on(cloth: Cloth, points: Points) -> Bool[np.ndarray, " marker"]:
    return _distances(cloth, points) < _allowed(cloth)


def _allowed(cloth: Cloth) -> float:
    return _OFF_BY_SET_UP + _OFF_BY_SAG * cloth.size


def _projected(cloth: Cloth, points: Points) -> Places:
    sides = np.array([cloth.down, cloth.across])
    return (points - cloth.corner) @ sides.T / np.sum(sides**2, 1)


def _distances(cloth: Cloth, points: Points) -> Float[np.ndarray, " marker"]:
    nearest = np.clip(_projected(cloth, points), 0, 1) @ np.array([cloth.down, cloth.across])
    return np.linalg.norm(points - cloth.corner - nearest, axis=1)


def _slid_on(places: Places) -> Places:
    """Markers beyond an edge show that the scene is out, so all are moved together."""
    low, high = places.min(0), places.max(0)
    span = np.maximum(high - low, 1)
    start = np.clip(low, 0, 1 - (high - low) / span)
    return np.clip(start + (places - low) / span, 0, 1)


def _point(point: np.ndarray) -> str:
    return "({:.3f}, {:.3f}, {:.3f})".format(*point)


def some_of(names: list[str]) -> str:
    return ", ".join(names[:8]) + (f" and {len(names) - 8} more" if len(names) > 8 else "")

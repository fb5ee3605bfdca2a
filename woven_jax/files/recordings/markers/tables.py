"""Markers in a plain table: a row for each in each frame, or a column for each of their axes."""

import logging
import re
from pathlib import Path

import numpy as np
import pandas as pd
from jaxtyping import Float, Int

from woven_jax.errors import InputError
from woven_jax.files.recordings.clocks import elapsed, unit_of_column
from woven_jax.files.recordings.columns import (
    numbers_with_gaps,
    refuse_repeats,
    stamps_in,
    table_with_units,
)
from woven_jax.files.recordings.markers.tracks import (
    Tracks,
    check_limits,
    marker_name,
    without_placeholders,
)
from woven_jax.files.scenes.cloth import CLOCKS, clock_of

AXES, PLACE = ["x", "y", "z"], ["down", "across"]
_AXIS_LAST = re.compile(r"(?P<marker>.+?)[_.:]*(?P<axis>[xyz])")
_AXIS_FIRST = re.compile(r"(?P<axis>[xyz])[_.:]*(?P<marker>.+)")
# A stamp this near its frame's, as a share of the time between frames, is the frame's own.
_SIMULTANEOUS = 0.05
_log = logging.getLogger(__name__)


def plain_tracks(path: Path, content: str, frame_rate: float) -> Tracks:
    found = table_with_units(path, content, lambda names: _is_long(names) or bool(_wide(names)))
    if found is None:
        raise InputError(
            f"{path} has no header that names markers. Give the columns time, marker, x, y and z, "
            "or time and three for each marker, such as hem_x, hem_y and hem_z. "
            "Separate them with commas, semicolons or tabs."
        )
    table, units = found
    long, clock, comma = _is_long(list(table)), clock_of(table, path), table.attrs["decimal_comma"]
    triples = {"": AXES} if long else _wide(list(table))
    if partial := [name for name, triple in triples.items() if len(triple) < len(AXES)]:
        _log.warning("%s lacks an x, y or z for %s, which is left out.", path, ", ".join(partial))
        triples = {name: triple for name, triple in triples.items() if name not in partial}
    columns = [name for triple in triples.values() for name in triple]
    refuse_repeats(table, [*CLOCKS, "marker", *PLACE, *columns], path)
    if len(lengths := {units[name] for name in columns if name in units}) > 1:
        raise InputError(f"{path} gives its positions in several units. Convert them to one.")
    if long:
        spelling, spelt = pd.factorize(table["marker"])
        named, names = pd.factorize(spelt.map(marker_name), sort=True)
        marker = named[spelling]
        check_limits(path, int(np.bincount(marker).max()), len(names))
    else:
        marker, names = np.zeros(len(table), int), list(triples)
        check_limits(path, len(table), len(names))

    stamps, unit = stamps_in(table, clock, path)
    rows = pd.DataFrame({"marker": marker, "stamp": stamps}, index=table.index)
    if (again := rows.duplicated()).any():
        raise InputError(f"{path}, line {rows.index[again][0]} repeats a marker at one {clock}.")
    steps = rows.sort_values("stamp").groupby("marker")["stamp"].diff().dropna().to_numpy()
    unit = 1 if clock == "frame" else unit or units.get(clock)
    unit = unit or unit_of_column(steps, frame_rate, path)
    cells = numbers_with_gaps(table[columns], path, comma).reshape(len(table), -1, 3)

    places = None
    if not long:
        times, positions = np.sort(stamps), cells[np.argsort(stamps)]
    else:
        period = np.median(steps) if len(steps) else np.inf
        frame, times = _frames(stamps, marker, period)
        check_limits(path, len(times), len(names))
        positions = np.full((len(times), len(names), 3), np.nan)
        positions[frame, marker] = _at_frames(cells[:, 0], stamps, times[frame], marker, period)
        if set(PLACE) <= set(table):
            given = pd.DataFrame(numbers_with_gaps(table[PLACE], path, comma))
            places = given.groupby(marker).first().to_numpy()
    length = lengths.pop() if lengths else None
    times = times - times[0] if clock == "frame" else elapsed(times, unit)
    return Tracks(list(names), times, positions, length, clock == "frame", places)


def _is_long(names: list[str]) -> bool:
    return {"marker", *AXES} <= set(names)


def _wide(names: list[str]) -> dict[str, list[str]]:
    """The x, y and z columns of each marker, if any has all three. One alone is no marker's."""
    for pattern in (_AXIS_LAST, _AXIS_FIRST):
        found: dict[str, dict[str, str]] = {}
        for match in filter(None, map(pattern.fullmatch, names)):
            found.setdefault(match["marker"], {})[match["axis"]] = match.string
        if any(len(axes) == len(AXES) for axes in found.values()):
            return {
                name: [axes[axis] for axis in sorted(axes)]
                for name, axes in sorted(found.items())
                if len(axes) > 1
            }
    return {}


def _frames(
    stamps: Float[np.ndarray, " row"], marker: Int[np.ndarray, " row"], period: float
) -> tuple[Int[np.ndarray, " row"], Float[np.ndarray, " frame"]]:
    """Each row's frame, and the frames' times, though each marker may have its own stamp."""
    distinct, which, counts = np.unique(stamps, return_inverse=True, return_counts=True)
    groups = np.split(marker[np.argsort(which)], np.cumsum(counts)[:-1])
    starts = np.diff(distinct, prepend=-np.inf) >= period / 2
    present: set[int] = set()
    for index, group in enumerate(groups):
        if starts[index] or not present.isdisjoint(group):
            starts[index], present = True, set()
        present.update(group)
    return (np.cumsum(starts) - 1)[which], distinct[starts]


def _at_frames(
    positions: Float[np.ndarray, "row 3"],
    stamps: Float[np.ndarray, " row"],
    wanted: Float[np.ndarray, " row"],
    marker: Int[np.ndarray, " row"],
    period: float,
) -> Float[np.ndarray, "row 3"]:
    """Move a marker that was seen later than its frame back along its own path."""
    seen = ~np.isnan(without_placeholders(positions)[:, 0])
    late = seen & (stamps - wanted > _SIMULTANEOUS * period)
    moved = positions.copy()
    for one in np.unique(marker[late]):
        own, rows = np.flatnonzero(seen & (marker == one)), late & (marker == one)
        own = own[np.argsort(stamps[own])]
        for axis in range(3):
            moved[rows, axis] = np.interp(wanted[rows], stamps[own], positions[own, axis])
    return moved

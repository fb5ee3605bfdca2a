"""What motion capture systems export: C3D, TRC, and Motive's and Vicon's CSV.

The text formats are tables under a few rows of heading. The one library for TRC splits rows at
white space, so a gap would hand each later marker its neighbour's position.
"""

import re
import struct
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from woven_jax.errors import InputError
from woven_jax.files.recordings.columns import METRES, numbers_with_gaps
from woven_jax.files.recordings.depth.stacks import readable
from woven_jax.files.recordings.markers.tracks import Tracks, check_limits, marker_name
from woven_jax.files.tables import split_rows, text_table, to_numbers

Rows = list[list[str]]
# A C3D file keeps a model's outputs among its points, and lists them under these names.
_NOT_MARKERS = ("ANGLES", "FORCES", "MOMENTS", "POWERS", "SCALARS")
_HEADING_ROWS = 12


def c3d_tracks(path: Path) -> Tracks:
    import c3d  # seldom needed

    faults = AssertionError, AttributeError, ArithmeticError, struct.error
    with readable(path, *faults), path.open("rb") as file, warnings.catch_warnings(action="ignore"):
        reader = c3d.Reader(file)
        frames, count = int(reader.frame_count), int(reader.point_used)
        check_limits(path, frames, count)
        points = np.array([points for _, points, _ in reader.read_frames()], float)
        # A file that was cut short fails here.
        points = points.reshape(frames, count, 5)
        # Each list of labels holds at most 255.
        names = _texts(reader, "LABELS", *(f"LABELS{number}" for number in range(2, 9)))
        outputs, units = _texts(reader, *_NOT_MARKERS), _texts(reader, "UNITS")
        times = np.arange(frames) * (1 / float(reader.point_rate))
    names = (names + [f"point{number + 1}" for number in range(len(names), count)])[:count]
    kept = [number for number, name in enumerate(names) if not name or name not in outputs]
    # A negative residual marks a gap.
    positions = np.where(points[..., 3:4] < 0, np.nan, points[..., :3])[:, kept]
    unit = METRES.get("".join(units))
    return Tracks([names[number] for number in kept], times, positions, unit, own_axes=True)


def exported_tracks(path: Path, content: str) -> Tracks | None:
    """None if the text is no instrument's export."""
    readers: dict[str, Callable[[Path, Rows, int, str], Tracks]] = {
        "PathFileType": _trc,
        "Format Version": _motive,
        "Trajectories": _vicon,
    }
    content = content.replace("\r\n", "\n").replace("\r", "\n")
    title = re.search(rf'(?im)^"?({"|".join(readers)})"? *(?:[,;\t]|$)', content)
    if title is None:
        return None
    above, section = content[: title.start()], content[title.start() :]
    heading = "".join(section.split("\n", _HEADING_ROWS)[:_HEADING_ROWS])
    header = re.search(r'(?i)Frame#?"? *([,;\t]) *"?(?:Time|Sub Frame)', heading)
    if header is None:
        return None
    read = next(readers[name] for name in readers if name.lower() == title[1].lower())
    rows = [[cell.strip() for cell in row] for row in split_rows(path, section, header[1])]
    try:
        return read(path, rows, above.count("\n") + 1, header[1])
    except InputError:
        raise
    except LookupError, StopIteration, ValueError:
        raise InputError(f"{path} lacks part of its heading. Export it again, unedited.") from None


def _trc(path: Path, rows: Rows, line: int, separator: str) -> Tracks:
    at = _row_with(rows, "frame#")
    facts = dict(zip(map(str.lower, rows[1]), rows[2], strict=False))
    names = [name for name in rows[at][2:] if name]
    columns = {2 + 3 * number: name for number, name in enumerate(names)}
    tracks = _body(path, rows, at + 2, line, separator, 0, columns, facts["units"])
    # Its column of times is often rounded to a millisecond or worse.
    return tracks._replace(times=tracks.times / _rate(facts["datarate"], path))


def _motive(path: Path, rows: Rows, line: int, separator: str) -> Tracks:
    at = _row_with(rows, "frame")
    facts = dict(zip(map(str.lower, rows[0][::2]), rows[0][1::2], strict=False))
    if facts.get("coordinate space", "global").lower() != "global":
        raise InputError(f"{path} is in local coordinates. Export it with world coordinates.")
    kinds, names = [row for row in rows[1:at] if any(row)][:2]
    # A "Rigid Body Marker" is where a solid would put the marker, not where it was seen.
    columns = {
        number: names[number]
        for number, axis in enumerate(rows[at])
        if axis.lower() == "x" and kinds[number].lower() == "marker"
    }
    # The oldest exports name no unit, and are in metres.
    return _body(path, rows, at + 1, line, separator, 1, columns, facts.get("length units", "m"))


def _vicon(path: Path, rows: Rows, line: int, separator: str) -> Tracks:
    at = _row_with(rows, "frame")
    # Velocities and accelerations, if they were exported, are headed X' and X''.
    columns = {n: rows[at - 1][n] for n, axis in enumerate(rows[at]) if axis.lower() == "x"}
    # Another section, such as Devices, may follow.
    titles = (n for n in range(at + 2, len(rows)) if _is_title(rows[n]))
    body, unit = rows[: next(titles, None)], rows[at + 1][min(columns)]
    tracks = _body(path, body, at + 2, line, separator, 0, columns, unit)
    return tracks._replace(times=tracks.times / _rate(rows[1][0], path))


def _body(
    path: Path,
    rows: Rows,
    start: int,
    line: int,
    separator: str,
    clock: int,
    columns: dict[int, str],
    unit: str,
) -> Tracks:
    """The rows from `start`. `columns` has each marker's x, and `line` is that of the first row."""
    if not columns:
        raise InputError(f"{path} holds no markers. Export it again, with the markers chosen.")
    if not all(columns.values()):
        raise InputError(f"{path} lacks its markers' names. Export it again, unedited.")
    check_limits(path, len(rows) - start, len(columns))
    used = [clock, *(column + axis for column in columns for axis in range(3))]
    names = ["the time", *(f"{name} {axis}" for name in columns.values() for axis in "xyz")]
    chosen = [[row[n] if n < len(row) else "" for n in used] for row in rows[start:]]
    table = text_table(path, names, chosen, line + start, separator)
    times = to_numbers(table.iloc[:, 0], path, separator != ",")
    if (back := times.diff() <= 0).any():
        raise InputError(f"{path}, line {times.index[back][0]} is no later than the line before.")
    positions = numbers_with_gaps(table.iloc[:, 1:], path, separator != ",")
    return Tracks(
        [marker_name(name) for name in columns.values()],
        times.to_numpy() - times.iloc[0],
        positions.reshape(len(table), -1, 3),
        METRES.get(unit.lower()),
        own_axes=True,
    )


def _is_title(row: list[str]) -> bool:
    return bool(row) and row[0][:1].isalpha() and not any(row[1:])


def _row_with(rows: Rows, first: str) -> int:
    return next(n for n, row in enumerate(rows[:_HEADING_ROWS]) if row and row[0].lower() == first)


def _rate(text: str, path: Path) -> float:
    if not 0 < (rate := float(text.replace(",", "."))) < np.inf:
        raise InputError(f"{path} gives a rate of {text} frames a second. Correct its heading.")
    return rate


def _texts(reader: Any, *names: str) -> list[str]:
    found = (reader.get(f"POINT:{name}") for name in names)
    lists = (np.ravel(one.string_array) for one in found if one is not None and one.total_bytes)
    return [marker_name(str(text)) for texts in lists for text in texts]

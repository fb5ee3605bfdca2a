"""Columns that may name their unit, as in `Time (ms)` or `hem_x_mm`, and cells that may be gaps."""

import re
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
import pandas as pd
from jaxtyping import Float

from woven_jax.errors import InputError
from woven_jax.files.recordings.clocks import SECONDS
from woven_jax.files.tables import (
    MAX_TABLE_BYTES,
    column_name,
    plain_numbers,
    possible_headers,
    split_rows,
    text_table,
    to_numbers,
)
from woven_jax.text import read_text

METRES = {
    "m": 1.0, "meters": 1.0, "metres": 1.0, "cm": 0.01, "centimeters": 0.01, "centimetres": 0.01,
    "mm": 0.001, "millimeters": 0.001, "millimetres": 0.001, "in": 0.0254, "inches": 0.0254,
}  # fmt: skip
_GAPS = ["", "nan", "-nan", "na", "n/a", "#n/a", "<na>", "null", "none", "-", "inf", "-inf"]
_WITH_UNIT = re.compile(r"(.+?)_*[_(\[/](\w+?)[)\]]?")
_SYNONYMS = {"t": "time", "timestamp": "time", "frame#": "frame"}


def name_and_unit(cell: str) -> tuple[str, float | None]:
    """A column's name, and the seconds or metres in its unit if it gives one."""
    name = column_name(cell)
    if match := _WITH_UNIT.fullmatch(name):
        bare = _SYNONYMS.get(match[1], match[1])
        # A marker may be called m or s, so x_m is a unit but m_x is not.
        known = SECONDS if bare == "time" else METRES if re.search("[xyz]", bare) else {}
        if match[2] in known:
            return bare, known[match[2]]
    return _SYNONYMS.get(name, name), None


def table_with_units(
    path: Path, content: str, is_header: Callable[[list[str]], bool]
) -> tuple[pd.DataFrame, dict[str, float]] | None:
    """The text under the first line whose names pass, and the units that those give."""
    for line, separator, cells in possible_headers(content):
        named = [name_and_unit(cell) for cell in cells]
        names = [name for name, _ in named]
        if is_header(names):
            rows = split_rows(path, content, separator)[line + 1 :]
            table = text_table(path, names, rows, line + 2, separator)
            below = _row_of_units(table) if len(table) > 1 else None
            units = (below or {}) | {name: unit for name, unit in named if unit}
            return table if below is None else table.iloc[1:], units
    return None


def _row_of_units(table: pd.DataFrame) -> dict[str, float] | None:
    """None unless the first row holds units and nothing else, as data loggers write it."""
    cells = [(name, column_name(cell).strip("()[]_")) for name, cell in table.iloc[0].items()]
    if not all(cell in {"", *SECONDS, *METRES} for _, cell in cells):
        return None
    # A row that only names a marker m or s is no row of units.
    if [name for name, cell in cells if cell] == ["marker"]:
        return None
    named = (name_and_unit(f"{name}_{cell}") for name, cell in cells)
    return {name: unit for name, unit in named if unit}


def read_with_units(path: Path, required: Sequence[str]) -> tuple[pd.DataFrame, dict[str, float]]:
    content = read_text(path, MAX_TABLE_BYTES)
    found = table_with_units(path, content, lambda names: set(required) <= set(names))
    if found is None:
        raise InputError(f"{path} has no column {', '.join(required)}. Name it in the header.")
    refuse_repeats(found[0], required, path)
    return found


def refuse_repeats(table: pd.DataFrame, names: Sequence[str], path: Path) -> None:
    if repeated := set(table.columns[table.columns.duplicated()]) & set(names):
        raise InputError(f"{path} has two columns named {min(repeated)}. Remove one.")


def stamps_in(
    table: pd.DataFrame, name: str, path: Path
) -> tuple[Float[np.ndarray, " row"], float | None]:
    """Plain numbers, or else seconds, with their unit of 1, from times such as 14:22:59.7."""
    column = table[name]
    if ":" in column.iloc[0]:
        dated = column if "-" in column.iloc[0] else "2000-01-01 " + column
        times = pd.to_datetime(dated, format="ISO8601", utc=True, errors="coerce")
        if times.notna().all():
            return (times - times.min()).dt.total_seconds().to_numpy(), 1
    return to_numbers(column, path, table.attrs["decimal_comma"]).to_numpy(), None


def numbers_with_gaps(
    cells: pd.DataFrame, path: Path, decimal_comma: bool
) -> Float[np.ndarray, "row column"]:
    """NaN for a cell that is empty, or that says so as R, Excel or a database would."""
    flat = pd.Series(cells.to_numpy().ravel(), dtype=str)
    values = plain_numbers(flat, decimal_comma).to_numpy(copy=True)
    unread = flat[~np.isfinite(values)]
    if len(bad := unread[~unread.str.lower().isin(_GAPS)]):
        row, column = divmod(int(bad.index[0]), cells.shape[1])
        to_numbers(cells.iloc[[row], column], path)  # which names the line and the cell
    values[unread.index] = np.nan
    return values.reshape(cells.shape)

"""CSV tables as people and spreadsheets save them."""

import csv
import io
import re
import unicodedata
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import islice
from pathlib import Path

import numpy as np
import pandas as pd

from woven_jax.errors import InputError
from woven_jax.store.output import atomic
from woven_jax.text import read_text

MAX_TABLE_BYTES = 256 * 2**20
_SEPARATORS = ",;\t|"
_LINES_ABOVE_HEADER = 50


def read_table(
    path: Path | str,
    text: Sequence[str] = (),
    numbers: Sequence[str] = (),
    optional_numbers: Sequence[str] = (),
) -> pd.DataFrame:
    """Read a table that has at least the named columns; `numbers` must all be finite.

    Column names become lower_case. The header is the first line that holds the names asked for,
    so a title above it is passed over. Other columns come back as text. The index is the line
    number in the file, for error messages.
    """
    content = read_text(path, MAX_TABLE_BYTES)
    required = [*text, *numbers]
    skipped, separator = _find_header(path, content, required)
    header, *body = split_rows(path, content, separator)[skipped:]
    names = [column_name(cell) for cell in header]
    if repeated := [name for name in [*required, *optional_numbers] if names.count(name) > 1]:
        raise InputError(f"{path} has two columns named {repeated[0]}. Remove one.")
    table = text_table(path, names, body, skipped + 2, separator)
    for name in [*numbers, *(name for name in optional_numbers if name in names)]:
        table[name] = to_numbers(table[name], path, separator != ",")
    return table


def possible_headers(content: str) -> Iterator[tuple[int, str, list[str]]]:
    """Each of the first lines, counted from 0, split at each separator."""
    for number, line in enumerate(islice(io.StringIO(content, newline=None), _LINES_ABOVE_HEADER)):
        for separator in _SEPARATORS:
            with suppress(csv.Error):
                cells = csv.reader([line.rstrip("\n")], delimiter=separator, skipinitialspace=True)
                yield number, separator, next(cells)


def split_rows(path: Path | str, content: str, separator: str) -> list[list[str]]:
    rows = csv.reader(
        io.StringIO(content, newline=None), delimiter=separator, skipinitialspace=True
    )
    try:
        return list(rows)
    except csv.Error as error:
        raise InputError(f"{path}, line {rows.line_num}: {error}. Check its quotes.") from None


def text_table(
    path: Path | str, names: list[str], rows: list[list[str]], first_line: int, separator: str
) -> pd.DataFrame:
    """The rows that are not empty, as text, indexed by their line in the file."""
    records = {}
    for line, row in enumerate(rows, start=first_line):
        cells = [cell.strip() for cell in row]
        if any(cells[len(names) :]):
            raise InputError(
                f"{path}, line {line} has more cells than the header. Check its separators."
            )
        if any(cells):
            records[line] = cells[: len(names)] + [""] * (len(names) - len(cells))
    if not records:
        raise InputError(f"{path} has a header but no rows.")
    table = pd.DataFrame(list(records.values()), index=list(records), columns=names)
    table.attrs["decimal_comma"] = separator != ","
    return table


def plain_numbers(cells: pd.Series, decimal_comma: bool) -> pd.Series:
    """NaN for any text that is not a number."""
    spelt = cells.str.replace("\N{MINUS SIGN}", "-")
    # Beside decimal points, a comma can only group thousands, so it is not read as a point.
    if decimal_comma and not spelt.str.contains(".", regex=False).any():
        spelt = spelt.str.replace(",", ".")
    return pd.to_numeric(spelt, errors="coerce").astype(float)


def to_numbers(column: pd.Series, path: Path | str, decimal_comma: bool = False) -> pd.Series:
    """Finite numbers from a text column of `read_table`."""
    values = plain_numbers(column, decimal_comma)
    if len(bad := column[~np.isfinite(values)]):
        raise InputError(
            f"{path}, line {bad.index[0]}: {column.name} is {bad.iloc[0]!r}. "
            "Write a plain number, such as 1234.5."
        )
    return values


def write_table(table: pd.DataFrame, path: Path | str, overwrite: bool = False) -> None:
    """Write a CSV in which no text can run as a spreadsheet formula."""
    safe = table.copy()
    for name in safe.select_dtypes(include=["object", "string"]):
        safe[name] = safe[name].replace(r"^([=+\-@\t\r])", r"'\1", regex=True)
    with atomic(path, overwrite) as temporary:
        safe.to_csv(temporary, index=False)


def column_name(cell: str) -> str:
    return re.sub(r"[\s-]+", "_", unicodedata.normalize("NFKC", cell).strip().lower())


def _find_header(path: Path | str, content: str, required: Sequence[str]) -> tuple[int, str]:
    missing = list(required)
    for number, separator, cells in possible_headers(content):
        names = set(map(column_name, cells))
        absent = [name for name in required if name not in names]
        if not absent:
            return number, separator
        missing = min(missing, absent, key=len)
    raise InputError(
        f"{path} has no column {', '.join(missing)}. Its header must name {', '.join(required)}."
    )

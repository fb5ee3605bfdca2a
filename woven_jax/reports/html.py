"""Reports that are one file and make no network request.

A report's template extends `templates/page.html` and is built from `templates/parts.html`.
"""

import base64
from collections.abc import Iterable
from functools import partial
from html import escape
from pathlib import Path
from typing import Any

import jinja2
import pandas as pd

from woven_jax.store.output import CONFIG_NAME, atomic
from woven_jax.store.run_folders import is_staging


def number(value: Any, decimals: int | None = None) -> str:
    """Three significant digits, or all of a large number's. A missing value is a dash."""
    if pd.isna(value):
        return "\N{EN DASH}"
    if not pd.api.types.is_float(value):
        return str(value)
    if decimals is not None:
        return f"{value:z.{decimals}f}"
    return f"{value:,.0f}" if 100 <= abs(value) < 1e12 else f"{value:z.3g}"


def counted(count: int, noun: str, plural: str = "") -> str:
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def listed(words: Iterable[str]) -> str:
    *others, last = words
    return f"{', '.join(others)} and {last}" if others else last


_TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader("woven_jax.reports"),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
)
_TEMPLATES.filters.update(number=number, counted=counted, listed=listed, percent="{:.0%}".format)


def data_uri(content: bytes, media_type: str) -> str:
    return f"data:{media_type};base64,{base64.b64encode(content).decode()}"


def table_html(table: pd.DataFrame, notes: Iterable[str] = ()) -> str:
    """A result as a notebook shows it. Text stays text."""
    body = table.to_html(index=False, float_format="{:.3g}".format, na_rep="", border=0)
    return body + "".join(f"<p>{escape(note)}</p>" for note in notes)


def write_report(template: str, path: Path | str, overwrite: bool = False, **values: Any) -> None:
    """Fill `templates/<template>`. Every value is escaped, so text stays text.

    Write the report last: it links only to files that are there.
    """
    page = _TEMPLATES.get_template(template)
    with atomic(path, overwrite) as temporary:
        text = page.render(values, beside=partial(_beside, temporary.parent))
        temporary.write_text(text, encoding="utf-8")


def _beside(folder: Path, pattern: str) -> list[str]:
    # A command adds its config after all else.
    if pattern == CONFIG_NAME and is_staging(folder):
        return [CONFIG_NAME]
    return sorted(path.name + "/" * path.is_dir() for path in folder.glob(pattern))

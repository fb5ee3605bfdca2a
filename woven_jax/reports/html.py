"""Reports that are one file and make no network request."""

import base64
import io
from collections.abc import Iterable
from html import escape
from pathlib import Path
from typing import TYPE_CHECKING, Any

import jinja2
import pandas as pd

from woven_jax.store.output import atomic

# Importing it takes half a second, which a simulation need not wait for.
if TYPE_CHECKING:
    from matplotlib.figure import Figure

_TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader("woven_jax.reports"),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
)


def data_uri(content: bytes, media_type: str) -> str:
    return f"data:{media_type};base64,{base64.b64encode(content).decode()}"


def figure_uri(figure: "Figure") -> str:
    image = io.BytesIO()
    figure.savefig(image, format="png", dpi=110)
    return data_uri(image.getvalue(), "image/png")


def table_html(table: pd.DataFrame, notes: Iterable[str] = ()) -> str:
    """A result as a notebook shows it. Text stays text."""
    body = table.to_html(index=False, float_format="{:.3g}".format, na_rep="", border=0)
    return body + "".join(f"<p>{escape(note)}</p>" for note in notes)


def write_report(template: str, path: Path | str, overwrite: bool = False, **values: Any) -> None:
    """Fill `templates/<template>`. Every value is escaped, so text stays text."""
    with atomic(path, overwrite) as temporary:
        temporary.write_text(_TEMPLATES.get_template(template).render(values), encoding="utf-8")

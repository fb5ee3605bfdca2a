"""The defaults in `conf/`."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from woven_jax.settings.validation import validated
from woven_jax.settings.yaml_files import read_yaml

_PACKAGE = Path(__file__).parents[1]
# A wheel carries `conf` inside the package; a checkout keeps it at the top level.
CONF = _PACKAGE / "conf" if (_PACKAGE / "conf").is_dir() else _PACKAGE.parent / "conf"


def settings[Model: BaseModel](
    model: type[Model], name: str, overrides: Mapping[str, Any], section: str = ""
) -> Model:
    """The defaults in `conf/<name>.yaml`, or in one section of it, with some replaced."""
    defaults = read_yaml(CONF / f"{name}.yaml")
    return validated(
        model,
        {**(defaults[section] if section else defaults), **overrides},
        section or name.split("/")[0],
    )

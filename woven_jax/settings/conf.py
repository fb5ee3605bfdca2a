"""The defaults in `conf/`, which nothing else reads but Hydra."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from woven_jax.settings.validation import validated
from woven_jax.settings.yaml_files import read_yaml

_PACKAGE = Path(__file__).parents[1]
# A wheel carries `conf` inside the package; a checkout keeps it at the top level.
CONF = _PACKAGE / "conf" if (_PACKAGE / "conf").is_dir() else _PACKAGE.parent / "conf"


def defaults(name: str) -> dict[str, Any]:
    """`conf/<name>.yaml`."""
    return read_yaml(CONF / f"{name}.yaml")


def choices(group: str) -> dict[str, Path]:
    """The files of `conf/<group>`, by name. A user's own file may stand in for one."""
    return {path.stem: path for path in sorted((CONF / group).glob("*.yaml"))}


def settings[Model: BaseModel](
    model: type[Model], name: str, overrides: Mapping[str, Any], section: str = ""
) -> Model:
    """The defaults in `conf/<name>.yaml`, or in one section of it, with some replaced."""
    usual = defaults(name)[section] if section else defaults(name)
    return validated(model, {**usual, **overrides}, section or name.split("/")[0])


def composed(name: str, chosen: Mapping[str, str]) -> dict[str, Any]:
    """A file's defaults, with the files that it includes and the names of its `chosen` groups."""
    found = defaults(name)
    for entry in found.pop("defaults", []):
        if isinstance(entry, str):
            found |= {} if entry == "_self_" else composed(entry, chosen)
        elif choice := chosen.get(group := next(iter(entry))):
            path = choices(group).get(choice)
            is_global = path and "@package _global_" in path.read_text(encoding="utf-8")
            found |= defaults(f"{group}/{choice}") if is_global else {group: {}}
    return found

"""The version of every stored format."""

from collections.abc import Mapping
from typing import Any

from woven_jax.errors import InputError

FORMAT_VERSION = 1


def check_version(fields: Mapping[Any, Any], source: object, name: str = "format_version") -> None:
    """Comes before any other check, since a newer file may differ in any way."""
    found = fields.get(name, FORMAT_VERSION)
    if str(found).strip().removesuffix(".0") != str(FORMAT_VERSION):
        raise InputError(
            f"{source}: {name} is {found!s:.20}, but this woven-jax reads only version "
            f"{FORMAT_VERSION}. If the file is newer, upgrade woven-jax."
        )

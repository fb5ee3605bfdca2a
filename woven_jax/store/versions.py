"""The version of the rigid scene, noise and features files."""

from typing import Any

from woven_jax.errors import InputError

FORMAT_VERSION = 1


def check_version(found: Any, source: object) -> None:
    """Comes before any other check, since a newer file may differ in any way."""
    if str(found).strip().removesuffix(".0") != str(FORMAT_VERSION):
        raise InputError(
            f"{source}: format_version is {found!s:.20}, but this woven-jax reads only version "
            f"{FORMAT_VERSION}. If the file is newer, upgrade woven-jax."
        )

"""A user's own observer or encoder, named as `module:attribute`."""

import os
import pkgutil
import sys
from typing import Any

from woven_jax.errors import InputError


def load_own(target: str, setting: str) -> Any:
    if os.getcwd() not in sys.path:
        sys.path.append(os.getcwd())
    try:
        return pkgutil.resolve_name(target)
    except (ImportError, AttributeError, ValueError) as error:
        raise InputError(
            f"{setting} cannot be loaded: {error}. Write it as module:attribute, with the module "
            "in the current folder or on PYTHONPATH."
        ) from error

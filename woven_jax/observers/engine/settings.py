"""The engine's noise and physics, by name, from a file, or as changes to the default."""

import logging
from collections.abc import Mapping
from pathlib import Path
from types import NoneType
from typing import Any, get_args

import yaml

from woven_jax.errors import InputError
from woven_jax.rigid.physics import Physics
from woven_jax.settings.conf import choices, settings
from woven_jax.settings.yaml_files import read_yaml
from woven_jax.store.output import atomic
from woven_jax.store.versions import FORMAT_VERSION, check_version
from woven_jax.worlds.rigid import Noise

Choice = Path | str | Mapping[str, Any] | Noise | Physics
_NEVER_NULL = [
    name
    for name, field in Physics.model_fields.items()
    if NoneType not in get_args(field.annotation)
]
# Physics files of format version 1 may hold these.
_SHORT_CUTS = (
    "noisy_deep_overlap",
    "noisy_friction_passes",
    "noisy_friction_tolerance",
    "noisy_settled_speed",
    "sleep_speed",
)
_log = logging.getLogger(__name__)


def load_noise(choice: Choice = "fitted") -> Noise:
    return settings(Noise, "noise/fitted", _changes("noise", choice))


def write_noise(noise: Noise, path: Path | str, overwrite: bool = False) -> None:
    text = yaml.safe_dump({"format_version": FORMAT_VERSION, **dict(noise)}, sort_keys=False)
    with atomic(path, overwrite) as temporary:
        temporary.write_text(text)


def load_physics(choice: Choice = "auto", physion: bool = False) -> Physics:
    """A setting that `choice` leaves out, or gives as None, depends on whose the scene is.

    Physion's trials take Unity's value, and all others the ideal one. A choice that is complete,
    as `unity` and `ideal` are, means the same for any scene.
    """
    changes = _changes("physics", choice)
    if any(changes.get(name) is None for name in _NEVER_NULL):
        given = {name: value for name, value in changes.items() if value is not None}
        changes = _changes("physics", "unity" if physion else "ideal") | given
    return settings(Physics, "physics/unity", changes)


def _changes(group: str, choice: Choice) -> dict[str, Any]:
    if not isinstance(choice, Path | str):
        return dict(choice)
    named = choices(group)
    path = named.get(str(choice), Path(choice).expanduser())
    if not path.is_file():
        raise InputError(f"{group} is {choice}, but must be {', '.join(named)} or a YAML file.")
    values = read_yaml(path)
    check_version(values, path)
    values.pop("format_version", None)
    if group == "physics" and (retired := [name for name in _SHORT_CUTS if name in values]):
        _log.warning("%s: the engine takes no short cuts, so remove %s.", path, ", ".join(retired))
        values = {name: value for name, value in values.items() if name not in retired}
    # Hydra's `defaults` list names the file that this one changes.
    bases = values.pop("defaults", None)
    for base in map(str, bases if isinstance(bases, list) else []):
        if base in named:
            values = _changes(group, base) | values
    return values

"""What every command takes, and what it returns."""

from typing import Any, NamedTuple

from omegaconf import DictConfig, ListConfig, OmegaConf
from pydantic import ConfigDict, Field

from woven_jax.errors import InputError
from woven_jax.own_code import load_own
from woven_jax.records import Record

# The exit status when the files are written, but the answer in them is not to be trusted.
UNRELIABLE = 3


class Outcome(NamedTuple):
    summary: str
    status: int = 0


class Common(Record):
    model_config = ConfigDict(coerce_numbers_to_str=True)

    out: str = Field(min_length=1)
    overwrite: bool
    seed: int = Field(ge=0, lt=2**31, strict=True)
    workers: int | None = Field(ge=1, le=1024)


def plain(section: DictConfig) -> Any:
    """A section of the config as dicts and lists."""
    return OmegaConf.to_container(section, resolve=True, throw_on_missing=True)


def own_observers(config: DictConfig) -> dict[str, Any]:
    """What each `+observers.NAME=module:attribute` names."""
    named = plain(config.observers).items()
    return {str(name): load_own(str(target), f"observers.{name}") for name, target in named}


def paths(value: object) -> str | list[str] | None:
    """A path, or a list of two or more."""
    if not isinstance(value, ListConfig):
        return optional_text(value)
    if not value:
        raise InputError("A list of paths is empty. Write it as [first,second].")
    return str(value[0]) if len(value) == 1 else [str(one) for one in value]


def optional_text(value: object) -> str | None:
    """A name or a path, which Hydra reads as a number if it looks like one."""
    return None if value is None else str(value)

"""A setting acts, or it is refused by name."""

from collections.abc import Iterable

from hydra.core.hydra_config import HydraConfig

from woven_jax.errors import InputError
from woven_jax.settings.conf import composed
from woven_jax.settings.validation import suggestion


def given() -> list[str]:
    """The names of the settings on this job's command line."""
    return [name_of(override) for override in HydraConfig.get().overrides.task]


def name_of(override: str) -> str:
    return override.partition("=")[0].lstrip("+~")


def is_within(name: str, sections: Iterable[str]) -> bool:
    return any(f"{name}.".startswith(f"{section}.") for section in sections)


def refuse_unused(sections: Iterable[str], when: str, but: Iterable[str] = ()) -> None:
    """Refuse each of these settings, or of those below them, that the command line gives.

    `when` ends the sentence "It has no effect ...".
    """
    sections, but = list(sections), list(but)
    # `study=` chooses the study for every command that has one.
    chosen = (one for one in given() if one != "study")
    if names := [one for one in chosen if is_within(one, sections) and not is_within(one, but)]:
        has, it = ("has", "it") if len(names) == 1 else ("have", "them")
        raise InputError(f"{', '.join(names)} {has} no effect {when}. Leave {it} out.")


def refuse_unknown(command: str) -> None:
    """Hydra lets + add any name. Each section but `wind` checks its own."""
    added = [name_of(one) for one in HydraConfig.get().overrides.task if one.startswith("+")]
    known = composed(command, HydraConfig.get().runtime.choices) if added else {}
    for name in added:
        section, _, within = name.partition(".")
        if section not in known or (section == "wind" and within not in ("", *known[section])):
            near = suggestion(section, set(known) - {section})
            raise InputError(
                f"{name} is not a setting of {command}.{near} `woven {command} --help` lists them."
            )

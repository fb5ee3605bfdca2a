"""How observers are named in the study's tables and figures."""

import re
from collections.abc import Iterable

from woven_jax.errors import InputError

ALL_BUT_ONE, SHUFFLED = "_all_but_one", "_shuffled"  # end the name of an observer so trained
PUBLISHED = "published_"  # begins the name of a model that was not run here
MEAN = "mean"  # stands in the `scenario` column
LABELS = {
    "people": "People",
    "ground_truth": "Ground truth",
    "replay": "Replay, no noise",
    "engine": "Engine",
    "chance": "Chance",
}
_TAKEN = (*LABELS, "trial", "scenario", "fit", "mean")


def family(observer: str) -> str:
    """The same for a model however it was trained."""
    return observer.removesuffix(ALL_BUT_ONE).removesuffix(SHUFFLED)


def label(observer: str) -> str:
    name = family(observer)
    text = f"{name.removeprefix(PUBLISHED)} (published)" if name.startswith(PUBLISHED) else name
    return LABELS.get(name, text) + (", all but one" if observer.endswith(ALL_BUT_ONE) else "")


def check_names(names: Iterable[str]) -> None:
    taken = set(_TAKEN)
    for name in names:
        plain = isinstance(name, str) and re.fullmatch(r"\w[\w.-]{0,39}", name)
        if not plain or name in taken or name != family(name) or name.startswith(PUBLISHED):
            raise InputError(
                f"An observer cannot be named {name!r}. Use up to 40 letters, digits and _, in a "
                "name that no other observer or column has."
            )
        taken.add(name)

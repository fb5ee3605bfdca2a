"""How observers are named in the study's tables and figures."""

import re
from collections.abc import Collection, Iterable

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
_SCENE_FEATURES = {
    "position": "positions",
    "rotation": "rotations",
    "size": "sizes",
    "shape": "shapes",
    "velocity": "velocities",
    "combined": "positions, rotations, sizes, shapes and velocities together",
}
_MEANINGS = {
    "people": "Physion's participants.",
    "ground_truth": "What really happened in each trial, given as the answer.",
    "replay": "One simulation of the exact scene.",
    "engine": "The model of a person: it simulates the scene several times with noise, and "
    "answers with the share that end in contact.",
    "chance": "Guesses at the place of contact, spread evenly over the zone.",
    "dinov2": "A rival that reads its answer from the DINOv2 network's features of the video.",
    "resnet": "A rival that reads its answer from a ResNet's features of the video.",
} | {
    f"scene_{kind}": f"A rival: a regression on the objects' {features}, in the last frame seen."
    for kind, features in _SCENE_FEATURES.items()
}
_TAKEN = (*LABELS, "trial", "scenario", "fit", "mean")


def family(observer: str) -> str:
    """The same for a model however it was trained."""
    return observer.removesuffix(ALL_BUT_ONE).removesuffix(SHUFFLED)


def label(observer: str, undecided: Collection[str] = ()) -> str:
    name = family(observer)
    text = f"{name.removeprefix(PUBLISHED)} (published)" if name.startswith(PUBLISHED) else name
    regime = ", all but one" * observer.endswith(ALL_BUT_ONE)
    return LABELS.get(name, text) + regime + " (always .5)" * (observer in undecided)


def meaning(observer: str) -> str:
    return _MEANINGS.get(observer, "A rival that you added.")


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

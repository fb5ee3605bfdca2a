"""What the rigid study gives an observer that learns, and what it asks back."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol

from jaxtyping import Float
from numpy import ndarray

from woven_jax.worlds.filming.rigid import Clip


class Example(NamedTuple):
    """The opening of a generated trial, and how it ended."""

    clip: Clip
    contact: bool
    point: Float[ndarray, "2"] | None  # x and z of the first contact


class Training(NamedTuple):
    """Generated trials, from all scenarios or from all but one."""

    examples: Sequence[Example]
    videos: Sequence[Clip]  # of other trials; they run on past the opening, and have no labels
    grid: int  # cells along each side of the image, as "where" is scored
    seed: int


class Judgement(NamedTuple):
    p_contact: float
    points: Float[ndarray, "point 2"] | None = None  # equally likely (x, z) of the first contact


class Observer(Protocol):
    def __call__(self, training: Training, clips: Sequence[Clip]) -> Sequence[Judgement | float]:
        """Learn from `training` alone, then judge each clip. A number is its `p_contact`."""

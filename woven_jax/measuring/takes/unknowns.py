"""What the scenes of a fabric's takes leave unknown."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from woven_jax.cloth.scene import Scene
from woven_jax.errors import InputError
from woven_jax.files.scenes.fabrics import (
    Ranges,
    as_range,
    fabric_ranges,
    measured_logs,
    typical_quantities,
)
from woven_jax.measuring.settings import Priors
from woven_jax.worlds.fabric_prior import FabricPrior, Population
from woven_jax.worlds.take import Quantities

_SCENE_ONLY = {"friction", "damping", "wind"}


class Unknowns(NamedTuple):
    ranges: Ranges  # the known quantities too
    typical: list[str]  # these follow the measured fabrics, within their ranges
    of_takes: tuple[Quantities, ...]

    @property
    def names(self) -> list[str]:
        return [name for name, (low, high) in self.ranges.items() if low < high]

    @property
    def prior(self) -> FabricPrior:
        usable = [name for name in self.ranges if self.ranges[name][0] > 0 and self.typical]
        names, means, covariance = measured_logs(usable)
        rows = {name: dict(zip(names, covariance[i], strict=True)) for i, name in enumerate(names)}
        return FabricPrior(
            {name: low for name, (low, high) in self.ranges.items() if low == high},  # type: ignore[misc]
            {name: np.log(self.ranges[name]) for name in self.names},  # type: ignore[misc]
            Population(dict(zip(names, means, strict=True)), rows),
            dict.fromkeys(self.typical, ()),
        )


def unknowns_of(scenes: Sequence[Scene], priors: Priors) -> Unknowns:
    """The takes share their fabric, but each has a wind of its own."""
    each = [_ranges(scene, priors) for scene in scenes]
    ranges: Ranges = {}
    of_takes = []
    for number, (scene, own) in enumerate(zip(scenes, each, strict=True), 1):
        if differing := (own.keys() ^ each[0].keys()) - _SCENE_ONLY:
            raise _disagreement(min(differing), scene)
        names = {name: f"wind_{number}" if name == "wind" and each[1:] else name for name in own}
        of_takes.append(Quantities(tuple(names.items())))
        for name, (low, high) in own.items():
            so_far = ranges.get(names[name], (low, high))
            ranges[names[name]] = max(low, so_far[0]), min(high, so_far[1])
            if ranges[names[name]][0] > ranges[names[name]][1]:
                raise _disagreement(name, scene)
    vague = [typical_quantities(scene.fabric) if scene.fabric else [] for scene in scenes]
    typical = [name for name in vague[0] if all(name in one for one in vague)]
    unknowns = Unknowns(ranges, typical, tuple(of_takes))
    if not unknowns.names:
        name = scenes[0].name
        raise InputError(f"Nothing in the scene {name} is unknown. Give a quantity a range.")
    return unknowns


def _ranges(scene: Scene, priors: Priors) -> Ranges:
    usual = {name: as_range(value) for name, value in priors}
    low, high = usual.pop("wind")
    ranges = fabric_ranges(scene.fabric) if scene.fabric else usual
    if (wind := scene.wind) and not wind.unknown:
        nominal, given = wind.nominal_strength, wind.strength
        ranges["wind"] = (low * nominal, high * nominal) if given == "unknown" else as_range(given)
    return ranges


def _disagreement(name: str, scene: Scene) -> InputError:
    return InputError(
        f"The takes are of one fabric, but the scene {scene.name} disagrees with an earlier one "
        f"about {name}. Give them the same fabric."
    )

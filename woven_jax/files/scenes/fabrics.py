"""What a scene says of its fabric, filled in from the presets and from measured fabrics."""

import math
from collections.abc import Sequence

import numpy as np

from woven_jax.cloth.scene import Fabric
from woven_jax.errors import InputError
from woven_jax.settings.conf import defaults
from woven_jax.settings.validation import suggestion

# (low, high); the two are equal for a quantity that is known.
Ranges = dict[str, tuple[float, float]]
# How the log of each follows from the logs of density, of bend, and of across over down.
_MEASURED = {
    "density": (1, 0, 0),
    "bend": (0, 1, 0),
    "bend_across": (0, 1, 0.5),
    "bend_down": (0, 1, -0.5),
}


def fabric_ranges(fabric: Fabric) -> Ranges:
    presets, name = defaults("fabrics")["presets"], _preset(fabric)
    if name not in presets:
        raise InputError(
            f"There is no fabric preset {fabric.preset!r}.{suggestion(name, presets)} "
            f"Choose {', '.join(presets)}."
        )
    usual = presets["any"] | presets[name]
    given = fabric.model_dump(exclude={"preset"}, exclude_none=True)
    return {
        name: as_range(usual[undirected(name)] if value == "unknown" else value)
        for name, value in given.items()
    }


def typical_quantities(fabric: Fabric) -> list[str]:
    """Those of which the scene says nothing, so that they follow the measured fabrics."""
    vague = _preset(fabric) == "any"
    return [name for name in _MEASURED if vague and getattr(fabric, name) == "unknown"]


def measured_logs(names: Sequence[str]) -> tuple[list[str], np.ndarray, np.ndarray]:
    """Those of `names` that were measured, and the mean and covariance of their logs."""
    table = defaults("fabrics")["measured"]
    rows = [table[name] for name in ("density", "bend", "warp_over_weft")]
    mean = np.log([row["geometric_mean"] for row in rows])
    covariance = np.diag([row["log_deviation"] ** 2 for row in rows])
    covariance[0, 1] = covariance[1, 0] = table["correlation"] * np.sqrt(
        covariance[[0, 1], [0, 1]].prod()
    )
    # The warp may run either way.
    covariance[2, 2] += mean[2] ** 2
    mean[2] = 0
    found = [name for name in names if name in _MEASURED]
    mixing = np.reshape([_MEASURED[name] for name in found], (-1, 3))
    return found, mixing @ mean, mixing @ covariance @ mixing.T


def undirected(name: str) -> str:
    return name.removesuffix("_across").removesuffix("_down")


def geometric_middle(value: float | tuple[float, float]) -> float:
    return math.sqrt(math.prod(as_range(value)))


def as_range(value: float | tuple[float, float]) -> tuple[float, float]:
    return (value[0], value[1]) if isinstance(value, tuple | list) else (value, value)


def _preset(fabric: Fabric) -> str:
    return fabric.preset.lower().replace("-", "_").replace(" ", "_")

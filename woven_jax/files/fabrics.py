"""What a scene says of its fabric, filled in from the presets."""

import math

from woven_jax.cloth.scene import Fabric
from woven_jax.errors import InputError
from woven_jax.files.plain_data import read_yaml, suggestion
from woven_jax.paths import CONF

# (low, high); the two are equal for a quantity that is known.
Ranges = dict[str, tuple[float, float]]


def fabric_ranges(fabric: Fabric) -> Ranges:
    presets = read_yaml(CONF / "fabrics.yaml")
    name = fabric.preset.lower().replace("-", "_").replace(" ", "_")
    if name not in presets:
        raise InputError(
            f"There is no fabric preset {fabric.preset!r}.{suggestion(name, presets)} "
            f"Choose {', '.join(presets)}."
        )
    usual = presets["any"] | presets[name]
    given = fabric.model_dump(exclude={"preset"}, exclude_none=True)
    return {
        name: as_range(usual[name] if value == "unknown" else value)
        for name, value in given.items()
    }


def geometric_middle(value: float | tuple[float, float]) -> float:
    return math.sqrt(math.prod(as_range(value)))


def as_range(value: float | tuple[float, float]) -> tuple[float, float]:
    return (value[0], value[1]) if isinstance(value, tuple | list) else (value, value)

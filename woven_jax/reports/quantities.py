"""A cloth's quantities in words: each one's meaning, and its unit or scale."""

from collections.abc import Iterable

from woven_jax.worlds.cloth_material import UNIT_DENSITY, UNITS

_PAPER = "paper's scale"
_SCALES = UNITS | {
    "stiffness": _PAPER,
    "inverse_mass": _PAPER,
    "wind": "scene's scale",
    "friction": "coefficient",
}
_MEANINGS = {
    "stiffness": "Resistance to stretching, shearing and bending together, per unit of mass, on "
    "the scale of Bi et al. (2025). Their softest cloth is 1/128 and their stiffest 2.",
    "inverse_mass": "Lightness, on the scale of Bi et al. (2025). The density is "
    f"{UNIT_DENSITY} kg/m² divided by it.",
    "wind": "The wind's strength, to which its speed is proportional. At the scene's "
    "nominal_strength (3 by default) it blows as the scene describes it.",
    "wind_speed": "The speed of the strongest gust.",
    "stretch": "The tension, per metre of width, for each unit of strain.",
    "shear": "The same for skewing the threads against each other.",
    "bend": "The bending moment, per metre of width, for each unit of curvature.",
    "density": "Mass per area.",
    "bending_length": "The length over which the cloth droops under its own weight: "
    "(bend / (density g))^(1/3).",
    "friction": "The force of friction over the force that presses the cloth on a solid.",
    "damping": "The rate at which the cloth's motion dies away.",
}
_MEANINGS |= {
    f"{name}_{way}": f"As {name}, along the threads that run {way}. {_MEANINGS[name]}"
    for name in ("stretch", "bend")
    for way in ("across", "down")
}


def unit(name: str) -> str:
    return _SCALES.get(_kind(name), "your own unit").replace("^2", "²")


def label(name: str) -> str:
    return f"{name.replace('_', ' ')} ({unit(name)})"


def meanings(names: Iterable[str]) -> dict[str, str]:
    """By label."""
    return {label(name): _MEANINGS.get(_kind(name), "A quantity of your prior.") for name in names}


def _kind(name: str) -> str:
    """Without the number of its take."""
    return name.rstrip("_0123456789")

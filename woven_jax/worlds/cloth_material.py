"""Named quantities, the paper's dimensionless ones among them, as an SI material."""

from collections.abc import Mapping
from typing import Any

import jax.numpy as jnp
from jaxtyping import ArrayLike

from woven_jax.cloth.scene import DIRECTED
from woven_jax.cloth.sheet import Material
from woven_jax.cloth.stage import SurfaceProperties

# At an inverse mass of 1, in kg/m^2. This makes the fitted air forces those of real air.
UNIT_DENSITY = 0.4
# The original's springs act per unit mass, so these are moduli per density at a stiffness of 1.
STRETCH = 32_256.0  # m^2/s^2
SHEAR = 645.0  # m^2/s^2; 0.42 of its springs' own, since half of them buckle
BEND = 0.027  # m^4/s^2
# Its bending energy is quartic in curvature. A plate whose modulus grows with this power of the
# stiffness droops over the same length.
BEND_POWER = 0.6

UNITS = {
    "stretch": "N/m",
    "stretch_across": "N/m",
    "stretch_down": "N/m",
    "shear": "N/m",
    "bend": "N m",
    "bend_across": "N m",
    "bend_down": "N m",
    "density": "kg/m^2",
    "damping": "1/s",
    "bending_length": "m",
    "wind_speed": "m/s",
}


def paper_material(
    stiffness: ArrayLike, inverse_mass: ArrayLike, finish: SurfaceProperties
) -> Material:
    density = UNIT_DENSITY / jnp.asarray(inverse_mass)
    return Material(
        stretch=STRETCH * density * stiffness,
        shear=SHEAR * density * stiffness,
        bend=BEND * density * jnp.power(stiffness, BEND_POWER),
        density=density,
        **finish._asdict(),
    )


def material_of(values: Mapping[str, Any], finish: SurfaceProperties) -> Material:
    """From the paper's two parameters, or from a fabric's quantities in SI units."""
    if "stiffness" in values:
        return paper_material(values["stiffness"], values["inverse_mass"], finish)
    if "friction" in values:
        friction = values["friction"]
        finish = finish._replace(static_friction=friction, dynamic_friction=friction)
    finish = finish._replace(damping=values.get("damping", finish.damping))
    moduli = {name: values[name] for name in ("shear", "density")}
    for plain, pair in DIRECTED.items():
        if values.keys().isdisjoint(pair):
            moduli[plain] = values[plain]
        else:
            across, down = (values[name if name in values else plain] for name in pair)
            ratio = across / down
            moduli |= {plain: down * ratio**0.5, f"{plain}_ratio": ratio}
    return Material(**moduli, **finish._asdict())

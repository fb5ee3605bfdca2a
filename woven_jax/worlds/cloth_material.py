"""The paper's dimensionless stiffness and inverse mass, as an SI material."""

import jax.numpy as jnp
from jaxtyping import ArrayLike

from woven_jax.cloth.sheet import Material
from woven_jax.cloth.stage import Finish

# At an inverse mass of 1, in kg/m^2. This makes the fitted air forces those of real air.
UNIT_DENSITY = 0.4
# The original's springs act per unit mass, so these are moduli per density at a stiffness of 1.
STRETCH = 32_256.0  # m^2/s^2
SHEAR = 645.0  # m^2/s^2; 0.42 of its springs' own, since half of them buckle
BEND = 0.027  # m^4/s^2
# Its bending energy is quartic in curvature. A plate whose modulus grows with this power of the
# stiffness droops over the same length.
BEND_POWER = 0.6


def paper_material(stiffness: ArrayLike, inverse_mass: ArrayLike, finish: Finish) -> Material:
    density = UNIT_DENSITY / jnp.asarray(inverse_mass)
    return Material(
        stretch=STRETCH * density * stiffness,
        shear=SHEAR * density * stiffness,
        bend=BEND * density * jnp.power(stiffness, BEND_POWER),
        density=density,
        **finish._asdict(),
    )

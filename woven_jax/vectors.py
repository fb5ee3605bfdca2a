"""3-vectors whose components lie along the first axis, so that each is one contiguous array."""

from typing import TypeVar

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float

Vectors = Float[Array, "3 *point"]
Scalars = Float[Array, "*point"]
Scalar = Float[Array, ""] | float
Tree = TypeVar("Tree")

# Added under square roots, so that their gradients stay finite at zero.
TINY = 1e-12


def dot(a: Vectors, b: Vectors) -> Scalars:
    # A sum over the axis would compile to a reduction, which is not vectorised across points.
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


def norm(a: Vectors) -> Scalars:
    return jnp.sqrt(dot(a, a) + TINY)


def unit(a: Vectors) -> Vectors:
    return a * stored(jax.lax.rsqrt(dot(a, a) + TINY**2))


def cross(a: Vectors, b: Vectors) -> Vectors:
    return jnp.stack([a[i] * b[j] - a[j] * b[i] for i, j in ((1, 2), (2, 0), (0, 1))])


def transform(matrix: Float[Array, "3 3"], a: Float[Array, "3 point"]) -> Float[Array, "3 point"]:
    return matrix[:, 0, None] * a[0] + matrix[:, 1, None] * a[1] + matrix[:, 2, None] * a[2]


def stored(value: Tree) -> Tree:
    """Have XLA compute `value` once, not again inside each kernel that reads it."""
    return jax.lax.optimization_barrier(value)

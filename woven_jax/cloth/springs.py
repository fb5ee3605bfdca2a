"""Sums over the springs of a grid, with gradients that also only gather.

Differentiated as written, each shifted read would become a padded write, which XLA does not
vectorise. But `squared_lengths` and `spring_forces` are each other's derivatives.
"""

from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float

from woven_jax.cloth.grid import Grid
from woven_jax.vectors import stored

Positions = Float[Array, "3 slot"]
Values = Float[Array, " spring"]


class Family(NamedTuple):
    """One spring for each slot, between the vertices at two shifts from it.

    Its arrays start `before` slots ahead of the vertices, and end `after` slots beyond them.
    """

    first: int
    second: int
    before: int
    after: int = 0

    def of(self, grid: Grid, array: Array, shift: int = 0) -> Array:
        return grid.window(array, shift, self.before, self.after)


Families = tuple[Family, ...]


class Points(NamedTuple):
    """The same values with and without a halo. The first are read; gradients go to the second."""

    haloed: Any
    vertices: Float[Array, "3 vertex"]


@partial(jax.custom_vjp, nondiff_argnums=(0, 1))
def squared_lengths(grid: Grid, families: Families, x: Points) -> list[Values]:
    return _products(grid, families, x.haloed, x.haloed)


@partial(jax.custom_vjp, nondiff_argnums=(0, 1))
def spring_forces(
    grid: Grid, families: Families, factors: list[Values], x: Points
) -> Float[Array, "3 vertex"]:
    """At each vertex, the sum over its springs of factor x (other end - this end)."""
    return _gathered(grid, families, factors, x.haloed)


@partial(jax.custom_vjp, nondiff_argnums=(1, 2))
def in_line(values: Values, shift: int, reach: int) -> tuple[Values, Values]:
    """All but `reach` values at each end, and the sum of their two neighbours at `shift`."""
    behind, own, ahead = (
        values[reach + offset : len(values) - reach + offset] for offset in (-shift, 0, shift)
    )
    return own, behind + ahead


def _gathered(grid: Grid, families: Families, factors: list[Values], x: Positions) -> Array:
    here = grid.window(x)
    force = jnp.zeros_like(here)
    for factor, family in zip(factors, families, strict=True):
        for end, other in ((family.first, family.second), (family.second, family.first)):
            start = family.before - end
            force += factor[start : start + grid.size] * (grid.window(x, other - end) - here)
    return force


def _products(grid: Grid, families: Families, x: Positions, y: Positions) -> list[Values]:
    def along(family: Family, a: Positions) -> list[Values]:
        return [
            family.of(grid, axis, family.second) - family.of(grid, axis, family.first) for axis in a
        ]

    pairs = ((along(family, x), along(family, y)) for family in families)
    return [a[0] * b[0] + a[1] * b[1] + a[2] * b[2] for a, b in pairs]


def _lengths_backward(
    grid: Grid, families: Families, x: Positions, cotangents: list[Values]
) -> tuple[Points]:
    return (Points(None, stored(-2 * _gathered(grid, families, stored(cotangents), x))),)


def _forces_backward(
    grid: Grid, families: Families, inputs: tuple[list[Values], Positions], cotangent: Array
) -> tuple[list[Values], Points]:
    factors, x = inputs
    y = grid.haloed(cotangent)
    slopes = stored([-value for value in _products(grid, families, x, y)])
    return slopes, Points(None, stored(_gathered(grid, families, factors, y)))


def _in_line_backward(
    shift: int, reach: int, _: None, cotangents: tuple[Values, Values]
) -> tuple[Values]:
    own, shared = (stored(jnp.pad(stored(values), 2 * reach)) for values in cotangents)
    return (own[reach:-reach] + in_line(shared, shift, reach)[1],)


squared_lengths.defvjp(
    lambda grid, families, x: (squared_lengths(grid, families, x), x.haloed), _lengths_backward
)
spring_forces.defvjp(
    lambda grid, families, factors, x: (
        spring_forces(grid, families, factors, x),
        (factors, x.haloed),
    ),
    _forces_backward,
)
in_line.defvjp(lambda *inputs: (in_line(*inputs), None), _in_line_backward)

"""A sheet's elastic forces.

Each acts along the line between two vertices, so one sum over twelve neighbours applies them all.
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float

from woven_jax.cloth.grid import LANES, Grid
from woven_jax.cloth.sheet import Material, Sheet, Threads, by_direction
from woven_jax.cloth.springs import (
    Families,
    Family,
    Points,
    Values,
    in_line,
    spring_forces,
    squared_lengths,
)
from woven_jax.vectors import TINY, Scalar, greatest, least, stored


class Elasticity(NamedTuple):
    """A sheet's coefficients for one material, laid out as the springs that use them."""

    grid: Grid
    across: Threads
    down: Threads
    shear: Values
    twist: Values
    # Beyond these strains, across and down, tension grows by only `overstretch` of the modulus.
    linear_limits: tuple[Scalar, Scalar]
    overstretch: Scalar
    hardening: Scalar | None  # see `Sheet`


def elasticity(
    sheet: Sheet, material: Material, linear_limit: Scalar = 1.0, overstretch: Scalar = 1.0
) -> Elasticity:
    grid = sheet.grid
    measured, pulling = _families(grid)

    def near(field: Array) -> Values:
        return pulling[0].of(grid, field)

    def scaled(threads: Threads, axis: int) -> Threads:
        stretch = by_direction(material.stretch, material.stretch_ratio)[axis]
        bend = by_direction(material.bend, material.bend_ratio)[axis]
        # The cells on either side of a spring twist it.
        twist = near(sheet.twist) + pulling[0].of(grid, sheet.twist, -1 if axis else -grid.cols)
        return threads._replace(
            present=measured[axis].of(grid, threads.present),
            own=stretch * near(threads.own),
            shared=stretch * near(threads.shared),
            bend_near=bend * near(threads.bend_near) + material.bend * twist,
            bend_far=bend * pulling[4 + axis].of(grid, threads.bend_far),
        )

    cells = material.shear * near(sheet.shear), material.bend * near(sheet.twist)
    # The same jolt strains the stiffer direction less.
    limits = by_direction(linear_limit, material.stretch_ratio**-0.5)
    safeguard = jax.lax.stop_gradient((limits, overstretch))
    threads = scaled(sheet.across, 0), scaled(sheet.down, 1)
    return Elasticity(grid, *threads, *cells, *safeguard, sheet.hardening)


def elastic_forces(sheet: Elasticity, x: Points) -> Float[Array, "3 vertex"]:
    measured, pulling = _families(sheet.grid)
    across, down, falling, rising = squared_lengths(sheet.grid, measured, x)
    angle = (falling - rising) * (0.25 / (sheet.across.spacing * sheet.down.spacing))
    angle = greatest(least(angle, 1), -1)
    diagonal = stored(0.5 * sheet.shear * angle - sheet.twist)
    factors = [
        _thread_factors(sheet, 0, measured[0], across),
        _thread_factors(sheet, 1, measured[1], down),
        diagonal,
        stored(-diagonal - 2 * sheet.twist),
        sheet.across.bend_far,
        sheet.down.bend_far,
    ]
    if sheet.hardening is not None:
        chords = squared_lengths(sheet.grid, pulling[4:], x)
        for axis, sides in enumerate((across, down)):
            near, far = _hardening_factors(sheet, sheet.hardening, axis, sides, chords[axis])
            factors[axis], factors[4 + axis] = stored(
                (factors[axis] + near, factors[4 + axis] + far)
            )
    return spring_forces(sheet.grid, pulling, factors, x)


def _families(grid: Grid) -> tuple[Families, Families]:
    """The springs whose lengths are measured, and those that pull."""
    n, margin = grid.cols, grid.margin
    threads = [Family(0, 1, margin), Family(0, n, margin)]
    diagonals = [Family(0, n + 1, margin), Family(1, n, margin)]
    # Threads are measured a little further, because each shares its neighbours' strain.
    wider = [Family(0, 1, margin + LANES, LANES), Family(0, n, 2 * margin, margin)]
    return (*wider, *diagonals), (
        *threads,
        *diagonals,
        Family(0, 2, margin + LANES),
        Family(0, 2 * n, 2 * margin),
    )


def _hardening_factors(
    sheet: Elasticity, hardening: Scalar, axis: int, sides: Values, chords: Values
) -> tuple[Values, Values]:
    """What each hinge adds to its two sides and its chord, from their squared lengths."""
    measured, pulling = _families(sheet.grid)
    threads, shift = (sheet.across, sheet.down)[axis], measured[axis].second
    both = sides[: len(chords)] + sides[shift : shift + len(chords)]
    # Four times the squared sine of half the hinge's angle.
    turned = least((2 * both - chords) * (1 / threads.spacing**2), 4)
    far = stored(hardening * threads.bend_far * turned)
    start = pulling[4 + axis].before - pulling[axis].before
    return -2 * (far[start:] + far[start - shift : -shift]), far


def _thread_factors(sheet: Elasticity, axis: int, family: Family, squared: Values) -> Values:
    """Force per unit of separation."""
    threads = (sheet.across, sheet.down)[axis]
    limit, overstretch = sheet.linear_limits[axis], sheet.overstretch
    strain = jnp.sqrt(squared + TINY) * (1 / threads.spacing) - 1
    strain = stored(threads.present * least(strain, limit + overstretch * (strain - limit)))
    own, neighbours = in_line(strain, family.second, family.after)
    tension = threads.own * own + threads.shared * neighbours
    stretched = 1 + greatest(own, limit + (own - limit) * (1 / overstretch))
    # The floor keeps a spring that is crushed to nothing from pushing without limit.
    return stored(tension / greatest(stretched, 0.3) + threads.bend_near)

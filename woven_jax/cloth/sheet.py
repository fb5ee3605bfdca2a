"""A thin elastic sheet on a grid: stretch, shear and bend.

The energy per area is that of a continuum,

    stretch/2 (e_u^2 + e_v^2) + shear/2 g^2 + bend/2 (x_uu^2 + 2 x_uv^2 + x_vv^2),

which is why a material means the same on every grid. Each of its forces acts along the line
between two vertices, so one sum over twelve neighbours applies them all.
"""

from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from woven_jax.cloth.grid import Grid
from woven_jax.vectors import Scalar, cross, dot, norm, stored, unit

# A spring's tension takes this share of its strain from each of its two neighbours in line. Long
# waves do not notice; the shortest soften, which nearly doubles the stable time step.
SHARING = 0.23

Slots = Float[Array, " slot"]
Positions = Float[Array, "3 slot"]


class Material(NamedTuple):
    stretch: Scalar  # N/m
    shear: Scalar  # N/m
    bend: Scalar  # N m
    density: Scalar  # kg/m^2
    static_friction: Scalar
    dynamic_friction: Scalar
    damping: Scalar  # 1/s, of all motion
    viscosity: Scalar  # m^2/s, of motion within the cloth


class Threads(NamedTuple):
    """The springs along one axis of the grid, each stored at its first vertex."""

    spacing: Scalar
    present: Slots
    conductance: Slots  # breadth over length
    own: Slots  # force per length, per unit of its own strain
    shared: Slots  # ... and of its neighbours' strains
    bend_near: Slots  # bending's coupling to the next vertex
    bend_far: Slots  # ... and to the one after


class Sheet(NamedTuple):
    """Geometry, for moduli of 1; `stiffened` applies a material."""

    grid: Grid
    across: Threads
    down: Threads
    shear: Slots  # stored at each cell's first vertex
    twist: Slots
    area: Float[Array, " vertex"]
    # Beyond this strain, tension grows by only `overstretch` of the modulus.
    linear_limit: Scalar = 1.0
    overstretch: Scalar = 1.0

    @property
    def spacing(self) -> Array:
        return jnp.maximum(self.across.spacing, self.down.spacing)


def build_sheet(grid: Grid, width: float, height: float, pinned: np.ndarray) -> Sheet:
    du, dv = width / (grid.cols - 1), height / (grid.rows - 1)
    cells = np.pad(np.ones((grid.rows - 1, grid.cols - 1)), ((0, 1), (0, 1)))
    twist = 2 * cells / (du * dv)
    across = _threads(du, dv, pinned, twist)
    down = [field.T for field in _threads(dv, du, pinned.T, twist.T)]
    laid_out = [
        Threads(spacing, *(grid.flat(field, halo=True) for field in fields))
        for spacing, fields in ((du, across), (dv, down))
    ]
    area = np.outer(_widths(grid.rows, dv), _widths(grid.cols, du))
    return Sheet(
        grid,
        laid_out[0],
        laid_out[1],
        grid.flat(cells, True),
        grid.flat(twist, True),
        grid.flat(area),
    )


def stiffened(sheet: Sheet, material: Material) -> Sheet:
    def scale(threads: Threads) -> Threads:
        return threads._replace(
            own=material.stretch * threads.own,
            shared=material.stretch * threads.shared,
            bend_near=material.bend * threads.bend_near,
            bend_far=material.bend * threads.bend_far,
        )

    return sheet._replace(
        across=scale(sheet.across),
        down=scale(sheet.down),
        shear=material.shear * sheet.shear,
        twist=material.bend * sheet.twist,
    )


def elastic_forces(sheet: Sheet, x: Positions) -> Float[Array, "3 vertex"]:
    """The force on each vertex of a `stiffened` sheet."""
    grid, n = sheet.grid, sheet.grid.cols
    falling, rising = _diagonal_factors(sheet, x)
    # Each entry: force per unit of separation, and the two ends of the spring that it belongs to.
    springs = [
        (_thread_factors(sheet, sheet.across, x, 1), 0, 1),
        (_thread_factors(sheet, sheet.down, x, n), 0, n),
        (falling, 0, n + 1),
        (rising, 1, n),
    ]
    here = grid.window(x)
    force = jnp.zeros_like(here)
    for factor, *ends in springs:
        for end, other in (ends, ends[::-1]):
            start = grid.margin - end
            force += factor[start : start + grid.size] * (grid.window(x, other - end) - here)
    for threads, shift in ((sheet.across, 2), (sheet.down, 2 * n)):
        force += grid.window(threads.bend_far) * (grid.window(x, shift) - here)
        force += grid.window(threads.bend_far, -shift) * (grid.window(x, -shift) - here)
    return force


def normals(sheet: Sheet, x: Positions) -> Float[Array, "3 vertex"]:
    grid, here = sheet.grid, sheet.grid.window(x)

    def tangent(threads: Threads, shift: int) -> Array:
        ahead = grid.window(threads.present) * (grid.window(x, shift) - here)
        return ahead + grid.window(threads.present, -shift) * (here - grid.window(x, -shift))

    along = stored((tangent(sheet.across, 1), tangent(sheet.down, grid.cols)))
    return stored(unit(stored(cross(*along))))


def viscous_change(
    sheet: Sheet, v: Float[Array, "3 vertex"], spread: Scalar
) -> Float[Array, "3 vertex"]:
    """Velocity diffusing between neighbours; `spread` is viscosity x time."""
    grid = sheet.grid
    padded = stored(grid.replace(jnp.zeros((3, grid.size + 2 * grid.halo), v.dtype), v))
    flow = jnp.zeros_like(v)
    for threads, shift in ((sheet.across, 1), (sheet.down, grid.cols)):
        # The limit keeps the explicit step from overshooting on a fine grid.
        rate = jnp.minimum(spread, 0.2 * threads.spacing**2)
        for neighbour, spring in ((shift, 0), (-shift, -shift)):
            flow += (
                rate
                * grid.window(threads.conductance, spring)
                * (grid.window(padded, neighbour) - v)
            )
    return flow / jnp.where(sheet.area > 0, sheet.area, 1)


def peak_strain(material: Material, snatch_speed: Scalar) -> Array:
    """The strain in a cloth that is stopped dead from `snatch_speed`."""
    return snatch_speed * jnp.sqrt(material.density / material.stretch)


def fastest_modes(sheet: Sheet, material: Material, strain: Scalar) -> tuple[Array, Array]:
    """Bounds on the squared angular frequencies of in-plane and of bending vibration."""
    du, dv = sheet.across.spacing, sheet.down.spacing
    wave = du**-2 + dv**-2
    # Crossing threads add to each other as they shear into line, here by up to 60 degrees.
    # Sharing does not soften the sideways vibration of a taut thread.
    along = (wave - 0.5 / jnp.maximum(du, dv) ** 2) / (4 * SHARING)
    in_plane = material.stretch * jnp.minimum(along + 4 * strain * wave, 4 * wave)
    in_plane += 4 * material.shear / jnp.minimum(du, dv) ** 2
    return in_plane / material.density, 16 * material.bend * jnp.square(wave) / material.density


def _thread_factors(sheet: Sheet, threads: Threads, x: Positions, shift: int) -> Array:
    grid = sheet.grid
    reach = 8 if shift == 1 else grid.margin
    wide = {"before": grid.margin + reach, "after": reach}
    length = norm(grid.window(x, shift, **wide) - grid.window(x, **wide))
    strain = length * (1 / threads.spacing) - 1
    strain = jnp.minimum(
        strain, sheet.linear_limit + sheet.overstretch * (strain - sheet.linear_limit)
    )
    strain = stored(grid.window(threads.present, **wide) * strain)
    behind, own, ahead = (
        strain[reach + offset : reach + offset + grid.margin + grid.size]
        for offset in (-shift, 0, shift)
    )

    def at(field: Array) -> Array:
        return grid.window(field, before=grid.margin)

    tension = at(threads.own) * own + at(threads.shared) * (behind + ahead)
    stretched = 1 + jnp.maximum(
        own, sheet.linear_limit + (own - sheet.linear_limit) * (1 / sheet.overstretch)
    )
    # The floor keeps a spring that is crushed to nothing from pushing without limit.
    return stored(tension / jnp.maximum(stretched, 0.3) + at(threads.bend_near))


def _diagonal_factors(sheet: Sheet, x: Positions) -> tuple[Array, Array]:
    def at(field: Array, shift: int = 0) -> Array:
        return sheet.grid.window(field, shift, before=sheet.grid.margin)

    n = sheet.grid.cols
    falling, rising = at(x, n + 1) - at(x), at(x, n) - at(x, 1)
    scale = 1 / (4 * sheet.across.spacing * sheet.down.spacing)
    angle = jnp.clip((dot(falling, falling) - dot(rising, rising)) * scale, -1, 1)
    first = stored(0.5 * at(sheet.shear) * angle - at(sheet.twist))
    return first, stored(-first - 2 * at(sheet.twist))


def _widths(count: int, spacing: float) -> np.ndarray:
    """The breadth of cloth that each line of vertices stands for."""
    return spacing * np.r_[0.5, np.ones(count - 2), 0.5]


def _threads(
    along: float, between: float, pinned: np.ndarray, twist: np.ndarray
) -> list[np.ndarray]:
    """The fields of `Threads` for springs that run along the last axis."""
    rows, cols = pinned.shape

    def ahead(field: np.ndarray) -> np.ndarray:
        return np.pad(field[:, 1:], ((0, 0), (0, 1)))

    def behind(field: np.ndarray) -> np.ndarray:
        return np.pad(field[:, :-1], ((0, 0), (1, 0)))

    breadth = _widths(rows, between)[:, None]
    present = ahead(np.ones((rows, cols)))
    stiffness = present * breadth / along
    # Strain is mirrored at a pinned end, and mirrored with its sign turned at a free one.
    free_ends = (1 - behind(present)) * ~pinned + (1 - ahead(present)) * ~ahead(pinned)
    own = stiffness * (1 - SHARING * (ahead(present) + behind(present) + 2 * free_ends))
    # A hinge at the edge of a clamp has half a cell in which to turn, so it is twice as stiff.
    clamp = pinned & (ahead(pinned) ^ behind(pinned))
    hinge = present * behind(present) * breadth / along**3 * (1 + clamp)
    near = present * (2 * (hinge + ahead(hinge)) + twist + behind(twist.T).T)
    return [present, stiffness, own, SHARING * stiffness, near, -ahead(hinge)]

"""A thin elastic sheet on a grid: stretch, shear and bend.

The energy per area is that of a continuum,

    stretch/2 (e_u^2 + e_v^2) + shear/2 g^2 + bend/2 (x_uu^2 + 2 x_uv^2 + x_vv^2),

which is why a material means the same on every grid. Where warp and weft differ, the terms in u
and in v have their own moduli, and twist has the geometric mean of the two.
"""

from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from woven_jax.cloth.grid import Grid
from woven_jax.cloth.springs import Family, Points, Positions, spring_forces
from woven_jax.vectors import TINY, Scalar, cross, stored, unit

# A spring's tension takes this share of its strain from each of its two neighbours in line. Long
# waves do not notice; the shortest soften, which nearly doubles the stable time step.
SHARING = 0.23
# In squared spacings: an explicit step that spread velocity any further would overshoot.
MAX_SPREAD = 0.2
# A hinge's moment would peak at a right angle, and a coarse fold collapse into a crease. So its
# stiffness grows by this share of its squared angle, which makes coarse cloth fold as fine does.
HARDENING = 0.4
# The step count always allows for threads that have sheared by an angle with this sine.
_LEAST_SKEW = 0.3

Slots = Float[Array, " slot"]


class Material(NamedTuple):
    stretch: Scalar  # N/m
    shear: Scalar  # N/m
    bend: Scalar  # N m
    density: Scalar  # kg/m^2
    static_friction: Scalar
    dynamic_friction: Scalar
    damping: Scalar  # 1/s, of all motion
    viscosity: Scalar  # m^2/s, of motion within the cloth
    # Across over down. `stretch` and `bend` are the geometric means of the two directions.
    stretch_ratio: Scalar = 1.0
    bend_ratio: Scalar = 1.0


def by_direction(mean: Scalar, ratio: Scalar) -> tuple[Scalar, Scalar]:
    """The values across and down that have this geometric mean and ratio."""
    return mean * ratio**0.5, mean / ratio**0.5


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
    """Geometry, for moduli of 1."""

    grid: Grid
    across: Threads
    down: Threads
    shear: Slots  # stored at each cell's first vertex
    twist: Slots
    area: Float[Array, " vertex"]
    stiffest_hinge: Scalar  # over one in free cloth
    hardening: Scalar | None = None  # see `HARDENING`
    # The most that the step count allows for, in a cloth that shears easily.
    most_skew: Scalar = _LEAST_SKEW

    @property
    def spacing(self) -> Array:
        return jnp.maximum(self.across.spacing, self.down.spacing)

    @property
    def extent(self) -> tuple[Scalar, Scalar]:
        return self.across.spacing * (self.grid.cols - 1), self.down.spacing * (self.grid.rows - 1)


def build_sheet(
    grid: Grid, width: float, height: float, pinned: np.ndarray, hinges: np.ndarray | float = 0.0
) -> Sheet:
    """`hinges` is the stiffness of clamps' edges, as in `pins.edge_hinges`."""
    hinges = np.broadcast_to(hinges, (2, *pinned.shape))
    du, dv = width / (grid.cols - 1), height / (grid.rows - 1)
    cells = np.pad(np.ones((grid.rows - 1, grid.cols - 1)), ((0, 1), (0, 1)))
    twist = 2 * cells / (du * dv)
    across = _threads(du, dv, pinned, hinges[0])
    down = [field.T for field in _threads(dv, du, pinned.T, hinges[1].T)]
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
        float(hinges.max()),
    )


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
    families = Family(0, 1, grid.margin), Family(0, grid.cols, grid.margin)
    rates = [
        jnp.minimum(spread, MAX_SPREAD * threads.spacing**2) * family.of(grid, threads.conductance)
        for threads, family in zip((sheet.across, sheet.down), families, strict=True)
    ]
    return spring_forces(grid, families, rates, Points(grid.haloed(v), v)) / jnp.where(
        sheet.area > 0, sheet.area, 1
    )


def peak_strain(material: Material, snatch_speed: Scalar) -> Array:
    """The strain in a cloth that is stopped dead from `snatch_speed`."""
    return snatch_speed * jnp.sqrt(material.density / material.stretch)


def fastest_modes(sheet: Sheet, material: Material, strain: Scalar) -> tuple[Array, Array]:
    """Bounds on the squared angular frequencies of in-plane and of bending vibration."""
    du, dv = sheet.across.spacing, sheet.down.spacing
    stretch_u, stretch_v = by_direction(material.stretch, material.stretch_ratio)
    strain_v, strain_u = by_direction(strain, material.stretch_ratio**0.5)
    u, v = stretch_u / du**2, stretch_v / dv**2
    # Crossing threads add to each other as they shear into line, most where a corner whips.
    skew = 2 * strain * jnp.sqrt(material.stretch / (material.shear + TINY))
    skew = jnp.clip(skew, _LEAST_SKEW, sheet.most_skew)
    # Sharing does not soften the sideways vibration of a taut thread.
    along = (u + v - (1 - skew) * jnp.minimum(u, v)) / (4 * SHARING)
    in_plane = jnp.minimum(along + 4 * (strain_u * u + strain_v * v), 4 * (u + v))
    in_plane += 4 * material.shear / jnp.minimum(du, dv) ** 2
    root_u, root_v = by_direction(1.0, material.bend_ratio**0.5)
    bending = 16 * material.bend * jnp.square(root_u / du**2 + root_v / dv**2)
    if sheet.hardening is not None:
        bending *= 1 + sheet.hardening / 3
    # The hinge at a clamp's edge moves one vertex, and only a very stiff one outruns the sheet.
    hinged = jnp.maximum(root_u / du**2, root_v / dv**2) ** 2
    bending += jnp.maximum(sheet.stiffest_hinge - 6, 0) * material.bend * hinged
    return in_plane / material.density, bending / material.density


def _widths(count: int, spacing: float) -> np.ndarray:
    """The breadth of cloth that each line of vertices stands for."""
    return spacing * np.r_[0.5, np.ones(count - 2), 0.5]


def _threads(
    along: float, between: float, pinned: np.ndarray, edges: np.ndarray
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
    hinge = present * behind(present) * breadth / along**3 * np.where(edges > 0, edges, 1)
    near = 2 * present * (hinge + ahead(hinge))
    return [present, stiffness, own, SHARING * stiffness, near, -ahead(hinge)]

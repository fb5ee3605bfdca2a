"""Contact between vertices, for props that would slip or cut through them.

A span is a thread or a cell. Once a tick, each finds its point nearest to a prop. That point then
meets the prop as a vertex would, and hands the impulse to the vertices around it.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from woven_jax.cloth.collisions.contact import Planes, nearest_planes
from woven_jax.cloth.grid import Grid
from woven_jax.cloth.scene import Prop
from woven_jax.cloth.sheet import Sheet
from woven_jax.geometry.solids import Solid, nearest_along, nearest_tip, surface
from woven_jax.vectors import TINY, Scalar, Scalars, Vectors, dot, scaled, stored

Weights = Float[Array, "corner vertex"]
# The change of velocity at points, from their planes, positions and velocities.
Response = Callable[[Planes, Vectors, Vectors], Vectors]

# In spacings: a prop that is no thicker than this, with the contact distance on both sides.
_THIN = 1.7
# In spacings; fitted so that a coarse cloth slides off a table as a fine one does.
_EDGE_RADIUS = 0.2


@jax.tree_util.register_static
@dataclass(frozen=True)
class SpannedProps:
    """The indices of the props that threads meet, and of those so thin that cells must too."""

    by_threads: tuple[int, ...] = ()
    by_cells: tuple[int, ...] = ()


class Spans(NamedTuple):
    """One span for each vertex, which is its first corner."""

    shifts: tuple[int, ...]  # to its corners
    weights: Weights  # of the corners, in the touching point
    shares: Weights  # of that point's change of velocity
    planes: Planes


def spanned_props(props: tuple[Prop, ...], spacing: float, clearance: float) -> SpannedProps:
    thin = [np.sum(prop.extent + 2 * clearance < _THIN * spacing) for prop in props]
    return SpannedProps(
        tuple(index for index, prop in enumerate(props) if thin[index] or prop.shape == "box"),
        tuple(index for index in range(len(props)) if thin[index] > 1),
    )


def blunted(spanned: SpannedProps, props: Solid, spacing: Scalar, clearance: Scalar) -> Solid:
    """The props with their edges rounded, where a chain of straight threads would catch."""
    if not spanned.by_threads:
        return props
    # Any rounder, and the cloth could reach the true edge.
    wanted = jnp.minimum(_EDGE_RADIUS * spacing, 2 * clearance)
    chosen = np.isin(np.arange(len(props.radius)), spanned.by_threads)
    radius = jnp.minimum(wanted, props.half_size.min(-1)) * chosen
    return stored(
        props._replace(half_size=props.half_size - radius[:, None], radius=props.radius + radius)
    )


def nearest_spans(
    spanned: SpannedProps,
    props: Solid,
    sheet: Sheet,
    mobile: Scalars,
    x: Vectors,
    v: Vectors,
    dt: Scalar,
    clearance: Scalar,
) -> list[Spans]:
    grid = sheet.grid
    kinds = [
        ((0, 1), sheet.across.present, spanned.by_threads, _on_thread),
        ((0, grid.cols), sheet.down.present, spanned.by_threads, _on_thread),
        ((0, 1, grid.cols, grid.cols + 1), sheet.shear, spanned.by_cells, _on_cell),
    ]
    mobility = mobile / jnp.where(mobile > 0, sheet.area, 1)
    found = []
    for shifts, present, chosen, locate in kinds:
        if not chosen:
            continue
        solids = jax.tree.map(lambda leaf, chosen=chosen: leaf[np.array(chosen)], props)
        corners = _corners(grid, shifts, x)
        weights = _nearest(solids, corners, locate)
        point, velocity = _mean(weights, corners), _mean(weights, _corners(grid, shifts, v))
        planes = nearest_planes(solids, [], point, velocity, dt, clearance)
        moved = weights * jnp.stack(_corners(grid, shifts, mobility))
        give = (weights * moved).sum(0)
        # A point that is all but pinned would lever its free corner away.
        live = (grid.window(present) > 0) & (give > 0.01 * mobility.max() / 4)
        shares = moved * live / jnp.where(live, give, 1)
        found.append(Spans(shifts, *stored((weights, shares, planes))))
    return found


def after_contact(
    grid: Grid, spans: list[Spans], respond: Response, x: Vectors, v: Vectors
) -> Vectors:
    """Velocities once each kind of span, in turn, has met its planes."""
    for shifts, weights, shares, planes in spans:
        point, velocity = (_mean(weights, _corners(grid, shifts, one)) for one in (x, v))
        change = stored(respond(planes, point, velocity))
        for shift, share in zip(shifts, shares, strict=True):
            part = scaled(share, change)
            v += grid.window(grid.haloed(part), -shift) if shift else part
        v = stored(v)
    return v


def _corners(grid: Grid, shifts: tuple[int, ...], values: Array) -> list[Array]:
    haloed = grid.haloed(values)
    return [grid.window(haloed, shift) if shift else values for shift in shifts]


def _mean(weights: Weights, corners: list[Vectors]) -> Vectors:
    first, *others = corners
    steps = (scaled(w, corner - first) for w, corner in zip(weights[1:], others, strict=True))
    return stored(sum(steps, first))


def _nearest(
    solids: Solid, corners: list[Vectors], locate: Callable[[Solid, list[Vectors]], Weights]
) -> Weights:
    """The weights of each span's point that is nearest to any of the solids."""
    options = jax.vmap(locate, (0, None))(solids, corners)
    if len(options) == 1:
        return stored(options[0])
    gaps = jax.vmap(lambda solid, w: surface(solid, _mean(w, corners))[0])(solids, options)
    return stored(jnp.take_along_axis(options, gaps.argmin(0)[None, None], axis=0)[0])


def _on_thread(solid: Solid, corners: list[Vectors]) -> Weights:
    along = nearest_along(solid, *corners)
    return jnp.stack([1 - along, along])


def _on_cell(solid: Solid, corners: list[Vectors]) -> Weights:
    """Takes the cell for a parallelogram, and drops the solid's tip onto it."""
    first, right, below, last = corners
    middle = (first + right + below + last) / 4
    u, w = stored(((right + last - first - below) / 2, (below + last - first - right) / 2))
    offset = stored(nearest_tip(solid, middle) - middle)
    uu, uw, ww, along_u, along_w = dot(u, u), dot(u, w), dot(w, w), dot(offset, u), dot(offset, w)
    scale = 1 / (uu * ww - 0.999 * uw**2 + TINY**1.5)
    s = jnp.clip(0.5 + (along_u * ww - along_w * uw) * scale, 0, 1)
    t = jnp.clip(0.5 + (along_w * uu - along_u * uw) * scale, 0, 1)
    return jnp.stack([(1 - s) * (1 - t), s * (1 - t), (1 - s) * t, s * t])

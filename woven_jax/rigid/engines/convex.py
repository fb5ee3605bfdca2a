"""Up to four contact points between two convex solids, also while they are still apart.

MJX's own colliders report boxes and meshes only once they overlap, which is too late for the
contact law, and are compiled anew for each two meshes. Here shapes are padded arrays.
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from woven_jax.rigid.engines.vectors import dot, length, to_world
from woven_jax.vectors import stored

POINTS = 4
FAR = 1e3  # the gap where there is no contact
_SLACK = 1e-3  # metres by which a point may miss a face or an edge
_SAME_POINT = 5e-3  # metres
_WIDEST = 100.0  # metres; points further apart than this count as equally far
_ON_END = 1e-3  # radians; a cylinder that leans less stands on its end
_GRAZING = 0.05  # radians


class Convex(NamedTuple):
    """All within `radius` of a convex core. A ball's or a capsule's core has no faces.

    Rows may repeat, so that solids of different shapes can be stacked.
    """

    corners: Float[Array, "corner 3"]
    edges: Float[Array, "edge 2 3"]
    normals: Float[Array, "face 3"]
    levels: Float[Array, " face"]  # normal . x on each face
    radius: Float[Array, ""]
    axle: Float[Array, "3 3"]  # a cylinder's centre, axis and direction to an edge; else zeros

    def placed(self, position: Float[Array, "3"], axes: Float[Array, "3 3"]) -> "Convex":
        corners, edges, normals = (dot(part[..., None, :], axes) for part in self[:3])
        levels = self.levels + dot(normals, position)
        axle = dot(self.axle[:, None], axes).at[0].add(position)
        return Convex(corners + position, edges + position, normals, levels, self.radius, axle)

    def facing(self, direction: Float[Array, "3"]) -> "Convex":
        """A cylinder's prism, turned to lead with an edge: there it is as the round one is."""
        centre, axis, spoke = self.axle
        sin, cos = dot(jnp.cross(axis, spoke), direction), dot(spoke, direction)
        half = jnp.where(sin**2 + cos**2 > _ON_END**2, jnp.arctan2(sin, cos), 0) / 2
        turn = stored(jnp.append(jnp.cos(half), jnp.sin(half) * axis))
        corners, edges = (centre + to_world(turn, part - centre) for part in self[:2])
        normals = to_world(turn, self.normals)
        levels = self.levels + dot(normals - self.normals, centre)
        return self._replace(corners=corners, edges=edges, normals=normals, levels=levels)


class Manifold(NamedTuple):
    gap: Float[Array, " point"]
    point: Float[Array, "point 3"]  # midway between the surfaces
    normal: Float[Array, "point 3"]  # from the first solid to the second


def solid_contacts(a: Convex, b: Convex, margin: Array, cylinders: bool) -> Manifold:
    if cylinders:
        normal = _separating_axis(a, b, _between_edges(a, b)[1])
        a, b = stored((a.facing(normal), b.facing(-normal)))
    on_a, across = _between_edges(a, b)
    normal = _separating_axis(a, b, across)

    # The solids meet where edges cross, and where a corner of one lies over the other.
    along = dot(across, normal)
    crossing = length(across - along[:, None] * normal) < _SLACK + _GRAZING * abs(along)
    from_a, from_b = stored((_cast(a.corners, normal, b), _cast(b.corners, -normal, a)))
    from_edges = stored(jnp.where(crossing, along, FAR))
    gap = stored(jnp.concatenate([from_edges, from_a, from_b]) - a.radius - b.radius)
    start = jnp.concatenate([on_a, a.corners, b.corners - from_b[:, None] * normal])
    return _spread_out(gap, start + (a.radius + gap[:, None] / 2) * normal, normal, margin)


def plane_contacts(
    origin: Float[Array, "3"],
    normal: Float[Array, "3"],
    solid: Convex,
    margin: Array,
    cylinders: bool,
) -> Manifold:
    solid = stored(solid.facing(-normal)) if cylinders else solid
    gap = dot(solid.corners - origin, normal) - solid.radius
    point = solid.corners - (solid.radius + gap[:, None] / 2) * normal
    return _spread_out(gap, point, normal, margin)


def _between_edges(a: Convex, b: Convex) -> tuple[Array, Array]:
    """For each two edges, the point on the first that is nearest the second, and the way there."""
    on_a, on_b = _nearest_points(a.edges[:, None], b.edges[None])
    return stored((on_a.reshape(-1, 3), (on_b - on_a).reshape(-1, 3)))


def _separating_axis(
    a: Convex, b: Convex, across: Float[Array, "edge*edge 3"]
) -> Float[Array, "3"]:
    """Of the faces' normals and the line between the nearest edges, the one that parts most."""
    nearest = stored(stored(length(across)).argmin())
    first, second = jnp.divmod(nearest, len(b.edges))
    # Where the edges all but meet, the line between them is lost in rounding.
    skew = jnp.cross(a.edges[first, 1] - a.edges[first, 0], b.edges[second, 1] - b.edges[second, 0])
    lines = jnp.stack([across[nearest], -across[nearest], skew, -skew])
    size = length(lines)[:, None]
    lines = jnp.where(size > 1e-7, lines / size, jnp.array([0.0, 1, 0]))
    axes = stored(jnp.concatenate([a.normals, -b.normals, stored(lines)]))[:, None]
    apart = dot(axes, b.corners).min(axis=1) - dot(axes, a.corners).max(axis=1)
    # A face wins a tie, since its normal is exact.
    handicap = np.where(np.arange(len(axes)) < len(axes) - len(lines), 0, 1e-5)
    return stored(axes[(apart - handicap).argmax(), 0])


def _nearest_points(a: Float[Array, "... 2 3"], b: Float[Array, "... 2 3"]) -> tuple[Array, Array]:
    """On each of two segments, the point nearest to the other."""
    start_a, start_b = a[..., 0, :], b[..., 0, :]
    u, v, offset = a[..., 1, :] - start_a, b[..., 1, :] - start_b, start_b - start_a
    uu, uv, vv, uo, vo = dot(u, u), dot(u, v), dot(v, v), dot(u, offset), dot(v, offset)

    def part(numerator: Array, denominator: Array) -> Array:
        return jnp.clip(numerator / jnp.maximum(denominator, 1e-20), 0, 1)

    t = stored(part(uv * part(uo * vv - vo * uv, uu * vv - uv * uv) - vo, vv))
    s = stored(part(uv * t + uo, uu))
    return start_a + s[..., None] * u, start_b + t[..., None] * v


def _cast(points: Float[Array, "point 3"], direction: Array, solid: Convex) -> Array:
    """How far each point must go along `direction` to enter the core; `FAR` if it misses."""
    if not len(solid.normals):
        return jnp.full(len(points), FAR)
    height, rate = (
        dot(points[:, None], solid.normals) - solid.levels,
        dot(solid.normals, direction),
    )
    distance = jnp.where(rate < -_GRAZING, height / -jnp.minimum(rate, -_GRAZING), -FAR).max(axis=1)
    hits = (height + distance[:, None] * rate).max(axis=1) < _SLACK
    return jnp.where(hits & (distance > -FAR), distance, FAR)


def _spread_out(gap: Array, point: Array, normal: Array, margin: Array) -> Manifold:
    """The deepest point, then each time the one furthest from those taken."""
    gap, point = stored((gap, point))

    def take(apart: Array, _: None) -> tuple[Array, tuple[Array, Array]]:
        usable = (gap < margin) & (apart > _SAME_POINT)
        # Of two points in nearly the same place, the deeper one counts.
        best = stored(jnp.where(usable, apart - 3 * gap, -FAR).argmax())
        offset = point - point[best]
        sideways = length(offset - dot(offset, normal)[:, None] * normal)
        found = jnp.where(usable[best], gap[best], FAR), point[best]
        return jnp.minimum(apart, sideways), found

    gaps, points = jax.lax.scan(take, jnp.full_like(gap, _WIDEST), length=POINTS)[1]
    return Manifold(gaps, points, jnp.broadcast_to(normal, points.shape))

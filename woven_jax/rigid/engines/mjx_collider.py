"""The contacts of a whole model, in arrays of fixed size, for MJX to solve."""

from collections.abc import Iterator
from functools import partial
from itertools import combinations_with_replacement, product
from operator import itemgetter

import jax
import jax.numpy as jnp
import mujoco
import numpy as np
from jaxtyping import Array, Bool, Float, Int
from scipy.spatial import ConvexHull

from woven_jax.rigid.building.model import Model
from woven_jax.rigid.engines.convex import (
    FAR,
    POINTS,
    Convex,
    Manifold,
    plane_contacts,
    solid_contacts,
)
from woven_jax.rigid.engines.vectors import dot, length
from woven_jax.rigid.shapes import unit_hulls

_TYPES = mujoco.mjtGeom
_TUNED_SIZE = 0.2  # metres; the lengths in `convex` suit bodies of this thickness
_NO_AXLE = np.zeros((3, 3))
_BOX_CORNERS = np.array(list(product((-1, 1), repeat=3)))
# Pairs of geoms, their contacts, and the least gap that a pair which was not tested may have.
_Found = tuple[Array, Manifold, Array]


class Collider:
    """Round geoms and hulls are stacked apart, since the round ones cost far less."""

    def __init__(self, model: Model) -> None:
        self._m = m = model.mujoco
        self._physics, self._bodies = model.physics, len(model.bodies)
        self._unit = unit = model.tolerances.size / _TUNED_SIZE
        self._margin = model.tolerances.reach / unit
        self._cylinders = int(_TYPES.mjGEOM_CYLINDER) in m.geom_type
        self._planes = np.flatnonzero(m.geom_type == _TYPES.mjGEOM_PLANE)
        kinds = (
            [int(_TYPES.mjGEOM_SPHERE), int(_TYPES.mjGEOM_CAPSULE)],
            [int(_TYPES.mjGEOM_BOX), int(_TYPES.mjGEOM_MESH), int(_TYPES.mjGEOM_CYLINDER)],
        )
        groups = (np.flatnonzero(np.isin(m.geom_type, kind)) for kind in kinds)
        self._groups = [
            (g, _stacked([_solid(m, geom, unit) for geom in g.tolist()])) for g in groups if len(g)
        ]

    def deepest(
        self, position: Float[Array, "geom 3"], axes: Float[Array, "geom 3 3"], count: int
    ) -> tuple[Int[Array, "contact 2"], Manifold, Bool[Array, ""]]:
        """The geoms and points of the `count` deepest contacts, and whether any may be missing."""
        position = position / self._unit
        groups = [(g, jax.vmap(Convex.placed)(s, position[g], axes[g])) for g, s in self._groups]
        found = [*self._with_planes(groups, position, axes), *self._mutual(groups, position, axes)]
        geoms, manifolds, untested = jax.tree.map(lambda *parts: jnp.concatenate(parts), *found)
        points = Manifold(*(part.reshape(-1, *part.shape[2:]) for part in manifolds))
        gaps = jnp.append(points.gap, jnp.full(max(count - len(points.gap), 0), FAR))
        kept = jax.lax.top_k(-gaps, count)[1]
        # The rows that pad the list repeat the last point.
        gap, point, normal = gaps[kept], points.point[kept], points.normal[kept]
        gap = jnp.where(gap < FAR, gap * self._unit, FAR)
        overflow = (untested < self._margin).any() | ((gaps < self._margin).sum() > count)
        return geoms[kept // POINTS], Manifold(gap, point * self._unit, normal), overflow

    def _with_planes(
        self, groups: list[tuple[np.ndarray, Convex]], position: Array, axes: Array
    ) -> Iterator[_Found]:
        meet = jax.vmap(partial(plane_contacts, margin=self._margin, cylinders=self._cylinders))
        for geoms, solids in groups:
            moving = np.flatnonzero(self._m.geom_bodyid[geoms])
            if len(moving):
                plane, row = np.array(list(product(self._planes, moving))).T
                found = meet(position[plane], axes[plane, :, 2], _rows(solids, row))
                yield jnp.column_stack([plane, geoms[row]]), found, jnp.empty(0)

    def _mutual(
        self, groups: list[tuple[np.ndarray, Convex]], position: Array, axes: Array
    ) -> Iterator[_Found]:
        meet = jax.vmap(partial(solid_contacts, margin=self._margin, cylinders=self._cylinders))
        body = self._m.geom_bodyid
        for (geoms_a, a), (geoms_b, b) in combinations_with_replacement(groups, 2):
            once = geoms_a[:, None] < geoms_b if a is b else True
            rows = jnp.asarray(np.argwhere((body[geoms_a, None] != body[geoms_b]) & once))
            pairs = jnp.column_stack([jnp.take(geoms_a, rows[:, 0]), jnp.take(geoms_b, rows[:, 1])])
            # Rings are made of round geoms, and have many near pairs.
            allowance = 3 ** sum(not solids.normals.size for solids in (a, b))
            limit = allowance * self._physics.mjx_pairs_per_body * self._bodies
            untested = jnp.empty(0)
            if len(rows) > limit:
                near, order = jax.lax.top_k(-self._least_gap(pairs, position, axes), limit + 1)
                rows, pairs, untested = rows[order[:-1]], pairs[order[:-1]], -near[-1:]
            if len(rows):
                yield pairs, meet(_rows(a, rows[:, 0]), _rows(b, rows[:, 1])), untested

    def _least_gap(self, pairs: Int[Array, "pair 2"], position: Array, axes: Array) -> Array:
        """From each geom's bounding box to the other's bounding sphere, or to its box."""
        position = position * self._unit
        box, other = jnp.take(self._m.geom_aabb, pairs, axis=0), pairs[:, ::-1]
        centre = ((position[other] - position[pairs])[..., None] * axes[pairs]).sum(axis=-2)
        outside = length(jnp.maximum(abs(centre - box[..., :3]) - box[..., 3:], 0))
        to_sphere = outside - jnp.take(self._m.geom_rbound, other)
        turn, far = axes[pairs].swapaxes(-1, -2) @ axes[other], box[:, ::-1, None]
        apart = abs(centre + dot(turn, far[..., :3]) - box[..., :3])
        to_box = length(jnp.maximum(apart - box[..., 3:] - dot(abs(turn), far[..., 3:]), 0))
        return jnp.maximum(to_sphere, to_box).max(axis=1) / self._unit


def _solid(m: mujoco.MjModel, geom: int, unit: float) -> tuple[np.ndarray, ...]:
    kind, size = m.geom_type[geom], m.geom_size[geom] / unit
    if kind == _TYPES.mjGEOM_BOX:
        return _hull(size * _BOX_CORNERS)
    if kind == _TYPES.mjGEOM_MESH:
        first, count = m.mesh_vertadr[m.geom_dataid[geom]], m.mesh_vertnum[m.geom_dataid[geom]]
        return _hull(m.mesh_vert[first : first + count].astype(float) / unit)
    if kind == _TYPES.mjGEOM_CYLINDER:
        prism = unit_hulls("cylinder")[0].points[:, [0, 2, 1]] - (0, 0, 0.5)
        axle = np.array([(0.0, 0, 0), (0, 0, 1), (1, 0, 0)])
        return *_hull(2 * size[[0, 0, 1]] * prism)[:-1], axle
    ends = np.outer([-1, 1], [0, 0, size[1] if kind == _TYPES.mjGEOM_CAPSULE else 0])
    return ends, ends[None], np.empty((0, 3)), np.empty(0), size[0], _NO_AXLE


def _hull(points: Float[np.ndarray, "point 3"]) -> tuple[np.ndarray, ...]:
    hull = ConvexHull(points)
    normals, levels = hull.equations[:, :3], -hull.equations[:, 3]
    # Qhull returns triangles. Each is labelled by the first that shares its plane.
    face = (normals @ normals.T > 1 - 1e-7).argmax(axis=1)
    triangle, opposite = np.nonzero(face[:, None] < face[hull.neighbors])
    edges = hull.simplices[triangle[:, None], (opposite[:, None] + [1, 2]) % 3]
    faces = np.unique(face)
    return (
        points[hull.vertices],
        points[edges],
        normals[faces],
        levels[faces],
        np.array(0.0),
        _NO_AXLE,
    )


def _stacked(solids: list[tuple[np.ndarray, ...]]) -> Convex:
    def padded(parts: tuple[np.ndarray, ...]) -> Array:
        shape = max(np.shape(part) for part in parts)
        return jnp.array(np.array([np.resize(part, shape) for part in parts]), float)

    return Convex(*map(padded, zip(*solids, strict=True)))


def _rows(solids: Convex, rows: Array | np.ndarray) -> Convex:
    return jax.tree.map(itemgetter(rows), solids)

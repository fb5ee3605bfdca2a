"""The contacts of a whole model, in arrays of fixed size, for MJX.

Shapes are data, so scenes share compiled code. Only near pairs are tested, a few at a time.
"""

from functools import partial
from itertools import product
from typing import NamedTuple

import equinox as eqx
import jax
import jax.numpy as jnp
import mujoco
import numpy as np
from jaxtyping import Array, Bool, Float, Int
from scipy.spatial import ConvexHull
from scipy.spatial.transform import Rotation

from woven_jax.rigid.building.model import Model
from woven_jax.rigid.building.padding import extended
from woven_jax.rigid.engines.convex import FAR, Convex, Manifold, plane_contacts, solid_contacts
from woven_jax.rigid.engines.vectors import dot
from woven_jax.rigid.shapes import unit_hulls
from woven_jax.runtime import to_device
from woven_jax.vectors import stored

_TYPES = mujoco.mjtGeom
_TUNED_SIZE = 0.2  # metres; the lengths in `convex` suit bodies of this thickness
_NO_AXLE = np.zeros((3, 3))
_BOX_CORNERS = np.array(list(product((-1, 1), repeat=3)))
_ENDLESS = 1e9  # metres; how far a plane's box reaches

# A pair costs the product of its solids' edges, so solids are sorted by size.
_PLANE, _ROUND, _SMALL, _LARGE = range(4)
# The most corners, edges and faces. The large may have more than these, which are a cylinder's.
_SIZES = {_ROUND: (2, 1, 0), _SMALL: (8, 12, 8), _LARGE: (32, 48, 18)}


class _Test(NamedTuple):
    first: int
    second: tuple[int, ...]  # are all treated as the last
    at_once: int
    allowance: int | None  # multiplies the limit on near pairs; rings have many


_TESTS = (
    _Test(_PLANE, (_ROUND, _SMALL, _LARGE), 4, None),
    _Test(_ROUND, (_ROUND,), 32, 9),
    _Test(_ROUND, (_SMALL, _LARGE), 4, 3),
    _Test(_SMALL, (_SMALL,), 2, 1),
    _Test(_SMALL, (_LARGE,), 1, 1),
    _Test(_LARGE, (_LARGE,), 1, 1),
)


class Found(NamedTuple):
    geoms: Int[Array, "contact 2"]
    points: Manifold
    total: Int[Array, ""]  # may exceed the room
    crowded: Bool[Array, ""]  # some contacts may be missing


class Collider(eqx.Module):
    """Lengths are in `unit`s. Geoms that pad the list are in no pair."""

    contacts: int = eqx.field(static=True)  # the room for them
    needed: tuple[int, ...] = eqx.field(static=True)  # the tests that are compiled
    unit: Float[Array, ""]
    margin: Float[Array, ""]
    body: Int[Array, " geom"]  # MuJoCo's; 0 is the world
    member: Int[Array, " geom"]
    position: Float[Array, "geom 3"]  # in the body's frame
    axes: Float[Array, "geom 3 3"]
    bounds: Float[Array, "geom 2 3"]  # the lowest and the highest corner, in the geom's frame
    radius: Float[Array, " geom"]  # of a bounding sphere
    solids: Convex
    test: Int[Array, "geom geom"]  # an index into `_TESTS`, or -1
    pairs: Int[Array, ""]  # the most near pairs that one test takes on

    @classmethod
    def of(cls, model: Model) -> "Collider":
        m, unit = model.mujoco, model.tolerances.size / _TUNED_SIZE
        solids = [_solid(m, geom, unit) for geom in range(m.ngeom)]
        plane = m.geom_type == int(_TYPES.mjGEOM_PLANE)
        sizes = np.array([[len(part) for part in solid[:3]] for solid in solids])
        fits = [(sizes <= _SIZES[kind]).all(axis=1) for kind in (_ROUND, _SMALL)]
        kinds = np.select([plane, *fits], [_PLANE, _ROUND, _SMALL], _LARGE)
        centre, half = m.geom_aabb[:, :3], m.geom_aabb[:, 3:]
        bounds = np.stack([centre - half, centre + half], axis=1)
        bounds[plane] = _ENDLESS * np.array([(-1, -1, -1), (1, 1, 0)])
        axes = Rotation.from_quat(m.geom_quat, scalar_first=True).as_matrix()
        rows, tests = len(model.geom_member), _tests(kinds, m.geom_bodyid)
        # A padded model stands for any scene, so it has every test, and room for a cylinder.
        general = rows > m.ngeom
        most = np.maximum(sizes.max(axis=0), _SIZES[_LARGE if general else _ROUND])
        each = m.geom_bodyid, model.geom_member, m.geom_pos / unit, axes, bounds / unit
        arrays = (
            np.array(unit),
            np.array(model.tolerances.reach / unit),
            *(extended(part, rows) for part in each),
            extended(np.where(plane, _ENDLESS, m.geom_rbound) / unit, rows),
            _stacked(solids, rows, most),
            np.pad(tests, (0, rows - m.ngeom), constant_values=-1),
            np.array(model.per_copy * model.physics.mjx_pairs_per_body),
        )
        contacts = model.per_copy * model.physics.mjx_contacts_per_body
        needed = tuple(number for number in range(len(_TESTS)) if general or number in tests)
        return cls(contacts, needed, *to_device(arrays))

    def __call__(self, position: Float[Array, "body 3"], axes: Float[Array, "body 3 3"]) -> Found:
        """For bodies in these poses, of which the first is the world."""
        frames = axes[self.body]
        position = position[self.body] / self.unit + dot(frames, self.position[:, None])
        position, axes = stored((position, dot(frames[:, :, None], self.axes.mT[:, None])))
        near = stored(jnp.where(self._least_gap(position, axes) < self.margin, self.test, -1))
        up = jnp.tile(jnp.array([0.0, 1, 0]), (self.contacts, 1))
        none = Manifold(jnp.full(self.contacts, FAR), 0 * up, up)
        found = Found(jnp.zeros((self.contacts, 2), int), none, jnp.array(0), jnp.array(False))
        for number in self.needed:
            found = self._add(found, _TESTS[number], near == number, position, axes)
        return found._replace(crowded=found.crowded | (found.total > self.contacts))

    def _add(self, found: Found, test: _Test, near: Array, position: Array, axes: Array) -> Found:
        """Append the contacts of the `near` pairs."""
        total = near.sum()

        def placed(kind: int, geoms: Array) -> Convex:
            corners, edges, faces = (None,) * 3 if kind == _LARGE else _SIZES[kind]
            ends = corners, edges, faces, faces
            parts = [part[:, :end] for part, end in zip(self.solids, ends, strict=False)]
            solids = Convex(*(part[geoms] for part in (*parts, *self.solids[4:])))
            return stored(jax.vmap(Convex.placed)(solids, position[geoms], axes[geoms]))

        def meet(first: Array, second: Array) -> Manifold:
            b = placed(test.second[-1], second)
            cylinders = test.second[-1] == _LARGE
            if test.first == _PLANE:
                onto = partial(plane_contacts, margin=self.margin, cylinders=cylinders)
                return jax.vmap(onto)(position[first], axes[first, :, 2], b)
            between = partial(solid_contacts, margin=self.margin, cylinders=cylinders)
            return jax.vmap(between)(placed(test.first, first), b)

        def some_more(turn: Array, found: Found) -> Found:
            numbers = turn * test.at_once + jnp.arange(test.at_once)
            pairs = stored(_nth(near, numbers))
            points = meet(*pairs.T)
            real = ((numbers < total)[:, None] & (points.gap < FAR)).ravel()
            rows = jnp.where(real, found.total + real.cumsum() - 1, self.contacts)
            points = Manifold(points.gap * self.unit, points.point * self.unit, points.normal)
            geoms, kept = jax.tree.map(
                lambda old, new: old.at[rows].set(new.reshape(-1, *old.shape[1:]), mode="drop"),
                found[:2],
                (pairs.repeat(points.gap.shape[1], axis=0), points),
            )
            return Found(geoms, kept, found.total + real.sum(), found.crowded)

        crowded = False if test.allowance is None else total > test.allowance * self.pairs
        turns = jnp.where(crowded, 0, -(-total // test.at_once))
        return jax.lax.fori_loop(
            0, turns, some_more, found._replace(crowded=found.crowded | crowded)
        )

    def _least_gap(self, position: Array, axes: Array) -> Float[Array, "geom geom"]:
        """From each geom's bounding box to the other's bounding sphere, or to its box."""
        low, high = self.bounds[:, 0], self.bounds[:, 1]
        middle = position + dot(axes, (low + high)[:, None] / 2)
        spans = stored((axes * (high - low)[:, None] / 2, middle))
        to_sphere = to_box = jnp.zeros(())
        for axis in range(3):
            direction = axes[:, None, :, axis]
            origin, centre = (dot(direction, at - position[:, None]) for at in (position, spans[1]))
            reach = sum(abs(dot(direction, spans[0][..., side])) for side in range(3))
            least, most = low[:, axis, None], high[:, axis, None]
            to_sphere += jnp.maximum(jnp.maximum(least - origin, origin - most), 0) ** 2
            to_box += jnp.maximum(jnp.maximum(least - centre, centre - most) - reach, 0) ** 2
        gap = stored(jnp.maximum(jnp.sqrt(to_sphere) - self.radius, jnp.sqrt(to_box)))
        return jnp.maximum(gap, gap.T)


def _nth(mask: Bool[Array, "row column"], numbers: Int[Array, " n"]) -> Int[Array, "n 2"]:
    """Where the true entries with these numbers are; somewhere, if there are too few."""
    ends = mask.sum(axis=1).cumsum()
    row = jnp.minimum((ends <= numbers[:, None]).sum(axis=1), len(mask) - 1)
    within = mask[row].cumsum(axis=1)
    column = (within + ends[row, None] - within[:, -1:] <= numbers[:, None]).sum(axis=1)
    return jnp.stack([row, jnp.minimum(column, len(mask) - 1)], axis=1)


def _tests(kinds: np.ndarray, body: np.ndarray) -> Int[np.ndarray, "geom geom"]:
    """Each pair that can meet, once."""
    tests, order = np.full((len(kinds),) * 2, -1, np.int8), np.arange(len(kinds))
    once = (kinds[:, None] != kinds) | (order[:, None] < order)
    for number, test in enumerate(_TESTS):
        chosen = (kinds[:, None] == test.first) & np.isin(kinds, test.second)
        tests[chosen & once & (body[:, None] != body)] = number
    return tests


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


def _stacked(solids: list[tuple[np.ndarray, ...]], rows: int, most: np.ndarray) -> Convex:
    corners, edges, faces = most
    shapes = (corners, 3), (edges, 2, 3), (faces, 3), (faces,), (), (3, 3)
    stacks = (
        np.array([np.resize(part, shape) for part in parts], float)
        for parts, shape in zip(zip(*solids, strict=True), shapes, strict=True)
    )
    return Convex._make(extended(stack, rows) for stack in stacks)

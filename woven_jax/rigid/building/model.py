"""From a scene to a MuJoCo model, and to the arrays that the step needs beside it."""

import math
from collections.abc import Iterator
from functools import lru_cache
from typing import Any, NamedTuple

import mujoco
import numpy as np
from jaxtyping import Bool, Float, Int

from woven_jax.errors import InputError
from woven_jax.rigid import shapes
from woven_jax.rigid.building.bounds import Box, box_around, box_behind, stacked
from woven_jax.rigid.building.pairs import Pairs, pair_tables
from woven_jax.rigid.building.tolerances import Tolerances, tolerances
from woven_jax.rigid.physics import Physics
from woven_jax.rigid.scene import Object, Push, Scene

# Copies of a scene share one model, each on its own bit of MuJoCo's collision mask.
MAX_COPIES = 30
_ALL_COPIES = 2**MAX_COPIES - 1
_GEOM_TYPES = {
    "box": mujoco.mjtGeom.mjGEOM_BOX,
    "capsule": mujoco.mjtGeom.mjGEOM_CAPSULE,
    "cylinder": mujoco.mjtGeom.mjGEOM_CYLINDER,
    "mesh": mujoco.mjtGeom.mjGEOM_MESH,
    "sphere": mujoco.mjtGeom.mjGEOM_SPHERE,
}


class Body(NamedTuple):
    """Objects that move as one. Its frame is at the centre of mass, along the principal axes."""

    objects: list[int]
    mass: float
    inertia: Float[np.ndarray, "3"]
    position: Float[np.ndarray, "3"]
    axes: Float[np.ndarray, "3 3"]


class Impulse(NamedTuple):
    """A scene's push, on one body of each copy."""

    frame: int
    body: int
    impulse: Float[np.ndarray, "3"]
    point: Float[np.ndarray, "3"]  # NaN for the centre of mass


class Model(NamedTuple):
    """Body `b` of copy `c` has index `c * per_copy + b`; -1 is whatever cannot move.

    A step reads neither `scene`, `mujoco` nor `bodies`, so one compiled step suits many scenes.
    """

    scene: Scene
    physics: Physics
    tolerances: Tolerances
    mujoco: mujoco.MjModel
    copies: int
    refinement: int
    bodies: list[Body]
    pose: Float[np.ndarray, "body 7"]
    mass: Float[np.ndarray, " body"]
    inertia: Float[np.ndarray, "body 6"]  # the mass three times, then the principal moments
    drag: Float[np.ndarray, " body"]  # of its spin, 1/s
    speed_scale: Float[np.ndarray, "body 6"]  # from a velocity to metres a second at the surface
    sweep: Float[np.ndarray, " body"]  # how far a turn of one radian may move its outline
    precesses: Bool[np.ndarray, " body"]
    boxes: Box  # around each body, in its frame
    obstacles: Box  # around all that cannot move
    no_copy: Bool[np.ndarray, " copy"]  # all false
    falling: Float[np.ndarray, "body 6"]  # the acceleration of gravity
    pushes: list[Impulse]
    target: int  # its body in the first copy
    geom_member: Int[np.ndarray, " geom"]  # an index into `pairs.column`
    pairs: Pairs

    def body_of(self, name: str) -> int:
        """Which body of one copy carries the named object, or -1."""
        return _body_of(self.scene, name)

    @property
    def per_copy(self) -> int:
        """How many bodies a copy has, with any that pad it."""
        return len(self.mass) // self.copies

    def in_each_copy(self, body: int) -> Int[np.ndarray, " copy"]:
        return body + np.arange(0, len(self.mass), self.per_copy)


def object_rotation(item: Object) -> Float[np.ndarray, "3 3"]:
    matrix = np.empty(9)
    mujoco.mju_quat2Mat(matrix, np.divide(item.rotation, math.hypot(*item.rotation)))
    return matrix.reshape(3, 3)


def object_outlines(item: Object) -> list[shapes.Points]:
    """The corners of each convex part, in the world."""
    rotation = object_rotation(item)
    return [item.position + part @ rotation.T for part in shapes.outlines(item.shape, item.scale)]


def width(scene: Scene, objects: list[int]) -> float:
    """The side of a square with the area of their bounding box, seen from above."""
    corners = np.vstack([part for i in objects for part in object_outlines(scene.objects[i])])
    return math.sqrt(np.ptp(corners[:, ::2], axis=0).prod())


@lru_cache(maxsize=2)  # a prediction builds two models of its scene
def moving_bodies(scene: Scene) -> list[Body]:
    return [_weld(scene, objects) for objects in scene.moving_bodies()]


def build_model(scene: Scene, physics: Physics, copies: int = 1, refinement: int = 1) -> Model:
    """One MuJoCo model of `copies` replicas of the scene that pass through each other.

    `refinement` divides the length of its steps, and multiplies MJX's room for contacts.
    """
    room = physics.model_dump(include={"mjx_pairs_per_body", "mjx_contacts_per_body"})
    physics = physics.model_copy(update={name: refinement * room[name] for name in room})
    bodies, limits = moving_bodies(scene), tolerances(scene, physics, refinement)
    spec, zone = _empty_spec(physics, limits), scene.index(scene.zone)
    # MuJoCo adds two geoms' margins.
    zone_margin = {"margin": limits.reach - limits.contact_margin / 2}
    moving = {index for body in bodies for index in body.objects}
    meshes: dict[bytes, str] = {}

    def geoms(objects: list[int], position: Any, axes: Any) -> list[tuple[int, dict[str, Any]]]:
        return [
            (index, geom | zone_margin if index == zone else geom)
            for index in objects
            for geom in _geoms(spec, meshes, scene.objects[index], physics, position, axes)
        ]

    fixed = [index for index in range(len(scene.objects)) if index not in moving]
    geom_member = []
    for index, geom in _room(scene) + geoms(fixed, np.zeros(3), np.eye(3)):
        spec.worldbody.add_geom(**geom, contype=0, conaffinity=_ALL_COPIES)
        geom_member.append(index)
    # A geom is made faster from a default class than from keywords.
    templates = [
        [
            (index, _as_default(spec, f"object{index} piece{number}", geom))
            for number, (index, geom) in enumerate(geoms(body.objects, body.position, body.axes))
        ]
        for body in bodies
    ]
    poses = np.array([[*body.position, *_quaternion(body.axes)] for body in bodies])
    for copy in range(copies):
        for body, pose, template in zip(bodies, poses, templates, strict=True):
            element = spec.worldbody.add_body(
                pos=pose[:3],
                quat=pose[3:],
                ipos=(0, 0, 0),
                mass=body.mass,
                inertia=body.inertia,
                explicitinertial=True,
            )
            element.add_freejoint()
            for index, geom in template:
                added = element.add_geom(geom)
                added.contype = added.conaffinity = 1 << copy
                geom_member.append(copy * (len(scene.objects) + 1) + index)

    # Address space only: pages are touched as contacts need them.
    spec.memory = 2**24 + 2**17 * len(geom_member)
    try:
        compiled = spec.compile()
    except ValueError as error:
        raise InputError(
            f"Trial {scene.name}: an object's mass or scale is too small to simulate ({error})."
        ) from None
    if physics.adaptive:
        # MuJoCo softens a contact by its own bodies' lightness, so a heavy body would sink through
        # a light one. And it stops solving once the error is small for a body of average mass.
        compiled.body_invweight0[1:, 0] = 1 / max(body.mass for body in bodies)
        compiled.stat.meaninertia = min(body.mass for body in bodies)
    inertia = compiled.dof_M0.reshape(-1, 6).copy()
    boxes = stacked([_body_box(scene, body, limits) for body in bodies] * copies)
    sweep = np.linalg.norm(boxes.centre, axis=1) + np.linalg.norm(boxes.half, axis=1)
    obstacles = [_object_box(scene, [index], limits) for index in fixed]
    return Model(
        scene,
        physics,
        limits,
        compiled,
        copies,
        refinement,
        bodies,
        pose=np.tile(poses, (copies, 1)),
        mass=compiled.body_mass[1:].copy(),
        inertia=inertia,
        drag=np.tile([_drag(scene, body, physics) for body in bodies], copies),
        speed_scale=np.column_stack([np.ones((len(sweep), 3)), *[sweep + boxes.rounding] * 3]),
        sweep=sweep,
        precesses=physics.gyroscopic & (np.ptp(inertia[:, 3:], axis=1) > 1e-6 * inertia[:, 3]),
        boxes=boxes,
        obstacles=stacked(obstacles + [box_behind(*plane) for plane in _planes(scene)]),
        no_copy=np.zeros(copies, bool),
        falling=np.tile([0, -physics.gravity, 0, 0, 0, 0], (copies * len(bodies), 1)),
        pushes=[_impulse(scene, physics, push) for push in scene.pushes],
        target=_body_of(scene, scene.target),
        geom_member=np.array(geom_member),
        pairs=pair_tables(scene, physics, copies),
    )


def _body_of(scene: Scene, name: str) -> int:
    index = scene.index(name)
    return next((b for b, objects in enumerate(scene.moving_bodies()) if index in objects), -1)


def _impulse(scene: Scene, physics: Physics, push: Push) -> Impulse:
    point = np.full(3, np.nan) if push.point is None else np.array(push.point, float)
    body = _body_of(scene, push.object)
    return Impulse(physics.frames(push.time), body, np.array(push.impulse, float), point)


def _empty_spec(physics: Physics, limits: Tolerances) -> mujoco.MjSpec:
    spec = mujoco.MjSpec()
    spec.compiler.inertiafromgeom = mujoco.mjtInertiaFromGeom.mjINERTIAFROMGEOM_FALSE
    spec.compiler.usethread = False
    option = spec.option
    option.timestep = physics.time_step
    option.gravity = (0, -physics.gravity, 0)
    option.cone = mujoco.mjtCone.mjCONE_ELLIPTIC
    option.iterations, option.ls_iterations, option.tolerance = (
        physics.solver_iterations,
        50 if physics.adaptive else 10,
        physics.solver_tolerance,
    )
    # Otherwise MuJoCo may integrate its own forces and not the acceleration that it is given.
    option.disableflags = mujoco.mjtDisableBit.mjDSBL_EULERDAMP
    spec.default.geom.solimp = (physics.impedance, physics.impedance, 0.001, 0.5, 2)
    spec.default.geom.margin = limits.contact_margin / 2
    return spec


def _weld(scene: Scene, objects: list[int]) -> Body:
    masses, centres, spreads = [], [], []
    for item in (scene.objects[index] for index in objects):
        rotation, (centre, covariance) = (
            object_rotation(item),
            shapes.moments(item.shape, item.scale),
        )
        masses.append(item.mass)
        centres.append(item.position + rotation @ centre)
        spreads.append(rotation @ covariance @ rotation.T)
    position = np.average(centres, axis=0, weights=masses)
    second = sum(
        mass * (spread + np.outer(centre - position, centre - position))
        for mass, centre, spread in zip(masses, centres, spreads, strict=True)
    )
    along, axes = np.linalg.eigh(second)
    axes[:, 0] *= np.sign(np.linalg.det(axes))
    return Body(objects, sum(masses), along.sum() - along, position, axes)


def _drag(scene: Scene, body: Body, physics: Physics) -> float:
    item = scene.objects[body.objects[0]]
    return item.angular_drag + (physics.ball_drag if item.shape == "sphere" else 0.0)


def _object_box(scene: Scene, objects: list[int], limits: Tolerances) -> Box:
    """In the world. The zone's includes the distance at which it is touched, if that is large."""
    items = [scene.objects[index] for index in objects]
    halo = (limits.reach - limits.contact_margin) * (scene.index(scene.zone) in objects)
    rotation, pieces = object_rotation(items[0]), shapes.pieces(items[0].shape, items[0].scale)
    if len(items) == len(pieces) == 1 and pieces[0].kind == "sphere":
        centre = items[0].position + rotation @ pieces[0].position
        return box_around(centre[None], rotation.T, pieces[0].size[0] + halo)
    corners = np.vstack([part for item in items for part in object_outlines(item)])
    return box_around(corners, rotation.T, halo)


def _body_box(scene: Scene, body: Body, limits: Tolerances) -> Box:
    box = _object_box(scene, body.objects, limits)
    return box._replace(centre=(box.centre - body.position) @ body.axes, axes=box.axes @ body.axes)


def _geoms(
    spec: mujoco.MjSpec,
    meshes: dict[bytes, str],
    item: Object,
    physics: Physics,
    position: Float[np.ndarray, "3"],
    axes: Float[np.ndarray, "3 3"],
) -> Iterator[dict[str, Any]]:
    """Arguments of `add_geom` for each piece, in the frame at `position` with `axes`."""
    pivot, rotation = axes.T @ (item.position - position), axes.T @ object_rotation(item)
    for piece in shapes.pieces(item.shape, item.scale, physics.faceted_cylinders):
        geom = {
            "type": _GEOM_TYPES[piece.kind],
            "pos": pivot + rotation @ piece.position,
            "quat": _quaternion(rotation @ piece.rotation),
        }
        if piece.vertices is None:
            yield {**geom, "size": piece.size}
            continue
        if (key := piece.vertices.tobytes()) not in meshes:
            meshes[key] = f"mesh{len(meshes)}"
            spec.add_mesh(name=meshes[key], uservert=piece.vertices.ravel())
        yield {**geom, "meshname": meshes[key]}


def _as_default(spec: mujoco.MjSpec, name: str, geom: dict[str, Any]) -> mujoco.MjsDefault:
    default = spec.add_default(name, spec.default)
    for field, value in geom.items():
        setattr(default.geom, field, value)
    return default


def _planes(scene: Scene) -> list[tuple[np.ndarray, np.ndarray]]:
    """A point on the floor and on each wall, and its normal."""
    floor = 0.0 if scene.room is None else scene.room.floor
    planes = [(np.array([0, floor, 0]), np.array([0.0, 1, 0]))]
    if scene.room is not None:
        centre, size = (np.insert(pair, 1, 0) for pair in (scene.room.center, scene.room.size))
        inward = np.array([(1.0, 0, 0), (-1, 0, 0), (0, 0, 1), (0, 0, -1)])
        planes += [(centre - normal * size / 2, normal) for normal in inward]
    return planes


def _room(scene: Scene) -> list[tuple[int, dict[str, Any]]]:
    plane = {"type": mujoco.mjtGeom.mjGEOM_PLANE, "size": (0, 0, 1)}
    room = len(scene.objects)
    return [(room, {**plane, "pos": point, "zaxis": normal}) for point, normal in _planes(scene)]


def _quaternion(matrix: Float[np.ndarray, "3 3"]) -> Float[np.ndarray, "4"]:
    quaternion = np.empty(4)
    mujoco.mju_mat2Quat(quaternion, matrix.ravel())
    return quaternion

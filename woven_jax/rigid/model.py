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
from woven_jax.rigid.pairs import Pairs, pair_tables
from woven_jax.rigid.physics import Physics
from woven_jax.rigid.scene import Object, Scene

# Copies of a scene share one model, each on its own bit of MuJoCo's collision mask.
MAX_COPIES = 30
_ALL_COPIES = 2**MAX_COPIES - 1
_GEOM_TYPES = {
    "box": mujoco.mjtGeom.mjGEOM_BOX,
    "capsule": mujoco.mjtGeom.mjGEOM_CAPSULE,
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


class Model(NamedTuple):
    """Body `b` of copy `c` has index `c * len(bodies) + b`; -1 is whatever cannot move."""

    scene: Scene
    physics: Physics
    mujoco: mujoco.MjModel
    copies: int
    bodies: list[Body]
    pose: Float[np.ndarray, "body 7"]
    mass: Float[np.ndarray, " body"]
    inertia: Float[np.ndarray, "body 6"]  # the mass three times, then the principal moments
    spin_kept: Float[np.ndarray, " body"]  # after one step's angular drag
    no_copy: Bool[np.ndarray, " copy"]  # all false
    falling: Float[np.ndarray, "body 6"]  # the acceleration of gravity
    push_frames: list[int]
    geom_member: Int[np.ndarray, " geom"]  # an index into `pairs.column`
    pairs: Pairs

    def body_of(self, name: str) -> int:
        """Which body of one copy carries the named object, or -1."""
        index = self.scene.index(name)
        return next((b for b, body in enumerate(self.bodies) if index in body.objects), -1)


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


def build_model(scene: Scene, physics: Physics, copies: int = 1) -> Model:
    """One MuJoCo model of `copies` replicas of the scene that pass through each other."""
    bodies = moving_bodies(scene)
    spec = _empty_spec(physics, len(bodies))
    moving = {index for body in bodies for index in body.objects}
    meshes: dict[bytes, str] = {}

    def geoms(objects: list[int], position: Any, axes: Any) -> list[tuple[int, dict[str, Any]]]:
        return [
            (index, geom)
            for index in objects
            for geom in _geoms(spec, meshes, scene.objects[index], position, axes)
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
    return Model(
        scene,
        physics,
        compiled,
        copies,
        bodies,
        pose=np.tile(poses, (copies, 1)),
        mass=compiled.body_mass[1:].copy(),
        inertia=compiled.dof_M0.reshape(-1, 6).copy(),
        spin_kept=np.tile([_spin_kept(scene, body, physics) for body in bodies], copies),
        no_copy=np.zeros(copies, bool),
        falling=np.tile([0, -physics.gravity, 0, 0, 0, 0], (copies * len(bodies), 1)),
        push_frames=[physics.frames(push.time) for push in scene.pushes],
        geom_member=np.array(geom_member),
        pairs=pair_tables(scene, physics, copies),
    )


def _empty_spec(physics: Physics, bodies: int) -> mujoco.MjSpec:
    spec = mujoco.MjSpec()
    spec.compiler.inertiafromgeom = mujoco.mjtInertiaFromGeom.mjINERTIAFROMGEOM_FALSE
    spec.compiler.usethread = False
    # MJX needs static shapes, so it keeps only the deepest contacts.
    spec.add_numeric(
        name="max_contact_points", data=[physics.mjx_contacts_per_body * bodies], size=1
    )
    option = spec.option
    option.timestep = physics.time_step
    option.gravity = (0, -physics.gravity, 0)
    option.cone = mujoco.mjtCone.mjCONE_ELLIPTIC
    option.iterations, option.ls_iterations, option.tolerance = (
        physics.solver_iterations,
        10,
        physics.solver_tolerance,
    )
    # Otherwise MJX integrates its own forces and not the acceleration that it is given.
    option.disableflags = mujoco.mjtDisableBit.mjDSBL_EULERDAMP
    if physics.sleep_speed > 0:
        option.enableflags = mujoco.mjtEnableBit.mjENBL_SLEEP
    option.sleep_tolerance = physics.sleep_speed
    spec.default.geom.solimp = (physics.impedance, physics.impedance, 0.001, 0.5, 2)
    # Only bare `mj_step` reads friction and solref: `dynamics.step` sets each contact's itself.
    spec.default.geom.friction = (physics.floor_dynamic_friction, 0, 0)
    spec.default.geom.solref = (
        -physics.recovery_rate / physics.time_step**2,
        -1 / physics.time_step,
    )
    spec.default.geom.margin = physics.contact_margin / 2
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


def _spin_kept(scene: Scene, body: Body, physics: Physics) -> float:
    item = scene.objects[body.objects[0]]
    drag = item.angular_drag + (physics.ball_drag if item.shape == "sphere" else 0.0)
    return max(1 - drag * physics.time_step, 0)


def _geoms(
    spec: mujoco.MjSpec,
    meshes: dict[bytes, str],
    item: Object,
    position: Float[np.ndarray, "3"],
    axes: Float[np.ndarray, "3 3"],
) -> Iterator[dict[str, Any]]:
    """Arguments of `add_geom` for each piece, in the frame at `position` with `axes`."""
    pivot, rotation = axes.T @ (item.position - position), axes.T @ object_rotation(item)
    for piece in shapes.pieces(item.shape, item.scale):
        geom = {
            "type": _GEOM_TYPES[piece.kind],
            "pos": pivot + rotation @ piece.position,
            "quat": _quaternion(rotation @ piece.rotation),
            "friction": (item.dynamic_friction, 0, 0),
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


def _room(scene: Scene) -> list[tuple[int, dict[str, Any]]]:
    floor = 0.0 if scene.room is None else scene.room.floor
    planes = [(np.array([0, floor, 0]), np.array([0.0, 1, 0]))]
    if scene.room is not None:
        centre, size = (np.insert(pair, 1, 0) for pair in (scene.room.center, scene.room.size))
        inward = np.array([(1.0, 0, 0), (-1, 0, 0), (0, 0, 1), (0, 0, -1)])
        planes += [(centre - normal * size / 2, normal) for normal in inward]
    plane = {"type": mujoco.mjtGeom.mjGEOM_PLANE, "size": (0, 0, 1)}
    room = len(scene.objects)
    return [(room, {**plane, "pos": point, "zaxis": normal}) for point, normal in planes]


def _quaternion(matrix: Float[np.ndarray, "3 3"]) -> Float[np.ndarray, "4"]:
    quaternion = np.empty(4)
    mujoco.mju_mat2Quat(quaternion, matrix.ravel())
    return quaternion

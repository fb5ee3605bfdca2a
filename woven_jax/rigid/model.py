"""From a scene to a MuJoCo model, and to the arrays that the step needs beside it."""

from typing import Any, NamedTuple

import mujoco
import numpy as np
from jaxtyping import Float, Int
from scipy.spatial.transform import Rotation

from woven_jax.errors import InputError
from woven_jax.rigid import shapes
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
    angular_drag: Float[np.ndarray, " body"]
    geom_body: Int[np.ndarray, " geom"]
    geom_object: Int[np.ndarray, " geom"]  # floor and walls count as one more object
    # For each two objects, the room last: static friction, dynamic friction, bounciness, and
    # whether either is a ball.
    pair_material: Float[np.ndarray, "4 object*object"]

    def body_of(self, name: str) -> int:
        """Which body of one copy carries the named object, or -1."""
        index = self.scene.index(name)
        return next((b for b, body in enumerate(self.bodies) if index in body.objects), -1)


def object_rotation(item: Object) -> Float[np.ndarray, "3 3"]:
    return Rotation.from_quat(item.rotation, scalar_first=True).as_matrix()


def object_outlines(item: Object) -> list[shapes.Points]:
    """The corners of each convex part, in the world."""
    rotation = object_rotation(item)
    return [item.position + part @ rotation.T for part in shapes.outlines(item.shape, item.scale)]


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
            (index, _geom(spec, meshes, scene.objects[index], piece, position, axes))
            for index in objects
            for piece in shapes.pieces(scene.objects[index].shape, scene.objects[index].scale)
        ]

    fixed = [index for index in range(len(scene.objects)) if index not in moving]
    geom_object = []
    for index, geom in _room(scene) + geoms(fixed, np.zeros(3), np.eye(3)):
        spec.worldbody.add_geom(**geom, contype=0, conaffinity=_ALL_COPIES)
        geom_object.append(index)
    templates = [geoms(body.objects, body.position, body.axes) for body in bodies]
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
                element.add_geom(**geom, contype=1 << copy, conaffinity=1 << copy)
                geom_object.append(index)

    # Address space only: pages are touched as contacts need them.
    spec.memory = 2**24 + 2**17 * len(geom_object)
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
        angular_drag=np.tile([_angular_drag(scene, body, physics) for body in bodies], copies),
        geom_body=compiled.geom_bodyid.astype(int) - 1,
        geom_object=np.array(geom_object),
        pair_material=_pair_material(scene, physics),
    )


def _empty_spec(physics: Physics, bodies: int) -> mujoco.MjSpec:
    spec = mujoco.MjSpec()
    spec.compiler.inertiafromgeom = mujoco.mjtInertiaFromGeom.mjINERTIAFROMGEOM_FALSE
    spec.compiler.usethread = False
    # MJX needs static shapes, so it keeps only the nearest pairs and the deepest contacts.
    spec.add_numeric(name="max_geom_pairs", data=[physics.mjx_pairs_per_body * bodies], size=1)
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
    option.sleep_tolerance = physics.sleep_speed
    spec.default.geom.solimp = (physics.impedance, physics.impedance, 0.001, 0.5, 2)
    # Only bare `mj_step` reads this: the step in `dynamics` sets each contact's goal itself.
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


def _pair_material(scene: Scene, physics: Physics) -> Float[np.ndarray, "4 object*object"]:
    """Friction and bounciness are the means of the two materials, as in Unity."""
    floor = physics.floor_static_friction, physics.floor_dynamic_friction, physics.floor_bounciness
    materials = [(o.static_friction, o.dynamic_friction, o.bounciness) for o in scene.objects]
    each = np.array([*materials, floor]).T
    static, dynamic, bounciness = (each[:, :, None] + each[:, None, :]) / 2
    ball = np.array([*(item.shape == "sphere" for item in scene.objects), False])
    table = [np.maximum(static, dynamic), dynamic, bounciness, ball[:, None] | ball]
    return np.reshape(table, (4, -1))


def _angular_drag(scene: Scene, body: Body, physics: Physics) -> float:
    item = scene.objects[body.objects[0]]
    return item.angular_drag + (physics.ball_drag if item.shape == "sphere" else 0.0)


def _geom(
    spec: mujoco.MjSpec,
    meshes: dict[bytes, str],
    item: Object,
    piece: shapes.Piece,
    position: Float[np.ndarray, "3"],
    axes: Float[np.ndarray, "3 3"],
) -> dict[str, Any]:
    """Arguments of `add_geom` for a piece, in the frame at `position` with `axes`."""
    rotation = object_rotation(item)
    geom = {
        "type": _GEOM_TYPES[piece.kind],
        "pos": axes.T @ (item.position + rotation @ piece.position - position),
        "quat": _quaternion(axes.T @ rotation @ piece.rotation),
    }
    if piece.vertices is None:
        return {**geom, "size": piece.size}
    if (key := piece.vertices.tobytes()) not in meshes:
        meshes[key] = f"mesh{len(meshes)}"
        spec.add_mesh(name=meshes[key], uservert=piece.vertices.ravel())
    return {**geom, "meshname": meshes[key]}


def _room(scene: Scene) -> list[tuple[int, dict[str, Any]]]:
    planes = [(np.zeros(3), np.array([0.0, 1, 0]))]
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

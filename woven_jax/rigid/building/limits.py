"""The sizes, speeds and masses within which the step is tested against closed forms."""

import math

import numpy as np

from woven_jax.errors import InputError
from woven_jax.rigid import shapes
from woven_jax.rigid.building.model import moving_bodies, object_outlines
from woven_jax.rigid.physics import Physics
from woven_jax.rigid.scene import Scene

MIN_THICKNESS = 0.001  # metres, of an object that moves
MAX_LENGTH = 50.0
MAX_SPEED = 50.0  # m/s
MAX_MASS_RATIO = 5000


def check_limits(scene: Scene, physics: Physics, seconds: float) -> None:
    """Refuse a scene that might get a wrong answer. Physion's trials are as Unity ran them."""
    if not scene.physion and (
        fault := _size(scene) or _masses(scene) or _speed(scene, physics, seconds)
    ):
        raise InputError(f"Trial {scene.name}: {fault}")


def _size(scene: Scene) -> str | None:
    for item in (scene.objects[index] for body in scene.moving_bodies() for index in body):
        extents = shapes.extents(item.shape, item.scale)
        if extents.min() < MIN_THICKNESS * (1 - 1e-9) or extents.max() > MAX_LENGTH:
            return (
                f"the size of {item.name} is {' x '.join(f'{side:.3g}' for side in extents)} m, "
                f"but each side of an object that moves must be within the limits of "
                f"{MIN_THICKNESS:g} and {MAX_LENGTH:g} m. Change its scale, or make it kinematic."
            )
    return None


def _masses(scene: Scene) -> str | None:
    bodies = sorted(moving_bodies(scene), key=lambda body: body.mass)
    if (ratio := bodies[-1].mass / bodies[0].mass) <= MAX_MASS_RATIO:
        return None
    light, heavy = (scene.objects[body.objects[0]].name for body in (bodies[0], bodies[-1]))
    return (
        f"the mass ratio of {heavy} to {light} is {ratio:,.0f}, above the limit of "
        f"{MAX_MASS_RATIO:,}. Bring their masses nearer, or make {heavy} kinematic."
    )


def _speed(scene: Scene, physics: Physics, seconds: float) -> str | None:
    floor = 0.0 if scene.room is None else scene.room.floor
    for body in moving_bodies(scene):
        items = [scene.objects[index] for index in body.objects]
        names = [item.name for item in items]
        for time in {push.time for push in scene.pushes}:
            due = [p.impulse for p in scene.pushes if p.object in names and p.time == time]
            if (speed := float(np.linalg.norm(np.sum(due, axis=0))) / body.mass) > MAX_SPEED:
                return (
                    f"a push gives {names[0]} a speed of {speed:,.1f} m/s, above the limit of "
                    f"{MAX_SPEED:g} m/s. Check its impulse (N s) against its mass (kg)."
                )
        height = min(part[:, 1].min() for item in items for part in object_outlines(item)) - floor
        speed = min(math.sqrt(2 * physics.gravity * max(height, 0)), physics.gravity * seconds)
        if speed > MAX_SPEED:
            return (
                f"a fall from {height:,.0f} m gives {names[0]} a speed of {speed:,.1f} m/s, above "
                f"the limit of {MAX_SPEED:g} m/s. Lower it, or shorten duration."
            )
    return None

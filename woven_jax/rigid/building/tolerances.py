"""What counts as near, slow and brief in one scene."""

import math
from typing import NamedTuple

from woven_jax.rigid import shapes
from woven_jax.rigid.physics import Physics
from woven_jax.rigid.scene import Scene

_EARTH = 9.81  # m/s²; sets the scale of speeds even where there is no gravity
_THICKEST = 0.4  # metres; a larger body is followed no less exactly
_FIXED_STEP_SIZE = 0.2  # metres; the bodies that a fixed step suits


class Tolerances(NamedTuple):
    """In metres and seconds. The fields from `contact_margin` on are those of `Physics`."""

    size: float  # the thickness of the thinnest object that moves
    longest_step: float
    impact_travel: float  # how far a contact closes in the step in which it strikes
    reach: float  # how far ahead contacts with the zone are found
    contact_margin: float
    touch_distance: float
    allowed_overlap: float
    deep_overlap: float
    drift_step: float
    bounce_speed: float
    grip_speed: float
    max_recovery_speed: float
    friction_tolerance: float
    collision_speed: float


def tolerances(scene: Scene, physics: Physics, refinement: int = 1) -> Tolerances:
    """Scenes that differ only in scale get steps that differ only in scale."""
    thickness = [shapes.extents(item.shape, item.scale).min() for item in scene.objects]
    moving = [thickness[index] for body in scene.moving_bodies() for index in body]
    size = float(min(*moving, _THICKEST)) if physics.adaptive else _FIXED_STEP_SIZE
    speed, sheet = math.sqrt(_EARTH * size), float(min(thickness))
    scaled = {
        "contact_margin": size / 5,
        # A sheet between two objects must keep them apart.
        "touch_distance": min(size / 500, sheet / 10),
        "allowed_overlap": min(size / 2000, sheet / 20),
        "deep_overlap": size / 50,
        "drift_step": size / 20,
        "bounce_speed": speed / 100,
        "grip_speed": speed / 200,
        "max_recovery_speed": speed / 100,
        "friction_tolerance": speed / 1000,
        "collision_speed": speed / 7,
    }
    given = physics.model_dump(include=set(scaled), exclude_none=True)
    travel, steps = size / 100, 1
    if physics.adaptive:
        # In one step, gravity moves a body by at most half of `travel`.
        steps = max(math.ceil(physics.time_step * math.sqrt(2 * physics.gravity / travel)), 1)
    step = physics.time_step / steps
    chosen = scaled | given
    reach = max(chosen["contact_margin"], chosen["touch_distance"])
    return Tolerances(size, step / refinement, travel / refinement, reach, **chosen)

"""What holds for each two objects that may touch, as tables that a step looks up."""

from typing import NamedTuple

import numpy as np
from jaxtyping import Bool, Float, Int

from woven_jax.rigid.physics import Physics
from woven_jax.rigid.scene import Scene

MIN_FRICTION = 1e-4  # an elliptic cone divides by it


class Pairs(NamedTuple):
    """A member is an object in one copy of the scene. The room is each copy's last object."""

    column: Int[np.ndarray, "member member"]  # the same either way round
    # Static friction, dynamic friction and bounciness: at one point of contact, then at several.
    material: Float[np.ndarray, "3 2*pair"]
    offset: Int[np.ndarray, "3"]  # into `material`, for no, one and more points
    bodies: Int[np.ndarray, "2 pair"]  # the earlier, then the later; -1 for what cannot move
    of_objects: Bool[np.ndarray, " pair"]  # neither is the room
    is_goal: Bool[np.ndarray, " pair"]  # the target and the zone


def pair_tables(scene: Scene, physics: Physics, copies: int) -> Pairs:
    """Pair 0 is an object with itself, which no real contact has."""
    room, groups = len(scene.objects), scene.moving_bodies()
    first, second = np.triu_indices(room + 1)
    within = np.zeros((room + 1, room + 1), int)
    within[first, second] = within[second, first] = np.arange(len(first))
    copy, item = np.divmod(np.arange(copies * (room + 1)), room + 1)
    # What cannot move exists once, in copy 0, and meets the bodies of every copy.
    column = len(first) * np.maximum.outer(copy, copy) + within[item][:, item]

    floor = physics.floor_static_friction, physics.floor_dynamic_friction, physics.floor_bounciness
    each = [(o.static_friction, o.dynamic_friction, o.bounciness) for o in scene.objects]
    materials = np.array([*each, floor]).T
    # Unity takes the mean of the two materials.
    static, dynamic, bounciness = (materials[:, first] + materials[:, second]) / 2
    dynamic = np.maximum(dynamic, MIN_FRICTION)
    # PhysX applies the full friction at each of two anchors if bodies meet at several points.
    # Physion's balls behave as if they always did.
    ball = np.array([*(item.shape == "sphere" for item in scene.objects), False])
    point = np.array([np.maximum(static, dynamic), dynamic, bounciness])
    patch = point * [[physics.patch_friction], [physics.patch_friction], [1]]
    point = np.where(ball[first] | ball[second], patch, point)

    body = np.full((copies, room + 1), -1)
    for number, objects in enumerate(groups):
        body[:, objects] = number + len(groups) * np.arange(copies)[:, None]
    goal = within[scene.index(scene.target), scene.index(scene.zone)]
    return Pairs(
        column,
        material=np.hstack([point] * copies + [patch] * copies),
        offset=np.array([0, 0, copies * len(first)]),
        bodies=np.sort([body[:, first].ravel(), body[:, second].ravel()], axis=0),
        of_objects=np.tile(second < room, copies),
        is_goal=np.tile(np.arange(len(first)) == goal, copies),
    )

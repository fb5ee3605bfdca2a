"""How far noise may move each body without taking a support from under anything."""

from typing import NamedTuple

import mujoco
import numpy as np
from jaxtyping import Float, Int
from scipy.spatial import ConvexHull

from woven_jax.rigid.building.model import Model, object_outlines, width

WIDEST = 2.0  # metres; the place of a wider object is seen no worse
_LEVEL = np.cos(np.radians(3))  # the upward part of a level contact's normal
# Of the way from the middle of a contact to the object's edge, what noise may use up.
_BY_OFFSET, _BY_TURN = 0.5, 0.25
_FREE = 1e9


class Leeway(NamedTuple):
    """For one copy's bodies. The last `width` and `offset` are for all that cannot move."""

    width: Float[np.ndarray, " body+1"]  # the unit of position noise
    offset: Float[np.ndarray, " body+1"]  # the most, in metres
    turn: Float[np.ndarray, " body"]  # the most, in radians
    carrier: Int[np.ndarray, " body"]  # the body at the bottom of its pile


def leeway(model: Model, pose: Float[np.ndarray, "body 7"]) -> Leeway:
    """For bodies in this pose. `model` may have any number of copies; the first is read."""
    scene, count = model.scene, len(model.bodies)
    body_of = [*(model.body_of(item.name) for item in scene.objects), -1]
    d = mujoco.MjData(model.mujoco)
    d.qpos[:] = np.ravel(pose)
    mujoco.mj_kinematics(model.mujoco, d)
    mujoco.mj_collision(model.mujoco, d)

    def outline(index: int) -> Float[np.ndarray, "corner 3"]:
        corners = np.vstack(object_outlines(scene.objects[index]))
        if (number := body_of[index]) < 0:
            return corners
        body, axes = model.bodies[number], d.xmat[number + 1].reshape(3, 3)
        return (corners - body.position) @ body.axes @ axes.T + d.xpos[number + 1]

    room, turn, carrier = np.full(count + 1, _FREE), np.full(count + 1, _FREE), np.arange(count)
    for members, middle, level in _patches(model, d):
        if level and len(scene.objects) in members:
            continue  # the floor has no edge
        # Any shift along the floor would open a sloping contact, or one that is leant on.
        depths = [0.0, 0.0]
        if level:
            members = sorted(members, key=lambda index: outline(index)[:, 1].min())
            below, above = (_depth_within(outline(index), middle) for index in members)
            # What is wider than its support falls at the support's edge.
            depths = [below, min(below, above)]
        for index, inside in zip(members, depths, strict=True):
            number = body_of[index]
            lever = np.linalg.norm((middle - d.xpos[number + 1])[::2])
            room[number] = min(room[number], inside)
            turn[number] = min(turn[number], _BY_TURN * inside / max(lever, 1e-9))
        first, second = (body_of[index] for index in members)
        if level and min(first, second) >= 0:
            low, high = sorted(carrier[[first, second]], key=lambda b: d.xpos[b + 1, 1])
            carrier[carrier == high] = low
    widths = [*(width(scene, body.objects) for body in model.bodies), _fixed_width(model)]
    unit = np.minimum(np.minimum(widths, WIDEST), 2 * room)
    return Leeway(unit, _BY_OFFSET * room, turn[:-1], carrier)


def _patches(model: Model, d: mujoco.MjData) -> list[tuple[list[int], np.ndarray, bool]]:
    """For each two objects that meet: which, the middle of their contact, and if it is level."""
    limits, found = model.tolerances, d.contact
    members = np.sort(model.geom_member[found.geom].reshape(-1, 2), axis=1)
    level = abs(found.frame[:, 1]) > _LEVEL
    # What is just above a level support is about to rest on it.
    near = found.dist < np.where(level, limits.contact_margin, limits.size / 200)
    near &= members[:, 1] <= len(model.scene.objects)
    patches = []
    for pair in np.unique(members[near], axis=0):
        rows = near & (members == pair).all(axis=1)
        patches.append((pair.tolist(), found.pos[rows].mean(axis=0), bool(level[rows].all())))
    return patches


def _depth_within(corners: Float[np.ndarray, "corner 3"], point: np.ndarray) -> float:
    """From the point to the nearest edge, seen from above."""
    sides = ConvexHull(corners[:, ::2]).equations
    return max(-float((sides[:, :2] @ point[::2] + sides[:, 2]).max()), 0.0)


def _fixed_width(model: Model) -> float:
    """What cannot move shares the zone's offset, so the narrowest such object sets its size."""
    scene = model.scene
    if model.body_of(scene.zone) >= 0:
        return 0.0
    return min(
        width(scene, [index])
        for index, item in enumerate(scene.objects)
        if model.body_of(item.name) < 0 and (item.name == scene.zone or not item.scenery)
    )

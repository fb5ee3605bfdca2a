"""Colour images of a scene, by casting rays at its convex parts. No display or GL is needed.

Only the rays near each part are cast at it, which is what makes this faster than MuJoCo's rays.
"""

from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

import numpy as np
from jaxtyping import Float, UInt8
from PIL import Image
from scipy.spatial import ConvexHull

from woven_jax.rigid import shapes
from woven_jax.rigid.camera import project, rays
from woven_jax.rigid.scene import Scene

Pixels = Float[np.ndarray, "y x 3"]

_TARGET, _ZONE, _MOVING, _FIXED = (225, 40, 35), (250, 215, 50), (70, 130, 210), (135, 125, 115)
_FLOOR, _SKY = (190, 190, 190), (230, 235, 242)
_LIGHT = np.array([0.3, 0.92, -0.25])
_SHADE = 0.65  # of the light is left in a shadow
_SHADOWED_BELOW = 0.03  # metres; shadows fall on the floor and on a flat zone
_FAR = 1e6
_RAYS_PER_SIDE = 2  # of a pixel


class _Part(NamedTuple):
    corners: Float[np.ndarray, "corner 3"]
    normals: Float[np.ndarray, "face 3"]
    levels: Float[np.ndarray, " face"]  # normal . x on each face
    colour: Float[np.ndarray, "3"]


def render(
    scene: Scene,
    position: Float[np.ndarray, "frame object 3"],
    rotation: Float[np.ndarray, "frame object 3 3"],
    size: int,
) -> UInt8[np.ndarray, "frame y x 3"]:
    """The objects at these centres and orientations, over a plain floor."""
    side = size * _RAYS_PER_SIDE
    ticks = (np.arange(side) + 0.5) / side * 2 - 1
    directions = rays(scene.camera, np.stack(np.meshgrid(ticks, -ticks), -1)).astype(np.float32)
    eye, down = np.array(scene.camera.position, np.float32), directions[..., 1] < 0
    depth = np.where(down, eye[1] / np.maximum(-directions[..., 1], 1e-6), _FAR)
    colour = np.where(down[..., None], _FLOOR, _SKY).astype(np.uint8)

    still = (position == position[0]).all(axis=(0, 2)) & (rotation == rotation[0]).all((0, 2, 3))
    for part in _parts(scene, position[0], rotation[0], still):
        _draw(scene, part, directions, depth, colour)
    ground = eye + depth[..., None] * directions
    shadowed = np.zeros(depth.shape, bool)
    for part in _parts(scene, position[0], rotation[0], still):
        _cast_shadow(scene, part, ground, shadowed)

    images = []
    for centres, turns in zip(position, rotation, strict=True):
        parts = list(_parts(scene, centres, turns, ~still))
        nearest, image, dark = depth.copy(), colour.copy(), shadowed.copy()
        for part in parts:
            _cast_shadow(scene, part, ground, dark)
        image[dark] = _SHADE * image[dark]
        for part in parts:
            _draw(scene, part, directions, nearest, image)
        images.append(Image.fromarray(image).reduce(_RAYS_PER_SIDE))
    return np.array(images)


def _parts(
    scene: Scene, centres: np.ndarray, turns: np.ndarray, chosen: np.ndarray
) -> Iterator[_Part]:
    for index in np.flatnonzero(chosen):
        item, turn = scene.objects[index], turns[index]
        pivot = centres[index] - turn @ shapes.moments(item.shape, item.scale).centre
        cued = {scene.target: _TARGET, scene.zone: _ZONE}
        colour = np.array(cued.get(item.name, _FIXED if item.kinematic else _MOVING))
        for corners, planes in _unit_parts(item.shape):
            normals = (planes[:, :3] / item.scale) @ turn.T
            levels = normals @ pivot - planes[:, 3]
            yield _Part(pivot + (corners * item.scale) @ turn.T, normals, levels, colour)


@cache
def _unit_parts(shape: str) -> list[tuple[shapes.Points, Float[np.ndarray, "face 4"]]]:
    outlines = shapes.outlines(shape, (1, 1, 1))
    return [(c, np.unique(ConvexHull(c).equations.round(6), axis=0)) for c in outlines]


def _draw(
    scene: Scene, part: _Part, directions: Pixels, depth: np.ndarray, image: np.ndarray
) -> None:
    window = _window(scene, part.corners, len(depth))
    room = part.levels - part.normals @ scene.camera.position
    entries, hit = _enter(room.astype(np.float32)[:, None, None], _along(part, directions[window]))
    entry = entries.max(axis=0)
    front = hit & (entry < depth[window])
    light = 0.7 + 0.3 * part.normals @ _LIGHT / np.linalg.norm(part.normals, axis=1)
    depth[window][front] = entry[front]
    image[window][front] = light[entries[:, front].argmax(axis=0), None] * part.colour


def _cast_shadow(scene: Scene, part: _Part, ground: Pixels, shadowed: np.ndarray) -> None:
    if part.corners[:, 1].max() < _SHADOWED_BELOW:
        return
    fallen = part.corners - part.corners[:, 1:2] * _LIGHT / _LIGHT[1]
    window = _window(scene, fallen, len(ground))
    room = part.levels.astype(np.float32)[:, None, None] - _along(part, ground[window])
    hit = _enter(room, _along(part, _LIGHT[None, None]))[1]
    shadowed[window] |= hit & (abs(ground[window][..., 1]) < _SHADOWED_BELOW)


def _along(part: _Part, vectors: Pixels) -> Float[np.ndarray, "face y x"]:
    flat = part.normals.astype(np.float32) @ vectors.reshape(-1, 3).T.astype(np.float32)
    return flat.reshape(len(flat), *vectors.shape[:2])


def _enter(room: np.ndarray, rate: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Where rays that start `room` inside each face pass in through it, and which hit the part."""
    reach = room / np.where(rate == 0, np.float32(1e-12), rate)
    entries = np.where(rate < 0, reach, -np.inf)
    entry, leave = entries.max(axis=0), np.where(rate < 0, np.inf, reach).min(axis=0)
    return entries, (entry > 0) & (entry < leave)


def _window(scene: Scene, corners: shapes.Points, side: int) -> tuple[slice, slice]:
    """The rows and columns that these points may cover."""
    seen = (project(scene.camera, corners)[:, 1::-1] * (-1, 1) + 1) / 2 * side
    behind = np.isnan(seen[:, 0])
    if behind.any():
        return (slice(0 if behind.all() else None),) * 2
    low, high = np.clip([seen.min(axis=0) - 1, seen.max(axis=0) + 2], 0, side).astype(int)
    return slice(low[0], high[0]), slice(low[1], high[1])

"""Colour images of convex parts, by casting rays at them. No display or GL is needed.

Only the rays near each part are cast at it, which is what makes this faster than MuJoCo's rays.
"""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
from jaxtyping import Float, UInt8
from PIL import Image

from woven_jax.geometry.camera import Camera

Pixels = Float[np.ndarray, "y x 3"]

_FLOOR, _SKY = (190, 190, 190), (230, 235, 242)
_LIGHT = np.array([0.3, 0.92, -0.25])
_SHADE = 0.65  # of the light is left in a shadow
_SHADOWED_BELOW = 0.03  # metres; shadows fall on the floor and on a flat zone
_FAR = 1e6
_RAYS_PER_SIDE = 2  # of a pixel


class Part(NamedTuple):
    corners: Float[np.ndarray, "corner 3"]
    normals: Float[np.ndarray, "face 3"]
    levels: Float[np.ndarray, " face"]  # normal . x on each face
    colour: Float[np.ndarray, "3"]


def render(
    camera: Camera, still: Sequence[Part], frames: Iterable[Sequence[Part]]
) -> UInt8[np.ndarray, "frame y x 3"]:
    """Over a plain floor at y = 0. Each frame lists the parts that move."""
    camera = camera.resized(*(_RAYS_PER_SIDE * side for side in camera.shape))
    directions, eye = camera.rays().astype(np.float32), camera.position.astype(np.float32)
    down = directions[..., 1] < 0
    depth = np.where(down, eye[1] / np.maximum(-directions[..., 1], 1e-6), _FAR)
    colour = np.where(down[..., None], _FLOOR, _SKY).astype(np.uint8)
    for part in still:
        _draw(camera, part, directions, depth, colour)
    ground = eye + depth[..., None] * directions
    shadowed = np.zeros(depth.shape, bool)
    for part in still:
        _cast_shadow(camera, part, ground, shadowed)

    images = []
    for parts in frames:
        nearest, image, dark = depth.copy(), colour.copy(), shadowed.copy()
        for part in parts:
            _cast_shadow(camera, part, ground, dark)
        image[dark] = _SHADE * image[dark]
        for part in parts:
            _draw(camera, part, directions, nearest, image)
        images.append(Image.fromarray(image).reduce(_RAYS_PER_SIDE))
    return np.array(images)


def _draw(
    camera: Camera, part: Part, directions: Pixels, depth: np.ndarray, image: np.ndarray
) -> None:
    window = _window(camera, part.corners)
    room = part.levels - part.normals @ camera.position
    entries, hit = _enter(room.astype(np.float32)[:, None, None], _along(part, directions[window]))
    entry = entries.max(axis=0)
    front = hit & (entry < depth[window])
    light = 0.7 + 0.3 * part.normals @ _LIGHT / np.linalg.norm(part.normals, axis=1)
    depth[window][front] = entry[front]
    image[window][front] = light[entries[:, front].argmax(axis=0), None] * part.colour


def _cast_shadow(camera: Camera, part: Part, ground: Pixels, shadowed: np.ndarray) -> None:
    if part.corners[:, 1].max() < _SHADOWED_BELOW:
        return
    fallen = part.corners - part.corners[:, 1:2] * _LIGHT / _LIGHT[1]
    window = _window(camera, fallen)
    room = part.levels.astype(np.float32)[:, None, None] - _along(part, ground[window])
    hit = _enter(room, _along(part, _LIGHT[None, None]))[1]
    shadowed[window] |= hit & (abs(ground[window][..., 1]) < _SHADOWED_BELOW)


def _along(part: Part, vectors: Pixels) -> Float[np.ndarray, "face y x"]:
    flat = part.normals.astype(np.float32) @ vectors.reshape(-1, 3).T.astype(np.float32)
    return flat.reshape(len(flat), *vectors.shape[:2])


def _enter(room: np.ndarray, rate: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Where rays that start `room` inside each face pass in through it, and which hit the part."""
    reach = room / np.where(rate == 0, np.float32(1e-12), rate)
    entries = np.where(rate < 0, reach, -np.inf)
    entry, leave = entries.max(axis=0), np.where(rate < 0, np.inf, reach).min(axis=0)
    return entries, (entry > 0) & (entry < leave)


def _window(camera: Camera, corners: Float[np.ndarray, "corner 3"]) -> tuple[slice, slice]:
    """The rows and columns that these points may cover."""
    seen = camera.project(corners)[:, 1::-1] + 0.5
    behind = np.isnan(seen[:, 0])
    if behind.any():
        return (slice(0 if behind.all() else None),) * 2
    low, high = np.clip([seen.min(axis=0) - 1, seen.max(axis=0) + 2], 0, camera.shape).astype(int)
    return slice(low[0], high[0]), slice(low[1], high[1])

"""Colour frames of a simulated cloth scene, with its props."""

from collections.abc import Iterator

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, UInt8

from woven_jax.cloth.collisions.free_box import Box, BoxState, as_solid
from woven_jax.cloth.scene import Motion, Prop, Scene
from woven_jax.cloth.stage import prop_solids
from woven_jax.geometry.camera import Camera
from woven_jax.geometry.solids import Solid
from woven_jax.runtime import compiled
from woven_jax.sensors import colour
from woven_jax.sensors.depth import Vertices

_CLOTH, _FEATHER = np.array([0.36, 0.58, 0.92]), np.array([1.0, 0.62, 0.3])
_FLOOR, _WOOD, _BOX = (0.78, 0.77, 0.74), (0.72, 0.54, 0.36), (0.85, 0.33, 0.25)
_FEATHER_LENGTH = 0.3


def colour_frames(
    scene: Scene, vertices: Vertices, box: BoxState, wind: float, camera: Camera
) -> Iterator[UInt8[np.ndarray, "y x 3"]]:
    times = np.arange(len(vertices)) / scene.frame_rate
    view, backdrop = colour.empty_view(camera)
    fixed = tuple(prop for prop in scene.props if prop.motion == Motion())
    backdrop = _with_solids(backdrop, view, prop_solids(fixed, np.zeros(()), 1.0), _colours(fixed))

    moving = tuple(prop for prop in scene.props if prop not in fixed)
    solids, colours = jax.device_get(prop_solids(moving, times, 1.0)), _colours(moving)
    if scene.free_box:
        shape = Box(jnp.array(scene.free_box.size) / 2, jnp.ones(()), jnp.ones(()))
        boxes = jax.vmap(lambda state: as_solid(shape, state))(box)
        solids = jax.tree.map(
            lambda many, one: np.concatenate([many, one[:, None]], 1), solids, boxes
        )
        colours = np.concatenate([colours, [_BOX]])
    meshes = [vertices, *_feather(scene, times, wind)]
    for frame in range(len(vertices)):
        now = Solid(*(field[frame] for field in solids))
        sheets = [np.moveaxis(mesh[frame], -1, 0) for mesh in meshes]
        yield np.asarray(_picture(backdrop, view, now, colours, sheets, shape=camera.shape))


def _draw(
    backdrop: colour.Layer,
    view: colour.View,
    solids: Solid,
    colours: Array,
    meshes: list[Array],
    shape: tuple[int, int],
) -> Array:
    layer = colour.with_solids(backdrop, view, solids, colours)
    paints = [jnp.asarray(paint) for paint in (_CLOTH, _FEATHER)[: len(meshes)]]
    return colour.to_image(colour.with_meshes(layer, view, shape, meshes, paints), shape)


_with_solids = compiled(colour.with_solids)
_picture = compiled(_draw, "shape")


def _colours(props: tuple[Prop, ...]) -> np.ndarray:
    return np.reshape([_FLOOR if prop.shape == "plane" else _WOOD for prop in props], (-1, 3))


def _feather(scene: Scene, times: np.ndarray, strength: float) -> list[Vertices]:
    """A feather on a thread, which trails the wind a tenth of a second behind."""
    if not (scene.wind and scene.wind.feather):
        return []
    from scipy.signal import lfilter  # slow to import, and seldom needed

    keep = np.exp(-10 / scene.frame_rate)
    pull = lfilter([1 - keep], [1, -keep], strength * scene.wind.at(times), axis=0) + np.array(
        [0, -1.0, 0]
    )
    along = pull / np.linalg.norm(pull, axis=1, keepdims=True)
    side = np.cross(along, scene.pinhole().world_to_camera[2][:3])
    length, breadth = np.meshgrid(np.linspace(0, 1, 12), np.linspace(-1, 1, 3), indexing="ij")
    breadth = 0.14 * breadth * np.sqrt(np.sin(np.pi * length**1.5) + 0.01)
    offsets = length[..., None] * along[:, None, None] + breadth[..., None] * side[:, None, None]
    return [scene.wind.feather + _FEATHER_LENGTH * offsets]

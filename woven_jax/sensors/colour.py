"""A shaded colour view of cloth and solids."""

from collections.abc import Sequence
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, UInt8

from woven_jax.geometry.camera import Camera
from woven_jax.geometry.solids import Solid, surface
from woven_jax.sensors.depth import PAYLOAD_BITS, Mesh, Projection, rasterise
from woven_jax.vectors import Vectors, cross, dot, norm, stored, transform, unit

Colour = Float[Array, "3"]

_LIGHT = np.array([0.35, 0.8, 0.49])
_SKY = np.array([[0.80, 0.84, 0.89], [0.95, 0.95, 0.94]])
_FAR = 1e4
_MARCHES = 32


class Layer(NamedTuple):
    """What is nearest so far at each pixel of a flattened image."""

    depth: Float[Array, " pixel"]
    colour: Float[Array, "3 pixel"]


class View(NamedTuple):
    projection: Projection
    eye: Float[Array, "3"]
    rays: Float[Array, "3 pixel"]  # the step in space per metre of depth


def empty_view(camera: Camera) -> tuple[View, Layer]:
    down = np.arange(camera.height).repeat(camera.width) / camera.height
    view = camera.projection, camera.position, camera.rays().reshape(-1, 3).T
    sky = np.full(len(down), _FAR), _SKY.T @ np.stack([1 - down, down])
    return View(*map(jnp.asarray, view)), Layer(*map(jnp.asarray, sky))


def with_solids(layer: Layer, view: View, solids: Solid, colours: Float[Array, "solid 3"]) -> Layer:
    def add(layer: Layer, item: tuple[Solid, Colour]) -> tuple[Layer, None]:
        solid, colour = stored(item)
        depth = _ray_depth(solid, view)
        normal = surface(solid, view.eye[:, None] + jnp.minimum(depth, layer.depth) * view.rays)[1]
        return _nearer(
            layer, depth, colour[:, None] * (0.68 + 0.32 * dot(normal, jnp.asarray(_LIGHT)))
        ), None

    return jax.lax.scan(add, layer, (solids, colours))[0]


def with_meshes(
    layer: Layer,
    view: View,
    shape: tuple[int, int],
    meshes: Sequence[Mesh],
    colours: Sequence[Colour],
) -> Layer:
    levels = 2**PAYLOAD_BITS - 1
    for mesh, colour in zip(meshes, colours, strict=True):
        keys = rasterise(mesh, view.projection, shape, _brightness(mesh, view.eye)).reshape(-1)
        depth = 1 / jax.lax.bitcast_convert_type(keys, jnp.float32)
        layer = _nearer(layer, depth, colour[:, None] * ((keys & levels) / levels))
    return layer


def to_image(layer: Layer, shape: tuple[int, int]) -> UInt8[Array, "y x 3"]:
    return stored((255 * jnp.clip(layer.colour, 0, 1)).astype(jnp.uint8)).T.reshape(*shape, 3)


def _nearer(layer: Layer, depth: Array, colour: Vectors) -> Layer:
    front = stored(depth < layer.depth)
    return Layer(jnp.where(front, depth, layer.depth), jnp.where(front, colour, layer.colour))


def _brightness(mesh: Mesh, eye: Array) -> Array:
    normal = unit(
        cross(jnp.asarray(jnp.gradient(mesh, axis=1)), jnp.asarray(jnp.gradient(mesh, axis=2)))
    )
    facing = dot(normal, unit(eye[:, None, None] - mesh))
    lit = dot(normal, jnp.asarray(_LIGHT))
    # Thin cloth lets some light through from behind.
    return 0.36 + 0.32 * jnp.abs(facing) + 0.36 * jnp.abs(lit) * jnp.where(lit * facing > 0, 1, 0.4)


def _ray_depth(solid: Solid, view: View) -> Array:
    """Enter the bounding box exactly, then march to the surface if the solid is round."""
    origin = solid.rotation.T @ (view.eye - solid.centre)
    slope = stored(1 / transform(solid.rotation.T, view.rays))
    middle, half = (
        -origin[:, None] * slope,
        (solid.half_size + solid.radius)[:, None] * jnp.abs(slope),
    )
    entry, leave = stored(((middle - half), (middle + half)))
    depth = jnp.maximum(jnp.maximum(entry[0], entry[1]), entry[2])
    hit = (depth > 0) & (depth <= jnp.minimum(jnp.minimum(leave[0], leave[1]), leave[2]))

    def march(_: Array, state: tuple[Array, Array]) -> tuple[Array, Array]:
        gap = surface(solid, view.eye[:, None] + state[0] * view.rays)[0]
        return jnp.minimum(state[0] + gap / norm(view.rays), _FAR), gap

    marches = jnp.where(solid.radius > 0, _MARCHES, 0)
    depth, gap = jax.lax.fori_loop(0, marches, march, (depth, jnp.zeros_like(depth)))
    return jnp.where(hit & (gap < 0.01 * solid.radius + 1e-6), depth, jnp.inf)

"""A z-buffer for a grid of quads."""

from collections.abc import Iterator

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from woven_jax.geometry.camera import Camera
from woven_jax.runtime import compiled
from woven_jax.vectors import stored, transform

Projection = Float[Array, "3 4"]
Mesh = Float[Array, "3 row col"]
Image = Float[Array, "y x"]
Vertices = Float[np.ndarray, "frame row col 3"]

NEAR = 0.01  # m; quads with a corner nearer than this are not drawn
PAYLOAD_BITS = 9
# Triangles overlap by this share of their size, so that rounding opens no crack between them.
_OVERLAP = 1e-4
_FEW_QUADS = 64


def render_depth(vertices: Mesh, projection: Projection, shape: tuple[int, int]) -> Image:
    """Distance along the optical axis at each pixel centre, in metres; 0 where there is nothing."""
    nearness = jax.lax.bitcast_convert_type(rasterise(vertices, projection, shape), jnp.float32)
    return jnp.where(nearness > 0, 1 / nearness, 0)


@jax.named_scope("rasterise")
def rasterise(
    vertices: Mesh,
    projection: Projection,
    shape: tuple[int, int],
    payload: Float[Array, "row col"] | None = None,
) -> Array:
    """The float32 bits of 1 / depth of the nearest surface at each pixel.

    A payload in [0, 1] is interpolated and replaces the lowest `PAYLOAD_BITS`, so that one
    maximum both resolves occlusion and carries it. Every quad walks its own bounding box, all in
    step, for as long as the largest needs: no size of grid or image leaves a hole.
    """
    height, width = shape
    _, rows, cols = vertices.shape
    points, projection = stored(jax.lax.stop_gradient((vertices.reshape(3, -1), projection)))
    seen = stored((transform(projection[:, :3], points) + projection[:, 3:]).astype(jnp.float32))
    nearness = stored(1 / seen[2])
    count = (rows - 1) * cols - 1

    def corners(values: Array) -> list[Array]:
        return [values[shift : shift + count] for shift in (0, 1, cols, cols + 1)]

    us, vs = (corners(stored(axis * nearness)) for axis in seen[:2])
    drawn = (np.arange(count) % cols < cols - 1) & (_least(corners(seen[2])) > NEAR)
    (left, across), (top, down) = _pixel_span(us, width), _pixel_span(vs, height)
    pixels = stored(jnp.where(drawn & (across > 0) & (down > 0), across * down, 0))
    halves = [(0, 1, 2), (3, 2, 1)]
    maps = stored([_barycentric_map(us, vs, half) for half in halves])
    fields = [corners(nearness)]
    if payload is not None:
        fields.append(corners(payload.reshape(-1).astype(jnp.float32)))

    # XLA compiles a tiny loop into one kernel, which cannot hold a barrier.
    once = stored if count >= _FEW_QUADS else lambda value: value

    def draw(index: Array, image: Array) -> Array:
        row = jnp.floor((index + 0.5) / across).astype(jnp.float32)
        u, v = once((left + index - row * across, top + row))
        keys = []
        for (origin, first, second), (uu, uv, vu, vv) in zip(halves, maps, strict=True):
            du, dv = u - us[origin], v - vs[origin]
            a, b = uu * du + uv * dv, vu * du + vv * dv
            inside = (a >= -_OVERLAP) & (b >= -_OVERLAP) & (a + b <= 1 + _OVERLAP)
            values = [
                f[origin] + a * (f[first] - f[origin]) + b * (f[second] - f[origin]) for f in fields
            ]
            keys.append(jnp.where(inside, _packed(*values), 0))
        live = index < pixels
        key = once(jnp.where(live, jnp.maximum(*keys), 0))
        pixel = once(jnp.where(live, v * width + u, 0).astype(jnp.int32))
        return image.at[pixel].max(key, mode="promise_in_bounds")

    steps = pixels.max().astype(jnp.int32)
    return jax.lax.fori_loop(0, steps, draw, jnp.zeros(height * width, jnp.int32)).reshape(shape)


def _packed(nearness: Array, payload: Array | None = None) -> Array:
    bits = jax.lax.bitcast_convert_type(nearness, jnp.int32)
    if payload is None:
        return bits
    levels = 2**PAYLOAD_BITS - 1
    return bits & ~levels | (jnp.clip(payload, 0, 1) * levels).astype(jnp.int32)


def _least(values: list[Array]) -> Array:
    return jnp.minimum(jnp.minimum(*values[:2]), jnp.minimum(*values[2:]))


def _pixel_span(coordinates: list[Array], limit: int) -> tuple[Array, Array]:
    """The first pixel centre within each quad's extent, and how many there are."""
    first = stored(jnp.maximum(jnp.ceil(_least(coordinates) - 1e-4), 0))
    last = jnp.minimum(jnp.floor(1e-4 - _least([-c for c in coordinates])), limit - 1)
    return first, stored(last - first + 1)


def _barycentric_map(us: list[Array], vs: list[Array], half: tuple[int, int, int]) -> list[Array]:
    """The inverse of a triangle's edge matrix. Edge-on it is not finite, and covers no pixel."""
    origin, *ends = half
    (u1, v1), (u2, v2) = ((us[end] - us[origin], vs[end] - vs[origin]) for end in ends)
    inverse = stored(1 / (u1 * v2 - u2 * v1))
    return [v2 * inverse, -u2 * inverse, -v1 * inverse, u1 * inverse]


def depth_frames(vertices: Vertices, camera: Camera) -> Iterator[Float[np.ndarray, "y x"]]:
    projection = jnp.asarray(camera.projection)
    for mesh in vertices:
        yield np.asarray(_depth(np.moveaxis(mesh, -1, 0), projection, shape=camera.shape))


_depth = compiled(render_depth, "shape")

"""The cloth's array layout.

Vertices lie row after row in one flat array, so that every neighbour is a constant shift and
kernels only ever gather. Arrays that are read at a shift carry a halo at both ends.
"""

from dataclasses import dataclass

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from woven_jax.vectors import stored

LANES = 8


def _whole_lanes(count: int) -> int:
    return -(-count // LANES) * LANES


@jax.tree_util.register_static
@dataclass(frozen=True)
class Grid:
    rows: int
    cols: int

    @property
    def size(self) -> int:
        """Slots for vertices; the few beyond `rows * cols` are inert."""
        return _whole_lanes(self.rows * self.cols)

    @property
    def margin(self) -> int:
        """How far beyond the vertices a spring's value is computed."""
        return _whole_lanes(self.cols + 1)

    @property
    def halo(self) -> int:
        return 3 * self.margin

    def window(self, array: Array, shift: int = 0, before: int = 0, after: int = 0) -> Array:
        """Each vertex's neighbour at `shift`, from an array with a halo."""
        start = self.halo + shift
        return jax.lax.slice_in_dim(array, start - before, start + self.size + after, axis=-1)

    def replace(self, array: Array, values: Array) -> Array:
        """An array with a halo, with new values at the vertices."""
        return jax.lax.dynamic_update_slice_in_dim(
            jax.lax.stop_gradient(array), values, self.halo, axis=-1
        )

    def haloed(self, values: Array) -> Array:
        empty = jnp.zeros((*values.shape[:-1], self.size + 2 * self.halo), values.dtype)
        return stored(self.replace(empty, stored(values)))

    def flat(self, values: np.ndarray, halo: bool = False, fill: float = 0) -> Array:
        """Lay out `(..., rows, cols)` values."""
        flat = values.reshape(*values.shape[:-2], self.rows * self.cols)
        ends = self.halo * halo
        padding = [(0, 0)] * (flat.ndim - 1) + [(ends, ends + self.size - flat.shape[-1])]
        return jax.device_put(np.pad(flat, padding, constant_values=fill))

    def vertices(self, positions: Float[Array, "3 slot"]) -> Float[Array, "3 row col"]:
        """Positions with a halo, as a grid."""
        real = positions[:, self.halo : self.halo + self.rows * self.cols]
        return jnp.reshape(real, (3, self.rows, self.cols))

"""A slow-fusion network: three convolution blocks that merge a clip's frames step by step."""

import equinox as eqx
import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, PRNGKeyArray, UInt8

from woven_jax.vectors import stored

CLIP_FRAMES, IMAGE_SIZE = 20, 64
# Frames, then pathways, that each block merges: 20 -> 4 -> 2 -> 1.
_MERGED = (5, 2, 2)
# The first block's kernel and stride. On a CPU it is then one matrix product.
_PATCH = 4

Clips = UInt8[Array, "clip 20 64 64 3"]
Maps = Float[Array, "pathway y x channel"]


class Layer(eqx.Module):
    """Channels come last, which XLA's CPU kernels need; `eqx.nn.Conv` puts them first."""

    weight: Array
    bias: Array

    def __init__(self, shape: tuple[int, ...], key: PRNGKeyArray, gain: float = 1.0) -> None:
        self.weight = gain * jax.nn.initializers.he_normal()(key, shape)
        self.bias = jnp.zeros(shape[-1])

    def __call__(self, x: Array) -> Array:
        if self.weight.ndim == 2:
            return x @ self.weight + self.bias
        layout = ("NHWC", "HWIO", "NHWC")
        return self.bias + jax.lax.conv_general_dilated(
            x, self.weight, (1, 1), "SAME", dimension_numbers=layout
        )


class SlowFusion(eqx.Module):
    """`widths` are the channels of the three blocks, and the units of the dense one."""

    blocks: list[Layer]
    dense: Layer
    readout: Layer

    def __init__(self, widths: tuple[int, int, int, int], outputs: int, key: PRNGKeyArray) -> None:
        first, second, third, dense = widths
        keys = jax.random.split(key, 5)
        self.blocks = [
            Layer((_MERGED[0] * _PATCH**2 * 3, first), keys[0]),
            Layer((3, 3, _MERGED[1] * first, second), keys[1]),
            Layer((3, 3, _MERGED[2] * second, third), keys[2]),
        ]
        side = IMAGE_SIZE // _PATCH // 2 ** len(self.blocks)
        self.dense = Layer((side**2 * third, dense), keys[3])
        self.readout = Layer((dense, outputs), keys[4], gain=0.01)

    def __call__(self, clips: Clips) -> Float[Array, "clip output"]:
        x = _relu_pool(self.blocks[0](_patches(clips)))
        for block, count in zip(self.blocks[1:], _MERGED[1:], strict=True):
            x = _relu_pool(block(_merged(x, count)))
        return self.readout(jax.nn.relu(self.dense(x.reshape(len(x), -1))))


def _patches(clips: Clips) -> Maps:
    """Each pathway's frames, cut into squares and roughly standardised."""
    side = IMAGE_SIZE // _PATCH
    # A row of a square is three 32-bit words, which move four times faster than its bytes.
    rows = clips.reshape(-1, _MERGED[0], side, _PATCH, side, 3, _PATCH)
    words = stored(jax.lax.bitcast_convert_type(rows, jnp.uint32)).transpose(0, 2, 4, 1, 3, 5)
    pixels = jax.lax.bitcast_convert_type(stored(words), jnp.uint8)
    return stored((pixels.reshape(len(rows), side, side, -1) - 180.0) / 64)


def _merged(x: Maps, count: int) -> Maps:
    return jnp.concatenate([x[start::count] for start in range(count)], -1)


def _relu_pool(x: Maps) -> Maps:
    pathways, height, width, channels = x.shape
    return jax.nn.relu(x.reshape(pathways, height // 2, 2, width // 2, 2, channels).max((2, 4)))

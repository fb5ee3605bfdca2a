"""Woven's sensory feature: four depth frames overlaid, the newest brightest."""

import jax.numpy as jnp
from jaxtyping import Array, Float

FRAME_WEIGHTS = (0.4, 0.6, 0.8, 1.0)
FRAMES_PER_FIELD = len(FRAME_WEIGHTS)
FULL_SCALE = 255.0


def depth_field(depths: Float[Array, "4 y x"]) -> Float[Array, "y x"]:
    """Scale each frame to 0..255, sum them with weights, and scale the sum."""
    total = sum(
        weight * _scaled(depth) for weight, depth in zip(FRAME_WEIGHTS, depths, strict=True)
    )
    return _scaled(jnp.asarray(total))


def _scaled(image: Float[Array, "y x"]) -> Float[Array, "y x"]:
    return image * (FULL_SCALE / jnp.maximum(image.max(), 1e-9))

"""Vector algebra on the last axis, for NumPy and JAX arrays alike."""

import numpy as np

from woven_jax.rigid.engines.engine import Array

# In 32 bits: JAX remembers a 64-bit constant's type from its first use, with or without x64.
_NEXT, _PREVIOUS = np.array([1, 2, 0], np.int32), np.array([2, 0, 1], np.int32)
_FIRST_AXIS = np.array([1, 0, 0], np.float32)
_CONJUGATE = np.array([1, -1, -1, -1], np.float32)


def dot(a: Array, b: Array) -> Array:
    # A matrix product is slow to start on a CPU, and an accelerator rounds it to a few digits.
    terms = a * b
    return terms[..., 0] + terms[..., 1] + terms[..., 2]


def cross(a: Array, b: Array) -> Array:
    # On short arrays np.cross spends most of its time on checking its arguments.
    return a.take(_NEXT, -1) * b.take(_PREVIOUS, -1) - a.take(_PREVIOUS, -1) * b.take(_NEXT, -1)


def length(vector: Array) -> Array:
    """Never quite zero, so that it can divide."""
    return (dot(vector, vector) + 1e-24) ** 0.5


def to_body(quaternion: Array, vector: Array) -> Array:
    """A world vector along the axes of a body with this orientation."""
    twist = 2 * cross(vector, quaternion[..., 1:])
    return vector + quaternion[..., :1] * twist + cross(twist, quaternion[..., 1:])


def to_world(quaternion: Array, vector: Array) -> Array:
    return to_body(quaternion * _CONJUGATE, vector)


def turned_to(axis: Array, vector: Array) -> Array:
    """`vector`, after the half turn that takes (1, 0, 0) to the unit vector `axis`."""
    middle = axis + _FIRST_AXIS
    return middle * (dot(middle, vector) / middle[..., 0])[..., None] - vector

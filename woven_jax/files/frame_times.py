"""When each frame of a recording was taken."""

from pathlib import Path

import numpy as np
from jaxtyping import Float

from woven_jax.errors import InputError
from woven_jax.files.stacks import Stack, numbers_in
from woven_jax.files.tables import read_table

# Timestamps are in a unit if it makes their usual step within this factor of one frame.
_TOLERANCE = 1.25
_UNITS = (1, 1e-3, 1e-6, 1e-9)


def frame_numbers(
    stack: Stack, table: Path | str | None, frame_rate: float | None
) -> Float[np.ndarray, " frame"]:
    """Time since the first frame, in frames of the scene. Dropped frames leave gaps."""
    count = stack.shape[0]
    if table is not None:
        stamps = read_table(table, numbers=["time"])["time"].to_numpy()
        if len(stamps) != count or np.any(np.diff(stamps) <= 0):
            raise InputError(f"{table} must have {count} rows, one a frame, with time increasing.")
        return (stamps - stamps[0]) * _known(frame_rate)
    if len(stack.files) < 2:
        return np.arange(count, dtype=float)

    numbers = np.array([numbers_in(path) for path in stack.files])
    varying = numbers[:, np.ptp(numbers, axis=0) > 0]
    if varying.size:
        stamps, steps = varying[:, -1] - varying[0, -1], np.diff(varying[:, -1])
        if steps.min() == 1:
            return stamps
        for unit in _UNITS:
            frames = unit * _known(frame_rate)
            if steps.min() > 0 and 1 / _TOLERANCE < np.median(steps) * frames < _TOLERANCE:
                return stamps * frames
    raise InputError(
        f"The names {stack.files[0].name}, {stack.files[1].name}, ... hold neither frame numbers "
        "nor timestamps at the scene's frame_rate. Give sensor.times, a table with a column time."
    )


def _known(frame_rate: float | None) -> float:
    if frame_rate is None:
        raise InputError("Frames with timestamps need a scene, for its frame_rate. Give scene=.")
    return frame_rate

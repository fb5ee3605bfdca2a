"""When each frame of a recording was taken."""

from pathlib import Path

import numpy as np
from jaxtyping import Float

from woven_jax.errors import InputError
from woven_jax.files.recordings.clocks import (
    Times,
    elapsed,
    times_of_day,
    unit_of_a_frame,
    unit_of_any_camera,
    unit_of_column,
)
from woven_jax.files.recordings.columns import read_with_units, stamps_in
from woven_jax.files.recordings.depth.stacks import Stack, numbers_in

# Whole numbers that are further apart, or larger, could as well be timestamps.
_LARGEST_SKIP, _LARGEST_COUNT = 10, 10**6
_LONGEST_GAP = 30  # s


def frame_numbers(
    stack: Stack, table: Path | None, frame_rate: float | None
) -> tuple[Float[np.ndarray, " frame"], float | None]:
    """Time since the first frame, in frames of the scene. Dropped frames leave gaps.

    Also the rate at which seconds became frames, or None if the frames were only counted.
    """
    if table is not None:
        rate = _known(frame_rate)
        return _tabled(table, stack.shape[0], rate) * rate, rate
    if stack.times is not None:
        steps = np.diff(stack.times)
        rate = frame_rate or 1 / float(np.median(steps) if len(steps) else 1)
        return stack.times * rate, rate
    if len(stack.files) < 2:
        return np.arange(stack.shape[0], dtype=float), None
    numbers, timed_at = _named(stack.files, frame_rate)
    after = int(np.argmax(gaps := np.diff(numbers)))
    # A clock or a counter that starts again puts the last frames first, and leaves a long gap.
    if frame_rate and gaps[after] > _LONGEST_GAP * frame_rate:
        raise InputError(
            f"{stack.files[after].name} and {stack.files[after + 1].name} are "
            f"{gaps[after] / frame_rate:.0f} s apart; the limit is {_LONGEST_GAP}. Keep one take "
            "in a folder, numbered in order. If the gap is real, give sensor.times."
        )
    return numbers, timed_at


def _tabled(path: Path, count: int, frame_rate: float) -> Times:
    table, units = read_with_units(path, ["time"])
    stamps, unit = stamps_in(table, "time", path)
    if len(stamps) != count or np.any(np.diff(stamps) <= 0):
        raise InputError(f"{path} must have {count} rows, one a frame, with time increasing.")
    unit = unit or units.get("time") or unit_of_column(np.diff(stamps), frame_rate, path)
    return elapsed(stamps, unit)


def _named(files: tuple[Path, ...], frame_rate: float | None) -> tuple[np.ndarray, float | None]:
    numbers = np.array([numbers_in(path) for path in files])
    varying = numbers[:, np.ptp(numbers, axis=0) > 0]
    last = varying[:, -1] if varying.size else np.zeros(len(files))
    step, rises = float(np.median(np.diff(last))), np.all(np.diff(last) > 0)
    whole = np.all(last % 1 == 0)
    if rises and step == 1:
        return last - last[0], None

    unit = unit_of_a_frame(step, frame_rate) if rises and frame_rate else None
    clock = None if step == 1 else times_of_day([path.stem for path in files])
    # A plain count of milliseconds can look like a time of day, but then at another pace.
    if (
        clock is not None
        and _could_be_seconds(clock)
        and (not unit or np.isclose(np.median(np.diff(clock)), step * unit, rtol=0.5))
    ):
        return clock * _known(frame_rate), frame_rate
    if rises and whole and not unit and last[0] < _LARGEST_COUNT:
        # Every n-th frame keeps to multiples of n, which rounded timestamps do not.
        skip = np.diff(last).min()
        if skip <= _LARGEST_SKIP and not np.any(np.diff(last) % skip):
            return last - last[0], None
    elif rises and (unit := unit or unit_of_any_camera(step)):
        return elapsed(last, unit) * _known(frame_rate), frame_rate
    elif varying.shape[1] == 2 and whole and step != 1:
        # Whole seconds and then their fraction, as ROS keeps them.
        stamps = varying[:, 0] - varying[0, 0] + last / 1000 ** np.ceil(np.log10(last.max()) / 3)
        if _could_be_seconds(stamps):
            return (stamps - stamps[0]) * _known(frame_rate), frame_rate
    raise InputError(
        f"The names {files[0].name}, {files[1].name}, ... hold neither frame numbers "
        "nor timestamps at the scene's frame_rate. Set that to the camera's rate, or give "
        "sensor.times, a table with a column time."
    )


def _could_be_seconds(times: Times) -> bool:
    steps = np.diff(times)
    return steps.min() > 0 and unit_of_any_camera(float(np.median(steps))) == 1


def _known(frame_rate: float | None) -> float:
    if frame_rate is None:
        raise InputError("Frames with timestamps need a scene, for its frame_rate. Give scene=.")
    return frame_rate

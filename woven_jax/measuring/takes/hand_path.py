"""A tracked path without its jitter, which would otherwise shake the simulated cloth."""

import numpy as np
from scipy.fft import dct, idct

from woven_jax.cloth.scene import Motion, Scene, Series

# A shorter table is a plan that somebody typed, not a track.
_LEAST_ROWS = 16
_CUT_OFFS = np.geomspace(0.01, 2, 40)  # as shares of the highest frequency
_ORDER = 6


def without_jitter(scene: Scene) -> Scene:
    if not scene.uncertainty.path:
        return scene

    def calmed(things: tuple) -> tuple:
        return tuple(one.model_copy(update={"motion": _motion(one.motion)}) for one in things)

    return scene.model_copy(update={"pins": calmed(scene.pins), "props": calmed(scene.props)})


def smoothed(series: Series) -> Series:
    """Low-pass filtered, at the cut-off that generalised cross-validation prefers."""
    count, time = len(series.time), np.array(series.time)
    if count < _LEAST_ROWS:
        return series
    # Loggers repeat rows, and interpolated noise is not white, so the even clock is no finer
    # than the usual gap between rows.
    gaps = np.diff(time)
    gap = np.sum(gaps**2) / gaps.sum()
    if gap > 3 * gaps.mean():
        gap = np.median(gaps)
    even = np.linspace(time[0], time[-1], min(10 * count, round(np.ptp(time) / gap)) + 1)
    spectrum = dct(series.at(even), norm="ortho", axis=0)
    frequency, power = np.arange(len(even)) / len(even), np.square(spectrum).sum(1)
    lost = min(
        (1 - 1 / (1 + (frequency / cut_off) ** _ORDER) for cut_off in _CUT_OFFS),
        key=lambda lost: power @ lost**2 / lost.mean() ** 2,
    )
    values = idct((1 - lost)[:, None] * spectrum, norm="ortho", axis=0)
    return Series(time=even.tolist(), value=values.tolist())


def _motion(motion: Motion) -> Motion:
    tables = {name: getattr(motion, name) for name in ("translation", "rotation")}
    return motion.model_copy(update={name: smoothed(one) for name, one in tables.items() if one})

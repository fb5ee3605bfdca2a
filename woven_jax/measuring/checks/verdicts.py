"""Whether it was the recording or the prior that set each end of an interval."""

from collections.abc import Mapping

import numpy as np

from woven_jax.cloth.scene import Scene
from woven_jax.files.scenes.fabrics import Ranges, undirected

Draws = Mapping[str, np.ndarray]

# An interval that holds this share of the prior says nothing.
_UNINFORMED = 0.7
# The variance must fall below this share of what the other quantities alone would leave.
_NARROWED = 0.6
# A tail is cut off by the prior if the prior has less room beyond it than this, as a share of its
# room between the median and the interval's end. With no data that is 0.11.
_ROOM, _ENOUGH_DRAWS = 0.3, 20
_SCALED = {"stretch", "shear", "bend", "density", "inverse_mass"}


def verdicts(
    posterior: Draws, prior: Draws, ranges: Ranges, scenes: tuple[Scene, ...]
) -> dict[str, str]:
    after, before = (
        np.log([draws[name] for name in posterior], dtype=float) for draws in (posterior, prior)
    )
    unscaled = _is_weightless(posterior, ranges, scenes) and _scale_is_vague(posterior, prior)
    found = {}
    for index, name in enumerate(posterior):
        low, high = np.quantile(after[index], [0.05, 0.95])
        held = np.mean((before[index] > low) & (before[index] < high))
        narrowed = after[index].var() <= _NARROWED * _implied_variance(after, before, index)
        if unscaled and undirected(name) in _SCALED:
            found[name] = "not determined: needs air or a known load"
        elif held > _UNINFORMED or not narrowed:
            found[name] = "not determined"
        else:
            ends = np.log(ranges[name])
            open_below = _is_cut_off(-after[index], -before[index], -ends[0])
            open_above = _is_cut_off(after[index], before[index], ends[1])
            words = ["determined", "upper bound only", "lower bound only", "not determined"]
            found[name] = words[open_below + 2 * open_above]
    return found


def _is_weightless(unknown: Draws, ranges: Ranges, scenes: tuple[Scene, ...]) -> bool:
    """Gravity alone shows only the ratios of the moduli to the density."""
    known = {undirected(name) for name in ranges if name not in unknown}
    return not known & _SCALED and all(one.air.is_vacuum and not one.free_box for one in scenes)


def _scale_is_vague(posterior: Draws, prior: Draws) -> bool:
    """A prior of the user's own may come from a balance."""
    return "density" not in posterior or bool(np.log(prior["density"]).std() > 0.2)


def _implied_variance(after: np.ndarray, before: np.ndarray, index: int) -> float:
    """What the prior's correlations would leave, had the data told only of the other unknowns."""
    others = np.delete(before, index, 0)
    others, own = others.T - others.mean(1), before[index] - before[index].mean()
    slopes = np.linalg.lstsq(others, own)[0]
    left = np.var(own - others @ slopes)
    # One that the prior ties wholly to the others is as well known as they are.
    return (
        left + np.var(slopes @ np.delete(after, index, 0)) if left > 0.01 * own.var() else own.var()
    )


def _is_cut_off(after: np.ndarray, before: np.ndarray, limit: float) -> bool:
    """At the upper end."""
    median, end = np.quantile(after, [0.5, 0.95])
    beyond, within = np.sum(before > end), np.sum((before > median) & (before <= end))
    if beyond + within >= _ENOUGH_DRAWS:
        return bool(beyond < _ROOM * within)
    return bool(abs(limit - end) < _ROOM * (end - median))

"""Why a scene does not explain its recording, and what to do about it."""

import jax
import numpy as np

from woven_jax.measuring.checks.agreement import Agreement
from woven_jax.measuring.fit.least_squares import Residuals
from woven_jax.measuring.fit.search import stated_draws
from woven_jax.measuring.model import Model
from woven_jax.worlds.take import Conditions

# A set-up this many prior deviations out is a wrong scene, bent to fit.
_MOST_DEVIATIONS, _CLOCK_AT_ITS_END = 5.0, 0.98
_STRAINS = {
    "camera_position": "the sensor {:.2g} m from where the scene has it. Measure it again",
    "camera_angle": "the sensor turned {:.2g} degrees from the scene's. Measure its aim again",
    "size": "a cloth whose size is {:.2g} m off. Check cloth.across and cloth.down",
    "start": "a cloth that starts {:.2g} m off. Check cloth.corner, cloth.across and cloth.down",
    "path": "pins that stray {:.2g} m from their path. Check their motion",
}
_CLOCKS_TRIED, _FABRICS_TRIED, _BETTER = 60, 10, 0.7
_LEAST_VIEWS = 6


def causes(model: Model, index: int, fit: Agreement) -> list[str]:
    """Nothing if the scene, with its set-up's uncertainty, explains the take."""
    strains = _strains(model, index, fit.conditions)
    if fit.explained and not strains:
        return []
    opening = "The scene does not explain the recording"
    if len(model.scenes) > 1:
        opening = f"The scene does not explain recording {index + 1}"
    if not fit.explained:
        opening += (
            f": at best it matches {fit.matched:.0%} of the cloth, and {fit.needed:.0%} is needed"
        )
    remedies = _other_clock(model, index) or strains or _where_it_fails(model, index, fit)
    return [" ".join([f"{opening}.", *remedies, *_ranges_reached(model, index, fit.conditions)])]


def _strains(model: Model, index: int, conditions: Conditions) -> list[str]:
    spreads, set_up = jax.device_get(model.takes[index].spreads), conditions.set_up
    found = [
        f"The best fit needs {words.format(np.linalg.norm(set_up[name]))}, "
        f"or raise uncertainty.{name} in the scene."
        for name, words in _STRAINS.items()
        if name in spreads and np.linalg.norm(set_up[name] / spreads[name]) > _MOST_DEVIATIONS
    ]
    if "clock" in spreads and abs(set_up["clock"]) > _CLOCK_AT_ITS_END * spreads["clock"]:
        found.append(_clock_remedy(float(set_up["clock"])))
    return found


def _other_clock(model: Model, index: int) -> list[str]:
    """A recording that starts long before the motion, or after it, fits at another time."""
    residuals, take, end = Residuals(model), model.takes[index], model.views[index].times[-1]
    latest = min(len(take.drive.wind) * float(take.frame_length) - end, end)
    clocks = np.linspace(-end, latest, _CLOCKS_TRIED)
    # The failed fit has bent its fabric and set-up, so these start afresh.
    losses = [
        [look.misfit.loss[:, 0].sum() for look in residuals.looks(index, conditions, clocks)]
        for conditions in (
            residuals.conditions(one)[0][index] for one in stated_draws(model, 0, _FABRICS_TRIED)
        )
    ]
    least: np.ndarray = np.nan_to_num(losses, nan=np.inf).min(0)
    allowed = np.abs(clocks) <= max(model.scenes[index].uncertainty.clock, clocks[1] - clocks[0])
    better = least.min() < _BETTER * least[allowed].min()
    return [_clock_remedy(float(clocks[least.argmin()]))] * bool(better)


def _clock_remedy(clock: float) -> str:
    side = "before" if clock < 0 else "after"
    return (
        f"The recording seems to start about {abs(clock):.1f} s {side} the scene does. "
        f"Add {clock:.1f} to sensor.start."
    )


def _where_it_fails(model: Model, index: int, fit: Agreement) -> list[str]:
    scene, times = model.scenes[index], model.views[index].times
    # The last view up to which the fit stays good.
    followed = int(np.argmax(np.cumsum(fit.shares[0] - fit.needed))) + 1
    if fit.shares[0, :followed].mean() < fit.needed or fit.shares[0, 0] < fit.needed / 2:
        return [
            "The cloth is not where the scene puts it, even at the start. Check the camera, "
            "cloth.corner, cloth.across and cloth.down, and that sensor.background or "
            "sensor.masks leaves only the cloth."
        ]
    remedy = "Check the pins, the props and their motions"
    remedy += (
        "." if scene.wind and scene.wind.unknown else ". If the air moved, write wind: unknown."
    )
    if followed >= _LEAST_VIEWS:
        remedy += f" Or fit only that part, with sensor.end={times[followed - 1]:.2f}."
    return [f"It follows the cloth until {times[followed - 1]:.2f} s.", remedy]


def _ranges_reached(model: Model, index: int, conditions: Conditions) -> list[str]:
    found = []
    for own, name in model.takes[index].quantities.names:
        low, high = model.unknowns.ranges[name]
        if low < high and not 1.1 * low < np.exp(conditions.logs[own]) < high / 1.1:
            found.append(name)
    return [f"The fit is at an end of the range of {' and '.join(found)}: widen it."] * bool(found)

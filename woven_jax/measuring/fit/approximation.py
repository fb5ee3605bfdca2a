"""From the mode to a Gaussian near the posterior, with the grid's own error in the model."""

from dataclasses import replace
from functools import partial
from typing import NamedTuple

import jax
import numpy as np

from woven_jax.inference.gauss_newton import Point, descend, precision
from woven_jax.inference.gaussian import Gaussian
from woven_jax.measuring.fit.least_squares import Linearised, Residuals, log_slopes
from woven_jax.measuring.fit.looseness import looseness
from woven_jax.measuring.fit.resolution import finer
from woven_jax.measuring.fit.search import Mode
from woven_jax.measuring.model import Model
from woven_jax.parallel import side_by_side, thread_map
from woven_jax.runtime import light
from woven_jax.worlds.simulator_error import mean_losses, misfit

# The sampler can narrow a guess more surely than widen it.
_WIDENING = 1.3
_STEEPEST = 2.0  # one side's slope over the other's
_PROBES, _NEAR = 6, 0.25  # in deviations
# Roughness, in log likelihood. Beyond the last, chance peaks would trap the sampler.
_SMOOTH_TO_ROUGH, _ROUGHEST = (0.5, 2.0), 2.0
_misfit = light(misfit)


class Approximation(NamedTuple):
    model: Model
    mode: np.ndarray  # where the simulation fits best
    linear: Linearised

    def blunted(self, power: float) -> Approximation:
        """With the likelihood raised to `power`."""
        point = self.linear.point._replace(weights=power * self.linear.point.weights)
        model = self.model.changed(power=power * self.model.power)
        return Approximation(model, self.mode, replace(self.linear, point=point))

    def guess(self) -> Gaussian:
        prior = self.model.prior
        point, jacobian = descend(self.linear, prior, self.mode, 8, 0.01)
        covariance = np.linalg.inv(precision(point, jacobian, prior))
        fabric = log_slopes(self.model, point.position)
        along = covariance @ fabric.T
        wider = along @ np.linalg.pinv(fabric @ along) @ along.T
        return Gaussian.of(point.position, covariance + (_WIDENING**2 - 1) * wider)


def approximate(mode: Mode, seed: int, workers: int | None) -> Approximation:
    model, point = mode
    exact = Residuals(model, workers)
    jobs = (partial(exact.slopes, point, side) for side in (1, -1))
    checked, *both = side_by_side(workers, partial(_finer_point, mode, workers), *jobs)
    sides = _without_cliffs(np.array(both), point.weights)
    cautious = Linearised(exact, point, _without_noise(sides, point.weights, 1.0))
    roughness = _roughness(Approximation(model, point.position, cautious), seed, workers)
    # In a smooth simulation the two sides differ by curvature, which is no noise.
    slopes = _without_noise(sides, point.weights, np.interp(roughness, _SMOOTH_TO_ROUGH, [0, 1]))
    biases, errors = _grid_error(exact, point, checked, slopes)
    allowing = model.changed(errors=errors)
    point = Residuals(allowing, workers).at(point.position, point.simulations)
    power, blurs = looseness(exact, mode.point)
    corrected = allowing.changed(biases=biases, blurs=blurs)
    linear = Linearised(Residuals(corrected, workers), point, slopes)
    # The same simulation, now that it stands for a slightly different fabric.
    unmoved = replace(linear, point=point._replace(residuals=0 * point.residuals))
    same, _ = descend(unmoved, Gaussian(point.position, model.prior.scale), point.position, 4, 0.01)
    near = Approximation(corrected, same.position, linear)
    return near.blunted(power * _ROUGHEST / max(roughness, _ROUGHEST))


def _finer_point(mode: Mode, workers: int | None) -> Point:
    model, position = mode.model, mode.point.position
    fine = Residuals(model.changed(resolutions=tuple(map(finer, model.resolutions))), workers)
    fine.compile(position)
    return fine.at(position)


def _roughness(near: Approximation, seed: int, workers: int | None) -> float:
    """How far the log likelihood strays from the approximation's, close to the mode."""
    linear, random = near.linear, np.random.default_rng(seed)
    kicks = _NEAR * random.normal(size=(_PROBES, len(near.mode))) @ near.guess().scale.T
    offset = linear.point.log_likelihood - linear.at(near.mode).log_likelihood
    points = thread_map(linear.exact.at, list(near.mode + kicks), workers)
    strays = [
        one.log_likelihood - linear.at(one.position).log_likelihood - offset for one in points
    ]
    return float(np.median(np.nan_to_num(np.abs(strays), nan=30 * _ROUGHEST)))


def _without_cliffs(sides: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """A jump on one side, as when the cloth slips off, says little of the other."""
    sizes = np.sqrt(weights @ sides**2)[:, None]
    return sides * np.minimum(1, _STEEPEST * sizes.min(0) / (sizes + 1e-12))


def _without_noise(sides: np.ndarray, weights: np.ndarray, share: float) -> np.ndarray:
    """Central differences, less `share` of what their own noise would pass off as information.

    Where a simulation is rough, a third of the squared gap between the two sides is that noise.
    """
    up, down = sides
    slopes = (up + down) / 2
    information = slopes.T @ (weights[:, None] * slopes)
    noise = np.sqrt(
        share**2 * weights @ np.square((up - down) / 2) / 3 + 1e-6 * np.diag(information) + 1e-12
    )
    ratios, axes = np.linalg.eigh(information / np.outer(noise, noise))
    kept = np.sqrt(1 - 1 / np.maximum(ratios, 1))
    return slopes / noise @ (axes * kept) @ axes.T * noise


def _grid_error(
    exact: Residuals, point: Point, fine: Point, slopes: np.ndarray
) -> tuple[dict[str, float], tuple[np.ndarray, ...]]:
    """How far a finer simulation would move each quantity, and what no such move accounts for."""
    model = exact.model
    change = np.nan_to_num(fine.residuals - point.residuals)
    jacobian = slopes @ exact.conditions(point.position)[1]
    curvature = precision(point, jacobian, model.prior)
    step = -np.linalg.solve(curvature, jacobian.T @ (point.weights * change))
    # The finer simulation has half the error, so the whole is twice the difference.
    fabric, left = log_slopes(model, point.position), change + jacobian @ step
    biases = -2 * fabric @ step
    # In a chaotic clip the difference is mostly chance, of which the rest of it is a sample.
    worth = sum(float(windows.observations.sum()) for windows in exact.windows)
    variances = np.diag(fabric @ np.linalg.solve(curvature, fabric.T))
    chance = variances * (point.weights @ left**2) / worth
    biases *= biases**2 / (biases**2 + 4 * chance + 1e-12)

    errors = []
    for index, (take, seen) in enumerate(zip(model.takes, model.seen, strict=True)):
        shape = exact.look(index, point.simulations[index]).residuals.shape
        own, left = np.split(left, [np.prod(shape)])
        squares = np.square(own.reshape(shape)).sum(1)
        fit = jax.device_get(_misfit(take.sensor, seen, squares, take.size))
        errors.append(float(take.size) * np.sqrt(mean_losses(model.windows[index], fit)[:, 0]))
    return dict(zip(model.unknowns.names, biases.tolist(), strict=True)), tuple(errors)

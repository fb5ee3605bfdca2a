"""The posterior's mode: from many starts on a coarse grid, then on one that resolves the folds."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.special import ndtri
from scipy.stats import qmc

from woven_jax.errors import SimulationError
from woven_jax.inference.cross_entropy import Draws, best_of_clouds
from woven_jax.inference.gauss_newton import Jacobian, Point, Vector, descend, log_posterior
from woven_jax.inference.gaussian import Gaussian
from woven_jax.measuring.fit.least_squares import Residuals, log_slopes
from woven_jax.measuring.fit.resolution import resolving
from woven_jax.measuring.model import Model
from woven_jax.measuring.takes.set_up import meets_props
from woven_jax.parallel import thread_map
from woven_jax.worlds.take import VIEWING

_DRAWS = 16
# Later starts are this much further apart than the prior's draws, to reach a rare fabric.
_WIDE_DRAWS, _EXTREMES, _WIDER = 32, 5, 1.5
_CLOCKS = np.linspace(-0.92, 0.92, 13)  # as shares of the clock's range
_HORIZONS = 0.2, 0.4, 0.7  # as shares of the windows

# How far from the best fit other fabrics are tried, in logs. Density is seldom what misleads.
_REACH, _DENSITY_REACH, _CLOUDS = 1.0, 0.4, 3


class Mode(NamedTuple):
    model: Model
    point: Point


def search(
    model: Model, seed: int, workers: int | None, report: Callable[[], object] = lambda: None
) -> tuple[Point, Jacobian]:
    """The mode on the model's own grid, and the residuals' slopes there."""
    Residuals(model, workers).compile(model.prior.mean)
    if not (starts := best_first(model, stated_draws(model, seed, _DRAWS), workers)):
        raise SimulationError("Every simulation diverged. Check the scene and the priors.")
    position = starts[0][1]
    report()
    # The first views find the pose before the motion can mislead it.
    for share in _HORIZONS:
        horizon = math.ceil(share * np.count_nonzero(model.windows[0].observations))
        position = descend(Residuals(model, workers, horizon), model.prior, position, 2)[0].position
    report()
    candidates = [position, *_other_starts(model, position, seed, workers)]

    def tried(start: Vector) -> Point:
        return descend(Residuals(model, 1), model.prior, start, 2, 3.0)[0]

    points = thread_map(tried, candidates, workers)
    point = max(points, key=lambda point: log_posterior(point, model.prior))
    position = point.position
    # The paper's cloth has few unknowns, and its flapping hides them from a descent.
    if not model.scenes[0].fabric:
        position = _best_fabric(model, position, seed, workers)
    return descend(Residuals(model, workers), model.prior, position, 8)


def find_mode(
    model: Model, seed: int, workers: int | None, report: Callable[[], object] = lambda: None
) -> Mode:
    point, _ = search(model, seed, workers, report)
    report()
    # A coarse grid overestimates the bending length, so the choice is made again once finer.
    for rough in (any(map(meets_props, model.scenes)), False):
        resolutions = resolving(model, point)
        if resolutions == model.resolutions and not rough:
            break
        model, position = model.changed(resolutions=resolutions), point.position
        Residuals(model, workers).compile(position)
        if rough:
            position = _best_fabric(model, position, seed, workers)
        point = descend(Residuals(model, workers), model.prior, position, 3)[0]
    report()
    if not np.isfinite(point.log_likelihood):
        raise SimulationError("The best fit diverged on a finer grid. Raise inference.tick_rate.")
    return Mode(model, point)


def best_first(model: Model, positions: Draws, workers: int | None) -> list[tuple[float, Vector]]:
    """The log likelihoods and the positions, each at its best clock."""
    residuals = Residuals(model, workers)

    def timed(position: Vector) -> tuple[float, Vector]:
        total = 0.0
        for index, conditions in enumerate(residuals.conditions(position)[0]):
            reach = model.scenes[index].uncertainty.clock
            shares = np.r_[_CLOCKS, conditions.set_up["clock"] / reach] if reach else np.zeros(1)
            looks = residuals.looks(index, conditions, reach * shares)
            scores = [one.log_likelihood for one in looks]
            best = np.argmax(np.nan_to_num(scores, nan=-np.inf))
            total += float(scores[best])
            if reach:
                position[model.indices[f"take_{index + 1}/clock"]] = ndtri((shares[best] + 1) / 2)
        return total, position

    scored = [one for one in thread_map(timed, list(positions), workers) if np.isfinite(one[0])]
    return sorted(scored, key=lambda one: -one[0])


def _other_starts(model: Model, fitted: Vector, seed: int, workers: int | None) -> list[Vector]:
    """The best soft, middling and stiff fabric, seen as the fitted one is.

    A soft cloth in thick air can pass for a stiff one, so the best of all may lead astray.
    """
    positions, own = stated_draws(model, seed, _WIDE_DRAWS), model.fabric_indices
    spread = _WIDER**2 * model.prior.covariance[np.ix_(own, own)]
    wide = qmc.MultivariateNormalQMC(model.prior.mean[own], spread, rng=seed)
    positions[:, own] = wide.random(len(positions))
    for name, places in model.indices.items():
        if name.endswith(VIEWING):
            positions[:, places] = fitted[places]
    values = model.unknown_values(positions)
    telling = max(values, key=lambda name: name.startswith(("bend", "stiffness")))
    groups = np.split(positions[np.argsort(values[telling])], [_EXTREMES, -_EXTREMES])
    return [start for group in groups for _, start in best_first(model, group, workers)[:1]]


def _best_fabric(model: Model, position: Vector, seed: int, workers: int | None) -> Vector:
    """In this set-up. No slope leads from one pattern of folds or of slipping to another."""
    own, residuals = model.fabric_indices, Residuals(model)
    reach = [[_DENSITY_REACH if name == "density" else _REACH] for name in model.unknowns.names]
    slopes = log_slopes(model, position)[:, own] / reach
    precision = slopes.T @ slopes + np.linalg.inv(model.prior.covariance[np.ix_(own, own)])

    def placed(fabric: Vector) -> Vector:
        moved = position.copy()
        moved[own] = fabric
        return moved

    def score(fabric: Vector) -> float:
        return log_posterior(residuals.at(placed(fabric)), model.prior)

    cloud = Gaussian.of(position[own], np.linalg.inv(precision))
    best = best_of_clouds(
        lambda draws: np.array(thread_map(score, list(draws), workers)), cloud, _CLOUDS, seed
    )
    return placed(max(best, position[own], key=score))


def stated_draws(model: Model, seed: int, count: int) -> np.ndarray:
    """Positions with a fabric from the prior, and the set-up as the scene states it."""
    draws = np.random.default_rng(seed).choice(model.prior_positions, count)
    # Air's force is quadratic, so a search that starts in still air finds no slope.
    gusts = [places.ravel() for name, places in model.indices.items() if name.endswith("/gusts")]
    varied, positions = np.concatenate([model.fabric_indices, *gusts]), np.zeros(draws.shape)
    positions[:, varied] = draws[:, varied]
    return positions

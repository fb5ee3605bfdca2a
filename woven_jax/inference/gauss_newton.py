"""The mode of a posterior whose likelihood is a robust function of residuals."""

from typing import Any, NamedTuple, Protocol

import numpy as np
from jaxtyping import Float

from woven_jax.inference.gaussian import Gaussian

Vector = Float[np.ndarray, " unknown"]
Jacobian = Float[np.ndarray, "residual unknown"]

# Added to the precision, as multiples of the prior's and of its own diagonal, until a step gains.
_DAMPINGS = ((0, 0), (2, 0.03), (10, 0.3), (30, 3))
_LONGEST_STEP = 1.2  # prior deviations
_STEPS_PER_JACOBIAN = 3


class Point(NamedTuple):
    """Near it, the log likelihood varies as -sum(weights x residuals^2) / 2."""

    position: Vector
    log_likelihood: float
    residuals: Float[np.ndarray, " residual"]
    weights: Float[np.ndarray, " residual"]
    simulations: Any = None  # whatever the Jacobian can reuse


class LeastSquares(Protocol):
    def at(self, position: Vector) -> Point: ...

    def jacobian(self, point: Point) -> Jacobian: ...


def log_posterior(point: Point, prior: Gaussian) -> float:
    white = np.linalg.solve(prior.scale, point.position - prior.mean)
    value = point.log_likelihood - white @ white / 2
    return float(value) if np.isfinite(value) else -np.inf


def descend(
    model: LeastSquares, prior: Gaussian, start: Vector, rounds: int, least_gain: float = 1.0
) -> tuple[Point, Jacobian]:
    """The best point found, and the last Jacobian. That is dear, so each serves a few steps."""
    point = model.at(start)
    for _ in range(rounds):
        jacobian, before = model.jacobian(point), log_posterior(point, prior)
        for dampings in (_DAMPINGS, *[_DAMPINGS[:1]] * (_STEPS_PER_JACOBIAN - 1)):
            trials = (model.at(_stepped(point, jacobian, prior, *one)) for one in dampings)
            now = log_posterior(point, prior)
            better = next((one for one in trials if log_posterior(one, prior) > now), None)
            if better is None:
                break
            point = better
        if not log_posterior(point, prior) > before + least_gain:
            break
    return point, jacobian


def precision(point: Point, jacobian: Jacobian, prior: Gaussian) -> np.ndarray:
    """Of the Laplace approximation."""
    return jacobian.T @ (point.weights[:, None] * jacobian) + np.linalg.inv(prior.covariance)


def _stepped(
    point: Point, jacobian: Jacobian, prior: Gaussian, toward_prior: float, diagonal: float
) -> Vector:
    curvature, prior_precision = precision(point, jacobian, prior), np.linalg.inv(prior.covariance)
    slope = jacobian.T @ (point.weights * point.residuals)
    slope += prior_precision @ (point.position - prior.mean)
    damping = toward_prior * prior_precision + diagonal * np.diag(np.diag(curvature))
    step = np.nan_to_num(-np.linalg.solve(curvature + damping, slope))
    reach = np.abs(step / np.sqrt(np.diag(prior.covariance))).max()
    return point.position + step / max(1, reach / _LONGEST_STEP)

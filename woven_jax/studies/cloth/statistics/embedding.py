"""Perceptual spaces from triplet choices (generalised non-metric MDS), and their agreement."""

import numpy as np
from jaxtyping import Float, Int
from scipy.optimize import minimize
from scipy.spatial import procrustes
from threadpoolctl import threadpool_limits

Points = Float[np.ndarray, "stimulus axis"]

TRACE_PENALTY = 0.2
# The semidefinite program is solved through a factor of this rank, more than its optimum has.
_RANK = 12
# The hinge's corner is rounded over these widths in turn.
_SMOOTHING = (0.3, 0.03)
_SHUFFLES = 2000


# On matrices this small, BLAS threads only wait for each other.
@threadpool_limits.wrap(limits=1)
def embed(
    triplets: Int[np.ndarray, "row 3"],
    weights: Float[np.ndarray, " row"],
    count: int,
    start: Points | None = None,
) -> Points:
    """Points, on their principal axes, for rows of (target, chosen, rejected).

    Minimises mean(max(0, 1 + D(target, chosen) - D(target, rejected))) + 0.2 trace(K) / count.
    """
    target, chosen, rejected = triplets.T
    near, far, share = target * count + chosen, target * count + rejected, weights / weights.sum()

    def objective(flat: np.ndarray, width: float) -> tuple[float, np.ndarray]:
        points = flat.reshape(count, _RANK)
        gram = points @ points.T
        distances = (np.diag(gram)[:, None] + np.diag(gram) - 2 * gram).ravel()
        excess = 1 + distances[near] - distances[far]
        slope = np.clip(excess / width + 0.5, 0, 1)
        hinge = np.maximum(excess - width / 2, 0) + width * slope**2 / 2
        pull = np.bincount(near, share * slope, count**2) - np.bincount(
            far, share * slope, count**2
        )
        pairs = pull.reshape(count, count) + pull.reshape(count, count).T
        gradient = 2 * ((pairs.sum(1)[:, None] + TRACE_PENALTY / count) * points - pairs @ points)
        return (share * hinge).sum() + TRACE_PENALTY * np.trace(gram) / count, gradient.ravel()

    points = np.random.default_rng(0).normal(0, 0.03, (count, _RANK)) + (
        0 if start is None else start
    )
    for width in _SMOOTHING:
        options = {"maxiter": 300, "ftol": 1e-8, "maxls": 50}
        points = minimize(
            objective, points.ravel(), (width,), "L-BFGS-B", jac=True, options=options
        ).x
    points = points.reshape(count, _RANK)
    axes, scales, _ = np.linalg.svd(points - points.mean(0), full_matrices=False)
    return axes * scales


def published_r(human: Points, model: Points) -> float:
    """The paper's alignment: centring and one scale. It depends on the axes' arbitrary signs."""
    a, b = (points - points.mean(0) for points in (human, model))
    return float(abs(np.sum(a * b)) / (np.linalg.norm(a) * np.linalg.norm(b)))


def procrustes_r(human: Points, model: Points) -> float:
    """Correlation after the best rotation, reflection and scale."""
    return float(np.sqrt(1 - procrustes(human, model)[2]))


def chance_levels(human: Points, model: Points) -> tuple[float, float]:
    """The `procrustes_r` and the `published_r` that shuffled stimuli pass one time in 20."""
    a, b = (points - points.mean(0) for points in (human, model))
    orders = np.random.default_rng(0).permuted(np.tile(np.arange(len(a)), (_SHUFFLES, 1)), axis=1)
    products = a.T @ b[orders] / (np.linalg.norm(a) * np.linalg.norm(b))
    turned, plain = np.linalg.svdvals(products).sum(1), np.abs(np.linalg.trace(products))
    return float(np.quantile(turned, 0.95)), float(np.quantile(plain, 0.95))

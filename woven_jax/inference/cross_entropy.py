"""The cross-entropy method: a search that needs no slope, and so crosses rough ground."""

from collections.abc import Callable

import numpy as np
from jaxtyping import Float
from scipy.stats import qmc

from woven_jax.inference.gaussian import Gaussian

Draws = Float[np.ndarray, "draw unknown"]

_DRAWS, _ELITE = 32, 8
# So few draws would shrink the cloud too soon, if it did not remember its former width.
_KEPT, _LEARNT = 0.45, 0.7


def best_of_clouds(
    score: Callable[[Draws], Float[np.ndarray, " draw"]], cloud: Gaussian, rounds: int, seed: int
) -> Float[np.ndarray, " unknown"]:
    """The best draw from some clouds, each of which is shaped by the best of the one before."""
    random, draws, scores = np.random.default_rng(seed), [], []
    weights = np.log((_ELITE + 0.5) / np.arange(1, _ELITE + 1))
    weights /= weights.sum()
    mean, covariance = np.asarray(cloud.mean, float), np.asarray(cloud.covariance, float)
    for _ in range(rounds):
        draws.append(qmc.MultivariateNormalQMC(mean, covariance, rng=random).random(_DRAWS))
        scores.append(score(draws[-1]))
        elite = draws[-1][np.argsort(-scores[-1])[:_ELITE]]
        mean = weights @ elite
        covariance = _KEPT * covariance + _LEARNT * ((elite - mean).T * weights) @ (elite - mean)
    return np.concatenate(draws)[np.argmax(np.concatenate(scores))]

"""A Gaussian over positions, as a summary of draws and as a place for a sampler to start."""

from typing import NamedTuple, Self

import jax
import jax.numpy as jnp
import numpy as np
import numpyro
import numpyro.distributions as dist
from jax.scipy.linalg import solve_triangular
from jax.scipy.stats import norm
from jaxtyping import Array, Float, PRNGKeyArray

from woven_jax.inference.fixed import Particle, Position, Problem, Target


class Gaussian(NamedTuple):
    mean: Float[np.ndarray, " unknown"]
    scale: Float[np.ndarray, "unknown unknown"]  # the covariance's Cholesky factor

    @classmethod
    def of(cls, mean: np.ndarray, covariance: np.ndarray) -> Self:
        dtype = jnp.result_type(float)
        covariance = np.atleast_2d(covariance)
        ridge = np.diag(1e-9 * np.diag(covariance) + 1e-14)
        return cls(np.asarray(mean, dtype), np.linalg.cholesky(covariance + ridge).astype(dtype))

    @property
    def covariance(self) -> Float[np.ndarray, "unknown unknown"]:
        scale = np.asarray(self.scale, float)
        return scale @ scale.T

    def whitened(self, position: Position) -> Position:
        return solve_triangular(self.scale, position - self.mean, lower=True)

    def placed(self, white: Position) -> Position:
        return jnp.dot(self.scale, white) + self.mean

    def log_density(self, position: Position) -> Float[Array, ""]:
        return norm.logpdf(self.whitened(position)).sum() - jnp.log(jnp.diag(self.scale)).sum()


class StartingFrom(NamedTuple):
    """A target with the same posterior and evidence, reached from a guess and not the prior."""

    guess: Gaussian
    target: Target

    def draw(self, key: PRNGKeyArray) -> Position:
        return self.guess.placed(jax.random.normal(key, self.guess.mean.shape))

    def evaluate(self, position: Position) -> Particle:
        _, log_prior, log_likelihood = self.target.evaluate(position)
        log_guess = self.guess.log_density(position)
        return Particle(position, log_guess, log_prior + log_likelihood - log_guess)


def whitened(problem: Problem, guess: Gaussian) -> None:
    """The problem as a NumPyro model of one site, in which the guess is a standard normal.

    Samplers then start near the posterior, with steps of its size. The program's sites follow.
    """
    flat = dist.Normal().expand(guess.mean.shape).to_event(1).mask(False)
    position = guess.placed(numpyro.sample("whitened", flat))
    with numpyro.handlers.block():
        particle, sites = problem.evaluate(position), problem.latents(position).values
    numpyro.factor("posterior", particle.log_prior + particle.log_likelihood)
    for name, value in sites.items():
        numpyro.deterministic(name, value)

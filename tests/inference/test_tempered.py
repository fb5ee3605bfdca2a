"""Tempered SMC and the MAP fit, against a linear-Gaussian posterior and its evidence."""

import jax
import jax.numpy as jnp
import numpy as np
import numpyro
import numpyro.distributions as dist
import pytest
from scipy.stats import multivariate_normal

from woven_jax.errors import SimulationError
from woven_jax.inference.fixed import Builder, Problem
from woven_jax.inference.moves import MOVES
from woven_jax.inference.optimum import most_probable
from woven_jax.inference.program import Program
from woven_jax.inference.tempered import temper

NOISE = 0.2
DESIGN = np.array([[0.0, 1], [1, 1], [2, 1], [3, 1]])
HEIGHTS = np.array([-0.4, 0.5, 1.0, 2.1])
COVARIANCE = np.linalg.inv(np.eye(2) + DESIGN.T @ DESIGN / NOISE**2)
MEAN = COVARIANCE @ DESIGN.T @ HEIGHTS / NOISE**2
LOG_EVIDENCE = multivariate_normal(cov=DESIGN @ DESIGN.T + NOISE**2 * np.eye(4)).logpdf(HEIGHTS)


def line(fails_below):
    def init():
        # A bounded site, so that some proposals fall outside the prior.
        slope = jnp.log(numpyro.sample("growth", dist.LogNormal()))
        return jnp.stack([slope, numpyro.sample("offset", dist.Normal())])

    def step(state, row, height):
        mean = jnp.where(state[0] < fails_below, jnp.nan, row @ state)
        numpyro.sample("height", dist.Normal(mean, NOISE, validate_args=False), obs=height)
        return state

    return Program(init, step)


def problem(fails_below=-9.0):
    return Problem(Builder(line), fails_below, DESIGN, HEIGHTS)


@pytest.mark.parametrize(
    ("move", "fails_below"),
    [("crank_nicolson", -9.0), ("crank_nicolson", -0.5), ("langevin", -9.0)],
)
def test_posterior_and_evidence_are_exact(move, fails_below):
    runs = [
        temper(jax.random.PRNGKey(seed), problem(fails_below), 150, MOVES[move], workers=1)
        for seed in range(6)
    ]
    draws = np.concatenate([run.particles.position for run in runs])
    draws[:, 0] = np.log(draws[:, 0])
    np.testing.assert_allclose(draws.mean(0), MEAN, atol=0.02)
    np.testing.assert_allclose(np.cov(draws.T), COVARIANCE, rtol=0.2)
    assert np.mean([run.log_evidence for run in runs]) == pytest.approx(LOG_EVIDENCE, abs=0.25)
    assert np.mean([run.failed for run in runs]) / 150 == pytest.approx(
        0.31 * (fails_below > -1), abs=0.05
    )


def test_the_answer_does_not_depend_on_the_workers():
    one, two = (temper(jax.random.PRNGKey(0), problem(), 150, workers=n) for n in (1, 3))
    np.testing.assert_array_equal(one.particles.position, two.particles.position)


def test_a_world_that_mostly_diverges_is_an_error():
    with pytest.raises(SimulationError, match="diverged"):
        temper(jax.random.PRNGKey(0), problem(2.0), 150)


def test_gradient_ascent_finds_the_mode():
    found = most_probable(jax.random.key(0), problem(), starts=4, steps=150)
    # A log-normal's density has a factor of 1 / growth.
    mode = MEAN - COVARIANCE[0]
    np.testing.assert_allclose([np.log(found["growth"]), found["offset"]], mode, atol=0.004)

"""Tempered SMC and Gauss-Newton, against a linear-Gaussian posterior and its evidence."""

import jax
import jax.numpy as jnp
import numpy as np
import numpyro
import numpyro.distributions as dist
import pytest
from numpyro.infer.util import log_density
from scipy.stats import beta, multivariate_normal

from woven_jax.errors import SimulationError
from woven_jax.inference.cross_entropy import best_of_clouds
from woven_jax.inference.fixed import Builder, Problem
from woven_jax.inference.gauss_newton import Point, descend, precision
from woven_jax.inference.gaussian import Gaussian, StartingFrom, whitened
from woven_jax.inference.moves import MOVES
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
        # A bounded site, whose position is its log.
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


def test_a_poor_guess_changes_neither_posterior_nor_evidence():
    guess = Gaussian.of(MEAN + np.array([0.2, -0.1]), 0.1 * np.eye(2))
    target = StartingFrom(guess, problem())
    runs = [temper(jax.random.key(seed), target, 150, batch=150) for seed in range(6)]
    draws = np.concatenate([run.particles.position for run in runs])
    np.testing.assert_allclose(draws.mean(0), MEAN, atol=0.02)
    np.testing.assert_allclose(np.cov(draws.T), COVARIANCE, rtol=0.2)
    assert np.mean([run.log_evidence for run in runs]) == pytest.approx(LOG_EVIDENCE, abs=0.25)


def test_bounds_and_observed_sites_of_init_are_exact():
    def coin(_):
        def init():
            chance = numpyro.sample("chance", dist.Uniform(0, 1))
            numpyro.sample("heads", dist.Binomial(10, chance), obs=9)

        return Program(init, lambda state, *_: state)

    tossed = Problem(Builder(coin), None, np.zeros(1), np.zeros(1))
    run = temper(jax.random.key(0), tossed, 3000, batch=3000)
    draws = jax.vmap(tossed.latents)(run.particles.position).values["chance"]
    levels = [0.05, 0.5, 0.95]
    np.testing.assert_allclose(np.quantile(draws, levels), beta(10, 2).ppf(levels), atol=0.02)
    assert run.log_evidence == pytest.approx(-np.log(11), abs=0.1)


def test_gauss_newton_finds_the_mode_and_its_curvature():
    class Line:
        def at(self, position):
            residuals, weights = DESIGN @ position - HEIGHTS, np.full(4, NOISE**-2)
            return Point(position, -weights @ residuals**2 / 2, residuals, weights)

        def jacobian(self, point):
            return DESIGN

    prior = Gaussian.of(np.zeros(2), np.eye(2))
    point, jacobian = descend(Line(), prior, np.array([-3.0, 4.0]), 5)
    np.testing.assert_allclose(point.position, MEAN, atol=1e-5)
    np.testing.assert_allclose(np.linalg.inv(precision(point, jacobian, prior)), COVARIANCE, 1e-4)


@pytest.mark.parametrize("seed", range(3))
def test_clouds_cross_ripples_that_would_stop_a_descent(seed):
    peak = np.array([1.5, -1.0])

    def score(draws):
        return np.sum(0.1 * np.cos(40 * (draws - peak)) - (draws - peak) ** 2, axis=1)

    best = best_of_clouds(score, Gaussian.of(np.zeros(2), np.eye(2)), 5, seed)
    assert best == pytest.approx(peak, abs=0.35)


def test_whitened_by_the_posterior_the_model_is_a_standard_normal():
    given = problem(), Gaussian.of(MEAN, COVARIANCE)
    white = np.array([1.0, -2.0], np.float32)
    (peak, sites), (off, _) = (
        log_density(whitened, given, {}, {"whitened": one}) for one in (0 * white, white)
    )
    assert peak - off == pytest.approx(2.5, abs=1e-3)
    assert [np.log(sites["growth"]["value"]), sites["offset"]["value"]] == pytest.approx(MEAN, 1e-4)

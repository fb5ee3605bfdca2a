"""Both estimators of Eq. 2 against its closed form, in a linear-Gaussian world."""

import jax.numpy as jnp
import numpy as np
import numpyro
import numpyro.distributions as dist
import pytest
from scipy.special import logsumexp
from scipy.stats import multivariate_normal

from woven_jax.inference.arviz_output import equal_draws
from woven_jax.inference.chains import Filter, filter_chains, numbered_chains
from woven_jax.inference.predictive import Hypothesis, log_overlap, predictive_program
from woven_jax.inference.program import Program

# The uniform priors are wide enough to count as flat.
BOUNDS = {"slope": (-5.0, 5.0), "offset": (-5.0, 5.0)}
DESIGN = np.array([[-1.0, 1], [0, 1], [1, 1], [2, 1]])
TARGET, TEST = np.array([-0.2, 0.9, 1.4, 2.6]), np.array([-1.1, 0.4, 1.0, 2.9])
COVARIANCE = np.linalg.inv(DESIGN.T @ DESIGN)


def line(_):
    def init():
        return {
            name: numpyro.sample(f"initial_{name}", dist.Uniform(*BOUNDS[name])) for name in BOUNDS
        }

    def step(state, row, height):
        numpyro.sample("height", dist.Normal(row[0] * state["slope"] + state["offset"]), obs=height)
        return state

    return Program(init, step)


def exact_log_ratio(queried, mixture):
    target, test = (COVARIANCE @ DESIGN.T @ heights for heights in (TARGET, TEST))
    spread, axis = COVARIANCE + np.diag(np.diag(COVARIANCE)), list(BOUNDS).index(queried)
    both = 100 * multivariate_normal(target, spread).pdf(test)
    alone = 10 * multivariate_normal(target[axis], spread[axis, axis]).pdf(test[axis])
    return np.log(mixture * both + (1 - mixture) * alone)


def exact_log_evidence():
    fit = COVARIANCE @ DESIGN.T @ TEST
    peak = multivariate_normal(DESIGN @ fit).logpdf(TEST)
    return peak - multivariate_normal(fit, COVARIANCE).logpdf(fit) - np.log(100)


@pytest.fixture(scope="module")
def posteriors():
    def draws(heights, seed):
        info = filter_chains(
            Filter(line, dict, 200_000), 0.0, DESIGN, heights, numbered_chains(seed, 1)
        )
        return {
            name: row[0]
            for name, row in equal_draws(info.summary, info.log_weights, BOUNDS, 3000).items()
        }

    return draws(TARGET, 0), draws(TEST, 1)


CASES = pytest.mark.parametrize(
    ("queried", "mixture"), [("slope", 0.0), ("slope", 0.5), ("offset", 1.0)]
)


@CASES
def test_overlap_is_exact(posteriors, queried, mixture):
    score = log_overlap(*posteriors, queried, BOUNDS, 0.005, mixture)
    assert score == pytest.approx(exact_log_ratio(queried, mixture), abs=0.06)


@pytest.mark.parametrize("power", [1, 0.25])
def test_a_test_that_shows_nothing_scores_zero_on_any_scale(power):
    bounds, grid = {"a": (0.002, 2.5), "b": (0.0, 6.0)}, (np.arange(4000) + 0.5) / 4000
    prior = {name: low + (high - low) * grid for name, (low, high) in bounds.items()}
    target = {"a": np.array([0.01, 0.3]), "b": np.array([1.0, 5.0])}
    assert log_overlap(target, prior, "a", bounds, 0.2, 0.0, power) == pytest.approx(0, abs=0.005)


def conditioned(world, hypothesis):
    return predictive_program(line(world), hypothesis)


def nothing(_):
    return jnp.zeros(())


@CASES
def test_three_particle_chains_are_exact_on_average(posteriors, queried, mixture):
    count = 2000
    hypothesis = Hypothesis(
        {name: np.broadcast_to(row, (count, len(row))) for name, row in posteriors[0].items()},
        {name: np.full(count, name == queried) for name in BOUNDS},
        np.full(count, mixture),
    )
    info = filter_chains(
        Filter(conditioned, nothing, 3), 0.0, DESIGN, TEST, numbered_chains(2, count, hypothesis)
    )
    score = logsumexp(info.log_evidence.sum(1)) - np.log(count)
    assert score == pytest.approx(exact_log_evidence() + exact_log_ratio(queried, mixture), abs=0.1)

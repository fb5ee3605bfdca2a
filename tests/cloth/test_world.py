"""The cloth world through NumPyro's own functions, and the observer on it."""

import jax
import numpy as np
import pytest
from numpyro.infer import Predictive
from numpyro.infer.util import log_density
from scipy import stats

from woven_jax import infer, simulate, watch
from woven_jax.inference.program import unrolled
from woven_jax.worlds.cloth import PARAMETERS

SMALL = {"grid": 9, "frames": 12, "resolution": 24, "self_collision": False}


@pytest.fixture(scope="module")
def clip():
    return simulate("wind", **SMALL)


@pytest.fixture(scope="module")
def watching(clip):
    depth = clip.sampled()
    depth[4:8], depth[:, :5] = np.nan, np.nan
    return watch(depth, "wind", grid=9)


@pytest.fixture(scope="module")
def prior(watching):
    return Predictive(unrolled(watching.program), num_samples=400)(
        jax.random.key(0), watching.inputs
    )


def test_prior_predictive_has_the_papers_priors_and_drift(prior):
    assert prior["depth_field"].shape == (400, 3, 24, 24)
    for name, (low, high) in zip(PARAMETERS, [(0.002, 2.5), (0.003, 5), (0, 6)], strict=True):
        assert (
            stats.kstest(prior[f"initial_{name}"], stats.uniform(low, high - low).cdf).pvalue > 0.01
        )
        assert low <= prior[name].min() < prior[name].max() <= high
    moves = np.abs(prior["stiffness"][:, 2] - prior["stiffness"][:, 1])
    assert np.mean(moves > 0.08) == pytest.approx(0.2 * 0.82, abs=0.05)


def test_log_density_is_prior_times_drift_times_observed_pixels(watching):
    values = {"stiffness": 1.0, "inverse_mass": 2.0, "wind": 3.0}
    sites = {f"initial_{name}": value for name, value in values.items()}
    sites |= {name: jax.numpy.full(3, value) for name, value in values.items()}
    total, trace = log_density(
        unrolled(watching.program), (watching.inputs, watching.fields), {}, sites
    )

    def staying(value, high, step, jump):
        peaks = [
            stats.truncnorm(-value / s, (high - value) / s, value, s).pdf(value)
            for s in (step, jump)
        ]
        return 3 * np.log(np.dot([0.8, 0.2], peaks)) - np.log(high)

    latent = staying(1, 2.5, 0.02, 0.4) + staying(2, 5, 0.04, 0.8) + staying(3, 6, 0.3, 0.3)
    predicted = trace["depth_field"]["fn"].base_dist.base_dist.loc
    pixels = stats.norm(predicted, 8).logpdf(watching.fields)[[0, 2], 5:].sum()
    assert total == pytest.approx(latent + pixels, abs=0.1)
    assert watching.log_likelihood(**values) == pytest.approx(pixels, rel=1e-4)


def test_posterior_predictive_replays_given_draws(watching, prior):
    draws = {name: value[:20] for name, value in prior.items() if name != "depth_field"}
    again = Predictive(unrolled(watching.program), draws)(jax.random.key(1), watching.inputs)
    assert np.std(again["depth_field"] - prior["depth_field"][:20]) == pytest.approx(
        8 * np.sqrt(2), rel=0.03
    )


def test_the_scene_is_inferred_when_none_is_given():
    percept = infer(simulate("drape", **SMALL).sampled(), inference="woven", grid=9, chains=4)
    assert percept.scene_probabilities["drape"] == pytest.approx(1)
    assert set(percept.tree["posterior"].data_vars) == {"stiffness", "inverse_mass", "scene"}

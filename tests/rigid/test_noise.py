"""Each noise distribution against its closed form, as the observer draws it."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from scipy import stats

from woven_jax.observers.engine.draws import draw_noise
from woven_jax.observers.engine.settings import load_noise
from woven_jax.worlds.rigid import LIGHTEST
from woven_jax.worlds.von_mises_fisher import VonMisesFisher

VALUES = {
    "position_x": 0.05,
    "position_z": 0.2,
    "rotation_concentration": 3.0,
    "mass": 0.8,
    "impulse_size": 0.6,
    "impulse_concentration": 4.0,
}


def draws(**changes):
    return draw_noise(jax.random.key(0), 0, load_noise({**VALUES, **changes}), 1000, 2, 4)


def fisher_cosine(kappa):
    return lambda c: np.expm1(kappa * (c + 1)) / np.expm1(2 * kappa)


@pytest.mark.parametrize(
    ("pick", "cdf"),
    [
        (lambda p, d: p.offset[..., 0], stats.norm(0, 0.05).cdf),
        (lambda p, d: p.offset[..., 1], stats.norm(0, 0.2).cdf),
        (lambda p, d: p.zone_offset[..., 1], stats.norm(0, 0.2).cdf),
        (lambda p, d: p.turn, stats.vonmises(3.0).cdf),
        (lambda p, d: p.mass_factor, stats.truncnorm((LIGHTEST - 1) / 0.8, np.inf, 1, 0.8).cdf),
        (lambda p, d: d.size, stats.truncnorm(-1 / 0.6, np.inf, 1, 0.6).cdf),
        (lambda p, d: d.direction[..., 0], fisher_cosine(4.0)),
        (
            lambda p, d: np.arctan2(d.direction[..., 2], d.direction[..., 1]),
            stats.uniform(-np.pi, 2 * np.pi).cdf,
        ),
    ],
    ids=["x", "z", "zone", "rotation", "mass", "impulse size", "impulse angle", "impulse bearing"],
)
def test_draws_follow_their_distribution(pick, cdf):
    assert stats.kstest(pick(*draws()).ravel(), cdf).pvalue > 0.005


def test_candidates_share_their_random_numbers():
    (first, _), (second, _) = draws(), draws(position_x=0.1)
    assert second.offset[..., 0] == pytest.approx(2 * first.offset[..., 0])


def test_stratified_draws_are_independent_and_steadier_than_plain_ones():
    noise = load_noise(VALUES)
    offsets = np.array(
        [draw_noise(jax.random.key(0), group, noise, 20, 295, 4)[0].offset for group in range(100)]
    ) / [0.05, 0.2]
    assert offsets.mean(axis=1).std() < 0.5 / np.sqrt(20)
    assert np.cov(offsets.reshape(-1, 8).T) == pytest.approx(np.eye(8), abs=0.1)


def test_zero_spread_is_no_noise():
    perturbation, deflection = draws(position_x=0, mass=0, impulse_size=0)
    assert np.abs(perturbation.offset[..., 0]).max() < 1e-7
    assert (perturbation.mass_factor == 1).all() and (deflection.size == 1).all()


@pytest.mark.parametrize("kappa", [0.01, 2.0, 1e4])
def test_von_mises_fisher_matches_scipy(kappa):
    loc = np.array([2.0, -1, 2]) / 3
    ours = VonMisesFisher(jnp.array(loc), kappa, validate_args=True)
    points = np.array(ours.sample(jax.random.key(1), (4000,)), float)
    assert np.linalg.norm(points, axis=1) == pytest.approx(1, abs=1e-5)
    points /= np.linalg.norm(points, axis=1, keepdims=True)
    reference = stats.vonmises_fisher(loc, kappa)
    assert ours.log_prob(points[:50]) == pytest.approx(reference.logpdf(points[:50]), abs=1e-3)
    assert stats.ks_2samp(points @ loc, reference.rvs(4000, random_state=0) @ loc).pvalue > 0.005
    assert points.mean(axis=0) == pytest.approx(np.array(ours.mean), abs=0.03)

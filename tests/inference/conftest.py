"""A point that falls with an unknown velocity: linear and Gaussian, so solved exactly."""

import numpy as np
import numpyro
import numpyro.distributions as dist
import pytest

from woven_jax.inference.program import Program

DT, GRAVITY, GUST = 0.1, -9.8, 0.4


def falling_point(noise):
    def init():
        return numpyro.sample("start", dist.Normal(np.array([10.0, 0.0]), 1).to_event(1))

    def step(state, seen, height):
        velocity = numpyro.sample("velocity", dist.Normal(state[1] + DT * GRAVITY, GUST))
        state = state.at[0].add(DT * velocity).at[1].set(velocity)
        numpyro.sample("height", dist.Normal(state[0], noise).mask(seen), obs=height)
        return state

    return Program(init, step)


def kalman(noise, seen, heights):
    motion, kick = np.array([[1, DT], [0, 1]]), np.array([DT, 1])
    mean, covariance, log_evidence, steps = np.array([10.0, 0.0]), np.eye(2), 0.0, []
    for observed, height in zip(seen, heights, strict=True):
        mean = motion @ mean + kick * DT * GRAVITY
        covariance = motion @ covariance @ motion.T + GUST**2 * np.outer(kick, kick)
        if observed:
            variance, miss = covariance[0, 0] + noise**2, height - mean[0]
            log_evidence -= (np.log(2 * np.pi * variance) + miss**2 / variance) / 2
            gain = covariance[0] / variance
            mean, covariance = mean + gain * miss, covariance - np.outer(gain, gain) * variance
        steps.append((mean, np.diag(covariance)))
    return *map(np.array, zip(*steps, strict=True)), log_evidence


@pytest.fixture(scope="session")
def falling():
    """The program's builder, which steps were seen, the heights, and the exact answer."""
    times = DT * np.arange(1, 16)
    heights = 10.5 + times + GRAVITY * times**2 / 2 + np.random.default_rng(0).normal(0, 0.5, 15)
    seen = ~np.isin(np.arange(15), [4, 5, 11])
    return falling_point, seen, np.where(seen, heights, 0), kalman(0.5, seen, heights)

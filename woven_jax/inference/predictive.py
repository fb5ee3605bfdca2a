"""How well a target's posterior explains a test clip (Woven's Eq. 2), by two estimators.

The queried parameter comes from the target's posterior. The others come from it with probability
`mixture`, and otherwise from their prior.
"""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import numpyro
from jaxtyping import Array, ArrayLike, Bool, Float, PyTree
from numpyro import handlers

from woven_jax.inference.program import Program

# Equally weighted draws of each parameter, along the last axis.
Draws = Mapping[str, Float[np.ndarray, "*batch draw"]]
# For the integral of a bell over the prior; enough for a kernel width of 0.002.
_KNOTS = 501


class Hypothesis(NamedTuple):
    """What a predictive chain takes over from the target."""

    draws: Draws
    queried: Mapping[str, Bool[Array | np.ndarray, "*batch"]]
    mixture: ArrayLike


def predictive_program(program: Program, hypothesis: Hypothesis) -> Program:
    """A program whose evidence is P(test | target); the queried parameter does not drift.

    `program` must draw each parameter at the site `initial_<name>`, and may move it at `<name>`.
    """
    names = list(hypothesis.draws)

    def init() -> PyTree:
        mix_key, *draw_keys = jax.random.split(numpyro.prng_key(), 3)
        inherits = jax.random.bernoulli(mix_key, hypothesis.mixture)
        start = {}
        for name, draws in hypothesis.draws.items():
            # The others share a key, so they come from one draw and keep their trade-offs.
            queried, other = (jax.random.choice(key, jnp.asarray(draws)) for key in draw_keys)
            start[name] = jnp.where(hypothesis.queried[name], queried, other)
        forced = {
            f"initial_{name}": (hypothesis.queried[name] | inherits, start[name]) for name in names
        }
        return _forcing(program.init, forced)(), start

    def step(state: PyTree, inputs: PyTree, observation: PyTree) -> PyTree:
        inner, start = state
        forced = {name: (hypothesis.queried[name], start[name]) for name in names}
        return _forcing(program.step, forced)(inner, inputs, observation), start

    return Program(init, step)


def log_overlap(
    target: Draws,
    test: Draws,
    queried: str,
    bounds: Mapping[str, tuple[float, float]],
    kernel_width: float,
    mixture: float | np.ndarray,
    kernel_power: float = 1.0,
) -> Float[np.ndarray, "*batch"]:
    """log P(test | target) / P(test), from each clip's own posterior under uniform priors.

    By Bayes' rule this is the test posterior's mean of the target's density over the prior's.
    That density is the prior times a bell around each draw. The bell is Gaussian in the
    parameter to the `kernel_power`, and `kernel_width` of the prior's range on that scale wide.
    """

    def kernel(name: str) -> np.ndarray:
        low, high = bounds[name]
        scale = np.linspace(low**kernel_power, high**kernel_power, _KNOTS)
        width = kernel_width * np.ptp(scale)
        centres, points = (draws[name] ** kernel_power for draws in (target, test))
        prior = np.diff(scale ** (1 / kernel_power)) / (high - low)
        inside = _bell((scale[:, None] - (scale[1:] + scale[:-1]) / 2) / width) @ prior
        bell = _bell((points[..., None] - centres[..., None, :]) / width)
        return bell / np.interp(centres, scale, inside)[..., None, :]

    others = np.prod([kernel(name) for name in bounds if name != queried], axis=0).mean(-1)
    weight = np.asarray(mixture)[..., None]
    ratio = kernel(queried).mean(-1) * (weight * others + 1 - weight)
    return np.log(np.maximum(ratio.mean(-1), np.finfo(float).tiny))


def _bell(distance: np.ndarray) -> np.ndarray:
    return np.exp(-0.5 * distance**2)


def _forcing(
    function: Callable[..., PyTree], forced: Mapping[str, tuple[Array | np.ndarray, Array]]
) -> Callable[..., PyTree]:
    """Each named site takes the given value if its condition holds, and is sampled otherwise."""
    keys = dict(zip(forced, jax.random.split(numpyro.prng_key(), len(forced)), strict=True))

    def choose(site: dict[str, Any]) -> Array | None:
        if site.get("name") not in forced:
            return None
        return jnp.where(*forced[site["name"]], site["fn"].sample(keys[site["name"]]))

    return handlers.substitute(function, substitute_fn=choose)

"""The most probable parameters, by gradient ascent."""

import jax
import numpy as np
from jaxtyping import Array, PRNGKeyArray
from numpyro.infer.util import constrain_fn, unconstrain_fn
from numpyro.optim import Adam

from woven_jax import runtime
from woven_jax.errors import SimulationError
from woven_jax.inference.fixed import Problem

Sites = dict[str, Array]


def most_probable(
    key: PRNGKeyArray, problem: Problem, starts: int, steps: int, rate: float = 0.2
) -> Sites:
    """The best point on Adam's path from the best of `starts` draws from the prior.

    Adam needs no line search, which a rough density with a smoothed gradient would defeat.
    """
    draws = (problem.values(problem.draw(one)) for one in jax.random.split(key, starts))
    init = problem.program.init
    seen = [_score(problem, unconstrain_fn(init, (), {}, values)) for values in draws]
    if not (seen := [point for point in seen if np.isfinite(point[0])]):
        raise SimulationError("Every simulation diverged. Check the scene and the priors.")
    _, free, slope = min(seen, key=lambda point: point[0])
    # A short memory lets the steps recover after a jolt from contact.
    adam = Adam(lambda step: rate * (1 - step / steps), b1=0.5, b2=0.9)
    state = adam.init(free)
    for _ in range(steps):
        state = adam.update(slope, state)
        loss, _, slope = point = _score(problem, adam.get_params(state))
        if not np.isfinite(loss):
            break
        seen.append(point)
    return constrain_fn(init, (), {}, min(seen, key=lambda point: point[0])[1])


@runtime.compiled
def _score(problem: Problem, free: Sites) -> tuple[Array, Sites, Sites]:
    def loss(free: Sites) -> Array:
        values = constrain_fn(problem.program.init, (), {}, free)
        return -problem.log_prior(values) - problem.log_likelihood(values)

    value, slope = jax.value_and_grad(loss)(free)
    return value, free, slope

"""Importance proposals: the same posterior, with particles where the model seldom puts them."""

from collections.abc import Callable, Mapping
from typing import Any

import jax
import jax.numpy as jnp
import numpyro
from jaxtyping import Array, PyTree
from numpyro import handlers
from numpyro.distributions import Distribution

from woven_jax.inference.program import Program


def guided(
    program: Program, propose: Callable[[PyTree], Mapping[str, Distribution]], share: Array | float
) -> Program:
    """In each step, the sites that `propose(state)` names come from it with probability `share`.

    The rest of the draws come from the model, which bounds a weight by 1 / (1 - share).
    """

    def step(state: PyTree, inputs: PyTree, observation: PyTree) -> PyTree:
        proposals, log_weights = propose(state), []
        keys = dict(
            zip(proposals, jax.random.split(numpyro.prng_key(), (len(proposals), 3)), strict=True)
        )

        def draw(site: dict[str, Any]) -> Array | None:
            if site.get("name") not in proposals:
                return None
            model, proposal, key = site["fn"], proposals[site["name"]], keys[site["name"]]
            value = jnp.where(
                jax.random.bernoulli(key[0], share), proposal.sample(key[1]), model.sample(key[2])
            )
            excess = proposal.log_prob(value) - model.log_prob(value)
            log_weights.append(-jnp.logaddexp(jnp.log1p(-share), jnp.log(share) + excess))
            return value

        state = handlers.substitute(program.step, substitute_fn=draw)(state, inputs, observation)
        numpyro.factor("importance", sum(log_weights))
        return state

    return Program(program.init, step)

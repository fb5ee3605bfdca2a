"""A program whose latent sites are all in `init`, as a density over one vector.

The vector holds the sites' own values. Unbounding them would bend the straight ridges that
trade-offs make between log parameters, and a Gaussian could then not follow those.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax.flatten_util import ravel_pytree
from jaxtyping import Array, Float, PRNGKeyArray, PyTree
from numpyro import handlers

from woven_jax.inference.program import Program, step_log_likelihoods

Position = Float[Array, "*particle unknown"]


class Particle(NamedTuple):
    position: Position
    log_prior: Float[Array, "*particle"]
    log_likelihood: Float[Array, "*particle"]


@jax.tree_util.register_static
@dataclass(frozen=True)
class Builder:
    """Makes a `Program` from arrays. Only a change of this function causes a compilation."""

    program: Callable[[PyTree], Program]


class Problem(NamedTuple):
    """`inputs` and `observations` have a leading time axis."""

    builder: Builder
    world: PyTree
    inputs: PyTree
    observations: PyTree

    @property
    def program(self) -> Program:
        return self.builder.program(self.world)

    def draw(self, key: PRNGKeyArray) -> Position:
        """From the prior."""
        return ravel_pytree(_values(self._latent(handlers.seed(self.program.init, key))))[0]

    def values(self, position: Position) -> dict[str, Array]:
        """Each latent site's value."""
        example = _values(self._latent(handlers.seed(self.program.init, 0)))
        return ravel_pytree(example)[1](position)

    def log_prior(self, values: dict[str, Array]) -> Float[Array, ""]:
        sites = self._latent(handlers.substitute(self.program.init, values)).values()
        terms = [
            jnp.where(
                site["fn"].support(site["value"]), site["fn"].log_prob(site["value"]), -jnp.inf
            )
            for site in sites
        ]
        return sum((term.sum() for term in terms), jnp.zeros(()))

    def log_likelihood(self, values: dict[str, Array]) -> Float[Array, ""]:
        init, step = self.program
        given = Program(handlers.substitute(init, values), step)
        return step_log_likelihoods(given, self.inputs, self.observations).sum()

    def evaluate(self, position: Position) -> Particle:
        """Nothing is simulated outside the prior."""
        values = self.values(position)
        log_prior = self.log_prior(values)
        likelihood = jax.lax.cond(
            jnp.isfinite(log_prior), self.log_likelihood, lambda _: jnp.zeros(()), values
        )
        return Particle(position, log_prior, likelihood)

    def _latent(self, init: Callable[[], PyTree]) -> dict[str, dict[str, Any]]:
        sites = handlers.trace(init).get_trace()
        return {name: site for name, site in sites.items() if site["type"] == "sample"}


def _values(sites: dict[str, dict[str, Any]]) -> dict[str, Array]:
    return {name: site["value"] for name, site in sites.items()}

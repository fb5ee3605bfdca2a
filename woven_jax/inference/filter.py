"""A bootstrap particle filter for any `Program`."""

from collections.abc import Callable
from typing import NamedTuple

import jax
import jax.numpy as jnp
from blackjax.smc.ess import ess
from blackjax.smc.resampling import systematic
from jaxtyping import Array, Float, Int, PRNGKeyArray, PyTree

from woven_jax.inference.program import Program, map_particles, run_weighted

Weights = Float[Array, " particle"]
Ancestors = Int[Array, " particle"]
Resampler = Callable[[PRNGKeyArray, Weights], tuple[Ancestors, Weights]]


class FilterState(NamedTuple):
    particles: PyTree
    log_weights: Weights  # normalised


class FilterInfo(NamedTuple):
    """One step's record. `run_filter` stacks them along a leading time axis."""

    summary: PyTree  # what `summarise` keeps of each particle
    log_weights: Weights
    ancestors: Ancestors  # each particle's parent in the step before
    ess: Float[Array, ""]
    log_evidence: Float[Array, ""]  # this step's increment; -inf if every particle failed
    failed: Int[Array, ""]  # particles whose likelihood was NaN


def when_degenerate(resample: Callable[..., Ancestors], threshold: float) -> Resampler:
    """Wrap a BlackJAX resampler so that it acts only below `threshold` of the full ESS."""

    def resampler(key: PRNGKeyArray, log_weights: Weights) -> tuple[Ancestors, Weights]:
        count = len(log_weights)
        degenerate = ess(log_weights) < threshold * count
        ancestors = resample(key, jnp.exp(log_weights), count)
        return (
            jnp.where(degenerate, ancestors, jnp.arange(count)),
            jnp.where(degenerate, -jnp.log(count), log_weights),
        )

    return resampler


def filter_init(key: PRNGKeyArray, program: Program, particles: int) -> FilterState:
    keys = jax.random.split(key, particles)
    states = jax.vmap(lambda key: run_weighted(program.init, key)[0])(keys)
    return FilterState(states, jnp.full(particles, -jnp.log(particles)))


def filter_step(
    key: PRNGKeyArray,
    state: FilterState,
    frame: tuple[PyTree, PyTree],
    program: Program,
    resampler: Resampler,
    summarise: Callable[[PyTree], PyTree],
) -> tuple[FilterState, FilterInfo]:
    """Resample, move every particle through one `(inputs, observation)`, and reweight."""
    resample_key, move_key = jax.random.split(key)
    ancestors, log_weights = resampler(resample_key, state.log_weights)
    parents = jax.tree.map(lambda leaf: leaf[ancestors], state.particles)
    particles, log_likelihood = map_particles(
        lambda one: run_weighted(program.step, *one, *frame),
        (jax.random.split(move_key, len(ancestors)), parents),
    )
    failed = jnp.isnan(log_likelihood)
    log_weights, log_evidence = _reweight(log_weights, jnp.where(failed, -jnp.inf, log_likelihood))
    info = FilterInfo(
        jax.vmap(summarise)(particles),
        log_weights,
        ancestors,
        ess(log_weights),
        log_evidence,
        failed.sum(),
    )
    return FilterState(particles, log_weights), info


def run_filter(
    key: PRNGKeyArray,
    program: Program,
    inputs: PyTree,
    observations: PyTree,
    particles: int,
    resample_below: float = 0.5,
    summarise: Callable[[PyTree], PyTree] = lambda state: state,
) -> tuple[FilterState, FilterInfo]:
    """One chain over the leading axis of `inputs` and `observations`. Map over keys for many."""
    init_key, step_key = jax.random.split(key)
    resampler = when_degenerate(systematic, resample_below)
    steps = len(jax.tree.leaves((inputs, observations))[0])
    return jax.lax.scan(
        lambda state, item: filter_step(item[0], state, item[1], program, resampler, summarise),
        filter_init(init_key, program, particles),
        (jax.random.split(step_key, steps), (inputs, observations)),
    )


def _reweight(log_weights: Weights, log_likelihood: Weights) -> tuple[Weights, Float[Array, ""]]:
    # Image log-likelihoods are so large that float32 would lose the old weights beside them.
    best = jnp.max(jnp.where(jnp.isfinite(log_weights), log_likelihood, -jnp.inf))
    alive = jnp.isfinite(best)
    joint = log_weights + jnp.where(alive, log_likelihood - best, 0.0)
    total = jax.nn.logsumexp(joint)
    return joint - total, best + total

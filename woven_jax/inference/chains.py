"""Many independent filter chains, on every core or device."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import jax
import numpy as np
from blackjax.smc.resampling import systematic
from jaxtyping import PRNGKeyArray, PyTree

from woven_jax import runtime
from woven_jax.errors import SimulationError
from woven_jax.inference.filter import FilterInfo, FilterState, filter_init, filter_step, when_degenerate
from woven_jax.inference.program import Program, map_particles
from woven_jax.parallel import thread_map

# A step's intermediate arrays take about this many times the memory of its particles.
_WORKING_COPIES = 40


@jax.tree_util.register_static
@dataclass(frozen=True)
class Filter:
    """What is compiled. `program` builds a `Program` from arrays, which may change freely."""

    program: Callable[[PyTree], Program]
    summarise: Callable[[PyTree], PyTree]
    particles: int
    resample_below: float = 0.5


def chain_keys(seed: int, chains: int | range) -> PRNGKeyArray:
    """Chain i gets the same key however many chains are run."""
    numbers = np.array(range(chains) if isinstance(chains, int) else chains)
    return np.stack([np.full_like(numbers, seed), numbers], -1).astype(np.uint32)


def filter_chains(
    spec: Filter,
    world: PyTree,
    inputs: PyTree,
    observations: PyTree,
    keys: PRNGKeyArray,
    workers: int | None = None,
    memory_mb: float = 4000,
    label: str | None = None,
) -> FilterInfo:
    """Filter once per key. The result's leading axes are (chain, step).

    One step is compiled, so neither the number of steps nor of chains causes a compilation.
    """
    devices = jax.local_devices()
    frames = _unstacked((inputs, observations))
    placed = [jax.device_put((world, frames), device) for device in devices]
    size = 1 if runtime.on_cpu() else _batch_size(spec, world, memory_mb, -(-len(keys) // len(devices)))
    batches = np.resize(np.asarray(keys), (-(-len(keys) // size), size, 2))

    def run(number: int) -> FilterInfo:
        world, frames = placed[number % len(devices)]
        keys, state = _init(spec, world, jax.device_put(batches[number], devices[number % len(devices)]))
        infos = []
        for frame in frames:
            keys, state, info = _step(spec, world, keys, state, frame)
            infos.append(jax.device_get(info))
        return jax.tree.map(lambda *steps: np.stack(steps, 1), *infos)

    results = thread_map(run, range(len(batches)), workers if runtime.on_cpu() else len(devices), label)
    info = jax.tree.map(lambda *parts: np.concatenate(parts)[: len(keys)], *results)
    if not np.isfinite(info.log_evidence).all():
        step = np.argmax(~np.isfinite(info.log_evidence).all(0))
        raise SimulationError(f"Every particle of a chain diverged at step {step}. Check the scene and the priors.")
    return info


def lineage(info: FilterInfo, chain: int) -> PyTree:
    """The summaries, step by step, of the best final particle of a chain and of its ancestors."""
    path = [int(np.argmax(info.log_weights[chain, -1]))]
    for ancestors in info.ancestors[chain, :0:-1]:
        path.append(int(ancestors[path[-1]]))
    return jax.tree.map(lambda leaf: leaf[chain, np.arange(len(path)), path[::-1]], info.summary)


def _init_batch(spec: Filter, world: PyTree, keys: PRNGKeyArray) -> tuple[PRNGKeyArray, FilterState]:
    def init(key: PRNGKeyArray) -> tuple[PRNGKeyArray, FilterState]:
        key, used = jax.random.split(key)
        return key, filter_init(used, spec.program(world), spec.particles)

    return jax.vmap(init)(keys)


def _step_batch(
    spec: Filter, world: PyTree, keys: PRNGKeyArray, states: FilterState, frame: PyTree
) -> tuple[PRNGKeyArray, FilterState, FilterInfo]:
    program, resampler = spec.program(world), when_degenerate(systematic, spec.resample_below)

    def step(chain: tuple[PRNGKeyArray, FilterState]) -> Any:
        key, used = jax.random.split(chain[0])
        return key, *filter_step(used, chain[1], frame, program, resampler, spec.summarise)

    return map_particles(step, (keys, states))


_init = runtime.compiled(_init_batch)
_step = runtime.compiled(_step_batch)


def _unstacked(tree: PyTree) -> list[PyTree]:
    leaves, structure = jax.tree.flatten(jax.device_get(tree))
    return [structure.unflatten(step) for step in zip(*leaves, strict=True)]


def _batch_size(spec: Filter, world: PyTree, memory_mb: float, wanted: int) -> int:
    """Chains that an accelerator runs at once: a power of two, so that few sizes are compiled."""
    state = jax.eval_shape(_init_batch, spec, world, chain_keys(0, 1))
    chain_bytes = _WORKING_COPIES * sum(leaf.size * leaf.dtype.itemsize for leaf in jax.tree.leaves(state))
    fits = max(1, int(memory_mb * 2**20 / chain_bytes))
    return min(1 << (fits.bit_length() - 1), 1 << (wanted - 1).bit_length())

"""Many independent filter chains, on every core or device."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import jax
import numpy as np
from blackjax.smc.resampling import systematic
from jaxtyping import Array, PyTree, UInt32

from woven_jax import runtime
from woven_jax.errors import SimulationError
from woven_jax.inference.filter import (
    FilterInfo,
    FilterState,
    filter_init,
    filter_step,
    when_degenerate,
)
from woven_jax.inference.program import Program, map_particles
from woven_jax.parallel import thread_map

# A step's intermediate arrays take about this many times the memory of its particles.
_WORKING_COPIES = 40
# Fewer particles in all take under a minute of one core, which may not repay a GPU's compilation.
_WORTH_ACCELERATING = 1000


@jax.tree_util.register_static
@dataclass(frozen=True)
class Filter:
    """What is compiled. `program` builds a `Program` from arrays, which may change freely."""

    program: Callable[..., Program]
    summarise: Callable[[PyTree], PyTree]
    particles: int
    resample_below: float = 0.5


class Chains(NamedTuple):
    """What differs between chains, along a leading axis."""

    key: UInt32[Array | np.ndarray, "*chain 2"]
    arguments: tuple[PyTree, ...] = ()  # passed to `Filter.program` after the world


def numbered_chains(seed: int, numbers: int | Sequence[int], *arguments: PyTree) -> Chains:
    """Chain i gets the same key however many chains are run."""
    index = np.arange(numbers) if isinstance(numbers, int) else np.array(numbers)
    return Chains(np.stack([np.full_like(index, seed), index], -1).astype(np.uint32), arguments)


def filter_chains(
    spec: Filter,
    world: PyTree,
    inputs: PyTree,
    observations: PyTree,
    chains: Chains,
    workers: int | None = None,
    memory_mb: float = 4000,
    label: str | None = None,
) -> FilterInfo:
    """Run every chain. The result's leading axes are (chain, step).

    One step is compiled, so neither the number of steps nor of chains causes a compilation.
    """
    count = len(chains.key)
    devices = runtime.devices(accelerate=count * spec.particles >= _WORTH_ACCELERATING)
    with runtime.on(devices[0]):
        batched = not runtime.on_cpu()
    frames = _unstacked((inputs, observations))
    placed = [jax.device_put((world, frames), device) for device in devices]
    size = _batch_size(spec, world, chains, memory_mb, len(devices)) if batched else 1

    def run(number: int) -> FilterInfo:
        members = np.arange(number * size, (number + 1) * size) % count
        batch = jax.tree.map(lambda leaf: leaf[members], chains)
        world, frames = placed[number % len(devices)]
        device, infos = devices[number % len(devices)], []
        with runtime.on(device):
            batch, state = _init(spec, world, jax.device_put(batch, device))
            for frame in frames:
                batch, state, info = _step(spec, world, batch, state, frame)
                infos.append(jax.device_get(info))
        return jax.tree.map(lambda *steps: np.stack(steps, 1), *infos)

    threads = len(devices) if batched else workers
    results = thread_map(run, range(-(-count // size)), threads, label)
    info = jax.tree.map(lambda *parts: np.concatenate(parts)[:count], *results)
    if not np.isfinite(info.log_evidence).all():
        step = np.argmax(~np.isfinite(info.log_evidence).all(0))
        raise SimulationError(
            f"Every particle of a chain diverged at step {step}. Check the scene and the priors."
        )
    return info


def best_lineage(info: FilterInfo) -> PyTree:
    """The summaries, step by step, of the best chain's best final particle and its ancestors."""
    chain = np.argmax(info.log_evidence.sum(1))
    path = [int(np.argmax(info.log_weights[chain, -1]))]
    for ancestors in info.ancestors[chain, :0:-1]:
        path.append(int(ancestors[path[-1]]))
    return jax.tree.map(lambda leaf: leaf[chain, np.arange(len(path)), path[::-1]], info.summary)


def _init_batch(spec: Filter, world: PyTree, chains: Chains) -> tuple[Chains, FilterState]:
    def init(chain: Chains) -> tuple[Chains, FilterState]:
        key, used = jax.random.split(chain.key)
        program = spec.program(world, *chain.arguments)
        return chain._replace(key=key), filter_init(used, program, spec.particles)

    # A weakly typed first state would have the step compiled twice.
    return jax.tree.map(lambda leaf: leaf.astype(leaf.dtype), jax.vmap(init)(chains))


def _step_batch(
    spec: Filter, world: PyTree, chains: Chains, states: FilterState, frame: PyTree
) -> tuple[Chains, FilterState, FilterInfo]:
    resampler = when_degenerate(systematic, spec.resample_below)

    def step(item: tuple[Chains, FilterState]) -> tuple[Chains, FilterState, FilterInfo]:
        chain, state = item
        key, used = jax.random.split(chain.key)
        program = spec.program(world, *chain.arguments)
        return chain._replace(key=key), *filter_step(
            used, state, frame, program, resampler, spec.summarise
        )

    return map_particles(step, (chains, states))


_init = runtime.compiled(_init_batch)
_step = runtime.compiled(_step_batch)


def _unstacked(tree: PyTree) -> list[PyTree]:
    leaves, structure = jax.tree.flatten(jax.device_get(tree))
    return [jax.tree.unflatten(structure, step) for step in zip(*leaves, strict=True)]


def _batch_size(spec: Filter, world: PyTree, chains: Chains, memory_mb: float, devices: int) -> int:
    """Chains that an accelerator runs at once: a power of two, so that few sizes are compiled."""
    with runtime.TRACING:
        _, states = jax.eval_shape(_init_batch, spec, world, chains)
    total = sum(leaf.size * leaf.dtype.itemsize for leaf in jax.tree.leaves(states))
    fits = max(1, int(len(chains.key) * memory_mb * 2**20 / (_WORKING_COPIES * total)))
    wanted = -(-len(chains.key) // devices)
    return min(1 << (fits.bit_length() - 1), 1 << (wanted - 1).bit_length())

"""Train one instance of the slow-fusion network, with a checkpoint after each epoch."""

from collections.abc import Iterator
from functools import partial
from typing import Annotated, Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jaxtyping import Array, Float, PRNGKeyArray, UInt8
from pydantic import Field

from woven_jax.errors import SimulationError
from woven_jax.observers.rivals.cloth.interface import Training, clips_of
from woven_jax.observers.rivals.cloth.slow_fusion import Clips, SlowFusion
from woven_jax.records import Record
from woven_jax.runtime import compiled, devices, on
from woven_jax.store.cache import cached, source_digest

# Shards that are in memory together, and whose clips are shuffled together.
_SHARDS_AT_ONCE = 16
_ADAM = optax.chain(optax.clip_by_global_norm(1.0), optax.scale_by_adam())

Width = Annotated[int, Field(ge=1, le=1024)]
Labels = Float[np.ndarray, "clip 2"]


class NetworkSettings(Record):
    widths: tuple[Width, Width, Width, Width]
    epochs: int = Field(ge=1, le=1000)
    batch: int = Field(ge=1, le=4096)
    learning_rate: float = Field(gt=0, le=1)
    validation_share: float = Field(gt=0, le=0.5)


class Epoch(NamedTuple):
    network: SlowFusion
    training_loss: float
    validation_loss: float
    key: Any  # all that determines it

    def estimates(self, videos: UInt8[np.ndarray, "video frame 64 64 3"]) -> Labels:
        """For each video, the mean over its clips."""
        return np.stack([np.mean(_outputs(self.network, clips), 0) for clips in clips_of(videos)])


def train(training: Training, settings: NetworkSettings, seed: int) -> Iterator[Epoch]:
    """Yield every epoch. The seed sets the first weights, the order and the validation shards."""
    shards = np.random.default_rng(seed).permutation(len(training))
    held_out, used = np.split(shards, [max(1, round(settings.validation_share * len(shards)))])
    state = _start(jax.random.key(seed), widths=settings.widths)
    structure: Any = jax.tree.structure(state)

    def run(state: Any, epoch: int) -> dict[str, Any]:
        random, losses = np.random.default_rng([seed, epoch]), []
        for done, clips, labels in _batches(training, used, settings.batch, random):
            progress = (epoch + done) / settings.epochs
            rate = settings.learning_rate * (1 + np.cos(np.pi * progress)) / 2
            with on(devices(accelerate=True)[0]):
                state, loss = _update(state, clips, labels, np.float32(rate))
            # Waiting here keeps batches from piling up in memory.
            losses.append(float(loss))
        if not np.isfinite(losses).all():
            raise SimulationError("The network's training diverged. Lower its learning_rate.")
        errors = [
            np.square(_outputs(state[0], clips) - label)
            for shard in (training[int(index)] for index in held_out)
            for clips, label in zip(clips_of(shard.colour), shard.labels, strict=True)
        ]
        leaves = {str(index): leaf for index, leaf in enumerate(jax.tree.leaves(state))}
        return {**leaves, "losses": [np.mean(losses), np.mean(errors)]}

    for epoch in range(settings.epochs):
        key = [
            training.key,
            settings.model_dump(),
            seed,
            epoch,
            source_digest("observers/network.py"),
        ]
        stored = cached("networks", key, partial(run, state, epoch))
        state = structure.unflatten(stored[str(index)] for index in range(structure.num_leaves))
        yield Epoch(state[0], stored["losses"][0], stored["losses"][1], key)


def _batches(
    training: Training, shards: np.ndarray, size: int, random: np.random.Generator
) -> Iterator[tuple[float, np.ndarray, Labels]]:
    """One epoch's batches, each with the share of the epoch that came before it."""
    groups = np.array_split(random.permutation(shards), -(-len(shards) // _SHARDS_AT_ONCE))
    for number, group in enumerate(groups):
        examples = [
            (clip, label)
            for shard in map(training.__getitem__, group)
            for clips, label in zip(clips_of(shard.colour), shard.labels, strict=True)
            for clip in clips
        ]
        count = -(-len(examples) // size)
        # The last batch is filled from the first, so that all have one shape.
        order = np.resize(random.permutation(len(examples)), (count, size))
        for step, picks in enumerate(order):
            clips, labels = zip(*(examples[pick] for pick in picks), strict=True)
            yield (number + step / count) / len(groups), np.stack(clips), np.stack(labels)
        del examples


def _untrained(key: PRNGKeyArray, widths: tuple[int, int, int, int]) -> tuple[SlowFusion, Any]:
    network = SlowFusion(widths, 2, key)
    return network, _ADAM.init(network)


_start = compiled(_untrained, "widths")


@compiled
def _outputs(network: SlowFusion, clips: Clips) -> Array:
    return network(clips)


@compiled
def _update(state: Any, clips: Clips, labels: Array, rate: Array) -> tuple[Any, Array]:
    network, moments = state
    loss, gradient = jax.value_and_grad(lambda net: jnp.mean((net(clips) - labels) ** 2))(network)
    steps, moments = _ADAM.update(gradient, moments)
    return (jax.tree.map(lambda value, step: value - rate * step, network, steps), moments), loss

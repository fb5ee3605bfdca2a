"""An LSTM that learns, from videos alone, how an encoder's embeddings go on after the opening."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
import optax
from jax.flatten_util import ravel_pytree
from jaxtyping import Array, Float, PRNGKeyArray
from pydantic import Field
from sklearn.decomposition import PCA
from threadpoolctl import threadpool_limits

from woven_jax.errors import SimulationError
from woven_jax.observers.rigid_interface import Training
from woven_jax.observers.rivals.rigid.encoders import Encoder
from woven_jax.records import Record
from woven_jax.runtime import compiled
from woven_jax.store.cache import Arrays, cached, source_digest
from woven_jax.worlds.filming.rigid import Clip

Latents = Float[np.ndarray, "clip frame latent"]
_VIDEOS_FOR_PCA = 1000


class DynamicsSettings(Record):
    latent: int = Field(ge=1, le=4096)
    hidden: int = Field(ge=1, le=4096)
    epochs: int = Field(ge=1, le=10_000)
    batch: int = Field(ge=1, le=4096)
    learning_rate: float = Field(gt=0, le=1)
    validation: float = Field(gt=0, le=0.5)


class Lstm(eqx.Module):
    cell: eqx.nn.LSTMCell
    change: eqx.nn.Linear

    def __init__(self, latent: int, hidden: int, key: PRNGKeyArray) -> None:
        self.cell = eqx.nn.LSTMCell(latent, hidden, key=key)
        # It begins by expecting that nothing will move.
        self.change = jax.tree.map(jnp.zeros_like, eqx.nn.Linear(hidden, latent, key=key))

    def __call__(
        self, seen: Float[Array, "seen latent"], steps: int
    ) -> Float[Array, "step latent"]:
        """Watch the frames seen, then go on from its own predictions."""

        def imagine(carry: tuple, _: None) -> tuple[tuple, Array]:
            memory = self.cell(*carry)
            frame = carry[0] + self.change(memory[0])
            return (frame, memory), frame

        blank = (jnp.zeros(self.cell.hidden_size),) * 2
        memory = jax.lax.scan(lambda old, frame: (self.cell(frame, old), None), blank, seen[:-1])[0]
        return jax.lax.scan(imagine, (seen[-1], memory), length=steps)[1]


@dataclass(frozen=True)
class LearnedDynamics:
    """Features for a readout: the latents of the frames seen, and those that the LSTM adds."""

    encoder: Encoder
    how: DynamicsSettings

    def __call__(self, training: Training, clips: Sequence[Clip]) -> Latents:
        seen = self.encoder(clips)
        videos = hashlib.sha256("".join(clip.digest for clip in training.videos).encode())
        code = source_digest("observers/rivals/rigid/dynamics.py")
        key = [
            code,
            self.encoder.identity,
            videos.hexdigest(),
            self.how.model_dump(),
            training.seed,
        ]
        with threadpool_limits(1):  # so that sums round alike on any number of cores
            learned = cached("rigid-dynamics", key, partial(self._learn, training, len(seen[0])))
            latents = _latents(seen, learned)
        model = ravel_pytree(Lstm(latents.shape[-1], self.how.hidden, jax.random.key(0)))[1]
        steps = len(training.videos[0].motion.position) - len(seen[0])
        imagined = _imagine(model(jnp.asarray(learned["weights"])), latents, steps=steps)
        return np.concatenate([latents, imagined], axis=1)

    def _learn(self, training: Training, seen: int) -> Arrays:
        videos = self.encoder(training.videos)
        some = np.random.default_rng(training.seed).permutation(len(videos))[:_VIDEOS_FOR_PCA]
        frames = np.concatenate([videos[index] for index in some], dtype=np.float32)
        reduced = PCA(min(self.how.latent, *frames.shape), copy=False, random_state=training.seed)
        reduced.fit(frames)
        spread = np.sqrt(reduced.explained_variance_)
        axes = reduced.components_.T / np.maximum(spread, 1e-3 * spread[0] + 1e-12)
        basis = {"mean": reduced.mean_, "axes": axes}
        model, errors = train(_latents(videos, basis), seen, self.how, training.seed)
        return {**basis, "weights": np.asarray(ravel_pytree(model)[0]), "errors": errors}


def train(
    videos: Latents, seen: int, how: DynamicsSettings, seed: int
) -> tuple[Lstm, Float[np.ndarray, " epoch"]]:
    """The model with the least error on videos kept aside, and that error from epoch 0 on."""
    rng = np.random.default_rng(seed)
    aside, videos = np.split(rng.permutation(videos), [max(1, int(how.validation * len(videos)))])
    model = best = Lstm(videos.shape[-1], how.hidden, jax.random.key(seed))
    state, errors = _optimiser(how.learning_rate).init(model), [_loss(model, aside, seen=seen)]
    for _ in range(how.epochs):
        # Batches of one size share one compilation.
        count = how.batch * -(-len(videos) // how.batch)
        for batch in np.resize(rng.permutation(len(videos)), count).reshape(-1, how.batch):
            model, state = _update(model, state, videos[batch], how.learning_rate, seen=seen)
        errors.append(_loss(model, aside, seen=seen))
        if not np.isfinite(errors[-1]):
            raise SimulationError("The LSTM's training diverged. Lower dynamics.learning_rate.")
        best = model if errors[-1] < min(errors[:-1]) else best
    return best, np.array(errors)


def _latents(embeddings: Sequence[np.ndarray], basis: Arrays) -> Latents:
    return np.array([(frames - basis["mean"]) @ basis["axes"] for frames in embeddings], np.float32)


def _optimiser(rate: float) -> optax.GradientTransformation:
    return optax.chain(optax.clip_by_global_norm(1.0), optax.adamw(rate))


def _continued(model: Lstm, seen: Array, steps: int) -> Array:
    return jax.vmap(partial(model, steps=steps))(seen)


def _error(model: Lstm, videos: Array, seen: int) -> Array:
    imagined = _continued(model, videos[:, :seen], videos.shape[1] - seen)
    return jnp.mean((imagined - videos[:, seen:]) ** 2)


def _improved(
    model: Lstm, state: optax.OptState, videos: Array, rate: float, seen: int
) -> tuple[Lstm, optax.OptState]:
    changes, state = _optimiser(rate).update(jax.grad(_error)(model, videos, seen), state, model)
    return eqx.apply_updates(model, changes), state


_imagine, _loss = compiled(_continued, "steps"), compiled(_error, "seen")
_update = compiled(_improved, "seen")

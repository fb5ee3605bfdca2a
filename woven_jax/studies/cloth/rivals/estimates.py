"""Observers without physics, a user's own among them, each as its estimates of the 80 stimuli."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from jaxtyping import Float

from woven_jax.errors import InputError
from woven_jax.files.scenes.cloth import PAPER_SCENES
from woven_jax.observers.network import Epoch, train
from woven_jax.observers.rivals.cloth.image_statistics import STATISTICS, read_out
from woven_jax.observers.rivals.cloth.interface import Observer, Video
from woven_jax.observers.woven.matching import MATERIAL
from woven_jax.parallel import thread_map
from woven_jax.seeds import derived_seed
from woven_jax.store.cache import Arrays, cached, source_digest
from woven_jax.studies.cloth.design import STIMULI
from woven_jax.studies.cloth.rivals.training_set import FAULTS, VIDEOS_PER_SHARD, TrainingSet
from woven_jax.studies.cloth.settings import Study
from woven_jax.studies.cloth.stimuli import Stimulus

DNN = "dnn"

# The last axis follows `MATERIAL`.
Estimates = Float[np.ndarray, "stimulus instance 2"]


class Learning(NamedTuple):
    """The networks after each epoch."""

    estimates: Float[np.ndarray, "epoch stimulus instance 2"]
    losses: Float[np.ndarray, "epoch instance 2"]  # training, validation


class Trained(NamedTuple):
    readouts: dict[str, Estimates]
    networks: Learning | None
    controls: dict[str, Estimates]  # of each model, trained on shuffled labels
    rejected: pd.DataFrame


def train_rivals(study: Study, workers: int | None, progress: bool) -> Trained:
    models, shards = study.rivals.models, shard_numbers(study)
    label = "Simulating training videos" if progress else None
    parts = thread_map(partial(shard_summary, study), shards, workers, label)
    readouts: dict[str, Estimates] = {}
    controls: dict[str, Estimates] = {}
    networks = None
    for name in (name for name in STATISTICS if name in models):
        measure = partial(_statistics_of, name, study)
        tests = np.stack(thread_map(measure, list(STIMULI.index), workers))
        readouts[name] = _readouts(name, parts, tests, TrainingSet(study))
        controls[name] = _readouts(name, parts, tests, TrainingSet(study, shuffled=True))
    if DNN in models:
        label = "Training networks" if progress else None
        control, *runs = thread_map(
            partial(network_run, study), network_numbers(study), workers, label
        )
        estimates, losses = zip(*runs, strict=True)
        networks = Learning(np.stack(estimates, 2), np.stack(losses, 1))
        controls[DNN] = control[0][-1, :, None]
    none = np.zeros((len(PAPER_SCENES), len(FAULTS)), int)
    table = pd.DataFrame(sum((part["rejected"] for part in parts), none), columns=FAULTS)
    table.insert(0, "scene", PAPER_SCENES)
    kept = [name for index in shards for name in TrainingSet(study).scenes(index)]
    table.insert(1, "kept", list(map(kept.count, PAPER_SCENES)))
    return Trained(readouts, networks, controls, table)


def shard_numbers(study: Study) -> range:
    return range(len(TrainingSet(study)) if study.rivals.models else 0)


def network_numbers(study: Study) -> range:
    """Number 0 is the control."""
    return range(1 + study.rivals.instances if DNN in study.rivals.models else 0)


def shard_summary(study: Study, index: int) -> Arrays:
    """Simulate a shard. Keep its labels and, if the readouts train on it, its statistics."""
    training = TrainingSet(study)
    used = index * VIDEOS_PER_SHARD < study.rivals.readout_videos
    names = [name for name in STATISTICS if used and name in study.rivals.models]

    def summarise() -> Arrays:
        shard = training.stored(index)
        colour = shard.pop("colour")
        return shard | {name: np.stack(list(map(STATISTICS[name], colour))) for name in names}

    key = [training.shard_key(index), names, source_digest("observers/rivals/cloth")]
    return cached("statistics", key, summarise)


def network_run(study: Study, number: int) -> tuple[np.ndarray, np.ndarray]:
    """One network's estimates (epoch, stimulus, 2) and losses (epoch, 2)."""
    training, stimuli = TrainingSet(study, number == 0), _stimuli(study)
    keys = [stimulus.colour_key for stimulus in stimuli]

    def tested(epoch: Epoch) -> Arrays:
        return {"values": np.concatenate([epoch.estimates(one.colour()[None]) for one in stimuli])}

    estimates, losses = [], []
    for epoch in train(training, study.rivals.network, derived_seed(study.seed, DNN, number)):
        estimates.append(cached("estimates", [epoch.key, keys], partial(tested, epoch))["values"])
        losses.append([epoch.training_loss, epoch.validation_loss])
    return np.array(estimates), np.array(losses)


def own_estimates(name: str, observer: Observer, study: Study) -> Estimates:
    """The videos come in random order, since that of `STIMULI` would give the answers away."""
    stimuli = _stimuli(study)
    order = np.random.default_rng(study.seed).permutation(len(stimuli))
    videos = [Video(stimuli[index].colour, stimuli[index].sampled) for index in order]
    answer = observer(videos, TrainingSet(study))
    try:
        values = np.stack([np.asarray(answer[key], float) for key in MATERIAL], -1)
    except KeyError, IndexError, TypeError, ValueError:
        values = np.zeros(0)
    if values.ndim not in (2, 3) or len(values) != len(videos) or not values.size:
        raise InputError(
            f"The observer {name} must return a dict of {' and '.join(MATERIAL)}, both of shape "
            f"({len(videos)},) or both ({len(videos)}, instances)."
        )
    if not np.isfinite(values).all():
        raise InputError(f"The observer {name} returned an estimate that is not a finite number.")
    return values.reshape(len(videos), -1, len(MATERIAL))[np.argsort(order)]


def check_observers(observers: Mapping[str, Any], taken: Sequence[str]) -> None:
    for name, observer in observers.items():
        if name.startswith(tuple(taken)):
            raise InputError(f"An observer's name cannot begin with {', '.join(taken)}: {name}.")
        if not callable(observer):
            raise InputError(f"The observer {name} must be a function of (videos, training).")


def _stimuli(study: Study) -> list[Stimulus]:
    return [Stimulus(name, study) for name in STIMULI.index]


def _statistics_of(name: str, study: Study, stimulus: str) -> np.ndarray:
    video = Stimulus(stimulus, study)
    key = [video.colour_key, name, source_digest("observers/rivals/cloth")]
    return cached("statistics", key, lambda: {name: STATISTICS[name](video.colour())})[name]


def _readouts(
    name: str, parts: Sequence[Arrays], tests: np.ndarray, training: TrainingSet
) -> Estimates:
    """Each instance trains on its own random share of the videos, as a network does."""
    parts, rivals = [part for part in parts if name in part], training.study.rivals
    statistics = np.concatenate([part[name] for part in parts])
    labels = np.concatenate([training.labelled(part["labels"]) for part in parts])
    labels = labels[: rivals.readout_videos]
    random = np.random.default_rng(derived_seed(training.study.seed, name))
    count = round(len(labels) * (1 - rivals.validation_share))
    picks = (random.permutation(len(labels))[:count] for _ in range(rivals.instances))
    return np.stack([read_out(statistics[pick], labels[pick], tests) for pick in picks], 1)

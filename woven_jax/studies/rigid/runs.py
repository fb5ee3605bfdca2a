"""The engine's rollouts for a set of trials, kept on disk so that a killed study resumes."""

import hashlib
from collections.abc import Iterator
from functools import partial
from itertools import islice

import numpy as np
import pandas as pd

from woven_jax.observers.engine.observer import RolloutSettings, imagine_all
from woven_jax.parallel import with_progress
from woven_jax.rigid.scene import Scene
from woven_jax.rigid.stepping.futures import Futures
from woven_jax.store.cache import cached_each, source_digest
from woven_jax.studies.rigid.plan import Plan
from woven_jax.studies.rigid.trials import Trials
from woven_jax.worlds.rigid import Noise

_STORED = ("contact_frame", "point", "diverged")
_APART = ["scenario", "fit"]  # so that all fits share what they can
_TRIALS_PER_SHARD = 8


class NotCached(Exception):
    """The plan allows only cached rollouts, and some are not."""


def shards(rows: pd.DataFrame) -> list[pd.DataFrame]:
    """The trials that are stored together."""
    return [
        part.iloc[first : first + _TRIALS_PER_SHARD]
        for _, part in rows.groupby(_APART)
        for first in range(0, len(part), _TRIALS_PER_SHARD)
    ]


def run_trials(
    trials: Trials, rows: pd.DataFrame, noise: Noise, plan: Plan, label: str | None = None
) -> dict[str, Futures]:
    """Futures for some rows of `trials.table`.

    Every call draws the same random numbers for a trial, so candidates differ only in their noise.
    """
    settings, futures = plan.rollout_settings(noise), {}
    shared = [source_digest("observers/engine"), settings.model_dump(), plan.seed]
    for _, part in with_progress(rows.groupby(_APART), plan.label(label)):
        groups = [[trials.scenes[name] for name in shard.index] for shard in shards(part)]
        keys = [[*shared, _digest(scenes)] for scenes in groups]
        stored = cached_each("rigid-rollouts", keys, partial(_simulate, groups, settings, plan))
        columns = (np.concatenate([shard[field] for shard in stored]) for field in _STORED)
        for name, frame, point, diverged in zip(part.index, *columns, strict=True):
            futures[name] = Futures(frame, point, diverged, np.empty((0, 0, 3)))
    return futures


def p_contact(futures: dict[str, Futures]) -> pd.Series:
    return pd.Series({name: future.p_contact for name, future in futures.items()}, dtype=float)


def _simulate(
    groups: list[list[Scene]], settings: RolloutSettings, plan: Plan, missing: list[int]
) -> Iterator[dict[str, list]]:
    if plan.cached_only:
        raise NotCached
    scenes = [scene for index in missing for scene in groups[index]]
    futures = iter(imagine_all(scenes, settings, plan.seed, plan.workers))
    for index in missing:
        shard = list(islice(futures, len(groups[index])))
        yield {field: [getattr(future, field) for future in shard] for field in _STORED}


def _digest(scenes: list[Scene]) -> str:
    return hashlib.sha256("".join(s.model_dump_json() for s in scenes).encode()).hexdigest()

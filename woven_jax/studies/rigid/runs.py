"""The engine's rollouts for a set of trials, kept on disk so that a killed study resumes."""

import hashlib
from collections.abc import Iterable
from functools import partial

import mujoco
import numpy as np
import pandas as pd
from tqdm import tqdm

from woven_jax.files.cache import cached, source_digest
from woven_jax.observers.physics_engine import Futures, Imagination
from woven_jax.observers.physics_engine_batch import imagine_all
from woven_jax.rigid.scene import Scene
from woven_jax.studies.rigid.plan import Plan
from woven_jax.studies.rigid.trials import Trials
from woven_jax.worlds.rigid import Noise

_CODE = (
    "rigid/*.py",
    "worlds/rigid.py",
    "worlds/von_mises_fisher.py",
    "observers/physics_engine.py",
)
_STORED = ("contact_frame", "point", "diverged")


def run_trials(
    trials: Trials, rows: pd.DataFrame, noise: Noise, plan: Plan, label: str | None = None
) -> dict[str, Futures]:
    """Futures for some rows of `trials.table`.

    Each scenario's fit and test trials are stored apart, so that all fits share what they can.
    Every call draws the same random numbers for a trial, so candidates differ only in their noise.
    """
    how, futures = plan.imagination(noise), {}
    parts = rows.groupby(["scenario", "fit"])
    for _, part in tqdm(parts, desc=label, disable=not (label and plan.progress), leave=False):
        scenes = [trials.scenes[name] for name in part.index]
        key = [
            source_digest(*_CODE),
            mujoco.__version__,
            _digest(scenes),
            how.model_dump(),
            plan.seed,
        ]
        stored = cached("rigid-rollouts", key, partial(_simulate, scenes, how, plan))
        for index, name in enumerate(part.index):
            frame, point, diverged = (stored[field][index] for field in _STORED)
            futures[name] = Futures(frame, point, diverged, np.empty((0, 0, 3)))
    return futures


def p_contact(futures: dict[str, Futures]) -> pd.Series:
    return pd.Series({name: future.p_contact for name, future in futures.items()}, dtype=float)


def _simulate(scenes: list[Scene], how: Imagination, plan: Plan) -> dict[str, list]:
    futures = imagine_all(scenes, how, plan.seed, plan.workers)
    return {field: [getattr(future, field) for future in futures] for field in _STORED}


def _digest(scenes: Iterable[Scene]) -> str:
    return hashlib.sha256("".join(s.model_dump_json() for s in scenes).encode()).hexdigest()

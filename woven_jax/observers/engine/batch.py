"""The intuitive physics engine on many scenes, on all cores."""

from collections.abc import Sequence
from functools import partial

import numpy as np
import pandas as pd

from woven_jax.observers.engine.observer import Imagination, imagine
from woven_jax.parallel import available_cores, process_map
from woven_jax.rigid.scene import Scene
from woven_jax.rigid.stepping.futures import Futures
from woven_jax.runtime import on_cpu

# Fewer scenes finish before a new process has imported JAX.
_SCENES_WORTH_PROCESSES = 16


def imagine_all(
    scenes: Sequence[Scene],
    how: Imagination,
    seed: int = 0,
    workers: int | None = None,
    label: str | None = None,
) -> list[Futures]:
    """Many scenes get a core each; a few are taken in turn, each on MuJoCo's threads."""
    cores = workers or available_cores()
    many = len(scenes) >= _SCENES_WORTH_PROCESSES or how.engine == "mjx"
    processes, threads = (cores, 1) if many and on_cpu() else (1, cores)
    work = partial(imagine, how=how, seed=seed, threads=threads)
    return list(process_map(work, scenes, processes, label))


def prediction_table(
    scenes: Sequence[Scene], futures: Sequence[Futures], time_step: float
) -> pd.DataFrame:
    """One row for each trial. The mean contact point and time are NaN if no rollout touched."""
    rows = []
    for scene, future in zip(scenes, futures, strict=True):
        touches = np.column_stack([future.point, time_step * future.contact_frame])
        touches = touches[future.contact_frame >= 0]
        x, y, z, time = touches.mean(axis=0) if len(touches) else np.full(4, np.nan)
        rows.append(
            {
                "trial": scene.name,
                "p_contact": future.p_contact,
                "contact_x": x,
                "contact_y": y,
                "contact_z": z,
                "contact_time": time,
                "scenario": scene.scenario,
                "rollouts": len(future.diverged),
                "diverged": future.diverged.sum(),
            }
        )
    return pd.DataFrame(rows)

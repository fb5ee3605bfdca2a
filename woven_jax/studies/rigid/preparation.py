"""One job's share of the study, computed into the cache for `replicate` to find."""

from pathlib import Path
from typing import Any

import pandas as pd

from woven_jax.observers.engine.settings import load_noise
from woven_jax.parallel import share_of
from woven_jax.studies.rigid.calibration import fit_regimes, starting_runs
from woven_jax.studies.rigid.plan import make_plan
from woven_jax.studies.rigid.replication import engine_runs
from woven_jax.studies.rigid.rivals import gather_rivals
from woven_jax.studies.rigid.runs import NotCached, run_trials, shards
from woven_jax.studies.rigid.stimuli import make_stimuli
from woven_jax.studies.rigid.trials import study_trials


def prepare(
    part: int,
    parts: int,
    profile: str = "laptop",
    data: Path | str | None = None,
    *,
    seed: int = 0,
    workers: int | None = None,
    progress: bool = False,
    **changes: Any,
) -> bool:
    """Do share `part`, from 0 to `parts` - 1, of the trials. Other arguments are `replicate`'s.

    Returns False if the share of the test trials must wait for `calibrate`.
    """
    share_of([], part, parts)
    plan = make_plan(profile, seed, workers, progress, changes)
    rivals, trials = gather_rivals(plan, {}), study_trials(data, plan)
    try:
        cached_only = plan.model_copy(update={"cached_only": True, "progress": False})
        fit = fit_regimes(trials, cached_only) if trials.has_people else None
        runs, finished = [run[1:] for run in engine_runs(trials, fit)], True
    except NotCached:
        runs, finished = [(trials.table, load_noise("none")), *starting_runs(trials, plan)], False
    jobs = [(number, rows) for number, run in enumerate(runs) for rows in shards(run[0])]
    mine = share_of(jobs, part, parts)
    for number, (_, noise) in enumerate(runs):
        if rows := [rows for run, rows in mine if run == number]:
            run_trials(trials, pd.concat(rows), noise, plan, f"Run {number + 1} of {len(runs)}")
    if rivals.observers:
        stimuli = make_stimuli(trials, plan, part, parts)
        for encoder in rivals.encoders:
            encoder([*stimuli.openings(), *stimuli.training.videos])
    return finished

"""Fit the six noise parameters to people's yes/no answers, in the paper's two regimes."""

import warnings
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import optuna
import pandas as pd
from scipy.stats import qmc

from woven_jax.errors import InputError
from woven_jax.files.tables import write_table
from woven_jax.observers.engine.settings import load_noise, write_noise
from woven_jax.parallel import with_progress
from woven_jax.studies.rigid.plan import Plan, make_plan
from woven_jax.studies.rigid.runs import p_contact, run_trials
from woven_jax.studies.rigid.trials import Trials, physion_folder, physion_trials
from woven_jax.worlds.rigid import Noise


class NoiseFit(NamedTuple):
    noise: Noise
    rmse: float  # on the trials that it was fitted to
    history: pd.DataFrame  # every candidate


class Calibration(NamedTuple):
    all: NoiseFit
    all_but_one: dict[str, NoiseFit]  # by the scenario left out

    def named(self) -> dict[str, NoiseFit]:
        return {"all": self.all, **{f"all_but_{name}": f for name, f in self.all_but_one.items()}}

    def table(self) -> pd.DataFrame:
        fits = self.named().items()
        return pd.DataFrame(
            {"fit": name, **f.noise.model_dump(), "rmse": f.rmse} for name, f in fits
        )

    def save(self, folder: Path | str, overwrite: bool = False) -> None:
        """Write `noise.yaml`, one more file for each scenario left out, and `search.csv`."""
        for name, fit in self.named().items():
            file = "noise.yaml" if name == "all" else f"noise_{name}.yaml"
            write_noise(fit.noise, Path(folder) / file, overwrite)
        histories = {name: fit.history for name, fit in self.named().items()}
        search = pd.concat(histories, names=["fit", "candidate"]).reset_index()
        write_table(search, Path(folder) / "search.csv", overwrite)


def calibrate(
    profile: str = "laptop",
    data: Path | str | None = None,
    *,
    seed: int = 0,
    workers: int | None = None,
    progress: bool = False,
    **changes: Any,
) -> Calibration:
    """Minimise the RMSE to people. `changes` replace settings of `conf/study/rigid.yaml`."""
    plan = make_plan(profile, seed, workers, progress, changes)
    trials = physion_trials(data, plan)
    if trials is None or not trials.has_people:
        raise InputError(
            f"{physion_folder(data)} holds no Physion trials with people's answers. "
            "Run `woven download study=rigid`, or give data=."
        )
    return fit_regimes(trials, plan)


def fit_regimes(trials: Trials, plan: Plan) -> Calibration:
    table, size = trials.table, plan.size
    everything = fit_noise(trials, table[table["fit"]], size.all, plan, "all scenarios")
    pool = _pool(trials, plan)
    others = {name: pool[pool["scenario"] != name] for name in sorted(table["scenario"].unique())}
    return Calibration(
        everything,
        {
            name: fit_noise(trials, rows, size.all_but_one, plan, f"all but {name}")
            for name, rows in others.items()
            if len(rows)
        },
    )


def starting_runs(trials: Trials, plan: Plan) -> list[tuple[pd.DataFrame, Noise]]:
    """The trials and candidates with which the searches begin."""
    return [(_pool(trials, plan), _rounded(start)) for start in _starts(plan)]


def fit_noise(
    trials: Trials, rows: pd.DataFrame, proposals: int, plan: Plan, name: str
) -> NoiseFit:
    """TPE on the answers in `rows` alone, from starts that depend on no answers."""
    optuna.logging.set_verbosity(optuna.logging.WARNING)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", optuna.exceptions.ExperimentalWarning)
        sampler = optuna.samplers.TPESampler(
            n_startup_trials=plan.size.starts, multivariate=True, seed=plan.seed
        )
    search = optuna.create_study(sampler=sampler)
    for start in _starts(plan):
        search.enqueue_trial(start)
    noises, errors = [], []
    count = plan.size.starts + proposals
    for _ in with_progress(range(count), plan.label(f"Fitting {name}")):
        candidate = search.ask()
        noises.append(_suggested(candidate, plan))
        predicted = p_contact(run_trials(trials, rows, noises[-1], plan))
        errors.append(float(np.sqrt(((predicted - rows["p_yes"]) ** 2).mean())))
        search.tell(candidate, errors[-1])
    history = pd.DataFrame(noise.model_dump() for noise in noises).assign(rmse=errors)
    return NoiseFit(noises[np.argmin(errors)], min(errors), history)


def _pool(trials: Trials, plan: Plan) -> pd.DataFrame:
    """The trials that any search is fitted on."""
    return trials.table.query("fit") if plan.size.all_but_one_trials == "fit" else trials.table


def _starts(plan: Plan) -> list[dict[str, Any]]:
    bounds, onsets = plan.study.search, plan.size.onsets
    low, high = np.array(list(bounds.values())).T
    design = qmc.LatinHypercube(len(bounds), optimization="random-cd", rng=plan.seed)
    values = low * (high / low) ** design.random(plan.size.starts)
    return [
        {**dict(zip(bounds, row.tolist(), strict=True)), "onset": onsets[index % len(onsets)]}
        for index, row in enumerate(values)
    ]


def _suggested(candidate: optuna.Trial, plan: Plan) -> Noise:
    values = {
        name: candidate.suggest_float(name, low, high, log=True)
        for name, (low, high) in plan.study.search.items()
    }
    return _rounded({**values, "onset": candidate.suggest_categorical("onset", plan.size.onsets)})


def _rounded(values: dict[str, Any]) -> Noise:
    """To three digits, so that the file that is written holds exactly what was scored."""
    return load_noise({k: v if k == "onset" else float(f"{v:.3g}") for k, v in values.items()})

"""`woven replicate`, `prepare`, `calibrate` and `download` with `study=cloth`."""

import subprocess
import sys
from pathlib import Path

import pandas as pd
from hydra.core.hydra_config import HydraConfig
from omegaconf import DictConfig

from woven_jax.cli.common import optional_text, own_observers, plain
from woven_jax.cli.studies.checks import check_at_most, check_cloth
from woven_jax.cli.unused import is_within, name_of, refuse_unused
from woven_jax.errors import InputError, SimulationError
from woven_jax.files.tables import write_table
from woven_jax.store.runs import write_record
from woven_jax.store.sweeps import gather
from woven_jax.studies.cloth import calibration, job_array, people
from woven_jax.studies.cloth.design import TASKS
from woven_jax.studies.cloth.replication import run_study
from woven_jax.studies.cloth.settings import SECTIONS, Study, study_settings

_FORMAT = {"index": False, "float_format": "{:.3f}".format, "na_rep": ""}


def cloth_study(config: DictConfig) -> Study:
    if config.study.name != "cloth":
        raise InputError("This command is for study=cloth only.")
    sections = {name: plain(config[name]) for name in SECTIONS}
    study = study_settings(str(config.get("profile", "laptop")), config.seed, **sections)
    check_cloth(str(HydraConfig.get().job.config_name), config, study)
    return study


def replicate(config: DictConfig) -> str:
    study = cloth_study(config)
    humans = people.load_people(optional_text(config.data))
    counts = humans.trials.groupby("task")["participant"].nunique()
    if len(counts) == len(TASKS):
        refuse_unused(["study.participants"], "with people's own trial lists")
    most = counts.reindex(TASKS, fill_value=study.design.participants).min()
    slow = study.design.predictive_participants
    check_at_most("study.predictive_participants", slow, most, "participants")
    results = run_study(study, humans, own_observers(config), config.workers, progress=True)
    results.save(config.out)
    return "\n".join([results.headline().to_string(**_FORMAT), *results.notes])


def prepare(config: DictConfig) -> str:
    study, name = cloth_study(config), f"Part {config.part} of {config.parts}"
    # No part needs the answers, but a fault in them should stop the array before it runs.
    people.load_people(optional_text(config.data))
    if job_array.prepare(study, config.part, config.parts, config.workers, progress=True):
        return f"{name} is in the cache."
    return f"{name} has its videos. Once all parts do, run them again to train the networks."


def calibrate(config: DictConfig) -> str:
    search, out = cloth_study(config).design.calibration, Path(config.out)
    humans = people.load_people(optional_text(config.data))
    if search.sweep is None:
        grid = {"particles": search.particles, "noise": search.noise, "chains": [search.chains]}
        _multirun(
            "accuracy",
            out / "sweep",
            [f"inference.{name}={','.join(map(str, grid[name]))}" for name in grid]
            + [f"workers={config.workers or 'null'}"],
        )
    sweep = pd.DataFrame(gather(search.sweep or out / "sweep", calibration.ACCURACY_FILE))
    setting = calibration.best_setting(sweep, search)
    table = calibration.sensitivity(sweep, humans)
    write_table(table, out / "sensitivity.csv")
    write_record(out / "calibrated.yaml", {"inference": setting})
    overrides = " ".join(f"inference.{name}={value:g}" for name, value in setting.items())
    return f"{table.to_string(**_FORMAT)}\nTo match people: {overrides}"


def download(config: DictConfig) -> str:
    folder = people.download(cloth_study(config).design.downloads, optional_text(config.data))
    return f"People's answers are in {folder}."


def _multirun(command: str, out: Path, swept: list[str]) -> None:
    """Run a Hydra sweep of another command, with the overrides that this one was given."""
    replaced = ["out", "overwrite", "data", "study.calibration", *map(name_of, swept)]
    overrides = HydraConfig.get().overrides.task
    kept = [one for one in overrides if not is_within(name_of(one), replaced)]
    quoted = str(out).replace("'", "\\'")
    woven = sys.executable, "-m", "woven_jax.cli"
    arguments = [*woven, command, "-m", *kept, *swept, f"out='{quoted}'"]
    if subprocess.run(arguments, stdout=subprocess.DEVNULL, check=False).returncode:
        raise SimulationError("The sweep stopped. Run the same command again to resume it.")

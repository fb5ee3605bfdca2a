"""`woven accuracy`: one job of the cloth calibration's sweep."""

from pathlib import Path

from omegaconf import DictConfig

from woven_jax.cli.studies.cloth import cloth_study
from woven_jax.files.tables import write_table
from woven_jax.studies.cloth.calibration import ACCURACY_FILE, cell_accuracy


def run(config: DictConfig) -> str:
    study = cloth_study(config)
    cells = cell_accuracy(study, config.workers, progress=True)
    write_table(cells, Path(config.out) / ACCURACY_FILE)
    means = ", ".join(
        f"{task} {value:.3f}" for task, value in cells.groupby("task")["accuracy"].mean().items()
    )
    chosen = study.inference
    return f"Accuracy with {chosen.particles} particles and noise {chosen.noise:g}: {means}"

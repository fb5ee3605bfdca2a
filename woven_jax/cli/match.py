"""`woven match`."""

from pathlib import Path

from omegaconf import DictConfig

from woven_jax.cli.common import plain
from woven_jax.files.tables import write_table
from woven_jax.observers.triad import match


def run(config: DictConfig) -> str:
    chosen = plain(config)
    choice = match(
        config.task,
        str(config.target),
        [str(test) for test in chosen["tests"]] if isinstance(chosen["tests"], list) else [],
        scenes=chosen["scenes"],
        matching=chosen["matching"],
        seed=config.seed,
        workers=config.workers,
        progress=True,
        **chosen["inference"],
    )
    write_table(choice, Path(config.out) / "choice.csv")
    return choice.to_string(index=False, float_format="{:.3f}".format)

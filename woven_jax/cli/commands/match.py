"""`woven match`."""

from pathlib import Path

from omegaconf import DictConfig

from woven_jax.cli.common import plain
from woven_jax.cli.unused import refuse_unused
from woven_jax.files.tables import write_table
from woven_jax.matching import match

_OTHERS = {
    "overlap": ["matching.predictive_particles"],
    "chains": ["matching.kernel_width", "matching.kernel_power"],
}


def run(config: DictConfig) -> str:
    chosen = plain(config)
    if (estimator := config.matching.estimator) in _OTHERS:
        refuse_unused(_OTHERS[estimator], f"with matching.estimator={estimator}")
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

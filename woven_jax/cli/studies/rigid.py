"""`woven replicate`, `prepare`, `calibrate` and `download` with `study=rigid`."""

from pathlib import Path
from typing import Any

from hydra.core.hydra_config import HydraConfig
from omegaconf import DictConfig

from woven_jax.cli.common import optional_text, own_observers, plain
from woven_jax.cli.studies.checks import check_rigid
from woven_jax.files.physion.download import download_physion
from woven_jax.paths import data_root
from woven_jax.studies.rigid import calibration, preparation, replication


def replicate(config: DictConfig) -> str:
    result = replication.replicate(observers=own_observers(config), **_arguments(config))
    result.save(config.out)
    table = result.headline().to_string(index=False, float_format="{:.3f}".format, na_rep="")
    return "\n".join(["Test trials, mean over scenarios:", table, *result.notes])


def prepare(config: DictConfig) -> str:
    name = f"Part {config.part} of {config.parts}"
    if preparation.prepare(config.part, config.parts, **_arguments(config)):
        return f"{name} is in the cache."
    return (
        f"{name} is in the cache, but for the fitted engine's rollouts. For those, let all parts "
        "finish, run `woven calibrate study=rigid`, and run the parts again."
    )


def calibrate(config: DictConfig) -> str:
    result = calibration.calibrate(**_arguments(config))
    result.save(config.out)
    return (
        f"{result.table().to_string(index=False, float_format='{:.3g}'.format)}\n"
        f"Use it with: woven predict noise_file={Path(config.out) / 'noise.yaml'}"
    )


def download(config: DictConfig) -> str:
    check_rigid("download", config)
    folder = data_root(optional_text(config.data) or None) / "physion"
    count = download_physion(folder, config.study.source.listing, config.study.source.files)
    return f"Physion's {count} files are in {folder}. Try: woven predict trials={folder}"


def _arguments(config: DictConfig) -> dict[str, Any]:
    check_rigid(str(HydraConfig.get().job.config_name), config)
    return {
        "data": optional_text(config.data),
        "profile": str(config.profile),
        "seed": config.seed,
        "workers": config.workers,
        "progress": True,
        **plain(config.study),
    }

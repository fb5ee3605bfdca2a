"""`woven predict`."""

from pathlib import Path
from typing import Any

from omegaconf import DictConfig

from woven_jax.cli.common import optional_text, plain
from woven_jax.cli.unused import given, refuse_unused
from woven_jax.errors import InputError
from woven_jax.files.scenes.rigid import write_scene
from woven_jax.observers.engine.settings import load_noise
from woven_jax.prediction import predict

_PASSED_ON = ("engine", "rollouts", "duration", "per_scenario", "pictures", "seed", "workers")
_MJX_ONLY = ("physics.mjx_pairs_per_body", "physics.mjx_contacts_per_body")


def run(config: DictConfig) -> str:
    if config.trials is not None:
        refuse_unused(["per_scenario"], "with trials=")
    if config.engine == "mujoco":
        refuse_unused(_MJX_ONLY, "with engine=mujoco")
    noise = load_noise(_noise(config))
    if noise.is_silent():
        refuse_unused(["noise.onset"], "without noise")
    predictions = predict(
        optional_text(config.trials),
        dict(noise),
        plain(config.physics),
        progress=True,
        **{name: config[name] for name in _PASSED_ON},
    )
    if config.trials is None:
        for scene in predictions.scenes:
            write_scene(scene, Path(config.out) / "scenes" / f"{scene.name}.yaml")
    predictions.save(config.out)

    table = predictions.table()
    summary = table.groupby("scenario", as_index=False).agg(
        trials=("trial", "size"), mean_p_contact=("p_contact", "mean")
    )
    lines = [summary.to_string(index=False, float_format="{:.2f}".format)]
    return "\n".join([*lines, *predictions.notes()])


def _noise(config: DictConfig) -> dict[str, Any]:
    """The command line's `noise.NAME=` changes a file's values as it does the default's."""
    values = plain(config.noise)
    if (path := optional_text(config.noise_file)) is None:
        return values
    if "noise" in given():
        raise InputError("noise and noise_file both choose the noise. Leave one out.")
    changed = {name: value for name, value in values.items() if f"noise.{name}" in given()}
    return dict(load_noise(path)) | changed

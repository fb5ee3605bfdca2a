"""`woven predict`."""

from pathlib import Path

from omegaconf import DictConfig

from woven_jax.cli.common import optional_text, plain
from woven_jax.files.rigid_scenes import write_scene
from woven_jax.prediction import predict

_PASSED_ON = ("engine", "rollouts", "duration", "per_scenario", "pictures", "seed", "workers")


def run(config: DictConfig) -> str:
    predictions = predict(
        optional_text(config.trials),
        optional_text(config.noise_file) or plain(config.noise),
        plain(config.physics),
        progress=True,
        **{name: config[name] for name in _PASSED_ON},
    )
    predictions.save(config.out)
    if config.trials is None:
        for scene in predictions.scenes:
            write_scene(scene, Path(config.out) / "scenes" / f"{scene.name}.yaml")

    table = predictions.table()
    summary = table.groupby("scenario", as_index=False).agg(
        trials=("trial", "size"), mean_p_contact=("p_contact", "mean")
    )
    lines = [
        summary.to_string(index=False, float_format="{:.2f}".format, na_rep=""),
        f"{table['diverged'].sum()} of {table['rollouts'].sum()} rollouts diverged.",
    ]
    if len(lost := table["trial"][table["p_contact"].isna()]):
        lines.append(f"Every rollout diverged, so p_contact is empty, in: {', '.join(lost[:10])}.")
    return "\n".join(lines)

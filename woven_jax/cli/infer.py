"""`woven infer`."""

from pathlib import Path

from omegaconf import DictConfig

from woven_jax.cli.common import optional_text, plain
from woven_jax.cli.simulate import stimulus
from woven_jax.observers.percept import Percept, infer
from woven_jax.observers.viewing import UNKNOWN
from woven_jax.observers.woven import WovenSettings

EXAMPLE_SCENE = "wind"


def run(config: DictConfig) -> str:
    inference = plain(config.inference)
    # Checked now, so that a mistake does not wait for the example to be simulated.
    WovenSettings.load(**inference)
    scene = optional_text(config.scene)
    example = None
    if config.recording is None:
        example = stimulus(config, EXAMPLE_SCENE if scene in (None, UNKNOWN) else str(scene))
    percept = infer(
        example or str(config.recording),
        scene,
        wind_table=optional_text(config.wind.table),
        seed=config.seed,
        workers=config.workers,
        progress=True,
        **inference,
    )
    truth = example.truth if example else {}
    percept.save(Path(config.out) / "posterior.nc")
    percept.save_report(Path(config.out) / "report.html", truth)
    return _summary(percept, truth)


def _summary(percept: Percept, truth: dict[str, float]) -> str:
    table = percept.summary()
    if truth:
        table["simulated"] = table["parameter"].map(truth)
    chains = percept.watching.settings.chains
    advice = "" if "5%" in table else " That is too few for a range: raise inference.chains."
    return (
        f"{table.to_string(index=False, float_format='{:.3g}'.format)}\n"
        f"Scene: {percept.scene.name}. Chains: {chains}. "
        f"Effective draws: {percept.ess:.1f}.{advice}"
    )

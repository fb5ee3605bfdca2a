"""`woven infer`."""

from pathlib import Path
from typing import Any

from omegaconf import DictConfig

from woven_jax.cli.commands.simulate import stimulus
from woven_jax.cli.common import UNRELIABLE, Outcome, optional_text, paths, plain
from woven_jax.cli.unused import refuse_unused
from woven_jax.errors import InputError
from woven_jax.estimation import SETTINGS, Percept, infer
from woven_jax.files.recordings.observations import UNKNOWN
from woven_jax.files.tables import write_table
from woven_jax.measuring.measurement import Measurement

EXAMPLE_SCENE = "wind"
_OF_THE_EXAMPLE = ("cloth", "wind.strength", "frames", "resolution")


def run(config: DictConfig) -> Outcome:
    inference = plain(config.inference)
    # Checked now, so that a mistake does not wait for the example to be simulated.
    name = inference.pop("name")
    SETTINGS[name].load(**inference)
    recording: Any = paths(config.recording)
    scene: Any = paths(config.scene)
    example = None
    if recording is not None:
        refuse_unused(_OF_THE_EXAMPLE, "on a recording, only on the simulated example")
    else:
        refuse_unused(["sensor"], "without a recording")
        if isinstance(scene, list):
            raise InputError("A list of scenes needs recording=[A,B], with one for each.")
        example = stimulus(config, EXAMPLE_SCENE if scene in (None, UNKNOWN) else str(scene))
    result = infer(
        example or recording,
        scene,
        inference=name,
        sensor=None if example else plain(config.sensor),
        wind_table=optional_text(config.wind.table),
        seed=config.seed,
        workers=config.workers,
        progress=True,
        **inference,
    )
    truth = example.truth if example else {}
    result.save(Path(config.out) / "posterior.nc")
    table = result.summary()
    if truth:
        table["simulated"] = table["parameter"].map(truth)
    write_table(table, Path(config.out) / "summary.csv")
    result.save_report(Path(config.out) / "report.html", truth)
    printed = table.to_string(index=False, float_format="{:.3g}".format, na_rep="")
    faulty = isinstance(result, Measurement) and result.faults
    return Outcome(f"{printed}\n{_remarks(result)}", UNRELIABLE if faulty else 0)


def _remarks(result: Measurement | Percept) -> str:
    if isinstance(result, Measurement):
        chains = len(result.runs)
        fit = f"The best fit is {1000 * result.rms:.1f} mm off, and matches {result.matched:.0%}."
        remarks = result.faults or [fit]
    else:
        chains, few = result.observer.settings.chains, "5%" not in result.summary()
        remarks = few * ["That is too few for a range: raise inference.chains."]
        remarks.append("This models a person. For a measurement, use inference=calibrated.")
    facts = f"Scene: {result.scene.name}. Chains: {chains}. Effective draws: {result.ess:.1f}."
    return " ".join([facts, *remarks])

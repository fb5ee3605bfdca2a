"""`woven <command> [overrides]`: load `conf/<command>.yaml` and call the command's `run`."""

import importlib
import os
import sys
from pathlib import Path
from typing import Any, NoReturn

from woven_jax.errors import InputError, SimulationError
from woven_jax.files.output import CONFIG_NAME, run_folder
from woven_jax.paths import CONF

COMMANDS = {
    "simulate": "Simulate a cloth; write a depth recording and a video",
    "infer": "Infer a cloth's stiffness, mass and wind from a recording, with intervals",
    "match": "Choose which test recording matches a target in stiffness or mass",
    "predict": "Predict whether and where two rigid objects touch",
    "calibrate": "Fit an observer's settings to people's answers",
    "replicate": "Run a published study and draw its figures",
    "stimuli": "Write the cloth study's 80 recordings, videos and trial lists",
    "accuracy": "Score one setting of the cloth observer; calibrate sweeps this",
    "download": "Fetch a study's public data",
}
USAGE = "\n".join(
    [
        "usage: woven COMMAND [name=value ...] [-m]\n",
        *(f"  {name:<11}{summary}" for name, summary in COMMANDS.items()),
        "\n`woven COMMAND --help` lists its settings. -m sweeps over comma-separated values.",
    ]
)


def main() -> None:
    command = sys.argv.pop(1) if len(sys.argv) > 1 else "--help"
    if command in ("-h", "--help"):
        print(USAGE)
        return
    if command not in COMMANDS:
        _fail(f"There is no command {command!r}.\n{USAGE}")

    import hydra
    from hydra.errors import HydraException
    from omegaconf.errors import OmegaConfBaseException

    # Hydra then raises its errors, and they are shortened here.
    os.environ["HYDRA_FULL_ERROR"] = "1"
    try:
        hydra.main(str(CONF), command, version_base="1.3")(_job)()
    except (InputError, SimulationError, OSError) as error:
        _fail(str(error))
    except (HydraException, OmegaConfBaseException) as error:
        _fail(_override_message(error, command))
    except KeyboardInterrupt:
        _fail("Interrupted.")


def _job(config: Any) -> None:
    from hydra.core.hydra_config import HydraConfig
    from hydra.types import RunMode
    from omegaconf import OmegaConf

    from woven_jax.cli.common import Common
    from woven_jax.files.plain_data import validated

    hydra = HydraConfig.get()
    command = hydra.job.config_name
    common = validated(Common, {name: config[name] for name in Common.model_fields}, command)
    out = Path(hydra.runtime.output_dir if hydra.mode == RunMode.MULTIRUN else common.out)
    config.out = str(out)
    resolved = OmegaConf.to_yaml(config, resolve=True)
    with run_folder(out, common.overwrite) as staging:
        config.out = str(staging)
        summary = importlib.import_module(f"woven_jax.cli.{command}").run(config)
        (staging / CONFIG_NAME).write_text(resolved, encoding="utf-8")
    print(f"{summary.replace(str(staging), str(out))}\nResults are in {out}")


def _override_message(error: Exception, command: str) -> str:
    cause = (
        str(error).split("\nConfig search path")[0].split("\nTo append")[0].split("\nSee http")[0]
    )
    return (
        f"{cause.strip()}\n`woven {command} --help` lists the settings. "
        "Quote a value that has brackets, commas or = in it: \"out='run (2)'\"."
    )


def _fail(message: str) -> NoReturn:
    print(f"woven: {message}", file=sys.stderr)
    sys.exit(2)

"""`woven <command> [overrides]`: load `conf/<command>.yaml` and call the command's `run`."""

import os
import sys

from woven_jax.cli.failure import fail, short_errors

COMMANDS = {
    "simulate": "Simulate a cloth; write a depth recording and a video",
    "infer": "Infer a cloth's stiffness, mass and wind from a recording, with intervals",
    "match": "Choose which test recording matches a target in stiffness or mass",
    "predict": "Predict whether and where two rigid objects touch",
    "calibrate": "Fit an observer's settings to people's answers",
    "replicate": "Run a published study and draw its figures",
    "prepare": "Compute one part of a study, as a job of a cluster's array",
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
_TRUSTED_TARGETS = ["woven_jax.cli.sweep.RecordSweep"]


def main() -> None:
    command = sys.argv.pop(1) if len(sys.argv) > 1 else "--help"
    if command in ("-h", "--help"):
        print(USAGE)
        return
    if command not in COMMANDS:
        fail(f"There is no command {command!r}.\n{USAGE}")

    _spare_accelerators()
    import hydra

    from woven_jax.cli.job import run_job
    from woven_jax.cli.paths import with_quoted_paths
    from woven_jax.settings.conf import CONF

    sys.argv[1:] = with_quoted_paths(sys.argv[1:])
    # Hydra then raises its errors, and they are shortened here.
    os.environ["HYDRA_FULL_ERROR"] = "1"
    with short_errors(command):
        hydra.main(str(CONF), command, execution_whitelist=_TRUSTED_TARGETS)(run_job)()


def _spare_accelerators() -> None:
    """JAX reads these when it is first imported, here or in a job's own process."""
    # Otherwise the first job of a sweep takes three quarters of a GPU's memory.
    os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
    if "cpu" in (os.environ.get("JAX_PLATFORMS") or "cpu"):
        # Or every stray operation on an array is compiled for the GPU, and copied there and back.
        os.environ.setdefault("JAX_DEFAULT_DEVICE", "cpu")

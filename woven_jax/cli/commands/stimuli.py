"""`woven stimuli`."""

from pathlib import Path

from omegaconf import DictConfig

from woven_jax.cli.commands.simulate import VideoSettings
from woven_jax.cli.studies.cloth import cloth_study
from woven_jax.settings.conf import settings
from woven_jax.studies.cloth.design import STIMULI
from woven_jax.studies.cloth.stimuli import export_stimuli


def run(config: DictConfig) -> str:
    video = settings(VideoSettings, "simulate", {"size": config.video_size}, "video")
    export_stimuli(cloth_study(config), Path(config.out), video.size, config.workers, progress=True)
    return f"Wrote the {len(STIMULI)} stimuli and the trial lists."

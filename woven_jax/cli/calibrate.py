"""`woven calibrate study=...`."""

from omegaconf import DictConfig

from woven_jax.cli.common import study_module


def run(config: DictConfig) -> str:
    return study_module(config).calibrate(config)

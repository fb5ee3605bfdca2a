"""`woven simulate`."""

from pathlib import Path

from omegaconf import DictConfig
from pydantic import Field

from woven_jax.cli.common import optional_text, plain
from woven_jax.cli.unused import refuse_unused
from woven_jax.files.scenes.cloth import load_scene
from woven_jax.geometry.camera import Side
from woven_jax.records import Record
from woven_jax.settings.validation import validated
from woven_jax.simulation import Simulation, simulate


class VideoSettings(Record):
    size: Side | None
    frame_rate: float = Field(ge=1, le=240)


def run(config: DictConfig) -> str:
    video = validated(VideoSettings, plain(config.video), "video")
    if not video.size:
        refuse_unused(["video.frame_rate"], "without a video")
    simulation = stimulus(config, str(config.scene))
    simulation.save(Path(config.out) / "recording.nc")
    if video.size:
        simulation.save_video(Path(config.out) / "video.mp4", video.size, video.frame_rate)
    frames, rows, cols, _ = simulation.vertices.shape
    return f"Simulated {frames} frames of {simulation.scene.name} on {rows} x {cols} vertices."


def stimulus(config: DictConfig, scene: str) -> Simulation:
    if load_scene(scene, optional_text(config.wind.table)).fabric:
        when = "in a scene with a fabric, whose values are set as in +cloth.fabric.bend=1e-4"
        refuse_unused(["cloth.stiffness", "cloth.inverse_mass"], when)
    return simulate(
        scene,
        wind=config.wind.strength,
        wind_table=optional_text(config.wind.table),
        frames=config.frames,
        resolution=config.resolution,
        progress=True,
        **plain(config.cloth),
    )

"""What one run of the study will do: `conf/study/rigid.yaml` with a profile chosen."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import Field, PositiveFloat, model_validator

from woven_jax.errors import InputError
from woven_jax.observers.engine.observer import RolloutSettings
from woven_jax.observers.engine.settings import load_noise, load_physics
from woven_jax.observers.rigid_readout import ReadoutSettings
from woven_jax.observers.rivals.rigid.dynamics import DynamicsSettings
from woven_jax.observers.rivals.rigid.features import SCENE_FEATURES
from woven_jax.records import Record
from woven_jax.rigid.physics import Physics
from woven_jax.settings.conf import settings
from woven_jax.worlds.rigid import Noise, Onset


class RivalSizes(Record):
    examples: int = Field(ge=2, le=100_000)
    videos: int = Field(ge=1, le=100_000)
    held_out: int = Field(ge=2, le=100_000)
    image: int = Field(ge=8, le=1024)
    frame_step: float = Field(ge=0.01, le=1)
    seen_frames: int = Field(ge=1, le=100)
    future_frames: int = Field(ge=1, le=300)
    shuffles: int = Field(ge=1, le=1000)
    dynamics: DynamicsSettings


class Cameras(Record):
    distance: tuple[PositiveFloat, PositiveFloat]
    height: tuple[PositiveFloat, PositiveFloat]


class Profile(Record):
    trials: int | None = Field(ge=4)
    generated: int = Field(ge=2, le=1000)
    rollouts: int = Field(ge=1, le=10_000)
    starts: int = Field(ge=1, le=10_000)
    all: int = Field(ge=0, le=10_000)
    all_but_one: int = Field(ge=0, le=10_000)
    all_but_one_trials: Literal["fit", "every"]
    onsets: tuple[Onset, ...] = Field(min_length=1)
    rivals: RivalSizes


class Study(Record):
    name: Literal["rigid"]
    generated: bool
    ledge_trials: bool
    placements: Path | None
    placement_radius: float | None = Field(ge=0)
    grid: int = Field(ge=2, le=512)
    engine: Literal["mujoco", "mjx"]
    physics: str
    duration: float = Field(ge=0.02, le=60)
    fit_share: float = Field(gt=0, lt=1)
    resamples: int = Field(ge=10, le=100_000)
    scene_features: tuple[str, ...]
    encoders: dict[str, str | None]
    features: dict[str, Path]
    cameras: Cameras
    readout: ReadoutSettings
    search: dict[str, tuple[float, float]]
    profiles: dict[str, Profile]
    source: dict[str, str]

    @model_validator(mode="after")
    def _usable(self) -> Self:
        for name, (low, high) in self.search.items():
            if not 0 < low <= high:
                raise ValueError(f"search.{name} must be [low, high], with low above zero")
            load_noise({name: low})
            load_noise({name: high})
        if not set(self.scene_features) <= set(SCENE_FEATURES):
            raise ValueError(f"scene_features must be among {', '.join(SCENE_FEATURES)}")
        return self


class Plan(Record):
    profile: str
    study: Study
    size: Profile
    physics: Physics
    seed: int
    workers: int | None
    progress: bool
    cached_only: bool = False

    def label(self, task: str | None) -> str | None:
        """For a progress bar; None hides it."""
        return task if self.progress else None

    def rollout_settings(self, noise: Noise) -> RolloutSettings:
        return RolloutSettings(
            noise=noise,
            physics=self.physics,
            engine=self.study.engine,
            rollouts=self.size.rollouts,
            duration=self.study.duration,
        )


def make_plan(
    profile: str, seed: int, workers: int | None, progress: bool, changes: Mapping[str, Any]
) -> Plan:
    study = settings(Study, "study/rigid", changes)
    if profile not in study.profiles:
        raise InputError(f"profile is {profile}, but must be one of {', '.join(study.profiles)}.")
    size, physics = study.profiles[profile], load_physics(study.physics)
    return Plan(
        profile=profile,
        study=study,
        size=size,
        physics=physics,
        seed=seed,
        workers=workers,
        progress=progress,
    )

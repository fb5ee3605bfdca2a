"""What one run of the study will do: `conf/study/rigid.yaml` with a profile chosen."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import Field, model_validator

from woven_jax.errors import InputError
from woven_jax.files.plain_data import settings
from woven_jax.observers.physics_engine import Imagination
from woven_jax.observers.physics_engine_settings import load_noise, load_physics
from woven_jax.records import Record
from woven_jax.worlds.rigid import Noise, Onset


class Profile(Record):
    trials: int | None = Field(ge=4)
    generated: int = Field(ge=2, le=1000)
    rollouts: int = Field(ge=1, le=10_000)
    starts: int = Field(ge=1, le=10_000)
    all: int = Field(ge=0, le=10_000)
    all_but_one: int = Field(ge=0, le=10_000)
    all_but_one_trials: Literal["fit", "every"]
    onsets: tuple[Onset, ...] = Field(min_length=1)


class Study(Record):
    name: Literal["rigid"]
    placements: Path | None
    placement_radius: float = Field(ge=0)
    grid: int = Field(ge=2, le=512)
    physics: str
    duration: float = Field(ge=0.02, le=60)
    fit_share: float = Field(gt=0, lt=1)
    resamples: int = Field(ge=10, le=100_000)
    search: dict[str, tuple[float, float]]
    profiles: dict[str, Profile]
    source: dict[str, str]

    @model_validator(mode="after")
    def _searchable(self) -> Self:
        for name, (low, high) in self.search.items():
            if not 0 < low <= high:
                raise ValueError(f"search.{name} must be [low, high], with low above zero")
            load_noise({name: low})
            load_noise({name: high})
        return self


class Plan(Record):
    study: Study
    size: Profile
    seed: int
    workers: int | None
    progress: bool

    def imagination(self, noise: Noise) -> Imagination:
        return Imagination(
            noise=noise,
            physics=load_physics(self.study.physics),
            engine="mujoco",
            rollouts=self.size.rollouts,
            duration=self.study.duration,
        )


def make_plan(
    profile: str, seed: int, workers: int | None, progress: bool, changes: Mapping[str, Any]
) -> Plan:
    study = settings(Study, "study/rigid", changes)
    if profile not in study.profiles:
        raise InputError(f"profile is {profile}, but must be one of {', '.join(study.profiles)}.")
    size = study.profiles[profile]
    return Plan(study=study, size=size, seed=seed, workers=workers, progress=progress)

"""The study's settings: defaults, then the calibration, then the profile, then the user's own."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal, NamedTuple

from pydantic import Field

from woven_jax.cloth.scene import MAX_FRAMES
from woven_jax.cloth.stage import GridSize
from woven_jax.errors import InputError
from woven_jax.observers.network import NetworkSettings
from woven_jax.observers.woven.matching import MatchingSettings
from woven_jax.observers.woven.observer import WovenSettings
from woven_jax.records import Record
from woven_jax.settings.conf import defaults, settings
from woven_jax.settings.validation import suggestion, validated
from woven_jax.simulation import ClothSettings
from woven_jax.studies.cloth.rivals.jitter import Jitter, Rejection

SECTIONS = ("inference", "matching", "cloth", "study", "rivals")


class CalibrationSettings(Record):
    accuracy: float = Field(gt=0, lt=1)
    tolerance: float = Field(ge=0)
    particles: tuple[Annotated[int, Field(ge=1)], ...] = Field(min_length=1)
    noise: tuple[Annotated[float, Field(gt=0)], ...] = Field(min_length=1)
    chains: int = Field(ge=1)
    sweep: str | None


class Design(Record):
    frames: Annotated[int, Field(ge=1, le=MAX_FRAMES)] | None = None
    participants: int = Field(ge=2, le=10_000)
    iterations: int = Field(ge=1, le=100)
    predictive_participants: int = Field(ge=0)
    resamples: int = Field(ge=0, le=10_000)
    embedding_resamples: int = Field(ge=0, le=10_000)
    mixtures: tuple[Annotated[float, Field(ge=0, le=1)], ...]
    calibration: CalibrationSettings
    downloads: dict[Literal["stiffness", "mass"], str]


class RivalSettings(NetworkSettings):
    models: tuple[Literal["dnn", "motion", "deformation"], ...]
    videos: int = Field(ge=32, le=1_000_000)
    grid: GridSize
    self_collision: bool
    instances: int = Field(ge=1, le=1000)
    readout_videos: int = Field(ge=16)
    jitter: dict[Literal["ramp", "drape", "rotate", "wind"], Jitter]
    rejection: Rejection

    @property
    def network(self) -> NetworkSettings:
        return NetworkSettings(**self.model_dump(include=set(NetworkSettings.model_fields)))


class Study(NamedTuple):
    inference: WovenSettings
    matching: MatchingSettings
    cloth: ClothSettings
    design: Design
    rivals: RivalSettings
    seed: int
    profile: str


def study_settings(profile: str = "laptop", seed: int = 0, **overrides: Mapping[str, Any]) -> Study:
    """`overrides` are sections of `conf/study/cloth.yaml`; a value of None changes nothing."""
    usual = defaults("study/cloth")
    profiles = overrides.get("study", {}).get("profiles") or usual["study"]["profiles"]
    if profile not in profiles:
        raise InputError(
            f"There is no profile {profile!r}.{suggestion(profile, profiles)} "
            f"Choose {', '.join(profiles)}."
        )
    if unknown := set(overrides) - set(SECTIONS):
        raise InputError(f"There is no section {unknown.pop()}. Choose {', '.join(SECTIONS)}.")
    layers = defaults("matching"), profiles[profile], usual, overrides
    inference, matching, cloth, design, rivals = (
        {
            name: value
            for layer in layers
            for name, value in layer.get(section, {}).items()
            if value is not None
        }
        for section in SECTIONS
    )
    if own := sorted({"stiffness", "inverse_mass", "fabric"} & set(cloth)):
        raise InputError(f"cloth.{own[0]} has no effect: each stimulus has its own. Leave it out.")
    del design["name"], design["profiles"]
    return Study(
        WovenSettings.load(**inference),
        validated(MatchingSettings, matching, "matching"),
        settings(ClothSettings, "stimulus", cloth, "cloth"),
        validated(Design, design, "study"),
        validated(RivalSettings, rivals, "rivals"),
        seed,
        profile,
    )

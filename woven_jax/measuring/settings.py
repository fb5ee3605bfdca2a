"""The settings of `inference=calibrated`."""

from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from woven_jax.cloth.scene import Quantity
from woven_jax.cloth.stage import GridSize
from woven_jax.records import Record
from woven_jax.settings.conf import settings

_OF_THE_PAPER = Literal["stiffness", "inverse_mass", "wind"]
_QUANTITIES = Literal[_OF_THE_PAPER, "stretch", "shear", "bend", "density", "friction", "damping"]


class Priors(Record):
    stiffness: Quantity
    inverse_mass: Quantity
    wind: Quantity

    @model_validator(mode="after")
    def _given(self) -> Self:
        if {"unknown", 0} & {self.stiffness, self.inverse_mass} or self.wind == "unknown":
            raise ValueError("each prior must be a number above 0, or [low, high]")
        return self


class CalibratedSettings(Record):
    name: Literal["calibrated"]
    chains: int = Field(ge=1, le=100)
    particles: Annotated[int, Field(ge=8, le=100_000)] | None
    move: Literal["crank_nicolson", "langevin"]
    target_ess: float = Field(ge=0.1, le=0.9)
    grid: GridSize | None
    cloth_pixels: int = Field(ge=8, le=256)
    tick_rate: float = Field(ge=1, le=10_000)
    self_collision: bool | None
    views: int = Field(ge=1, le=500)
    views_per_window: int = Field(ge=1, le=500)
    observations: float = Field(gt=0, le=10_000)
    discrepancy: dict[_QUANTITIES, Annotated[float, Field(gt=0, le=10)]] = Field(min_length=9)
    priors: Priors

    @classmethod
    def load(cls, **overrides: Any) -> Self:
        """`conf/inference/calibrated.yaml`, with some settings replaced."""
        return settings(cls, "inference/calibrated", overrides)

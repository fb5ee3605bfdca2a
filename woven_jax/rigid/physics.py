"""The settings that all rigid scenes share. Their values are in `conf/physics/`."""

from typing import NamedTuple

from pydantic import Field

from woven_jax.records import Record
from woven_jax.rigid.scene import Friction


class Care(NamedTuple):
    """How exactly a rollout is worked out. The fields may be traced."""

    friction_passes: int
    friction_tolerance: float
    deep_overlap: float
    settled_speed: float


class Physics(Record):
    time_step: float = Field(ge=1e-4, le=0.02)
    gravity: float = Field(ge=0, le=100)
    floor_static_friction: Friction
    floor_dynamic_friction: Friction
    floor_bounciness: float = Field(ge=0, le=1)
    bounce_speed: float = Field(ge=0)
    max_spin: float = Field(gt=0)
    gyroscopic: bool
    patch_friction: float = Field(ge=1, le=4)
    grip_speed: float = Field(gt=0)
    ball_drag: float = Field(ge=0, le=100)
    contact_margin: float = Field(ge=0, le=0.5)
    touch_distance: float = Field(ge=0, le=0.5)
    allowed_overlap: float = Field(ge=0, le=0.1)
    recovery_rate: float = Field(gt=0, le=1)
    max_recovery_speed: float = Field(gt=0)
    deep_overlap: float = Field(gt=0)
    impedance: float = Field(ge=0.5, le=0.9999)
    solver_iterations: int = Field(ge=1, le=1000)
    solver_tolerance: float = Field(ge=0)
    friction_passes: int = Field(ge=1, le=50)
    friction_tolerance: float = Field(gt=0)
    noisy_friction_passes: int = Field(ge=1, le=50)
    noisy_friction_tolerance: float = Field(gt=0)
    noisy_deep_overlap: float = Field(gt=0)
    noisy_settled_speed: float = Field(ge=0)
    sleep_speed: float = Field(ge=0)
    collision_speed: float = Field(ge=0)
    drift_step: float = Field(gt=0)
    max_speed: float = Field(gt=0)
    mjx_pairs_per_body: int = Field(ge=1, le=1000)
    mjx_contacts_per_body: int = Field(ge=1, le=1000)

    def frames(self, seconds: float) -> int:
        return round(seconds / self.time_step)

    def care(self, noisy: bool = False) -> Care:
        """Noise swamps small errors, so a noisy rollout may be rougher."""
        if noisy:
            return Care(*(getattr(self, f"noisy_{name}") for name in Care._fields))
        return Care(self.friction_passes, self.friction_tolerance, self.deep_overlap, 0.0)

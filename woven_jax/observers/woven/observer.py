"""Woven: a particle filter that watches depth video through a cloth simulator."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import jax
import numpy as np
from jaxtyping import Array
from numpyro import handlers
from pydantic import Field, model_validator

from woven_jax.cloth.scene import Scene
from woven_jax.cloth.stage import GridSize, Solver
from woven_jax.errors import InputError
from woven_jax.files.recordings.depth.recording import DepthRecording
from woven_jax.files.recordings.loading import Source
from woven_jax.files.recordings.observations import check_content, open_observations
from woven_jax.geometry.camera import stride_for
from woven_jax.inference.chains import Chains, Filter, best_lineage, filter_chains, numbered_chains
from woven_jax.inference.filter import FilterInfo
from woven_jax.inference.guided import guided
from woven_jax.inference.program import Program, step_log_likelihoods
from woven_jax.records import Record
from woven_jax.runtime import compiled
from woven_jax.settings.conf import settings
from woven_jax.worlds.cloth import (
    PARAMETERS,
    Belief,
    ClothWorld,
    Inputs,
    WorldState,
    build_world,
    cloth_program,
)

# Added to a chain's number, this gives one that no other chain has.
_NEW_START = 2**20


class BeliefSettings(Record):
    low: float = Field(ge=0)
    high: float = Field(le=100)
    step: float = Field(gt=0)
    jump: float = Field(gt=0)
    jump_probability: float = Field(gt=0, lt=1)

    @model_validator(mode="after")
    def _ordered(self) -> Self:
        if self.low >= self.high:
            raise ValueError("low must be below high")
        return self


class Beliefs(Record):
    stiffness: BeliefSettings
    inverse_mass: BeliefSettings
    wind: BeliefSettings

    @model_validator(mode="after")
    def _positive(self) -> Self:
        if min(self.stiffness.low, self.inverse_mass.low) <= 0:
            raise ValueError("low must be above 0 for stiffness and inverse_mass")
        return self


class WovenSettings(Record):
    name: Literal["woven"]
    chains: int = Field(ge=1, le=10_000)
    particles: int = Field(ge=1, le=10_000)
    noise: float = Field(ge=1e-3, le=1e9)
    resample_below: float = Field(ge=0, le=1)
    guided_share: float = Field(ge=0, lt=1)
    guided_spread: float = Field(gt=0, le=10)
    grid: GridSize
    image_size: int = Field(ge=8, le=1024)
    tick_rate: float = Field(ge=1, le=10_000)
    max_substeps: Annotated[int, Field(ge=1)] | None
    self_collision: bool
    raised_edges: bool
    memory_mb: float = Field(gt=0)
    beliefs: Beliefs

    @classmethod
    def load(cls, **overrides: Any) -> Self:
        """`conf/inference/woven.yaml`, with some settings replaced."""
        return settings(cls, "inference/woven", overrides)


@dataclass(frozen=True)
class WovenObserver:
    """Its world, set up for one recording."""

    recording: DepthRecording
    scenes: list[Scene]
    frames: int  # up to the last that was observed
    settings: WovenSettings
    world: ClothWorld
    inputs: Inputs
    fields: Array

    @property
    def program(self) -> Program:
        return cloth_program(self.world)

    def filter(
        self,
        seed: int,
        numbers: Sequence[int] = (),
        workers: int | None = None,
        label: str | None = None,
    ) -> FilterInfo:
        """Run the chains with these `numbers`, or all that the settings ask for."""
        chosen, chains = self.settings, numbered_chains(seed, numbers or self.settings.chains)
        guide = self.world, chosen.guided_share, chosen.guided_spread
        program, world = (_guided, guide) if chosen.guided_share else (cloth_program, self.world)
        spec = Filter(program, _summary, chosen.particles, chosen.resample_below)
        clip = world, self.inputs, self.fields
        info = filter_chains(spec, *clip, chains, workers, chosen.memory_mb, label)
        scene = best_lineage(info)["scene"][-1]
        # A chain that by chance began with no particle in that scene watched another: redo it.
        while len(lost := np.flatnonzero((info.summary["scene"][:, 0] != scene).all(1))):
            chains = chains._replace(key=chains.key + np.array([0, _NEW_START], np.uint32))
            again = filter_chains(spec, *clip, Chains(chains.key[lost]), workers, chosen.memory_mb)
            for whole, part in zip(jax.tree.leaves(info), jax.tree.leaves(again), strict=True):
                whole[lost] = part
        return info

    def log_likelihood(self, stiffness: float, inverse_mass: float, wind: float = 3.0) -> float:
        """Of the clip, in its first scene, for parameters that do not drift."""
        values = dict(zip(PARAMETERS, (stiffness, inverse_mass, wind), strict=True))
        steps = _fixed_log_likelihood(
            self.world, self.inputs, self.fields, jax.tree.map(np.float32, values)
        )
        return float(np.sum(steps, dtype=float))


def watch(
    recording: Source,
    scene: Scene | Path | str | None = None,
    wind_table: Path | str | None = None,
    sensor: Mapping[str, Any] | None = None,
    **inference: Any,
) -> WovenObserver:
    """Set up Woven's world for a recording. `inference` overrides `conf/inference/woven.yaml`."""
    chosen = WovenSettings.load(**inference)
    opened, scenes = open_observations(recording, scene, wind_table, sensor)
    if not isinstance(opened, DepthRecording):
        raise InputError("Woven watches depth, not markers. Use inference=calibrated.")
    depth = opened.sampled(stride := stride_for(opened.shape[1:], chosen.image_size))
    check_content(depth, scenes[0])
    frames = 1 + int(np.flatnonzero(~np.isnan(depth).all((1, 2)))[-1])
    small = [one.model_copy(update={"camera": one.pinhole().strided(stride)}) for one in scenes]
    beliefs = {name: Belief(**belief) for name, belief in chosen.beliefs.model_dump().items()}
    solver = Solver(
        chosen.tick_rate,
        max_substeps=chosen.max_substeps or Solver.max_substeps,
        self_collision=chosen.self_collision,
        raised_edges=chosen.raised_edges,
    )
    built = build_world(small, depth[:frames], beliefs, chosen.noise, chosen.grid, solver)
    return WovenObserver(opened, scenes, frames, chosen, *built)


def _guided(guide: tuple[ClothWorld, Array, Array]) -> Program:
    """The three softest stimuli lie in 5% of the prior, which the drift alone seldom finds."""
    world, share, spread = guide
    belief = world.beliefs["stiffness"]
    return guided(
        cloth_program(world),
        lambda state: {"stiffness": belief.rescaled(state.parameters["stiffness"], spread)},
        share,
    )


def _summary(state: WorldState) -> dict[str, Array]:
    return {**state.parameters, "scene": state.scene}


@compiled
def _fixed_log_likelihood(
    world: ClothWorld, inputs: Inputs, fields: Array, values: dict[str, Array]
) -> Array:
    sites = {"scene": 0, **values, **{f"initial_{name}": value for name, value in values.items()}}
    init, step = (handlers.substitute(part, sites) for part in cloth_program(world))
    return step_log_likelihoods(Program(init, step), inputs, fields)

"""Woven's generative model: priors, drift, a choice of scene, cloth physics and depth fields."""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import numpyro
import numpyro.distributions as dist
from jaxtyping import Array, ArrayLike, Bool, Float, Int

from woven_jax.cloth import step as physics
from woven_jax.cloth.scene import Scene
from woven_jax.cloth.stage import ClothState, Drive, Solver, Stage, build_stage
from woven_jax.inference.program import Program
from woven_jax.runtime import to_device
from woven_jax.sensors.depth import Projection, render_depth
from woven_jax.sensors.depth_field import FRAMES_PER_FIELD, depth_field
from woven_jax.worlds.cloth_material import paper_material

PARAMETERS = ("stiffness", "inverse_mass", "wind")
_observed_field = jax.jit(depth_field)
Parameters = dict[str, Float[Array, ""]]


class Belief(NamedTuple):
    """A parameter's uniform prior, and its drift: mostly small steps, at times a jump."""

    low: ArrayLike
    high: ArrayLike
    step: ArrayLike
    jump: ArrayLike
    jump_probability: ArrayLike

    def prior(self) -> dist.Distribution:
        return dist.Uniform(self.low, self.high)

    def drift(self, value: ArrayLike) -> dist.Distribution:
        odds = jnp.array([1 - self.jump_probability, self.jump_probability])
        moves = [
            dist.TruncatedNormal(value, scale, low=self.low, high=self.high)
            for scale in (self.step, self.jump)
        ]
        return dist.MixtureGeneral(dist.Categorical(odds), moves, support=self.prior().support)

    def rescaled(self, value: ArrayLike, spread: ArrayLike) -> dist.Distribution:
        """`value` times a log-normal factor, within the prior's range."""
        low, high = jnp.log(self.low), jnp.log(self.high)
        return dist.TransformedDistribution(
            dist.TruncatedNormal(jnp.log(value), spread, low=low, high=high),
            dist.transforms.ExpTransform(),
        )


class ClothWorld(NamedTuple):
    """The world's arrays, with one stage and one camera for each scene that it may be in."""

    stages: tuple[Stage, ...]
    projections: tuple[Projection, ...]
    beliefs: dict[str, Belief]
    noise: ArrayLike


class Inputs(NamedTuple):
    """One step's four frames: what drives each scene, and which pixels were observed."""

    drives: tuple[Drive, ...]
    observed: Bool[Array, "4 y x"]


class WorldState(NamedTuple):
    parameters: Parameters
    scene: Int[Array, ""]
    cloth: ClothState
    started: Bool[Array, ""]


def cloth_program(world: ClothWorld) -> Program:
    """Sites: `scene`, `initial_<parameter>`, and in each step `<parameter>` and `depth_field`."""

    def init() -> WorldState:
        count = len(world.stages)
        scene = (
            numpyro.sample("scene", dist.Categorical(jnp.full(count, 1 / count)))
            if count > 1
            else 0
        )
        parameters = {
            name: numpyro.sample(f"initial_{name}", world.beliefs[name].prior())
            for name in PARAMETERS
        }
        cloth = jax.tree.map(
            lambda *leaves: jnp.stack(leaves)[scene], *(stage.initial for stage in world.stages)
        )
        return WorldState(parameters, jnp.asarray(scene), cloth, jnp.array(False))

    def step(state: WorldState, inputs: Inputs, field: Float[Array, "y x"] | None) -> WorldState:
        parameters = {}
        for name in PARAMETERS:
            value = state.parameters[name]
            # The first field is predicted from the prior's draw itself.
            parameters[name] = jnp.where(
                state.started, numpyro.sample(name, world.beliefs[name].drift(value)), value
            )
        cloth, vertices = advance(world, state.scene, parameters, state.cloth, inputs.drives)
        predicted = predicted_field(
            vertices, jnp.stack(world.projections)[state.scene], inputs.observed
        )
        pixels = dist.Normal(predicted, world.noise, validate_args=False).mask(
            inputs.observed.any(0)
        )
        numpyro.sample("depth_field", pixels.to_event(2), obs=field)
        return WorldState(parameters, state.scene, cloth, jnp.array(True))

    return Program(init, step)


def advance(
    world: ClothWorld,
    scene: ArrayLike,
    parameters: Parameters,
    cloth: ClothState,
    drives: tuple[Drive, ...],
) -> tuple[ClothState, Float[Array, "frame 3 row col"]]:
    """Run the cloth through the frames of its scene's drive."""

    def run(stage: Stage, drive: Drive) -> tuple[ClothState, Array]:
        material = paper_material(parameters["stiffness"], parameters["inverse_mass"], stage.finish)
        final, (vertices, _) = physics.rollout(stage, drive, material, parameters["wind"], cloth)
        return final, vertices

    return jax.lax.switch(
        scene, [partial(run, *pair) for pair in zip(world.stages, drives, strict=True)]
    )


def predicted_field(
    vertices: Float[Array, "4 3 row col"], projection: Projection, observed: Bool[Array, "4 y x"]
) -> Float[Array, "y x"]:
    shape = observed.shape[1], observed.shape[2]
    depths = jax.lax.map(lambda mesh: render_depth(mesh, projection, shape), vertices)
    # A diverged cloth draws nothing, which must not pass for an empty view.
    return jnp.where(jnp.isfinite(vertices[-1].sum()), depth_field(depths * observed), jnp.nan)


def build_world(
    scenes: Sequence[Scene],
    depth: Float[np.ndarray, "frame y x"],
    beliefs: dict[str, Belief],
    noise: float,
    grid: int | tuple[int, int],
    solver: Solver,
) -> tuple[ClothWorld, Inputs, Float[Array, "step y x"]]:
    """The world, its inputs and the depth fields of a clip in which NaN marks what was not seen.

    The scenes' cameras must have the clip's resolution.
    """
    steps = -(-len(depth) // FRAMES_PER_FIELD)
    frames = steps * FRAMES_PER_FIELD
    padded = np.pad(depth, ((0, frames - len(depth)), (0, 0), (0, 0)), constant_values=np.nan)
    built = [
        build_stage(scene.model_copy(update={"frames": frames}), grid, solver) for scene in scenes
    ]
    stages, drives = zip(*built, strict=True)
    drives, windows = jax.tree.map(
        lambda leaf: np.reshape(np.asarray(leaf), (steps, FRAMES_PER_FIELD, *leaf.shape[1:])),
        (drives, padded),
    )
    world = ClothWorld(
        stages, tuple(jnp.asarray(scene.pinhole().projection) for scene in scenes), beliefs, noise
    )
    fields = np.stack([_observed_field(np.nan_to_num(window)) for window in windows])
    return to_device((world, Inputs(drives, ~np.isnan(windows)), fields))

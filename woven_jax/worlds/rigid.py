"""A rigid scene with the noise of Wang et al. (2024), as NumPyro programs."""

from typing import Annotated, Any, Literal

import jax.numpy as jnp
import numpyro
import numpyro.distributions as dist
from pydantic import Field

from woven_jax.inference.program import Program
from woven_jax.records import Record
from woven_jax.rigid.engines.engine import Array, Engine, State
from woven_jax.rigid.stepping import dynamics
from woven_jax.rigid.stepping.dynamics import Deflection
from woven_jax.rigid.stepping.misperception import Perturbation, perturbed
from woven_jax.rigid.stepping.support import leeway
from woven_jax.worlds.von_mises_fisher import VonMisesFisher

# Above this limit NumPyro's von Mises sampler runs out of float32 digits.
Concentration = Annotated[float, Field(ge=1e-3, le=1e5)]
Spread = Annotated[float, Field(ge=0, le=10)]
Onset = Literal["first_frame", "halfway", "last_seen"]
_SEEN_EXACTLY = {"first_frame": 0.0, "halfway": 0.5, "last_seen": 1.0}
# A body of nearly no mass would leave a push at nearly infinite speed.
LIGHTEST = 0.05
_TINY = 1e-9  # stands for a spread of zero, which has no density


class Noise(Record):
    """The paper's six parameters. A concentration of None means no noise."""

    position_x: Spread  # as a part of the object's width
    position_z: Spread
    rotation_concentration: Concentration | None
    mass: Spread  # as a part of the true mass
    impulse_size: Spread  # as a part of the true impulse
    impulse_concentration: Concentration | None
    onset: Onset

    def parameters(self) -> dict[str, Any]:
        return self.model_dump(exclude={"onset"})

    def start(self, observed: float) -> float:
        """When the noise begins in a scene that is seen for so long."""
        return _SEEN_EXACTLY[self.onset] * observed

    def is_silent(self) -> bool:
        return not any(self.parameters().values())


def misperceive(noise: dict[str, Any], bodies: int, copies: int = 1) -> Perturbation:
    """Perceptual and mass noise, drawn once. `noise` is `Noise.parameters()`, and may be traced."""
    spread = jnp.maximum(jnp.array([noise["position_x"], noise["position_z"]]), _TINY)
    with numpyro.plate("body", bodies):
        offset = numpyro.sample("offset", dist.Normal(0.0, spread).to_event(1))
        turn: Array = jnp.zeros(bodies)
        if (concentration := noise["rotation_concentration"]) is not None:
            turn = numpyro.sample("turn", dist.VonMises(0.0, concentration))
        mass_factor = numpyro.sample("mass_factor", _about_one(noise["mass"], LIGHTEST))
    with numpyro.plate("copy", copies):
        zone_offset = numpyro.sample("zone_offset", dist.Normal(0.0, spread).to_event(1))
    return Perturbation(offset, turn, mass_factor, zone_offset)


def misjudge(noise: dict[str, Any], bodies: int) -> Deflection:
    """Collision noise, drawn for each frame."""
    straight = jnp.array([1.0, 0.0, 0.0])
    with numpyro.plate("body", bodies):
        size = numpyro.sample("impulse_size", _about_one(noise["impulse_size"], 0.0))
        direction: Array = jnp.broadcast_to(straight, (bodies, 3))
        if (concentration := noise["impulse_concentration"]) is not None:
            direction = numpyro.sample("impulse_direction", VonMisesFisher(straight, concentration))
    return Deflection(size, direction)


def rigid_world(engine: Engine, noise: Noise, tracking_error: float) -> Program:
    """The noisy scene from its first frame, watched through each body's centre of mass.

    `step(state, frame, centres)` takes the frame's number and `(body, 3)` centres seen with
    `tracking_error` metres of Gaussian error. With `MjxEngine` it can be traced, as the filter
    needs; with `CEngine` it runs eagerly.
    """
    parameters, bodies, xp = noise.parameters(), len(engine.model.mass), engine.xp
    room = leeway(engine.model, engine.model.pose)

    def init() -> State:
        perturbation = Perturbation(
            *map(xp.asarray, misperceive(parameters, bodies, engine.model.copies))
        )
        return perturbed(engine, dynamics.initial_state(engine), perturbation, room)

    def step(state: State, frame: Array, centres: Array | None) -> State:
        deflection = Deflection(*map(xp.asarray, misjudge(parameters, bodies)))
        state, info = dynamics.step(engine, state, frame, deflection)
        numpyro.deterministic("touching", info.touching)
        seen = dist.Normal(state.pose[:, :3], tracking_error).to_event(2)
        numpyro.sample("centres", seen, obs=centres)
        return state

    return Program(init, step)


def _about_one(spread: Array, least: float) -> dist.Distribution:
    return dist.TruncatedNormal(1.0, jnp.maximum(spread, _TINY), low=least)

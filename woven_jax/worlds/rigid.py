"""A rigid scene with the noise of Wang et al. (2024), as NumPyro programs."""

from collections.abc import Callable
from functools import partial
from typing import Annotated, Any, Literal

import jax.numpy as jnp
import numpy as np
import numpyro
import numpyro.distributions as dist
from pydantic import Field

from woven_jax.inference.program import Program
from woven_jax.records import Record
from woven_jax.rigid.engines.engine import Array, Engine, State
from woven_jax.rigid.stepping import dynamics
from woven_jax.rigid.stepping.dynamics import Deflection
from woven_jax.rigid.stepping.misperception import Perturbation, perturbed
from woven_jax.rigid.stepping.support import Leeway, leeway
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


def perceptual_noise(noise: dict[str, Any], bodies: int, copies: int) -> Callable[[], Perturbation]:
    """The sites that are drawn once. `noise` is `Noise.parameters()`, and may be traced."""
    spread = jnp.maximum(jnp.array([noise["position_x"], noise["position_z"]]), _TINY)
    offset, concentration = dist.Normal(0.0, spread).to_event(1), noise["rotation_concentration"]
    sites = (
        _site("offset", offset, bodies),
        _site("turn", dist.VonMises(0.0, concentration), bodies)
        if concentration is not None
        else partial(np.zeros, bodies),
        _site("mass_factor", _about_one(noise["mass"], LIGHTEST), bodies),
        _site("zone_offset", offset, copies),
    )
    return lambda: Perturbation(*(site() for site in sites))


def collision_noise(noise: dict[str, Any], bodies: int) -> Callable[[], Deflection]:
    """The sites that are drawn in each frame."""
    straight, concentration = np.eye(3)[0], noise["impulse_concentration"]
    size = _site("impulse_size", _about_one(noise["impulse_size"], 0.0), bodies)
    direction = (
        _site("impulse_direction", VonMisesFisher(jnp.asarray(straight), concentration), bodies)
        if concentration is not None
        else partial(np.tile, straight, (bodies, 1))
    )
    return lambda: Deflection(size(), direction())


def rigid_world(
    engine: Engine,
    noise: Noise,
    tracking_error: float | None = None,
    start: tuple[State, Leeway] | None = None,
) -> Program:
    """The noisy scene, from its first frame or from a later `start`.

    `step(state, frame, centres)` takes the frame's number and `(body, 3)` centres of mass, seen
    with `tracking_error` metres of Gaussian error; with no such error, nothing is seen. Each field
    of `StepInfo` is a deterministic site. With `MjxEngine` it can be traced, as the filter needs;
    with `CEngine` it runs eagerly.
    """
    model, xp = engine.model, engine.xp
    state, room = start or (dynamics.initial_state(engine), leeway(model, model.pose))
    misperceive = perceptual_noise(noise.parameters(), len(model.mass), model.copies)
    misjudge = collision_noise(noise.parameters(), len(model.mass))

    def init() -> State:
        return perturbed(engine, state, Perturbation(*map(xp.asarray, misperceive())), room)

    def step(state: State, frame: Array, centres: Array | None) -> State:
        state, info = dynamics.step(engine, state, frame, Deflection(*map(xp.asarray, misjudge())))
        for name, value in zip(info._fields, info, strict=True):
            numpyro.deterministic(name, value)
        if tracking_error is not None:
            seen = dist.Normal(state.pose[:, :3], tracking_error).to_event(2)
            numpyro.sample("centres", seen, obs=centres)
        return state

    return Program(init, step)


def _site(name: str, distribution: dist.Distribution, count: int) -> Callable[[], Array]:
    """Making a distribution takes longer than a step of the C engine, so each is made once."""
    return partial(numpyro.sample, name, distribution.expand((count,)))


def _about_one(spread: Array, least: float) -> dist.Distribution:
    return dist.TruncatedNormal(1.0, jnp.maximum(spread, _TINY), low=least)

"""The program for some recordings of a fabric, with all its arrays."""

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, Self

import jax
import numpy as np
from jaxtyping import Array, Float, PRNGKeyArray
from numpyro import handlers

from woven_jax.cloth.scene import Scene
from woven_jax.errors import InputError
from woven_jax.files.scenes.fabrics import undirected
from woven_jax.inference.fixed import Builder, InitOnly, Latents, Position, Problem, Sites
from woven_jax.inference.gaussian import Gaussian
from woven_jax.inference.tempered import temper
from woven_jax.measuring.settings import CalibratedSettings
from woven_jax.measuring.takes.set_up import Resolution, build_take
from woven_jax.measuring.takes.unknowns import Unknowns
from woven_jax.measuring.takes.views import Views
from woven_jax.runtime import light, to_device
from woven_jax.worlds.fabric_prior import Prior
from woven_jax.worlds.fixed_cloth import FixedWorld, fixed_program
from woven_jax.worlds.simulator_error import Windows
from woven_jax.worlds.take import Take

_PRIOR_DRAWS = 4000
_BATCH = 500  # of positions, so that any number of them compiles once
# Views are so alike that their worth grows only with this power of their number.
_VIEWS_POWER, _FULL_VIEWS = 1 / 3, 30
# No simulation is nearer to real cloth than this share of its size.
_LEAST_ERROR = 0.004


@dataclass(frozen=True)
class Model:
    scenes: tuple[Scene, ...]
    views: tuple[Views, ...]
    settings: CalibratedSettings
    unknowns: Unknowns
    resolutions: tuple[Resolution, ...]
    builder: Builder = Builder(fixed_program)  # noqa: RUF009
    power: float = 1.0  # on the likelihood
    # What a finer simulation revealed: each quantity's log bias, and each window's error in metres.
    biases: Mapping[str, float] | None = None
    errors: tuple[np.ndarray, ...] | None = None
    blurs: Mapping[str, float] | None = None  # see `looseness`

    @cached_property
    def takes(self) -> tuple[Take, ...]:
        parts = self.scenes, self.views, self.unknowns.of_takes, self.resolutions
        return tuple(build_take(*one, self.settings) for one in zip(*parts, strict=True))

    @cached_property
    def windows(self) -> tuple[Windows, ...]:
        return to_device(tuple(self._windows(index) for index in range(len(self.views))))

    @cached_property
    def seen(self) -> tuple[Any, ...]:
        """Each take's views, filled up with empty ones so that their number compiles once."""

        def filled(views: Views) -> Any:
            rows = np.minimum(np.arange(self._slots), len(views.times) - 1)
            seen = jax.tree.map(lambda leaf: leaf[rows], views.seen)
            (seen.points if views.camera else seen)[len(views.times) :] = np.nan
            return seen

        return to_device(tuple(map(filled, self.views)))

    @cached_property
    def problem(self) -> Problem:
        one_step = jax.tree.map(lambda leaf: np.asarray(leaf)[None], (self.windows, self.seen))
        return Problem(self.builder, self._world(self.takes), *to_device(one_step))

    @cached_property
    def priors(self) -> Problem:
        """The problem with only what `init` reads, which compiles once for every grid."""
        empty: Any = dict.fromkeys(Take._fields)
        takes = [
            Take(**empty)._replace(spreads=t.spreads, quantities=t.quantities) for t in self.takes
        ]
        return Problem(self.builder, self._world(tuple(takes)), None, None)

    @cached_property
    def prior_positions(self) -> Float[np.ndarray, "draw unknown"]:
        key = jax.random.key(0)
        positions = np.asarray(_prior_draws(key, self.priors))
        latents = self.latents(positions)
        for name, draws in latents.state.values.items():
            if name in self.unknowns.names and not (draws.ndim == 1 and np.all(draws > 0)):
                raise InputError(f"The prior must draw one {name}, above 0. Truncate the prior.")
        if not np.ptp(latents.log_observed):
            return positions
        run = temper(key, InitOnly(self.priors), _PRIOR_DRAWS, batch=_PRIOR_DRAWS)
        return np.asarray(run.particles.position)

    @cached_property
    def prior(self) -> Gaussian:
        """What the optimiser uses in place of the prior. The sampler uses the prior itself."""
        return Gaussian.of(self.prior_positions.mean(0), np.cov(self.prior_positions.T))

    @cached_property
    def indices(self) -> dict[str, np.ndarray]:
        """Where each site is in a position."""
        parts = _split(self.priors, np.arange(len(self.prior.mean), dtype=self.prior.mean.dtype))
        return {name: np.asarray(part).astype(int) for name, part in parts.items()}

    @property
    def fabric_indices(self) -> np.ndarray:
        """Those of the sites of the fabric's prior."""
        own = (name for name in self.indices if not re.match(r"discrepancy_|take_\d+/", name))
        return np.concatenate([self.indices[name].ravel() for name in own])

    def latents(self, positions: np.ndarray) -> Latents:
        count = len(positions)
        batches = np.resize(positions, (-(-count // _BATCH), _BATCH, positions.shape[1]))
        parts = jax.device_get([_latents(self.priors, batch) for batch in batches])
        return jax.tree.map(lambda *leaves: np.concatenate(leaves)[:count], *parts)

    def unknown_values(self, positions: np.ndarray) -> dict[str, np.ndarray]:
        values = self.latents(positions).state.values
        return {name: values[name] for name in self.unknowns.names}

    def changed(self, **changes: Any) -> Self:
        """A copy that keeps whatever the change leaves true."""
        new = replace(self, **changes)
        kept = ["seen"] + ["takes"] * ("resolutions" not in changes)
        kept += ["prior_positions", "prior", "indices"] * ("builder" not in changes)
        new.__dict__.update({name: self.__dict__[name] for name in kept if name in self.__dict__})
        return new

    def with_prior(self, prior: Prior) -> Self:
        """The unknowns that `prior` returns follow it. The others keep the scene's prior."""
        sample, names = handlers.seed(prior, 0)(), self.unknowns.names
        if not isinstance(sample, Mapping) or set(sample) - set(names):
            raise InputError(
                f"A prior must return a dict of some of the unknowns: {', '.join(names)}."
            )
        return self.changed(builder=Builder(partial(fixed_program, prior=prior)))

    def discrepancy(self, name: str) -> tuple[float, float]:
        """A bias is itself an estimate, so it is not wholly trusted."""
        kind: Any = "wind" if name.startswith("wind") else undirected(name)
        bias = (self.biases or {}).get(name, 0.0)
        return 0.9 * bias, math.hypot(
            self.settings.discrepancy[kind], 0.25 * bias, (self.blurs or {}).get(kind, 0)
        )

    @property
    def _slots(self) -> int:
        return self.settings.views + -self.settings.views % self.settings.views_per_window

    def _windows(self, index: int) -> Windows:
        views, count = self.views[index], len(self.views[index].times)
        share = min(1, count / _FULL_VIEWS) ** _VIEWS_POWER
        worth = self.power * self.settings.observations * share
        filled = (np.arange(self._slots) < count).reshape(-1, self.settings.views_per_window).sum(1)
        revealed = self.errors[index] if self.errors else np.zeros(len(filled))
        error = np.hypot(_LEAST_ERROR * self.scenes[index].cloth.size, revealed)
        times = np.pad(views.times, (0, self._slots - count), "edge")
        return Windows(times, worth * filled / count, error, views.noise)

    def _world(self, takes: tuple[Take, ...]) -> FixedWorld:
        discrepancies = {name: np.array(self.discrepancy(name)) for name in self.unknowns.names}
        return FixedWorld(takes, *to_device((self.unknowns.prior, discrepancies)))


@light
def _prior_draws(key: PRNGKeyArray, priors: Problem) -> Position:
    return jax.vmap(priors.draw)(jax.random.split(key, _PRIOR_DRAWS))


@light
def _latents(priors: Problem, positions: Position) -> Latents:
    return jax.vmap(priors.latents)(positions)


@light
def _split(priors: Problem, position: Array) -> Sites:
    return priors.split(position)

"""The program's residuals and their derivatives, for Gauss-Newton.

Differences are wide, since contact makes a simulation rough on a small scale. They are taken in
each take's conditions, so a new pose or clock, which needs no new simulation, gets none.
"""

from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple, cast

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, PyTree
from scipy.linalg import block_diag

from woven_jax.files.scenes.fabrics import undirected
from woven_jax.inference.fixed import Position, Problem
from woven_jax.inference.gauss_newton import Jacobian, Point, Vector
from woven_jax.measuring.model import Model
from woven_jax.measuring.takes.set_up import meets_props
from woven_jax.parallel import side_by_side, thread_map
from woven_jax.runtime import compiled, light, to_device
from woven_jax.worlds.fixed_cloth import residuals
from woven_jax.worlds.simulator_error import Misfit, Windows, log_likelihood, misfit
from woven_jax.worlds.take import (
    AIR_TERMS,
    VIEWING,
    Conditions,
    Meshes,
    Take,
    Values,
    as_seen,
    simulate_take,
)

_LOG_STEP = 0.1
_SET_UP_STEP, _POSE_STEP = 0.25, 0.04  # of the prior's deviation
_CLOCK_STEP = 0.02  # of sqrt(size / gravity), in seconds for a size in metres
# Steps that change the simulation are this much wider where the cloth meets props.
_IN_CONTACT = 2.5
_SCALING = {"stretch", "shear", "bend", *AIR_TERMS}

Entry = tuple[str, str, int]  # of a take's conditions: the part, the name and the place in it
_DENSITY = "logs", "density", 0


class Look(NamedTuple):
    log_likelihood: Float[Array, ""]
    residuals: Float[Array, "view 3 item"]
    weights: Float[Array, "view item"]
    misfit: Misfit


class Simulated(NamedTuple):
    conditions: Conditions
    path: Meshes


@dataclass
class Residuals:
    """Of the first `horizon` windows of each take, or of all."""

    model: Model
    workers: int | None = None
    horizon: int | None = None
    direction: float = 1.0

    def __post_init__(self) -> None:
        self.windows = []
        for windows in jax.device_get(self.model.windows):
            early = np.arange(len(windows.error)) < (self.horizon or np.inf)
            self.windows.append(windows._replace(observations=early * windows.observations))

    def compile(self, position: Vector) -> None:
        """Each take's simulation and its look at once, ahead of their first use."""
        for index, conditions in enumerate(self.conditions(position)[0]):
            take = self.model.takes[index]
            grid, dtype = take.stage.sheet.grid, self.model.prior.mean.dtype
            path = to_device(np.zeros((len(take.drive.wind), 3, grid.rows, grid.cols), dtype))
            look = partial(self.look, index, Simulated(conditions, path))
            side_by_side(self.workers, partial(self.simulate, index, conditions, -np.inf), look)

    def conditions(self, position: Vector) -> tuple[tuple[Conditions, ...], np.ndarray]:
        """Each take's, and the derivative of them all, end to end."""
        position = position.astype(self.model.prior.mean.dtype)
        return jax.device_get(_conditions(self.model.priors, position))

    def simulate(self, index: int, conditions: Conditions, clock: float | None = None) -> Meshes:
        """As far as the last view needs, if its clock is at most `clock`."""
        windows = self.windows[index]
        times = np.reshape(windows.times, (len(windows.error), -1))[: self.horizon]
        if clock is None:
            clock = float(conditions.set_up.get("clock", 0)) + self._clock_step(index)
        acting = {name: one for name, one in conditions.set_up.items() if name not in VIEWING}
        until = float(times.max()) + clock
        # Without its sensor, so that another camera compiles nothing.
        take = self.model.takes[index]._replace(sensor=cast(Any, None))
        return _simulate(take, conditions._replace(set_up=acting), until)

    def look(self, index: int, simulated: Simulated, clock: float | None = None) -> Look:
        set_up: Any = simulated.conditions.set_up
        viewing = {name: one for name, one in set_up.items() if name in VIEWING}
        chosen = set_up.get("clock", 0) if clock is None else clock
        viewing["clock"] = np.asarray(chosen, self.model.prior.mean.dtype)
        take, seen = self.model.takes[index], self.model.seen[index]
        return jax.device_get(_look(take, simulated.path, viewing, self.windows[index], seen))

    def looks(self, index: int, conditions: Conditions, clocks: np.ndarray) -> list[Look]:
        """At one simulation, by each of several clocks."""
        path = self.simulate(index, conditions, float(clocks.max()))
        return [self.look(index, Simulated(conditions, path), clock) for clock in clocks]

    def at(self, position: Vector, simulations: list[Simulated] | None = None) -> Point:
        simulations = simulations or [
            Simulated(conditions, self.simulate(index, conditions))
            for index, conditions in enumerate(self.conditions(position)[0])
        ]
        looks = [self.look(index, one) for index, one in enumerate(simulations)]
        return Point(
            position,
            sum(float(look.log_likelihood) for look in looks),
            np.concatenate([look.residuals.ravel() for look in looks], dtype=float),
            np.concatenate([np.repeat(look.weights, 3, 0).ravel() for look in looks], dtype=float),
            simulations,
        )

    def jacobian(self, point: Point) -> Jacobian:
        # Sides alternate, so that a kink on one of them does not stall the search.
        self.direction *= -1
        return self.slopes(point, self.direction) @ self.conditions(point.position)[1]

    def slopes(self, point: Point, direction: float) -> Float[np.ndarray, "residual condition"]:
        return block_diag(*(self._slopes(*one, direction) for one in enumerate(point.simulations)))

    def _slopes(self, index: int, base: Simulated, direction: float) -> np.ndarray:
        here, take = self.look(index, base).residuals, self.model.takes[index]
        free = {own for own, name in take.quantities.names if name in self.model.unknowns.names}
        entries = [
            (part, name, place)
            for part, values in base.conditions._asdict().items()
            for name in sorted(values)
            for place in range(values[name].size)
        ]
        varied = [one for one in entries if one[0] == "set_up" or one[1] in free]
        # Scaling every mass and force changes nothing, so density is nudged together with the
        # rest of them. Alone, its difference's error would seem to tell the scale.
        scaling = [one for one in varied if undirected(one[1]) in _SCALING] * (_DENSITY in varied)

        def column(entry: Entry) -> np.ndarray:
            step = direction * self._step(index, entry)
            conditions = base.conditions
            for nudged in [entry, *scaling] if entry == _DENSITY else [entry]:
                conditions = _nudged(conditions, nudged, step)
            path = base.path if entry[1] in VIEWING else self.simulate(index, conditions)
            there = self.look(index, Simulated(conditions, path)).residuals
            return np.nan_to_num(there - here).ravel() / step

        columns = dict(zip(varied, thread_map(column, varied, self.workers), strict=True))
        for entry in scaling:
            columns[_DENSITY] -= columns[entry]
        return np.stack([columns.get(entry, np.zeros(here.size)) for entry in entries], 1)

    def _step(self, index: int, entry: Entry) -> float:
        part, name, place = entry
        wider = _IN_CONTACT if meets_props(self.model.scenes[index]) else 1
        if part == "logs":
            return wider * _LOG_STEP
        if name == "clock":
            return self._clock_step(index)
        spread = float(np.ravel(np.asarray(self.model.takes[index].spreads[name]))[place])
        return spread * (_POSE_STEP if name in VIEWING else wider * _SET_UP_STEP)

    def _clock_step(self, index: int) -> float:
        return _CLOCK_STEP * (self.model.scenes[index].cloth.size / 9.8) ** 0.5


@dataclass
class Linearised:
    """Residuals that are linear in the conditions about one point, and so need no simulation."""

    exact: Residuals
    point: Point
    slopes: Float[np.ndarray, "residual condition"]

    def at(self, position: Vector) -> Point:
        start = [one.conditions for one in self.point.simulations]
        pairs = map(jax.tree.leaves, (self.exact.conditions(position)[0], start))
        # A known quantity may be 0, whose log never changes.
        with np.errstate(invalid="ignore"):
            change = np.concatenate([np.ravel(a - b) for a, b in zip(*pairs, strict=True)])
        moved = self.point.residuals + self.slopes @ np.nan_to_num(change)
        return Point(position, -self.point.weights @ moved**2 / 2, moved, self.point.weights)

    def jacobian(self, point: Point) -> Jacobian:
        return self.slopes @ self.exact.conditions(point.position)[1]


def log_slopes(model: Model, position: np.ndarray) -> np.ndarray:
    """The derivative of the log of each unknown's simulated value."""
    conditions, derivative = Residuals(model).conditions(position)
    rows: dict[str, int] = {}
    start = 0
    for own, quantities in zip(conditions, model.unknowns.of_takes, strict=True):
        shared = dict(quantities.names)
        rows |= {shared[name]: start + place for place, name in enumerate(sorted(own.logs))}
        start += sum(leaf.size for leaf in jax.tree.leaves(own))
    return derivative[[rows[name] for name in model.unknowns.names]]


def _nudged(conditions: Conditions, entry: Entry, step: float) -> Conditions:
    part, name, place = entry
    values = getattr(conditions, part)
    value = np.array(values[name])
    value.flat[place] += step
    return conditions._replace(**{part: values | {name: value}})


_simulate = compiled(simulate_take)


@light
def _conditions(priors: Problem, position: Position) -> tuple[tuple[Conditions, ...], Array]:
    def flat(position: Position) -> tuple[Array, tuple[Conditions, ...]]:
        conditions = priors.latents(position).state.conditions
        return jnp.concatenate([leaf.ravel() for leaf in jax.tree.leaves(conditions)]), conditions

    derivative, conditions = jax.jacfwd(flat, has_aux=True)(position)
    return conditions, derivative


@compiled
def _look(take: Take, path: Meshes, viewing: Values, windows: Windows, seen: PyTree) -> Look:
    found = residuals(take, as_seen(take, path, viewing, jnp.asarray(windows.times)), seen)

    def score(squares: Array) -> tuple[Array, Misfit]:
        fit = misfit(take.sensor, seen, squares, take.size)
        return log_likelihood(windows, fit, take.size), fit

    (value, fit), slope = jax.value_and_grad(score, has_aux=True)(jnp.square(found).sum(1))
    return Look(value, found, -2 * slope, fit)

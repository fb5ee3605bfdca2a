"""Recordings of a fabric, ready for inference."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import jax
import numpy as np
from jaxtyping import Array, Float, PRNGKeyArray
from numpyro import handlers

from woven_jax.cloth.scene import Scene
from woven_jax.cloth.step import differentiable
from woven_jax.errors import InputError
from woven_jax.files.recordings.loading import Source
from woven_jax.files.recordings.observations import open_observations
from woven_jax.files.scenes.fabrics import Ranges
from woven_jax.inference.fixed import Problem
from woven_jax.inference.gauss_newton import precision
from woven_jax.inference.gaussian import Gaussian, whitened
from woven_jax.measuring.fit.least_squares import Residuals, Simulated
from woven_jax.measuring.fit.resolution import coarse
from woven_jax.measuring.fit.search import best_first, find_mode, search, stated_draws
from woven_jax.measuring.model import Model
from woven_jax.measuring.settings import CalibratedSettings
from woven_jax.measuring.takes.hand_path import without_jitter
from woven_jax.measuring.takes.unknowns import unknowns_of
from woven_jax.measuring.takes.views import Views, choose_views
from woven_jax.runtime import compiled
from woven_jax.sensors.residuals import DepthSensor, ImageShape
from woven_jax.worlds.fabric_prior import Prior
from woven_jax.worlds.simulator_error import Misfit
from woven_jax.worlds.take import Conditions, Take, Values, as_seen, simulated_material

MAX_TAKES = 32
_DRAWS_TO_TELL_SCENES = 6
_MOST_SLIDING = 0.09  # as a loss; about a quarter of the cloth's size
SceneSource = Scene | Path | str | None
_as_seen = compiled(as_seen)


@dataclass(frozen=True)
class Fitting:
    base: Model  # on the grid that the search starts from

    @property
    def scene(self) -> Scene:
        """Of the first take."""
        return self.base.scenes[0]

    @property
    def unknowns(self) -> list[str]:
        return self.base.unknowns.names

    @property
    def ranges(self) -> Ranges:
        return self.base.unknowns.ranges

    def with_prior(self, prior: Prior) -> Fitting:
        return Fitting(self.base.with_prior(prior))

    def model(self) -> Any:
        """A NumPyro model that takes no arguments and has a gradient, as `NUTS` needs."""
        point, jacobian = search(self.base, 0, None)
        covariance = np.linalg.inv(precision(point, jacobian, self.base.prior))
        return partial(whitened, with_gradients(self.base), Gaussian.of(point.position, covariance))

    def generate(self, seed: int = 0) -> tuple[dict[str, float], list[np.ndarray]]:
        """The unknowns, drawn from the prior, and each take as its sensor would then record it.

        A take has a frame for each view: `(view, y, x)` of depth, or `(view, xyz, marker)`.
        """
        problem = self.base.problem
        world = problem.world._replace(takes=tuple(map(_ready_to_film, problem.world.takes)))
        values, takes = jax.device_get(
            _generate(jax.random.key(seed), problem._replace(world=world))
        )
        counts = [len(views.times) for views in self.base.views]
        recordings = [take[:count] for take, count in zip(takes, counts, strict=True)]
        return {name: float(values[name]) for name in self.unknowns}, recordings

    def most_probable(self, seed: int = 0) -> dict[str, float]:
        """The simulated cloth's values at the posterior's mode."""
        model, point = find_mode(self.base, seed, None)
        return {
            name: one.item() for name, one in model.unknown_values(point.position[None]).items()
        }

    def replay(
        self, values: Mapping[str, float]
    ) -> tuple[Float[np.ndarray, "view row col 3"], Misfit]:
        """The first take's cloth at each view and its fit, with the set-up as the scene states."""
        every = self.base.unknowns.prior.known | dict(values)
        names, dtype = self.base.unknowns.of_takes[0].names, self.base.prior.mean.dtype
        with np.errstate(divide="ignore"):
            logs: Any = {name: np.log(np.asarray(every[shared], dtype)) for name, shared in names}
        return replay(self.base, 0, Conditions(logs, {}))


def fitting(
    recording: Source | Sequence[Source],
    scene: SceneSource | Sequence[SceneSource] = None,
    wind_table: Path | str | None = None,
    sensor: Mapping[str, Any] | Sequence[Mapping[str, Any]] | None = None,
    **inference: Any,
) -> Fitting:
    """Set up one take, or a list of them. `inference` overrides `conf/inference/calibrated.yaml`.

    A scene, or the sensor's settings or any one of them, is for all takes or a list of one each.
    """
    chosen = CalibratedSettings.load(**inference)
    recordings: Any = recording if isinstance(recording, list | tuple) else [recording]
    if not 1 <= (count := len(recordings)) <= MAX_TAKES:
        raise InputError(f"There are {count} recordings. Give from 1 to {MAX_TAKES}.")
    takes = []
    each = recordings, _for_each("scene", scene, count), _for_each("sensor", sensor, count)
    for index, (source, described, read) in enumerate(zip(*each, strict=True)):
        own = {k: _for_each(f"sensor.{k}", v, count)[index] for k, v in (read or {}).items()}
        opened, scenes = open_observations(source, described, wind_table, own)
        options = [(without_jitter(one), choose_views(opened, one, chosen)) for one in scenes]
        takes.append(max(options, key=partial(_promise, chosen)) if options[1:] else options[0])
    return Fitting(_model(takes, chosen))


def replay(
    model: Model, index: int, conditions: Conditions, times: np.ndarray | None = None
) -> tuple[Float[np.ndarray, "view row col 3"], Misfit]:
    """One take's cloth at `times`, by default those of its views, and how well it fits them."""
    residuals, views = Residuals(model), model.views[index]
    path = residuals.simulate(index, conditions, model.scenes[index].uncertainty.clock)
    fit = residuals.look(index, Simulated(conditions, path)).misfit
    # Nodes may slide, but not so far that they are on another part of the cloth.
    astray = np.any(fit.loss[:, 1:] > _MOST_SLIDING**2 * fit.total[:, 1:], 1, keepdims=True)
    fit = fit._replace(close=fit.close * ~astray)
    wanted = model.windows[index].times if times is None else times
    meshes = np.moveaxis(_as_seen(model.takes[index], path, conditions.set_up, wanted), 1, -1)
    count = len(views.times if times is None else times)
    return np.asarray(meshes[:count]), jax.tree.map(lambda leaf: leaf[: len(views.times), 0], fit)


def with_gradients(model: Model) -> Problem:
    """The problem, at the fixed step count that the prior's stiffest, lightest cloth needs."""
    draws = model.latents(model.prior_positions).state.values
    corner = {name: (np.min if name == "density" else np.max)(one) for name, one in draws.items()}
    takes = []
    for take in model.takes:
        own = {name: corner[shared] for name, shared in take.quantities.names}
        takes.append(take._replace(stage=differentiable(take.stage, simulated_material(take, own))))
    return model.problem._replace(world=model.problem.world._replace(takes=tuple(takes)))


def _ready_to_film(take: Take) -> Take:
    if not isinstance(take.sensor, DepthSensor):
        return take
    width, height = np.add(take.sensor.last_pixel, 1).astype(int).tolist()
    return take._replace(sensor=take.sensor._replace(image=ImageShape(height, width)))


def _for_each(name: str, value: Any, count: int) -> Sequence[Any]:
    if not isinstance(value, list | tuple):
        return [value] * count
    if len(value) != count:
        raise InputError(
            f"{name} lists {len(value)}, for {count} recordings. Give one for all, or one for each."
        )
    return value


def _model(takes: Sequence[tuple[Scene, Views]], chosen: CalibratedSettings) -> Model:
    scenes, views = zip(*takes, strict=True)
    resolutions = tuple(coarse(scene, chosen) for scene in scenes)
    return Model(scenes, views, chosen, unknowns_of(scenes, chosen.priors), resolutions)


def _promise(chosen: CalibratedSettings, take: tuple[Scene, Views]) -> float:
    model = _model([take], chosen)
    scored = best_first(model, stated_draws(model, 0, _DRAWS_TO_TELL_SCENES), None)
    return scored[0][0] if scored else -np.inf


@compiled
def _generate(key: PRNGKeyArray, problem: Problem) -> tuple[Values, list[Array]]:
    init, step = problem.program
    with handlers.trace() as trace, handlers.seed(rng_seed=key):
        state = step(init(), jax.tree.map(lambda leaf: leaf[0], problem.inputs), None)
    return state.values, [
        site["value"] for name, site in trace.items() if name.endswith("recording")
    ]

"""A scene as a take: its stage, and the ways in which the real set-up may differ from it."""

import math
from typing import NamedTuple

import jax
import numpy as np
from jaxtyping import Float
from scipy.spatial.distance import cdist

from woven_jax.cloth.scene import Air, Motion, Scene
from woven_jax.cloth.stage import SLIGHT_LEAST_BEND, GridSize, Solver, build_stage, prop_solids
from woven_jax.geometry.solids import surface
from woven_jax.measuring.settings import CalibratedSettings
from woven_jax.measuring.takes.views import Views
from woven_jax.runtime import light, to_device
from woven_jax.sensors.surface import lattice
from woven_jax.worlds.take import Quantities, Take

_TICK_RATE_SIZE = 2.0  # m
_FRAME_MULTIPLE = 256  # so that clips of similar lengths share their compiled code
_PATH_MODES = 3
_GUST_MODES_A_SECOND, _MOST_GUST_MODES = 2, 10
_EDDY_TIME_MODES, _EDDY_SHAPES = 3, 4
# Multiples of `uncertainty.air`. Porous cloth carries less air, and little is known of what damps
# slow motion, in the air or between the threads.
_AIR_SPREADS = {
    "normal_force": 1.4,
    "added_mass": 2,
    "turning": [2.5, 2.5],
    "linear_drag": 5,
    "viscosity": 5,
}
_RESTING = 0.025  # a cloth this share of its size from a prop starts on it
_gaps = light(lambda solids, points: jax.vmap(surface, (0, None))(solids, points)[0].min(0))


class Resolution(NamedTuple):
    grid: GridSize
    stiffest: float  # stretch over density, in squared snatch speeds
    self_collision: bool
    ticks: int = 2  # in each stored frame


def meets_props(scene: Scene) -> bool:
    """A real fabric then sticks, slips and buckles, which makes its likelihood rough."""
    return bool(scene.fabric and scene.props)


def build_take(
    scene: Scene,
    views: Views,
    quantities: Quantities,
    resolution: Resolution,
    settings: CalibratedSettings,
) -> Take:
    cloth, seconds = scene.cloth, views.times[-1] + scene.uncertainty.clock
    rate = settings.tick_rate * math.sqrt(max(1, _TICK_RATE_SIZE / cloth.size)) / 2
    frames = _FRAME_MULTIPLE * math.ceil((seconds * rate + 2) / _FRAME_MULTIPLE)
    timed = scene.model_copy(update={"frames": frames, "frame_rate": rate})
    stage, drive = build_stage(timed, resolution.grid, Solver(rate * resolution.ticks))
    # A grid that the user chose behaves as in `simulate`. Any other stands in for a fine one,
    # on which the floor would have done nothing.
    stage = stage if settings.grid else stage._replace(least_bend=SLIGHT_LEAST_BEND)
    # The step takes its length from the stage, so a new rate need not mean a new compilation.
    stage = stage._replace(solver=Solver(self_collision=resolution.self_collision))

    grid, ticks = stage.sheet.grid, frames * resolution.ticks
    places = np.indices((grid.rows, grid.cols)).reshape(2, -1) / [[grid.rows - 1], [grid.cols - 1]]
    start_modes = _start_modes(scene, places) * np.asarray(stage.free)[: places.shape[1]]
    phase = np.pi * np.minimum(np.arange(1, ticks + 1) * float(stage.dt) / max(seconds, 1e-3), 1)
    gusts = min(2 + math.ceil(_GUST_MODES_A_SECOND * seconds), _MOST_GUST_MODES)
    waves = np.cos(phase[:, None] * np.arange(max(gusts, 1 + _PATH_MODES)))
    waves = waves.reshape(frames, resolution.ticks, -1)
    moving = np.ptp(np.asarray(drive.pin_targets), axis=(0, 1)).sum(0) > 0

    def on_grid(modes: np.ndarray) -> jax.Array:
        return grid.flat(modes.reshape(len(modes), 3, grid.rows, grid.cols))

    if scene.wind and scene.wind.unknown:
        stage = stage._replace(eddies=on_grid(_eddy_modes(scene, places)))
    take = Take(
        stage=stage,
        drive=drive,
        sensor=views.sensor,
        quantities=quantities,
        size=cloth.size,
        stiffest=resolution.stiffest * float(stage.snatch_speed) ** 2,
        spreads=_spreads(scene, len(start_modes), waves.shape[-1]),
        pivot=scene.pinhole().position if views.camera else cloth.centre,
        extent=np.array(cloth.extent),
        size_modes=on_grid(_size_modes(scene, places)),
        start_modes=on_grid(start_modes),
        path_modes=(1 - waves[..., 1 : 1 + _PATH_MODES]) / 2,
        moving=1.0 * moving,
        gust_modes=waves,
    )
    return to_device(take)


def _spreads(scene: Scene, start_modes: int, gust_modes: int) -> dict:
    unsure = scene.uncertainty
    spreads = {
        "camera_position": np.full(3, unsure.camera_position),
        "camera_angle": np.full(3, unsure.camera_angle),
        "clock": np.array(unsure.clock),
        "size": np.minimum(unsure.size, 0.1 * np.array(scene.cloth.extent)),
        "start": np.full(start_modes, unsure.start * scene.cloth.size),
    }
    if any(pin.motion != Motion() for pin in scene.pins):
        spreads["path"] = np.full((_PATH_MODES, 3), unsure.path / math.sqrt(_PATH_MODES))
    if scene.wind and scene.wind.unknown:
        # Slow changes are the larger, and air seldom rises or sinks fast.
        spreads["gusts"] = unsure.wind * np.outer(1 / (1 + np.arange(gust_modes)), [1, 0.5, 1])
        spreads["eddies"] = np.outer(spreads["gusts"][:_EDDY_TIME_MODES, 0], [0.4] * _EDDY_SHAPES)
    # The fitted law's coefficients are the user's own statement.
    if isinstance(scene.air, Air) and not scene.air.is_vacuum:
        spreads |= {
            name: np.array(unsure.air * np.array(one)) for name, one in _AIR_SPREADS.items()
        }
    return {name: spread for name, spread in spreads.items() if spread.any()}


def _size_modes(scene: Scene, places: np.ndarray) -> Float[np.ndarray, "2 3 vertex"]:
    """The cloth grows away from where it is held."""
    held = [end for pin in scene.pins for end in (pin.at, pin.to or pin.at)]
    across, down = np.mean(held, 0) if held else (0.5, 0.5)
    cloth = scene.cloth
    return np.stack(
        [np.outer(cloth.across, places[1] - across), np.outer(cloth.down, places[0] - down)]
    )


def _eddy_modes(scene: Scene, places: np.ndarray) -> Float[np.ndarray, "mode 3 vertex"]:
    """A draught is stronger on some parts of a cloth than on others."""
    normal = np.cross(scene.cloth.down, scene.cloth.across)
    down, across = np.pi * places
    shapes = np.cos([down, across, 2 * across, 3 * across])
    return shapes[:, None] * normal[:, None] / np.linalg.norm(normal)


def _start_modes(scene: Scene, places: np.ndarray) -> Float[np.ndarray, "mode 3 vertex"]:
    """Lifts and tilts that vanish where the cloth is held or rests; shifts, if nothing pins it."""
    cloth = scene.cloth
    sides = np.array([cloth.down, cloth.across])
    down, across = sides / np.linalg.norm(sides, axis=1, keepdims=True)
    normal, centred = np.cross(down, across), 2 * places - 1
    modes = []
    if (loose := _looseness(scene, places)) is not None:
        modes += [np.outer(normal, loose * shape) for shape in (1, *centred)]
    if not scene.pins:
        modes += [np.outer(axis, np.ones(places.shape[1])) for axis in (down, across)]
        modes.append(np.cross(normal, centred.T @ sides / cloth.size).T)
    return np.reshape(modes, (-1, 3, places.shape[1]))


def _looseness(scene: Scene, places: np.ndarray) -> Float[np.ndarray, " vertex"] | None:
    """Distance to the nearest support, in sizes. None if the cloth lies on one all over."""
    cloth = scene.cloth
    sides = np.array([cloth.down, cloth.across]) / cloth.size
    loose = np.ones(places.shape[1])
    for pin in scene.pins:
        low, high = np.sort([pin.at[::-1], (pin.to or pin.at)[::-1]], axis=0)
        apart = (places.T - np.clip(places.T, low, high)) @ sides
        loose = np.minimum(loose, np.linalg.norm(apart, axis=1))
    if scene.props:
        probes = lattice(21).T @ sides
        solids = prop_solids(scene.props, np.zeros(()), 1.0)
        gaps = np.asarray(_gaps(solids, (cloth.corner + cloth.size * probes).T))
        resting = gaps < _RESTING * cloth.size + (cloth.contact_distance or 0)
        if resting.all():
            return None
        if resting.any():
            loose = np.minimum(loose, cdist(places.T @ sides, probes[resting]).min(1))
    return loose

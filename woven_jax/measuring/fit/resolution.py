"""How finely a take is simulated: to search, to fit, and to check the fit."""

import math
from typing import Any, cast

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array
from scipy.spatial import KDTree

from woven_jax.cloth.scene import Scene
from woven_jax.cloth.sheet import by_direction
from woven_jax.cloth.step import stable_substeps
from woven_jax.inference.gauss_newton import Point
from woven_jax.measuring.fit.least_squares import Simulated
from woven_jax.measuring.model import Model
from woven_jax.measuring.settings import CalibratedSettings
from woven_jax.measuring.takes.set_up import Resolution
from woven_jax.runtime import light
from woven_jax.worlds.take import Meshes, Take, Values, simulated_material

# Few sizes, so that few compile. Each has half the error of the one before.
GRIDS = 19, 27, 38, 53, 75
_LAYERED = 0.02
_CELLS_IN_A_BENDING_LENGTH = 2.6
# Vertices x substeps in one simulation. A take that needs more gets a coarser grid, and the check
# on a finer one then widens its intervals.
_MOST_WORK, _CONTACT = 1.4e7, 2.4
# Hanging, the paper's cloth shows its stiffness in its stretch, and gains less from a fine grid.
_HANGING = 2
# A cloth's own weight stretches it 0.3%, 0.1% and 0.02% at these.
_TO_SEARCH, _TO_FIT, _TO_CHECK = 100.0, 300.0, 1400.0


def coarse(scene: Scene, chosen: CalibratedSettings) -> Resolution:
    # The paper's stiffness ties stretch to bend, so there every value of it shows.
    stiffest = (_TO_FIT if chosen.grid else _TO_SEARCH) if scene.fabric else _TO_CHECK
    return Resolution(chosen.grid or GRIDS[0], stiffest, bool(chosen.self_collision))


def resolving(model: Model, point: Point) -> tuple[Resolution, ...]:
    return tuple(_resolving(model, *one) for one in enumerate(point.simulations))


def finer(resolution: Resolution) -> Resolution:
    """With half the error in space, which is of second order, and in time, which is of first."""
    sides = np.ravel(resolution.grid).tolist()
    more: Any = tuple(1 + math.ceil(math.sqrt(2) * (side - 1)) for side in sides)
    grid = more if more[1:] else more[0]
    return resolution._replace(grid=grid, stiffest=_TO_CHECK, ticks=2 * resolution.ticks)


def _resolving(model: Model, index: int, simulated: Simulated) -> Resolution:
    scene, take, now = model.scenes[index], model.takes[index], model.resolutions[index]
    end = model.views[index].times[-1] + float(simulated.conditions.set_up.get("clock", 0))
    if model.settings.self_collision is None and scene.fabric and not now.self_collision:
        now = now._replace(self_collision=_layers_meet(take, simulated.path, end))
    if model.settings.grid:
        return now
    stiffest, grid = max(now.stiffest, _TO_FIT), cast(int, now.grid)
    firmer = take._replace(stiffest=take.stiffest * (stiffest / now.stiffest))
    length, _, substeps = jax.device_get(needs(firmer, simulated.conditions.logs))
    work = end / float(take.stage.dt) * substeps * take.stage.sheet.grid.size
    work *= _CONTACT if scene.props else 1 if scene.fabric else _HANGING
    wanted = 1 + _CELLS_IN_A_BENDING_LENGTH * scene.cloth.size / length
    affordable = [one for one in GRIDS if work * (one / grid) ** 3 <= _MOST_WORK]
    enough = next((one for one in affordable if one >= wanted), max(affordable, default=0))
    # The coarsest grid is good enough only for a real fabric that touches nothing.
    least = 0 if scene.fabric and not scene.props else GRIDS[1]
    return now._replace(grid=max(enough, grid, least), stiffest=stiffest)


def _layers_meet(take: Take, path: Meshes, end: float) -> bool:
    """Whether, on average, many vertices are next to a part of the cloth that is not their own."""
    frames = np.linspace(0, min(end / float(take.frame_length), len(path) - 1), 12).astype(int)
    places, shares = np.indices(path.shape[2:]).reshape(2, -1).T, []
    for mesh in np.nan_to_num(np.asarray(path)[frames.clip(0)]):
        pairs = KDTree(mesh.reshape(3, -1).T).query_pairs(
            0.7 * float(take.stage.sheet.spacing), output_type="ndarray"
        )
        distant = np.abs(places[pairs[:, 0]] - places[pairs[:, 1]]).sum(1) > 3
        shares.append(len(np.unique(pairs[distant])) / len(places))
    return bool(np.mean(shares) > _LAYERED)


@light
def needs(take: Take, logs: Values) -> tuple[Array, Array, Array]:
    """The shorter bending length, the weight per area, and the substeps in a tick."""
    material = simulated_material(take, jax.tree.map(jnp.exp, logs))
    bend = jnp.minimum(*by_direction(material.bend, material.bend_ratio))
    weight = material.density * jnp.maximum(jnp.linalg.norm(take.stage.gravity), 1)
    return jnp.cbrt(bend / weight) + 1e-6, weight, stable_substeps(take.stage, material)

"""Scenes padded to a few sizes, since a step is compiled anew for each size of its arrays.

A body that pads a scene has no geoms, no weight and no speed, and its box is far from all others.
"""

import numpy as np

from woven_jax.rigid.building.bounds import Box
from woven_jax.rigid.building.model import Impulse, Model

_FEWEST_BODIES = 6
_FEWEST_GEOMS = 32
_FEWEST_OBSTACLES = 16
_FEWEST_MEMBERS = 16
_FEWEST_PUSHES = 2
_ASIDE = 1e6  # metres
_NO_PUSH = Impulse(-1, 0, np.zeros(3), np.zeros(3))


def room_for(count: int, fewest: int) -> int:
    """`fewest`, doubled as often as `count` needs."""
    return fewest << (max(count - 1, 0) // fewest).bit_length()


def extended(array: np.ndarray, rows: int, fill: object = 0) -> np.ndarray:
    extra = np.full((rows - len(array), *array.shape[1:]), fill, array.dtype)
    return np.concatenate([array, extra])


def padded(model: Model) -> Model:
    """For MJX, of one copy. Its `scene`, `mujoco` and `bodies` stay as they are."""
    count, pairs = room_for(len(model.mass), _FEWEST_BODIES), model.pairs
    aside = np.outer(np.arange(1, count - len(model.mass) + 1), [0, _ASIDE, 0])
    boxes = Box(
        np.concatenate([model.boxes.centre, aside]),
        extended(model.boxes.axes, count, np.eye(3)),
        extended(model.boxes.half, count),
        extended(model.boxes.rounding, count),
    )
    obstacles = room_for(len(model.obstacles.centre), _FEWEST_OBSTACLES)
    members = room_for(len(pairs.column), _FEWEST_MEMBERS)
    columns, pushes = members * (members + 1) // 2, len(model.pushes)
    return model._replace(
        pose=extended(model.pose, count, [0, 0, 0, 1, 0, 0, 0]),
        mass=extended(model.mass, count, 1),
        inertia=extended(model.inertia, count, 1),
        drag=extended(model.drag, count),
        speed_scale=extended(model.speed_scale, count),
        sweep=extended(model.sweep, count),
        precesses=extended(model.precesses, count),
        boxes=boxes,
        obstacles=Box(*(np.resize(part, (obstacles, *part.shape[1:])) for part in model.obstacles)),
        falling=extended(model.falling, count),
        pushes=model.pushes + [_NO_PUSH] * (room_for(pushes, _FEWEST_PUSHES) - pushes),
        geom_member=extended(model.geom_member, room_for(model.mujoco.ngeom + 1, _FEWEST_GEOMS)),
        pairs=pairs._replace(
            column=np.pad(pairs.column, (0, members - len(pairs.column))),
            material=extended(pairs.material.T, 2 * columns).T,
            bodies=extended(pairs.bodies.T, columns, -1).T,
            of_objects=extended(pairs.of_objects, columns),
            is_goal=extended(pairs.is_goal, columns),
        ),
    )

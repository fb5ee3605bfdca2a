"""How each object of a scene moves, without noise."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from jaxtyping import Float
from scipy.spatial.transform import Rotation

from woven_jax.errors import SimulationError
from woven_jax.rigid import shapes
from woven_jax.rigid.building.model import build_model, object_rotation
from woven_jax.rigid.engines.c_engine import CEngine
from woven_jax.rigid.physics import Physics
from woven_jax.rigid.scene import Scene
from woven_jax.rigid.stepping import dynamics


class Motion(NamedTuple):
    """Of each object, in the order of the scene and along the world's axes."""

    position: Float[np.ndarray, "frame object 3"]  # of its centre
    rotation: Float[np.ndarray, "frame object 3 3"]
    velocity: Float[np.ndarray, "frame object 3"]
    spin: Float[np.ndarray, "frame object 3"]


def film(scene: Scene, physics: Physics, times: Sequence[float]) -> Motion:
    """The scene without noise, at these times."""
    model, frames = build_model(scene, physics), [physics.frames(time) for time in times]
    engine = CEngine(model)
    states = [dynamics.initial_state(engine)]
    for frame in range(max(frames)):
        state, info = dynamics.step(engine, states[-1], frame)
        if info.diverged[0]:
            raise SimulationError(
                f"Trial {scene.name} diverged in frame {frame}, so it cannot be shown. Check its "
                "pushes against its masses, or lower the physics' time_step."
            )
        states.append(state)
    pose, speed = (np.array([states[frame][part] for frame in frames]) for part in (0, 1))

    turns = np.array([object_rotation(item) for item in scene.objects])
    centres = [
        item.position + turn @ shapes.moments(item.shape, item.scale).centre
        for item, turn in zip(scene.objects, turns, strict=True)
    ]
    position, rotation = (np.repeat([start], len(frames), axis=0) for start in (centres, turns))
    velocity, spin = np.zeros_like(position), np.zeros_like(position)
    for number, body in enumerate(model.bodies):
        axes = Rotation.from_quat(pose[:, number, 3:], scalar_first=True).as_matrix()
        turned = axes @ body.axes.T
        for index in body.objects:
            arm = turned @ (centres[index] - body.position)
            position[:, index] = pose[:, number, :3] + arm
            rotation[:, index] = turned @ turns[index]
            spin[:, index] = np.einsum("fij,fj->fi", axes, speed[:, number, 3:])
            velocity[:, index] = speed[:, number, :3] + np.cross(spin[:, index], arm)
    return Motion(position, rotation, velocity, spin)

"""Random variations of the paper's scenes, and the faults for which a video is thrown away."""

from typing import Annotated

import jax
import numpy as np
from pydantic import Field
from scipy.spatial.transform import Rotation

from woven_jax.cloth.scene import Scene
from woven_jax.cloth.stage import prop_solids
from woven_jax.geometry.solids import Solid, surface
from woven_jax.records import Record
from woven_jax.runtime import compiled
from woven_jax.simulation import Simulation

_FRAMES_BETWEEN_CHECKS = 5

Reach = Annotated[float, Field(ge=0)]


class Jitter(Record):
    """Each change is uniform between minus and plus its value."""

    shift: Reach = 0  # m, of the cloth along x and z
    turn: Reach = 0  # degrees, of the cloth about the vertical
    start: Reach = 0  # s, of a prop's swing
    phase: Reach = 0  # degrees, of the gusts
    gust_above: Reach = 0
    heading: Reach = 0  # degrees, of the free box


class Rejection(Record):
    least_in_view: float = Field(ge=0, le=1)
    deepest_penetration: float = Field(gt=0)


def jittered(scene: Scene, jitter: Jitter, random: np.random.Generator) -> Scene:
    def change(reach: float) -> float:
        return random.uniform(-reach, reach)

    data, cloth = scene.model_dump(), scene.cloth
    across, down = _turned([cloth.across, cloth.down], change(jitter.turn))
    centre = cloth.centre + np.array([change(jitter.shift), 0, change(jitter.shift)])
    edges = {"corner": centre - (across + down) / 2, "across": across, "down": down}
    data["cloth"] |= {name: vector.tolist() for name, vector in edges.items()}
    for prop in data["props"]:
        if swing := prop["motion"]["swing"]:
            swing["start"] = max(swing["start"] + change(jitter.start), 0)
    if gusts := data["wind"] and data["wind"]["gusts"]:
        gusts["phase"] += change(jitter.phase)
        gusts["gust_above"] = np.clip(gusts["gust_above"] + change(jitter.gust_above), -1, 1)
    if box := data["free_box"]:
        box["velocity"] = _turned(box["velocity"], change(jitter.heading)).tolist()
    return Scene.model_validate(data)


def fault(video: Simulation, limits: Rejection) -> str | None:
    """Why the video is unfit to train on, if it is."""
    scene, camera = video.scene, video.scene.pinhole()
    frames = np.arange(0, len(video.vertices), _FRAMES_BETWEEN_CHECKS)
    points = video.vertices[frames].reshape(len(frames), -1, 3).swapaxes(1, 2)
    u, v, distance = (camera.projection[:, :3] @ points + camera.projection[:, 3:]).swapaxes(0, 1)
    seen = (u > 0) & (u < camera.width * distance) & (v > 0) & (v < camera.height * distance)
    if seen.mean(1).min() < limits.least_in_view:
        return "out_of_view"
    props = prop_solids(scene.props, frames / scene.frame_rate, 1.0)
    if scene.props and _least_distance(props, points) < -limits.deepest_penetration:
        return "penetration"
    return None


def _turned(vectors: object, degrees: float) -> np.ndarray:
    return Rotation.from_euler("y", degrees, degrees=True).apply(np.array(vectors))


@compiled
def _least_distance(props: Solid, points: jax.Array) -> jax.Array:
    return jax.vmap(jax.vmap(surface, (0, None)))(props, points)[0].min()

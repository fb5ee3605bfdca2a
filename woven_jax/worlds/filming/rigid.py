"""What can be seen of a scene: the shapes, and how they move."""

import hashlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np
from jaxtyping import Float, UInt8
from scipy.spatial import ConvexHull

from woven_jax.rigid import shapes
from woven_jax.rigid.scene import Object, Scene
from woven_jax.rigid.stepping.motion import Motion
from woven_jax.sensors.ray_casting import Part, render

_TARGET, _ZONE, _MOVING, _FIXED = (225, 40, 35), (250, 215, 50), (70, 130, 210), (135, 125, 115)
_VISIBLE = {"name", "shape", "position", "rotation", "scale", "kinematic"}


@dataclass(frozen=True, eq=False)
class Clip:
    scene: Scene  # its appearance alone
    motion: Motion

    @property
    def name(self) -> str:
        return self.scene.name

    @cached_property
    def digest(self) -> str:
        parts = [self.scene.model_dump_json().encode(), *(part.tobytes() for part in self.motion)]
        return hashlib.sha256(b"".join(parts)).hexdigest()

    def images(self, size: int = 224) -> UInt8[np.ndarray, "frame y x 3"]:
        """Through the scene's camera, with the target red and the zone yellow."""
        scene, (centres, turns, *_) = self.scene, self.motion
        still = (centres == centres[0]).all((0, 2)) & (turns == turns[0]).all((0, 2, 3))
        fixed = list(_parts(scene, centres[0], turns[0], still))
        frames = (list(_parts(scene, c, t, ~still)) for c, t in zip(centres, turns, strict=True))
        return render(scene.camera.pinhole(size), fixed, frames)


def appearance(scene: Scene, shown: Sequence[int]) -> Scene:
    """These objects, without what no one can see: masses, materials, welds and pushes."""
    objects = (Object(**scene.objects[index].model_dump(include=_VISIBLE)) for index in shown)
    return scene.model_copy(update={"objects": tuple(objects), "pushes": ()})


def _parts(
    scene: Scene, centres: np.ndarray, turns: np.ndarray, chosen: np.ndarray
) -> Iterator[Part]:
    for index in np.flatnonzero(chosen):
        item, turn = scene.objects[index], turns[index]
        pivot = centres[index] - turn @ shapes.moments(item.shape, item.scale).centre
        cued = {scene.target: _TARGET, scene.zone: _ZONE}
        colour = np.array(cued.get(item.name, _FIXED if item.kinematic else _MOVING))
        for corners, planes in _unit_parts(item.shape):
            normals = (planes[:, :3] / item.scale) @ turn.T
            levels = normals @ pivot - planes[:, 3]
            yield Part(pivot + (corners * item.scale) @ turn.T, normals, levels, colour)


@cache
def _unit_parts(shape: str) -> list[tuple[shapes.Points, Float[np.ndarray, "face 4"]]]:
    outlines = shapes.outlines(shape, (1, 1, 1))
    return [(c, np.unique(ConvexHull(c).equations.round(6), axis=0)) for c in outlines]

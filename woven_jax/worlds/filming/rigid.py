"""What can be seen of a scene: the shapes, and how they move."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from jaxtyping import UInt8

from woven_jax.rigid.scene import Object, Scene
from woven_jax.rigid.stepping.motion import Motion
from woven_jax.sensors.ray_casting import render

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
        return render(self.scene, self.motion.position, self.motion.rotation, size)


def appearance(scene: Scene, shown: Sequence[int]) -> Scene:
    """These objects, without what no one can see: masses, materials, welds and pushes."""
    objects = (Object(**scene.objects[index].model_dump(include=_VISIBLE)) for index in shown)
    return scene.model_copy(update={"objects": tuple(objects), "pushes": ()})

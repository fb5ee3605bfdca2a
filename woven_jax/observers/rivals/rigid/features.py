"""Features for a readout: of the objects in the last frame seen, or from a file."""

from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path

import numpy as np
from jaxtyping import Float

from woven_jax.files.rigid_features import read_features, rows_for
from woven_jax.observers.rigid_interface import Training
from woven_jax.observers.rigid_readout import Features
from woven_jax.rigid import shapes
from woven_jax.worlds.filming.rigid import Clip

ByObject = Float[np.ndarray, "object feature"]
_OUT_OF_VIEW = 2.0  # the image's sides are at 1


def _position(clip: Clip) -> ByObject:
    """In the world, and in the image, whose cells "where" asks for."""
    centres = clip.motion.position[-1]
    seen = np.nan_to_num(2 * clip.scene.camera.pinhole().project(centres)[:, :2])
    return np.hstack([centres, seen.clip(-_OUT_OF_VIEW, _OUT_OF_VIEW)])


def _rotation(clip: Clip) -> ByObject:
    return clip.motion.rotation[-1].reshape(-1, 9)


def _size(clip: Clip) -> ByObject:
    return np.array([_unit_size(item.shape) * item.scale for item in clip.scene.objects])


def _shape(clip: Clip) -> ByObject:
    return np.array([[o.shape == name for name in shapes.SHAPES] for o in clip.scene.objects])


def _velocity(clip: Clip) -> ByObject:
    vectors = clip.motion.velocity[-1], clip.motion.spin[-1]
    return np.column_stack([*vectors, *np.linalg.norm(vectors, axis=-1)])


SCENE_FEATURES: dict[str, tuple[Callable[[Clip], ByObject], ...]] = {
    "position": (_position,),
    "rotation": (_rotation,),
    "size": (_size,),
    "shape": (_shape,),
    "velocity": (_velocity,),
    "combined": (_position, _rotation, _size, _shape, _velocity),
}


def scene_features(kind: str) -> Features:
    @cache
    def row(clip: Clip) -> Float[np.ndarray, " feature"]:
        values = np.hstack([feature(clip) for feature in SCENE_FEATURES[kind]]).astype(float)
        # Standardising would magnify the solver's tiny errors, which no one can see.
        return _in_slots(clip, values).round(3)

    return lambda _, clips: np.array([row(clip) for clip in clips])


def stored_features(path: Path | str) -> Features:
    """The features that a model run elsewhere left in a file."""
    stored = read_features(path)

    def features(training: Training, clips: Sequence[Clip]) -> np.ndarray:
        trained_on = {example.clip.scene.scenario for example in training.examples}
        return rows_for(stored, [clip.name for clip in clips], trained_on)

    return features


def _in_slots(clip: Clip, values: ByObject) -> Float[np.ndarray, " feature"]:
    """The target and the zone, then the nearest, farthest and mean of what else can move."""
    scene, centres = clip.scene, clip.motion.position[-1]
    target, zone = scene.index(scene.target), scene.index(scene.zone)
    order = np.linalg.norm(centres - centres[target], axis=1).argsort(kind="stable")
    others = [i for i in order if i not in (target, zone) and not scene.objects[i].kinematic]
    rest = values[others] if others else 0 * values[:1]
    return np.concatenate([values[target], values[zone], rest[0], rest[-1], rest.mean(axis=0)])


@cache
def _unit_size(shape: str) -> Float[np.ndarray, "3"]:
    return shapes.extents(shape, (1, 1, 1))

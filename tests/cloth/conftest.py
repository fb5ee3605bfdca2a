import numpy as np
import pytest

from woven_jax.cloth.scene import Scene
from woven_jax.cloth.sheet import Material
from woven_jax.cloth.stage import Solver, build_stage
from woven_jax.cloth.step import rollout
from woven_jax.runtime import compiled

CAMERA = {
    "width": 48, "height": 48, "fx": 50, "fy": 50, "cx": 23.5, "cy": 23.5,
    "world_to_camera": [[1, 0, 0, 0], [0, -1, 0, 0], [0, 0, -1, 3]],
}  # fmt: skip
FLAT = {"corner": [0, 0, 0], "across": [0.5, 0, 0], "down": [0, 0, 0.5], "contact_distance": 0.02}
VACUUM = {"drag": 0, "pressure": 0, "viscous": 0}
_rollout = compiled(rollout)


@pytest.fixture(scope="session")
def make_scene():
    """A square of cloth in a vacuum, with any part replaced."""

    def make(cloth=(), **parts):
        plain = {"name": "test", "frames": 60, "frame_rate": 60, "air": VACUUM, "camera": CAMERA}
        return Scene(**{**plain, "cloth": {**FLAT, **dict(cloth)}, **parts})

    return make


@pytest.fixture(scope="session")
def run():
    """Vertices (frame, row, col, xyz), the free box by frame, and the final state."""

    def run(scene, grid=9, solver=None, wind=0.0, **moduli):
        stage, drive = build_stage(scene, grid, solver or Solver())
        moduli = {"stretch": 200.0, "shear": 10.0, "bend": 1e-4, "density": 0.2, **moduli}
        final, (vertices, box) = _rollout(
            stage, drive, Material(**moduli, **stage.finish._asdict()), wind
        )
        return np.moveaxis(np.asarray(vertices), 1, -1), box, final

    return run

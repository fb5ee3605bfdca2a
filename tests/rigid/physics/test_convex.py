"""The contacts that MJX is given, against geometry and against the C engine's."""

import dataclasses
from itertools import product

import jax
import mujoco
import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from woven_jax.observers.engine.settings import load_physics
from woven_jax.rigid.building.model import build_model
from woven_jax.rigid.engines.mjx_collider import Collider

SHAPES = ["cube", "cone", "cylinder", "sphere", "torus"]


@jax.jit
def _collide(collider, position, axes):
    return collider(position, axes.reshape(-1, 3, 3))


@pytest.fixture(scope="module")
def nearest(scene_of):
    """With bodies of `SHAPES` at these poses and the rest far off: our contacts and MuJoCo's.

    The third result is the orientation in which the cube is upright.
    """
    objects = [
        {"shape": shape, "position": (5 * i, 20, 0), "scale": (0.4,) * 3}
        for i, shape in enumerate(SHAPES)
    ]
    model = build_model(scene_of(*objects), load_physics("unity"))
    m, d = model.mujoco, mujoco.MjData(model.mujoco)
    collider = Collider.of(model)

    def theirs(poses):
        d.qpos[:] = model.pose.ravel()
        for shape, pose in poses.items():
            d.qpos.reshape(-1, 7)[SHAPES.index(shape)] = pose
        mujoco.mj_fwdPosition(m, d)
        return d.contact.dist.min(initial=np.inf)

    def ours(poses):
        theirs(poses)
        found = jax.device_get(_collide(collider, d.xpos, d.xmat).points)
        return jax.tree.map(lambda part: part[found.gap < 1], found)

    return ours, theirs, model.pose[0, 3:]


@pytest.mark.parametrize("gap", [0.015, -0.004])
def test_a_cube_over_the_floor_has_a_contact_under_each_corner(nearest, gap):
    found = nearest[0]({"cube": (0, 0.2 + gap, 0, *nearest[2])})
    assert found.gap == pytest.approx([gap] * 4, abs=1e-6)
    assert abs(found.point) == pytest.approx(np.tile([0.2, abs(gap) / 2, 0.2], (4, 1)), abs=1e-6)
    assert len(np.unique(found.point, axis=0)) == 4


@pytest.mark.parametrize(
    "pair",
    [("cube", "cone"), ("cone", "cylinder"), *product(SHAPES[:4], ["torus"]), ("sphere", "cube")],
)
def test_the_least_gap_is_the_c_engines(nearest, pair):
    (ours, theirs, _), rng = nearest, np.random.default_rng(0)
    for _ in range(20):
        first, second = Rotation.random(2, rng=rng).as_quat(scalar_first=True)
        for distance in np.arange(0.7, 0, -0.004):
            poses = {pair[0]: (0, 2, 0, *first), pair[1]: (distance, 2, 0, *second)}
            if (gap := theirs(poses)) < 0.01:
                break
        assert ours(poses).gap.min(initial=np.inf) == pytest.approx(gap, abs=1e-3)


@pytest.mark.parametrize("setting", ["mjx_pairs_per_body", "mjx_contacts_per_body"])
def test_contacts_that_do_not_fit_are_noticed_and_get_room_when_refined(scene_of, setting):
    """Four cubes that all meet: six pairs, and 16 points on the floor alone."""
    cubes = [{"shape": "cube", "position": (x, 0, z)} for x, z in product((0, 1), repeat=2)]
    scene, physics = scene_of(*cubes), load_physics({setting: 1})
    for refinement, overflows in (1, True), (16, False):
        model = build_model(scene, physics, refinement=refinement)
        m, d = model.mujoco, mujoco.MjData(model.mujoco)
        mujoco.mj_kinematics(m, d)
        collider = Collider.of(model)
        # The same room in each case that has enough saves compiling.
        collider = dataclasses.replace(collider, contacts=min(collider.contacts, 64))
        assert _collide(collider, d.xpos, d.xmat).crowded == overflows

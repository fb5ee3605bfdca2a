"""The four scenes: their limits, their gradients, and the original engine's meshes."""

from itertools import product

import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd
import pytest

from woven_jax import load_scene, simulate, watch
from woven_jax.cloth.stage import Solver, build_stage
from woven_jax.cloth.step import differentiable, rollout
from woven_jax.files.scenes.cloth import PAPER_SCENES
from woven_jax.geometry.solids import surface
from woven_jax.runtime import compiled
from woven_jax.sensors.depth import depth_frames
from woven_jax.worlds.cloth_material import paper_material

SOFTEST = {"stiffness": 2**-7, "inverse_mass": 2.0}
_rollout = compiled(rollout)


@pytest.mark.parametrize("name", PAPER_SCENES)
def test_prior_corners_stay_finite_fall_and_keep_out_of_props(name):
    stage, drive = build_stage(load_scene(name), 27, Solver(60, max_substeps=20))
    gaps = jax.jit(jax.vmap(jax.vmap(lambda solid, x: surface(solid, x)[0], (0, None))))
    for stiffness, inverse_mass, wind in product((0.002, 2.5), (0.003, 5.0), (0.0, 6.0)):
        vertices = _rollout(
            stage, drive, paper_material(stiffness, inverse_mass, stage.finish), wind
        )[1][0]
        heights = np.asarray(vertices[:, 1]).mean((1, 2))
        assert np.abs(vertices).max() < 10
        assert heights.min() < heights[0] - 0.005
        props = jax.tree.map(lambda leaf: leaf[:, 0], drive.props)
        assert np.all(gaps(props, vertices.reshape(200, 3, -1)) > 0)


def mean_position(name, frames, grid):
    scene = load_scene(name).model_copy(update={"frames": frames})
    stage, drive = build_stage(scene, grid, Solver(60))
    stage = differentiable(stage, paper_material(0.06, 1.0, stage.finish))

    def measure(parameters):
        material = paper_material(parameters[0], parameters[1], stage.finish)
        return rollout(stage, drive, material, parameters[2])[1][0][-1].sum(0).mean()

    return measure


@pytest.mark.parametrize(
    ("name", "frames", "sensitive"),
    [("wind", 30, 3), pytest.param("ramp", 70, 2, marks=pytest.mark.slow)],
)
def test_gradients_match_finite_differences(name, frames, sensitive):
    with jax.enable_x64():
        measure = jax.jit(mean_position(name, frames, 7))
        point = jnp.array([0.05, 1.0, 3.0])
        differences = [
            (measure(point + step) - measure(point - step)) / 2e-8 for step in 1e-8 * np.eye(3)
        ]
        assert np.abs(differences[:sensitive]).min() > 1e-3
        np.testing.assert_allclose(jax.grad(measure)(point), differences, rtol=1e-3, atol=1e-7)


@pytest.mark.parametrize(
    "name",
    [pytest.param(name, marks=[pytest.mark.slow] * (name == "ramp")) for name in PAPER_SCENES],
)
def test_gradients_are_finite_through_contact(name):
    gradient = compiled(jax.grad(mean_position(name, 200, 14)))(jnp.array([0.05, 1.0, 3.0]))
    assert np.isfinite(gradient).all()
    assert np.all(gradient[:2] != 0)


@pytest.fixture(scope="module")
def flex(shared_data):
    table = pd.read_csv(shared_data / "bi2025" / "flex_mesh_frame80.csv").sort_values(
        ["row", "col"]
    )
    meshes = {
        name: rows[["x", "y", "z"]].values.reshape(105, 105, 3)
        for name, rows in table.groupby("scene")
    }
    return meshes, {"rotate": None, "wind": shared_data / "bi2025" / "wind.csv"}


@pytest.mark.parametrize(("name", "limit"), [("rotate", 0.03), ("wind", 0.13)])
def test_mesh_is_near_the_original_engines(flex, name, limit):
    meshes, winds = flex
    vertices = simulate(name, wind_table=winds[name], frames=81, **SOFTEST).vertices
    assert np.linalg.norm(vertices[80] - meshes[name], axis=-1).mean() < limit


def test_drape_frame_has_the_original_outline(flex):
    mesh = flex[0]["drape"].reshape(-1, 3)
    bars = jax.tree.map(
        lambda leaf: leaf[0, 0, 1:], build_stage(load_scene("drape"), 2, Solver())[1].props
    )
    gaps = jax.vmap(surface, (0, None))(bars, (mesh * [1, 0, 1] + [0, 0.05, 0]).T)[0].min(0)
    assert np.mean((gaps < 0.01) == (mesh[:, 1] > 0.135)) > 0.99


@pytest.mark.parametrize("name", ["rotate", "wind"])
def test_original_mesh_looks_most_like_the_softest_level(flex, name):
    meshes, winds = flex
    depth = np.full((81, 540, 540), np.nan, np.float32)
    (depth[80],) = depth_frames(meshes[name][None], load_scene(name).camera)
    watching = watch(depth, name, winds[name])
    scores = [watching.log_likelihood(stiffness, 2.0) for stiffness in 2.0 ** np.arange(-7, 2, 2)]
    assert np.argmax(scores) == 0, scores

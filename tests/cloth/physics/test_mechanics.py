"""The cloth against closed forms."""

import jax
import numpy as np
import pytest
from scipy.integrate import solve_bvp

from woven_jax.cloth.elasticity import elastic_forces, elasticity
from woven_jax.cloth.grid import Grid
from woven_jax.cloth.resize import resized
from woven_jax.cloth.sheet import HARDENING, Material, build_sheet
from woven_jax.cloth.springs import Points
from woven_jax.cloth.stage import Solver, SurfaceProperties, build_stage
from woven_jax.worlds.cloth_material import material_of

G = 9.8
TOP_EDGE = [{"at": [0, 0], "to": [1, 0]}]


@pytest.mark.parametrize("stretch", [50.0, 2000.0])
def test_hanging_strip_stretches_by_its_closed_form_on_any_grid(make_scene, run, stretch):
    cloth = {"across": [0.04, 0, 0], "down": [0, -2.08, 0], "damping": 15}
    scene = make_scene(cloth, pins=TOP_EDGE, frames=120)
    exact = 0.2 * G * 2.08**2 / (2 * stretch)
    for rows in (27, 105):
        vertices = run(scene, (rows, 3), stretch=stretch)[0]
        assert -vertices[-1, -1, 1, 1] - 2.08 == pytest.approx(exact, rel=0.02)


def elastica_sag(length, bend, density):
    """The tip's drop, from bend theta'' = -density g (length - s) cos(theta)."""
    s = np.linspace(0, length, 200)

    def slope(s, y):
        return np.stack([y[1], -density * G / bend * (length - s) * np.cos(y[0]), np.sin(y[0])])

    drooping = np.stack([1.5 * np.tanh(10 * s), 0 * s, s])
    return solve_bvp(slope, lambda a, b: [a[0], b[1], a[2]], s, drooping).sol(length)[2]


@pytest.mark.parametrize("bend", [0.002, 0.02, 0.3])
def test_cantilever_sags_as_the_elastica_does_on_any_grid(make_scene, run, bend):
    cloth = {"across": [0.04, 0, 0], "down": [0, 0, 1.04], "damping": 8}
    scene = make_scene(cloth, pins=[{"at": [0, 0], "to": [1, 0.5]}], frames=240)
    coarse, fine = (
        -run(scene, (rows, 3), stretch=2000.0, bend=bend)[0][-1, -1, 1, 1] for rows in (27, 105)
    )
    assert fine == pytest.approx(elastica_sag(0.52, bend, 0.2), rel=0.01)
    assert coarse == pytest.approx(fine, rel=0.03)


@pytest.mark.parametrize("rows_held", [12.5, 13.3])
def test_a_clamp_between_vertices_ends_where_the_scene_says(make_scene, run, rows_held):
    cloth = {"across": [0.04, 0, 0], "down": [0, 0, 1.04], "damping": 8}
    scene = make_scene(cloth, pins=[{"at": [0, 0], "to": [1, rows_held / 26]}], frames=240)
    sag = -run(scene, (27, 3), stretch=2000.0, bend=0.3)[0][-1, -1, 1, 1]
    assert sag == pytest.approx(elastica_sag(0.04 * (26 - rows_held), 0.3, 0.2), rel=0.01)


def test_a_pin_between_vertices_holds_its_own_point(make_scene, run):
    lift = {"translation": {"time": [0, 0.5], "value": [[0, 0, 0], [0.1, 0.2, 0]]}}
    vertices = run(make_scene(pins=[{"at": [2.25 / 8, 1.6 / 8], "motion": lift}]))[0][-1]
    held = np.einsum("r,c,rcx->x", [0.4, 0.6], [0.75, 0.25], vertices[1:3, 2:4])
    np.testing.assert_allclose(held, [0.1 + 2.25 / 16, 0.2, 1.6 / 16], atol=1e-4)
    assert np.ptp(vertices[1:3, 2:4, 1]) > 0.03, "the cell is free to turn"


@pytest.mark.parametrize("across", [0.1, 4.0])
def test_a_strip_feels_only_the_moduli_along_it(make_scene, run, across):
    def moduli(stretch, bend):
        values = {"shear": 10.0, "density": 0.2, "stretch_down": stretch, "bend_down": bend}
        values |= {"stretch_across": across * stretch, "bend_across": across * bend}
        material = material_of(values, SurfaceProperties(0, 0, 0, 0))._asdict()
        return {
            name: value for name, value in material.items() if name not in SurfaceProperties._fields
        }

    cloth = {"across": [0.04, 0, 0], "down": [0, 0, 1.04], "damping": 8}
    scene = make_scene(cloth, pins=[{"at": [0, 0], "to": [1, 0.5]}], frames=240)
    sag = -run(scene, (27, 3), **moduli(2000.0, 0.02))[0][-1, -1, 1, 1]
    assert sag == pytest.approx(elastica_sag(0.52, 0.02, 0.2), rel=0.02)
    cloth = {"across": [0.04, 0, 0], "down": [0, -2.08, 0], "damping": 15}
    scene = make_scene(cloth, pins=TOP_EDGE, frames=120)
    length = -run(scene, (27, 3), **moduli(50.0, 1e-4))[0][-1, -1, 1, 1]
    assert length - 2.08 == pytest.approx(0.2 * G * 2.08**2 / (2 * 50), rel=0.02)


def test_a_resized_stage_is_the_stage_of_the_larger_cloth(make_scene):
    def stage(across, down):
        cloth = {"across": [0.5 * across, 0, 0], "down": [0, 0, 0.5 * down]}
        scene = make_scene(cloth, pins=[{"at": [0, 0], "to": [1, 0.3]}], air={}, frames=1)
        return build_stage(scene, (9, 7), Solver())[0]

    scaled, built = resized(stage(1, 1), 1.1, 0.8), stage(1.1, 0.8)
    jax.tree.map(
        lambda ours, exact: np.testing.assert_allclose(ours, exact, rtol=1e-5),
        (scaled.sheet, scaled.air),
        (built.sheet, built.air),
    )


def test_material_is_the_same_at_any_time_step(make_scene, run):
    scene = make_scene({"damping": 8}, pins=[{"at": [0, 0]}, {"at": [1, 0]}], frames=240)
    few, many = (run(scene, solver=Solver(substeps=count))[0][-1] for count in (4, 40))
    assert np.abs(few - many).max() < 1e-3


def test_free_fall_converges_at_first_order(make_scene, run):
    errors = [
        abs(run(make_scene(frames=31), 3, Solver(substeps=count))[0][30, 1, 1, 1] + G * 0.5**2 / 2)
        for count in (1, 2, 4)
    ]
    assert np.polyfit(np.log([1, 2, 4]), np.log(errors), 1)[0] == pytest.approx(-1, abs=0.02)


def test_gravity_survives_float32_at_tiny_substeps(make_scene, run):
    vertices = run(make_scene({"corner": [0, 2.5, 0]}, frames=31), 3, Solver(substeps=200))[0]
    assert 2.5 - vertices[30, 1, 1, 1] == pytest.approx(G * 0.5**2 / 2, rel=0.002)


@pytest.mark.parametrize("density", [0.1, 0.8])
def test_terminal_velocity(make_scene, run, density):
    scene = make_scene(air={"drag": 0.15, "pressure": 0.45, "viscous": 1.0}, frames=120)
    heights = run(scene, density=density)[0][-2:, 4, 4, 1]
    assert 60 * (heights[0] - heights[1]) == pytest.approx(
        max(np.roots([0.6, 1, -density * G])), rel=0.01
    )


def test_wind_carries_a_weightless_cloth_at_its_own_speed(make_scene, run):
    wind = {"table": {"time": [0], "value": [[0, 2, 0]]}, "nominal_strength": 1}
    scene = make_scene(air={"viscous": 1}, wind=wind, gravity=[0, 0, 0], frames=120)
    heights = run(scene, wind=1.5)[0][-2:, 4, 4, 1]
    assert 60 * (heights[1] - heights[0]) == pytest.approx(3, rel=1e-3)


def test_pins_follow_their_motion(make_scene, run):
    motion = {
        "translation": {"time": [0, 0.5], "value": [[0, 0, 0], [0.1, 0.3, 0]]},
        "rotation": {"time": [0, 0.5], "value": [[0, 0, 0], [0, 90, 0]]},
    }
    vertices = run(make_scene(pins=[{**TOP_EDGE[0], "motion": motion}]))[0]
    np.testing.assert_allclose(
        vertices[-1, 0, [0, -1]], [[0.35, 0.3, 0.25], [0.35, 0.3, -0.25]], atol=1e-5
    )


def test_tether_bounds_the_distance_from_its_pin(make_scene, run):
    def reach(**tether):
        vertices = run(
            make_scene({"damping": 5}, pins=[{"at": [0, 0], **tether}], frames=120), stretch=5.0
        )[0]
        return np.linalg.norm(vertices[-1, 1, 1]) / np.linalg.norm(vertices[0, 1, 1])

    assert reach(tether={"reach": 1, "slack": 1.1}) == pytest.approx(1.1, abs=0.01)
    assert reach() > 1.2


@pytest.mark.parametrize("axis", [0, 1])
def test_a_fabrics_hinge_resists_ever_more_past_a_right_angle(axis):
    grid, angles = Grid(*np.roll([2, 3], axis).tolist()), np.radians([2, 45, 90, 105])
    sheet = build_sheet(grid, *np.roll([2.0, 1.0], axis), np.zeros((grid.rows, grid.cols), bool))
    material = Material(0.0, 0.0, 1.0, 1.0, 0, 0, 0, 0)
    sheet = elasticity(jax.device_put(sheet._replace(hardening=HARDENING)), material)
    forces = jax.jit(lambda x: elastic_forces(sheet, Points(grid.haloed(x), x)))
    moments = []
    for angle in angles:
        line = np.array([[-1, 0, np.cos(angle)], [0, 0, np.sin(angle)], [0, 0, 0]])
        strip = np.stack([line, line + np.array([[0], [0], [1]])], 1 + axis)
        x = grid.flat(strip)
        moments.append(np.cross(x.T, forces(x).T)[np.asarray(x[0]) == -1, 2].sum())
    exact = np.sin(angles) * (1 + HARDENING * 4 * np.sin(angles / 2) ** 2)
    assert moments == pytest.approx(exact, rel=1e-3)
    assert np.all(np.diff(moments) > 0)


@pytest.mark.parametrize("seed", range(4))
def test_elastic_forces_are_conservative_and_carry_no_net_force_or_torque(seed):
    random = np.random.default_rng(seed)
    grid = Grid(*(int(side) for side in random.integers(2, 7, 2)))
    rows, cols = np.indices((grid.rows, grid.cols))
    flat = np.stack([0.3 * cols, 0 * cols, 0.2 * rows])
    with jax.enable_x64():
        sheet = build_sheet(grid, flat[0].max(), flat[2].max(), np.zeros(rows.shape, bool))
        sheet = sheet._replace(hardening=HARDENING if seed % 2 else None)
        sheet = elasticity(jax.device_put(sheet), Material(30.0, 4.0, 0.1, 1.0, 0, 0, 0, 0))

        @jax.jit
        def forces(x):
            return elastic_forces(sheet, Points(grid.haloed(x), x))

        x = grid.flat(flat + 0.02 * random.normal(size=flat.shape))
        force = np.asarray(forces(x))
        jacobian = np.asarray(jax.jacrev(forces)(x)).reshape(x.size, x.size)
        np.testing.assert_allclose(forces(grid.flat(flat)), 0, atol=1e-8)
    assert np.abs(force).max() > 0.1
    np.testing.assert_allclose(force.sum(1), 0, atol=1e-9)
    np.testing.assert_allclose(np.cross(x.T, force.T).sum(0), 0, atol=1e-9)
    np.testing.assert_allclose(jacobian, jacobian.T, atol=1e-7)

"""Friction, props, the free box and self-collision."""

import jax
import numpy as np
import pytest

from woven_jax import simulate
from woven_jax.cloth.collisions.self_collision import separate_layers
from woven_jax.cloth.grid import Grid
from woven_jax.cloth.sheet import build_sheet
from woven_jax.cloth.stage import Solver

G = 9.8
FLOOR = {"shape": "plane", "position": [0, -0.02, 0]}
EDGE = 0.2 * 0.5 / 14  # the radius of a box's edges, for a grid of 15


def tilted_gravity(degrees):
    return [G * np.sin(np.radians(degrees)), -G * np.cos(np.radians(degrees)), 0]


def test_static_friction_holds_where_dynamic_friction_would_not(make_scene, run):
    vertices = run(make_scene(props=[FLOOR], gravity=tilted_gravity(45)))[0]
    assert np.abs(vertices[-1] - vertices[0]).max() < 1e-4


@pytest.mark.parametrize("depth", [0.001, 0.02, 0.03])
def test_cloth_that_starts_too_near_a_table_settles_without_a_jump(make_scene, run, depth):
    table = {"shape": "plane", "position": [0, depth - 0.02, 0]}
    heights = run(make_scene(props=[table]))[0][..., 1]
    assert heights.max() < depth + 0.0015
    assert heights[-1] == pytest.approx(depth, abs=1e-4)


def test_sliding_follows_dynamic_friction(make_scene, run):
    gravity = tilted_gravity(55)
    vertices = run(make_scene(props=[FLOOR], gravity=gravity, frames=61))[0]
    assert vertices[60, 0, 0, 0] == pytest.approx((gravity[0] + 0.5 * gravity[1]) / 2, rel=0.01)


@pytest.mark.parametrize(("grid", "breadth"), [(14, 0.5), ((3, 105), 0.01)])
def test_on_a_tilting_plane_cloth_slips_at_the_static_angle_then_slides_by_coulombs_law(
    make_scene, run, grid, breadth
):
    times = np.arange(150) / 30
    for static, dynamic in (0.2, 0.2), (1.1, 0.5), (2.0, 1.2):
        exact = np.arctan(static)
        slope = np.interp(times, [0, 4.5], [0, exact + 0.1])
        turn = {"time": times, "value": np.outer(np.degrees(slope), [0, 0, 1]).tolist()}
        plane = {"shape": "plane", "position": [0, 0, 0], "motion": {"rotation": turn}}
        cloth = {"corner": [-0.25, 0.005, 0], "down": [0, 0, breadth], "contact_distance": 0.005}
        cloth |= {"static_friction": static, "dynamic_friction": dynamic}
        scene = make_scene(cloth, props=[plane], air={}, frames=150, frame_rate=30)
        x, y, _ = run(scene, grid)[0].mean((1, 2), float).T
        slid = -x * np.cos(slope) - y * np.sin(slope)
        assert slope[np.argmax(slid > 1e-3)] == pytest.approx(exact, abs=np.radians(2))
        acceleration = 2 * np.polyfit(times[136:], slid[136:], 2)[0]
        speed = (slid[-1] - slid[136]) / (times[-1] - times[136])
        drag = np.sqrt(2 * 1.2 * 1.8e-5 * 2 * np.pi) / 0.2 * speed
        coulomb = G * (np.sin(slope[-1]) - dynamic * np.cos(slope[-1]))
        assert acceleration == pytest.approx(coulomb - drag, rel=0.01)


def test_a_coarse_strip_slides_off_a_table_as_a_fine_one_does(make_scene, run):
    def drop(rows, friction):
        cloth = {"corner": [0, 0.004, -0.13], "across": [0.8 / (rows - 1), 0, 0]}
        cloth |= {"down": [0, 0, 0.4], "contact_distance": 0.004}
        cloth |= {"static_friction": friction, "dynamic_friction": friction}
        table = {"shape": "box", "size": [1, 2, 1], "position": [0, -1, -0.5]}
        scene = make_scene(cloth, props=[table], air={"pressure": 1}, frames=36)
        return -run(scene, (rows, 3), stretch=800.0, bend=2e-5)[0][-1, rows // 2, 1, 1]

    assert drop(27, 0.5 * 1.15) < drop(105, 0.5) < drop(27, 0.5 / 1.15)


def test_a_line_thinner_than_the_spacing_holds_a_towel(make_scene, run):
    cloth = {"corner": [-0.25, 1.03, -0.5], "down": [0, 0, 1], "contact_distance": 0.01}
    line = {"shape": "capsule", "radius": 0.005, "length": 1.5, "rotation": [0, 0, 90]}
    scene = make_scene(cloth, props=[line | {"position": [0, 1, 0.015]}], air={}, frames=240)
    for bend in 1e-5, 3e-4:
        heights = run(scene, 14, stretch=1000.0, bend=bend)[0][..., 1]
        assert heights[-1].max() == pytest.approx(1.015, abs=0.02)
        assert heights[-1].min() == pytest.approx(1.015 - 0.515, abs=0.03)
        # Air that gave energy would throw the hems above where they started.
        assert heights[30:, [0, -1]].max() < 1


def test_a_moving_prop_carries_the_cloth(make_scene, run):
    table = {
        **FLOOR,
        "motion": {"swing": {"amplitude": [0, 45, 0], "rate": np.pi}, "pivot": [0, 0, 0]},
    }
    vertices = run(make_scene(props=[table], frames=61))[0]
    np.testing.assert_allclose(vertices[60, 0, -1], [0, 0, -0.5], atol=2e-3)


@pytest.mark.parametrize(
    ("shape", "distance"),
    [
        ({"shape": "sphere", "radius": 0.15}, lambda p: np.linalg.norm(p, axis=-1) - 0.15),
        (
            {"shape": "capsule", "radius": 0.15, "length": 2, "rotation": [0, 0, 90]},
            lambda p: np.linalg.norm(p[..., 1:], axis=-1) - 0.15,
        ),
        (
            {"shape": "box", "size": [0.3, 0.3, 0.3]},
            lambda p: np.linalg.norm(np.maximum(np.abs(p) - 0.15 + EDGE, 0), axis=-1) - EDGE,
        ),
    ],
)
def test_cloth_comes_to_rest_on_each_shape_at_the_contact_distance(
    make_scene, run, shape, distance
):
    scene = make_scene(
        {"corner": [-0.25, 0.6, -0.25], "damping": 1},
        props=[{**shape, "position": [0, 0, 0]}],
        frames=120,
    )
    vertices = run(scene, 15)[0]
    assert distance(vertices).min() > 0.018
    assert vertices[-1, 7, 7, 1] == pytest.approx(0.17, abs=0.005)


def test_free_box_slides_down_a_slope_by_its_closed_form(make_scene, run):
    gravity = tilted_gravity(30)
    box = {"size": [0.3, 0.2, 0.4], "mass": 2, "position": [0, 0.08, 5], "friction": 0.2}
    centre = run(make_scene(props=[FLOOR], free_box=box, gravity=gravity, frames=61))[1].centre
    assert centre[60, 0] == pytest.approx((gravity[0] + 0.2 * gravity[1]) / 2, rel=0.03)
    assert centre[60, 1] == pytest.approx(0.08, abs=0.003)


@pytest.mark.parametrize("density", [0.2, 50.0])
def test_box_and_cloth_conserve_momentum_and_gain_no_energy(make_scene, run, density):
    box = {
        "size": [0.2, 0.2, 0.2],
        "mass": 0.1,
        "position": [0.2, 0.3, 0.25],
        "velocity": [0, -2, 0],
    }
    final = run(make_scene(free_box=box, gravity=[0, 0, 0], frames=30), density=density)[2]
    share = np.r_[0.5, np.ones(7), 0.5] / 16
    masses, velocities = (
        density * np.outer(share, share).ravel(),
        np.asarray(final.velocities)[:, :81],
    )
    cloth = velocities @ masses
    assert cloth[1] < -0.04
    np.testing.assert_allclose(cloth + 0.1 * final.box.velocity, [0, -0.2, 0], atol=1e-3)
    assert (velocities**2 @ masses).sum() + 0.1 * np.sum(final.box.velocity**2) < 0.1 * 2**2


def test_self_collision_keeps_two_hanging_halves_from_crossing(make_scene, run):
    cloth = {"across": [0.2, 0, 0], "down": [0, 0, 0.8], "corner": [0, 0, -0.4], "damping": 1}
    scene = make_scene(cloth, pins=[{"at": [0, 0.5], "to": [1, 0.5]}])

    def least_gap(self_collision):
        z = run(scene, 41, Solver(self_collision=self_collision), bend=1e-5)[0][..., 2]
        return (z[:, 38:25:-1] - z[:, 2:15]).mean(2).min()

    assert least_gap(False) < -0.1
    assert least_gap(True) > 0.005


def test_layers_rub_by_coulombs_law_until_they_move_together():
    grid, spacing, gap = Grid(40, 3), 0.01, 0.004
    sheet = jax.device_put(build_sheet(grid, 2 * spacing, 39 * spacing, np.zeros((40, 3), bool)))
    rows, cols = np.indices((40, 3))
    upper = rows >= 20
    x = grid.flat(np.stack([spacing * cols, gap * upper, spacing * np.minimum(rows, 39 - rows)]))
    up = grid.flat(np.stack([0.0 * rows, 1.0 + 0 * rows, 0.0 * rows]))
    separate = jax.jit(separate_layers)

    def lower_layer(sliding):
        v = grid.flat(np.multiply.outer([sliding, -0.1, 0], upper))
        after = separate(sheet, x, v, up, 1.0 * (sheet.area > 0), gap, 1 / 240, 0.4)
        return np.asarray(after)[:, 10 * 3 + 1]

    along, down, _ = lower_layer(1.0)
    assert down < -0.03
    assert along == pytest.approx(0.4 * -down, rel=1e-3)
    assert 0.002 < lower_layer(0.01)[0] < 0.00501


def test_a_fabric_that_shears_and_creases_over_a_ball_stays_calm(make_scene):
    cloth = {"corner": [-0.19, 0.14, -0.2], "across": [0.4, 0, 0], "down": [0, 0, 0.4]}
    ball = {"shape": "sphere", "radius": 0.08, "position": [0, 0, 0]}
    scene = make_scene(cloth | {"contact_distance": None}, fabric={}, props=[ball], air={})
    lowest, highest = np.log([[1000, 0.3, 1e-6, 0.05], [5000, 30, 1e-5, 0.3]])
    for logs in np.random.default_rng(0).uniform(lowest, highest, (8, 4)):
        fabric = dict(zip(("stretch", "shear", "bend", "density"), np.exp(logs), strict=True))
        mesh = simulate(scene, grid=19, self_collision=False, tick_rate=120, fabric=fabric).vertices
        longest = max(np.linalg.norm(np.diff(mesh, axis=axis), axis=-1).max() for axis in (1, 2))
        assert longest < 1.25 * 0.4 / 18

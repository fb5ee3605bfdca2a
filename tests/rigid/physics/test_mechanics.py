"""The step against closed forms and conservation laws."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from woven_jax.observers.engine.settings import load_physics
from woven_jax.rigid import shapes
from woven_jax.rigid.building.model import build_model
from woven_jax.rigid.engines.c_engine import CEngine
from woven_jax.rigid.stepping import dynamics
from woven_jax.rigid.stepping.dynamics import Deflection, initial_state
from woven_jax.rigid.stepping.misperception import Perturbation, perturbed
from woven_jax.rigid.stepping.support import leeway

G, DT = 9.81, 0.01
QUICK = settings(max_examples=15, deadline=None, derandomize=True, database=None)


def ball(x, y=5.0, z=0.0, **fields):
    smooth = {"static_friction": 0, "dynamic_friction": 0, "angular_drag": 0}
    return {"shape": "sphere", "position": (x, y, z), "scale": (0.4,) * 3, **smooth, **fields}


def push(name, *impulse, **fields):
    return {"object": name, "impulse": impulse, **fields}


def shift(*offsets, turn=0.0, mass=1.0, zone=(0.0, 0.0)):
    each = np.ones(len(offsets))
    return Perturbation(np.array(offsets), turn * each, mass * each, np.array([zone]))


def momenta(model, state):
    linear = model.inertia[:, :3] * state.velocity[:, :3]
    axes = Rotation.from_quat(state.pose[:, 3:], scalar_first=True)
    spin = axes.apply(model.inertia[:, 3:] * state.velocity[:, 3:])
    return linear.sum(axis=0), (np.cross(state.pose[:, :3], linear) + spin).sum(axis=0)


@pytest.mark.parametrize("step", [0.01, 0.002])
def test_free_flight_is_a_parabola(scene_of, simulate, step):
    scene = scene_of(ball(0, mass=2), pushes=[push("o0", 4, 6, -2)])
    _, states = simulate(scene, round(1 / step), time_step=step)
    exact = np.array([2, 5.2 + 3 - G / 2, -1])
    assert states[-1].velocity[0, :3] == pytest.approx([2, 3 - G, -1])
    assert states[-1].pose[0, :3] == pytest.approx(exact, abs=1e-9)


@pytest.mark.parametrize("physics", ["ideal", "unity"])
@pytest.mark.parametrize(("mass", "bounciness"), [(1, 1.0), (3, 1.0), (3, 0.5), (0.5, 0.0)])
def test_head_on_collision(scene_of, simulate, physics, mass, bounciness):
    balls = ball(-1, bounciness=bounciness), ball(0, mass=mass, bounciness=bounciness)
    _, states = simulate(scene_of(*balls, pushes=[push("o0", 4, 0, 0)]), 40, physics)
    second = 4 * (1 + bounciness) / (1 + mass)
    assert states[-1].velocity[:, 0] == pytest.approx([4 - mass * second, second], abs=0.06)


def test_bounciness_is_the_mean_and_slow_impacts_do_not_bounce(scene_of, simulate):
    def rebound(height):
        _, states = simulate(scene_of(ball(0, height, bounciness=1)), 100, "unity")
        return max(state.velocity[0, 1] for state in states)

    assert rebound(2.0) == pytest.approx(0.5 * np.sqrt(2 * G * 2.0), rel=0.04)
    assert rebound(0.1) < 0.06


def slide_down(scene_of, simulate, degrees, frictions, physics="ideal"):
    tilt = Rotation.from_euler("z", -degrees, degrees=True)

    def box(position, scale, friction):
        return {
            "shape": "cube",
            "position": tuple(tilt.apply(position) + np.array([0, 8, 0])),
            "rotation": tuple(tilt.as_quat(scalar_first=True)),
            "scale": scale,
            "static_friction": friction,
            "dynamic_friction": friction,
        }

    block, slope = (
        box((0, 1, 0), (0.6, 0.2, 0.6), frictions[0]),
        box((0, 0, 0), (20, 1, 4), frictions[1]),
    )
    _, states = simulate(scene_of(block, {**slope, "kinematic": True}), 100, physics)
    return tilt.inv().apply(states[-1].velocity[0, :3])


@pytest.mark.parametrize(
    ("degrees", "frictions"), [(30, (0.1, 0.5)), (40, (0.6, 0.6)), (15, (0, 0))]
)
def test_block_slides_down_a_slope(scene_of, simulate, degrees, frictions):
    angle = np.radians(degrees)
    acceleration = G * (np.sin(angle) - np.mean(frictions) * np.cos(angle))
    velocity = slide_down(scene_of, simulate, degrees, frictions)
    assert velocity == pytest.approx([acceleration, 0, 0], abs=0.03)


def test_block_holds_below_the_angle_of_friction(scene_of, simulate):
    assert slide_down(scene_of, simulate, 25, (0.5, 0.5)) == pytest.approx([0, 0, 0], abs=1e-3)


def test_unity_doubles_the_friction_of_a_face(scene_of, simulate):
    velocity = slide_down(scene_of, simulate, 30, (0.2, 0.2), "unity")
    assert velocity[0] == pytest.approx(G * (0.5 - 0.4 * np.sqrt(0.75)), abs=0.03)


def test_a_fast_block_slides_without_hopping(scene_of, simulate):
    block = {"shape": "cube", "position": (0, 0, 0), "scale": (1, 0.2, 1)}
    _, states = simulate(scene_of(block, pushes=[push("o0", 6, 0, 0)]), 130)
    assert max(state.pose[0, 1] for state in states) < 0.102
    assert states[-1].pose[0, 0] == pytest.approx(6**2 / (2 * 0.6 * G), rel=0.02)


def test_a_timed_push_off_centre_spins_up_to_the_cap(scene_of, simulate):
    scene = scene_of(ball(0), pushes=[push("o0", 1, 0, 0, time=0.1, point=(0, 5.2, 0.2))])
    _, states = simulate(scene, 12, gravity=0)
    assert not states[9].velocity.any()
    assert np.linalg.norm(states[10].velocity[0, 3:]) == pytest.approx(0.2 / (0.4 * 0.2**2))
    _, states = simulate(scene, 12, gravity=0, max_spin=7)
    assert np.linalg.norm(states[10].velocity[0, 3:]) == pytest.approx(7)


def test_welded_objects_are_one_body(scene_of, simulate):
    left = {"shape": "cube", "position": (0, 5, 0), "mass": 1}
    right = {"shape": "cube", "position": (2, 5, 0), "mass": 3, "welded_to": "o0"}
    model, states = simulate(scene_of(left, right, pushes=[push("o0", 0, 0, 8)]), 1, gravity=0)
    assert model.pose[:, :3].tolist() == [[1.5, 5.5, 0]]
    assert sorted(model.inertia[0, 3:]) == pytest.approx([4 / 6, 4 / 6 + 3, 4 / 6 + 3])
    assert states[0].velocity[0, :3] == pytest.approx([0, 0, 2])


@pytest.mark.parametrize("shape", shapes.SHAPES)
@pytest.mark.parametrize("scale", [(0.5, 0.5, 0.5), (0.6, 0.3, 0.4)])
def test_every_shape_lands_and_stays_on_the_floor(scene_of, simulate, shape, scale):
    item = {"shape": shape, "position": (0, 0.2, 0), "scale": scale}
    _, states = simulate(scene_of(item), 100, "unity")
    height = shapes.moments(shape, scale).centre[1] - min(
        p[:, 1].min() for p in shapes.outlines(shape, scale)
    )
    assert 0.02 < states[-1].pose[0, 1] < height + 0.01


def test_moments_of_a_cone():
    centre, covariance = shapes.moments("cone", (2, 3, 2))
    assert centre == pytest.approx([0, 3 / 4, 0])
    assert np.diag(covariance) == pytest.approx([3 / 20, 3 * 9 / 80, 3 / 20], rel=0.02)


@pytest.mark.parametrize(
    ("shape", "floor"), [("bowl", 0.09), ("open_box", 0.055), ("pipe", 0), ("torus", 0)]
)
def test_concave_shapes_are_hollow(scene_of, simulate, shape, floor):
    vessel = {"shape": shape, "position": (0, 0, 0), "kinematic": True}
    _, states = simulate(scene_of(ball(0, 1.2), vessel), 80, "unity")
    assert states[-1].pose[0, 1] == pytest.approx(floor + 0.2, abs=0.01)


def test_a_body_rests_until_it_is_struck(scene_of, simulate):
    block = {"shape": "cube", "position": (0, 0, 0), "scale": (0.4,) * 3}
    scene = scene_of(block, ball(-1, 0), pushes=[push("o1", 5, 0, 0, time=0.5)])
    _, states = simulate(scene, 80, "unity")
    assert abs(states[49].velocity).max() < 1e-3
    assert states[-1].pose[0, 0] > 0.05


@QUICK
@given(
    st.floats(0.3, 2.5),
    st.floats(0, 1.2),
    st.floats(-3, 3),
    st.floats(0.2, 5),
    st.floats(-0.2, 0.2),
)
def test_collision_noise_conserves_momentum(scene_of, simulate, size, tilt, turn, mass, miss):
    block = {"shape": "cube", "position": (0, 5, 0), "scale": (0.4,) * 3, "angular_drag": 0}
    scene = scene_of(ball(-1, z=miss), {**block, "mass": mass}, pushes=[push("o0", 3, 0, 0)])
    direction = np.cos(tilt), np.sin(tilt) * np.cos(turn), np.sin(tilt) * np.sin(turn)
    deflection = Deflection(np.full(2, size), np.tile(direction, (2, 1)))
    model, states = simulate(scene, 40, gravity=0, deflection=deflection)
    (linear, angular), (linear_after, angular_after) = (momenta(model, states[i]) for i in (0, -1))
    assert abs(states[-1].velocity[1]).max() > 0.01
    assert linear_after == pytest.approx(linear, abs=1e-3)
    # The kick comes after a step of motion, whose lever arm is the only error.
    assert angular_after == pytest.approx(angular, abs=0.1)


@pytest.mark.parametrize(("size", "tilt"), [(1.0, 0.0), (1.4, 0.0), (1.0, 0.3), (0.8, 0.2)])
def test_collision_noise_scales_and_turns_the_real_impulse(scene_of, simulate, size, tilt):
    scene = scene_of(ball(-1, bounciness=1), ball(0, bounciness=1), pushes=[push("o0", 4, 0, 0)])
    deflection = Deflection(np.full(2, size), np.tile([np.cos(tilt), 0, np.sin(tilt)], (2, 1)))
    _, states = simulate(scene, 30, gravity=0, deflection=deflection)
    velocity = states[-1].velocity[1, :3]
    assert np.linalg.norm(velocity) == pytest.approx(4 * size, rel=0.01)
    assert velocity[0] / np.linalg.norm(velocity) == pytest.approx(np.cos(tilt), abs=1e-3)


def test_collision_noise_spares_resting_contacts_and_the_floor(scene_of, simulate):
    stack = [{"shape": "cube", "position": (0, y, 0)} for y in (0, 1)]
    scene = scene_of(*stack, ball(3, 1, bounciness=1))
    wild = Deflection(np.full(3, 2.0), np.tile([0, 0, 1.0], (3, 1)))
    exact, noisy = (simulate(scene, 80, deflection=d)[1][-1] for d in (None, wild))
    assert noisy.pose == pytest.approx(exact.pose)


@QUICK
@given(st.sampled_from(["cube", "sphere", "cylinder", "pipe", "torus"]), st.floats(0.02, 0.2))
def test_overlaps_are_undone_without_launching(scene_of, simulate, shape, depth):
    size = (0.5, 0.5, 0.5)
    block = {"shape": "cube", "position": (0, 0, 0), "scale": size}
    beside = {"shape": shape, "position": (0.57, 0, 0), "scale": size}
    moved = shift((0, 0), (-(depth + 0.07) / (0.625 if shape == "torus" else 0.5), 0))
    _, states = simulate(scene_of(block, beside), 30, "unity", perturbation=moved)
    assert max(state.velocity[:, 1].max() for state in states) < 0.2
    assert max(np.abs(state.velocity[:, :3]).max() for state in states) < 0.5
    assert states[-1].pose[1, 0] - states[-1].pose[0, 0] > 0.45


@pytest.mark.parametrize("physics", ["ideal", "unity"])
@pytest.mark.parametrize("shape", ["cube", "sphere", "cylinder"])
def test_bodies_that_begin_overlapped_are_not_launched(scene_of, simulate, physics, shape):
    block = {"shape": "cube", "position": (0, 0, 0), "scale": (0.5,) * 3}
    _, states = simulate(
        scene_of(block, block | {"shape": shape, "position": (0.35, 0, 0)}), 30, physics
    )
    assert max(np.abs(state.velocity[:, :3]).max() for state in states) < 0.5
    assert states[-1].pose[1, 0] - states[-1].pose[0, 0] > 0.48


@pytest.mark.parametrize(("inner", "outer"), [("sphere", "open_box"), ("torus", "cylinder")])
def test_position_noise_takes_nothing_through_a_wall(scene_of, simulate, inner, outer):
    item = {"shape": inner, "position": (0, 0.06, 0), "scale": (0.4,) * 3}
    scale = (1, 1, 1) if outer == "open_box" else (0.15, 1, 0.15)
    holder = {"shape": outer, "position": (0, 0, 0), "scale": scale, "kinematic": True}
    moved = shift((1.5, 0))
    _, states = simulate(scene_of(item, holder), 60, "unity", perturbation=moved)
    assert 0.03 < states[-1].pose[0, 0] < 0.12


@pytest.mark.parametrize("physics", ["ideal", "unity"])
def test_position_noise_takes_no_support_away(scene_of, simulate, physics):
    stack = [{"shape": "cube", "position": (0, y, 0), "scale": (0.4,) * 3} for y in (0.4, 0)]
    moved = shift((0.875, 0), (0, 0), turn=np.array([0.4, 0]), mass=np.array([2.0, 1]))
    _, states = simulate(scene_of(*stack), 60, physics, perturbation=moved)
    assert states[-1].pose[0, :2] == pytest.approx([0.1, 0.6], abs=0.005)


def test_offsets_are_in_widths_and_the_zones_moves_every_body(scene_of, simulate):
    sizes = [(0.2, 1, 0.8), (3, 1, 3)]
    blocks = [{"shape": "cube", "position": (0, 3 * i + 2, 0), "scale": sizes[i]} for i in (0, 1)]
    moved = shift((0.5, 0), (0.1, 0), zone=(0, 0.25))
    _, states = simulate(scene_of(*blocks), 20, gravity=0, perturbation=moved)
    assert states[-1].pose[:, [0, 2]] == pytest.approx(np.array([[0.2, -0.25], [0.2, -0.25]]))


def test_a_misperceived_body_turns_with_its_velocity_and_keeps_its_momentum(scene_of):
    engine = CEngine(build_model(scene_of(ball(0)), load_physics()))
    state = initial_state(engine)._replace(velocity=np.array([[3.0, -1, 0, 0, 0, 0]]))
    by, room = shift((0, 0), turn=0.05, mass=1.5), leeway(engine.model, state.pose)
    seen = perturbed(engine, state, by, room)
    before, after = (
        Rotation.from_quat(s.pose[0, 3:], scalar_first=True)
        for s in (state, dynamics.step(engine, seen, 0)[0])
    )
    assert seen.velocity[0, :3] == pytest.approx((after * before.inv()).apply([2, -1, 0]))
    assert seen.velocity[0, 2] == pytest.approx(-2 * np.sin(0.05))


@pytest.mark.parametrize("gyroscopic", [True, False])
def test_a_tumbling_block_keeps_its_angular_momentum_or_as_in_unity_its_spin(
    scene_of, simulate, gyroscopic
):
    block = {"shape": "cube", "position": (0, 5, 0), "scale": (0.4, 0.8, 1.2), "angular_drag": 0}
    scene = scene_of(block, pushes=[push("o0", 1, 0, 0, point=(0, 5.7, 0.3))])
    model, states = simulate(scene, 300, gravity=0, time_step=0.001, gyroscopic=gyroscopic)
    first, last = states[0], states[-1]
    assert np.allclose(momenta(model, first)[1], momenta(model, last)[1], atol=2e-3) == gyroscopic
    assert np.allclose(first.velocity, last.velocity) != gyroscopic

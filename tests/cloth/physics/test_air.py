"""Real air against measured plates and closed forms."""

import numpy as np
import pytest
from scipy.integrate import solve_ivp

from woven_jax.cloth.air import air_law
from woven_jax.cloth.scene import Air

G = 9.8
AIR = 1.2
STOKES = np.sqrt(2 * AIR * 1.8e-5 * 2 * np.pi)  # both faces of a plate that swings once a second


def normal_force_coefficients(degrees, speed=10.0, density=0.2):
    angle = np.radians(degrees)
    flow = speed * np.stack([np.cos(angle), np.sin(angle), 0 * angle])
    law = air_law(Air(added_mass=0, linear_drag=0), 1, 1)
    rate = np.asarray(law.rates(flow, flow[1], density)[1])
    return density * rate * flow[1] / (AIR * speed**2 / 2)


def test_normal_force_is_that_of_a_square_plate_in_a_wind_tunnel():
    degrees = np.array([5, 10, 15, 20, 28, 90])
    sine, cosine = np.sin(np.radians(degrees)), np.cos(np.radians(degrees))
    # Torres and Mueller's (2004) fit for an aspect ratio of 1, up to the stall at 28 degrees.
    measured = 1.59 * sine * cosine + np.pi * sine**2
    ours = normal_force_coefficients(degrees)
    np.testing.assert_allclose(ours[:4], measured[:4], atol=0.08)
    assert ours[4] == pytest.approx(measured[4], rel=0.27), "the law smooths the stall's peak"
    assert ours[5] == pytest.approx(1.17, rel=0.01)  # Hoerner (1965)


@pytest.mark.parametrize("density", [0.05, 0.4])
def test_a_level_sheet_falls_with_the_air_that_it_carries(make_scene, run, density):
    def rates(time, state):
        force = density * G - 1.17 * AIR / 2 * state[1] ** 2 - STOKES * state[1]
        return state[1], force / (density + 0.455 * AIR * 0.5)

    times = np.array([12, 30, 59]) / 60
    exact = solve_ivp(rates, (0, 1), [0, 0], t_eval=times, rtol=1e-8).y[0]
    drops = -run(make_scene(air={}), density=density)[0][[12, 30, 59], 4, 4, 1]
    np.testing.assert_allclose(drops, exact, rtol=0.02)


def test_a_sheet_that_falls_edge_on_feels_only_linear_drag(make_scene, run):
    time, rate = 59 / 60, STOKES / 0.05
    exact = G / rate * (time + np.expm1(-rate * time) / rate)
    vertices = run(make_scene({"down": [0, -0.5, 0]}, air={}), density=0.05)[0]
    assert -vertices[-1, 0, 0, 1] == pytest.approx(exact, rel=0.005)

"""One NumPyro world on both engines, and the particle filter on it."""

import runpy
from pathlib import Path

import jax
import numpy as np
import pytest
from numpyro import handlers

from woven_jax.inference.program import Program
from woven_jax.observers.engine import rollouts
from woven_jax.observers.engine.settings import load_noise, load_physics
from woven_jax.prediction import predict
from woven_jax.rigid.building.model import build_model
from woven_jax.rigid.engines.c_engine import CEngine
from woven_jax.worlds.rigid import rigid_world

EXPERIMENTS = Path(__file__).parents[2] / "experiments"


@pytest.fixture(scope="module")
def billiards(scene_of):
    balls = [
        {"shape": "sphere", "position": (x, 0, 0), "scale": (0.4,) * 3, "bounciness": 0.8}
        for x in (0, -1)
    ]
    zone = {"name": "zone", "shape": "cube", "position": (1.2, 0, 0), "scale": (1, 0.01, 0.4)}
    pushes = [{"object": "o1", "impulse": (7, 0, 0), "time": 0.05}]
    return scene_of(*balls, {**zone, "kinematic": True}, pushes=pushes, observed=0.1)


def test_both_engines_give_the_same_noisy_rollouts(billiards):
    noise = {"position_x": 0.03, "position_z": 0.03, "impulse_concentration": 30, "mass": 0.3}
    c, mjx = (
        predict(billiards, noise, engine=engine, rollouts=12, duration=0.9, workers=1).futures[0]
        for engine in ("mujoco", "mjx")
    )
    assert 0 < c.p_contact < 1 and not mjx.diverged.any()
    assert np.mean((c.contact_frame >= 0) == (mjx.contact_frame >= 0)) > 0.9
    assert np.nanmax(np.abs(c.paths - mjx.paths)) < 0.05


def test_the_world_runs_on_the_c_engine_with_all_its_sites(billiards):
    world = rigid_world(CEngine(build_model(billiards, load_physics())), load_noise(), 0.01)
    with handlers.seed(rng_seed=jax.random.key(0)), handlers.trace() as trace:
        state = world.step(world.init(), 5, None)
    sampled = {name for name, site in trace.items() if site["type"] == "sample"}
    assert sampled == {
        "offset",
        "zone_offset",
        "turn",
        "mass_factor",
        "impulse_size",
        "impulse_direction",
        "centres",
    }
    assert state.velocity[1, 0] == pytest.approx(
        7 / float(trace["mass_factor"]["value"][1]), rel=0.05
    )


def test_predictions_come_from_the_world(billiards, monkeypatch):
    def brought_to_rest(engine, noise, start):
        init, step = rigid_world(engine, noise, start=start)
        return Program(lambda: (state := init())._replace(velocity=0 * state.velocity), step)

    def p_contact():
        return predict(billiards, {"onset": "last_seen"}, rollouts=8, workers=1).table()[
            "p_contact"
        ]

    assert p_contact()[0] > 0
    monkeypatch.setattr(rollouts, "rigid_world", brought_to_rest)
    assert p_contact()[0] == 0


@pytest.mark.slow
def test_the_filter_infers_a_mass_ratio_from_a_collision():
    experiment = runpy.run_path(str(EXPERIMENTS / "rigid_mass_ratio.py"))
    for ratio, (median, low, high) in experiment["infer_ratios"]([0.5, 2.0], particles=300).items():
        assert median == pytest.approx(ratio, rel=0.15)
        assert high / low < 1.7

"""The solver that MJX is given, and the padding that lets scenes share compiled code."""

import jax
import numpy as np
import pytest

from woven_jax.observers.engine.settings import load_physics
from woven_jax.rigid.building.model import build_model
from woven_jax.rigid.building.padding import padded
from woven_jax.rigid.engines.c_engine import CEngine
from woven_jax.rigid.engines.mjx_engine import MjxEngine
from woven_jax.rigid.engines.mjx_solver import Problem, solve
from woven_jax.rigid.scenarios import SCENARIOS
from woven_jax.rigid.scene import Scene
from woven_jax.rigid.stepping.dynamics import initial_state


@pytest.mark.parametrize("seed", range(5))
def test_the_solver_finds_the_c_engines_forces(scene_of, seed):
    """A tower of unequal masses, whose contacts grip, slide and part."""
    tower = [{"shape": "cube", "position": (0.1 * i, i, 0), "mass": 30.0**i} for i in range(3)]
    zone = {"name": "zone", "shape": "cube", "position": (9, 0, 0), "kinematic": True}
    physics = load_physics({"solver_tolerance": 1e-14})
    engine, rng = CEngine(build_model(scene_of(*tower, zone), physics)), np.random.default_rng(seed)
    state, free = initial_state(engine), engine.model.falling
    work, contacts = engine.collide(state)
    count = len(contacts.gap)
    friction, wanted = rng.uniform(0.01, 1.5, count), rng.normal(0, 0.01, (count, 3))
    theirs = engine.solve(engine.accept(work, free), friction, wanted, state.acceleration, 1.0)

    jacobian = np.array([engine.at_contacts(work, dof) for dof in np.eye(free.size)]).T
    stiffness, inertia = engine._d.efc_D[::3], engine.model.inertia.ravel()
    problem = Problem(inertia, free.ravel(), jacobian, stiffness, friction, wanted.T)
    with jax.enable_x64(True):
        acceleration, force = jax.device_get(jax.jit(solve)(problem, 0 * inertia, 100, 1e-12))
    assert acceleration == pytest.approx(theirs.acceleration.ravel(), abs=1e-5)
    assert pytest.approx(theirs.impulse, abs=1e-5 * abs(theirs.impulse).max()) == force.T


def test_scenes_of_every_scenario_have_one_structure():
    def structure(name, sample):
        fields = sample(np.random.default_rng(0))
        scene = Scene.model_validate({"name": name, **fields})
        leaves, tree = jax.tree.flatten(MjxEngine(padded(build_model(scene, load_physics()))))
        return tree, *map(jax.typeof, leaves)

    assert len({structure(*scenario) for scenario in SCENARIOS.items()}) == 1

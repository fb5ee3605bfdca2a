"""Watch one ball strike another, and infer how much heavier the second is.

The particle filter that sees cloth runs here on a rigid world, stepped by MJX.
"""

import jax
import numpy as np

from woven_jax.inference.filter import run_filter
from woven_jax.inference.program import Program
from woven_jax.observers.engine.settings import load_noise, load_physics
from woven_jax.rigid.building.model import build_model
from woven_jax.rigid.engines.c_engine import CEngine
from woven_jax.rigid.engines.mjx_engine import MjxEngine
from woven_jax.rigid.scene import Scene
from woven_jax.rigid.stepping import dynamics
from woven_jax.worlds.rigid import rigid_world

FRAMES = 30
SPEED = 4.0  # m/s, of the striker; the observer knows it
TRACKING_ERROR = 0.03  # metres
PHYSICS = load_physics("ideal")
# The mass noise is the prior: each ball weighs about 1 kg, give or take as much again.
NOISE = load_noise({**dict(load_noise("none")), "mass": 1.0, "impulse_size": 0.02})


def collision(ratio):
    ball = {"shape": "sphere", "scale": (0.4, 0.4, 0.4), "bounciness": 0.8}
    objects = [
        {"name": "striker", "position": (-0.7, 0, 0), **ball},
        {"name": "struck", "position": (0, 0, 0), "mass": ratio, **ball},
    ]
    return Scene(name="collision", objects=objects, target="striker", zone="struck")


def launched(state):
    return state._replace(velocity=state.velocity + np.outer([1, 0], [SPEED, 0, 0, 0, 0, 0]))


def watch(ratio, rng):
    engine = CEngine(build_model(collision(ratio), PHYSICS))
    state, centres = launched(dynamics.initial_state(engine)), []
    for frame in range(FRAMES):
        state, _ = dynamics.step(engine, state, frame)
        centres.append(rng.normal(state.pose[:, :3], TRACKING_ERROR))
    return np.array(centres)


def infer_ratios(ratios, particles=2000):
    """For each true ratio, the posterior's median and 90% interval."""
    still = rigid_world(MjxEngine(build_model(collision(1.0), PHYSICS)), NOISE, TRACKING_ERROR)
    world = Program(lambda: launched(still.init()), still.step)

    @jax.jit
    def posterior(centres):
        return run_filter(jax.random.key(0), world, np.arange(FRAMES), centres, particles)[0]

    results, rng = {}, np.random.default_rng(0)
    for ratio in ratios:
        final = posterior(watch(ratio, rng))
        striker, struck = np.array(final.particles.mass_factor).T
        weights = np.exp(final.log_weights)
        levels = [0.5, 0.05, 0.95]
        results[ratio] = np.quantile(
            struck / striker, levels, weights=weights, method="inverted_cdf"
        )
    return results


if __name__ == "__main__":
    for ratio, (median, low, high) in infer_ratios([0.5, 1.0, 2.0]).items():
        print(f"True ratio {ratio}: inferred {median:.2f} (90%: {low:.2f} to {high:.2f})")

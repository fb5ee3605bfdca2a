"""Effective samples a second, with and without gradients: python samplers.py [FRAMES]

The clip is the start of the wind scene. A run is worth as many samples as make its mean vary from
run to run as it does, which no sampler's own count can be trusted to say.
"""

import sys
import time

import jax
import numpy as np
from numpyro.diagnostics import effective_sample_size
from numpyro.infer import MCMC, NUTS, init_to_value

from woven_jax import fitting, simulate
from woven_jax.inference.moves import MOVES
from woven_jax.inference.tempered import temper
from woven_jax.runtime import compiled

RUNS, PARTICLES, GRID = 4, 36, 14

clip = simulate("wind", frames=int(sys.argv[1]) if sys.argv[1:] else 48, grid=53)
fit = fitting(clip, grid=GRID, cloth_pixels=24)


def timed(work):
    start = time.process_time()
    return work(), time.process_time() - start


for name, move in MOVES.items():
    problem = fit.with_gradients() if name == "langevin" else fit.problem
    # The first run also compiles.
    runs, seconds = zip(
        *(
            timed(lambda: temper(jax.random.PRNGKey(seed), problem, PARTICLES, move))  # noqa: B023
            for seed in range(RUNS)
        ),
        strict=True,
    )
    draws = np.array([run.particles.position for run in runs])
    ess = min(PARTICLES, np.mean(draws.var((0, 1)) / draws.mean(1).var(0, ddof=1)))
    each = np.mean(seconds[1:])
    print(f"{name}: {ess:.1f} samples in {each:.1f} s, {ess / each:.2f} a second", flush=True)

fit.most_probable(steps=1)
best, seconds = timed(fit.most_probable)
print(f"MAP in {seconds:.1f} s: {best}; the truth is {clip.truth}", flush=True)
model = fit.model()


@compiled
def nuts(key):
    start = init_to_value(values={f"log_{name}": np.log(value) for name, value in best.items()})
    kernel = NUTS(model, init_strategy=start, max_tree_depth=4)
    sampler = MCMC(kernel, num_warmup=50, num_samples=50, progress_bar=False)
    sampler.run(key)
    return sampler.get_samples()


jax.block_until_ready(nuts(jax.random.key(0)))
draws, seconds = timed(lambda: jax.device_get(nuts(jax.random.key(1))))
ess = np.mean([effective_sample_size(values[None]) for values in draws.values()])
print(f"NUTS from the MAP: {ess:.1f} samples in {seconds:.1f} s, {ess / seconds:.2f} a second")

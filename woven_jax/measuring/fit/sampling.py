"""Draws from the posterior: tempered SMC from the approximation, then moves that cost nothing."""

from collections.abc import Callable

import numpy as np

from woven_jax.inference.chains import numbered_chains
from woven_jax.inference.gaussian import Gaussian, StartingFrom
from woven_jax.inference.moves import MOVES
from woven_jax.inference.tempered import Run, temper
from woven_jax.measuring.fit.least_squares import log_slopes
from woven_jax.measuring.fitting import with_gradients
from woven_jax.measuring.model import Model

PARTICLES = 24
_DRAWS_PER_PARTICLE, _FREE_MOVES = 10, 25


def sample(
    model: Model, guess: Gaussian, seed: int, workers: int | None, report: Callable[[], object]
) -> list[Run]:
    chosen = model.settings
    problem = with_gradients(model) if chosen.move == "langevin" else model.problem
    target, count, runs = StartingFrom(guess, problem), chosen.particles or PARTICLES, []
    for key in numbered_chains(seed, chosen.chains).key:
        runs.append(temper(key, target, count, MOVES[chosen.move], chosen.target_ess, workers))
        report()
    return runs


def multiplied(model: Model, positions: np.ndarray, seed: int) -> np.ndarray:
    """Several draws for each particle, which differ in the real fabric but not the simulated one.

    Each is moved by Metropolis. The discrepancy makes up for the move, so the likelihood cancels.
    """
    names, covariance = model.unknowns.names, model.prior.covariance
    slopes = log_slopes(model, positions.mean(0)) @ covariance
    fixed = slopes.T @ np.linalg.pinv(slopes @ np.linalg.solve(covariance, slopes.T)) @ slopes
    own = model.fabric_indices
    shape = Gaussian.of(np.zeros(len(own)), (covariance - fixed)[np.ix_(own, own)])
    discrepancies = [int(model.indices[f"discrepancy_{name}"]) for name in names]
    spreads = np.array([model.discrepancy(name)[1] for name in names])

    def scored(positions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        latents = model.latents(positions)
        logs = np.log([latents.state.values[name] for name in names]).T
        return logs, np.add(latents.log_prior, latents.log_observed)

    random, positions = np.random.default_rng(seed), positions.repeat(_DRAWS_PER_PARTICLE, 0)
    logs, density = scored(positions)
    for _ in range(_FREE_MOVES):
        moved, kick = positions.copy(), random.normal(size=(len(positions), len(own)))
        moved[:, own] += 1.5 / np.sqrt(len(own)) * kick @ shape.scale.T
        moved[:, discrepancies] += (logs - scored(moved)[0]) / spreads
        moved_logs, moved_density = scored(moved)
        taken = np.log(random.random(len(positions))) < moved_density - density
        for old, new in (positions, moved), (logs, moved_logs), (density, moved_density):
            old[taken] = new[taken]
    return positions

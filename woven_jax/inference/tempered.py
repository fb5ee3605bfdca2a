"""Adaptive tempered SMC for fixed parameters, when every likelihood is a whole simulation.

BlackJAX resamples, moves and weights the particles, and chooses each temperature. They carry their
likelihood, so weighting costs no simulation, and their moves are shared out among the cores.
"""

from dataclasses import dataclass, field
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from blackjax.smc import base
from blackjax.smc.ess import ess_solver
from blackjax.smc.resampling import systematic
from blackjax.smc.solver import dichotomy
from jaxtyping import Array, Float, PRNGKeyArray

from woven_jax import runtime
from woven_jax.errors import SimulationError
from woven_jax.inference.fixed import Particle, Target
from woven_jax.inference.gaussian import Gaussian, StartingFrom
from woven_jax.inference.moves import Move, Moved, Tuning, crank_nicolson
from woven_jax.inference.program import map_particles
from woven_jax.parallel import thread_map

MAX_STAGES = 60
# Sweeps of moves go on until the unknowns have lost this share of their correlation with where
# they were: between stages, and at the last.
_RENEWED, _FINALLY_RENEWED = 0.2, 0.45
_MAX_SWEEPS, _MAX_FINAL_SWEEPS = 2, 4
_TARGET_ACCEPTANCE = 0.25
# A Gaussian fitted to few particles is too thin in some direction, so the one before it keeps
# the weight of this many particles for each unknown.
_MEMORY = 3
_LIKELIHOOD_OF_FAILURE = -1e6


class Run(NamedTuple):
    particles: Particle  # equally weighted
    ess: float  # counting copies of a particle as one
    log_evidence: float
    stages: int
    moves: int
    acceptance: float
    failed: int  # first draws that diverged


def temper(
    key: PRNGKeyArray,
    target: Target,
    count: int,
    move: Move = crank_nicolson,
    target_ess: float = 0.5,
    workers: int | None = None,
    batch: int | None = None,
) -> Run:
    """One run with `count` particles, moved `batch` at a time."""
    positions = np.asarray(_draw(_split(key, count), target))
    guessed = isinstance(target, StartingFrom)
    shape = target.guess if guessed else Gaussian.of(positions.mean(0), np.cov(positions.T))  # type: ignore[attr-defined]
    size = batch or (1 if runtime.on_cpu() else count)
    stages = _Stages(target, move, target_ess, workers, size, shape)
    particles = stages.scored(positions)
    failed = ~np.isfinite(np.asarray(particles.log_likelihood))
    if failed.mean() > 0.5:
        raise SimulationError("Most simulations diverged. Check the scene and the priors.")
    particles.log_likelihood[failed] = _LIKELIHOOD_OF_FAILURE

    # The first draws need no move, only their weights.
    log_weights = np.asarray(stages.heat(particles), float)
    log_evidence = np.logaddexp.reduce(log_weights) - np.log(count)
    weights = np.exp(log_weights - log_evidence).astype(positions.dtype) / count
    state = base.SMCState(particles, weights, {})
    for stage in range(1, MAX_STAGES + 1):
        last = stages.temperature >= 1
        stages.reshape(state)
        used = jax.random.fold_in(key, stage)
        state, info = base.step(used, state, stages.move_all, stages.heat, _resample)
        log_evidence += float(info.log_likelihood_increment)
        if last:
            particles = jax.device_get(state.particles)
            copies = np.unique(particles.position, axis=0, return_counts=True)[1]
            record = stage, count * len(stages.accepted), np.mean(stages.accepted), failed.sum()
            return Run(particles, count**2 / np.sum(copies**2), log_evidence, *record)  # type: ignore[arg-type]
    raise SimulationError(
        f"The posterior was not reached in {MAX_STAGES} stages. Narrow the priors."
    )


def rehearse(target: StartingFrom) -> None:
    """Compile what `temper` spends its time in on a CPU, for this target or one of its shape."""
    # Elsewhere it moves all its particles at once, which is another compilation.
    if runtime.on_cpu():
        _Stages(target, crank_nicolson, 1, 1, 1, target.guess).scored(target.guess.mean[None])


@dataclass
class _Stages:
    """The kernel and the weights of each SMC step, which adapt from one to the next."""

    target: Target
    move: Move
    target_ess: float
    workers: int | None
    batch: int
    shape: Gaussian
    temperature: float = 0.0
    step: float = 1.0
    accepted: list[float] = field(default_factory=list)

    def scored(self, positions: np.ndarray) -> Particle:
        """A move that stays put, from a likelihood of zero, scores with nothing more to compile."""
        zeros = np.zeros_like(positions[:, 0])
        unscored = Particle(positions, zeros, zeros - np.inf)  # type: ignore[arg-type]
        keys = _split(jax.random.key(0), len(zeros))
        return self._sweep(keys, 0, unscored, Tuning(1.0, self.shape, 0.0), crank_nicolson)[0]

    def heat(self, particles: Particle) -> Float[Array, " particle"]:
        """Raise the temperature, and return the log weights that allow for it."""
        left = 1 - self.temperature
        rise = left and float(_rise(particles, self.target_ess, left))
        self.temperature = 1.0 if rise >= left - 1e-6 else self.temperature + rise
        return rise * particles.log_likelihood

    def reshape(self, state: base.SMCState) -> None:
        positions, weights = np.asarray(state.particles.position), np.asarray(state.weights, float)
        ess = 1 / np.sum(weights**2)
        share = ess / (ess + _MEMORY * positions.shape[1])
        mean = (1 - share) * self.shape.mean + share * weights @ positions
        spread = np.cov(positions.T, aweights=weights + 1e-12)
        self.shape = Gaussian.of(mean, (1 - share) * self.shape.covariance + share * spread)

    def move_all(
        self, keys: PRNGKeyArray, particles: Particle, _: object
    ) -> tuple[Particle, float]:
        particles, last = jax.device_get(particles), self.temperature >= 1
        start, variance = particles.position, np.diag(self.shape.covariance)
        for sweep in range(_MAX_FINAL_SWEEPS if last else _MAX_SWEEPS):
            tuning = Tuning(self.temperature, self.shape, self.step)
            particles, moved = self._sweep(keys, sweep, particles, tuning, self.move)
            self.accepted.append(float(moved.mean()))
            self.step = min(1.0, self.step * float(np.exp(2 * (moved.mean() - _TARGET_ACCEPTANCE))))
            renewed = np.mean((particles.position - start) ** 2 / variance) / 2
            if renewed >= (_FINALLY_RENEWED if last else _RENEWED):
                break
        return particles, self.accepted[-1]

    def _sweep(
        self, keys: PRNGKeyArray, sweep: int, particles: Particle, tuning: Tuning, move: Move
    ) -> Moved:
        seeds = np.asarray(jax.random.key_data(keys))

        def run(start: int) -> Moved:
            part = jax.tree.map(lambda leaf: leaf[start : start + self.batch], (seeds, particles))
            return jax.device_get(_move(sweep, self.target, part, tuning, move=move))

        moved = thread_map(run, range(0, len(seeds), self.batch), self.workers)
        return jax.tree.map(lambda *parts: np.concatenate(parts), *moved)


@runtime.light
def _draw(keys: PRNGKeyArray, target: Target) -> Float[Array, "particle unknown"]:
    return jax.vmap(target.draw)(keys)


@runtime.light
def _rise(particles: Particle, target_ess: float, left: float) -> Array:
    def log_likelihood(particles: Particle) -> Array:
        return particles.log_likelihood - particles.log_likelihood.max()

    return jnp.clip(ess_solver(log_likelihood, particles, target_ess, left, dichotomy), 1e-7, left)


def _move_batch(
    sweep: int, target: Target, batch: tuple[Array, Particle], tuning: Tuning, move: Move
) -> Moved:
    def one(item: tuple[Array, Particle]) -> Moved:
        key = jax.random.fold_in(jax.random.wrap_key_data(item[0]), sweep)
        return move(key, target, item[1], tuning)

    return map_particles(one, batch)


_move = runtime.compiled(_move_batch, "move")
_split = runtime.compiled(jax.random.split, "num", light=True)
_resample = jax.jit(systematic, static_argnums=2)

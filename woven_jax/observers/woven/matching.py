"""Ways to choose which test clip matches a target, given Woven's chains on each clip."""

from collections.abc import Mapping, Sequence
from typing import Literal, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Int, PyTree
from pydantic import Field

from woven_jax.inference.arviz_output import equal_draws
from woven_jax.inference.chains import Filter, filter_chains, numbered_chains
from woven_jax.inference.predictive import Draws, Hypothesis, log_overlap, predictive_program
from woven_jax.inference.program import Program
from woven_jax.observers.woven.observer import WovenObserver, WovenSettings
from woven_jax.records import Record
from woven_jax.worlds.cloth import PARAMETERS, ClothWorld, cloth_program

QUERIED = {"stiffness": "stiffness", "mass": "inverse_mass"}
MATERIAL = tuple(QUERIED.values())
DRAWS_PER_CHAIN = 10
_PAIRS_PER_BLOCK = 10_000

Scores = Float[np.ndarray, " pair"]


class MatchingSettings(Record):
    estimator: Literal["overlap", "chains"]
    mixture: float = Field(ge=0, le=1)
    kernel_width: float = Field(ge=2e-3, le=10)
    kernel_power: float = Field(ge=0.01, le=1)
    predictive_particles: int = Field(ge=1, le=10_000)


class ChainIndex(NamedTuple):
    """Which clip, and which of its chains, stands on one side of each pair."""

    clip: Int[np.ndarray, " pair"]
    chain: Int[np.ndarray, " pair"]


class Matcher(NamedTuple):
    """Each rule scores (target, test) pairs; the test with the higher score is chosen."""

    draws: Draws  # (clip, chain, draw)
    inference: WovenSettings
    matching: MatchingSettings

    def overlap(
        self, task: str, target: ChainIndex, test: ChainIndex, names: Sequence[str] = MATERIAL
    ) -> Scores:
        """Eq. 2 over the test's own evidence. Name the wind only if it blows in both clips."""
        bounds = {name: self._bounds(name) for name in names}
        scores = []
        for start in range(0, len(target.clip), _PAIRS_PER_BLOCK):
            block = slice(start, start + _PAIRS_PER_BLOCK)
            sides = (
                self._of(ChainIndex(side.clip[block], side.chain[block])) for side in (target, test)
            )
            scores.append(
                log_overlap(
                    next(sides),
                    next(sides),
                    QUERIED[task],
                    bounds,
                    self.matching.kernel_width,
                    self.matching.mixture,
                    self.matching.kernel_power,
                )
            )
        return np.concatenate(scores)

    def chains(
        self,
        task: str,
        target: ChainIndex,
        test: WovenObserver,
        seed: int,
        workers: int | None = None,
    ) -> Scores:
        """Eq. 2 as printed: for each target, the evidence of a short filter on one test clip."""
        count = len(target.clip)
        queried = {name: np.full(count, name == QUERIED[task]) for name in PARAMETERS}
        hypothesis = Hypothesis(self._of(target), queried, np.full(count, self.matching.mixture))
        spec = Filter(
            _conditioned,
            _nothing,
            self.matching.predictive_particles,
            self.inference.resample_below,
        )
        chains = numbered_chains(seed, count, hypothesis)
        info = filter_chains(
            spec, test.world, test.inputs, test.fields, chains, workers, self.inference.memory_mb
        )
        return np.sum(info.log_evidence, 1, dtype=float)

    def no_marginalization(self, task: str, target: ChainIndex, test: ChainIndex) -> Scores:
        return -self._distance(QUERIED[task], target, test)

    def cue_combination(self, task: str, target: ChainIndex, test: ChainIndex) -> Scores:
        """Both properties, whatever the task, each weighted by its precision on the target."""
        precisions = [1 / (self._estimates(name).var(1)[target.clip] + 1e-9) for name in MATERIAL]
        return -np.average(
            [self._distance(name, target, test) for name in MATERIAL], 0, np.array(precisions)
        )

    def _of(self, side: ChainIndex) -> Draws:
        return {name: values[side] for name, values in self.draws.items()}

    def _bounds(self, name: str) -> tuple[float, float]:
        belief = getattr(self.inference.beliefs, name)
        return belief.low, belief.high

    def _estimates(self, name: str) -> Float[np.ndarray, "clip chain"]:
        """As shares of the prior's range."""
        return self.draws[name].mean(-1) / np.ptp(self._bounds(name))

    def _distance(self, name: str, target: ChainIndex, test: ChainIndex) -> Scores:
        estimates = self._estimates(name)
        return np.abs(estimates[target] - estimates[test])


def final_draws(summary: Mapping[str, np.ndarray], log_weights: PyTree) -> dict[str, np.ndarray]:
    """All that matching needs of a clip's chains."""
    return equal_draws(summary, log_weights, PARAMETERS, DRAWS_PER_CHAIN)


def stacked(draws: Sequence[Draws]) -> Draws:
    return jax.tree.map(lambda *parts: np.stack(parts), *draws)


def _conditioned(world: ClothWorld, hypothesis: Hypothesis) -> Program:
    return predictive_program(cloth_program(world), hypothesis)


def _nothing(state: PyTree) -> Array:
    return jnp.zeros(())

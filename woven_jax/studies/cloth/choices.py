"""Put trials to observers."""

from collections.abc import Callable

import numpy as np
import pandas as pd
from jaxtyping import Float

from woven_jax.observers.woven.matching import MATERIAL, QUERIED, ChainIndex, Matcher, Scores
from woven_jax.parallel import thread_map
from woven_jax.seeds import derived_seed
from woven_jax.store.cache import cached
from woven_jax.studies.cloth.design import ROLES, STIMULI
from woven_jax.studies.cloth.settings import Study
from woven_jax.studies.cloth.statistics.analysis import CHAINS
from woven_jax.studies.cloth.stimuli import Stimulus

Rule = Callable[[str, ChainIndex, ChainIndex], Scores]
# The match's and the distractor's, and columns that say which chains or instance gave them.
_Scored = tuple[Float[np.ndarray, "2 row"], dict[str, np.ndarray]]


def choose(rule: Rule, trials: pd.DataFrame, study: Study, iterations: int) -> pd.DataFrame:
    """Each trial, `iterations` times, with a fresh chain for each of its videos. Adds `correct`."""

    def scores(task: str, rows: pd.DataFrame, random: np.random.Generator) -> _Scored:
        target, *tests = (
            ChainIndex(
                STIMULI.index.get_indexer(rows[role]),
                random.integers(study.inference.chains, size=len(rows)),
            )
            for role in ROLES
        )
        # The rule gets both tests in one call and is not told which is the match.
        pairs = (ChainIndex(*np.concatenate(sides, axis=1)) for sides in ([target, target], tests))
        chains = {name: side.chain for name, side in zip(CHAINS, (target, *tests), strict=True)}
        return rule(task, next(pairs), next(pairs)).reshape(2, -1), chains

    return _decided(scores, trials, study.seed, iterations)


def choose_nearer(
    estimates: Float[np.ndarray, "stimulus instance 2"], trials: pd.DataFrame, study: Study
) -> pd.DataFrame:
    """Pick the test whose estimate is nearer the target's. One instance plays a participant."""

    def scores(task: str, rows: pd.DataFrame, random: np.random.Generator) -> _Scored:
        sitting = rows.groupby(["participant", "iteration"]).ngroup().to_numpy()
        instance = random.integers(estimates.shape[1], size=sitting.max() + 1)[sitting]
        values = estimates[..., MATERIAL.index(QUERIED[task])]
        target, *tests = (values[STIMULI.index.get_indexer(rows[role]), instance] for role in ROLES)
        return -np.abs(tests - target), {"instance": instance}

    return _decided(scores, trials, study.seed, study.design.iterations)


def predictive_chains(matcher: Matcher, study: Study, workers: int | None, progress: bool) -> Rule:
    """The rule that runs the paper's short filters, one test clip at a time."""

    def rule(task: str, target: ChainIndex, test: ChainIndex) -> Scores:
        def score_clip(clip: int) -> Scores:
            stimulus = Stimulus(STIMULI.index[clip], study)
            targets = ChainIndex(target.clip[test.clip == clip], target.chain[test.clip == clip])
            seed = derived_seed(study.seed, task, stimulus.name)
            starts = {name: values[targets].tolist() for name, values in matcher.draws.items()}
            key = [stimulus.chain_key, task, starts, study.matching.model_dump()]
            return cached(
                "predictive",
                key,
                lambda: {"scores": matcher.chains(task, targets, stimulus.watch(), seed, 1)},
            )["scores"]

        clips, scores = np.unique(test.clip), np.zeros(len(test.clip))
        label = f"Predictive chains, {task}" if progress else None
        for clip, values in zip(
            clips, thread_map(score_clip, list(clips), workers, label), strict=True
        ):
            scores[test.clip == clip] = values
        return scores

    return rule


def _decided(
    scores: Callable[[str, pd.DataFrame, np.random.Generator], _Scored],
    trials: pd.DataFrame,
    seed: int,
    iterations: int,
) -> pd.DataFrame:
    parts = []
    for task, lists in trials.groupby("task", sort=False):
        rows = pd.concat(
            [lists.assign(iteration=number) for number in range(iterations)], ignore_index=True
        )
        random = np.random.default_rng(derived_seed(seed, task))
        (match, distractor), drawn = scores(str(task), rows, random)
        correct = np.where(match == distractor, random.random(len(rows)) < 0.5, match > distractor)
        parts.append(rows.assign(correct=correct.astype(int), **drawn))
    return pd.concat(parts, ignore_index=True)

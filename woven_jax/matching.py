"""Match one target recording against test recordings."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import logsumexp

from woven_jax.cloth.scene import Scene
from woven_jax.errors import InputError
from woven_jax.files.recordings.loading import Source
from woven_jax.observers.woven.matching import (
    MATERIAL,
    QUERIED,
    ChainIndex,
    Matcher,
    MatchingSettings,
    final_draws,
    stacked,
)
from woven_jax.observers.woven.observer import watch
from woven_jax.seeds import derived_seed
from woven_jax.settings.conf import defaults, settings
from woven_jax.settings.validation import suggestion
from woven_jax.worlds.cloth import PARAMETERS


def match(
    task: str,
    target: Source,
    tests: Sequence[Source],
    *,
    scenes: Sequence[Scene | Path | str | None] | None = None,
    matching: Mapping[str, Any] | None = None,
    seed: int = 0,
    workers: int | None = None,
    progress: bool = False,
    **inference: Any,
) -> pd.DataFrame:
    """A row for each test: its `score`, and `p_choice`, the share of viewings that choose it.

    `scenes` are the target's and then the tests'. `matching` and `inference` override
    `conf/matching.yaml`.
    """
    if task not in QUERIED:
        raise InputError(
            f"There is no task {task!r}.{suggestion(str(task), QUERIED)} Choose stiffness or mass."
        )
    if not isinstance(tests, list | tuple) or len(tests) < 2:
        raise InputError("Give at least two tests, as in tests=[a.nc,b.nc].")
    if scenes is not None and (isinstance(scenes, str) or len(scenes) != 1 + len(tests)):
        raise InputError(
            f"scenes must list {1 + len(tests)} scenes: the target's, then each test's."
        )
    rule = settings(MatchingSettings, "matching", matching or {}, "matching")
    inference = {**defaults("matching")["inference"], **inference}
    sources = [target, *tests]
    clips = [
        watch(*pair, **inference)
        for pair in zip(sources, scenes or [None] * len(sources), strict=True)
    ]

    count = clips[0].settings.chains
    draws, windy = [], []
    for number, clip in enumerate(clips):
        label = f"Watching {number + 1} of {len(clips)}" if progress else None
        info = clip.filter(derived_seed(seed, number), (), workers, label)
        draws.append(final_draws(info.summary, info.log_weights))
        windy.append(clip.scenes[np.bincount(info.summary["scene"][:, -1, 0]).argmax()].wind)
    matcher = Matcher(stacked(draws), clips[0].settings, rule)

    # scores[test][i, j]: the target's chain i with the j-th chain on that test.
    first, second = np.indices((count, count)).reshape(2, -1)
    scores = []
    for number, clip in enumerate(clips[1:], start=1):
        if rule.estimator == "overlap":
            names = PARAMETERS if all(windy) else MATERIAL
            score = matcher.overlap(
                task, ChainIndex(0 * first, first), ChainIndex(0 * second + number, second), names
            )
        else:
            each = ChainIndex(np.zeros(count, int), np.arange(count))
            score = matcher.chains(
                task, each, clip, derived_seed(seed, "predictive", number), workers
            )
        scores.append(score.reshape(count, -1))
    return pd.DataFrame(
        {
            "test": [
                str(test) if isinstance(test, str | Path) else index
                for index, test in enumerate(tests)
            ],
            "score": [logsumexp(score) - np.log(score.size) for score in scores],
            "p_choice": _win_shares(np.array(scores)),
        }
    )


def _win_shares(scores: np.ndarray) -> np.ndarray:
    """How often each test scores highest, over every way of picking one chain for each clip."""
    wins = []
    for index, own in enumerate(scores):
        rivals = np.delete(scores, index, 0)[:, :, None, :]
        beaten = (np.sign(own[..., None] - rivals).mean(-1) + 1) / 2
        wins.append(beaten.prod(0).mean())
    return np.array(wins) / np.sum(wins)

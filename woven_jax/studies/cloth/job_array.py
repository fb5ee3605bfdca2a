"""One job's share of the study. Jobs meet only in the cache, from which `replicate` reads."""

from functools import partial

from woven_jax.parallel import share_of, thread_map
from woven_jax.studies.cloth.design import STIMULI
from woven_jax.studies.cloth.rivals import estimates as rivals
from woven_jax.studies.cloth.rivals.training_set import TrainingSet
from woven_jax.studies.cloth.settings import Study
from woven_jax.studies.cloth.stimuli import Stimulus, chains_on


def prepare(
    study: Study, part: int, parts: int, workers: int | None = None, progress: bool = False
) -> bool:
    """Compute part `part` of `parts`. False if its networks still wait for other jobs' videos."""

    def run(work: partial, jobs: range | list[str], label: str) -> None:
        thread_map(work, share_of(jobs, part, parts), workers, label if progress else None)

    run(partial(chains_on, study), list(STIMULI.index), "Watching stimuli")
    run(partial(rivals.shard_summary, study), rivals.shard_numbers(study), "Simulating videos")
    networks = rivals.network_numbers(study)
    if share_of(networks, part, parts) and not _videos_ready(study):
        return False
    run(partial(rivals.network_run, study), networks, "Training networks")
    return True


def _videos_ready(study: Study) -> bool:
    filmed = (Stimulus(name, study).filmed() for name in STIMULI.index)
    return TrainingSet(study).complete() and all(filmed)

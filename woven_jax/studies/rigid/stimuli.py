"""The clips that learned observers see: generated ones to learn from, and the trials to judge."""

import hashlib
from collections.abc import Sequence
from functools import partial
from itertools import product
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from woven_jax.observers.rigid_interface import Example, Training
from woven_jax.parallel import share_of
from woven_jax.rigid.design import Trial, each_trial
from woven_jax.rigid.scenarios import SCENARIOS
from woven_jax.rigid.scene import Scene, Viewpoint
from woven_jax.rigid.stepping.motion import Motion, film
from woven_jax.seeds import derived_seed
from woven_jax.store.cache import cached_each, source_digest
from woven_jax.studies.rigid.plan import Plan, make_plan
from woven_jax.studies.rigid.trials import Trials, designed, study_trials
from woven_jax.worlds.filming.rigid import Clip, appearance


class Stimuli(NamedTuple):
    training: Training  # of all scenarios
    held_out: list[Example]  # generated as the examples are, and never trained on
    test: list[Clip]  # the study's test trials

    def openings(self) -> list[Clip]:
        """Every clip that an observer needs features of."""
        examples = [*self.training.examples, *self.held_out]
        return [*(example.clip for example in examples), *self.test]


def stimuli(
    profile: str = "laptop",
    data: Path | str | None = None,
    *,
    seed: int = 0,
    workers: int | None = None,
    progress: bool = False,
    **changes: Any,
) -> Stimuli:
    """What `replicate` shows learned observers when it is given the same arguments."""
    plan = make_plan(profile, seed, workers, progress, changes)
    return make_stimuli(study_trials(data, plan), plan)


def make_stimuli(trials: Trials, plan: Plan, part: int = 0, parts: int = 1) -> Stimuli:
    """With several `parts`, only one job's share of each set."""
    size = plan.size.rivals

    def generated(purpose: str, count: int, future: int) -> list[Example]:
        jobs = share_of(list(product(SCENARIOS, range(count))), part, parts)
        made = designed(jobs, derived_seed(plan.seed, purpose), plan)
        clips = _clips([_staged(trial, purpose, plan) for trial in made], future, plan)
        return [Example(c, t.contact, t.point) for c, t in zip(clips, made, strict=True)]

    videos = [example.clip for example in generated("video", size.videos, size.future_frames)]
    training = Training(generated("example", size.examples, 0), videos, plan.study.grid, plan.seed)
    test = share_of([trials.scenes[name] for name in trials.test.index], part, parts)
    return Stimuli(training, generated("held_out", size.held_out, 0), _clips(test, 0, plan))


def _staged(trial: Trial, purpose: str, plan: Plan) -> Scene:
    """Seen from any side, as Physion's trials are, under a name that no other scene has."""
    scene, cameras = trial.scene, plan.study.cameras
    digest = hashlib.sha256(scene.model_dump_json().encode()).hexdigest()[:8]
    rng, ranges = np.random.default_rng(int(digest, 16)), (cameras.distance, cameras.height)
    distance, height, angle = (rng.uniform(low, high) for low, high in (*ranges, (0, 2 * np.pi)))
    x, _, z = aim = scene.camera.aim
    place = x + distance * np.cos(angle), height, z + distance * np.sin(angle)
    camera = Viewpoint(position=tuple(np.round(place, 3)), aim=aim)
    return scene.model_copy(update={"name": f"{purpose}_{scene.name}_{digest}", "camera": camera})


def _clips(scenes: Sequence[Scene], future: int, plan: Plan) -> list[Clip]:
    """Evenly spaced frames: those that end with the last one seen, and `future` more."""
    size = plan.size.rivals
    offsets = (size.frame_step * np.arange(1 - size.seen_frames, future + 1)).tolist()
    shared = [source_digest("rigid/stepping/motion.py"), plan.physics.model_dump(), offsets]
    keys = [[*shared, scene.model_dump_json()] for scene in scenes]

    def filmed(scene: Scene) -> dict[str, np.ndarray]:
        times = [max(scene.observed + offset, 0) for offset in offsets]
        return film(scene, plan.physics, times)._asdict()

    each = partial(each_trial, filmed, workers=plan.workers, label=plan.label("Filming"))
    stored = cached_each("rigid-clips", keys, lambda missing: each([scenes[i] for i in missing]))
    return [_seen(scene, Motion(**arrays)) for scene, arrays in zip(scenes, stored, strict=True)]


def _seen(scene: Scene, motion: Motion) -> Clip:
    """Without Physion's scenery, whose sizes are guesses and which no training trial has."""
    shown = [index for index, item in enumerate(scene.objects) if not item.scenery]
    return Clip(appearance(scene, shown), Motion(*(part[:, shown] for part in motion)))

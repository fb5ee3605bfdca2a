"""The observers that learn: who they are, and their answers in each regime."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from tqdm import tqdm

from woven_jax.errors import InputError
from woven_jax.observers.rigid_interface import Example, Judgement, Observer, Training
from woven_jax.observers.rigid_readout import Readout
from woven_jax.observers.rivals.rigid.dynamics import LearnedDynamics
from woven_jax.observers.rivals.rigid.encoders import Encoder, MissingEncoder
from woven_jax.observers.rivals.rigid.features import scene_features, stored_features
from woven_jax.parallel import with_progress
from woven_jax.reports.studies.rigid_labels import ALL_BUT_ONE, SHUFFLED, check_names
from woven_jax.studies.rigid.plan import Plan
from woven_jax.studies.rigid.stimuli import Stimuli
from woven_jax.worlds.filming.rigid import Clip

Judgements = dict[str, dict[str, Judgement]]  # by observer, then trial


class Rivals(NamedTuple):
    observers: dict[str, Observer]
    encoders: list[Encoder]
    notes: list[str]  # on those left out


def gather_rivals(plan: Plan, own: Mapping[str, Any]) -> Rivals:
    """A user's come first, so that a fault in one shows early."""
    study, size = plan.study, plan.size.rivals
    sources = {name: source for name, source in study.encoders.items() if source is not None}
    simple = {f"scene_{kind}": scene_features(kind) for kind in study.scene_features}
    check_names([*simple, *sources, *study.features, *own])
    for name, observer in own.items():
        if not callable(observer) or isinstance(observer, type):
            raise InputError(
                f"The observer {name} must be a function or an object, called as "
                "observer(training, clips)."
            )
    features = {name: stored_features(path) for name, path in study.features.items()} | simple
    encoders, notes = [], []
    for name, source in sources.items():
        try:
            encoders.append(Encoder(source, size.image, plan.workers, plan.label(f"{name} images")))
            features[name] = LearnedDynamics(encoders[-1], size.dynamics)
        except MissingEncoder as reason:
            notes.append(f"The encoder {name} is missing: {reason}.")
            if plan.progress:
                tqdm.write(notes[-1])
    readouts = {name: Readout(one, study.readout) for name, one in features.items()}
    return Rivals({**own, **readouts}, encoders, notes)


def judge_all(observers: Mapping[str, Observer], stimuli: Stimuli, plan: Plan) -> Judgements:
    clips = [*(example.clip for example in stimuli.held_out), *stimuli.test]
    regimes = list(_regimes(stimuli.training, clips, plan.size.rivals.shuffles))
    found: Judgements = {}
    for name, observer in observers.items():
        for ending, training, asked in with_progress(regimes, plan.label(name)):
            answers = _checked(name, observer(training, asked), asked)
            found.setdefault(name + ending, {}).update(answers)
    return found


def _regimes(
    training: Training, clips: list[Clip], shuffles: int
) -> Iterator[tuple[str, Training, Sequence[Clip]]]:
    """The ending of the observer's name, what it learns from, and what it then judges."""
    examples, videos = tuple(training.examples), tuple(training.videos)
    yield "", training._replace(examples=examples, videos=videos), tuple(clips)
    for scenario in sorted({clip.scene.scenario for clip in clips}):
        others = training._replace(
            examples=tuple(e for e in examples if e.clip.scene.scenario != scenario),
            videos=tuple(clip for clip in videos if clip.scene.scenario != scenario),
        )
        yield ALL_BUT_ONE, others, tuple(c for c in clips if c.scene.scenario == scenario)
    # One shuffle can agree with the truth by luck, so each of several judges a share of the trials.
    rng = np.random.default_rng(training.seed)
    for share in np.array_split(rng.permutation(len(clips)), min(shuffles, len(clips))):
        labels = (examples[index][1:] for index in rng.permutation(len(examples)))
        mixed = tuple(Example(e.clip, *label) for e, label in zip(examples, labels, strict=True))
        yield SHUFFLED, training._replace(examples=mixed, videos=videos), [clips[i] for i in share]


def _checked(name: str, answers: Any, clips: Sequence[Clip]) -> dict[str, Judgement]:
    try:
        pairs = [one if isinstance(one, tuple) else (one,) for one in answers]
        given = [Judgement(float(p), *rest) for p, *rest in pairs]
        points = [np.asarray([] if j.points is None else j.points, float) for j in given]
        found = list(zip(clips, given, points, strict=True))
    except (TypeError, ValueError) as error:
        raise InputError(
            f"The observer {name} must return a probability or a Judgement for each of the "
            f"{len(clips)} clips that it is given ({error})."
        ) from None
    for clip, (p_contact, _), where in found:
        shaped = not where.size or (where.ndim <= 2 and where.shape[-1:] == (2,))
        if not (0 <= p_contact <= 1 and shaped and np.isfinite(where).all()):
            raise InputError(
                f"The observer {name} gave trial {clip.name} a p_contact of {p_contact} and points "
                f"of shape {where.shape}. Give a number from 0 to 1, and rows of finite (x, z)."
            )
    return {clip.name: Judgement(j.p_contact, where.reshape(-1, 2)) for clip, j, where in found}

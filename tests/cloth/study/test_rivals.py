"""The observers without physics, and their training set."""

from dataclasses import dataclass, replace

import jax
import numpy as np
import pytest

from woven_jax import load_scene, simulate
from woven_jax.errors import InputError
from woven_jax.observers import network
from woven_jax.observers.rivals.cloth.image_statistics import deformation, motion, read_out
from woven_jax.observers.rivals.cloth.interface import Shard, clips_of
from woven_jax.observers.rivals.cloth.slow_fusion import _patches
from woven_jax.studies.cloth.choices import choose_nearer
from woven_jax.studies.cloth.design import STIMULI, trial_lists, with_cells
from woven_jax.studies.cloth.people import load_people
from woven_jax.studies.cloth.rivals import estimates as rivals
from woven_jax.studies.cloth.rivals.jitter import fault, jittered
from woven_jax.studies.cloth.rivals.learning import by_epoch, chosen_epochs
from woven_jax.studies.cloth.rivals.training_set import TrainingSet
from woven_jax.studies.cloth.settings import study_settings

STUDY = study_settings("smoke")
TRUTH = STIMULI[["stiffness", "inverse_mass"]].to_numpy()[:, None]
SETTINGS = STUDY.rivals.network.model_copy(update={"epochs": 4, "learning_rate": 0.005})


def square(size, speed, frames=40):
    """A textured blue square that slides to the right."""
    video = np.full((frames, 64, 64, 3), 200, np.uint8)
    shade = 0.8 + 0.2 * np.sin(np.arange(size) / 2) * np.cos(np.arange(size) / 2)[:, None]
    for frame, image in enumerate(video):
        left = 2 + round(speed * frame)
        image[8 : 8 + size, left : left + size] = shade[..., None] * [60, 120, 240]
    return video


@dataclass
class Squares:
    key: str

    def __len__(self):
        return 8

    def __getitem__(self, index):
        labels = np.random.default_rng(index).uniform(0, 1, (24, 2)).astype("f4")
        videos = np.stack([square(int(10 + 20 * a), 0.7 * b) for a, b in labels])
        return Shard(videos, np.roll(labels, 1, 0) if self.key == "shuffled" else labels)


def test_the_network_learns_from_true_labels_only_and_resumes(monkeypatch):
    test = Squares("true")[99]
    epochs = list(network.train(Squares("true"), SETTINGS, 0))
    assert np.corrcoef(epochs[-1].estimates(test.colour)[:, 0], test.labels[:, 0])[0, 1] > 0.9
    control = list(network.train(Squares("shuffled"), SETTINGS, 0))[-1]
    chance = test.labels.var(0).mean()
    assert epochs[-1].validation_loss < 0.7 * chance
    assert np.mean((control.estimates(test.colour) - test.labels) ** 2) > 0.8 * chance

    monkeypatch.setattr(network, "_update", None)
    again = list(network.train(Squares("true"), SETTINGS, 0))[-1]
    jax.tree.map(np.testing.assert_array_equal, again.network, epochs[-1].network)


def test_clips_and_patches_hold_the_right_pixels():
    video = np.random.default_rng(0).integers(256, size=(1, 200, 64, 64, 3), dtype=np.uint8)
    clips = clips_of(video)[0]
    np.testing.assert_array_equal(clips.reshape(180, 64, 64, 3), video[0, 10:190])
    patch = _patches(clips[:2])[5, 3, 7] * 64 + 180
    np.testing.assert_array_equal(patch, clips[1, 5:10, 12:16, 28:32].ravel())


def test_statistics_measure_speed_and_area():
    assert motion(square(24, 1 / 3))[0] == pytest.approx(1, abs=0.15)
    assert motion(square(24, 0))[0] < 0.01
    assert deformation(square(24, 0))[0] == 24**2 + 1
    empty = np.full((40, 64, 64, 3), 200, np.uint8)
    assert np.isfinite([*motion(empty), *deformation(empty)]).all()


def test_the_readout_recovers_a_monotonic_cue():
    labels = np.random.default_rng(0).uniform(size=(300, 2))
    cues = np.exp(5 * labels[:, ::-1])
    np.testing.assert_allclose(read_out(cues[50:], labels[50:], cues[:50]), labels[:50], atol=0.08)


def test_the_training_set_has_exactly_the_videos_asked_for():
    training = TrainingSet(study_settings("smoke", rivals={"videos": 37}))
    assert [len(training.scenes(index)) for index in range(len(training))] == [16, 16, 5]
    assert training.shard_key(1) == TrainingSet(STUDY).shard_key(1)
    assert training.key != TrainingSet(study_settings("smoke", rivals={"videos": 38})).key


def test_training_videos_vary_and_are_never_stimuli():
    shard, control = TrainingSet(STUDY)[0], TrainingSet(STUDY, shuffled=True)[0]
    assert shard.colour.shape == (16, 72, 64, 64, 3)
    assert not np.isin(shard.labels, TRUTH).any()
    assert (shard.labels != control.labels).all()
    random = np.random.default_rng(0)
    for name, jitter in STUDY.rivals.jitter.items():
        scene = load_scene(name)
        changed = jittered(scene, jitter, random)
        assert changed.cloth.extent == pytest.approx(scene.cloth.extent)
        assert (
            changed.wind != scene.wind
            or abs(changed.cloth.centre - scene.cloth.centre).max() > 1e-3
        )


def test_broken_videos_are_rejected():
    clip = simulate("drape", grid=14, frames=72, self_collision=False)
    shifts = {None: [0, 0, 0], "out_of_view": [5, 0, 0], "penetration": [0, -0.1, 0]}
    for expected, shift in shifts.items():
        moved = replace(clip, vertices=clip.vertices + np.float32(shift))
        assert fault(moved, STUDY.rivals.rejection) == expected


def test_one_instance_plays_a_participant():
    # Each instance is exact, on a scale of its own: mixing them within a trial would cause errors.
    choices = choose_nearer(TRUTH + 100 * np.arange(3)[:, None], trial_lists(4, 0), STUDY)
    assert choices["correct"].all()


def test_the_epoch_nearest_peoples_accuracy_is_used():
    noise = np.random.default_rng(0).normal(size=(80, 8, 2))
    estimates = np.stack([TRUTH + size * noise for size in (100, 0.8, 0)])
    networks = rivals.Learning(estimates, np.zeros((3, 8, 2)))
    table = by_epoch(networks, with_cells(trial_lists(20, 0)), STUDY, load_people(None))
    assert list(table[table["task"] == "stiffness"]["accuracy"]) == pytest.approx(
        [0.5, 0.66, 1], abs=0.06
    )
    chosen = chosen_epochs(networks, table)
    assert list(chosen) == ["dnn"]
    np.testing.assert_array_equal(chosen["dnn"], estimates[1])


def test_an_own_observer_gets_shuffled_videos_and_its_answers_are_put_back(monkeypatch):
    monkeypatch.setattr(rivals.Stimulus, "colour", lambda self: STIMULI.loc[self.name])
    seen = []

    def oracle(videos, training):
        seen.extend(video.colour().name for video in videos)
        return {name: [video.colour()[name] for video in videos] for name in STIMULI.columns}

    np.testing.assert_array_equal(rivals.own_estimates("oracle", oracle, STUDY), TRUTH)
    assert seen != list(STIMULI.index)


@pytest.mark.parametrize(
    ("answer", "cause"),
    [
        (None, "must return a dict"),
        ({"stiffness": np.ones(80)}, "must return a dict"),
        (dict.fromkeys(["stiffness", "inverse_mass"], np.ones(79)), r"\(80,\)"),
        (dict.fromkeys(["stiffness", "inverse_mass"], np.full(80, np.nan)), "not a finite"),
    ],
)
def test_a_wrong_answer_is_named(answer, cause):
    with pytest.raises(InputError, match=cause):
        rivals.own_estimates("mine", lambda videos, training: answer, STUDY)

"""Clips, the observers that learn from them, and what those may see."""

import sys

import numpy as np
import pytest

from woven_jax.errors import InputError
from woven_jax.observers.engine.settings import load_physics
from woven_jax.observers.rigid_interface import Example, Judgement, Training
from woven_jax.observers.rigid_readout import Readout
from woven_jax.observers.rivals.rigid.dynamics import DynamicsSettings, LearnedDynamics
from woven_jax.observers.rivals.rigid.encoders import Encoder, MissingEncoder
from woven_jax.observers.rivals.rigid.features import scene_features
from woven_jax.rigid.stepping.futures import replay
from woven_jax.rigid.stepping.motion import film
from woven_jax.rigid.zone import cells_of
from woven_jax.studies.rigid.plan import make_plan
from woven_jax.studies.rigid.replication import replicate
from woven_jax.studies.rigid.rivals import judge_all
from woven_jax.studies.rigid.stimuli import Stimuli, stimuli
from woven_jax.worlds.filming.rigid import Clip, appearance

PHYSICS = load_physics({"floor_static_friction": 0, "floor_dynamic_friction": 0})
MAT = {"name": "zone", "shape": "cube", "position": (2, 0, 0), "scale": (1, 0.01, 3)}
TIMES = [0.1, 0.3, 0.5, 0.7]


def clip_of(scene, times):
    return Clip(appearance(scene, range(len(scene.objects))), film(scene, PHYSICS, times))


@pytest.fixture(scope="module")
def pucks(scene_of):
    """A puck slides to the mat or away from it. Only its motion tells which."""
    rng, examples, videos = np.random.default_rng(0), [], []
    for number in range(150):
        place = rng.uniform(-0.8, 0.4), 0, rng.choice([-1, 1])
        puck = {"shape": "cube", "position": place, "scale": (0.6,) * 3, "dynamic_friction": 0}
        scene = scene_of(
            {**puck, "static_friction": 0},
            {**MAT, "kinematic": True},
            pushes=[{"object": "o0", "impulse": (2 if number % 2 else -2, 0, 0)}],
            name=f"puck{number}",
            camera={"position": (0, 4, -3), "aim": (0, 0, 0)},
        )
        if number >= 110:
            videos.append(clip_of(scene, TIMES))
            continue
        point = np.array([1.5, place[2]]) if number % 2 else None
        examples.append(Example(clip_of(scene, TIMES[:2]), point is not None, point))
    return Training(examples[:50], videos, 16, 0), examples[50:]


def scores(observer, pucks):
    """The proportion correct, and the mean error of "where" along z."""
    training, test = pucks
    pairs = list(zip(observer(training, [example.clip for example in test]), test, strict=True))
    errors = [abs(j.points[:, 1] - e.point[1]).mean() for j, e in pairs if e.contact]
    return np.mean([(j.p_contact > 0.5) == e.contact for j, e in pairs]), np.mean(errors)


def test_a_film_follows_welded_objects_as_the_engine_does(scene_of):
    bar = {"shape": "cube", "position": (0, 9, 0), "scale": (1, 0.2, 0.2)}
    tip = {"shape": "cube", "position": (0.6, 9, 0), "scale": (0.2,) * 3, "welded_to": "o0"}
    push = {"object": "o0", "impulse": (0, 0, 0.5), "point": (-0.5, 9.1, 0)}
    scene = scene_of(bar, tip, pushes=[push])
    position, rotation, velocity, _ = film(scene, PHYSICS, [0, 0.5, 0.51])
    assert position[0, :2] == pytest.approx(np.array([[0, 9.1, 0], [0.6, 9.1, 0]]))
    assert position[1, :2].mean(axis=0) == pytest.approx(replay(scene, PHYSICS, 1).paths[0, 50])
    assert position[1, 1] - position[1, 0] == pytest.approx(0.6 * rotation[1, 0, :, 0])
    assert abs(rotation[1, 0, 2, 0]) > 0.3
    assert (position[2] - position[1]) / 0.01 == pytest.approx(velocity[1:3].mean(0), abs=0.01)


def test_a_cube_is_drawn_where_it_projects_and_hides_what_is_behind(scene_of):
    cube = {"shape": "cube", "position": (0.3, 1.2, 0)}
    wall = {**MAT, "position": (0, 0, 2), "scale": (20, 9, 0.1), "kinematic": True}
    scene = scene_of(cube, wall, camera={"position": (0, 1.5, -3), "aim": (0, 1.5, 0)})
    image = clip_of(scene, [0]).images(100)[0].astype(int)
    rows, columns = np.nonzero(image[..., 0] > 2 * image[..., 1])
    corners = scene.camera.pinhole(100).project(np.array([[-0.2, 2.2, -0.5], [0.8, 1.2, -0.5]]))
    expected = corners[:, :2] + 0.5
    found = [[columns.min(), rows.min()], [columns.max() + 1, rows.max() + 1]]
    assert found == pytest.approx(expected, abs=1)
    assert len(rows) == pytest.approx(np.diff(expected, axis=0).prod(), rel=0.05)


def test_a_readout_finds_only_what_its_feature_holds(pucks):
    velocity, position, combined = (
        scores(Readout(scene_features(kind)), pucks)
        for kind in ("velocity", "position", "combined")
    )
    assert (
        velocity[0] == combined[0] == 1 and scores(Readout(scene_features("size")), pucks)[0] == 0.5
    )
    assert max(position[1], combined[1]) < 0.4 < 0.8 < velocity[1]


def test_where_is_answered_on_the_zone_alone(pucks):
    training, test = pucks
    off = [e._replace(point=None if e.point is None else -e.point) for e in training.examples]
    (judgement,) = Readout(scene_features("size"))(training._replace(examples=off), [test[0].clip])
    scene = test[0].clip.scene
    even = np.random.default_rng(0).uniform((1.5, -1.5), (2.5, 1.5), (9999, 2))
    assert len(judgement.points) == 200
    assert set(cells_of(scene, judgement.points, 16)) <= set(cells_of(scene, even, 16))
    # No example fell on the zone, so nothing favours any part of it.
    assert judgement.points.mean(axis=0) == pytest.approx([2, -0.3], abs=0.25)


def test_the_lstm_foresees_rendered_motion_and_shuffled_labels_teach_nothing(pucks, pixels):
    training, test = pucks
    how = DynamicsSettings(
        latent=16, hidden=32, epochs=60, batch=8, learning_rate=0.01, validation=0.15
    )
    dynamics = LearnedDynamics(Encoder(pixels, 32, 1, None), how)
    correct, error = scores(Readout(dynamics), pucks)
    assert correct > 0.9 and error < 0.4

    def latents(times):
        return dynamics(training, [Clip(e.clip.scene, times(e)) for e in test[:20]])

    def later(example):
        seen = example.clip.motion
        return seen._replace(position=seen.position + 0.4 * seen.velocity)

    imagined, true = latents(lambda example: example.clip.motion), latents(later)[:, :2]
    unmoved = np.mean((imagined[:, 1:2] - true) ** 2)
    assert np.mean((imagined[:, 2:] - true) ** 2) < 0.6 * unmoved

    plan = make_plan("laptop", 0, 1, False, {})
    readout = Readout(dynamics)
    observers = {"model": lambda t, clips: readout(t, clips) if t.examples else [0.5] * len(clips)}
    shuffled = judge_all(observers, Stimuli(training, test, []), plan)["model_shuffled"]
    assert 0.3 < np.mean([(shuffled[e.clip.name].p_contact > 0.5) == e.contact for e in test]) < 0.7


def test_other_weights_under_the_same_name_miss_the_cache(pucks, pixels, monkeypatch):
    clips = [pucks[1][0].clip]
    (before,) = Encoder(pixels, 32, 1, None)(clips)
    encode = sys.modules["coarse"].encode
    monkeypatch.setattr("coarse.encode", lambda images: 2 * encode(images))
    np.testing.assert_array_equal(Encoder(pixels, 32, 1, None)(clips)[0], 2 * before)


def test_an_observer_sees_no_hidden_property_and_no_scenario_left_out(repository):
    shown, calls = stimuli("smoke", repository), []

    def spy(training, clips):
        calls.append((training, clips))
        return [0.5] * len(clips)

    judge_all({"spy": spy}, shown, make_plan("smoke", 0, 1, False, {}))
    assert len(calls) == 9
    for number, (training, clips) in enumerate(calls):
        taught = [*training.videos, *(example.clip for example in training.examples)]
        layouts, asked = ({clip.scene.objects for clip in some} for some in (taught, clips))
        assert len(layouts) == len(taught) and not layouts & asked
        shared = {c.scene.scenario for c in taught} & {c.scene.scenario for c in clips}
        assert bool(shared) == (number in (0, 8))
    true, mixed = ([e.contact for e in calls[number][0].examples] for number in (0, 8))
    assert true != mixed and sum(true) == sum(mixed) == len(true) / 2
    for clip in shown.openings():
        assert not clip.scene.pushes and {item.mass for item in clip.scene.objects} == {1}
    # The cube is pushed at 0.2 s, and its last frame is the last that people saw.
    scene = next(clip for clip in shown.test if clip.name.endswith("0005"))
    assert scene.motion.position[-1, 1, 0] == pytest.approx(-1 + 10.5 * 0.25 - 0.4, abs=0.05)


@pytest.mark.parametrize(
    ("observers", "message"),
    [
        ({"engine": print}, "cannot be named 'engine'"),
        ({"scene_size": print}, "cannot be named 'scene_size'"),
        ({"<b>": print}, "cannot be named '<b>'"),
        ({"mine": 3}, "mine must be a function"),
        ({"mine": lambda _, clips: [0.5]}, r"mine must return .* each of the \d+ clips"),
        ({"mine": lambda _, clips: [np.nan] * len(clips)}, "mine gave trial .* of nan"),
        ({"mine": lambda _, c: [Judgement(1, np.ones((2, 3)))] * len(c)}, r"shape \(2, 3\)"),
        ({"mine": Readout(lambda _, clips: [np.inf] * len(clips))}, "must be finite"),
    ],
)
def test_a_faulty_observer_is_named(repository, observers, message):
    with pytest.raises(InputError, match=message):
        replicate("smoke", repository, observers=observers)


@pytest.mark.parametrize("family", ["Dinov2", "ViTMAE", "ResNet"])
def test_a_saved_network_embeds_each_region_whatever_the_batch(
    transformers, pucks, tmp_path, family
):
    sizes = {"hidden_size": 8, "num_hidden_layers": 1, "num_attention_heads": 1, "patch_size": 8}
    if family == "ResNet":
        sizes = {"embedding_size": 8, "hidden_sizes": [8], "depths": [1]}
    config = getattr(transformers, f"{family}Config")(**sizes)
    transformers.AutoModel.from_config(config).save_pretrained(tmp_path)
    (tmp_path / "preprocessor_config.json").write_text(
        '{"image_processor_type": "ViTImageProcessor", "image_mean": 0.5, "image_std": 0.5}'
    )
    encoder, clips = Encoder(str(tmp_path), 32, 1, None), [e.clip for e in pucks[1][:10]]
    together = np.array(encoder(clips))
    assert together.shape == (10, 2, 4 * 8)
    assert not np.array_equal(together[0], together[1])
    np.testing.assert_array_equal(encoder._job(clips[7:8])[0], together[7])
    with pytest.raises(MissingEncoder, match="check the name"):
        Encoder(str(tmp_path / "absent"), 32, 1, None)

"""`woven predict`, its scene files and its generated trials."""

import json

import numpy as np
import pandas as pd
import pytest
import yaml

from woven_jax.errors import InputError, SimulationError
from woven_jax.files.scenes.rigid import read_scene, read_scenes, write_scene
from woven_jax.observers.engine.observer import imagine
from woven_jax.observers.engine.settings import load_noise, load_physics
from woven_jax.prediction import predict
from woven_jax.rigid.design import generate
from woven_jax.rigid.scenarios import SCENARIOS
from woven_jax.rigid.scene import Viewpoint
from woven_jax.rigid.stepping import dynamics
from woven_jax.rigid.stepping.futures import replay

DROP = """\
objects:
  - {name: mat, shape: cube, position: [0, 0, 0], scale: [1, 0.01, 1], kinematic: true}
  - {name: ball, shape: sphere, position: [0.2, 2, -0.1], scale: [0.3, 0.3, 0.3], mass: 2}
target: ball
zone: mat
"""


@pytest.fixture
def drop(tmp_path):
    path = tmp_path / "trials" / "drop.yaml"
    path.parent.mkdir()
    path.write_text(DROP)
    return path


def test_a_dropped_ball_touches_where_and_when_it_should(drop, woven, tmp_path):
    status, printed = woven("predict", f"trials={drop.parent}", "noise=none", f"out={tmp_path}/out")
    assert status == 0 and "0 of 20 rollouts diverged" in printed
    row = pd.read_csv(tmp_path / "out/predictions.csv").iloc[0]
    assert (row.trial, row.p_contact) == ("drop", 1)
    assert [row.contact_x, row.contact_y, row.contact_z] == pytest.approx(
        [0.2, 0.01, -0.1], abs=0.03
    )
    assert row.contact_time == pytest.approx(np.sqrt(2 * 1.99 / 9.81), abs=0.02)
    assert "data:image/png" in (tmp_path / "out/report.html").read_text()


def test_contact_points_spread_as_the_position_noise_does(drop):
    noise = {"position_x": 0.02, "position_z": 0.08}
    contacts = predict(drop, noise, rollouts=200, duration=0.8).contacts()
    spread = np.hypot(0.3, 1) * np.array([0.02, 0.08])  # the widths of the ball and the mat
    assert contacts[["x", "z"]].std().tolist() == pytest.approx(spread, rel=0.1)
    assert contacts["x"].nunique() == 200


def test_the_duration_bounds_the_future(drop):
    # The ball lands 0.19 s after the last frame seen.
    p_contact = [predict(drop, "none", duration=d).futures[0].p_contact for d in (0.15, 0.25)]
    assert p_contact == [0, 1]


@pytest.mark.parametrize("onset", ["first_frame", "halfway", "last_seen"])
def test_a_contact_that_was_seen_is_certain(drop, onset):
    scene, noise = read_scene(drop), {"position_x": 5.0, "onset": onset}
    unseen, seen = (scene.model_copy(update={"observed": time}) for time in (0.1, 1.0))
    assert predict(seen, noise).futures[0].p_contact == 1
    assert predict(unseen, noise).futures[0].p_contact < 0.5


@pytest.mark.parametrize(("speed", "p_contact"), [(0.4, 1), (-0.4, 0)])
def test_a_rollout_goes_on_while_the_target_rests(scene_of, speed, p_contact):
    smooth = {"shape": "cube", "scale": (0.2,) * 3, "static_friction": 0, "dynamic_friction": 0}
    scene = scene_of(
        {**smooth, "position": (0, 0, 0)},
        {**smooth, "position": (-0.7, 0, 0)},
        {**smooth, "position": (0.3, 0, 0), "name": "zone", "kinematic": True},
        pushes=[{"object": "o1", "impulse": (speed, 0, 0)}],
    )
    noise = {**dict(load_noise("none")), "mass": 0.01}
    ice = {"floor_static_friction": 0, "floor_dynamic_friction": 0}
    future = predict(scene, noise, ice).futures[0]
    assert future.p_contact == p_contact
    assert np.isfinite(future.paths[:, -1]).all() != p_contact


@pytest.mark.slow
def test_results_depend_on_the_seed_but_not_on_workers_or_other_trials(drop):
    tower = generate("support", 0, load_physics("unity")).scene
    others = [read_scene(drop).model_copy(update={"name": f"copy{i}"}) for i in range(16)]
    alone = predict(tower, workers=1, rollouts=4)
    crowd = predict([*others, tower], workers=2, rollouts=4)
    threaded = imagine(tower, alone.settings, threads=2)
    for same in (crowd.futures[-1], threaded):
        np.testing.assert_array_equal(same.paths, alone.futures[0].paths)
    assert not np.array_equal(
        imagine(tower, alone.settings, seed=1).paths, threaded.paths, equal_nan=True
    )


def test_diverged_rollouts_are_run_again_with_shorter_steps(drop, monkeypatch):
    noise, find = {"position_x": 0.2, "position_z": 0.2}, dynamics.find_divergence
    sound = predict(drop, noise, duration=0.5).futures[0]

    def unstable(engine, state):
        """Every third copy, unless the steps are short."""
        coarse = engine.model.tolerances.longest_step > 0.004
        return find(engine, state) | (coarse & (np.arange(engine.model.copies) % 3 == 1))

    monkeypatch.setattr(dynamics, "find_divergence", unstable)
    result = predict(drop, noise, duration=0.5)
    assert result.notes() == ["7 of 20 rollouts diverged, and were run again with shorter steps."]
    assert 0 < sound.p_contact < 1
    assert result.futures[0].contact_frame == pytest.approx(sound.contact_frame, abs=1)
    assert result.futures[0].paths[:, 50] == pytest.approx(sound.paths[:, 50], abs=0.01)
    with pytest.raises(SimulationError, match=r"drop.*diverged"):
        predict(drop, "none", {"max_speed": 1.0})


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("sphere", "teapot", r"objects\.1\.shape is 'teapot'"),
        ("mass: 2", "mass: 0", r"objects\.1\.mass is 0"),
        ("mass: 2", "mass: .nan", r"objects\.1\.mass"),
        ("mass: 2", "kinematic: true", "target is 'ball', which cannot move"),
        ("mass: 2", "welded_to: wall", r"objects\.1\.welded_to is 'wall'"),
        ("target: ball\n", "", "target is missing"),
        ("target: ball", "target: bell", "target is 'bell'"),
        ("zone: mat", "zone: ball", "target and zone"),
        ("zone: mat", "zone: mat\nformat_version: 2", "format_version"),
    ],
)
def test_faults_name_the_trial_and_the_field(drop, old, new, message):
    drop.write_text(DROP.replace(old, new))
    with pytest.raises(InputError, match=f"Trial drop .*{message}"):
        read_scenes(drop.parent)


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ("engine=bullet", "engine"),
        ("rollouts=0", "rollouts"),
        ("noise.mass=-1", "mass"),
        ("physics.time_step=0.0001", "limit of 6000 steps"),
        ("trials=nowhere", "nowhere"),
    ],
)
def test_bad_settings_get_a_short_message(woven, tmp_path, setting, message):
    status, printed = woven("predict", setting, f"out={tmp_path}/out")
    assert status == 2 and message in printed and "Traceback" not in printed


def test_scene_files_round_trip_and_cannot_be_cut_short_unnoticed(tmp_path):
    scene, path = generate("link", 0, load_physics("unity")).scene, tmp_path / "link.yaml"
    write_scene(scene, path)
    assert read_scene(path) == scene
    text = path.read_text()
    assert yaml.safe_load(text)["format_version"] == 1
    for end in range(len(text) - 2, 0, -37):
        path.write_text(text[:end])
        with pytest.raises(InputError, match="link"):
            read_scene(path)


def test_json_scenes_may_escape_and_pad_names_and_quote_numbers(drop):
    data = yaml.safe_load(DROP.replace("name: ball", "name: bille \N{BILLIARDS} e\u0301"))
    name = "bille \N{BILLIARDS} \u00e9"
    path = drop.with_suffix(".json")
    path.write_text(json.dumps({**data, "target": f" {name} ", "format_version": "1"}))
    assert read_scene(path).target == name


def test_names_stay_text(drop, tmp_path):
    scene = read_scene(drop).model_copy(update={"name": "=1+<script>$x^$"})
    result = predict(scene, "none")
    result.save(tmp_path)
    assert "=1+&lt;script&gt;" in result._repr_html_() and "<script>" not in result._repr_html_()
    assert "<script>" not in (tmp_path / "report.html").read_text()
    assert pd.read_csv(tmp_path / "predictions.csv")["trial"].item().startswith("'=")


@pytest.mark.parametrize("scenario", SCENARIOS)
def test_generated_trials_follow_the_design(scenario):
    physics = load_physics("unity")
    trials = [generate(scenario, number, physics, seed=3) for number in range(2)]
    frames = sorted(replay(trial.scene, physics, 6).contact_frame[0] for trial in trials)
    assert frames[0] == -1 and 45 < frames[1] <= 245
    np.testing.assert_equal(generate(scenario, 1, physics, seed=3), trials[1])


def test_with_no_input_every_scenario_is_run(woven, tmp_path):
    status, _ = woven("predict", "per_scenario=1", "rollouts=4", "pictures=2", f"out={tmp_path}")
    table = pd.read_csv(tmp_path / "predictions.csv")
    assert status == 0 and list(table["scenario"]) == list(SCENARIOS)
    assert sorted(scene.name for scene in read_scenes(tmp_path)) == sorted(table["trial"])


def test_the_camera_is_left_handed_and_invertible():
    camera = Viewpoint(position=(0, 1, -2), aim=(0, 1, 0), field_of_view=90).pinhole(2)
    assert camera.project(np.array([1.0, 0, 0])) == pytest.approx([1, 1, 2])
    assert camera.position + 2 * camera.rays()[1, 1] == pytest.approx([1, 0, 0])

"""Everyday scenes get the right answer with the default settings."""

from pathlib import Path

import pandas as pd
import pytest
import yaml

from woven_jax.errors import InputError
from woven_jax.files.scenes.rigid import read_scene, read_scenes
from woven_jax.observers.engine.settings import load_noise, load_physics, write_noise
from woven_jax.prediction import predict
from woven_jax.rigid.scene import Scene
from woven_jax.settings.yaml_files import read_yaml

SCENES = Path(__file__).parent / "scenes"


def p_contact(scene, *choices, **settings):
    return predict(scene, *choices, workers=1, **settings).futures[0].p_contact


def cube(name, position, scale, **fields):
    return {"name": name, "shape": "cube", "position": position, "scale": scale, **fields}


@pytest.mark.parametrize(
    ("name", "noise", "low", "high"),
    [
        ("lob_7", "fitted", 1, 1),
        ("topple_4", "none", 1, 1),
        ("marble_drop_1.5", "fitted", 0, 0),
        ("bowling", "none", 1, 1),
        ("bowling", "fitted", 0.9, 1),
        ("two_dice_at_rest", "fitted", 0, 0),
        ("at_rest_on_table", "fitted", 0, 0),
        ("dumped_by_pyyaml", "fitted", 0.9, 1),
        ("marginal_tower", "none", 0, 0),
        ("marginal_tower", "fitted", 0.3, 0.7),
    ],
)
def test_school_mechanics(name, noise, low, high):
    assert low <= p_contact(SCENES / f"{name}.yaml", noise) <= high


@pytest.mark.parametrize("size", [0.002, 0.05, 8.0])
@pytest.mark.parametrize(("gap", "touches"), [(0.0, 1), (0.02, 0)])
def test_touching_follows_the_objects_size(scene_of, size, gap, touches):
    places = {"a": 0, "zone": size * (1 + gap)}
    scene = scene_of(*(cube(name, (x, 0, 0), (size,) * 3) for name, x in places.items()))
    assert p_contact(scene, "none", duration=0.05) == touches


@pytest.mark.parametrize(("fixed", "width"), [(True, 0.08), (False, 0.08), (True, 0.4)])
def test_noise_leaves_a_cup_or_a_tray_on_a_narrow_post(scene_of, fixed, width):
    scene = scene_of(
        cube("cup", (0, 0.31, 0), (width, 0.1, width), mass=0.3),
        cube("post", (0, 0.01, 0), (0.1, 0.3, 0.1), kinematic=fixed),
        cube("zone", (0, 0, 0), (4, 0.01, 4), kinematic=True),
    )
    assert p_contact(scene, duration=1) == 0


@pytest.mark.parametrize(
    ("changes", "pushes", "message"),
    [
        ({"mass": 1e4}, [], "mass ratio of a to zone is 10,000"),
        ({"scale": (1, 0.0005, 1)}, [], "size of a"),
        ({"scale": (1, 60, 1)}, [], "size of a"),
        ({}, [{"object": "a", "impulse": (0, 0, 60)}], "push gives a a speed of 60"),
        ({"position": (0, 900, 0)}, [], "fall from 900 m"),
    ],
)
def test_scenes_beyond_the_limits_are_refused_by_name(scene_of, changes, pushes, message):
    first, second = cube("a", (0, 0, 0), (1, 1, 1)), cube("zone", (3, 0, 0), (1, 1, 1))
    with pytest.raises(InputError, match=f"Trial test: .*{message}"):
        predict(scene_of(first | changes, second, pushes=pushes), duration=10)


def test_only_physions_trials_get_unitys_habits(repository):
    trial = read_scenes(repository)[0]
    own = Scene.model_validate(trial.model_dump(exclude={"physion"}))
    for choice in ("auto", {"gravity": 1.6}, {"adaptive": True}):
        settings = predict(own, "none", choice, duration=0.02).settings
        assert (settings.physics_of(trial).max_spin, settings.physics_of(own).max_spin) == (7, None)
    assert load_physics("unity").max_spin == 7 and load_physics("ideal", True).max_spin is None
    assert trial.objects[1].angular_drag == 0.05
    assert read_scene(SCENES / "bowling.yaml").objects[0].angular_drag == 0


@pytest.mark.parametrize("physics", ["ideal", "unity"])
def test_a_touch_distance_beyond_the_margin_acts(scene_of, physics):
    scene = scene_of(cube("a", (0, 0, 0), (0.1,) * 3), cube("zone", (0.24, 0, 0), (0.1,) * 3))
    for distance, touches in ((0.13, 0), (0.15, 1)):
        changed = dict(load_physics(physics)) | {"touch_distance": distance}
        assert p_contact(scene, "none", changed, duration=0.02) == touches


def test_the_command_line_changes_a_noise_file(woven, tmp_path):
    write_noise(load_noise("none"), tmp_path / "exact.yaml")

    def run(name, *settings):
        inputs = f"trials={SCENES / 'drop_on_mat.yaml'}", f"noise_file={tmp_path}/exact.yaml"
        return woven("predict", *inputs, "pictures=0", f"out={tmp_path / name}", *settings)

    assert run("wider", "noise.position_x=0.1")[0] == 0
    spread = pd.read_csv(tmp_path / "wider/contacts.csv")[["x", "z"]].std()
    assert spread["x"] > 0.02 and spread["z"] < 1e-4
    for setting in (
        "noise.mass=-5",
        "noise=none",
        "per_scenario=3",
        "physics.mjx_pairs_per_body=9",
    ):
        status, printed = run("refused", setting)
        assert status == 2 and setting.split("=")[0].split(".")[-1] in printed


def test_a_physics_file_with_short_cuts_still_opens(tmp_path, caplog):
    path = tmp_path / "moon.yaml"
    path.write_text("defaults: [unity, _self_]\ngravity: 1.6\nsleep_speed: 0.05\n")
    assert dict(load_physics(path)) == dict(load_physics("unity")) | {"gravity": 1.6}
    assert "sleep_speed" in caplog.text
    with pytest.raises(InputError, match="sleep_speed"):
        load_physics({"sleep_speed": 0.05})


def test_dates_are_text_and_aliases_are_written_out(tmp_path):
    assert read_scene(SCENES / "baddate.yaml").name == "2024-13-45"
    path = tmp_path / "data.yaml"
    path.write_text("a: &a {x: 1, y: 2024-01-05}\nb: {<<: *a, x: 2}\nc: *a\n")
    first = {"x": 1, "y": "2024-01-05"}
    assert read_yaml(path) == {"a": first, "b": first | {"x": 2}, "c": first}
    doubled = [0]
    for _ in range(18):
        doubled = [doubled, doubled]
    for text in (yaml.safe_dump({"a": doubled}), "a: &a [*a]", "a: !!int x"):
        path.write_text(text)
        with pytest.raises(InputError, match=r"data\.yaml"):
            read_yaml(path)

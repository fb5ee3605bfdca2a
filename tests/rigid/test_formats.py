"""Files of version 1 stay readable, and newer or damaged ones are refused clearly."""

from pathlib import Path

import numpy as np
import pytest

from woven_jax.errors import InputError
from woven_jax.files.rigid_features import read_features, rows_for, write_features
from woven_jax.files.scenes.rigid import read_scene
from woven_jax.observers.engine.settings import load_noise, write_noise

SAMPLES = Path(__file__).parent / "samples"


class Trap:
    """Makes a file when it is unpickled."""

    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return Path.touch, (self.path,)


def test_the_sample_scene():
    scene = read_scene(SAMPLES / "scene.yaml")
    assert scene.moving_bodies() == [[1], [2, 3]] and scene.pushes[0].impulse == (21, 0, 0)


def test_the_sample_noise_is_what_is_written(tmp_path):
    noise = load_noise(SAMPLES / "noise.yaml")
    assert (noise.mass, noise.impulse_concentration, noise.onset) == (0.4, None, "last_seen")
    write_noise(noise, tmp_path / "noise.yaml")
    assert (tmp_path / "noise.yaml").read_text() == (SAMPLES / "noise.yaml").read_text()


def test_the_sample_features_follow_the_regime():
    stored = read_features(SAMPLES / "features.npz")
    assert rows_for(stored, ["c", "a"], {"drop"}).tolist() == [[4, 5], [0, 1]]
    assert rows_for(stored, ["c", "a"], {"roll"}).tolist() == [-2, 0]
    with pytest.raises(InputError, match="lacks 1 trials, such as d"):
        rows_for(stored, ["a", "d"], {"drop"})


@pytest.mark.parametrize(("name", "read"), [("scene.yaml", read_scene), ("noise.yaml", load_noise)])
def test_a_newer_yaml_file_asks_for_an_upgrade(tmp_path, name, read):
    text = (SAMPLES / name).read_text().replace("version: 1", "version: 2\nwind: 3")
    (tmp_path / name).write_text(text)
    with pytest.raises(InputError, match=r"format_version is 2.*upgrade"):
        read(tmp_path / name)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"format_version": 2, "other": 0}, r"format_version is 2.*upgrade"),
        ({"format_version": None}, "no array format_version"),
        ({"trial": ["a", "a", "c"]}, "trial a twice"),
        ({"trial": [1, 2, 3]}, "list of names"),
        ({"features": np.ones((2, 3))}, r"shape \(2, 3\).*each of 3 trials"),
        ({"features": [0, np.nan, 0]}, "not finite in trial b"),
        ({"features_without_dorp": [0, 0, 0]}, "Did you mean features_without_drop"),
    ],
)
def test_faults_in_features_are_named(tmp_path, change, message):
    with np.load(SAMPLES / "features.npz") as sample:
        arrays = {name: value for name, value in {**sample, **change}.items() if value is not None}
    np.savez(tmp_path / "bad.npz", **arrays)
    with pytest.raises(InputError, match=message):
        read_features(tmp_path / "bad.npz")


def test_features_are_never_unpickled_or_read_in_part(tmp_path):
    path = tmp_path / "features.npz"
    np.savez(path, format_version=1, trial=["a"], features=[Trap(tmp_path / "sprung")])
    with pytest.raises(InputError, match="plain arrays"):
        read_features(path)
    assert not (tmp_path / "sprung").exists()
    write_features(path, ["a"], [[1.0, 2]], {"roll": [[3.0]]}, overwrite=True)
    assert read_features(path).without["roll"] == 3
    path.write_bytes(path.read_bytes()[:-40])
    with pytest.raises(InputError, match="not a whole"):
        read_features(path)

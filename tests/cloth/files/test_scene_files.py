import numpy as np
import pytest

from woven_jax import load_scene, simulate
from woven_jax.errors import InputError
from woven_jax.settings.conf import CONF

ROTATE = (CONF / "scenes" / "rotate.yaml").read_text()


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("time,x,y,z\n0,1.5,0,-2\n1,3,0,0\n", "utf-8"),
        ("Time;X;Y;Z\r\n0;1,5;0;-2\r\n;;;\r\n1;3;0;0\r\n", "utf-8-sig"),
        ("Wind at café\n\nz\ty\tx\ttime\n0\t0\t3\t1\n-2\t0\t1.5\t0\n", "utf-16"),
        ('"time", "x", "y", "z",note\n0, 1.5, 0, -2,é\n1, 3, 0, 0\n\n', "cp1252"),
        ("time,x,y,z\n0,1.5,0,\N{MINUS SIGN}2\n1,3,0,0\n", "utf-8"),
        ("frame,x,y,z\n-0.5,1.5,0,-2\n59.5,3,0,0\n", "utf-8"),
    ],
)
def test_a_wind_table_reads_the_same_however_it_was_saved(tmp_path, text, encoding):
    (tmp_path / "wind.csv").write_bytes(text.encode(encoding))
    (tmp_path / "scene.yaml").write_text(ROTATE + "wind: {table: wind.csv}\n")
    for scene in (load_scene(tmp_path / "scene.yaml"), load_scene("wind", tmp_path / "wind.csv")):
        np.testing.assert_allclose(
            3 * scene.wind.at(np.array([0, 0.5])), [[1.5, 0, -2], [2.25, 0, -1]]
        )


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("time,x,y\n0,1,2\n", "no column z"),
        ("x,y,z\n0,1,2\n", "time"),
        ("time,x,y,z\n", "no rows"),
        ("time,x,y,z\n0,1,,2\n", "line 2: y is ''"),
        ("time,x,y,z\n0,1,5,0,2\n", "more cells"),
        ("time,x,y,z\n0,1,0,2\n0,1,0,2\n", "line 3 repeats"),
    ],
)
def test_a_bad_table_names_its_fault(tmp_path, text, cause):
    (tmp_path / "wind.csv").write_text(text)
    with pytest.raises(InputError, match=cause):
        load_scene("wind", tmp_path / "wind.csv")


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("    size:", "    siez:", "Did you mean size"),
        ("shape: box", "shape: sphere", "a sphere takes radius"),
        ("down: [0, 0, 2.08]", "down: [1, 0, 2]", "right angles"),
        ("frames: 200", "frames: 200\nframes: 5", "repeats frames"),
        ("frames: 200", "frames: !!python/object/apply:os.getpid []", "not valid YAML"),
        ("frames: 200", "frames: " + "[" * 50 + "]" * 50, "nests deeper"),
        ("format: 1", "format: 2", "format is 2, but this woven-jax reads only version 1"),
        ("viscous: 1.0", "viscous: 1.0, added_mass: 2", "keep one kind"),
        ("uncertainty: none", "uncertainty: exact", "should be none"),
        ("uncertainty: none", "wind: breezy", "should be unknown"),
        ("0.99998", "2", "must be a rotation"),
    ],
)
def test_a_bad_scene_names_its_fault(tmp_path, old, new, cause):
    (tmp_path / "scene.yaml").write_text(ROTATE.replace(old, new))
    with pytest.raises(InputError, match=cause):
        load_scene(tmp_path / "scene.yaml")


def test_a_scene_that_says_nothing_has_real_air_full_contact_and_a_rough_set_up(tmp_path):
    special = ("air:", "uncertainty:", "  contact:")
    lines = [line for line in ROTATE.splitlines() if not line.startswith(special)]
    (tmp_path / "scene.yaml").write_text("\n".join([*lines, "wind: unknown"]))
    scene = load_scene(tmp_path / "scene.yaml")
    assert (scene.air.density, scene.cloth.contact) == (1.2, "full")
    assert scene.uncertainty.camera_position > load_scene("rotate").uncertainty.camera_position == 0
    assert scene.wind.unknown
    assert not scene.wind.at(np.arange(3.0)).any()
    assert type(scene).model_validate_json(scene.model_dump_json()) == scene


def test_a_viscosity_that_the_grid_would_cap_is_refused(make_scene):
    with pytest.raises(InputError, match=r"viscosity, 0\.1, is above the 0\.0048"):
        simulate(make_scene({"viscosity": 0.1}), grid=51)


def test_a_scene_saved_on_windows_is_the_same_scene(tmp_path):
    text = ROTATE.replace("\n", "\r\n").replace("shape: box", "Shape: Box")
    (tmp_path / "scene.YML").write_bytes(text.encode("utf-8-sig"))
    assert load_scene(tmp_path / "scene.YML") == load_scene("Rotate")


def test_an_emoji_escaped_as_json_does_is_one_character(tmp_path):
    (tmp_path / "scene.yaml").write_text(ROTATE.replace("name: rotate", r'name: "\ud83e\udde3"'))
    assert load_scene(tmp_path / "scene.yaml").name == "\N{SCARF}"


def test_generated_wind_has_the_originals_gusts(shared_data):
    times = (np.arange(200) + 0.5) / 60
    original = load_scene("wind", shared_data / "bi2025" / "wind.csv").wind.at(times)
    generated = load_scene("wind").wind.at(times)
    np.testing.assert_allclose(generated[:, 0], original[:, 0], atol=0.005)
    assert generated[:, 2].std() == pytest.approx(original[:, 2].std(), rel=0.3)

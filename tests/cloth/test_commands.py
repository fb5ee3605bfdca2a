"""`woven simulate` and `woven infer`, as a user meets them."""

import arviz as az
import imageio.v2 as imageio
import numpy as np
import pytest
import xarray as xr
import yaml

from woven_jax import infer, load_scene, simulate
from woven_jax.errors import InputError
from woven_jax.settings.conf import CONF

CLIP = ["cloth.grid=14", "frames=48", "resolution=32", "cloth.self_collision=false"]
OBSERVER = ["inference=woven", "inference.grid=14", "inference.chains=6"]


def test_simulate_then_infer(woven, read_report, tmp_path):
    status, _ = woven(
        "simulate",
        "scene=rotate",
        "cloth.stiffness=0.01",
        *CLIP,
        "video.size=64",
        f"out={tmp_path}/a",
    )
    assert status == 0
    recording = xr.load_dataset(tmp_path / "a" / "recording.nc")
    assert recording["depth"].sizes == {"frame": 48, "y": 32, "x": 32}
    assert recording["vertices"].sizes == {"frame": 48, "row": 14, "col": 14, "xyz": 3}
    np.testing.assert_allclose(recording["vertices"][0, 0, 0], load_scene("rotate").cloth.corner)
    assert imageio.get_reader(tmp_path / "a" / "video.mp4").count_frames() == 48
    assert (
        yaml.safe_load((tmp_path / "a" / "config.yaml").read_text())["cloth"]["stiffness"] == 0.01
    )

    status, _ = woven(
        "infer", f"recording={tmp_path}/a/recording.nc", *OBSERVER, f"out={tmp_path}/b"
    )
    assert status == 0
    posterior = az.from_netcdf(tmp_path / "b" / "posterior.nc").posterior
    assert dict(posterior.sizes) == {"chain": 6, "draw": 20}
    assert set(posterior.data_vars) == {"stiffness", "inverse_mass"}
    assert posterior["stiffness"].median() < 0.2
    report = (tmp_path / "b" / "report.html").read_text()
    assert "data:video/mp4" in report
    assert 'src="http' not in report
    assert read_report(tmp_path / "b").files == {"summary.csv", "posterior.nc", "config.yaml"}

    # The bare depths give the same answer, so nothing else in the file reached the observer.
    np.save(tmp_path / "depth.npy", recording["depth"].values)
    bare = infer(tmp_path / "depth.npy", "rotate", inference="woven", grid=14, chains=6, workers=1)
    np.testing.assert_array_equal(bare.tree["posterior"]["stiffness"], posterior["stiffness"])


def test_example_needs_no_input_and_markup_in_a_name_stays_text(woven, tmp_path):
    scene = (
        (CONF / "scenes" / "rotate.yaml")
        .read_text()
        .replace("name: rotate", "name: <script>x</script>")
    )
    (tmp_path / "scene.yaml").write_text(scene)
    status, printed = woven(
        "infer", f"scene={tmp_path}/scene.yaml", *CLIP, *OBSERVER, f"out={tmp_path}"
    )
    assert status == 0
    assert "Effective draws" in printed
    report = (tmp_path / "report.html").read_text()
    assert "&lt;script&gt;" in report
    assert "<script>" not in report


def test_a_finished_run_is_replaced_only_when_asked(woven, tmp_path):
    command = ["simulate", "scene=rotate", *CLIP, "video.size=null", f"out={tmp_path}"]
    assert woven(*command)[0] == 0
    first = (tmp_path / "recording.nc").read_bytes()
    status, printed = woven(*command, "cloth.stiffness=1")
    assert (status, (tmp_path / "recording.nc").read_bytes()) == (2, first)
    assert "overwrite=true" in printed
    assert woven(*command, "cloth.stiffness=1", "overwrite=true")[0] == 0
    assert (tmp_path / "recording.nc").read_bytes() != first


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("simulat", "no command 'simulat'"),
        ("simulate cloth.stiffness=-1", "stiffness is -1"),
        ("simulate cloth.stiffness=nan", "stiffness is nan"),
        ("simulate cloth.inverse_mass=heavy", "inverse_mass is 'heavy'"),
        ("simulate cloth.stifness=1", "cloth.stifness"),
        ("simulate +cloth.stifness=1", "Did you mean stiffness"),
        ("simulate cloth.grid=1", "from 2 to 512"),
        ("simulate cloth.grid=512 frames=20000", "limit"),
        ("simulate scene=rotat", "Did you mean rotate"),
        ("simulate scene=drape wind.strength=2", "no wind"),
        ("simulate seed=-1", "seed is -1"),
        ("infer inference=wovn", "wovn"),
        ("infer inference.chains=0", "chains is 0"),
        ("infer inference=woven inference.beliefs.wind.low=7", "low must be below high"),
        ("infer inference.priors.stiffness=[2,1]", "0 < low < high"),
        ("simulate +cloth.fabric.bend=1", "needs a scene with a fabric"),
        ("prepare study=cloth part=2 parts=2", "0 <= part < parts"),
        ("replicate study=cloth +observers.mine=absent:model", "module:attribute"),
        ("replicate study=cloth rivals.models=[cnn]", "'dnn', 'motion' or 'deformation'"),
        ("infer recording=a.npy frames=3 cloth.grid=1", "frames, cloth.grid have no effect"),
        ("infer recording=a.npy wind.strength=1", "wind.strength has no effect"),
        ("infer recording=a.npy +cloth.fabric.bend=1", "cloth.fabric.bend has no effect"),
        ("infer sensor.scale=2", "sensor.scale has no effect without a recording"),
        ("infer scene=[wind,drape]", "needs recording=[A,B]"),
        ("infer recording=absent.npy", "no recording file absent.npy"),
    ],
)
def test_bad_input_gets_a_short_message_and_leaves_nothing(woven, tmp_path, arguments, cause):
    status, printed = woven(*arguments.split(), f"out={tmp_path}/out")
    assert status == 2
    assert cause in printed
    assert "Traceback" not in printed
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    ("depth", "cause"),
    [
        (np.ones((8, 8)), r"\(frame, y, x\)"),
        (np.ones((0, 8, 8)), "not empty"),
        (np.ones((4, 8, 16)), "proportions"),
        (np.full((4, 8, 8), "a"), "must be numbers"),
        (np.full((4, 8, 8), None), "not a .npy file of numbers"),
        (np.full((4, 8, 8), -1.0), "depth of -1 in frame 0"),
        (np.full((4, 8, 8), np.inf), "shows no cloth"),
        (np.full((4, 8, 8), np.nan), "shows no cloth"),
        (np.zeros((4, 8, 8)), "shows no cloth"),
        (np.full((4, 8, 8), 3000, np.uint16), "millimetres"),
    ],
)
def test_malformed_recordings_are_refused(tmp_path, depth, cause):
    np.save(tmp_path / "clip.npy", depth)
    with pytest.raises(InputError, match=cause):
        infer(tmp_path / "clip.npy", "wind")


def test_truncated_and_newer_recordings_are_refused(tmp_path):
    simulate("rotate", grid=14, frames=4, resolution=32, self_collision=False).save(
        tmp_path / "whole.nc"
    )
    (tmp_path / "cut.nc").write_bytes((tmp_path / "whole.nc").read_bytes()[:5000])
    xr.load_dataset(tmp_path / "whole.nc").assign_attrs(format_version=2).to_netcdf(
        tmp_path / "newer.nc"
    )
    for name, cause in (("cut.nc", "damaged"), ("newer.nc", "newer, upgrade")):
        with pytest.raises(InputError, match=cause):
            infer(tmp_path / name)

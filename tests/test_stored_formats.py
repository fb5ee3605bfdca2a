"""What a release has stored opens in every later one. The samples are never made again."""

from pathlib import Path

import arviz as az
import pytest
import xarray as xr

from woven_jax import gather, load_recording, load_scene
from woven_jax.errors import InputError
from woven_jax.store.runs import read_record

SAMPLES = Path(__file__).parent / "samples" / "format1"


def test_recording():
    recording = load_recording(SAMPLES / "recording.nc")
    stored = xr.load_dataset(SAMPLES / "recording.nc")
    assert (stored.format_version, stored.true_stiffness) == (1, 0.125)
    assert stored["vertices"].shape == (8, 5, 5, 3)
    assert (recording.sampled(1) == stored["depth"]).all()
    assert recording.scene.props[0].motion.swing.amplitude == (0, 120, 0)


def test_scene(tmp_path):
    assert load_scene(SAMPLES / "scene.yaml").wind.gusts.period == 1.5708
    newer = (SAMPLES / "scene.yaml").read_text().replace("format: 1", "format: 2")
    (tmp_path / "newer.yaml").write_text(newer)
    with pytest.raises(InputError, match="newer, upgrade"):
        load_scene(tmp_path / "newer.yaml")


@pytest.mark.parametrize(("name", "group"), [("calibrated", "prior"), ("woven", "particles")])
def test_posterior(name, group):
    path = SAMPLES / f"posterior_{name}.nc"
    with xr.open_datatree(path) as tree:
        assert tree.attrs["format_version"] == 1
    data = az.from_netcdf(path)
    assert data["posterior"]["stiffness"].dims == ("chain", "draw")
    assert data[group]["stiffness"].min() > 0


def test_sweep_and_run_records():
    table = gather(SAMPLES / "sweep")
    assert list(table["seed"]) == [0, 0, 1, 1]
    assert list(table["parameter"]) == 2 * ["stiffness", "inverse_mass"]
    assert read_record(SAMPLES / "calibrated.yaml") == {"inference": {"particles": 4, "noise": 400}}

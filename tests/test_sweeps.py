"""Sweeps under each launcher, resuming them, and gathering their results."""

import shutil

import h5py
import numpy as np
import pytest
import yaml

from woven_jax import gather
from woven_jax.cli import job
from woven_jax.errors import InputError

CLIP = ["scene=rotate", "cloth.grid=14", "frames=8", "resolution=16", "cloth.self_collision=false"]
SWEEP = ["simulate", "-m", *CLIP, "video.size=null", "cloth.stiffness=0.1,1"]


@pytest.fixture
def swept(woven, tmp_path):
    assert woven(*SWEEP, f"out={tmp_path}/here")[0] == 0
    return tmp_path / "here"


@pytest.mark.parametrize("launcher", ["joblib hydra.launcher.n_jobs=2", "submitit_local"])
def test_launchers_give_the_results_of_one_process(woven, swept, tmp_path, launcher):
    assert woven(*SWEEP, *f"hydra/launcher={launcher}".split(), f"out={tmp_path}/there")[0] == 0
    here, there = gather(swept), gather(tmp_path / "there")
    assert list(there["cloth.stiffness"]) == [0.1, 1]
    assert there["vertices"].dims == ("job", "frame", "row", "col", "xyz")
    assert not np.array_equal(*here["vertices"])
    assert here.identical(there)


@pytest.mark.parametrize(
    ("launcher", "cores"),
    [({}, 8), ({"n_jobs": 2}, 4), ({"n_jobs": 16}, 1), ({"cpus_per_task": None}, 1)],
)
def test_jobs_share_the_cores(monkeypatch, launcher, cores):
    monkeypatch.setattr(job, "available_cores", lambda: 8)
    assert job._cores_per_job(launcher) == cores


def test_a_sweep_resumes_and_is_not_mixed_with_another(woven, swept):
    whole, kept = gather(swept), (swept / "0" / "recording.nc").stat().st_mtime_ns
    shutil.rmtree(swept / "1")
    with pytest.raises(InputError, match="Only 1 of the 2 jobs"):
        gather(swept)
    assert gather(swept, partial=True).sizes["job"] == 1

    status, printed = woven(*SWEEP[:-1], "cloth.stiffness=0.1,2", f"out={swept}")
    assert (status, "another sweep" in printed) == (2, True)
    assert woven(*SWEEP, "workers=1", f"out={swept}")[0] == 0
    assert (swept / "0" / "recording.nc").stat().st_mtime_ns == kept
    assert gather(swept).identical(whole)


def test_tables_and_posteriors_are_gathered_with_the_settings_that_differ(woven, tmp_path):
    observer = ["inference=woven", "inference.grid=14", "inference.chains=1,2"]
    clip = [*CLIP[:2], "frames=48", "resolution=32", CLIP[-1]]
    assert woven("infer", "-m", *clip, *observer, f"out={tmp_path}")[0] == 0
    table, posterior = gather(tmp_path), gather(tmp_path, "posterior.nc")
    assert list(table.columns[:3]) == ["job", "inference.chains", "parameter"]
    assert list(posterior["stiffness"].count(["chain", "draw"])) == [20, 40]
    medians = table[table["parameter"] == "stiffness"]["median"]
    np.testing.assert_allclose(medians, posterior["stiffness"].median(["chain", "draw"]), 1e-5)
    with pytest.raises(InputError, match=r"Name one of: posterior\.nc, summary\.csv"):
        gather(tmp_path, "report.html")
    with h5py.File(tmp_path / "1" / "posterior.nc", "a") as file:
        file.attrs["format_version"] = 2
    with pytest.raises(InputError, match="newer, upgrade"):
        gather(tmp_path, "posterior.nc")


def test_a_newer_sweep_and_an_endless_one_are_refused(woven, swept, tmp_path):
    record = yaml.safe_load((swept / "sweep.yaml").read_text())
    (swept / "sweep.yaml").write_text(yaml.safe_dump(record | {"format": 2}))
    with pytest.raises(InputError, match="newer, upgrade"):
        gather(swept)
    status, printed = woven("simulate", "-m", "seed=range(1000000000)", f"out={tmp_path}/endless")
    assert (status, "limit" in printed) == (2, True)

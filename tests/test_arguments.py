"""What the command line hands to a command, and the status that it ends with."""

from pathlib import Path
from types import SimpleNamespace

import pytest

from woven_jax.cli.commands import infer
from woven_jax.cli.common import UNRELIABLE, Outcome, plain
from woven_jax.errors import InputError


@pytest.fixture(autouse=True)
def elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HOME", str(tmp_path / "home"))


@pytest.fixture
def jobs(monkeypatch):
    """The settings of each job of an `infer` that does nothing, and is unreliable at seed 1."""
    seen = []

    def run(config):
        seen.append(SimpleNamespace(**plain(config)))
        (Path(config.out) / "summary.csv").write_text("median\n1\n")
        return Outcome("Done.", UNRELIABLE * (config.seed == 1))

    monkeypatch.setattr(infer, "run", run)
    return seen


@pytest.mark.parametrize(
    "path",
    [
        "1.10", "2024_01_05", "007", "1e3", "true", "größe/s.yaml", "take [1]/*.png", "a,b",
        "run (2)", "it's", "a=b", "日本", "#1", "C:\\takes\\", "{a}", "[1] take",
    ],
)  # fmt: skip
def test_paths_are_text(woven, jobs, path):
    assert woven("infer", f"recording={path}", f"sensor.masks={path}", f"out=out/{path}")[0] == 0
    assert jobs[0].recording == jobs[0].sensor["masks"] == path
    assert Path(f"out/{path}/config.yaml").is_file()


def test_paths_in_sweeps_in_quotes_and_at_home(woven, jobs, tmp_path):
    swept = "recording=1.10,größe,'a,b',take [1]/*.png,null,[1.0,~/b]"
    assert woven("infer", swept, "-m", "scene='a (2)'", "out=~/2024_01_05")[0] == 0
    listed = ["1.0", f"{tmp_path}/home/b"]
    given = ["1.10", "größe", "a,b", "take [1]/*.png", None, listed]
    assert [(job.recording, job.scene) for job in jobs] == [(one, "a (2)") for one in given]
    assert Path("home/2024_01_05/5/config.yaml").is_file()


def test_a_background_is_a_distance_unless_a_folder_has_that_name(woven, jobs):
    Path("2024_01_05").mkdir()
    assert woven("infer", "-m", "sensor.background=1.5,2024_01_05", "out=1.10")[0] == 0
    assert [job.sensor["background"] for job in jobs] == [1.5, "./2024_01_05"]
    assert Path("1.10/sweep.yaml").is_file()


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        (["recording=[1.10, größe]", "scene=[a.yaml,007]"], (["1.10", "größe"], ["a.yaml", "007"])),
        (["recording=1.10", "scene=[a.yaml]"], ("1.10", "a.yaml")),
    ],
)
def test_several_takes_reach_infer_as_lists(woven, monkeypatch, arguments, expected):
    def refuse(*takes, **_):
        assert takes == expected
        raise InputError("As expected.")

    monkeypatch.setattr(infer, "infer", refuse)
    assert woven("infer", *arguments)[1].endswith("woven: As expected.\n")


def test_an_unreliable_run_is_published_and_ends_with_3(woven, jobs):
    assert woven("infer", "seed=1", "out=one") == (3, "Done.\nResults are in one\n")
    assert Path("one/summary.csv").is_file()
    for _ in range(2):
        assert woven("infer", "-m", "seed=0,1,2", "out=sweep")[0] == 3
    assert [job.seed for job in jobs] == [1, 0, 1, 2]
    assert woven("infer", "-m", "seed=0,2", "out=sound")[0] == 0


@pytest.mark.parametrize(
    "line",
    [
        "simulate +stiffness=1",
        "simulate +wind.speed=1",
        "simulate +noise.mass=1",
        "simulate video.size=null video.frame_rate=10",
        "match target=a tests=[b,c] matching.predictive_particles=9",
        "match target=a tests=[b,c] matching.estimator=chains matching.kernel_width=1",
        "predict noise=none noise.onset=last_seen",
        "stimuli inference.noise=3",
        "stimuli +cloth.stiffness=1",
        "accuracy study.resamples=9",
        "download study=cloth rivals.epochs=2",
        "download study=rigid study.grid=8",
        "calibrate study=cloth inference.particles=9",
        "calibrate study=cloth study.calibration.sweep=done cloth.grid=9",
        "calibrate study=rigid study.scene_features=[]",
        "replicate study=cloth rivals.models=[] rivals.videos=64",
        "replicate study=cloth rivals.models=[motion] rivals.epochs=2",
        "replicate study=cloth rivals.readout_videos=9999",
        "replicate study=cloth study.predictive_participants=101",
        "replicate study=cloth study.profiles.paper.inference.chains=2",
        "prepare study=cloth study.resamples=9",
        "prepare study=cloth matching.mixture=1",
        "prepare study=rigid study.readout.folds=2",
        "replicate study=rigid study.profiles.laptop.generated=2",
        "replicate study=rigid +inference.noise=3",
        "replicate study=rigid study.placement_radius=1",
    ],
)
def test_a_setting_that_would_not_act_is_refused_by_name(woven, monkeypatch, line):
    monkeypatch.setattr("requests.get", None)
    status, printed = woven(*line.split())
    name = line.split()[-1].split("=")[0].strip("+")
    assert (status, printed.split()[:2]) == (2, ["woven:", name])


@pytest.mark.parametrize("line", ["match tests=[a,b]", "infer out=file/run", "predict rollouts=0"])
def test_an_error_begins_with_its_cause(woven, line):
    Path("file").touch()
    status, printed = woven(*line.split())
    assert (status, printed.split()[0]) == (2, "woven:")

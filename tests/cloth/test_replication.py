"""The study's commands, at the smoke profile's size."""

import runpy
import sys
from pathlib import Path

import imageio.v2 as imageio
import pandas as pd
import pytest
import xarray as xr
import yaml

from woven_jax import match, simulate
from woven_jax.studies.cloth import stimuli

EXPERIMENTS = Path(__file__).parents[2] / "experiments"
SMALL = {"grid": 9, "image_size": 27, "particles": 10, "noise": 80}


def test_replicate_resumes_and_its_scripts_redraw_it(woven, tmp_path, monkeypatch):
    status, printed = woven("replicate", "study=cloth", "profile=smoke", f"out={tmp_path}/a")
    assert status == 0
    assert "No human data" in printed
    choices = pd.read_csv(tmp_path / "a" / "choices.csv")
    counts = choices.groupby("observer").size().to_dict()
    assert counts == dict.fromkeys(["woven", "no_marginalization", "cue_combination"], 11_000)
    summary = pd.read_csv(tmp_path / "a" / "summary.csv").set_index(["task", "observer"])[
        "accuracy"
    ]
    assert summary.to_dict() == pytest.approx(
        choices.groupby(["task", "observer"])["correct"].mean().to_dict()
    )
    assert summary["stiffness", "woven"] > 0.52
    assert (tmp_path / "a" / "report.html").read_text().count("data:image/png") == 6

    monkeypatch.setattr(stimuli.Stimulus, "watch", None)
    assert woven("accuracy", "profile=smoke", "workers=1", f"out={tmp_path}/b")[0] == 0
    again = pd.read_csv(tmp_path / "b" / "accuracy.csv").groupby("task")["accuracy"].mean()
    assert again["stiffness"] == pytest.approx(summary["stiffness", "woven"])

    for script in EXPERIMENTS.glob("cloth_[ft]*.py"):
        source = "smoke" if script.stem == "cloth_figure2" else tmp_path / "a"
        monkeypatch.setattr(sys, "argv", ["", str(source), str(tmp_path / f"{script.stem}.png")])
        runpy.run_path(str(script))
    assert len(list(tmp_path.glob("*.png"))) == 6


def test_stimuli_are_written_with_their_trial_lists(woven, tmp_path, monkeypatch):
    monkeypatch.setattr(stimuli, "STIMULI", stimuli.STIMULI.iloc[:2])
    assert woven("stimuli", "profile=smoke", "video_size=32", f"out={tmp_path}")[0] == 0
    for name, row in stimuli.STIMULI.iterrows():
        recording = xr.load_dataset(tmp_path / "recordings" / f"{name}.nc")
        assert recording.true_stiffness == row["stiffness"]
        assert imageio.get_reader(tmp_path / "videos" / f"{name}.mp4").count_frames() == 72
    trials = pd.read_csv(tmp_path / "trials.csv")
    assert trials.groupby("task").size().to_dict() == {"stiffness": 5600, "mass": 5400}


def test_calibrate_reduces_a_multirun(woven, tmp_path):
    search = ["study.calibration.particles=[4]", "study.calibration.noise=[80,1e8]"]
    assert woven("calibrate", "study=cloth", "profile=smoke", *search, f"out={tmp_path}")[0] == 0
    assert yaml.safe_load((tmp_path / "calibrated.yaml").read_text()) == {
        "inference": {"particles": 4, "noise": 80}
    }
    blind = (
        pd.read_csv(tmp_path / "sensitivity.csv").set_index("noise").at[1e8, "stiffness_accuracy"]
    )
    assert blind == pytest.approx(0.5, abs=0.04)


@pytest.fixture(scope="module")
def triad():
    return [
        simulate("rotate", stiffness=stiffness, grid=9, frames=60, self_collision=False)
        for stiffness in (2.0, 0.004, 2.0)
    ]


def test_match_prefers_the_test_of_the_same_stiffness(woven, triad, tmp_path):
    paths = [tmp_path / f"{name}.nc" for name in ("target", "soft", "stiff")]
    for clip, path in zip(triad, paths, strict=True):
        clip.save(path)
    options = [f"inference.{name}={value}" for name, value in SMALL.items()]
    woven(
        "match", f"target={paths[0]}", f"tests=[{paths[1]},{paths[2]}]", *options, f"out={tmp_path}"
    )
    choice = pd.read_csv(tmp_path / "choice.csv")
    assert list(choice["test"]) == [str(path) for path in paths[1:]]
    assert choice["score"].idxmax() == 1
    assert 1 - choice["p_choice"][0] == pytest.approx(choice["p_choice"][1])
    assert choice["p_choice"][1] > 0.6


def test_predictive_chains_prefer_it_too_within_one_scene(triad):
    assert (
        match("stiffness", triad[0], triad[1:], matching={"estimator": "chains"}, **SMALL)[
            "p_choice"
        ][1]
        > 0.7
    )

"""The study's commands, at the smoke profile's size."""

import io
import runpy
import sys
from pathlib import Path

import imageio.v2 as imageio
import pandas as pd
import pytest
import xarray as xr
import yaml
from matplotlib.figure import Figure

from woven_jax import match, simulate
from woven_jax.observers import network
from woven_jax.reports.studies import cloth as figures
from woven_jax.studies.cloth import stimuli
from woven_jax.studies.cloth.replication import replicate
from woven_jax.studies.cloth.rivals.training_set import TrainingSet

EXPERIMENTS = Path(__file__).parents[3] / "experiments"
OBSERVERS = (
    "woven",
    "no_marginalization",
    "cue_combination",
    "dnn",
    "motion",
    "deformation",
    "flicker",
)
SMALL = {"grid": 9, "image_size": 27, "particles": 10, "noise": 80}


@pytest.mark.slow
def test_replicate_with_an_own_model_and_as_a_job_array(
    woven, manual, read_report, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    Path("my_model.py").write_text(*manual.blocks("cloth-rivals.md", "python"))
    status, printed = woven(*manual.commands("cloth-rivals.md")[1])
    assert status == 0
    assert "No human data" in printed
    tables = figures.read_tables("mine")
    choices, summary = tables["choices"], tables["summary"].set_index(["task", "observer"])
    assert choices.groupby("observer").size().to_dict() == dict.fromkeys(OBSERVERS, 11_000)
    assert summary["accuracy"].to_dict() == pytest.approx(
        choices.groupby(["task", "observer"])["correct"].mean().to_dict()
    )
    assert summary.at[("stiffness", "woven"), "accuracy"] > 0.52
    for name, table in tables.items():
        if "observer" in table and name != "controls":
            assert "flicker" in set(table["observer"]), name
    assert Path("mine/report.html").read_text().count("data:image/png") == 7
    assert read_report("mine").files | {"report.html"} == {p.name for p in Path("mine").iterdir()}

    # From an empty cache, the parts leave nothing to simulate, watch or train.
    monkeypatch.setenv("WOVEN_CACHE", str(tmp_path / "empty"))
    array = [word for word in manual.commands("sweeps.md")[1] if "launcher" not in word]
    assert "run them again" in woven(*array)[1]
    assert "run them again" not in woven(*array)[1]
    for owner, name in (
        (stimuli.Stimulus, "watch"),
        (TrainingSet, "_simulate"),
        (network, "_update"),
    ):
        monkeypatch.setattr(owner, name, None)
    for name, table in replicate("smoke", workers=1).tables.items():
        alone = tables[name]
        alone = alone[alone["observer"] != "flicker"] if "observer" in alone else alone
        merged = pd.read_csv(io.StringIO(table.to_csv(index=False)))
        pd.testing.assert_frame_equal(merged, alone.reset_index(drop=True), check_exact=True)

    drawn = []
    monkeypatch.setattr(Figure, "savefig", lambda figure, *_, **__: drawn.append(figure))
    for script in sorted(EXPERIMENTS.glob("cloth_[ft]*.py")):
        source = "smoke" if script.stem == "cloth_figure2" else "mine"
        monkeypatch.setattr(sys, "argv", ["", source, "figure.png"])
        runpy.run_path(str(script))
    labels = [[(axes.title, *axes.get_yticklabels()) for axes in one.axes] for one in drawn]
    named = ["flicker" in str(texts) for texts in labels]
    assert named == [False, *5 * [True]]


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
    found = yaml.safe_load((tmp_path / "calibrated.yaml").read_text())
    assert found["inference"] == {"particles": 4, "noise": 80}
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

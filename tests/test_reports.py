"""Reports explain themselves. `experiments/browser_check.py` checks how a browser lays them out."""

from collections import defaultdict

import numpy as np
import pandas as pd
import pytest
import xarray as xr

from woven_jax.errors import InputError
from woven_jax.reports import fit, measurement, percept, prediction
from woven_jax.reports.depth_video import DepthVideo
from woven_jax.reports.figures import Image, panel, save_figure, tick_log_axis
from woven_jax.reports.html import number
from woven_jax.reports.quantities import meanings
from woven_jax.reports.studies.cloth import comparison
from woven_jax.reports.studies.cloth_report import write_cloth_study_report
from woven_jax.reports.studies.rigid_labels import label
from woven_jax.rigid.scene import Scene
from woven_jax.studies.cloth.settings import study_settings
from woven_jax.studies.rigid.statistics.whether import undecided
from woven_jax.worlds.cloth_material import UNITS

MARKUP = "<b>x</b>"
IMAGE = Image("data:,", 3.3)
NAMES = ["stiffness", "inverse_mass"]


@pytest.fixture
def undrawn(monkeypatch):
    """Drawing takes nearly all of a report's time, and the commands' own tests do it."""
    for module in (fit, measurement, percept, prediction):
        monkeypatch.setattr(module, "embed", lambda figure: IMAGE)
    monkeypatch.setattr(percept, "side_by_side", lambda *_: DepthVideo("data:,", 1.0, 2.0))


def draws(dims, names=NAMES, **attrs):
    rng = np.random.default_rng(0)
    return xr.Dataset(
        {name: (dims, rng.uniform(0.1, 1, len(dims) * [2])) for name in names}, attrs=attrs
    )


def estimates(*verdicts, names=NAMES):
    values = {"median": 0.2, "5%": 0.1, "95%": 0.4, "unit": "", "verdict": verdicts}
    return pd.DataFrame({"parameter": names, **values})


def test_only_what_the_recording_set_is_a_finding():
    verdicts = "determined", "upper bound only", "lower bound only", "not determined"
    summary = estimates(*verdicts, names=["stiffness", "bend", "friction", "wind_2"])
    assert measurement.findings(summary) == (
        "stiffness is 0.2 on the paper's scale (90% interval 0.1 to 0.4), bend is at most 0.4 N m "
        "and friction is at least 0.1; wind 2 is not determined"
    )


def test_every_quantity_has_a_unit_or_a_scale_and_a_meaning():
    known = meanings([*UNITS, *NAMES, "wind", "wind_speed_2", "friction"])
    ((unknown, fallback),) = meanings(["thickness"]).items()
    assert fallback not in known.values()
    assert not any(name.endswith(unknown.removeprefix("thickness")) for name in known)


@pytest.mark.usefixtures("undrawn")
@pytest.mark.parametrize("faults", ["", f"Check {MARKUP}."])
def test_a_measurement_says_what_its_fit_is_the_best_of(read_report, tmp_path, monkeypatch, faults):
    facts = {"unknowns": " ".join(NAMES), "scenes": MARKUP, "rms": 0.002, "observations": 60.0}
    groups = {
        "posterior": draws(["chain", "draw"], faults=faults, **facts),
        "prior": draws(["chain", "draw"]),
        "sample_stats": draws(["chain"], ["ess", "log_evidence", "stages"]),
        "set_up": xr.Dataset(),
    }
    shares = np.array([[0.8], [0.6], [0.7]])
    take = fit.Fit(np.zeros(1), None, None, None, None, None, shares, shares, 0.5)
    monkeypatch.setattr(fit, "_tracks", lambda _: [None])
    summary = estimates(*2 * ["unreliable" if faults else "determined"])
    tree = xr.DataTree.from_dict(groups)
    path = tmp_path / "report.html"
    measurement.write_measurement_report(path, tree, summary, {}, [take], {}, False)
    report = read_report(tmp_path)
    assert "the best of 3 simulations" in report.text
    assert "matches 80% of the cloth. The worst of the 3 matches 60%" in report.text
    assert "inverse mass (paper's scale)" in report.texts(".//tbody/tr/th")
    assert ("No interval is given" in report.result) == bool(faults)
    assert ("0.2" in report.result) == (not faults)
    assert faults in report.text and report.texts("h1") == [f"The cloth in {MARKUP}"]
    assert not report.files


@pytest.mark.usefixtures("undrawn")
@pytest.mark.parametrize("columns", [["median"], ["median", "5%", "95%"]])
def test_wovens_report_always_says_that_it_models_a_person(read_report, tmp_path, columns):
    particles = draws(["chain", "step", "particle"], [*NAMES, "log_weight"]).merge(
        draws(["chain", "step"], ["ess", "failed", "log_evidence"])
    )
    groups = {"posterior": draws(["chain", "draw"], pooled_ess=2.0), "particles": particles}
    summary = estimates("", "")[["parameter", *columns]]
    tree, path = xr.DataTree.from_dict(groups), tmp_path / "report.html"
    percept.write_cloth_report(path, tree, summary, {"drape": 1.0}, [], [], {}, False)
    report = read_report(tmp_path)
    assert "a model of how a person sees" in report.result
    assert "inference=calibrated" in report.texts("p[@class='note']")[0]
    assert ("too few to give a range" in report.text) == ("5%" not in columns)
    assert report.texts(".//div[@class='halves']/span") == ["Recording", "Imagined by Woven"]


@pytest.mark.parametrize(
    "ends", [(0.002, 2.5), (0.11, 4.9), (1.1e-4, 9e-4), (0.97, 1.02), (1e-9, 1e3)]
)
def test_a_log_axis_has_enough_ticks_to_read_a_value_by(ends):
    _, axes = panel()
    axes.set(xscale="log", xlim=ends)
    tick_log_axis(axes.xaxis)
    assert 3 <= len(ticks := axes.get_xticks()) <= 8 and axes.get_xlim() == ends
    assert [float(text.get_text()) for text in axes.get_xticklabels()] == pytest.approx(ticks)


@pytest.fixture
def missed():
    """A ball is pushed away from the zone."""
    scene = Scene(
        name=MARKUP,
        objects=[
            {"name": "mat", "shape": "cube", "position": (0, 0, -2), "kinematic": True},
            {"name": "ball", "shape": "sphere", "position": (1, 0, 0)},
        ],
        pushes=[{"object": "ball", "impulse": (0, 0, 3)}],
        target="ball",
        zone="mat",
    )
    return prediction.Picture(scene, np.zeros((1, 2, 3)), np.array([False]), np.zeros((0, 3)))


def test_a_map_shows_the_push_and_says_when_it_is_empty(missed):
    (seen,), (arrow, remark) = (axes.texts for axes in prediction.picture_figure(missed).axes)
    assert seen.xyann[1] > 0  # away from a camera that looks down, so up the page
    assert arrow.xy == pytest.approx([1, 0], abs=0.02)
    assert np.sign(arrow.xyann).tolist() == [0, 1]
    assert remark.get_text() == "No contact"
    touched = missed._replace(points=np.zeros((1, 3)))
    assert len(prediction.picture_figure(touched).axes[1].texts) == 1


@pytest.mark.usefixtures("undrawn")
def test_a_prediction_begins_with_an_index_of_its_trials(read_report, missed, tmp_path):
    contact = {f"contact_{name}": [0.5, np.nan] for name in ("x", "y", "z", "time")}
    table = pd.DataFrame(
        {"trial": ["values", MARKUP], "p_contact": [0.75, 0], "diverged": [0, 2], **contact}
    ).assign(scenario="roll")
    settings = {"rollouts": 4, "duration": 1.0, "engine": "mujoco", "noise": {"mass": 0.3}}
    prediction.write_prediction_report(tmp_path / "report.html", table, [missed], settings)
    report = read_report(tmp_path)
    assert "in 1 of the 2 trials" in report.result
    assert report.texts("h2")[:2] == ["Trials", MARKUP]
    assert report.texts(".//tbody/tr/th/a") == [MARKUP]
    assert {"time (s)", "x (m)", "diverged"} < set(report.texts(".//thead/tr/th"))
    assert "2 rollouts diverged" in report.text
    assert "the target ball is pushed with (0, 0, 3) N s" in report.text


@pytest.mark.parametrize("profile", ["smoke", "laptop"])
def test_a_study_warns_of_its_smoke_profile_and_flags_a_guesser(read_report, tmp_path, profile):
    headline = pd.DataFrame(
        {"task": "mass", "observer": ["woven", MARKUP, "human"], "accuracy": [0.61, 0.5, 0.7]}
    )
    guesses = {"observer": 2 * ["woven", MARKUP], "inverse_mass_estimate": [1, 1, 2, 1]}
    tables = dict.fromkeys(["recovery", "wind_ellipses", "mixture_sensitivity"], headline[[]][:0])
    tables["estimates"] = pd.DataFrame(guesses).assign(instance=0)
    figures, path = defaultdict(lambda: IMAGE), tmp_path / "report.html"
    write_cloth_study_report(path, study_settings(profile), headline, tables, figures, [])
    report = read_report(tmp_path)
    assert "61% of the mass trials (people: 70%)" in report.result
    assert report.texts(".//tbody/tr/th") == ["woven", f"{MARKUP} (always .5)", "people"]
    assert report.text.startswith("Matching cloth across scenes Do not cite") == (
        profile == "smoke"
    )


def test_a_panel_without_peoples_data_says_so():
    summary = pd.DataFrame({"task": ["stiffness", "mass"], "observer": "woven", "accuracy": 0.6})
    remarks = [
        [text.get_text() for text in axes.texts] for axes in comparison({"summary": summary}).axes
    ]
    assert remarks == 2 * [[], *3 * [["no data"]]]


def test_a_rival_that_always_answers_a_half_is_flagged():
    p_yes = pd.DataFrame({"bold": [0.5, 0.9], "timid": [0.495, 0.505], "absent": np.nan})
    names = [label(name, undecided(p_yes)) for name in p_yes]
    assert names == ["bold", "timid (always .5)", "absent"]


def test_numbers_are_plain():
    values = -10273175.2, np.float32(0.00151234), 12, np.nan
    assert list(map(number, values)) == ["-10,273,175", "0.00151", "12", "\N{EN DASH}"]
    assert number(-0.001, 2) == "0.00"


def test_a_figure_is_saved_as_its_name_says_and_replaces_nothing_unasked(tmp_path):
    figure, axes = panel()
    axes.set_axis_off()
    assert b"<svg" in save_figure(figure, tmp_path / "a.svg").read_bytes()
    with pytest.raises(InputError, match="exists"):
        save_figure(figure, tmp_path / "a.svg")

"""Calibration, the study's measures, and its commands."""

import shutil

import numpy as np
import pandas as pd
import pytest

from woven_jax.errors import InputError
from woven_jax.observers.engine.settings import load_noise
from woven_jax.rigid.zone import on_grid
from woven_jax.studies.rigid import runs
from woven_jax.studies.rigid.calibration import calibrate, fit_regimes
from woven_jax.studies.rigid.plan import make_plan
from woven_jax.studies.rigid.preparation import prepare
from woven_jax.studies.rigid.replication import replicate
from woven_jax.studies.rigid.statistics import where
from woven_jax.studies.rigid.trials import fit_split, physion_trials

SLAB = {
    "name": "zone",
    "shape": "cube",
    "position": (0, 0, 0),
    "scale": (2, 0.01, 2),
    "kinematic": True,
}
BALL = {"shape": "sphere", "position": (0, 1, 0)}


def test_a_split_keeps_layouts_whole(scene_of):
    scenes = [
        scene_of(
            {**BALL, "mass": 1 + index // 2},
            pushes=[{"object": "o0", "impulse": (1, 0, 0), "time": index / 100}],
        )
        for index in range(40)
    ]
    fit = fit_split(scenes, 0.2, seed=0)
    assert fit.sum() == 8 and (fit[::2] == fit[1::2]).all()
    assert (fit != fit_split(scenes, 0.2, seed=1)).any()


def test_fits_see_only_their_own_answers(repository):
    plan = make_plan("smoke", 0, 1, False, {})
    plan = plan.model_copy(update={"size": plan.size.model_copy(update={"all_but_one": 1})})
    trials = physion_trials(repository, plan)
    table, before = trials.table, fit_regimes(trials, plan)

    def refitted(flipped):
        answers = table["p_yes"].mask(flipped, 1 - table["p_yes"])
        return fit_regimes(trials._replace(table=table.assign(p_yes=answers)), plan)

    assert refitted(~table["fit"]).all.history.equals(before.all.history)
    after = refitted(table["scenario"] == "roll")
    assert after.all_but_one["roll"].history.equals(before.all_but_one["roll"].history)
    assert not after.all.history.equals(before.all.history)
    assert before.all.rmse == before.all.history["rmse"].min()


def test_a_killed_calibration_resumes(repository, monkeypatch):
    real, calls = runs.imagine_all, []

    def dies_once(*arguments):
        calls.append(arguments[:2])
        if len(calls) == 4:
            raise KeyboardInterrupt
        return real(*arguments)

    monkeypatch.setattr(runs, "imagine_all", dies_once)
    with pytest.raises(KeyboardInterrupt):
        calibrate("smoke", repository, seed=5)
    calibrate("smoke", repository, seed=5)
    # Three candidates in two scenarios, and the one that was interrupted.
    assert len(calls) == 7 and calls[3] == calls[4]


def test_each_engine_has_its_own_cached_rollouts(repository, monkeypatch):
    real, engines = runs.imagine_all, []

    def noting(scenes, settings, *rest):
        engines.append(settings.engine)
        return real(scenes, settings.model_copy(update={"engine": "mujoco"}), *rest)

    monkeypatch.setattr(runs, "imagine_all", noting)
    for engine in ("mujoco", "mjx", "mjx"):
        plan = make_plan("smoke", 11, 1, False, {"engine": engine})
        trials = physion_trials(repository, plan)
        runs.run_trials(trials, trials.table[:1], load_noise("none"), plan)
    assert engines == ["mujoco", "mjx"]


@pytest.mark.slow
def test_the_study_finds_the_same_under_mjx(repository, woven, tmp_path):
    shutil.rmtree(repository / "stimuli/generation/configs/roll")
    labels = repository / "stimuli/stimulus_names_and_labels.csv"
    labels.write_text("\n".join(labels.read_text().splitlines()[:7]))
    study = "replicate", "study=rigid", "profile=smoke", f"data={repository}", "workers=1"
    small = (f"study.profiles.smoke.{one}" for one in ("trials=4", "starts=1", "all=0"))
    study += (*small, "study.scene_features=[]", "study.duration=1")
    for engine in ("mujoco", "mjx"):
        assert woven(*study, f"study.engine={engine}", f"out={tmp_path / engine}")[0] == 0
    c, mjx = (pd.read_csv(tmp_path / engine / "choices.csv") for engine in ("mujoco", "mjx"))
    assert 0 < c["engine"].mean() < 1 and c["replay"].equals(mjx["replay"])
    assert np.abs(c["engine"] - mjx["engine"]).max() <= 0.25


def test_calibrate_writes_noise_that_predict_takes(repository, woven, tmp_path):
    arguments = "study=rigid", "profile=smoke", f"data={repository.parent}"
    assert woven("calibrate", *arguments, f"out={tmp_path}/fit")[0] == 0
    file = tmp_path / "fit/noise.yaml"
    search = pd.read_csv(tmp_path / "fit/search.csv").query("fit == 'all'")
    assert load_noise(file).mass == search["mass"][search["rmse"].idxmin()]
    settings = f"trials={repository}", f"noise_file={file}", "rollouts=4", "pictures=0"
    assert woven("predict", *settings, f"out={tmp_path}/run")[0] == 0
    assert str(load_noise(file).impulse_size) in (tmp_path / "run/report.html").read_text()


def test_replicate_with_people_and_placements(repository, woven, read_report, tmp_path):
    rng = np.random.default_rng(0)
    rows = [
        f"MADE_{scenario}_{number:04d};{rng.uniform(1.5, 2):.3f};{rng.normal(0, 0.2):.3f}"
        for scenario in ("collide", "roll")
        for number in np.repeat([3, 4, 5], 8)
    ]
    (tmp_path / "where.csv").write_text("\n".join(["Trial;X;Z", *rows]).replace(".", ","))
    settings = "study=rigid", "profile=smoke", f"study.placements={tmp_path}/where.csv"
    more = "study.scene_features=[position]", f"data={repository}", f"out={tmp_path}/out"
    status, printed = woven("replicate", *settings, *more)
    assert status == 0, printed
    summary = pd.read_csv(tmp_path / "out/summary.csv").set_index(
        ["observer", "measure", "scenario"]
    )
    choices = pd.read_csv(tmp_path / "out/choices.csv").query("not fit and scenario == 'roll'")
    for observer in ("engine", "engine_all_but_one", "ground_truth", "scene_position"):
        expected = choices[observer].corr(choices["people"])
        assert summary["value"][observer, "r", "roll"] == pytest.approx(expected)
        assert summary["value"][observer, "distance_to_people", "mean"] > 0
    assert all((tmp_path / f"out/fig{number}.png").exists() for number in (3, 4, 5))
    report = read_report(tmp_path / "out")
    assert f"r = {summary['value']['engine', 'r', 'mean']:.2f}" in report.result
    assert report.files | {"report.html"} == {path.name for path in (tmp_path / "out").iterdir()}
    assert report.texts("p[@class='caution']")[0].startswith("Do not cite")
    unsure = (
        pd.read_csv(tmp_path / "out/choices.csv")["scene_position"].dropna().between(0.49, 0.51)
    )
    assert ("scene_position (always .5)" in report.texts(".//tbody/tr/th")) == unsure.all()


def test_without_data_replicate_says_what_is_missing_and_calibrate_stops(woven, tmp_path):
    small = "study=rigid", "profile=smoke"
    generated = (
        "study.generated=true",
        "study.profiles.smoke.generated=2",
        "study.scene_features=[]",
    )
    status, printed = woven("replicate", *small, *generated, f"out={tmp_path}/a")
    assert status == 0 and "People's answers are missing" in printed
    assert "dinov2 is missing" in printed and ".[encoders]" in printed
    summary = pd.read_csv(tmp_path / "a/summary.csv")
    assert "r" not in set(summary["measure"])
    assert (summary.query("observer == 'replay'")["value"] == 1).all()
    status, printed = woven("calibrate", *small, f"out={tmp_path}/b")
    assert status == 2 and "woven download study=rigid" in printed


@pytest.mark.slow
def test_jobs_merge_to_the_result_of_one_process(repository, pixels, tmp_path, monkeypatch):
    profiles = make_plan("smoke", 0, 1, False, {}).study.model_dump()["profiles"]
    profiles["smoke"]["rivals"].update(examples=2, videos=1)
    changes = {"scene_features": [], "encoders": {"pixels": pixels}, "profiles": profiles}
    arguments = {"profile": "smoke", "data": repository, **changes}
    monkeypatch.setattr(runs, "_TRIALS_PER_SHARD", 3)
    whole = replicate(**arguments)

    cache = tmp_path / "cache"
    monkeypatch.setenv("WOVEN_CACHE", str(cache))
    counts = []
    for part in range(3):
        assert not prepare(part, 3, **arguments)
        counts.append(len(list(cache.glob("rigid-*/*"))))
    assert np.diff([0, *counts]) == pytest.approx([counts[-1] / 3] * 3, rel=0.2)
    calibrate(**arguments)
    assert all(prepare(part, 3, **arguments) for part in range(3))
    before = set(cache.glob("rigid-*/*"))
    merged = replicate(**arguments)
    left = {path.parent.name for path in set(cache.glob("rigid-*/*")) - before}
    assert left == {"rigid-dynamics", "rigid-readouts"}
    for table in ("summary", "distances", "held_out"):
        assert getattr(merged, table).equals(getattr(whole, table))
    assert merged.answers.p_yes.equals(whole.answers.p_yes) and "pixels" in whole.answers.p_yes


def test_distances_are_in_units_of_peoples_spread(scene_of):
    people = np.array([[0.3, 0], [-0.3, 0], [0, 0.3], [0, -0.3]])
    unit = np.sqrt(4 * 0.09 / 3)
    found = where.distances(
        scene_of(BALL, SLAB), np.array([[0.5, 0]]), np.array([[0.5, 0.2]]), people, 512, people
    )
    assert found["distance_to_people"] == pytest.approx(0.5 / unit)
    assert found["distance_to_truth"] == pytest.approx(0.2 / unit)
    assert found["grid_distance_to_people"] == pytest.approx(0.5 / unit, rel=0.03)
    alone = where.distances(scene_of(BALL, SLAB), people, np.array([[0.5, 0]]), None, 16, people)
    even = where.spread(np.random.default_rng(0).uniform(-1, 1, (9999, 2)))
    assert alone["distance_to_truth"] == pytest.approx(0.5 / even, rel=0.01)


def test_placements_are_dropped_only_if_asked_and_unknown_trials_refused(scene_of, tmp_path):
    path, scenes = tmp_path / "where.csv", {"test": scene_of(BALL, SLAB)}
    path.write_text("trial,x,z\ntest,1.05,0\ntest,1.2,0\n")
    assert where.read_placements(path, scenes, 0.1)["test"].tolist() == [[1.05, 0]]
    study = make_plan("smoke", 0, 1, False, {}).study
    assert len(where.read_placements(path, scenes, study.placement_radius)["test"]) == 2
    path.write_text("trial,x,z\ntest,0,0\ntest.,0,0\n")
    with pytest.raises(InputError, match=r"line 3: trial is 'test\.'"):
        where.read_placements(path, scenes, 0.1)


def test_the_grid_merges_points_within_a_cell(scene_of):
    scene, points = scene_of(BALL, SLAB), np.random.default_rng(0).uniform(-1, 1, (500, 2))
    snapped = on_grid(scene, points, 16)
    assert 10 < len(np.unique(snapped.round(6), axis=0)) < 60
    assert np.linalg.norm(snapped - points, axis=1).max() < 0.6
    assert on_grid(scene, snapped, 16) == pytest.approx(snapped)

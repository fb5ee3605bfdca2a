"""The matching study's design, analyses and data."""

import functools
import http.server
import threading

import numpy as np
import pandas as pd
import pytest

from woven_jax.errors import InputError
from woven_jax.paths import cache_root
from woven_jax.store.cache import cached_each
from woven_jax.studies.cloth.calibration import best_setting
from woven_jax.studies.cloth.design import CELL, ROLES, STIMULI, TASKS, trial_lists, with_cells
from woven_jax.studies.cloth.people import load_people
from woven_jax.studies.cloth.settings import study_settings
from woven_jax.studies.cloth.statistics.analysis import Choices
from woven_jax.studies.cloth.statistics.comparison import compare, published_statistics
from woven_jax.studies.cloth.statistics.embedding import embed, procrustes_r, published_r
from woven_jax.studies.cloth.stimuli import Stimulus


@pytest.fixture(scope="module")
def trials():
    return with_cells(trial_lists(100, seed=3))


@pytest.mark.parametrize(("task", "cells"), [("stiffness", 56), ("mass", 54)])
def test_trial_lists_are_balanced(trials, task, cells):
    rows = trials[trials["task"] == task]
    assert rows.groupby(CELL).ngroups == cells
    assert list(rows.groupby(["participant", *CELL]).size()) == [1] * (100 * cells)
    assert set(rows.groupby([*CELL, "excluded_scene"]).size()) == {25}
    assert set(rows.groupby(["participant", "excluded_scene"]).size()) <= {13, 14}
    target, match, distractor = (STIMULI.loc[rows[role]].to_numpy() for role in ROLES)
    assert all(
        len({*scenes}) == 3
        for scenes in zip(target[:, 0], match[:, 0], distractor[:, 0], strict=True)
    )
    queried = STIMULI.columns.get_loc(TASKS[task][0])
    assert np.all(
        (target[:, queried] == match[:, queried]) & (target[:, queried] != distractor[:, queried])
    )


def test_a_trials_cell():
    names = ["wind_0.25_2.0", "drape_2.0_2.0", "rotate_0.5_0.125"]
    trial = with_cells(pd.DataFrame([names], columns=ROLES).assign(task="stiffness")).iloc[0]
    assert (trial.reldiff, trial.ireldiff, trial.excluded_scene) == (2, 1, "ramp")


def test_intervals_resample_participants_not_rows(trials):
    rows = trials[trials["task"] == "mass"]
    rows = pd.concat([rows.assign(correct=rows["participant"] % 2)] * 3)
    choices = Choices(rows, 2000, 0)
    accuracy = choices.varied(choices.overall())
    assert (accuracy.value, accuracy.margin()) == pytest.approx((0.5, 1.98 * 0.05), abs=0.005)


def test_wind_regression_recovers_a_planted_effect(trials):
    rows = trials[trials["task"] == "mass"]
    slope = np.where(rows["excluded_scene"] == "wind", 0.15, 0.04)
    rows = rows.assign(correct=0.4 + slope * rows["reldiff"].abs() - 0.03 * rows["ireldiff"])
    assert Choices(rows, 0, 0).wind_effect() == pytest.approx([0.11])


def test_embedding_recovers_planted_points():
    random = np.random.default_rng(0)
    points, triplets = random.normal(size=(40, 2)) * [1, 0.7], random.integers(40, size=(6000, 3))
    distances = np.linalg.norm(points[triplets[:, :1]] - points[triplets[:, 1:]], axis=-1)
    triplets[:, 1:] = np.take_along_axis(triplets[:, 1:], distances.argsort(1), 1)
    assert procrustes_r(points, embed(triplets, np.ones(6000), 40)[:, :2]) > 0.97
    turned = points[:, ::-1] * [1, -1]
    assert (procrustes_r(points, turned), published_r(points, turned)) == pytest.approx(
        (1, 0), abs=1e-6
    )


def test_embedding_reaches_the_optimum_of_one_triplet():
    target, chosen, rejected = embed(np.array([[0, 1, 2]]), np.ones(1), 3)
    assert np.sum((target - rejected) ** 2) - np.sum((target - chosen) ** 2) == pytest.approx(
        1, abs=0.02
    )


def test_published_correlations_are_reproduced(shared_data):
    people = load_people(shared_data)
    printed = pd.read_csv(shared_data / "bi2025" / "summary.csv").query("source != 'human'")
    aligned = pd.read_csv(shared_data / "bi2025" / "embedding_correlations.csv").set_index(
        ["task", "source"]
    )
    for row in printed.itertuples():
        ours = published_statistics(row.task, row.source, people)
        assert ours["cell_r"] == pytest.approx(row.cell_r, abs=0.0051)
        assert ours["embedding_r_unrotated"] == pytest.approx(row.embedding_r, abs=1e-4)
        assert ours["embedding_r"] == pytest.approx(
            aligned.at[(row.task, row.source), "r_full_procrustes"], abs=1e-4
        )


def responses(trials, task):
    """Made-up answers, in the layout of the published trial files."""
    rows = trials[(trials["task"] == task) & (trials["participant"] < 8)].replace(
        "ramp_", "ball_", regex=True
    )
    rows = rows.assign(
        human_acc=1 * (rows["reldiff"] > rows["ireldiff"]),
        subject="s" + rows["participant"].astype(str),
    )
    return pd.concat(
        [rows.rename(columns={"distractor": "distract"}).assign(iter_sub=i) for i in range(2)]
    )


def test_download_then_compare_with_peoples_own_trials(woven, trials, tmp_path):
    for task in TASKS:
        responses(trials, task).to_csv(tmp_path / task)
    (tmp_path / "login").write_text("<html>Please sign in</html>")
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=tmp_path)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()

        def download(**files):
            urls = [
                f"study.downloads.{task}='http://127.0.0.1:{server.server_port}/{name}'"
                for task, name in files.items()
            ]
            return woven(
                "download", "study=cloth", *urls, f"data={tmp_path}/data", f"out={tmp_path}/out"
            )

        assert download(stiffness="stiffness", mass="login")[0] == 2
        assert download(stiffness="stiffness", mass="mass")[0] == 0
        server.shutdown()

    people = load_people(tmp_path / "data")
    assert people.trials.groupby("task").size().to_dict() == {"stiffness": 8 * 56, "mass": 8 * 54}
    rows = with_cells(people.trials.query("task == 'mass'"))
    observers = {"human": rows, "woven": rows, "contrary": rows.assign(correct=1 - rows["correct"])}
    summary = compare(
        "mass", {name: Choices(rows, 20, 0) for name, rows in observers.items()}, people, 0
    )["summary"]
    np.testing.assert_allclose(summary[["cell_r", "trial_r"]][1:], [[1, 1], [-1, -1]])
    assert summary["embedding_r"][1] == pytest.approx(1)
    assert summary["cell_r_p_vs_woven"][2] == 0.001


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"human_acc": 2}, "0 or 1"),
        ({"target": "wind_3_1"}, "not one of the 80"),
        ({"trial": 1}, "repeat"),
    ],
)
def test_bad_responses_name_their_line(trials, tmp_path, change, cause):
    responses(trials, "mass").assign(**change).to_csv(tmp_path / "parsed_questions_mass.csv")
    with pytest.raises(InputError, match=rf"line \d+.*{cause}"):
        load_people(tmp_path)


@pytest.mark.parametrize("rows", [1, 54, 200])
def test_a_cut_file_of_responses_is_refused(trials, tmp_path, rows):
    responses(trials, "mass").head(rows).to_csv(tmp_path / "parsed_questions_mass.csv")
    with pytest.raises(InputError, match="cut short"):
        load_people(tmp_path)


@pytest.mark.parametrize(
    "name", ["cell_accuracy", "embeddings", "summary", "scene_subsets", "wind_regression"]
)
@pytest.mark.parametrize("rows", [1, -1])
def test_a_cut_published_table_is_refused(shared_data, tmp_path, name, rows):
    pd.read_csv(shared_data / "bi2025" / f"{name}.csv").head(rows).to_csv(tmp_path / f"{name}.csv")
    with pytest.raises(InputError, match="cut short"):
        load_people(tmp_path)


@pytest.mark.parametrize(
    ("accuracies", "particles"), [([0.6, 0.65, 0.66], 10), ([0.5, 0.6, 0.62], 20)]
)
def test_calibration_takes_the_cheapest_setting_near_people(accuracies, particles):
    sweep = pd.DataFrame(
        {"task": "stiffness", "particles": [5, 10, 20], "noise": 8, "accuracy": accuracies}
    )
    assert best_setting(sweep, study_settings().design.calibration)["particles"] == particles


def test_every_setting_that_changes_a_chain_changes_its_key():
    def key(**changes):
        return Stimulus("wind_1.0_2.0", study_settings(**changes)).chain_key

    assert key() == key(profile="paper") == key(matching={"mixture": 0.1})
    for changes in (
        {"seed": 1},
        {"inference": {"noise": 3}},
        {"inference": {"grid": 9}},
        {"cloth": {"self_collision": False}},
        {"study": {"frames": 10}},
    ):
        assert key(**changes) != key()


def test_the_cache_computes_only_what_is_missing_or_damaged():
    asked = []

    def squares(keys):
        results = cached_each(
            "squares",
            keys,
            lambda missing: asked.append(missing) or [{"x": keys[i] ** 2} for i in missing],
        )
        return [result["x"] for result in results]

    assert squares([2]) == [4]
    (path,) = (cache_root() / "squares").iterdir()
    assert squares([2, 3]) == [4, 9]
    path.write_bytes(path.read_bytes()[:40])
    assert squares([2, 3]) == [4, 9]
    assert asked == [[0], [1], [0]]

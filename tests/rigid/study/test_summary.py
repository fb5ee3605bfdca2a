"""The study's intervals, and that every observer is scored on the same trials."""

import runpy
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.stats import binomtest

from woven_jax.errors import InputError
from woven_jax.reports.studies.rigid_report import by_regime
from woven_jax.studies.intervals import of_share
from woven_jax.studies.rigid.plan import make_plan
from woven_jax.studies.rigid.statistics import whether
from woven_jax.studies.rigid.statistics.published import published_scores
from woven_jax.studies.rigid.statistics.summary import Answers, summarise, where_table
from woven_jax.studies.rigid.trials import Trials, physion_trials, study_trials

SYNTHETIC = runpy.run_path(str(Path(__file__).parents[3] / "experiments" / "rigid_intervals.py"))
SLAB = {"name": "zone", "shape": "cube", "position": (0, 0, 0), "scale": (2, 0.01, 2)}
NOWHERE = pd.DataFrame(columns=["trial", "observer", "points"])


def plan(profile="smoke", **changes):
    return make_plan(profile, 0, 1, False, changes)


def summary_of(sizes, seed=0):
    """People who are near chance, so that their halves often disagree, and three observers."""
    rng, count = np.random.default_rng(seed), sum(sizes.values())
    table = pd.DataFrame({"scenario": np.repeat(list(sizes), list(sizes.values())), "fit": False})
    table = table.assign(
        contact=rng.random(count) < 0.5, people=90, p_yes=rng.binomial(90, 0.5, count) / 90
    )
    p_yes = pd.DataFrame({"people": table["p_yes"], "truth": 1.0 * table["contact"]})
    p_yes = p_yes.assign(lazy=p_yes["truth"].mask(table["scenario"] == "drop", 0.5))
    return summarise(Trials({}, table), Answers(p_yes, {}), NOWHERE, plan())


def test_intervals_cover_and_chance_is_passed_one_time_in_20():
    assert SYNTHETIC["coverage"](12, 200)[["scenario", "mean"]].min(axis=None) >= 0.9
    assert SYNTHETIC["false_alarms"](12, 2000) == pytest.approx((0.05, 0.05), abs=0.015)


@pytest.mark.parametrize("right", [0, 3, 10])
def test_zeros_and_ones_get_wilsons_interval(right):
    exact = binomtest(right, 10).proportion_ci(method="wilson")
    assert of_share(1.0 * (np.arange(10) < right))[1:3] == pytest.approx(exact)


@pytest.mark.parametrize("seed", range(12))
def test_intervals_hold_their_estimates_and_correlations_keep_their_range(seed):
    summary = summary_of({"drop": 4, "roll": 4, "link": 5}, seed)
    assert summary["value"].between(summary["low"], summary["high"]).all()
    r = summary.query("measure == 'r'")
    assert (r[["low", "high", "chance"]].abs() <= 1).all(axis=None)


def test_every_mean_is_over_the_same_scenarios_and_one_trial_has_no_interval():
    summary = summary_of({"drop": 9, "roll": 9, "link": 1})
    for _, rows in summary.groupby("measure"):
        assert rows.groupby("observer")["scenario"].agg(tuple).nunique() == 1
    r = summary.query("measure == 'r'").set_index(["observer", "scenario"])["value"]
    assert (r["lazy", "drop"], r["lazy", "mean"]) == (0, r["truth", "roll"] / 2)
    alone = summary.query("scenario == 'link'")
    assert alone[["low", "high"]].isna().all(axis=None)
    assert set(alone["note"]) == {"No interval: only one trial."}
    assert by_regime(summary, "accuracy")["all"].str.endswith("(no interval)").all()


def test_noise_ceiling_is_the_reliability_of_binomial_answers():
    rng = np.random.default_rng(0)
    true = rng.uniform(0.3, 0.7, 3000)
    trials = pd.DataFrame({"people": 40, "p_yes": rng.binomial(40, true) / 40})
    reliability = true.var() / (true.var() + np.mean(true * (1 - true)) / 40)
    assert whether.noise_ceiling(trials, 20, rng).value == pytest.approx(reliability, abs=0.02)


def test_no_answer_counts_as_a_guess():
    trials = pd.DataFrame({"contact": [True, False, True, True]})
    measures = whether.judged(np.array([1, 0.3, 0.7, np.nan]), trials)
    assert measures["accuracy"].value == pytest.approx(2.9 / 4)
    assert measures["proportion_correct"].value == 3.5 / 4


def test_foreseeing_no_contact_counts_against_an_observer(scene_of):
    scene = scene_of({"shape": "sphere", "position": (0, 1, 0)}, {**SLAB, "kinematic": True})
    table = pd.DataFrame({"scenario": "drop", "contact": True, "fit": False}, ["easy", "hard"])
    trials, centre = Trials(dict.fromkeys(table.index, scene), table), np.zeros((1, 2))
    points = {
        "ground_truth": {"easy": centre, "hard": centre},
        "honest": {"easy": centre, "hard": centre + 0.3},
        "choosy": {"easy": centre, "hard": centre[:0]},
    }
    answers = Answers(table[[]], points)
    summary = summarise(trials, answers, where_table(trials, answers, plan()), plan())
    means = summary.query("scenario == 'mean'").set_index(["measure", "observer"])
    assert set(means["trials"]) == {2}
    for measure in ("metres_to_truth", "grid_metres_to_truth"):
        assert means["value"][measure, "choosy"] > means["value"][measure, "honest"]
    # The mean distance from the centre of a square of side 2 is 0.765.
    assert means["value"]["metres_to_truth", "choosy"] == pytest.approx(0.765 / 2, rel=0.06)


def test_published_scores_are_averaged_over_our_scenarios(tmp_path):
    (tmp_path / "models.csv").write_text(
        "model,scenario,training,accuracy,r_human,n_trials\nNet,drop,all,0.6,0.3,100\n"
        "Net,roll,all,0.8,,100\nNet,link,all,0.1,0.9,100\nNet,drop,only,0.1,0.1,100\n"
    )
    table = published_scores(tmp_path / "models.csv", summary_of({"drop": 9, "roll": 9}))
    means = table.query("scenario == 'mean'").set_index("measure")[["value", "low", "high"]]
    assert set(table["observer"]) == {"published_Net"}
    assert means.loc["proportion_correct"].tolist() == pytest.approx([0.7, 0.638, 0.762], abs=0.01)
    assert means.loc["r"].tolist() == pytest.approx([0.15, 0.013, 0.28], abs=0.01)
    with pytest.raises(InputError, match="no row for published_Net in support"):
        published_scores(tmp_path / "models.csv", summary_of({"drop": 9, "support": 9}))


def test_ledge_trials_are_left_out_as_in_the_published_scores(repository):
    for path in (*repository.rglob("metadata.json"), *repository.rglob("*.csv")):
        path.write_text(path.read_text().replace("made_roll_0002", "made_ledge_0002"))
    assert len(physion_trials(repository, plan("laptop")).table) == 11
    assert len(physion_trials(repository, plan("laptop", ledge_trials=True)).table) == 12


@pytest.mark.parametrize(
    ("lost", "cause"),
    [
        ("roll/*/tdw_commands.json", "lacks 6 of the 12 trials that people answered"),
        ("roll/*/metadata.json", "lacks 6 of the 12"),
        ("*labels.csv", "People's answers are missing"),
        ("*.json", "holds no Physion trials"),
    ],
)
def test_a_part_of_the_data_does_not_pass_for_the_whole(repository, lost, cause):
    for path in list(repository.rglob(lost)):
        path.unlink()
    with pytest.raises(InputError, match=cause):
        study_trials(repository, plan())


def test_generated_trials_must_be_asked_for(repository):
    for profile in "smoke", "laptop":
        with pytest.raises(InputError, match=r"study\.generated=true"):
            study_trials(None, plan(profile))
    with pytest.raises(InputError, match="data has no effect"):
        study_trials(repository, plan(generated=True))

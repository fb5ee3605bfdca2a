"""The study's intervals and tests, on synthetic participants and chains."""

import runpy
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from woven_jax.studies.cloth.people import load_people
from woven_jax.studies.cloth.statistics.analysis import CHAINS, Choices, ellipse_angle
from woven_jax.studies.cloth.statistics.comparison import SAME_TRIALS, SLOW, compare
from woven_jax.studies.cloth.statistics.resampling import axis_limits

SYNTHETIC = runpy.run_path(str(Path(__file__).parents[3] / "experiments" / "cloth_intervals.py"))
answers, lists_for = SYNTHETIC["answers"], SYNTHETIC["lists_for"]


def test_intervals_cover_and_like_observers_seldom_differ():
    rates = pd.concat([SYNTHETIC["rates"]("chains", 4, 60, 12), SYNTHETIC["ellipse_rates"](8, 60)])
    assert rates["coverage"].min() >= 0.9 and rates["false_alarms"].max() <= 0.1


def test_guesses_seldom_pass_the_chance_levels():
    assert SYNTHETIC["past_chance"](100).between(0.01, 0.1).all()


def test_the_margin_holds_the_variation_between_sets_of_chains():
    """With many answers from few chains, that is most of it."""
    rng = np.random.default_rng(0)
    lists = lists_for(400, rng)
    studies = [answers(lists, "chains", 3, rng) for _ in range(40)]
    spread = np.std([rows["correct"].mean() for rows in studies])
    whole, partial = (Choices(rows, 100) for rows in (studies[0], studies[0].drop(columns=CHAINS)))
    assert 0.8 < whole.varied(whole.overall()).error()[0] / spread < 1.5
    assert partial.varied(partial.overall()).error()[0] / spread < 0.5


@pytest.mark.parametrize("degrees", [0.5, 2, 90, 115, 179])
def test_an_ellipse_has_a_narrow_interval_at_any_angle(degrees):
    cloud = np.random.default_rng(0).normal(size=(20, 8, 2)) @ [4, 1j]
    cloud *= np.exp(1j * np.radians(degrees))
    angle = ellipse_angle(np.stack([cloud.real, cloud.imag], -1), 100, 0)
    low, high = axis_limits(angle)
    assert low < angle.value < high < low + 7
    assert any(low < degrees + turn < high for turn in (-180, 0, 180))


@pytest.mark.parametrize("seed", range(12))
def test_every_interval_holds_its_estimate_and_no_p_is_0(seed):
    rng = np.random.default_rng(seed)
    lists = lists_for(4 if seed else 40, rng)
    observers = {"human": answers(lists, "people", 1, rng)}
    observers["woven"] = answers(lists, "chains", 1 + seed % 3, rng)
    observers["rival"] = answers(lists, "instances", 2, rng)
    if seed % 2:
        observers["rival"]["correct"] = 1
    observers = {name: Choices(rows, 20, seed) for name, rows in observers.items()}
    tables = compare("stiffness", observers, load_people(None), 2)
    for table in tables.values():
        for name in table.filter(regex="_low$").columns.str.removesuffix("_low"):
            rows = table.dropna(subset=f"{name}_low")
            assert rows.empty == (name == "embedding_r" and seed > 0)
            assert rows[name].between(rows[f"{name}_low"], rows[f"{name}_high"]).all(), name
        assert not (table.filter(regex="_r(_low|_high)?$").abs() > 1).any(axis=None)
        assert not (table.filter(regex="^p$|_p_vs_") <= 0).any(axis=None)
        for name in table.filter(regex="_r$"):
            assert table[f"{name}_chance"].notna().equals(table[name].notna())
    assert (tables["summary"].eval("accuracy_high - accuracy_low") > 0).all()


def test_the_slow_estimator_is_tested_against_woven_on_its_own_trials():
    rng = np.random.default_rng(0)
    lists = lists_for(40, rng)
    woven = answers(lists, "chains", 4, rng)
    few = woven[woven["participant"] < woven["participant"].min() + 4]
    observers = {"human": answers(lists, "people", 1, rng), "woven": woven}
    observers |= {SLOW: few, SAME_TRIALS: few}
    observers = {name: Choices(rows, 20) for name, rows in observers.items()}
    summary = compare("stiffness", observers, load_people(None), 0)["summary"].set_index("observer")
    assert summary.at[SLOW, "cell_r"] < summary.at["woven", "cell_r"]
    assert summary.at[SLOW, "cell_r_p_vs_woven"] == 1

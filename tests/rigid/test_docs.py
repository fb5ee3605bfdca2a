"""The rigid manual's examples run as printed, but smaller and on an invented download."""

import re
import runpy
import shlex
import sys
from pathlib import Path

import pandas as pd
import pytest

from woven_jax.prediction import predict

ROOT = Path(__file__).parents[2]
SMALLER = {"laptop": "smoke", "rollouts=100": "rollouts=4", "parts=8": "parts=2", "(8)": "(2)"}
FEWER = {
    "predict": ["rollouts=4", "pictures=0"],
    "replicate": ["study.scene_features=[]"],
}


@pytest.fixture
def run_page(woven, repository, tmp_path, monkeypatch):
    """Run a page's blocks in order. One that begins with a file's name is saved as that file."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", [*sys.path, str(tmp_path)])
    (tmp_path / "data").mkdir()
    repository.rename(tmp_path / "data/physion")

    def run(page):
        text, names = (ROOT / "docs" / page).read_text(encoding="utf-8"), {}
        for large, small in SMALLER.items():
            text = text.replace(large, small)
        for language, block in re.findall(r"```(\w+)\n(.*?)```", text, re.S):
            if file := re.match(r"# (\w+\.\w+)\n", block):
                Path(file[1]).write_text(block)
            elif language == "python":
                exec(block, names)
            elif language == "sh":
                for line in block.replace("\\\n", "").splitlines():
                    program, command, *settings = shlex.split(line, comments=True)
                    if program == "woven" and command != "download":
                        fewer = FEWER.get(command, [])
                        if command == "predict" and "trials=" not in line:
                            fewer = [*fewer, "per_scenario=1"]
                        status, printed = woven(command, *fewer, *settings)
                        assert status == 0, printed
        return names

    return run


def test_predicting(run_page):
    assert len(run_page("rigid.md")["result"].table()) == 7
    assert predict("skittle.yaml", "none").futures[0].p_contact == 1


def test_the_study(run_page):
    run_page("rigid-study.md")
    assert Path("fit/noise.yaml").read_text() == Path("study/noise.yaml").read_text()


def test_a_users_model_is_in_every_table_and_figure(run_page):
    result = run_page("rigid-rivals.md")["result"]
    assert len(Path("my_model.py").read_text().splitlines()) < 30
    for table in ("summary.csv", "where.csv", "held_out.csv"):
        observers = set(pd.read_csv(Path("mine", table))["observer"])
        assert {"coasting", "coasting_all_but_one", "coasting_shuffled"} <= observers
    assert "coasting" in pd.read_csv("mine/choices.csv") and "coasting" in result._repr_html_()
    assert "coasting" in Path("mine/report.html").read_text()
    for figure in result.figures().values():
        texts = figure.findobj(lambda artist: hasattr(artist, "get_text"))
        assert any("coasting" in text.get_text() for text in texts)
    assert pd.read_csv("elsewhere/choices.csv").query("not fit")["pixels"].between(0, 1).all()


def test_the_notebook():
    names = runpy.run_path(str(ROOT / "notebooks" / "rigid_prediction.py"))
    noisy, exact = (names[name].table()["p_contact"] for name in ("sweep", "exact"))
    assert exact.is_monotonic_increasing and set(exact) == {0, 1}
    assert 0 < noisy[exact == 0].mean() < noisy[exact == 1].mean() - 0.15 < 0.7

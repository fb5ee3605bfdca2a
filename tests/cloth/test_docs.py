"""The manual's examples run as printed."""

import re
import runpy
from pathlib import Path

from woven_jax import load_recording, simulate

DOCS = Path(__file__).parents[2] / "docs"


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (DOCS / page).read_text(encoding="utf-8"), re.S)


def test_python_examples(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    exec("\n".join(blocks("commands.md", "python")), {})
    *_, shape, slope = capsys.readouterr().out.splitlines()
    assert shape == "(4, 12, 68, 68)"
    assert abs(float(slope)) > 0


def test_scene_example(tmp_path):
    (tmp_path / "towel.yaml").write_text(*blocks("scenes.md", "yaml"))
    clip = simulate(tmp_path / "towel.yaml", grid=14, self_collision=False)
    assert clip.vertices[..., 1].min() > 0
    assert (clip.sampled(8)[-1] > 0).mean() > 0.03


def test_how_to_measure(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "napkin.yaml").write_text(*blocks("measuring.md", "yaml"))
    names = {}
    exec(*blocks("measuring.md", "python"), names)
    bend = names["result"].summary().set_index("parameter").loc["bend"]
    assert bend["5%"] < 5e-4 < bend["95%"] < 4 * bend["5%"]
    (tmp_path / "hem.csv").write_text(*blocks("recordings.md", "csv"))
    assert load_recording("hem.csv", "napkin.yaml").places.tolist() == [[1], [1]]


def test_notebook():
    result = runpy.run_path(str(DOCS.parent / "notebooks" / "first_posterior.py"))["result"]
    low, high = result.tree["posterior"]["stiffness"].quantile([0.05, 0.95])
    assert low < 0.03 < high < 0.2

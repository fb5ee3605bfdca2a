"""The manual's examples run as printed."""

import re
import runpy
from pathlib import Path

from woven_jax import simulate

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


def test_notebook():
    percept = runpy.run_path(str(DOCS.parent / "notebooks" / "first_posterior.py"))["percept"]
    assert percept.tree["posterior"]["stiffness"].median() < 0.5

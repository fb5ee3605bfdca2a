"""A run replaces only what a run wrote, and a finished job is kept only while it is current."""

import shutil
from pathlib import Path

import pytest

from woven_jax import gather
from woven_jax.cli.commands import infer
from woven_jax.errors import InputError
from woven_jax.store import code
from woven_jax.text import read_text

SAMPLES = Path(__file__).parent / "samples" / "format1"
SWEEP = ["infer", "-m", "seed=0,1", "recording=frames", "scene=scene.yaml", "out=out"]


@pytest.fixture(autouse=True)
def ran(tmp_path, monkeypatch):
    """The seeds run by an `infer` that reads the table that its scene names, and stops at seed 9.

    It writes a file for each of its frames.
    """
    monkeypatch.chdir(tmp_path)
    write({"scene.yaml": "wind.csv", "wind.csv": "1", "frames/0.png": "", "masks [1]/0.png": ""})
    seeds = []

    def run(config):
        if config.seed == 9 or Path(f"stop{config.seed}").exists():
            raise InputError("Stopped.")
        seeds.append(config.seed)
        wind = read_text(Path(config.scene).read_text(), 99) if config.scene else ""
        names = ["summary.csv", *(f"frames/{frame}.txt" for frame in range(config.frames or 0))]
        write({f"{config.out}/{name}": f"value\n{wind}{len(seeds)}\n" for name in names})
        return "Done."

    monkeypatch.setattr(infer, "run", run)
    return seeds


def write(files):
    for name, text in files.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(text)


def names(folder="out"):
    return sorted(path.relative_to(folder).as_posix() for path in Path(folder).rglob("*"))


@pytest.mark.parametrize(
    ("name", "mode", "text"),
    [
        ("config.yaml", "seed=0", "command: infer"),
        ("config.yaml", "seed=0", "name: 2024-13-45"),
        ("summary.csv", "seed=0", "value"),
        ("frames", "frames=1", ""),
        ("sweep.yaml", "-m", "jobs: 2"),
        ("multirun.yaml", "-m", "hydra: {}"),
        ("0/config.yaml", "-m", "{"),
    ],
)
def test_a_users_own_file_is_kept(woven, name, mode, text):
    write({f"out/{name}": text})
    status, printed = woven("infer", mode, "overwrite=true", "out=out")
    assert (status, Path("out", name).read_text()) == (2, text)
    assert name in printed and "kept" in printed


def test_overwriting_clears_the_runs_stale_files_and_no_others(woven):
    woven("infer", "frames=3", "out=out")
    write({"out/notes.txt": "Mine.", "out/frames/2.txt": "Edited."})
    status, printed = woven("infer", "frames=3", "out=out", "overwrite=true")
    assert (status, Path("out/frames/2.txt").read_text()) == (2, "Edited.")
    shutil.rmtree(printed.split("results are in ")[1].strip().removesuffix("."))
    assert woven("infer", "out=out", "overwrite=true")[0] == 0
    assert names() == ["config.yaml", "frames", "frames/2.txt", "notes.txt", "summary.csv"]


@pytest.mark.parametrize("given", ["wind.table=out/summary.csv", "scene=names_it.yaml"])
def test_an_input_is_never_replaced(woven, given):
    write({"names_it.yaml": "frames/../out/summary.csv"})
    woven("infer", "out=out")
    status, printed = woven("infer", given, "out=out", "overwrite=true")
    assert (status, "is an input" in printed) == (2, True)
    assert Path("out/summary.csv").read_text() == "value\n1\n"


@pytest.mark.parametrize("given", ["out/frames/0.txt", "out/frames", "out/frames/*.txt"])
def test_an_input_is_never_cleared_away(woven, given):
    woven("infer", "frames=2", "out=out")
    assert woven("infer", f"recording={given}", "out=out", "overwrite=true")[0] == 0
    assert names("out/frames") == ["0.txt", "1.txt"]


def test_results_may_lie_in_the_folder_of_inputs(woven, ran):
    for _ in range(2):
        assert woven("infer", "recording=frames", "out=frames", "overwrite=true")[0] == 0
    for _ in range(2):
        assert woven("infer", "-m", "recording=.", "out=sweep")[0] == 0
    beside = "infer", "-m", "recording=frames", "out=frames"
    assert (woven(*beside)[0], woven(*beside)[0], len(ran)) == (0, 0, 4)
    write({"frames/1.png": ""})
    assert woven(*beside)[0] == 2


@pytest.mark.parametrize(
    ("changed", "named"),
    [
        ("scene.yaml", "scene.yaml"),
        ("wind.csv", "wind.csv"),
        ("frames/0.png", "frames"),
        ("frames/deeper/1.png", "frames"),
        ("masks [1]/1.png", "masks [1]/*.png"),
    ],
)
def test_a_job_is_not_kept_once_an_input_has_changed(woven, ran, changed, named):
    sweep = [*SWEEP, "sensor.masks=masks [1]/*.png"]
    woven(*sweep)
    write({changed: "./wind.csv"})
    status, printed = woven(*sweep)
    assert (status, f"{named} changed" in printed, ran) == (2, True, [0, 1])


@pytest.mark.parametrize(
    ("name", "value", "named"),
    [("package_digest", "other", "code"), ("library_versions", {"mujoco": "99"}, "mujoco")],
)
def test_nor_under_other_code_or_libraries(woven, monkeypatch, name, value, named):
    woven(*SWEEP)
    monkeypatch.setattr(code, name, lambda: value)
    status, printed = woven(*SWEEP)
    assert (status, named in printed) == (2, True)


def test_a_job_that_lost_a_file_runs_again(woven, ran):
    woven(*SWEEP)
    Path("out/1/summary.csv").unlink()
    Path("scene.yaml").touch()
    assert (woven(*SWEEP)[0], ran) == (0, [0, 1, 1])
    write({"wind.csv": "2"})
    assert (woven(*SWEEP, "overwrite=true")[0], woven(*SWEEP)[0], ran[3:]) == (0, 0, [0, 1])


def test_old_and_new_jobs_are_never_gathered_together(woven):
    woven(*SWEEP)
    write({"wind.csv": "2", "stop1": ""})
    woven(*SWEEP, "overwrite=true")
    with pytest.raises(InputError, match=r"different versions of wind\.csv"):
        gather("out")
    woven("infer", "-m", "seed=2,9", "out=out", "overwrite=true")
    assert list(gather("out", partial=True)["job"]) == [0]
    assert woven("infer", "-m", "seed=3", "out=out", "overwrite=true")[0] == 0
    assert not Path("out/1").exists()


def test_the_first_releases_sweep_is_replaced_only_when_asked(woven):
    shutil.copytree(SAMPLES / "sweep", "out")
    write({"out/1/notes.txt": "Mine."})
    assert woven("infer", "-m", "out=out")[0] == 2 and len(gather("out")) == 4
    assert woven("infer", "-m", "out=out", "overwrite=true")[0] == 0
    assert (len(gather("out")), names("out/1")) == (1, ["notes.txt"])

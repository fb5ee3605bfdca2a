"""Reading and fetching Physion."""

import hashlib
import json
import shutil
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from woven_jax.errors import InputError
from woven_jax.files.physion.results import read_outcomes, read_people
from woven_jax.files.physion.trials import unpacked
from woven_jax.files.scenes.rigid import read_scenes
from woven_jax.prediction import predict
from woven_jax.studies.rigid.trials import layout

CONFIG = "stimuli/generation/configs/collide/made_collide"


def test_scenes_ignore_outcomes_lengths_and_people(repository):
    before = read_scenes(repository)
    assert (before[1].name, before[1].pushes[0].time) == ("made_collide_0001", 0.2)
    metadata, log = (repository / CONFIG / name for name in ("metadata.json", "tdw_commands.json"))
    names = [
        {"stimulus_name": trial["stimulus_name"]} for trial in json.loads(metadata.read_text())
    ]
    metadata.write_text(json.dumps(names))
    log.write_text(log.read_text().replace("}} trial 1\n", "}} trial 1\n" + "[] trial 1\n" * 99))
    (repository / "stimuli/stimulus_names_and_labels.csv").unlink()
    assert read_scenes(repository) == before
    metadata.unlink()
    assert read_scenes(repository) == before


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda log: log.replace('"cube"', '"teapot"'), r"made_collide_0000.*shape is 'teapot'"),
        (lambda log: log.replace('"mass": 2', '"mass": 0'), r"made_collide_0000.*mass is 0"),
        (lambda log: log.replace('"mass": 2', '"weight": 2'), r"made_collide_0000.*'mass'"),
        (lambda log: log.replace('"id": 2', '"id": 9'), r"made_collide_0000.*target is missing"),
        (lambda log: log[:-30], r"made_collide_0005.*truncated"),
        (lambda log: log[: log.rindex("[] trial 5")], r"made_collide_0005.*truncated"),
        (lambda log: log[: log.rindex("trial 2\n") + 8], r"made_collide_0003.*truncated"),
        (lambda log: "", r"made_collide_0000.*truncated"),
    ],
)
def test_faults_name_the_trial_and_the_field(repository, damage, message):
    log = repository / CONFIG / "tdw_commands.json"
    log.write_text(damage(log.read_text()))
    with pytest.raises(InputError, match=message):
        read_scenes(repository)


def test_an_archive_reads_as_its_folder_does(repository, tmp_path):
    archive = Path(shutil.make_archive(str(tmp_path / "original"), "xztar", repository))
    assert read_scenes(archive) == read_scenes(repository)
    archive.write_bytes(archive.read_bytes()[:300])
    with pytest.raises(InputError, match="truncated"):
        read_scenes(archive)


def test_download_fetches_what_is_needed_and_checks_it(repository, woven, tmp_path):
    (repository / "README.md").write_text("not needed")
    files = {p.relative_to(repository).as_posix(): p.read_bytes() for p in repository.rglob("*.*")}
    tree = [
        {"path": name, "sha": hashlib.sha1(b"blob %d\0" % len(content) + content).hexdigest()}
        for name, content in files.items()
    ]
    (repository / "tree").write_text(json.dumps({"tree": tree, "truncated": False}))
    handler = partial(SimpleHTTPRequestHandler, directory=str(repository))
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}"
        sources = f"study.source.listing={url}/tree", f"study.source.files={url}"

        def download(name):
            folders = f"data={tmp_path}/{name}", f"out={tmp_path}/{name}-run"
            return woven("download", "study=rigid", *sources, *folders)

        good = download("good")
        (repository / CONFIG / "metadata.json").write_text("[]")
        bad = download("bad")
        server.shutdown()
    assert good[0] == 0 and len(read_scenes(tmp_path / "good/physion")) == 12
    assert not (tmp_path / "good/physion/README.md").exists()
    assert bad[0] == 2 and "damaged" in bad[1]


@pytest.fixture(scope="module")
def real(shared_data):
    folder = shared_data / "physion"
    if not (folder / "original.tar.xz").exists():
        pytest.skip("the Physion archive is absent")
    return folder, {scene.name: scene for scene in read_scenes(folder)}


def test_real_trials_match_the_reference_tables(real):
    folder, scenes = real
    trials = pd.read_csv(folder / "trials.csv", index_col="trial")
    assert set(scenes) == set(trials.index)
    for name, row in trials.iterrows():
        scene = scenes[name]
        assert (scene.scenario, scene.target) == (row.scenario, str(row.target_id))
        assert (len(scene.objects), round(scene.observed * 100)) == (
            row.n_objects,
            row.observed_frames,
        )
        assert scene.camera.position == pytest.approx(
            (row.camera_x, row.camera_y, row.camera_z), abs=1e-5
        )
    for row in pd.read_csv(folder / "objects.csv").dropna(subset="mass").itertuples():
        scene = scenes[row.trial]
        item = scene.objects[scene.index(str(row.id))]
        ours = [*item.position, *item.scale, item.mass, item.dynamic_friction, item.kinematic]
        theirs = [row.x, row.y, row.z, row.scale_x, row.scale_y, row.scale_z]
        assert np.allclose(
            ours, [*theirs, row.mass, row.dynamic_friction, row.kinematic], atol=1e-5
        )
        assert abs(np.dot(item.rotation, (row.qw, row.qx, row.qy, row.qz))) > 1 - 1e-5
        assert item.welded_to == (None if np.isnan(row.fixed_to) else str(int(row.fixed_to)))
        pushes = [(100 * p.time, *p.impulse) for p in scene.pushes if p.object == item.name]
        pushed = (
            [] if np.isnan(row.push_frame) else [row.push_frame, row.push_x, row.push_y, row.push_z]
        )
        assert np.ravel(pushes) == pytest.approx(pushed, abs=1e-5)
    ours = pd.Series({name: layout(scene) for name, scene in scenes.items()})
    assert ours.groupby(trials["layout_group"]).nunique().max() == 1


def test_real_outcomes_and_answers_match_the_reference_tables(real):
    folder = unpacked(real[0])
    trials, human = (
        pd.read_csv(real[0] / n, index_col="trial") for n in ("trials.csv", "human.csv")
    )
    assert (read_outcomes(folder)[trials.index] == trials["contact"]).all()
    people = read_people(folder).loc[human.index]
    assert people["p_yes"].tolist() == pytest.approx(human["p_yes"].tolist(), abs=1e-5)
    assert people["people"].tolist() == human["n"].tolist()


def test_a_sample_of_real_trials_replays_as_in_unity(real):
    folder, scenes = real
    table = predict(list(scenes.values())[::10], "none", rollouts=1, workers=1).table()
    contact = read_outcomes(unpacked(folder))[table["trial"]].to_numpy()
    assert (table["p_contact"] == contact).mean() > 0.78


def test_collision_noise_does_not_rattle_a_wedged_body_ever_faster(real):
    """A light cube is jammed in a heavy box, which falls."""
    noise = {"impulse_size": 0.2, "impulse_concentration": 20}
    result = predict(real[1]["pilot-containment-box_0015"], noise, duration=1, workers=1)
    assert not result.futures[0].diverged.any()

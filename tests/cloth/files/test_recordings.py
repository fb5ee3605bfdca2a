"""Recordings as people have them."""

import numpy as np
import pandas as pd
import pytest
import trimesh
from PIL import Image

from woven_jax import fitting, load_recording, load_scene
from woven_jax.errors import InputError

SCENE = load_scene("wind")
MILLIMETRES = np.random.default_rng(0).integers(2000, 4000, (12, 8, 8)).astype(np.uint16)


def save_frames(folder, frames=MILLIMETRES, name="frame_{}.png", numbers=None):
    folder.mkdir(exist_ok=True)
    for number, frame in zip(numbers or range(1, len(frames) + 1), frames, strict=True):
        path = folder / name.format(number)
        np.save(path, frame) if path.suffix == ".npy" else Image.fromarray(frame).save(path)
    return folder


def test_every_container_gives_the_same_depths(tmp_path):
    metres = (MILLIMETRES / 1000).astype(np.float32)
    np.save(tmp_path / "rows.npy", metres)
    np.save(tmp_path / "columns.npy", np.asfortranarray(metres.astype(">f8")))
    np.savez_compressed(tmp_path / "named.npz", Depth=MILLIMETRES, colour=np.zeros(3))
    np.savez(tmp_path / "only.npz", metres)
    first, *others = map(Image.fromarray, MILLIMETRES)
    first.save(tmp_path / "pages.tif", save_all=True, append_images=others)
    mixed = save_frames(save_frames(tmp_path / "mixed", name="depth_{}.png"), name="ir_{}.png")
    (save_frames(tmp_path / "png") / "._frame_1.png").write_text("left by macOS")
    for path, scale in {
        "rows.npy": None,
        "columns.npy": None,
        "named.npz": 0.001,
        "only.npz": None,
        "pages.tif": None,
        "png": None,
        mixed / "depth_*.png": None,
        save_frames(tmp_path / "tiff", metres, "{:04}.TIFF"): None,
        save_frames(tmp_path / "npy", metres, "d{}.npy"): None,
        save_frames(tmp_path / "fine", MILLIMETRES * 5): 0.0002,
    }.items():
        depth = load_recording(tmp_path / path, scale=scale).sampled(1)
        np.testing.assert_allclose(depth, metres, rtol=1e-6, err_msg=str(path))


@pytest.mark.parametrize(
    "numbers",
    [
        [8, 9, 11, 12],
        [f"{1305031102 + frame / 60:.6f}" for frame in (0, 1, 3, 4)],
        [round(1588888888000 + 1000 * frame / 60) for frame in (0, 1, 3, 4)],
    ],
)
def test_a_gap_in_numbers_or_timestamps_is_a_dropped_frame(tmp_path, numbers):
    recording = load_recording(save_frames(tmp_path, MILLIMETRES[:4], numbers=numbers), SCENE)
    np.testing.assert_allclose(recording.numbers, [0, 1, 3, 4], atol=0.03)
    assert list(np.isnan(recording.sampled(1)).all((1, 2))) == [False, False, True, False, False]


def test_a_table_of_times_and_a_start(tmp_path):
    (tmp_path / "times.csv").write_text("File;Time\r\na;100,0\r\nb;100,25\r\nc;101\r\n")
    recording = load_recording(np.ones((3, 8, 8)), SCENE, times=tmp_path / "times.csv", start=0.5)
    np.testing.assert_allclose(recording.numbers, [30, 45, 90])


def test_masks_backgrounds_and_occluders_leave_the_cloth(tmp_path):
    # Cloth, wall, a hole, something in front, and a hand.
    raw = np.array([[[2000, 3000, 0, 1000, 1500]]], np.uint16)
    frames = save_frames(tmp_path / "frames", raw)
    pictures = {
        "mask": np.uint8([[255, 0, 255, 0, 0]]),
        "hand": np.uint8([[[0] * 3] * 4 + [[255, 0, 0]]]),
        "empty": np.uint16([[3000, 3005, 3000, 1000, 3000]]),
    }
    for name, picture in pictures.items():
        Image.fromarray(picture).save(tmp_path / f"{name}.png")

    def seen(**sensor):
        recording = load_recording(
            frames, occluders=tmp_path / "hand.png", tolerance=0.015, **sensor
        )
        frame = next(recording.frames(1))
        np.testing.assert_allclose(frame.depth[0], [2, 0, np.nan, 0, np.nan], rtol=1e-6)
        return frame.clear[0, [0, 1, 3]]

    np.testing.assert_allclose(seen(masks=tmp_path / "mask.png"), [np.inf, 3.015, 1.015], 1e-6)
    np.testing.assert_allclose(seen(background=tmp_path / "empty.png"), [np.inf, 2.99, 0.985], 1e-6)
    np.save(tmp_path / "empty.npy", pictures["empty"] / 1000)
    np.testing.assert_allclose(seen(background=tmp_path / "empty.npy"), [np.inf, 2.99, 0.985], 1e-6)
    cut = load_recording(frames, background=2.5).sampled(1)
    np.testing.assert_allclose(cut[0, 0], [2, 0, 0, 1, 1.5], rtol=1e-6)


@pytest.mark.parametrize("axes", ["camera", "opengl", "world"])
def test_a_point_cloud_gives_back_its_depth_image(tmp_path, axes):
    camera = SCENE.camera.fitted(64)
    rows, cols = np.indices(camera.shape)
    depth = np.where((abs(rows - 30) < 12) & (cols > 20), 3 + 0.01 * cols, 0)
    rays = np.stack([(cols - camera.cx) / camera.fx, (rows - camera.cy) / camera.fy, rows**0], -1)
    points, pose = (depth[..., None] * rays)[depth > 0], np.array(camera.world_to_camera)
    points = {
        "camera": points,
        "opengl": points * [1, -1, -1],
        "world": (points - pose[:, 3]) @ np.linalg.inv(pose[:, :3]).T,
    }[axes]
    trimesh.PointCloud(1000 * np.vstack([points, np.zeros(3)])).export(tmp_path / "0.ply")
    scene = SCENE.model_copy(update={"camera": camera})
    read = load_recording(tmp_path, scene, axes=axes, scale=0.001).sampled(1)
    np.testing.assert_allclose(read[0], depth, atol=1e-4)
    if axes == "opengl":
        with pytest.raises(InputError, match=r"does not see .* sensor\.axes"):
            load_recording(tmp_path, scene).sampled(1)


MARKERS = pd.DataFrame(
    [(0, "a", -1.365, 2.52, -0.9), (0, "b", -0.325, 2.52, 1.18), (0.5, "b", 0.25, 1.5, 0.75)],
    columns=["time", "marker", "x", "y", "z"],
)


@pytest.mark.parametrize(
    "text",
    [
        MARKERS.to_csv(index=False),
        "Take 1\n\n" + MARKERS.rename(columns=str.upper)[::-1].to_csv(sep=";", decimal=","),
        MARKERS.to_csv(index=False) + "0.5,A,,,\n",
        MARKERS.assign(time=[7, 7, 37]).rename(columns={"time": "frame"}).to_csv(sep="\t"),
        MARKERS.assign(across=[0, 0.5, 0.5], down=[0, 1, 1]).to_csv(index=False),
    ],
)
def test_markers_read_the_same_however_they_were_saved(tmp_path, text):
    (tmp_path / "markers.CSV").write_text(text, encoding="utf-8-sig")
    markers = load_recording(tmp_path / "markers.CSV", SCENE)
    np.testing.assert_allclose(markers.numbers, [0, 30])
    np.testing.assert_allclose(markers.places, [[0, 1], [0, 0.5]], atol=1e-9)
    np.testing.assert_allclose(markers.positions[1].T, [[np.nan] * 3, [0.25, 1.5, 0.75]])


@pytest.mark.parametrize(
    ("table", "cause"),
    [
        (MARKERS.assign(x=1000 * MARKERS["x"]), "millimetres"),
        (MARKERS.assign(y=1), "marker a is not on the scene's flat cloth"),
        (MARKERS.assign(time=0), "line 4 repeats"),
        (MARKERS.assign(z=None), "every marker is lost"),
        (MARKERS.assign(across=50, down=0), "fractions"),
    ],
)
def test_bad_markers_are_refused(tmp_path, table, cause):
    table.to_csv(tmp_path / "markers.csv", index=False)
    with pytest.raises(InputError, match=cause):
        load_recording(tmp_path / "markers.csv", SCENE)


def test_bad_folders_are_refused(tmp_path):
    cut = save_frames(tmp_path / "cut")
    (cut / "frame_5.png").write_bytes((cut / "frame_5.png").read_bytes()[:60])
    sizes = save_frames(save_frames(tmp_path / "sizes"), [MILLIMETRES[0, :4]], numbers=[3])
    for cause, (folder, sensor) in {
        "empty of frames": (save_frames(tmp_path / "empty", []), {}),
        "frame_5.png is damaged": (cut, {}),
        "frame_3.png is not the size": (sizes, {}),
        "more than one frame": (save_frames(tmp_path / "whole", [MILLIMETRES], "{}.npy"), {}),
        "8-bit": (save_frames(tmp_path / "preview", MILLIMETRES.astype(np.uint8)), {}),
        "mixes files": (save_frames(save_frames(tmp_path / "mixed"), name="ir_{}.png"), {}),
        "neither frame numbers": (save_frames(tmp_path / "5", numbers=range(0, 600, 50)), {}),
        "limit": (save_frames(tmp_path / "long", MILLIMETRES[:3], numbers=[1, 2, 10**5]), {}),
        "one for each frame": (save_frames(tmp_path / "few", MILLIMETRES[:3]), {"masks": cut}),
        "millimetres": (save_frames(tmp_path / "good"), {"scale": 1}),
        "shows no cloth": (tmp_path / "good", {"background": 1}),
    }.items():
        with pytest.raises(InputError, match=cause):
            fitting(folder, SCENE, sensor=sensor)


@pytest.mark.parametrize(("target", "cause"), [([0, 2, 9], "behind"), ([9, 2, 7], "outside")])
def test_a_camera_that_looks_elsewhere_is_refused(target, cause):
    camera = SCENE.camera.model_dump(exclude={"world_to_camera"})
    camera = type(SCENE.camera)(**camera, position=[0, 2, 8], look_at=target)
    with pytest.raises(InputError, match=f"does not see the cloth.*{cause}"):
        fitting(np.ones((4, 8, 8)), SCENE.model_copy(update={"camera": camera}))

"""Depth as cameras and their software write it."""

import struct
import tarfile

import numpy as np
import pytest
import trimesh
from PIL import Image
from rosbags.rosbag1 import Writer
from rosbags.typesys import Stores, get_typestore
from scipy import ndimage

from woven_jax import load_recording, load_scene
from woven_jax.errors import InputError
from woven_jax.files.recordings.observations import open_observations

UNITS = np.random.default_rng(0).integers(700, 900, (4, 12, 16)).astype(np.uint16)
UNITS[:, :3] = 0
METRES = UNITS / 1000


@pytest.fixture(scope="module")
def scene(tmp_path_factory):
    path = tmp_path_factory.mktemp("scene") / "napkin.yaml"
    path.write_text(
        """
frame_rate: 30
cloth: {corner: [-0.15, 1.0, 0], across: [0.3, 0, 0], down: [0, 0, 0.3]}
camera: {width: 640, height: 480, fx: 600, fy: 600, cx: 319.5, cy: 239.5,
         position: [0.7, 1.2, 0.5], look_at: [0, 0.9, 0.1]}
"""
    )
    return load_scene(path)


def saved(folder, frames=UNITS, names=range(4), suffix=".png"):
    folder.mkdir(exist_ok=True)
    write = {".png": lambda path, one: Image.fromarray(one).save(path), ".npy": np.save}
    for name, frame in zip(names, frames, strict=True):
        write.get(suffix, lambda path, one: one.tofile(path))(folder / f"{name}{suffix}", frame)
    return folder


def test_marks_for_no_return_and_spare_axes(tmp_path, scene):
    np.save(tmp_path / "last.npy", METRES[..., None])
    np.save(tmp_path / "columns.npy", np.asfortranarray(METRES[:, None]))
    for source in (
        tmp_path / "last.npy",
        tmp_path / "columns.npy",
        METRES[..., None],
        np.where(METRES > 0, METRES, np.inf),
        np.where(METRES > 0, METRES, np.finfo(float).max),
        saved(tmp_path / "frames", METRES[..., None], suffix=".npy"),
        saved(tmp_path / "full", np.where(UNITS > 0, UNITS, 65535).astype(np.uint16)),
        saved(tmp_path / "raw", suffix=".raw"),
    ):
        np.testing.assert_allclose(load_recording(source, scene).sampled(1), METRES, rtol=1e-6)
    assert np.isnan(load_recording(np.full((1, 2, 2), -np.inf)).sampled(1)).all()


@pytest.mark.parametrize(
    "names",
    [
        [0, 2, 4, 8],
        ["20240305_142259.933333", "20240305_142300.0", "20240305_142300.066667",
         "20240305_142300.2"],
        ["d_2024-12-31T23-59-59-933", "d_2025-01-01T00-00-00-000", "d_2025-01-01T00-00-00-067",
         "d_2025-01-01T00-00-00-200"],
        ["2259.933", "2300.000", "2300.067", "2300.200"],
        [145959933, 150000000, 150000067, 150000200],
        ["14_59_59_933", "15_00_00_0", "15_00_00_67", "15_00_00_200"],
        ["1709648579_933333000", "1709648580_000000000", "1709648580_066667000",
         "1709648580_200000000"],
        [f"take_Depth_{1633344556677.12 + frame * 1000 / 30:.5f}" for frame in (0, 2, 4, 8)],
    ],
)  # fmt: skip
def test_names_of_every_other_frame(tmp_path, scene, names):
    recording = load_recording(saved(tmp_path, names=names), scene)
    np.testing.assert_allclose(recording.numbers, [0, 2, 4, 8], atol=0.03)
    np.testing.assert_allclose(recording.sampled(1)[[0, 2, 4, 8]], METRES, rtol=1e-6)


def test_milliseconds_that_look_like_a_time_of_day(tmp_path, scene):
    folder = saved(tmp_path, names=[12301000, 12301033, 12301067, 12301133])
    np.testing.assert_allclose(load_recording(folder, scene).numbers, [0, 1, 2, 4], atol=0.02)


@pytest.mark.parametrize(
    ("names", "cause"),
    [([0, 8, 17, 25], "camera's rate"), (["59.933", "59.967", "00.000", "00.033"], "60 s apart")],
)
def test_names_that_would_give_false_times_are_refused(tmp_path, scene, names, cause):
    with pytest.raises(InputError, match=cause):
        load_recording(saved(tmp_path, names=names), scene)


@pytest.mark.parametrize(
    "table",
    [
        "time\n0\n33\n67\n133",
        "Time (ms)\n0\n33\n67\n133",
        "time\n142259.967\n142300\n142300.033\n142300.1",
        "time\n14:22:59.967\n14:23:00\n14:23:00.033\n14:23:00.1",
    ],
)
def test_a_table_of_times_in_any_unit(tmp_path, scene, table):
    (tmp_path / "times.csv").write_text(table)
    numbers = load_recording(METRES, scene, times=tmp_path / "times.csv").numbers
    np.testing.assert_allclose(numbers, [0, 1, 2, 4], atol=0.02)


@pytest.mark.parametrize("scale", [0.0002, 0.0001, 0.01])
def test_the_advised_scale_works(tmp_path, scene, scale):
    folder = saved(tmp_path, np.uint16(METRES / scale))
    with pytest.raises(InputError, match=rf"set sensor.scale={scale}\. "):
        open_observations(folder, scene)
    open_observations(folder, scene, sensor={"scale": scale})


def test_the_scale_in_force_is_never_advised(scene):
    with pytest.raises(InputError, match="No other usual unit"):
        open_observations(4 * METRES, scene)


def test_start_and_end_choose_frames_and_their_masks(tmp_path, scene):
    np.save(tmp_path / "masks.npy", np.ones((4, 12, 16)) * np.array([1, 0, 1, 1])[:, None, None])
    part = load_recording(METRES, scene, start=-1 / 30, end=0.04, masks=tmp_path / "masks.npy")
    np.testing.assert_allclose(part.numbers, [0, 1])
    np.testing.assert_allclose(np.nan_to_num(part.sampled(1)), [0 * METRES[1], METRES[2]], 1e-6)


def test_paths_are_text(tmp_path, monkeypatch, scene):
    saved(tmp_path / "take [1]")
    saved(tmp_path / "2024", 3 * UNITS + 3000)
    monkeypatch.chdir(tmp_path)
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(tmp_path))
    for background in ("2024", "~/2024/[01].png"):
        recording = load_recording("~/take [1]/*.png", scene, background=background, tolerance=0.1)
        np.testing.assert_allclose(np.nan_to_num(recording.sampled(1)), METRES, rtol=1e-6)


@pytest.mark.parametrize(
    ("sensor", "cause"),
    [
        ({"axes": "opengl"}, "sensor.axes has no effect on depth images"),
        ({"places": "places.csv"}, "sensor.places has no effect"),
        ({"tolerance": 0.01}, "sensor.tolerance has no effect without"),
        ({"background": 0}, "above 0"),
        ({"start": -5}, "leave none"),
    ],
)
def test_a_setting_that_cannot_act_is_refused(scene, sensor, cause):
    with pytest.raises(InputError, match=cause):
        load_recording(METRES, scene, **sensor)


def test_raw_frames_of_another_shape_or_stream_are_refused(tmp_path, scene):
    saved(tmp_path, UNITS[:, :9], [f"a_Depth_{n}" for n in range(4)], ".raw")
    with pytest.raises(InputError, match="width and height"):
        load_recording(tmp_path, scene)
    saved(tmp_path, UNITS, [f"a_Color_{n}" for n in range(4)], ".raw")
    with pytest.raises(InputError, match=r"such as .*a_Depth_\*\.raw"):
        load_recording(tmp_path, scene)


def write_bag(path, frames, appended):
    """As librealsense's `ros_writer.cpp` does, with a unit of 0.25 mm."""
    store, sensor = get_typestore(Stores.ROS1_NOETIC), "/device_0/sensor_0"

    def new(kind, *fields):
        return store.types[kind.replace("/", "/msg/")](*fields)

    def header(frame):
        stamp = new("builtin_interfaces/Time", 1709648579, round(frame * 1e9 / 30))
        return new("std_msgs/Header", frame, stamp, "1" if appended else "0")

    lens = np.zeros(5), np.array([10, 0, 8, 0, 10, 6, 0, 0, 1.0]), np.zeros(9), np.zeros(12)
    region = new("sensor_msgs/RegionOfInterest", 0, 0, 0, 0, False)
    info = new("sensor_msgs/CameraInfo", header(0), 12, 16, "None", *lens, 0, 0, region)
    images = [
        new("sensor_msgs/Image", header(n), 12, 16, "mono16", 0, 32, (4 * one).view("u1").ravel())
        for n, one in zip(frames, UNITS, strict=True)
    ]
    with Writer(path) as bag:
        for topic, messages, spare in (
            ("option/Depth Units/value", [new("std_msgs/Float32", 0.00025)], b""),
            ("Depth_0/info/camera_info", [info], b""),
            ("Depth_0/image/data", images, appended),
        ):
            kind = messages[0].__msgtype__
            connection = bag.add_connection(f"{sensor}/{topic}", kind, typestore=store)
            for number, message in enumerate(messages):
                data = bytes(store.serialize_ros1(message, kind)) + spare
                bag.write(connection, 1 + number * 40_000_000, data)


@pytest.mark.parametrize("appended", [b"", struct.pack("<f", 0.00025)])
def test_a_bag_brings_its_own_times_unit_and_lens(tmp_path, scene, appended, caplog):
    write_bag(path := tmp_path / "take.bag", [5, 6, 7, 9], appended)
    recording, (seen,) = open_observations(path, scene)
    np.testing.assert_allclose(recording.numbers, [0, 1, 2, 4], atol=1e-6)
    (frame,) = recording.frames(1, wanted=[3])
    np.testing.assert_allclose(frame.depth, METRES[3], rtol=1e-6)
    assert (seen.camera.fx, seen.camera.cx) == (10, 8)
    assert "fx: 10" in caplog.text
    faster = load_recording(load_recording(path), scene.model_copy(update={"frame_rate": 60}))
    np.testing.assert_allclose(faster.numbers, [0, 2, 4, 8], atol=1e-6)
    path.write_bytes(path.read_bytes()[:5000])
    with pytest.raises(InputError, match="damaged"):
        load_recording(path, scene)


def test_a_real_bag(shared_data, tmp_path):
    with tarfile.open(shared_data / "formats" / "samples.tar.xz") as archive:
        archive.extractall(tmp_path)
    recording = load_recording(next(tmp_path.rglob("*.bag")))
    assert recording.depth.times == pytest.approx([0, 1 / 6], abs=1e-4)
    assert recording.depth.intrinsics["fx"] == pytest.approx(390.43, abs=0.01)
    assert recording.sampled(1).shape == (2, 480, 640)


@pytest.mark.parametrize("count", [2000, 8000, 600_000])
def test_a_cloud_keeps_its_outline_at_any_density(tmp_path, scene, count):
    def within(u, v):
        """A square with a wide notch."""
        return (abs(u - 320) < 150.5) & (abs(v - 240) < 150.5) & ((abs(u - 320) > 40.5) | (v < 250))

    u, v = np.random.default_rng(0).uniform([160, 80], [480, 400], (count, 2)).T
    points = np.stack([(u - 319.5) / 600, (v - 239.5) / 600, u**0], 1) * (0.6 + u / 1000)[:, None]
    trimesh.PointCloud(points[within(u, v)]).export(tmp_path / "0.ply")
    depth, (rows, cols) = load_recording(tmp_path, scene).sampled(1)[0], np.indices((480, 640))
    truth, spacing = within(cols, rows), 320 / count**0.5
    outline = np.count_nonzero(truth & ~ndimage.binary_erosion(truth))
    assert abs(np.count_nonzero(depth) - truth.sum()) / outline < max(0.3, 0.2 * spacing)
    assert (depth[ndimage.binary_erosion(truth, iterations=1 + int(3 * spacing))] != 0).all()
    assert np.median(abs(depth - 0.6 - cols / 1000)[depth > 0]) < 0.0005 * spacing

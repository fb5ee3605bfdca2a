"""Markers as trackers and spreadsheets write them."""

import tarfile

import c3d
import numpy as np
import pandas as pd
import pytest

from woven_jax import load_recording, load_scene
from woven_jax.errors import InputError
from woven_jax.files.recordings.markers.motion_capture import c3d_tracks, exported_tracks
from woven_jax.files.recordings.observations import open_observations

NAMES, TIMES = ["a", "b", "c"], np.arange(6) / 30
PLACES = np.array([[1, 0], [1, 1], [0.5, 0.5]])
START = np.array([[-0.15, 1, 0.3], [0.15, 1, 0.3], [0, 1, 0.15]])
PATHS = START - np.arange(6)[:, None, None] * [0, 0.02, 0.005]
PATHS[2, 1] = np.nan
LONG = pd.DataFrame(
    {"time": TIMES.repeat(3), "marker": 6 * NAMES}
    | dict(zip("xyz", PATHS.reshape(-1, 3).T, strict=True))
)
Z_UP = PATHS[..., [0, 2, 1]] * [1, -1, 1]


def scene_at(folder, corner=(-0.15, 1, 0)):
    cloth = f"{{corner: {list(corner)}, across: [0.3, 0, 0], down: [0, 0, 0.3]}}"
    (folder / "scene.yaml").write_text(f"frame_rate: 30\ncloth: {cloth}")
    return load_scene(folder / "scene.yaml")


@pytest.fixture
def read(tmp_path):
    def read(content, name="take.csv", corner=(-0.15, 1, 0), places=None, **sensor):
        if content is not None:
            text = content if isinstance(content, str) else content.to_csv(index=False)
            (tmp_path / name).write_text(text, newline="")
        if places:
            sensor["places"] = tmp_path / "places.csv"
            sensor["places"].write_text(places)
        return load_recording(tmp_path / name, scene_at(tmp_path, corner), **sensor)

    return read


def assert_right(markers):
    np.testing.assert_allclose(markers.numbers, range(6), atol=0.02)
    np.testing.assert_allclose(markers.positions, PATHS.swapaxes(1, 2), atol=1e-6)
    np.testing.assert_allclose(markers.places, PLACES.T, atol=1e-5)


def rows(paths, *clocks, separator=","):
    table = pd.DataFrame(np.column_stack([*clocks, paths.reshape(len(paths), -1)]))
    return table.to_csv(index=False, header=False, sep=separator, lineterminator="\r\n")


def wide(name, time="time", unit=1):
    header = [time, *(name.format(marker, axis) for marker in NAMES for axis in "xyz")]
    return ",".join(header) + "\n" + rows(PATHS / unit, TIMES)


VICON = (
    "Devices\r\n1000\r\n,,Plate\r\nFrame,Sub Frame,Fx\r\n,,N\r\n" + 99 * "1,0,2\r\n"
    + "\r\nTrajectories\r\n30\r\n,,S:a,,,S:b,,,S:c,,\r\nFrame,Sub Frame" + 3 * ",X,Y,Z"
    + "\r\n," + 9 * ",mm" + "\r\n" + rows(1000 * Z_UP, np.arange(6) + 41, np.zeros(6))
    + "\r\nModel Outputs\r\n30\r\n"
)  # fmt: skip
MOTIVE = (
    "Format Version,1.23,Take Name,Take 1,Length Units,Centimeters\r\n\r\n"
    + ",Type" + 3 * ",Rigid Body Marker" + 9 * ",Marker" + "\r\n"
    + ",Name,a,a,a,a,a,a,b,b,b,c,c,c\r\n,ID" + 12 * ",1" + "\r\n," + 12 * ",Position" + "\r\n"
    + "Frame,Time (Seconds)" + 4 * ",X,Y,Z" + "\r\n"
    + rows(100 * np.hstack([PATHS[:, :1] + 0.001, PATHS]), np.arange(6), TIMES)
)  # fmt: skip
TRC = (
    "PathFileType\t4\t(X/Y/Z)\ttake.trc\nDataRate\tCameraRate\tNumFrames\tNumMarkers\tUnits\n"
    "30.0\t30.0\t6\t3\tmm\nFrame#\tTime\ta\t\t\tb\t\t\tc\t\t\n"
    "\t\tX1\tY1\tZ1\tX2\tY2\tZ2\tX3\tY3\tZ3\n\n"
    + rows(1000 * PATHS, np.arange(6) + 1, TIMES.round(2), separator="\t")
)
FORMS = {
    "own stamps": LONG.assign(time=LONG["time"] + np.tile([0, 1e-4, 2e-4], 6)),
    "milliseconds": LONG.assign(time=(1000 * LONG["time"]).round()),
    "nanoseconds": LONG.assign(time=1.7e18 + 1e9 * LONG["time"]),
    "units": LONG.assign(time=1e3 * LONG["time"], **(1e3 * LONG[[*"xyz"]])).set_axis(
        ["Time [ms]", "Marker", "X (mm)", "Y (mm)", "Z (mm)"], axis=1
    ),
    "a row of units": LONG.assign(**(1e3 * LONG[[*"xyz"]]))
    .to_csv(index=False)
    .replace("z\n", "z\n[s],-,mm,mm,mm\n"),
    "dates": LONG.assign(
        time=pd.Timestamp("2024-12-31 23:59:59.9") + pd.to_timedelta(LONG["time"], "s")
    ),
    "-99": LONG.fillna(-99),
    "NA": LONG.to_csv(index=False, na_rep="NA"),
    "Excel's": LONG.to_csv(index=False, na_rep="#N/A", sep=";", decimal=","),
    "zeros": LONG.fillna(0),
    "-9999": LONG.fillna(-9999),
    "wide": wide("{}_{}"),
    "wide, axis first": wide("{1}{0}", "t"),
    "wide, with units": wide("{}.{} (mm)", "Time (s)", 0.001),
    "Vicon": VICON,
    "Motive": MOTIVE,
    "TRC": TRC,
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_reads_as_the_clean_table(read, form):
    assert_right(read(FORMS[form], "take.trc" if form == "TRC" else "take.csv"))


@pytest.mark.filterwarnings("ignore:No analog data")
def test_c3d(read, tmp_path):
    writer = c3d.Writer(point_rate=30, point_units="mm")
    for frame in 1000 * Z_UP:
        residual = np.where(np.isnan(frame[:, :2]), -1, 0)
        points = np.hstack([np.nan_to_num(frame, nan=5), residual]).astype("f4")
        writer.add_frames([(points, np.zeros((0, 0)))])
    writer.set_point_labels(NAMES)
    with (path := tmp_path / "take.c3d").open("wb") as file:
        writer.write(file)
    assert_right(read(None, "take.c3d"))
    for length in (0, 600, path.stat().st_size - 400)[::-1]:
        path.write_bytes(path.read_bytes()[:length])
        with pytest.raises(InputError, match="damaged"):
            read(None, "take.c3d")


def test_markers_seen_in_turn_are_brought_to_one_time(read):
    late = np.tile([0, 0.3, 0.6], 6)
    moved = {"y": LONG["y"] - 0.02 * late, "z": LONG["z"] - 0.005 * late}
    markers = read(LONG.assign(time=LONG["time"] + late / 30, **moved))
    np.testing.assert_allclose(markers.positions[1:], PATHS.swapaxes(1, 2)[1:], atol=1e-9)


def test_markers_on_other_things_are_left_out_and_named(read, caplog):
    stand = LONG[::3].assign(marker="stand", x=0.3, y=0.9, z=0)
    ghost = LONG[-1:].assign(marker="unlabeled 7", y=1)
    assert_right(read(pd.concat([LONG, stand, ghost])))
    assert "stand, unlabeled 7" in caplog.text


def test_markers_with_no_whole_position_are_named(read, caplog):
    assert read(wide("{}_{}").replace("c_z", "quality")).names == ("a", "b")
    assert "lacks an x, y or z for c," in caplog.text
    assert_right(read(pd.concat([LONG, LONG[::3].assign(marker="hidden", x=None)])))
    assert "left out: hidden" in caplog.text


def test_a_table_of_places_chooses_and_places_markers(read):
    with pytest.raises(InputError, match=r"sensor\.places"):
        read(VICON, start=-0.15, axes="z_up")
    places = "Marker;Across;Down\nC;0,5;0,5\ns:a;0;1"
    markers = read(VICON, start=-0.15, axes="z_up", places=places)
    assert (markers.names, markers.places.tolist()) == (("s:c", "s:a"), [[0.5, 1], [0.5, 0]])
    assert markers.numbers == pytest.approx([0.5])
    assert read(LONG, places="marker\nb").places.tolist() == [[1], [1]]
    assert read(LONG, places="marker,across,down\nb,0.9,").places.tolist() == [[1], [0.9]]


def test_a_scene_that_is_two_centimetres_out_is_taken(read):
    np.testing.assert_allclose(read(LONG, corner=(-0.13, 1.03, -0.02)).places, PLACES.T, atol=1e-9)


def test_a_marker_may_start_at_the_origin_or_be_lost_at_first(read):
    assert read(LONG.assign(y=LONG["y"] - 1, z=LONG["z"] - 0.15), corner=(-0.15, 0, -0.15)).places[
        :, 2
    ] == pytest.approx([0.5, 0.5])
    np.testing.assert_allclose(read(LONG.drop(2)).places, PLACES.T, atol=0.02)


@pytest.mark.parametrize(
    ("content", "sensor", "cause"),
    [
        (LONG.assign(time=3000 * LONG["time"]), {}, "time_ms"),
        (LONG.assign(**100 * LONG[[*"xyz"]]), {}, r"centimetres.*scale=0\.01"),
        (LONG.assign(y=-LONG["z"], z=LONG["y"]), {}, "sensor.axes=z_up"),
        (LONG.assign(x="left"), {}, "line 2: x is 'left'"),
        (LONG.drop(columns="z"), {}, "no header that names markers"),
        (MOTIVE.replace(",Marker", ",Bone"), {}, "holds no markers"),
        (VICON.replace("\n44.0,", "\nn/a,"), {}, "the time is 'n/a'"),
        (TRC.replace("Units", ""), {}, "lacks part of its heading"),
        (LONG, {"masks": "masks"}, "sensor.masks has no effect on markers"),
        (LONG, {"times": "times.csv"}, "sensor.times has no effect"),
        (LONG, {"axes": "opengl"}, "world or z_up"),
        (LONG, {"places": "marker\nd"}, "0 markers named 'd'.*a, b, c"),
        (LONG.assign(time=LONG["time"].replace(TIMES[-1], 900)), {}, "the limit is 20000"),
    ],
    ids=lambda value: value[:20] if isinstance(value, str) else "",
)
def test_faults_name_their_remedy(read, content, sensor, cause):
    with pytest.raises(InputError, match=cause):
        read(content, **sensor)


def test_real_exports(shared_data, tmp_path):
    with tarfile.open(shared_data / "formats" / "samples.tar.xz") as archive:
        archive.extractall(tmp_path)
    binary = c3d_tracks(next(tmp_path.rglob("*.c3d")))
    vicon, trc, motive = (
        exported_tracks(path, path.read_text())
        for name in ("markers.csv", "markers.trc", "test.csv")
        for path in tmp_path.rglob(name)
    )
    assert (binary.names, binary.unit, vicon.unit) == (vicon.names, 0.001, 0.001)
    np.testing.assert_allclose(binary.times, vicon.times)
    np.testing.assert_allclose(binary.positions, vicon.positions, atol=0.01)
    assert (trc.positions.shape, trc.unit) == ((93, 51, 3), 0.001)
    assert (motive.positions.shape, motive.unit) == ((499, 4, 3), 1)
    assert motive.times[-1] == pytest.approx(4.15)


def test_a_scene_without_a_camera_takes_no_depth(tmp_path):
    scene = scene_at(tmp_path)
    assert scene.camera is None
    with pytest.raises(InputError, match="has no camera"):
        open_observations(np.ones((4, 8, 8)), scene)

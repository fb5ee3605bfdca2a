"""RealSense's own files: a `.bag` from its viewer or SDK, and the `.raw` frames of `rs-convert`."""

import math
import re
import struct
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from woven_jax.cloth.scene import MAX_FRAMES
from woven_jax.errors import InputError
from woven_jax.files.recordings.depth.stacks import Check, Stack, checked_stack, readable
from woven_jax.geometry.camera import Camera

_DEPTH = re.compile(r"(/device_\d+/sensor_\d+)/Depth_\d+/image/data")
# How far the camera's clock may stray from the computer's, in seconds, and still be believed.
_CLOCK_JUMP = 1.0


def bag_stack(path: Path, check: Check) -> Stack:
    """The depth stream, with its times, its unit and its intrinsics."""
    with _bag(path) as bag:
        streams = [found for topic in bag.topics if (found := _DEPTH.fullmatch(topic))]
        if len(streams) != 1:
            raise InputError(
                f"{path} has {len(streams)} RealSense depth streams. Record it with the RealSense "
                "Viewer or SDK, with the depth of one camera, or export 16-bit PNG frames."
            )
        topic, sensor = streams[0][0], streams[0][1]
        if bag.topics[topic].msgcount > MAX_FRAMES:
            raise InputError(f"{path} is past the limit of {MAX_FRAMES} frames. Record less.")
        units = [
            message.data
            for name in ("Depth Units", "Depth_Units")
            for _, message in _messages(bag, f"{sensor}/option/{name}/value")
        ]
        lens = next(_messages(bag, topic.replace("image/data", "info/camera_info")), None)
        # A frame that was written twice keeps its stamp, and so is counted once.
        arrivals = {}
        for arrival, image in _messages(bag, topic):
            arrivals[image.header.stamp.sec * 10**9 + image.header.stamp.nanosec] = arrival
            shape = image.height, image.width
    stamps, arrived = np.array(list(arrivals)), np.array(list(arrivals.values()))
    steady = np.all(np.diff(stamps) > 0) and np.ptp(stamps - arrived) < _CLOCK_JUMP * 1e9
    times = stamps if steady else arrived

    def images(indices: Sequence[int]) -> Iterator[np.ndarray]:
        with _bag(path) as bag:
            for index in indices:
                _, image = next(_messages(bag, topic, int(arrived[index])))
                rows = image.data.view(">u2" if image.is_bigendian else "<u2")
                yield rows.reshape(image.height, -1)[:, : image.width]

    return replace(
        checked_stack((len(times), *shape), images, str(path), check),
        times=(times - times[0]) / 1e9,
        unit=units[-1] if units else None,
        intrinsics=_intrinsics(lens[1]) if lens else None,
    )


def raw_stack(files: tuple[Path, ...], camera: Camera, check: Check) -> Stack:
    """The files have no header, so their shape comes from the camera's proportions."""
    size = files[0].stat().st_size
    height = max(1, round(math.sqrt(size / 2 * camera.height / camera.width)))
    width = round(height * camera.width / camera.height)
    if 2 * height * width != size:
        raise InputError(
            f"{files[0]} holds {size} bytes, which is no 16-bit image in the proportions of the "
            f"scene's camera, {camera.width} x {camera.height}. Give the camera the depth "
            "stream's width and height, and choose the depth files, not the colour."
        )

    def images(indices: Sequence[int]) -> Iterator[np.ndarray]:
        for index in indices:
            with readable(files[index]):
                yield np.fromfile(files[index], "<u2").reshape(height, width)

    return checked_stack((len(files), height, width), images, str(files[0].parent), check, files)


@contextmanager
def _bag(path: Path) -> Iterator[Any]:
    from rosbags.rosbag1 import Reader, ReaderError  # slow to import, and seldom needed

    with readable(path, ReaderError, RuntimeError, struct.error), Reader(path) as bag:
        yield bag


def _messages(bag: Any, topic: str, start: int | None = None) -> Iterator[tuple[int, Any]]:
    """Each message of a topic, with the time at which it was recorded, in nanoseconds."""
    if connections := [one for one in bag.connections if one.topic == topic]:
        for connection, arrival, data in bag.messages(connections, start):
            # Newer SDKs append a number that their definition of an image leaves out, and
            # `Typestore.deserialize_ros1` refuses the spare bytes.
            kind = _types().get_msgdef(connection.msgtype)
            yield arrival, kind.deserialize_ros1(data, 0, kind.cls, _types())[0]


@cache
def _types() -> Any:
    from rosbags.typesys import Stores, get_typestore

    return get_typestore(Stores.ROS1_NOETIC)


def _intrinsics(info: Any) -> dict[str, float] | None:
    (fx, _, cx), (_, fy, cy), _ = info.K.reshape(3, 3).tolist()
    lens = {"width": info.width, "height": info.height, "fx": fx, "fy": fy, "cx": cx, "cy": cy}
    return lens if min(fx, fy) > 0 else None

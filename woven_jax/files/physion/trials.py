"""Scenes from the Physion repository (Bear et al. 2021), as it is downloaded.

A scene is rebuilt from the commands that were sent to Unity, and `metadata.json` gives only the
trials' names. Neither a recorded outcome nor the length of a trial reaches a scene.
"""

import hashlib
import json
import lzma
import tarfile
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from scipy.spatial.transform import Rotation

from woven_jax.errors import InputError
from woven_jax.paths import cache_root
from woven_jax.rigid.scene import Scene
from woven_jax.settings.validation import validated
from woven_jax.store.downloads import check_whole
from woven_jax.text import read_text

LOG_NAME = "tdw_commands.json"
METADATA_NAME = "metadata.json"
SCENARIOS = ("dominoes", "support", "collide", "contain", "drop", "link", "roll")
MAX_LOG_BYTES = 64 * 2**20
FRAME = 0.01  # seconds
Command = dict[str, Any]

_SHAPES = {"platonic": "icosahedron", "ramp_with_platform_30": "ramp", "woven_box": "open_box"}
_ROOMS: dict[str, dict[str, Any]] = {
    "box_room_2018": {"center": (0.0, 0.0), "size": (12.0, 7.9)},
    # Objects come to rest 4 mm higher in this room.
    "tdw_room": {"center": (-0.3, 0.09), "size": (8.3, 7.8), "floor": 0.004},
}
_ZONE_ID, _TARGET_ID = 1, 2
# The logs give no size for scenery, so each kind is a box of typical width, height and depth.
_SCENERY = {
    "chair": (0.45, 0.75, 0.5),
    "coffee maker": (0.3, 0.35, 0.3),
    "dog": (0.3, 0.55, 0.5),
    "garden plant": (0.3, 0.3, 0.3),
    "globe": (0.2, 0.35, 0.2),
    "stool": (0.5, 0.6, 0.55),
    "vase": (0.14, 0.3, 0.14),
}
_OTHER_SCENERY = (0.1, 0.1, 0.1)
_SCENERY_LIMITS = (0.01, 1.0)  # metres


def unpacked(path: Path) -> Path:
    """`path`, or the cached contents of the archive that it is or holds as `original.tar.xz`."""
    for folder in (path, path / "physion"):
        check_whole(folder)
    archive = path / "original.tar.xz" if path.is_dir() and not find_logs(path) else path
    if ".tar" not in archive.suffixes or not archive.is_file():
        return path
    with archive.open("rb") as file:
        folder = cache_root() / "unpacked" / hashlib.file_digest(file, "sha256").hexdigest()[:16]
    if not folder.exists():
        folder.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=folder.parent) as staging:
            try:
                with tarfile.open(archive) as contents:
                    contents.extractall(Path(staging, "all"), filter="data")
            except (tarfile.TarError, EOFError, lzma.LZMAError) as error:
                raise InputError(f"{archive} is truncated or damaged: {error}") from None
            Path(staging, "all").rename(folder)
    return folder


def find_logs(folder: Path) -> list[Path]:
    """The command logs in the repository or any folder of it, but for the cloth scenario's."""
    return [log for log in sorted(folder.rglob(LOG_NAME)) if log.parent.parent.name != "drape"]


def read_metadata(log: Path) -> list[dict[str, Any]]:
    """The record of each trial that a log's generator kept; none if the file is absent."""
    path = log.with_name(METADATA_NAME)
    try:
        trials = json.loads(read_text(path, MAX_LOG_BYTES)) if path.exists() else []
        return [{**trial, "stimulus_name": str(trial["stimulus_name"])} for trial in trials]
    except (ValueError, TypeError, KeyError, RecursionError) as error:
        raise InputError(
            f"{path} is truncated, or a trial in it has no stimulus_name ({error}). "
            "Download it again."
        ) from None


def read_log(path: Path) -> list[Scene]:
    """Every trial of one generator configuration."""
    trials: dict[str, list[list[Command]]] = {}
    for label, commands in _frames(path):
        # A restarted generator logs a trial again; the last attempt is the one that was kept.
        if any(command.get("$type") == "add_object" for command in commands):
            trials[label] = []
        trials.setdefault(label, []).append(commands)
    shared = [command for commands in trials.pop("None", []) for command in commands]
    names = [trial["stimulus_name"] for trial in read_metadata(path)]
    names = names or [_trial_name(path, label) for label in trials or ["0"]]
    return [_scene(path, name, shared, trials.get(_label(name), [])) for name in names]


def _trial_name(path: Path, label: str) -> str:
    return f"{path.absolute().parent.name}_{int(label) if label.isdigit() else 0:04d}"


def _label(name: str) -> str:
    return name.rpartition("_")[2].lstrip("0") or "0"


def _scenario(log: Path) -> str:
    folder = log.absolute().parent.parent.name.lower()
    return folder if folder in SCENARIOS else "custom"


def _frames(path: Path) -> Iterator[tuple[str, list[Command]]]:
    """Each line is one frame's commands, followed by `trial N`."""
    label = "None"
    for number, line in enumerate(read_text(path, MAX_LOG_BYTES).splitlines(), start=1):
        if not line.strip():
            continue
        text, _, ending = line.strip().rpartition(" trial ")
        try:
            commands = [] if text == "[]" else json.loads(text)
            commands = commands if isinstance(commands, list) else [commands]
            if not (ending == "None" or ending.isdigit()) or any(
                "$type" not in c for c in commands
            ):
                raise ValueError
        except ValueError, TypeError, RecursionError:
            raise InputError(
                f"{path}, line {number} (in or just after trial {_trial_name(path, label)}): the "
                "commands are truncated or damaged. Download the file again."
            ) from None
        label = ending
        yield label, commands


def _scene(path: Path, name: str, shared: list[Command], frames: list[list[Command]]) -> Scene:
    source = f"Trial {name} in {path}"
    # Each trial ends by clearing the room. Without that, its push may be lost too.
    if not any(c["$type"] == "destroy_object" for commands in frames[1:] for c in commands):
        raise InputError(
            f"{source}: the closing destroy_object commands are missing, so the file is "
            "truncated. Download it again."
        )
    replay = _Replay()
    for frame, commands in enumerate([shared + frames[0], *frames[1:]]):
        for command in commands:
            try:
                replay.run(command, frame)
            except (KeyError, TypeError, ValueError, AttributeError) as error:
                raise InputError(
                    f"{source}: {command['$type']} in frame {frame} has a missing or bad field "
                    f"or object id ({error})."
                ) from None
    scenario = _scenario(path)
    scene = {
        "name": name,
        "scenario": scenario,
        "objects": [replay.solid(key) for key in replay.objects],
        "target": replay.target(source),
        "zone": _ZONE_ID,
        "pushes": replay.pushes,
        "room": replay.room,
        "camera": replay.camera,
        # People saw 1.5 s of video (1 s in drop), which played at 30 frames a second.
        "observed": FRAME * (30 if scenario == "drop" else 45),
        "physion": True,
    }
    return validated(Scene, scene, source)


class _Replay:
    """What the commands have built so far."""

    def __init__(self) -> None:
        self.objects: dict[int, dict[str, Any]] = {}
        self.categories: dict[int, str] = {}
        self.colours: dict[int, Any] = {}
        self.pushes: list[dict[str, Any]] = []
        self.camera: dict[str, Any] = {}
        self.room: dict[str, Any] | None = None

    def run(self, command: Command, frame: int) -> None:
        match command["$type"]:
            case "add_scene":
                self.room = _ROOMS.get(command["name"])
            case "add_object":
                self._add(command)
            case "destroy_object" if frame == 0:
                del self.objects[command["id"]]
            case "set_color":
                self.colours[command["id"]] = command["color"]
            case "apply_force_at_position" | "apply_force_to_object":
                point = _vector(command["position"]) if "position" in command else None
                push = {"object": command["id"], "time": frame * FRAME, "point": point}
                self.pushes.append({**push, "impulse": _vector(command["force"])})
            case "teleport_avatar_to":
                self.camera["position"] = _vector(command["position"])
            case "look_at_position":
                self.camera["aim"] = _vector(command["position"])
            case "set_field_of_view":
                self.camera["field_of_view"] = command["field_of_view"]
            case _:
                if fields := self._fields(command):
                    self.objects[command["id"]].update(fields)

    def solid(self, key: int) -> dict[str, Any]:
        item = self.objects[key]
        # Only scenery is left with its model's own mass.
        if "mass" in item or not item.get("kinematic"):
            return item
        size = np.abs(item["scale"]) * _SCENERY.get(self.categories[key], _OTHER_SCENERY)
        scale = np.clip(size, *_SCENERY_LIMITS).tolist()
        return {**item, "shape": "cube", "scale": scale, "scenery": True}

    def target(self, source: str) -> int:
        """Object 2, or, where that was only a placeholder, the last object given its colour."""
        if _TARGET_ID in self.objects:
            return _TARGET_ID
        colour = self.colours.get(_TARGET_ID)
        heirs = [key for key in self.objects if colour and self.colours.get(key) == colour]
        if not heirs:
            raise InputError(
                f"{source}: target is missing. No object has id {_TARGET_ID} or its colour."
            )
        return heirs[-1]

    def _add(self, command: Command) -> None:
        x, y, z = _vector(command["rotation"])
        rotation = Rotation.from_euler("zxy", [z, x, y], degrees=True)
        self.categories[command["id"]] = command.get("category", "")
        self.objects[command["id"]] = {
            "name": command["id"],
            "shape": _SHAPES.get(command["name"], command["name"]),
            "position": _vector(command["position"]),
            "rotation": rotation.as_quat(scalar_first=True).tolist(),
            "scale": [1.0, 1.0, 1.0],
            "angular_drag": 0.05,  # Unity's default
        }

    def _fields(self, command: Command) -> dict[str, Any]:
        match command["$type"]:
            case "scale_object":
                scale = self.objects[command["id"]]["scale"]
                return {"scale": np.multiply(scale, _vector(command["scale_factor"])).tolist()}
            case "set_mass":
                return {"mass": command["mass"]}
            case "set_physic_material":
                names = ("static_friction", "dynamic_friction", "bounciness")
                return {name: command[name] for name in names}
            case "set_object_drag":
                return {"angular_drag": command["angular_drag"]}
            case "set_kinematic_state":
                return {"kinematic": command["is_kinematic"]}
            case "add_fixed_joint":
                return {"welded_to": command["parent_id"]}
        return {}


def _vector(value: dict[str, float]) -> list[float]:
    return [float(value[axis]) for axis in "xyz"]

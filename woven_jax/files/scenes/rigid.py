"""Rigid scenes from scene files or from a download of Physion."""

from collections import Counter
from pathlib import Path

import yaml

from woven_jax.errors import InputError
from woven_jax.files.physion import trials as physion
from woven_jax.rigid.scene import Scene
from woven_jax.settings.validation import validated
from woven_jax.settings.yaml_files import read_yaml
from woven_jax.store.output import CONFIG_NAME, atomic
from woven_jax.store.versions import check_version

MAX_SCENE_FILES = 100_000
_SUFFIXES = (".yaml", ".yml", ".json")


def read_scenes(path: Path | str) -> list[Scene]:
    """Every trial in a scene file, a folder of them, or a Physion download or its archive."""
    path = physion.unpacked(Path(path).expanduser())
    if not path.exists():
        raise InputError(f"There is no file or folder {path}. Check the path.")
    if path.is_file():
        return physion.read_log(path) if path.name == physion.LOG_NAME else [read_scene(path)]
    scenes = [scene for log in physion.find_logs(path) for scene in physion.read_log(log)]
    scenes = scenes or [read_scene(file) for file in _scene_files(path)]
    name, count = Counter(scene.name for scene in scenes).most_common(1)[0]
    if count > 1:
        raise InputError(f"{path} holds {count} trials with the name {name}. Keep or rename one.")
    return scenes


def read_scene(path: Path | str) -> Scene:
    """A scene is named after its file unless it has a `name`."""
    data = {"name": Path(path).stem, **read_yaml(path)}
    source = f"Trial {data['name']} in {path}"
    check_version(data, source)
    return validated(Scene, data, source)


def write_scene(scene: Scene, path: Path | str, overwrite: bool = False) -> None:
    data = scene.model_dump(mode="json", exclude_defaults=True)
    # Required fields go last, so that a file cut short cannot pass for a smaller scene.
    ending = {name: data.pop(name) for name in ("target", "zone")}
    data = {"format_version": scene.format_version, **data, **ending}
    with atomic(path, overwrite) as temporary:
        text = yaml.safe_dump(data, sort_keys=False, default_flow_style=None, allow_unicode=True)
        temporary.write_text(text, encoding="utf-8")


def _scene_files(folder: Path) -> list[Path]:
    files = [
        file
        for file in sorted(folder.rglob("*"))
        if file.suffix.lower() in _SUFFIXES
        and file.name != CONFIG_NAME
        and not any(part.startswith(".") for part in file.relative_to(folder).parts)
    ]
    if not files:
        raise InputError(
            f"{folder} holds no trials: neither scene files (.yaml) nor Physion's "
            f"{physion.LOG_NAME}. `woven download study=rigid` fetches Physion."
        )
    if len(files) > MAX_SCENE_FILES:
        raise InputError(f"{folder} holds more than the limit of {MAX_SCENE_FILES} scene files.")
    return files

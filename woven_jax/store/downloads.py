"""Public data sets. A manifest beside the files says whether all of them have arrived whole."""

import json
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import NamedTuple

from woven_jax.errors import InputError
from woven_jax.parallel import with_progress
from woven_jax.paths import data_root
from woven_jax.store.fetch import fetch
from woven_jax.store.inputs import file_digest
from woven_jax.store.output import atomic

MANIFEST_NAME = ".download.json"
# Each file's SHA-256, or None until it has arrived.
Manifest = dict[str, str | None]


class Remote(NamedTuple):
    url: str
    check: Callable[[Path], object]  # raises InputError unless the file is the one that is wanted
    pinned: bool = False  # whether only one content can pass the check


def download(folder: Path, files: Mapping[str, Remote]) -> None:
    """Fetch those that `folder` lacks. A file that no download wrote is never replaced."""
    earlier = _read_manifest(folder)
    manifest = {name: earlier.get(name) for name in files}
    _write_manifest(folder, manifest)
    for name, remote in with_progress(files.items(), "Downloading"):
        path, digest = folder / name, manifest[name]
        kept = _passes(remote, path) if remote.pinned else digest and file_digest(path) == digest
        if not kept:
            _fetch_into(path, remote, ours=bool(digest) or path.is_relative_to(data_root()))
        manifest[name] = file_digest(path)
        _write_manifest(folder, manifest)


def check_whole(folder: Path) -> None:
    """Refuse a folder whose download stopped, or one of whose files has changed since."""
    manifest = _read_manifest(folder)
    again = "Run the same `woven download` again"
    if missing := [name for name in manifest if not (manifest[name] and (folder / name).is_file())]:
        raise InputError(
            f"The download in {folder} is unfinished: it has {len(manifest) - len(missing)} of "
            f"{len(manifest)} files. {again} to finish it, or delete {folder / MANIFEST_NAME} if "
            "the files are your own."
        )
    for name, digest in manifest.items():
        if file_digest(folder / name) != digest:
            raise InputError(
                f"{folder / name} has been cut short or changed since it was downloaded. {again} "
                f"to restore it, or delete {folder / MANIFEST_NAME} to use it as it is."
            )


def _fetch_into(path: Path, remote: Remote, ours: bool) -> None:
    with atomic(path, overwrite=True) as temporary:
        temporary.write_bytes(fetch(remote.url))
        if not _passes(remote, temporary):
            temporary.write_bytes(fetch(remote.url))
            try:
                remote.check(temporary)
            except InputError as error:
                cause = str(error).replace(str(temporary), path.name)
                raise InputError(f"{remote.url} arrived damaged, twice. {cause}") from None
        # Nothing is lost with a file that is only the beginning of this one.
        if path.exists() and not ours and not temporary.read_bytes().startswith(path.read_bytes()):
            raise InputError(
                f"{path} differs from {remote.url}, and was kept. Move it, or choose another data=."
            )


def _passes(remote: Remote, path: Path) -> bool:
    try:
        remote.check(path)
    except InputError, FileNotFoundError:
        return False
    return True


def _read_manifest(folder: Path) -> Manifest:
    path = folder / MANIFEST_NAME
    try:
        return dict(json.loads(path.read_bytes())["sha256"]) if path.is_file() else {}
    except ValueError, KeyError, TypeError:
        raise InputError(f"{path} is damaged. Delete it, and run `woven download` again.") from None


def _write_manifest(folder: Path, manifest: Manifest) -> None:
    with atomic(folder / MANIFEST_NAME, overwrite=True) as temporary:
        temporary.write_text(json.dumps({"format": 1, "sha256": manifest}, indent=1))

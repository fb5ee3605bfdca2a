"""What a run reads, so that it is never replaced, and so that a change to it is noticed."""

import glob
import hashlib
import os
from collections.abc import Iterable, Iterator
from pathlib import Path

from woven_jax.settings.conf import CONF

_SWEEP_RECORDS = ("sweep.yaml", "multirun.yaml")


class Inputs:
    """Files, folders and patterns. What the run or sweep keeps in `out` is no part of them."""

    def __init__(self, paths: Iterable[str], out: Path, hashed: bool) -> None:
        self.out, self.hashed = out.resolve(), hashed
        self.digests: dict[str, str | None] = {}
        for path in paths:
            self.add(path)

    def add(self, path: str) -> None:
        if path not in self.digests:
            self.digests[path] = self.digest(path) if self.hashed else None

    def digest(self, path: str) -> str:
        whole = hashlib.sha256()
        for found in paths_matching(path):
            for file in self._files(found):
                whole.update(os.fsencode(f"{file}\0{file_digest(file)}"))
        return whole.hexdigest()

    def among(self, files: Iterable[Path]) -> list[Path]:
        """Those that are inputs, or are in a folder of inputs."""
        found = {one.resolve() for path in self.digests for one in paths_matching(path)}
        found -= {self.out, *self.out.parents}
        return [file for file in files if found & {file.resolve(), *file.resolve().parents}]

    def note_read(self, path: Path) -> None:
        """Add a file that the inputs name, such as a scene's table."""
        temporary = any(part.startswith(".unfinished-") for part in path.parts)
        if not temporary and not path.is_relative_to(CONF):
            self.add(str(path))

    def _files(self, path: Path) -> Iterator[Path]:
        if not path.is_dir():
            yield path
            return
        folder = path.resolve()
        for one in sorted(path.glob("[!.]*")):
            of_sweep = folder == self.out and (one.name.isdecimal() or one.name in _SWEEP_RECORDS)
            # A link may lead back up the tree.
            if not (of_sweep or one.resolve() == self.out or folder.is_relative_to(one.resolve())):
                yield from self._files(one)


def file_digest(path: Path) -> str | None:
    if not path.is_file():
        return None
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def paths_matching(path: str) -> list[Path]:
    """Brackets are part of a name, as in `take [1]/*.png`, unless no file has such a name."""
    text = os.path.expanduser(path)
    if os.path.exists(text):
        return [Path(text)]
    return sorted(map(Path, glob.glob(text.replace("[", "[[]")) or glob.glob(text)))

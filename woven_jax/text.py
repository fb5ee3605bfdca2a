"""Text files in whatever encoding an editor or a spreadsheet chose."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from charset_normalizer import from_bytes

from woven_jax.errors import InputError

_LISTENERS: list[Callable[[Path], None]] = []


@contextmanager
def reporting_reads(listener: Callable[[Path], None]) -> Iterator[None]:
    _LISTENERS.append(listener)
    try:
        yield
    finally:
        _LISTENERS.remove(listener)


def existing(path: Path | str, max_bytes: int) -> Path:
    path = Path(path).expanduser()
    if not path.is_file():
        raise InputError(f"There is no file {path}. Check the path.")
    if path.stat().st_size > max_bytes:
        raise InputError(f"{path} is larger than the limit of {max_bytes // 2**20} MB.")
    for listener in _LISTENERS:
        listener(path)
    return path


def read_text(path: Path | str, max_bytes: int) -> str:
    path = existing(path, max_bytes)
    matches = from_bytes(path.read_bytes(), cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=9)
    # Bytes that are valid UTF-8 almost never mean anything else, however a short text is scored.
    match = next((one for one in matches if "utf_8" in one.could_be_from_charset), matches.best())
    if match is None:
        raise InputError(f"{path} is not text. Save it as UTF-8.")
    return str(match)

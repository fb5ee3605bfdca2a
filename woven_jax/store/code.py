"""Which code and libraries made a result, so that it is not reused under others."""

import ast
import hashlib
from collections.abc import Iterable
from functools import cache
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path

from woven_jax.settings.conf import CONF

PACKAGE = Path(__file__).parent.parent
# Those that can change a number in a result.
_LIBRARIES = (
    "arviz",
    "blackjax",
    "equinox",
    "jax",
    "jaxlib",
    "mujoco",
    "mujoco-mjx",
    "numpy",
    "numpyro",
    "opencv-python-headless",
    "optax",
    "optuna",
    "pandas",
    "pillow",
    "scikit-learn",
    "scipy",
    "trimesh",
    "xarray",
)
# These only read, write or draw. What they read enters a key as data.
_NOT_COMPUTING = (
    "errors",
    "files",
    "own_code",
    "parallel",
    "paths",
    "reports",
    "settings",
    "store",
    "text",
)


def library_versions() -> dict[str, str]:
    return {name: _version(name) for name in _LIBRARIES}


def matching(pattern: str) -> list[Path]:
    """The package's files that match. A folder and `folder/*.py` include the folders within."""
    folder, _, name = pattern.rpartition("/")
    found = PACKAGE.glob(f"{folder}/**/{name}" if folder and "*" in name else pattern)
    files = [file for one in found for file in (one.rglob("*.py") if one.is_dir() else [one])]
    if not files:
        raise LookupError(f"No source file matches {pattern}. Has it moved?")
    return files


def with_imports(files: Iterable[Path]) -> set[Path]:
    """And all of the package's computing code that they import, however indirectly."""
    found, waiting = set(), list(files)
    while waiting:
        if (file := waiting.pop()) not in found:
            found.add(file)
            waiting += _imported(file)
    return found


def digest_of(files: Iterable[Path]) -> str:
    """Of their contents, so that it is the same wherever the package is installed."""
    parts = sorted(hashlib.sha256(file.read_bytes()).digest() for file in files)
    return hashlib.sha256(b"".join(parts)).hexdigest()


@cache
def package_digest() -> str:
    """Of all the code, templates and default settings."""
    sources = (*PACKAGE.rglob("*.py"), *PACKAGE.rglob("*.html"), *CONF.rglob("*.yaml"))
    return digest_of(sources)


@cache
def _version(name: str) -> str:
    try:
        return version(name)
    except PackageNotFoundError:
        return "absent"


@cache
def _imported(file: Path) -> list[Path]:
    names = []
    for node in ast.walk(ast.parse(file.read_bytes())):
        if isinstance(node, ast.Import):
            names += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            names += [str(node.module), *(f"{node.module}.{alias.name}" for alias in node.names)]
    own = [name.split(".")[1:] for name in names if name.startswith(f"{PACKAGE.name}.")]
    computing = (PACKAGE.joinpath(*parts) for parts in own if parts[0] not in _NOT_COMPUTING)
    return [path for stem in computing if (path := stem.with_suffix(".py")).is_file()]

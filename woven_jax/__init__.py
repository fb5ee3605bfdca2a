"""Perception as inference through a physics simulator."""

import importlib
from typing import Any

# Imported on first use, so that `woven --help` does not wait for JAX.
_HOMES = {
    "simulate": "simulation",
    "infer": "estimation",
    "fitting": "measuring.fitting",
    "watch": "observers.woven.observer",
    "match": "matching",
    "predict": "prediction",
    "gather": "store.sweeps",
    "load_scene": "files.scenes.cloth",
    "load_recording": "files.recordings.loading",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.{_HOMES[name]}"), name)

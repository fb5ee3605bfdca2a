"""What an observer without physics is given, and what it answers."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple, Protocol

import numpy as np
from jaxtyping import ArrayLike, Float, UInt8

from woven_jax.files.recordings.depth.recording import Clip
from woven_jax.observers.rivals.cloth.slow_fusion import CLIP_FRAMES

# The paper drops this many frames at each end of a video.
TRIMMED = 10

Frames = UInt8[np.ndarray, "frame y x 3"]


class Video(NamedTuple):
    """A stimulus, without its name, scene or parameters."""

    colour: Callable[..., Frames]  # colour(size=64)
    depth: Callable[..., Clip]  # depth(stride=8), in metres


class Shard(NamedTuple):
    colour: UInt8[np.ndarray, "video frame 64 64 3"]
    labels: Float[np.ndarray, "video 2"]  # stiffness, inverse mass


class Training(Protocol):
    """Labelled videos, in shards that are simulated when first asked for."""

    @property
    def key(self) -> Any:
        """JSON data that determines them, for `store.cache`."""

    def __len__(self) -> int: ...

    def __getitem__(self, index: int) -> Shard: ...


# For `stiffness` and `inverse_mass`, an estimate (video,), or several instances' (video, instance).
Estimates = Mapping[str, ArrayLike]
Observer = Callable[[Sequence[Video], Training], Estimates]


def clips_of(videos: UInt8[np.ndarray, "video frame y x 3"]) -> np.ndarray:
    """Consecutive clips (video, clip, 20, y, x, 3), without each video's two ends."""
    count = (videos.shape[1] - 2 * TRIMMED) // CLIP_FRAMES
    kept = videos[:, TRIMMED : TRIMMED + count * CLIP_FRAMES]
    return kept.reshape(len(videos), count, CLIP_FRAMES, *videos.shape[2:])

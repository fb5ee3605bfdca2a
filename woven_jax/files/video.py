"""H.264 video that browsers and experiment software play."""

import os
from collections.abc import Iterable
from pathlib import Path

import imageio.v2 as imageio
import numpy as np
from jaxtyping import UInt8

from woven_jax.files.output import atomic

# Otherwise the encoder starts by a fork that runs Python code, which JAX's threads can deadlock.
os.environ.setdefault("IMAGEIO_FFMPEG_NO_PREVENT_SIGINT", "1")


def write_video(
    path: Path | str,
    frames: Iterable[UInt8[np.ndarray, "y x 3"]],
    frame_rate: float,
    overwrite: bool = False,
) -> None:
    options = {
        "fps": frame_rate,
        "quality": None,
        "macro_block_size": 2,
        "ffmpeg_log_level": "error",
    }
    encoder = ["-preset", "veryfast", "-crf", "20"]
    with (
        atomic(path, overwrite) as temporary,
        imageio.get_writer(temporary, output_params=encoder, **options) as video,  # type: ignore[arg-type]
    ):
        for frame in frames:
            video.append_data(frame)

"""H.264 video that browsers and experiment software play."""

import os
import tempfile
from collections.abc import Iterable
from pathlib import Path

import imageio.v2 as imageio
import numpy as np
from jaxtyping import UInt8

from woven_jax.reports.html import data_uri
from woven_jax.store.output import atomic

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
    with atomic(path, overwrite) as temporary:
        try:
            with imageio.get_writer(temporary, output_params=encoder, **options) as video:  # type: ignore[arg-type]
                for frame in frames:
                    # H.264 needs even sides.
                    odd = [(0, side % 2) for side in frame.shape[:2]]
                    video.append_data(np.pad(frame, [*odd, (0, 0)], "edge"))
            # The writer does not notice if the encoder fails at the end, as it writes the index.
            imageio.get_reader(temporary).close()
        except (OSError, RuntimeError) as error:
            raise OSError(f"The video {path} could not be written. Is the disk full?") from error


def video_uri(frames: Iterable[UInt8[np.ndarray, "y x 3"]], frame_rate: float) -> str:
    with tempfile.TemporaryDirectory() as folder:
        write_video(Path(folder) / "clip.mp4", frames, frame_rate)
        return data_uri((Path(folder) / "clip.mp4").read_bytes(), "video/mp4")


def video_html(frames: Iterable[UInt8[np.ndarray, "y x 3"]], frame_rate: float) -> str:
    return f'<video src="{video_uri(frames, frame_rate)}" autoplay loop muted controls></video>'

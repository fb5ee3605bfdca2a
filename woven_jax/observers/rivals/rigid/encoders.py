"""Frozen image encoders, and the embeddings that they give each frame of a clip."""

import hashlib
import importlib
import inspect
from collections.abc import Callable, Iterator, Sequence
from itertools import batched
from pathlib import Path

import numpy as np
from jaxtyping import Float, UInt8

from woven_jax.errors import InputError
from woven_jax.own_code import load_own
from woven_jax.parallel import available_cores, thread_map, with_progress
from woven_jax.store.cache import cached_each, source_digest
from woven_jax.worlds.filming.rigid import Clip

Images = UInt8[np.ndarray, "image y x 3"]
Embeddings = Float[np.ndarray, "image feature"]
_BATCH = 16  # images
_CLIPS_PER_JOB = 32
_REGIONS = 2  # along each side of the image; an embedding keeps the mean over each


class MissingEncoder(InputError):
    """The encoder's libraries or weights are not at hand."""


class Encoder:
    """`source` is a model's name on Hugging Face, its folder, or `module:function`."""

    def __init__(self, source: str, size: int, workers: int | None, label: str | None) -> None:
        self.size, self.workers, self.label = size, workers or available_cores(), label
        is_function = ":" in source and not Path(source).exists()
        self._encode, files = _own_function(source) if is_function else _pretrained(source, size)
        stamps = [(file.name, file.stat().st_size, file.stat().st_mtime) for file in files]
        self.identity = [
            source_digest("observers/rivals/rigid/encoders.py"),
            source,
            stamps,
            size,
            self._fingerprint(),
        ]
        self._known: dict[str, Embeddings] = {}

    def __call__(self, clips: Sequence[Clip]) -> list[Embeddings]:
        new = [clip for clip in clips if clip.digest not in self._known]
        keys = [[*self.identity, clip.digest] for clip in new]
        stored = cached_each("rigid-embeddings", keys, lambda at: self._each([new[i] for i in at]))
        for clip, arrays in zip(new, stored, strict=True):
            self._known[clip.digest] = arrays["embeddings"]
        return [self._known[clip.digest] for clip in clips]

    def _fingerprint(self) -> str:
        """Its answer to fixed images, which changes with its weights wherever they come from."""
        shape = _BATCH, self.size, self.size, 3
        images = np.random.default_rng(0).integers(256, size=shape, dtype=np.uint8)
        return hashlib.sha256(np.asarray(self._encode(images), float).tobytes()).hexdigest()

    def _each(self, clips: list[Clip]) -> Iterator[dict[str, Embeddings]]:
        jobs = batched(clips, _CLIPS_PER_JOB, strict=False)
        rounds = list(batched(jobs, self.workers, strict=False))
        for some in with_progress(rounds, self.label):
            for found in thread_map(self._job, some, self.workers):
                yield from ({"embeddings": embeddings} for embeddings in found)

    def _job(self, clips: Sequence[Clip]) -> list[Embeddings]:
        videos = [clip.images(self.size) for clip in clips]
        # Once all is at rest, the frames repeat.
        frames = {image.tobytes(): image for video in videos for image in video}
        # Batches of one size round alike, so an image's embedding does not depend on the others.
        padded = [*frames.values(), *[videos[0][0]] * (-len(frames) % _BATCH)]
        rows = [self._encode(np.array(batch)) for batch in batched(padded, _BATCH, strict=True)]
        table = np.concatenate(rows).astype(np.float16)
        if len(table) != len(padded) or not np.isfinite(table).all():
            raise InputError(
                f"The encoder {self.identity[1]} must return a row of finite numbers for each "
                "image, none beyond 65,504."
            )
        found = dict(zip(frames, table.reshape(len(table), -1), strict=False))
        return [np.array([found[image.tobytes()] for image in video]) for video in videos]


def _own_function(source: str) -> tuple[Callable[[Images], Embeddings], list[Path]]:
    function = load_own(source, f"The encoder {source}")
    return function, [Path(inspect.getfile(importlib.import_module(source.partition(":")[0])))]


def _pretrained(source: str, size: int) -> tuple[Callable[[Images], Embeddings], list[Path]]:
    try:
        transformers, torch = map(importlib.import_module, ("transformers", "torch"))
    except ImportError:
        raise MissingEncoder(
            "it needs PyTorch and Transformers: in the clone, pip install '.[encoders]'"
        ) from None
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    try:
        options = {"trust_remote_code": False}
        processor = transformers.AutoImageProcessor.from_pretrained(source, **options)
        model = transformers.AutoModel.from_pretrained(source, **options)
    except (OSError, ValueError, ImportError) as error:
        reason = str(error).strip().partition("\n")[0]
        raise MissingEncoder(f"check the name {source} and the network ({reason})") from None
    device = "cuda" if torch.cuda.is_available() else "cpu"
    model = model.eval().to(device, torch.float32, memory_format=torch.channels_last)
    takes = inspect.signature(model.forward).parameters
    model.config.mask_ratio = 0.0  # MAE hides most of an image by default

    def encode(images: Images) -> Embeddings:
        torch.set_num_threads(1)  # jobs have a thread each
        scaled = (images / np.float32(255) - processor.image_mean) / processor.image_std
        pixels = torch.from_numpy(scaled).to(device, torch.float32).permute(0, 3, 1, 2)
        side = size // getattr(model.config, "patch_size", size)
        in_order = torch.arange(side**2, device=device).expand(len(images), -1)
        extra = {"interpolate_pos_encoding": True, "noise": in_order}
        with torch.inference_mode():
            state = model(pixels, **{k: v for k, v in extra.items() if k in takes})[0]
            if state.ndim == 3:  # a transformer's tokens, of which the last are the patches
                state = state[:, -(side**2) :].mT.unflatten(2, (side, side))
            return torch.nn.functional.adaptive_avg_pool2d(state, _REGIONS).flatten(1).cpu().numpy()

    return encode, sorted(Path(source).glob("*.*"))

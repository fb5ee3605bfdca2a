"""Time and memory of `woven infer` on 2,000 frames of 1280 x 720: python long_recording.py FOLDER

The frames are those of a 600 Hz camera, imitated by repeating each frame of a 60 Hz clip.
"""

import os
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import yaml
from PIL import Image

from woven_jax import load_scene, simulate
from woven_jax.sensors.depth import depth_frames

REPEATS, SHAPE = 10, (720, 1280)

folder = Path(sys.argv[1])
(folder / "frames").mkdir(parents=True)
scene = load_scene("rotate")
wide = {"height": SHAPE[0], "width": SHAPE[1], "fx": 780.0, "fy": 780.0, "cx": 639.5, "cy": 359.5}
camera = scene.camera.model_copy(update=wide)
fast = scene.model_copy(update={"camera": camera, "frame_rate": REPEATS * scene.frame_rate})
(folder / "scene.yaml").write_text(yaml.safe_dump(fast.model_dump(mode="json")))

with (folder / "frames.npy").open("wb") as array:
    header = {"descr": "<u2", "fortran_order": False, "shape": (REPEATS * scene.frames, *SHAPE)}
    np.lib.format.write_array_header_1_0(array, header)
    for number, depth in enumerate(depth_frames(simulate(scene).vertices, camera)):
        image = np.rint(1000 * depth).astype("<u2")
        first, *others = (folder / "frames" / f"{REPEATS * number + n}.png" for n in range(REPEATS))
        Image.fromarray(image).save(first, compress_level=1)
        for path in others:
            path.hardlink_to(first)
        array.write(REPEATS * image.tobytes())

for name in ("frames", "frames.npy"):
    start = time.perf_counter()
    settings = [f"recording={name}", "scene=scene.yaml", "sensor.scale=0.001", f"out=from_{name}"]
    child = subprocess.Popen(
        [sys.executable, "-m", "woven_jax.cli", "infer", *settings], cwd=folder
    )
    usage = os.wait4(child.pid, 0)[2]
    print(
        f"{name}: {time.perf_counter() - start:.0f} s, {usage.ru_utime + usage.ru_stime:.0f} "
        f"core-seconds, {usage.ru_maxrss / 2**20:.2f} GB",
        flush=True,
    )

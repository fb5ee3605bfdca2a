"""Rollouts a second on a GPU and on the CPU: python experiments/benchmark_gpu.py [SCENE ...]

Needs the `cuda` extra. A rollout is one particle of Woven's filter, drawn from its prior: 200
frames on a 27 x 27 grid, with air, contact, depth rendering and the likelihood. Each row runs in
a process of its own, with an empty compile cache. `log_evidence` is the first chain's at its first
step, which should be the same in all of a scene's rows, but for rounding.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time

import pandas as pd

PARTICLES, FRAMES = 20, 200
DEVICES = {"cpu": {"JAX_PLATFORMS": "cpu"}, "gpu": {"JAX_DEFAULT_DEVICE": "gpu"}}


def measure(scene, chains):
    import jax

    from woven_jax import simulate, watch
    from woven_jax.parallel import available_cores

    with jax.default_device("cpu"):
        clip = simulate(scene, stiffness=0.125, frames=FRAMES, grid=27, self_collision=False)
        # So much memory that all chains make one batch.
        observer = watch(clip, particles=PARTICLES, chains=chains, memory_mb=1e6)
    times = []
    for _ in range(2):
        start = time.perf_counter()
        info = observer.filter(0)
        times.append(time.perf_counter() - start)
    device = jax.devices()[0]
    on_cpu = device.platform == "cpu"
    return {
        "device": f"{available_cores()} cores" if on_cpu else device.device_kind,
        "scene": scene,
        "rollouts": chains * PARTICLES,
        "first_s": times[0],
        "again_s": times[1],
        "per_second": chains * PARTICLES / times[1],
        "gpu_mb": 0 if on_cpu else device.memory_stats()["peak_bytes_in_use"] >> 20,
        "log_evidence": float(info.log_evidence[0, 0]),
    }


def row(device, scene, chains):
    with tempfile.TemporaryDirectory() as cache:
        command = [sys.executable, __file__, scene, "--inside", str(chains)]
        environment = {**os.environ, **DEVICES[device], "WOVEN_CACHE": cache}
        return json.loads(subprocess.check_output(command, env=environment).splitlines()[-1])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scenes", nargs="*", default=["wind"])
    chains = {"nargs": "*", "type": int, "metavar": "CHAINS"}
    parser.add_argument("--cpu", default=[64], help=f"of {PARTICLES} particles", **chains)
    parser.add_argument("--gpu", default=[1, 16, 128, 1024], **chains)
    parser.add_argument("--inside", type=int, help=argparse.SUPPRESS)
    asked = parser.parse_args()
    if asked.inside:
        print(json.dumps(measure(asked.scenes[0], asked.inside)))
    else:
        cases = [(device, count) for device in DEVICES for count in getattr(asked, device)]
        for scene in asked.scenes:
            table = pd.DataFrame([row(device, scene, count) for device, count in cases])
            print(table.to_string(index=False, float_format="{:.2f}".format), flush=True)

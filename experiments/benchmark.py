"""Time the cloth side beside its peers: python experiments/benchmark.py [SECTION ...]

Needs Linux, and the `benchmark` extra for Newton. Each section runs in a process of its own,
on one core unless it says otherwise, with an empty compile cache.
"""

import json
import os
import resource
import subprocess
import sys
import tempfile
import time
from importlib.util import find_spec
from itertools import product

import benchmark_peers as peers
import numpy as np
import pandas as pd

SCENES = ("ramp", "drape", "rotate", "wind")
GRIDS = (27, 53, 105)
FRAMES = 200
# The most that a peer's threads may stretch, on average. Ours stretch several times less.
PEER_STRAIN = 0.01


def report(case, seconds, **more):
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024
    print(
        "ROW", json.dumps({"case": case, "seconds": seconds, "peak_mb": peak, **more}), flush=True
    )


def timed(function, repeats=1):
    """Seconds for the best later call, and how much longer the first took."""
    import jax

    times = []
    for _ in range(1 + repeats):
        start = time.perf_counter()
        jax.block_until_ready(function())
        times.append(time.perf_counter() - start)
    return min(times[1:]), max(0, times[0] - min(times[1:]))


def clip(scene, stiffness=0.125, frames=FRAMES):
    from woven_jax import simulate

    return simulate(scene, stiffness=stiffness, frames=frames, grid=27, self_collision=False)


def time_filter(watching, chains=1, workers=1):
    return timed(lambda: watching.filter(0, range(chains), workers))


def time_rollout(scene, grid, frames, gradient=False):
    """Forward or gradient of the physics alone, at a fixed step count."""
    import jax

    from woven_jax import load_scene
    from woven_jax.cloth.stage import Solver, build_stage
    from woven_jax.cloth.step import differentiable, rollout
    from woven_jax.runtime import compiled
    from woven_jax.worlds.cloth_material import paper_material

    def height(values, stage, drive):
        material = paper_material(values[0], values[1], stage.finish)
        return rollout(stage, drive, material, values[2])[1][0][:, 1].mean()

    stage, drive = build_stage(
        load_scene(scene).model_copy(update={"frames": frames}), grid, Solver(60)
    )
    stage = differentiable(stage, paper_material(0.125, 1.0, stage.finish))
    function = compiled(jax.grad(height) if gradient else height)
    return timed(
        lambda: function(np.array([0.125, 1, 3], np.float32), stage, drive), 3 if grid < 100 else 1
    )


def fastest_flex_setting():
    """At a grid of 27, within the strain limit."""
    ladder = list(product((1, 2, 3, 4), (10, 20, 40), (0.9, 0.999)))
    tried = {setting: peers.mujoco_flex(27, *setting, FRAMES, PEER_STRAIN) for setting in ladder}
    return min((setting for setting in ladder if tried[setting][1] <= PEER_STRAIN), key=tried.get)


def section_peers():
    """Each is tuned at 27 for the least time within the strain limit; substeps then scale."""
    substeps, *rest = fastest_flex_setting()
    for grid in GRIDS:
        setting = substeps * (grid - 1) // 26, *rest
        seconds, strain = peers.mujoco_flex(grid, *setting, FRAMES)
        report("MuJoCo flex", seconds, grid=grid, strain=strain, setting=str(setting))
    if find_spec("newton"):
        # Its cheapest useful setting is already slower than MuJoCo and stretchier, so it is kept.
        for grid in GRIDS:
            frames = FRAMES if grid == 27 else 10
            seconds, strain = peers.newton_vbd(grid, 2, 5, frames)
            strain = strain if frames == FRAMES else np.nan
            report(
                "Newton VBD",
                seconds * FRAMES / frames,
                grid=grid,
                strain=strain,
                timed_frames=frames,
            )


def section_filter():
    """Seconds per particle for a whole clip, with contact, depth and likelihood."""
    from woven_jax import load_scene, simulate, watch

    for scene, stiffness in product(SCENES, (0.0078125, 0.125, 2.0)):
        seconds, compiling = time_filter(watch(clip(scene, stiffness)))
        report(
            "filter",
            seconds / 20,
            scene=scene,
            grid=27,
            particles=20,
            stiffness=stiffness,
            compiling=compiling,
        )
    for particles, frames in ((1, FRAMES), (1000, 12)):
        seconds, compiling = time_filter(watch(clip("rotate", frames=frames), particles=particles))
        seconds *= FRAMES / frames / particles
        report(
            "filter",
            seconds,
            scene="rotate",
            grid=27,
            particles=particles,
            timed_frames=frames,
            compiling=compiling,
        )
    hanging = load_scene("wind")
    hanging = hanging.model_copy(
        update={"air": hanging.air.model_copy(update=dict.fromkeys(hanging.air.model_dump(), 0.0))}
    )
    vertices = simulate(hanging, grid=27, self_collision=False).vertices
    report(
        "ours, hanging",
        np.nan,
        grid=27,
        stiffness=0.125,
        strain=float(np.mean([peers.mean_strain(v) for v in vertices])),
    )


def section_fine():
    """One rollout with contact, depth and likelihood, on finer grids."""
    from woven_jax import watch

    for scene, grid in product(SCENES, GRIDS[1:]):
        watching = watch(clip(scene), grid=grid)
        seconds, compiling = timed(lambda watching=watching: watching.log_likelihood(0.125, 1.0))
        report("rollout", seconds, scene=scene, grid=grid, stiffness=0.125, compiling=compiling)


def section_gradient():
    for scene, grid in [*product(SCENES, [27]), ("rotate", 53), ("rotate", 105)]:
        forward, _ = time_rollout(scene, grid, FRAMES)
        seconds, compiling = time_rollout(scene, grid, FRAMES, gradient=True)
        report(
            "gradient",
            seconds,
            scene=scene,
            grid=grid,
            ratio=seconds / forward,
            compiling=compiling,
        )


def section_render():
    from woven_jax import simulate

    for grid, stride in ((27, 8), (105, 8), (105, 1)):
        simulation = simulate("rotate", stiffness=0.01, grid=grid, self_collision=False)
        seconds, compiling = timed(lambda s=simulation, stride=stride: s.sampled(stride))
        report("depth", seconds, grid=grid, setting=f"{-(-540 // stride)} px", compiling=compiling)
    seconds, compiling = timed(lambda: sum(1 for _ in simulation.colour(540)))
    report("colour", seconds, grid=105, setting="540 px", compiling=compiling)


def section_scaling():
    """Ratios to one chain on 200 frames, with 4 particles."""
    from woven_jax import watch

    short, long = (
        watch(clip("wind", frames=frames), particles=4) for frames in (FRAMES, 10 * FRAMES)
    )
    base = time_filter(short, 3)[0] / 3
    for case, watching, chains in (("10 x frames", long, 1), ("10 x chains", short, 10)):
        seconds, _ = time_filter(watching, chains)
        report(case, seconds, ratio=seconds / base)


def section_cores():
    from woven_jax import watch

    seconds, _ = time_filter(watch(clip("rotate")), chains=4, workers=None)
    report("4 chains", seconds, setting=f"{len(os.sched_getaffinity(0))} cores")


def section_commands():
    """On two cores. `compiling` adds up JAX's own log of tracing, lowering and compiling."""
    for command in ("--help", "simulate", "infer", "infer inference=woven"):
        for state in ("cold", "warm"):
            with tempfile.TemporaryDirectory() as out:
                start = time.perf_counter()
                arguments = [sys.executable, "-c", _COUNTED_MAIN, *command.split(), f"out={out}"]
                if command == "--help":
                    arguments = [sys.executable, "-m", "woven_jax.cli", command]
                environment = {
                    **os.environ,
                    "WOVEN_CACHE": f"{os.environ['WOVEN_CACHE']}/{command}",
                }
                printed = subprocess.check_output(arguments, env=environment, text=True)
                seconds = time.perf_counter() - start
            peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss // 1024
            compiling = 0 if command == "--help" else float(printed.split()[-1])
            report(f"woven {command}", seconds, setting=state, compiling=compiling, peak_mb=peak)


# Traces nest and threads overlap, so the time is that of the union of the spans.
_COUNTED_MAIN = """
import jax.monitoring
from woven_jax.cli.main import main
spans = []
jax.monitoring.register_event_time_span_listener(lambda _, *span, **__: spans.append(span))
main()
total = reached = 0
for start, end in sorted(spans):
    total, reached = total + max(0, end - max(start, reached)), max(reached, end)
print(total)
"""
# Each section, and the numbers of cores that it runs on.
SECTIONS = {
    "peers": [1], "filter": [1], "fine": [1], "gradient": [1], "render": [1], "scaling": [1],
    "cores": [1, 2], "commands": [2],
}  # fmt: skip


def run_section(name, cores):
    with tempfile.TemporaryDirectory() as cache:
        printed = subprocess.check_output(
            [sys.executable, __file__, "--inside", name, str(cores)],
            env={**os.environ, "WOVEN_CACHE": cache},
            text=True,
        )
    return [json.loads(line[4:]) for line in printed.splitlines() if line.startswith("ROW ")]


def main(names):
    fastest = {}
    for name in names or SECTIONS:
        table = pd.DataFrame([row for cores in SECTIONS[name] for row in run_section(name, cores)])
        if name == "peers":
            fastest = table.groupby("grid")["seconds"].min()
        elif name in ("filter", "fine") and len(fastest):
            table["times_faster"] = table["grid"].map(fastest) / table["seconds"]
        print(
            f"\n{name}\n{table.to_string(index=False, na_rep='', float_format='{:.4g}'.format)}",
            flush=True,
        )


if __name__ == "__main__":
    if sys.argv[1:2] == ["--inside"]:
        os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[: int(sys.argv[3])])
        globals()[f"section_{sys.argv[2]}"]()
    else:
        main(sys.argv[1:])

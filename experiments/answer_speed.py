"""Time the answer to a sloppy napkin take, beside CMA-ES around MuJoCo's flex.

python experiments/sloppy/napkins.py OUT 5 0
python experiments/answer_speed.py OUT/02 [--grids 20x20 20x2] [--seeds 3] [--limit 600]

It times a warm `infer`, and the 80 flex rollouts that are its budget. With `--grids`, which needs
the `benchmark` extra, it also runs the peer. Each of the peer's runs is saved in the take's folder,
and later calls score it again without rerunning it.
"""

import argparse
import json
import time
from itertools import product
from pathlib import Path

import benchmark
import benchmark_peers
import flex_napkin
import jax
import numpy as np
import pandas as pd

from woven_jax import fitting, infer, load_scene
from woven_jax.files.tables import write_table
from woven_jax.parallel import available_cores
from woven_jax.worlds.fixed_cloth import residuals
from woven_jax.worlds.simulator_error import log_likelihood, misfit

BUDGET_ROLLOUTS, TIMED_ROLLOUTS = 80, 5
# The peer has arrived at the first of this many generations in a row whose mean is near enough.
STAY = 5
# Where its search starts, and the first deviation: about those of the takes themselves.
LOG_DRAG, LOG_ADDED_MASS, CLOCK = (0.0, 0.3), (np.log(0.1), 0.3), (0.0, 0.06)


def read_take(folder):
    """The truth and the true set-up, and the arguments with which `infer` reads the take."""
    take = json.loads((folder / "take.json").read_text())
    scene = load_scene(folder / "scene.yaml")
    if take["kind"] != "napkin" or scene.fabric.density == "unknown":
        raise SystemExit(f"{folder} is no napkin of stated density. Even-numbered napkins are.")
    sensor = {name: folder / path for name, path in take["sensor"].items()}
    return take, {"recording": folder / take["recording"], "scene": scene, "sensor": sensor}


def time_ours(take, arguments):
    infer(**arguments)  # compiles
    cpu, wall = time.process_time(), time.perf_counter()
    bend = infer(**arguments).summary().set_index("parameter").loc["bend"]
    return {
        "cpu": time.process_time() - cpu,
        "wall": time.perf_counter() - wall,
        "error": abs(np.log(bend["median"] / take["truth"]["bend"])),
        "half_width": np.log(bend.get("95%", np.nan) / bend.get("5%", np.nan)) / 2,
    }


def time_budget():
    """The flex setting, and the CPU seconds of all the rollouts, from the fastest of a few."""
    setting, times = benchmark.fastest_flex_setting(), []
    for _ in range(TIMED_ROLLOUTS):
        start = time.process_time()
        stepping, _ = benchmark_peers.mujoco_flex(27, *setting, benchmark.FRAMES)
        # One includes building the model, and the other any wait for a core.
        times.append(min(time.process_time() - start, stepping))
    return setting, BUDGET_ROLLOUTS * min(times)


class Peer:
    """It has the true camera and, at no cost, our frames, our prior on bend and our likelihood."""

    def __init__(self, take, arguments):
        scene, pose = arguments["scene"], tuple(map(tuple, take["setup"]["world_to_camera"]))
        camera = scene.camera.model_copy(update={"world_to_camera": pose})
        self.scene = scene.model_copy(update={"camera": camera})
        model = fitting(**arguments | {"scene": self.scene}).base
        (ours,), (seen,), (windows,) = model.takes, model.seen, model.windows
        self.times, self.truth = np.asarray(windows.times, float), np.log(take["truth"]["bend"])
        bends = np.log(model.unknown_values(model.prior_positions)["bend"], dtype=float)
        sides = [np.linalg.norm(side) for side in (scene.cloth.down, scene.cloth.across)]
        sizes = [(side, scene.uncertainty.size) for side in sides]
        starts = (bends.mean(), bends.std()), LOG_DRAG, LOG_ADDED_MASS, *sizes, CLOCK
        self.middle, self.deviation = np.transpose(starts)
        self.log_bends = np.log(model.unknowns.ranges["bend"])

        @jax.jit
        def score(meshes):
            squares = (residuals(ours, meshes.transpose(0, 3, 1, 2), seen) ** 2).sum(1)
            return log_likelihood(windows, misfit(ours.sensor, seen, squares, ours.size), ours.size)

        self.score = score

    def unknowns(self, point):
        """The logs of bend, drag and added mass; length and width; the clock."""
        values = self.middle + self.deviation * point
        values[0] = np.clip(values[0], *self.log_bends)
        return values

    def loss(self, point, setting):
        logs, size, clock = np.split(self.unknowns(point), [3, 5])
        known = self.scene.fabric.density, self.scene.pins[0].to[1]
        napkin = flex_napkin.Napkin(*known, *np.exp(logs), *size)
        meshes = flex_napkin.release(napkin, self.times + clock, *setting)
        score = self.score((meshes + self.scene.cloth.corner).astype(np.float32))
        return float(np.nan_to_num(-score, nan=1e9))

    def search(self, setting, seed, tolerance, limit):
        """A row for each generation, until it has arrived, converged or used `limit` seconds."""
        import cma

        self.score(np.zeros((len(self.times), *setting[:2], 3), np.float32)).block_until_ready()
        options = {"seed": seed, "tolx": 0.01, "verbose": -9}
        strategy = cma.CMAEvolutionStrategy(np.zeros(len(self.middle)), 1, options)
        rows, start = [], time.process_time()
        while not strategy.stop() and time.process_time() - start < limit:
            points = strategy.ask()
            losses = [self.loss(point, setting) for point in points]
            strategy.tell(points, losses)
            row = {"cpu": time.process_time() - start, "rollouts": strategy.countevals}
            row |= {"error": self.unknowns(strategy.mean)[0] - self.truth, "loss": min(losses)}
            print(*setting, *(f"{name} {value:.4g}" for name, value in row.items()), flush=True)
            rows.append(row)
            if arrival(pd.DataFrame(rows), tolerance) is not None:
                break
        return pd.DataFrame(rows)


def arrival(run, tolerance):
    """The generation from which the mean stayed within `tolerance`, or None."""
    stayed = np.flatnonzero(run["error"].abs().rolling(STAY).max() <= tolerance)
    return run.iloc[stayed[0] - STAY + 1] if len(stayed) else None


def compared(run, ours):
    """Ratios are of CPU seconds. If the peer did not arrive, they are lower bounds."""
    row = {"cpu": round(run["cpu"].iloc[-1]), "rollouts": run["rollouts"].iloc[-1]}
    row["last error"] = round(run["error"].iloc[-1], 3)
    for name in ("error", "half_width"):
        at, sign = arrival(run, ours[name]), ""
        if at is None:
            # A stay may have begun just after the last generation that was too far.
            far = np.flatnonzero(~(run["error"].abs() <= ours[name]))
            at, sign = run.iloc[max(far, default=0)], "over "
        cost = f"{at['cpu']:.0f} s, {at['rollouts']:.0f} rollouts, {at['cpu'] / ours['cpu']:.2g}x"
        row[f"within our {name}"] = sign + cost
    return row


def grid(text):
    rows, columns = map(int, text.split("x"))
    if rows < 4 or columns < 2:
        raise ValueError(text)
    return rows, columns


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("take", type=Path, help="the folder of one take")
    parser.add_argument("--grids", nargs="+", type=grid, default=[], help="ROWSxCOLUMNS, for flex")
    parser.add_argument("--airs", nargs="+", choices=flex_napkin.AIRS, default=["plate"])
    parser.add_argument("--seeds", type=int, default=1, help="runs of the peer for each setting")
    parser.add_argument("--limit", type=float, default=600, help="CPU seconds for each run")
    chosen = parser.parse_args()
    take, arguments = read_take(chosen.take)

    ours = time_ours(take, arguments)
    print(
        f"infer, warm, on {available_cores()} cores: {ours['cpu']:.1f} CPU s, {ours['wall']:.1f} s"
        f" of waiting. Log bend errs by {ours['error']:.3f}; half its 90% interval is"
        f" {ours['half_width']:.3f}."
    )
    setting, budget = time_budget()
    print(
        f"{BUDGET_ROLLOUTS} flex rollouts at {setting}, from the fastest of {TIMED_ROLLOUTS}:"
        f" {budget:.1f} CPU s. infer takes {ours['cpu'] / budget:.2f} of that.",
        flush=True,
    )

    peer = Peer(take, arguments) if chosen.grids else None
    for (rows, columns), air, seed in product(chosen.grids, chosen.airs, range(chosen.seeds)):
        if not (path := chosen.take / f"peer-{rows}x{columns}-{air}-{seed}.csv").exists():
            # cma takes a seed of 0 to mean the time of day.
            run = peer.search((rows, columns, air), seed + 1, ours["error"], chosen.limit)
            write_table(run, path)
    if runs := sorted(chosen.take.glob("peer-*.csv")):
        table = {path.stem: compared(pd.read_csv(path), ours) for path in runs}
        print(pd.DataFrame(table).T.to_string())


if __name__ == "__main__":
    main()

"""Do the calibrated intervals hold the truth? python coverage.py OUT [CLIPS] [SEED]

Each clip is simulated at 105 x 105 with log-uniform parameters, and gets 5 mm of depth noise and 5%
holes. Its row is saved in OUT as it finishes, so a killed run resumes.
"""

import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator

from woven_jax import infer, simulate
from woven_jax.files.tables import write_table
from woven_jax.reports.figures import save_figure

# Wind comes twice, since only its clips test the wind's interval.
SCENES = ("ramp", "wind", "drape", "rotate", "wind")
RANGES = {"stiffness": (2**-7, 2), "inverse_mass": (0.25, 2), "wind": (1, 6)}
NOISE, HOLES, RESOLUTION = 0.005, 0.05, 135


def one_clip(seed, number):
    random, scene = np.random.default_rng([seed, number]), SCENES[number % len(SCENES)]
    truth = {name: np.exp(random.uniform(*np.log(ends))) for name, ends in RANGES.items()}
    if scene != "wind":
        del truth["wind"]
    depth = simulate(scene, resolution=RESOLUTION, **truth).sampled()
    kept = (depth > 0) & (random.random(depth.shape) > HOLES)
    depth = np.where(kept, depth + random.normal(0, NOISE, depth.shape), 0)

    start = time.process_time()
    result = infer(depth, scene, seed=number)
    draws = result.tree["posterior"].to_dataset()[list(truth)].to_dataframe()
    table = draws.quantile([0.05, 0.5, 0.95]).T.set_axis(["low", "median", "high"], axis=1)
    return (
        table.rename_axis("parameter")
        .reset_index()
        .assign(
            truth=truth.values(),
            scene=scene,
            clip=number,
            matched=result.matched,
            margin=result.matched - result.needed,
            r_hat=max(result.r_hat.values()),
            ess=result.ess,
            observations=result.tree["posterior"].attrs["observations"],
            withheld=bool(result.faults),
            core_seconds=time.process_time() - start,
        )
    )


def scores(rows):
    """A withheld interval counts as a miss."""
    covered = rows["truth"].between(rows["low"], rows["high"]) & ~rows["withheld"]
    r = np.log(rows["truth"]).corr(np.log(rows["median"]))
    span = (rows["high"] / rows["low"]).median()
    return pd.Series({"clips": len(rows), "coverage": covered.mean(), "r": r, "median span": span})


def draw(table):
    figure = Figure(figsize=(10, 3.4), layout="constrained")
    for axes, name in zip(figure.subplots(1, 3), RANGES, strict=True):
        for scene, rows in table[table["parameter"] == name].groupby("scene"):
            bars = rows["median"] - rows["low"], rows["high"] - rows["median"]
            colour = f"C{SCENES.index(scene)}"
            axes.errorbar(rows["truth"], rows["median"], bars, fmt=".", color=colour, label=scene)
        axes.axline((1, 1), (2, 2), color="0.6", linewidth=1)
        axes.set(xscale="log", yscale="log", xlabel="true", title=name.replace("_", " "))
        for axis in (axes.xaxis, axes.yaxis):
            axis.set_major_locator(LogLocator(base=4 if name == "stiffness" else 2))
            axis.set_major_formatter("{x:.2g}")
        axes.minorticks_off()
    figure.axes[0].set_ylabel("median and 90% interval")
    figure.axes[0].legend()
    return figure


def main(out, clips=60, seed=4):
    paths = [Path(out) / f"clip_{seed}_{number}.csv" for number in range(int(clips))]
    for number, path in enumerate(paths):
        if not path.exists():
            write_table(one_clip(int(seed), number), path)
    table = pd.concat(map(pd.read_csv, paths), ignore_index=True)
    for by in (["parameter"], ["parameter", "scene"]):
        print(table.groupby(by).apply(scores, include_groups=False).round(3))
    each = table.groupby("clip").first()
    print(
        each[["matched", "margin", "r_hat", "ess", "observations", "core_seconds"]]
        .describe()
        .round(2)
    )
    print(f"Intervals withheld: {each['withheld'].sum()}")
    save_figure(draw(table), Path(out) / "coverage.png", overwrite=True)


if __name__ == "__main__":
    main(*sys.argv[1:])

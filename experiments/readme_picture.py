"""Draw the README's picture. Usage: readme_picture.py FILE"""

import sys

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import NullFormatter

import woven_jax as woven
from woven_jax.reports.figures import save_figure
from woven_jax.reports.rigid_drawing import draw_paths, draw_view

clip = woven.simulate("wind", stiffness=0.03)
posterior = woven.infer(clip).tree["posterior"]
predictions = woven.predict(per_scenario=2)

figure = Figure(figsize=(11, 2.9), layout="constrained")
film, joint, rigid = figure.subplots(1, 3, width_ratios=[2, 1.1, 1])
frames = list(clip.colour(400))
film.imshow(np.hstack([frames[60], frames[125]]))
film.set(title="A simulated cloth in wind", xticks=[], yticks=[])

joint.scatter(posterior["stiffness"], posterior["inverse_mass"], 5, alpha=0.4, linewidths=0)
joint.plot(clip.truth["stiffness"], clip.truth["inverse_mass"], "r*", markersize=12, label="truth")
joint.set(title="Its posterior, from depth", xlabel="stiffness", ylabel="inverse mass")
joint.set(xscale="log", xlim=(0.002, 2.5), ylim=(0.25, 2))
joint.xaxis.set_minor_formatter(NullFormatter())
joint.legend()

table = predictions.table()
index = (table["p_contact"] - 0.5).abs()[table["scenario"].isin(["drop", "support"])].idxmin()
scene, future = predictions.scenes[index], predictions.futures[index]
draw_view(rigid, scene)
draw_paths(rigid, scene, future.paths, future.contact_frame[: len(future.paths)] >= 0)
rigid.set_title(f"Red touches yellow: {table['p_contact'][index]:.2f}")
save_figure(figure, sys.argv[1], overwrite=True)

"""Takes of the manual's napkin, clamped at one edge and let fall, from an independent plate.

python experiments/sloppy/napkins.py OUT COUNT SEED
"""

from dataclasses import asdict

import numpy as np
import plate
import shapes
import takes

SIDE = 0.3
CLAMPED = 0.1  # of the length
CORNER = np.array([-0.15, 1.0, 0.0])


def random_plate(rng, width, length):
    return plate.Plate(
        length=(1 - CLAMPED) * length,
        bend=takes.log_uniform(rng, 4e-6, 2e-4),
        density=round(takes.log_uniform(rng, 0.07, 0.3), 3),
        retardation=takes.log_uniform(rng, 0.002, 0.01),
        added_mass=takes.log_uniform(rng, 0.17, 0.5) * plate.AIR_DENSITY * np.sqrt(width * length),
        normal_force=takes.log_uniform(rng, 0.6, 1.7),
        linear_drag=takes.log_uniform(rng, 0.005, 0.03),
    )


def sweep(profiles, width, clamped_length):
    """The whole napkin (frame, row, column, 3), from its free part's side views."""
    profiles = profiles + np.array([clamped_length, 0])
    profiles = np.pad(profiles, [(0, 0), (1, 0), (0, 0)])
    outward, up = profiles[..., :1], profiles[..., 1:]
    return CORNER + np.stack(np.broadcast_arrays(np.array([0, width]), up, outward), axis=-1)


def make_take(rng, number):
    size_error = rng.uniform(-1, 1, 2) * takes.SIZE_ERROR
    width, length = SIDE + size_error
    napkin = random_plate(rng, width, length)
    times = takes.frame_times(rng)
    written_camera, camera, camera_errors = takes.place_camera(
        rng,
        target=np.array([0, 0.88, 0.1]),
        distance=rng.uniform(0.75, 1.0),
        azimuth=rng.choice([-1, 1]) * rng.uniform(25, 70),
        elevation=rng.uniform(10, 35),
    )
    table = shapes.box([1.2, 0.04, 0.8], [0, rng.uniform(0.55, 0.66), 0.1])
    bar = shapes.box([0.4, 0.012, 0.04], [0, CORNER[1], CLAMPED * length - 0.02])
    scene = {
        "name": "napkin",
        "frame_rate": takes.FRAME_RATE,
        "cloth": {"corner": CORNER, "across": [SIDE, 0, 0], "down": [0, 0, SIDE]},
        "fabric": {"bend": "unknown", "density": "unknown" if number % 2 else napkin.density},
        "pins": [{"at": [0, 0], "to": [1, CLAMPED]}],
        "camera": written_camera,
    }
    setup = {"size_error": size_error, "start": times[0], "plate": asdict(napkin)}
    return takes.Take(
        kind="napkin",
        scene=scene,
        truth={"bend": napkin.bend, "density": napkin.density},
        setup=setup | camera_errors,
        camera=camera,
        cloth=sweep(plate.release(napkin, times), width, CLAMPED * length),
        furniture=np.concatenate([table, bar]),
    )


if __name__ == "__main__":
    takes.main(make_take, __doc__)

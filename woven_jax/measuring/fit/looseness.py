"""How far a fit can be trusted, given how far it lies from its recordings.

A close fit leaves mostly the sensor's noise, which is independent from point to point. A loose one
of a real fabric leaves what the simulator lacks, which is much the same in every view.
"""

import math

import numpy as np

from woven_jax.cloth.sheet import by_direction
from woven_jax.inference.gauss_newton import Point
from woven_jax.measuring.fit.least_squares import Residuals
from woven_jax.measuring.fit.resolution import needs
from woven_jax.measuring.takes.set_up import meets_props
from woven_jax.worlds.cloth_material import material_of

# Distances are shares of the cloth's size.
_DISTANCES, _POWERS = (0.007, 0.012, 0.02, 0.03), (4, 1, 0.5, 0.25)
# A coarse cloth catches on props and creases over them, in ways that one finer grid does not show.
_CONTACT_BLUR = 0.1


def looseness(exact: Residuals, point: Point) -> tuple[float, dict[str, float]]:
    """The power on the likelihood, and further deviations for the logs of some quantities."""
    model, simulations = exact.model, point.simulations
    fits = [exact.look(*one).misfit for one in enumerate(simulations)]
    distances = np.sqrt([fit.loss[:, 0].sum() / fit.total[:, 0].sum() for fit in fits])
    power = float(np.interp(distances.max(), _DISTANCES, _POWERS))
    if not model.scenes[0].fabric:
        return max(power, 1), {}

    # An effect that is smaller than the misfit may be standing in for anything.
    closest = int(distances.argmin())
    take, logs = model.takes[closest], simulations[closest].conditions.logs
    size = model.scenes[closest].cloth.size
    misfit, (bending_length, weight, _) = size * distances[closest], needs(take, logs)
    material = material_of({name: np.exp(log) for name, log in logs.items()}, take.stage.finish)
    moduli = {
        "stretch": min(by_direction(material.stretch, material.stretch_ratio)),
        "shear": material.shear,
    }
    # Over a modulus, this is how far the cloth's own weight deforms it.
    load = weight * size**2
    blurs = {name: float(np.clip(misfit * one / load - 0.1, 0, 2)) for name, one in moduli.items()}
    blurs["bend"] = float(np.clip(3 * (misfit / bending_length) ** 2 - 0.1, 0, 3))
    if any(map(meets_props, model.scenes)):
        blurs["bend"] = math.hypot(blurs["bend"], _CONTACT_BLUR)
    return power, blurs

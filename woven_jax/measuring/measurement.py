"""What recordings say of a fabric: its posterior, and whether to trust it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path

import numpy as np
import pandas as pd
import xarray as xr
from jaxtyping import Float
from numpyro.diagnostics import gelman_rubin
from tqdm import tqdm

from woven_jax.cloth.scene import Scene
from woven_jax.inference.arviz_output import MIN_ESS_FOR_INTERVAL, tempered_tree
from woven_jax.inference.gaussian import StartingFrom
from woven_jax.inference.tempered import Run, rehearse
from woven_jax.measuring.checks.agreement import Agreement, agreements
from woven_jax.measuring.checks.causes import causes
from woven_jax.measuring.checks.verdicts import verdicts
from woven_jax.measuring.fit.approximation import approximate
from woven_jax.measuring.fit.sampling import multiplied, sample
from woven_jax.measuring.fit.search import find_mode
from woven_jax.measuring.fitting import Fitting, replay
from woven_jax.measuring.model import Model
from woven_jax.measuring.quantities import set_up_draws, unit_of, with_derived
from woven_jax.parallel import side_by_side
from woven_jax.reports.fit import Fit
from woven_jax.reports.html import table_html
from woven_jax.reports.measurement import write_measurement_report
from woven_jax.store.output import save_tree

# Pooling the runs allows for their disagreement, up to this much.
MAX_R_HAT = 1.3
_SHARPNESS = 1, 1 / 3, 1 / 9
# A fit this far short of explaining a take is not worth sampling sharply.
_HOPELESS, _BLUNTEST = 0.15, 1 / 30
_PREDICTIVE_DRAWS = 5
_STEPS_BEFORE_SAMPLING = 5


@dataclass(frozen=True)
class Measurement:
    fitting: Fitting
    model: Model  # on its final grids, with their error allowed for
    runs: list[Run]
    fits: list[Agreement]  # one for each take
    seed: int

    @property
    def scene(self) -> Scene:
        """Of the first take."""
        return self.fitting.scene

    @cached_property
    def tree(self) -> xr.DataTree:
        """The posterior, the prior, the samplers' records and the set-up, as ArviZ reads them."""
        posterior = {name: one.reshape(len(self.runs), -1) for name, one in self._draws.items()}
        prior = {name: one[None] for name, one in self._prior_draws.items()}
        tree = tempered_tree(
            self.runs, *(with_derived(self.model, one) for one in (posterior, prior))
        )
        for name, variable in tree["posterior"].data_vars.items():
            variable.attrs["units"] = unit_of(str(name))
        tree["posterior"].attrs.update(
            scenes=", ".join(scene.name for scene in self.model.scenes),
            inference="calibrated",
            unknowns=" ".join(self.fitting.unknowns),
            pooled_ess=self.ess,
            observations=sum(float(one.observations.sum()) for one in self.model.windows),
            matched=self.matched,
            rms=self.rms,
            faults=" ".join(self.faults),
        )
        tree.attrs["faults"] = tree["posterior"].attrs["faults"]
        tree["set_up"] = set_up_draws(self.model, self._particles, len(self.runs))
        return tree

    @property
    def ess(self) -> float:
        return float(sum(run.ess for run in self.runs))

    @cached_property
    def r_hat(self) -> dict[str, float]:
        """Agreement between the independent runs, on the log scale; empty if there is only one."""
        draws = self._draws if len(self.runs) > 1 else {}
        return {
            name: float(gelman_rubin(np.log(values, dtype=float).reshape(len(self.runs), -1)))
            for name, values in draws.items()
        }

    @property
    def matched(self) -> float:
        """The share of the cloth that the best simulation gets close, in the worst take."""
        return self._worst.matched

    @property
    def needed(self) -> float:
        """What `matched` must reach: less for a cloth so chaotic that the draws part company."""
        return self._worst.needed

    @property
    def rms(self) -> float:
        """From what was seen to the best simulation, in metres, with outliers discounted."""
        return float(np.sqrt(np.mean([np.mean(fit.distances[0] ** 2) for fit in self.fits])))

    @property
    def explained(self) -> bool:
        return not self._causes

    @property
    def faults(self) -> list[str]:
        """Reasons why no interval is given."""
        more = "Raise inference.particles."
        found = {
            f"The runs disagree. {more}": max(self.r_hat.values(), default=1) > MAX_R_HAT,
            f"The particles collapsed. {more}": self.ess < 2 * MIN_ESS_FOR_INTERVAL,
        }
        return self._causes or [fault for fault, present in found.items() if present]

    def summary(self) -> pd.DataFrame:
        """The median and 90% interval of each unknown, then of what follows from them."""
        draws = self.tree["posterior"].to_dataset().to_dataframe().astype(float)
        table = pd.DataFrame({"median": draws.median()})
        if not self.faults:
            table["5%"], table["95%"] = draws.quantile(0.05), draws.quantile(0.95)
        table["unit"] = [unit_of(name) for name in table.index]
        said = verdicts(self._draws, self._prior_draws, self.fitting.ranges, self.model.scenes)
        table["verdict"] = [
            "unreliable" if self.faults else said.get(name, "derived") for name in table.index
        ]
        return table.rename_axis("parameter").reset_index()

    def cloth(self, times: Sequence[float], take: int = 0) -> Float[np.ndarray, "time row col 3"]:
        """The best simulation at these times of the recording, where its sensor saw the cloth."""
        return replay(self.model, take, self.fits[take].conditions, np.asarray(times, float))[0]

    def _repr_html_(self) -> str:
        return table_html(self.summary(), self.faults)

    def save(self, path: Path | str, overwrite: bool = False) -> None:
        save_tree(self.tree, path, overwrite)

    def save_report(
        self, path: Path | str, truth: Mapping[str, float] | None = None, overwrite: bool = False
    ) -> None:
        """`truth`, if the caller knows it, is only drawn."""
        fits = [
            Fit(views.times, views.points, views.sensor, views.camera, views.depth, *fit[1:])
            for views, fit in zip(self.model.views, self.fits, strict=True)
        ]
        write_measurement_report(
            path, self.tree, self.summary(), self.r_hat, fits, truth or {}, overwrite
        )

    @property
    def _worst(self) -> Agreement:
        return min(self.fits, key=lambda fit: fit.matched - fit.needed)

    @cached_property
    def _causes(self) -> list[str]:
        return [cause for one in enumerate(self.fits) for cause in causes(self.model, *one)]

    @property
    def _particles(self) -> np.ndarray:
        return np.concatenate([run.particles.position for run in self.runs])

    @cached_property
    def _draws(self) -> dict[str, np.ndarray]:
        """With the runs end to end."""
        return self.model.unknown_values(multiplied(self.model, self._particles, self.seed))

    @cached_property
    def _prior_draws(self) -> dict[str, np.ndarray]:
        return self.model.unknown_values(self.model.prior_positions)


def measure(
    fit: Fitting, seed: int = 0, workers: int | None = None, progress: bool = False
) -> Measurement:
    """If the runs cannot be trusted, try again with a blunter likelihood and wider intervals.

    Chaos leaves chance peaks in a sharp one, and more particles would only find more of them.
    """
    steps, shape = _STEPS_BEFORE_SAMPLING + fit.base.settings.chains, "{l_bar}{bar}| {elapsed}"
    hidden = None if progress else True
    with tqdm(None, "Fitting", steps, False, disable=hidden, bar_format=shape) as bar:
        mode = find_mode(fit.base, seed, workers, bar.update)
        alike = StartingFrom(mode.model.prior, mode.model.problem)
        jobs = partial(approximate, mode, seed, workers), partial(rehearse, alike)
        near, _ = side_by_side(workers, *jobs)
        bar.update()
        at_mode = agreements(near.model, np.array([near.mode] * 2), workers)
        hopeless = any(one.matched < min(one.needed, 0.5) - _HOPELESS for one in at_mode)
        for power in [_BLUNTEST] if hopeless else _SHARPNESS:
            blunter = near.blunted(power)
            runs = sample(blunter.model, blunter.guess(), seed, workers, bar.update)
            positions = np.array([near.mode, *([] if hopeless else _some_particles(runs))])
            fits = agreements(blunter.model, positions, workers)
            result = Measurement(fit, blunter.model, runs, fits, seed)
            if not (result.faults and result.explained):
                break
            bar.total += len(runs)
    return result


def _some_particles(runs: list[Run]) -> np.ndarray:
    positions = np.concatenate([run.particles.position for run in runs])
    return positions[np.linspace(0, len(positions) - 1, _PREDICTIVE_DRAWS).astype(int)]

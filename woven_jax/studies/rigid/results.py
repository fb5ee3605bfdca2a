"""What the study found, as tables, figures and a report."""

from dataclasses import dataclass
from pathlib import Path

import pandas as pd
from matplotlib.figure import Figure

from woven_jax.files.tables import write_table
from woven_jax.reports.figures import save_figures
from woven_jax.reports.html import table_html
from woven_jax.reports.studies import rigid as figures
from woven_jax.reports.studies.rigid_labels import ALL_BUT_ONE, MEAN, PUBLISHED, SHUFFLED, family
from woven_jax.reports.studies.rigid_report import write_rigid_study_report
from woven_jax.studies.rigid.calibration import Calibration
from woven_jax.studies.rigid.plan import Plan
from woven_jax.studies.rigid.statistics.summary import Answers
from woven_jax.studies.rigid.statistics.whether import undecided
from woven_jax.studies.rigid.trials import Trials

_MAIN_MEASURES = (
    "proportion_correct",
    "accuracy",
    "r",
    "rmse",
    "grid_metres_to_truth",
    "grid_distance_to_people",
)


@dataclass(frozen=True, repr=False)
class Replication:
    plan: Plan
    trials: Trials
    calibration: Calibration | None  # None without people's answers
    answers: Answers
    distances: pd.DataFrame
    summary: pd.DataFrame
    held_out: pd.DataFrame | None  # as `summary`, for the rivals on generated trials
    notes: list[str]

    def headline(self) -> pd.DataFrame:
        """The main measures on the test trials, averaged over scenarios."""
        means = self.summary[self.summary["scenario"] == MEAN]
        wide = means.pivot(index="observer", columns="measure", values="value")
        names = means["observer"].unique()
        run_here = [n for n in names if not n.startswith(PUBLISHED) and not n.endswith(SHUFFLED)]
        table = wide.loc[run_here].filter(_MAIN_MEASURES).rename_axis(columns=None)
        if "r" in table:
            chance = means[means["measure"] == "r"].set_index("observer")["chance"]
            table.insert(table.columns.get_loc("r") + 1, "chance_r", chance)
        return table.reset_index()

    def reasons(self) -> list[str]:
        """Why some figures have no interval."""
        tables = [table for table in (self.summary, self.held_out) if table is not None]
        rows = pd.concat(tables).query("scenario != @MEAN and low.isna()")
        reasons = rows["note"].str.extract("No interval: (.*)", expand=False)
        return list(reasons.str.removesuffix(".").unique())

    def figures(self) -> dict[str, Figure]:
        """Figs. 3 to 5. Of the scene features, only Fig. 4 shows each one alone."""
        alone = {f"scene_{kind}" for kind in self.plan.study.scene_features if kind != "combined"}
        observers = [*self.answers.p_yes, *self.answers.points, "chance"]
        shown = [n for n in dict.fromkeys(observers) if n == family(n) and n not in alone]
        shown.insert(shown.index("engine") + 1, "engine" + ALL_BUT_ONE)
        scenes, points, grid = self.trials.scenes, self.answers.points, self.plan.study.grid
        unsure = undecided(self.answers.p_yes)
        return {
            "fig3": figures.by_scenario(self.summary, shown, unsure),
            "fig4": figures.by_observer(self.summary, unsure),
            "fig5": figures.where_examples(scenes, points, self.distances, shown, grid),
        }

    def save(self, folder: Path | str, overwrite: bool = False) -> None:
        folder = Path(folder)
        choices = self.trials.table[["scenario", "fit"]].join(self.answers.p_yes)
        write_table(choices.reset_index(), folder / "choices.csv", overwrite)
        write_table(self.distances, folder / "where.csv", overwrite)
        write_table(self.summary, folder / "summary.csv", overwrite)
        if self.held_out is not None:
            write_table(self.held_out, folder / "held_out.csv", overwrite)
        if self.calibration:
            self.calibration.save(folder, overwrite)
        images = save_figures(self.figures(), folder, overwrite)
        unsure = undecided(self.answers.p_yes)
        write_rigid_study_report(folder / "report.html", self, unsure, images, overwrite)

    def _repr_html_(self) -> str:
        return table_html(self.headline(), self.notes)

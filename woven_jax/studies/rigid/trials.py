"""The study's trials: Physion's with people's answers, or generated ones without."""

import hashlib
from collections.abc import Iterator, Sequence
from itertools import product
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from woven_jax.errors import InputError
from woven_jax.files.physion import trials as physion
from woven_jax.files.physion.results import (
    AGAIN,
    COUNTS_PATTERN,
    is_ledge,
    read_outcomes,
    read_people,
)
from woven_jax.files.scenes.rigid import read_scenes
from woven_jax.paths import data_root
from woven_jax.rigid.design import Trial, generate_each
from woven_jax.rigid.scenarios import SCENARIOS
from woven_jax.rigid.scene import Scene
from woven_jax.store.cache import cached_each, source_digest
from woven_jax.studies.rigid.plan import Plan


class Trials(NamedTuple):
    scenes: dict[str, Scene]
    # By trial: `scenario`, `contact`, `fit`; and `people` and `p_yes` if there are answers.
    table: pd.DataFrame
    generated: bool = False

    @property
    def test(self) -> pd.DataFrame:
        return self.table[~self.table["fit"]]

    @property
    def has_people(self) -> bool:
        return "p_yes" in self.table


def study_trials(data: Path | str | None, plan: Plan) -> Trials:
    if plan.study.generated:
        if data is not None:
            raise InputError("data has no effect with study.generated=true. Leave one of them out.")
        return generated_trials(plan)
    if trials := physion_trials(data, plan):
        return trials
    raise InputError(
        f"{physion_folder(data)} holds no Physion trials. Run `woven download study=rigid`, or "
        "check data=. To run generated trials, which nobody has answered, set "
        "study.generated=true in place of data=."
    )


def physion_folder(data: Path | str | None) -> Path:
    """`physion` within a data folder, or the folder itself if it is Physion's."""
    folder = data_root(data)
    if data is not None and not folder.exists():
        raise InputError(f"There is no data folder {folder}. Check data=.")
    return folder / "physion" if data is None or (folder / "physion").is_dir() else folder


def physion_trials(data: Path | str | None, plan: Plan) -> Trials | None:
    """Those that people saw; None if `data` lacks Physion."""
    folder = physion.unpacked(physion_folder(data))
    if not physion.find_logs(folder) and not any(folder.rglob(COUNTS_PATTERN)):
        return None
    outcomes, people = read_outcomes(folder), read_people(folder)
    if len(lost := people.index.difference(outcomes.index)):
        raise InputError(
            f"{folder} lacks {len(lost)} of the {len(people)} trials that people answered, such as "
            f"{lost[0]}. {AGAIN}"
        )
    answers = outcomes.to_frame().join(people, how="inner")
    if not plan.study.ledge_trials:
        answers = answers[~is_ledge(answers.index)]
    return _assembled(read_scenes(folder), answers, plan)


def layout(scene: Scene) -> str:
    """The same for trials that differ only in camera, room, scenery or the time of the push."""
    objects = [item for item in scene.objects if not item.kinematic or item.name == scene.zone]
    pushes = [(push.object, push.impulse, push.point) for push in scene.pushes]
    return hashlib.sha256(repr((objects, pushes)).encode()).hexdigest()


def fit_split(scenes: Sequence[Scene], share: float, seed: int) -> np.ndarray:
    """Which trials are for fitting: `share` of each scenario's, never parting a layout."""
    table = pd.DataFrame([(s.scenario, layout(s)) for s in scenes], columns=["scenario", "layout"])
    rng, chosen = np.random.default_rng(seed), set()
    for _, trials in table.groupby("scenario"):
        sizes = trials.groupby("layout").size()
        sizes = sizes.iloc[rng.permutation(len(sizes))]
        chosen.update(sizes.index[sizes.cumsum() - sizes < share * len(trials)])
    return table["layout"].isin(chosen).to_numpy()


def generated_trials(plan: Plan) -> Trials:
    made = designed(list(product(SCENARIOS, range(plan.size.generated))), plan.seed, plan)
    contact = pd.Series({trial.scene.name: trial.contact for trial in made}, name="contact")
    trials = _assembled([trial.scene for trial in made], contact.to_frame(), plan)
    return trials._replace(generated=True)


def designed(jobs: Sequence[tuple[str, int]], seed: int, plan: Plan) -> list[Trial]:
    """The generated trial of each scenario and number."""
    code = source_digest("rigid/design.py")
    keys = [[code, plan.physics.model_dump(), seed, job] for job in jobs]

    def design(missing: list[int]) -> Iterator[dict[str, Any]]:
        wanted, label = [jobs[index] for index in missing], plan.label("Designing trials")
        for scene, point in generate_each(wanted, plan.physics, seed, plan.workers, label):
            yield {"scene": scene.model_dump_json(), **({} if point is None else {"point": point})}

    return [
        Trial(Scene.model_validate_json(str(arrays["scene"])), arrays.get("point"))
        for arrays in cached_each("rigid-trials", keys, design)
    ]


def _assembled(scenes: list[Scene], answers: pd.DataFrame, plan: Plan) -> Trials:
    scenario = pd.Series({scene.name: scene.scenario for scene in scenes}, name="scenario")
    table = scenario.to_frame().join(answers, how="inner").sort_index().rename_axis("trial")
    if plan.size.trials is not None:
        shuffled = table.sample(frac=1, random_state=plan.seed)
        table = shuffled.groupby("scenario").head(plan.size.trials).sort_index()
    kept = {scene.name: scene for scene in scenes if scene.name in table.index}
    fit = fit_split([kept[name] for name in table.index], plan.study.fit_share, plan.seed)
    return Trials(kept, table.assign(fit=fit))

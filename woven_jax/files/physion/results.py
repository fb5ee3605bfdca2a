"""What happened in Physion's trials, and what people said. Only studies read these."""

from pathlib import Path

import numpy as np
import pandas as pd

from woven_jax.errors import InputError
from woven_jax.files.physion import trials
from woven_jax.files.tables import read_table

LABELS_NAME = "stimulus_names_and_labels.csv"
COUNTS_PATTERN = "human_accuracy-*.csv"
# Trials that the authors left out of their analysis have only proportions, of this many people.
_PEOPLE_BEFORE_EXCLUSION = 100
AGAIN = "Run `woven download study=rigid` to restore what is missing."


def is_ledge(trials: pd.Index) -> np.ndarray:
    """Physion's authors left these roll trials out of every published score."""
    return np.asarray(trials.str.contains("_ledge_"), bool)


def read_outcomes(folder: Path) -> pd.Series:
    """Whether the target touched the zone in Unity, by trial."""
    outcomes = {}
    for log in trials.find_logs(folder):
        for trial in trials.read_metadata(log):
            name, contact = trial["stimulus_name"], trial.get("does_target_contact_zone")
            if not isinstance(contact, bool):
                raise InputError(
                    f"Trial {name} in {log.with_name(trials.METADATA_NAME)}: "
                    "does_target_contact_zone must be true or false."
                )
            outcomes[name] = contact
    return pd.Series(outcomes, name="contact", dtype=bool)


def read_people(folder: Path) -> pd.DataFrame:
    """`people` and `p_yes` by trial, for the rigid scenarios."""
    labels = next(folder.rglob(LABELS_NAME), None)
    if labels is None:
        raise InputError(
            f"People's answers are missing from {folder}, which has no {LABELS_NAME}. "
            "Run `woven download study=rigid` to finish it."
        )
    table = read_table(labels, ["stim_id", "label"], ["correct"]).set_index("stim_id")
    table["people"] = float(_PEOPLE_BEFORE_EXCLUSION)
    counted = set()
    for path in sorted(folder.rglob(COUNTS_PATTERN)):
        counts = read_table(path, ["stim_id"], ["correct", "c"]).set_index("stim_id")
        if len(lost := counts.index.difference(table.index)):
            raise InputError(
                f"{labels} lacks {len(lost)} trials of {path.name}, such as {lost[0]}. {AGAIN}"
            )
        table.update(counts[~counts.index.duplicated()].rename(columns={"c": "people"}))
        counted.update(counts.index)
    if "scenario" in table:
        table = table[table["scenario"].str.lower() != "drape"]
    lost = table.index[~table.index.isin(counted) & ~is_ledge(table.index)]
    if counted and len(lost):
        raise InputError(
            f"No {COUNTS_PATTERN} in {folder} counts the answers to {len(lost)} trials, such as "
            f"{lost[0]}. {AGAIN}"
        )
    contact = table["label"].str.lower() == "true"
    p_yes = np.where(contact, table["correct"], 1 - table["correct"])
    return pd.DataFrame({"people": table["people"].astype(int), "p_yes": p_yes})

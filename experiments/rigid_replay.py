"""How often a noise-free replay agrees with Unity.

Usage: rigid_replay.py PHYSION_FOLDER [WORKERS]
"""

import sys
from pathlib import Path

from woven_jax.files.physion.results import read_outcomes
from woven_jax.files.physion.trials import unpacked
from woven_jax.prediction import predict


def agreement(folder, workers=None):
    table = predict(folder, noise="none", rollouts=1, workers=workers).table().set_index("trial")
    contact = read_outcomes(unpacked(Path(folder)))
    table["agrees"] = table["p_contact"] == contact[table.index]
    return table.groupby("scenario").agg(
        trials=("agrees", "size"), agrees=("agrees", "mean"), diverged=("diverged", "sum")
    )


if __name__ == "__main__":
    result = agreement(sys.argv[1], *map(int, sys.argv[2:]))
    print(result.round(3), f"\nMean over scenarios: {result['agrees'].mean():.3f}")

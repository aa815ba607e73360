"""Writes the saved study of the present record format: ``python -m tests.optuna.storage.save_study``.

Run it only for a new format. The files of released formats stay as they are.
"""

from pathlib import Path

import optuna

from swarmsamplers.core.records import FORMAT
from swarmsamplers.optuna import SAMPLERS
from tests.optuna.storage.storages import Address

SAVED = Path(__file__).with_name(f"saved_format_{FORMAT}.log")
TRIALS = {"hho": 20, "pso": 6}
OPTIONS = {"seed": 0, "population_size": 3, "variant": "unguided"}


def objective(trial):
    rate, depth = trial.suggest_float("rate", 1e-3, 1, log=True), trial.suggest_int("depth", 1, 9)
    return abs(rate - 0.1) + abs(depth - 4)


if __name__ == "__main__":
    SAVED.unlink(missing_ok=True)
    storage = Address("journal", str(SAVED)).open()
    for name, trials in TRIALS.items():
        study = optuna.create_study(storage=storage, study_name=name, sampler=SAMPLERS[name](**OPTIONS))
        study.optimize(objective, trials)

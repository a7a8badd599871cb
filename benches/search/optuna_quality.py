"""Optuna's side of the quality table. It takes minutes and is seeded, so its results are kept in a file.

Run this script to write the file again.
"""

import json
from pathlib import Path

import optuna
from functions import FUNCTIONS

TRIALS = 100
SEEDS = 30
RESULTS = Path(__file__).with_suffix(".json")


def best_value(function: str, seed: int) -> float:
    study = optuna.create_study(sampler=optuna.samplers.TPESampler(seed=seed))
    study.optimize(FUNCTIONS[function], n_trials=TRIALS)
    return float(study.best_value)


def measure() -> dict[str, list[float]]:
    optuna.logging.set_verbosity(optuna.logging.WARNING)
    return {name: [float(f"{best_value(name, seed):.9g}") for seed in range(SEEDS)] for name in FUNCTIONS}


def setting() -> dict[str, object]:
    return {"optuna": optuna.__version__, "trials": TRIALS, "seeds": SEEDS, "functions": list(FUNCTIONS)}


def best_values() -> dict[str, list[float]]:
    """Each function's best value by seed: from the file, unless that was made with another setting."""
    kept = json.loads(RESULTS.read_text())
    return {name: kept[name] for name in FUNCTIONS} if kept["setting"] == setting() else measure()


if __name__ == "__main__":
    entries = {"setting": setting(), **measure()}
    RESULTS.write_text(
        "{\n" + ",\n".join(f'  "{key}": {json.dumps(value)}' for key, value in entries.items()) + "\n}\n"
    )

"""What a study scores, whoever samples it. Run it to record what is missing of Optuna's scores in `optuna.json`."""

import json
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import optuna
from functions import FRONTS, FUNCTIONS
from optuna._hypervolume import compute_hypervolume
from optuna.trial import BaseTrial
from threadpoolctl import threadpool_limits
from training import TRAININGS

Objective = Callable[[BaseTrial], Any]
#: From a sampler's name, a seed, an objective, its number of values and a number of trials to each trial's values.
Search = Callable[[str, int, Objective, int, int], list[list[float]]]

BUDGETS = [50, 100]
FRONT_BUDGET = 200
SEEDS = {**dict.fromkeys([*FUNCTIONS, *FRONTS], 20), **dict.fromkeys(TRAININGS, 10)}
RECORD = Path(__file__).with_name("optuna.json")
SAMPLERS = {"tpe": optuna.samplers.TPESampler, "gp": optuna.samplers.GPSampler, "nsga2": optuna.samplers.NSGAIISampler}


def score(search: Search, sampler: str, name: str, seed: int) -> list[float]:
    """The lowest value within each of the budgets, or the hypervolume. Nine digits, so that a tie stays one."""
    with threadpool_limits(1):
        if name in FRONTS:
            objective, reference = FRONTS[name]
            values = np.array(search(sampler, seed, objective, len(reference), FRONT_BUDGET))
            inside = values[(values < reference).all(axis=1)]
            scores = [compute_hypervolume(inside, np.array(reference)) if len(inside) else 0.0]
        else:
            trials = search(sampler, seed, (FUNCTIONS | TRAININGS)[name], 1, BUDGETS[-1])
            scores = [min(trials[:budget])[0] for budget in BUDGETS]
    return [float(f"{value:.9g}") for value in scores]


def by_optuna(sampler: str, seed: int, objective: Objective, values: int, trials: int) -> list[list[float]]:
    study = optuna.create_study(sampler=SAMPLERS[sampler](seed=seed), directions=["minimize"] * values)
    study.optimize(objective, n_trials=trials)
    return [trial.values for trial in study.trials]


def cases() -> Iterator[tuple[str, str]]:
    for sampler, names in [("tpe", [*SEEDS]), ("nsga2", [*FRONTS]), ("gp", [*FUNCTIONS, *TRAININGS])]:
        yield from ((sampler, name) for name in names)


def optuna_scores() -> dict[str, list[list[float]]]:
    """By `SAMPLER NAME`, for each seed. Its Gaussian process takes most of an hour, so they are kept in a file."""
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    known: dict[str, list[list[float]]] = json.loads(RECORD.read_text()) if RECORD.exists() else {}
    for sampler, name in cases():
        if f"{sampler} {name}" not in known:
            known[f"{sampler} {name}"] = [score(by_optuna, sampler, name, seed) for seed in range(SEEDS[name])]
            RECORD.write_text(
                "{\n" + ",\n".join(f"{json.dumps(key)}: {json.dumps(known[key])}" for key in known) + "\n}\n"
            )
    return known


if __name__ == "__main__":
    optuna_scores()

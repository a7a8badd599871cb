"""Checks that Optuna, optuna-dashboard and gradkiln-search can each go on from the other's study.

cargo build --release -p gradkiln-search --features postgres --example peer
python benches/search/interop.py target/release/examples/peer
"""

import json
import math
import sys
import tempfile
from collections.abc import Callable, Iterable
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any
from wsgiref.util import setup_testing_defaults

import optuna
import optuna_dashboard
from cluster import postgres_cluster
from functions import FUNCTIONS
from optuna.trial import TrialState
from peer import optimize

STATES = {"Complete": TrialState.COMPLETE, "Pruned": TrialState.PRUNED, "Waiting": TrialState.WAITING}
ENQUEUED: dict[str, dict[str, Any]] = {
    "mixed": {"activation": "gelu", "norm": True, "depth": 5, "dropout": 0.15, "rate": 0.001},
    "conditional": {"model": "forest", "depth": 12},
}
TRIALS_A_TURN = 15


def check(holds: bool, claim: str) -> None:
    if not holds:
        raise AssertionError(f"not so: {claim}")


def objective_of(function: str, side: str) -> Callable[[Any], float]:
    def objective(trial: Any) -> float:
        value = FUNCTIONS[function](trial)
        trial.set_user_attr("by", side)
        for step, report in enumerate([value + 1, math.nan, math.inf, value], start=1):
            trial.report(report, step)
            if step == 1 and trial.should_prune():
                raise optuna.TrialPruned
        return value

    return objective


def optuna_turn(address: str, name: str, function: str) -> None:
    """Adds trials, and leaves one in the queue."""
    sampler = optuna.samplers.TPESampler(seed=0)
    study = optuna.create_study(storage=address, study_name=name, sampler=sampler, load_if_exists=True)
    study.optimize(objective_of(function, "optuna"), n_trials=TRIALS_A_TURN)
    study.enqueue_trial(ENQUEUED[function])


def check_same_trials(ours: list[dict[str, Any]], study: optuna.Study, function: str) -> None:
    def as_text(reports: Iterable[tuple[Any, Any]]) -> dict[int, str]:
        return {int(step): repr(float(value)) for step, value in reports}

    for number, (our, their) in enumerate(zip(ours, study.trials, strict=True)):
        seen_by_us = number, STATES[our["state"]], our["values"], our["params"], our["attrs"]
        seen_by_them = their.number, their.state, their.values or [], their.params, their.user_attrs
        check(seen_by_us == seen_by_them, f"{seen_by_us} equals {seen_by_them}")
        check(as_text(our["reports"].items()) == as_text(their.intermediate_values.items()), "the reports agree")
        check(their.system_attrs.get("fixed_params", {}).items() <= their.params.items(), "the queue is honoured")
        for moment in (their.datetime_start, their.datetime_complete):
            check(moment is not None and abs(datetime.now() - moment) < timedelta(minutes=10), f"{moment} is recent")
        if their.state == TrialState.COMPLETE:
            value = FUNCTIONS[function](optuna.trial.FixedTrial(their.params))
            check(math.isclose(value, our["values"][0], abs_tol=1e-12), f"trial {number}'s parameters give its value")


def dashboard_get(app: Any, path: str) -> Any:
    """Calls the dashboard's own web application, with no socket in between."""
    environ: dict[str, Any] = {"PATH_INFO": path}
    setup_testing_defaults(environ)
    statuses: list[str] = []
    body = b"".join(app(environ, lambda status, *_: statuses.append(status)))
    check(statuses == ["200 OK"], f"the dashboard answers {path}: {statuses}, {body[:200]!r}")
    return json.loads(body)


def check_dashboard(address: str, study: optuna.Study) -> None:
    app = optuna_dashboard.wsgi(optuna.storages.RDBStorage(address))
    summaries = dashboard_get(app, "/api/studies")["study_summaries"]
    study_id = next(summary["study_id"] for summary in summaries if summary["study_name"] == study.study_name)
    detail = dashboard_get(app, f"/api/studies/{study_id}")
    check(len(detail["trials"]) == len(study.trials), "the dashboard lists every trial")
    shown = {trial["number"] for trial in detail["best_trials"]}
    # Its front takes no account of constraints.
    broken = {trial.number for trial in study.trials if any(excess > 0 for excess in trial.constraints.values())}
    best = {trial.number for trial in study.best_trials}
    check(bool(shown) and shown <= best | broken, "the dashboard finds the best trials")


def take_turns(binary: Path, address: str, we_start: bool) -> int:
    """Lets the two sides add trials by turns, and returns how many they then agree on."""
    agreed = 0
    for function in ENQUEUED:
        for turn in range(0 if we_start else 1, 5):
            if turn % 2 == 1:
                optuna_turn(address, function, function)
                continue
            total = TRIALS_A_TURN * (turn + we_start)
            ours = optimize(binary, objective_of(function, "gradkiln"), address, function, "auto", 0, 1, total)[
                "trials"
            ]
            check(len(ours) == total, f"the study has {total} trials")
            study = optuna.load_study(storage=address, study_name=function)
            check_same_trials(ours, study, function)
            check_dashboard(address, study)
        agreed += total
    return agreed


def share_a_front(binary: Path, address: str) -> int:
    """The same with two objectives and a constraint, and each of Optuna's samplers for those."""

    def objective(trial: Any) -> list[float]:
        x, y = trial.suggest_float("x", 0, 1), trial.suggest_float("y", 0, 1)
        trial.set_constraint("right half", 0.5 - x)
        return [x, y - x]

    total = 0
    for sampler in [optuna.samplers.TPESampler(seed=0), optuna.samplers.NSGAIISampler(seed=1, population_size=5)]:
        study = optuna.create_study(
            storage=address, study_name="front", sampler=sampler, directions=["minimize"] * 2, load_if_exists=True
        )
        study.optimize(objective, n_trials=TRIALS_A_TURN)
        total += 2 * TRIALS_A_TURN
        ours = optimize(binary, objective, address, "front", "auto", 0, 2, total)
        seen = [[trial["values"], trial["constraints"]] for trial in ours["trials"]]
        check(seen == [[trial.values, trial.constraints] for trial in study.trials], "the values and constraints agree")
        check(sorted(ours["front"]) == sorted(trial.number for trial in study.best_trials), "the fronts agree")
        check_dashboard(address, study)
    return total


def compare(binary: Path) -> tuple[list[str], Any]:
    """What passed, as lines of Markdown and as data. It raises at the first disagreement."""
    optuna.logging.set_verbosity(optuna.logging.WARNING)
    lines = [
        f"Optuna {optuna.__version__} and optuna-dashboard {optuna_dashboard.__version__}.",
        "",
        "| storage | made by | trials that both sides read alike |",
        "|---|---|--:|",
    ]
    figures = []
    with tempfile.TemporaryDirectory() as folder, postgres_cluster() as cluster:
        for maker in ("gradkiln", "optuna"):
            addresses = {"SQLite": f"sqlite:///{folder}/{maker}.db", "PostgreSQL": cluster.new_database(maker)}
            for storage, address in addresses.items():
                agreed = take_turns(binary, address, maker == "gradkiln") + share_a_front(binary, address)
                lines.append(f"| {storage} | {maker} | {agreed} |")
                figures.append({"storage": storage, "made_by": maker, "agreed_trials": agreed})
    return lines, figures


if __name__ == "__main__":
    print("\n".join(compare(Path(sys.argv[1]))[0]))

"""Compares gradkiln-search with Optuna, in what their TPE finds and in how long it takes.

cargo build --release -p gradkiln-search --features postgres --example peer
python benches/search/tpe.py target/release/gradkiln-search-peer [quality|speed]
"""

import math
import statistics
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import optuna
from functions import FUNCTIONS
from optuna_quality import SEEDS, TRIALS, best_values
from peer import run_peer
from scipy.stats import mannwhitneyu

SIGNIFICANCE = 0.05
TIMED_FUNCTION = "sphere-8"


def our_best_values(binary: Path, function: str, sampler: str) -> list[float]:
    trials = run_peer(binary, "quality", function, sampler, TRIALS, SEEDS)
    for trial in trials:
        in_python = FUNCTIONS[function](optuna.trial.FixedTrial(trial["params"]))
        if not math.isclose(in_python, trial["value"], rel_tol=1e-9, abs_tol=1e-12):
            raise ValueError(f"{function} differs between Rust and Python at {trial['params']}")
    # Optuna's values are kept to nine digits, and a tie must stay a tie.
    return [float(f"{trial['value']:.9g}") for trial in trials]


def verdict(ours: list[float], theirs: list[float]) -> str:
    """A two-sided Mann-Whitney U test, with no correction for the number of functions."""
    test = mannwhitneyu(ours, theirs)
    side = "better" if test.statistic < len(ours) * len(theirs) / 2 else "**worse**"
    return f"{side if test.pvalue < SIGNIFICANCE else 'no difference'} (p = {test.pvalue:.1g})"


def quality(binary: Path) -> tuple[list[str], Any]:
    lines = [
        f"The median over {SEEDS} seeds of the lowest value in {TRIALS} trials.",
        "",
        f"| function | our TPE | Optuna {optuna.__version__} | random | against Optuna | against random |",
        "|---|--:|--:|--:|---|---|",
    ]
    figures = {}
    for function, theirs in best_values().items():
        ours, random = (our_best_values(binary, function, sampler) for sampler in ("tpe", "random"))
        medians = " | ".join(f"{statistics.median(values):.4g}" for values in (ours, theirs, random))
        lines.append(f"| {function} | {medians} | {verdict(ours, theirs)} | {verdict(ours, random)} |")
        figures[function] = {"ours": ours, "optuna": theirs, "random": random}
    return lines, figures


def optuna_seconds(address: str, trials: int) -> float:
    start = time.perf_counter()
    storage = None if address == ":memory:" else address
    study = optuna.create_study(storage=storage, sampler=optuna.samplers.TPESampler(seed=0))
    study.optimize(FUNCTIONS[TIMED_FUNCTION], n_trials=trials)
    return time.perf_counter() - start


def median_seconds(measure: Callable[[str, int], float], storage: str, trials: int, runs: int) -> float:
    with tempfile.TemporaryDirectory() as folder:
        addresses = [":memory:" if storage == "memory" else f"sqlite:///{folder}/{run}.db" for run in range(runs)]
        return statistics.median(measure(address, trials) for address in addresses)


def speed(binary: Path) -> tuple[list[str], Any]:
    def our_seconds(address: str, trials: int) -> float:
        return float(run_peer(binary, "time", TIMED_FUNCTION, address, trials))

    optuna.logging.set_verbosity(optuna.logging.WARNING)
    lines = [
        f"A new TPE study of {TIMED_FUNCTION}, from opening to the last trial.",
        "",
        f"| storage | trials | runs | ours | Optuna {optuna.__version__} | ratio |",
        "|---|--:|--:|--:|--:|--:|",
    ]
    figures = []
    for storage, runs in (("memory", 3), ("SQLite", 1)):
        ours, theirs = (median_seconds(side, storage, 1000, runs) for side in (our_seconds, optuna_seconds))
        lines.append(f"| {storage} | 1,000 | {runs} | {ours:.3f} s | {theirs:.1f} s | {theirs / ours:.0f}× |")
        figures.append({"storage": storage, "trials": 1000, "seconds": ours, "optuna_seconds": theirs})
    ours = median_seconds(our_seconds, "SQLite", 10_000, 1)
    figures.append({"storage": "SQLite", "trials": 10_000, "seconds": ours})
    return [*lines, f"| SQLite | 10,000 | 1 | {ours:.1f} s | not run | |"], figures


def compare(binary: Path) -> tuple[list[str], Any]:
    """Both tables, as lines of Markdown and as data. `binary` is a release build of the example `peer`."""
    (quality_lines, best), (speed_lines, times) = quality(binary), speed(binary)
    return [*quality_lines, "", *speed_lines], {"best_values": best, "speed": times}


if __name__ == "__main__":
    table = {"quality": quality, "speed": speed}[sys.argv[2]] if sys.argv[2:] else compare
    print("\n".join(table(Path(sys.argv[1]))[0]))

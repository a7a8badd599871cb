"""Compares our samplers with Optuna's in what they find, and with Optuna's and Rustuna's in how long they take.

cargo build --release -p gradkiln-search --features postgres --example peer
python benches/search/samplers.py target/release/examples/peer [quality|fronts|speed]
"""

import statistics
import sys
import time
from pathlib import Path
from typing import Any

import numpy as np
import optuna
import rustuna
from functions import FRONTS, FUNCTIONS, sphere
from peer import optimize, run_peer
from scipy.stats import mannwhitneyu, rankdata
from scores import BUDGETS, FRONT_BUDGET, SEEDS, Objective, optuna_scores, score
from training import TRAININGS

SIGNIFICANCE = 0.05
Table = tuple[list[str], Any]


def our_scores(binary: Path, sampler: str, name: str) -> list[list[float]]:
    def search(sampler: str, seed: int, objective: Objective, values: int, trials: int) -> list[list[float]]:
        study = optimize(binary, objective, ":memory:", "study", sampler, seed, values, trials)
        return [trial["values"] for trial in study["trials"]]

    return [score(search, sampler, name, seed) for seed in range(SEEDS[name])]


def verdict(ours: Any, theirs: Any) -> str:
    """Of losses. A two-sided Mann-Whitney U test, with no correction for the number of functions."""
    test = mannwhitneyu(ours, theirs)
    return "=" if not test.pvalue < SIGNIFICANCE else "+" if test.statistic < len(ours) * len(theirs) / 2 else "−"


def quality(binary: Path) -> Table:
    """Within 200 trials our default is our Gaussian process, and Optuna's is its TPE."""
    theirs, sides = optuna_scores(), ["our GP", "our TPE", "Optuna's TPE", "Optuna's GP"]
    scores = {
        name: np.array(
            [*(our_scores(binary, it, name) for it in ["auto", "tpe"]), theirs[f"tpe {name}"], theirs[f"gp {name}"]]
        )
        for name in FUNCTIONS | TRAININGS
    }
    lines = []
    for index, budget in enumerate(BUDGETS):
        lines += [f"| after {budget} trials | {' | '.join(sides)} | our GP against each |", "|---|--:|--:|--:|--:|---|"]
        for name, by_side in scores.items():
            losses = by_side[:, :, index]
            medians = " | ".join(f"{value:.4g}" for value in np.median(losses, axis=1))
            lines.append(f"| {name} | {medians} | {' '.join(verdict(losses[0], other) for other in losses[1:])} |")
        ranks = np.mean([rankdata(by_side[:, :, index], axis=0).mean(axis=1) for by_side in scores.values()], axis=0)
        lines += [f"| mean rank | {' | '.join(f'{rank:.2f}' for rank in ranks)} | |", ""]
    return lines, {name: dict(zip(sides, by_side.tolist(), strict=True)) for name, by_side in scores.items()}


def fronts(binary: Path) -> Table:
    theirs, figures = optuna_scores(), {}
    lines = [
        f"| hypervolume, {FRONT_BUDGET} trials | our GP | our TPE | our NSGA-II | Optuna's TPE | Optuna's NSGA-II |",
        "|---|--:|--:|--:|--:|--:|",
    ]
    for name in FRONTS:
        ours = [our_scores(binary, sampler, name) for sampler in ["auto", "tpe", "nsga2"]]
        figures[name] = [*ours, theirs[f"tpe {name}"], theirs[f"nsga2 {name}"]]
        lines.append(f"| {name} | {' | '.join(f'{np.median(side):.3f}' for side in figures[name])} |")
    return lines, figures


def end_times(study: Any, trials: int) -> list[float]:
    start, ends = time.perf_counter(), []

    def objective(trial: Any) -> float:
        value = sphere(trial)
        ends.append(time.perf_counter() - start)
        return value

    study.optimize(objective, n_trials=trials)
    return ends


def speed(binary: Path) -> Table:
    """In memory, on `sphere-8`. The peers call an objective in Python, which takes microseconds."""
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    rows: list[tuple[str, str, float, float]] = []
    for trials, runs in [(1000, 5), (10_000, 1)]:
        ours = statistics.median(run_peer(binary, "time", "tpe", ":memory:", trials)[-1] for _ in range(runs))
        studies = (rustuna.create_study(sampler=rustuna.samplers.TPESampler(seed=0)) for _ in range(runs))
        rows.append(
            (f"{trials:,} TPE trials", "Rustuna", ours, statistics.median(end_times(it, trials)[-1] for it in studies))
        )
    study = optuna.create_study(sampler=optuna.samplers.TPESampler(seed=0))
    rows.append(("1,000 TPE trials", "Optuna", rows[0][2], end_times(study, 1000)[-1]))
    # A mean over enough trials to hold one of our fits of the kernel's lengths.
    sides = (
        run_peer(binary, "time", "gp", ":memory:", 225),
        end_times(optuna.create_study(sampler=optuna.samplers.GPSampler(seed=0)), 225),
    )
    ours, theirs = ((ends[224] - ends[199]) / 25 for ends in sides)
    rows.append(("a GP suggestion after 200 trials", "Optuna", ours, theirs))
    lines = ["| work | peer | ours, s | theirs, s | ratio |", "|---|---|--:|--:|--:|"]
    return lines + [
        f"| {work} | {peer} | {ours:.3g} | {theirs:.3g} | {theirs / ours:.1f} |" for work, peer, ours, theirs in rows
    ], rows


PARTS = {"quality": quality, "fronts": fronts, "speed": speed}


def compare(binary: Path) -> Table:
    """The tables, as lines of Markdown and as data. `binary` is a release build of the example `peer`."""
    tables = {name: part(binary) for name, part in PARTS.items()}
    return [line for lines, _ in tables.values() for line in [*lines, ""]], {
        name: table[1] for name, table in tables.items()
    }


if __name__ == "__main__":
    print("\n".join((PARTS[sys.argv[2]] if sys.argv[2:] else compare)(Path(sys.argv[1]))[0]))

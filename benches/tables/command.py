"""Our side: the `gradkiln` command on the raw CSV, with its defaults."""

import io
import subprocess
import tempfile
import time
from pathlib import Path

import pandas as pd
from catalog import Table
from protocol import Score, Split, error, targets

PROBABILITY = "probability_"
QUANTILES = ("0.1", "0.9")


def run(*command: str | Path) -> str:
    return subprocess.run(command, check=True, capture_output=True, encoding="utf-8").stdout


def train_and_predict(program: Path, table: Table, rows: Split, *flags: str) -> tuple[pd.DataFrame, float]:
    """The predictions for the test rows, and the seconds that training took."""
    with tempfile.TemporaryDirectory() as folder:
        train, test, out = (Path(folder, name) for name in ["train.csv", "test.csv", "run"])
        rows.train.to_csv(train, index=False)
        rows.test.drop(columns=table.target).to_csv(test, index=False)
        task = ["--task", table.task] if table.is_ambiguous else []

        start = time.perf_counter()
        run(program, "train", "--data", train, "--target", table.target, "--out", out, *task, *flags)
        seconds = time.perf_counter() - start

        return pd.read_csv(io.StringIO(run(program, "predict", out, test))), seconds


def score_ours(program: Path, table: Table, rows: Split) -> Score:
    output, seconds = train_and_predict(program, table, rows)
    if table.task == "regress":
        return Score(error(table, rows.test, output["prediction"]), seconds)
    classes = {column: column.removeprefix(PROBABILITY).strip() for column in output if column.startswith(PROBABILITY)}
    return Score(error(table, rows.test, output[list(classes)].rename(columns=classes)), seconds)


def coverage(program: Path, table: Table, rows: Split) -> float:
    """The share of test rows whose target lies between the predicted quantiles."""
    output, _ = train_and_predict(program, table, rows, "--quantiles", ",".join(QUANTILES))
    low, high = (output[f"quantile_{level}"].to_numpy() for level in QUANTILES)
    return targets(table, rows.test).between(low, high).mean()

"""Runs our side of a comparison: the example `peer` of gradkiln-search."""

import json
import subprocess
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import optuna


def run_peer(binary: Path, *args: str | int) -> Any:
    return json.loads(subprocess.run([binary, *map(str, args)], check=True, stdout=subprocess.PIPE).stdout)


class OurTrial:
    """Stands in for an Optuna trial, so that both sides search the very same objective."""

    def __init__(self, process: subprocess.Popen[str]) -> None:
        assert process.stdin and process.stdout
        self.calls, self.answers = process.stdin, process.stdout

    def send(self, **call: Any) -> None:
        print(json.dumps(call), file=self.calls, flush=True)

    def receive(self) -> Any:
        return json.loads(self.answers.readline())

    def call(self, **call: Any) -> Any:
        self.send(**call)
        return self.receive()

    def suggest_float(self, name: str, low: float, high: float, step: float | None = None, log: bool = False) -> Any:
        return self.call(float=[name, low, high, step, log])

    def suggest_int(self, name: str, low: int, high: int, log: bool = False) -> Any:
        return self.call(int=[name, low, high, log])

    def suggest_categorical(self, name: str, choices: Sequence[Any]) -> Any:
        return self.call(choice=[name, choices])

    def set_user_attr(self, key: str, value: Any) -> None:
        self.call(attr=[key, value])

    def set_constraint(self, key: str, value: float) -> None:
        self.call(constraint=[key, value])

    def report(self, value: float, step: int) -> None:
        if self.call(report=[step, str(value)]) == "pruned":
            raise optuna.TrialPruned

    def should_prune(self) -> bool:
        return False


def optimize(binary: Path, objective: Callable[[Any], Any], *args: str | int) -> Any:
    """`args` are those of `peer serve`. Returns the study's trials and its front."""
    command = [str(binary), "serve", *map(str, args)]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as process:
        trial = OurTrial(process)
        while (study := trial.receive()) is None:
            with suppress(optuna.TrialPruned):
                values = objective(trial)
                trial.send(values=values if isinstance(values, list) else [values])
    return study

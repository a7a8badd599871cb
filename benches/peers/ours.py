"""Runs our programs, and times Python's side."""

import json
import subprocess
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any


@dataclass
class Programs:
    folder: Path

    def output(self, program: str, *arguments: object) -> str:
        done = subprocess.run([self.folder / program, *map(str, arguments)], capture_output=True, text=True)
        if done.returncode != 0:
            raise RuntimeError(f"{program} failed:\n{done.stderr}")
        return done.stdout

    def probe(self, *arguments: object) -> Any:
        return json.loads(self.output("gradkiln-probe", *arguments))

    def train(self, run: Path, *flags: object) -> tuple[Any, list[Any]]:
        """The summary, and the lines of `metrics.jsonl`."""
        summary = json.loads(self.output("gradkiln", "train", "--device", "cpu", "--json", "--out", run, *flags))
        return summary, [json.loads(line) for line in (run / "metrics.jsonl").read_text().splitlines()]


def seconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start

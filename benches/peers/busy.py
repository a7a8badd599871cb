"""How much longer a run takes when it has to share the cores."""

import statistics
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

from inputs import SAMPLE_IMAGES, write_images, write_text
from ours import Programs, seconds
from tables import Findings, spread, table

ROUNDS = 3
#: Each takes about two seconds on two cores.
STEPS = {"mlp": 8000, "cnn": 400, "byte-gpt": 15}


def train(programs: Programs, scratch: Path, model: str) -> None:
    data = scratch / ("text.txt" if model == "byte-gpt" else "images")
    with tempfile.TemporaryDirectory() as run:
        limits = ["--epochs", 1000, "--max-steps", STEPS[model], "--set", "checkpoint.every_epochs=1000"]
        programs.train(
            Path(run), "plain", "--model", model, "--data", data, "--val", "none", "--batch-size", 64, *limits
        )


def one_round(programs: Programs, scratch: Path, model: str) -> list[float]:
    """The seconds of a run alone, of one beside a busy loop, and of two side by side."""
    run = partial(train, programs, scratch, model)
    alone = seconds(run)
    with subprocess.Popen([sys.executable, "-c", "while True: pass"]) as neighbour:
        try:
            beside = seconds(run)
        finally:
            neighbour.kill()
    with ThreadPoolExecutor(2) as pool:
        return [alone, beside, seconds(lambda: list(pool.map(lambda _: run(), range(2))))]


def compare(programs: Programs) -> Findings:
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        write_images(scratch / "images", SAMPLE_IMAGES)
        write_text(scratch / "text.txt", 1 << 20)
        times = {model: [one_round(programs, scratch, model) for _ in range(ROUNDS)] for model in STEPS}
    rows = [
        [
            f"`{model}`",
            f"{statistics.median(alone for alone, _, _ in rounds):.1f}",
            spread([beside / alone for alone, beside, _ in rounds]),
            spread([both / (2 * alone) for alone, _, both in rounds]),
        ]
        for model, rounds in times.items()
    ]
    return table(
        ["", "alone, s", "with one core taken, times that", "two side by side, times two in turns"], rows
    ), times

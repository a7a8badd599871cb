"""Made-up data, and brief runs on it. Only the sizes of the models matter here."""

import csv
import random
import subprocess
import sys
from pathlib import Path

from PIL import Image

ENCODER = "sentence-transformers/all-MiniLM-L6-v2"
WORDS = "my card has not come and the fee for the transfer was charged twice last week".split()


def run(*command: str | Path) -> str:
    done = subprocess.run(command, capture_output=True, text=True)
    if done.returncode != 0:
        sys.exit(f"error: {' '.join(map(str, command))} failed:\n{done.stderr[-3000:]}")
    return done.stdout


def write_table(path: Path, count: int) -> list[dict[str, str | float]]:
    """Six numbers and eight categories, as the census table `adult` has."""
    draw = random.Random(0)
    rows: list[dict[str, str | float]] = []
    for _ in range(count):
        numbers = {f"x{index}": round(draw.gauss(0, 1), 4) for index in range(6)}
        categories = {f"c{index}": f"value {draw.randrange(3 + 5 * index)}" for index in range(8)}
        rows.append({**numbers, **categories, "y": "yes" if numbers["x0"] > draw.gauss(0, 1) else "no"})
    write_rows(path, rows)
    return rows


def write_texts(path: Path) -> list[dict[str, str | float]]:
    draw = random.Random(0)
    rows: list[dict[str, str | float]] = [
        {
            "a": " ".join(draw.choices(WORDS, k=30)),
            "b": " ".join(draw.choices(WORDS, k=1 + row % 9)),
            "y": "pq"[row % 2],
        }
        for row in range(24)
    ]
    write_rows(path, rows)
    return rows


def write_rows(path: Path, rows: list[dict[str, str | float]]) -> None:
    with path.open("w", newline="") as file:
        writer = csv.DictWriter(file, list(rows[0]))
        writer.writeheader()
        writer.writerows(rows)


def write_photos(folder: Path) -> Path:
    """Returns one of them."""
    draw = random.Random(0)
    for index in range(8):
        path = folder / "ab"[index % 2] / f"{index}.jpg"
        path.parent.mkdir(parents=True, exist_ok=True)
        Image.frombytes("RGB", (16, 16), draw.randbytes(768)).resize((256, 256)).save(path)
    return path


def train_and_export(gradkiln: Path, folder: Path, data: Path, flags: str) -> Path:
    """The ONNX file of a run in `folder`."""
    run(gradkiln, "train", "--data", data, "--out", folder / "run", *flags.split())
    run(gradkiln, "export", folder / "run", "--output", folder / "model.onnx")
    return folder / "model.onnx"

"""Times gradkiln-infer beside ONNX Runtime, and checks the exports in it. Start it by `cargo xtask bench infer`."""

import argparse
import json
import os
import statistics
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
from runs import ENCODER, run, train_and_export, write_photos, write_rows, write_table, write_texts
from tokenizers import Tokenizer


def median_seconds(call: Callable[[], object]) -> float:
    times: list[float] = []
    while len(times) < 10 or sum(times) < 2:
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
    return statistics.median(times)


def race(name: str, programs: Path, model: Path, raw: Path, encoded: dict[str, Any]) -> None:
    """Our time includes reading and encoding the raw input, and that of ONNX Runtime does not."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(model, options)
    ours, theirs = (
        float(run(programs / "examples/timing", model, raw)),
        median_seconds(lambda: session.run(None, encoded)),
    )
    print(f"| {name} | {ours * 1e3:.3g} | {theirs * 1e3:.3g} |", flush=True)


def time_table(programs: Path, folder: Path, count: int) -> str:
    """Returns a line on the time to the first answer."""
    rows = write_table(folder / "t.csv", count)
    model = train_and_export(programs / "gradkiln", folder, folder / "t.csv", "--target y --max-steps 5")
    name = f"`tabm` on {count:,} rows, {json.loads(model.with_suffix('.json').read_text())['folds'] or 'no'} folds"
    for size in [1, 256]:
        (folder / "rows.json").write_text(json.dumps(rows[:size]))
        inputs = np.random.default_rng(0).random((size, 14), dtype=np.float32)
        race(f"{name}, batch {size}", programs, model, folder / "rows.json", {"input": inputs})
    write_rows(folder / "one.csv", rows[:1])
    seconds = median_seconds(lambda: run(programs / "gradkiln-infer", model, folder / "one.csv"))
    return f"{name}: {seconds * 1e3:.0f} ms from the start of the process to its end, with one answer"


def time_others(programs: Path, folder: Path) -> None:
    photo, brief = write_photos(folder / "photos"), "--max-steps 1 --val none"
    model = train_and_export(programs / "gradkiln", folder / "a", folder / "photos", f"--model resnet18 {brief}")
    race("ResNet-18, one JPEG", programs, model, photo, {"input": np.ones((1, 3, 224, 224), np.float32)})

    rows, flags = write_texts(folder / "t.csv")[:8], f"--model hf:{ENCODER} --text a --target y {brief}"
    model = train_and_export(programs / "gradkiln", folder / "b", folder / "t.csv", flags)
    files = json.loads(model.with_suffix(".json").read_text())["reads"]["texts"]["tokenizer"]
    tokenizer = Tokenizer.from_str(files["tokenizer.json"])
    tokenizer.no_padding()
    ids = np.array([tokenizer.encode(row["a"]).ids for row in rows])
    (folder / "rows.json").write_text(json.dumps(rows))
    name, encoded = f"MiniLM, 8 texts of {ids.shape[1]} tokens", {"input_ids": ids, "attention_mask": np.ones_like(ids)}
    race(name, programs, model, folder / "rows.json", encoded)


def time_all(programs: Path, folder: Path) -> None:
    os.environ["RAYON_NUM_THREADS"] = "1"
    print("| one call, on one thread | gradkiln-infer, ms | ONNX Runtime, ms |\n|---|--:|--:|")
    lines = []
    for count in [1000, 30_000, 100_000]:
        (folder / str(count)).mkdir()
        lines.append(time_table(programs, folder / str(count), count))
    time_others(programs, folder)
    run("strip", "-o", folder / "stripped", programs / "gradkiln-infer")
    print("", *lines, f"the stripped binary: {(folder / 'stripped').stat().st_size / 1e6:.1f} MB", sep="\n")


def main() -> None:
    parser = argparse.ArgumentParser(prog="cargo xtask bench infer", description=__doc__)
    parser.add_argument("--parity", action="store_true", help="check the exports in ONNX Runtime, and time nothing")
    parser.add_argument("--bin-dir", type=Path, required=True, help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.parity:
        os.execv(sys.executable, [sys.executable, str(Path(__file__).with_name("parity.py")), str(arguments.bin_dir)])
    with tempfile.TemporaryDirectory() as folder:
        time_all(arguments.bin_dir, Path(folder))


if __name__ == "__main__":
    main()

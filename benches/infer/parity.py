"""Checks every kind of export with `onnx.checker`, and runs it in ONNX Runtime and in gradkiln-infer."""

import csv
import io
import json
import os
import sys
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxruntime
import torch
from runs import ENCODER, run, train_and_export, write_photos, write_table, write_texts
from transformers import AutoModelForCausalLM, AutoModelForSequenceClassification, AutoTokenizer

#: Of the largest output, or absolute below 1.
TOLERANCE = 1e-4
BRIEF = "--max-steps 2 --batch-size 4"
PICTURES = "linear mlp cnn convnet resnet18 resnet34 resnet50 vit-tiny vit-small vit-base hf:timm/resnet18.a1_in1k"
ENCODERS = [ENCODER, "distilbert/distilbert-base-uncased", "FacebookAI/roberta-base"]
DECODERS = ["HuggingFaceTB/SmolLM2-135M-Instruct", "distilbert/distilgpt2"]
PROGRAMS = Path(sys.argv[1])


def error_of(found: Any, expected: Any) -> str:
    error = np.nanmax(np.abs(found - expected)) / max(1.0, np.nanmax(np.abs(expected)))
    if found.shape != expected.shape or not error <= TOLERANCE or (np.isnan(found) != np.isnan(expected)).any():
        sys.exit(f"error: the outputs differ by {error:.1e}")
    return f"{error:.0e}"


def by_runtime(model: Path, inputs: dict[str, Any]) -> Any:
    onnx.checker.check_model(model, full_check=True)
    session = onnxruntime.InferenceSession(model)
    return session.run(None, {port.name: inputs[port.name] for port in session.get_inputs()})[0]


def by_infer(model: Path, data: Path | None) -> str:
    """How far the printed numbers are from those of `gradkiln predict`."""
    if data is None:
        return ""
    printed = (
        run(PROGRAMS / "gradkiln-infer", model, data),
        run(PROGRAMS / "gradkiln", "predict", model.parent / "run", data),
    )
    found, expected = (list(csv.reader(io.StringIO(text))) for text in printed)
    first = 2 if found[0][2].startswith("probability") else 1
    return error_of(*(np.array([row[first:] for row in rows[1:]], float) for rows in [found, expected]))


def check_network(name: str, folder: Path, data: Path, flags: str, later: Path | None) -> None:
    """Against the TorchScript export, which runs the libtorch operations themselves."""
    model = train_and_export(PROGRAMS / "gradkiln", folder, data, f"{flags} {BRIEF}")
    run(PROGRAMS / "gradkiln", "export", folder / "run", "--output", folder / "model.pt")
    card, draw = json.loads(model.with_suffix(".json").read_text()), np.random.default_rng(0)
    is_bytes = card["reads"]["kind"] == "bytes"
    inputs = draw.integers(256, size=(4, 50)) if is_bytes else draw.random((4, *card["input"]), np.float32)
    if card["columns"]:
        inputs *= 3
        inputs[0, 0] = np.nan
    expected = torch.jit.load(folder / "model.pt")(torch.from_numpy(inputs)).numpy()
    print(
        f"| {name} | {error_of(by_runtime(model, {'input': inputs}), expected)} | {by_infer(model, later)} |",
        flush=True,
    )


def check_text_model(name: str, folder: Path, data: Path, rows: list[dict[str, Any]]) -> None:
    """With adapters, against `transformers` on the merged weights. A decoder's batch is padded on the left."""
    is_decoder = name in DECODERS
    flags = "--max-length 64" if is_decoder else "--text a --text b --target y"
    flags += f" --model hf:{name} --lora 4 --lr 0.003 --val none {BRIEF}"
    model = train_and_export(PROGRAMS / "gradkiln", folder, data, flags)
    run(PROGRAMS / "gradkiln", "export", folder / "run", "--format", "hf", "--output", folder / "hf")
    tokenizer = AutoTokenizer.from_pretrained(folder / "hf", padding_side="left" if is_decoder else "right")
    tokenizer.pad_token = tokenizer.pad_token or tokenizer.eos_token
    texts = [[row[key] for row in rows[:4]] for key in ("b" if is_decoder else "ab")]
    batch = tokenizer(*texts, padding=True, return_tensors="pt")
    found = by_runtime(model, {key: value.numpy() for key, value in batch.items()})
    with torch.no_grad():
        if is_decoder:
            mask = batch["attention_mask"]
            peer = AutoModelForCausalLM.from_pretrained(folder / "hf")
            logits = peer(**batch, position_ids=(mask.cumsum(1) - 1).clamp_min(0)).logits
            found, expected = found[mask.numpy() > 0], logits[mask > 0].numpy()
        else:
            expected = AutoModelForSequenceClassification.from_pretrained(folder / "hf")(**batch).logits.numpy()
    print(f"| `{name}` | {error_of(found, expected)} | {by_infer(model, None if is_decoder else data)} |", flush=True)


def check_operations(folder: Path) -> None:
    """The cases of our own tests, which leave their files and libtorch's results in `folder`."""
    os.environ["GRADKILN_ONNX_CASES"] = str(folder)
    run("cargo", "xtask", "test", "--test", "command", "--", "onnx_operations")
    for model in sorted(folder.glob("*.onnx")):
        case = np.load(model.with_suffix(".npz"))
        print(
            f"| operations: {model.stem} | {error_of(by_runtime(model, {'x': case['x']}), case['y'])} | |", flush=True
        )


def main(root: Path) -> None:
    table, texts, photos, manual = root / "t.csv", root / "texts.csv", root / "photos", root / "manual.txt"
    write_table(table, 500)
    rows, photo = write_texts(texts), write_photos(photos)
    manual.write_bytes(Path(__file__).parents[2].joinpath("docs/tutorial.md").read_bytes())
    networks = [
        ("`tabm` in folds", table, "--target y", table),
        ("`tabm` with quantiles", table, "--target x1 --quantiles 0.1,0.9 --val 0.1", table),
        *((f"`{name}`", photos, f"--model {name} --val none", photo) for name in PICTURES.split()),
        *((f"`byte-{name}`", manual, f"--model byte-{name}", None) for name in ["cnn", "transformer", "gpt"]),
    ]
    print("| export | ONNX Runtime | gradkiln-infer |\n|---|--:|--:|")
    check_operations(root)
    for name, data, flags, later in networks:
        with tempfile.TemporaryDirectory() as folder:
            check_network(name, Path(folder), data, flags, later)
    for name in ENCODERS + DECODERS:
        with tempfile.TemporaryDirectory() as folder:
            check_text_model(name, Path(folder), manual if name in DECODERS else texts, rows)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))

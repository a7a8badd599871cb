"""Checks on the hub's own models that our logits are those of `transformers`, and that Python opens our exports."""

import csv
import io
import json
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import peft
import timm
import torch
from huggingface_hub import hf_hub_download
from PIL import Image
from transformers import AutoModelForCausalLM, AutoModelForSequenceClassification, AutoTokenizer
from workloads import DECODER, ENCODER, PROMPT

ENCODERS = [ENCODER, "distilbert/distilbert-base-uncased", "FacebookAI/roberta-base", "FacebookAI/xlm-roberta-base"]
DECODERS = [DECODER, "distilbert/distilgpt2"]
PAIRS = [(f"Where is card number {n}? Ça va, 東京!", f"It left {n} days ago.", "abc"[n % 3]) for n in range(24)]
#: Of the largest logit, or absolute below 1. GPT-2's are near 100, where `f32` has steps of 8e-6.
TOLERANCE = 1e-4
BIN = Path(sys.argv[1])


def gradkiln(*arguments: str | Path, program: str = "gradkiln") -> str:
    done = subprocess.run([BIN / program, *arguments], capture_output=True, text=True)
    if done.returncode != 0:
        sys.exit(done.stderr)
    return done.stdout


def compare(what: str, found: torch.Tensor, expected: torch.Tensor) -> None:
    error, largest = float((found - expected).abs().max()), float(expected.abs().max())
    print(f"| {what} | {error:.1e} | {largest:.1f} |", flush=True)
    if not error <= TOLERANCE * max(1.0, largest):
        sys.exit("error: that is too far off")


def our_logits(folder: Path, ids: torch.Tensor) -> torch.Tensor:
    return torch.tensor(json.loads(gradkiln(folder, *map(str, ids[0].tolist()), program="gradkiln-logits")))


def log_probabilities(run: Path, data: Path) -> torch.Tensor:
    rows = csv.DictReader(io.StringIO(gradkiln("predict", run, data)))
    return torch.tensor([[float(cell) for key, cell in row.items() if "probability" in key] for row in rows]).log()


def train_and_export(name: str, folder: Path, *flags: str | Path) -> None:
    brief = "--lora 4 --lr 0.003 --max-steps 3 --batch-size 4 --val none".split()
    gradkiln("train", "--model", f"hf:{name}", "--out", folder / "run", *brief, *flags)
    for kind in ["hf", "peft"]:
        gradkiln("export", folder / "run", "--format", kind, "--output", folder / kind)


def check_encoder(name: str, folder: Path) -> None:
    """PEFT puts our adapters on the hub's own weights, so it also shows that we read those rightly."""
    with (folder / "t.csv").open("w", newline="") as file:
        csv.writer(file).writerows([("first", "second", "y"), *PAIRS])
    train_and_export(name, folder, "--data", folder / "t.csv", *"--text first --text second --target y".split())
    ours, (first, second, _) = log_probabilities(folder / "run", folder / "t.csv"), map(list, zip(*PAIRS, strict=True))
    kind = AutoModelForSequenceClassification
    adapted = peft.PeftModel.from_pretrained(kind.from_pretrained(name, num_labels=3), folder / "peft")
    for export, model, source in [("peft", adapted, name), ("hf", kind.from_pretrained(folder / "hf"), folder / "hf")]:
        batch = AutoTokenizer.from_pretrained(source)(first, second, padding=True, return_tensors="pt")
        compare(f"`{name}`, as `{export}`", ours, model.eval()(**batch).logits.log_softmax(1))


def check_decoder(name: str, folder: Path) -> None:
    tokenizer, model = AutoTokenizer.from_pretrained(name), AutoModelForCausalLM.from_pretrained(name, dtype="float32")
    ids = tokenizer(PROMPT, return_tensors="pt")["input_ids"]
    ours = our_logits(Path(hf_hub_download(name, "model.safetensors")).parent, ids)
    compare(f"`{name}`", ours, model(ids).logits.flatten())

    def check_greedy(model: Any, source: str | Path, prompt: torch.Tensor, *flags: str) -> None:
        written = model.generate(prompt, max_new_tokens=40, do_sample=False)[0, prompt.shape[1] :]
        found = gradkiln("generate", source, "--prompt", PROMPT, "--length", "40", "--temperature", "0", *flags)
        if found.removeprefix(PROMPT) != tokenizer.decode(written, skip_special_tokens=True):
            sys.exit(f"error: {source} {flags} wrote {found!r}, and not {tokenizer.decode(written)!r}")

    check_greedy(model, f"hf:{name}", ids)
    if tokenizer.chat_template:
        chat = [{"role": "user", "content": PROMPT}]
        asking = tokenizer.apply_chat_template(chat, add_generation_prompt=True, return_tensors="pt")["input_ids"]
        check_greedy(model, f"hf:{name}", asking, "--chat")

    (folder / "t.jsonl").write_text("\n".join(json.dumps({"prompt": a, "completion": b}) for a, b, _ in PAIRS))
    train_and_export(name, folder, "--data", folder / "t.jsonl")
    ours, adapted = our_logits(folder / "hf", ids), peft.PeftModel.from_pretrained(model, folder / "peft")
    for export, opened in [("peft", adapted), ("hf", AutoModelForCausalLM.from_pretrained(folder / "hf"))]:
        compare(f"`{name}`, as `{export}`", ours, opened.eval()(ids).logits.flatten())
    check_greedy(AutoModelForCausalLM.from_pretrained(folder / "hf"), folder / "run", ids)


def check_timm(folder: Path) -> None:
    """Photos of one colour each, which every resampler leaves alike."""
    paths = [folder / "photos" / "ab"[index % 2] / f"{index}.png" for index in range(8)]
    for index, path in enumerate(paths):
        path.parent.mkdir(parents=True, exist_ok=True)
        Image.new("RGB", (80, 70), (index * 30, index % 2 * 200, 90)).save(path)
    flags = "--model hf:timm/resnet18.a1_in1k --image-size 64 --max-steps 2 --val none".split()
    gradkiln("train", "--data", folder / "photos", "--out", folder / "run", *flags)
    gradkiln("export", folder / "run", "--format", "hf", "--output", folder / "hf")
    model = timm.create_model(f"local-dir:{folder / 'hf'}", pretrained=True).eval()
    prepare = timm.data.create_transform(**timm.data.resolve_model_data_config(model))
    expected = model(prepare(Image.open(paths[3])).unsqueeze(0)).log_softmax(1)
    compare("`timm/resnet18.a1_in1k`, as `hf`", log_probabilities(folder / "run", paths[3]), expected)


def main() -> None:
    torch.set_grad_enabled(False)
    print("\n| model | largest difference | largest value |\n|---|--:|--:|")
    for name in ENCODERS + DECODERS:
        with tempfile.TemporaryDirectory() as folder:
            (check_encoder if name in ENCODERS else check_decoder)(name, Path(folder))
    with tempfile.TemporaryDirectory() as folder:
        check_timm(Path(folder))


if __name__ == "__main__":
    main()

"""The side of `transformers` and PEFT: a bare loop in `f32` with fused AdamW, on data that is tokenized beforehand."""

import csv
import json
import random
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import peft
import torch
from transformers import AutoModelForCausalLM, AutoModelForSequenceClassification, AutoTokenizer
from workloads import ENCODER_BATCH, LENGTH, LORA_BATCH, LORA_STEPS, NEW_TOKENS, PROMPT, RANK

Result = dict[str, Any]


def now(device: str) -> float:
    if device == "cuda":
        torch.cuda.synchronize()
    return time.perf_counter()


def train(device: str, model: Any, batches: list[dict[str, torch.Tensor]]) -> Result:
    trained = [tensor for tensor in model.to(device).train().parameters() if tensor.requires_grad]
    batches = [{name: tensor.to(device) for name, tensor in batch.items()} for batch in batches]
    optimizer, start = torch.optim.AdamW(trained, lr=1e-4, fused=True), now(device)
    for batch in batches:
        model(**batch).loss.backward()
        torch.nn.utils.clip_grad_norm_(trained, 1.0)
        optimizer.step()
        optimizer.zero_grad()
    return {"seconds": now(device) - start}


def encoder(device: str, name: str, table: str) -> Result:
    """Sorted by length over the whole file, which leaves the least padding that any sampler could."""
    with Path(table).open(newline="") as file:
        rows = list(csv.DictReader(file))
    tokenizer, classes = AutoTokenizer.from_pretrained(name), sorted({row["category"] for row in rows})
    examples = [{**tokenizer(row["text"].strip()), "labels": classes.index(row["category"])} for row in rows]
    examples.sort(key=lambda example: len(example["input_ids"]))
    starts = range(0, len(examples), ENCODER_BATCH)
    batches = [tokenizer.pad(examples[start : start + ENCODER_BATCH], return_tensors="pt") for start in starts]
    random.Random(0).shuffle(batches)
    return train(device, AutoModelForSequenceClassification.from_pretrained(name, num_labels=len(classes)), batches)


def lora(device: str, name: str, text: str) -> Result:
    tokens = AutoTokenizer.from_pretrained(name)(Path(text).read_text())["input_ids"]
    batches = torch.tensor(tokens[: LORA_STEPS[device] * LORA_BATCH * LENGTH]).view(-1, LORA_BATCH, LENGTH)
    model = AutoModelForCausalLM.from_pretrained(name, dtype=torch.float32, use_cache=False)
    adapters = peft.LoraConfig(r=RANK, lora_alpha=2 * RANK, target_modules="all-linear", task_type="CAUSAL_LM")
    steps = [{"input_ids": batch, "labels": batch} for batch in batches]
    return train(device, peft.get_peft_model(model, adapters), steps)


class Clock:
    """A streamer that notes when the prompt and each token arrive."""

    def __init__(self) -> None:
        self.times: list[float] = []

    def put(self, _: Any) -> None:
        self.times.append(time.perf_counter())

    def end(self) -> None:
        pass


def generate(device: str, name: str) -> Result:
    tokenizer, clock = AutoTokenizer.from_pretrained(name), Clock()
    model = AutoModelForCausalLM.from_pretrained(name, dtype=torch.float32).to(device)
    with torch.inference_mode():
        prompt = tokenizer(PROMPT, return_tensors="pt").to(device)
        tokens = model.generate(**prompt, max_new_tokens=NEW_TOKENS, do_sample=False, streamer=clock)
    return {"seconds": clock.times[-1] - clock.times[1], "text": tokenizer.decode(tokens[0], skip_special_tokens=True)}


WORK: dict[str, Callable[..., Result]] = {"encoder": encoder, "lora": lora, "generate": generate}

if __name__ == "__main__":
    print(json.dumps(WORK[sys.argv[1]](*sys.argv[2:])))

"""The real `gradkiln train` beside a bare PyTorch loop, and the trainer beside our own bare loop."""

import tempfile
from collections.abc import Callable
from pathlib import Path

import torch
from ours import Programs, ratio, seconds, spread, table
from torch import nn
from twins import Cnn, Mlp, read_sample

ROUNDS = 4


def pytorch_epochs(model: nn.Module, batch_size: int, steps: int, epochs: int) -> list[float]:
    """Seconds per step. The data is already `f32` in memory, and nothing is logged."""
    images, labels = read_sample("train")
    model = model.to(memory_format=torch.channels_last)  # type: ignore[call-overload]
    optimizer = torch.optim.AdamW(model.parameters(), fused=True)

    def epoch() -> None:
        for batch in torch.randperm(len(images)).split(batch_size)[:steps]:
            optimizer.zero_grad()
            logits = model(images.index_select(0, batch))
            nn.functional.cross_entropy(logits, labels.index_select(0, batch)).backward()
            optimizer.step()

    return [seconds(epoch) / steps for _ in range(epochs)]


def our_epochs(programs: Programs, model: str, batch_size: int, steps: int, epochs: int) -> list[float]:
    with tempfile.TemporaryDirectory() as run:
        flags = f"--model {model} --val none --batch-size {batch_size} --limit-train-batches {steps} --epochs {epochs}"
        _, lines = programs.train(Path(run), *flags.split())
    return [line["train_seconds"] / steps for line in lines if line["kind"] == "epoch"]


def compare(programs: Programs) -> list[str]:
    cases: list[tuple[str, Callable[[], nn.Module], int, int, int]] = [
        ("mlp", Mlp, 64, 156, 9),
        ("cnn", Cnn, 128, 15, 3),
    ]
    rows = []
    for name, twin, *size in cases:
        ours, theirs = [], []
        for _ in range(ROUNDS):
            # The first epoch warms up.
            ours += our_epochs(programs, name, *size)[1:]
            theirs += pytorch_epochs(twin(), *size)[1:]
        rows.append(
            [f"`{name}`, batch {size[0]}", spread(ours, 1e-6), spread(theirs, 1e-6), f"{ratio(theirs, ours):.2f}"]
        )

    times = programs.probe("trainer")
    cost = ratio(times["trainer"], times["bare"]) - 1
    return [
        *table(["step with AdamW", "gradkiln, µs", "PyTorch with fused AdamW, µs", "times as fast"], rows),
        "",
        f"An `mlp` step takes {spread(times['bare'], 1e-6)} µs in a bare loop, and {spread(times['trainer'], 1e-6)} µs",
        f"in the trainer with loss and accuracy logged: {cost:+.1%}.",
    ]

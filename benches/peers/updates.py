"""One update of ResNet-18's 11.7 million parameters by each element-wise rule."""

import inspect
import json
import math
import statistics
from collections.abc import Callable
from typing import Any

import timm
import timm.optim
import torch
from ours import Programs, seconds
from tables import Findings, ratio, spread, table
from torch import optim

Reference = Callable[..., optim.Optimizer]

RULES: list[tuple[str, dict[str, Any], Reference]] = [
    ("sgd", {}, optim.SGD),
    ("sgd", {"momentum": 0.9}, optim.SGD),
    ("adam", {}, optim.Adam),
    ("adam", {"amsgrad": True}, optim.Adam),
    ("adamw", {}, optim.AdamW),
    ("adamax", {}, optim.Adamax),
    ("nadam", {}, optim.NAdam),
    ("radam", {}, optim.RAdam),
    ("rmsprop", {}, optim.RMSprop),
    ("rmsprop", {"momentum": 0.9, "centered": True}, optim.RMSprop),
    ("adagrad", {}, optim.Adagrad),
    ("adadelta", {}, optim.Adadelta),
    ("asgd", {}, optim.ASGD),
    ("rprop", {}, optim.Rprop),
    ("lion", {}, timm.optim.Lion),
    ("nadamw", {}, timm.optim.NAdamW),
    ("adabelief", {}, timm.optim.AdaBelief),
    ("adan", {}, timm.optim.Adan),
    # The example's own rule, beside the built-in one that is most like it.
    ("yogi", {}, optim.AdamW),
]


ROUNDS = 3


def pytorch_steps(optimizer: optim.Optimizer, steps: int) -> list[float]:
    return [seconds(optimizer.step) for _ in range(steps)]


def compare(programs: Programs) -> Findings:
    weights = list(timm.create_model("resnet18").parameters())
    shapes = [list(weight.shape) for weight in weights]
    weight_bytes = 4 * sum(map(math.prod, shapes))
    for weight in weights:
        weight.grad = torch.randn_like(weight)
    rows, figures = [], []
    for name, options, reference in RULES:
        optimizers = {"default": reference(weights, **options)}
        for form in {"foreach", "fused"} & set(inspect.signature(reference).parameters):
            optimizers[form] = reference(weights, **options, **{form: True})
        for optimizer in optimizers.values():
            # The first steps make the state, and some rules start with a cheaper formula.
            pytorch_steps(optimizer, 7)

        times: list[float] = []
        forms: dict[str, list[float]] = {form: [] for form in optimizers}
        for _ in range(ROUNDS):
            ours = programs.probe("update", name, json.dumps(options), json.dumps(shapes))
            times += ours["seconds"]
            for form, optimizer in optimizers.items():
                forms[form] += pytorch_steps(optimizer, 5)[1:]

        best = min(forms, key=lambda form: statistics.median(forms[form]))
        # The weight and the state are read and written, and the gradient is read.
        moved = 3 * weight_bytes + 2 * ours["state_bytes"]
        extra = "?" if ours["peak_growth"] is None else f"{max(0, ours['peak_growth'] - ours['state_bytes']) / 1e6:.1f}"
        rows.append([
            f"`{name}`" + "".join(f", {option}" for option in options),
            str(round(ours["state_bytes"] / weight_bytes)),
            spread(times, 1e-3),
            f"{moved / statistics.median(times) / 1e9:.0f}",
            f"{ratio(forms['default'], times):.1f}",
            f"{ratio(forms[best], times):.2f} ({best})",
            extra,
        ])  # fmt: skip
        figures.append({"rule": name, "options": options, **ours, "seconds": times, "pytorch_seconds": forms})
    header = ["rule", "state tensors", "ms", "GB/s", "× PyTorch's default", "× its best form", "MB beyond the state"]
    return table(header, rows), figures

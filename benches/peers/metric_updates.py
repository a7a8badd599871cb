"""One update of a collection of five classification metrics, beside torchmetrics."""

import torch
from ours import Programs, seconds
from tables import Findings, ratio, spread, table
from torchmetrics import MetricCollection
from torchmetrics import classification as metrics

UPDATES = 200


def torchmetrics_updates(examples: int) -> list[float]:
    """With shared states and without its input checks, which is its fastest form."""
    kinds = ["Accuracy", "Precision", "Recall", "F1Score", "JaccardIndex"]
    collection = MetricCollection([getattr(metrics, f"Multiclass{kind}")(10, validate_args=False) for kind in kinds])
    logits, labels = torch.randn(examples, 10), torch.randint(10, (examples,))

    def update_often() -> None:
        for _ in range(UPDATES):
            collection.update(logits, labels)

    return [seconds(update_often) / UPDATES for _ in range(6)][1:]


def compare(programs: Programs) -> Findings:
    rows, figures = [], []
    for examples in (64, 1024):
        ours, theirs = [], []
        for _ in range(3):
            ours += programs.probe("metrics", examples)["seconds"]
            theirs += torchmetrics_updates(examples)
        rows.append([f"batch {examples}", spread(ours, 1e-6), spread(theirs, 1e-6), f"{ratio(theirs, ours):.1f}"])
        figures.append({"examples": examples, "seconds": ours, "torchmetrics_seconds": theirs})
    return table(["five metrics, ten classes", "gradkiln, µs", "torchmetrics, µs", "times as fast"], rows), figures

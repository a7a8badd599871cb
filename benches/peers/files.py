"""Checks that the Python tools read what a run writes. Any difference raises an error."""

import json
import tempfile
from pathlib import Path

import torch
from ours import Programs
from safetensors.torch import load_file, save_file
from tables import Findings
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator
from torch.testing import assert_close
from twins import Mlp, read_sample


def compare(programs: Programs) -> Findings:
    images, labels = read_sample("t10k")
    with tempfile.TemporaryDirectory() as scratch, torch.no_grad():
        run, model = Path(scratch) / "run", Mlp()
        summary, lines = programs.train(run, "--model", "mlp", "--epochs", 2)
        model.load_state_dict(load_file(run / "model.safetensors"))
        accuracy = (model(images).argmax(1) == labels).double().mean().item()
        assert_close(accuracy, summary["metrics"]["test/accuracy"])

        events = EventAccumulator(str(run / "tensorboard")).Reload()
        for tag in ("train/loss", "val/accuracy", "lr"):
            expected = [[float(line["step"]), line[tag]] for line in lines if tag in line]
            assert_close(
                [[float(event.step), event.value] for event in events.Scalars(tag)], expected, rtol=1e-6, atol=0
            )

        programs.output("gradkiln", "export", run, "--output", run / "model.pt")
        assert_close(torch.jit.load(run / "model.pt")(images[:7]), model(images[:7]))
        assert_close(json.loads((run / "model.json").read_text())["input"], [1, 28, 28])

        theirs, model = Path(scratch) / "theirs.safetensors", Mlp()
        save_file(model.state_dict(), theirs)
        summary, _ = programs.train(Path(scratch) / "loaded", "--model", "mlp", "--epochs", 0, "--load", theirs)
        loss = torch.nn.functional.cross_entropy(model(images), labels).item()
        assert_close(summary["metrics"]["test/loss"], loss, rtol=1e-5, atol=0)
    lines = [
        f"PyTorch gets our test accuracy ({accuracy:.4f}) from our weights, and we get its loss from its weights.",
        "TensorBoard reads our events, and `torch.jit.load` gives our outputs at another batch size.",
    ]
    return lines, {"test_accuracy": accuracy, "test_loss": loss}

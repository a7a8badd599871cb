"""The files that both sides train on.

Each workload has a second, small set for comparing losses. It holds one batch, so the order of examples,
which the two sides draw differently, does not matter.
"""

import gzip
import json
import random
import string
import struct
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

from workloads import CONTEXT, TIMM_NAMES, Workload

HERE = Path(__file__).parent
SAMPLE = HERE.parents[1] / "crates" / "gradkiln" / "sample"
SAMPLE_IMAGES = 10_000

#: What timm's hub says of `resnet18.a1_in1k`.
PRETRAINED = {
    "input_size": [3, 224, 224],
    "interpolation": "bicubic",
    "crop_pct": 0.95,
    "mean": [0.485, 0.456, 0.406],
    "std": [0.229, 0.224, 0.225],
}
#: The size that such a model resizes an image to, before it takes the middle.
UNCROPPED_SIDE = 235


@dataclass(frozen=True)
class Inputs:
    data: Path
    one_batch: Path
    weights: Path


def write_images(folder: Path, count: int) -> None:
    """The first of the sample's Fashion-MNIST images, as IDX files."""
    folder.mkdir()
    for name, header, size in (("train-images-idx3-ubyte", 16, 784), ("train-labels-idx1-ubyte", 8, 1)):
        whole = gzip.decompress((SAMPLE / f"{name}.gz").read_bytes())
        (folder / name).write_bytes(whole[:4] + struct.pack(">I", count) + whole[8 : header + count * size])


def write_text(path: Path, length: int) -> None:
    draw = random.Random(0)
    words = ["".join(draw.choices(string.ascii_lowercase, k=draw.randint(2, 9))) for _ in range(500)]
    path.write_text(" ".join(draw.choices(words, k=length))[:length])


def write_photos(folder: Path, count: int, *side: int) -> None:
    subprocess.run([sys.executable, HERE / "photos.py", folder, *map(str, (count, *side))], check=True)


def write_inputs(workload: Workload, folder: Path) -> Inputs:
    """Writes all but the weights, which lie in the layout of a pretrained model."""
    inputs = Inputs(folder / "data", folder / "one-batch", folder / "model" / "model.safetensors")
    inputs.weights.parent.mkdir(parents=True)
    if workload.data == "images":
        write_images(inputs.data, SAMPLE_IMAGES)
        write_images(inputs.one_batch, workload.batch_size)
    elif workload.data == "bytes":
        write_text(inputs.data, 1 << 20)
        # We start windows at a random offset, unless there is room for only one.
        write_text(inputs.one_batch, CONTEXT + 1)
    else:
        write_photos(inputs.data, workload.batch_size * workload.steps)
        write_photos(inputs.one_batch, workload.batch_size, UNCROPPED_SIDE)
        config = {"architecture": TIMM_NAMES[workload.model], "pretrained_cfg": PRETRAINED}
        inputs.weights.with_name("config.json").write_text(json.dumps(config))
    return inputs

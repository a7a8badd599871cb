"""The built-in models and the embedded sample, in PyTorch."""

import gzip
from pathlib import Path

import torch
from torch import Tensor, nn

SAMPLE = Path(__file__).parents[2] / "crates" / "gradkiln" / "sample"


def read_sample(split: str) -> tuple[Tensor, Tensor]:
    """The images in 0-1 and the labels of `train` or `t10k`."""

    def values(name: str, header: int) -> Tensor:
        data = gzip.decompress((SAMPLE / f"{split}-{name}-ubyte.gz").read_bytes())
        return torch.frombuffer(bytearray(data[header:]), dtype=torch.uint8)

    return values("images-idx3", 16).view(-1, 1, 28, 28) / 255, values("labels-idx1", 8).long()


class Mlp(nn.Module):
    def __init__(self, hidden_dim: int = 100) -> None:
        super().__init__()
        self.ln1, self.ln2 = nn.Linear(784, hidden_dim), nn.Linear(hidden_dim, 10)

    def forward(self, images: Tensor) -> Tensor:
        logits: Tensor = self.ln2(self.ln1(images.flatten(1)).relu_())
        return logits


class Cnn(nn.Module):
    def __init__(self, first: int = 32, second: int = 64, hidden_dim: int = 128) -> None:
        super().__init__()
        self.conv1, self.conv2 = nn.Conv2d(1, first, 3, padding=1), nn.Conv2d(first, second, 3, padding=1)
        self.fc1, self.fc2 = nn.Linear(second * 49, hidden_dim), nn.Linear(hidden_dim, 10)

    def forward(self, images: Tensor) -> Tensor:
        maps = nn.functional.max_pool2d(self.conv1(images), 2).relu_()
        maps = nn.functional.max_pool2d(self.conv2(maps), 2).relu_()
        logits: Tensor = self.fc2(self.fc1(maps.flatten(1)).relu_())
        return logits

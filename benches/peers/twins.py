"""The built-in models and the embedded sample, in PyTorch."""

import gzip
from typing import Any

import torch
from inputs import SAMPLE
from torch import Tensor, nn
from workloads import CONTEXT, PHOTO_CLASSES, TIMM_NAMES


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


class Block(nn.Module):
    """A pre-norm causal block, with the names of timm's."""

    def __init__(self, width: int, heads: int, hidden: int, dropout: float) -> None:
        super().__init__()
        self.heads, self.dropout = heads, nn.Dropout(dropout)
        self.norm1, self.norm2 = nn.LayerNorm(width), nn.LayerNorm(width)
        self.attn = nn.ModuleDict({"qkv": nn.Linear(width, 3 * width), "proj": nn.Linear(width, width)})
        self.mlp = nn.ModuleDict({"fc1": nn.Linear(width, hidden), "fc2": nn.Linear(hidden, width)})

    def forward(self, tokens: Tensor) -> Tensor:
        parts = self.attn["qkv"](self.norm1(tokens)).chunk(3, dim=2)
        query, key, value = (part.unflatten(2, (self.heads, -1)).transpose(1, 2) for part in parts)
        mixed = nn.functional.scaled_dot_product_attention(query, key, value, is_causal=True)
        tokens = tokens + self.dropout(self.attn["proj"](mixed.transpose(1, 2).flatten(2)))
        tokens = tokens + self.dropout(self.mlp["fc2"](nn.functional.gelu(self.mlp["fc1"](self.norm2(tokens)))))
        return tokens


class ByteGpt(nn.Module):
    """Gives a row of logits for each byte of each window."""

    def __init__(
        self, d_model: int = 128, nhead: int = 4, num_layers: int = 4, dim_feedforward: int = 512, dropout: float = 0
    ) -> None:
        super().__init__()
        width, self.dropout = d_model, nn.Dropout(dropout)
        self.embed, self.pos_embed = nn.Embedding(256, width), nn.Embedding(CONTEXT, width)
        self.blocks = nn.Sequential(*(Block(width, nhead, dim_feedforward, dropout) for _ in range(num_layers)))
        self.norm, self.head = nn.LayerNorm(width), nn.Linear(width, 256)

    def forward(self, windows: Tensor) -> Tensor:
        tokens = self.blocks(self.dropout(self.embed(windows) + self.pos_embed.weight))
        logits: Tensor = self.head(self.norm(tokens).flatten(0, 1))
        return logits


def twin(model: str, options: dict[str, Any]) -> nn.Module:
    if model in TIMM_NAMES:
        import timm

        network = timm.create_model(TIMM_NAMES[model], num_classes=PHOTO_CLASSES)
        if model.startswith("resnet"):
            # Pooling before ReLU gives the same for less.
            network.act1, network.maxpool = network.maxpool, network.act1
        return network
    built: nn.Module = {"mlp": Mlp, "cnn": Cnn, "byte-gpt": ByteGpt}[model](**options)
    return built

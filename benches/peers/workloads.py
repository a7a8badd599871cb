"""What is trained on both sides, and how much faster we mean to be."""

from dataclasses import dataclass, field, replace

CHECKED_UPDATES = 4
CONTEXT = 128
CROP_SCALE = 0.5
PHOTO_CLASSES = 4


@dataclass(frozen=True)
class Workload:
    title: str
    model: str
    data: str
    batch_size: int
    #: The steps of an epoch, which is the unit of timing, and the timed epochs of a side's turn.
    steps: int
    epochs: int
    #: Of the matrix products and direct convolutions of one example, forward and backward.
    multiply_adds: int
    #: The least ratio to a kind of peer: `pytorch` (its fastest form), `eager`, `compile` or `lightning`.
    targets: dict[str, float] = field(default_factory=dict)
    processes: int = 1
    #: The model's options, for both sides.
    options: dict[str, float] = field(default_factory=dict)
    #: Lightning's own cost shows only in a small step, so it runs for no other.
    is_small: bool = True

    @property
    def operations(self) -> int:
        return 2 * self.multiply_adds * self.batch_size


def passes(first_layer: int, other_layers: int) -> int:
    """A layer takes three products of one size, but for the first, whose input needs no gradient."""
    return 2 * first_layer + 3 * other_layers


MLP = Workload("`mlp` step, batch 64", "mlp", "images", 64, 156, 4, passes(784 * 100, 100 * 10))
CNN = Workload(
    "`cnn` step, batch 128", "cnn", "images", 128, 8, 3, passes(784 * 9 * 32, 196 * 9 * 32 * 64 + 3136 * 128 + 1280)
)


def blocks(count: int, width: int, tokens: int, attended: int) -> int:
    """A block has twelve square matrices' worth of weights, and attention has two products."""
    return count * tokens * (12 * width * width + 2 * attended * width)


BYTE_GPT = Workload(
    "`byte-gpt` step, batch 16",
    "byte-gpt",
    "bytes",
    16,
    4,
    2,
    passes(0, blocks(4, 128, CONTEXT, CONTEXT // 2) + CONTEXT * 128 * 256),
)
GPT = replace(
    BYTE_GPT,
    title="GPT step, width 384, 6 layers, dropout 0.1, batch 16",
    steps=2,
    epochs=1,
    multiply_adds=passes(0, blocks(6, 384, CONTEXT, CONTEXT // 2) + CONTEXT * 384 * 256),
    options={"d_model": 384, "nhead": 6, "num_layers": 6, "dim_feedforward": 1536, "dropout": 0.1},
    is_small=False,
)
RESNET = Workload(
    "ResNet-18 step from JPEG files, batch 16", "resnet18", "photos", 16, 3, 1, passes(118_013_952, 1_695_547_392)
)
RESNET_50 = replace(
    RESNET,
    title="ResNet-50 step from JPEG files, batch 16",
    model="resnet50",
    steps=2,
    multiply_adds=passes(118_013_952, 3_969_122_304),
    is_small=False,
)
VIT = replace(
    RESNET,
    title="ViT-Tiny/16 step from JPEG files, batch 16",
    model="vit-tiny",
    multiply_adds=passes(196 * 768 * 192, blocks(12, 192, 197, 197)),
    is_small=False,
)
RESNET_34 = replace(
    RESNET_50,
    title="ResNet-34 step from JPEG files, batch 16",
    model="resnet34",
    multiply_adds=passes(118_013_952, 3_545_235_456),
)
VIT_SMALL = replace(
    VIT,
    title="ViT-Small/16 step from JPEG files, batch 16",
    model="vit-small",
    steps=2,
    multiply_adds=passes(196 * 768 * 384, blocks(12, 384, 197, 197)),
)
TIMM_NAMES = {
    "resnet18": "resnet18",
    "resnet34": "resnet34",
    "resnet50": "resnet50",
    "vit-tiny": "vit_tiny_patch16_224",
    "vit-small": "vit_small_patch16_224",
}

ON_CPU = {
    "mlp": [replace(MLP, targets={"pytorch": 3.5, "lightning": 10})],
    "cnn": [replace(CNN, targets={"pytorch": 2})],
    "byte-gpt": [replace(BYTE_GPT, targets={"pytorch": 1.5})],
    "gpt": [replace(GPT, targets={"pytorch": 1.5})],
    "resnet": [replace(RESNET, targets={"pytorch": 2})],
    "resnet50": [replace(RESNET_50, targets={"pytorch": 1.5})],
    "vit": [replace(VIT, targets={"pytorch": 1.3})],
    "timm": [replace(other, targets={"pytorch": 1}) for other in (RESNET_34, VIT_SMALL)],
    "parallel": [
        replace(alone, title=f"{alone.title}, over two processes", processes=2, targets={"pytorch": 1})
        for alone in (MLP, CNN)
    ],
}
ON_GPU = {
    "mlp": [replace(MLP, epochs=8, targets={"eager": 3})],
    "cnn": [replace(CNN, steps=78, epochs=5, targets={"eager": 3})],
    "byte-gpt": [replace(BYTE_GPT, steps=50, epochs=3, targets={"compile": 1})],
    "gpt": [replace(GPT, steps=50, epochs=3)],
    # Epochs long enough for each of the peer's workers to decode several batches.
    "resnet50": [replace(RESNET_50, steps=96)],
    "vit": [replace(VIT, steps=96)],
}
START = replace(MLP, title="process start to the end of the first step", steps=1, epochs=1, targets={"pytorch": 5})

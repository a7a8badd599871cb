"""What is trained on both sides, and how much faster we mean to be."""

from dataclasses import dataclass, field, replace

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
# A block has twelve square matrices' worth of weights, and causal attention does half of its two products.
BYTE_GPT = Workload(
    "`byte-gpt` step, batch 16",
    "byte-gpt",
    "bytes",
    16,
    4,
    2,
    passes(0, CONTEXT * (4 * (12 * 128 * 128 + CONTEXT * 128) + 128 * 256)),
)
RESNET = Workload(
    "ResNet-18 step from JPEG files, batch 16", "resnet18", "photos", 16, 3, 1, passes(118_013_952, 1_695_547_392)
)

ON_CPU = {
    "mlp": [replace(MLP, targets={"pytorch": 2.5, "lightning": 10})],
    "cnn": [replace(CNN, targets={"pytorch": 1.3})],
    "byte-gpt": [replace(BYTE_GPT, targets={"pytorch": 1.25})],
    "resnet": [replace(RESNET, targets={"pytorch": 1.15})],
    "parallel": [
        replace(alone, title=f"{alone.title}, over two processes", processes=2, targets={"pytorch": 1})
        for alone in (MLP, CNN)
    ],
}
ON_GPU = {
    "mlp": [replace(MLP, epochs=20, targets={"eager": 3})],
    "cnn": [replace(CNN, steps=78, epochs=10, targets={"eager": 3})],
    "byte-gpt": [replace(BYTE_GPT, steps=50, epochs=5, targets={"compile": 1})],
}
START = replace(MLP, title="process start to the end of the first step", steps=1, epochs=1, targets={"pytorch": 5})

"""PyTorch's side of loading. One pass over what `batches` returns is an epoch."""

from collections.abc import Iterable, Iterator
from pathlib import Path

import torch
from inputs import PRETRAINED
from job import Job
from torch import Tensor
from workloads import CONTEXT, CROP_SCALE

Batch = tuple[Tensor, Tensor]


class InMemory:
    """Examples that are ready for the model and on its device, so a batch is two gathers."""

    def __init__(self, job: Job, inputs: Tensor, targets: Tensor, steps: int) -> None:
        self.job, self.steps = job, steps
        self.inputs, self.targets = inputs.to(job.device), targets.to(job.device)
        # Every process draws the same order, and takes its share of each batch.
        self.generator = torch.Generator(job.device).manual_seed(0)

    def __len__(self) -> int:
        return self.steps

    def __iter__(self) -> Iterator[Batch]:
        job = self.job
        order = torch.randperm(len(self.inputs), generator=self.generator, device=job.device)
        for batch in order[: self.steps * job.batch_size].view(self.steps, job.processes, -1)[:, job.rank]:
            yield self.inputs.index_select(0, batch), self.targets.index_select(0, batch)


class Uploaded:
    """A loader's batches, each sent to the device as it comes."""

    def __init__(self, loader: torch.utils.data.DataLoader[Batch], device: str) -> None:
        self.loader, self.device = loader, device

    def __len__(self) -> int:
        return len(self.loader)

    def __iter__(self) -> Iterator[Batch]:
        for images, labels in self.loader:
            yield images.to(self.device, non_blocking=True), labels.to(self.device, non_blocking=True)


def read_bytes(path: Path, header: int = 0) -> Tensor:
    return torch.frombuffer(bytearray(path.read_bytes()), dtype=torch.uint8)[header:]


def photos(job: Job, folder: Path, is_timed: bool) -> Iterable[Batch]:
    from timm.data import ImageDataset, create_transform

    transform = create_transform(
        **PRETRAINED, is_training=is_timed, scale=(CROP_SCALE, 1.0), hflip=0.5, color_jitter=None
    )
    workers = job.workers if is_timed else 0
    loader: torch.utils.data.DataLoader[Batch] = torch.utils.data.DataLoader(
        ImageDataset(str(folder), transform=transform),
        job.batch_size,
        shuffle=True,
        num_workers=workers,
        persistent_workers=workers > 0,
        collate_fn=stack_channels_last,
        pin_memory=job.device == "cuda",
    )
    return Uploaded(loader, job.device)


def stack_channels_last(examples: list[tuple[Tensor, int]]) -> Batch:
    images = torch.stack([image.permute(1, 2, 0) for image, _ in examples]).permute(0, 3, 1, 2)
    return images, torch.tensor([label for _, label in examples])


def batches(job: Job, is_timed: bool) -> Iterable[Batch]:
    """The timed data, or the one batch on which losses are compared."""
    path, steps = (Path(job.data), job.steps) if is_timed else (Path(job.one_batch), 1)
    if job.kind == "photos":
        return photos(job, path, is_timed)
    if job.kind == "images":
        images = read_bytes(path / "train-images-idx3-ubyte", 16).view(-1, 1, 28, 28).float().div_(255)
        return InMemory(job, images, read_bytes(path / "train-labels-idx1-ubyte", 8).long(), steps)
    windows = read_bytes(path).long().unfold(0, CONTEXT + 1, CONTEXT)
    if not is_timed:
        # Copies of the one window have its loss and gradient, in the shape that was compiled.
        windows = windows.expand(job.batch_size, -1)
    return InMemory(job, windows[:, :-1], windows[:, 1:], steps)

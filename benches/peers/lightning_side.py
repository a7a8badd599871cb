"""Lightning with torchmetrics, logging what we log, on the tuned network and data of `pytorch_side.py`."""

import tempfile
from collections.abc import Iterable

import lightning
import torch
import torchmetrics
from batches import Batch, batches
from job import received_job, serve
from lightning.pytorch.loggers import CSVLogger
from pytorch_side import Side
from torch import Tensor, nn


class Module(lightning.LightningModule):
    def __init__(self, side: Side) -> None:
        super().__init__()
        self.network, self.now = side.network, side.now
        classes = len(list(side.network.parameters())[-1])
        accuracy = torchmetrics.classification.MulticlassAccuracy(classes, average="micro", validate_args=False)
        self.accuracy = None if side.job.kind == "bytes" else accuracy
        self.losses: list[float] = []
        self.seconds: list[float] = []

    def configure_optimizers(self) -> torch.optim.Optimizer:
        return torch.optim.AdamW(self.network.parameters(), fused=True)

    def on_train_epoch_start(self) -> None:
        self.started = self.now()

    def training_step(self, batch: Batch) -> Tensor:
        logits, targets = self.network(batch[0]), batch[1].flatten()
        loss = nn.functional.cross_entropy(logits, targets)
        self.log("train/loss", loss, on_step=True, on_epoch=True, batch_size=len(targets))
        if self.accuracy is not None:
            self.accuracy(logits, targets)
            self.log("train/accuracy", self.accuracy, on_step=True, on_epoch=True, batch_size=len(targets))
        return loss

    def on_train_epoch_end(self) -> None:
        self.seconds.append(self.now() - self.started)
        self.losses.append(self.trainer.callback_metrics["train/loss_epoch"].item())


def fit(side: Side, data: Iterable[Batch], epochs: int) -> Module:
    side.load_first_weights()
    module = Module(side)
    with tempfile.TemporaryDirectory() as logs:
        lightning.Trainer(
            accelerator=side.job.device,
            devices=1,
            precision="bf16-mixed" if side.job.precision == "bf16" else "32-true",
            max_epochs=epochs,
            logger=CSVLogger(logs),
            enable_checkpointing=False,
            enable_progress_bar=False,
            enable_model_summary=False,
        ).fit(module, data)
    return module


if __name__ == "__main__":
    side = Side(received_job())
    serve(
        losses=lambda updates: fit(side, batches(side.job, is_timed=False), updates).losses,
        time=lambda epochs: fit(side, side.timed_batches, epochs).seconds,
    )

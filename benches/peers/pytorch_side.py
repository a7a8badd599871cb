"""A bare PyTorch loop that logs nothing, tuned as far as we know how. See `job.py` for how it is driven."""

import json
import os
import sys
import time
from collections.abc import Callable, Iterable
from functools import cached_property
from pathlib import Path

import torch
from batches import Batch, batches
from job import Job, received_job, serve
from machine import tune_allocator
from torch import Tensor, nn
from twins import twin


def read_weights(path: Path) -> dict[str, Tensor]:
    """Reads a safetensors file, also on a machine that has nothing but PyTorch."""
    content = bytearray(path.read_bytes())
    start = 8 + int.from_bytes(content[:8], "little")
    entries = json.loads(content[8:start])
    entries.pop("__metadata__", None)
    data, types = torch.frombuffer(content, dtype=torch.uint8)[start:], {"F32": torch.float32, "I64": torch.int64}
    return {
        name: data[slice(*entry["data_offsets"])].view(types[entry["dtype"]]).view(entry["shape"])
        for name, entry in entries.items()
    }


class Scored(nn.Module):
    """A network with its loss, so that the two are compiled together."""

    def __init__(self, network: nn.Module) -> None:
        super().__init__()
        self.network = network

    def forward(self, inputs: Tensor, targets: Tensor) -> Tensor:
        return nn.functional.cross_entropy(self.network(inputs), targets.flatten())


class Side:
    """The process's settings, the network and the data."""

    def __init__(self, job: Job) -> None:
        tune_allocator()
        torch.set_num_threads(job.threads)
        torch.backends.cudnn.benchmark = True
        # PyTorch's default rounds convolutions to TF32 and products not. Ours does both or neither.
        torch.backends.cuda.matmul.allow_tf32 = torch.backends.cudnn.allow_tf32 = job.precision == "tf32"
        self.job = job
        self.network = twin(job.model, job.options).to(job.device, memory_format=torch.channels_last)  # type: ignore[call-overload]

    @cached_property
    def timed_batches(self) -> Iterable[Batch]:
        return batches(self.job, is_timed=True)

    def load_first_weights(self) -> None:
        self.network.load_state_dict(read_weights(Path(self.job.weights)))

    def now(self) -> float:
        if self.job.device == "cuda":
            torch.cuda.synchronize()
        return time.perf_counter()


class Loop(Side):
    def __init__(self, job: Job) -> None:
        super().__init__(job)
        self.loss: Callable[[Tensor, Tensor], Tensor] = Scored(self.network)
        if job.processes > 1:
            os.environ["GLOO_SOCKET_IFNAME"] = "lo0" if sys.platform == "darwin" else "lo"
            torch.distributed.init_process_group(
                "gloo", Path(job.rendezvous).as_uri(), world_size=job.processes, rank=job.rank
            )
            self.loss = nn.parallel.DistributedDataParallel(self.loss, gradient_as_bucket_view=True, static_graph=True)
        if job.compile:
            self.loss = torch.compile(self.loss, mode=job.compile, dynamic=False)
        if job.precision == "bf16":
            self.loss = torch.autocast(job.device, torch.bfloat16)(self.loss)
        self.optimizer = torch.optim.AdamW(self.network.parameters(), fused=True)

    def start_over(self) -> None:
        """Long training would bring denormal numbers, which are slow, and which our short runs never meet."""
        self.optimizer.zero_grad()
        self.load_first_weights()
        for state in self.optimizer.state.values():
            for tensor in state.values():
                tensor.zero_()

    def step(self, batch: Batch) -> Tensor:
        self.optimizer.zero_grad()
        loss = self.loss(*batch)
        loss.backward()
        self.optimizer.step()
        return loss

    def losses(self, updates: int) -> list[float]:
        self.start_over()
        self.network.train("dropout" not in self.job.options)
        [batch] = batches(self.job, is_timed=False)
        return [self.step(batch).item() for _ in range(updates)]

    def time(self, epochs: int) -> list[float]:
        self.start_over()
        self.network.train()
        data, seconds = self.timed_batches, []
        for _ in range(epochs):
            start = self.now()
            for batch in data:
                self.step(batch)
            seconds.append(self.now() - start)
        return seconds


if __name__ == "__main__":
    loop = Loop(received_job())
    serve(losses=loop.losses, time=loop.time)
    if loop.job.processes > 1:
        torch.distributed.destroy_process_group()

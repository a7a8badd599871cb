"""What a peer's process is told, and how it answers.

It gets a `Job` in JSON as its argument, and then a request on each line of its input: `losses N` for the losses
of N updates on one batch, or `time N` for the seconds of each of N epochs. Both start from the first weights, as
a run of ours does. Each answer is a JSON list on one line. It sleeps in between, and ends with its input.
"""

import json
import os
import sys
from collections.abc import Callable
from dataclasses import dataclass


@dataclass(frozen=True)
class Job:
    model: str
    options: dict[str, float]
    kind: str
    data: str
    one_batch: str
    weights: str
    batch_size: int
    steps: int
    device: str
    precision: str
    threads: int
    #: A mode of `torch.compile`, or none for eager.
    compile: str | None = None
    #: The processes that decode photos.
    workers: int = 0
    processes: int = 1
    rank: int = 0
    #: The file by which the processes find each other.
    rendezvous: str = ""


def received_job() -> Job:
    return Job(**json.loads(sys.argv[1]))


def serve(**requests: Callable[[int], list[float]]) -> None:
    # What a library prints must not pass for an answer.
    answers = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)
    for line in sys.stdin:
        request, count = line.split()
        print(json.dumps(requests[request](int(count))), file=answers, flush=True)

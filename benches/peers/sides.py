"""The contestants: the real `gradkiln train`, and each peer in a process of its own."""

import json
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from inputs import HERE, Inputs
from job import Job
from process import Process
from workloads import CHECKED_UPDATES, CROP_SCALE, Workload


@dataclass(frozen=True)
class Settings:
    bin_dir: Path
    device: str
    precision: str
    threads: int
    rounds: int
    is_quick: bool
    #: The program that `build_burn` made, if burn takes part.
    burn: Path | None

    def threads_each(self, workload: Workload) -> int:
        return max(1, self.threads // workload.processes)


class Ours:
    """Every turn is a whole run, from reading the data to its checkpoint, weights and report."""

    def __init__(self, settings: Settings, workload: Workload, inputs: Inputs) -> None:
        self.settings, self.workload, self.inputs = settings, workload, inputs
        options = [f"--set=model.{name}={value}" for name, value in workload.options.items()]
        self.train(inputs.one_batch, "--model", workload.model, *options, "--epochs", 0, "--save", inputs.weights)
        model = inputs.weights.parent if workload.data == "photos" else workload.model
        self.flags = ["--model", model, *options, "--load", inputs.weights, "--precision", settings.precision]
        if workload.processes > 1:
            self.flags += ["--nproc", str(workload.processes)]
        self.peak_bytes = 0

    def train(self, data: Path, *flags: object, watches: bool = False) -> tuple[list[Any], list[float], int]:
        """The lines of `metrics.jsonl`, the seconds from the start to each if it `watches`, and the peak memory."""
        with tempfile.TemporaryDirectory() as run:
            settings, log = self.settings, Path(run) / "metrics.jsonl"
            command = [settings.bin_dir / "gradkiln", "train", "plain", "--out", run, "--data", data, "--val", "none"]
            command += ["--device", settings.device, "--threads", str(settings.threads_each(self.workload))]
            # An epoch here is far shorter than a real one, so only the last is saved.
            command += ["--batch-size", str(self.workload.batch_size), "--set", "checkpoint.every_epochs=1000"]
            moments: list[float] = []
            start, process = time.perf_counter(), Process("gradkiln", list(map(str, [*command, *flags])))
            while watches:
                watches = not process.has_ended()
                written = log.read_bytes().count(b"\n") if log.exists() else 0
                moments += [time.perf_counter() - start] * (written - len(moments))
                time.sleep(0.001)
            peak = process.finish()
            return [json.loads(line) for line in log.read_text().splitlines()], moments, peak

    def losses(self, updates: int) -> list[float]:
        """Without dropout, whose masks the two sides draw differently."""
        flags = [flag for flag in self.flags if "model.dropout=" not in str(flag)]
        lines, _, _ = self.train(self.inputs.one_batch, *flags, "--epochs", updates)
        return [line["train/loss"] for line in lines if line["kind"] == "epoch"]

    def step_seconds(self) -> float:
        workload, is_on_gpu = self.workload, self.settings.device == "cuda"
        # As many steps as a peer has taken before it is timed. The first ones also grow the heap.
        warm_up = 1 + CHECKED_UPDATES // workload.steps
        flags = [*self.flags, "--limit-train-batches", workload.steps, "--epochs", warm_up + workload.epochs]
        if workload.data == "photos":
            flags += ["--set", f"augment.crop_scale={CROP_SCALE}", "--set", "augment.flip=true"]
        lines, moments, peak = self.train(self.inputs.data, *flags, watches=is_on_gpu)
        self.peak_bytes = max(self.peak_bytes, peak)
        ends = [place for place, line in enumerate(lines) if line["kind"] == "epoch"][warm_up - 1 :]
        steps = lines[ends[-1]]["step"] - lines[ends[0]]["step"]
        if is_on_gpu:
            # An epoch's line has its loss, so the GPU has done all of its work by then.
            return (moments[ends[-1]] - moments[ends[0]]) / steps
        return sum(lines[end]["train_seconds"] for end in ends[1:]) / steps

    def start_seconds(self) -> float:
        flags = [*self.flags, "--max-steps", 1, "--log-every", 1]
        _, moments, peak = self.train(self.inputs.data, *flags, watches=True)
        self.peak_bytes = max(self.peak_bytes, peak)
        return moments[0]


@dataclass(frozen=True)
class Form:
    """One way to run a peer."""

    name: str
    #: What it counts as, in the words of a workload's targets.
    kinds: tuple[str, ...]
    command: list[str | Path]
    compile: str | None = None
    workers: int = 0


def has_compiler() -> bool:
    """`torch.compile` needs one, also for a GPU."""
    return any(map(shutil.which, ("gcc", "clang")))


def forms(settings: Settings, workload: Workload) -> list[Form]:
    """Those that are installed and can run the workload."""
    pytorch: list[str | Path] = [sys.executable, HERE / "pytorch_side.py"]
    found = [Form("eager", ("pytorch", "eager"), pytorch)]
    if not settings.is_quick and has_compiler():
        found.append(Form("compile", ("pytorch", "compile"), pytorch, "default"))
        if settings.device == "cuda":
            found.append(Form("compile with CUDA graphs", ("pytorch", "compile"), pytorch, "reduce-overhead"))
    if workload.data == "photos":
        workers = min(settings.threads, workload.steps)
        found += [replace(form, name=f"{form.name} with workers", workers=workers) for form in found]
    # On a GPU, Lightning's turns would take most of the check's nine minutes.
    if workload.processes == 1 and workload.is_small and settings.device == "cpu":
        if find_spec("lightning"):
            found.append(Form("Lightning", ("lightning",), [sys.executable, HERE / "lightning_side.py"]))
        if settings.burn and workload.data == "images" and settings.precision == "fp32":
            found.append(Form("burn", ("burn",), [settings.burn]))
    return found


def build_burn() -> Path:
    crate = HERE.parent / "burn"
    target = HERE.parents[1] / "target" / "burn"
    subprocess.run(["cargo", "build", "--release", "--locked", "--target-dir", target], cwd=crate, check=True)
    return target / "release" / "burn-side"


class Peer:
    """Lives through all the rounds, so that it compiles once, and sleeps between its turns."""

    def __init__(self, settings: Settings, workload: Workload, inputs: Inputs, form: Form) -> None:
        self.workload = workload
        job = Job(
            model=workload.model,
            options=workload.options,
            kind=workload.data,
            data=str(inputs.data),
            one_batch=str(inputs.one_batch),
            weights=str(inputs.weights),
            batch_size=workload.batch_size,
            steps=workload.steps,
            device=settings.device,
            precision=settings.precision,
            threads=settings.threads_each(workload),
            compile=form.compile,
            workers=form.workers,
            processes=workload.processes,
            rendezvous=str(inputs.data.with_name(f"rendezvous-{form.name}")),
        )
        jobs = (json.dumps(asdict(replace(job, rank=rank))) for rank in range(workload.processes))
        self.ranks = [Process(form.name, [*form.command, job]) for job in jobs]

    def ask(self, request: str) -> list[float]:
        """The mean of the ranks' answers."""
        for rank in self.ranks:
            # A rank that has died is found below, with its message.
            with suppress(BrokenPipeError):
                print(request, file=rank.input, flush=True)
        answers = []
        for rank in self.ranks:
            if not (line := rank.output.readline()):
                raise rank.failure()
            answers.append(json.loads(line))
        return [statistics.fmean(values) for values in zip(*answers, strict=True)]

    def losses(self, updates: int) -> list[float]:
        return self.ask(f"losses {updates}")

    def step_seconds(self) -> float:
        return statistics.fmean(self.ask(f"time {self.workload.epochs}")) / self.workload.steps

    def finish(self) -> int:
        """The peak memory of its largest process."""
        for rank in self.ranks:
            rank.input.close()
        return max([rank.finish() for rank in self.ranks])

    def kill(self) -> None:
        for rank in self.ranks:
            rank.kill()

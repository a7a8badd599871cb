"""Runs one workload on every side in turns, after checking that they all do the same work."""

import statistics
import sys
import tempfile
import time
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path

from inputs import write_inputs
from machine import Peak
from process import Failure
from sides import Form, Ours, Peer, Settings, forms
from workloads import CHECKED_UPDATES, Workload

#: A form of PyTorch that is this much slower than another in each of the first rounds runs no more.
HOPELESS, HEATS = 1.1, 3


@dataclass
class Lane:
    """One side's figures."""

    kinds: tuple[str, ...] = ()
    losses: list[float] = field(default_factory=list)
    #: A figure for each round.
    seconds: list[float] = field(default_factory=list)
    peak_bytes: int = 0


@dataclass
class Result:
    workload: Workload
    ours: Lane = field(default_factory=Lane)
    peers: dict[str, Lane] = field(default_factory=dict)
    #: The operations per second of the multiply-add loop, in each round.
    machine_peak: list[float] = field(default_factory=list)
    failures: list[str] = field(default_factory=list)

    def ratios(self, peer: str) -> list[float]:
        """Within each round, as the machine's speed drifts between them."""
        return [theirs / ours for theirs, ours in zip(self.peers[peer].seconds, self.ours.seconds, strict=False)]

    def fastest(self, kind: str) -> str | None:
        names = [name for name, lane in self.peers.items() if kind in lane.kinds]
        most_rounds = max((len(self.peers[name].seconds) for name in names), default=0)
        finishers = [name for name in names if len(self.peers[name].seconds) == most_rounds]
        return min(finishers, key=lambda name: statistics.median(self.ratios(name)), default=None)

    def is_hopeless(self, peer: str) -> bool:
        lane = self.peers[peer]
        if lane.kinds[0] != "pytorch" or lane.kinds[1] in self.workload.targets:
            return False
        return any(
            all(slow > HOPELESS * fast for slow, fast in zip(lane.seconds, other.seconds, strict=True))
            for other in self.peers.values()
            if "pytorch" in other.kinds
        )


def progress(workload: Workload, text: str) -> None:
    print(f"{time.strftime('%X')} {workload.title}: {text}", file=sys.stderr, flush=True)


def loss_difference(ours: list[float], theirs: list[float]) -> float:
    """The largest, as a share of the first loss."""
    return max(abs(our - their) for our, their in zip(ours, theirs, strict=True)) / ours[0]


def check_losses(settings: Settings, workload: Workload, ours: list[float], name: str, theirs: list[float]) -> None:
    # A deep network's first updates magnify rounding errors, and a GPU's kernels sum in no fixed order.
    is_exact = (settings.device, settings.precision) == ("cpu", "fp32")
    tolerance = 1e-2 if not is_exact else 1e-3 if workload.data == "photos" else 1e-4
    if not all(abs(our - their) <= tolerance * ours[0] for our, their in zip(ours, theirs, strict=True)):
        raise Failure(f"from the same weights, our losses are {ours}, and those of {name} are {theirs}")
    if max(ours) - min(ours) < 2 * tolerance * ours[0]:
        raise Failure(f"the losses {ours} move too little to show that both sides update alike")


def race(settings: Settings, workload: Workload) -> Result:
    """The seconds of a training step."""
    result = Result(workload)
    with tempfile.TemporaryDirectory() as scratch, ExitStack() as cleanup:
        inputs = write_inputs(workload, Path(scratch))
        ours = Ours(settings, workload, inputs)
        result.ours.losses = ours.losses(CHECKED_UPDATES)
        peak = Peak(Path(scratch)) if (settings.device, settings.precision) == ("cpu", "fp32") else None

        peers: dict[str, Peer] = {}
        for form in forms(settings, workload):
            progress(workload, f"checking the losses of {form.name}")
            peer = Peer(settings, workload, inputs, form)
            cleanup.callback(peer.kill)
            try:
                losses = peer.losses(CHECKED_UPDATES)
            except Failure as failure:
                # Time on a GPU is scarce, so the other forms go on where, say, there is no compiler.
                result.failures.append(str(failure))
                peer.kill()
                continue
            check_losses(settings, workload, result.ours.losses, form.name, losses)
            peer.ask("time 1")
            peers[form.name], result.peers[form.name] = peer, Lane(form.kinds, losses)

        # A turn on photos takes several times as long as the others.
        rounds = (settings.rounds + 1) // 2 if workload.data == "photos" else settings.rounds
        running = list(peers)
        for done in range(rounds):
            progress(workload, f"round {done + 1} of {rounds}")
            if done == HEATS:
                running = [name for name in running if not result.is_hopeless(name)]
            turns: list[tuple[Ours | Peer, Lane]] = [(ours, result.ours)]
            turns += [(peers[name], result.peers[name]) for name in running]
            for side, lane in reversed(turns) if done % 2 else turns:
                lane.seconds.append(side.step_seconds())
            if peak:
                result.machine_peak += peak.measure(settings.threads_each(workload) * workload.processes)

        result.ours.peak_bytes = ours.peak_bytes
        for name, peer in peers.items():
            result.peers[name].peak_bytes = peer.finish()
    return result


def race_to_first_step(settings: Settings, workload: Workload) -> Result:
    """The seconds from the start of a process to the end of its first step."""
    # Compiling takes longer than anything that it could save in one step.
    uncompiled = [form for form in forms(settings, workload) if not form.compile]
    result = Result(workload, peers={form.name: Lane(form.kinds) for form in uncompiled})
    with tempfile.TemporaryDirectory() as scratch:
        inputs = write_inputs(workload, Path(scratch))
        ours = Ours(settings, workload, inputs)
        result.ours.losses = ours.losses(CHECKED_UPDATES)

        def first_answer(form: Form, request: str) -> tuple[list[float], float]:
            start, peer = time.perf_counter(), Peer(settings, workload, inputs, form)
            answer, seconds = peer.ask(request), time.perf_counter() - start
            result.peers[form.name].peak_bytes = peer.finish()
            return answer, seconds

        # This also brings every side's libraries into the page cache.
        for form in uncompiled:
            result.peers[form.name].losses, _ = first_answer(form, f"losses {CHECKED_UPDATES}")
            check_losses(settings, workload, result.ours.losses, form.name, result.peers[form.name].losses)
        for done in range(rounds := (settings.rounds + 1) // 2):
            progress(workload, f"round {done + 1} of {rounds}")
            result.ours.seconds.append(ours.start_seconds())
            for form in uncompiled:
                result.peers[form.name].seconds.append(first_answer(form, "time 1")[1])
        result.ours.peak_bytes = ours.peak_bytes
    return result

"""The results of the races, as tables and as data."""

import statistics
from dataclasses import asdict
from typing import Any

from race import Result, loss_difference
from tables import Findings, spread, table

PEERS = {"pytorch": "PyTorch", "lightning": "Lightning", "burn": "burn"}
TARGETS = PEERS | {"eager": "eager", "compile": "`torch.compile`"}


def median_ratio(result: Result, kind: str) -> float | None:
    name = result.fastest(kind)
    return statistics.median(result.ratios(name)) if name else None


def share_of_peak(result: Result) -> float | None:
    if not result.machine_peak:
        return None
    rounds = zip(result.ours.seconds, result.machine_peak, strict=True)
    return statistics.median(result.workload.operations / seconds / peak for seconds, peak in rounds)


def least_memory(result: Result, kind: str) -> int | None:
    return min((lane.peak_bytes for lane in result.peers.values() if kind in lane.kinds), default=None)


def verdict(result: Result, kind: str, least: float) -> str:
    ratio = median_ratio(result, kind)
    outcome = "not run" if ratio is None else "met" if ratio >= least else "**missed**"
    return f"{least:g} × {TARGETS[kind]}: {outcome}"


def time_row(result: Result, kinds: list[str]) -> list[str]:
    row = [result.workload.title, spread(result.ours.seconds, 1e-3)]
    for kind in kinds:
        name = result.fastest(kind)
        row += [spread(result.peers[name].seconds, 1e-3), spread(result.ratios(name))] if name else ["", ""]
    return [*row, "; ".join(verdict(result, *target) for target in result.workload.targets.items())]


def resource_row(result: Result, kinds: list[str]) -> list[str]:
    ours, pytorch, share = result.ours.peak_bytes, least_memory(result, "pytorch"), share_of_peak(result)
    peaks = [ours, *(least_memory(result, kind) for kind in kinds)]
    return [
        result.workload.title,
        *(f"{peak / 1e6:.0f}" if peak else "" for peak in peaks),
        "not run" if pytorch is None else "met" if ours <= pytorch else "**missed**",
        f"{share:.0%} of {spread(result.machine_peak, 1e9)}" if share else "",
    ]


def form_rows(result: Result) -> list[list[str]]:
    return [
        [
            result.workload.title,
            f"**{name}**" if name == result.fastest("pytorch") else name,
            str(len(lane.seconds)),
            spread(lane.seconds, 1e-3),
            spread(result.ratios(name)),
            f"{loss_difference(result.ours.losses, lane.losses):.0e}",
        ]
        for name, lane in result.peers.items()
    ]


def figures(result: Result) -> dict[str, Any]:
    ratios = {kind: median_ratio(result, kind) for kind in TARGETS if result.fastest(kind)}
    return asdict(result) | {"ratios": ratios, "nominal_share_of_peak": share_of_peak(result)}


def standings(results: list[Result]) -> Findings:
    kinds = [kind for kind in PEERS if any(result.fastest(kind) for result in results)]
    times = [heading for kind in kinds for heading in (f"{PEERS[kind]}, ms", f"× {PEERS[kind]}")]
    memories = [f"{name}, MB" for name in ("gradkiln", *map(PEERS.get, kinds))]
    lines = [
        *table(["time", "gradkiln, ms", *times, "target"], [time_row(result, kinds) for result in results]),
        "",
        "PyTorch's time is that of its fastest form. A ratio is the median of the rounds' own ratios.",
        "",
        *table(
            ["peak memory", *memories, "no more than PyTorch", "our nominal share of the peak GFLOP/s"],
            [resource_row(result, kinds) for result in results],
        ),
        "",
        "Memory is the resident host memory of the largest process, and PyTorch's is that of its leanest form.",
        "The share counts the operations of direct convolutions and matrix products against a loop of multiply-adds.",
        "It is nominal: a Winograd convolution does fewer, so it can pass 100%.",
        "",
        *table(
            ["every form", "peer", "rounds", "ms", "our lead", "losses differ by"],
            [row for result in results for row in form_rows(result)],
        ),
    ]
    return lines, [figures(result) for result in results]

"""Figures as Markdown."""

import statistics
from typing import Any

#: What a part found, as lines of Markdown and as plain data for the JSON file.
Findings = tuple[list[str], Any]


def spread(values: list[float], unit: float = 1) -> str:
    """The median and the quartiles, to three digits."""
    middle = statistics.median(values) / unit
    digits = sum(middle < limit for limit in (100, 10, 1))
    if len(values) == 1:
        return f"{middle:.{digits}f}"
    low, _, high = (value / unit for value in statistics.quantiles(values, n=4, method="inclusive"))
    return f"{middle:.{digits}f} ({low:.{digits}f}–{high:.{digits}f})"


def ratio(slower: list[float], faster: list[float]) -> float:
    return statistics.median(slower) / statistics.median(faster)


def table(header: list[str], rows: list[list[str]]) -> list[str]:
    return ["| " + " | ".join(row) + " |" for row in [header, ["---"] * len(header), *rows]]

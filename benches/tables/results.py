"""What was measured on each table, and the Markdown that shows it."""

from dataclasses import dataclass, field
from statistics import geometric_mean

from protocol import Score

OURS = "gradkiln"
HEADER = (
    "| table | rows | gradkiln | CatBoost | LightGBM | ratio to the better peer | gradkiln, s | CatBoost, s |\n"
    "|---|--:|--:|--:|--:|--:|--:|--:|"
)
SKIPPED = "-"


@dataclass
class Result:
    rows: int
    #: By side. A side that was skipped has none.
    scores: dict[str, Score] = field(default_factory=dict)
    coverage: float | None = None

    def ratio(self) -> float | None:
        peers = [score.error for side, score in self.scores.items() if side != OURS]
        return self.scores[OURS].error / min(peers) if peers and OURS in self.scores else None


def error_cell(score: Score | None) -> str:
    if score is None:
        return SKIPPED
    return f"{score.error:,.0f}" if score.error >= 1000 else f"{score.error:#.4g}"


def table_row(name: str, result: Result) -> str:
    ours, catboost, lightgbm = map(result.scores.get, [OURS, "catboost", "lightgbm"])
    ratio = result.ratio()
    cells = [
        name,
        f"{result.rows:,}",
        *map(error_cell, [ours, catboost, lightgbm]),
        SKIPPED if ratio is None else f"{ratio:.3f}",
        *(f"{score.seconds:.1f}" if score else SKIPPED for score in [ours, catboost]),
    ]
    return f"| {' | '.join(cells)} |"


def summary(results: dict[str, Result]) -> str:
    lines = ["The error is the log loss of a classifier, or the RMSE of a regression, on every fifth row."]
    ratios = {name: ratio for name, result in results.items() if (ratio := result.ratio()) is not None}
    if ratios:
        mean, worst = geometric_mean(ratios.values()), max(ratios, key=ratios.__getitem__)
        lines.append(f"The geometric mean of the ratios is {mean:.3f}, and the worst is {ratios[worst]:.3f} ({worst}).")
    lines += [
        f"On {name}, {result.coverage:.1%} of the test rows lie between the 0.1 and 0.9 quantiles."
        for name, result in results.items()
        if result.coverage is not None
    ]
    return "\n".join(lines)

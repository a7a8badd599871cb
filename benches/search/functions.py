"""The objectives of the benchmark. A number in a name is the dimension."""

import math
from collections.abc import Callable

from optuna.trial import BaseTrial

HARTMANN_DEPTHS = [1.0, 1.2, 3.0, 3.2]
HARTMANN_WIDTHS = [
    [10, 3, 17, 3.5, 1.7, 8],
    [0.05, 10, 17, 0.1, 8, 14],
    [3, 3.5, 1.7, 10, 17, 8],
    [17, 8, 0.05, 10, 0.1, 14],
]
HARTMANN_CENTRES = [
    [0.1312, 0.1696, 0.5569, 0.0124, 0.8283, 0.5886],
    [0.2329, 0.4135, 0.8307, 0.3736, 0.1004, 0.9991],
    [0.2348, 0.1451, 0.3522, 0.2883, 0.3047, 0.6650],
    [0.4047, 0.8828, 0.8732, 0.5743, 0.1091, 0.0381],
]


def point(trial: BaseTrial, dimensions: int, low: float, high: float) -> list[float]:
    return [trial.suggest_float(f"x{i}", low, high) for i in range(dimensions)]


def sphere(trial: BaseTrial) -> float:
    return sum(x * x for x in point(trial, 8, -3, 7))


def branin(trial: BaseTrial) -> float:
    x: float = trial.suggest_float("x", -5, 10)
    y: float = trial.suggest_float("y", 0, 15)
    valley = y - 5.1 / (4 * math.pi**2) * x * x + 5 / math.pi * x - 6
    return valley**2 + 10 * (1 - 1 / (8 * math.pi)) * math.cos(x) + 10


def hartmann(trial: BaseTrial) -> float:
    xs = point(trial, 6, 0, 1)
    return -sum(
        depth * math.exp(-sum(w * (x - c) ** 2 for x, w, c in zip(xs, widths, centre, strict=True)))
        for depth, widths, centre in zip(HARTMANN_DEPTHS, HARTMANN_WIDTHS, HARTMANN_CENTRES, strict=True)
    )


def rosenbrock(trial: BaseTrial) -> float:
    xs = point(trial, 4, -2, 2)
    return sum(100 * (b - a * a) ** 2 + (1 - a) ** 2 for a, b in zip(xs, xs[1:], strict=False))


def rastrigin(trial: BaseTrial) -> float:
    return sum(10 + x * x - 10 * math.cos(math.tau * x) for x in point(trial, 5, -4, 6))


def ackley(trial: BaseTrial) -> float:
    xs = point(trial, 10, -15, 30)
    spread = math.sqrt(sum(x * x for x in xs) / 10)
    ripple = sum(math.cos(math.tau * x) for x in xs) / 10
    return 20 + math.e - 20 * math.exp(-0.2 * spread) - math.exp(ripple)


def styblinski_tang(trial: BaseTrial) -> float:
    return sum(x**4 - 16 * x * x + 5 * x for x in point(trial, 5, -5, 5)) / 2


def six_hump_camel(trial: BaseTrial) -> float:
    x: float = trial.suggest_float("x", -3, 3)
    y: float = trial.suggest_float("y", -2, 2)
    return (4 - 2.1 * x**2 + x**4 / 3) * x**2 + x * y + (4 * y**2 - 4) * y**2


def levy(trial: BaseTrial) -> float:
    *ws, last = (1 + (x - 1) / 4 for x in point(trial, 6, -5, 15))
    middle = sum((w - 1) ** 2 * (1 + 10 * math.sin(math.pi * w + 1) ** 2) for w in ws)
    return math.sin(math.pi * ws[0]) ** 2 + middle + (last - 1) ** 2 * (1 + math.sin(math.tau * last) ** 2)


def griewank(trial: BaseTrial) -> float:
    xs = point(trial, 7, -300, 600)
    return 1 + sum(x * x for x in xs) / 4000 - math.prod(math.cos(x / math.sqrt(i)) for i, x in enumerate(xs, 1))


def michalewicz(trial: BaseTrial) -> float:
    return -sum(math.sin(x) * math.sin(i * x * x / math.pi) ** 20 for i, x in enumerate(point(trial, 5, 0, math.pi), 1))


def schwefel(trial: BaseTrial) -> float:
    return sum(418.9829 - x * math.sin(math.sqrt(abs(x))) for x in point(trial, 4, -500, 500))


def log_scaled(trial: BaseTrial) -> float:
    rate = math.log10(trial.suggest_float("rate", 1e-6, 1, log=True))
    decay = math.log10(trial.suggest_float("decay", 1e-8, 0.1, log=True))
    width = math.log2(trial.suggest_int("width", 8, 1024, log=True))
    return (rate + 2.5) ** 2 + 0.3 * (rate + decay + 7) ** 2 + 0.2 * (width - 8) ** 2


def integers(trial: BaseTrial) -> float:
    return float(sum((i + 1) * abs(trial.suggest_int(f"n{i}", 0, 15) - 3 * i - 1) for i in range(5)))


def mixed(trial: BaseTrial) -> float:
    activations = ["relu", "gelu", "tanh", "silu"]
    activation = activations.index(trial.suggest_categorical("activation", activations))
    norm = trial.suggest_categorical("norm", [False, True])
    depth: int = trial.suggest_int("depth", 1, 8)
    dropout: float = trial.suggest_float("dropout", 0, 0.5, step=0.05)
    rate = math.log10(trial.suggest_float("rate", 1e-5, 1, log=True))
    penalty = [0.3, 0.0, 1.0, 0.1][activation] + (0.0 if norm else 0.4)
    return penalty + 0.1 * (depth - 5) ** 2 + 8 * (dropout - 0.15) ** 2 + (rate + 3 - 0.3 * activation) ** 2


def conditional(trial: BaseTrial) -> float:
    model = trial.suggest_categorical("model", ["linear", "forest", "network"])
    if model == "linear":
        return 0.6 + 0.1 * (math.log10(trial.suggest_float("penalty", 1e-4, 100, log=True)) + 1) ** 2
    if model == "forest":
        depth: int = trial.suggest_int("depth", 2, 32)
        share: float = trial.suggest_float("share", 0.1, 1)
        return 0.3 + 0.005 * (depth - 12) ** 2 + (share - 0.6) ** 2
    rate = math.log10(trial.suggest_float("rate", 1e-5, 1, log=True))
    layers: int = trial.suggest_int("layers", 1, 3)
    widths = [math.log2(trial.suggest_int(f"width{i}", 16, 512, log=True)) for i in range(layers)]
    return 0.15 * (rate + 3) ** 2 + 0.1 * abs(layers - 2) + 0.03 * sum((width - 7) ** 2 for width in widths)


FUNCTIONS: dict[str, Callable[[BaseTrial], float]] = {
    "sphere-8": sphere,
    "branin-2": branin,
    "hartmann-6": hartmann,
    "rosenbrock-4": rosenbrock,
    "rastrigin-5": rastrigin,
    "ackley-10": ackley,
    "styblinski-tang-5": styblinski_tang,
    "six-hump-camel-2": six_hump_camel,
    "levy-6": levy,
    "griewank-7": griewank,
    "michalewicz-5": michalewicz,
    "schwefel-4": schwefel,
    "log-scaled": log_scaled,
    "integers": integers,
    "mixed": mixed,
    "conditional": conditional,
}


def zdt(shape: Callable[[float, float], float]) -> Callable[[BaseTrial], list[float]]:
    def objective(trial: BaseTrial) -> list[float]:
        first, *rest = point(trial, 10, 0, 1)
        distance = 1 + 9 * sum(rest) / len(rest)
        return [first, distance * shape(first, first / distance)]

    return objective


def dtlz2(trial: BaseTrial) -> list[float]:
    first, second, *rest = point(trial, 12, 0, 1)
    radius, up, around = 1 + sum((x - 0.5) ** 2 for x in rest), first * math.pi / 2, second * math.pi / 2
    return [radius * math.cos(up) * math.cos(around), radius * math.cos(up) * math.sin(around), radius * math.sin(up)]


#: Functions of several objectives, each with the reference point of its hypervolume.
FRONTS: dict[str, tuple[Callable[[BaseTrial], list[float]], list[float]]] = {
    "zdt1-10": (zdt(lambda _, ratio: 1 - math.sqrt(ratio)), [1.1, 6]),
    "zdt2-10": (zdt(lambda _, ratio: 1 - ratio**2), [1.1, 6]),
    "zdt3-10": (zdt(lambda first, ratio: 1 - math.sqrt(ratio) - ratio * math.sin(10 * math.pi * first)), [1.1, 6]),
    "dtlz2-12": (dtlz2, [2, 2, 2]),
}

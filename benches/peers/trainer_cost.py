"""What our trainer adds to our own bare loop."""

from ours import Programs
from tables import Findings, ratio, spread


def compare(programs: Programs) -> Findings:
    times = programs.probe("trainer")
    cost = ratio(times["trainer"], times["bare"]) - 1
    lines = [
        f"An `mlp` step takes {spread(times['bare'], 1e-6)} µs in a bare loop, and {spread(times['trainer'], 1e-6)} µs",
        f"in the trainer with loss and accuracy logged: {cost:+.1%}.",
    ]
    return lines, {"seconds": times, "cost": cost}

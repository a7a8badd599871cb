"""100 workers share a study on PostgreSQL, while some are killed at random and the server restarts once."""

import random
import subprocess
import sys
import time
from collections import defaultdict
from pathlib import Path
from typing import Any

import optuna
from cluster import postgres_cluster
from interop import check
from optuna.trial import FrozenTrial, TrialState

WORKERS, TRIALS, KILLS = 100, 1000, 60


def compare(binary: Path) -> tuple[list[str], Any]:
    """Optuna reads the outcome. It raises if a trial was lost or doubled."""
    with postgres_cluster() as cluster:
        address, draw, start = cluster.new_database("crowd"), random.Random(0), time.perf_counter()

        def worker() -> subprocess.Popen[bytes]:
            return subprocess.Popen([binary, "work", address, str(TRIALS)], stdout=subprocess.DEVNULL)

        workers = [worker() for _ in range(WORKERS)]
        try:
            for kill in range(KILLS):
                time.sleep(draw.expovariate(2))
                victim = workers.pop(draw.randrange(WORKERS))
                victim.kill()
                victim.wait()
                workers.append(worker())
                if kill == KILLS // 2:
                    cluster.restart()
            check(all(process.wait() == 0 for process in workers), "every worker that was not killed ends well")
        finally:
            for process in workers:
                process.kill()
        seconds, trials = time.perf_counter() - start, optuna.load_study(storage=address, study_name="study").trials

    attempts: dict[int, list[FrozenTrial]] = defaultdict(list)
    for trial in trials:
        attempts[trial.system_attrs.get("failed_trial", trial.number)].append(trial)
    check([trial.number for trial in trials] == list(range(len(trials))), "each trial has a number of its own")
    check(len(attempts) == TRIALS, f"there are {TRIALS} trials, not {len(attempts)}")
    for *lost, last in attempts.values():
        check(last.state == TrialState.COMPLETE, f"trial {last.number} is complete")
        check(
            all(it.state == TrialState.FAIL and it.params.items() <= last.params.items() for it in lost),
            "a retry is a copy",
        )
    figures = {"complete": len(attempts), "retried": len(trials) - TRIALS, "seconds": round(seconds)}
    return [f"{WORKERS} workers, {KILLS} kills and a restart: {figures}"], figures


if __name__ == "__main__":
    print(*compare(Path(sys.argv[1]))[0])

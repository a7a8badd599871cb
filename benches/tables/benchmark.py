"""Compares gradkiln with CatBoost and LightGBM on real tables. Start it by `cargo xtask bench tables`."""

import argparse
import json
import shlex
import subprocess
import sys
from dataclasses import asdict
from pathlib import Path

from boosting import PEERS, score_peer
from catalog import SUITES, File, Table
from command import coverage, score_ours
from loading import load
from protocol import split
from results import HEADER, OURS, Result, summary, table_row

WITH_QUANTILES = ["california", "diamonds"]


def parse_arguments() -> argparse.Namespace:
    # No abbreviations, as the xtask looks for `--skip-ours` too.
    parser = argparse.ArgumentParser(prog="cargo xtask bench tables", description=__doc__, allow_abbrev=False)
    parser.add_argument("--data", type=Path, metavar="FOLDER", help="the folder of the main suite's CSV files")
    parser.add_argument("--suite", choices=SUITES, default="main", help="`more` is the development tables")
    parser.add_argument("--only", metavar="NAME,..", help="these tables, from any suite")
    parser.add_argument("--quantiles", action="store_true", help=f"also check intervals on {', '.join(WITH_QUANTILES)}")
    skips = parser.add_mutually_exclusive_group()
    skips.add_argument("--skip-peers", action="store_true", help="run only gradkiln")
    skips.add_argument("--skip-ours", action="store_true", help="run only the peers")
    parser.add_argument("--json", type=Path, metavar="FILE", help="write the results there too")
    parser.add_argument("--gradkiln", type=Path, default="gradkiln", metavar="PROGRAM", help="the command to measure")
    arguments = parser.parse_args()
    if arguments.quantiles and arguments.skip_ours:
        parser.error("--quantiles measures gradkiln, which --skip-ours leaves out")
    return arguments


def choose_tables(suite: str, only: str | None) -> dict[str, Table]:
    if only is None:
        return SUITES[suite]
    known = {name: table for tables in SUITES.values() for name, table in tables.items()}
    try:
        return {name: known[name] for name in only.split(",")}
    except KeyError as unknown:
        sys.exit(f"error: unknown table {unknown}; the tables are {', '.join(known)}")


def require_files(tables: dict[str, Table], folder: Path | None) -> None:
    files = [table.source for table in tables.values() if isinstance(table.source, File)]
    missing = [file for file in files if folder is None or not (folder / file.name).is_file()]
    if missing:
        origins = "".join(f"\n  {file.name}: {file.origin}" for file in missing)
        where = folder or "a folder, and pass it as `--data FOLDER`"
        sys.exit(f"error: save these files in {where}:{origins}\nThe other suites need no files.")


def measure(name: str, table: Table, arguments: argparse.Namespace) -> Result:
    cells = load(table, arguments.data)
    rows, result = split(cells), Result(rows=len(cells))
    if not arguments.skip_ours:
        result.scores[OURS] = score_ours(arguments.gradkiln, table, rows)
    if not arguments.skip_peers:
        result.scores |= {peer: score_peer(fit, table, rows) for peer, fit in PEERS.items()}
    if arguments.quantiles and name in WITH_QUANTILES:
        result.coverage = coverage(arguments.gradkiln, table, rows)
    return result


def main() -> None:
    arguments = parse_arguments()
    tables = choose_tables(arguments.suite, arguments.only)
    require_files(tables, arguments.data)

    print(HEADER, flush=True)
    results: dict[str, Result] = {}
    for name, table in tables.items():
        results[name] = measure(name, table, arguments)
        print(table_row(name, results[name]), flush=True)
        # After each table, so that a run that is cut short keeps what it measured.
        if arguments.json:
            figures = {name: asdict(result) | {"ratio": result.ratio()} for name, result in results.items()}
            arguments.json.write_text(json.dumps(figures, indent=2) + "\n")
    print(f"\n{summary(results)}")


if __name__ == "__main__":
    try:
        main()
    except subprocess.CalledProcessError as failure:
        sys.exit(f"error: `{shlex.join(map(str, failure.cmd))}` failed:\n{failure.stderr}")
    except OSError as failure:
        sys.exit(f"error: {failure}")

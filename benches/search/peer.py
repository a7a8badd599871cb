"""Runs our side of a comparison: the example `peer` of gradkiln-search."""

import json
import subprocess
from pathlib import Path
from typing import Any


def run_peer(binary: Path, *args: str | int) -> Any:
    return json.loads(subprocess.run([binary, *map(str, args)], check=True, stdout=subprocess.PIPE).stdout)

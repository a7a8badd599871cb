"""Runs gradkiln and the Python tools in turns, and prints Markdown. Start it by `cargo xtask bench --peers`."""

import argparse
import ctypes
import platform
import re
import sys
from collections.abc import Callable
from pathlib import Path

import files
import metric_updates
import steps
import torch
import updates
from ours import Programs

sys.path.append(str(Path(__file__).parents[1] / "search"))

import interop  # noqa: E402
import tpe  # noqa: E402

PARTS: dict[str, Callable[[Programs], list[str]]] = {
    "files": files.compare,
    "steps": steps.compare,
    "updates": updates.compare,
    "metrics": metric_updates.compare,
    "studies": lambda programs: interop.interop(programs.folder / "gradkiln-search-peer"),
    "tpe": lambda programs: tpe.compare(programs.folder / "gradkiln-search-peer"),
}


def tune_allocator() -> None:
    """Gives PyTorch the settings of `tune_allocator`, which help it as much as us."""
    if platform.libc_ver()[0] == "glibc":
        for trim_or_mmap_threshold in (-1, -3):
            ctypes.CDLL(None).mallopt(trim_or_mmap_threshold, 1 << 30)


def processor() -> str:
    info = Path("/proc/cpuinfo")
    found = re.search(r"model name\s*: (.*)", info.read_text()) if info.exists() else None
    return found[1] if found else platform.processor()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--bin-dir", type=Path, required=True)
    parser.add_argument("parts", nargs="*", help=f"any of {', '.join(PARTS)}; by default all")
    arguments = parser.parse_args()
    if unknown := set(arguments.parts) - set(PARTS):
        parser.error(f"there is no part named {', '.join(unknown)}")

    tune_allocator()
    print(f"{processor()}, {torch.get_num_threads()} threads, PyTorch {torch.__version__}. Medians, with quartiles.")
    for name in arguments.parts or PARTS:
        print(f"\n## {name}\n", *PARTS[name](Programs(arguments.bin_dir)), sep="\n", flush=True)


if __name__ == "__main__":
    main()

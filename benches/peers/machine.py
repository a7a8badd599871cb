"""What this machine is and can do."""

import ctypes
import os
import platform
import re
import shutil
import subprocess
from pathlib import Path


def tune_allocator() -> None:
    """Gives PyTorch the settings of `tune_allocator`, which help it as much as us."""
    if platform.libc_ver()[0] == "glibc":
        for trim_or_mmap_threshold in (-1, -3):
            ctypes.CDLL(None).mallopt(trim_or_mmap_threshold, 1 << 30)


def processor_info() -> str:
    info = Path("/proc/cpuinfo")
    return info.read_text() if info.exists() else ""


def processor() -> str:
    found = re.search(r"model name\s*: (.*)", processor_info())
    return found[1] if found else platform.processor()


def has_bf16() -> bool:
    return re.search(r"\b(avx512_|amx_)?bf16\b", processor_info()) is not None


class Peak:
    """Measures the operations per second that the processor can do at most, if there is a C++ compiler."""

    def __init__(self, folder: Path) -> None:
        compiler = shutil.which(os.environ.get("CXX", "c++"))
        self.program = folder / "peak" if compiler else None
        if compiler:
            native = "-march=native" if platform.machine() == "x86_64" else "-mcpu=native"
            flags = ["-std=c++17", "-O3", native, "-ffp-contract=fast", "-pthread"]
            subprocess.run([compiler, *flags, Path(__file__).with_name("peak.cpp"), "-o", folder / "peak"], check=True)

    def measure(self, threads: int) -> list[float]:
        return [float(subprocess.check_output([self.program, str(threads)]))] if self.program else []

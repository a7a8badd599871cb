"""A child process, with its peak memory."""

import os
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path


class Failure(Exception):
    """A side failed, or did not do the same work as the other."""


class Process:
    def __init__(self, name: str, command: Sequence[str | Path]) -> None:
        self.name, self.errors = name, tempfile.TemporaryFile("w+")
        self.child = subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=self.errors, text=True
        )
        assert self.child.stdin and self.child.stdout
        self.input, self.output = self.child.stdin, self.child.stdout
        self.peak_bytes = 0

    def has_ended(self, waits: bool = False) -> bool:
        if self.child.returncode is None:
            ended, status, usage = os.wait4(self.child.pid, 0 if waits else os.WNOHANG)
            if ended:
                self.child.returncode = os.waitstatus_to_exitcode(status)
                # This is never below the parent's own size, so the parent must not have loaded PyTorch.
                self.peak_bytes = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
        return self.child.returncode is not None

    def finish(self) -> int:
        """Waits for a good end, and returns the peak resident bytes of the process or its largest child."""
        self.has_ended(waits=True)
        if self.child.returncode != 0:
            raise self.failure()
        return self.peak_bytes

    def failure(self) -> Failure:
        self.errors.seek(0)
        return Failure(f"{self.name} failed:\n{self.errors.read()[-3000:]}")

    def kill(self) -> None:
        self.child.kill()
        self.child.wait()

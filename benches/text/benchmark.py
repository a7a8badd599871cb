"""Compares gradkiln with `transformers` and PEFT on the hub's models. Start it by `cargo xtask bench text`."""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from workloads import DECODER, ENCODER, LENGTH, LORA_BATCH, LORA_STEPS, NEW_TOKENS, PROMPT, RANK

HERE = Path(__file__).parent
ROUNDS = 3

Command = list[str | Path]
#: The seconds of the work itself, the peak resident bytes, and any text that was written.
Measurement = tuple[float, int, str]


def run(command: Command, on_output: Callable[[bytes], None] = lambda _: None) -> tuple[str, int]:
    """Standard output and the peak memory. This process loads no PyTorch, as a child's peak starts at its parent's."""
    with tempfile.TemporaryFile() as errors:
        child, output = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=errors), b""
        assert child.stdout
        while chunk := os.read(child.stdout.fileno(), 1 << 16):
            on_output(chunk)
            output += chunk
        _, status, usage = os.wait4(child.pid, 0)
        if status != 0:
            errors.seek(0)
            sys.exit(f"error: {' '.join(map(str, command))} failed:\n{errors.read().decode()[-3000:]}")
    return output.decode(), usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)


@dataclass(frozen=True)
class Sides:
    """Both sides, with one model on one device."""

    program: Path
    device: str
    model: str

    def peer(self, work: str, *files: Path) -> Measurement:
        name = self.model.removeprefix("hf:")
        output, peak = run([sys.executable, HERE / "peer.py", work, self.device, name, *files])
        result = json.loads(output)
        return result["seconds"], peak, result.get("text", "")

    def training(self, data: Path, folder: str) -> Command:
        return [self.program, "train", "--model", self.model, "--device", self.device, "--data", data, "--out", folder]

    def train(self, flags: str, data: Path) -> Measurement:
        with tempfile.TemporaryDirectory() as folder:
            _, peak = run([*self.training(data, folder), "--val", "none", *flags.split()])
            last = json.loads(Path(folder, "metrics.jsonl").read_text().splitlines()[-1])
        return last["train_seconds"], peak, ""

    def generate(self) -> Measurement:
        """From the first new token to the last, as the peer times it. The prompt is the first thing printed."""
        times: list[float] = []
        flags = ["--device", self.device, "--prompt", PROMPT, "--length", str(NEW_TOKENS), "--temperature", "0"]
        text, peak = run([self.program, "generate", self.model, *flags], lambda _: times.append(time.perf_counter()))
        return times[-1] - times[1], peak, text


def race(name: str, ours: Callable[[], Measurement], theirs: Callable[[], Measurement], rounds: int) -> None:
    pairs = [(ours(), theirs()) for _ in range(rounds)]
    if any(our[2] != their[2] for our, their in pairs):
        sys.exit(f"error: the two sides wrote different texts:\n{pairs[0][0][2]!r}\n{pairs[0][1][2]!r}")
    seconds = [statistics.median(pair[side][0] for pair in pairs) for side in [0, 1]]
    peaks = [max(pair[side][1] for pair in pairs) / 1e6 for side in [0, 1]]
    ratios = sorted(their[0] / our[0] for our, their in pairs)
    speed = f"{statistics.median(ratios):.2f} ({ratios[0]:.2f}–{ratios[-1]:.2f})"
    memory = f"{peaks[0]:,.0f}, {peaks[1]:,.0f} ({peaks[0] / peaks[1]:.0%})"
    print(f"| {name} | {seconds[0]:.2f} | {seconds[1]:.2f} | {speed} | {memory} |", flush=True)


def accuracy(encoder: Sides, banking: Path) -> None:
    with tempfile.TemporaryDirectory() as folder:
        flags: Command = ["--test", banking / "test.csv", "--text", "text", "--target", "category", "--json"]
        start = time.perf_counter()
        summary = json.loads(run([*encoder.training(banking / "train.csv", folder), *flags])[0])
    print(f"\nBanking77: {summary['metrics']['test/accuracy']:.2%} in {time.perf_counter() - start:.0f} s")


def main() -> None:
    parts = ["encoder", "lora", "generate", "accuracy", "parity"]
    parser = argparse.ArgumentParser(prog="cargo xtask bench text", description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"some of {', '.join(parts)}; by default all")
    parser.add_argument("--banking", type=Path, metavar="FOLDER", help="with Banking77's train.csv and test.csv")
    parser.add_argument("--rounds", type=int, default=ROUNDS)
    parser.add_argument("--device", choices=["cpu", "cuda"], default="cpu")
    parser.add_argument("--encoder", default=f"hf:{ENCODER}", metavar="FOLDER", help="a copy of MiniLM")
    parser.add_argument("--decoder", default=f"hf:{DECODER}", metavar="FOLDER", help="a copy of SmolLM2-135M")
    parser.add_argument("--bin-dir", type=Path, required=True, help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    chosen, banking, program = arguments.parts or parts, arguments.banking, arguments.bin_dir / "gradkiln"
    if unknown := set(chosen) - set(parts):
        parser.error(f"unknown part {unknown.pop()}")
    if banking is None and {"encoder", "accuracy"} & set(chosen):
        parser.error("give --banking, from `banking_data` of https://github.com/PolyAI-LDN/task-specific-datasets")

    encoder, decoder = (Sides(program, arguments.device, model) for model in (arguments.encoder, arguments.decoder))
    print("| work | gradkiln, s | transformers, s | times as fast | peak MB, ours and theirs |\n|---|--:|--:|--:|--:|")
    if "encoder" in chosen:
        table, epoch = banking / "train.csv", "--text text --target category --epochs 1"
        name = "an epoch of MiniLM on Banking77, batch 32"
        race(name, lambda: encoder.train(epoch, table), lambda: encoder.peer("encoder", table), arguments.rounds)
    if "lora" in chosen:
        with tempfile.TemporaryDirectory() as folder:
            # The manual is text enough, and every checkout has it.
            text = Path(folder, "manual.txt")
            text.write_bytes(b"".join(page.read_bytes() for page in sorted(HERE.parents[1].glob("docs/*.md"))))
            steps = LORA_STEPS[arguments.device]
            flags = f"--lora {RANK} --max-length {LENGTH} --batch-size {LORA_BATCH} --max-steps {steps}"
            name = f"{steps} steps of SmolLM2-135M with LoRA, {LORA_BATCH} × {LENGTH} tokens"
            race(name, lambda: decoder.train(flags, text), lambda: decoder.peer("lora", text), arguments.rounds)
    if "generate" in chosen:
        name = f"{NEW_TOKENS} greedy tokens of SmolLM2-135M"
        race(name, decoder.generate, lambda: decoder.peer("generate"), arguments.rounds)
    if "accuracy" in chosen:
        accuracy(encoder, banking)
    if "parity" in chosen:
        sys.exit(subprocess.run([sys.executable, HERE / "parity.py", arguments.bin_dir]).returncode)


if __name__ == "__main__":
    main()

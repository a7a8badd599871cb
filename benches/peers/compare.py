"""Runs gradkiln and its peers in turns, and prints Markdown. Start it by `cargo xtask bench --peers`."""

import argparse
import json
import subprocess
import sys
from collections.abc import Iterator
from dataclasses import replace
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import machine
from ours import Programs
from process import Failure
from race import Result, race, race_to_first_step
from sides import Settings, build_burn, has_compiler
from standings import standings
from tables import Findings
from workloads import ON_CPU, ON_GPU, START

sys.path.append(str(Path(__file__).parents[1] / "search"))

#: The parts that `table` stands for.
TABLE = ["mlp", "cnn", "byte-gpt", "gpt", "resnet", "resnet50", "vit", "start"]
RACES = [*TABLE, "timm", "parallel"]
IN_BF16 = ["mlp", "cnn", "byte-gpt", "gpt"]
#: The parts that run in this process, each with its module.
OTHERS = {
    "files": "files",
    "trainer": "trainer_cost",
    "updates": "updates",
    "metrics": "metric_updates",
    "busy": "busy",
    "studies": "interop",
    "samplers": "samplers",
    "crowd": "crowd",
}


def positive(text: str) -> int:
    if int(text) < 1:
        raise ValueError
    return int(text)


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    known = [*RACES, *OTHERS]
    parser.add_argument(
        "parts", nargs="*", help=f"any of {', '.join(known)}; `table` for the first eight (the default); or `all`"
    )
    parser.add_argument("--bin-dir", type=Path, required=True, help="the folder of our programs")
    parser.add_argument("--device", choices=["cpu", "cuda"], default="cpu")
    parser.add_argument(
        "--precision", choices=["fp32", "tf32", "bf16"], help="by default fp32, and then bf16 if the processor has it"
    )
    parser.add_argument("--threads", type=positive, help="of each side; by default as many as PyTorch takes")
    parser.add_argument("--rounds", type=positive, help="the turns of each side (10); half for photos and start")
    parser.add_argument("--quick", action="store_true", help="3 rounds, without torch.compile or targets")
    parser.add_argument("--burn", action="store_true", help="build burn, and run it too")
    parser.add_argument("--json", type=Path, help="the file for every figure; by default peers.json in --bin-dir")
    arguments = parser.parse_intermixed_args()

    on_gpu = arguments.device == "cuda"
    available = list(ON_GPU) if on_gpu else known
    groups = {"table": available if on_gpu else TABLE, "all": available}
    parts = {part for name in arguments.parts or ["table"] for part in groups.get(name, [name])}
    if unknown := parts - set(available):
        parser.error(f"there is no part {', '.join(unknown)} on {arguments.device}; there are {', '.join(available)}")
    if arguments.precision == "tf32" and not on_gpu:
        parser.error("tf32 needs `--device cuda`")
    if not (arguments.bin_dir / "gradkiln").is_file():
        parser.error(f"there is no program `gradkiln` in {arguments.bin_dir}")
    # The races come first: once this process has loaded PyTorch, its size would count as its children's.
    arguments.parts = [part for part in available if part in parts]
    return arguments


def describe_machine(device: str) -> dict[str, Any]:
    facts = "torch.__version__, torch.get_num_threads(), torch.cuda.is_available() and torch.cuda.get_device_name()"
    answer = subprocess.check_output([sys.executable, "-c", f"import json, torch; print(json.dumps([{facts}]))"])
    version, threads, gpu = json.loads(answer)
    if device == "cuda" and not gpu:
        sys.exit(f"PyTorch {version} sees no GPU")
    return {"device": gpu if device == "cuda" else machine.processor(), "threads": threads, "pytorch": version}


def races(settings: Settings, parts: list[str], failures: list[str]) -> Iterator[Result]:
    """A race that fails adds to `failures`, and the rest go on."""
    workloads = (ON_GPU if settings.device == "cuda" else ON_CPU) | {"start": [START]}
    has_targets = settings.precision == "fp32" and not settings.is_quick
    for part in parts:
        for workload in workloads[part]:
            run = race_to_first_step if part == "start" else race
            try:
                result = run(settings, workload if has_targets else replace(workload, targets={}))
            except Failure as failure:
                failures.append(f"{workload.title}: {failure}")
            else:
                failures.extend(f"{workload.title}: {failure}" for failure in result.failures)
                yield result


def other_part(name: str, settings: Settings) -> Findings:
    machine.tune_allocator()
    compare = import_module(OTHERS[name]).compare
    is_search = name in ("studies", "samplers", "crowd")
    return compare(settings.bin_dir / "gradkiln-search-peer" if is_search else Programs(settings.bin_dir))


def main() -> None:
    arguments = parse_arguments()
    facts = describe_machine(arguments.device)
    facts["threads"] = arguments.threads or facts["threads"]
    settings = Settings(
        bin_dir=arguments.bin_dir.resolve(),
        device=arguments.device,
        precision=arguments.precision or "fp32",
        threads=facts["threads"],
        rounds=arguments.rounds or (3 if arguments.quick else 10),
        is_quick=arguments.quick,
        burn=build_burn() if arguments.burn else None,
    )
    failures: list[str] = []
    record: dict[str, Any] = {"machine": facts, "parts": {}, "failures": failures}
    destination = arguments.json or arguments.bin_dir / "peers.json"

    def save() -> None:
        destination.parent.mkdir(parents=True, exist_ok=True)
        destination.write_text(json.dumps(record, indent=1) + "\n")

    def publish(name: str, findings: Findings) -> None:
        lines, record["parts"][name] = findings
        print(f"\n## {name}\n", *lines, sep="\n", flush=True)

    save()
    print(f"{facts['device']}, {facts['threads']} threads, PyTorch {facts['pytorch']}. Medians, with quartiles.")
    parts = [part for part in arguments.parts if part in RACES]
    if parts and not find_spec("lightning"):
        print("Lightning is left out, as it is not installed.")
    if parts and not settings.is_quick and not has_compiler():
        print("torch.compile is left out, as there is no C compiler.")
    of_timm = {"resnet", "resnet50", "vit", "timm"}
    if of_timm & set(parts) and not find_spec("timm"):
        print("The ResNets and the ViTs are left out, as timm is not installed.")
        parts = [part for part in parts if part not in of_timm]

    sections = [(settings, parts)]
    if not arguments.precision and settings.device == "cpu" and machine.has_bf16():
        sections.append((replace(settings, precision="bf16"), [part for part in parts if part in IN_BF16]))
    for section, chosen in sections:
        name, results = f"training in {section.precision}", []
        for result in races(section, chosen, failures):
            results.append(result)
            # Saved as it grows, so a run that is cut short leaves what it has measured.
            record["parts"][name] = standings(results)[1]
            save()
        if results:
            publish(name, standings(results))
    for name in arguments.parts:
        if name in OTHERS:
            publish(name, other_part(name, settings))
            save()

    save()
    print(f"\nEvery figure is in {destination}.", file=sys.stderr)
    if failures:
        sys.exit("\n\n".join(failures))


if __name__ == "__main__":
    main()

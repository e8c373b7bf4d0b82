#!/usr/bin/env python3
"""Measures what gpuwhy and Nsight Systems add to CUDA launches, as ratios to the bare program.

They take turns, so that a drift of the machine touches all alike. It exits with 1 if gpuwhy misses a target.
"""

import argparse
import contextlib
import re
import shutil
import statistics
import subprocess
import sys
import tempfile
from collections import defaultdict
from pathlib import Path

HERE = Path(__file__).resolve().parent
RESNET_TARGET = 1.3
COLUMNS = ("gpuwhy", "--exact", "--check", "nsys")
# Where the device sets the pace, gpuwhy is to be level with Nsight Systems, within this much; elsewhere, below it.
LEVEL = {"long": 0.005}

Samples = dict[str, dict[str, list[float]]]


def measure(command: list[str]) -> dict[str, float]:
    ran = subprocess.run(command, capture_output=True, text=True, timeout=300, check=False)
    figures = {name: float(us) for name, us in re.findall(r"^(\w+) (\d+\.\d+)$", ran.stdout, re.MULTILINE)}
    if not figures:
        sys.exit(f"{' '.join(command)} printed no figure:\n{ran.stderr[-2000:]}")
    return figures


def sample(program: list[str], tools: dict[str, list[str]], rounds: int) -> Samples:
    samples: Samples = defaultdict(lambda: defaultdict(list))
    for _ in range(rounds):
        for tool, prefix in tools.items():
            for name, us in measure(prefix + program).items():
                samples[name][tool].append(us)
    return samples


def take_turn(process: subprocess.Popen[str]) -> float:
    assert process.stdin and process.stdout
    print(file=process.stdin, flush=True)
    for line in process.stdout:
        if line.startswith("resnet18 "):
            return float(line.split()[1])
    sys.exit("resnet.py ended early; run it by itself to see why")


def sample_resnet(tools: dict[str, list[str]], rounds: int) -> Samples:
    """PyTorch is slow to start, so one process for each tool stays up. The first round warms them up."""
    with contextlib.ExitStack() as stack:
        processes = {
            tool: stack.enter_context(
                subprocess.Popen(
                    [*prefix, sys.executable, HERE / "resnet.py"],
                    stdin=subprocess.PIPE,
                    stdout=subprocess.PIPE,
                    stderr=subprocess.DEVNULL,
                    text=True,
                )
            )
            for tool, prefix in tools.items()
        }
        turns = [{tool: take_turn(process) for tool, process in processes.items()} for _ in range(rounds + 1)]
    return {"resnet18": {tool: [turn[tool] for turn in turns[1:]] for tool in tools}}


def describe(ratios: list[float]) -> str:
    return f"{statistics.median(ratios):.2f}x ({min(ratios):.2f} to {max(ratios):.2f})"


def print_rows(samples: Samples) -> bool:
    all_met = True
    for name, by_tool in samples.items():
        bare = by_tool.pop("bare")
        ratios = {tool: [us / base for us, base in zip(times, bare, strict=True)] for tool, times in by_tool.items()}
        ours = statistics.median(ratios["gpuwhy"])
        theirs = statistics.median(ratios["nsys"])
        met = ours <= theirs + LEVEL.get(name, 0) and (name != "resnet18" or ours <= RESNET_TARGET)
        cells = " | ".join(describe(ratios[tool]) for tool in COLUMNS)
        print(f"| {name} | {statistics.median(bare):.1f} µs | {cells} | {'met' if met else 'MISSED'} |")
        all_met = all_met and met
    return all_met


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--gpuwhy", default="build/bin/gpuwhy")
    parser.add_argument("--nsys", default="nsys")
    parser.add_argument("--rounds", type=int, default=5, help="0 leaves the plain launches out")
    parser.add_argument("--resnet-rounds", type=int, default=11, help="0 leaves PyTorch out")
    args = parser.parse_args()
    for program in (args.gpuwhy, args.nsys, "nvcc", "nvidia-smi"):
        if not shutil.which(program):
            sys.exit(f"{program} was not found")
    subprocess.run(["nvidia-smi", "--query-gpu=name,driver_version", "--format=csv,noheader"], check=True)
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        launches = str(scratch / "launches")
        if args.rounds:
            subprocess.run(["nvcc", "-g", "-O2", "-arch=native", HERE / "launches.cu", "-o", launches], check=True)
        tools = {
            "bare": [],
            "gpuwhy": [args.gpuwhy, "run", "-o", f"{scratch}/trace", "--"],
            "--exact": [args.gpuwhy, "run", "-o", f"{scratch}/exact", "--exact", "--"],
            "--check": [args.gpuwhy, "run", "-o", f"{scratch}/check", "--check", "--"],
            "nsys": [args.nsys, "profile", "-t", "cuda", "-s", "none", "-f", "true", "-o", f"{scratch}/nsys"],
        }
        print(
            "| Pattern | Bare | gpuwhy | --exact | --check | Nsight Systems | Target |\n|---|---|---|---|---|---|---|"
        )
        met = print_rows(sample([launches], tools, args.rounds))
        if args.resnet_rounds:
            met &= print_rows(sample_resnet(tools, args.resnet_rounds))
    return 0 if met else 1


if __name__ == "__main__":
    sys.exit(main())

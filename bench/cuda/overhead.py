#!/usr/bin/env python3
"""Measures what gpuwhy and Nsight Systems add to CUDA launches, as ratios to the bare program.

The three take turns, so that a drift of the machine touches all alike. It exits with 1 if gpuwhy misses a target.
"""

import argparse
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
# Ratios are judged at the two decimals at which they are printed, give or take the last.
RESOLUTION = 0.01

Samples = dict[str, dict[str, list[float]]]


def measure(command: list[str]) -> dict[str, float]:
    ran = subprocess.run(command, capture_output=True, text=True, timeout=300, check=False)
    figures = {name: float(us) for name, us in re.findall(r"^(\w+) (\d+\.\d+)$", ran.stdout, re.MULTILINE)}
    if not figures:
        sys.exit(f"{' '.join(command)} printed no figure:\n{ran.stderr[-2000:]}")
    return figures


def sample(program: list[str], tools: dict[str, list[str]], rounds: int, scratch: Path) -> Samples:
    samples: Samples = defaultdict(lambda: defaultdict(list))
    for _ in range(rounds):
        for tool, prefix in tools.items():
            for name, us in measure(prefix + program).items():
                samples[name][tool].append(us)
            shutil.rmtree(scratch / "trace", ignore_errors=True)
    return samples


def print_rows(samples: Samples) -> bool:
    all_met = True
    for name, by_tool in samples.items():
        bare = by_tool["bare"]
        ratios = {
            tool: sorted(us / base for us, base in zip(by_tool[tool], bare, strict=True)) for tool in ("gpuwhy", "nsys")
        }
        ours, theirs = statistics.median(ratios["gpuwhy"]), statistics.median(ratios["nsys"])
        met = ours <= theirs + RESOLUTION and (name != "resnet18" or ours <= RESNET_TARGET)
        cells = [f"{statistics.median(each):.2f}x ({each[0]:.2f} to {each[-1]:.2f})" for each in ratios.values()]
        print(f"| {name} | {statistics.median(bare):.1f} µs | {' | '.join(cells)} | {'met' if met else 'MISSED'} |")
        all_met = all_met and met
    return all_met


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--gpuwhy", default="build/bin/gpuwhy")
    parser.add_argument("--nsys", default="nsys")
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--resnet-rounds", type=int, default=3, help="0 leaves PyTorch out")
    args = parser.parse_args()
    for program in (args.gpuwhy, args.nsys, "nvcc", "nvidia-smi"):
        if not shutil.which(program):
            sys.exit(f"{program} was not found")
    subprocess.run(["nvidia-smi", "--query-gpu=name,driver_version", "--format=csv,noheader"], check=True)
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        launches = str(scratch / "launches")
        subprocess.run(["nvcc", "-g", "-O2", "-arch=native", HERE / "launches.cu", "-o", launches], check=True)
        tools = {
            "bare": [],
            "gpuwhy": [args.gpuwhy, "run", "-o", f"{scratch}/trace", "--"],
            "nsys": [args.nsys, "profile", "-t", "cuda", "-s", "none", "-f", "true", "-o", f"{scratch}/nsys"],
        }
        print("| Pattern | Bare | gpuwhy | Nsight Systems | Target |\n|---|---|---|---|---|")
        met = print_rows(sample([launches], tools, args.rounds, scratch))
        met &= print_rows(sample([sys.executable, str(HERE / "resnet.py")], tools, args.resnet_rounds, scratch))
    return 0 if met else 1


if __name__ == "__main__":
    sys.exit(main())

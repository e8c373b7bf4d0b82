#!/usr/bin/env python3
"""Checks that the examples, written the right way, come close to what the GPU can do.

Each figure is a ratio of two times from the same run of an example, and the median of several runs.
Exits with 1 if a ratio is over the limit, and with 2 if one could not be measured.
"""

import argparse
import re
import statistics
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

LIMIT = 1.25


@dataclass(frozen=True)
class Comparison:
    example: str
    arguments: tuple[str, ...]
    subject: str  # the labels of the two lines of output
    yardstick: str


COMPARISONS = (
    Comparison("frames", ("--compare", "--frames", "5000"), "stream", "transfers alone"),
    Comparison("frames", ("--compare", "--frames", "5000", "--in-flight", "2"), "stream", "transfers alone"),
    Comparison("normals", (), "OpenCL", "cuRAND"),
)


class NotMeasured(Exception):
    """The example failed, or did not print a figure."""


def figure(output: str, label: str) -> str:
    found = re.search(rf"^{label}: (.*)$", output, re.M)
    if not found:
        raise NotMeasured(f"it printed no line for {label}")
    return found[1]


def milliseconds(output: str, label: str) -> float:
    text = figure(output, label)
    if not (found := re.match(r"([\d.]+) ms", text)):
        raise NotMeasured(f"{label}: {text}")
    return float(found[1])


def run_example(command: list[str]) -> str:
    try:
        ran = subprocess.run(command, capture_output=True, text=True, timeout=600)
    except (OSError, subprocess.TimeoutExpired) as error:
        raise NotMeasured(str(error)) from error
    if ran.returncode:
        raise NotMeasured(f"it exited with {ran.returncode}:\n{ran.stdout}{ran.stderr}")
    return ran.stdout


def measure(comparison: Comparison, command: list[str], repeats: int) -> float:
    times = []
    for _ in range(repeats):
        output = run_example(command)
        times.append((milliseconds(output, comparison.subject), milliseconds(output, comparison.yardstick)))
    ratios = sorted(subject / yardstick for subject, yardstick in times)
    subject_ms, yardstick_ms = (statistics.median(column) for column in zip(*times, strict=True))
    print(
        f"{' '.join((comparison.example, *comparison.arguments))} on {figure(output, 'device')}:\n  "
        f"{comparison.subject} {subject_ms:.4f} ms, "
        f"{comparison.yardstick} {yardstick_ms:.4f} ms: {statistics.median(ratios):.2f}x "
        f"({ratios[0]:.2f} to {ratios[-1]:.2f}; the limit is {LIMIT})"
    )
    return statistics.median(ratios)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, default=Path("build"), help="the build folder")
    parser.add_argument("--device", help="passed to the examples")
    parser.add_argument("--repeats", type=int, default=3, choices=range(1, 100), metavar="N")
    args = parser.parse_args()
    status = 0
    for comparison in COMPARISONS:
        command = [str(args.build / "examples" / comparison.example), *comparison.arguments]
        try:
            ratio = measure(comparison, command + (["--device", args.device] if args.device else []), args.repeats)
            status = max(status, int(ratio > LIMIT))
        except NotMeasured as error:
            print(f"{comparison.example} was not measured: {error}")
            status = 2
    return status


if __name__ == "__main__":
    sys.exit(main())

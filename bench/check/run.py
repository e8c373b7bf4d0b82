#!/usr/bin/env python3
"""Measures --check: how it scales to a million commands, and what it costs and says on real programs.

Prints Markdown tables. Exits with 1 if a target is missed, or something could not be measured.
"""

import argparse
import importlib
import json
import shutil
import statistics
import sys
from pathlib import Path
from typing import Any

HERE = Path(__file__).resolve().parent
sys.path.insert(0, str(HERE.parent / "overhead"))
measure = importlib.import_module("measure")

PATTERNS = ("mesh", "mesh-out-of-order", "tiles", "phases", "phases-out-of-order", "racy")
MILLION, SECONDS_LIMIT, COST_LIMIT = 10**6, 10, 1.5
GROWTH_LIMIT = 6  # for four times the commands
IDS = ("unordered-access", "host-memory-in-flight", "mapped-while-used", "kernel-shared-by-threads")


def report_on(bench: Any, pattern: str, commands: int, option: str) -> tuple[float, float, dict[str, Any]]:
    """The seconds and the megabytes that the whole report takes, and the report."""
    shutil.rmtree(bench.trace, ignore_errors=True)
    bench.trace.mkdir()
    bench.run([bench.build / "bench" / "check" / "many_commands", bench.trace, pattern, commands, option])
    runs = [bench.run([bench.gpuwhy, "report", bench.trace, "--format", "json"]) for _ in range(bench.repeats)]
    return statistics.median(run.seconds for run in runs), runs[0].peak_mb, json.loads(runs[0].output)


def alarms_of(report: dict[str, Any]) -> list[str]:
    return [each["message"] for each in report["findings"] if each["id"] in IDS]


def scale(bench: Any) -> None:
    measure.print_header("Pattern", "250,000 commands", "1,000,000 commands", "1,000,000 without --check")
    for pattern in PATTERNS:
        runs = [
            report_on(bench, pattern, commands, option)
            for commands, option in ((MILLION // 4, "check"), (MILLION, "check"), (MILLION, "plain"))
        ]
        measure.print_row(pattern, *(f"{seconds:.1f} s, {peak_mb:.0f} MB" for seconds, peak_mb, _ in runs))
        (few_seconds, few_mb, _), (seconds, peak_mb, report) = runs[:2]
        bench.judge(f"{pattern}: seconds", seconds, SECONDS_LIMIT)
        bench.judge(f"{pattern}: growth of time", seconds / few_seconds, GROWTH_LIMIT)
        bench.judge(f"{pattern}: growth of memory", peak_mb / few_mb, GROWTH_LIMIT)
        checked_all = report["check"]["commands"] == MILLION and not report["check"]["cut_short"]
        if not checked_all or bool(alarms_of(report)) != (pattern == "racy"):
            bench.missed.append(f"{pattern}: the answer is wrong: {report['check']} {alarms_of(report)[:1]}")


def real_programs(bench: Any, python: str) -> dict[str, list[object]]:
    filters = "format=yuv420p,hwupload,avgblur_opencl=3,sobel_opencl,hwdownload,format=yuv420p"
    source = "-init_hw_device opencl=cl:0.0 -filter_hw_device cl -f lavfi -i testsrc=s=640x360 -frames:v 30"
    viennacl = Path(bench.folder.name) / "viennacl_solve"
    try:
        bench.run(["c++", "-O1", "-w", HERE / "viennacl_solve.cpp", "-o", viennacl, "-lOpenCL"])
    except measure.NotMeasured as error:
        bench.missed.append(f"the ViennaCL client was not built: {error}")
    return {
        "ffmpeg": ["ffmpeg", "-nostdin", "-v", "error", *source.split(), "-vf", filters, "-f", "null", "-"],
        "OpenCV": [python, HERE.parent / "overhead" / "opencv_filters.py", 30],
        "PyOpenCL": [python, HERE / "pyopencl_streams.py", 300],
        "CLBlast": [bench.build / "bench" / "overhead" / "sgemm", 256, 100],
        "ViennaCL": [viennacl, 30],
    }


def programs(bench: Any, python: str) -> None:
    measure.print_header("Program", "commands checked", "findings", "bare, s", "--check, with its report")
    for name, command in real_programs(bench, python).items():
        try:
            bench.run([*bench.tools["--check"], *command])  # also fills the driver's cache of built programs
            report = json.loads(bench.run([bench.gpuwhy, "report", bench.trace, "--format", "json"]).output)
            seconds = bench.interleave(command, lambda result: result.seconds, ["bare", "--check"])
        except measure.NotMeasured as error:
            bench.missed.append(f"{name} was not measured: {error}")
            continue
        ratios = [checked / bare for bare, checked in zip(seconds["bare"], seconds["--check"], strict=True)]
        commands, alarms = report["check"]["commands"], alarms_of(report)
        measure.print_row(name, commands, len(alarms), measure.spread(seconds["bare"]), measure.spread(ratios))
        bench.judge(f"{name}: cost", statistics.median(ratios), COST_LIMIT)
        bench.missed += [f"{name}: {alarm}" for alarm in alarms] + [f"{name} ran no command"] * (not commands)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, default=Path("build"), help="the build folder")
    parser.add_argument("--repeats", type=int, default=3, choices=range(1, 100), metavar="N")
    parser.add_argument("--python", default="/usr/bin/python3", help="one that has OpenCV and PyOpenCL")
    parser.add_argument("part", nargs="?", choices=("scale", "programs"), help="both by default")
    arguments = parser.parse_args()
    bench = measure.Bench(arguments.build.resolve(), arguments.repeats, brief=False)
    try:
        if arguments.part != "programs":
            scale(bench)
        if arguments.part != "scale":
            programs(bench, arguments.python)
    except measure.NotMeasured as error:
        bench.missed.append(f"not measured: {error}")
    print("", *(f"Missed: {miss}" for miss in bench.missed), sep="\n")
    return 1 if bench.missed else 0


if __name__ == "__main__":
    sys.exit(main())

"""Measures what reports cost on made-up traces: memory against a job's size, and each format on a million commands.

usage: run.py BUILD_FOLDER

Exits with 1 if a target is missed. It needs the tests' packages, and about 1 GB in TMPDIR.
"""

import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

from playwright.sync_api import sync_playwright

MAX_MEMORY_RATIO = 1.5  # of 1,000 ranks to 10, with the same commands on each
MAX_FRAME_RATIO = 3.0  # of a million commands to ten thousand, which already fill every pixel
FRAME_TIMES = """() => {
    const times = [];
    for (const key of ["0", ..."++++++++++++", ...Array(12).fill("ArrowRight"), ..."------------"]) {
        timeline.press(key);
        const start = performance.now();
        timeline.paint();
        timeline.painter.context.getImageData(0, 0, 1, 1); // waits for the pixels
        times.push(performance.now() - start);
    }
    return times;
}"""


@dataclass
class Bench:
    build: Path
    scratch: Path

    def generate(self, ranks: int, rounds: int) -> Path:
        """Each round is 100 commands."""
        folder = self.scratch / "trace"
        shutil.rmtree(folder, ignore_errors=True)
        settings = [f"ranks={ranks}", f"rounds={rounds}", "launches=98", "kernel_us=5"]
        subprocess.run([self.build / "bench" / "generate_trace", folder, *settings], check=True)
        return folder

    def report(self, trace: Path, name: str) -> tuple[float, float]:
        """Processor seconds, and peak memory in MiB. GNU time measures, since a child of Python starts out large."""
        command: list[str | Path] = [self.build / "bin" / "gpuwhy", "report", trace, "-o", self.scratch / name]
        timed = subprocess.run(
            ["/usr/bin/time", "-f", "%U %S %M", *command], check=True, capture_output=True, text=True
        )
        user, system, kib = map(float, timed.stderr.split()[-3:])
        return user + system, kib / 1024


def measure_jobs(bench: Bench) -> bool:
    print("| Ranks | Commands on each | Commands in the job | Peak memory | Processor time |\n|--:|--:|--:|--:|--:|")
    peaks = {}
    for ranks, rounds in [(10, 30), (100, 30), (1000, 30), (1000, 3)]:
        seconds, peaks[ranks, rounds] = bench.report(bench.generate(ranks, rounds), "job.txt")
        each = 100 * rounds
        print(f"| {ranks:,} | {each:,} | {each * ranks:,} | {peaks[ranks, rounds]:.1f} MiB | {seconds:.1f} s |")
    ratio = peaks[1000, 30] / peaks[10, 30]
    print(f"\n100 times the commands took {ratio:.2f} times the memory (target: at most {MAX_MEMORY_RATIO}).\n")
    return ratio <= MAX_MEMORY_RATIO


def measure_formats(bench: Bench) -> None:
    print("| A million commands as | Size | Peak memory | Processor time |\n|---|--:|--:|--:|")
    trace = bench.generate(0, 10_000)
    for ending in ["txt", "json", "sarif", "html", "pftrace", "db"]:
        seconds, mib = bench.report(trace, f"large.{ending}")
        size = (bench.scratch / f"large.{ending}").stat().st_size
        print(f"| {ending} | {size / 2**20:.2f} MiB | {mib:.0f} MiB | {seconds:.1f} s |")


def measure_frames(bench: Bench) -> bool:
    bench.report(bench.generate(0, 100), "small.html")
    worst: dict[str, float] = {}
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        for name in ["small.html", "large.html"]:
            page, start = browser.new_page(viewport={"width": 1280, "height": 900}), time.monotonic()
            page.goto((bench.scratch / name).as_uri())
            page.wait_for_selector("body[data-ready]", timeout=300_000)
            loaded = time.monotonic() - start
            # The least of nine tries at each view, since other programs may share the processor.
            times = [min(tries) for tries in zip(*(page.evaluate(FRAME_TIMES) for _ in range(9)), strict=True)]
            worst[name] = max(times)
            usual = statistics.median(times)
            print(f"\n{name}: ready in {loaded:.1f} s; a frame takes {usual:.1f} ms, at worst {max(times):.1f} ms.")
            page.close()
    ratio = worst["large.html"] / worst["small.html"]
    print(f"100 times the commands made the worst frame {ratio:.2f} times as long (target: at most {MAX_FRAME_RATIO}).")
    return ratio <= MAX_FRAME_RATIO


def main() -> int:
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    with tempfile.TemporaryDirectory() as scratch:
        bench = Bench(Path(sys.argv[1]), Path(scratch))
        flat = measure_jobs(bench)
        measure_formats(bench)
        smooth = measure_frames(bench)
    return 0 if flat and smooth else 1


if __name__ == "__main__":
    sys.exit(main())

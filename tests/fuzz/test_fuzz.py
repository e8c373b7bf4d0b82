"""A short, seeded run of libFuzzer from the stored traces. GPUWHY_FUZZ_RUNS makes it longer."""

import os
import subprocess
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
FUZZER = Path(os.environ.get("GPUWHY_BUILD", ROOT / "build-sanitized")).resolve() / "bin" / "fuzz_trace"
NAMES = ["control", "run.gwt", "sites.gwt", "1-0.gwt", "1-1.gwt", "2-0.gwt", "1-2.gwt"]
LARGEST_SEED_BYTES = 40_000


def pack(folder):
    empty_stream = (folder / "control").read_bytes()[:16]
    return b"".join((folder / name).read_bytes() if (folder / name).exists() else empty_stream for name in NAMES)


def test_no_damaged_trace_crashes_hangs_or_leaks(tmp_path):
    corpus = tmp_path / "corpus"
    corpus.mkdir()
    for number, control in enumerate(sorted((ROOT / "tests" / "data").rglob("control"))):
        if len(seed := pack(control.parent)) <= LARGEST_SEED_BYTES:
            (corpus / str(number)).write_bytes(seed)
    assert len(list(corpus.iterdir())) > 10
    runs = os.environ.get("GPUWHY_FUZZ_RUNS", "15000")
    options = ["-seed=1", f"-runs={runs}", f"-max_len={LARGEST_SEED_BYTES}", "-timeout=25"]
    ran = subprocess.run([FUZZER, *options, corpus], cwd=tmp_path, capture_output=True, text=True, errors="replace")
    assert ran.returncode == 0 and f"Done {runs} runs" in ran.stderr, ran.stderr[-6000:]

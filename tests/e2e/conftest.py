import functools
import itertools
import os
import re
import signal

import pytest
from habits import reason_to_skip
from harness import GPUWHY, VENDORS, compile_program, run, trace_program


@pytest.fixture(scope="session", autouse=True)
def _environment(tmp_path_factory):
    """Keeps the tests away from the user's caches, and on PoCL unless the caller has chosen a driver."""
    assert GPUWHY.is_file(), f"{GPUWHY} is not built"
    # A shell's background jobs ignore Ctrl-C, and the tests' programs would inherit that.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    os.environ["XDG_CACHE_HOME"] = str(tmp_path_factory.mktemp("cache"))
    os.environ.setdefault("POCL_CACHE_DIR", str(tmp_path_factory.mktemp("pocl")))
    if not {"OCL_ICD_VENDORS", "OCL_ICD_FILENAMES"} & set(os.environ) and (VENDORS / "pocl.icd").exists():
        os.environ["OCL_ICD_VENDORS"] = str(VENDORS / "pocl.icd")


@pytest.fixture(scope="session")
def _platform(_environment):
    found = re.search(r"^ *Platform (.*)$", run(GPUWHY, "devices").stdout, re.MULTILINE)
    return found and found[1]


@pytest.fixture(autouse=True)
def _driver_habits(_platform, request):
    if reason := reason_to_skip(_platform, request.node.nodeid):
        pytest.skip(reason)


@pytest.fixture(scope="session")
def build(tmp_path_factory):
    """build("name.c", *flags) compiles a file of programs/, once for each set of flags."""

    @functools.cache
    def compile_once(source, *flags, **options):
        return compile_program(source, tmp_path_factory.mktemp("program"), *flags, **options)

    return compile_once


@pytest.fixture
def trace(tmp_path):
    """trace(program, *arguments, options=[...], env={...}) runs a program under gpuwhy."""
    numbers = itertools.count()
    return lambda *command, **options: trace_program(tmp_path / f"trace{next(numbers)}", *command, **options)

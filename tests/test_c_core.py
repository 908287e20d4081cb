"""Runs each program in tests/c against the C core, under sanitizers. Honours $CC."""

import functools
import os
import re
import shlex
import shutil
import subprocess
import sys
import warnings
from collections import Counter
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parent.parent
PROGRAMS = sorted(source.stem for source in (ROOT / "tests" / "c").glob("test_*.c"))
STORAGE_PROGRAMS = ["test_faults", "test_power_cuts", "test_threads"]
COMPILE = [
    *shlex.split(os.environ.get("CC", "cc")),
    "-std=c11",
    "-D_GNU_SOURCE",
    "-DRS_DEBUG",
    "-Icsrc",
    "-O1",
    "-g1",
    "-Wall",
    "-Wextra",
    "-Werror",
    "-pthread",
    "-fno-sanitize-recover=all",
]
LIBRARIES = ["-lzstd" if sys.platform == "darwin" else "-l:libzstd.so.1", "-lm"]
ASAN = "-fsanitize=address,undefined"
TSAN = "-fsanitize=thread"

BROKEN_PROMISE = 3  # the exit status of test_power_cuts

Build = Callable[[str, str], Path]


def run(*command: str | Path, cwd: Path = ROOT, portable: bool = False, status: int = 0) -> str:
    """Return the command's output, or fail the test with it unless it exits with `status`."""
    done = subprocess.run(
        command,
        cwd=cwd,
        env={**os.environ, "RSTREAM_PORTABLE": str(int(portable))},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        errors="replace",
        timeout=600,
        check=False,
    )
    assert done.returncode == status, f"{shlex.join(map(str, command))}\n{done.stdout}"
    return done.stdout


def find_syncs() -> dict[str, tuple[str, str]]:
    """Map each call that syncs, as "file:caller:ordinal", to its function and "file:line"."""
    places = {}
    for source in sorted([*ROOT.glob("csrc/db/*.c"), *ROOT.glob("csrc/disk/*.c")]):
        function, ordinals = "", Counter[str]()
        for number, line in enumerate(source.read_text().splitlines(), 1):
            if definition := re.match(r"\w.*?(\w+)\(", line):
                function = definition[1]
                continue
            for call in re.findall(r"\b(rs_os_sync\w*|rs_sync_to)\(", line):
                ordinals[function] += 1
                name = f"{source.name}:{function}:{ordinals[function]}"
                places[name] = call, f"{source.parent.name}/{source.name}:{number}"
    return places


SYNCS = find_syncs()


@pytest.fixture(scope="module")
def build(tmp_path_factory: pytest.TempPathFactory) -> Build:
    """A function that builds a program with a sanitizer, once."""

    @functools.cache
    def build_core(sanitizer: str) -> Path:
        """A static archive, from which each program links only what it uses."""
        directory = tmp_path_factory.mktemp("core")

        def compile_source(source: Path) -> Path:
            target = directory / f"{source.parent.name}_{source.stem}.o"
            run(*COMPILE, sanitizer, "-c", source, "-o", target)
            return target

        with ThreadPoolExecutor(os.cpu_count()) as pool:
            objects = list(pool.map(compile_source, sorted(ROOT.glob("csrc/*/*.c"))))
        run("ar", "rcs", directory / "libcore.a", *objects)
        return directory / "libcore.a"

    @functools.cache
    def build_program(name: str, sanitizer: str) -> Path:
        core = build_core(sanitizer)
        program, main = core.with_name(name), core.with_name(f"{name}.o")
        run(*COMPILE, sanitizer, "-c", f"tests/c/{name}.c", "-o", main)
        wraps = [f"-Wl,--wrap={call}" for call in re.findall(r"__wrap_(rs_\w+)", run("nm", main))]
        if wraps and sys.platform == "darwin":
            pytest.skip("Apple's linker has no --wrap")
        run(*COMPILE, sanitizer, main, core, *wraps, *LIBRARIES, "-o", program)
        return program

    return build_program


@pytest.fixture(scope="module")
def tsan_launcher(tmp_path_factory: pytest.TempPathFactory) -> list[str]:
    """What to put before a program built with TSan, which some address layouts defeat."""
    directory = tmp_path_factory.mktemp("tsan")
    (directory / "empty.c").write_text("int main(void) { return 0; }\n")

    def works(*command: str) -> bool:
        return (
            subprocess.run(command, cwd=directory, capture_output=True, check=False).returncode == 0
        )

    if works(*COMPILE, TSAN, "empty.c", "-o", "empty"):
        if shutil.which("setarch") and works("setarch", "-R", "./empty"):
            return ["setarch", "-R"]
        if works("./empty"):
            return []
    message = "ThreadSanitizer does not work here, so the core was NOT checked for data races"
    warnings.warn(message, stacklevel=1)
    pytest.skip(message)


@pytest.mark.parametrize("name", PROGRAMS)
def test_c_program_passes(name: str, build: Build, scratch: Path) -> None:
    run(build(name, ASAN), cwd=scratch)


@pytest.mark.parametrize("name", STORAGE_PROGRAMS)
def test_c_program_passes_with_portable_primitives(name: str, build: Build, scratch: Path) -> None:
    run(build(name, ASAN), cwd=scratch, portable=True)


@pytest.mark.filterwarnings("always:ThreadSanitizer")
@pytest.mark.parametrize("portable", [False, True], ids=["native", "portable"])
def test_threads_do_not_race(
    portable: bool, tsan_launcher: list[str], build: Build, scratch: Path
) -> None:
    run(*tsan_launcher, build("test_threads", TSAN), cwd=scratch, portable=portable)


@pytest.mark.parametrize("sync", sorted(SYNCS))
def test_power_cuts_expose_a_missing_sync(sync: str, build: Build, scratch: Path) -> None:
    run(build("test_power_cuts", ASAN), *SYNCS[sync], cwd=scratch, status=BROKEN_PROMISE)


def test_committed_stores_use_every_record_and_encoding(build: Build) -> None:
    stores = [file.parent for file in ROOT.glob("tests/formats/*/*/checkpoint")]
    run(build("survey_format", ASAN), *stores)

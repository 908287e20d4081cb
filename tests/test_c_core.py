"""Runs each program in tests/c against the C core, under ASan and UBSan. Honours $CC."""

import os
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parent.parent
PROGRAMS = sorted((ROOT / "tests" / "c").glob("test_*.c"))
COMPILE = [
    *shlex.split(os.environ.get("CC", "cc")),
    "-std=c11",
    "-D_GNU_SOURCE",
    "-DRS_DEBUG",
    "-Icsrc",
    "-O1",
    "-g",
    "-Wall",
    "-Wextra",
    "-Werror",
    "-pthread",
    "-fsanitize=address,undefined",
    "-fno-sanitize-recover=all",
]
LIBRARIES = ["-lzstd" if sys.platform == "darwin" else "-l:libzstd.so.1", "-lm"]


def run(*command: str | Path, cwd: Path = ROOT) -> None:
    """Fail the test, showing the command's output, unless it exits with 0."""
    done = subprocess.run(
        command,
        cwd=cwd,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        errors="replace",
        timeout=600,
        check=False,
    )
    assert done.returncode == 0, f"{shlex.join(map(str, command))}\n{done.stdout}"


@pytest.fixture(scope="module")
def core(tmp_path_factory: pytest.TempPathFactory) -> Path:
    """The whole core as a static archive, from which each program links only what it uses."""
    build = tmp_path_factory.mktemp("core")

    def compile_source(source: Path) -> Path:
        target = build / f"{source.parent.name}_{source.stem}.o"
        run(*COMPILE, "-c", source, "-o", target)
        return target

    with ThreadPoolExecutor(os.cpu_count()) as pool:
        objects = list(pool.map(compile_source, sorted(ROOT.glob("csrc/*/*.c"))))
    archive = build / "libcore.a"
    run("ar", "rcs", archive, *objects)
    return archive


@pytest.mark.parametrize("source", PROGRAMS, ids=lambda source: source.stem)
def test_c_program_passes(source: Path, core: Path, tmp_path: Path) -> None:
    program = tmp_path / source.stem
    run(*COMPILE, source, core, *LIBRARIES, "-o", program)
    run(program, cwd=tmp_path)

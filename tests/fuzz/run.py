"""Builds the fuzz targets with clang, and runs them under libFuzzer, ASan and UBSan.

What they learn is kept in build/fuzz/TARGET/corpus. An input that fails is saved beside that, and
`build/fuzz/TARGET/fuzzer FILE` runs it again, in the working directory.
"""

import argparse
import os
import subprocess
import sys
import sysconfig
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

HERE = Path(__file__).resolve().parent
ROOT = HERE.parent.parent
BUILD = ROOT / "build" / "fuzz"
LONGEST_INPUT = {
    "ids": 300,
    "node": 16384,
    "numbers": 400,
    "records": 16384,
    "resp": 300,
    "rows": 8192,
    "store": 32768,
}
COMPILE = ["clang", "-std=c11", "-D_GNU_SOURCE", "-DRS_DEBUG", "-O1", "-g", "-pthread"]
INCLUDES = [f"-I{ROOT}/csrc", f"-I{ROOT}/build/cython", f"-I{sysconfig.get_path('include')}"]
LIBRARIES = ["-lzstd" if sys.platform == "darwin" else "-l:libzstd.so.1", "-lm"]
SANITIZE = ["-fsanitize=fuzzer,address,undefined", "-fno-sanitize-recover=all"]
SANITIZE += ["-fno-sanitize-coverage=trace-cmp"]  # slow, and the samples supply the constants
MEASURE = ["-fsanitize=fuzzer", "-fprofile-instr-generate", "-fcoverage-mapping"]


def run(*command, **options):
    if status := subprocess.run(command, check=False, **options).returncode:
        sys.exit(status)


def build(target, program, flags):
    """Link `program` for the target, compiling the parts of the core that are stale."""
    directory = BUILD / f"{program.name}-objects"
    directory.mkdir(parents=True, exist_ok=True)
    headers_changed = max(header.stat().st_mtime for header in ROOT.glob("csrc/*/*.h"))

    def compile_source(source):
        made = directory / f"{source.parent.name}_{source.stem}.o"
        if not made.exists() or made.stat().st_mtime < max(headers_changed, source.stat().st_mtime):
            run(*COMPILE, *INCLUDES, *flags, "-c", source, "-o", made)
        return made

    with ThreadPoolExecutor(os.cpu_count()) as pool:
        objects = list(pool.map(compile_source, sorted(ROOT.glob("csrc/*/*.c"))))
    sources = [HERE / f"fuzz_{target}.c", HERE / "mutator.c"]
    run(*COMPILE, *INCLUDES, *flags, *sources, *objects, *LIBRARIES, "-o", program)


def fuzz(target, home, seconds, scratch):
    build(target, home / "fuzzer", SANITIZE)
    run(
        home / "fuzzer",
        *(f"-dict={words}" for words in HERE.glob(f"{target}.dict")),
        f"-max_len={LONGEST_INPUT[target]}",
        f"-max_total_time={seconds}",
        "-timeout=20",
        "-detect_leaks=0",  # they are still looked for at the end; each search takes seconds
        "-entropic_scale_per_exec_time=1",
        "-print_final_stats=1",
        f"-artifact_prefix={home}/",
        home / "corpus",
        cwd=scratch,
    )


def report_coverage(target, home, scratch):
    program, raw, merged = home / "coverage", home / "profile.raw", home / "profile"
    build(target, program, MEASURE)
    environment = {**os.environ, "LLVM_PROFILE_FILE": str(raw)}
    run(program, "-runs=0", "-verbosity=0", home / "corpus", cwd=scratch, env=environment)
    run("llvm-profdata", "merge", raw, "-o", merged)
    run("llvm-cov", "report", program, f"-instr-profile={merged}", "-ignore-filename-regex=tests/")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("target", nargs="?", choices=LONGEST_INPUT, help="all, if none is given")
    parser.add_argument("--seconds", type=int, default=60, help="for each target")
    parser.add_argument("--coverage", action="store_true", help="report what the corpus reaches")
    options = parser.parse_args()
    in_memory = "/dev/shm" if os.access("/dev/shm", os.W_OK) else None
    for target in [options.target] if options.target else LONGEST_INPUT:
        home = BUILD / target
        (home / "corpus").mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=in_memory) as scratch:
            if options.coverage:
                report_coverage(target, home, scratch)
            else:
                fuzz(target, home, options.seconds, scratch)


if __name__ == "__main__":
    main()

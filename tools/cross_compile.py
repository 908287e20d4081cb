"""Compiles the C core for every platform that has wheels, with warnings as errors."""

import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
TARGETS = [
    f"{architecture}-{system}"
    for architecture in ("x86_64", "aarch64")
    for system in ("linux-gnu.2.28", "linux-musl", "macos.11.0")
]
FLAGS = ["-std=c11", "-D_GNU_SOURCE", "-Icsrc", "-O0", "-g0", "-Wall", "-Wextra", "-Werror"]


def compiles(target: str) -> bool:
    output = ROOT / "build" / "cross" / f"{target}.o"
    output.parent.mkdir(parents=True, exist_ok=True)
    compiler = [sys.executable, "-m", "ziglang", "cc", "-target", target]
    sources = sorted(ROOT.glob("csrc/*/*.c"))
    done = subprocess.run([*compiler, *FLAGS, "-r", *sources, "-o", output], cwd=ROOT, check=False)
    print(target, "FAILED" if done.returncode else "ok", flush=True)
    return done.returncode == 0


if __name__ == "__main__":
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        sys.exit(not all(list(pool.map(compiles, TARGETS))))

"""Builds the C core and every Cython module into one library. The rest is in pyproject.toml."""

import os
import sys
from concurrent.futures import ThreadPoolExecutor
from glob import glob

from Cython.Build import cythonize
from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext


class ParallelBuild(build_ext):
    """Compiles the files of one extension side by side; setuptools only does so for several."""

    def build_extensions(self):
        compile_files = self.compiler.compile

        def compile_each(sources, **options):
            with ThreadPoolExecutor(os.cpu_count()) as pool:
                return list(pool.map(lambda source: compile_files([source], **options)[0], sources))

        self.compiler.compile = compile_each
        super().build_extensions()


def zstd_link_args():
    if sys.platform != "darwin":
        return ["-l:libzstd.so.1"]  # without its development files, zstd has only this name
    # Apple's linker does not look where Homebrew and MacPorts install. LDFLAGS is searched first.
    folders = ["/opt/homebrew/lib", "/usr/local/lib", "/opt/local/lib"]
    return [f"-L{folder}" for folder in folders if glob(f"{folder}/libzstd.*")] + ["-lzstd"]


modules = cythonize(
    "rstream/_engine/**/*.pyx",
    build_dir="build/cython",
    compiler_directives={
        "language_level": 3,
        "auto_pickle": False,
        "autotestdict": False,
        "cdivision": True,
        "freethreading_compatible": True,
        # Plain method descriptors, which the interpreter calls fastest, with their signatures.
        "binding": False,
        "embedsignature": True,
        "embedsignature.format": "clinic",
    },
)
engine = Extension(
    "rstream._engine.store",  # rstream/_engine/__init__.py finds the other modules in this file
    sources=[module.sources[0] for module in modules] + sorted(glob("csrc/*/*.c")),
    depends=glob("csrc/*/*.h"),
    include_dirs=["csrc"],
    define_macros=[
        ("_GNU_SOURCE", "1"),
        ("CYTHON_CLINE_IN_TRACEBACK", "0"),
        ("CYTHON_INLINE", "inline __attribute__((always_inline))"),
    ],
    extra_compile_args=["-std=c11", "-O3", "-g0", "-fvisibility=hidden", "-pthread"]
    + (["-fno-plt"] if sys.platform == "linux" else []),
    extra_link_args=["-pthread", *zstd_link_args()],
)
setup(ext_modules=[engine], cmdclass={"build_ext": ParallelBuild})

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


modules = cythonize(
    "rstream/_engine/**/*.pyx",
    build_dir="build/cython",
    compiler_directives={
        "language_level": 3,
        "auto_pickle": False,
        "autotestdict": False,
        "cdivision": True,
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
    extra_compile_args=["-std=c11", "-O3", "-g0", "-fvisibility=hidden", "-pthread", "-fno-plt"],
    # A machine without zstd's development files has the library only under its soname.
    extra_link_args=["-pthread", "-lzstd" if sys.platform == "darwin" else "-l:libzstd.so.1"],
)
setup(ext_modules=[engine], cmdclass={"build_ext": ParallelBuild})

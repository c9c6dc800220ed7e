"""Builds the C++ extension. The metadata is in setup.cfg."""

import os
import shlex
import sys
from glob import glob

from pybind11.setup_helpers import ParallelCompile, Pybind11Extension
from setuptools import setup

# Without fused multiply-adds, every vector width rounds alike.
FLAGS = ["-O3", "-ffp-contract=off", "-fno-math-errno", "-fno-trapping-math", "-pthread"]
EXTRA = shlex.split(os.environ.get("GEOMOT_FLAGS", ""))
IS_MSVC = sys.platform == "win32"
flags = (["/utf-8"] if IS_MSVC else FLAGS) + EXTRA

ParallelCompile().install()
setup(
    ext_modules=[
        Pybind11Extension(
            "geomot._core",
            sorted(glob("cpp_ext/*/*.cpp")),
            depends=sorted(glob("cpp_ext/*/*.hpp")),
            include_dirs=["cpp_ext"],
            cxx_std=20,
            extra_compile_args=flags,
            extra_link_args=[] if IS_MSVC else flags,
        )
    ]
)

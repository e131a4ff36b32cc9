"""Builds the Cython kernels. Without a C compiler the install goes on without them."""

import os
import sys
import sysconfig
import threading
from pathlib import Path

from Cython.Build import cythonize
from setuptools import Extension, find_packages, setup
from setuptools.command.build_ext import build_ext

sys.path.insert(0, "src")
from _kernels.translate import read_loops, translate

PLATFORM = sysconfig.get_platform()
MSVC = PLATFORM.startswith("win")

# One wheel serves Python 3.11 and later. Free-threaded builds have no stable ABI.
ABI3 = sys.implementation.name == "cpython" and not sysconfig.get_config_var("Py_GIL_DISABLED")

GNU_FLAGS = ["-O3", "-g0", "-fno-math-errno", "-fno-trapping-math", "-fwrapv", "-ffp-contract=fast"]
# The hashes need signed integers to wrap, which -fwrapv and /d2UndefIntOverflow- ask for.
FLAGS = ["/O2", "/fp:precise", "/d2UndefIntOverflow-"] if MSVC else GNU_FLAGS
# Each build's flags, the doubles in its vectors, and whether small widths get copies of their own.
# MSVC has no vector types, and is left to itself.
BUILDS = {"_cython": (FLAGS, 1 if MSVC else 2, True)}
if PLATFORM.endswith(
    ("x86_64", "amd64")
):  # few such processors lack AVX2, so theirs is a quick build
    BUILDS = {
        "_avx2": ([*FLAGS, "/arch:AVX2"], 1, True)
        if MSVC
        else ([*FLAGS, "-mavx2", "-mfma"], 4, True),
        "_cython": (FLAGS, 1, False) if MSVC else ([*FLAGS, "-O1"], 2, False),
    }
ONE_AT_A_TIME = threading.Lock()


class BuildKernels(build_ext):
    """Makes the C files here, so that the hooks for metadata and the sdist do not."""

    command_name = "build_ext"  # under which setuptools looks up its options

    def build_extension(self, module: Extension) -> None:
        name = module.name.rpartition(".")[2]
        with ONE_AT_A_TIME:  # Cython is not made for threads; the C compiler runs beside it
            if name in BUILDS:
                checked = os.environ.get("CROWDFUSE_BOUNDS_CHECK") == "1"
                source = translate(read_loops(), *BUILDS[name][1:], checked)
            else:
                source = Path("src/_kernels", f"{name}.pyx").read_text("utf-8")
            path = Path("build/kernels", f"{name}.pyx")
            path.parent.mkdir(parents=True, exist_ok=True)
            if not path.exists() or path.read_text("utf-8") != source:
                path.write_text(source, "utf-8")
            (translated,) = cythonize([Extension(module.name, [path.as_posix()])], quiet=True)
        module.sources = translated.sources
        super().build_extension(module)


def extensions() -> list[Extension]:
    flags = {name: own[0] for name, own in BUILDS.items()} | {"text": FLAGS}
    return [
        Extension(
            f"crowdfuse._kernels.{name}",
            sources=[],
            include_dirs=["src/_kernels"],
            depends=["src/_kernels/text.h"] * (name == "text"),
            extra_compile_args=own,
            define_macros=[("Py_LIMITED_API", "0x030B0000")] * ABI3,
            py_limited_api=ABI3,
            optional=True,
        )
        for name, own in flags.items()
    ]


setup(
    package_dir={"": "src", "crowdfuse._kernels": "src/_kernels"},
    packages=[
        *find_packages("src", include=["crowdfuse*"]),
        *(f"crowdfuse.{name}" for name in find_packages("src", include=["_kernels*"])),
    ],
    package_data={
        "crowdfuse": ["py.typed"],
        "crowdfuse._result.report": ["*.css", "*.html", "*.js"],
        "crowdfuse._kernels": ["text.h", "text.pyi", "text.pyx"],
        "crowdfuse._kernels.translate": ["support.h"],
    },
    include_package_data=False,
    ext_modules=extensions(),
    cmdclass={"build_ext": BuildKernels},
    options={"build_ext": {"parallel": 2}, "bdist_wheel": {"py_limited_api": ABI3 and "cp311"}},
)

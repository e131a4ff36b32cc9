"""The hot loops, in four backends with one set of signatures.

`loops` is the one source of the Cython builds and of the Numba backend. `reference` is an
independent NumPy version: the fallback, and the oracle in tests. Kernels check nothing.
`text` is written in Cython itself, and comes with those builds.
"""

from importlib import import_module
from types import ModuleType

# In order of preference.
MODULES = {"avx2": "._avx2", "cython": "._cython", "numba": ".jit", "numpy": ".reference"}


def load(backend: str) -> ModuleType:
    """Import one backend, or raise ImportError with the reason why it cannot run here."""
    if backend in ("avx2", "cython"):
        try:
            import_module(".text", __name__)
            baseline = import_module(MODULES["cython"], __name__)
        except ModuleNotFoundError:
            raise ImportError("crowdfuse was installed without a C compiler") from None
        if backend == "avx2" and not baseline.cpu_has_avx2():
            raise ImportError("this processor has no AVX2")
    return import_module(MODULES[backend], __name__)

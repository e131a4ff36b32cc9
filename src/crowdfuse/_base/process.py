"""Settings for the whole process. Only the command makes them for good, before NumPy is imported."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

_BLAS_THREADS = (
    "OPENBLAS_NUM_THREADS",
    "MKL_NUM_THREADS",
    "BLIS_NUM_THREADS",
    "OMP_NUM_THREADS",
    "VECLIB_MAXIMUM_THREADS",
)
_TRIM_THRESHOLD, _TOP_PAD, _MMAP_THRESHOLD, _MMAP_MAX, _ARENA_MAX = -1, -2, -3, -4, -8  # of mallopt
has_one_blas_thread = False


def start_with_one_blas_thread() -> None:
    """Fits hold BLAS to one thread anyway, and its idle threads would spin beside ours."""
    global has_one_blas_thread
    if "numpy" not in sys.modules:
        os.environ.update(dict.fromkeys(_BLAS_THREADS, "1"))
        has_one_blas_thread = True


def keep_freed_memory() -> None:
    """Have NumPy, Arrow and all threads share one heap that glibc never shrinks. Memory that is handed
    back must be faulted in again, which costs more than most of the work that is done in it."""
    if libc := _glibc():
        os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")
        for option in {
            _TRIM_THRESHOLD: 2**31 - 1,
            _TOP_PAD: 2**23,
            _MMAP_MAX: 0,
            _ARENA_MAX: 1,
        }.items():
            libc.mallopt(*option)


@contextmanager
def heap_kept() -> Iterator[None]:
    """The same for a while, in a Dask worker, which is started with a heap that shrinks at every chance."""
    threshold = os.environ.get("MALLOC_TRIM_THRESHOLD_", "")
    if not threshold.isdigit() or "MALLOC_MMAP_THRESHOLD_" in os.environ or not (libc := _glibc()):
        yield
        return
    libc.mallopt(_TRIM_THRESHOLD, 2**28)
    libc.mallopt(_MMAP_THRESHOLD, 2**25)  # the most that it takes
    try:
        yield
    finally:
        libc.mallopt(_TRIM_THRESHOLD, int(threshold))
        libc.mallopt(_MMAP_THRESHOLD, 2**17)  # glibc's own, once the other is set
        libc.malloc_trim(0)


def _glibc() -> Any:
    if sys.platform != "linux":
        return None
    import ctypes

    return libc if hasattr(libc := ctypes.CDLL(None), "malloc_trim") else None

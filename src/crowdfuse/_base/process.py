"""Settings for the whole process. Only the command makes them, before NumPy is imported."""

import os
import sys

_BLAS_THREADS = ("OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "BLIS_NUM_THREADS", "OMP_NUM_THREADS")
# M_TRIM_THRESHOLD, M_TOP_PAD, M_MMAP_MAX and M_ARENA_MAX
_HEAP = {-1: 2**31 - 1, -2: 2**23, -4: 0, -8: 1}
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
    if sys.platform == "linux":
        import ctypes

        if mallopt := getattr(ctypes.CDLL(None), "mallopt", None):
            os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")
            for option, size in _HEAP.items():
                mallopt(option, size)

"""Memory: refusing a model that cannot fit, and when unused memory is given back."""

import gc
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from .errors import InputError
from .lazy import pa
from .quotas import memory_quota

_SURELY_FITS = 2**27  # bytes
_MANY_ROWS = 2**21


def require_memory(n_floats: float, what: str, advice: str) -> None:
    """Raise InputError unless `n_floats` doubles fit in the memory that is free now."""
    needed = 8 * n_floats
    if needed > _SURELY_FITS and needed > (free := free_bytes()):
        raise InputError(
            f"{what} needs about {needed / 1e9:,.1f} GB of memory and {free / 1e9:,.1f} GB is free;"
            f" {advice}"
        )


def return_unused(n_rows: int) -> None:
    """After a step over many rows: Arrow keeps what it has freed, and NumPy cannot use that."""
    if n_rows > _MANY_ROWS and pa.default_memory_pool().backend_name != "system":
        pa.default_memory_pool().release_unused()


@contextmanager
def collector_paused() -> Iterator[None]:
    """Parsed records hold no cycles, but searching them for some takes a third of reading's time."""
    if was_on := gc.isenabled():  # of overlapping calls, only one that will restore it stops it
        gc.disable()
    try:
        yield
    finally:
        if was_on:
            gc.enable()


def free_bytes() -> int:
    import psutil

    used = psutil.Process().memory_info()
    free: list[float] = [psutil.virtual_memory().available]
    if sys.platform == "linux":
        import resource

        free.append(memory_quota() - used.rss)
        if (limit := resource.getrlimit(resource.RLIMIT_AS)[0]) != resource.RLIM_INFINITY:
            free.append(limit - used.vms)
    return int(max(min(free), 0))

"""Refusing a model that cannot fit, before anything is allocated."""

import sys
from contextlib import suppress
from pathlib import Path

from .errors import InputError

_SURELY_FITS = 2**27
_CONTAINER_LIMITS = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")


def require_memory(n_floats: float, what: str, advice: str) -> None:
    """Raise InputError unless `n_floats` doubles fit in the memory that is free now."""
    needed = 8 * n_floats
    if needed > _SURELY_FITS and needed > (free := free_bytes()):
        raise InputError(
            f"{what} needs about {needed / 1e9:,.1f} GB of memory and {free / 1e9:,.1f} GB is free;"
            f" {advice}"
        )


def free_bytes() -> int:
    import psutil

    used = psutil.Process().memory_info()
    free = [psutil.virtual_memory().available]
    if sys.platform == "linux":
        import resource

        for path in _CONTAINER_LIMITS:
            with suppress(OSError, ValueError):  # absent, or the word "max"
                free.append(int(Path(path).read_text()) - used.rss)
        if (limit := resource.getrlimit(resource.RLIMIT_AS)[0]) != resource.RLIM_INFINITY:
            free.append(limit - used.vms)
    return max(min(free), 0)

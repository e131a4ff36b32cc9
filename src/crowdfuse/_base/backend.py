"""The one place that picks the kernels' backend."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from importlib import import_module
from types import ModuleType
from typing import TYPE_CHECKING, Any

from .errors import InputError, unknown

__all__ = [
    "BACKENDS",
    "backend",
    "has_text_kernels",
    "kernels",
    "load",
    "numpy_kernels",
    "text_kernels",
    "use_backend",
]

_package = import_module("crowdfuse._kernels")  # mypy cannot follow its folder's mapping
BACKENDS: tuple[str, ...] = tuple(_package.MODULES)
_active: tuple[str, ModuleType] | None = None


def load(name: str) -> ModuleType:
    if name not in BACKENDS:
        raise unknown("CROWDFUSE_BACKEND", name, BACKENDS)
    try:
        return _package.load(name)
    except ImportError as error:
        raise InputError(f"the {name} backend is not available: {error}") from None


def backend() -> str:
    """The backend in use: `CROWDFUSE_BACKEND` if set, else the fastest one that can run here."""
    return _current()[0]


def has_text_kernels() -> bool:
    """Whether `text_kernels` may be used. Otherwise Arrow does their work."""
    return backend() in ("avx2", "cython")


@contextmanager
def use_backend(name: str) -> Iterator[None]:
    """Switch the whole process for a while, to compare backends in one run."""
    global _active
    before, _active = _active, (name, load(name))
    try:
        yield
    finally:
        _active = before


def _current() -> tuple[str, ModuleType]:
    global _active
    if _active is None:
        name = os.environ.get("CROWDFUSE_BACKEND") or next(filter(_available, BACKENDS))
        _active = name, load(name)
    return _active


def _available(name: str) -> bool:
    try:
        load(name)
    except InputError:
        return False
    return True


class _Kernels:
    def __init__(self, module: Callable[[], ModuleType]) -> None:
        self._module = module

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):  # introspection must not load a backend
            raise AttributeError(name)
        return getattr(self._module(), name)


if TYPE_CHECKING:
    from _kernels import reference as kernels
    from _kernels import reference as numpy_kernels
    from _kernels import text as text_kernels
else:
    kernels = _Kernels(lambda: _current()[1])
    numpy_kernels = _Kernels(lambda: load("numpy"))
    text_kernels = _Kernels(lambda: import_module("crowdfuse._kernels.text"))

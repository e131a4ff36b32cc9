"""The Numba backend: each function of `loops`, compiled on first use and cached on disk."""

import functools
import inspect
import pkgutil
import typing
from collections.abc import Callable
from importlib import import_module
from typing import Any

import numba
from numba.extending import register_jitable

from . import loops
from .arrays import Width
from .translate import FIXED_WIDTHS


def _kernel(function: Callable[..., Any]) -> Callable[..., Any]:
    try:
        dispatcher = numba.njit(function, nogil=True, error_model="numpy", cache=True)
    except RuntimeError:  # Numba found no folder that it may write its cache to
        dispatcher = numba.njit(function, nogil=True, error_model="numpy")
    hints = [parameter.annotation for parameter in inspect.signature(function).parameters.values()]
    compiled: dict[int | None, Callable[..., Any]] = {}

    @functools.wraps(function)
    def call(*args: Any) -> Any:
        width = args[-1] if hints[-1] is Width and args[-1] in FIXED_WIDTHS else None
        if width not in compiled:
            types = [_type(hint, arg) for hint, arg in zip(hints, args, strict=True)]
            if width is not None:
                types[-1] = numba.types.literal(int(width))
            compiled[width] = dispatcher.compile(tuple(types))
        return compiled[width](*args)

    return call


def _type(hint: Any, value: Any) -> Any:
    if not hasattr(value, "shape") or not value.shape:
        return numba.float64 if hint is float else numba.intp
    output = typing.get_origin(hint) is typing.Annotated
    return numba.types.Array(numba.from_dtype(value.dtype), value.ndim, "C", readonly=not output)


def _kernels() -> dict[str, Any]:
    kernels = {}
    for entry in pkgutil.iter_modules(loops.__path__):
        module = import_module(f"{loops.__name__}.{entry.name}")
        for name, function in inspect.getmembers(module, inspect.isfunction):
            if name.startswith("_"):
                register_jitable(error_model="numpy", forceinline=True)(function)
            else:
                kernels[name] = _kernel(function)
    return kernels


globals().update(_kernels())

"""The Numba backend: each function of `loops`, translated and compiled on first use, and cached on disk."""

import ast
import math
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

import numba
from numba.extending import register_jitable

from .jit_vectors import SUPPORT
from .translate import FIXED_WIDTHS, MATH, loop_functions
from .translate.functions import arguments_of
from .translate.python import python_text

_OPTIONS = {"error_model": "numpy", "fastmath": {"contract"}}
_SCOPE = {"__name__": __name__, **SUPPORT, **{name: getattr(math, name) for name in MATH}}


def _defined(node: ast.FunctionDef, path: Path, width: int | None = None) -> Any:
    """Under the file name of its loops, which is how Numba finds and dates a cache."""
    name, text = python_text(node, width)
    exec(compile(text, path, "exec"), _SCOPE)
    return _SCOPE[name]


def _kernel(node: ast.FunctionDef, path: Path) -> Callable[..., Any]:
    arguments = arguments_of(node)

    @cache
    def compiled(width: int | None) -> Any:
        function, signature = _defined(node, path, width), tuple(map(_type, arguments))
        try:
            return numba.njit(signature, nogil=True, cache=True, **_OPTIONS)(function)
        except RuntimeError:  # Numba found no folder that it may write its cache to
            return numba.njit(signature, nogil=True, **_OPTIONS)(function)

    def call(*args: Any) -> Any:
        fixed = arguments[-1].kind == "Width" and args[-1] in FIXED_WIDTHS
        return compiled(int(args[-1]) if fixed else None)(*args)

    return call


def _type(argument: Any) -> Any:
    name = {"double": "float64", "Py_ssize_t": "intp"}.get(argument.c_type, argument.c_type)
    item = getattr(numba, name.removesuffix("_t"))
    return (
        numba.types.Array(item, argument.ndim, "C", bool(argument.const)) if argument.ndim else item
    )


for _path, _node in loop_functions():
    if _node.name.startswith("_"):
        register_jitable(forceinline=True, **_OPTIONS)(_defined(_node, _path))
    else:
        globals()[_node.name] = _kernel(_node, _path)

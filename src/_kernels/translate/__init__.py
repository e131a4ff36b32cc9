"""Rewrites `loops` for Cython, at build time, and for Numba. It needs only the standard library."""

import ast
from pathlib import Path

from .functions import FIXED_WIDTHS, MATH, function_text, pointer_types, result_type

__all__ = ["FIXED_WIDTHS", "MATH", "loop_functions", "translate"]

_HERE = Path(__file__).parent
_HEADER = '''\
# cython: language_level=3, cdivision=True, wraparound=False, initializedcheck=False
# cython: auto_pickle=False, boundscheck=False
from libc.math cimport {math}
from libc.stdint cimport int32_t, int64_t, uint8_t

cdef extern from * nogil:
    r"""
{support}
    """
    int HAS_AVX2()
    Py_ssize_t within(Py_ssize_t, Py_ssize_t)
{declarations}

def cpu_has_avx2():
    return HAS_AVX2() != 0
'''
_VECTOR = """\
    ctypedef double v{n}
    v{n}* at{n}(const double*, Py_ssize_t)
    v{n} splat{n}(v{n})
    v{n} max{n}v(v{n}, v{n})
    v{n} sqrt{n}v(v{n})
    v{n} exp{n}v(v{n})
    double add_lanes{n}(double, v{n})"""


def loop_functions() -> list[tuple[Path, ast.FunctionDef]]:
    return [
        (path, node)
        for path in sorted((_HERE.parent / "loops").glob("[!_]*.py"))
        for node in ast.parse(path.read_text("utf-8")).body
        if isinstance(node, ast.FunctionDef)
    ]


def translate(n_lanes: int, checked: bool = False) -> str:
    """The text of a `.pyx` file, for vectors of 1, 2 or 4 doubles.

    With `checked`, an index out of bounds ends the process.
    """
    functions = [node for _, node in loop_functions()]
    floats = set(MATH) | {node.name for node in functions if result_type(node) == "double"}
    header = _HEADER.format(
        math=", ".join(MATH),
        support=(_HERE / "support.h").read_text("utf-8"),
        declarations="\n".join([*pointer_types(), *(_VECTOR.format(n=n) for n in (1, 2, 4))]),
    )
    return "\n".join([header, *(function_text(f, floats, n_lanes, checked) for f in functions)])

"""Rewrites `loops` for Cython, at build time, and for Numba. It needs only the standard library."""

from collections.abc import Iterable
from pathlib import Path

from .functions import FIXED_WIDTHS, function_text, pointer_types
from .lower import lowered
from .source import MATH, Function, Source, Untranslatable

__all__ = ["FIXED_WIDTHS", "MATH", "Function", "read_loops", "translate"]

_HERE = Path(__file__).parent
_HEADER = '''\
# cython: language_level=3, cdivision=True, wraparound=False, initializedcheck=False
# cython: auto_pickle=False, boundscheck=False, binding=False
from libc.math cimport {math}
from libc.stdint cimport int32_t, int64_t, uint8_t

cdef extern from * nogil:
    r"""
{support}
    """
    int HAS_AVX2()
    void let_go(Py_buffer*, Py_ssize_t)
    void prefetch(const void*, Py_ssize_t)
    Py_ssize_t within(Py_ssize_t, Py_ssize_t)
    Py_ssize_t wide(Py_ssize_t)
    Py_ssize_t int_abs(Py_ssize_t)
    Py_ssize_t floor_div(Py_ssize_t, Py_ssize_t)
    Py_ssize_t floor_mod(Py_ssize_t, Py_ssize_t)
{declarations}

cdef extern from *:
    int hold(tuple, const char*, Py_buffer*) except -1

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


def read_loops(paths: Iterable[Path] | None = None) -> list[Function]:
    """The functions of these files, or of all of `loops`, ready for either backend.

    Raises SyntaxError, with the file and line, for code that would not compile to what it means.
    """
    functions: list[Function] = []
    for path in sorted((_HERE.parent / "loops").glob("[!_]*.py") if paths is None else paths):
        try:
            source = Source(path, taken={function.name for function in functions})
            functions += [lowered(function, source) for function in source.functions.values()]
        except Untranslatable as error:
            raise SyntaxError(str(error), (str(path), error.line, None, None)) from None
    return functions


def translate(
    functions: list[Function], n_lanes: int, with_copies: bool = True, checked: bool = False
) -> str:
    """The text of a `.pyx` file, for vectors of 1, 2 or 4 doubles.

    `with_copies` compiles each of FIXED_WIDTHS apart. With `checked`, an index out of bounds ends
    the process.
    """
    header = _HEADER.format(
        math=", ".join(MATH),
        support=(_HERE / "support.h").read_text("utf-8"),
        declarations="\n".join([*pointer_types(), *(_VECTOR.format(n=n) for n in (1, 2, 4))]),
    )
    return "\n".join(
        [header, *(function_text(f, n_lanes, with_copies, checked) for f in functions)]
    )

"""One function of `loops` as Cython.

It becomes a C function with the same body, and a public one also gets a Python wrapper that releases
the GIL. An array becomes a `restrict` pointer and its sizes. A kernel with a `Width` argument is
compiled once for each of FIXED_WIDTHS, and once for any other.
"""

import ast
import copy
import textwrap

from .lanes import Vectorise
from .source import ARRAYS, SCALARS, Function

FIXED_WIDTHS = (1, 2, 3, 4, 5, 6, 8, 10)  # the general copy is about 1.3 times as slow


def pointer_types() -> list[str]:
    return [
        f'    ctypedef {const}{kind}* {const.strip()}_{kind}_pointer "{const}{kind}* __restrict"'
        for kind in sorted({kind for kind, _ in ARRAYS.values()})
        for const in ("", "const ")
    ]


def flattened(function: Function, checked: bool) -> ast.Module:
    """A copy of its body, in which arrays are pointers."""
    ndim = {arg.name: arg.ndim for arg in function.arguments if arg.ndim}
    return _Flatten(ndim, checked).visit(ast.Module(copy.deepcopy(function.body), []))


def function_text(function: Function, n_lanes: int, with_copies: bool, checked: bool) -> str:
    arguments, result = function.arguments, SCALARS.get(function.result, "void")
    declared = [f"cdef {SCALARS[kind]} {name}" for name, kind in function.locals.items()]

    def c_function(name: str, constants: dict[str, int]) -> str:
        vectorise = Vectorise(1 if checked else n_lanes, constants)
        code = ast.unparse(vectorise.visit(flattened(function, checked)))
        lines = [*declared, *(f"cdef {kind} {name}" for name, kind in vectorise.declared.items())]
        lines += [*(f"{name} = {value}" for name, value in constants.items()), code]
        return (
            f"cdef inline {result} {name}({', '.join(arg.in_c() for arg in arguments)})"
            f" noexcept nogil:\n{textwrap.indent(chr(10).join(lines), '    ')}\n"
        )

    if function.name.startswith("_"):
        return c_function(function.name, {})
    arrays = [arg for arg in arguments if arg.ndim]
    views = {arg: f"kernel_views[{i}]" for i, arg in enumerate(arrays)}
    passed = ", ".join(arg.passed(views.get(arg, "")) for arg in arguments)
    held = "".join(f"{arg.name}, " for arg in arrays), "".join(arg.letters() for arg in arrays)
    keep = "" if result == "void" else "kernel_result = "
    copies, calls = [c_function(f"{function.name}_any", {})], []
    for width in (
        arg.name for arg in arguments if arg.kind == "Width" and with_copies and not checked
    ):
        for n in FIXED_WIDTHS:
            copies.append(c_function(f"{function.name}_{n}", {width: n}))
            calls.append(f"{'el' * (n > 1)}if {width} == {n}: {keep}{function.name}_{n}({passed})")
    calls.append(f"{'else: ' * bool(calls)}{keep}{function.name}_any({passed})")
    return "\n".join(
        [
            *copies,
            f"def {function.name}({', '.join(arg.in_python() for arg in arguments)}):",
            f"    cdef Py_buffer kernel_views[{len(arrays) + 1}]",
            '    hold(({}), b"{}", kernel_views)'.format(*held),
            "    with nogil:",
            *(f"        {call}" for call in calls),
            f"    let_go(kernel_views, {len(arrays)})",
            "    return kernel_result\n" if keep else "",
        ]
    )


class _Flatten(ast.NodeTransformer):
    """a.shape[1] becomes a_1, a[i, j] becomes a[i * a_1 + j], f(a) becomes f(a, a_0, a_1), and
    prefetch(a[i]) becomes prefetch(a, i)."""

    def __init__(self, ndim: dict[str, int], checked: bool) -> None:
        self._ndim, self._checked = ndim, checked

    def visit_Subscript(self, node: ast.Subscript) -> ast.expr:
        if isinstance(node.value, ast.Attribute):
            return ast.Name(f"{ast.unparse(node.value.value)}_{ast.unparse(node.slice)}")
        name = ast.unparse(node.value)
        parts = node.slice.elts if isinstance(node.slice, ast.Tuple) else [node.slice]
        index = [f"({ast.unparse(self.visit(part))})" for part in parts]
        if self._checked:
            index = [f"within({part}, {name}_{axis})" for axis, part in enumerate(index)]
        return ast.parse(f"{name}[{f' * {name}_1 + '.join(index)}]", mode="eval").body

    def visit_Call(self, node: ast.Call) -> ast.expr:
        if ast.unparse(node.func) == "prefetch":
            element = self.visit(node.args[0])
            return ast.Call(node.func, [element.value, element.slice], [])
        arguments = []
        for part in node.args:
            name = ast.unparse(part)
            sizes = (ast.Name(f"{name}_{axis}") for axis in range(self._ndim.get(name, 0)))
            arguments += [self.visit(part), *sizes]
        return ast.Call(node.func, arguments, [])

"""One function of `loops` as Cython.

It becomes a C function with the same body, and a public one also gets a Python wrapper that releases
the GIL. An array becomes a `restrict` pointer and its sizes. A local is a double if anything
fractional is assigned to it, and an index otherwise. A kernel with a `Width` argument is compiled
once for each of FIXED_WIDTHS, and once for any other.
"""

import ast
import copy
import textwrap
from typing import NamedTuple

from .lanes import Vectorise

FIXED_WIDTHS = range(1, 13)
MATH = ("exp", "fabs", "log", "log1p", "sqrt")

_SCALARS = {"int": "Py_ssize_t", "Width": "Py_ssize_t", "float": "double", "None": "void"}
_ARRAYS = {
    "Codes": ("int32_t", 1),
    "Offsets": ("int64_t", 1),
    "Bytes": ("uint8_t", 1),
    "Vector": ("double", 1),
    "Matrix": ("double", 2),
}


class Argument(NamedTuple):
    name: str
    kind: str  # its annotation, without Out
    const: str

    @property
    def c_type(self) -> str:
        return _ARRAYS[self.kind][0] if self.ndim else _SCALARS[self.kind]

    @property
    def ndim(self) -> int:
        return _ARRAYS[self.kind][1] if self.kind in _ARRAYS else 0

    def in_python(self) -> str:
        shape = ("", "[::1]", "[:, ::1]")[self.ndim]
        return f"{self.const}{self.c_type}{shape} {self.name}"

    def in_c(self) -> str:
        kind = f"{self.const.strip()}_{self.c_type}_pointer" if self.ndim else self.c_type
        sizes = (f", Py_ssize_t {self.name}_{axis}" for axis in range(self.ndim))
        return f"{kind} {self.name}{''.join(sizes)}"

    def passed(self) -> str:
        if not self.ndim:
            return self.name
        sizes = (f", {self.name}.shape[{axis}]" for axis in range(self.ndim))
        return f"&{self.name}[{', '.join('0' * self.ndim)}]{''.join(sizes)}"


def pointer_types() -> list[str]:
    return [
        f'    ctypedef {const}{kind}* {const.strip()}_{kind}_pointer "{const}{kind}* __restrict"'
        for kind in sorted({kind for kind, _ in _ARRAYS.values()})
        for const in ("", "const ")
    ]


def result_type(function: ast.FunctionDef) -> str:
    assert function.returns is not None, "kernels annotate their result"
    return _SCALARS[ast.unparse(function.returns)]


def arguments_of(function: ast.FunctionDef) -> list[Argument]:
    return [_argument(arg) for arg in function.args.args]


def flattened(function: ast.FunctionDef, checked: bool) -> ast.Module:
    """A copy of its body, in which arrays are pointers."""
    body = copy.deepcopy(function.body[bool(ast.get_docstring(function)) :])
    ndim = {arg.name: arg.ndim for arg in arguments_of(function) if arg.ndim}
    return _Flatten(ndim, checked).visit(ast.Module(body, []))


def _argument(node: ast.arg) -> Argument:
    assert node.annotation is not None, "kernels annotate every argument"
    if isinstance(node.annotation, ast.Subscript):  # Out[...]
        return Argument(node.arg, ast.unparse(node.annotation.slice), "")
    kind = ast.unparse(node.annotation)
    return Argument(node.arg, kind, "const " if kind in _ARRAYS else "")


def function_text(node: ast.FunctionDef, floats: set[str], n_lanes: int, checked: bool) -> str:
    """`floats` names the functions that return a double."""
    arguments, result = arguments_of(node), result_type(node)
    declared = _locals(node, floats | {arg.name for arg in arguments if arg.c_type == "double"})

    def c_function(name: str, constants: dict[str, int]) -> str:
        vectorise = Vectorise(1 if checked else n_lanes, constants)
        code = ast.unparse(vectorise.visit(flattened(node, checked)))
        lines = [*declared, *(f"cdef {kind} {name}" for name, kind in vectorise.declared.items())]
        lines += [*(f"{name} = {value}" for name, value in constants.items()), code]
        return (
            f"cdef inline {result} {name}({', '.join(arg.in_c() for arg in arguments)})"
            f" noexcept nogil:\n{textwrap.indent(chr(10).join(lines), '    ')}\n"
        )

    if node.name.startswith("_"):
        return c_function(node.name, {})
    passed = ", ".join(arg.passed() for arg in arguments)
    keep = "" if result == "void" else "result = "
    copies, calls = [c_function(f"{node.name}_any", {})], []
    for width in (arg.name for arg in arguments if arg.kind == "Width" and not checked):
        for n in FIXED_WIDTHS:
            copies.append(c_function(f"{node.name}_{n}", {width: n}))
            calls.append(f"{'el' * (n > 1)}if {width} == {n}: {keep}{node.name}_{n}({passed})")
    calls.append(f"{'else: ' * bool(calls)}{keep}{node.name}_any({passed})")
    return "\n".join(
        [
            *copies,
            f"def {node.name}({', '.join(arg.in_python() for arg in arguments)}):",
            "    with nogil:",
            *(f"        {call}" for call in calls),
            "    return result\n" if keep else "",
        ]
    )


def _locals(function: ast.FunctionDef, floats: set[str]) -> list[str]:
    """C declarations of the names that a function assigns to."""
    arguments = {arg.arg for arg in function.args.args}
    assigned = []
    for node in ast.walk(function):
        match node:
            case (
                ast.Assign([ast.Name(name)], value)
                | ast.AugAssign(ast.Name(name), _, value)
                | ast.For(ast.Name(name), value)
            ) if name not in arguments:
                assigned.append((name, value))
    while found := {name for name, value in assigned if _is_float(value, floats)} - floats:
        floats = floats | found
    names = sorted({name for name, _ in assigned})
    return [f"cdef {_SCALARS['float' if name in floats else 'int']} {name}" for name in names]


def _is_float(node: ast.expr, floats: set[str]) -> bool:
    match node:
        case ast.Constant(value):
            return isinstance(value, float)
        case ast.Name(name) | ast.Subscript(ast.Name(name)):
            return name in floats
        case ast.Call(ast.Name("min" | "max"), parts):
            return any(_is_float(part, floats) for part in parts)
        case ast.Call(inner) | ast.UnaryOp(_, inner):
            return _is_float(inner, floats)
        case ast.BinOp(left, _, right) | ast.IfExp(_, left, right):
            return _is_float(left, floats) or _is_float(right, floats)
    return False


class _Flatten(ast.NodeTransformer):
    """a.shape[1] becomes a_1, a[i, j] becomes a[i * a_1 + j], and f(a) becomes f(a, a_0, a_1)."""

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
        arguments = []
        for part in node.args:
            name = ast.unparse(part)
            sizes = (ast.Name(f"{name}_{axis}") for axis in range(self._ndim.get(name, 0)))
            arguments += [self.visit(part), *sizes]
        return ast.Call(node.func, arguments, [])

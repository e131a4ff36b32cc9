"""Reads a file of `loops`: its imports, constants and signatures."""

import ast
import operator
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

MATH = ("exp", "fabs", "log", "log1p", "sqrt")

SCALARS = {"int": "Py_ssize_t", "Width": "Py_ssize_t", "float": "double"}
ARRAYS = {
    "Codes": ("int32_t", 1),
    "Offsets": ("int64_t", 1),
    "Bytes": ("uint8_t", 1),
    "Vector": ("double", 1),
    "Matrix": ("double", 2),
}
OPERATORS: dict[type, Callable[[Any, Any], Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.FloorDiv: operator.floordiv,
    ast.Mod: operator.mod,
    ast.LShift: operator.lshift,
    ast.RShift: operator.rshift,
    ast.BitAnd: operator.and_,
    ast.BitOr: operator.or_,
    ast.BitXor: operator.xor,
}

# Words of Cython and C, functions that a kernel may call, and names in generated code.
_RESERVED = re.compile(
    "cdef|cpdef|ctypedef|cimport|include|sizeof|NULL|DEF|IF|ELIF|ELSE|const|volatile|void"
    r"|char|short|int|long|float|double|complex|signed|unsigned|u?int\d+_t|Py_ssize_t"
    f"|range|lanes|prefetch|min|max|abs|{'|'.join(MATH)}"
    r"|within|wide|int_abs|floor_div|floor_mod|pointer|kernel_result|kernel_views|hold|let_go|given_\w+|\w+_\d+x\d"
    r"|(v|at|load|store|splat|add_lanes)[124]|(max|sqrt|exp)[124]v"
)


class Untranslatable(Exception):
    """Code whose compiled form could differ from Python's. `read_loops` adds the file."""

    def __init__(self, node: ast.AST, reason: str) -> None:
        code = ast.unparse(node).partition("\n")[0]
        super().__init__(f"{reason}: {code}")
        self.line: int = getattr(node, "lineno", 1)


class Argument(NamedTuple):
    name: str
    kind: str  # its annotation, without Out
    const: str

    @property
    def c_type(self) -> str:
        return ARRAYS[self.kind][0] if self.ndim else SCALARS[self.kind]

    @property
    def ndim(self) -> int:
        return ARRAYS[self.kind][1] if self.kind in ARRAYS else 0

    @property
    def is_out(self) -> bool:
        return bool(self.ndim) and not self.const

    def in_python(self) -> str:
        return self.name if self.ndim else f"{self.c_type} {self.name}"

    def letters(self) -> str:
        """An array's type, as `hold` in support.h takes it."""
        item = {"double": "d8", "int64_t": "i8", "int32_t": "i4", "uint8_t": "i1"}[self.c_type]
        return f"{item}{self.ndim}{'w' if self.is_out else 'r'}"

    def in_c(self) -> str:
        kind = f"{self.const.strip()}_{self.c_type}_pointer" if self.ndim else self.c_type
        sizes = (f", Py_ssize_t {self.name}_{axis}" for axis in range(self.ndim))
        return f"{kind} {self.name}{''.join(sizes)}"

    def passed(self, view: str) -> str:
        if not self.ndim:
            return self.name
        sizes = (f", {view}.shape[{axis}]" for axis in range(self.ndim))
        return f"<{self.c_type}*>{view}.buf{''.join(sizes)}"


class Function(NamedTuple):
    path: Path
    name: str
    arguments: list[Argument]
    result: str  # int, float or None
    body: list[ast.stmt]  # without the docstring
    locals: dict[str, str]  # int or float


class Source:
    """The top level of one file. The bodies of its functions are not checked yet."""

    def __init__(self, path: Path, taken: set[str]) -> None:
        """`taken` names the functions of other files."""
        self.imported: set[str] = set()
        self.constants: dict[str, float] = {}
        self.functions: dict[str, Function] = {}
        module = ast.parse(path.read_text("utf-8"), path)
        definitions = []
        for node in _without_docstring(module):
            match node:
                case ast.ImportFrom("math", names, 0) | ast.ImportFrom("arrays", names, 2):
                    known = (
                        MATH
                        if node.module == "math"
                        else (*ARRAYS, "Out", "Width", "lanes", "prefetch")
                    )
                    if any(alias.asname or alias.name not in known for alias in names):
                        raise Untranslatable(node, f"import only {', '.join(known)}, unrenamed")
                    self.imported |= {alias.name for alias in names}
                case ast.Assign([ast.Name(name)], value) if (n := self.value(value)) is not None:
                    self.check_name(node, name)
                    self.constants[name] = n
                case ast.FunctionDef():
                    definitions.append(node)
                case _:
                    raise Untranslatable(
                        node,
                        "a file holds only functions, numbers and imports from math and arrays",
                    )
        for node in definitions:
            if node.name in taken:
                raise Untranslatable(node, "another file has a function of this name")
            self.check_name(node, node.name)
            self.functions[node.name] = _function(path, node)
        for node in definitions:
            for argument in node.args.args:
                self.check_name(argument, argument.arg, self.functions[node.name])

    def value(self, node: ast.expr) -> Any:
        """The number that an expression of literals and constants stands for, or None."""
        match node:
            case ast.Constant(value) if type(value) in (int, float):
                return value
            case ast.Name(name):
                return self.constants.get(name)
            case ast.UnaryOp(ast.USub(), operand) if (value := self.value(operand)) is not None:
                return -value
            case ast.BinOp(left, op, right) if type(op) in OPERATORS:
                a, b = self.value(left), self.value(right)
                try:
                    return None if a is None or b is None else OPERATORS[type(op)](a, b)
                except (ArithmeticError, TypeError, ValueError) as error:
                    raise Untranslatable(node, str(error)) from None
        return None

    def check_name(self, node: ast.AST, name: str, inside: Function | None = None) -> None:
        arguments = inside.arguments if inside else []
        sizes = {f"{a.name}_{axis}" for a in arguments for axis in range(a.ndim)}
        if _RESERVED.fullmatch(name) or name in sizes:
            raise Untranslatable(node, f"the name {name} is reserved")
        if name in self.constants or name in self.functions or name in self.imported:
            raise Untranslatable(node, f"the name {name} is already in use in this file")


def _without_docstring(node: ast.Module | ast.FunctionDef) -> list[ast.stmt]:
    return node.body[ast.get_docstring(node) is not None :]


def _function(path: Path, node: ast.FunctionDef) -> Function:
    given = node.args
    extras = given.posonlyargs, given.kwonlyargs, given.vararg, given.kwarg, given.defaults
    if node.decorator_list or any(extras) or not given.args:
        raise Untranslatable(node, "a function has plain arguments, no defaults and no decorator")
    result = ast.unparse(node.returns) if node.returns else ""
    if result not in ("int", "float", "None"):
        raise Untranslatable(node, "annotate the result as int, float or None")
    arguments = [_argument(argument) for argument in given.args]
    if any(argument.kind == "Width" for argument in arguments[:-1]):
        raise Untranslatable(node, "only the last argument may be a Width")
    if not (body := _without_docstring(node)):
        raise Untranslatable(node, "the function has no body")
    return Function(path, node.name, arguments, result, body, {})


def _argument(node: ast.arg) -> Argument:
    match node.annotation:
        case ast.Subscript(ast.Name("Out"), ast.Name(kind)) if kind in ARRAYS:
            return Argument(node.arg, kind, "")
        case ast.Name(kind) if kind in ARRAYS or kind in SCALARS:
            return Argument(node.arg, kind, "const " if kind in ARRAYS else "")
    raise Untranslatable(node, "annotate an argument as int, float or a type from arrays")

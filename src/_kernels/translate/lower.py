"""Types a function, and rewrites it so that C and Numba compute what Python does.

Whatever no case here accepts is refused. A value is an int, of 64 bits, or a float, and a local
keeps the type of its first assignment.
"""

import ast
import math
from typing import NamedTuple

from .independence import check_lanes, is_lanes, private_names
from .source import MATH, OPERATORS, Argument, Function, Source, Untranslatable

_COMPARISONS = (ast.Lt, ast.LtE, ast.Gt, ast.GtE, ast.Eq, ast.NotEq)


class _Value(NamedTuple):
    node: ast.expr
    kind: str  # int or float; None for a helper without a result
    narrow: bool = False  # C may hold it in 32 bits


def lowered(function: Function, source: Source) -> Function:
    if function.result != "None" and not _ends(function.body):
        raise Untranslatable(function.body[-1], "the function must end with a return")
    lowering = _Lowering(function, source)
    body = lowering.block(function.body)
    arguments = {argument.name for argument in function.arguments}
    kinds = {name: kind for name, kind in sorted(lowering.kinds.items()) if name not in arguments}
    return function._replace(body=body, locals=kinds)


class _Lowering:
    def __init__(self, function: Function, source: Source) -> None:
        self._function, self._source = function, source
        self._arrays = {a.name: a for a in function.arguments if a.ndim}
        self.kinds = {a.name: _kind(a) for a in function.arguments if not a.ndim}
        self._set = set(self.kinds)  # the names that have a value on every path to here
        self._in_lanes = False

    def block(self, body: list[ast.stmt]) -> list[ast.stmt]:
        return [ast.fix_missing_locations(self._statement(line)) for line in body]

    def _statement(self, node: ast.stmt) -> ast.stmt:
        match node:
            case ast.Assign([ast.Name() | ast.Subscript() as target], right):
                value = self._number(right, alone=isinstance(target, ast.Name))
                place = self._target(target, value.kind)
                return ast.Assign([place.node], self._as(place.kind, value, node))
            case ast.AugAssign(ast.Name() | ast.Subscript() as target, op, right):
                old = self._number(target)
                value = self._number(right, alone=isinstance(target, ast.Name))
                new = self._binary(node, old, op, value, right)
                place = self._target(target, new.kind)
                stored = self._as(place.kind, new, node)
                if isinstance(op, ast.FloorDiv | ast.Mod | ast.LShift | ast.RShift):
                    return ast.Assign([place.node], stored)
                assert isinstance(stored, ast.BinOp)
                assert isinstance(place.node, ast.Name | ast.Subscript)
                return ast.AugAssign(place.node, op, stored.right)
            case ast.If(test, body, orelse):
                test, before = self._condition(test), self._set
                branches, after = [], []
                for branch in (body, orelse):
                    self._set = set(before)
                    branches.append(self.block(branch))
                    if not _ends(branch):
                        after.append(self._set)
                self._set = set.intersection(*after) if after else before
                return ast.If(test, branches[0], branches[1])
            case ast.For(ast.Name(), ast.Call(ast.Name("range" | "lanes"), _, []), _, []):
                return self._for(node)
            case ast.For():
                raise Untranslatable(node, "a for loop runs over range or lanes, and has no else")
            case ast.While(test, body, []):
                self._set -= private_names(node)
                before = set(self._set)
                loop = ast.While(self._condition(test), self.block(body), [])
                self._set = before
                return loop
            case ast.Return(returned):
                result = self._function.result
                if (returned is None) != (result == "None"):
                    raise Untranslatable(node, f"the function is annotated to return {result}")
                if returned is None:
                    return node
                return ast.Return(self._as(result, self._number(returned, alone=True), node))
            case ast.Expr(ast.Call(ast.Name(name)) as call) if name in self._source.functions:
                return ast.Expr(self._helper(call, name, alone=True).node)
            case ast.Expr(
                ast.Call(ast.Name("prefetch"), [ast.Subscript(ast.Name(name)) as element], [])
            ) if name in self._arrays:
                return ast.Expr(_call("prefetch", self._element(element, self._arrays[name]).node))
            case ast.Break() | ast.Continue() | ast.Pass():
                return node
        raise Untranslatable(node, "this statement is not supported")

    def _for(self, node: ast.For) -> ast.For:
        call, lanes = node.iter, is_lanes(node)
        assert isinstance(call, ast.Call)
        if not 1 <= len(call.args) <= (1 if lanes else 3):
            raise Untranslatable(call, "lanes takes one argument, and range up to three")
        bounds = [self._as("int", self._number(bound), bound) for bound in call.args]
        if len(bounds) == 3 and not self._source.value(call.args[2]):
            raise Untranslatable(call, "the step of a range is a constant other than 0")
        if lanes:
            check_lanes(node, self._arrays)
            self._in_lanes = True
        # A lanes loop leaves its locals without a value, also for the next turn of a loop around it.
        self._set -= private_names(node)
        before = set(self._set)
        counter = self._target(node.target, "int")
        if counter.kind != "int":
            raise Untranslatable(node, "the counter is a float elsewhere")
        body = self.block(node.body)
        self._set = before
        if lanes:
            self._in_lanes = False
        return ast.For(counter.node, ast.Call(call.func, bounds, []), body, [])

    def _target(self, node: ast.expr, kind: str) -> _Value:
        match node:
            case ast.Name(name):
                self._source.check_name(node, name, self._function)
                last = self._function.arguments[-1]
                if name in self._arrays or (last.name, last.kind) == (name, "Width"):
                    raise Untranslatable(node, "an array or a Width cannot be assigned to")
                self._set.add(name)
                return _Value(ast.Name(name), self.kinds.setdefault(name, kind))
            case ast.Subscript(ast.Name(name)) if name in self._arrays:
                if not self._arrays[name].is_out:
                    raise Untranslatable(node, f"{name} is written to, so annotate it with Out")
                return self._element(node, self._arrays[name])
        raise Untranslatable(node, "this cannot be assigned to")

    def _as(self, kind: str, value: _Value, where: ast.AST) -> ast.expr:
        if kind == "float":
            return _float(value)
        if value.kind != "int":
            raise Untranslatable(where, "a float where an int is needed (start a float at 0.0)")
        return value.node

    def _condition(self, node: ast.expr) -> ast.expr:
        match node:
            case ast.BoolOp(op, parts):
                return ast.BoolOp(op, [self._condition(part) for part in parts])
            case ast.UnaryOp(ast.Not() as negation, operand):
                return ast.UnaryOp(negation, self._condition(operand))
            case ast.Compare(left, ops, rest) if all(isinstance(op, _COMPARISONS) for op in ops):
                first, *others = (self._number(part).node for part in (left, *rest))
                return ast.Compare(first, ops, others)
            case ast.Constant(True):
                return node
        return self._number(node).node

    def _number(self, node: ast.expr, alone: bool = False) -> _Value:
        """`alone` says that nothing else in the statement reads an array."""
        if (constant := self._source.value(node)) is not None:
            return _literal(constant, node)
        match node:
            case ast.Name(name) if name in self._set:
                return _Value(ast.Name(name), self.kinds[name])
            case ast.Name(name) if name in self.kinds:
                raise Untranslatable(
                    node,
                    "may have no value here: set it on every path. A local that a lanes loop sets "
                    "lasts for one column, and only += carries a value out",
                )
            case ast.Name(name):
                reason = "an array needs an index" if name in self._arrays else "unknown name"
                raise Untranslatable(node, reason)
            case ast.Subscript(ast.Attribute(ast.Name(name), "shape"), ast.Constant(axis)) if (
                name in self._arrays and type(axis) is int and axis < self._arrays[name].ndim
            ):
                return _Value(node, "int")
            case ast.Subscript(ast.Name(name)) if name in self._arrays:
                element = self._element(node, self._arrays[name])
                # Numba's arithmetic on two bytes is unsigned.
                return _wide(element) if self._arrays[name].kind == "Bytes" else element
            case ast.UnaryOp(ast.USub() as minus, operand):
                value = _wide(self._number(operand))
                return _Value(ast.UnaryOp(minus, value.node), value.kind)
            case ast.BinOp(left, op, right):
                return self._binary(node, self._number(left), op, self._number(right), right)
            case ast.IfExp(test, body, orelse):
                values = self._number(body), self._number(orelse)
                kind, (a, b) = _alike(*values)
                narrow = kind == "int" and all(value.narrow for value in values)
                return _Value(ast.IfExp(self._condition(test), a, b), kind, narrow)
            case ast.Call(ast.Name(name)) if name in self._source.functions:
                if self._source.functions[name].result == "None":
                    raise Untranslatable(node, f"{name} returns nothing")
                return self._helper(node, name, alone)
            case ast.Call(ast.Name(name), parts, []):
                return self._builtin(node, name, parts)
            case ast.Compare() | ast.BoolOp() | ast.UnaryOp(ast.Not()):
                raise Untranslatable(node, "a condition is not a number; write `1 if ... else 0`")
        raise Untranslatable(node, "this expression is not supported")

    def _element(self, node: ast.Subscript, array: Argument) -> _Value:
        parts = node.slice.elts if isinstance(node.slice, ast.Tuple) else [node.slice]
        if len(parts) != array.ndim:
            raise Untranslatable(node, f"{array.name} has {array.ndim} axes")
        if any(map(self._is_negative, parts)):
            raise Untranslatable(node, "a negative index does not count from the end")
        index = [self._as("int", self._number(part), node) for part in parts]
        element = ast.Subscript(node.value, ast.Tuple(index) if index[1:] else index[0])
        return _Value(element, _kind(array), array.kind in ("Codes", "Bytes"))

    def _is_negative(self, node: ast.expr) -> bool:
        """Whether an index is negative on its face, taking names to be positive."""
        if (constant := self._source.value(node)) is not None:
            return constant < 0
        match node:
            case ast.UnaryOp(ast.USub()):
                return True
            case ast.BinOp(left, ast.Sub()):
                return self._is_negative(left) or self._source.value(left) == 0
            case ast.BinOp(left, ast.Mult(), right) | ast.IfExp(_, left, right):
                return self._is_negative(left) or self._is_negative(right)
        return False

    def _binary(
        self, node: ast.AST, a: _Value, op: ast.operator, b: _Value, right: ast.expr
    ) -> _Value:
        constant = self._source.value(right)
        if type(op) not in OPERATORS:
            raise Untranslatable(node, "this operator is not supported")
        if isinstance(op, ast.Div | ast.FloorDiv | ast.Mod) and constant == 0:
            raise Untranslatable(node, "division by zero")
        if isinstance(op, ast.Div) or "float" in (a.kind, b.kind):
            if not isinstance(op, ast.Add | ast.Sub | ast.Mult | ast.Div):
                raise Untranslatable(node, "this operator takes only ints")
            # C mixes an int with a double, but not with a vector.
            if self._in_lanes or a.kind == b.kind:
                return _Value(ast.BinOp(_float(a), op, _float(b)), "float")
            return _Value(ast.BinOp(a.node, op, b.node), "float")
        if isinstance(op, ast.FloorDiv | ast.Mod):  # C rounds towards zero, and Python down
            divide = isinstance(op, ast.FloorDiv)
            if constant is None or constant < 0 or constant.bit_count() != 1:
                return _Value(_call("floor_div" if divide else "floor_mod", a.node, b.node), "int")
            op = ast.RShift() if divide else ast.BitAnd()
            b = _literal(constant.bit_length() - 1 if divide else constant - 1, right)
        elif isinstance(op, ast.LShift | ast.RShift) and not 0 <= (constant or 0) < 64:
            raise Untranslatable(node, "a shift is by 0 to 63 bits")
        if b.narrow or isinstance(op, ast.LShift | ast.RShift):
            a = _wide(a)
        return _Value(ast.BinOp(a.node, op, b.node), "int")

    def _builtin(self, node: ast.Call, name: str, parts: list[ast.expr]) -> _Value:
        if name not in ("abs", "max", "min") and name not in self._source.imported & set(MATH):
            raise Untranslatable(node, "unknown function")
        if len(parts) != (n := 2 if name in ("max", "min") else 1):
            raise Untranslatable(node, f"{name} takes {('one argument', 'two arguments')[n - 1]}")
        values = [self._number(part) for part in parts]
        kind, nodes = _alike(*values)
        if kind == "int" and name == "abs":
            return _Value(_call("int_abs", *nodes), "int")
        if name in ("max", "min"):
            narrow = kind == "int" and all(value.narrow for value in values)
            return _Value(_call(name, *nodes), kind, narrow)
        return _Value(_call("fabs" if name == "abs" else name, _float(values[0])), "float")

    def _helper(self, node: ast.Call, name: str, alone: bool) -> _Value:
        helper = self._source.functions[name]
        if not name.startswith("_"):
            raise Untranslatable(node, "only a private function can be called")
        if self._reaches(helper, set()):
            raise Untranslatable(node, "recursion is not supported")
        if node.keywords or len(node.args) != len(helper.arguments):
            raise Untranslatable(node, f"{name} takes {len(helper.arguments)} positional arguments")
        if any(a.is_out for a in helper.arguments) and (self._in_lanes or not alone):
            raise Untranslatable(  # C leaves the order within an expression open
                node, "a helper that writes is called outside lanes, and not within an expression"
            )
        passed, texts = [], [ast.unparse(part) for part in node.args]
        for wanted, part, text in zip(helper.arguments, node.args, texts, strict=True):
            if not wanted.ndim:
                passed.append(self._as(_kind(wanted), self._number(part), node))
                continue
            array = self._arrays.get(text)
            if array is None or array.kind != wanted.kind or (wanted.is_out and not array.is_out):
                kind = f"Out[{wanted.kind}]" if wanted.is_out else wanted.kind
                raise Untranslatable(node, f"{wanted.name} must be an argument of type {kind}")
            if wanted.is_out and texts.count(text) > 1:
                raise Untranslatable(node, "an Out array overlaps no other argument")
            passed.append(part)
        return _Value(_call(name, *passed), helper.result)

    def _reaches(self, helper: Function, seen: set[str]) -> bool:
        """Whether calling `helper` can lead back to this function."""
        if helper.name == self._function.name:
            return True
        seen.add(helper.name)
        used = {n.id for line in helper.body for n in ast.walk(line) if isinstance(n, ast.Name)}
        functions = self._source.functions
        return any(self._reaches(functions[name], seen) for name in used & functions.keys() - seen)


def _kind(argument: Argument) -> str:
    return "float" if argument.c_type == "double" else "int"


def _ends(body: list[ast.stmt]) -> bool:
    """Whether control never reaches the line after this block."""
    match body[-1:]:
        case [ast.If(_, first, second)]:
            return _ends(first) and _ends(second)
        case [ast.Return() | ast.Break() | ast.Continue()]:
            return True
    return False


def _call(name: str, *arguments: ast.expr) -> ast.expr:
    return ast.Call(ast.Name(name), list(arguments), [])


def _literal(number: float, where: ast.expr) -> _Value:
    whole = isinstance(number, int)
    if not abs(number) < (2**63 if whole else math.inf):
        raise Untranslatable(where, "the number does not fit in 64 bits")
    node: ast.expr = ast.Constant(abs(number))
    if math.copysign(1, number) < 0:
        node = ast.UnaryOp(ast.USub(), node)
    value = _Value(node, "int" if whole else "float", whole)
    return _wide(value) if abs(number) >= 2**31 else value  # or Cython makes it a Python object


def _wide(value: _Value) -> _Value:
    return _Value(_call("wide", value.node), "int") if value.narrow else value


def _float(value: _Value) -> ast.expr:
    if value.kind == "float":
        return value.node
    return ast.BinOp(ast.Constant(1.0), ast.Mult(), value.node)


def _alike(*values: _Value) -> tuple[str, list[ast.expr]]:
    """The values as floats if one of them is."""
    if all(value.kind == "int" for value in values):
        return "int", [value.node for value in values]
    return "float", [_float(value) for value in values]

"""Checks that the columns of a lanes loop can be taken several at a time."""

import ast
from typing import TypeGuard

from .lanes import names_in, varying_names
from .source import Argument, Untranslatable

_VECTOR_CALLS = ("abs", "exp", "fabs", "max", "min", "sqrt")


def is_lanes(node: ast.AST) -> TypeGuard[ast.For]:
    match node:
        case ast.For(_, ast.Call(ast.Name("lanes"))):
            return True
    return False


def private_names(node: ast.AST) -> set[str]:
    """The locals that start in a lanes loop at or under this node. Each lasts for one column."""
    names = set()
    for loop in filter(is_lanes, ast.walk(node)):
        for line in ast.walk(loop):
            match line:
                case ast.Assign([ast.Name(name)]) | ast.For(ast.Name(name)):
                    names.add(name)
    return names


def check_lanes(loop: ast.For, arrays: dict[str, Argument]) -> None:
    """That a private local is set before it is read, and not read afterwards, is left to `lower`."""
    check = _Check(loop, arrays)
    if _values_read(loop.iter) & check.changed:
        raise Untranslatable(loop.iter, "the loop changes what its count is made of")
    check.block(loop.body)


def _values_read(node: ast.AST) -> set[str]:
    """The names in an expression, but for arrays that give only a size."""
    if isinstance(node, ast.Attribute):
        return set()
    if isinstance(node, ast.Name):
        return {node.id}
    return {name for child in ast.iter_child_nodes(node) for name in _values_read(child)}


class _Check:
    def __init__(self, loop: ast.For, arrays: dict[str, Argument]) -> None:
        self._j, self._arrays = ast.unparse(loop.target), arrays
        self._private = private_names(loop)
        self._varying = varying_names(self._j, loop.body)
        self._totals: set[str] = set()
        self._columns: dict[str, str] = {}  # the last index of each array that is written to
        for node in ast.walk(loop):
            match node:
                case ast.AugAssign(ast.Name(name)) if name not in self._private:
                    self._totals.add(name)
                case ast.Subscript(ast.Name(name), _, ast.Store()):
                    self._columns.setdefault(name, ast.unparse(_index(node)[-1]))
        self.changed = self._private | self._totals | self._columns.keys()

    def block(self, body: list[ast.stmt]) -> None:
        for line in body:
            match line:
                case ast.If(head, inner, orelse) | ast.For(_, head, inner, orelse):
                    if is_lanes(line):
                        raise Untranslatable(line, "lanes loops cannot be nested")
                    if isinstance(line, ast.For) and names_in(line.target) & self._varying:
                        raise Untranslatable(line, "this counter also differs between columns")
                    self._shared(head, "a test or a bound in lanes must not depend on the column")
                    self.block(inner + orelse)
                case ast.AugAssign(ast.Name(name), op, value) if name in self._totals:
                    if not isinstance(op, ast.Add) or not names_in(value) & self._varying:
                        raise Untranslatable(
                            line, "a local from outside lanes takes only += of the column's values"
                        )
                    self._expression(value)
                case ast.Assign([target], value) | ast.AugAssign(target, _, value):
                    if ast.unparse(target) == self._j:
                        raise Untranslatable(line, "the column cannot be assigned to")
                    self._expression(target)
                    self._expression(value)
                case ast.Expr(ast.Call(ast.Name("prefetch"), [element])):
                    self._expression(element)
                case ast.Pass():
                    pass
                case _:
                    raise Untranslatable(line, "lanes holds only assignments, if and for")

    def _shared(self, node: ast.expr, reason: str) -> None:
        if names_in(node) & self._varying:
            raise Untranslatable(node, reason)
        self._expression(node)

    def _expression(self, node: ast.AST) -> None:
        varies = bool(names_in(node) & self._varying)
        match node:
            case ast.Attribute():
                return
            case ast.Subscript(ast.Name(name)) if name in self._arrays:
                return self._element(node, name)
            case ast.Name(name) if name == self._j:
                raise Untranslatable(node, "the column may only be added to a last index")
            case ast.Name(name) if name in self._totals:
                raise Untranslatable(node, "a total cannot be read before its lanes loop ends")
            case ast.Name(name) if name in self._columns:
                raise Untranslatable(node, "a helper could read other columns of this array")
            case ast.IfExp() if varies:
                raise Untranslatable(node, "a choice in lanes must not involve the column")
            case ast.Call(function) if varies and ast.unparse(function) not in _VECTOR_CALLS:
                raise Untranslatable(node, f"columns can go only to {', '.join(_VECTOR_CALLS)}")
        for child in ast.iter_child_nodes(node):
            self._expression(child)

    def _element(self, node: ast.Subscript, name: str) -> None:
        *shared, last = _index(node)
        offsets = self._offsets(last)
        for part in (*shared, *([last] if offsets is None else offsets)):
            self._shared(part, "the column may only be added to a last index")
        if offsets is not None and self._arrays[name].c_type != "double":
            raise Untranslatable(node, "only an array of floats has lanes")
        if name in self._columns and (
            offsets is None
            or ast.unparse(last) != self._columns[name]
            or any(names_in(part) & self._private for part in offsets)
        ):
            raise Untranslatable(
                node, "lanes writes to this array, so each column must keep to one last index"
            )

    def _offsets(self, index: ast.expr) -> list[ast.expr] | None:
        """The other terms of an index that is the column plus or minus something, or else None."""
        match index:
            case ast.Name(name) if name == self._j:
                return []
            case ast.BinOp(left, ast.Add() | ast.Sub() as op, right):
                if (rest := self._offsets(left)) is not None:
                    return [*rest, right]
                if isinstance(op, ast.Add) and (rest := self._offsets(right)) is not None:
                    return [left, *rest]
        return None


def _index(node: ast.Subscript) -> list[ast.expr]:
    return (node.slice.elts if isinstance(node.slice, ast.Tuple) else []) or [node.slice]

"""Turns `for j in lanes(width)` into arithmetic on short vectors.

C compilers vectorise short loops only sometimes, and hardly ever one that holds another loop. Here
a block of columns becomes a few vectors, each statement is repeated for each of them, and a loop
inside is shared, so that its running values stay in registers.
"""

import ast
import copy
from itertools import groupby
from typing import NamedTuple, TypeGuard

_BLOCK = 12  # the most columns that one pass holds


class _Piece(NamedTuple):
    offset: int  # from the block's first column
    size: int


class Vectorise(ast.NodeTransformer):
    """Rewrites the lanes loops of one flattened function. `declared` collects the new locals."""

    def __init__(self, n_lanes: int, constants: dict[str, int]) -> None:
        self._n_lanes, self._constants = n_lanes, constants
        self.declared: dict[str, str] = {}

    def visit_For(self, node: ast.For) -> ast.AST | list[ast.stmt]:
        match node:
            case ast.For(ast.Name(j), ast.Call(ast.Name("lanes") as function, [count])):
                if self._n_lanes == 1:
                    function.id = "range"
                    return node
                return self._blocks(j, ast.unparse(count), node.body)
        return self.generic_visit(node)

    def _blocks(self, j: str, width: str, body: list[ast.stmt]) -> list[ast.stmt]:
        lines = ast.parse(f"{j} = 0").body
        if width in self._constants:
            return lines + self._block(j, self._constants[width], body)
        for keyword, n in (("while", _BLOCK), ("if", 8), ("if", 4), ("if", 2), ("if", 1)):
            step = ast.parse(f"{keyword} {j} + {n} <= ({width}): {j} += {n}").body[0]
            assert isinstance(step, ast.While | ast.If)
            step.body[:0] = self._block(j, n, body)
            lines.append(step)
        return lines

    def _block(self, j: str, n: int, body: list[ast.stmt]) -> list[ast.stmt]:
        pieces, offset = [], 0
        for size in (4, 2, 1):
            while size <= self._n_lanes and offset + size <= n:
                pieces.append(_Piece(offset, size))
                offset += size
        varying = varying_names(j, body)
        for name in sorted(varying - {j}):
            self.declared |= {_renamed(name, piece): f"v{piece.size}" for piece in pieces}
        return _repeat(copy.deepcopy(body), j, varying, pieces)


def names_in(node: ast.AST) -> set[str]:
    return {child.id for child in ast.walk(node) if isinstance(child, ast.Name)}


def _renamed(name: str, piece: _Piece) -> str:
    return f"{name}_{piece.offset}x{piece.size}"


def varying_names(j: str, body: list[ast.stmt]) -> set[str]:
    """j, and the locals that start inside the loop and differ between its columns."""
    started, changes = set(), []
    for node in ast.walk(ast.Module(body, [])):
        match node:
            case ast.Assign([ast.Name(name)], value):
                started.add(name)
                changes.append((name, names_in(value)))
            case ast.AugAssign(ast.Name(name), _, value):
                changes.append((name, names_in(value)))
    varying = {j}
    while found := {name for name, used in changes if used & varying} & started - varying:
        varying |= found
    return varying


def _repeat(
    body: list[ast.stmt], j: str, varying: set[str], pieces: list[_Piece]
) -> list[ast.stmt]:
    lines: list[ast.stmt] = []
    for line in body:
        if isinstance(line, ast.For | ast.If):
            line.body = _repeat(line.body, j, varying, pieces)
            line.orelse = _repeat(line.orelse, j, varying, pieces)
        elif _is_total(line, varying):
            lines += _totals(line, [_OnePiece(j, varying, piece) for piece in pieces])
            continue
        elif names_in(line) & varying:
            lines += [_statement(line, _OnePiece(j, varying, piece)) for piece in pieces]
            continue
        lines.append(line)
    return lines


class _OnePiece(ast.NodeTransformer):
    """An expression about column j, as one about a vector of columns."""

    def __init__(self, j: str, varying: set[str], piece: _Piece) -> None:
        self._j, self.varying, self.piece = j, varying, piece

    def text(self, node: ast.expr) -> str:
        return ast.unparse(self.visit(copy.deepcopy(node)))

    def visit_Name(self, node: ast.Name) -> ast.expr:
        return ast.Name(_renamed(node.id, self.piece)) if node.id in self.varying else node

    def visit_Subscript(self, node: ast.Subscript) -> ast.expr:
        if self._j not in names_in(node):
            return node
        array, index = ast.unparse(node.value), ast.unparse(node.slice)
        return _expression(f"at{self.piece.size}({array}, {index} + {self.piece.offset})[0]")

    def visit_BinOp(self, node: ast.BinOp) -> ast.AST:
        if (
            isinstance(node.op, ast.Div) and names_in(node) & self.varying
        ):  # or Cython casts a literal
            n = self.piece.size
            return _expression(
                f"splat{n}({self.text(node.left)}) / splat{n}({self.text(node.right)})"
            )
        return self.generic_visit(node)

    def visit_Call(self, node: ast.Call) -> ast.expr:
        if not names_in(node) & self.varying:
            return node
        n = self.piece.size
        name = ast.unparse(node.func)
        parts = [f"splat{n}({self.text(argument)})" for argument in node.args]
        if name == "min":
            return _expression(f"-max{n}v(-{parts[0]}, -{parts[1]})")
        if name == "fabs":  # adding 0.0 turns -0.0 into 0.0
            return _expression(f"max{n}v({parts[0]}, -{parts[0]}) + 0.0")
        return _expression(f"{name}{n}v({', '.join(parts)})")


def _expression(text: str) -> ast.expr:
    return ast.parse(text, mode="eval").body


def _is_total(line: ast.stmt, varying: set[str]) -> TypeGuard[ast.AugAssign]:
    """Whether it adds values of the columns to a local from outside."""
    match line:
        case ast.AugAssign(ast.Name(total), ast.Add(), value):
            return total not in varying and bool(names_in(value) & varying)
    return False


def _totals(line: ast.AugAssign, pieces: list[_OnePiece]) -> list[ast.stmt]:
    """Vectors of one size are added before their lanes are, which is the slow step."""
    total, lines = ast.unparse(line.target), []
    for n, group in groupby(pieces, lambda one: one.piece.size):
        terms = " + ".join(f"({one.text(line.value)})" for one in group)
        lines += ast.parse(f"{total} = add_lanes{n}({total}, {terms})").body
    return lines


def _statement(line: ast.stmt, one: _OnePiece) -> ast.stmt:
    n = one.piece.size
    match line:
        case ast.Assign([target], value):
            text = f"{one.text(target)} = splat{n}({one.text(value)})"
        case ast.AugAssign(target, operator, value):
            text = f"{one.text(target)} = {one.text(ast.BinOp(target, operator, value))}"
        case ast.Expr(ast.Call(_, [array, index])):
            text = f"prefetch({ast.unparse(array)}, {ast.unparse(index)} + {one.piece.offset})"
        case _:
            raise AssertionError("check_lanes lets no other statement through")
    return ast.parse(text).body[0]

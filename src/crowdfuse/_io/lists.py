"""Several labels in one cell."""

from __future__ import annotations

import ast
import re
from collections.abc import Callable
from functools import partial
from typing import Any

from .._base.lazy import pa, pc
from .._data.columns import as_text, is_text
from .records import as_cell, as_word, parse_json

_MOST_CELLS = 2**20  # distinct ones that are examined
_NUMPY_ITEM = r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+"|-?\d++\.?\d*+|None|True|False"""
_STRING = re.compile(r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\"""", re.DOTALL)
_KEYWORD = re.compile("and|else|i[fns]|not|or")
_ESCAPE = re.compile(r"""(\\(?:[\n\\'"abfnrtvxNuU]|(?![4-7][0-7]{2})[0-7]))|\\""")
_NUMPY_ARRAY = re.compile(rf"\[\s*+(?:{_NUMPY_ITEM})(?:\s++(?:{_NUMPY_ITEM}))++\s*+\]")


def split_cells(
    column: pa.ChunkedArray, separator: str, sure: bool = False
) -> tuple[pa.ChunkedArray, str] | None:
    """The column as lists and how it was split, or None if its cells are single labels.

    `sure` says that the answers are known to be multi-label.
    """
    if not is_text(column):
        return None
    cells = pc.unique(column)
    distinct = as_text(cells).fill_null("")
    if len(cells) > _MOST_CELLS or not (rule := splitter(distinct.to_pylist(), separator, sure)):
        return None
    lists = pa.array(
        [rule[0](cell) for cell in distinct.to_pylist()], pa.large_list(pa.large_string())
    )
    return pa.chunked_array([lists]).take(
        pc.index_in(as_text(column).fill_null(""), distinct)
    ), rule[1]


def splitter(
    cells: list[str], separator: str, sure: bool = False
) -> tuple[Callable[[str], list[str]], str] | None:
    """One rule for a whole column. Commas and semicolons also occur inside labels, so they split
    only if their parts occur in other cells too."""
    filled = [cell.strip() for cell in cells if cell.strip()]
    bracketed = [cell for cell in filled if cell[0] in "[{(" and cell[-1] in "]})"]
    if bracketed and all(as_list(cell) is not None for cell in bracketed):
        return (
            lambda cell: [cell.strip()] if (found := as_list(cell)) is None else found,
            "as lists",
        )
    for mark in (separator, *(";," if separator == "|" else ())):
        joined = [split_trimmed(cell, mark) for cell in filled if mark in cell]
        alone = {cell for cell in filled if mark not in cell}
        parts = [part for row in joined for part in row]
        explained = sum(all(part in alone for part in row) for row in joined)
        # In "Yes, probably" the second part recurs too, but it never leads or stands alone.
        leading = alone | {row[0] for row in joined if row}
        free = any(part in leading for row in joined for part in row[1:])
        recurring = free and 2 * len(set(parts)) <= len(parts) and not alone.isdisjoint(parts)
        if joined and (mark == separator or sure or recurring or 2 * explained >= len(joined)):
            return partial(split_trimmed, mark=mark), f"at {mark!r}"
    return None


def as_list(cell: str, nested: bool = False) -> list[str] | None:
    """A JSON array, a NumPy array as it prints, or a Python list, tuple or set of labels.

    With `nested`, an item that is a list comes back as JSON.
    """
    cell = cell.strip()
    if not cell.startswith(("[", "{", "(")) or len(cell) > 2**16:
        return None
    if _NUMPY_ARRAY.fullmatch(cell):
        cell = "[" + ", ".join(re.findall(_NUMPY_ITEM, cell[1:-1])) + "]"
    for parse in (parse_json, _literal):
        try:
            value = parse(cell)
            if isinstance(value, list | set) or (
                isinstance(value, tuple) and all(isinstance(v, str) for v in value)
            ):
                return list(map(as_cell if nested else as_word, value))
        except (ValueError, TypeError, SyntaxError, RecursionError, MemoryError):
            pass
    return None


def _literal(cell: str) -> Any:
    """Python's parser warns of an unknown escape, and of a keyword that touches a number."""
    if _KEYWORD.search(_STRING.sub("", cell)):
        raise ValueError(cell)
    return ast.literal_eval(_ESCAPE.sub(lambda found: found[1] or r"\\", cell))


def split_trimmed(cell: str, mark: str) -> list[str]:
    return [part for part in map(str.strip, cell.split(mark)) if part]

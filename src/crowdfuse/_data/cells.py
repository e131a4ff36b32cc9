"""The one parser of cells: numbers, gaps, ticks, lists and JSON."""

from __future__ import annotations

import ast
import json
import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from typing import Any, Literal

import numpy as np

from .._base.lazy import pa, pc
from .._base.strings import as_text
from .._base.types import Floats, Mask
from .columns import dictionary, is_list, is_text

# What programs and people write in a cell that has no answer.
GAP_MARKERS = ("NA", "N/A", "#N/A", "<NA>", "NaN", "null", "missing", "-", "--", "?", ".", "\\N")
YES, NO = ("1", "true", "yes", "x"), ("0", "false", "no", "")  # a tick box's cells
DECODER = json.JSONDecoder(
    parse_int=str, parse_float=str, parse_constant=lambda name: None, strict=False
)

# None where nothing shows which it is. "grouped" is a decimal comma with points for thousands, and
# "mixed" a decimal comma where nothing shows what the point in 1.200 means.
Comma = Literal["decimal", "grouped", "mixed", "thousands"] | None
TWO_READINGS = (
    "may have a decimal comma or point, or one for thousands. Write the column with decimal points"
    " and no mark for thousands"
)

_MAY_BE_NUMBER = re.compile(
    r"(?i)(?<![a-z\d])\d|inf"
)  # it spares a few words Arrow's slow patterns
_PLAIN = r"(?i)^[-+]?((\d+\.?\d*|\.\d+)(e[-+]?\d+)?|inf(inity)?)$"
_DECIMAL = r"^[-+]?(\d*|[1-9]\d{0,2}(\.\d{3})+),\d+([eE][-+]?\d+)?$"
_THOUSANDS = r"^[-+]?[1-9]\d{0,2}(,\d{2,3})*,\d{3}(\.\d*)?$"  # in India, 1,20,000
_POINTS = r"^[-+]?[1-9]\d{0,2}(\.\d{3})+(,\d+)?$"
_GAPS = ("", "none", *(marker.lower() for marker in GAP_MARKERS))
_MOST_CELLS = 2**20  # distinct ones that are examined
_NUMPY_ITEM = r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+"|-?\d++\.?\d*+|None|True|False"""
_STRING = re.compile(r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\"""", re.DOTALL)
_KEYWORD = re.compile("and|else|i[fns]|not|or")
_ESCAPE = re.compile(r"""(\\(?:[\n\\'"abfnrtvxNuU]|(?![4-7][0-7]{2})[0-7]))|\\""")
_NUMPY_ARRAY = re.compile(rf"\[\s*+(?:{_NUMPY_ITEM})(?:\s++(?:{_NUMPY_ITEM}))++\s*+\]")


def numbers_in(values: pa.Array, comma: Comma = None) -> Floats:
    """NaN for what is no number. A cell with a comma is one only if `comma` says what that means."""
    if pa.types.is_integer(values.type) or pa.types.is_floating(values.type):
        return _floats(values)
    text = as_text(values)
    if len(text) <= 100 and not _MAY_BE_NUMBER.search(" ".join(text.drop_null().to_pylist())):
        return np.full(len(text), np.nan)
    if comma == "mixed":
        text = pc.if_else(has_two_readings(text, "."), None, text)
    elif comma == "grouped":
        text = pc.utf8_trim_whitespace(text)
        text = pc.if_else(_matches(text, _POINTS), pc.replace_substring(text, ".", ""), text)
    with suppress(pa.ArrowInvalid):
        _floats(text[:100])  # a failure costs as much as the whole
        return _floats(text)
    text = pc.utf8_trim_whitespace(text)
    if comma:
        pattern, group = (_THOUSANDS, ",") if comma == "thousands" else (_DECIMAL, ".")
        plain = pc.replace_substring(pc.replace_substring(text, group, ""), ",", ".")
        text = pc.if_else(pc.match_substring_regex(text, pattern), plain, text)
    return _floats(pc.if_else(pc.match_substring_regex(text, _PLAIN), text, None))


def comma_in(values: pa.Array) -> Comma:
    """What the commas in a column mean. 20,1 and 1,200.5 show it, and so does 950 beside 1,200."""
    if not is_text(values) or not pc.any(pc.match_substring(as_text(values), ",")).as_py():
        return None
    unsure = has_two_readings(values)
    sure = pc.utf8_trim_whitespace(as_text(values).filter(~unsure))
    if _matches(sure, _DECIMAL).any():
        return _beside_decimal_commas(sure)
    if _matches(sure, _THOUSANDS).any():
        return "thousands"
    plain = np.abs(numbers_in(sure))
    if not unsure.any() or np.isnan(plain).all():
        return None
    # Small neighbours show nothing, as a count of 1,200 may stand among counts of 2 and 5.
    found = comma_by_size(numbers_in(values.filter(unsure), "decimal"), np.nanmedian(plain))
    return found if found == "thousands" else None


def _beside_decimal_commas(text: pa.Array) -> Comma:
    """1.200,5 shows that the point in 1.190 marks thousands, and so does 950,5. 1.19 shows otherwise."""
    unsure = has_two_readings(text, ".")
    sure = text.filter(~unsure)
    groups, decimals = _matches(sure, _POINTS).any(), _matches(sure, r"^[-+]?\d*\.\d+$").any()
    if groups:
        return "mixed" if decimals else "grouped"
    if decimals or not unsure.any():
        return "decimal"
    usual = np.nanmedian(np.abs(numbers_in(sure, "decimal")))
    by_size = comma_by_size(numbers_in(text.filter(unsure)), usual)
    return "grouped" if by_size == "thousands" else "mixed"


def comma_by_size(small: Floats, expected: Floats) -> Comma:
    """Whether cells that are `small` with a decimal comma are near the `expected` numbers that way,
    or a thousand times as large. Near is within a factor of 10."""
    ratio = np.abs(expected / small)
    if np.isnan(ratio).all():
        return None
    usual = np.nanmedian(ratio)
    return "decimal" if usual < 10 else "thousands" if usual > 100 else None


def has_two_readings(values: pa.Array, mark: str = ",") -> Mask:
    """Cells such as 1,200, whose mark may come before decimals or after thousands."""
    if not is_text(values):
        return np.zeros(len(values), bool)
    return _matches(as_text(values), rf"^\s*[-+]?[1-9]\d{{0,2}}[{mark}]\d{{3}}\s*$")


def not_numbers(values: pa.Array, numbers: Floats) -> Mask:
    """The cells that gave NaN, but are neither blank nor a marker such as NA."""
    bad = np.isnan(numbers)
    if bad.any():
        cells = pc.utf8_lower(pc.utf8_trim_whitespace(as_text(values.filter(bad)))).fill_null("")
        bad[bad.copy()] = ~pc.is_in(cells, pa.array(_GAPS)).to_numpy(zero_copy_only=False)
    return bad


def _matches(text: pa.Array, pattern: str) -> Mask:
    return pc.match_substring_regex(text, pattern).fill_null(False).to_numpy(zero_copy_only=False)


def _floats(values: pa.Array) -> Floats:
    return values.cast(pa.float64(), safe=False).to_numpy(zero_copy_only=False)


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


def lists_in(column: pa.ChunkedArray, marks: Sequence[str]) -> tuple[pa.ChunkedArray, str | None]:
    """(the cells as lists, the commonest of `marks` or "" for brackets or None if they are no lists)

    Blank items keep their places.
    """
    if is_list(column):
        return column, ""
    kind = pa.large_list(pa.large_string())
    if not len(column) or pa.types.is_nested(column.type):
        return pa.chunked_array([pa.nulls(len(column), kind)]), None
    code, values = dictionary(pc.utf8_trim_whitespace(as_text(column)).fill_null(""))
    cells = values.to_pylist()
    lists = [as_list(cell, nested=True) for cell in cells]
    n_with = {mark: sum(mark in cell for cell in cells) for mark in marks}
    n_with[""] = len(cells) * any(own is not None for own in lists)
    mark = max(reversed(n_with), key=n_with.__getitem__)
    if not n_with[mark] and len(marks) == 1:
        return pa.chunked_array([pa.nulls(len(column), kind)]), None
    items = [
        list(map(str.strip, (cell.split(mark) if mark else [cell]) if own is None else own))
        if cell
        else []
        for cell, own in zip(cells, lists, strict=True)
    ]
    return pa.chunked_array([pa.array(items, kind).take(code)]), mark


def splitter(
    cells: list[str], separator: str, sure: bool = False
) -> tuple[Callable[[str], list[str]], str] | None:
    """One rule for a whole column. Commas and semicolons also occur inside labels, so they split
    only if their parts occur in other cells too."""
    filled = [cell.strip() for cell in cells if cell.strip()]
    bracketed = [cell for cell in filled if cell[0] in "[{(" and cell[-1] in "]})"]
    has_items = set(bracketed) != {"[]"} or not any(separator in cell for cell in filled)
    if bracketed and has_items and all(as_list(cell) is not None for cell in bracketed):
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
    """`as_values` as labels. With `nested`, an item that is a list comes back as JSON."""
    with suppress(TypeError):
        if len(cell) <= 2**16 and (values := as_values(cell)) is not None:
            return list(map(as_cell if nested else as_word, values))
    return None


def as_values(cell: str) -> list[Any] | None:
    """A JSON array, a NumPy array as it prints, or a Python list, set or tuple of texts."""
    cell = cell.strip()
    if not cell.startswith(("[", "{", "(")):
        return None
    if _NUMPY_ARRAY.fullmatch(cell):
        cell = "[" + ", ".join(re.findall(_NUMPY_ITEM, cell[1:-1])) + "]"
    for parse in (parse_json, _literal):
        try:
            value = parse(cell)
            if isinstance(value, list | set) or (
                isinstance(value, tuple) and all(isinstance(v, str) for v in value)
            ):
                return list(value)
        except (ValueError, TypeError, SyntaxError, RecursionError, MemoryError):
            pass
    return None


def _literal(cell: str) -> Any:
    """Python's parser warns of an unknown escape, and of a keyword that touches a number."""
    if _KEYWORD.search(_STRING.sub("", cell)):
        raise ValueError(cell)
    return ast.literal_eval(_ESCAPE.sub(lambda found: found[1] or r"\\", cell))


def split_trimmed(cell: str, mark: str) -> list[str]:
    return [part for part in map(str.strip, cell.split(mark)) if part not in ("", "[]")]


def parse_json(text: str) -> Any:
    """JSON inside a cell. Raises ValueError."""
    try:
        return DECODER.decode(text)
    except RecursionError:
        raise ValueError("JSON nested too deeply") from None


def as_word(value: Any) -> str:
    """A JSON or workbook scalar as text."""
    if type(value) is str and value.isascii():
        return value
    if isinstance(value, list | dict):
        raise TypeError("a list or object stands where one value should")
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    word = "" if value is None else str(value).lower() if isinstance(value, bool) else str(value)
    return word if word.isascii() else word.encode(errors="replace").decode()  # a lone surrogate


def as_cell(value: Any) -> str:
    """`as_word`, with a list or object as JSON."""
    return json.dumps(value, default=str) if isinstance(value, list | dict) else as_word(value)

"""JSON objects as a table, a level at a time. A field stays text until its column is asked for."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import Any

import numpy as np

from .._base.groups import owners
from .._base.lazy import pa, pc
from .._base.strings import as_text, text_offsets
from .._base.types import Array, Codes
from .._data.account import Origin
from .._data.cells import as_cell, as_word
from .._data.columns import BLANK, dictionary, first_rows
from .._data.inputs import text_column
from .records import Parts, Records, Texts, Unparsed, as_json, checked, parsed_all, parts_of
from .table import Table


@dataclass
class Objects(Table):
    """A cell is text: a string without its quotes, and a number, list or object as it was written."""

    json_at: Callable[[int], Texts] = [].__getitem__  # null where an object lacks the field
    place_at: Callable[[int], Array] = [].__getitem__  # rises along an object's keys; or BLANK

    def head(self, n_rows: int) -> Objects:
        return self if n_rows >= self.n_rows else self.take(np.arange(n_rows))

    def take(self, rows: Array) -> Objects:
        taken: Any = super().take(rows)
        return replace(taken, json_at=lambda i: self.json_at(i).take(rows))


def of_fields(origin: Origin, fields: Mapping[str, Callable[[], Texts]], n_rows: int) -> Objects:
    makers = list(fields.values())
    json_at = cache(lambda i: makers[i]())
    column_at = cache(lambda i: cells_of(json_at(i), origin))
    return Objects(origin, list(fields), column_at, n_rows, json_at=json_at)


def objects_in(content: Table | Records, n_rows: int | None = None) -> Table:
    """A table as it is, or a row for each record."""
    if isinstance(content, Table):
        return content
    values = content.values
    if isinstance(values, Unparsed) and len(values) <= (n_rows or len(values)):
        table = _of_objects(content.origin, values.parts)
    else:
        table = _of_objects(content.origin, parts_of(content.texts[:n_rows], "{"))
    return replace(table, owner=content.owner, path=content.path, notes=content.notes)


def inner(table: Table, name: str) -> Objects:
    """The fields of a column's objects. What is no object has none."""
    return _of_objects(table.origin, parts_of(json_in(table, name), "{"))


def opened(table: Table, name: str) -> tuple[Objects, Array]:
    """(a row for each object in a column's lists, its row in the table)"""
    items, row = items_in(json_in(table, name), table.origin, name)
    if (odd := _first_bytes(items) != ord("{")).any():
        raise table.origin.error(f"{name!r} is no list of objects", row[odd.argmax()])
    return _of_objects(table.origin.take(row), parts_of(items, "{")), row


def items_in(lists: Texts, origin: Origin, name: str) -> tuple[Texts, Array]:
    """(the items of these lists, each one's list). A null has none."""
    if (odd := ~np.isin(_first_bytes(lists), [0, *b"[n"])).any():
        raise origin.error(f"{name!r} is no list", odd.argmax())
    part, first = parts_of(lists, "[")
    return part(np.arange(first[-1])), owners(first)


def members_in(
    objects: Parts, origin: Origin
) -> tuple[list[str], Codes, Array, Callable[[Array], Texts]]:
    """(the distinct keys; each member's key and object; a function that gives some members' values)"""
    part, first = objects
    if not first[-1]:
        return [], np.zeros(0, np.int32), np.zeros(0, np.int64), part
    code, keys = dictionary(pa.chunked_array([part(np.arange(0, first[-1], 2))]))
    same, names = dictionary(cells_of(as_text(keys), origin))  # escapes spell a key in several ways
    code = code if len(names) == len(keys) else same[code]
    return names.to_pylist(), code, owners(first // 2), lambda members: part(2 * members + 1)


def side_by_side(*tables: Table) -> Table:
    """Of columns with one name, the last counts."""
    held = {name: (table, i) for table in tables for i, name in enumerate(table.names)}
    places, first = list(held.values()), tables[0]
    own = (first.origin, list(held), lambda k: places[k][0].column_at(places[k][1]), first.n_rows)
    if not all(isinstance(table, Objects) for table in tables):
        return Table(*own)
    return Objects(*own, json_at=lambda k: json_in(places[k][0], own[1][k]))


def json_in(table: Table, name: str) -> Texts:
    """A column's values. In a file that is a table, a cell that holds no JSON is null."""
    if name not in table.names:
        return pa.nulls(table.n_rows, pa.large_string())
    if isinstance(table, Objects):
        return table.json_at(table.names.index(name))
    return pa.array(map(checked, texts(table, name).to_pylist()), pa.large_string())


def holds(table: Table, name: str, start: str) -> bool:
    """Whether some of a column's first cells are JSON that starts with this bracket."""
    return bool((_first_bytes(json_in(table.head(100), name)) == ord(start)).any())


def texts(table: Table, name: str | int) -> pa.ChunkedArray:
    """A column as text without nulls, and all empty if there is none of that name."""
    found = [name] if isinstance(name, int) else table.matching([name])
    if not found:
        return text_column([""]).take(np.zeros(table.n_rows, np.int8))
    index = table.names.index(name) if name in table.names else found[0]
    if pa.types.is_nested((column := table.column_at(index)).type):
        return text_column(map(as_cell, column.to_pylist()))
    return as_text(column).fill_null("")


def distinct(table: Table, names: Sequence[str]) -> tuple[Codes, list[dict[str, Any]]]:
    """(each row's code, the distinct rows of these columns as records). A null is left out."""
    names = [name for name in dict.fromkeys(names) if name in table.names]
    if not names or not table.n_rows:
        return np.zeros(table.n_rows, np.int32), [{}] if table.n_rows else []
    is_json = isinstance(table, Objects)
    columns = [
        json_in(table, name).fill_null("null") if is_json else texts(table, name) for name in names
    ]
    whole = pc.binary_join_element_wise(*columns, pa.scalar("\0", pa.large_string()))
    codes = dictionary(pa.chunked_array([whole]) if is_json else whole).codes
    first = first_rows(codes)
    values = (
        parsed_all(own.take(first), table.origin)
        if is_json
        else table.column_at(table.names.index(name)).take(first).to_pylist()
        for name, own in zip(names, columns, strict=True)
    )
    rows = (zip(names, row, strict=True) for row in zip(*values, strict=True))
    return codes, [{name: value for name, value in row if value is not None} for row in rows]


def as_objects(table: Objects, names: Sequence[str]) -> pa.ChunkedArray:
    """Each row as a JSON object of these fields."""
    parts = [text_column(["{"]).take(np.zeros(table.n_rows, np.int8))]
    for i, name in enumerate(names):
        parts += [f"{',' * bool(i)}{as_json(name)}:", json_in(table, name).fill_null("null")]
    own = (
        pa.scalar(part, pa.large_string()) if isinstance(part, str) else part
        for part in (*parts, "}", "")
    )
    return pc.binary_join_element_wise(*own)


def cells_of(values: Texts, origin: Origin) -> pa.ChunkedArray:
    cells, first = values, _first_bytes(values)
    if (quoted := first == ord('"')).any():
        bare = pc.binary_slice(values.view(pa.large_binary()), 1, -1).view(values.type)
        cells = bare if quoted.all() else pc.if_else(quoted, bare, values)
        start = text_offsets(values)
        slashes = np.flatnonzero(
            np.frombuffer(values.buffers()[2], np.uint8)[start[0] : start[-1]] == ord("\\")
        )
        escaped = np.zeros(len(values), bool)
        escaped[np.searchsorted(start, slashes + start[0], "right") - 1] = True
        if (escaped := escaped & quoted).any():
            words = map(as_word, parsed_all(values.filter(escaped), origin))
            cells = pc.replace_with_mask(cells, escaped, pa.array(list(words), values.type))
    is_null = first == ord("n")
    return pa.chunked_array([pc.if_else(is_null, None, cells) if is_null.any() else cells])


def _first_bytes(values: Texts) -> Array:
    """0 for a null."""
    start, data = text_offsets(values), np.frombuffer(values.buffers()[2] or b"\0", np.uint8)
    return data.take(start[:-1], mode="clip") * (start[1:] > start[:-1])


def _of_objects(origin: Origin, objects: Parts) -> Objects:
    (names, key, row, values), n_rows = members_in(objects, origin), len(objects[1]) - 1

    @cache
    def place_at(i: int) -> Array:
        own, found = np.flatnonzero(key == i), np.full(n_rows, BLANK)
        found[row[own]] = own
        return found

    fields = {name: partial(lambda i: values(place_at(i)), i) for i, name in enumerate(names)}
    return replace(of_fields(origin, fields, n_rows), place_at=place_at)

"""A table of named columns."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, partial
from typing import Any

import numpy as np

from .._base.errors import InputError, listed, shown
from .._base.lazy import cached_property, pa, pc
from .._base.strings import as_text
from .._base.types import Array, Floats, Mask
from .._data.account import Origin
from .._data.cells import TWO_READINGS, Comma, has_two_readings, not_numbers, numbers_in
from .._data.columns import dictionary, is_text, with_large_offsets
from .._data.names import TASK, plain_name
from .._data.naming import matching_names


class NotFound(InputError):
    """A table lacks the columns that answers need."""


@dataclass
class Table:
    """All or a run of a file's rows. A column is converted on use, so an unused one causes no error."""

    origin: Origin
    names: list[str]
    column_at: Callable[[int], pa.ChunkedArray]
    n_rows: int
    all_text: bool = False  # whether every cell is text, as people type it
    nested: tuple[int, ...] = ()  # the columns whose cells have fields of their own
    first_row: int | None = 0  # rows of the file before these, if that is known
    owner: str | None = None  # among several files or sheets, the name of this one
    path: Mapping[str, str] = field(default_factory=dict)  # the cells of @file, @folder and @path
    saved: Mapping[str, Any] = field(default_factory=dict)  # options that repeat how it was parsed
    left_out: Counter[str] = field(default_factory=Counter)
    notes: list[str] = field(default_factory=list)

    @classmethod
    def of(cls, origin: Origin, table: pa.Table) -> Table:
        return cls(
            origin,
            table.column_names,
            lambda i: with_large_offsets(table.column(i)),
            len(table),
            nested=nested_columns(table.schema.types),
        )

    def take(self, rows: Array) -> Table:
        @cache
        def column_at(i: int) -> pa.ChunkedArray:
            column = self.column_at(i)
            if len(rows) > self.n_rows and column.type in (pa.string(), pa.large_string()):
                # Rows repeat, and so share their text.
                return pa.chunked_array(
                    [pa.DictionaryArray.from_arrays(rows, column.combine_chunks())]
                )
            return column.take(rows)

        return replace(self, origin=self.origin.take(rows), column_at=column_at, n_rows=len(rows))

    def head(self, n_rows: int) -> Table:
        if n_rows >= self.n_rows:
            return self
        return replace(self, column_at=lambda i: self.column_at(i)[:n_rows], n_rows=n_rows)

    def with_constants(self, cells: Mapping[str, str]) -> Table:
        """With more columns, each of which holds one value."""
        first = np.broadcast_to(np.int32(0), self.n_rows)
        new = (name for name in cells if name not in self.names)
        return self.with_columns({name: partial(repeated, [cells[name]], first) for name in new})

    def with_columns(self, columns: Mapping[str, Callable[[], pa.ChunkedArray]]) -> Table:
        width, makers = len(self.names), [cache(make) for make in columns.values()]
        return replace(
            self,
            names=[*self.names, *columns],
            column_at=lambda i: self.column_at(i) if i < width else makers[i - width](),
        )

    def row_numbers(self) -> pa.ChunkedArray:
        """From 1, as text."""
        if self.first_row is None:
            raise self.missing("column of ids", ". Name it with --task-col or --worker-col")
        return as_text(pa.chunked_array([np.arange(self.n_rows) + self.first_row + 1]))

    def blanked(self, columns: Iterable[int]) -> Table:
        """With these columns nameless, so that no name finds them and the others keep their places."""
        hidden = set(columns)
        return replace(
            self, names=["@" if i in hidden else own for i, own in enumerate(self.names)]
        )

    def without(self, columns: Sequence[int]) -> Table:
        kept = [i for i in range(len(self.names)) if i not in columns]
        names = [self.names[i] for i in kept]
        return replace(self, names=names, column_at=lambda i: self.column_at(kept[i]))

    def flattened(self) -> Table:
        """With a column such as `response.label` for each field. Lists of objects give parallel lists."""
        if not self.nested:
            return self
        names, sources = [], []
        for i, name in enumerate(self.names):
            for field_name, source in (
                _fields(name, self.column_at(i)) if i in self.nested else [(name, i)]
            ):
                names.append(field_name)
                sources.append(source)

        def column_at(i: int) -> pa.ChunkedArray:
            return self.column_at(sources[i]) if isinstance(sources[i], int) else sources[i]

        return replace(self, names=names, column_at=column_at, nested=())

    def is_nested(self, index: int) -> bool:
        return pa.types.is_nested(self.column_at(index).type)

    def words(self, index: int) -> pa.ChunkedArray:
        """A column as trimmed text without nulls."""
        try:
            return pc.utf8_trim_whitespace(as_text(self.column_at(index))).fill_null("")
        except pa.ArrowException:
            raise self.origin.error(
                f"{shown(self.names[index])} must hold text or numbers"
            ) from None

    def codes(self, columns: Iterable[int]) -> Array:
        """A number for each distinct row of these columns."""
        code = np.zeros(self.n_rows, np.int64)
        for i in columns if self.n_rows else ():
            own, values = dictionary(self.words(i))
            code = np.unique(code * len(values) + own, return_inverse=True)[1]
        return code

    def trimmed(self, index: int) -> pa.ChunkedArray:
        """A column, without the spaces that typing leaves around cells."""
        column = self.column_at(index)
        return (
            pc.utf8_trim_whitespace(as_text(column))
            if self.all_text and is_text(column)
            else column
        )

    def numbers(
        self, index: int, cells: pa.ChunkedArray, comma: Comma, strict: bool = True
    ) -> Floats:
        """Of a column's `cells`. NaN for a gap, and unless `strict` for any other text."""
        try:
            found = numbers_in(cells.cast(pa.int8()) if cells.type == pa.bool_() else cells, comma)
        except pa.ArrowException:
            raise self.origin.error(f"{shown(self.names[index])} must hold numbers") from None
        if strict and (bad := not_numbers(cells, found)).any():
            unsure = has_two_readings(cells, ",.")[bad.argmax()]
            raise self.bad_cell(index, bad, f"which {TWO_READINGS}" if unsure else "not a number")
        return found

    def bad_cell(self, index: int, bad: Mask, cause: str) -> InputError:
        cell = self.column_at(index)[row := int(bad.argmax())].as_py()
        return self.origin.error(f"{shown(self.names[index])} is {shown(cell)}, {cause}", row)

    @cached_property
    def _plain_names(self) -> list[tuple[str, str]]:
        return [(plain_name(name), plain_name(name.rpartition(".")[2])) for name in self.names]

    def matching(self, known: Iterable[str]) -> list[int]:
        """The columns with one of these names, or else the nested fields with one."""
        wanted = {plain_name(name) for name in known}
        whole = [i for i, (name, _) in enumerate(self._plain_names) if name in wanted]
        return whole or [i for i, (_, last) in enumerate(self._plain_names) if last in wanted]

    def named(self, name: str) -> list[int]:
        """The columns that a flag may mean. `@3` is the third."""
        if re.fullmatch(r"@[1-9]\d*", name) and name not in self.names:
            return [int(name[1:]) - 1] * (int(name[1:]) <= len(self.names))
        if self.names.count(name) == 1:
            return [self.names.index(name)]
        ends = [i for i, own in enumerate(self.names) if own.replace("*.", "").endswith(f".{name}")]
        return (
            self.matching([name])
            or ends
            or [i for i, own in enumerate(self.names) if own == f"*.{name}"]
        )

    def flag_for(self, index: int) -> str:
        """What names this column alone."""
        name = self.names[index]
        return name if name and self.names.count(name) == 1 else f"@{index + 1}"

    def column(self, name: str) -> int:
        return self.find("column", (), name) or 0

    def find(self, role: str, known: Sequence[str], chosen: str | None = None) -> int | None:
        """The column named `chosen`, or else the one with a `known` name, however it is spelled."""
        found = self.matching(known) if chosen is None else self.named(chosen)
        if len(found) == 2:  # question_id beside question is the id beside its text
            name, other = sorted(found, key=lambda i: len(self._plain_names[i][0]))
            if self._plain_names[name][0] + "id" == self._plain_names[other][0]:
                return other
        if len(found) > 1:
            cure = (
                "Rename one"
                if chosen is None
                else f"Name one in full, or by its place: @{found[0] + 1}"
            )
            raise self.origin.error(
                f"more than one column could be {shown(chosen) if chosen else f'the {role}'}:"
                f" {self.listed(found)}. {cure}"
            )
        if not found and chosen is not None:
            raise self.missing(f"column {chosen!r}")
        return found[0] if found else None

    def find_task(self) -> int | None:
        index = self.find("task", TASK)
        return self.find("task", ["id"]) if index is None else index

    def find_all(self, patterns: Iterable[str], required: bool = True) -> list[int]:
        """The columns that these name, with `*` as a wildcard. A leading `!` takes columns away."""
        found: set[int] = set()
        for pattern in patterns:
            name = pattern if pattern in self.names else pattern.removeprefix("!")
            own = matching_names(name, self.names) or self.named(name)
            own = own or matching_names(f"*.{name}", self.names)
            own = [i for i in own if self.names[i][:1] != "@" or self.names[i] == name]
            if required and not own:
                raise self.missing(f"column {name!r}")
            found = found.union(own) if name == pattern else found.difference(own)
        return sorted(found)

    def listed(self, columns: Iterable[int]) -> str:
        return listed(self.names[i] or self.flag_for(i) for i in columns)

    def missing(self, what: str, advice: str = "") -> InputError:
        names = listed((name for name in self.names if name[:1] != "@"), 30)
        return NotFound(*self.origin.error(f"no {what}. The columns are {names}{advice}").args)


def repeated(names: Sequence[str], which: Array) -> pa.ChunkedArray:
    """names[which], without a copy of the text in every row."""
    values = pa.array(names, pa.large_string())
    return pa.chunked_array([pa.DictionaryArray.from_arrays(which.astype(np.int32), values)])


def nested_columns(types: Iterable[pa.DataType]) -> tuple[int, ...]:
    return tuple(
        i for i, kind in enumerate(types) if pa.types.is_struct(getattr(kind, "value_type", kind))
    )


def _fields(name: str, column: pa.ChunkedArray) -> Iterator[tuple[str, Any]]:
    if pa.types.is_struct(column.type):
        for inner, values in zip(column.type, column.flatten(), strict=True):
            yield from _fields(f"{name}.{inner.name}", values)
    elif nested_columns([column.type]):
        start = np.append(0, np.cumsum(pc.list_value_length(column).fill_null(0).to_numpy()))
        for inner_name, items in _fields(name, pc.list_flatten(column)):
            lists = pa.LargeListArray.from_arrays(start, items.combine_chunks())
            yield inner_name, pa.chunked_array([lists])
    else:
        yield name, with_large_offsets(column)

"""Answers that are lists of marks: a row for each mark, or all of them as JSON in one cell."""

from __future__ import annotations

import json
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from .._base.errors import InputError, counted, listed
from .._base.groups import group_by, offsets, owners, take_groups, taken
from .._base.lazy import pa, pc
from .._base.strings import as_text
from .._base.types import Array, Floats, Mask
from .._core.chunks import PerTask
from .._core.crowd import Crowd, Values
from .._core.engine import in_threads
from .._core.estimator import Estimate
from .._data.account import Origin
from .._data.answers import Answers, AnyAnswers, Codec
from .._data.blocks import Block, Survey, as_lists, take_lists
from .._data.cells import Comma, comma_in, numbers_in
from .._data.coding import Grouper
from .._data.columns import BLANK, folded, positions, take_or_null
from .._data.rows import Options
from .._data.spelling import mapped, warn_of_copies
from .._data.traits import STATED
from .kind import StructuredKind

MOST_MARKS = 20_000  # in one answer
_LARGEST = 1e9


class MarksKind(StructuredKind):
    """A mark has the float fields `numbers`, and the class code `label`, which is BLANK if it has none.

    Within an answer, marks are sorted by those fields and no two are equal.
    """

    numbers: ClassVar[tuple[str, ...]]
    class_column: ClassVar[str] = "label"
    mark_noun: ClassVar[str]
    whole_numbers: ClassVar[bool] = False  # whether tables show them as integers
    checked_fields: ClassVar[tuple[str, ...]] = ()  # optional numbers that only `faults` reads

    def faults(self, marks: Mapping[str, Floats]) -> Iterator[tuple[Mask, str]]:
        """(the marks that are refused, why). Their numbers are finite and within a billion."""
        return iter(())

    def completed(self, marks: dict[str, Array]) -> dict[str, Array]:
        """With all of `numbers`, for marks that came as `equivalent_fields`."""
        return marks

    def codec(self, survey: Survey, origin: Origin, options: Options, notes: list[str]) -> Codec:
        in_rows, in_lists = self.numbers[0] in survey.cells, self.numbers[0] in survey.items
        if in_rows and in_lists:
            raise origin.error("mixes exports and tables with a row per mark; convert each first")
        in_cells = not (in_rows or in_lists)
        names = as_text(survey.values("label" if in_cells else self.class_column).values)
        if in_cells:
            marks = (mark for cell in names.to_pylist() for mark in _parsed(cell) or ())
            names = _texts([mark.get(self.class_column) for mark in marks]).drop_null().unique()
        names = class_names(names, options)
        if options.tidy and not options.exact_labels:
            warn_of_copies(names, np.ones(len(names)), origin)
        fields = (*self.numbers, *self.columns.equivalent_fields, STATED)
        commas = {name: comma_in(survey.values(name).values) for name in fields}
        return _MarksCodec(names, self, in_cells, in_rows, commas, options)

    def decode(self, crowd: Crowd, classes: pa.Array) -> tuple[Array, dict[str, Any]]:
        row, item = item_rows(crowd.values.sizes)
        return row, self._columns(crowd.values, item, classes)

    def _columns(self, values: Values, item: pa.Array, classes: pa.Array) -> dict[str, Any]:
        kind = np.int64 if self.whole_numbers else float
        columns = {name: pa.array(values[name].astype(kind)).take(item) for name in self.numbers}
        if len(classes):
            names = take_or_null(classes, values["label"])
            columns[self.class_column] = names.take(item)
        return {name: columns[name] for name in (*self.columns.fields, "label") if name in columns}

    def described(self, answers: Answers, values: Values) -> pa.Array:
        return pa.array([counted(n, self.mark_noun) for n in values.sizes.tolist()], pa.string())

    def result_table(
        self, answers: AnyAnswers, estimate: Estimate, label_sep: str | None
    ) -> PerTask:
        return answers._each(self.mark_table, estimate.posterior)

    def mark_table(self, answers: Answers, posterior: Any) -> pa.Table:
        """A row per mark with its own confidence, or one empty row with the task's."""
        values = posterior.values
        task, item = item_rows(answers._for_all_tasks(values.sizes, 0))
        own = pa.nulls(len(task), pa.float64())
        if "confidence" in values.fields:
            own = pa.array(values["confidence"]).take(item)
        fields = self._columns(values, item, answers._class_ids)
        return self.item_table(answers, posterior, task, fields, own)

    def by_task(self, table: pa.Table) -> dict[Any, Any]:
        """Each task's list of marks, as dicts."""
        marks: dict[Any, Any] = {}
        names = table.column_names[1 : table.column_names.index("n_answers")]
        for row in table.to_pylist():
            own = marks.setdefault(row["task"], [] if row["n_answers"] else None)
            if row[self.numbers[0]] is not None:
                own.append({name: row[name] for name in names})
        return marks

    def decisions(self, table: pa.Table) -> Any:
        marks = self.by_task(table.drop_columns("confidence")).values()
        return pa.array([json.dumps(own) for own in marks])


def item_rows(sizes: Array) -> tuple[Array, pa.Array]:
    """(each row's list, its item), with one null row for an empty list"""
    row = owners(offsets(np.maximum(sizes, 1)))
    return row, pa.array(np.cumsum(sizes[row] > 0) - 1, mask=sizes[row] == 0)


def class_names(names: pa.Array, options: Options) -> pa.Array:
    """The classes that these distinct texts name, sorted."""
    names = pc.utf8_trim_whitespace(mapped(names, options.map))
    names = names.filter(pc.not_equal(names, "")).unique().sort()
    if not options.exact_labels:  # of spellings that differ only by case, the first
        names = names.take(np.unique(positions(folded(names), folded(names))))
    return names


def class_codes(names: pa.Array, classes: pa.Array, options: Options) -> Array:
    names = pc.utf8_trim_whitespace(mapped(as_text(names), options.map))
    return positions(names, classes, loosely=True)


def _sorted(answer: Array, n_answers: int, keys: list[Array]) -> tuple[Array, Mask]:
    """(the marks' order by answer and keys, which in that order differ from the one before)

    Few marks share an answer and a first key, and only those are sorted by the other keys.
    """
    order = np.argsort(keys[0])
    order = order[group_by(answer[order].astype(np.int32), n_answers)[1]]
    new = np.ones(len(order), bool)
    new[1:] = (np.diff(answer[order]) != 0) | (np.diff(keys[0][order]) != 0)
    tied = np.flatnonzero(~(new & np.append(new[1:], True)))
    rows = order[tied]
    order[tied] = rows = rows[
        np.lexsort([*(key[rows] for key in keys[:0:-1]), np.cumsum(new[tied])])
    ]
    for key in keys[1:]:
        new[tied[1:]] |= np.diff(key[rows]) != 0
    return order, new


def _texts(values: list[Any]) -> pa.Array:
    return pa.array([None if value is None else str(value) for value in values], pa.large_string())


def _parsed(cell: str) -> list[dict[str, Any]] | None:
    """An object, or a list of them."""
    try:
        value = json.loads(cell)
    except (ValueError, RecursionError):
        return None
    marks = value if isinstance(value, list) else [value]
    return marks if all(isinstance(mark, dict) for mark in marks) else None


@dataclass(frozen=True)
class _MarksCodec(Codec):
    classes: pa.Array
    kind: MarksKind
    in_cells: bool
    in_rows: bool  # whether a row is one mark, and not a whole answer
    commas: dict[str, Comma]
    options: Options

    def encode(self, block: Block) -> dict[str, Any]:
        """A list for each field of each row."""
        sizes, marks = self._of_cells(block) if self.in_cells else self._of_rows(block)
        row, marks = owners(offsets(sizes)), self.kind.completed(marks)
        for name in self.kind.numbers:
            if (bad := ~(np.abs(marks[name]) <= _LARGEST)).any():
                cause = (
                    f"the {name} of a {self.kind.mark_noun} is missing, too large or not a number"
                )
                raise block.origin.error(cause, row[bad.argmax()])
        for bad, cause in self.kind.faults(marks):
            if bad.any():
                raise block.origin.error(cause, row[bad.argmax()])
        return {name: as_lists(sizes, values) for name, values in marks.items()}

    def _of_rows(self, block: Block) -> tuple[Array, dict[str, Array]]:
        """A row is one mark, or has a list for each field."""
        (first, sizes), filled = block.fields[self.kind.numbers[0]], False
        marks = {"label": np.full(len(first.codes), BLANK, np.int32)}
        for name, ((codes, values), own) in block.fields.items():
            if own is not sizes and (own is None or not np.array_equal(own, np.asarray(sizes))):
                raise block.origin.error(
                    f"the {name} column's lists do not match the other columns"
                )
            if name == self.kind.class_column:
                marks["label"] = np.append(
                    class_codes(values, self.classes, self.options), np.int32(BLANK)
                )[codes]
            else:
                numbers = np.append(numbers_in(values, self.commas.get(name)), np.nan)
                marks["confidence" if name == STATED else name] = numbers[codes]
            if name in (*self.kind.numbers, *self.kind.columns.equivalent_fields):
                filled = filled | (codes != BLANK)
        if sizes is not None:
            return sizes, marks
        return np.asarray(filled, np.int64), {
            name: values[filled] for name, values in marks.items()
        }

    def _of_cells(self, block: Block) -> tuple[Array, dict[str, Array]]:
        (codes, cells), sizes = block.fields["label"]
        parsed = [_parsed(cell) for cell in as_text(cells).to_pylist()]
        if any(bad := [own is None for own in parsed]):
            wanted = listed(self.kind.columns.fields)
            raise block.error("label", np.array(bad), f"{{}} is not JSON with the fields {wanted}")
        flat = [mark for own in parsed for mark in own or ()]
        start = offsets(np.array([*(len(own or ()) for own in parsed), 0]))
        start, item = take_groups(start, codes % (len(parsed) + 1))
        marks = {
            name: numbers_in(_texts([m.get(name) for m in flat]))[item]
            for name in (*self.kind.numbers, *self.kind.checked_fields)
        }
        names = _texts([m.get(self.kind.class_column) for m in flat])
        marks["label"] = class_codes(names, self.classes, self.options)[item]
        return np.diff(start if sizes is None else start[offsets(sizes)]), marks

    def crowd(self, grouper: Grouper, rows: pa.Table) -> Crowd:
        answer: Array
        answers, row, answer = grouper.rows(pooled=self.in_rows)
        keys = [*self.kind.numbers, "label"]
        names = [name for name in (*keys, "confidence") if name in rows.column_names]
        lists = dict(
            zip(names, in_threads(take_lists, [rows[name] for name in names], row), strict=True)
        )
        answer = taken(answer, owners(lists["label"][0]))
        marks = {name: items for name, (_, items) in lists.items()}
        if not self.options.tidy:  # gold, truth or results
            keys += [name for name in marks if name not in keys]
        order, new = _sorted(answer, len(answers.worker), [marks[name] for name in keys])
        if self.in_rows:
            grouper.left_out.update(repeated=int((~new).sum()))
        order = order[new]
        sizes = np.bincount(answer[order], minlength=len(answers.worker))
        if sizes.max(initial=0) > MOST_MARKS:
            raise InputError(
                f"an answer has {counted(sizes.max(), self.kind.mark_noun)}, and the limit is {MOST_MARKS:,}"
            )
        values = Values({name: marks[name][order] for name in keys}, offsets(sizes))
        return grouper.crowd(self.kind.name, answers, values, len(self.classes))

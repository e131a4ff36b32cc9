"""A block of rows with codes of its own, and the survey that adds up over all blocks.

Whatever depends on the whole input, such as the kind or the classes, is decided from the survey alone.
So the size of the blocks, and where they are kept, cannot change a reading.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from .._base.errors import InputError, shown
from .._base.groups import code_counts, offsets, owners, take_items
from .._base.lazy import pa, pc
from .._base.strings import as_text
from .._base.types import Array, Floats, Mask, Offsets
from .._core.engine import in_threads
from .account import LocatedTable, Origin
from .cells import has_two_readings, numbers_in
from .columns import (
    BLANK,
    Coded,
    dictionary,
    encode,
    first_rows,
    is_list,
    is_text,
    one_chunk,
    positions,
    take_or_null,
    uncoded,
    unguarded,
)
from .inputs import Inputs
from .rows import Options, Rows

MAX_ROWS = 2**31 - 1  # the rows of a part are numbered in 32 bits
MOST_DISTINCT = 2**20  # past this many values, a survey keeps only a sample
_SAMPLED = 50  # blocks, and tasks in each, whose answers are compared
_SEARCHED_ROWS, _SAMPLED_ROWS = 2**20, 500  # of a block, for the answers to its first tasks
_THREADED_ROWS = 2**19  # more than a block of a file has: those are coded side by side
LENGTH = "@length"  # of the text that a row's spans were marked on
IMAGE_FIELDS = ("file_name", "width", "height", LENGTH)


class Cells(NamedTuple):
    """One field of a block. With `sizes`, each row is a list of so many of the items."""

    items: Coded
    sizes: Array | None = None

    def row_of(self, item: int) -> int:
        return item if self.sizes is None else int(owners(offsets(self.sizes))[item])


@dataclass(frozen=True)
class Distinct:
    """Values in order of first appearance, with their counts. Different types meet as text."""

    values: pa.Array
    counts: Array
    most: float = np.inf  # values, past which no more are taken in

    @classmethod
    def of(cls, coded: Coded, most: float = np.inf) -> Distinct:
        return cls(coded.values, code_counts(coded.codes, len(coded.values) + 1)[:-1], most)

    def __add__(self, other: Distinct) -> Distinct:
        if not len(self.values):
            return other
        if not len(other.values) or len(self.values) > self.most:
            return self
        codes, values = dictionary(joined_column([self.values, other.values]))
        return Distinct(values, np.bincount(codes, np.append(self.counts, other.counts)), self.most)


@dataclass
class Survey:
    """Of one block, or added up."""

    workers: Distinct
    cells: dict[str, Distinct]  # by field, from the blocks with one value in a row
    items: dict[str, Distinct]  # by field, from those with lists
    n_rows: list[int]  # by block
    task_types: set[pa.DataType] = field(default_factory=set)
    shapes: dict[tuple[str, ...], str] = field(default_factory=dict)  # fields: a file with them
    extras: set[str] = field(default_factory=set)  # text, and the names of `Block.numbers`
    kinds: set[str] = field(default_factory=set)  # that the layouts are sure of
    all_text: bool = False  # these two as in `Rows`, of any block
    lists_every_vote: bool = False
    sure_lists: bool = False  # whether even lists of one label are sets
    list_errors: list[InputError] = field(
        default_factory=list
    )  # to raise if a list must be one value
    gold: list[LocatedTable] = field(default_factory=list)
    images: list[LocatedTable] = field(default_factory=list)
    classes: list[str] = field(default_factory=list)
    formats: list[str] = field(default_factory=list)
    columns: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    left_out: Counter[str] = field(default_factory=Counter)
    # (task, label) of the rows on each block's first tasks
    first_answers: list[tuple[pa.Array, pa.ChunkedArray]] = field(default_factory=list)
    n_bytes: int = 0  # that long answers need, beyond a plain row's
    inputs: Inputs = field(default_factory=Inputs)
    has_stamps: bool = False
    votes: dict[str, Distinct] = field(default_factory=dict)  # the field vote, by file

    def __add__(self, other: Survey) -> Survey:
        return Survey(
            self.workers + other.workers,
            _added(self.cells, other.cells),
            _added(self.items, other.items),
            self.n_rows + other.n_rows,
            self.task_types | other.task_types,
            other.shapes | self.shapes,
            self.extras | other.extras,
            self.kinds | other.kinds,
            self.all_text or other.all_text,
            self.lists_every_vote or other.lists_every_vote,
            self.sure_lists or other.sure_lists,
            self.list_errors or other.list_errors,
            self.gold + other.gold,
            self.images + other.images,
            _once(self.classes, other.classes),
            _once(self.formats, other.formats),
            _once(self.columns, other.columns),
            _once(self.notes, other.notes),
            self.left_out + other.left_out,
            (self.first_answers + other.first_answers)[:_SAMPLED],
            self.n_bytes + other.n_bytes,
            self.inputs + other.inputs,
            self.has_stamps or other.has_stamps,
            _added(self.votes, other.votes),
        )

    def values(self, name: str) -> Distinct:
        """Of a field, in lists or not."""
        nothing = Distinct(pa.array([], pa.string()), np.zeros(0, np.int64))
        return self.cells.get(name, nothing) + self.items.get(name, nothing)


class Block(NamedTuple):
    origin: Origin
    task: Coded  # after a file's first block, its values may repeat
    worker: Coded
    fields: dict[str, Cells]
    numbers: dict[str, Floats]  # by row: seconds, time and `Rows.numbers`
    text: pa.Array | None  # by task
    survey: Survey
    stamps: dict[str, pa.ChunkedArray]  # as in `Rows`

    def error(self, name: str, bad: Mask, cause: str) -> InputError:
        """At the first row that has one of a field's `bad` values."""
        cells = self.fields[name]
        item = int(np.append(bad, False)[cells.items.codes].argmax())
        value = cells.items.values[cells.items.codes[item]].as_py()
        return self.origin.error(cause.format(repr(value)[:60]), cells.row_of(item))


def block_of(rows: Rows, options: Options) -> Block:
    if options.missing:
        rows = _without_missing(rows, options.missing)
    lists = {name: column for name, column in rows.fields.items() if is_list(column)}
    columns = {"task": rows.task, "worker": rows.worker, **rows.fields}
    columns |= {name: pc.list_flatten(column) for name, column in lists.items()}
    if max(map(len, columns.values())) > MAX_ROWS:
        raise rows.origin.error(f"more than {MAX_ROWS:,} rows or ticks, which is the limit")
    coded = dict(zip(columns, _encoded(columns, rows), strict=True))
    task, worker = coded.pop("task"), coded.pop("worker")
    sizes = {name: pc.list_value_length(lists[name]).fill_null(0).to_numpy() for name in lists}
    if task.codes.min(initial=0) == BLANK:  # a row with no task and no answer holds only a remark
        filled = (
            sizes[name] > 0 if name in lists else coded[name].codes != BLANK for name in coded
        )
        if not (kept := np.any([task.codes != BLANK, *filled], axis=0)).all():
            left_out = rows.left_out + Counter(blank=int((~kept).sum()))
            return block_of(replace(rows.take(np.flatnonzero(kept)), left_out=left_out), options)
    for role, ids in (("task", task), ("worker", worker)):
        if ids.codes.min(initial=0) == BLANK:
            raise rows.origin.error(f"the {role} is blank", ids.codes.argmin())
    numbers = rows.numbers | ({} if rows.time is None else {"time": rows.time})
    if "seconds" in rows.extras and (seconds := _seconds(rows.extras["seconds"])) is not None:
        numbers["seconds"] = seconds
    text = rows.extras.get("text")
    if text is not None:
        nested = pa.types.is_nested(text.type)
        text = None if nested else as_text(text.take(first_rows(task.codes))).combine_chunks()

    distinct = {name: Distinct.of(items, MOST_DISTINCT) for name, items in coded.items()}
    survey = Survey(
        Distinct.of(worker),
        {name: found for name, found in distinct.items() if name not in lists},
        {name: distinct[name] for name in lists},
        [len(task.codes)],
        extras={*numbers} if text is None else {*numbers, "text"},
        classes=rows.classes,
        formats=[rows.format],
        columns=[rows.columns],
        notes=rows.notes,
        left_out=+rows.left_out,
        inputs=rows.inputs,
        has_stamps=bool(rows.stamps),
    )
    if len(task.codes):
        survey.task_types = {task.values.type}
        survey.shapes = {tuple(rows.fields): rows.origin.name}
        survey.votes = {rows.origin.name: distinct["vote"]} if "vote" in distinct else {}
        survey.kinds = {rows.kind} if rows.kind else set()
        survey.all_text, survey.sure_lists = rows.all_text, bool(lists) and not rows.may_be_single
        survey.lists_every_vote = rows.lists_every_vote
        survey.list_errors = [
            rows.origin.error("cannot be read as one value: this answer has several", n.argmax())
            for n in (size > 1 for size in sizes.values())
            if n.any()
        ]
        if "label" in rows.fields and options.kind is None and not _has_one_row_each(task, rows):
            row = np.flatnonzero(task.codes[:_SEARCHED_ROWS] < _SAMPLED)[:_SAMPLED_ROWS]
            survey.first_answers = [(task.values.take(task.codes[row]), _rows_of(rows, row))]
        if "gold" in rows.extras and not options.ignore_gold:
            survey.gold = _gold(rows, task, options.missing)
        if image := {name: rows.extras[name] for name in IMAGE_FIELDS if name in rows.extras}:
            survey.images = [LocatedTable(rows.origin, pa.table({"task": rows.task, **image}))]
    fields = {name: Cells(items, sizes.get(name)) for name, items in coded.items()}
    return Block(rows.origin, task, worker, fields, numbers, text, survey, rows.stamps)


def _has_one_row_each(task: Coded, rows: Rows) -> bool:
    return rows.is_later and len(task.values) == len(task.codes)


def joined_column(parts: list[pa.Array]) -> pa.ChunkedArray:
    """Different types meet as text, or as lists of text."""
    if len({part.type for part in parts}) > 1:
        parts = list(map(_text_lists if any(map(is_list, parts)) else as_text, parts))
    return pa.chunked_array(parts)


def lengths_of(texts: pa.ChunkedArray) -> pa.ChunkedArray:
    """For `LENGTH`. Null where there is no text."""
    sizes = pc.utf8_length(pc.utf8_rtrim_whitespace(as_text(texts)))
    return pc.if_else(pc.equal(sizes, 0), None, sizes)


def as_lists(sizes: Array, values: pa.Array | Array) -> pa.Array:
    return pa.LargeListArray.from_arrays(offsets(sizes), values)


def take_lists(lists: pa.ChunkedArray, rows: Array) -> tuple[Offsets, Array]:
    """(start, items) of some rows of a column that `as_lists` made."""
    lists = one_chunk(lists)
    start, (items,) = take_items(lists.offsets.to_numpy(), rows, [lists.values.to_numpy(False)])
    return start, items


def is_among(values: pa.Array, words: Iterable[str]) -> Mask:
    """Whatever their case and spaces."""
    return positions(values, pa.array(list(words), pa.string()), loosely=True) != BLANK


def _rows_of(rows: Rows, row: Array) -> pa.ChunkedArray:
    """A few labels, in rising order. `take` on the whole column would first join its chunks."""
    chunks = rows.fields["label"].chunks
    start = offsets(np.array([len(chunk) for chunk in chunks]))
    own = np.searchsorted(start, row, "right") - 1
    taken = [chunks[k].take(row[own == k] - start[k]) for k in np.unique(own)]
    if pa.types.is_dictionary(rows.fields["label"].type):
        taken = [chunk.dictionary_decode() for chunk in taken]
    return pa.chunked_array(taken or [pa.nulls(0)])


def _encoded(columns: Mapping[str, pa.ChunkedArray], rows: Rows) -> list[Coded]:
    def coded(role: str) -> Coded:
        if role == "task" and rows.is_later and (found := uncoded(columns[role])):
            return found
        found = encode(columns[role], f"{rows.origin.name}: the {role} column")
        if rows.all_text and (bare := unguarded(found.values)) is not found.values:
            return found.renamed(bare)
        return found

    if len(rows.task) < _THREADED_ROWS:
        return list(map(coded, columns))
    return in_threads(coded, columns)


def _without_missing(rows: Rows, markers: tuple[str, ...]) -> Rows:
    """A row that holds nothing but such markers is no answer, and not even an empty one."""
    if (column := rows.fields.get("label")) is None:
        return rows
    codes, values = encode(pc.list_flatten(column) if is_list(column) else column, "label")
    marked = np.append(is_among(values, markers), False)[codes]
    if is_list(column):
        sizes = pc.list_value_length(column).fill_null(0).to_numpy()
        n_marked = np.bincount(owners(offsets(sizes))[marked], minlength=len(sizes))
        if len(rows.fields) == 1:
            rest = pc.list_flatten(column).filter(~marked).combine_chunks()
            rest = pa.chunked_array([as_lists(sizes - n_marked, rest)])
            rows = replace(rows, fields={"label": rest})
        marked = (n_marked > 0) & (n_marked == sizes)
    rows = rows.take(np.flatnonzero(~marked))
    return replace(rows, left_out=rows.left_out + Counter(missing=int(marked.sum())))


def _seconds(column: pa.ChunkedArray) -> Floats | None:
    """NaN for what is no length of time. None if that is every row."""
    if pa.types.is_duration(column.type):
        seconds = column.to_numpy() / np.timedelta64(1, "s")
    elif pa.types.is_floating(column.type) or pa.types.is_integer(column.type):
        seconds = numbers_in(column)
    elif is_text(column):
        codes, values = dictionary(column)
        numbers = np.where(has_two_readings(values), np.nan, numbers_in(values, "decimal"))
        seconds = np.append(numbers, np.nan)[codes]
    else:
        return None
    seconds = np.where((seconds >= 0) & (seconds < np.inf), seconds, np.nan)
    return None if np.isnan(seconds).all() else seconds


def _gold(rows: Rows, task: Coded, missing: tuple[str, ...]) -> list[LocatedTable]:
    """task and label of the rows that came with gold, each pair once."""
    gold = rows.extras["gold"]
    if is_list(gold):
        row = np.flatnonzero(pc.list_value_length(gold).fill_null(0).to_numpy())
    else:
        codes, values = encode(gold, f"{rows.origin.name}: the gold column")
        row = np.flatnonzero(np.append(~is_among(values, missing), False)[codes])
        pair = task.codes[row].astype(np.int64) * len(values) + codes[row]
        row = row[np.sort(np.unique(pair, return_index=True)[1])]
    label = gold.take(row)
    if pa.types.is_dictionary(label.type):
        label = label.cast(label.type.value_type)
    table = pa.table({"task": task.values.take(task.codes[row]), "label": label})
    return [LocatedTable(rows.origin.take(row), table)] if len(row) else []


def _text_lists(values: pa.Array) -> pa.Array:
    if is_list(values):
        return values.cast(pa.large_list(pa.large_string()))
    return pa.LargeListArray.from_arrays(
        np.arange(len(values) + 1), as_text(values), mask=pc.is_null(values)
    )


def _added(ours: dict[str, Distinct], theirs: dict[str, Distinct]) -> dict[str, Distinct]:
    return ours | {name: ours[name] + new if name in ours else new for name, new in theirs.items()}


def _once(ours: list[str], theirs: list[str]) -> list[str]:
    return list(dict.fromkeys([*ours, *theirs]))


# What an export says of each task's image: its file's name, width and height.


def images_by_task(parts: list[LocatedTable], ids: pa.Array) -> pa.Table | None:
    """A row for each of the ids. The parts have one for each answer, with nulls for what it omits."""
    table = pa.concat_tables([part.table for part in parts], promote_options="default")
    task, columns = positions(table["task"].combine_chunks(), ids), {}
    for name in IMAGE_FIELDS:
        if name not in table.column_names:
            continue
        rows = np.flatnonzero(table[name].is_valid().to_numpy() & (task != BLANK))
        known, place = np.unique(task[rows], return_index=True)
        first = np.full(len(ids), BLANK)
        first[known] = rows[place]
        columns[name] = take_or_null(table[name], first)
        if name != "file_name":
            sides = table[name].fill_null(0).to_numpy()
            if len(odd := rows[sides[rows] != sides[first[task[rows]]]]):
                raise _misfit(parts, table, odd[0], first[task[odd[0]]])
    columns.pop(LENGTH, None)
    return pa.table(columns) if columns else None


def _misfit(parts: list[LocatedTable], table: pa.Table, row: int, first: int) -> InputError:
    start = offsets(np.array([len(part.table) for part in parts]))
    ours, theirs = table.take([row, first]).to_pylist()
    here, there = np.searchsorted(start, [row, first], "right") - 1
    noun, size = (
        ("text", "{@length} characters")
        if LENGTH in ours
        else ("image", "{width} by {height} pixels")
    )
    return parts[here].origin.error(
        f"the {noun} of task {shown(ours['task'])} is {size.format_map(ours)} here, but"
        f" {size.format_map(theirs)} in another answer, in"
        f" {parts[there].origin.file_of(first - start[there])}. Is it the same {noun}?",
        row - start[here],
    )

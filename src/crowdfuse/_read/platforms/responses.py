"""What a platform's reader hands over: a row for each worker's work on a task, with all its questions."""

from __future__ import annotations

import json
import re
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np

from ..._base.errors import InputError, listed
from ..._base.lazy import pa, pc
from ..._base.types import Array, Codes, Floats, Mask
from ..._data.account import Origin
from ..._data.blocks import as_lists
from ..._data.cells import as_word
from ..._data.columns import BLANK, dictionary
from ..._data.inputs import JSON, ORIGINAL, POST, Control, Inputs, original_ids, text_column
from ..._data.names import TEXT
from ..._data.rows import Options
from ..._files.objects import Objects, as_objects, distinct, objects_in, texts
from ..._files.table import Table, repeated
from ..._kinds import COLUMNS
from ..tables import Content
from .values import DRAWN, POINTS, SPANS, UTF16, Cell

Record = Mapping[str, Any]
Boxes = dict[str, tuple[str, str]]  # a column's question and option
Fields = dict[str, "pa.ChunkedArray"]  # as in `Rows`
_PREFIXES = ("answer.", "input.", "output:", "input:", "data.")
_NAMES_FILE = re.compile(r"(?i)im(age|g)|ur[il]|file|path|photo|pic|ocr")  # an input field
# Without a signature, or what Label Studio puts before the name of a file that it serves.
_IMAGE_FILE = (
    r"(?i)^(?:(?:https?://[^/]+)?/data/local-files/\?d=)?"
    r"(?P<name>[^\n?]+\.(?:jpe?g|png|gif|bmp|webp|tiff?))(?:\?\S*)?$"
)


class Column(NamedTuple):
    """One question's answers. BLANK is a row without an entry for it."""

    codes: Codes
    cells: list[Cell]

    def where(self, test: Callable[[Cell], object]) -> Mask:
        """The rows that have a cell which passes the test."""
        return np.array([*(bool(test(cell)) for cell in self.cells), False])[self.codes]


class Shown(NamedTuple):
    name: str  # of the input
    cells: pa.ChunkedArray


@dataclass
class Responses:
    origin: Origin
    task: pa.ChunkedArray
    worker: pa.ChunkedArray
    answers: dict[str, Column]
    dropped: pa.ChunkedArray  # why a row does not count, or else ""
    gold: dict[str, Column] = field(default_factory=dict)
    text: pa.ChunkedArray | None = None
    time: Floats | None = None  # of submission
    seconds: Floats | None = None
    only: pa.ChunkedArray | None = None  # the one question that a row is about, or else ""
    item: pa.ChunkedArray | None = None  # another name for the task, where its id may not serve
    boxes: Boxes = field(default_factory=dict)
    slots: dict[str, tuple[Any, Any]] = field(default_factory=dict)  # task and text, by number
    shown: dict[str, Shown] = field(default_factory=dict)  # inputs that a kind needs
    inputs: dict[str, pa.ChunkedArray] = field(default_factory=dict)  # that spans may be marked on
    image: dict[str, pa.ChunkedArray] = field(default_factory=dict)  # file_name, width, height
    asked: set[str] = field(default_factory=set)  # surely questions, and not the task's own fields
    all_asked: bool = False  # whether no other field can be a question
    ids: tuple[str, str] = ("", "")  # what names the task and the worker
    platform: str = ""
    owner: str | None = None
    notes: list[str] = field(default_factory=list)
    left_out: Counter[str] = field(default_factory=Counter)
    kept: dict[str, pa.ChunkedArray] = field(default_factory=dict)  # the inputs that --keep names
    offered: list[str] = field(default_factory=list)  # the names of all inputs
    is_settled: bool = False  # by the platform's steps
    reposted: Mask | None = None
    aliases: dict[str, str] = field(default_factory=dict)  # workers' other names
    controls: dict[tuple[str, str], Control] = field(default_factory=dict)  # by question and kind
    places: pa.ChunkedArray | None = (
        None  # the platform's ids of tasks that the user named otherwise
    )

    def noted(self, *notes: str, **changes: Any) -> Responses:
        """With these changes, and the notes that tell the user of them."""
        return replace(self, notes=[*self.notes, *notes], **changes)


class Keys(NamedTuple):
    """The first rows of each file, for comparing files with each other.

    The columns are owner, task, item, worker, question, and a mark that is equal for two copies of a row.
    """

    parts: list[pa.Table]

    @property
    def n_rows(self) -> int:
        return sum(map(len, self.parts))

    def column(self, *names: str) -> pa.ChunkedArray:
        whole = pa.concat_tables(self.parts)
        return joined([whole[name] for name in names], "\0")

    def n(self, *names: str) -> int:
        """The number of distinct rows of these columns."""
        return len(dictionary(self.column(*names)).values) if self.n_rows else 0


class Part(NamedTuple):
    """Those of a question's shapes that are aggregated together."""

    question: str
    kind: str
    frame: str = ""


@dataclass
class Outline:
    """What one platform's responses hold. It adds up over blocks and files."""

    kinds: dict[
        str, Counter[str]
    ]  # each question's answers that count, by kind; "" is an empty one
    labels: dict[str, set[str]]  # a few of each question's
    dropped: Counter[str]
    varying: set[str]  # fields that differ within a task, or have gold
    asked: set[str]
    exclusive: set[str]  # questions that have rows of their own
    boxes: Boxes
    slots: set[str]
    keys: Keys
    parts: set[Part] = field(default_factory=set)
    aliases: set[tuple[str, str]] = field(default_factory=set)
    n_unique: Counter[str] = field(
        default_factory=Counter
    )  # each question's answers that no other equals
    n_rows: int = 0  # that count
    n_later: int = 0  # of those, that `varying` compared with an earlier row of their task
    all_asked: bool = False
    is_settled: bool = False


Change = Callable[[Responses], Responses]
Step = Callable[[Outline, Options], Change | None]  # decides over all files, and changes each block


@dataclass(frozen=True)
class Platform:
    name: str
    title: str
    recognises: Callable[[Table, bool], bool]  # the first rows, and whether there are other files
    read: Callable[[Table, Options], Responses]
    steps: tuple[Step, ...] = ()
    absent_is_blank: bool = True  # whether a question without an entry was seen and left empty
    mixes_inputs: bool = False  # whether `answers` also holds the task's fields
    hides_questions: bool = False  # whether one on which all agree looks like such a field
    work: str = ""  # a pattern of the record's fields that hold the workers' work, not the task
    open_fields: bool = False  # whether a project can add more such fields
    keeps_first: bool = False
    names_workers: bool = True  # or else each file is one
    takes_worker_col: bool = False
    units: tuple[str, ...] = (POINTS, UTF16)  # what offsets may count, the likeliest first
    preferred_question: str | None = None  # read unasked, where it is one of several
    spell: Callable[[str], str] = str  # gives the platform's own name for a table's column
    # Where a file holds one task's work: how many folders up lies the one whose files are read together.
    file_depth: Callable[[Table], int] = lambda table: 0

    def table(self, content: Content, n_rows: int | None = None) -> Table:
        """A column keeps its name if another has the new one, as an input `ID` beside `id` does."""
        if not isinstance(content, Table):
            return objects_in(content, n_rows)
        taken, names = set(content.names), []
        for name in content.names:
            new = self.spell(name.strip())
            names.append(name if new in taken else new)
            taken.add(new)
        return replace(content, names=names)

    def responses(self, content: Content, options: Options) -> Responses:
        table = self.table(content)
        try:
            found = self.read(table, options)
        except Unusable as error:
            raise error.origin.error(
                f"not a usable {self.title} record: {error.cause}", error.row
            ) from None
        nameless = pc.and_(
            pc.equal(found.dropped, ""), pc.equal(pc.utf8_trim_whitespace(found.worker), "")
        )
        return replace(
            found,
            dropped=where(nameless, "without a worker", found.dropped),
            platform=self.name,
            owner=content.owner,
            notes=content.notes + found.notes,
            left_out=table.left_out + found.left_out,
        )


def spelling(*names: str) -> Callable[[str], str]:
    """Gives one of these for a name that differs in case or spacing, and any other name back."""

    def key(name: str) -> str:
        """A leading underscore counts, as it is all that tells Appen's `_unit_id` from anyone's."""
        return "_" * name.startswith("_") + re.sub(r"[\s_-]+", "", name).casefold()

    known = {key(name): name for name in names}
    return lambda name: known.get(key(name), name)


def has(*names: str) -> Callable[[Table, bool], bool]:
    return lambda table, several: set(names) <= set(table.names)


@dataclass
class Unusable(Exception):
    """A record that a reader cannot take apart."""

    origin: Origin
    cause: Any
    row: Any


# Columns.


def ids(table: Table, name: str, needed: Any = None) -> pa.ChunkedArray:
    """A column of names, which each JSON record has, or each that is `needed`."""
    if table.n_rows and not table.matching([name]) and needed is None:
        raise Unusable(table.origin, f"it has no {name!r}", 0)
    column = texts(table, name)
    if isinstance(table, Objects) and name in table.names:
        lacking = table.column_at(table.names.index(name)).is_null().to_numpy()
        if (lacking := lacking if needed is None else lacking & needed).any():
            raise Unusable(table.origin, f"it has no {name!r}", lacking.argmax())
        values = table.json_at(table.names.index(name))
        if (
            nested := pc.or_(*(pc.starts_with(values, own) for own in "[{")).fill_null(False)
        ).true_count:
            cause = "a list or object stands where one value should"
            raise Unusable(table.origin, cause, pc.index(nested, True).as_py())
    return column


def where(mask: Any, value: str, otherwise: Any = "") -> pa.ChunkedArray:
    if isinstance(otherwise, str):
        mask = mask if isinstance(mask, np.ndarray) else mask.to_numpy()
        return repeated([otherwise, value], mask).cast(pa.large_string())
    return pc.if_else(mask, pa.scalar(value, pa.large_string()), otherwise)


def parsed(
    origin: Origin, cells: pa.ChunkedArray, parse: Callable[[str], Any]
) -> tuple[Codes, list[Any]]:
    """Each distinct cell is parsed once."""
    if not len(cells):
        return np.zeros(0, np.int32), []
    codes, values = dictionary(cells)
    return codes, _each(origin, codes, values.to_pylist(), parse)


def forms_in(
    table: Table, names: Sequence[str], parse: Callable[[Record], Any]
) -> tuple[Codes, list[Any]]:
    """Each distinct row of these fields is parsed once, as a record."""
    codes, records = distinct(table, names)
    return codes, _each(table.origin, codes, records, parse)


def lists_of(code: Codes, start: Array) -> tuple[Codes, list[list[int]]]:
    """(each group's code, the distinct groups), where group i is code[start[i]:start[i + 1]]"""
    if len(start) < 2:
        return np.zeros(0, np.int32), []
    buffers = [None, pa.py_buffer(4 * start), pa.py_buffer(code.astype(np.int32))]
    coded = pa.Array.from_buffers(pa.large_binary(), len(start) - 1, buffers).dictionary_encode()
    return coded.indices.to_numpy(), [
        memoryview(own).cast("i").tolist() for own in coded.dictionary.to_pylist()
    ]


def _each(
    origin: Origin, codes: Codes, values: list[Any], parse: Callable[[Any], Any]
) -> list[Any]:
    """A value's shape can be anything, so whatever fails in taking it apart is its fault."""
    found: list[Any] = []
    try:
        found.extend(map(parse, values))  # which keeps those before a faulty one
    except InputError:
        raise
    except (LookupError, TypeError, ValueError, AttributeError, RecursionError) as error:
        cause = f"it has no {error}" if isinstance(error, KeyError) else error
        raise Unusable(origin, cause, np.argmax(codes == len(found))) from None
    return found


def columns_of(codes: Codes, forms: Sequence[Mapping[str, Cell]]) -> dict[str, Column]:
    """A column for each question, where row i has the answers forms[codes[i]]."""
    places: dict[str, dict[Cell, list[int]]] = {}
    for i, form in enumerate(forms):
        for question, cell in form.items():
            places.setdefault(question, {}).setdefault(cell, []).append(i)
    columns = {}
    for question, cells in places.items():
        code = np.full(len(forms), BLANK, np.int32)
        for k, own in enumerate(cells.values()):
            code[own] = k
        columns[as_word(question)] = Column(code[codes], list(cells))
    return columns


def prefixed(table: Table, prefix: str) -> dict[str, int]:
    """The columns whose names start with `prefix`, in any case, without it."""
    return {
        name[len(prefix) :]: i
        for i, name in enumerate(table.names)
        if name.lower().startswith(prefix)
    }


def gold_in(answers: Mapping[str, Column], is_gold: Mask) -> dict[str, Column]:
    own = answers.items() if is_gold.any() else ()
    return {
        question: Column(np.where(is_gold, codes, BLANK), cells) for question, (codes, cells) in own
    }


def as_gold(marks: Fields, is_gold: Mask) -> pa.ChunkedArray:
    """Each of these rows' marks as the one cell that a table of gold would hold."""
    rows = pa.table(marks).filter(is_gold).to_pylist()
    if len(marks) == 1:  # masks are such cells already
        cells = [row["label"][0] for row in rows]
    else:
        cells = [
            json.dumps(
                [dict(zip(row, own, strict=True)) for own in zip(*row.values(), strict=True)]
            )
            for row in rows
        ]
    return pa.chunked_array([as_lists(is_gold, text_column(cells).chunk(0))])


# The tasks' own fields.


def fields_of(table: Table, columns: Mapping[str, int]) -> Table:
    places = list(columns.values())
    return Table(table.origin, list(columns), lambda i: table.column_at(places[i]), table.n_rows)


def identified(
    inputs: Table, task: pa.ChunkedArray, options: Options
) -> tuple[pa.ChunkedArray, Any]:
    """(the tasks' ids, which the user may take from their own fields; their text, if they have any)"""
    named = (i for name in TEXT for i in inputs.matching([name]))
    text = next((texts(inputs, i) for i in named if not inputs.is_nested(i)), None)
    for name in options.task_col:
        if inputs.n_rows and not inputs.matching([bare(name)]):
            raise inputs.origin.error(
                f"no task field {name!r}. The fields are {listed(inputs.names)}"
            )
    task = joined([texts(inputs, bare(name)) for name in options.task_col] or [task])
    if ORIGINAL in inputs.names:
        task = original_ids(texts(inputs, ORIGINAL), task, bool(options.task_col))
    return task, text


def with_inputs(found: Responses, inputs: Table, options: Options, *own: str) -> Responses:
    """With what the tasks' fields give: ids, text, and what else is asked for. `own` are not inputs."""
    task, text = identified(inputs, found.task, options)
    kinds = {cell.kind for column in found.answers.values() for cell in column.cells}
    found = replace(found, task=task, text=text, item=None if options.task_col else found.item)
    if options.keep:
        found.offered = [name for name in inputs.names if name not in (ORIGINAL, *own)]
        chosen = Inputs(options.keep).chosen(found.offered)
        found.kept = {name: texts(inputs, inputs.names.index(name)) for name in chosen} | {
            POST: task
        }
        if isinstance(inputs, Objects):  # a platform may need numbers back as they were
            found.kept[JSON] = as_objects(inputs, chosen)
    if ORIGINAL in inputs.names:
        found.reposted = pc.not_equal(texts(inputs, ORIGINAL), "").to_numpy()
    if SPANS in kinds:
        found.inputs = {
            name: texts(inputs, i) for i, name in enumerate(inputs.names) if name not in own
        }
    if DRAWN in kinds:
        found.image = _image_names(inputs)
    if options.kind and not COLUMNS[options.kind].has_task_column:
        found.shown = _shown_inputs(inputs, options.kind, options)
    return found


def _image_names(inputs: Table) -> dict[str, pa.ChunkedArray]:
    """The first of the task's fields that names image files."""
    for i in (i for i, name in enumerate(inputs.names) if _NAMES_FILE.search(name)):
        names = pc.struct_field(pc.extract_regex(texts(inputs, i), _IMAGE_FILE), 0)
        if names.null_count < len(names):
            return {"file_name": names.cast(pa.large_string())}
    return {}


def _shown_inputs(inputs: Table, kind: str, options: Options) -> dict[str, Shown]:
    """The task's inputs that are fields of the user's kind, such as the two items of a comparison."""
    columns = {}
    for name, others in COLUMNS[kind].fields.items():
        if name != "label" and inputs.names:
            if (index := inputs.find(name, (name, *others), options.column_of(name))) is None:
                advice = f". Name it with --{name}-col"
                raise inputs.missing(f"input field for the {name} item", advice)
            columns[name] = Shown(inputs.names[index], inputs.column_at(index))
    return columns


def joined(columns: list[Any], mark: str = "/") -> pa.ChunkedArray:
    parts = [
        pa.scalar(part, pa.large_string()) if isinstance(part, str) else part
        for part in (*columns, mark)
    ]
    return columns[0] if len(columns) == 1 else pc.binary_join_element_wise(*parts)


def bare(name: str) -> str:
    return next(
        (name[len(prefix) :] for prefix in _PREFIXES if name.lower().startswith(prefix)), name
    )

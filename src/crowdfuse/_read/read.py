"""`read`: whatever holds answers, as `Answers`."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import nullcontext
from dataclasses import replace
from functools import partial
from typing import Any, Literal, Unpack, overload

import numpy as np

from .._base.errors import InputError, needing, recording, shown, unknown
from .._base.memory import collector_paused
from .._base.params import check
from .._base.progress import stage
from .._core.engine import default_threads
from .._data.answers import AnyAnswers, PartitionedAnswers, Unticked
from .._data.columns import as_column
from .._data.naming import as_names
from .._data.questions import Questions
from .._data.rows import ROW, Options
from .._files.provenance import noting_sources
from .._files.sources import is_file, is_stream, name_of_all
from .._files.table import Table
from .._kinds import COLUMNS
from .arrays import Answers
from .assemble import LEAST_ROWS, ROW_BYTES, MemoryBudget
from .keywords import CellOptions, Names, PlaceOptions, ReadOptions, Several
from .plan import LAYOUTS, refuse_unused
from .questions import Job, answers_of, asks_several, names_one, questions_of
from .reader import FORMATS, File, Reader, Reading, file_of, opened
from .tables import PieceSize, frame_pieces, is_arrow_stream, load_table, stream_pieces

_DEFAULT_MEMORY = 2 * 10**9
_OF_WORKER = 0.5  # of a Dask worker's memory, which starts to spill at 0.7 of it
_UNITS = {"": 0, "k": 1, "m": 2, "g": 3, "t": 4}
_SEPARATORS = {"tab": "\t", "\\t": "\t", "space": " "}


@overload
def read(
    source: Any,
    *,
    question: Several,
    question_col: str | None = ...,
    label_sep: str = ...,
    **options: Unpack[PlaceOptions],
) -> Questions: ...
@overload
def read(
    source: Any, *, question_col: str, label_sep: str = ..., **options: Unpack[PlaceOptions]
) -> Questions: ...
@overload
def read(
    source: Any,
    *,
    question: str | None = ...,
    question_col: str | None = ...,
    label_sep: str = ...,
    **options: Unpack[CellOptions],
) -> Answers: ...
@overload
def read(source: Any, **options: Unpack[ReadOptions]) -> AnyAnswers: ...
def read(
    source: Any,
    *,
    format: str | None = None,
    task_col: Names = None,
    worker_col: str | None = None,
    label_col: str | None = None,
    question: Names = None,
    multi_label: bool | None = None,
    label_sep: str = "|",
    unticked: Unticked | None = None,
    classes: Any = None,
    exact_labels: bool = False,
    ignore_gold: bool = False,
    ignore_text: bool = False,
    sheet: str | None = None,
    encoding: str | None = None,
    memory: str | int | None = None,
    scheduler: Any = None,
    kind: str | None = None,
    worker_cols: Names = None,
    missing: Any = None,
    map: Any = None,
    repeats: Literal["first", "last", "pool"] | None = None,
    separator: str | None = None,
    exclude_workers: Any = None,
    proba_cols: Names = None,
    confidence_col: str | None = None,
    left_col: str | None = None,
    right_col: str | None = None,
    keep: Names = None,
    question_col: str | None = None,
    answer_cols: Names = None,
    vote_col: str | None = None,
    header: int | None = None,
) -> AnyAnswers | Questions:
    """Read answers from files or a table. The layout is recognised from the content.

    Args:
        source: a path, an s3:// or gs:// address, an open file or a list of them; a pandas, Polars or
            Arrow table, or an Arrow stream; a dict of columns; a tuple of task, worker and label
            arrays; or a list of per-worker matrices.
        format: the layout or platform, where it is not recognised.
        task_col, worker_col, label_col: column names. In a platform's export, `task_col` is the input
            field that identifies a task, across files too. A list of columns names a task together.
            "@file" and "@folder" are parts of a file's path.
        question: which one to read, where an export has several. "all" or a list reads several; a
            name in the list may give its kind, as in "age=number".
        question_col: the column that says which question each row answers.
        multi_label: whether an answer is a set of labels. By default the data decides.
        label_sep: what separates the labels in one cell.
        unticked: what a label left unticked means: "no" or "unknown". In tables it is "no" by
            default, except for a worker who votes no explicitly.
        classes: every label, in the order wanted. By default, those that occur, sorted.
        exact_labels: keep labels and ids exactly as typed, even if they differ only by case or
            surrounding spaces, or look like free text.
        ignore_gold: do not use gold that comes with the answers.
        ignore_text: do not fit to the tasks' text, wherever it comes from. The queue still shows it.
        sheet, encoding: of a workbook, and of text that is not UTF-8, UTF-16 or Windows-1252.
        memory: such as "2GB": keep the answers in scratch files, and work on them in about this much
            memory.
        scheduler: the address of a Dask cluster, or a client, whose workers keep them instead. A Dask
            frame stays on the current client's cluster.
        kind: of the answers, such as "label" or "number", where the data leaves a doubt.
        worker_cols: the workers' columns of a wide table. `*` is a wildcard.
        answer_cols: the columns of labels to tick, of counts, or of a survey's tasks.
        vote_col: the column that says whether each row's label applies.
        header: the line of the columns' names, or 0 if there is none.
        missing: cells that mean "no answer", such as "NA" or [-1, "unsure"].
        map: new names for labels, as a dict or a table with the columns from and to.
        repeats: which of a worker's answers to a task counts. By default the last, or for Zooniverse
            the first. "pool" takes them as samples, whose shares are the worker's probabilities.
        separator: of a CSV file's cells, where it is not recognised.
        exclude_workers: whose answers are left out. `*` is a wildcard.
        proba_cols: a column for each class, with probabilities or their logarithms.
        confidence_col: the probability of each row's label.
        left_col, right_col: the columns of the two items of a comparison, or an export's input fields.
        keep: input columns to carry into the labels and the queue, also from the `tasks` of a fit.
            `*` is a wildcard.

    Returns:
        `Answers`. With `memory`, `scheduler` or a Dask frame, a handle that has their counts and
        `account`, and that `aggregate` and `agreement` take. For several questions, `Questions`.

    Raises:
        InputError: with the file, the line and the cause.
    """
    given = {name: value for name, value in locals().items() if name != "source"}
    return _read(source, given, is_several(source, given))


def is_several(source: Any, given: Mapping[str, Any]) -> bool:
    if names_one(given) and is_large(source, given.get("memory"), given.get("scheduler")):
        return False
    return isinstance(source, Questions) or asks_several(given)


def read_questions(source: Any, given: Mapping[str, Any], **private: Any) -> Questions | Answers:
    """`read`, where `is_several`. Where no question is named, one that stands out gives `Answers`."""
    return _read(source, given, True, **private)


def read_with(
    source: Any, given: Mapping[str, Any], kinds: tuple[str, ...] = (), **private: Any
) -> AnyAnswers:
    """`read`, with its options as a dict. Cells are read as one of `kinds` if they can be.

    `private` has more fields of `Options`.
    """
    if is_several(source, given) and not names_one(given):
        raise InputError("this takes one question at a time: give one --question")
    return _read(source, given, False, kinds=kinds, **private)


def _filled(source: Any, given: Mapping[str, Any]) -> dict[str, Any]:
    """The options that were given, checked."""
    given = {name: value for name, value in given.items() if not _is_unset(value)}
    is_read = isinstance(source, Questions | Answers | PartitionedAnswers)
    if is_read and any(v is not False for k, v in given.items() if k != "label_sep"):
        raise InputError("reading options cannot change Answers that are already read")
    check(read, given)
    return given


def _files_of(source: Any) -> Sequence[Any]:
    """Empty for a table."""
    files = source if isinstance(source, list | tuple) else [source]
    return files if all(is_file(file) for file in files) else []


@noting_sources
def _read(source: Any, given: Mapping[str, Any], by_question: bool, **private: Any) -> Any:
    given = _filled(source, given)
    if isinstance(source, Questions | Answers | PartitionedAnswers):
        return source
    memory, scheduler = given.pop("memory", None), given.pop("scheduler", None)
    asked = given.pop("question", ()) if by_question else ()
    options = replace(_options(given), **private)
    if _is_matrices(source):
        unticked = given.get("unticked", "unknown")
        return Answers.from_matrices(source, classes=options.classes, unticked=unticked)
    job, cluster = _job(source, options, memory, scheduler)
    if job.room and by_question and is_arrow_stream(source):
        raise InputError("a stream is read in parts only once: give one question at a time")
    with nullcontext() if job.room else collector_paused(), stage("reading"):
        if by_question:
            asked = [asked] if isinstance(asked, str) else [*map(str, asked)]
            return questions_of(job, asked, options, given)
        with recording() as warned:
            if cluster and hasattr(source, "__dask_graph__"):
                first, reader = load_table(source.head(LEAST_ROWS, npartitions=1)), Reader(options)
                reading = reader.reading(file_of(frame_pieces(first, None), options))
                parts, plan = cluster.partitions(source, _read_partition, reading), reader.plan()
            else:
                parts, plan = job.parts(job.files(), options)
            answers = answers_of(parts, job.name, plan, given, job.room)
    return replace(answers, account=replace(answers.account, warnings=tuple(warned)))


def is_large(source: Any, memory: Any, scheduler: Any) -> bool:
    """Whether the answers will be in parts."""
    asked = memory is not None or scheduler is not None
    return asked or isinstance(source, PartitionedAnswers) or hasattr(source, "__dask_graph__")


def parse_size(size: str | int) -> int:
    """Bytes, from a number of them or from text such as 2GB or 512MiB."""
    found = re.fullmatch(r"(\d{1,15}(?:\.\d*)?) *([kmgt]?)(i?)b?", str(size).strip().lower())
    n_bytes = (
        int(float(found[1]) * (1024 if found[3] else 1000) ** _UNITS[found[2]]) if found else 0
    )
    if n_bytes < 1000:
        raise InputError(f"memory must be a size such as 2GB or 500MB, not {shown(size)}")
    return n_bytes


def _is_unset(value: Any) -> bool:
    return value is None or (isinstance(value, tuple) and not value)


def _options(given: dict[str, Any]) -> Options:
    options = Options(**given)
    if not options.label_sep:
        raise InputError("the label separator must not be empty")
    if options.kind is not None and options.kind not in COLUMNS:
        raise unknown("kind", options.kind, COLUMNS)
    if options.format is not None and options.format not in FORMATS:
        raise unknown("format", options.format, FORMATS)
    if options.kind is not None and options.multi_label not in (
        None,
        options.kind == "labels",
    ):
        raise InputError(f"--kind {options.kind} contradicts --multi-label or --single-label")
    separator = _SEPARATORS.get(options.separator or "", options.separator)
    if separator is not None and (len(separator.encode()) != 1 or separator in '"\r\n\0'):
        raise InputError(
            f"the separator must be one ASCII character, tab or space, not {shown(separator)}"
        )
    for field in ("left", "right"):
        if options.column_of(field):
            kind = next(name for name, own in COLUMNS.items() if field in own.fields)
            if options.kind not in (None, kind):
                raise InputError(f"--{field}-col applies only to --kind {kind}")
            options = replace(options, kind=kind)
    task = given.get("task_col")
    if options.proba_cols and options.confidence_col:
        raise InputError("give either --proba-cols or --confidence-col")
    if options.format in LAYOUTS:
        refuse_unused(options, f"--format {options.format}", *sum(LAYOUTS[options.format], ()))
    return replace(
        options,
        task_col=(task,) if isinstance(task, str) else as_names(task, "task_col"),
        worker_cols=as_names(given.get("worker_cols"), "worker_cols"),
        exclude_workers=as_names(given.get("exclude_workers"), "exclude_workers"),
        answer_cols=as_names(given.get("answer_cols"), "answer_cols"),
        header=0 if options.format == "mace" else options.header,
        proba_cols=as_names(given.get("proba_cols"), "proba_cols"),
        keep=as_names(given.get("keep"), "keep"),
        missing=as_names(given.get("missing"), "missing"),
        map=renames_in(given.get("map", {})),
        separator=separator,
    )


def renames_in(source: Any) -> dict[str, str]:
    """An empty new name makes the label no answer."""
    if isinstance(source, Mapping) and not any(isinstance(new, list) for new in source.values()):
        return {str(old): "" if new is None else str(new) for old, new in source.items()}
    table = load_table(source, "map")
    columns = [i for name in ("from", "to") for i in table.matching([name])]
    if len(columns) != 2:
        raise table.missing("columns from and to")
    renames: dict[str, str] = {}
    for row, (old, new) in enumerate(
        zip(*(table.words(i).to_pylist() for i in columns), strict=True)
    ):
        if renames.setdefault(old, new) != new:
            raise table.origin.error(f"{shown(old)} is given a second new name", row)
    return renames


def _job(source: Any, options: Options, memory: Any, scheduler: Any) -> tuple[Job, Any]:
    """(the files, with where their parts go and how large those are; the Dask cluster if any)"""
    sources, size, cluster = _files_of(source), PieceSize(), None

    def files() -> Iterator[File]:
        if sources:
            return opened(sources, options, size)
        return _frame_files(source, options, size.n_rows if size.text_rows else None)

    if not is_large(source, memory, scheduler):
        return Job(name_of_all(sources), files), None
    if any(map(is_stream, sources)):
        raise InputError("a stream cannot be read in parts: give --memory or --scheduler the files")
    from .._core.disk import DiskParts

    budget = _DEFAULT_MEMORY if memory is None else parse_size(memory)
    if scheduler is not None or hasattr(source, "__dask_graph__"):
        with needing("dask"):
            from .._core.cluster import Cluster, DaskParts, current_client
        if (scheduler := scheduler or current_client()) is not None:
            cluster = Cluster(scheduler)
    if cluster:
        room = MemoryBudget(budget, 1, cluster.n_threads)
        room = room._replace(memory=int(min(budget // 2, _OF_WORKER * cluster.thread_memory())))
    else:
        room = MemoryBudget(budget, max(budget // _DEFAULT_MEMORY, 2), 1)
    n_rows = max(room.memory // room.n_held // ROW_BYTES, LEAST_ROWS)
    size = PieceSize(n_rows, n_rows // 2, cluster.n_threads if cluster else 0)
    place: Any = DaskParts(cluster) if cluster else DiskParts(min(default_threads(), room.n_held))
    return Job(name_of_all(sources), files, place, room, bool(cluster and sources)), cluster


def _frame_files(source: Any, options: Options, n_rows: int | None) -> Iterator[File]:
    if n_rows and is_arrow_stream(source):
        yield file_of(stream_pieces(source, n_rows), options)
        return
    is_dask, first_row = hasattr(source, "to_delayed"), 0
    for frame in (part.compute() for part in source.to_delayed()) if is_dask else [source]:
        table = load_table(frame)
        table = replace(table, origin=table.origin.after(first_row), first_row=first_row)
        first_row += table.n_rows
        if hasattr(frame, "iloc") and not is_dask and not _counts_rows(frame.index):
            table = table.with_columns({ROW: partial(_index_of, frame, table)})
        yield file_of(frame_pieces(table, n_rows), options)


def _counts_rows(index: Any) -> bool:
    return any(index.names) or (getattr(index, "start", None), getattr(index, "step", 0)) == (0, 1)


def _index_of(frame: Any, table: Table) -> Any:
    """A frame's index names its rows, unless it repeats."""
    index = frame.index
    return as_column(index.map(str), "index") if index.is_unique else table.row_numbers()


def _read_partition(frame: Any, reading: Reading) -> Any:
    """Where its rows start is not known, so they cannot be numbered."""
    return reading(replace(load_table(frame), first_row=None))


def _is_matrices(source: Any) -> bool:
    if isinstance(source, np.ndarray):
        return source.ndim == 3
    return (
        isinstance(source, list | tuple)
        and len(source) > 0
        and all(getattr(item, "ndim", 0) == 2 and hasattr(item, "dtype") for item in source)
    )

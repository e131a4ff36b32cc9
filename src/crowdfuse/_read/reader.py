"""Files and frames as blocks of rows. Their first pieces settle the plan, wherever the rest then go."""

from __future__ import annotations

import math
import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import chain
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from .._base.errors import InputError, shown, warn
from .._base.lazy import pa
from .._core.chunks import Deferred, Parts, itself
from .._core.engine import MemoryParts, streamed
from .._data.account import Origin
from .._data.blocks import Block, block_of
from .._data.names import (
    LABEL,
    NO_WORKERS,
    ROLE_NAMES,
    WORKER,
    is_label_like,
    is_only_derived,
    plain_name,
    words_of,
)
from .._data.questions import ALL
from .._data.rows import FILE, FOLDER, PATH, ROW, Options, Rows
from .._files.records import Records, Unparsed, checked
from .._files.sources import Document, documents, name_of_all
from .._files.table import NotFound, Table
from .._files.unnesting import by_row, table_of_records, unwrappings
from . import probabilities
from .guess import guess
from .layouts import of_question, rows_of, with_places
from .plan import LAYOUTS, Guess, Plan, flag, is_settled, refuse_unused
from .platforms import PLATFORM_NAMES, platform_of
from .profile import SAMPLE_ROWS
from .shared_ids import with_shared_ids
from .tables import BYTES_PER_ROW, Content, Piece, PieceSize, contents

if TYPE_CHECKING:
    from .platforms.responses import Platform, Responses

FORMATS = (*LAYOUTS, *PLATFORM_NAMES)
Reading = Callable[[Content], "Block | Responses"]
Job = tuple[Piece, Reading]

_MOST_HELD = 200  # files whose first pieces are held, to be guessed from together
_MOST_JOINED = 2000  # files of one task each, that are read as one
_FOR_EXPORTS = ("task_col", "worker_col", "label_col", "left_col", "right_col", "question_col")


class File(NamedTuple):
    """A file or sheet that has been opened."""

    first: Content
    piece: Piece  # that gives `first` again
    rest: Iterable[Piece]
    was_named: bool = True  # by the user, and not found in a folder or archive
    platform: Platform | None = None
    shares: Sequence[Deferred] = ()  # all its pieces, for a cluster's workers to read by themselves


class Reader:
    """It keeps one plan for each sort of file, and a job has one sort as a rule."""

    def __init__(self, given: Options) -> None:
        self._given = given
        self._sorts: list[tuple[frozenset[str], Guess | NotFound]] = []
        self._saved: list[dict[str, Any]] = []
        self._has_exports = self._shows_format = False

    def jobs(self, files: Iterator[File], remote: bool = False) -> Iterator[Job | Deferred]:
        head = head_of(files)
        self.settle(head)
        for file in chain(iter(lambda: head.pop(0) if head else None, None), files):
            if (reading := self.reading(file)) is not None and file.shares:
                yield from (Deferred(partial(_jobs, own, reading), n) for own, n in file.shares)
            elif reading is not None:
                is_held = not remote or isinstance(file.first, Records)
                first, rest = [partial(itself, file.first) if is_held else file.piece], file.rest
                del file
                yield first.pop(), reading
                yield from ((piece, reading) for piece in rest)

    def settle(self, files: Sequence[File]) -> None:
        """Guess once for each sort among these files."""
        tables = [file.first for file in files if file.platform is None]
        self._has_exports |= len(tables) < len(files)
        if len(files) > 1 and self._given.format in PLATFORM_NAMES:
            self._shows_format = any(platform_of(file.first, Options()) for file in files)
        while tables:
            names = _names(tables[0])
            alike = [_are_alike(names, _names(own)) for own in tables]
            own = [table for table, is_alike in zip(tables, alike, strict=True) if is_alike]
            tables = [table for table, is_alike in zip(tables, alike, strict=True) if not is_alike]
            try:
                is_plan = is_settled(self._given) and _has_columns(own[0], self._given)
                found = Guess(self._given) if is_plan else guess(_aligned(own), self._given)
            except NotFound as error:
                self._sorts.append((names, error))
            else:
                self._sorts.append((names, found))

    @property
    def guesses(self) -> list[Guess]:
        return [found for _, found in self._sorts if isinstance(found, Guess)]

    def reading(self, file: File) -> Reading | None:
        """None for a file beside the answers that holds none, such as a tool's own."""
        first, was_named, platform = file.first, file.was_named, file.platform
        self._saved.append(dict(first.saved))
        if self._is_beside_exports(first, was_named):
            self._skip(first)
            return None
        if platform:
            usable = [
                name for name in _FOR_EXPORTS if name != "worker_col" or platform.takes_worker_col
            ]
            refuse_unused(self._given, f"a {platform.title} export", *usable)
            return partial(_responses, platform=platform, given=self._given)
        names = _names(first)
        if not any(_are_alike(own, names) for own, _ in self._sorts):
            self.settle([file])
        found = next(found for own, found in self._sorts if _are_alike(own, names))
        others = [own for own in self.guesses if own is not found]
        if (
            not was_named
            and (self._has_exports or others)
            and _is_side_file(found, others, self._has_exports)
        ):
            if isinstance(found, Guess) and any(found.labels & own.labels for own in others):
                raise first.origin.error(
                    f"has the workers' labels in {shown(found.plan.label_col)}, which the other files"
                    " call otherwise. Name the files one by one, with it if it is a worker's"
                )
            self._sorts = [
                (own, NotFound() if sort is found else sort) for own, sort in self._sorts
            ]
            self._skip(first)
            return None
        if isinstance(found, NotFound):
            raise found
        plan = found.plan
        rows: Callable[[Table], Rows] = partial(rows_of, plan=plan)
        fields = [
            own
            for own in (*plan.task_col, plan.worker_col, plan.label_col)
            if own and "@" not in own
        ]
        if plan.proba_cols or plan.confidence_col:
            fields = table_of(first, replace(plan, question=None), ()).names
            rows = probabilities.reading_of(
                table_of(first, plan, ()), plan, not self._given.proba_cols
            )
        elif plan.format == "crossed":
            fields = []
        return partial(_block, found=found, names=fields, rows=rows)

    def _is_beside_exports(self, first: Content, was_named: bool) -> bool:
        """Whether a file lacks the format that the user named, and that other files show."""
        is_named = self._given.format in PLATFORM_NAMES and self._shows_format
        return is_named and not was_named and platform_of(first, Options()) is None

    def _skip(self, first: Content) -> None:
        warn(f"{first.origin.name}: skipped, as it does not have the columns of the answers")
        self._saved.pop()

    def plan(self) -> Plan:
        """What the plans of all files have in common, once they have been read."""
        for name in ("sheet", "separator", "header", "encoding"):
            if getattr(self._given, name) is not None and not any(
                name in own for own in self._saved
            ):
                raise InputError(f"{flag(name)} has no use in these files")
        plans = [vars(found.plan) for found in self.guesses] + [
            vars(self._given)
        ] * self._has_exports
        common = {
            name: value
            for group in (plans, self._saved)
            for name, value in (group[0] if group else {}).items()
            if all(
                own.get(name) is value or (name != "classes" and own.get(name) == value)
                for own in group
            )
        }
        return replace(
            self._given, **{name: own for name, own in common.items() if own is not None}
        )


def file_of(pieces: Iterator[Piece], options: Options, was_named: bool = True) -> File:
    first = (piece := next(pieces))()
    platform = platform_of(first, options)
    is_one = isinstance(first, Records) and first.alone
    if is_one and not (platform_of(first, Options()) if options.format else platform):
        assert isinstance(first, Records)
        # It may be a table by column, or an export that is wrapped as an API's page is.
        first = next(
            (own for own in unwrappings(first) if platform_of(own, options)), by_row(first)
        )
        platform = platform_of(first, options)
    return File(first, piece, pieces, was_named, platform)


def opened(sources: Sequence[Any], options: Options, piece_size: PieceSize) -> Iterator[File]:
    if len(found := documents(sources)) > 1:
        from .platforms.coco import of_one_sort

        found = of_one_sort(found, options.kind)
    if any(document.form for document in found):
        from .folders import folder_table

        table = folder_table(name_of_all(sources), found, options)
        yield File(table, partial(itself, table), ())
        texts = {f"{own.name.removesuffix('.ann')}.txt" for own in found if own.form}
        found = [own for own in found if own.was_named and not own.form and own.name not in texts]
    n_paged = n_whole = 0
    waiting = deque(found)
    while waiting:
        document = waiting.popleft()
        if document.owner and not document.was_named and not document.head(64).strip(b'\r\n" '):
            warn(f"{document.name}: skipped, as it is empty")
            continue
        for pieces in contents(document, options, piece_size):
            held = [file_of(pieces, options, document.was_named)]
            if piece_size.n_readers:
                n_shares = math.ceil(piece_size.n_readers / len(found))
                held = [_shared_out(held.pop(), document, options, piece_size, n_shares)]
            held = [_with_its_like(held.pop(), waiting)]
            if isinstance(held[0].first, Records) and held[0].first.n_whole:
                n_paged, n_whole = n_paged + len(held[0].first.values), held[0].first.n_whole
            if not _is_left_out(held[0]):
                yield held.pop()  # so that this frame does not hold the content
    if n_paged < n_whole:
        raise InputError(
            f"{found[-1].name}: is one page of a reply, and only {n_paged:,} of its {n_whole:,} tasks"
            " are given. Give every page, or export the project as JSON"
        )


def _shared_out(
    file: File, document: Document, options: Options, size: PieceSize, n_shares: int
) -> File:
    """For a cluster. Plain text that several threads must share is cut here, and read again by them."""
    if not document.size or (magic := document.head(4)) in (b"PK\x03\x04", b"\xd0\xcf\x11\xe0"):
        return file
    if magic != b"PAR1":
        is_plain = (
            document.file and isinstance(file.first, Table) and "encoding" not in file.first.saved
        )
        if n_shares > 1 and is_plain:
            return file
        n_shares = 1
    sizes = (size._replace(n_readers=0, share=(i, n_shares)) for i in range(n_shares))
    n_pieces = document.size / n_shares / (size.n_rows * BYTES_PER_ROW)
    shares = [Deferred(partial(_pieces, document, options, own), n_pieces) for own in sizes]
    return file._replace(rest=(), shares=shares)


def _pieces(document: Document, options: Options, size: PieceSize) -> Iterator[Piece]:
    pieces = next(contents(document, options, size))
    if not size.share[0]:
        yield partial(itself, file_of(pieces, options).first)
    yield from pieces


def _jobs(pieces: Callable[[], Iterable[Piece]], reading: Reading) -> Iterator[Job]:
    return ((piece, reading) for piece in pieces())


def _with_its_like(file: File, waiting: deque[Document]) -> File:
    """A file of one task's work takes in the next ones, which lie beside it and start as it does."""
    first, platform = file.first, file.platform
    if not (platform and isinstance(first, Records) and first.alone and first.owner):
        return file
    if not (depth := platform.file_depth(platform.table(first))):
        return file
    names, texts = [first.origin.name], first.texts.to_pylist()
    folder, start = names[0].replace(os.sep, "/").rsplit("/", depth)[0], texts[0].partition(":")[0]
    while waiting and len(names) < _MOST_JOINED:
        if waiting[0].name.replace(os.sep, "/").rsplit("/", depth)[0] != folder:
            break
        if not (text := checked(waiting[0].read())) or not text.startswith(start):
            break
        names.append(waiting.popleft().name)
        texts.append(text)
    origin = Origin(folder, "", numbers=np.array(names, object))
    values = Unparsed(pa.array(texts, pa.large_string()), origin)
    first = replace(
        first, origin=origin, values=values, alone=False, owner=folder.rpartition("/")[2]
    )
    return file._replace(first=first, piece=partial(itself, first), shares=())


def head_of(files: Iterator[File]) -> list[File]:
    """Enough files to show how they differ. A large one that names its workers is enough."""
    head, n_rows = [], 0
    for file in files:
        head.append(file)
        n_rows += file.first.n_rows if isinstance(file.first, Table) else len(file.first.values)
        has_workers = not file.platform and not _names(file.first).isdisjoint(
            map(plain_name, WORKER)
        )
        if len(head) == _MOST_HELD or (n_rows > 2 * SAMPLE_ROWS and (has_workers or len(head) > 4)):
            break
    return head


def _names(first: Content) -> frozenset[str]:
    """A table's columns, or the fields of the first record. Keys that are data count as one."""
    if isinstance(first, Table):
        return frozenset(map(plain_name, first.names))
    record = first.values[0] if isinstance(first.values[0], dict) else {}
    names = frozenset(map(plain_name, record))
    has_data_keys = (
        first.alone and len({*map(type, record.values())}) == 1 and not names & ROLE_NAMES
    )
    return frozenset("*") if has_data_keys else names


def _are_alike(ours: frozenset[str], theirs: frozenset[str]) -> bool:
    """Whether two files have most columns in common, and all those with a documented role."""
    apart = (ours ^ theirs) - {"", "id"}
    return apart.isdisjoint(ROLE_NAMES) and len(apart) < max(len(ours & theirs), 1)


def _is_side_file(found: Guess | NotFound, others: list[Guess], has_exports: bool) -> bool:
    """Any table of two columns can pass for one worker's answers, so beside surer files that takes a name."""

    def is_sure(plan: Plan) -> bool:
        return plan.worker_col not in (FILE, FOLDER, PATH) or is_label_like(
            plan.label_col or "label"
        )

    if isinstance(found, NotFound):
        return True
    return not is_sure(found.plan) and (has_exports or any(is_sure(own.plan) for own in others))


def _has_columns(first: Content, plan: Plan) -> bool:
    """A side file lacks them, and a field of JSON is found only by its whole name."""
    head = first.head(1) if isinstance(first, Table) else replace(first, values=first.values[:100])
    table = table_of(head, replace(plan, question=None), ())
    wanted = (*plan.task_col, *[plan.label_col] * (plan.format != "crossed"))
    return all(table.named(name) for name in wanted if name and name[0] != "@")


def _aligned(firsts: list[Content]) -> list[Content]:
    """A column that has no name in one file goes by its place in all."""
    tables = [own for own in firsts if isinstance(own, Table)]
    blank = {i for own in tables for i, name in enumerate(own.names) if not name}
    if len(tables) < len(firsts) or len({len(own.names) for own in tables}) > 1:
        return firsts
    return [
        replace(own, names=["" if i in blank else name for i, name in enumerate(own.names)])
        for own in tables
    ]


def parts_of(
    files: Iterable[File], options: Options, place: Parts[Any] | None = None, remote: bool = False
) -> tuple[Parts[Any], Plan]:
    """(the files' blocks or responses, by default in memory; the plan that they were read by)"""
    reader = Reader(options)
    jobs = reader.jobs(iter(files), remote)
    if place is None:
        return MemoryParts(with_shared_ids(streamed(_run, jobs))), reader.plan()
    return place.made(_run, jobs), reader.plan()


def _run(job: Job) -> Block | Responses:
    return job[1](job[0]())


def _responses(content: Content, platform: Platform, given: Options) -> Responses:
    if given.question_col and isinstance(content, Table):
        content, given = of_question(content, given), replace(given, question=None)
    return platform.responses(content, given)


def _block(
    content: Content, found: Guess, names: list[str], rows: Callable[[Table], Rows]
) -> Block:
    own = rows(table_of(content, found.plan, names))
    return block_of(replace(own, notes=[*own.notes, *found.notes]), found.plan)


def table_of(content: Content, plan: Plan, names: Sequence[str]) -> Table:
    """A run of JSON records gets the fields `names`, in that order, even if none of them has those."""
    if isinstance(content, Table):
        table = with_places(content.flattened())
    else:
        # Patterns such as votes.* name the fields of an object, and do not open it.
        columns = (*plan.answer_cols, *plan.worker_cols, *plan.proba_cols, plan.question_col or "")
        field = plan.label_col if plan.format != "crossed" else None
        table = _in_order(
            with_places(table_of_records(content, field or columns[0][:-1] + "_")), names
        )
    return (
        of_question(table, plan)
        if plan.question_col and plan.question not in (None, ALL)
        else table
    )


def _in_order(table: Table, names: Sequence[str]) -> Table:
    order = [*dict.fromkeys([ROW, *names, *table.names])]
    places = {name: i for i, name in enumerate(table.names)}

    def column_at(i: int) -> pa.ChunkedArray:
        if order[i] in places:
            return table.column_at(places[order[i]])
        return pa.chunked_array([pa.nulls(table.n_rows, pa.large_string())])

    return replace(table, names=order, column_at=column_at)


def _is_left_out(file: File) -> bool:
    """Among several files: an empty one, or the truth, which would otherwise pass for a worker."""
    first, platform = file.first, file.platform
    if isinstance(first, Records) and not first.values:
        if first.owner is None:
            raise first.origin.error("no answers: it has no records")
        return True
    name = first.owner or ""
    if NO_WORKERS.isdisjoint(words_of(name)) and not is_only_derived(name):
        return False
    if platform is None or platform.names_workers:
        names = _names(first)
        has_workers, has_label = (
            not names.isdisjoint(map(plain_name, own)) for own in (WORKER, LABEL)
        )
        if platform or has_workers or (len(names) > 3 and not has_label):
            return False
    warn(
        f"{first.origin.name}: left out, as its name says that it is no worker's. Give it as --gold to use it"
    )
    return True

"""Which files a run read and what others hold, so that nothing is written over them."""

from __future__ import annotations

import csv
import gzip
import io
import os
import re
import stat
import sys
import zipfile
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import wraps
from itertools import combinations, islice
from pathlib import Path
from typing import Any, TypeVar, cast

from .._base.buckets import BucketPath
from .._data.account import Source, Stamp
from .._data.answers import BaseAnswers
from .._data.names import LABEL, SUGGESTION, TASK, WORKER, plain_name, words_of
from .._data.questions import Questions
from .sources import data_files, is_file, is_stream

F = TypeVar("F", bound=Callable[..., Any])
MODEL, SHEET = "a saved model", "a sheet of disputes"
_HEAD_BYTES, _HEAD_ROWS = 2**18, 50
_WORKERS = {*map(plain_name, WORKER), "completedby", "username", "sessionid", "labeller"}
_TASKS = {*map(plain_name, TASK), "id"}
_ANSWERED = {*_TASKS, *map(plain_name, LABEL), "left", "text", "result", "classificationid"}
_COMPUTED = {"nanswers", "pwrong", "ntasks"}  # columns of results that also name workers
_SHARE = re.compile(r"0|1|[01]\.\d+|true|false")  # the cells of a table of probabilities
_BATCH = {"hitid", "assignmentid"}


def sources_of(*given: Any) -> frozenset[Source]:
    """The files behind paths, streams, lists of them and `Answers`. A table or None has none."""
    return frozenset(source for one in given for source in _sources(one))


def _sources(given: Any) -> Iterator[Source]:
    if isinstance(given, Source):
        yield given
    elif isinstance(given, BaseAnswers):
        yield from cast(Any, given).account.sources
    elif isinstance(given, list | tuple):
        if all(map(is_file, given)):
            yield from sources_of(*given)
    elif is_file(given) and is_stream(given):
        stream = given if isinstance(given, io.IOBase) else sys.stdin
        if stamp := stamp_of(stream):
            name = getattr(stream, "name", None)  # it may be a number, or such as <stdin>
            is_named = isinstance(name, str | os.PathLike) and stamp_of(name) == stamp
            yield Source(Path(os.path.realpath(cast(str, name))) if is_named else None, stamp)
    elif is_file(given):
        with suppress(OSError, ValueError):  # the reader says what is wrong with it
            yield _at(Path(given))
            yield from map(_at, data_files(Path(given)))


def _at(path: Path) -> Source:
    return Source(Path(os.path.realpath(path)), stamp_of(path))


def stamp_of(file: Any) -> Stamp | None:
    """Of a path or an open file, if that is a regular one."""
    with suppress(OSError, ValueError, AttributeError):  # absent, closed, or only in memory
        found = os.stat(file if isinstance(file, str | os.PathLike) else file.fileno())
        if stat.S_ISREG(found.st_mode) and found.st_ino:
            return Stamp(found.st_dev, found.st_ino, found.st_size, found.st_mtime_ns)
    return None


def holds(sources: frozenset[Source], path: Path) -> bool:
    """Whether it is one of them, under any name."""
    real, stamp = Path(os.path.realpath(path)), stamp_of(path)
    return any(own.path == real or (stamp and own.stamp == stamp) for own in sources)


def noting_sources(read: F) -> F:
    """For a reader of a source and its options: the account of what it gives has the files."""

    @wraps(read)
    def noting(source: Any, given: Mapping[str, Any], *args: Any, **kwargs: Any) -> Any:
        sources = sources_of(source, given.get("map"))
        return _noted(read(source, given, *args, **kwargs), sources)

    return cast(F, noting)


def _noted(found: Any, sources: frozenset[Source]) -> Any:
    if isinstance(found, Questions):
        each = {name: _noted(own, sources) for name, own in found.items()}
        return Questions(each, found.left_out) if sources else found
    if sources <= found.account.sources:
        return found
    return replace(found, account=replace(found.account, sources=found.account.sources | sources))


# What an existing file holds, judged by its start, so that an output of another sort spares it.


def holding(path: Path | BucketPath) -> str | None:
    """In words, if it is a saved model, workers' answers or a draw that was labelled."""
    try:
        with path.open("rb") as stream:
            head = stream.read(_HEAD_BYTES)
            if head.startswith(b"PK") and re.search(rb"model\.json.*crowdfuse-model", head[:200]):
                return MODEL
            stream.seek(0)
            rows = _first_rows(stream, head)
    except Exception:  # each format's library has errors of its own for a damaged file
        return None
    for i, row in enumerate(rows[:5]):  # a title may stand above the header
        names = {plain_name(name.rpartition(":")[2]) for name in row}
        if SUGGESTION in names and names.isdisjoint(map(plain_name, WORKER)):
            return SHEET  # whatever its column of decisions is called by now
        if names & _COMPUTED:
            return None
        if names >= _BATCH and names & _WORKERS:
            # MTurk ends its rows before Approve and Reject, and `review` fills them out.
            is_full = "approve" in names and all(len(own) >= len(row) for own in rows[i:-1] if own)
            return "a reviewed MTurk batch" if is_full else "an MTurk batch"
        if {"label", "sample"} <= names and not names & _WORKERS:
            label = [plain_name(name.rpartition(":")[2]) for name in row].index("label")
            is_filled = any(own[label : label + 1] not in ([], [""]) for own in rows[i + 1 :])
            return "gold that was filled in" if is_filled else None
        exported = any(name.startswith(("INPUT:", "Answer.")) for name in row)
        if (names & _WORKERS and (exported or names & _ANSWERED)) or _is_wide(row, rows[i + 1 :]):
            return "workers' answers"
    return None


def _first_rows(stream: Any, head: bytes) -> list[list[str]]:
    """JSON gives one row of its keys, and a workbook one of its first texts."""
    if head.startswith(b"PAR1"):
        from pyarrow import parquet

        return [parquet.read_schema(stream).names]
    if head.startswith(b"\x1f\x8b"):
        with gzip.GzipFile(fileobj=stream) as packed:
            head = packed.read(_HEAD_BYTES)
    elif head.startswith(b"PK"):
        with zipfile.ZipFile(stream) as archive:
            parts = {"xl/sharedStrings.xml", "xl/worksheets/sheet1.xml"} & {*archive.namelist()}
            head = b"".join(archive.open(name).read(_HEAD_BYTES) for name in sorted(parts))
        return [re.findall(r"<t\b[^>]*>([^<]*)", head.decode(errors="replace"))[:_HEAD_ROWS]]
    is_utf16 = head.startswith((b"\xff\xfe", b"\xfe\xff"))
    text = head.decode("utf-16" if is_utf16 else "utf-8-sig", "replace").lstrip()
    if text.startswith("<"):
        return []
    if text.startswith(("{", "[")):
        return [re.findall(r'"([^"\\]{1,80})"\s*:', text)]
    text = text[: csv.field_size_limit() - 1]
    separator = max(",;\t|", key=text.partition("\n")[0].count)
    return list(islice(csv.reader(io.StringIO(text, newline=""), delimiter=separator), _HEAD_ROWS))


def _is_wide(names: list[str], rows: list[list[str]]) -> bool:
    """A column per worker: named like rater1 and rater2, or with the same labels beside a task's id."""
    if not names or (plain_name(names[0]) not in _TASKS and not rows):
        return False
    spaced = (" ".join(words_of(name)) for name in names)
    if sum(bool(re.fullmatch(r"\w+ \d+", n)) and n.split()[0] in _WORKERS for n in spaced) > 1:
        return True
    cells = [{*column} - {""} for column in islice(zip(*rows, strict=False), 1, _HEAD_ROWS)]
    has_figures = any(re.fullmatch(r"-?\d+\.\d{3,}.*", cell) for own in cells for cell in own)
    labels = [own for own in cells if not all(map(_SHARE.fullmatch, own))]
    return (
        plain_name(names[0]) in _TASKS
        and not has_figures
        and any(2 * len(a & b) > len(a | b) for a, b in combinations(labels, 2))
    )

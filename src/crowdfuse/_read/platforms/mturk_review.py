"""An MTurk batch cell for cell, and the two columns that the requester site reads from it."""

from __future__ import annotations

import csv
import io
import re
from collections.abc import Collection, Mapping, Sequence
from itertools import zip_longest
from typing import Any

import numpy as np

from ..._base.errors import InputError
from ..._base.lazy import pa, pc
from ..._base.memory import collector_paused
from ..._base.types import Array, Floats, Mask
from ..._data.account import Origin
from ..._data.columns import dictionary
from ..._data.inputs import text_column
from ..._data.names import plain_name, words_of
from ..._data.rows import Options
from ..._files.sources import documents, is_file, name_of
from ..._files.table import Table
from ..._files.text import Text
from .forms import CHECKBOXES
from .mturk import PLATFORM
from .questions import named_question, outline_of
from .responses import Column
from .values import moments

APPROVED = "x"
_DECISIONS = ("Approve", "Reject")
_NEEDED = ("HITId", "AssignmentId", "WorkerId")
_ERRORS, _LEAST_KAPPA = 3.0, 0.1  # above chance, from which a field depends on the task
_AUTOMATIC = re.compile(
    r"\b(elapsed|timer|timestamp|ms|browser|user ?agent|consent|submit"
    r"|time (spent|taken|on)|(work|start|end|total|response|reaction) ?time)\b"
)


class Batch:
    """It has a column of text for each of the `names`, which include Approve and Reject."""

    @collector_paused()
    def __init__(self, source: Any, encoding: str | None = None) -> None:
        if not is_file(source):
            raise InputError("review takes the CSV file of an MTurk batch, as a path or a stream")
        self.name, found = name_of(source), documents([source])
        if len(found) > 1:
            raise InputError(f"{self.name}: holds several files; review one batch at a time")
        self.data = b"".join(data for data, _ in Text(found[0], encoding))
        text = self.data.decode()
        separator = max(",;\t", key=text.partition("\n")[0].count)
        limit = csv.field_size_limit(2**31 - 1)
        lines = csv.reader(io.StringIO(text, newline=""), delimiter=separator, strict=True)
        try:
            self.names = next(filter(None, lines), [])
            if missing := [name for name in _NEEDED if self._place(name) is None]:
                raise InputError(
                    f"{self.name}: is not the results of an MTurk batch: it has no column {missing[0]}"
                )
            width, rows = len(self.names), []
            self.names += [name for name in _DECISIONS if self._place(name) is None]
            for row in filter(None, lines):
                if len(row) > width and any(row[width:]):
                    raise csv.Error("has more cells than the header")
                rows.append(row)
        except csv.Error as error:
            raise InputError(f"{self.name}, line {lines.line_num}: {error}") from None
        finally:
            csv.field_size_limit(limit)
        # MTurk ends its rows before Approve and Reject.
        cells = [*zip_longest(*rows, fillvalue="")][:width]
        cells += [("",) * len(rows)] * (len(self.names) - len(cells))
        self._columns, self.n_rows = [pa.array(own, pa.large_string()) for own in cells], len(rows)

    def _place(self, name: str) -> int | None:
        names = [plain_name(own) for own in self.names]
        return names.index(plain_name(name)) if plain_name(name) in names else None

    def _cells(self, name: str) -> pa.Array:
        if (place := self._place(name)) is None:
            return pa.repeat("", self.n_rows)
        return pc.utf8_trim_whitespace(self._columns[place])

    def _is(self, name: str, *words: str) -> Mask:
        """(n_rows,) whether a column has one of these words, in any case."""
        return pc.is_in(pc.utf8_lower(self._cells(name)), pa.array(words)).to_numpy(False)

    def stream(self) -> io.BytesIO:
        stream = io.BytesIO(self.data)
        stream.name = self.name
        return stream

    def undecided(self) -> dict[int, str]:
        """The worker of each row that neither MTurk nor the requester has decided."""
        is_open = ~self._is("WorkerId", "") & self._is("AssignmentStatus", "submitted", "")
        rows = np.flatnonzero(is_open & self._is("Approve", "") & self._is("Reject", ""))
        return dict(zip(rows.tolist(), self._cells("WorkerId").take(rows).to_pylist(), strict=True))

    def live(self) -> Mask:
        """(n_rows,) those that are read: with a worker, and not rejected on MTurk."""
        return ~self._is("WorkerId", "") & ~self._is("AssignmentStatus", "rejected")

    def codes(self, name: str) -> Array:
        """(n_rows,) equal where the cells of this column are."""
        return dictionary(pa.chunked_array([self._cells(name)])).codes.astype(np.int64)

    def empty(
        self, questions: Sequence[str], kind: str | None, sift: bool
    ) -> tuple[list[str], Mask, bool]:
        """(the questions that count, the rows where nothing was chosen, typed, ticked or marked for
        any of them, whether a box that everyone ticks was ignored). Without `sift`, all count."""

        def column_at(place: int) -> pa.ChunkedArray:
            return pa.chunked_array([self._columns[place]])

        table = Table(Origin(self.name), self.names, column_at, self.n_rows)
        found = PLATFORM.responses(table, Options())
        options = Options(kind=kind, question=questions[0] if len(questions) == 1 else None)
        for step in PLATFORM.steps:
            if change := step(outline_of(found, PLATFORM), options):
                found = change(found)
        # A question of shapes has its parts after a slash. Where a name is not found, all count.
        named = {
            name: named_question(found.answers, Options(question=name))
            or named_question(found.answers, Options(question=name.partition("/")[0]))
            for name in questions
        }
        fields = {
            name: column
            for name, column in found.answers.items()
            if name in named.values() or None in named.values()
        }
        ignored: set[str] = set()
        if sift and len(fields) > 1:
            task, worker = (
                np.unique(np.array([str(id_) for id_ in ids.to_pylist()]), return_inverse=True)[1]
                for ids in (found.task, found.worker)
            )
            ignored = _incidental(fields, task, worker, self._echoes())
        empty = np.full(self.n_rows, bool(found.answers))  # or else it was read as a plain table
        has_consent = False
        for name in fields.keys() - ignored:
            column, always = fields[name], set()
            if sift and name == CHECKBOXES:  # a consent box is one of the form's boxes
                ticks = [{*column.cells[code].items} for code in {*column.codes.tolist()} - {-1}]
                if any(own != ticks[0] for own in ticks):
                    always = set.intersection(*ticks)
            has_consent |= bool(always)
            filled = [bool({*c.items} - always or c.marks or c.shapes) for c in column.cells]
            rows = np.flatnonzero(np.array([*filled, False])[column.codes])
            empty[found.origin.number(rows)] = False
        return [name for name in questions if named[name] not in ignored], empty, has_consent

    def _echoes(self) -> set[str]:
        """The hidden fields, which hand back an input or an id."""
        fields = {name: self._cells(name) for name in self.names if "." in name or name in _NEEDED}
        answers = {name for name in fields if name.lower().startswith("answer.")}
        given = [fields[name] for name in fields.keys() - answers]
        return {name.partition(".")[2] for name in answers if any(map(fields[name].equals, given))}

    def first_approval(self, rows: Sequence[int]) -> str | None:
        """The earliest AutoApprovalTime of these rows, as it is written."""
        cells = pc.unique(self._cells("AutoApprovalTime").take(np.array(rows, int))).to_pylist()
        times = [cell for cell in cells if any(map(str.isdigit, cell))]
        if not times:
            return None
        # `moments` ignores the zone, and MTurk's clock goes back an hour in autumn.
        seconds = moments(text_column(times)) - 3600 * np.array([" PDT " in t for t in times])
        return None if np.isnan(seconds).all() else times[np.nanargmin(seconds)]

    def table(self, approved: list[int], rejected: dict[int, str]) -> pa.Table:
        columns = list(self._columns)
        for name, marks in zip(
            _DECISIONS, (dict.fromkeys(approved, APPROVED), rejected), strict=True
        ):
            cells = columns[place := self._place(name) or 0].to_numpy(False)
            cells[list(marks)] = list(marks.values())
            columns[place] = pa.array(cells, pa.large_string())
        return pa.table([own.cast(pa.string()) for own in columns], self.names)


# Which fields of a form are questions, and which are a button, consent box, timer or the like.


def _incidental(
    fields: Mapping[str, Column], task: Array, worker: Array, echoes: Collection[str]
) -> set[str]:
    """The fields that are no answer; never all. `echoes` repeat an input.

    Those that depend on the task are questions. If too few workers met to show that of any, all count
    that are not the same throughout for each worker.
    """
    named = {name for name in fields if _AUTOMATIC.search(" ".join(words_of(name)))}
    candidates = {*fields} - named - {*echoes} or {*fields}
    varying, dependent, free = set(), set(), set()
    for name in candidates:
        column = fields[name]
        texts = ["|".join(map(str, cell.items)) for cell in column.cells]
        values, codes = np.unique(np.array([*texts, ""], object), return_inverse=True)
        codes = codes[column.codes]
        if any(cell.marks or cell.shapes for cell in column.cells):
            free.add(name)
        elif len(np.unique(worker * len(values) + codes)) > len(np.unique(worker)):
            varying.add(name)
            if _depends(values, codes, task):
                dependent.add(name)
            elif _is_prose(values, codes):
                free.add(name)
    return {*fields} - ((dependent or varying) | free or candidates)


def _is_prose(values: Array, codes: Array) -> bool:
    """Typed texts seldom agree to the letter. Times and codes do not either, but have digits."""
    n_worded = sum(bool(value) and not re.search(r"\d", value) for value in values)
    return bool(2 * n_worded > np.count_nonzero(values[codes] != ""))


def _depends(values: Array, codes: Array, task: Array) -> bool:
    """Whether two answers to one task are more alike than any two, as classes or as numbers."""
    others = np.bincount(task)[task] - 1
    if not (n_pairs := others.sum() / 2):
        return False
    share = np.bincount(codes) / len(codes)
    chance = share @ share
    same = np.unique(task * len(values) + codes, return_counts=True)[1]
    # Over pairs, the sum of [a = b] - share[a] - share[b] + chance, whose terms are uncorrelated.
    excess = same @ (same - 1) / 2 - others @ share[codes] + n_pairs * chance
    error = np.sqrt(n_pairs * max(chance - 2 * (share**3).sum() + chance**2, 0))
    if excess > max(_ERRORS * error, _LEAST_KAPPA * n_pairs * (1 - chance)):
        return True
    try:
        numbers = np.array([float(value or "nan") for value in values])[codes]
    except ValueError:
        return False
    given = np.isfinite(numbers)
    return bool(given.any()) and _correlate(numbers[given], task[given])


def _correlate(numbers: Floats, task: Array) -> bool:
    ordered, n_pairs = np.sort(numbers), (np.bincount(task)[task] - 1).sum() / 2
    ranks = np.searchsorted(ordered, numbers) + np.searchsorted(ordered, numbers, "right")
    z = (ranks - ranks.mean()) / (ranks.std() + 1e-9)
    products = ((np.bincount(task, z) ** 2).sum() - z @ z) / 2
    return bool(products > max(_ERRORS * np.sqrt(n_pairs), _LEAST_KAPPA * n_pairs, 1e-9))

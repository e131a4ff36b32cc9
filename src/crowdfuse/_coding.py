"""Columns of ids and labels into a `Crowd`. Whatever a kernel relies on is established here."""

from __future__ import annotations

from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

import numpy as np

from ._account import Account, Origin
from ._columns import BLANK, Coded, as_column, as_text, encode, is_list, positions, recode, select
from ._crowd import Crowd
from ._errors import InputError, listed, shown, unknown
from ._groups import group_by, last_of_key, offsets, owners
from ._lazy import pa, pc
from ._spelling import one_spelling, require_classes, trimmed
from ._types import Array, Codes, Offsets

MAX_ROWS = 2**31 - 1  # rows are numbered in 32 bits
_UNTICKED = {"no": -1, "unknown": 0}
_THREADED_ROWS = 50_000


@dataclass
class Rows:
    """Answers as columns of equal length.

    A row whose label is a list is a whole multi-label answer. Any other row is one label: a whole
    answer if the question is single-label, and one vote of an answer if not.
    """

    origin: Origin
    task: pa.ChunkedArray
    worker: pa.ChunkedArray
    label: pa.ChunkedArray
    vote: pa.ChunkedArray | None = None
    format: str = "long table"
    notes: list[str] = field(default_factory=list)
    left_out: Counter[str] = field(default_factory=Counter)  # rows that are not in the columns
    extras: dict[str, pa.ChunkedArray] = field(default_factory=dict)  # seconds, gold, text
    classes: list[str] = field(default_factory=list)  # that exist even if nobody gave them
    may_be_single: bool = False  # whether lists of at most one label mean a single-label question
    typed: bool = False  # whether cells may have stray spaces
    spelling: Literal["warn", "merge", "exact"] = "warn"  # for labels that differ by case or spaces


class Coding(NamedTuple):
    crowd: Crowd
    task_ids: pa.Array
    worker_ids: pa.Array
    class_ids: pa.Array
    answered: Array | None  # positions in task_ids of the crowd's tasks, unless that is all of them
    account: Account
    rows: Array  # (n_answers,) the row that each answer came from


def code_rows(
    rows: Rows, *, multi_label: bool | None = None, unticked: str = "no", classes: Any = None
) -> Coding:
    """Code, sort and deduplicate answers. `multi_label=None` decides from the rows."""
    if unticked not in _UNTICKED:
        raise unknown("value of unticked", unticked, _UNTICKED)
    if rows.may_be_single and not multi_label and is_list(rows.label):
        multi_label = _unwrap_single_labels(rows, multi_label)
    cells = rows.label if is_list(rows.label) else None
    labels = rows.label if cells is None else pc.list_flatten(cells)
    if not len(rows.task):
        reasons = ", ".join(f"{n:,} {reason}" for reason, n in rows.left_out.items() if n)
        raise rows.origin.error(f"no answers (left out: {reasons})" if reasons else "no answers")
    if max(len(rows.task), len(labels)) > MAX_ROWS:
        raise rows.origin.error(f"more than {MAX_ROWS:,} rows or ticks, which is the limit")
    if multi_label is False and (cells is not None or rows.vote is not None):
        cause = "its labels are lists" if rows.vote is None else "it has a vote column"
        raise rows.origin.error(f"cannot be read as single-label, because {cause}")

    task, worker, label = _encode_all(rows, labels)
    require_classes(label, rows.origin, rows.spelling == "merge" and classes is None)
    if rows.typed and rows.spelling != "exact":
        task, worker, label = (
            trimmed(c, role, rows.notes)
            for c, role in ((task, "task"), (worker, "worker"), (label, "label"))
        )
        one_spelling(worker, rows.origin, False, "worker")  # ids may rightly differ by case
    if rows.spelling != "exact" and classes is None:
        label = one_spelling(label, rows.origin, rows.spelling == "merge")
    if rows.classes:
        every = pa.concat_arrays([as_text(label.values), pa.array(rows.classes, pa.large_string())])
        label = Coded(label.codes, every.unique())
    label = _order_classes(label, classes, rows.origin)
    coder = _Coder(rows, task, worker, label, _UNTICKED[unticked])
    if cells is not None:
        crowd = coder.from_lists(cells)
    elif multi_label or rows.vote is not None or (multi_label is None and coder.has_ticks()):
        crowd = coder.from_ticks()
    else:
        crowd = coder.single_label()
    if not crowd.n_answers or not crowd.n_classes:
        raise rows.origin.error("no answers: every label is blank")
    n_rows = len(rows.task) + rows.left_out.total()
    left_out = dict(+(rows.left_out + coder.left_out))
    account = Account(rows.origin.name, rows.format, n_rows, left_out, (*rows.notes, *coder.notes))
    return Coding(
        crowd, task.values, worker.values, label.values, coder.answered, account, coder.row
    )


def _unwrap_single_labels(rows: Rows, multi_label: bool | None) -> bool:
    """Turn lists of at most one label into plain labels, unless some have more. Says if any do."""
    sizes = pc.list_value_length(rows.label).fill_null(0).to_numpy()
    if (sizes > 1).any():
        if multi_label is False:
            raise rows.origin.error(
                "cannot be read as single-label: this answer has several", (sizes > 1).argmax()
            )
        return True
    rows.label = pc.list_flatten(rows.label).take(pa.array(np.cumsum(sizes) - 1, mask=sizes == 0))
    return False


def _encode_all(rows: Rows, labels: pa.ChunkedArray) -> tuple[Coded, Coded, Coded]:
    columns = (rows.task, rows.worker, labels)
    names = [f"{rows.origin.name}: the {role} column" for role in ("task", "worker", "label")]
    if len(rows.task) < _THREADED_ROWS:
        task, worker, label = map(encode, columns, names)
    else:
        with ThreadPoolExecutor(2) as pool:
            task, worker, label = pool.map(encode, columns, names)
    for role, coded in (("task", task), ("worker", worker)):
        if coded.codes.min() == BLANK:
            raise rows.origin.error(f"the {role} is blank", int(coded.codes.argmin()))
    return task, worker, label


def _order_classes(label: Coded, classes: Any, origin: Origin) -> Coded:
    """Classes are sorted, so that row order cannot settle a tie, unless the user lists them."""
    if classes is None:
        return select(label, pc.sort_indices(label.values).to_numpy())
    given = as_column(classes, "classes")
    declared = encode(given, "classes").values
    if len(declared) != len(given):
        raise InputError("classes must be distinct and not blank")
    new_code = positions(label.values, declared)
    if (new_code == BLANK).any():
        strays = listed(label.values.filter(new_code == BLANK).to_pylist())
        raise origin.error(f"labels that are not among the given classes: {strays}")
    return Coded(recode(label.codes, new_code), declared)


class _Sorted(NamedTuple):
    """Some of the rows, sorted by task."""

    start: Offsets  # (n_tasks + 1,)
    row: Codes
    worker: Codes
    last: Codes  # position of the last row with this one's task and worker
    n_repeats: int


class _Coder:
    """The three readings of coded rows. Each counts the rows that it leaves out."""

    def __init__(self, rows: Rows, task: Coded, worker: Coded, label: Coded, unticked: int) -> None:
        self._rows = rows
        self._task, self._worker, self._label = task.codes, worker.codes, label.codes
        self._n_tasks, self._n_workers = len(task.values), len(worker.values)
        self._n_classes = len(label.values)
        self._unticked = unticked
        self._labelled: _Sorted | None = None
        self.answered: Array | None = None
        self.row: Array = np.empty(0, np.int32)
        self.left_out: Counter[str] = Counter()
        self.notes: list[str] = []

    def has_ticks(self) -> bool:
        """Whether a worker's differing labels on one task are ticks rather than corrections."""
        rows = self._labelled = self._sort(self._label != BLANK)
        if not rows.n_repeats:
            return False
        label = self._label[rows.row]
        n_differing = len(np.unique(rows.last[label != label[rows.last]]))
        n_pairs = len(rows.row) - rows.n_repeats
        ticks = n_differing > n_pairs / 10
        if n_differing:
            reading = (
                "read as ticks of a multi-label question (--single-label keeps the last instead)"
                if ticks
                else "read as corrections, so the last counts (--multi-label reads them as ticks)"
            )
            self.notes.append(
                f"{n_differing:,} of {n_pairs:,} task and worker pairs have several labels: {reading}"
            )
        return ticks

    def single_label(self) -> Crowd:
        rows = self._labelled or self._sort(self._label != BLANK)
        self.left_out.update(blank=len(self._task) - len(rows.row), repeated=rows.n_repeats)
        start, row, worker = _last_rows(rows)
        self.row = row
        return Crowd(
            self._n_workers, self._n_classes, self._drop_empty(start), worker, self._label.take(row)
        )

    def from_lists(self, cells: pa.ChunkedArray) -> Crowd:
        if self._rows.vote is not None:
            raise self._rows.origin.error("a vote column needs one label per row, not lists")
        rows = self._sort()
        self.left_out.update(repeated=rows.n_repeats)
        start, row, worker = _last_rows(rows)
        self.row = row
        answer_of_row = np.full(len(self._task), BLANK, np.int32)
        answer_of_row[row] = np.arange(len(row))
        answer = np.repeat(answer_of_row, pc.list_value_length(cells).fill_null(0).to_numpy())
        ticks = np.ones(len(answer), np.int8)
        return self._multi_label(start, worker, answer, self._label, ticks)[0]

    def from_ticks(self) -> Crowd:
        rows = self._sort()
        start, self.row, worker = _last_rows(rows)
        is_last = rows.last == np.arange(len(rows.last))
        answer = (np.cumsum(is_last, dtype=np.int32) - 1)[rows.last]
        vote = _votes(self._rows, self._label)[rows.row]
        crowd, n_repeats = self._multi_label(start, worker, answer, self._label[rows.row], vote)
        self.left_out.update(repeated=n_repeats)
        return crowd

    def _multi_label(
        self, start: Offsets, worker: Codes, answer: Codes, label: Codes, vote: Array
    ) -> tuple[Crowd, int]:
        """Each answer's last vote on each label, and the number of earlier ones."""
        entries = np.flatnonzero((answer != BLANK) & (label != BLANK))
        vote_start, order = group_by(answer[entries], len(worker))
        entries = entries[order]
        last, n_repeats = last_of_key(vote_start, label[entries], self._n_classes)
        keep = (last == np.arange(len(last))) & (vote[entries] != 0)
        entries = entries[keep]
        crowd = Crowd(
            *(self._n_workers, self._n_classes, self._drop_empty(start), worker, label[entries]),
            vote_start=offsets(keep)[vote_start],
            vote=vote[entries],
            unticked=self._unticked,
        )
        return crowd, n_repeats

    def _sort(self, keep: Array | None = None) -> _Sorted:
        if keep is None or keep.all():
            start, row = group_by(self._task, self._n_tasks)
        else:
            start, order = group_by(self._task[keep], self._n_tasks)
            row = np.flatnonzero(keep).astype(np.int32)[order]
        worker = self._worker.take(row)
        return _Sorted(start, row, worker, *last_of_key(start, worker, self._n_workers))

    def _drop_empty(self, start: Offsets) -> Offsets:
        has_answers = start[1:] > start[:-1]
        if has_answers.all():
            return start
        self.answered = np.flatnonzero(has_answers)
        return np.append(start[self.answered], start[-1])


def _last_rows(rows: _Sorted) -> tuple[Offsets, Codes, Codes]:
    """(start, row, worker) of the last row of each task and worker."""
    if not rows.n_repeats:
        return rows.start, rows.row, rows.worker
    keep = rows.last == np.arange(len(rows.last))
    return offsets(keep)[rows.start], rows.row[keep], rows.worker[keep]


def _votes(rows: Rows, label: Codes) -> Array:
    """(n_rows,) int8. Without a vote column every row is a tick."""
    if rows.vote is None:
        return np.ones(len(label), np.int8)
    codes, values = encode(rows.vote, f"{rows.origin.name}: the vote column")
    numbers = np.array([*map(_number, values.to_pylist()), np.nan])[codes]
    numbers[(codes == BLANK) & (label == BLANK)] = 0
    if (bad := ~np.isin(numbers, (-1, 0, 1))).any():
        row = int(bad.argmax())
        raise rows.origin.error(f"the vote is {shown(rows.vote[row].as_py())}, not 1, 0 or -1", row)
    return numbers.astype(np.int8)


def _number(value: Any) -> float:
    try:
        return float(value)
    except (TypeError, ValueError):
        return np.nan


def crowd_columns(crowd: Crowd) -> tuple[Codes, Codes, Array]:
    """(answer, label, vote) with a row per vote, and a BLANK one for an empty answer."""
    vote_start, vote = crowd.votes
    sizes = np.diff(vote_start)
    answer = owners(offsets(np.maximum(sizes, 1)))
    filled = sizes[answer] > 0
    label, votes = np.full(len(answer), BLANK, np.int32), np.zeros(len(answer), np.int8)
    label[filled], votes[filled] = crowd.label, vote
    return answer, label, votes

"""A file for each annotator and task: which part of its path names the worker."""

from __future__ import annotations

import re
from collections.abc import Callable
from dataclasses import replace
from functools import cache

import numpy as np

from ..._base.errors import Doubt, SeveralQuestions, listed, shown
from ..._data import names
from ..._data.questions import ALL, QUESTION
from ..._data.rows import FILE, FOLDER, MARK, Options
from ..._files.table import Table
from ..._kinds import kind_of_marks
from ..folders import SIGN
from ..folders.paths import END, START
from ..plan import Plan, arguments, flags, refuse_unused

_CLEARLY = 2  # the ratio of spreads from which one grouping of masks is the tighter


def of_folders(table: Table, given: Options) -> Plan:
    refuse_unused(given, "files that hold one task each", "task_col", "worker_col", "question_col")
    plan = replace(given, format="long", kind=kind_of_marks(table.names))
    if given.kind not in (None, plan.kind):
        raise table.origin.error(f"the answers are {plan.kind}: leave out --kind")
    plan, paths = _with_question(table, plan), _Paths(table, given.task_col)
    workers = [given.worker_col] if given.worker_col else paths.likeliest_workers()
    plans = [replace(plan, worker_col=own, task_col=paths.task_of(own)) for own in workers]
    if len(plans) == 1:
        return plans[0]
    if not plans:
        raise table.origin.error(
            "no task has two annotators. Give a folder for each annotator, in which the files on one"
            " task have one name"
        )
    readings = {
        f"{listed(paths.values(worker), 3)} are workers": flags(arguments(own, given))
        for worker, own in zip(workers, plans, strict=True)
    }
    raise Doubt(f"{table.origin.name}: the paths do not show which part is the annotator", readings)


def _with_question(table: Table, plan: Plan) -> Plan:
    has_column = QUESTION in table.names
    known = table.words(table.column(QUESTION)).unique().to_pylist() if has_column else []
    if plan.question not in (None, ALL, *known):
        others = f". The questions are {listed(known)}" if known else ": these files have only one"
        raise table.origin.error(f"no question {shown(plan.question)}{others}")
    if len(known) > 1 and plan.question is None:
        readings = {"all of them": ["--question", ALL]}
        readings |= {shown(own): ["--question", own] for own in known}
        cause = f"{table.origin.name}: has several questions: {listed(known)}"
        raise SeveralQuestions(cause, readings)
    return replace(plan, question_col=QUESTION) if len(known) > 1 else plan


class _Paths:
    """How the parts of the files' paths relate. Each is named by its column."""

    def __init__(self, table: Table, given_task: tuple[str, ...]) -> None:
        self._table, self._given_task = table, given_task
        pattern = rf"{FILE}|{FOLDER}\d*|{START}|{END}"
        self._parts = [name for name in table.names if re.fullmatch(pattern, name)]
        self._n: Callable[..., int] = cache(self._n_distinct)

    def _n_distinct(self, *columns: str) -> int:
        return int(self._table.codes(map(self._table.column, columns)).max(initial=-1)) + 1

    def values(self, part: str) -> list[str]:
        return self._table.words(self._table.column(part)).unique().to_pylist()

    def task_of(self, worker: str) -> tuple[str, ...]:
        """The parts that the worker does not fix, without those that add nothing."""
        n, task = self._n, tuple[str, ...]()
        for name in self._parts:
            is_workers = n(worker, name) == n(worker) < n(*self._parts)
            has_both = name == FILE and START in self._parts
            if name != worker and not (is_workers or has_both) and n(name, *task) > n(*task):
                task = (name, *task)
        return self._given_task or task or (FOLDER if worker == FILE else FILE,)

    def likeliest_workers(self) -> list[str]:
        """The parts in which the files on one text or image differ. Several, where that is in doubt."""
        n, found = self._n, list[str]()
        for name in (own for own in self._parts if own not in self._given_task):
            is_twin = any(n(name) == n(other) == n(name, other) for other in found)
            found += [name] * (not is_twin and self._may_be_worker(name))
        misfits = {own: n(*self.task_of(own), MARK) - n(*self.task_of(own)) for own in found}
        found = [own for own in found if misfits[own] == min(misfits.values())]
        found = list(filter(self._are_people, found)) or found
        # In one folder of masks, the halves of a name could also be a patient and a slice.
        if len(found) != 2 or (SIGN in self._table.names and {*found} == {START, END}):
            return found
        signs = {own: self._signs(own, other) for own, other in (found, found[::-1])}
        likely = [
            own for own in found if sum(signs[own]) > 1 or (own == FOLDER and min(signs[own]) >= 0)
        ]
        return likely if len(likely) == 1 else found

    def _may_be_worker(self, part: str) -> bool:
        """Where each would have just one file, the files on a task must show the same item."""
        n, task = self._n, self.task_of(part)
        if n(*task) == n(*task, part) or n(part) < n(*self._parts):
            return n(*task) < n(*task, part)
        is_shown = SIGN not in self._table.names or part != FILE or self._are_people(part)
        return is_shown and n(*task, MARK) == n(*task) and (part != FILE or n(*task) == 1)

    def _are_people(self, part: str) -> bool:
        return 2 * sum(map(names.is_person, values := self.values(part))) > len(values)

    def _signs(self, worker: str, other: str) -> list[int]:
        """1 for and -1 against: workers are fewer than tasks, and not numbered, and a task's masks agree."""
        workers, tasks = self.values(worker), self.values(other)
        numbered = [
            2 * sum(bool(re.search(r"\d", x)) for x in own) > len(own) for own in (workers, tasks)
        ]
        by_count = (len(tasks) > 1.5 * len(workers)) - (len(workers) > 1.5 * len(tasks))
        signs = [by_count, numbered[1] - numbered[0]]
        if SIGN in self._table.names:
            ours, theirs = self._spread(worker), self._spread(other)
            signs.append((theirs > _CLEARLY * ours) - (ours > _CLEARLY * theirs))
        return signs

    def _spread(self, worker: str) -> float:
        """How far the masks on one task lie apart."""
        table = self._table
        task = table.codes(map(table.column, self.task_of(worker)))
        sign, sizes = table.column_at(table.column(SIGN)).to_numpy(), np.bincount(task)
        gaps = np.abs(sign - (np.bincount(task, sign) / sizes)[task])
        return float(gaps.sum() / max(len(task) - len(sizes), 1))

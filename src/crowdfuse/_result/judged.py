"""Every answer with the chance that it is wrong, the likeliest errors first."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from .._base.lazy import pa, pc
from .._base.types import Array, Floats
from .._core.chunks import Parts, PerTask
from .._data.answers import AnswerErrors, Answers

MOST_LISTED = 200  # in the report
_DIGITS = 7  # of p_wrong, so that the order of a sum does not decide that of the rows
_SAMPLED = 100  # values of each part, among which the new parts' bounds are chosen


def judged_table(
    answers: Answers,
    posterior: Floats,
    calibrated: Floats,
    workers: pa.Array,
    errors: AnswerErrors,
    label_sep: str,
) -> pa.Table:
    crowd, kind = answers._crowd, answers._kind
    said, p_wrong = errors(answers, calibrated, label_sep)
    return pa.table(
        {
            "task": answers._answered_ids.take(crowd.task),
            "worker": workers.take(crowd.worker),
            "answer": said,
            "label": kind.task_results(answers, posterior, label_sep).take(crowd.task),
            "p_wrong": pc.round(pa.array(p_wrong), _DIGITS),
        }
    )


def worst_first(rows: PerTask) -> PerTask:
    """Equal chances keep their order, and an answer without one comes last."""
    if not isinstance(rows, Parts):
        return _sorted([rows])
    keys = np.sort(np.concatenate(rows.sum(_sample)))
    bounds = np.unique(keys[np.linspace(0, len(keys), len(rows), endpoint=False).astype(int)[1:]])
    return rows.last_use().exchange(len(bounds) + 1, _cut, _sorted, bounds)


def _keys(table: pa.Table) -> Floats:
    return -np.nan_to_num(table["p_wrong"].to_numpy(), nan=-1)


def _sorted(tables: list[pa.Table]) -> pa.Table:
    table = pa.concat_tables(tables)
    return table.take(np.argsort(_keys(table), kind="stable"))


def _sample(table: pa.Table) -> list[Floats]:
    return [np.sort(_keys(table))[:: 1 + len(table) // _SAMPLED]]


def _cut(table: pa.Table, bounds: Array) -> Iterator[pa.Table]:
    order = np.argsort(keys := _keys(table), kind="stable")
    ends = [0, *np.searchsorted(keys[order], bounds), len(order)]
    return (table.take(order[a:b]) for a, b in pairwise(ends))


def likely_errors(rows: PerTask) -> tuple[int, pa.Table]:
    """(how many answers are more likely wrong than right, the first of them)"""
    n, tables = rows.sum(_likely) if isinstance(rows, Parts) else _likely(rows)
    return n, _sorted(tables)[:MOST_LISTED]


def _likely(table: pa.Table) -> tuple[int, list[pa.Table]]:
    wrong = np.flatnonzero((keys := _keys(table)) < -0.5)
    first = wrong
    if len(wrong) > MOST_LISTED:
        first = wrong[keys[wrong] <= np.partition(keys[wrong], MOST_LISTED)[MOST_LISTED]]
    return len(wrong), [table.take(first[np.argsort(keys[first], kind="stable")[:MOST_LISTED]])]

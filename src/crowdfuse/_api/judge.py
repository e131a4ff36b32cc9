"""The alternative annotator test (Calderon, Reichart and Dror 2025)."""

from __future__ import annotations

from numbers import Real
from typing import Any, Unpack

import numpy as np

from .._base.errors import InputError, counted, listed, shown, warn
from .._base.lazy import pa, special
from .._base.notebook import displayed
from .._base.types import Array, Floats, Mask
from .._core.reliability import effective_sample_size, wilson_interval
from .._data.abilities import HasOutcomes
from .._data.naming import workers_named
from .._data.questions import Questions, stacked
from .._read.keywords import ReadOptions
from .agreement import plain_answers
from .functions import reading_options
from .questions import read_each

_LEAST_TASKS, _LEAST_WORKERS = 30, 3
_FALSE_DISCOVERIES, _LEVEL = 0.05, 0.9


def judge(
    answers: Any,
    *,
    candidate: Any,
    reference: Any,
    epsilon: float = 0.1,
    **reading: Unpack[ReadOptions],
) -> pa.Table:
    """Can each candidate, such as a language model, replace the reference workers?

    Args:
        answers: single labels, numbers or comparisons: an `Answers`, or whatever `read` takes.
        candidate: the workers to test, as a list or with commas; `*` is a wildcard.
        reference: the workers whom they would replace.
        epsilon: how far a candidate may trail a worker, as a share of tasks, for being cheaper.

    Returns:
        A row per candidate: worker, winning_rate, advantage, passed and more. The first three
        figures are null for a candidate with too few tasks. Several questions add `question`.

    Raises:
        InputError: if no candidate can be tested.
    """
    if not isinstance(epsilon, Real) or not 0 <= epsilon < 1:
        raise InputError(f"epsilon must be at least 0 and below 1, not {shown(epsilon)}")
    answers = read_each(answers, reading_options(reading))
    if isinstance(answers, Questions):
        test = {"candidate": candidate, "reference": reference, "epsilon": epsilon}
        return displayed(stacked(answers._each(lambda _, own: judge(own, **test))))
    sizes, worker, value = plain_answers(answers, "judge")
    ids, task = answers.worker_ids, np.repeat(np.arange(len(sizes)), sizes)
    tested = workers_named(ids, candidate, "--candidate")
    people = workers_named(ids, reference, "--reference")
    if (both := tested & people).any():
        raise InputError(f"{listed(ids.filter(both).to_pylist())}: both candidate and reference")
    if not tested.any() or people.sum() < 2:
        raise InputError("judge needs a candidate and at least two reference workers")
    usable = people[worker] & (np.bincount(task, people[worker])[task] > 1)
    rows, classes = [], [] if isinstance(answers._kind, HasOutcomes) else answers.classes
    for code in np.flatnonzero(tested):
        own, given = worker == code, np.zeros(len(sizes), value.dtype)
        given[task[own]] = value[own]
        keep = usable & (np.bincount(task, own)[task] > 0)
        shared = np.unique(task[keep], return_inverse=True)[1]
        panel = shared, worker[keep], value[keep], given[task[keep]]
        row = _figures(*panel, epsilon, classes) if keep.any() else {"n_workers": 0}
        rows.append({"worker": ids[code].as_py(), **row})
    needs = f"{_LEAST_TASKS} tasks with the candidate and another reference worker"
    if not any(row["n_workers"] for row in rows):
        raise InputError(f"too little data: no reference worker shares {needs}")
    for row in rows:
        if row["n_workers"] < _LEAST_WORKERS:
            warn(
                f"{shown(row['worker'])} is tested against {counted(row['n_workers'], 'worker')};"
                f" a sound test has {_LEAST_WORKERS}, who each share {needs}"
            )
    return displayed(
        pa.table({name: [row.get(name) for row in rows] for name in max(rows, key=len)})
    )


def _figures(
    task: Array, worker: Array, theirs: Array, own: Array, epsilon: float, classes: list[Any]
) -> dict[str, Any]:
    """The arrays have an entry per reference answer; `own` is the candidate's on the same task."""
    is_number, size = theirs.dtype.kind == "f", np.bincount(task)
    if is_number:
        # Of two answers, the nearer to the others' mean has the lesser squared difference from them.
        origin = theirs[np.cumsum(size) - size][task]
        x, y = theirs - origin, own - origin
        rest = (np.bincount(task, x)[task] - x) / (size[task] - 1)
        lead = np.abs(x - rest) - np.abs(y - rest)
        lead[np.abs(lead) <= 1e-9 * np.abs(x - y)] = 0  # a tie, but for rounding
        to_own = (x - y) ** 2
        squares = (x - (np.bincount(task, x) / size)[task]) ** 2
        to_others = 2 * squares * (size / (size - 1))[task]
    else:
        cell = np.unique(task * (int(theirs.max()) + 1) + theirs, return_inverse=True)[1]
        equal, to_own = np.bincount(cell)[cell] - 1, own == theirs
        lead = np.bincount(task, to_own)[task] - to_own - equal
        to_others = equal / (size[task] - 1)
    row = _test(task, worker, lead, epsilon)
    for prefix, by_answer in {"": to_own, "reference_": to_others}.items():
        by_task = np.bincount(task, by_answer) / size
        if is_number:
            row[f"{prefix}rms_difference"] = float(np.sqrt(by_task.mean()))
        else:
            row |= _share(
                f"{prefix}agreement", by_task.mean(), by_task.var() / len(size), len(size)
            )
    if not is_number:
        row |= _by_class(theirs, own, 1 / size[task], classes)
    return row


def _test(task: Array, worker: Array, lead: Array, epsilon: float) -> dict[str, Any]:
    """`lead` is the candidate's score less the worker's. On a tie both win."""
    counts = {"n_tasks": int(task.max()) + 1, "n_workers": 0}
    keep = np.bincount(worker)[worker] >= _LEAST_TASKS
    if not keep.any():
        return counts
    task, lead, worker = task[keep], lead[keep], np.unique(worker[keep], return_inverse=True)[1]
    n, behind = np.bincount(worker), -np.sign(lead)
    mean = np.bincount(worker, behind) / n
    error = np.sqrt(np.bincount(worker, (behind - mean[worker]) ** 2) / (n - 1) / n)
    p = special.stdtr(n - 1, (mean - epsilon) / np.maximum(error, 1e-100))
    rate = _discoveries(p) / len(n)
    won: Mask = lead >= 0
    wins = np.bincount(worker, won) / n
    influence = np.bincount(task, (won - wins[worker]) / n[worker]) / len(n)
    advantage = _share("advantage", wins.mean(), (influence**2).sum(), len(np.unique(task)))
    verdict = {"winning_rate": rate, "advantage": None, "passed": rate >= 0.5}
    return verdict | advantage | counts | {"n_workers": len(n)}


def _discoveries(p: Floats) -> int:
    """How many hypotheses Benjamini and Yekutieli's procedure rejects."""
    rank = np.arange(1, len(p) + 1)
    limit = _FALSE_DISCOVERIES * rank / (len(p) * (1 / rank).sum())
    return int(rank[np.sort(p) <= limit].max(initial=0))


def _share(name: str, value: float, variance: float, n_tasks: int) -> dict[str, Any]:
    low, high = wilson_interval(
        value, effective_sample_size(value, variance, n_tasks, least=0), n_tasks, _LEVEL, 0
    )
    return {name: float(value), f"{name}_low": float(low), f"{name}_high": float(high)}


def _by_class(theirs: Array, own: Array, weight: Floats, classes: list[Any]) -> dict[str, Any]:
    """Precision and recall, where a task's reference answers share the weight of one truth."""
    hits, said, true = (
        np.bincount(label, w, len(classes)).tolist()
        for label, w in ((own, weight * (own == theirs)), (own, weight), (theirs, weight))
    )
    return {
        f"{name}_{label}": hits[k] / total[k] if total[k] else None
        for k, label in enumerate(classes)
        for name, total in (("precision", said), ("recall", true))
    }

"""`agreement`, and its table by pair of workers."""

from __future__ import annotations

from dataclasses import replace
from numbers import Real
from typing import Any, Unpack, overload

import numpy as np

from .._base.errors import InputError, shown
from .._base.groups import group_by, mix, offsets, owners, spans
from .._base.lazy import pa, sparse
from .._base.memory import require_memory
from .._base.notebook import displayed
from .._base.types import Array
from .._core.crowd import Crowd, Values
from .._core.reliability import cohen, distinct_keys, wilson_interval
from .._data.abilities import Estimable, HasOutcomes, MatchesMarks, able
from .._data.answers import AnyAnswers
from .._data.findings import Agreement
from .._data.questions import Questions
from .._read.keywords import PlaceOptions, ReadOptions, Several
from .aggregator import in_order
from .functions import reading_options
from .keywords import ManyQuestions, OneQuestion
from .questions import read_each

_BLOCK = 2**17  # pairs of answers
_ROW = 14  # doubles for a pair of workers, beside their names


class _Keywords(PlaceOptions, total=False):
    order: Any
    level: float
    pairs: bool
    label_sep: str


@overload
def agreement(answers: OneQuestion, **options: Unpack[_Keywords]) -> Agreement: ...
@overload
def agreement(answers: ManyQuestions, **options: Unpack[_Keywords]) -> dict[str, Agreement]: ...
@overload
def agreement(
    answers: Any, *, question: Several, question_col: str | None = ..., **options: Unpack[_Keywords]
) -> dict[str, Agreement]: ...
@overload
def agreement(
    answers: Any, *, question_col: str, **options: Unpack[_Keywords]
) -> dict[str, Agreement]: ...
@overload
def agreement(
    answers: Any,
    *,
    question: str | None = ...,
    question_col: str | None = ...,
    **options: Unpack[_Keywords],
) -> Agreement: ...
def agreement(
    answers: Any,
    *,
    order: Any = None,
    level: float = 0.9,
    pairs: bool = False,
    **reading: Unpack[ReadOptions],
) -> Agreement | dict[str, Agreement]:
    """How far the workers agree: alpha, kappa, AC1 and raw agreement, with intervals.

    Args:
        answers: an `Answers`, or whatever `read` takes, with its options.
        order: the classes of an ordered scale, from one end to the other.
        level: of the intervals.
        pairs: whether to make `Agreement.pairs`, for all but text, points, masks and rankings.

    Returns:
        An `Agreement`. For several questions, a dict with one for each.
    """
    if not isinstance(level, Real) or not 0 < level < 1:
        raise InputError(f"level must be between 0 and 1, such as 0.9, not {shown(level)}")
    answers = read_each(answers, reading_options(reading), ordered=order is not None)
    if isinstance(answers, Questions):
        orders = answers._orders(order)
        return answers._each(
            lambda name, own: agreement(own, order=orders.get(name), level=level, pairs=pairs)
        )
    if order is not None:
        answers = in_order(answers, order)
    table = displayed(_pair_table(answers, order is not None, level)) if pairs else None
    return replace(answers._kind.agreement(answers, order is not None), level=level, pairs=table)


def plain_answers(answers: AnyAnswers, purpose: str) -> tuple[Array, Array, Array]:
    """Each task's number of answers; each answer's worker, and its class (int) or number (float)."""
    crowd, kind = answers._crowd, answers._kind
    field = kind.scalar_field
    if isinstance(kind, HasOutcomes):
        crowd, field = crowd.changed(kind.as_outcomes), "label"
    if field is None:
        raise InputError(
            f"{purpose} needs single labels, numbers or comparisons, not {kind.title} answers"
        )
    if crowd.unnamed:
        raise InputError(f"{purpose} needs to know who gave each answer")
    sizes, worker, value = (
        crowd.gather(crowd.each(_column, name)) for name in ("sizes", "worker", field)
    )
    return sizes, worker, value


def _column(crowd: Crowd, name: str) -> Array:
    own = {"sizes": crowd.task_sizes, "worker": crowd.worker}
    return own[name] if name in own else crowd.values[name]


def _pair_table(answers: AnyAnswers, ordered: bool, level: float) -> pa.Table:
    """Made for a few workers at a time, as there can be far more pairs of answers than of workers."""
    sets = marks = None
    if isinstance(kind := answers._kind, MatchesMarks) and not answers._crowd.unnamed:
        crowd = answers._crowd
        sizes, worker = (crowd.gather(crowd.each(_column, name)) for name in ("sizes", "worker"))
        marks, value = Values.joined(crowd.total(_listed_values)), np.arange(len(worker))
    elif answers.multi_label and not answers._crowd.unnamed:
        sizes, worker, value, sets = _coded_sets(answers)
    else:
        sizes, worker, value = plain_answers(answers, "the table of pairs")
    m, ids = answers.n_workers, answers.worker_ids
    order = np.lexsort((worker, owners(offsets(sizes))))
    worker, value = worker[order].astype(np.int32), value[order]
    # Each answer is paired with the later ones of its task, whose workers have higher codes.
    later = np.repeat(np.cumsum(sizes), sizes) - np.arange(len(worker)) - 1
    n_pairs = np.bincount(worker, later, m).astype(np.int64)
    if not n_pairs.any():
        raise InputError("there is no table of pairs, as no task has two answers")
    n_rows = int(np.minimum(n_pairs, np.arange(m)[::-1]).sum())
    require_memory(
        n_rows * (_ROW + ids.nbytes / m / 4),
        f"a table of up to {n_rows:,} pairs of workers",
        "leave out --pairs, or some workers with --exclude-workers",
    )
    start, by_worker = group_by(worker, m)
    tables = []
    for span in spans(offsets(n_pairs), 1 + int(n_pairs.sum()) // _BLOCK):
        own = by_worker[start[span.start] : start[span.stop]]
        i = np.repeat(own, later[own])
        if not len(i):
            continue
        j = i + 1 + np.arange(len(i)) - np.repeat(offsets(later[own])[:-1], later[own])
        keys, pair = distinct_keys((worker[i] - span.start).astype(np.int64) * m + worker[j])
        names = {"worker_a": ids.take(span.start + keys // m), "worker_b": ids.take(keys % m)}
        if marks is not None and isinstance(kind, MatchesMarks):
            figures = _mark_figures(kind, pair, marks.take(value[i]), marks.take(value[j]))
        else:
            figures = _pair_figures(pair, value[i], value[j], ordered, level)
        if sets is not None:
            a, b = sets[value[i]], sets[value[j]]
            both, n_ticks = (np.bincount(pair, own.sum(axis=1)) for own in (a * b, a + b))
            figures["f1"] = pa.array(2 * both / np.maximum(n_ticks, 1), mask=n_ticks == 0)
        tables.append(pa.table(names | figures))
    return pa.concat_tables(tables)


def _listed_values(crowd: Crowd) -> list[Values]:
    return [crowd.values]


def _mark_figures(kind: MatchesMarks, pair: Array, ours: Values, theirs: Values) -> dict[str, Any]:
    """F1 over all marks of a pair's shared tasks, with their classes and without."""
    n_marks, columns = np.bincount(pair, ours.sizes + theirs.sizes), {"n_tasks": np.bincount(pair)}
    bare = [own.with_fields(label=np.zeros_like(own["label"])) for own in (ours, theirs)]
    for name, both in {"f1": (ours, theirs), "f1_unlabelled": bare}.items():
        columns[name] = pa.array(
            2 * np.bincount(pair, kind.n_shared(*both)) / np.maximum(n_marks, 1), mask=n_marks == 0
        )
    return columns


def _coded_sets(answers: AnyAnswers) -> tuple[Array, Array, Array, Any]:
    """`plain_answers` with each whole set as a class, and a sparse row of ticks for each such class."""
    crowd, kind = answers._crowd, able(answers._kind, Estimable, "the table of pairs")
    sizes, worker = (crowd.gather(crowd.each(_column, name)) for name in ("sizes", "worker"))
    ticks = sparse.vstack(crowd.total(_ticks, kind), "csr").astype(np.uint64)
    keys = ticks @ mix(np.arange(crowd.n_classes, dtype=np.uint64))
    _, first, code = np.unique(keys, return_index=True, return_inverse=True)
    return sizes, worker, code, ticks[first].astype(float)


def _ticks(crowd: Crowd, kind: Estimable) -> list[Any]:
    return [kind.vectors(crowd.without_gold())[0]]


def _pair_figures(pair: Array, a: Array, b: Array, ordered: bool, level: float) -> dict[str, Any]:
    """The two workers of pair[i] answered a[i] and b[i] on one task."""
    n, is_number, once = np.bincount(pair), a.dtype.kind == "f", np.ones(len(pair))
    columns = {"n_tasks": n}

    def add(name: str, figure: Array, trials: Array, least: float = -1) -> None:
        low, high = wilson_interval(figure, trials, n, level, least)
        for suffix, x in {"": figure, "_low": low, "_high": high}.items():
            columns[name + suffix] = pa.array(x, mask=np.isnan(figure))

    if not is_number:
        add("raw", np.bincount(pair, a == b) / n, n, 0)
        add("cohen_kappa", *cohen(pair, a, b, once, squared=False))
    if is_number or ordered:
        add("weighted_kappa", *cohen(pair, a, b, once, squared=True))
    return columns

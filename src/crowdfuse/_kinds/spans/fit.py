"""The default method for spans: a choice among the marked ones, with workers and tasks judged by distance."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

import numpy as np

from ..._base.backend import kernels
from ..._base.groups import mix, numbered, owners
from ..._base.types import Array, Floats
from ..._core.crowd import AnyCrowd, Crowd, TaskValues, Values
from ..._core.engine import Engine
from ..._core.estimator import Estimate
from ..._structured.weights import Compared, Distance, Weights, compared, fit_weights
from ..._structured.workers import judge_by_distance
from .models import choose_spans
from .texts import scattered_texts, texts_of

_UNLIKE = 0.3  # of the answers' F1 with each other
_LONG = 30  # characters in the mean span, from which workers seldom agree on both edges
# (3, n) as for a `Distance`: what both answers have, and what each has.
Overlap = Callable[[Values, Array, Values, Array], Floats]


def overlap_for(crowd: AnyCrowd) -> Overlap:
    length, n_spans = crowd.total(_lengths)
    return shared_characters if length > _LONG * n_spans else shared_spans


def fit_spans(crowd: AnyCrowd, engine: Engine) -> Estimate:
    rows = choose_spans(crowd, crowd.each(texts_of, scattered_texts(crowd)))
    overlap = overlap_for(crowd)
    distance = partial(span_distance, overlap)
    chunks = compared(crowd, engine, distance)
    weights = fit_weights(crowd, chunks)
    judgement = judge_by_distance(chunks, weights, 1.0)
    posterior = crowd.each(_results, rows, weights, distance)
    both, marked, found = crowd.total(_against_results, posterior, overlap)
    with np.errstate(invalid="ignore"):
        columns = {"precision": both / marked, "recall": both / found}
    notes = []
    if crowd.side is None or crowd.side.text is None:
        notes.append("no task text was used; with it (--tasks), spans are checked and follow words")
    if overlap is shared_characters:
        notes.append("the spans are long, so skill and agreement count shared characters")
    description = "auto: learned each worker's habits and chose among the marked spans"
    details, warnings = {"judgement": judgement}, []
    to_gold, n_compared = chunks.sum(_gold_distances)
    if n_compared - to_gold < _UNLIKE * n_compared * (1 - weights.mean_distance):
        warnings.append(
            "the answers agree with the gold far less than with each other, and so are distrusted."
            " Check that the gold has the same labels and offsets"
        )
    return Estimate(posterior, judgement.skill, columns, description, notes, details, warnings)


def _gold_distances(chunk: Compared) -> Floats:
    return np.array([np.nansum(chunk.to_gold), np.isfinite(chunk.to_gold).sum()])


def _lengths(crowd: Crowd) -> Floats:
    return np.array([(crowd.values["end"] - crowd.values["start"]).sum(), len(crowd.label)])


def _results(crowd: Crowd, rows: Floats, weights: Weights, distance: Distance) -> TaskValues:
    task, start, end, label, confidence = rows.T.copy()
    fields = {"start": start, "end": end, "label": label.astype(np.int32), "confidence": confidence}
    values = Values(fields, np.searchsorted(task, np.arange(crowd.n_tasks + 1)))
    apart = distance(crowd.values, np.arange(crowd.n_answers), values, crowd.task)
    weight = weights.of_workers(crowd)
    mean = crowd.by_task(weight * apart) / crowd.by_task(weight)
    return TaskValues(values, 1 - weights.expected_error(crowd, mean))


def _against_results(crowd: Crowd, posterior: TaskValues, overlap: Overlap) -> Floats:
    counts = overlap(crowd.values, np.arange(crowd.n_answers), posterior.values, crowd.task)
    return np.array([crowd.by_worker(row) for row in counts])


# How much two lists of spans have in common.


def shared_spans(a: Values, i: Array, b: Values, j: Array) -> Floats:
    assert a.start is not None
    assert b.start is not None
    keys, code = numbered(_keys(a) if a is b else np.append(_keys(a), _keys(b)))
    own, theirs = code[: a.start[-1]], code[len(code) - b.start[-1] :]
    shared, seen = np.empty(len(i)), np.full(len(keys), -1)
    i, j = i.astype(np.int64), j.astype(np.int64)
    kernels.count_shared(a.start, own, i, b.start, theirs, j, seen, shared)
    return np.array([shared, a.sizes[i], b.sizes[j]], float)


def _keys(spans: Values) -> Array:
    start, end, label = (
        spans[name].astype(np.int64).view(np.uint64) for name in ("start", "end", "label")
    )
    return mix((start << np.uint64(32)) + end) + label


def shared_characters(a: Values, i: Array, b: Values, j: Array) -> Floats:
    """A character counts once for each label that it has."""
    a, b = a.take(i), b.take(j)
    pair, of_b, start, end, label = _together(a, b)
    pair, of_b, label = (np.tile(x, 2) for x in (pair, of_b, label))
    edge, step = np.concatenate([start, end]), np.repeat([1, -1], len(start))
    order = np.lexsort((edge, label, pair))
    in_a, in_b = (np.cumsum((step * own)[order])[:-1] > 0 for own in (1 - of_b, of_b))
    pair, length = pair[order][:-1], np.diff(edge[order])
    return np.array(
        [np.bincount(pair, length * own, len(a.sizes)) for own in (in_a & in_b, in_a, in_b)], float
    )


def f1(counts: Floats) -> Floats:
    """Two empty lists agree."""
    both, total = counts[0], counts[1] + counts[2]
    return np.where(total > 0, 2 * both / np.maximum(total, 1), 1)


def span_distance(overlap: Overlap, a: Values, i: Array, b: Values, j: Array) -> Floats:
    return 1 - f1(overlap(a, i, b, j))


def _together(a: Values, b: Values) -> tuple[Array, ...]:
    """(pair, whether it is of b, start, end, label) of all their spans."""
    assert a.start is not None
    assert b.start is not None
    pair = np.concatenate([owners(a.start), owners(b.start)])
    fields = (np.concatenate([a[name], b[name]]) for name in ("start", "end", "label"))
    return tuple(x.astype(np.int64) for x in (pair, np.arange(len(pair)) >= a.start[-1], *fields))

"""The default method for spans: a choice among the marked ones, with workers and tasks judged by distance."""

from __future__ import annotations

from functools import partial

import numpy as np

from ..._base.types import Floats
from ..._core.crowd import Crowd
from ..._core.engine import Engine
from ..._core.estimator import Estimate
from ..._core.partitioned import AnyCrowd
from ..._core.values import TaskValues, Values
from ..._structured.weights import Compared, Distance, Weights, compared, fit_weights
from ..._structured.workers import judge_by_distance
from .models import choose_spans
from .overlap import Overlap, shared_characters, shared_spans, span_distance
from .texts import scattered_texts, texts_of

_UNLIKE = 0.3  # of the answers' F1 with each other
_LONG = 30  # characters in the mean span, from which workers seldom agree on both edges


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
    counts = overlap(crowd.values, posterior.values.take(crowd.task))
    return np.array([crowd.by_worker(row) for row in counts])

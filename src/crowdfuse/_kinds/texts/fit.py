"""A fit of text: who is good, which tasks are empty, and how far agreement can be trusted."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from ..._base.groups import offsets
from ..._core.chunks import Chunks
from ..._core.estimator import Estimate
from ..._core.partitioned import AnyCrowd
from ..._core.values import TaskValues, Values
from ..._structured.weights import Compared, Weights, by_task, closest, fit_weights
from ..._structured.workers import judge_by_distance, mean_similarity
from .blanks import Blanks, count_blanks, fit_blanks, written
from .default import without_blocs

_STEEP = 6  # how fast `freedom` rises, around answers that differ in half of their words

Merge = Callable[..., TaskValues]  # of a chunk, the weights and any further arguments


def fit_texts(
    crowd: AnyCrowd, chunks: Chunks[Compared], merge: Merge, description: str, *args: Any
) -> Estimate:
    """Blanks only vote on whether there is any text. The other answers are weighed and merged."""
    weights = fit_weights(crowd, chunks)
    judgement, blanks = judge_by_distance(chunks, weights, 1.0), None
    texts = chunks
    if crowd.total(count_blanks):
        blanks, texts = fit_blanks(crowd, chunks), chunks.map(written)
        weights = fit_weights(crowd, texts)
    alike = np.clip(mean_similarity(texts, weights, 1.0), 0, 1)
    freedom = (1 - alike) ** _STEEP / ((1 - alike) ** _STEEP + alike**_STEEP)
    if merge is not closest:  # which needs equal answers to draw each other
        weights = weights._replace(error=fit_weights(crowd, texts.map(without_blocs)).error)
    posterior = by_task(crowd, chunks, _results, merge, weights, blanks, freedom, *args)
    return Estimate(posterior, judgement.skill, {}, description, details={"judgement": judgement})


def _results(
    chunk: Compared,
    merge: Merge,
    weights: Weights,
    blanks: Blanks | None,
    freedom: float,
    *args: Any,
) -> TaskValues:
    """`freedom` goes from 0 to 1 as good workers come to differ in most words, as translators do.

    Their differences are then choices and not slips, and the truth is one more way to put it. A
    word's own author is no evidence for it, which takes one answer's share off each confidence.
    """
    texts = chunk if blanks is None else written(chunk)
    merged = merge(texts, weights, *args)
    values, confidence = merged.values, merged.confidence
    factor = 1 - freedom / np.maximum(texts.crowd.task_sizes, 2)
    if blanks is not None:
        chance = blanks.chance_of_nothing(chunk)
        empty = (chance > 0.5) | (values.sizes == 0)
        agreed = 1 - weights.expected_error(chunk.crowd, np.zeros(len(empty)))
        confidence = np.where(empty, agreed, confidence)
        factor = np.where(empty, chance, factor * (1 - chance))
        kept = np.repeat(~empty, values.sizes)
        fields = {name: field[kept] for name, field in values.fields.items()}
        values = Values(fields, offsets(values.sizes * ~empty))
    if "confidence" in values.fields:
        own = values["confidence"] * np.repeat(factor.astype(np.float32), values.sizes)
        values = values.with_fields(confidence=own)
    return TaskValues(values, confidence * factor)

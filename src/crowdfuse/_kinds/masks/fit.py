"""The default method for masks: a weighted vote on each pixel."""

from __future__ import annotations

import numpy as np

from ..._base.types import Array, Floats, Mask
from ..._core.chunks import Chunks
from ..._core.crowd import Crowd
from ..._core.estimator import Estimate
from ..._core.partitioned import AnyCrowd
from ..._core.values import TaskValues
from ..._structured.weights import Compared, Weights, by_task, closest, fit_weights
from ..._structured.workers import judge_by_distance
from .ballots import fit_habits, voted_pixels
from .models import mask_distance, shared_pixels, with_unanimous

_HARDLY_ANY = 0.05  # empty answers in the job, for each answer to a task on which no pixel wins
_SHARED_ERROR = 1.5


def fit_masks(crowd: AnyCrowd, chunks: Chunks[Compared]) -> Estimate:
    weights = fit_weights(crowd, chunks)
    judgement = judge_by_distance(chunks, weights, 1.0)
    voted = chunks.map(_voted, weights, fit_habits(chunks, crowd.n_workers))
    n_empty, n_scattered = voted.sum(_doubtful_answers)
    posterior = by_task(crowd, voted, _merged, weights, n_empty < _HARDLY_ANY * n_scattered)
    sums = crowd.total(_against_results, posterior)
    with np.errstate(invalid="ignore"):
        precision, recall = sums[:2] / sums[2:]
    return Estimate(
        posterior,
        judgement.skill,
        {"precision": precision, "recall": recall},
        "auto: weighed the workers; voted on each pixel",
        details={"judgement": judgement},
    )


def discounted(agreed: Floats, n_answers: Array) -> Floats:
    """The expected IoU with the truth, from that with the workers.

    People who outline one image share mistakes, which their agreement cannot show. On real outlines the
    error was about 1.5 times what it suggested, and twice with one or two answers.
    """
    return agreed ** np.clip(1 + 2 / n_answers, _SHARED_ERROR, 2)


def _voted(chunk: Compared, weights: Weights, habits: Floats) -> tuple[Compared, TaskValues]:
    crowd, share = chunk.crowd, weights.of_answers(chunk)[0]
    found = voted_pixels(crowd, habits)
    if crowd.n_classes > 1:
        found = with_unanimous(
            found, crowd.values, crowd.task_start, closest(chunk, weights).values
        )
    apart = mask_distance(crowd.values, np.arange(crowd.n_answers), found, crowd.task)
    return chunk, TaskValues(found, 1 - weights.expected_error(crowd, crowd.by_task(share * apart)))


def _scattered(crowd: Crowd, merged: TaskValues) -> Mask:
    """(n_tasks,) where most saw something, but no pixel won."""
    return (merged.values.sizes == 0) & (
        2 * crowd.by_task(crowd.values.sizes > 0) > crowd.task_sizes
    )


def _doubtful_answers(voted: tuple[Compared, TaskValues]) -> Array:
    """(those that are empty, those to scattered tasks)"""
    crowd = voted[0].crowd
    return np.array(
        [(crowd.values.sizes == 0).sum(), crowd.task_sizes @ _scattered(crowd, voted[1])]
    )


def _merged(voted: tuple[Compared, TaskValues], weights: Weights, never_empty: bool) -> TaskValues:
    """If every image seems to hold something, one answer is a better guess than nothing."""
    chunk, merged = voted
    scattered = never_empty & _scattered(chunk.crowd, merged)
    return merged.replaced(scattered, closest(chunk, weights)) if scattered.any() else merged


def _against_results(crowd: Crowd, posterior: TaskValues) -> Floats:
    """(4, n_workers) sums of each answer's precision and recall, and how many answers have each."""
    both, *sizes = shared_pixels(
        crowd.values, np.arange(crowd.n_answers), posterior.values, crowd.task
    )
    rows = [*(both / np.maximum(size, 1) for size in sizes), *(size > 0 for size in sizes)]
    return np.array([crowd.by_worker(row * 1.0) for row in rows])

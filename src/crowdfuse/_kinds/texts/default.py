"""The default method for text: the core's weights, and then a vote on each word."""

from __future__ import annotations

import numpy as np

from ..._base.backend import kernels
from ..._base.groups import offsets, owners
from ..._base.types import Floats
from ..._core.values import TaskValues
from ..._structured.weights import Compared, Weights, closest
from .tokens import LONGEST, Tokens
from .vote import spelled_out, vote


def merge_texts(chunk: Compared, weights: Weights, by_character: bool = False) -> TaskValues:
    """Each byte has the `confidence` of its token."""
    crowd = chunk.crowd
    assert crowd.values.start is not None
    tokens, keys = Tokens(crowd.values, by_character), np.empty(crowd.n_answers, np.int64)
    kernels.text_keys(crowd.values.start, crowd.values["byte"], keys)  # ties ignore the row order
    found = vote(crowd.task_start, tokens, weights.of_answers(without_blocs(chunk))[0], keys)
    task, start = owners(found.start), offsets(found.kept)[found.start]
    # A column's error is `expected_error` of its doubt, and linear in that doubt.
    least, most = (weights.expected_error(crowd, np.full(crowd.n_tasks, x)) for x in (0.0, 1.0))
    error = least[task] * found.kept + (most - least)[task] * _doubt(found.share, weights)
    n_kept = np.diff(start)
    wrong = np.minimum(np.bincount(task, error, crowd.n_tasks) / np.maximum(n_kept, 1), 1)
    values = spelled_out(
        tokens, found.token[found.kept], start, 1 - error[found.kept], by_character
    )
    merged = TaskValues(values, 1 - wrong)

    n_characters = np.diff(offsets(values["byte"] & 0xC0 != 0x80)[values.start])
    if not (unusable := (n_kept == 0) | (n_characters > LONGEST)).any():
        return merged
    whole = closest(chunk, weights)
    sure = np.minimum(whole.confidence, np.where(np.diff(found.start) > 0, 1 - wrong, 0.5))
    own = whole.values.with_fields(confidence=np.repeat(sure, whole.values.sizes).astype("f4"))
    return merged.replaced(unusable, TaskValues(own, sure))


def without_blocs(chunk: Compared) -> Compared:
    """Without the pairs of equal answers that are a minority of their task.

    Those may have left a prefilled text as it was, and must not gain weight from each other.
    """
    crowd, equal = chunk.crowd, chunk.distance == 0
    size = 1 + np.bincount(
        np.append(chunk.first[equal], chunk.second[equal]), None, crowd.n_answers
    )
    keep = ~(equal & (2 * size < crowd.task_sizes[crowd.task])[chunk.first])
    return Compared(
        crowd, chunk.first[keep], chunk.second[keep], chunk.distance[keep], chunk.to_gold
    )


def _doubt(share: Floats, weights: Weights) -> Floats:
    """The chance that a column's winner is wrong: the share that lost, or less.

    Where answers mostly agree, dissent is a slip, and a majority's odds are raised to a power of up
    to 3. Where two thirds of the words differ, dissent is as good as its share.
    """
    power = np.where(share > 0.5, max(3 - 3 * weights.mean_distance, 1), 1)
    lost = np.maximum(1 - share, 0) ** power
    return lost / (lost + share**power)

"""Answers that count as one: a worker's samples, and those of a group of workers who err together."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from ..._base.groups import mix, numbered, offsets
from ..._base.types import Array, Codes, Floats, Mask
from ..._core.crowd import SHARE, SWAPPED, Crowd
from ..._data.rows import PROMPT
from .default import left_share


def voices_of(n_workers: int, groups: Iterable[Mask]) -> Codes:
    """Each worker's own code, or that of the first in their group."""
    voice = np.arange(n_workers, dtype=np.int32)
    for members in groups:
        voice[members] = members.argmax()
    return voice


def joined_codes(*columns: Array) -> Codes:
    """A code for each distinct row, in order of appearance."""
    key = np.zeros(len(columns[0]), np.uint64)
    for column in columns:
        key = mix(key ^ column.astype(np.uint64))
    return numbered(key.view(np.int64))[1]


def places_among_equals(code: Codes) -> Array:
    return np.argsort(np.argsort(code, kind="stable")) - offsets(np.bincount(code))[code]


def merged(crowd: Crowd, voice: Codes) -> Crowd:
    """One answer, with the mean share of the win, for each voice, prompt and order of a pair.

    Without prompts, the workers' first answers on a pair go together, then their second, and so on.
    """
    values, prompt = crowd.values, crowd.values.fields.get(PROMPT, np.full(crowd.n_answers, np.nan))
    nth = places_among_equals(joined_codes(crowd.task, crowd.worker, values["left"]))
    order = values.fields.get(SWAPPED, values["left"])
    code = joined_codes(
        crowd.task, voice[crowd.worker], np.where(np.isnan(prompt), nth, prompt), order
    )
    keep = np.zeros(crowd.n_answers, bool)
    keep[np.unique(code, return_index=True)[1]] = True
    share: Floats = (np.bincount(code, left_share(crowd)) / np.bincount(code))[code]
    return replace(crowd, values=values.with_fields(**{SHARE: share})).answers_where(keep)[0]

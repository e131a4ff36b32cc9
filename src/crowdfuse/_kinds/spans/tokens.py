"""Texts as tokens."""

from __future__ import annotations

import re
from typing import NamedTuple
from zlib import crc32

import numpy as np

from ..._base.groups import distinct, offsets, owners
from ..._base.types import Array

NO_WORD = -1
_UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff"
WORD = rf"[^\W{_UNSPACED}]"  # a character of one
_TOKEN = re.compile(rf"{WORD}+|\S")


class Tokens(NamedTuple):
    """Places are `place(task, offset)`, so that one sorted array serves all tasks."""

    start: Array  # (n_tokens,) places
    end: Array  # (n_tokens,) places
    word: Array  # a hash of the folded text, or NO_WORD

    def covered(self, start: Array, end: Array) -> tuple[Array, Array]:
        """(first token, one past the last) of the spans between these places."""
        return np.searchsorted(self.end, start, "right"), np.searchsorted(self.start, end)


def place(task: Array, offset: Array) -> Array:
    return (task.astype(np.int64) << 32) + offset.astype(np.int64)


def offset_of(places: Array) -> Array:
    return places & 0xFFFFFFFF


def tokenize(texts: list[str | None], edges: Array) -> Tokens:
    """Words, signs and the characters of unspaced scripts, cut again at the places in `edges`.

    So any span that somebody marked is a run of whole tokens. A task without text has only those cuts.
    """
    edges = distinct(edges)
    bounds = np.searchsorted(edges, np.arange(len(texts) + 1) << 32)
    rows: list[tuple[int, int, int]] = []
    for task, text in enumerate(texts):
        zero = task << 32
        if text is not None:
            rows += [
                (zero + m.start(), zero + m.end(), crc32(m[0].casefold().encode()))
                for m in _TOKEN.finditer(text)
            ]
        elif bounds[task] < bounds[task + 1]:
            rows.append((zero, int(edges[bounds[task + 1] - 1]) + 1, NO_WORD))
    start, end, word = np.array(rows, np.int64).reshape(-1, 3).T
    if len(start):
        inside = np.searchsorted(start, edges) - 1
        cuts = edges[(inside >= 0) & (edges < end[inside])]
        pieces = np.sort(np.concatenate([start, cuts]))
        word = word[np.searchsorted(start, pieces, "right") - 1]
        start, end = pieces, np.sort(np.concatenate([end, cuts]))
    return Tokens(start, end, word)


def ranges(first: Array, stop: Array) -> tuple[Array, Array]:
    """(first[i], ..., stop[i] - 1 for every i in turn; the i of each)"""
    start = offsets(stop - first)
    owner = owners(start)
    return np.arange(start[-1]) + (first - start[:-1])[owner], owner

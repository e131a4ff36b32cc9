"""What speaks for a candidate besides its readers: how its words are marked elsewhere."""

from __future__ import annotations

import numpy as np

from ..._base.types import Array, Floats
from ..._core.chunks import Tally
from ..._core.crowd import Crowd
from .candidates import Candidates
from .tokens import NO_WORD, Tokens, ranges

_BANDS = (0.1, 0.4)  # of the share of a word's other occurrences that are marked
N_BANDS = len(_BANDS) + 2  # the last is for words that occur nowhere else
_WHOLE = 2520  # the votes of all readers


def word_counts(_: Crowd, tokens: Tokens, candidates: Candidates) -> tuple[Tally, Tally]:
    """(the occurrences of each word; the votes on them, by word and label)"""
    token, own = ranges(*tokens.covered(candidates.start, candidates.end))
    keys = _keys(tokens.word[token], candidates.label[own])
    return Tally.of(tokens.word), Tally.of(keys, _votes(candidates)[own])


def clues_of(
    _: Crowd, tokens: Tokens, candidates: Candidates, counts: tuple[Tally, Tally]
) -> Array:
    """(2, n_candidates) bands of how often a word has the label elsewhere: the least for the words
    within, and the most for the two beside it."""
    first, stop = tokens.covered(candidates.start, candidates.end)
    n, (token, own) = len(first), ranges(first, stop)
    here = Tally.of(_keys(token, candidates.label[own]), _votes(candidates)[own])

    def elsewhere(token: Array, label: Array) -> Floats:
        word = tokens.word[token]
        others = np.where(word == NO_WORD, 0, _at(counts[0], word) - 1)
        votes = _at(counts[1], _keys(word, label)) - _at(here, _keys(token, label))
        return np.where(others > 0, votes / np.maximum(others, 1) / _WHOLE, np.nan)

    inside = np.full(n, np.nan)
    np.fmin.at(inside, own, elsewhere(token, candidates.label[own]))
    beside = np.full(n, np.nan)
    for token in (np.maximum(first - 1, 0), np.minimum(stop, len(tokens.word) - 1)):
        outside = (token < first) | (token >= stop)
        outside &= tokens.start[token] >> 32 == candidates.start >> 32
        beside = np.fmax(beside, np.where(outside, elsewhere(token, candidates.label), np.nan))
    shares = np.array([inside, beside])
    return np.where(np.isnan(shares), N_BANDS - 1, np.digitize(shares, _BANDS))


def _votes(candidates: Candidates) -> Array:
    """Whole numbers, whose sums do not depend on their order."""
    return _WHOLE * candidates.n_marks // candidates.n_readers


def _keys(code: Array, label: Array) -> Array:
    return (code.astype(np.int64) << 30) + label + 1


def _at(tally: Tally, keys: Array) -> Array:
    """0 for a key that it lacks."""
    row = np.minimum(np.searchsorted(tally.keys, keys), len(tally.keys) - 1)
    return np.where(tally.keys[row] == keys, tally.sums[row], 0)

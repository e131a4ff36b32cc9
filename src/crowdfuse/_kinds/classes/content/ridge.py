"""Ridge regressions of the answers' beliefs on the tasks' content.

A regression that saw a task's own answers would echo them, and they would count twice. So each comes
with a score for every task that it learned from, made without that task.
"""

from __future__ import annotations

from itertools import groupby
from typing import NamedTuple, Protocol

import numpy as np

from ...._base.backend import kernels
from ...._base.groups import code_counts, key_sums, owners, taken, task_sums
from ...._base.lazy import pa, pc
from ...._base.strings import as_text, text_buffers, text_keys
from ...._base.types import Array, Codes, Floats, Offsets
from ...._core.crowd import SideData
from ...._core.engine import in_threads

_BITS = 20  # of a gram's hash
_MOST_CHARACTERS = 1000  # of a text
_TEXT_RIDGE = 3.0
_WORD_WEIGHT = 1.5  # of words and their pairs, against runs of characters
_FOLD_WORK = 2**27  # there are as many folds as keep grams times columns under this
_RUN = 2**11  # texts, whose grams are held at once
_RIDGES = 0.1, 0.3, 1, 3, 10, 30, 100  # for numbers whose rows have a mean squared length of 1
_LEAST_PROBABILITY = 1e-3
# ASCII other than letters and digits parts words. Marks of a question, a shout or an apostrophe stay.
_IN_WORDS = bytes(b if b > 127 or chr(b).isalnum() or chr(b) in "'!?" else 32 for b in range(256))


class Effort(NamedTuple):
    most_folds: int
    n_steps: int  # of conjugate gradients


FULL = Effort(10, 12)
QUICK = Effort(4, 6)  # finds about four fifths of the gain in a quarter of the time


class Regression(Protocol):
    def scores(self, side: SideData) -> Floats:
        """(n_tasks, n_columns) for tasks that it did not learn from."""


def regressions(
    side: SideData, targets: Floats, effort: Effort = FULL
) -> list[tuple[Regression, Floats]]:
    """One for the text and one for each group of numbers, with left-out scores. Targets are centred."""
    found: list[tuple[Regression, Floats]] = []
    if side.text is not None:
        found.append(_of_text(side.text, targets, effort))
    if side.numbers is not None:
        found += [_of_numbers(side.numbers, *own, targets) for own in _groups(side.number_names)]
    return found


# Text, as TF-IDF of hashed words, pairs of words and runs of characters.


class _Rows(NamedTuple):
    """A sparse matrix with rows of length 1."""

    text: Codes
    column: Codes
    value: Floats


class _TextRegression(NamedTuple):
    column: Codes  # (2^_BITS,) of each gram, or -1 if it was seen less than twice
    rarity: Floats  # (n_grams,)
    weights: Floats  # (n_grams, n_columns)

    def rows(self, start: Offsets, gram: Codes) -> _Rows:
        known = np.flatnonzero((column := taken(self.column, gram)) >= 0)
        text, column = owners(start)[known], column[known]
        value = self.rarity[column]
        value /= np.sqrt(key_sums(text, value * value, len(start) - 1))[text]
        return _Rows(text, column, value)

    def scores(self, side: SideData) -> Floats:
        texts: pa.Array = side.text
        # A row for each gram, of its part in the scores and in the squared length, and one of zeros.
        table = self.rarity[:, None] * np.column_stack([self.weights, self.rarity])
        table = np.pad(table, [(0, 1), (0, 0)])
        row = np.where(self.column < 0, len(table) - 1, self.column).astype(np.int32)

        def scored(first: int) -> Floats:
            start, gram = _grams(texts[first : first + _RUN])
            sums = task_sums(start, taken(row, gram), table)
            return sums[:, :-1] / np.sqrt(np.maximum(sums[:, -1:], 1e-300))

        return np.concatenate([*in_threads(scored, range(0, len(texts), _RUN))])


def _grams(texts: pa.Array) -> tuple[Offsets, Codes]:
    """(where each text's grams start, their hashes)"""
    texts = pc.utf8_lower(
        pc.utf8_slice_codeunits(as_text(texts).fill_null(""), 0, _MOST_CHARACTERS)
    )
    start, data = text_buffers(texts)
    data = np.frombuffer(data.tobytes().translate(_IN_WORDS), np.uint8)
    gram_start, gram = (
        np.empty(len(start), np.int64),
        np.empty(4 * len(data) + len(start), np.int32),
    )
    kernels.text_grams(start, data, _BITS, gram_start, gram)
    return gram_start, gram[: gram_start[-1]]


def _of_text(texts: pa.Array, targets: Floats, effort: Effort) -> tuple[Regression, Floats]:
    (n, k), (start, gram) = targets.shape, _grams(texts)
    seen = code_counts(gram, 2**_BITS)
    kept = np.flatnonzero(seen > 1)
    column = np.full(len(seen), -1, np.int32)
    column[kept] = np.arange(len(kept))
    rarity = (1 + np.log(np.maximum(n / seen[kept], 1))) * np.where(kept & 1, _WORD_WEIGHT, 1)
    model = _TextRegression(column, rarity, np.empty((len(kept), k)))
    rows = model.rows(start, gram)
    n_folds = int(np.clip(_FOLD_WORK / (len(rows.text) * k + 1), 2, effort.most_folds)) // 2 * 2
    # By the texts' hashes, so that the order of the rows does not matter.
    fold = text_keys(as_text(texts).fill_null(""))[0].argsort(kind="stable").argsort() % n_folds
    halves = np.split(np.arange(n_folds), 2)
    solved = in_threads(_solved, halves, rows, len(kept), targets, fold, effort.n_steps)
    scores, weights = zip(*solved, strict=True)
    return model._replace(weights=np.add(*weights) / n_folds), np.add(*scores)


def _solved(
    folds: Array, rows: _Rows, n_grams: int, targets: Floats, fold: Array, n_steps: int
) -> tuple[Floats, Floats]:
    """(the scores of these folds' texts, the sum of their models' weights)

    Each model solves (X X' + ridge) a = y on the texts outside its fold, and all share one pass over X.
    """
    (n, k), width = targets.shape, len(folds) * targets.shape[1]
    learns = np.repeat(fold[:, None] != folds, k, axis=1)
    residual = np.tile(targets, len(folds)) * learns
    direction, energy = residual.copy(), (residual**2).sum(axis=0)
    scores, weights, by_gram = np.zeros((n, width)), *np.zeros((2, n_grams, width))
    for _ in range(n_steps):
        by_gram[:], product = 0, np.zeros((n, width))
        kernels.add_sparse_dot(rows.column, rows.text, rows.value, direction, by_gram, width)
        kernels.add_sparse_dot(*rows, by_gram, product, width)
        pull = product * learns + _TEXT_RIDGE * direction
        step = energy / np.maximum((direction * pull).sum(axis=0), 1e-300)
        scores += step * product
        by_gram *= step
        weights += by_gram
        residual -= step * pull
        old, energy = energy, (residual**2).sum(axis=0)
        direction = residual + energy / np.maximum(old, 1e-300) * direction
    return (scores * ~learns).reshape(n, -1, k).sum(axis=1), weights.reshape(
        n_grams, len(folds), k
    ).sum(axis=1)


# Numbers: a column of vectors, or all the plain columns together.


def _groups(names: tuple[str, ...]) -> list[tuple[Array, bool]]:
    """(its columns, whether they came as one vector)"""
    vector = [name.rpartition("[")[0] if name.endswith("]") else "" for name in names]
    order = sorted(range(len(names)), key=vector.__getitem__)
    return [(np.array([*own]), bool(name)) for name, own in groupby(order, vector.__getitem__)]


class _NumberRegression(NamedTuple):
    columns: Array
    are_shares: bool
    is_embedding: bool
    mean: Floats
    scale: Floats
    weights: Floats

    def rows(self, numbers: Floats) -> Floats:
        x = numbers[:, self.columns]
        x = (
            (np.log(np.maximum(x, 0) + _LEAST_PROBABILITY) if self.are_shares else x) - self.mean
        ) * self.scale
        return (
            x / np.maximum(np.linalg.norm(x, axis=1, keepdims=True), 1e-12)
            if self.is_embedding
            else x
        )

    def scores(self, side: SideData) -> Floats:
        assert side.numbers is not None
        runs = np.array_split(side.numbers, 1 + len(side.numbers) // _RUN)
        return np.concatenate([self.rows(run) @ self.weights for run in runs])


def _of_numbers(
    numbers: Floats, columns: Array, is_vector: bool, targets: Floats
) -> tuple[Regression, Floats]:
    """By the closed form for leaving one out, at the ridge whose scores follow the targets best."""
    x = numbers[:, columns]
    are_shares = bool(
        len(columns) > 1 and x.min() >= 0 and np.allclose(x.sum(axis=1), 1, atol=0.02)
    )
    x = np.log(x + _LEAST_PROBABILITY) if are_shares else x
    mean, spread = x.mean(axis=0), x.std(axis=0)
    varies = spread > 1e-12 * np.abs(mean)
    is_embedding = is_vector and not are_shares and len(columns) > 8
    scale = varies / np.where(varies & (not is_embedding), spread * np.sqrt(len(columns)), 1)
    model = _NumberRegression(columns, are_shares, is_embedding, mean, scale, np.empty(0))
    x = model.rows(numbers)
    if len(x) < len(columns):
        energy, basis = np.linalg.eigh(x @ x.T)
        axes = x.T @ basis / np.sqrt(np.maximum(energy, 1e-9))
    else:
        energy, axes = np.linalg.eigh(x.T @ x)
    x = x @ axes
    pulls, squares = x.T @ targets, x * x

    def left_out(ridge: float) -> Floats:
        own = squares @ (shrunk := 1 / (np.maximum(energy, 0) + ridge))[:, None]
        return (x @ (pulls * shrunk[:, None]) - own * targets) / (1 - own)

    def merit(ridge: float) -> float:
        return float(
            np.vdot(scores := left_out(ridge), targets) / (np.linalg.norm(scores) + 1e-300)
        )

    ridge = max(_RIDGES, key=merit)
    weights = axes @ (pulls / (np.maximum(energy, 0) + ridge)[:, None])
    return model._replace(weights=weights), left_out(ridge)

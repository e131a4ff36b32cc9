"""Tasks as a few numbers each, such as topic shares, and the class prior that like tasks give."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from ...._base.backend import kernels
from ...._base.errors import InputError
from ...._base.lazy import special
from ...._base.types import Floats
from ...._core.crowd import SideData
from ...._core.engine import SERIAL, Engine
from ....text._biterm import BitermTopics
from ....text._tokens import Corpus

_MOST_SHARES = 32  # wider tables of shares are reduced like any other numbers
_WORD_PRIOR = 1.0  # texts per class, spread as the classes are, that each word is credited with
_RIDGE = 0.1  # times the number of columns, on standardised ones
_EVIDENCE = 3.0  # in log-likelihood, that a weight must gain to be used
_MOST_WEIGHT = 6.0
_SAMPLE = 2**15


@dataclass
class TaskSpace:
    """T, and the way to the T of a new task."""

    rows: Floats  # (n_tasks, D)
    names: list[str]
    is_shares: bool = True
    topics: BitermTopics | None = None
    projection: tuple[Floats, Floats] | None = None  # mean and basis of numeric columns

    def entropy(self, rows: Floats) -> Floats:
        """H, from 0 to 1. Constant unless the rows are shares."""
        if not self.is_shares or rows.shape[1] < 2:
            return np.ones(len(rows))
        return special.entr(np.maximum(rows, 0)).sum(axis=1) / np.log(rows.shape[1])

    def of_new(self, task: Any) -> Floats:
        """(1, D) for a text, a row of the numeric columns, or None for an average task."""
        if task is None or not self.names:
            return self.rows.mean(axis=0, keepdims=True)
        if self.topics is not None:
            if not isinstance(task, str):
                raise InputError("the model was fitted on text, so describe the task by its text")
            return self.topics.transform([task])
        width = len(self.projection[0]) if self.projection else self.rows.shape[1]
        try:
            row = np.asarray(task, float).reshape(1, width)
        except (TypeError, ValueError):
            raise InputError(
                f"describe the task by {width} numbers, as in the tasks table"
            ) from None
        return row if self.projection is None else (row - self.projection[0]) @ self.projection[1]

    def typical(self) -> Floats:
        """(D, D): for each topic, the mean of the tenth of the tasks that have most of it."""
        top = self.rows >= np.quantile(self.rows, 0.9, axis=0) - 1e-12
        return top.T @ self.rows / top.sum(axis=0)[:, None]


def corpus_of(side: SideData, engine: Engine = SERIAL) -> Corpus:
    if "corpus" not in side.cache:
        side.cache["corpus"] = Corpus.of(side.text, engine)  # type: ignore[arg-type]
    return side.cache["corpus"]


def standardised(numbers: Floats) -> Floats:
    """Each column with mean 0 and, unless it is constant, variance 1."""
    spread = numbers.std(axis=0)
    return (numbers - numbers.mean(axis=0)) / np.where(spread > 0, spread, 1)


def task_space(
    side: SideData | None, n_tasks: int, n_topics: int, seed: int, engine: Engine
) -> TaskSpace:
    if side is None or not side.has_tasks:
        return TaskSpace(np.empty((n_tasks, 0)), [])
    if (key := ("space", n_topics, seed)) not in side.cache:
        if (numbers := side.topic_numbers) is not None:
            side.cache[key] = _of_numbers(numbers, list(side.number_names), n_topics)
        else:
            topics = BitermTopics(n_topics=n_topics, seed=seed)
            rows = topics._fit(corpus_of(side, engine), engine)
            side.cache[key] = TaskSpace(
                rows, [f"topic_{z}" for z in range(n_topics)], topics=topics
            )
    return side.cache[key]


def _of_numbers(numbers: Floats, names: list[str], most: int) -> TaskSpace:
    if (
        len(names) <= _MOST_SHARES
        and numbers.min() >= 0
        and np.allclose(numbers.sum(axis=1), 1, atol=0.02)
    ):
        return TaskSpace(numbers, names)
    mean, spread = numbers.mean(axis=0), numbers.std(axis=0)
    basis = np.diag(1 / np.where(spread > 1e-12 * np.abs(mean), spread, np.inf))
    if len(names) > most:
        scaled = (numbers - mean) * np.diag(basis)
        energy, axes = np.linalg.eigh(scaled.T @ scaled / len(scaled))
        axes = axes[:, ::-1][:, :most]
        axes = axes * np.sign(axes[np.abs(axes).argmax(axis=0), np.arange(most)])
        basis = basis @ axes / np.sqrt(max(energy[-most:].mean(), 1e-12))
        names = [f"component_{z}" for z in range(most)]
    basis /= np.sqrt(len(names))  # rows of about length 1, as shares are
    return TaskSpace((numbers - mean) @ basis, names, False, projection=(mean, basis))


# A class prior for each task, from what the *other* tasks with like words or numbers turned out to be.
#
# A classifier that saw a task's own answers would echo them, and count them twice. So both models here
# are ones whose leave-one-out predictions have a closed form, and their weight is whatever best
# explains the answers: none, if the text says nothing about the class.


class TaskPrior:
    """Class priors from the tasks' words or numbers.

    Attributes:
        weight: of the last prior; 0 if the tasks' data did not help.
        words: sparse (n_tasks, n_words) of 0 and 1, if the data is text.
    """

    def __init__(self, side: SideData) -> None:
        self.weight = 0.0
        if (numbers := side.topic_numbers) is None:
            self.words = corpus_of(side).pruned(2).presence()
            self._basis = None
            return
        x = standardised(numbers)
        energy, axes = np.linalg.eigh(x.T @ x)
        self._basis = x @ axes / np.sqrt(np.maximum(energy, 0) + _RIDGE * len(energy))  # hat = B B'

    def prior(self, posterior: Floats, evidence: Floats, base: Floats) -> Floats:
        """(n_tasks, K), or `base` if that is as good.

        `evidence` is each task's likelihood of its answers, up to a factor.
        """
        from scipy.optimize import minimize_scalar

        lift, loss = self._lift_and_loss(posterior, evidence, base)
        best = minimize_scalar(loss, bounds=(0, _MOST_WEIGHT), options={"xatol": 1e-3})
        self.weight = round(best.x, 2) if loss(0) - best.fun > _EVIDENCE else 0.0
        if not self.weight:
            return base
        odds = base[:, None] * np.exp(self.weight * lift)
        return np.ascontiguousarray((odds / odds.sum(axis=0)).T)

    def _lift_and_loss(
        self, posterior: Floats, evidence: Floats, base: Floats
    ) -> tuple[Floats, Callable[[float], float]]:
        """(K, n_tasks) scores of at most 0, and the loss of a weight on them, on an even sample."""
        score = self._by_words(posterior) if self._basis is None else self._by_numbers(posterior)
        # Classes as rows, so that sums run along memory.
        step, lift = 1 + len(score) // _SAMPLE, np.ascontiguousarray(score.T)
        lift -= lift.mean(axis=1, keepdims=True)
        lift /= max(np.sqrt(np.vdot(lift, lift) / lift.size), 1e-9)
        lift -= lift.max(axis=0)
        sample = np.ascontiguousarray(lift[:, ::step])
        seen = np.ascontiguousarray(evidence[::step].T)
        base, scratch = np.ascontiguousarray(base), np.empty(sample.shape[1])
        return lift, lambda weight: kernels.prior_loss(sample, seen, base, float(weight), scratch)

    def _by_words(self, posterior: Floats) -> Floats:
        """Naive Bayes: the summed log lift of a text's words, over the root of their number."""
        words, (n, k) = self.words, posterior.shape
        share = (posterior.sum(axis=0) + 1) / (n + k)
        counts = words.T @ posterior + _WORD_PRIOR * k * share
        score, start = (
            -np.outer(np.diff(words.indptr), np.log(share)),
            words.indptr.astype(np.int64),
        )
        counts, own = np.ascontiguousarray(counts), np.ascontiguousarray(posterior)
        kernels.word_lifts(start, words.indices.astype(np.int32), counts, own, np.empty(k), score)
        score -= score.mean(axis=1, keepdims=True)
        return score / np.sqrt(np.maximum(np.diff(words.indptr), 1))[:, None]

    def _by_numbers(self, posterior: Floats) -> Floats:
        """Ridge regression."""
        assert self._basis is not None
        centred = posterior - np.ones(len(posterior)) @ posterior / len(posterior)
        own = np.einsum("ij,ij->i", self._basis, self._basis)[:, None]
        return (self._basis @ (self._basis.T @ centred) - own * centred) / (1 - own)

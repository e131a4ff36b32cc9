"""How each worker stands against the others' beliefs, in sums that do not grow with the classes."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from ...._base.groups import offsets, owners, spans, take_groups
from ...._base.types import Array, Floats, Mask
from ...._core.chunks import Tally, added
from ...._core.crowd import Crowd
from ...._core.partitioned import AnyCrowd
from ..inference.rows import Compact

SURE = 0.6  # belief from which another label counts as a mistake
_BLOCK = 2**19  # answers times the classes given on their tasks


class BeliefSums(NamedTuple):
    """Sums over each worker's answers that can be judged, and over the classes. q is the belief in a
    class or label from gold or the task's other answers alone, and a is 1 if the worker gave it."""

    n_judged: Floats  # (m,), as are the next seven
    q: Floats
    a: Floats
    qa: Floats
    doubt: Floats  # q (1 - q)
    covariance: Floats  # of q and a
    spread: Floats  # the variance of q
    noise: Floats  # the same, times the variance of a
    # (m, 5) with g the class number given, and s the expected one under q: g, s, g^2, s^2 and s g
    steps: Floats
    rate: Tally  # by (worker, class): the share of answers that give it
    right: Tally  # by (worker, class): given, and believed
    wrong: Tally  # by (worker, the one believed but not given, the one given instead); k is "none"
    n_classes: int

    def with_rows(self, workers: Mask, other: BeliefSums) -> BeliefSums:
        """With the `other` sums for some workers."""

        def tally(ours: Tally, theirs: Tally, per_worker: int) -> Tally:
            keep, take = ~workers[ours.keys // per_worker], workers[theirs.keys // per_worker]
            kept = Tally(ours.keys[keep], ours.sums[keep])
            return kept + Tally(theirs.keys[take], theirs.sums[take])

        k = self.n_classes
        arrays = (np.where(workers, b.T, a.T).T for a, b in zip(self[:9], other[:9], strict=True))
        tallies = map(tally, self[9:12], other[9:12], (k, k, (k + 1) ** 2))
        return BeliefSums._make([*arrays, *tallies, k])


def of_tables(n_judged: Floats, tables: Floats, steps: Floats, wrong: Tally) -> BeliefSums:
    """`tables` is (6, m, k): the answers that take a stand on a class, q, a, q^2, q a, and `right`.
    `steps` is the last two columns of that field."""
    cast, q, a, qq, qa, right = tables
    k = q.shape[1]
    mean, rate, place = q / np.maximum(cast, 1), a / np.maximum(cast, 1), np.arange(k, dtype=float)
    spread = np.maximum(qq - mean * q, 0)
    terms = q, a, qa, q - qq, qa - mean * a, spread, spread * rate * (1 - rate)
    steps = np.column_stack([a @ place, q @ place, a @ place**2, steps])
    tallies = (Tally(np.flatnonzero(x), x[x != 0]) for x in (rate, right))
    return BeliefSums._make([n_judged, *(x.sum(axis=1) for x in terms), steps, *tallies, wrong, k])


def of_given(crowd: AnyCrowd, belief: Any, odds: Floats, aside: Mask) -> BeliefSums:
    """From the `Compact` posterior of `one_coin`. An answer's q is the same, r, for every class that
    its task was not given, so a worker needs sums only for the classes that their tasks were."""
    m, k = crowd.n_workers, crowd.n_classes
    by_worker, cells, wrong = crowd.total(_given_sums, belief, odds, aside)
    (n_judged, r, rr, *steps), worker = by_worker, cells.keys // k
    n, n_others = np.maximum(n_judged, 1), k - np.bincount(worker, minlength=m)
    q, qq, a, qa, right = cells.sums
    q, qq, rate = q + r[worker], qq + rr[worker], a / n[worker]
    spread = np.maximum(qq - q * q / n[worker], 0)

    def total(own: Floats, other: Floats | float = 0.0) -> Floats:
        return np.bincount(worker, own, m) + n_others * other

    return BeliefSums(
        n_judged,
        total(q, r),
        total(a),
        total(qa),
        total(q - qq, r - rr),
        total(qa - q * rate),
        total(spread, np.maximum(rr - r * r / n, 0)),
        total(spread * rate * (1 - rate)),
        np.column_stack(steps),
        Tally(cells.keys[a > 0], rate[a > 0]),
        Tally(cells.keys[right > 0], right[right > 0]),
        wrong,
        k,
    )


@dataclass(frozen=True)
class _Cells:
    """A `Tally` by (worker, class) of q - r, q^2 - r^2, a, q a, and `right`."""

    keys: Array
    sums: list[Floats]

    @classmethod
    def of(cls, keys: Array, values: Any) -> _Cells:
        keys, place = np.unique(keys, return_inverse=True)
        return cls(keys, [np.bincount(place, own, len(keys)) for own in values])

    def __add__(self, other: _Cells) -> _Cells:
        return _Cells.of(np.append(self.keys, other.keys), map(np.append, self.sums, other.sums))


def _given_sums(
    crowd: Crowd, belief: Compact, odds: Floats, aside: Mask
) -> tuple[Floats, _Cells, Tally]:
    start = offsets(crowd.task_sizes * (np.diff(belief.given.start) + 1))
    runs = (crowd.tasks_in(span) for span in spans(start, 1 + start[-1] // _BLOCK))
    return added(_run_sums(run, belief, odds, aside) for run in runs)


def _run_sums(
    crowd: Crowd, belief: Compact, odds: Floats, aside: Mask
) -> tuple[Floats, _Cells, Tally]:
    k, counted = np.int64(crowd.n_classes), ~aside[crowd.worker]
    judged = (crowd.by_task(counted) + crowd.has_gold)[crowd.task] > counted
    worker, said, counted = crowd.worker[judged], crowd.label[judged], counted[judged]
    task, n = crowd.task[judged] + crowd.first_task, len(worker)
    # Pairs of an answer and a class: first its own, and then the other classes that its task was given.
    start, entries = take_groups(belief.given.start, task)
    answer = owners(start)
    other = belief.given.label[entries] != said[answer]
    answer, entries = np.append(np.arange(n), answer[other]), entries[other]
    label, a = np.append(said, belief.given.label[entries]), np.arange(len(answer)) < n
    q = np.append(belief[task, said] / np.where(counted, odds[worker], 1), belief.chance[entries])
    r = belief.rest[task]
    total = np.bincount(answer, q, n) + (k - np.bincount(answer, minlength=n)) * r
    q, r = q / total[answer], r / total
    beyond, believed = q - r[answer], q >= SURE
    step = np.bincount(answer, beyond * label, n) + r * (k * (k - 1) / 2)
    by_answer = np.ones(n), r, r * r, said, step, said**2.0, step**2, step * said
    cells = beyond, q * q - (r * r)[answer], a, q * a, believed & a
    missed = answer[believed & ~a]
    mistakes = (worker[missed] * (k + 1) + label[believed & ~a]) * (k + 1) + said[missed]
    return (
        np.array([np.bincount(worker, own, crowd.n_workers) for own in by_answer], float),
        _Cells.of(worker[answer] * k + label, cells),
        Tally.of(mistakes),
    )

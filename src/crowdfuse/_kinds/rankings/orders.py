"""Orders as `Values`, and the distance between two.

An order's items have a `label` and a `rank`, which is 1 more than the number of items before it.
They are sorted by rank and then label, and no label stands twice.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ..._base.groups import mix, offsets, owners, spans, take_groups
from ..._base.types import Array, Floats, Offsets
from ..._core.crowd import Crowd
from ..._core.values import Values

MOST_ITEMS = 500  # in one task; the work grows with their square
BATCH = 2**19  # items or pairs that are held at once


class TaskItems(NamedTuple):
    """The items that any answer to a task lists."""

    start: Offsets  # (n_tasks + 1,)
    label: Array
    listed: Array  # for each item of each answer, its place among these


def task_items(crowd: Crowd) -> TaskItems:
    task = np.repeat(crowd.task, crowd.values.sizes).astype(np.int64)
    keys, listed = np.unique(task << 32 | crowd.values["label"], return_inverse=True)
    start = offsets(np.bincount(keys >> 32, minlength=crowd.n_tasks))
    return TaskItems(start, (keys & 0xFFFFFFFF).astype(np.int32), listed)


def as_orders(answer: Array, label: Array, key: Array, n_answers: int, **more: Array) -> Values:
    """From items in any order. The least `key` comes first, and equal ones tie."""
    order = np.lexsort((label, key, answer))
    answer, key = answer[order], key[order]
    start, new = offsets(np.bincount(answer, minlength=n_answers)), np.ones(len(order), bool)
    new[1:] = (answer[1:] != answer[:-1]) | (key[1:] != key[:-1])
    rank = np.maximum.accumulate(np.arange(len(order)) * new) - start[answer] + 1.0
    fields = {name: field[order] for name, field in more.items()}
    return Values({"label": label[order], "rank": rank, **fields}, start)


def order_keys(values: Values) -> Array:
    """(n_answers,) a hash that equal orders share."""
    assert values.start is not None
    items = values["label"].astype(np.int64) << 16 | values["rank"].astype(int)
    return np.add.reduceat(mix(items.astype(np.uint64)), values.start[:-1])


def prepared(crowd: Crowd, unlisted_last: bool) -> Crowd:
    """With each task's answers shuffled by what they say.

    In a large task an answer meets only its neighbours, which must not be those of the input.
    """
    values, key = crowd.values, order_keys(crowd.values)
    order = np.lexsort((key, crowd.task))
    key, place = key[order], np.arange(len(key))
    new = np.append(True, (key[1:] != key[:-1]) | (np.diff(crowd.task) != 0))
    copy = place - np.maximum.accumulate(place * new)
    order = order[np.lexsort((mix(key + copy.astype(np.uint64)), crowd.task))]
    crowd = replace(crowd, worker=crowd.worker[order], values=values.take(order))
    return _completed(crowd) if unlisted_last else crowd


def _completed(crowd: Crowd) -> Crowd:
    """With the task's items that an answer does not list tied in its last place."""
    items = task_items(crowd)
    start, item = take_groups(items.start, crowd.task)
    key = np.full(len(item), np.inf)
    answer = np.repeat(np.arange(crowd.n_answers), crowd.values.sizes)
    key[start[answer] + items.listed - items.start[crowd.task[answer]]] = crowd.values["rank"]
    return replace(crowd, values=as_orders(owners(start), items.label[item], key, crowd.n_answers))


def by_size(start: Offsets) -> Iterator[tuple[Array, Array]]:
    """(some groups of one size from 2 up, their rows as a matrix), with about `BATCH` pairs in all"""
    sizes = np.diff(start)
    for size in np.unique(sizes[sizes > 1]).tolist():
        groups, step = np.flatnonzero(sizes == size), max(BATCH // size**2, 1)
        for first in range(0, len(groups), step):
            own = groups[first : first + step]
            yield own, start[own, None] + np.arange(size)


def pair_counts(a: Values, i: Array, b: Values, j: Array) -> Floats:
    """(4, n) of the pairs of items that a[i] and b[j] share: those in the same order less those in
    the opposite one, those that a orders, those that b orders, and all."""
    counts = np.zeros((4, len(i)))
    if not len(i):
        return counts
    work = offsets(a.sizes[i] + b.sizes[j] + 1)
    for run in spans(work, work[-1] // BATCH + 1):
        ours, theirs = a.take(i[run]), b.take(j[run])
        keys = (
            np.repeat(np.arange(len(own.sizes)), own.sizes) << 32 | own["label"]
            for own in (ours, theirs)
        )
        both, x, y = np.intersect1d(next(keys), next(keys), assume_unique=True, return_indices=True)
        ranks = ours["rank"][x].astype(np.int16), theirs["rank"][y].astype(np.int16)
        for pair, item in by_size(offsets(np.bincount(both >> 32))):
            first, second = np.triu_indices(item.shape[1], 1)
            p, q = (np.sign(own[first] - own[second]) for own in (r[item.T] for r in ranks))
            counts[:3, run.start + pair] = (p * q).sum(0), (p * p).sum(0), (q * q).sum(0)
            counts[3, run.start + pair] = len(first)
    return counts


def order_distance(a: Values, i: Array, b: Values, j: Array) -> Floats:
    """(1 - Kendall's tau-b) / 2 on the shared items: without ties, the share of opposite pairs.

    NaN where they share no two items.
    """
    net, ours, theirs, n_pairs = pair_counts(a, i, b, j)
    tau = np.where(ours + theirs > 0, net / np.sqrt(np.maximum(ours * theirs, 1)), 1)
    return np.where(n_pairs > 0, (1 - tau) / 2, np.nan)

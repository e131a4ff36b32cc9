"""How often each two workers agree."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from ...._base.backend import kernels
from ...._base.groups import joined_offsets, mix, offsets, owners, spans
from ...._base.lazy import sparse
from ...._base.memory import require_memory
from ...._base.types import Array, Codes, Floats, Mask, Offsets
from ...._core.chunks import Tally, itself
from ...._core.crowd import AnyCrowd, Crowd
from ...._core.engine import Engine
from .keyed_random import structure_keys
from .votes import class_places, largest_within

_CROWDED, _PANEL = 1000, 200  # answers on a task
_ALIKE = 0.95  # of shared answers that are equal
_SURPRISE = np.log(100)  # how unlikely so many equal answers must be
_PAIRS_PER_ANSWER, _PAIRS_ALWAYS = 16, 2**24
_SMALL_TABLE = 2**18


class Pairs(NamedTuple):
    """Each pair stands in both orders."""

    first: Array
    second: Array
    shared: Floats  # tasks
    agreed: Floats

    def where(self, keep: Mask) -> Pairs:
        return Pairs(*(column[keep] for column in self))

    def among(self, workers: Mask) -> Pairs:
        return self.where(workers[self.first] & workers[self.second])


def worker_agreement(crowd: Crowd) -> Any:
    """Sparse (n_workers, n_workers): the share of shared tasks with equal answers, for distinct
    workers who share any. Its zeros are stored.

    Pairs grow with the square of a task's answers, so a task with over 1,000 counts as separate
    panels of about 200.
    """
    m, panel = crowd.n_workers, _panels(crowd)
    n_pairs = min(float((np.bincount(panel).astype(float) ** 2).sum()), float(m) ** 2)
    require_memory(
        6 * n_pairs, f"comparing {n_pairs:,.0f} pairs of workers", "use --method one-coin"
    )
    first, second, shared, agreed = _pairs(_pair_counts(crowd, panel))
    return sparse.csr_array((agreed / shared, (first, second)), (m, m))


def alike_pairs(crowd: AnyCrowd, engine: Engine, counted: Mask) -> tuple[Pairs, Array]:
    """(the `counted` workers who agree on 95% of their shared tasks, and on too many for it to be luck;
    the counts of their labels)"""
    m, chunks = crowd.n_workers, engine.split(crowd, sums=crowd.n_workers + crowd.n_classes)
    labels, by_size = chunks.sum(_agreement_by_size, counted.astype(np.int32))
    size, few = np.arange(_CROWDED + 1), m**2 <= _PAIRS_ALWAYS
    budget = np.inf if few else max(_PAIRS_PER_ANSWER * labels.sum(), _PAIRS_ALWAYS)
    largest = largest_within(Tally(size, by_size[:-1, 0]), size**2.0, budget)
    n_tasks, n_equal = by_size[: largest + 1].T
    n_pairs = n_tasks @ (size * (size - 1))[: largest + 1] / 2
    usual = min((2 * n_equal.sum() + 1) / (2 * n_pairs + 2), 0.75)  # a large bloc raises it
    least = _SURPRISE / np.log(_ALIKE / usual)
    code = np.where(counted, np.arange(m, dtype=np.int32), np.int32(-1))
    if few and 4 * m**2 <= max(n_pairs, _SMALL_TABLE):
        both = engine.split(crowd, sums=m**2 // 4).sum(pair_table, code, m, largest, largest)
        both = np.triu(both + both.T, 1)
        own = np.nonzero((both >> 32 > least) & (both >> 32 >= _ALIKE * (both & 0xFFFFFFFF)))
        found = np.column_stack([*own, both[own] & 0xFFFFFFFF, both[own] >> 32]).astype(float)
    else:
        runs = spans(offsets(crowd.worker_sizes), len(chunks))
        alike = chunks.exchange(len(runs), _binned, partial(_alike, least), code, largest, runs)
        found = np.concatenate(list(alike.results(itself)))
    found = np.vstack([found, found[:, [1, 0, 2, 3]]])
    first, second, shared, agreed = found[np.lexsort((found[:, 1], found[:, 0]))].T
    return Pairs(first.astype(np.int32), second.astype(np.int32), shared, agreed), labels


def pair_table(crowd: Crowd, code: Codes, n: int, most: int, largest: int) -> Array:
    """(n, n) by the codes of two answers' workers: their tasks, plus 2^32 for each where they agree.

    It counts the first `most` answers of the tasks that have at most `largest`.
    """
    table, found = np.zeros(n * n, np.int64), np.empty(2 * most + 2, np.int32)
    kernels.tabulate_pairs(
        crowd.task_start, crowd.worker, crowd.label, code, n, largest, found, table
    )
    return table.reshape(n, n)


def components(pairs: Pairs, n_answers: Array, most: int) -> list[Mask]:
    """The `most` largest sets of workers whom the pairs connect, the smallest first."""
    group = np.arange(len(n_answers))
    while (group[pairs.first] != group[pairs.second]).any():
        # Each group takes the least number among its neighbours.
        np.minimum.at(group, group[pairs.first], group[pairs.second])
        while (group != (root := group[group])).any():
            group = root
    sizes, activity = np.bincount(group), np.bincount(group, n_answers)
    return [group == g for g in np.lexsort((activity, sizes))[-most:] if sizes[g] > 1]


def _agreement_by_size(crowd: Crowd, counted: Codes) -> tuple[Array, Floats]:
    labels, before = np.zeros((2, crowd.n_classes), np.int64)
    by_size = np.zeros((_CROWDED + 2, 2))
    answers = crowd.task_start, crowd.worker, crowd.label
    kernels.count_agreement(*answers, counted, labels, before, by_size)
    return labels, by_size


class _Bin(NamedTuple):
    """One chunk's pairs of answers whose lower worker is in a run. `kernels.bin_pairs` has the format."""

    first: int
    n_workers: int  # of the whole crowd
    start: Offsets
    records: Codes


def _binned(crowd: Crowd, code: Codes, largest: int, runs: list[slice]) -> Iterator[_Bin]:
    answers = crowd.task_start, crowd.worker, crowd.label, code, np.empty(2 * largest + 2, np.int32)
    kernels.bin_pairs(*answers, sizes := np.zeros(len(code), np.int64), code[:0].copy())
    records = np.empty((start := offsets(sizes))[-1], np.int32)
    kernels.bin_pairs(*answers, start[:-1].copy(), records)
    for run in runs:
        own = start[run.start : run.stop + 1]
        yield _Bin(run.start, len(code), own, records[own[0] : own[-1]])


def _alike(least: float, bins: list[_Bin]) -> Floats:
    start, records = joined_offsets([own.start for own in bins]), [own.records for own in bins]
    layout = start, bins[0].first, len(bins[0].start) - 1, np.concatenate(records)
    pairs, n_pairs, counts = np.empty((0, 4)), 2**12, np.zeros(bins[0].n_workers, np.int64)
    while n_pairs > len(pairs):
        pairs = np.empty((n_pairs, 4))
        n_pairs = kernels.frequent_pairs(*layout, least, _ALIKE, counts, pairs)
    return pairs[:n_pairs].copy()


def _pair_counts(crowd: Crowd, place: Array) -> Any:
    """Sparse (n_workers, n_workers): the places that two share, plus i times those they agree at."""

    def together(places: Array) -> Any:
        shape = crowd.n_workers, places.max(initial=0) + 1
        present = sparse.csr_array((np.ones(len(places)), (crowd.worker, places)), shape)
        return present @ present.T

    return together(place) + 1j * together(class_places(place, crowd.label, crowd.n_classes))


def _pairs(counts: Any) -> Pairs:
    first = owners(counts.indptr)
    apart = first != counts.indices
    both = counts.data[apart]
    return Pairs(first[apart], counts.indices[apart], both.real, both.imag)


def _panels(crowd: Crowd) -> Array:
    if crowd.task_sizes.max() <= _CROWDED:
        return crowd.task
    n_panels = np.where(crowd.task_sizes > _CROWDED, crowd.task_sizes // _PANEL, 1)
    task_key, worker_key = structure_keys(crowd)
    draw = mix(task_key[crowd.task] + worker_key[crowd.worker])
    rank = np.empty(crowd.n_answers, np.int64)
    rank[np.lexsort((draw, crowd.task))] = np.arange(crowd.n_answers)
    return (np.cumsum(n_panels) - n_panels)[crowd.task] + rank % n_panels[crowd.task]

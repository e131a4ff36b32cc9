"""Rows grouped by offsets: the layout of every array in `Answers`."""

from collections.abc import Iterable, Sequence
from itertools import pairwise

import numpy as np

from .backend import has_text_kernels, kernels, text_kernels
from .types import Array, Codes, Floats, Offsets


def group_by(key: Codes, n_groups: int) -> tuple[Offsets, Codes]:
    """(start, order): the rows with key g are order[start[g]:start[g + 1]], in their old order."""
    start = np.empty(n_groups + 1, np.int64)
    order = np.empty(len(key), np.int32)
    kernels.group_by(key, start, order)
    return start, order


def last_of_key(start: Offsets, key: Codes, n_keys: int) -> tuple[Codes, int]:
    """For each row the last row of its group with the same key, and how many are not that row."""
    last = np.empty(len(key), np.int32)
    return last, kernels.last_of_key(start, key, np.empty(n_keys, np.int32), last)


def offsets(sizes: Array) -> Offsets:
    start = np.zeros(len(sizes) + 1, np.int64)
    np.cumsum(sizes, out=start[1:])
    return start


def joined_offsets(starts: Sequence[Offsets]) -> Offsets:
    """The offsets of several runs of groups, one after the other."""
    return offsets(np.concatenate([np.diff(start) for start in starts]))


def code_counts(codes: Array, n_codes: int) -> Array:
    """How often each code occurs. A negative one counts as the last."""
    counts = np.zeros(n_codes, np.int64)
    kernels.count_codes(np.ascontiguousarray(codes, np.int32), counts)
    return counts


def taken(values: Array, rows: Array) -> Array:
    """values[rows]. NumPy would first copy 32-bit rows to 64 bits."""
    if values.ndim == 1 and values.dtype == rows.dtype == np.int32 and values.flags.c_contiguous:
        kernels.take_codes(values, np.ascontiguousarray(rows), out := np.empty(len(rows), np.int32))
        return out
    return values[rows] if rows.dtype == bool else values.take(rows, axis=0)


def task_sums(start: Offsets, row: Codes, table: Floats) -> Floats:
    """(n_groups, width): each group's sum of table[row]."""
    sums = np.empty((len(start) - 1, table.shape[1]))
    kernels.sum_by_task(start, row, np.ascontiguousarray(table, float), sums, table.shape[1])
    return sums


def owners(start: Offsets) -> Codes:
    """The group of each row."""
    start = np.ascontiguousarray(start - start[0] if start[0] else start, np.int64)
    kernels.fill_owners(start, owner := np.empty(start[-1], np.int32))
    return owner


def take_groups(start: Offsets, groups: Array) -> tuple[Offsets, Array]:
    """(new start, rows) of some of the groups."""
    first = start[groups]
    sizes = start[groups + 1] - first
    new_start = offsets(sizes)
    return new_start, np.arange(new_start[-1]) + np.repeat(first - new_start[:-1], sizes)


def take_items(
    start: Offsets, groups: Array, fields: Iterable[Array]
) -> tuple[Offsets, list[Array]]:
    """`take_groups`, with the rows of some arrays in place of their numbers."""
    first = start[groups].astype(np.int64, copy=False)
    new_start, found = offsets(start[groups + 1] - first), []
    for field in map(np.ascontiguousarray, fields):
        found.append(out := np.empty((new_start[-1], *field.shape[1:]), field.dtype))
        if out.size:
            data = field.ravel().view(np.uint8), out.ravel().view(np.uint8)
            kernels.copy_groups(first, new_start, out.nbytes // len(out), *data)
    return new_start, found


def key_sums(key: Array, values: Array, n_keys: int) -> Floats:
    """`np.bincount` with weights, for keys that are known to be in range."""
    if key.dtype != np.int32 or np.shape(values) != key.shape:
        return np.bincount(key, values, n_keys).astype(float, copy=False)
    sums = np.zeros(n_keys)
    kernels.add_by_key(np.ascontiguousarray(key), np.ascontiguousarray(values, float), sums)
    return sums


def distinct(keys: Array) -> Array:
    """`np.unique`, which takes many times as long as a sort for keys that seldom repeat."""
    keys = np.sort(keys)
    return keys[np.append(True, keys[1:] != keys[:-1])[: len(keys)]]


def numbered(keys: Array) -> tuple[Array, Codes]:
    """(the distinct ones of some whole numbers, each one's place among those)

    They are in order of appearance with the text kernels, and otherwise sorted.
    """
    if not has_text_kernels():
        values, inverse = np.unique(keys, return_inverse=True)
        return values, inverse.astype(np.int32)
    numbering, place = text_kernels.Numbering(len(keys), keys.nbytes), np.empty(len(keys), np.int32)
    start = np.arange(0, keys.nbytes + 1, keys.itemsize)
    numbering.add(start, np.ascontiguousarray(keys).view(np.uint8), place)
    return numbering.values()[1].view(keys.dtype), place


def spans(start: Offsets, n_spans: int) -> list[slice]:
    """At most `n_spans` runs of whole groups, with about equally many rows in each."""
    if n_spans == 1:
        return [slice(0, len(start) - 1)] * (len(start) > 1)
    cuts = np.searchsorted(start, np.linspace(0, start[-1], n_spans + 1)[1:-1])
    edges = sorted({0, *cuts.tolist(), len(start) - 1})
    return [slice(first, stop) for first, stop in pairwise(edges)]


def mix(keys: Array) -> Array:
    """The SplitMix64 finaliser (Steele, Lea and Flood, 2014)."""
    x = keys + np.uint64(0x9E3779B97F4A7C15)
    x = (x ^ (x >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    x = (x ^ (x >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return x ^ (x >> np.uint64(31))

"""Coding a long column of text, which is most of the cost of reading answers."""

from __future__ import annotations

import os
from collections.abc import Iterator

import numpy as np

from .._base.backend import kernels
from .._base.lazy import pa, pc
from .._base.types import Array, Codes

_EXACT_BYTES = 7  # texts this short have keys of their own
_FIRST_BITS, _GROWTH_BITS = 14, 4
_SLICE = 2**16
_LEADING_BYTES = np.array([2**64 - 2 ** (64 - 8 * n) for n in range(9)], np.uint64)
_MULTIPLIER = 0x9E3779B97F4A7C15 - 2**64  # 2^64 over the golden ratio, as a signed number


def text_codes(column: pa.ChunkedArray) -> tuple[Codes, pa.Array] | None:
    """(codes in order of appearance, values) of text without nulls. None if two texts share a key."""
    n, width = len(column), np.int64 if column.type == pa.large_string() else np.int32
    keys, row, longest = np.empty(n, np.int64), 0, 0
    for chunk in _slices(column):
        _, offsets, data = chunk.buffers()
        start = np.frombuffer(offsets, width, chunk.offset + len(chunk) + 1)[chunk.offset :]
        own = keys[row : row + len(chunk)]
        kernels.text_keys(
            start.astype(np.int64, copy=False), np.frombuffer(data or b"", np.uint8), own
        )
        row, longest = row + len(chunk), max(longest, np.diff(start).max())

    codes, bits, count = np.empty(n, np.int32), _FIRST_BITS - _GROWTH_BITS, -1
    while count < 0:
        bits = min(bits + _GROWTH_BITS, (2 * n).bit_length())
        first = np.empty(2**bits * 5 // 8, np.int32)
        count = kernels.number_keys(
            keys, _MULTIPLIER, 64 - bits, np.zeros(2 * 2**bits, np.int64), first, codes
        )

    del keys, own
    ends = np.cumsum([len(chunk) for chunk in column.chunks])
    rows = np.split(first[:count], np.searchsorted(first[:count], ends[:-1]))
    parts = (
        chunk.take(r - (end - len(chunk)))
        for chunk, r, end in zip(column.chunks, rows, ends, strict=True)
    )
    values = pa.concat_arrays(list(parts))
    row = 0
    for chunk in _slices(column) if longest > _EXACT_BYTES else ():
        if not values.take(codes[row : row + len(chunk)]).equals(chunk):
            return None
        row += len(chunk)
    return codes, values


def _slices(column: pa.ChunkedArray) -> Iterator[pa.Array]:
    """Short enough that their temporaries stay in the cache."""
    return (
        chunk[at : at + _SLICE] for chunk in column.chunks for at in range(0, len(chunk), _SLICE)
    )


def text_order(values: pa.Array) -> Array:
    """The order of distinct texts without nulls.

    Ids mostly differ in the eight bytes after their common start, and numbers sort ten times as fast.
    """
    text = values.cast(pa.large_string())
    ends = (end.as_py().encode() for end in pc.min_max(text).values())
    start = np.frombuffer(text.buffers()[1], np.int64, text.offset + len(text) + 1)[text.offset :]
    first = start[:-1] + len(os.path.commonprefix(list(ends)))  # noqa: RUF071
    data = b"".join([text.buffers()[2] or b"", bytes(8)])
    keys = np.ndarray(len(data) - 7, ">u8", data, strides=1)[first].astype(np.uint64)
    keys &= _LEADING_BYTES[np.minimum(start[1:] - first, 8)]
    order = np.argsort(keys)
    return order if np.diff(keys[order]).all() else pc.sort_indices(text).to_numpy()

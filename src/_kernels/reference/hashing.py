"""Numbering text ids. Products wrap around at 64 bits."""

import numpy as np

from ..arrays import Bytes, Codes, Offsets, Out


def text_keys(start: Offsets, data: Bytes, keys: Out[Offsets]) -> None:
    keys[:] = sizes = np.diff(start)
    for j in range(sizes.max(initial=0)):
        longer = np.flatnonzero(sizes > j)
        keys[longer] = keys[longer] * 257 + data[start[longer] + j]


def number_keys(
    keys: Offsets,
    multiplier: int,
    shift: int,
    slots: Out[Offsets],
    first: Out[Codes],
    codes: Out[Codes],
) -> int:
    _, rows, inverse = np.unique(keys, return_index=True, return_inverse=True)
    if len(rows) > len(first):
        return -1
    first[: len(rows)], codes[:] = np.sort(rows), np.argsort(np.argsort(rows))[inverse]
    return len(rows)

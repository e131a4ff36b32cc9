"""Columns of text. Products wrap around at 64 bits."""

import numpy as np

from ..arrays import Bytes, Codes, Offsets, Out


def text_keys(start: Offsets, data: Bytes, keys: Out[Offsets]) -> None:
    keys[:] = sizes = np.diff(start)
    for j in range(sizes.max(initial=0)):
        longer = np.flatnonzero(sizes > j)
        keys[longer] = keys[longer] * 257 + data[start[longer] + j]


def texts_with_edge(start: Offsets, data: Bytes, wanted: Bytes, rows: Out[Codes]) -> int:
    found = start[:-1] == start[1:]
    for bit, at in ((1, start[:-1]), (2, start[1:] - 1)) if len(data) else ():
        found |= (wanted & bit > 0).take(data.take(at, mode="clip"))
    rows[: found.sum()] = np.flatnonzero(found)
    return int(found.sum())

"""Sorting rows into groups, and finding what they share."""

import numpy as np

from ..arrays import Codes, Offsets, Out
from .segments import owners


def group_by(key: Codes, start: Out[Offsets], order: Out[Codes]) -> None:
    start[0] = 0
    np.cumsum(np.bincount(key, minlength=len(start) - 1), out=start[1:])
    order[:] = np.argsort(key, kind="stable")


def last_of_key(start: Offsets, key: Codes, latest: Out[Codes], last: Out[Codes]) -> int:
    joint = (owners(start) * len(latest) + key)[::-1]
    _, position, inverse = np.unique(joint, return_index=True, return_inverse=True)
    last[:] = len(key) - 1 - position[inverse[::-1]]
    return len(key) - len(position)

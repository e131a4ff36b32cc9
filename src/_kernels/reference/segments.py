"""Vectorised idioms for rows that are grouped by offsets."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from ..arrays import Matrix, Offsets, Vector


def owners(start: Offsets) -> NDArray[np.intp]:
    """The group of each row."""
    return np.repeat(np.arange(len(start) - 1), np.diff(start))


def ranges(first: NDArray[Any], sizes: NDArray[Any]) -> NDArray[np.intp]:
    """arange(first[i], first[i] + sizes[i]) for each i, joined."""
    return np.arange(sizes.sum()) + np.repeat(first + sizes - np.cumsum(sizes), sizes)


def cells(task: NDArray[Any], label: NDArray[Any], n_classes: int) -> NDArray[np.intp]:
    """A number for each distinct (task, label), small enough to count by with any number of classes."""
    entry = task * n_classes + label
    return np.unique(entry, return_inverse=True)[1] if n_classes > 32 else entry


def as_csr(start: Offsets, column: NDArray[Any], value: Vector, n_columns: int) -> Any:
    span = slice(start[0], start[-1])
    return csr_array((value[span], column[span], start - start[0]), (len(start) - 1, n_columns))


def group_sums(start: Offsets, weight: Vector, rows: Matrix) -> Matrix:
    """(n_groups, width): each group's weighted sum of rows."""
    return as_csr(start, np.arange(len(rows)), weight, len(rows)) @ rows


def key_sums(key: NDArray[Any], rows: Matrix, n_keys: int) -> Matrix:
    """(n_keys, width): the sum of the rows that have each key."""
    return as_csr(np.arange(len(key) + 1), key, np.ones(len(key)), n_keys).T @ rows

"""Pieces of a job, wherever they are kept, and the results that add up over them."""

from __future__ import annotations

import copy
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Generic, NamedTuple, Self, TypeAlias, TypeVar

import numpy as np

from .._base.types import Array

T = TypeVar("T")
R = TypeVar("R")

PerTask: TypeAlias = Any  # a row per task: one array in memory, or else `Parts` of arrays


class Chunks(Generic[T]):
    """Pieces of a crowd, each with whatever state belongs to its tasks.

    A function must leave its chunk as it is, except under `update`.
    """

    def __len__(self) -> int:
        raise NotImplementedError

    def results(self, function: Callable[..., R], *args: Any) -> Iterator[R]:
        """function(chunk, *args) for each chunk, in order."""
        raise NotImplementedError

    def map(self, function: Callable[..., R], *args: Any) -> Chunks[R]:
        """The results as new chunks."""
        raise NotImplementedError

    def sum(self, function: Callable[..., R], *args: Any) -> R:
        """Add up the results in order: numbers, arrays, lists or tuples of them."""
        return added(self.results(function, *args))

    def update(self, function: Callable[..., R], *args: Any) -> R:
        """`sum`, for a function that writes to the arrays of its chunk."""
        return self.sum(function, *args)

    def stack(self, function: Callable[..., Array], *args: Any) -> PerTask:
        """The results, which have a row for each of their chunk's tasks, joined."""
        raise NotImplementedError

    def exchange(
        self,
        n: int,
        split: Callable[..., Iterable[Any]],
        join: Callable[[list[Any]], R],
        *args: Any,
    ) -> Chunks[R]:
        """split(chunk, *args) gives n pieces of each chunk. New chunk j joins every chunk's piece j."""
        raise NotImplementedError


class Parts(Chunks[T]):
    """Chunks that stay on a disk or a cluster. An argument that is itself `Parts` goes part by part."""

    _is_last_use = False

    def map(self, function: Callable[..., R], *args: Any) -> Parts[R]:
        raise NotImplementedError

    def stack(self, function: Callable[..., Array], *args: Any) -> PerTask:
        return self.map(function, *args)

    def like(self, items: Iterable[R]) -> Parts[R]:
        """New parts that lie beside these, one for each."""
        raise NotImplementedError

    def made(self, function: Callable[..., R], items: Iterable[Any], *args: Any) -> Parts[R]:
        """New parts in the same place: function(item, *args) for each of a stream of items."""
        raise NotImplementedError

    def copy(self) -> Self:
        """The same parts, which outlast the `last_use` of these."""
        raise NotImplementedError

    def last_use(self) -> Self:
        """For one more step, which lets go of each part as it passes, though a caller still refers to all."""
        self._is_last_use = True
        return self

    def exchange(
        self,
        n: int,
        split: Callable[..., Iterable[Any]],
        join: Callable[[list[Any]], R],
        *args: Any,
    ) -> Parts[R]:
        raise NotImplementedError


class Deferred(NamedTuple):
    """Items for `Parts.made` that are not produced until they are where they are used."""

    items: Callable[[], Iterable[Any]]
    n_items: float  # roughly


def expanded(items: Iterable[Any]) -> Iterator[Any]:
    for item in items:
        yield from item.items() if isinstance(item, Deferred) else [item]


def each_part(rows: PerTask) -> Iterator[Any]:
    """The parts in this process, one at a time. Rows in memory are their own one part."""
    return rows.results(itself) if isinstance(rows, Parts) else iter([rows])


def itself(value: T) -> T:
    return value


def added(results: Iterable[R]) -> R:
    total: Any = None
    for i, result in enumerate(results):
        if i == 1:
            total = _writable(total)
        total = add(total, result) if i else result
    return total


def add(total: Any, part: Any) -> Any:
    """total + part, field by field, reusing the arrays of `total`."""
    if isinstance(total, tuple):
        return _tuple_like(total, list(map(add, total, part)))
    total += part
    return total


def _writable(total: Any) -> Any:
    if isinstance(total, tuple):
        return _tuple_like(total, list(map(_writable, total)))
    frozen = isinstance(total, np.ndarray) and not total.flags.writeable
    return copy.copy(total) if frozen else total


def _tuple_like(model: Any, fields: Sequence[Any]) -> Any:
    return model._make(fields) if hasattr(model, "_make") else tuple(fields)


@dataclass(frozen=True)
class Largest:
    """A number or array of which adding up keeps the largest."""

    value: Any

    def __add__(self, other: Largest) -> Largest:
        return Largest(np.maximum(self.value, other.value))


@dataclass(frozen=True)
class Tally:
    """Sums by key, for keys too many to give each a place."""

    keys: Array  # sorted and distinct
    sums: Array

    @classmethod
    def of(cls, keys: Array, values: Array | None = None) -> Tally:
        if values is None:
            return cls(*np.unique(keys, return_counts=True))
        distinct, place = np.unique(keys, return_inverse=True)
        return cls(distinct, np.bincount(place, values, len(distinct)).astype(values.dtype))

    def __add__(self, other: Tally) -> Tally:
        return Tally.of(np.append(self.keys, other.keys), np.append(self.sums, other.sums))

"""`Parts` in this process's scratch file: those of a job under `--memory`, or a shard of a cluster's."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, TypeVar

from .._base.progress import tracked
from .chunks import Parts, added, expanded
from .engine import default_threads, running, threads
from .scratch import Desk, Stored

T = TypeVar("T")
R = TypeVar("R")


class DiskParts(Parts[T]):
    """`n_threads` parts are in memory at a time."""

    def __init__(self, n_threads: int, stored: Iterable[Stored] = ()) -> None:
        self._n_threads, self._stored = n_threads, list(stored)

    def __len__(self) -> int:
        return len(self._stored)

    def __reduce__(self) -> tuple[Any, ...]:
        """They go to the scratch file of the process that receives them."""
        return _arrived, (self._n_threads, self.values())

    def values(self) -> list[T]:
        """All at once."""
        return [self._get(Desk(), i) for i in range(len(self))]

    def copy(self) -> DiskParts[T]:
        return DiskParts(self._n_threads, self._stored)

    def results(self, function: Callable[..., R], *args: Any) -> Iterator[R]:
        return self._run(lambda i: self._call(Desk(), i, function, args), range(len(self)))

    def map(self, function: Callable[..., R], *args: Any) -> DiskParts[R]:
        def step(i: int) -> Stored:
            return (desk := Desk()).put(self._call(desk, i, function, args))

        return self._like(self._run(step, range(len(self))))

    def updates(self, function: Callable[..., R], *args: Any) -> Iterator[R]:
        """The results that `update` adds up. Only a part's writable arrays are stored again."""

        def step(i: int) -> R:
            part = (desk := Desk()).get(self._stored[i], whole=True)
            result = function(part, *self._own(desk, i, args))
            self._stored[i] = desk.put(part)
            return result

        return self._run(step, range(len(self)))

    def update(self, function: Callable[..., R], *args: Any) -> R:
        return added(self.updates(function, *args))

    def like(self, items: Iterable[R]) -> DiskParts[R]:
        return self._like(Desk().put(item) for item in items)

    def made(self, function: Callable[..., R], items: Iterable[Any], *args: Any) -> DiskParts[R]:
        return self._like(
            self._run(lambda item: Desk().put(function(item, *args)), expanded(items))
        )

    def exchange(
        self,
        n: int,
        split: Callable[..., Iterable[Any]],
        join: Callable[[list[Any]], R],
        *args: Any,
    ) -> DiskParts[R]:
        return self.joined([[own.last_use()] for own in self.pieces(split, *args)], join)

    def pieces(self, split: Callable[..., Iterable[Any]], *args: Any) -> list[DiskParts[Any]]:
        """The first half of `exchange`: for each new part, its pieces."""

        def step(i: int) -> list[Stored]:
            desk = Desk()
            return [desk.put(piece) for piece in self._call(desk, i, split, args)]

        return [*map(self._like, zip(*self._run(step, range(len(self))), strict=True))]

    def joined(
        self, pieces: Sequence[Sequence[DiskParts[Any]]], join: Callable[[list[Any]], R]
    ) -> DiskParts[R]:
        """The second half, where a new part's pieces come from several shards."""
        return self._like(
            self._run(
                lambda own: Desk().put(join([piece for shard in own for piece in shard.values()])),
                pieces,
            )
        )

    def _like(self, stored: Iterable[Stored]) -> DiskParts[Any]:
        return DiskParts(self._n_threads, stored)

    def _get(self, desk: Desk, i: int) -> T:
        value = desk.get(self._stored[i])
        if self._is_last_use:
            self._stored[i] = []
        return value

    def _own(self, desk: Desk, i: int, args: tuple[Any, ...]) -> list[Any]:
        return [arg._get(desk, i) if isinstance(arg, DiskParts) else arg for arg in args]

    def _call(self, desk: Desk, i: int, function: Callable[..., R], args: tuple[Any, ...]) -> R:
        return function(self._get(desk, i), *self._own(desk, i, args))

    def _run(self, work: Callable[[Any], R], items: Iterable[Any]) -> Iterator[R]:
        n = len(items) if isinstance(items, Sequence) else None
        n_each = max(default_threads() // min(self._n_threads, n or self._n_threads), 1)

        def step(item: Any) -> R:
            with threads(n_each):
                return work(item)

        with running(self._n_threads) as engine:
            yield from tracked(engine.map(step, items), n)


def _arrived(n_threads: int, values: list[T]) -> DiskParts[T]:
    return DiskParts[T](n_threads).like(values)

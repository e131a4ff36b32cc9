"""`Parts` on the workers of a Dask cluster.

Every part is the result of a task that the scheduler can run again, and sums are taken in a fixed
tree. So a lost worker costs time, and changes no bit.
"""

from __future__ import annotations

import copy
import pickle
import uuid
import weakref
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, TypeVar

import dask.dataframe
import distributed

from .._base.errors import InputError
from .chunks import Parts, PerTask, added, each_part, itself

T = TypeVar("T")
R = TypeVar("R")

_FAN_IN = 8
_MESSAGE_BYTES = 2**23  # Dask warns of a task of over 10 MB
_CONNECT_SECONDS, _WORKER_SECONDS = 10, 60


@dataclass(eq=False)
class _Held:
    """A value that Dask neither searches for tasks nor takes to be small, and so cheap to move."""

    value: Any

    def __sizeof__(self) -> int:
        buffers: list[pickle.PickleBuffer] = []
        try:
            size = len(pickle.dumps(self.value, 5, buffer_callback=buffers.append))
        except (pickle.PicklingError, AttributeError):
            size = 0
        return size + sum(buffer.raw().nbytes for buffer in buffers)


class Cluster:
    """A client, closed with the last of its parts if it was opened here."""

    def __init__(self, scheduler: Any) -> None:
        if isinstance(scheduler, distributed.Client):
            self.client = scheduler
        else:
            try:
                self.client = distributed.Client(
                    scheduler, timeout=_CONNECT_SECONDS, set_as_default=False
                )
            except (OSError, ValueError, TypeError) as error:
                raise InputError(f"cannot reach a Dask scheduler at {scheduler}: {error}") from None
            weakref.finalize(self, self.client.close)
        try:
            self.client.wait_for_workers(1, _WORKER_SECONDS)
        except TimeoutError:
            raise InputError("the Dask cluster has no workers") from None
        threads = self.client.nthreads()
        self.homes = [
            name
            for i in range(max(threads.values()))
            for name in sorted(threads)
            if threads[name] > i
        ]

    def submit(self, home: int | None, function: Callable[..., Any], *args: Any) -> Any:
        workers = None if home is None else [self.homes[home % len(self.homes)]]
        key = f"crowdfuse-{function.__name__.strip('_').replace('_', '-')}-{uuid.uuid4().hex}"
        with _reporting():
            return self.client.submit(
                function, *args, key=key, workers=workers, allow_other_workers=bool(workers)
            )

    def send(self, home: int | None, value: Any) -> Any:
        """A task that gives the value. Scattered data would be lost with its worker."""
        data = distributed.protocol.pickle.dumps(value)
        pieces = [data[i : i + _MESSAGE_BYTES] for i in range(0, len(data), _MESSAGE_BYTES)]
        if len(pieces) > 1:
            pieces = [self.submit(home, itself, piece) for piece in pieces]
        return self.submit(home, _received, *pieces)

    def partitions(self, frame: Any) -> DaskParts[Any]:
        futures = self.client.compute(frame.to_delayed())
        return DaskParts(self, [self.submit(None, _hold, future) for future in futures])


class DaskParts(Parts[T]):
    def __init__(self, cluster: Cluster, futures: Iterable[Any] = ()) -> None:
        self._cluster, self._futures = cluster, list(futures)

    def __len__(self) -> int:
        return len(self._futures)

    def results(self, function: Callable[..., R], *args: Any) -> Iterator[R]:
        return map(_value, self._calls(_call, function, args))

    def map(self, function: Callable[..., R], *args: Any) -> DaskParts[R]:
        return DaskParts(self._cluster, self._calls(_call, function, args))

    def sum(self, function: Callable[..., R], *args: Any) -> R:
        return self._total(self._calls(_call, function, args))

    def update(self, function: Callable[..., R], *args: Any) -> R:
        pairs = self._calls(_call_on_copy, function, args)
        self._futures, sums = (
            [self._cluster.submit(None, _item, pair, j) for pair in pairs] for j in (0, 1)
        )
        return self._total(sums)

    def like(self, items: Iterable[R]) -> DaskParts[R]:
        futures = (self._cluster.send(i, item) for i, item in enumerate(items))
        return DaskParts(self._cluster, futures)

    def exchange(
        self,
        n: int,
        split: Callable[..., Iterable[Any]],
        join: Callable[[list[Any]], R],
        *args: Any,
    ) -> DaskParts[R]:
        submit = self._cluster.submit
        pieces = self._calls(_call_for_all, split, args)
        columns = ([submit(None, _item, row, j) for row in pieces] for j in range(n))
        return DaskParts(
            self._cluster,
            (submit(j, _join, _Held(join), *column) for j, column in enumerate(columns)),
        )

    def _calls(self, runner: Callable[..., Any], function: Any, args: tuple[Any, ...]) -> list[Any]:
        """The shared arguments are one task, so each worker fetches them once."""
        own = {j: arg for j, arg in enumerate(args) if isinstance(arg, DaskParts)}
        shared = [None if j in own else arg for j, arg in enumerate(args)]
        call = self._cluster.send(None, (function, shared, list(own)))
        rows = zip(self._futures, *(arg._futures for arg in own.values()), strict=True)
        return [self._cluster.submit(i, runner, call, *row) for i, row in enumerate(rows)]

    def _total(self, futures: list[Any]) -> Any:
        while len(futures) > 1:
            groups = (futures[i : i + _FAN_IN] for i in range(0, len(futures), _FAN_IN))
            futures = [self._cluster.submit(None, _add, *group) for group in groups]
        return _value(futures[0])


def current_client() -> Any:
    try:
        return distributed.default_client()
    except ValueError:
        return None


def as_frame(rows: PerTask) -> Any:
    """Arrow tables as a Dask frame of pandas frames."""
    if not isinstance(rows, DaskParts):
        tables = each_part(rows)
        return dask.dataframe.concat([dask.dataframe.from_pandas(t.to_pandas(), 1) for t in tables])
    futures = [
        rows._cluster.submit(i, _to_pandas, future) for i, future in enumerate(rows._futures)
    ]
    empty = _value(rows._cluster.submit(None, _empty, futures[0]))
    return dask.dataframe.from_delayed(futures, empty, verify_meta=False)


def _value(future: Any) -> Any:
    with _reporting():
        return future.result().value


@contextmanager
def _reporting() -> Iterator[None]:
    try:
        yield
    except distributed.KilledWorker:
        raise InputError(
            "a part keeps killing its Dask worker; give the workers more memory, or lower --memory"
        ) from None
    except (
        CancelledError,
        distributed.comm.CommClosedError,
    ) as error:
        raise InputError(f"lost the Dask cluster: {error}") from None


# What runs on the workers.


def _received(*pieces: bytes) -> _Held:
    return _Held(pickle.loads(b"".join(pieces)))


def _hold(value: Any) -> _Held:
    return _Held(value)


def _call(call: _Held, part: _Held, *own: _Held) -> _Held:
    function, shared, places = call.value
    args = list(shared)
    for j, held in zip(places, own, strict=True):
        args[j] = held.value
    return _Held(function(part.value, *args))


def _call_on_copy(call: _Held, part: _Held, *own: _Held) -> _Held:
    """A task may run twice, so it must not write to its input."""
    part = _Held(copy.deepcopy(part.value))
    return _Held((part.value, _call(call, part, *own).value))


def _call_for_all(call: _Held, part: _Held, *own: _Held) -> _Held:
    return _Held(list(_call(call, part, *own).value))


def _item(held: _Held, j: int) -> _Held:
    return _Held(held.value[j])


def _join(join: _Held, *pieces: _Held) -> _Held:
    return _Held(join.value([piece.value for piece in pieces]))


def _add(first: _Held, *others: _Held) -> _Held:
    return _Held(added([copy.deepcopy(first.value), *(held.value for held in others)]))


def _to_pandas(table: _Held) -> Any:
    return table.value.to_pandas()


def _empty(frame: Any) -> _Held:
    return _Held(frame.iloc[:0].copy())

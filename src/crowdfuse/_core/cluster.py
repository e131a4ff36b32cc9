"""`Parts` on the workers of a Dask cluster.

The parts lie in shards. A shard is a `DiskParts` in its worker's own scratch file, and the result of a
task that the scheduler can run again. Sums are taken in a fixed order. So a lost worker costs time,
and changes no bit.

Each of the workers' threads is home to a run of shards, and takes them one after the other. That keeps
a shard where it is, and bounds the memory of sums and transfers that wait for their turn.
"""

from __future__ import annotations

import copy
import math
import operator
import pickle
import uuid
import weakref
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import accumulate, chain, cycle, islice, pairwise
from typing import Any, TypeVar

import distributed

from .._base.errors import InputError, recording, warn
from .._base.process import heap_kept
from .._base.progress import tracked
from .chunks import Deferred, Parts, PerTask, added, each_part, itself
from .disk import DiskParts
from .engine import threads

T = TypeVar("T")
R = TypeVar("R")

_FAN_IN = 4
_SHARD, _READ_SHARD = 8, 2  # parts, and pieces of the input
_MESSAGE_BYTES = 2**23  # Dask warns of a task of over 10 MB
_CONNECT_SECONDS, _WORKER_SECONDS = 10, 60


@dataclass(eq=False)
class _Held:
    """A value that Dask neither searches for tasks nor takes to be small, and so cheap to move."""

    value: Any
    shard: Any = None  # takes no memory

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
        self._homes = self._threads()
        self.n_threads = len(self._homes)

    def _threads(self) -> list[str]:
        with _reporting():
            counts = self.client.nthreads()
        return [name for name in sorted(counts) for _ in range(counts[name])]

    def thread_memory(self) -> float:
        """The least bytes that a worker may use for each of its threads."""
        workers = self.client.scheduler_info(n_workers=-1)["workers"].values()
        return min((own["memory_limit"] or math.inf) / own["nthreads"] for own in workers)

    def homes_of(self, n_shards: int) -> list[int]:
        """Each shard's thread. Those of a worker that has gone pass to a new one, or else to the others."""
        alive = self._threads()
        spare = cycle([name for name in alive if name not in self._homes] or alive or self._homes)
        self._homes = [name if name in alive else next(spare) for name in self._homes]
        return [i * self.n_threads // n_shards for i in range(n_shards)]

    def submit(self, home: int | None, function: Callable[..., Any], *args: Any) -> Any:
        workers = None if home is None else [self._homes[home]]
        key = f"crowdfuse-{function.__name__.strip('_').replace('_', '-')}-{uuid.uuid4().hex}"
        with _reporting():
            return self.client.submit(
                function,
                *args,
                key=key,
                workers=workers,
                allow_other_workers=bool(workers),
                priority=int(function in (getattr, operator.getitem)),  # they free their input
            )

    def in_turn(self, step: Callable[..., Any], call: Any, rows: Sequence[Any]) -> list[Any]:
        """step(call, the result of the shard before it in its home or None, *row) for each shard's row."""
        homes, futures, call = self.homes_of(len(rows)), list[Any](), self.send(None, call)
        for i, (home, row) in enumerate(zip(homes, rows, strict=True)):
            before = futures[-1] if i and homes[i - 1] == home else None
            futures.append(self.submit(home, step, call, before, *row))
        return futures

    def send(self, home: int | None, value: Any) -> Any:
        """A task that gives the value. Scattered data would be lost with its worker."""
        data = distributed.protocol.pickle.dumps(value)
        pieces = [data[i : i + _MESSAGE_BYTES] for i in range(0, len(data), _MESSAGE_BYTES)]
        held: list[Any] = [_Held(piece) for piece in pieces]
        if len(held) == 1:
            return self.submit(home, _received_whole, *held)
        return self.submit(home, _received, *(self.submit(home, _handed, own) for own in held))

    def partitions(self, frame: Any, function: Callable[..., R], *args: Any) -> DaskParts[R]:
        """function(partition, *args) for each of a Dask frame's."""
        futures = self.client.compute(frame.to_delayed())
        return self.made(function, [self.submit(None, _hold, future) for future in futures], args)

    def made(self, function: Callable[..., R], items: list[Any], args: Any) -> DaskParts[R]:
        """A shard for each of the `items`, which is the future of a list."""
        made = self.in_turn(_made, (function, args), [[own] for own in items])
        shards, sizes = self.field(made, "shard"), []
        for size, warned in map(_value, self.field(made, "value")):
            sizes.append(size)
            for warning in warned:
                warn(warning)
        return DaskParts(self, shards, sizes)

    def field(self, futures: list[Any], name: str) -> list[Any]:
        homes = self.homes_of(len(futures))
        return [
            self.submit(home, getattr, own, name) for home, own in zip(homes, futures, strict=True)
        ]


class DaskParts(Parts[T]):
    def __init__(self, cluster: Cluster, shards: Iterable[Any] = (), sizes: Iterable[int] = ()):
        self._cluster, self._shards, self._sizes = cluster, list(shards), list(sizes)

    def __len__(self) -> int:
        return sum(self._sizes)

    def copy(self) -> DaskParts[T]:
        return self._like(self._shards)

    def results(self, function: Callable[..., R], *args: Any) -> Iterator[R]:
        """One shard's are fetched ahead, as all may not fit in the workers' memory."""
        shards = self.map(function, *args)._shards
        homes = self._cluster.homes_of(len(shards))
        fetched = (
            self._cluster.submit(h, _values, own) for h, own in zip(homes, shards, strict=True)
        )
        for future, _ in pairwise(chain(fetched, [None])):
            yield from _value(future).value

    def map(self, function: Callable[..., R], *args: Any) -> DaskParts[R]:
        return self._like(self._awaited(self._steps(_mapped, function, args)))

    def sum(self, function: Callable[..., R], *args: Any) -> R:
        return self._total(self._steps(_summed, function, args))

    def update(self, function: Callable[..., R], *args: Any) -> R:
        steps = self._steps(_updated, function, args)
        self._shards = self._cluster.field(steps, "shard")
        return self._total(steps)

    def like(self, items: Iterable[R]) -> DaskParts[R]:
        rest, homes = iter(items), self._cluster.homes_of(len(self._sizes))
        sent = map(self._cluster.send, homes, ([*islice(rest, n)] for n in self._sizes))
        return self._cluster.made(itself, list(sent), ())

    def made(self, function: Callable[..., R], items: Iterable[Any], *args: Any) -> DaskParts[R]:
        sent = [self._cluster.send(None, group) for group in _grouped(items)]
        return self._cluster.made(function, sent, args)

    def exchange(
        self,
        n: int,
        split: Callable[..., Iterable[Any]],
        join: Callable[[list[Any]], R],
        *args: Any,
    ) -> DaskParts[R]:
        cluster = self._cluster
        n_shards = min(n, cluster.n_threads * math.ceil(n / _SHARD / cluster.n_threads))
        sizes = [n * (j + 1) // n_shards - n * j // n_shards for j in range(n_shards)]
        pieces = self._awaited(self._steps(_split, split, args))
        homes = cluster.homes_of(len(pieces))
        rows = [
            [
                cluster.submit(home, operator.getitem, own, slice(*span))
                for home, own in zip(homes, pieces, strict=True)
            ]
            for span in pairwise(accumulate(sizes, initial=0))
        ]
        shards = cluster.in_turn(_joined, join, rows)
        del pieces, rows
        return DaskParts(cluster, self._awaited(shards), sizes)

    def _like(self, shards: Iterable[Any]) -> DaskParts[Any]:
        return DaskParts(self._cluster, shards, self._sizes)

    def _steps(self, step: Callable[..., Any], function: Any, args: tuple[Any, ...]) -> list[Any]:
        """The shared arguments are one task, so each worker fetches them once."""
        own = {j: arg for j, arg in enumerate(args) if isinstance(arg, DaskParts)}
        shared = [None if j in own else arg for j, arg in enumerate(args)]
        rows = list(zip(self._shards, *(arg._shards for arg in own.values()), strict=True))
        if self._is_last_use:
            self._shards = []
        return self._cluster.in_turn(step, (function, shared, list(own)), rows)

    def _awaited(self, futures: list[Any]) -> list[Any]:
        """So that a step's error and its progress show under its own stage."""
        with _reporting():
            done = distributed.as_completed(futures, loop=self._cluster.client.loop)
            for future in tracked(done, len(futures)):
                if future.status == "cancelled" or future.status == "error":
                    future.result()
        return futures

    def _total(self, futures: list[Any]) -> Any:
        """Of running sums, each home's last counts. The others are let go, to be freed in their turn."""
        cluster, homes = self._cluster, self._cluster.homes_of(len(futures))
        last = dict(zip(homes, futures, strict=True))
        sums = [(home, cluster.submit(home, _add, future)) for home, future in last.items()]
        futures.clear()
        last.clear()
        while len(sums) > 1:
            groups = (dict(sums[i : i + _FAN_IN]) for i in range(0, len(sums), _FAN_IN))
            sums = [(min(own), cluster.submit(min(own), _add, *own.values())) for own in groups]
        return _value(sums[0][1]).value[0]


def _grouped(items: Iterable[Any]) -> Iterator[list[Any]]:
    group, size = [], 0.0
    for item in items:
        group.append(item)
        if (size := size + (item.n_items if isinstance(item, Deferred) else 1)) >= _READ_SHARD:
            yield group
            group, size = [], 0
    if group:
        yield group


def current_client() -> Any:
    try:
        return distributed.default_client()
    except ValueError:
        return None


def as_frame(rows: PerTask) -> Any:
    """Arrow tables as a Dask frame of pandas frames."""
    import dask.dataframe

    if not isinstance(rows, DaskParts):
        tables = each_part(rows)
        return dask.dataframe.concat([dask.dataframe.from_pandas(t.to_pandas(), 1) for t in tables])
    cluster, homes = rows._cluster, rows._cluster.homes_of(len(rows._sizes))
    futures = [
        cluster.submit(home, _to_pandas, shard, i)
        for home, shard, size in zip(homes, rows._shards, rows._sizes, strict=True)
        for i in range(size)
    ]
    empty = _value(cluster.submit(None, _empty, futures[0]))
    return dask.dataframe.from_delayed(futures, empty, verify_meta=False)


def _value(future: Any) -> Any:
    with _reporting():
        return future.result()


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


# What runs on the workers. A task may run twice, so it does not write to its input.


@contextmanager
def _as_step() -> Iterator[None]:
    with threads(1), heap_kept():
        yield


def _handed(message: _Held) -> bytes:
    """A worker remembers a task's arguments for as long as any later task stems from it. To run it again, the
    scheduler sends them anew."""
    data, message.value = message.value, None
    return data


def _received_whole(message: _Held) -> _Held:
    return _received(_handed(message))


def _received(*pieces: bytes) -> _Held:
    return _Held(pickle.loads(b"".join(pieces)))


def _hold(value: Any) -> _Held:
    return _Held([value])


def _arguments(call: _Held, own: Sequence[DiskParts[Any]]) -> list[Any]:
    """The function, and then its arguments."""
    function, shared, places = call.value
    by_place = dict(zip(places, own, strict=True))
    return [function, *(by_place.get(j, arg) for j, arg in enumerate(shared))]


@_as_step()
def _made(call: _Held, _: Any, items: _Held) -> _Held:
    function, args = call.value
    with recording(withhold=True) as warned:
        shard = DiskParts[Any](1).made(function, items.value, *args)
    return _Held((len(shard), warned), shard)


@_as_step()
def _mapped(call: _Held, _: Any, shard: DiskParts[Any], *own: DiskParts[Any]) -> DiskParts[Any]:
    return shard.map(*_arguments(call, own))


@_as_step()
def _summed(call: _Held, before: _Held | None, shard: DiskParts[Any], *own: Any) -> _Held:
    return _Held(_sum_after(before, shard.results(*_arguments(call, own))))


@_as_step()
def _updated(call: _Held, before: _Held | None, shard: DiskParts[Any], *own: Any) -> _Held:
    shard = shard.copy()
    return _Held(_sum_after(before, shard.updates(*_arguments(call, own))), shard)


def _sum_after(before: _Held | None, results: Iterable[Any]) -> list[Any]:
    """A list of the sum, which is empty while there is nothing to add."""
    terms = chain(copy.deepcopy(before.value) if before else [], results)
    return [added(chain([first], terms)) for first in islice(terms, 1)]


def _add(first: _Held, *others: _Held) -> _Held:
    if not others:
        return _Held(first.value)
    terms = [term for own in (first, *others) for term in own.value]
    return _Held(_sum_after(_Held(terms[:1]), terms[1:]))


@_as_step()
def _split(call: _Held, _: Any, shard: DiskParts[Any], *own: Any) -> list[DiskParts[Any]]:
    return shard.pieces(*_arguments(call, own))


@_as_step()
def _joined(join: _Held, _: Any, *pieces: list[DiskParts[Any]]) -> DiskParts[Any]:
    return DiskParts[Any](1).joined([*zip(*filter(None, pieces), strict=True)], join.value)


def _values(shard: DiskParts[Any]) -> _Held:
    return _Held(shard.values())


def _to_pandas(shard: DiskParts[Any], i: int) -> Any:
    return shard.values()[i].to_pandas()


def _empty(frame: Any) -> Any:
    return frame.iloc[:0].copy()

"""Runs a fit: chunks of whole tasks on a thread pool, stopping, and progress.

Chunks depend on the data alone and their results are added in order, so the number of threads
never changes a bit of the answer.
"""

from __future__ import annotations

import math
import os
import sys
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar, copy_context
from functools import cache, partial
from itertools import chain, islice
from typing import Any, TypeVar

import numpy as np

from .._base import process
from .._base.backend import kernels
from .._base.groups import spans, taken
from .._base.progress import with_bar
from .._base.quotas import processor_quota
from .._base.types import Array
from .chunks import Chunks, Parts
from .crowd import AnyCrowd, Crowd, PartitionedCrowd

T = TypeVar("T")
R = TypeVar("R")

_chosen_threads: ContextVar[int | None] = ContextVar("threads", default=None)
_processor_quota = cache(processor_quota)
_blas_holder = threading.RLock()
_CHUNK_WORK = 2**20  # operations that outweigh handing a chunk to a thread
_LONG_WORK = 2**32  # operations that would keep Ctrl-C waiting


@contextmanager
def threads(n_threads: int | None) -> Iterator[None]:
    """Set `default_threads` for a while, for work that has no engine handed to it."""
    token = _chosen_threads.set(n_threads)
    try:
        yield
    finally:
        _chosen_threads.reset(token)


def default_threads() -> int:
    """The processors that this process may run on, within its quota of their time."""
    if chosen := _chosen_threads.get():
        return chosen
    if hasattr(os, "sched_getaffinity"):
        return math.ceil(min(len(os.sched_getaffinity(0)), _processor_quota()))
    return os.cpu_count() or 1


class Engine:
    """The threads and the progress bar of one fit. Open it with `running`."""

    def __init__(self, pool: ThreadPoolExecutor | None, n_threads: int, progress: bool) -> None:
        self._pool = pool
        self._window = 2 * n_threads  # results held at once
        self._progress = progress

    def quiet(self) -> Engine:
        """The same threads without a bar, for the inner fits of work that has its own."""
        return Engine(self._pool, self._window // 2, False)

    def map(self, function: Callable[..., R], items: Iterable[Any], *args: Any) -> Iterator[R]:
        """function(item, *args) for each item, in order."""
        head = list(islice(rest := iter(items), 2))
        items = chain(head, rest)
        if self._pool is None or len(head) == 1:
            yield from (function(item, *args) for item in items)
            return
        pending: deque[Future[R]] = deque()
        for item in items:
            # In the caller's context, so that a warning reaches the caller's records.
            pending.append(self._pool.submit(copy_context().run, function, item, *args))
            if len(pending) > self._window:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()

    def chunks(self, items: Iterable[T]) -> Chunks[T]:
        return _InMemory(self, list(items))

    def split(self, crowd: AnyCrowd, *, work: int = 8, sums: int = 0) -> Chunks[Crowd]:
        """Cut a crowd into chunks of whole tasks.

        `work` is the operations per answer in a sweep, and `sums` the numbers that each chunk
        returns. Large sums mean few chunks, so that adding them stays a small part of a sweep.
        """
        if isinstance(crowd, PartitionedCrowd):
            return crowd.parts
        total = crowd.n_answers * work
        wanted = min(total / _CHUNK_WORK, 16 + crowd.n_answers / 2**19)
        wanted = max(min(wanted, max(total / (32 * sums + 1), 2)), total / _LONG_WORK, 1)
        n_chunks = 2 ** int(math.log2(wanted))  # a power of two shares out evenly
        runs = spans(crowd.task_start, n_chunks)
        return _InMemory(self, [crowd.tasks_in(run) for run in runs], runs)

    def track(self, items: Iterable[T], title: str, total: int) -> Iterator[T]:
        """The items, with a progress bar if one was asked for and the work is long."""
        yield from with_bar(items, title, total) if self._progress else items


SERIAL = Engine(None, 1, False)


@contextmanager
def running(n_threads: int | None = None, progress: bool = False) -> Iterator[Engine]:
    n_threads = n_threads or default_threads()
    with ExitStack() as stack:
        stack.enter_context(single_threaded_blas())
        pool = None
        if n_threads > 1:
            pool = _pool(n_threads)
            stack.callback(pool.shutdown, wait=False, cancel_futures=True)
        yield Engine(pool, n_threads, progress)


@contextmanager
def single_threaded_blas() -> Iterator[None]:
    """BLAS threads would fight ours, and their sums can depend on their number.

    SciPy brings a BLAS of its own, so enter this again after importing its optimisers. The limit is
    the whole process's, and only the thread that set it can lift it, so of overlapping fits only the
    first sets one.
    """
    with ExitStack() as stack:
        if not process.has_one_blas_thread and _blas_holder.acquire(blocking=False):
            stack.callback(_blas_holder.release)
            stack.enter_context(_blas("scipy.linalg" in sys.modules).limit(limits=1))
        yield


@cache
def _blas(with_scipy: bool) -> Any:
    """`with_scipy` is the cache's key: a controller knows only the libraries that were loaded before it."""
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api="blas")


def streamed(function: Callable[..., R], items: Iterable[Any], *args: Any) -> Iterator[R]:
    """`Engine.map`, for work that has no engine handed to it."""
    head = list(islice(rest := iter(items), 2))
    if len(head) < 2 or (n_threads := default_threads()) == 1:
        yield from (function(item, *args) for item in chain(head, rest))
        return
    with _pool(n_threads) as pool:
        yield from Engine(pool, n_threads, False).map(function, chain(head, rest), *args)


def _pool(n_threads: int) -> ThreadPoolExecutor:
    """MKL keeps its limit for each thread, so each of ours sets its own."""
    if process.has_one_blas_thread or not (mkl := _mkl("scipy.linalg" in sys.modules)):
        return ThreadPoolExecutor(n_threads, "crowdfuse")
    return ThreadPoolExecutor(n_threads, "crowdfuse", partial(mkl.limit, limits=1))


@cache
def _mkl(with_scipy: bool) -> Any:
    return _blas(with_scipy).select(internal_api="mkl")


def in_threads(function: Callable[..., R], items: Iterable[Any], *args: Any) -> list[R]:
    return list(streamed(function, items, *args))


def taken_in_threads(values: Array, rows: Array) -> Array:
    """`taken`, for rows all over a long array."""
    if len(rows) < _CHUNK_WORK // 2 or values.dtype != np.int32 or rows.dtype != np.int32:
        return taken(values, rows)
    out = np.empty(len(rows), np.int32)
    runs = (slice(at, at + _CHUNK_WORK // 4) for at in range(0, len(rows), _CHUNK_WORK // 4))
    in_threads(lambda run: kernels.take_codes(values, rows[run], out[run]), runs)
    return out


class _InMemory(Chunks[T]):
    def __init__(self, engine: Engine, items: list[T], runs: Sequence[slice] = ()) -> None:
        self._engine, self._items = engine, items
        self._runs = runs  # each chunk's tasks

    def __len__(self) -> int:
        return len(self._items)

    def exchange(
        self,
        n: int,
        split: Callable[..., Iterable[Any]],
        join: Callable[[list[Any]], R],
        *args: Any,
    ) -> Chunks[R]:
        pieces = list(self.results(lambda *own: list(split(*own)), *args))
        return self._engine.chunks(self._engine.map(join, map(list, zip(*pieces, strict=True))))

    def results(self, function: Callable[..., R], *args: Any) -> Iterator[R]:
        return self._engine.map(function, self._items, *args)

    def map(self, function: Callable[..., R], *args: Any) -> Chunks[R]:
        return _InMemory(self._engine, list(self.results(function, *args)), self._runs)

    def stack(self, function: Callable[..., Array], *args: Any) -> Array:
        """Each thread copies its own rows, so that they are never all held twice."""
        if len(self._items) == 1:
            return np.array(function(self._items[0], *args), order="C")
        whole: list[Array] = []
        lock = threading.Lock()

        def fill(i: int) -> None:
            rows = function(self._items[i], *args)
            with lock:
                if not whole:
                    whole.append(np.empty((self._runs[-1].stop, *rows.shape[1:]), rows.dtype))
            whole[0][self._runs[i]] = rows

        list(self._engine.map(fill, range(len(self._items))))
        return whole[0]


class MemoryParts(Parts[T]):
    """`Parts` in this process's memory, so that reading takes the same steps everywhere."""

    def __init__(self, items: Iterable[T] = ()) -> None:
        self._items: list[Any] = list(items)

    def copy(self) -> MemoryParts[T]:
        return MemoryParts(self._items)

    def __len__(self) -> int:
        return len(self._items)

    def results(self, function: Callable[..., R], *args: Any) -> Iterator[R]:
        def call(i: int) -> R:
            own = (arg._items[i] if isinstance(arg, MemoryParts) else arg for arg in args)
            item = self._items[i]
            if self._is_last_use:
                self._items[i] = None
            return function(item, *own)

        return iter(self.made(call, range(len(self)))._items)

    def map(self, function: Callable[..., R], *args: Any) -> MemoryParts[R]:
        return MemoryParts(self.results(function, *args))

    def like(self, items: Iterable[R]) -> MemoryParts[R]:
        return MemoryParts(items)

    def made(self, function: Callable[..., R], items: Iterable[Any], *args: Any) -> MemoryParts[R]:
        return MemoryParts(in_threads(function, items, *args))

    def exchange(
        self,
        n: int,
        split: Callable[..., Iterable[Any]],
        join: Callable[[list[Any]], R],
        *args: Any,
    ) -> MemoryParts[R]:
        pieces = [list(own) for own in self.results(split, *args)]
        return MemoryParts(join([own[j] for own in pieces]) for j in range(n))


class Convergence:
    """Counts iterations, and stops them once one changes less than `tol`. `tol=0` never stops."""

    def __init__(self, engine: Engine, title: str, max_iter: int, tol: float) -> None:
        self._steps = engine.track(range(max_iter), title, max_iter)
        self._tol = tol
        self.history: list[float] = []
        self.converged = False

    def __iter__(self) -> Iterator[int]:
        for step in self._steps:
            yield step
            if self.converged:
                return

    @property
    def cut_short(self) -> bool:
        """Whether it ran out of iterations while a `tol` was still to be met."""
        return self._tol != 0 and not self.converged

    def record_gain(self, objective: float) -> None:
        """End an iteration whose change is the objective's rise."""
        self.record(objective, objective - self.history[-1] if self.history else None)

    def record(self, objective: float, change: float | None = None) -> None:
        """End an iteration. Its change is, unless given, the objective's relative change."""
        if change is None and self.history:
            change = abs(objective - self.history[-1]) / max(abs(objective), 1e-12)
        self.history.append(float(objective))
        self.converged = change is not None and self._tol != 0 and bool(change < self._tol)

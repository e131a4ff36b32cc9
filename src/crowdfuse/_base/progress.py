"""Progress bars on standard error, for work that turns out to be long."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TypeVar

T = TypeVar("T")

_DELAY = 0.5  # seconds before a bar appears
_stage: ContextVar[str | None] = ContextVar("stage", default=None)  # None shows nothing


@contextmanager
def stage(title: str, shown: bool = False) -> Iterator[None]:
    """Names the steps over a large job's parts. They get bars if this stage or an outer one is `shown`."""
    token = _stage.set(title if shown or _stage.get() else None)
    try:
        yield
    finally:
        _stage.reset(token)


def tracked(parts: Iterable[T], total: int | None) -> Iterable[T]:
    return with_bar(parts, title, total, " parts") if (title := _stage.get()) else parts


def with_bar(items: Iterable[T], title: str, total: int | None, unit: str = "it") -> Iterable[T]:
    from tqdm import tqdm

    return tqdm(items, title, total, leave=False, unit=unit, delay=_DELAY)

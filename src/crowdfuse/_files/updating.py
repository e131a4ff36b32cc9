"""Writing over a file that gathers the work of many runs, without losing any of it."""

from __future__ import annotations

import os
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from .._base.buckets import in_bucket
from .._base.errors import InputError
from .write import Content


class Successor(NamedTuple):
    """The next state of such a file."""

    content: Content
    loss: Callable[[Path], str]  # why it must not replace the file at a path, with advice, or ""


class Seen:
    """A file as it is now."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.path = Path(os.path.realpath(path))
        self.digest = _digest(self.path)


@contextmanager
def updating(target: Path, new: Successor, seen: Seen | None, replace: bool) -> Iterator[None]:
    """Around the writing of `target`. The file that was `seen` must still be as it was, and any other
    must lose nothing unless it is to be replaced."""
    if in_bucket(target):
        raise InputError(
            "a model is saved to a local file, which can be locked; copy it to the bucket"
        )
    real = Path(os.path.realpath(target))
    with _locked(real.parent):
        if seen and seen.path == real:
            if _digest(real) not in (seen.digest, None):
                raise InputError(
                    f"{target}: another run changed it after this one read it, so nothing was"
                    " written; run this batch again"
                )
        elif not replace and os.path.isfile(real) and os.path.getsize(real):
            is_copy = seen and seen.digest and seen.digest == _digest(real)
            if not is_copy and (loss := new.loss(target)):
                raise InputError(f"{target}: {loss}, or give --replace to write over it")
        yield
        if seen and seen.path == real:
            seen.digest = _digest(real)


def _digest(path: Path) -> bytes | None:
    with suppress(OSError):
        if path.is_file():  # a pipe can be read only once
            with path.open("rb") as file:
                import hashlib

                return hashlib.file_digest(file, "sha256").digest()
    return None


@contextmanager
def _locked(folder: Path) -> Iterator[None]:
    """The folder is locked, as the file is replaced by another. Where that cannot be done, two runs
    can still clash in the moment that the writing takes."""
    with ExitStack() as stack:
        if sys.platform != "win32":
            import fcntl

            with suppress(OSError):
                handle = os.open(folder, os.O_RDONLY)
                stack.callback(os.close, handle)
                fcntl.flock(handle, fcntl.LOCK_EX)
        yield

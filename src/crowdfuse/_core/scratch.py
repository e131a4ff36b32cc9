"""Values in a scratch file. A read-only array is written once, however many later values share it.

The file has no name, so the system removes it however the process ends, and no other process can
reach the pickles in it. The room of a value that nothing refers to any more is used again.
"""

from __future__ import annotations

import mmap
import os
import pickle
import tempfile
import threading
import weakref
from bisect import insort
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np

from .._base.errors import InputError
from .._base.lazy import pa
from .._base.types import Array

_ALIGNMENT = 64
_IN_PICKLE = 2**8  # bytes of an array that stays inside its value's pickle
_LARGE = 2**18  # bytes from which an array has an extent of its own, and is mapped and not copied
_MOST_MAPS = 100  # each holds a file descriptor


class _File:
    def __init__(self) -> None:
        with _reporting():
            self.stream = tempfile.TemporaryFile(prefix="crowdfuse-", buffering=0)  # noqa: SIM115
        weakref.finalize(self, self.stream.close)
        self.freed: deque[tuple[int, int]] = deque()  # any thread's collector may add to it
        self._gaps: list[tuple[int, int]] = []  # (offset, size), in order
        self._lock, self._end = threading.Lock(), 0

    def write(self, blocks: list[Array], writable: bool) -> list[_Span]:
        starts = np.cumsum(
            [0, *(-(-len(own) // _ALIGNMENT) * _ALIGNMENT for own in blocks)]
        ).tolist()
        with self._lock, _reporting():
            extent = _Extent(self, self._room(starts[-1]), starts[-1], writable)
            extent.n_bytes = starts[-2] + len(blocks[-1])
            for start, block in zip(starts, blocks, strict=False):
                self.stream.seek(extent.offset + start)
                while len(block):
                    block = block[self.stream.write(block.data) :]
        return [_Span(extent, start, len(own)) for start, own in zip(starts, blocks, strict=False)]

    def _room(self, size: int) -> int:
        """The first gap that is large enough, or else the end of the file."""
        gaps = self._gaps
        while self.freed:
            insort(gaps, self.freed.popleft())
        i = 0
        while i < len(gaps):
            offset, room = gaps[i]
            if i + 1 < len(gaps) and offset + room == gaps[i + 1][0]:
                gaps[i : i + 2] = [(offset, room + gaps[i + 1][1])]
            elif room >= size or offset + room == self._end:
                gaps[i : i + 1] = [(offset + size, room - size)] * (room > size)
                self._end = max(self._end, offset + size)
                return offset
            else:
                i += 1
        self._end += size
        return self._end - size


class _Extent:
    """Room in the file. Its bytes never change; those of a `writable` one are loaded as a copy."""

    __slots__ = ("file", "n_bytes", "offset", "size", "writable")

    def __init__(self, file: _File, offset: int, size: int, writable: bool) -> None:
        self.file, self.offset, self.writable = file, offset, writable
        self.size = self.n_bytes = size  # with and without the padding at its end

    def __del__(self) -> None:
        self.file.freed.append((self.offset, self.size))

    def load(self, whole: bool) -> Array:
        """Unless it is needed `whole`, only the pages that are touched are read."""
        skipped = self.offset % mmap.ALLOCATIONGRANULARITY
        copied = self.n_bytes < _LARGE or len(_maps) >= _MOST_MAPS or (whole and self.writable)
        access = mmap.ACCESS_COPY if self.writable and not copied else mmap.ACCESS_READ
        with _reporting():
            pages = _Map(
                self.file.stream.fileno(),
                skipped + self.n_bytes,
                access=access,
                offset=self.offset - skipped,
            )
        data = np.frombuffer(pages, np.uint8, offset=skipped)
        if copied:
            data = data.copy()
            data.flags.writeable = self.writable
        else:
            pages.extent = self
            _maps.add(pages)
        return data


class _Map(mmap.mmap):
    extent: _Extent  # whose room must not be used again while it is mapped


class _Span(NamedTuple):
    extent: _Extent
    start: int
    size: int


Stored = list[_Span]  # a value's pickle, and then its arrays

_maps: weakref.WeakSet[_Map] = weakref.WeakSet()
_files: weakref.WeakValueDictionary[int, _File] = weakref.WeakValueDictionary()  # by process


class Desk:
    """Loads the values that one step works on, and stores what it makes of them."""

    def __init__(self) -> None:
        self._loaded: dict[_Extent, Array] = {}
        self._addresses: list[tuple[int, _Extent]] = []  # of the read-only ones

    def get(self, stored: Stored, whole: bool = False) -> Any:
        """Its writable arrays are the caller's own. `whole` says that all of those will be used."""
        for extent, _, _ in stored:
            if extent not in self._loaded:
                self._loaded[extent] = data = extent.load(whole)
                if not extent.writable:
                    self._addresses.append((_address(data), extent))
        head, *arrays = (self._loaded[extent][at : at + size].data for extent, at, size in stored)
        return pickle.loads(head, buffers=arrays)

    def put(self, value: Any) -> Stored:
        arrays: list[memoryview] = []

        def stays_inside(buffer: pickle.PickleBuffer) -> bool:
            if (raw := buffer.raw()).nbytes >= _IN_PICKLE:
                arrays.append(raw)
            return raw.nbytes < _IN_PICKLE

        views = [memoryview(pickle.dumps(value, 5, buffer_callback=stays_inside)), *arrays]
        blocks = [np.frombuffer(view, np.uint8) for view in views]
        spans = {i: span for i, block in enumerate(blocks) if (span := self._source(block))}
        groups: dict[tuple[bool, int], list[int]] = {}
        for i, view in enumerate(views):
            if i not in spans:
                writable = not (view.readonly or isinstance(view.obj, pa.Buffer))
                groups.setdefault((writable, i * (view.nbytes >= _LARGE)), []).append(i)
        file = _files.get(os.getpid()) or _files.setdefault(os.getpid(), _File())
        for (writable, _), own in groups.items():
            spans.update(zip(own, file.write([blocks[i] for i in own], writable), strict=True))
        return [spans[i] for i in range(len(blocks))]

    def _source(self, block: Array) -> _Span | None:
        address = _address(block)
        for first, extent in self._addresses:
            if 0 <= address - first <= extent.n_bytes - len(block):
                return _Span(extent, address - first, len(block))
        return None


def _address(data: Array) -> int:
    return int(data.__array_interface__["data"][0])


@contextmanager
def _reporting() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(
            f"cannot keep scratch files in {tempfile.tempdir or 'a temporary folder'}:"
            f" {error.strerror or error}. Free some disk space there, or set TMPDIR to another folder"
        ) from None

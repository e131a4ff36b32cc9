"""Arrow's text arrays as the offsets and bytes that kernels take."""

from __future__ import annotations

import numpy as np

from .backend import kernels
from .lazy import pa
from .types import Array


def as_text(values: pa.Array) -> pa.Array:
    return values.cast(pa.large_string())


def text_array(start: Array, data: Array) -> pa.Array:
    """Text i is data[start[i]:start[i + 1]]."""
    kind = pa.string() if start.dtype == np.int32 else pa.large_string()
    return pa.Array.from_buffers(
        kind, len(start) - 1, [None, pa.py_buffer(start), pa.py_buffer(data)]
    )


def text_buffers(text: pa.Array) -> tuple[Array, Array]:
    """(start, data), as kernels take texts."""
    return text_offsets(text), text_bytes(text)


def text_bytes(text: pa.Array) -> Array:
    """The buffer that the offsets point into."""
    return np.frombuffer(text.buffers()[2] or b"", np.uint8)


def text_keys(text: pa.Array) -> tuple[Array, int]:
    """(a 64-bit key for each text, the length in bytes of the longest)"""
    keys = np.empty(len(text), np.int64)
    start, data = text_buffers(text)
    kernels.text_keys(start, data, keys)
    return keys, int(np.diff(start).max(initial=0))


def text_offsets(text: pa.Array) -> Array:
    return own_offsets(text).astype(np.int64, copy=False)


def own_offsets(text: pa.Array) -> Array:
    width = np.int64 if text.type == pa.large_string() else np.int32
    return np.frombuffer(text.buffers()[1], width, text.offset + len(text) + 1)[text.offset :]

"""Where CSV records end, and quotes that are text though they look like quoting.

Arrow takes any quoting without complaint, and so can swallow rows. What it is given from here has
quotes only around whole cells, so a byte is inside a cell if an odd number of quotes stand before it.
"""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from .._base.backend import has_text_kernels, text_kernels
from .._base.errors import warn
from .._base.types import Array, Mask
from .._data.account import Origin

_QUOTE, _LF, _CR = b'"\n\r'


class Dialect(NamedTuple):
    separator: bytes
    padded: bool = False  # whether a space follows it


def places(data: bytes, byte: int) -> Array:
    return np.flatnonzero(np.frombuffer(data, np.uint8) == byte)


def line_ends(data: bytes) -> Array:
    """The place after each line, the last one too if it has no line break."""
    ends = places(data, _LF) + 1
    if _CR in data and count_lines(data) > len(ends):
        after = places(data, _CR) + 1
        ends = np.union1d(ends, after[np.frombuffer(data + b" ", np.uint8)[after] != _LF])
    return ends if data.endswith((b"\n", b"\r")) or not data else np.append(ends, len(data))


def count_lines(data: bytes) -> int:
    """Line breaks of any kind."""
    if has_text_kernels():
        return text_kernels.count_breaks(data)
    return data.count(_LF) + (_CR in data and data.count(_CR) - data.count(b"\r\n"))


def is_plain(data: bytes, dialect: Dialect) -> bool:
    """Whether each line is a well-quoted record, as in most files."""
    if _QUOTE not in data:
        return True
    if has_text_kernels():
        return text_kernels.is_plainly_quoted(data, dialect.separator[0])
    quotes = places(data, _QUOTE)
    spans_lines = np.searchsorted(quotes, line_ends(data)) % 2
    return _are_at_edges(data, quotes, dialect) and not spans_lines.any()


def _are_at_edges(data: bytes, quotes: Array, dialect: Dialect) -> bool:
    """Whether every quote opens a cell, closes it or stands beside another."""
    edged = np.frombuffer(b"\n" + data + b"\n", np.uint8)
    is_edge = np.zeros(256, bool)
    is_edge[[_QUOTE, _LF, _CR, dialect.separator[0]]] = True
    return bool(is_edge[edged[quotes[::2]]].all() and is_edge[edged[quotes[1::2] + 2]].all())


def outside_cells(data: bytes, at: Array) -> Mask:
    """Whether each place lies outside quotes."""
    if _QUOTE not in data:
        return np.ones(len(at), bool)
    return np.searchsorted(places(data, _QUOTE), at) % 2 == 0


def well_quoted(data: bytes, dialect: Dialect, origin: Origin | None, cut: bool) -> bytes:
    """Whole lines, with each stray quote made text. If they are `cut`, the last cell may stay open.

    A quote that opens a cell and is never closed is text in a TSV. Elsewhere it is an error, which
    names `origin`'s line; without an origin, it is text too.
    """
    if _QUOTE not in data:
        return data
    quotes = places(data, _QUOTE)
    if not _are_at_edges(data, quotes, dialect) or (len(quotes) % 2 and not cut):
        data = _cell_pattern(dialect).sub(_mender(data, dialect, origin, cut), data)
    return _unswallowed(data, dialect, origin) if origin else data


def _cell_pattern(dialect: Dialect) -> re.Pattern[bytes]:
    """A cell with a quote in it: quoted as it should be, open to the end, or else stray."""
    edge, inside = re.escape(dialect.separator) + rb"\r\n", rb'"(?:[^"]++|"")*+'
    space = b"" if dialect.separator == b" " else b" *+"
    return re.compile(
        rb"(?<![^%b])%b" % (edge, space * dialect.padded)
        + rb'(?:(?P<quoted>%b")%b(?![^%b])' % (inside, space, edge)
        + rb'|(?P<stray>(?=(?P<open>%b\Z)?)[^"%b]*+"[^%b]*+))' % (inside, edge, edge)
    )


def _mender(
    data: bytes, dialect: Dialect, origin: Origin | None, cut: bool
) -> Callable[[re.Match[bytes]], bytes]:
    open_from = len(data)

    def mended(cell: re.Match[bytes]) -> bytes:
        nonlocal open_from
        if cut and cell["open"]:
            open_from = min(open_from, cell.start())
        if cell.start() >= open_from:
            return cell["stray"] if cell.start() == open_from else cell[0]
        if cell["quoted"]:
            return cell["quoted"]
        stray = cell["stray"]
        if origin and dialect.separator != b"\t" and stray[0] == _QUOTE and stray.count(b'"') % 2:
            line = count_lines(data[: cell.start()])
            raise origin.error("a quote is not closed where it should be", line)
        return _as_text(stray)

    return mended


def _unswallowed(data: bytes, dialect: Dialect, origin: Origin) -> bytes:
    """Two stray quotes can pass for one cell, whose lines then all look like rows."""
    ends, separator = line_ends(data), dialect.separator
    closed = outside_cells(data, ends)
    if closed.all():
        return data
    n_marks = np.diff(np.searchsorted(places(data, separator[0]), ends), prepend=0)
    usual = np.bincount(n_marks).argmax()
    like_row = (n_marks == usual) & (np.diff(ends, prepend=0) > 2 * usual + 2) & (usual > 0)
    last = np.flatnonzero(closed)  # each record's last line
    first, n_unlike = np.append(0, last[:-1] + 1)[: len(last)], np.append(0, np.cumsum(~like_row))
    suspect = (last > first) & (n_unlike[last + 1] == n_unlike[first])
    parts, done = list[bytes](), 0
    for a, b in zip(first[suspect], last[suspect], strict=True):
        start, end = ends[a - 1] if a else 0, ends[b]
        if separator == b"\t":
            cells = re.sub(
                rb'[^\t\r\n"]*+"[^\t\r\n]*+', lambda cell: _as_text(cell[0]), data[start:end]
            )
            parts, done = [*parts, data[done:start], cells], end
        elif usual > 1 and (dialect.padded or data.count(separator + b" ", start, end) <= b - a):
            cause = f"a quoted cell runs over {b - a + 1:,} lines that look like rows, and they are"
            warn(
                str(
                    origin.error(
                        f"{cause} read as its text. If they are rows, remove the quotes", a
                    )
                )
            )
            break
    return b"".join([*parts, data[done:]])


def _as_text(cell: bytes) -> bytes:
    return b'"' + cell.replace(b'"', b'""') + b'"'

"""JSON and JSON Lines, a run of records at a time. Numbers stay text, as they were written."""

from __future__ import annotations

import codecs
import json
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any, TypeAlias

import numpy as np

from .._base.backend import kernels
from .._base.errors import InputError
from .._base.lazy import cached_property, msgspec, pa, pc
from .._base.strings import text_offsets
from .._base.types import Array
from .._data.account import Origin
from .._data.cells import DECODER, as_word

Texts: TypeAlias = "pa.Array"  # large strings, each of which is valid JSON without spaces around it
# (a function that gives some parts of values, and null for a negative number; each value's first part)
Parts: TypeAlias = "tuple[Callable[[Array], Texts], Array]"
TOO_DEEP = "JSON nested hundreds of levels deep, which is the limit"
_BETWEEN = re.compile(r"[\s,]*")
_START = re.compile(rb"\s*(\{\s*[\"}]|\[\s*[\[{\]])")
_OBJECT = re.compile(r'\{\s*(?:"|\Z)')
_TAILS = (2**14, 2**19)  # characters in which the last record's start is looked for, in turn


@dataclass
class Records:
    """All or a run of a file's values."""

    origin: Origin
    values: Sequence[Any]
    first_row: int = 0  # values of the file before these
    alone: bool = False  # whether the file is this one value, and no array
    owner: str | None = None  # these three as in `Table`
    path: Mapping[str, str] = field(default_factory=dict)
    saved: Mapping[str, Any] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    n_whole: int = 0  # where these are one page of a reply: the values on all its pages

    @property
    def texts(self) -> Texts:
        if isinstance(self.values, Unparsed):
            return self.values.texts
        return pa.array(map(as_json, self.values), pa.large_string())


class Unparsed(Sequence[Any]):
    """Values that are held as checked JSON, and parsed as far as they are asked for."""

    def __init__(self, texts: Texts, origin: Origin) -> None:
        self.texts, self._origin, self._values = texts, origin, list[Any]()

    @cached_property
    def parts(self) -> Parts:
        """Cut once, as one object may fill a large file."""
        return parts_of(self.texts, "{")

    def __reduce__(self) -> Any:
        return Unparsed, (self.texts, self._origin)

    def __len__(self) -> int:
        return len(self.texts)

    def __getitem__(self, index: Any) -> Any:
        rows = range(len(self))[index]
        if isinstance(rows, int):
            return self._first(rows + 1)[rows]
        return self._first(rows.stop)[rows.start : rows.stop]

    def __iter__(self) -> Iterator[Any]:
        return iter(self._first(len(self)))

    def _first(self, n: int) -> list[Any]:
        if (done := len(self._values)) < n:
            self._values = self._values + parsed_all(self.texts[done:n], self._origin)
        return self._values


def parsed_all(texts: Texts, origin: Origin) -> list[Any]:
    """Valid JSON can still be too deep for what is left of the stack."""
    whole = pa.LargeListArray.from_arrays([0, len(texts)], texts.fill_null("null"))
    try:
        return DECODER.decode(f"[{pc.binary_join(whole, pa.scalar(',', texts.type))[0].as_py()}]")
    except RecursionError:
        raise origin.error(TOO_DEEP) from None


def as_json(value: Any) -> str:
    """A lone surrogate becomes a question mark."""
    return as_word(json.dumps(value, ensure_ascii=False, default=str))


def checked(text: str | bytes) -> str | None:
    """The text for `Texts`, if it is strict JSON."""
    try:
        msgspec.json.decode(text, type=msgspec.Raw)
        return (text if isinstance(text, str) else text.decode()).strip()
    except (ValueError, msgspec.DecodeError, RecursionError):
        return None


def parts_of(values: Texts, opening: str) -> Parts:
    """The items of those values that are lists, or the keys and values of those that are objects."""
    cuts, first = _cuts(
        data := values.buffers()[2] or pa.py_buffer(b""), text_offsets(values), opening
    )
    return partial(_between, data, cuts), first


def _cuts(data: Any, start: Array, opening: str) -> tuple[Array, Array]:
    first, n = np.empty(len(start), np.int64), int(start[-1] - start[0]) // 8
    for _ in range(2):  # the second time with room for all
        cuts = np.empty(2 * n, np.int64)
        if (
            n := kernels.json_parts(np.frombuffer(data, np.uint8), start, ord(opening), first, cuts)
        ) <= len(cuts) // 2:
            break
    return cuts[: 2 * n], first


def _between(data: Any, cuts: Array, parts: Array) -> Texts:
    if not len(cuts):
        return pa.nulls(len(parts), pa.large_string())
    pieces = pa.LargeStringArray.from_buffers(len(cuts) - 1, pa.py_buffer(cuts), data)
    return pieces.take(pa.array(2 * parts, mask=parts < 0 if parts.min(initial=0) < 0 else None))


def is_json(data: bytes) -> bool:
    return _START.match(data) is not None


def json_records(chunks: Iterator[bytes], name: str) -> Iterator[Records]:
    """The items of an array, or a run of values. There is at least one `Records`."""
    source = codecs.iterdecode(chunks, "utf-8")
    text, at, line, in_array, had_array = "", 0, 1, False, False
    lines, texts = list[int](), list[Any]()  # arrays of several values, and single ones
    n_before, untried = 0, True  # whether `whole_objects` has yet to see this text

    def run(alone: bool = False) -> Records:
        origin = Origin(name, "line {}", numbers=np.array(lines))
        held = texts[:1] if texts and not isinstance(texts[0], str) else []
        rest = [pa.array(texts[len(held) :], pa.large_string())] * (
            len(texts) > len(held) or not held
        )
        return Records(
            origin,
            Unparsed(pa.concat_arrays(held + rest) if rest else held[0], origin),
            n_before,
            alone,
        )

    while True:
        end = _BETWEEN.match(text, at).end()  # type: ignore[union-attr]
        line, at = line + text.count("\n", at, end), end
        if text[at : at + 1] == ("]" if in_array else "["):
            in_array, had_array, at = not in_array, True, at + 1
            continue
        if untried and not texts:
            # While no line starts another object, this may be one that fills the file.
            is_open = not in_array and ("\n" not in text or text.find("\n{", at) < 0)
            if is_open and (more := _at_least(source, len(text) - at)):
                text, at = text[at:] + more, 0
                continue
            untried = False
            if found := whole_objects(text, at, in_array):
                whole, breaks, at = found
                texts = [whole]
                *lines, line = (line + breaks).tolist()
                continue
        try:
            value, end = DECODER.raw_decode(text, at)
            texts.append(checked(text[at:end]) or as_json(value))
        except RecursionError:
            raise InputError(f"{name}, line {line}: {TOO_DEEP}") from None
        except json.JSONDecodeError as error:
            cut_short = error.pos > len(text) - 8 or error.msg.startswith("Unterminated")
            if cut_short and (more := _at_least(source, len(text) - at)):
                if len(lines) > 1:
                    yield run()
                    lines, texts, n_before = [], [], n_before + len(lines)
                text, at, untried = text[at:] + more, 0, True
                continue
            if at == len(text) and not in_array:
                if texts or not n_before:
                    yield run(len(lines) == 1 and not n_before and not had_array)
                return
            line += text.count("\n", at, error.pos)
            cause = "the JSON ends early" if cut_short else f"not valid JSON ({error.msg})"
            raise InputError(f"{name}, line {line}: {cause}") from None
        lines.append(line)
        line, at = line + text.count("\n", at, end), end


def _at_least(texts: Iterator[str], size: int) -> str:
    """Doubling what is held keeps the attempts at one long value linear in time."""
    parts = []
    while size >= 0 and (part := next(texts, "")):
        parts.append(part)
        size -= len(part)
    return "".join(parts)


def whole_objects(text: str, at: int, in_array: bool) -> tuple[Texts, Array, int] | None:
    """The values from `at` on, up to one that is cut short, if they are strict JSON objects.

    Returns (their texts, the line breaks before each one and before their end, that end). Where they
    end is a guess, which is right if all before it is valid.
    """
    check = msgspec.json.Decoder(msgspec.Raw)
    for tail in _TAILS:
        end = _last_start(text, max(at, len(text) - tail))
        if not (end := text.rfind("}", at, end) + 1):
            return None
        data = f"[{text[at:end]}]".encode()
        try:
            (check.decode if in_array else check.decode_lines)(
                data if in_array else memoryview(data)[1:-1]
            )
        except (msgspec.DecodeError, RecursionError):
            continue
        cuts, chars = _cuts(data, np.array([0, len(data)]), "[")[0], np.frombuffer(data, np.uint8)
        if (chars[cuts[::2]] != ord("{")).any():
            return None
        breaks: Any = np.flatnonzero(chars == 10) if 10 in data else []
        items = _between(pa.py_buffer(data), cuts, np.arange(len(cuts) // 2))
        return items, np.searchsorted(breaks, np.append(cuts[::2], len(data))), end
    return None


def _last_start(text: str, at: int) -> int:
    """Of the first object from `at` on that does not end, or else the end of the text."""
    decoder, tail, done = json.JSONDecoder(parse_int=str), text[at:], 0
    while found := _OBJECT.search(tail, done):
        try:
            done = decoder.raw_decode(tail, found.start())[1]
        except (ValueError, RecursionError):
            return at + found.start()
    return len(text)

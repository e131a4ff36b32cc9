"""JSON and JSON Lines, a record at a time. Numbers stay text, as they were written."""

from __future__ import annotations

import io
import json
import re
from collections.abc import Iterator
from typing import Any

from .._base.errors import InputError

_DECODER = json.JSONDecoder(
    parse_int=str, parse_float=str, parse_constant=lambda name: None, strict=False
)
_BETWEEN = re.compile(r"[\s,]*")
_START = re.compile(rb"\s*(\{\s*[\"}]|\[\s*[\[{\]])")
_WINDOW = 2**22  # characters decoded at a time


def is_json(data: bytes) -> bool:
    return _START.match(data) is not None


def json_records(data: bytes, name: str) -> Iterator[tuple[int, Any]]:
    """(line, value) for each item of an array, or each of a run of values."""
    stream = io.TextIOWrapper(io.BytesIO(data), "utf-8")
    text, at, line, in_array = "", 0, 1, False
    while True:
        end = _BETWEEN.match(text, at).end()  # type: ignore[union-attr]
        line, at = line + text.count("\n", at, end), end
        if text[at : at + 1] == ("]" if in_array else "["):
            in_array, at = not in_array, at + 1
            continue
        try:
            value, end = _DECODER.raw_decode(text, at)
        except RecursionError:
            raise InputError(
                f"{name}, line {line}: JSON nested hundreds of levels deep, which is the limit"
            ) from None
        except json.JSONDecodeError as error:
            cut_short = error.pos > len(text) - 8 or error.msg.startswith("Unterminated")
            if cut_short and (more := stream.read(max(_WINDOW, len(text) - at))):
                text, at = text[at:] + more, 0
                continue
            if at == len(text) and not in_array:
                return
            line += text.count("\n", at, error.pos)
            cause = "the JSON ends early" if cut_short else f"not valid JSON ({error.msg})"
            raise InputError(f"{name}, line {line}: {cause}") from None
        yield line, value
        line, at = line + text.count("\n", at, end), end


def parse_json(text: str) -> Any:
    """JSON inside a cell. Raises ValueError."""
    try:
        return _DECODER.decode(text)
    except RecursionError:
        raise ValueError("JSON nested too deeply") from None


def as_word(value: Any) -> str:
    """A JSON or workbook scalar as text."""
    if isinstance(value, list | dict):
        raise TypeError("a list or object stands where one value should")
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    word = "" if value is None else str(value).lower() if isinstance(value, bool) else str(value)
    return word if word.isascii() else word.encode(errors="replace").decode()  # a lone surrogate

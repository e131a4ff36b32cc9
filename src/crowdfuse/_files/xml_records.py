"""CVAT's XML as records: each element under the root, with its attributes and its own children."""

from __future__ import annotations

import re
from collections.abc import Iterable
from typing import Any

import numpy as np

from .._base.errors import InputError
from .._data.account import Origin
from .records import Records
from .sources import unsupported

TAG, CHILDREN = "<tag>", "<children>"  # no attribute can have these names
_START = re.compile(rb"\s*<(\?xml\s|annotations[\s>])")


def is_xml(data: bytes) -> bool:
    return _START.match(data) is not None


def xml_records(chunks: Iterable[bytes], name: str) -> Records:
    from xml.parsers import expat

    parser, depth = expat.ParserCreate("utf-8"), 0
    records, lines = list[dict[str, Any]](), list[int]()

    def refuse(*_: Any) -> None:
        raise unsupported(name, "XML other than CVAT's")

    def start(tag: str, attributes: dict[str, str]) -> None:
        nonlocal depth
        depth += 1
        if depth == 1 and tag != "annotations":
            refuse()
        elif depth == 2:
            records.append({**attributes, TAG: tag, CHILDREN: []})
            lines.append(parser.CurrentLineNumber)
        elif depth == 3:
            records[-1][CHILDREN].append({**attributes, TAG: tag, CHILDREN: []})
        elif depth == 4:  # a skeleton's point
            records[-1][CHILDREN][-1][CHILDREN].append({**attributes, TAG: tag})

    def end(tag: str) -> None:
        nonlocal depth
        depth -= 1
        if depth == 1 and tag in ("version", "meta"):
            del records[-1], lines[-1]

    parser.StartElementHandler, parser.EndElementHandler = start, end
    parser.StartDoctypeDeclHandler = refuse  # so no entity is ever expanded or fetched
    try:
        for i, chunk in enumerate(chunks):
            parser.Parse(chunk if i else chunk.lstrip())
        parser.Parse(b"", True)
    except expat.ExpatError as error:
        cause = expat.ErrorString(error.code)
        raise InputError(f"{name}, line {error.lineno}: not valid XML ({cause})") from None
    return Records(Origin(name, "line {}", numbers=np.array(lines)), records)

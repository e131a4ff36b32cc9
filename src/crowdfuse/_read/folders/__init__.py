"""Folders with a file for each annotator and task, as one table with a row for each mark.

Its columns are those of the kind of marks, and the parts of the files' paths that differ.
"""

from __future__ import annotations

import json
import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from ..._base import runs
from ..._base.errors import InputError, listed, warn
from ..._base.lazy import pa
from ..._data.account import Origin
from ..._data.blocks import LENGTH
from ..._data.names import NO_WORKERS, is_only_derived, words_of
from ..._data.questions import QUESTION
from ..._data.rows import FILE, MARK, Options
from ..._files.sources import BRAT, PNG, WEBANNO, Document, path_of
from ..._files.table import Table
from ..._files.text import Text
from .images import Drawing, Picture, drawing_in, png_layers
from .paths import path_parts
from .texts import Span, brat_spans, webanno_spans

# More columns: what is the same in all files on one task, and a number that is then alike.
SIGN = "@sign"
_KINDS = {"polygon": "mask", "rectangle": "boxes", "point": "points"}
_OF_INCEPTION = ("INITIAL_CAS", "CURATION_USER")  # the text before any work, and the curator's
Row = dict[str, Any]


class _File(NamedTuple):
    name: str
    rows: list[Row]  # at least one, which is blank if nothing was marked


def folder_table(
    name: str, documents: Sequence[Document], options: Options, is_known: bool = False
) -> Table:
    """`is_known` says that they are gold or truth, and no workers'."""
    own, notes = [document for document in documents if document.form], list[str]()
    if len(forms := sorted({document.form for document in own})) > 1:
        raise InputError(f"{name}: mixes files of {listed(forms)}; give the folders of one")
    own = own if is_known else _of_workers(name, own)
    if forms[0] in (BRAT, WEBANNO):
        files = _texts(own, {document.name: document for document in documents}, options, notes)
        if is_known and len({row.get(QUESTION) for file in files for row in file.rows}) == 1:
            files = [
                _File(
                    own.name, [{k: x for k, x in row.items() if k != QUESTION} for row in own.rows]
                )
                for own in files
            ]
    elif forms[0] == PNG:
        files = _masks(own, notes, is_known)
    else:
        drawings = {one.name: drawing_in(one.name, _text(one, options)) for one in own}
        files = _drawn(name, drawings, options.kind, notes)
    rows = [row for file in files for row in file.rows]
    places = [
        file.name + (f", line {row['@line']}" if "@line" in row else "")
        for file in files
        for row in file.rows
    ]
    which = np.repeat(np.arange(len(files)), [len(file.rows) for file in files])
    names = dict.fromkeys(key for row in rows for key in row if key != "@line")
    columns = {key: _column([row.get(key) for row in rows]) for key in names}
    columns |= {
        key: _column(parts).take(which)
        for key, parts in path_parts([file.name for file in files]).items()
    }
    table = Table.of(Origin(name, "", numbers=np.array(places, object)), pa.table(columns))
    return replace(table, notes=[f"read {len(files):,} files of {forms[0]}", *notes])


def _column(cells: list[Any]) -> pa.Array:
    """Rows share a text, which may be long."""
    if not isinstance(next((cell for cell in cells if cell is not None), ""), str):
        return pa.array(cells)
    codes = {cell: i for i, cell in enumerate(dict.fromkeys(filter(None, cells)))}
    indices = pa.array(list(map(codes.get, cells)), pa.int32())
    return pa.DictionaryArray.from_arrays(indices, pa.array(list(codes), pa.large_string()))


def _of_workers(name: str, documents: list[Document]) -> list[Document]:
    """Without those whose file or folder is named as the truth is."""
    parts, left_out = path_parts([own.name for own in documents]), set[str]()
    for level, names in parts.items():
        words = (own for own in set(names) if len(set(names)) > 1)
        left_out |= {
            own
            for own in words
            if own in _OF_INCEPTION
            or is_only_derived(own)
            or (level != FILE and (NO_WORKERS & {*words_of(own)} or words_of(own)[:1] == ["gt"]))
        }
    if told := sorted(left_out - {_OF_INCEPTION[0]}):
        warn(
            f"{name}: left out {listed(told)}, as the name says that it is no worker's. Give it as"
            " --gold to use it"
        )
    if not (
        kept := [
            own
            for own, *names in zip(documents, *parts.values(), strict=True)
            if left_out.isdisjoint(names)
        ]
    ):
        raise InputError(f"{name}: no answers: no file is a worker's")
    return kept


def _text(document: Document, options: Options) -> str:
    return b"".join(data for data, _ in Text(document, options.encoding)).decode()


def _texts(
    documents: list[Document], beside: Mapping[str, Document], options: Options, notes: list[str]
) -> list[_File]:
    found: dict[str, tuple[list[Span], str | None]] = {}
    questions, has_more = dict[str, None](), False
    # The texts may lie in only one of the folders.
    stems = Counter(path_of(name).stem for name in beside if name.endswith(".txt"))
    elsewhere = {
        path_of(name).stem: own
        for name, own in beside.items()
        if name.endswith(".txt") and stems[path_of(name).stem] == 1
    }
    for document in documents:
        name, content = document.name, _text(document, options)
        if document.form == BRAT:
            source = beside.get(f"{name.removesuffix('.ann')}.txt") or elsewhere.get(
                path_of(name).stem
            )
            found[name] = brat_spans(name, content, _text(source, options) if source else None)
        else:
            marked, whole, own = webanno_spans(name, content)
            found[name] = marked, whole
            questions |= dict.fromkeys(own)
        has_more |= re.search(r"(?m)^([REAM]\d+\t|#T_(RL|CH)=)", content) is not None
    notes += ["relations, events and attributes are not read"] * has_more
    # Of a layer's features, only those that somebody filled in are questions.
    said = {(span.question, bool(span.label)) for spans, _ in found.values() for span in spans}
    valued = {question.partition(".")[0] for question, has_label in said if has_label}
    bare = {
        q.partition(".")[0]: q
        for q in questions
        if (q, False) in said and q.partition(".")[0] not in valued
    }
    asked = [q for q in questions if (q, True) in said or q in bare.values()] or [""]
    # brat makes an empty file for every text, so a folder of only those is one that nobody worked in.
    texts, worked = dict[Any, set[Any]](), set[Any]()
    for name, (spans, text) in found.items():
        texts.setdefault(folder := path_of(name).parent, set()).add(text or name)
        worked |= {folder} if spans else set()
    idle = {
        own
        for own in texts.keys() - worked
        if worked and len(texts[own]) > 1 and documents[0].form == BRAT
    }
    if idle:
        warn(
            f"left out the folders {listed(sorted(own.name for own in idle))}, in which nothing was marked"
        )

    def rows(spans: list[Span], text: str | None) -> list[Row]:
        shared = {
            "text": text,
            MARK: text and text.rstrip(),
            LENGTH: len((text or "").rstrip()) or None,
        }
        marks = [
            {"start": None, "end": None, "label": None, **own, **shared}
            | ({QUESTION: question} if question else {})
            for question in asked
            for own in [
                {"@line": s.line, "start": s.start, "end": s.end, "label": s.label}
                for s in spans
                if s.question == question
            ]
            or [{}]
        ]
        return marks

    return [
        _File(name, rows(*own)) for name, own in found.items() if path_of(name).parent not in idle
    ]


def _masks(documents: list[Document], notes: list[str], is_known: bool) -> list[_File]:
    def classes(pictures: Iterable[Picture]) -> set[str]:
        return {label for own in pictures for label in own.layers}

    pictures = {own.name: png_layers(own.name, own.read()) for own in documents}
    if len(palettes := {own.palette for own in pictures.values()}) > 1 and b"" not in palettes:
        # Programs colour the same indices differently, or number the same colours differently.
        by_index = {own.name: png_layers(own.name, own.read(), True) for own in documents}
        pictures = min(pictures, by_index, key=lambda own: len(classes(own.values())))
    levels = classes(pictures.values())
    is_binary = levels <= {"1", "255"} and all(len(own.layers) < 2 for own in pictures.values())
    if is_binary and len(levels) > 1:
        notes.append("each mask has only the level 1 or 255, so these are one class")
    # Gold and truth that are only on or off have no class, and so match whichever the answers have.
    one_class = None if is_known else max(levels, default=None)
    files = []
    for name, (height, width, layers, _) in pictures.items():
        shared: Row = {"height": height, "width": width, MARK: f"{height} {width}"}
        edges = np.concatenate([[], *map(runs.edges_of, layers.values())])
        # This grows with a mask's area, and with its place.
        shared[SIGN] = float(np.sum(edges[1::2] ** 2 - edges[::2] ** 2)) ** 0.5
        rows: list[Row] = [
            {"rle": " ".join(map(str, own.tolist())), "label": one_class if is_binary else label}
            for label, own in layers.items()
        ]
        files.append(_File(name, [own | shared for own in rows or [{"rle": None, "label": None}]]))
    return files


def _drawn(
    source: str, drawings: Mapping[str, Drawing], kind: str | None, notes: list[str]
) -> list[_File]:
    """Beside polygons, a rectangle is a mask too."""
    tools = Counter(own.tool for drawing in drawings.values() for own in drawing.outlines)
    if kind not in _KINDS.values():
        kind = next((_KINDS[tool] for tool in _KINDS if tools[tool]), "mask")
    used = {tool for tool in _KINDS if _KINDS[tool] == kind} | (
        {"rectangle"} if kind == "mask" else set()
    )
    if not tools:
        raise InputError(
            f"{source}: no answers: no file has a shape, and an image's flags are not read"
        )
    if tools and not used & tools.keys():
        raise InputError(
            f"{source}: has only shapes that are not read as {kind}: {listed(sorted(tools))}"
        )
    if others := sorted(tools.keys() - used):
        notes.append(f"these shapes are not read as {kind}: {listed(others)}")
    files = []
    for name, (image, height, width, outlines) in drawings.items():
        own = [outline for outline in outlines if outline.tool in used]
        if not own and any(outline.tool != "point" for outline in outlines):
            notes.append(f"{name}: left out, as it has only shapes that are not read")
            continue
        rows: list[Row] = []
        nothing: Any = [("", None, [[None, None]])]
        for _, label, corners in own or nothing:
            (x, y), last = corners[0], corners[min(2, len(corners) - 1)]
            if kind == "mask":
                rows.append(
                    {
                        "height": height,
                        "width": width,
                        "rle": json.dumps([corners]) if own else None,
                        "label": label,
                    }
                )
            else:
                corner = {"xmax": last[0], "ymax": last[1]} if kind == "boxes" else {}
                rows.append({"x": x, "y": y, **corner, "label": label})
        shared: Row = {MARK: f"{image} {height} {width}", "@file_name": image}
        shared |= {
            f"@{side}": int(n) if n.isdecimal() and len(n) < 9 else None
            for side, n in (("width", width), ("height", height))
        }
        files.append(_File(name, [row | shared for row in rows]))
    return files

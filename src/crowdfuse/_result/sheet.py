"""The disputed tasks as a sheet in which someone decides them, and what became of each task."""

from __future__ import annotations

import io
import re
import zipfile
from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import IO, Any

import numpy as np

from .._base.errors import InputError, shown
from .._base.lazy import pa, pc
from .._base.strings import as_text
from .._base.types import Floats, Mask
from .._data.abilities import Decidable, HasOneClass, able
from .._data.answers import AnswerErrors, Answers
from .._data.columns import Coded, dictionary, positions, take_or_null, unguarded, with_zeros
from .._data.names import DECISION, NOTHING, SUGGESTION, WORKER, holds_decisions, is_remark
from .._data.questions import QUESTION
from .._files.provenance import SHEET, holding
from .._files.write import Content, table_files
from .._read.tables import load_table

Row = dict[str, Any]

_MOST_COLUMNS = 20  # of workers
_SAID, _EARLIER = "who said what", "earlier suggestion"
_NARROW, _WIDE = 12, 60  # characters
_LINE = 15  # points


def _cells(
    answers: Answers, posterior: Floats, errors: AnswerErrors, label_sep: str
) -> tuple[pa.Array, Mask]:
    """(each answer as a cell, the tasks whose answers differ)"""
    crowd, said = answers._crowd, pa.array(errors(answers, posterior, label_sep)[0])
    code, cells = dictionary(pa.chunked_array([said]))
    if answers.multi_label:  # the order of the ticks means nothing
        sets = pa.array([label_sep.join(sorted(own.split(label_sep))) for own in cells.to_pylist()])
        code = Coded(code, cells).renamed(sets).codes
    return said, crowd.by_task(code != code[crowd.task_start[:-1]][crowd.task]) > 0


def with_status(
    answers: Answers, posterior: Floats, table: pa.Table, errors: AnswerErrors
) -> pa.Table:
    """A task is `agreed` if several workers all gave its result, and `decided` if it has gold."""
    crowd, (said, disputed) = answers._crowd, _cells(answers, posterior, errors, "|")
    results = pa.array(answers._kind.task_results(answers, posterior, "|"))
    agreed = ~disputed & (crowd.task_sizes > 1)
    if isinstance(answers._kind, HasOneClass):
        agreed &= pc.equal(said.take(crowd.task_start[:-1]), results).to_numpy(False)
    status = answers._for_all_tasks(np.where(crowd.has_gold, 2, agreed), 0)
    return table.append_column("status", pa.array(["inferred", "agreed", "decided"]).take(status))


def _disputes(
    answers: Answers, posterior: Floats, errors: AnswerErrors, label_sep: str
) -> list[Row]:
    crowd, kind = answers._crowd, answers._kind
    said, disputed = _cells(answers, posterior, errors, label_sep)
    tasks = np.flatnonzero(disputed)
    results = pa.array(kind.task_results(answers, posterior, label_sep)).take(tasks).to_pylist()
    ids, confidence = (
        answers._answered_ids.take(tasks).to_pylist(),
        kind.confidence(crowd, posterior),
    )
    rows = []
    for task, name, result in zip(tasks, ids, results, strict=True):
        own = slice(*crowd.task_start[task : task + 2])
        cells = dict(
            zip(crowd.worker[own].tolist(), map(_spelled, said[own].to_pylist()), strict=True)
        )
        suggestion = float(f"{result:.6g}") if isinstance(result, float) else _spelled(result)
        decision = _spelled(result) if crowd.has_gold[task] else None
        rows.append(
            {
                "task": name,
                "cells": cells,
                SUGGESTION: suggestion,
                DECISION: decision,
                "confidence": confidence[task],
            }
        )
    return rows


def _spelled(cell: Any) -> Any:
    """A blank would read as no answer."""
    return NOTHING if cell in ("", None) else cell


def _question_rows(result: Any, label_sep: str) -> list[Row]:
    answers = result.answers
    kind = able(answers._kind, Decidable, "a sheet")
    rows = answers._total(
        _disputes, result._estimate.posterior, kind.answer_errors(answers._crowd), label_sep
    )
    tasks = pa.array([str(row["task"]) for row in rows], pa.large_string())
    texts = answers._texts_of(pa.array([row["task"] for row in rows], answers._answered_ids.type))
    about = {
        "text": take_or_null(
            texts["text"], positions(tasks, texts["task"].combine_chunks())
        ).combine_chunks()
    }
    for name in answers._inputs.names:
        if answers._gold_source == "sheet" and holds_decisions(name):
            continue
        own = answers._inputs.column(name, tasks)
        if not any(own.equals(other) for other in (tasks, *about.values())):
            about[
                f"input_{name}"
                if name in (*about, *WORKER, "task", QUESTION, SUGGESTION, DECISION)
                else name
            ] = own
    names = as_text(answers.worker_ids).to_pylist()
    for name, column in about.items():
        for row, cell in zip(rows, column.to_pylist(), strict=True):
            row.setdefault("about", {})[name] = cell
    return [row | {"cells": {names[w]: cell for w, cell in row["cells"].items()}} for row in rows]


def sheet_table(
    results: Mapping[str, Any], budget: int | None, earlier: list[Any], label_sep: str
) -> pa.Table:
    """The open disputes, the most doubtful first, and then the decided ones. The only question has no name.

    Decisions and added columns of the `earlier` sheets are kept, even on tasks that are no longer disputed.
    """
    found: list[Row] = [
        row | {QUESTION: name}
        for name, own in results.items()
        for row in _question_rows(own, label_sep)
    ]
    found.sort(key=lambda row: round(row["confidence"], 9))
    keys = [QUESTION] * ("" not in results) + ["task"]
    about = [*dict.fromkeys(name for row in found for name, cell in row["about"].items() if cell)]
    answered = {name for row in found for name in row["cells"]}
    workers = [
        *dict.fromkeys(
            name for own in results.values() for name in as_text(own.answers.worker_ids).to_pylist()
        )
    ]
    taken = {
        name.lower() for name in (*keys, *about, *WORKER, QUESTION, "text", SUGGESTION, DECISION)
    }
    titles = {
        name: f"worker {name}" if name.lower() in taken else name
        for name in workers
        if name in answered
    }
    is_wide = len(titles) <= _MOST_COLUMNS and not any(
        own.answers._crowd.unnamed for own in results.values()
    )
    names = [*keys, *about, *(titles.values() if is_wide else [_SAID]), SUGGESTION, DECISION]
    rows = {}
    for row in found:
        cells = {titles[name]: cell for name, cell in row["cells"].items()}
        said = (
            cells
            if is_wide
            else {_SAID: "\n".join(f"{name}: {cell}" for name, cell in row["cells"].items())}
        )
        own = row["about"] | said | {name: row[name] for name in (*keys, SUGGESTION, DECISION)}
        rows[tuple(str(row[name]) for name in keys)] = own
    worked = {key for key, row in rows.items() if row[DECISION] is not None}
    for source in earlier:
        worked |= _carry(
            source, rows, keys, names, {*workers, _SAID, *(f"worker {own}" for own in workers)}
        )
    listed = {*[key for key, row in rows.items() if row.get(DECISION) is None][:budget]} | worked
    ordered = sorted(
        (row for key, row in rows.items() if key in listed),
        key=lambda row: row.get(DECISION) is not None,
    )
    return pa.table(
        {
            name: pa.array([_text(row.get(name)) for row in ordered], pa.large_string())
            for name in names
        }
    )


def _text(cell: Any) -> str | None:
    return (
        None
        if cell is None
        else repr(cell).removesuffix(".0")
        if isinstance(cell, float)
        else str(cell)
    )


def _carry(
    source: Any, rows: dict[tuple[str, ...], Row], keys: list[str], names: list[str], ours: set[str]
) -> set[tuple[str, ...]]:
    """Into `rows` and `names`: what was written in an earlier sheet. Returns the rows that hold any."""
    table = load_table(source)
    known = {name.lower(): name for name in (*keys, SUGGESTION, DECISION)}
    titles = [
        known.get(name.lower(), name or f"column {i + 1}") for i, name in enumerate(table.names)
    ]
    if (QUESTION in titles) != (QUESTION in keys) or "task" not in titles:
        raise table.origin.error(
            "is a sheet of other questions, and is not written over. Give a new name"
        )
    if DECISION not in titles and len(renamed := [*filter(holds_decisions, titles)]) == 1:
        titles[titles.index(renamed[0])] = DECISION
    words = [unguarded(table.words(i).combine_chunks()) for i in range(len(titles))]
    task = titles.index("task")
    words[task] = with_zeros(words[task], pa.array([key[-1] for key in rows], pa.large_string()))
    columns = [own.to_pylist() for own in words]
    copied = [name for name in names[len(keys) : names.index(SUGGESTION)] if name not in ours]
    added = [
        name
        for name, cells in zip(titles, columns, strict=True)
        if name not in names and name not in ours and any(cells)
    ]
    names += added
    worked = set()
    for place, cells in enumerate(zip(*columns, strict=True)):
        old = {name: cell for name, cell in zip(titles, cells, strict=True) if cell}
        key = tuple(old.get(name, "") for name in keys)
        written = {name: old[name] for name in names[names.index(DECISION) :] if name in old}
        written |= _overtyped(old, rows.get(key), copied, ours)
        if written:
            if key in worked:
                raise table.origin.error(f"task {shown(key[-1])} has a second row", place)
            rows[key] = rows.get(key, old) | written
            if DECISION in old and SUGGESTION in old:  # as it stood when that was decided
                rows[key][SUGGESTION] = old[SUGGESTION]
            worked.add(key)
    names += [_EARLIER] * (_EARLIER not in names and any(_EARLIER in row for row in rows.values()))
    return worked


def _overtyped(old: Row, new: Row | None, copied: list[str], said: set[str]) -> Row:
    """What may have been typed into our own columns. Where the input changed too, both stay."""
    if new is None:
        return {name: old[name] for name in copied if name in old and is_remark(name)}

    def words(row: Row, name: str) -> str:
        return " ".join((_text(row.get(name)) or "").split())

    kept = {
        name: old[name] if words(new, name) in words(old, name) else f"{old[name]}\n{new[name]}"
        for name in copied
        if words(old, name) not in words(new, name)
    }
    is_open = SUGGESTION in old and DECISION not in old
    if is_open and words(old, SUGGESTION) != words(new, SUGGESTION):
        are_same = all(words(old, name) == words(new, name) for name in said & {*old, *new})
        kept |= {_EARLIER: old[SUGGESTION]} if are_same else {}
    return kept


def is_sheet(source: Any) -> bool:
    return isinstance(source, Path | str) and holding(Path(source)) == SHEET


def require_alone(path: Path) -> None:
    """Only the values of the one table are carried on, so a workbook must hold nothing else."""
    if path.suffix.lower() != ".xlsx":
        return
    from python_calamine import CalamineWorkbook

    data = path.read_bytes()
    with zipfile.ZipFile(io.BytesIO(data)) as book:
        parts = book.namelist()
        cells = b"".join(book.read(name) for name in parts if name.startswith("xl/worksheets/"))
    sheets = CalamineWorkbook.from_filelike(io.BytesIO(data)).sheet_names
    held = {
        "other sheets": len({*sheets} - {"Choices"}) > 1,
        "comments on cells": any("comment" in name.lower() for name in parts),
        "formulas": re.search(rb"<(\w+:)?f[ >]", cells),
    }
    for what in filter(held.get, held):
        raise InputError(
            f"{path}: has {what}, which would be lost, and is not written over."
            " Give it as --gold, and a new name"
        )


def sheet_files(
    path: Path | None, table: pa.Table, results: Mapping[str, Any], exact: bool
) -> list[tuple[Path | None, Any]]:
    """What `write_outputs` needs."""
    if path is None or path.suffix.lower() != ".xlsx":
        return table_files(path, table, exact)
    choices = {
        name: (
            [*map(str, own.classes), *[NOTHING] * own._kind.multi_label],
            not own._kind.multi_label,
        )
        for name, own in results.items()
        if own._kind.words.class_noun
    }
    content: Content = partial(_write_workbook, table, choices)
    return [(path, content)]


def _write_workbook(
    table: pa.Table, choices: Mapping[str, tuple[list[str], bool]], stream: IO[bytes]
) -> None:
    """`choices` has, by question, the list to choose from and whether nothing else may be typed."""
    from xlsxwriter import Workbook
    from xlsxwriter.utility import xl_range_abs

    names, rows = table.column_names, table.to_pylist()
    decision, n = names.index(DECISION), len(rows)
    widths = [
        int(
            np.clip(
                max(len(name), pc.max(pc.utf8_length(table[name])).as_py() or 0) + 3, _NARROW, _WIDE
            )
        )
        for name in names
    ]
    widths[decision] = max(widths[decision - 1 : decision + 1])
    with Workbook(packed := io.BytesIO(), {"in_memory": True}) as book:
        sheet, lists = book.add_worksheet("Disputes"), book.add_worksheet("Choices")
        plain = {"text_wrap": True, "valign": "top", "num_format": "@"}
        header, body, asked = (
            book.add_format(plain | own)
            for own in ({"bold": True, "bottom": 1}, {}, {"bg_color": "#FFF6D6"})
        )
        for j, width in enumerate(widths):
            sheet.set_column(j, j, width, body)
        for i, cells in enumerate([names, *([*row.values()] for row in rows)]):
            n_lines = (
                sum(len(line) // width + 1 for line in (cell or "").split("\n"))
                for cell, width in zip(cells, widths, strict=True)
            )
            sheet.set_row(i, min(_LINE * max(n_lines), 400))
            for j, cell in enumerate(cells):
                style = header if not i else asked if j == decision else body
                if (
                    sheet.write_string(i, j, cell, style)
                    if cell
                    else sheet.write_blank(i, j, None, style)
                ):
                    raise InputError(
                        "too large for a workbook (1,048,575 rows, 32,767 characters a cell); use .csv"
                    )
        for j, (question, (words, only)) in enumerate(choices.items()):
            for i, word in enumerate(words):
                lists.write_string(i, j, word)
            rule = {
                "validate": "list",
                "source": f"=Choices!{xl_range_abs(0, j, len(words) - 1, j)}",
                "show_error": only,
            }
            own = (
                [(i, i) for i, row in enumerate(rows, 1) if row.get(QUESTION) == question]
                if question
                else [(1, max(n, 1))]
            )
            for first, last in own:
                sheet.data_validation(first, decision, last, decision, rule)
        sheet.freeze_panes(1, 1 + (names[0] == QUESTION))
        sheet.autofilter(0, 0, n, len(names) - 1)
        lists.hide()
    stream.write(packed.getvalue())

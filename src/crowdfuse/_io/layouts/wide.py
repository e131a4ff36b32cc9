"""Tables with a row per task and a column per worker."""

from __future__ import annotations

from collections import Counter
from itertools import islice

import numpy as np

from ..._base.errors import listed
from ..._base.lazy import pa, pc
from ..._data.account import Origin
from ..._data.coding import Rows
from ..._data.columns import as_text
from ..columns import GOLD, LABEL, TEXT, WORKER, Table
from ..options import Options
from .long import with_lists


def is_wide(table: Table, options: Options) -> bool:
    if options.worker_col or options.label_col or table.matching([*WORKER, *LABEL]):
        return False
    if _is_headless(table):
        return True
    task = _task_column(table, options)
    named = table.find_task(options.task_col) is not None
    distinct = named or len(pc.unique(ids := as_text(table.column_at(task)))) == len(ids)
    return distinct and len(_workers(table, task)) > 1


def read_wide(table: Table, options: Options) -> Rows:
    if options.format == "mace" or _is_headless(table):
        return with_lists(_read_headless(table), options)
    task = _task_column(table, options)
    workers = _workers(table, task)
    if not workers:
        raise table.missing("columns that share their labels, as workers' would")
    labels = [pc.utf8_trim_whitespace(as_text(table.column_at(i))).fill_null("") for i in workers]
    filled = [np.flatnonzero(pc.binary_length(column).to_numpy()) for column in labels]
    row, place = np.concatenate(filled), table.origin.place
    order = np.argsort(row, kind="stable")
    row, names = row[order], pa.chunked_array([[table.names[i] for i in workers]])
    rows = Rows(
        Origin(table.origin.name, lambda cell: place(row[cell])),
        table.column_at(task).take(row),
        names.take(np.repeat(np.arange(len(workers)), list(map(len, filled)))[order]),
        pa.chunked_array(
            [
                c
                for column, kept in zip(labels, filled, strict=True)
                for c in column.take(kept).chunks
            ],
            pa.large_string(),
        ).take(order),
        format="wide table (a row here is one cell)",
        left_out=Counter(blank=len(workers) * len(labels[0]) - len(row)),
    )
    for extra, known in (("gold", GOLD), ("text", TEXT)):
        for i in table.matching(known)[:1]:
            rows.extras[extra] = table.trimmed(i).take(row)
    used = {task, *workers, *table.matching([*GOLD, *TEXT])}
    if others := [name for i, name in enumerate(table.names) if name and i not in used]:
        rows.notes.append(
            f"these columns share no labels with the rest, so they are not workers: {listed(others)}"
        )
    return with_lists(rows, options)


def _task_column(table: Table, options: Options) -> int:
    return table.find_task(options.task_col) or 0


def _workers(table: Table, task: int) -> list[int]:
    """Columns most of whose cells hold a label that another column has too."""
    counts = {}
    for i in set(range(len(table.names))) - {task, *table.matching([*GOLD, *TEXT, "id"])}:
        if table.names[i] and not pa.types.is_nested((column := table.column_at(i)).type):
            cells = pc.value_counts(
                pc.utf8_lower(pc.utf8_trim_whitespace(as_text(column)))
            ).to_pylist()
            counts[i] = {cell["values"]: cell["counts"] for cell in cells if cell["values"]}
    return _sharing(counts)


def _sharing(counts: dict[int, dict[str, int]]) -> list[int]:
    def parts(cells: dict[str, int]) -> set[str]:
        return {part.strip() for cell in cells for part in cell.split("|")}

    seen = Counter(part for cells in counts.values() for part in parts(cells))
    return sorted(
        i
        for i, cells in counts.items()
        if cells
        and 3 * sum(n for cell, n in cells.items() if seen[cell.split("|")[0].strip()] > 1)
        >= sum(cells.values())
    )


def _is_headless(table: Table) -> bool:
    """MACE's layout: the first row's values come again below, and all columns share them."""
    if table.grid is None or table.find_task() is not None:
        return False
    first, *rest = (
        [cell.strip() for cell in cells]
        for _, cells in islice(table.grid(), 10_000)
        if any(map(str.strip, cells))
    )
    below = {cell for cells in rest for cell in cells}
    counts = {
        i: Counter(cells[i] for cells in (first, *rest) if i < len(cells) and cells[i])
        for i in range(len(first))
    }
    used = [i for i in counts if counts[i]]
    return (
        len(used) > 1
        and set(first) - {""} <= below
        and _sharing({i: dict(counts[i]) for i in used}) == used
    )


def _read_headless(table: Table) -> Rows:
    """Tasks are numbered by line and workers by column, from 1."""
    if table.grid is None:
        raise table.origin.error("MACE's layout needs a text file or a workbook")
    cells = [
        (str(line), str(i), cell.strip())
        for line, row in table.grid()
        for i, cell in enumerate(row, 1)
    ]
    filled = [cell for cell in cells if cell[2]]
    task, worker, label = (
        pa.chunked_array([[cell[j] for cell in filled]], pa.string()) for j in range(3)
    )
    table.left_out.clear()
    table.notes.clear()
    origin = Origin(table.origin.name, lambda cell: f"line {filled[cell][0]}")
    layout = "MACE table without a header (a row here is one cell)"
    return Rows(
        origin, task, worker, label, format=layout, left_out=Counter(blank=len(cells) - len(filled))
    )

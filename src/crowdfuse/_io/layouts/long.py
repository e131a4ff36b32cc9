"""Tables with a task and a worker on every row."""

from __future__ import annotations

import numpy as np

from ..._base.errors import listed
from ..._base.groups import offsets
from ..._base.lazy import pa, pc
from ..._base.types import Mask
from ..._data.coding import Rows
from ..._data.columns import as_text
from ..columns import GOLD, LABEL, SECONDS, TEXT, WORKER, Table
from ..lists import split_cells
from ..options import Options

_YES, _NO = ("1", "1.0", "true", "yes", "x"), ("0", "0.0", "false", "no", "")


def read_long(table: Table, options: Options) -> Rows:
    """A row per answer, or per ticked label."""
    rows = _keyed_rows(table, options, "long table")
    vote = table.find("vote", ["vote"])
    label = table.find("label", LABEL, options.label_col or options.question)
    if label is None or label == vote:
        label, vote = vote, None
    if label is None:
        raise table.missing("label column", ". Name it with --label-col")
    rows.label = table.column_at(label)
    if vote is not None:
        rows.vote = table.column_at(vote)
        return rows
    return with_lists(rows, options)


def with_lists(rows: Rows, options: Options) -> Rows:
    sure = options.format == "lists"
    if options.multi_label is not False and (
        split := split_cells(rows.label, options.label_sep, sure)
    ):
        rows.label = split[0]
        rows.notes.append(f"labels are split {split[1]} (--single-label keeps them whole)")
    return rows


def is_one_hot(table: Table, options: Options) -> bool:
    named = options.label_col or options.question
    if named or not table.matching([options.worker_col] if options.worker_col else WORKER):
        return False
    return not table.matching([*LABEL, "vote"]) and len(_flags(table, options)) > 1


def read_one_hot(table: Table, options: Options) -> Rows:
    """A row per answer, and a column of 0 and 1 per label."""
    rows, flags = _keyed_rows(table, options, "one-hot table"), _flags(table, options)
    if not flags:
        raise table.missing("column of 0 and 1")
    ticked, names = np.column_stack(list(flags.values())), pa.array([table.names[i] for i in flags])
    lists = pa.LargeListArray.from_arrays(
        offsets(ticked.sum(axis=1)), names.take(np.nonzero(ticked)[1])
    )
    rows.label, rows.classes, rows.may_be_single = (
        pa.chunked_array([lists]),
        names.to_pylist(),
        options.multi_label is False,
    )
    keys = [table.find_task(options.task_col), table.find("worker", WORKER, options.worker_col)]
    if others := [name for i, name in enumerate(table.names) if name and i not in (*flags, *keys)]:
        rows.notes.append(
            f"these columns are not 0 and 1, so they are not labels: {listed(others)}"
        )
    return rows


def _flags(table: Table, options: Options) -> dict[int, Mask]:
    keys = {table.find_task(options.task_col), table.find("worker", WORKER, options.worker_col)}
    flags = {}
    for i, name in enumerate(table.names):
        if name and i not in keys and i not in table.matching([*GOLD, *SECONDS, *TEXT, "id"]):
            if pa.types.is_nested((column := table.column_at(i)).type):
                continue
            sample = pc.utf8_lower(
                pc.utf8_trim_whitespace(as_text(pc.unique(column[:1000])))
            ).fill_null("")
            if set(sample.to_pylist()) <= {*_YES, *_NO}:
                words = pc.utf8_lower(pc.utf8_trim_whitespace(as_text(column))).fill_null("")
                if pc.all(pc.is_in(words, pa.array(_YES + _NO))).as_py():
                    flags[i] = pc.is_in(words, pa.array(_YES)).to_numpy()
    return flags


def _keyed_rows(table: Table, options: Options, layout: str) -> Rows:
    """Everything but the labels."""
    task, worker = (
        table.find_task(options.task_col),
        table.find("worker", WORKER, options.worker_col),
    )
    if task is None or worker is None:
        role = "task" if task is None else "worker"
        raise table.missing(f"{role} column", f". Name it with --{role}-col")
    rows = Rows(
        table.origin,
        table.column_at(task),
        table.column_at(worker),
        table.column_at(task),
        format=layout,
    )
    for extra, known in (("seconds", SECONDS), ("gold", GOLD), ("text", TEXT)):
        for index in table.matching(known)[:1]:
            if table.names[index] not in (options.label_col, options.question):
                rows.extras[extra] = table.trimmed(index)
    return rows

"""The tasks where one more answer is expected to help most."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from .._base.groups import offsets, take_groups
from .._base.lazy import pa, pc
from .._base.strings import as_text
from .._base.types import Floats
from .._core.chunks import PerTask
from .._data.abilities import HasLabelSets
from .._data.answers import Answers, AnyAnswers
from .._data.columns import positions, take_or_null
from .._data.findings import is_open
from .verdict import SAFE


def relabel_queue(
    answers: AnyAnswers, posterior: PerTask, budget: int, label_sep: str, safe: float = np.inf
) -> pa.Table:
    """task, reason, label, confidence, n_answers, answered_by, text and priority; then any in_doubt."""
    best = answers._total(_best, posterior, budget, label_sep, safe)
    table = pa.concat_tables(best).combine_chunks()
    table = table.take(np.argsort(-table["priority"].to_numpy(), kind="stable")[:budget])
    tasks = table["task"].combine_chunks()
    workers = table["answered_by"].combine_chunks()
    names = as_text(answers.worker_ids).take(workers.flatten())
    lists = pa.LargeListArray.from_arrays(offsets(pc.list_value_length(workers).to_numpy()), names)
    answered_by = pc.binary_join(lists, pa.scalar(label_sep, pa.large_string()))
    if answers._crowd.unnamed:
        answered_by = pa.array([""] * len(table), pa.large_string())
    texts = answers._texts_of(tasks)
    row = positions(tasks, texts["task"].combine_chunks())
    table = table.set_column(5, "answered_by", answered_by)
    return table.add_column(6, "text", take_or_null(texts["text"], row))


def _best(
    answers: Answers, posterior: Floats, budget: int, label_sep: str, safe: float
) -> list[pa.Table]:
    crowd, kind = answers._crowd, answers._kind
    sizes = answers._for_all_tasks(crowd.task_sizes, 0)
    score = kind.priority(answers, posterior)
    wanted = is_open(kind.confidence(crowd, posterior), crowd.task_sizes, safe) & ~crowd.has_gold
    tasks = np.flatnonzero(answers._for_all_tasks(wanted, True))
    if none := not len(tasks):  # one task gives the columns their types
        tasks = np.flatnonzero(sizes)[:1]
    if len(tasks) > budget:
        tasks = tasks[score[tasks] >= np.partition(score[tasks], -budget)[-budget]]
        tasks = np.sort(tasks[np.argsort(-score[tasks], kind="stable")[:budget]])

    answered = np.flatnonzero(sizes[tasks])
    rows = (np.cumsum(sizes > 0) - 1)[tasks[answered]]
    ids = answers.task_ids.take(tasks)
    few = replace(answers, _crowd=crowd.take(rows), task_ids=ids, _answered=answered)
    if answers._guessed is not None:
        places = (np.cumsum(sizes == 0) - 1)[tasks[sizes[tasks] == 0]]
        few = replace(few, _guessed=answers._guessed[places])
    labels = kind.task_table(few, posterior[rows], label_sep)
    workers = crowd.worker[take_groups(crowd.task_start, rows)[1]]
    table = labels.select(["task", "label", "confidence", "n_answers"])
    table = table.add_column(1, "reason", pa.array(kind.doubts(few, posterior[rows]), pa.string()))
    table = table.append_column(
        "answered_by", pa.LargeListArray.from_arrays(offsets(sizes[tasks]), workers)
    )
    table = table.append_column("priority", pa.array(score[tasks]))
    if isinstance(kind, HasLabelSets):
        cut = safe if safe <= 1 else SAFE
        table = table.append_column("in_doubt", kind.in_doubt(few, posterior[rows], cut, label_sep))
    return [table[: 0 if none else None]]

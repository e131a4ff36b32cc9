"""Gold, time spent and task text that came with the answers."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from .._answers import Answers
from .._coding import Rows
from .._columns import BLANK, as_text, is_list, positions
from .._errors import counted
from .._gold import with_gold
from .._lazy import pa, pc
from .._side import Side
from .columns import Table
from .labels import labels_of


def with_extras(answers: Answers, rows: Rows, label_sep: str, ignore_gold: bool) -> Answers:
    crowd = answers._crowd
    if (seconds := rows.extras.get("seconds")) is not None and not pa.types.is_nested(seconds.type):
        text = as_text(seconds)
        numbers = pc.if_else(pc.match_substring_regex(text, r"^\d+(\.\d*)?$"), text, None).cast(
            pa.float64()
        )
        if numbers.null_count < len(numbers):
            answers = replace(answers, seconds=numbers.to_numpy()[answers._rows])
    if (text := rows.extras.get("text")) is not None and not pa.types.is_nested(text.type):
        texts = as_text(text.take(answers._rows[crowd.task_start[:-1]])).combine_chunks()
        answers = replace(answers, _crowd=replace(crowd, side=Side(text=texts)))
    if (gold := rows.extras.get("gold")) is None or ignore_gold:
        return answers
    gold = gold.take(answers._rows)
    sizes = pc.list_value_length(gold) if is_list(gold) else pc.binary_length(as_text(gold))
    # Several accepted labels for a single-label question are no one truth.
    usable = pc.equal(sizes, 1) if is_list(gold) and not crowd.multi_label else pc.greater(sizes, 0)
    known = np.flatnonzero(usable.fill_null(False).to_numpy())
    if not len(known):
        return answers
    source = answers._rows[known]
    origin = replace(rows.origin, place=lambda row: rows.origin.place(source[row]))
    table = pa.table(
        {"task": answers._answered_ids.take(crowd.task[known]), "label": gold.take(known)}
    )
    labels = labels_of(Table.of(origin, table), label_sep if crowd.multi_label else None)
    if (positions(labels.label.values, answers._class_ids, loosely=True) == BLANK).all():
        note = "its gold holds none of the workers' labels, and is not used"
    else:
        answers = with_gold(answers, labels)
        note = f"{counted(len(labels.task.values), 'task')} came with gold, which is kept"
        note += " (--ignore-gold does not use it)"
    return replace(answers, account=replace(answers.account, notes=(*answers.account.notes, note)))

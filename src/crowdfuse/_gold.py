"""Known labels joined to answers."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np

from ._answers import Answers
from ._columns import BLANK, as_text, positions
from ._crowd import NO_GOLD
from ._errors import counted, listed, warn
from ._io.labels import Labels, read_labels
from ._lazy import pa


def read_gold(answers: Answers, source: Any, label_sep: str = "|") -> Answers:
    """`with_gold` from a file, table or dict, if there is one. Only label sets split at `label_sep`."""
    if source is None:
        return answers
    return with_gold(
        answers, read_labels(source, "gold", label_sep if answers.multi_label else None)
    )


def with_gold(answers: Answers, gold: Labels) -> Answers:
    """`answers` with these tasks' labels known. A class that no worker gave is added."""
    task = positions(gold.task.values, answers._answered_ids)
    if (task == BLANK).all():
        raise gold.origin.error("the gold has none of the tasks that were answered")
    if n_strays := int((task == BLANK).sum()):
        warn(f"{gold.origin.name}: ignored {counted(n_strays, 'gold task')} that nobody answered")

    used = np.unique(gold.label.codes[task[gold.task.codes] != BLANK])
    answers = _with_classes(answers, gold.label.values.take(used[used != BLANK]), gold)
    label = np.append(positions(gold.label.values, answers._class_ids, loosely=True), NO_GOLD)
    crowd = answers._crowd
    if crowd.multi_label:
        known = crowd.gold_or_none()
        known[task[task != BLANK]] = 0
        row, column = task[gold.task.codes], label[gold.label.codes]
        ticked = (row != BLANK) & (column != NO_GOLD)
        known[row[ticked], column[ticked]] = 1
    else:
        known, given = crowd.gold_or_none(), label[gold.single()]
        both = (task != BLANK) & (given != NO_GOLD)
        known[task[both]] = given[both]
    return replace(answers, _crowd=replace(crowd, gold=known))


def _with_classes(answers: Answers, labels: pa.Array, gold: Labels) -> Answers:
    new = labels.filter(positions(labels, answers._class_ids, loosely=True) == BLANK)
    if not len(new):
        return answers
    problem = f"no worker gave the gold labels {listed(new.to_pylist())}"
    if len(new) == len(labels) and answers.n_classes > 1:
        raise gold.origin.error(f"{problem}; their labels are {listed(answers.classes)}")
    try:
        classes = pa.concat_arrays([answers._class_ids, as_text(new).cast(answers._class_ids.type)])
    except pa.ArrowException:
        raise gold.origin.error(f"{problem}, which are of another type") from None
    warn(f"{gold.origin.name}: {problem}; they are added as classes")
    crowd = answers._crowd
    known = crowd.gold
    if known is not None and crowd.multi_label:
        known = np.hstack([known, np.repeat(np.minimum(known[:, :1], 0), len(new), axis=1)])
    crowd = replace(crowd, n_classes=len(classes), gold=known)
    return replace(answers, _crowd=crowd, _class_ids=classes)

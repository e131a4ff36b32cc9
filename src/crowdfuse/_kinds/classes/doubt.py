"""How much another answer would help a task, and why it is in doubt."""

from __future__ import annotations

import numpy as np

from ..._base.errors import counted, shown
from ..._base.types import Array, Floats
from ..._data.answers import Answers
from ..._result.queue import few_answers
from .inference.rows import Table, plain_runs
from .tables import even_chance, labels_table

_ACCURACY = 0.75  # of the next answer, as a share of the way from chance to perfect


_FLOOR = 0.2  # a task with n answers spreads _FLOOR**n of its probability evenly


def priority(proba: Floats, n_answers: Array, multi_label: bool) -> Floats:
    """How far one more answer is expected to lower the Brier score, over the answers already there.

    The division stops tasks that are simply ambiguous from taking the whole budget.
    """
    k = 2 if multi_label else max(proba.shape[1], 2)
    doubt = _FLOOR ** np.minimum(n_answers, 20)[:, None]
    p = (1 - doubt) * proba + doubt / k
    wrong = (1 - _ACCURACY) / k
    right = wrong + _ACCURACY

    def after(p: Floats, squares: Floats) -> Floats:
        return (wrong**2 * squares + (right**2 - wrong**2) * p**2) / (wrong + _ACCURACY * p)

    if multi_label:
        squares = p**2 + (1 - p) ** 2
        gain = (after(p, squares) + after(1 - p, squares) - squares).sum(axis=1)
    else:
        squares = (p**2).sum(axis=1, keepdims=True)
        gain = after(p, squares).sum(axis=1) - squares[:, 0] if proba.shape[1] > 1 else doubt[:, 0]
    return np.round(gain / np.maximum(n_answers, 0.5), 12)


def priorities(answers: Answers, posterior: Table) -> Floats:
    """`priority` for every task, unanswered ones too."""
    sizes, multi = answers._crowd.task_sizes, answers.multi_label
    runs = [priority(rows, sizes[span], multi) for span, rows in plain_runs(posterior)]
    even = np.full((1, answers.n_classes), even_chance(answers))
    unanswered = priority(even, np.zeros(1, np.int64), multi)[0]
    return answers._for_all_tasks(np.concatenate(runs), unanswered)


def doubts(answers: Answers, posterior: Table) -> list[str]:
    names, reasons = [shown(name) for name in answers.classes], []
    labels = labels_table(answers, posterior, None)
    width = min(answers.n_classes, 2)
    closest, chances = np.empty((len(posterior), width), int), np.empty((len(posterior), width))
    for span, rows in plain_runs(posterior):
        distance = np.abs(rows - 0.5) if answers.multi_label else -rows
        closest[span] = np.argsort(distance, kind="stable")[:, :2]
        chances[span] = np.take_along_axis(rows, closest[span], 1)
    closest, chances = (answers._for_all_tasks(x, 0) for x in (closest, chances))
    columns = (labels[name].to_pylist() for name in ("n_answers", "tie", "differs_from_vote"))
    for p, top, n, tie, differs in zip(chances, closest, *columns, strict=True):
        if n <= 1:
            reason = few_answers(n)
        elif answers.multi_label and abs(p[0] - 0.5) < 0.4:
            reason = f"{'a tie on' if tie else 'unsure of'} {names[top[0]]} ({p[0]:.0%})"
        elif not answers.multi_label and p[0] < 0.9:
            first, second = (f"{names[j]} ({own:.0%})" for j, own in zip(top, p, strict=True))
            reason = f"{'a tie' if tie else 'unsure'} between {first} and {second}"
        else:
            reason = f"likely right, on {counted(n, 'answer')}"
        reasons.append(f"{reason}; differs from the vote" if differs else reason)
    return reasons

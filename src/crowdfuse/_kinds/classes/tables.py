"""The tables with a row per task, from answers in memory and the probabilities of the answered tasks."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np

from ..._base.groups import last_of_key, offsets, owners
from ..._base.lazy import pa, pc
from ..._base.memory import require_memory
from ..._base.types import Array, Codes, Floats, Mask
from ..._core.crowd import Crowd
from ..._data.answers import Answers
from .inference.crowds import is_multi_label, votes_of
from .inference.rows import Rows, Table, plain_runs
from .inference.votes import TIE, best_class, best_labels, confidence_of, vote_shares


def all_proba(answers: Answers, proba: Floats) -> Floats:
    """With an even row for each task that nobody answered."""
    return answers._for_all_tasks(np.asarray(proba), even_chance(answers))


def even_chance(answers: Answers) -> float:
    return 0.5 if answers.multi_label else 1 / answers.n_classes


def labels_table(answers: Answers, proba: Floats, label_sep: str | None) -> pa.Table:
    crowd, for_all = answers._crowd, answers._for_all_tasks
    n_answers = for_all(crowd.task_sizes, 0)
    unanswered = None if answers._answered is None else n_answers == 0
    # A label differs from the vote if it went against more votes than it had. A tied vote does not count.
    if answers.multi_label:
        (chosen, tie), shares = best_labels(proba), vote_shares(crowd)
        label, confidence = _label_lists(answers, chosen), confidence_of(proba, True)
        if label_sep is not None:
            label = _joined(label, label_sep)
        differs = np.asarray(np.where(chosen, shares < 0.5, shares > 0.5).any(axis=1))
    else:
        best, tie = best_class(proba)
        label = answers._class_ids.take(pa.array(for_all(best, 0), mask=unanswered))
        confidence, differs = proba[np.arange(len(best)), best], _outvoted(crowd, best)
    return pa.table(
        {
            "task": answers.task_ids,
            "label": label,
            "confidence": pa.array(for_all(confidence, 0), mask=unanswered),
            "n_answers": n_answers,
            "tie": for_all(tie, False),
            "differs_from_vote": for_all(differs, False),
        }
    )


def with_label_sets(
    answers: Answers, table: pa.Table, proba: Table, least: float, label_sep: str
) -> pa.Table:
    """With each task's best class and all that have a probability of `least`."""
    least, best = max(least, TIE), best_class(proba)[0]
    several = np.ones(len(best), bool)
    if isinstance(proba, Rows):
        several = (proba.top.second >= least) | proba.top.tied
        proba = proba[several]
    tasks, sizes, labels = np.flatnonzero(several), np.ones(len(best), np.int64), [best[:0]]
    for span, rows in plain_runs(proba):
        chosen = rows >= least
        chosen[np.arange(len(rows)), best[tasks[span]]] = True
        sizes[tasks[span]] = chosen.sum(axis=1)
        labels.append(np.nonzero(chosen)[1].astype(np.int32))
    require_memory(
        6 * sizes.sum(),
        f"the column label_set, with {sizes.mean():,.0f} plausible classes a task,",
        "aggregate fewer tasks at a time, or leave out --gold",
    )
    label = np.repeat(best, sizes)
    label[np.repeat(several, sizes)] = np.concatenate(labels)
    return table.append_column("label_set", _joined(_lists(answers, sizes, label), label_sep))


def judged_answers(answers: Answers, proba: Floats, label_sep: str) -> tuple[pa.Array, Floats]:
    """(each answer as a cell, the chance that it is wrong). A set is wrong if any of its votes is."""
    crowd = answers._crowd
    if not answers.multi_label:
        return answers._class_ids.take(crowd.label), 1 - proba[crowd.task, crowd.label]
    vote_start, vote = votes_of(crowd)
    answer, ticked, n = owners(vote_start), vote > 0, crowd.n_answers
    proba = np.clip(proba, 1e-12, 1 - 1e-12)
    own = proba[crowd.task[answer], crowd.label]
    log_right = np.log(np.where(ticked, own, 1 - own))
    if crowd.unticked:  # every label counts as a no, unless the answer mentions it
        log_right = np.bincount(answer, log_right - np.log1p(-own), n)
        log_right = log_right + np.log1p(-proba).sum(axis=1)[crowd.task]
    else:
        log_right = np.bincount(answer, log_right, n)
    lists = pa.LargeListArray.from_arrays(
        offsets(np.bincount(answer[ticked], minlength=n)),
        answers._class_ids.take(crowd.label[ticked]),
    )
    return _joined(lists, label_sep), (1 - np.exp(log_right)).round(9)


def _label_lists(answers: Answers, chosen: Mask) -> pa.LargeListArray:
    return _lists(answers, chosen.sum(axis=1), np.nonzero(chosen)[1])


def _lists(answers: Answers, sizes: Array, label: Array) -> pa.LargeListArray:
    return pa.LargeListArray.from_arrays(
        offsets(answers._for_all_tasks(sizes, 0)),
        answers._class_ids.take(label),
        mask=pa.array(answers._for_all_tasks(np.zeros(len(sizes), bool), True)),
    )


def _joined(lists: pa.Array, label_sep: str) -> pa.Array:
    texts = lists.cast(pa.large_list(pa.large_string()))
    return pc.binary_join(texts, pa.scalar(label_sep, pa.large_string()))


def _outvoted(crowd: Crowd, best: Codes) -> Mask:
    """Whether another class has more votes. That takes half of a task's answers or more against."""
    own = np.add.reduceat(
        crowd.label == np.repeat(best, crowd.task_sizes), crowd.task_start[:-1], dtype=np.int32
    )
    tasks, outvoted = np.flatnonzero(2 * own < crowd.task_sizes), np.zeros(len(best), bool)
    if len(tasks):
        some = replace(crowd, side=None).take(tasks)
        votes = np.bincount(last_of_key(some.task_start, some.label, some.n_classes)[0])
        outvoted[tasks] = np.maximum.reduceat(votes, some.task_start[:-1]) > own[tasks]
    return outvoted


def long_columns(crowd: Crowd, classes: pa.Array) -> tuple[Codes, dict[str, Any]]:
    """(answer, columns) with a row per vote, and one with a null label for an empty answer."""
    vote_start, vote = votes_of(crowd)
    sizes = np.diff(vote_start)
    answer = owners(offsets(np.maximum(sizes, 1)))
    filled = sizes[answer] > 0
    label = np.zeros(len(answer), np.int32)
    votes = np.zeros(len(answer), np.int8)
    label[filled], votes[filled] = crowd.label, vote
    columns = {"label": classes.take(pa.array(label, mask=~filled))}
    return answer, columns | {"vote": votes} if is_multi_label(crowd) else columns

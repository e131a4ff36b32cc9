"""What is known of the classes: gold, the truth to score against, and the order of a scale."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from ... import metrics
from ..._base.errors import InputError, listed, warn
from ..._base.groups import offsets, owners
from ..._base.lazy import pa, pc, sparse
from ..._base.strings import as_text
from ..._base.types import Array, Codes, Floats
from ..._core.crowd import Values
from ..._data.answers import Answers, AnyAnswers
from ..._data.columns import BLANK, as_column, positions, take_or_null
from ..._data.findings import Paired, Scores
from .inference.crowds import gold_of, is_multi_label, recoded, votes_of


def with_gold(answers: AnyAnswers, gold: Answers) -> AnyAnswers:
    """`answers` with the label sets of `gold` known. A class that no worker gave is added."""
    start, label = votes_of(gold._crowd)[0], gold._crowd.label
    answers = _with_new_classes(
        answers, gold._class_ids.take(np.unique(label)), gold.account.source
    )
    code = positions(gold._class_ids, answers._class_ids, loosely=True)
    return answers._changed(_marked, gold._answered_ids, owners(start), code[label])


def _marked(answers: Answers, tasks: pa.Array, owner: Codes, label: Codes) -> Answers:
    """The answers with the classes `label` as the gold of tasks[owner]."""
    crowd, row = answers._crowd, positions(tasks, answers._answered_ids)
    known, here = gold_of(crowd), row[owner] != BLANK
    if is_multi_label(crowd):
        known[row[row != BLANK]] = 0
        known[row[owner[here]], label[here]] = 1
    else:
        known[row[owner[here]]] = label[here]
    return replace(answers, _crowd=replace(crowd, gold=known))


def _with_new_classes(answers: AnyAnswers, labels: pa.Array, source: str) -> AnyAnswers:
    new = labels.filter(positions(labels, answers._class_ids, loosely=True) == BLANK)
    if not len(new):
        return answers
    problem = f"{source}: no worker gave the gold labels {listed(new.to_pylist())}"
    if len(new) == len(labels) and answers.n_classes > 1:
        raise InputError(f"{problem}; their labels are {listed(answers.classes)}")
    try:
        classes = pa.concat_arrays([answers._class_ids, as_text(new).cast(answers._class_ids.type)])
    except pa.ArrowException:
        raise InputError(f"{problem}, which are of another type") from None
    warn(f"{problem}; they are added as classes")
    return with_classes(answers, classes, np.arange(answers.n_classes, dtype=np.int32))


def gold_table(answers: Answers) -> pa.Table:
    gold = gold_of(answers._crowd)
    if answers.multi_label:
        task, label = np.nonzero(np.column_stack([(gold == 0).all(axis=1), gold == 1]))
        label = label - 1
    else:
        task, label = np.flatnonzero(gold >= 0), gold[gold >= 0]
    labels = take_or_null(answers._class_ids, label)
    return pa.table({"task": answers._answered_ids.take(task), "label": labels})


def class_scores(paired: Paired, multi_label: bool) -> Scores:
    """Single labels come as sets too, in which an unanswered task has none."""
    found, true = (
        _decisions(own, paired.n_classes, multi_label) for own in (paired.found, paired.truth)
    )
    confidence, proba = paired.stated("confidence"), paired.proba
    drawn = None if multi_label else _drawn(found, proba, paired.n_classes)
    right = (found == true).all(axis=1) if drawn is None else drawn[np.arange(len(true)), true]

    def scores(rows: Any) -> dict[str, float]:
        truth, correct = true[rows], right[rows]
        figures = {"accuracy": float(correct.mean())}
        if drawn is None:
            chosen = found[rows]
            figures["label_accuracy"] = float((chosen == truth).mean())
            figures["micro_f1"] = metrics.f1(chosen, truth)
            figures["macro_f1"] = metrics.f1(chosen, truth, "macro")
            if proba is not None:
                figures["top_k_accuracy"] = metrics.top_k_accuracy(proba[rows], truth)
                figures["one_minus_rank_loss"] = metrics.one_minus_rank_loss(proba[rows], truth)
        else:
            either = np.bincount(truth, minlength=paired.n_classes) + drawn[rows].sum(axis=0)
            both = np.bincount(truth, correct, len(either))
            figures["macro_f1"] = float(np.mean(2 * both[either > 0] / either[either > 0]))
        if confidence is not None:
            stated = np.nan_to_num(confidence[rows])
            figures["calibration_error"] = metrics.calibration_error(stated, correct)
        return figures

    return scores


def _drawn(label: Array, proba: Floats | None, n_classes: int) -> Any:
    """(n_tasks, n_classes), sparse: 1 at the label, or equal shares for the classes that tie with it."""
    task = np.flatnonzero(label != BLANK)
    own = label[task]
    if proba is not None:
        row, own = np.nonzero(np.isclose(proba[task], proba[task, own][:, None], 0, 1e-9))
        task = task[row]
    return sparse.csr_array((1 / np.bincount(task)[task], (task, own)), (len(label), n_classes))


def scores_by_class(paired: Paired) -> pa.Table:
    """A figure with nothing to count is null."""
    k, sets = len(paired.classes), (paired.found, paired.truth)
    found, true = (
        np.unique(owners(offsets(own.sizes)) * np.int64(k) + own["label"]) for own in sets
    )
    n_found, n_true, both = (
        np.bincount(keys % k, minlength=k) for keys in (found, true, np.intersect1d(found, true))
    )
    parts = {
        "precision": (both, n_found),
        "recall": (both, n_true),
        "f1": (2 * both, n_found + n_true),
    }
    figures = {name: pa.array(a / np.maximum(b, 1), mask=b == 0) for name, (a, b) in parts.items()}
    table = pa.table({"label": paired.classes, **figures, "n_true": n_true})
    names = paired.classes
    with suppress(pa.ArrowException):  # 2 stands before 10
        names = names.cast(pa.float64())
    return table.take(order := pc.sort_indices(names).to_numpy()).filter(
        (n_found + n_true > 0)[order]
    )


def _decisions(sets: Values, n_classes: int, multi_label: bool) -> Array:
    """(n_tasks, n_classes) ticks, or else (n_tasks,) classes with BLANK for none."""
    n, task = len(sets.sizes), owners(offsets(sets.sizes))
    if multi_label:
        ticks = np.zeros((n, max(n_classes, 1)), bool)
        ticks[task, sets["label"]] = True
        return ticks
    label = np.full(n, BLANK)
    label[task] = sets["label"]
    return label


def in_order(answers: AnyAnswers, order: Any) -> AnyAnswers:
    """`answers` with the steps of the scale as their classes."""
    scale = as_column(order, "order").combine_chunks()
    try:
        scale = as_text(scale).cast(answers._class_ids.type)
    except pa.ArrowException:
        raise InputError(f"the order must name classes like {listed(answers.classes, 3)}") from None
    place = positions(answers._class_ids, scale)
    if (place == BLANK).any() or len(scale.unique()) < len(scale) or scale.null_count:
        raise InputError(
            f"the order must name each class once. The classes are {listed(answers.classes, 30)}"
        )
    return with_classes(answers, scale, place)


def with_classes(answers: AnyAnswers, class_ids: pa.Array, new_code: Codes) -> AnyAnswers:
    """Class i stands at new_code[i] of `class_ids`."""
    return replace(answers._changed(_recoded_part, class_ids, new_code), _class_ids=class_ids)


def _recoded_part(answers: Answers, class_ids: pa.Array, new_code: Codes) -> Answers:
    crowd = recoded(answers._crowd, new_code, len(class_ids))
    return replace(answers, _class_ids=class_ids, _crowd=crowd)

"""`evaluate`: finished labels against a table of truth."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from .._base.errors import listed, unknown, warn
from .._base.lazy import pa, pc
from .._base.notebook import displayed
from .._base.params import Positive, check
from .._data.abilities import HasClasses, TakesRadius, able
from .._data.answers import Kind
from .._data.findings import Scores
from .._data.names import TASK, WORKER
from .._data.questions import about
from .._files.table import Table
from .._kinds import CLASS_KINDS, kind_named, kind_of_results
from .._read.by_question import by_question, known_by_question, known_of_one
from .._read.known import (
    has_label_sets,
    load_task_table,
    paired,
    question_column,
    task_column,
    truth_table,
)
from .._read.questions import MOST_QUESTIONS
from .._result.questions import Results
from .._result.result import Result, whole_table


class Scoring(NamedTuple):
    n_tasks: int
    scores: Scores
    by_class: Callable[[], pa.Table]

    def of(self, rows: Any) -> dict[str, float]:
        """The scores of a slice or a resample of the tasks."""
        return {"n_tasks": len(np.arange(self.n_tasks)[rows]), **self.scores(rows)}

    def figures(self, per_label: bool) -> dict[str, Any]:
        return self.of(slice(None)) | (
            {"per_label": displayed(self.by_class())} if per_label else {}
        )


def evaluate(
    labels: Any,
    truth: Any,
    *,
    proba: Any = None,
    multi_label: bool | None = None,
    label_sep: str = "|",
    kind: str | None = None,
    radius: Positive | None = None,
    question: str | None = None,
    question_col: str | None = None,
    per_label: bool = False,
) -> dict[str, Any]:
    """Score labels against known truth, on the tasks that both have and that were not given as gold.

    Args:
        labels: a `Result` or `Results`, or a labels table or its path.
        truth: a table or path with task and label, a pandas Series or a dict by task.
        proba: the table of probabilities that goes with a labels table.
        multi_label: by default, true if the result is or either table has a set of labels.
        kind: of the answers, for a table whose columns do not show it.
        radius: for points, the furthest that one may lie from a true point and be right.
        question: the one to score, where the labels or the truth hold several.
        question_col: the truth's column of questions, if it is not called `question`.
        per_label: for labels and label sets, add `per_label`, a table of label, precision, recall, f1
            and n_true.

    Returns:
        For labels: `n_tasks`, `accuracy` (of the whole set, if multi-label), `macro_f1` and, given
        confidences, `calibration_error`. For label sets also `micro_f1`, `label_accuracy` and,
        given probabilities, `top_k_accuracy` and `one_minus_rank_loss`. The manual lists the scores
        of the other kinds. For several questions, a dict of such scores by question.
    """
    check(evaluate, {"radius": radius, "per_label": per_label})
    if question is not None:
        truth = known_of_one(truth, "truth", question, question_col)
        proba = proba if proba is None else known_of_one(proba, "proba", question)
        if isinstance(labels, Results):
            if question not in labels:
                raise unknown("question", question, list(labels))
            labels = labels[question]
        elif not isinstance(labels, Result):
            labels = known_of_one(labels, "labels", question)
    if isinstance(labels, Result):
        return result_scoring(labels, truth, label_sep, radius).figures(per_label)
    table = None if isinstance(labels, Results) else load_task_table(labels, "labels")
    options = {"multi_label": multi_label, "label_sep": label_sep, "kind": kind, "radius": radius}
    options["per_label"] = per_label
    if table is None:
        return _each(
            labels, known_by_question(truth, "truth", list(labels), question_col), {}, options
        )
    if (index := question_column(table)) is not None:
        if question_col or _names_questions(table, index, truth):
            each = by_question(table, "labels", []) or {}
            chances = {} if proba is None else by_question(proba, "proba", list(each)) or {}
            return _each(
                each, known_by_question(truth, "truth", list(each), question_col), chances, options
            )
        table = table.without([index])
    _require_results(table)
    if kind is None and multi_label is None and (kind := kind_of_results(table.names)) is None:
        truth = truth_table(truth)
        multi_label = has_label_sets(table, truth, label_sep)
    scorer = kind_named(CLASS_KINDS[bool(multi_label)] if kind is None else kind)
    proba = proba if scorer.multi_label else None
    return scoring_of(scorer, table, truth, proba, label_sep, radius).figures(per_label)


def _require_results(table: Table) -> None:
    """Several workers' answers to a task would be scored as one set of labels or marks."""
    if (worker := table.matching(WORKER)) and "confidence" not in table.names and table.n_rows:
        task = table.matching(["task"]) or table.matching([*TASK, "id"])
        if task and table.codes(task).max() < table.codes(task + worker).max():
            raise table.origin.error(
                "has several workers' answers to a task. Aggregate them first and evaluate that"
                " table, or use compare with --truth"
            )


def _names_questions(table: Table, index: int, truth: Any) -> bool:
    """The column may instead be an input, such as the text of each task."""
    names = pc.unique(table.words(index)).to_pylist()
    task = task_column(replace(table, names=[*table.names[:index], "", *table.names[index + 1 :]]))
    if table.codes([task]).max(initial=0) < table.codes([task, index]).max(initial=0):
        return True  # a task stands under two of them
    return (
        len(names) <= MOST_QUESTIONS
        and "" not in names
        and by_question(truth, "truth", names) is not None
    )


def _each(
    labels: Mapping[str, Any], truth: Mapping[str, Any], proba: Mapping[str, Any], options: Any
) -> dict[str, Any]:
    if unscored := [name for name in labels if name not in truth]:
        warn(f"there is no truth for {listed(unscored)}")
    scores = {}
    for name in truth:
        with about(name):
            scores[name] = evaluate(labels[name], truth[name], proba=proba.get(name), **options)
    return scores


def result_scoring(
    result: Result, truth: Any, label_sep: str, radius: float | None, ties: bool = False
) -> Scoring:
    """With `ties`, a tie between classes scores at its expected value."""
    kind = result._kind
    table = whole_table(kind.result_table(result.answers, result._estimate, None))
    proba = result.to_arrow("proba") if kind.multi_label or ties else None
    return scoring_of(kind, load_task_table(table, "labels"), truth, proba, label_sep, radius)


def scoring_of(
    kind: Kind, results: Table, truth: Any, proba: Any, label_sep: str, radius: float | None
) -> Scoring:
    if radius is not None:
        able(kind, TakesRadius, "a radius")
    both = paired(kind, results, truth, proba, label_sep, radius)
    return Scoring(
        len(both.truth.sizes),
        kind.scores(both),
        lambda: able(kind, HasClasses, "--per-label").class_scores(both),
    )

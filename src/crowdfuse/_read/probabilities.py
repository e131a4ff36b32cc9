"""Answers that are probabilities: a column for each class, or a label with a confidence."""

from __future__ import annotations

import re
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from os.path import commonprefix
from typing import NamedTuple

import numpy as np

from .._base.errors import counted, warn
from .._base.lazy import pa, pc
from .._base.strings import as_text
from .._base.types import Floats
from .._data.columns import BLANK, is_text, positions
from .._data.rows import CONFIDENCE, PROBABILITY, Rows
from .._files.table import Table
from .layouts import rows_of
from .plan import Plan
from .profile import SAMPLE_ROWS

_LIKELIEST = "@likeliest"
_SLACK = 1.1  # of a sum of rounded probabilities
_ONE_SCALE = (
    "A file must hold probabilities, percentages or log-probabilities, and only one of these"
)
_OPPOSITES = {"yes": "no", "true": "false", "1": "0", "positive": "negative"}


class _Columns(NamedTuple):
    """Of probabilities, and how a file writes them."""

    places: list[int]
    classes: list[str]
    label: int | None  # for the rows that have no probabilities
    scale: float  # 1 or 100, or 0 for logarithms
    whole: bool  # whether a row must add up to 1, as where the columns were found by that


def reading_of(first: Table, plan: Plan, whole: bool) -> Callable[[Table], Rows]:
    """A file's first rows show how it writes probabilities. Among several, some may hold plain labels."""
    sample, patterns = first.head(SAMPLE_ROWS), plan.proba_cols or [plan.confidence_col or ""]
    if not (places := first.find_all(patterns, required=first.owner is None)):
        return partial(rows_of, plan=plan)
    if plan.confidence_col:
        return partial(_with_confidence, plan=plan, column=places[0], scale=_scale(sample, places))
    label = (
        first.named(plan.label_col)[0] if plan.label_col and first.named(plan.label_col) else None
    )
    classes = _classes(sample, places, label, plan.proba_cols)
    columns = _Columns(places, classes, label, _scale(sample, places), whole)
    for doubt in _doubts(sample, columns):
        warn(f"{first.origin.name}: {doubt}")
    return partial(_with_probabilities, plan=plan, columns=columns)


def _classes(
    table: Table, places: list[int], label: int | None, patterns: tuple[str, ...]
) -> list[str]:
    """The columns' names without what all share, such as `p_`. One column is the probability of a yes."""
    columns = [table.names[i] for i in places]
    if len(columns) == 1:
        name = re.sub(r"(?i)^(log)?_?(p|prob|proba|probability)[_. ](?=.)", "", columns[0])
        given = set() if label is None else set(table.words(label).to_pylist()) - {"", name}
        return [
            name,
            given.pop() if len(given) == 1 else _OPPOSITES.get(name.lower(), f"not {name}"),
        ]
    start = re.sub(r"[^\W_]+$|(?<=[\W_])-$", "", commonprefix(columns))  # noqa: RUF071
    end = re.sub(r"^[^\W_]+", "", commonprefix([name[::-1] for name in columns])[::-1])  # noqa: RUF071
    if len(patterns) == 1 and re.search(r"[\W_]\*$", patterns[0]) and start[-1:] in "_ ":
        start = start[: len(patterns[0]) - 1]  # p_* keeps the very of p_very_bad
    if not start and all(re.fullmatch(r"(?i)p(rob)?\d+", name) for name in columns):
        return [re.sub(r"\D", "", name) for name in columns]
    names = [name[len(start) : len(name) - len(end)] for name in columns]
    return names if all(names) else columns


def _scale(table: Table, places: list[int]) -> float:
    """That of most rows, so that the odd one is blamed."""
    given = np.nan_to_num([_numbers(table, i) for i in places])
    top, negative = given.max(axis=0), (given < 0).any(axis=0)
    if negative.any() and negative.sum() >= ((top > 0) & ~negative).sum():
        return 0
    return 100 if (top > 10).any() and (top > 1).sum() >= ((top > 0) & (top <= 1)).sum() else 1


def _doubts(table: Table, columns: _Columns) -> list[str]:
    proba, doubts, names = _stated(table, columns), [], table.listed(columns.places)
    total = proba.sum(axis=1)
    if columns.scale and (total < 0.8).sum() > 0.2 * (total > 0).sum():
        doubts.append(f"{names} often add up to far less than 1. Is a class's column left out?")
    if columns.label is not None:
        given = positions(
            table.words(columns.label).combine_chunks(), pa.array(columns.classes), True
        )
        both = np.flatnonzero((given != BLANK) & (total > 0))
        if n := int((proba[both, given[both]] < proba[both].max(axis=1)).sum()):
            doubts.append(
                f"in {counted(n, 'row')} the label is not the likeliest of {names}, which count"
            )
    return doubts


def _numbers(table: Table, index: int, strict: bool = True) -> Floats:
    """NaN for a blank, and unless `strict` for any other text. A percent sign is dropped."""
    column = table.column_at(index)
    if is_text(column):
        column = pc.utf8_trim(as_text(column), " \t%")
    return table.numbers(index, column, "decimal", strict)


def _stated(table: Table, columns: _Columns) -> Floats:
    """(n_rows, n_classes), which may add up to less than 1. A row without any is NaN."""
    given = np.column_stack([_numbers(table, i) for i in columns.places])
    blank = np.isnan(given)
    proba = np.where(blank, 0, _fractions(given, columns.scale))
    if len(columns.places) == 1:
        proba = np.column_stack([proba, 1 - proba])
    total, stated = proba.sum(axis=1), ~blank.all(axis=1)
    fits = (total <= _SLACK) & (total > 0.011 * (columns.scale == 100)) & (proba >= 0).all(axis=1)
    if columns.whole:
        fits &= total >= 2 - _SLACK
    if (bad := stated & ~fits).any():
        cells = ", ".join("blank" if np.isnan(x) else f"{x:g}" for x in given[bad.argmax()][:8])
        cause = (
            f"{table.listed(columns.places)} are {cells}, which do not add up to 1. {_ONE_SCALE}"
        )
        raise table.origin.error(cause, int(bad.argmax()))
    return np.where(stated[:, None], proba, np.nan)


def _fractions(given: Floats, scale: float) -> Floats:
    return given / scale if scale else np.exp(np.minimum(given, 1))


def _labelled(table: Table, columns: _Columns) -> tuple[Table, Floats]:
    """(the table with one column of labels in place of these, the probabilities)

    A row without probabilities keeps its label, so people and models can share a file.
    """
    proba = _stated(table, columns)
    likeliest = pa.array(np.nan_to_num(proba).argmax(axis=1), mask=np.isnan(proba[:, 0]))
    labels = pa.chunked_array([pa.array(columns.classes, pa.large_string()).take(likeliest)])
    if columns.label is not None:
        labels = pc.coalesce(labels, as_text(table.column_at(columns.label)))
    return table.blanked(columns.places).with_columns({_LIKELIEST: lambda: labels}), proba


def _with_probabilities(table: Table, plan: Plan, columns: _Columns) -> Rows:
    labelled, proba = _labelled(table, columns)
    rows = rows_of(labelled, replace(plan, label_col=_LIKELIEST))
    return replace(
        rows,
        numbers={PROBABILITY + name: proba[:, j] for j, name in enumerate(columns.classes)},
        classes=columns.classes,
        columns=f"{rows.columns.rpartition(': ')[0]}: the probabilities {table.listed(columns.places)}",
    )


def _with_confidence(table: Table, plan: Plan, column: int, scale: float) -> Rows:
    given = _numbers(table, column)
    confidence = _fractions(given, scale)
    if (
        bad := (confidence < 0)
        | (confidence > 1 + 1e-6)
        | ((scale == 100) & (given > 0) & (given <= 1))
    ).any():
        cause = f"the confidence is {given[bad.argmax()]:g}. {_ONE_SCALE}"
        raise table.origin.error(cause, int(bad.argmax()))
    rows = rows_of(table.blanked([column]), plan)
    columns = f"{rows.columns}; confidence: {table.listed([column])}"
    return replace(rows, numbers={CONFIDENCE: np.minimum(confidence, 1)}, columns=columns)

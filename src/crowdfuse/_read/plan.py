"""The plan: the layout of some tables and the role of each column, and its form as flags."""

from __future__ import annotations

import csv
import io
from collections.abc import Mapping
from dataclasses import fields
from typing import Any, NamedTuple

from .._base.errors import InputError
from .._data.rows import Options
from .._kinds import COLUMNS

Plan = Options  # with nothing left open


class Guess(NamedTuple):
    plan: Plan
    notes: tuple[str, ...] = ()
    left_out: Mapping[str, str] = {}  # with `--question all`: the columns that are none, and why
    labels: frozenset[str] = frozenset()  # the first ones in a column of labels


# For each layout, the flags that name its columns. The first ones must be in its plan.
_ONE_LABEL = ("label_col", "vote_col", "proba_cols", "confidence_col", "left_col", "right_col")
_ROW_PER_ANSWER = (("task_col", "worker_col"), (*_ONE_LABEL, "answer_cols", "question_col"))
LAYOUTS: dict[str, tuple[tuple[str, ...], tuple[str, ...]]] = {
    "long": _ROW_PER_ANSWER,
    "lists": _ROW_PER_ANSWER,
    "onehot": (("task_col", "worker_col", "answer_cols"), ("question_col",)),
    "wide": (("task_col", "worker_cols"), ("label_col", "question_col")),
    "crossed": (("task_col", "worker_cols", "worker_col"), (*_ONE_LABEL, "answer_cols")),
    "mace": ((), ()),
    "per-item": (("task_col", "worker_col", "label_col"), ("answer_cols", "question_col")),
    "respondents": (("worker_col", "answer_cols"), ("question_col",)),
    "counts": (("task_col", "answer_cols"), ("question_col",)),
}
ROLES = ("task_col", "worker_col", "worker_cols", *_ONE_LABEL, "answer_cols", "question_col")
_SEPARATORS = {"\t": "tab", " ": "space"}
_PRIVATE = ("kinds", "has_tasks", "ranks", "by_prompt", "tidy")  # that the caller sets, and no flag
_REPEATED = ("task_col", "question")  # flags that are given once for each value


def is_settled(options: Options) -> bool:
    """Whether the options are a plan as they stand."""
    if options.format not in LAYOUTS or options.kind is None or options.ranks:
        return False
    needed, optional = LAYOUTS[options.format]
    if not COLUMNS[options.kind].has_task_column:
        needed = ("worker_col", "left_col", "right_col", "label_col")
    has_answers = options.label_col or options.proba_cols or options.answer_cols
    if "proba_cols" in optional and not (has_answers or COLUMNS[options.kind].are_marks):
        return False
    if options.question and not (
        options.question_col or options.label_col or options.format in ("respondents", "onehot")
    ):
        return False
    return all(getattr(options, name) for name in needed)


def refuse_unused(options: Options, where: str, *usable: str) -> None:
    for name in ROLES:
        if getattr(options, name) and name not in usable:
            raise InputError(f"{flag(name)} has no use in {where}")


def arguments(plan: Plan, given: Options | None = None) -> dict[str, Any]:
    """The arguments of `read` that turn the `given` options into the plan."""
    given, found = given or Options(), {}
    for name in (field.name for field in fields(Options) if field.name not in _PRIVATE):
        value, old = getattr(plan, name), getattr(given, name)
        if value is not old and (name == "classes" or value != old):
            found[name] = value[len(old) :] if name == "task_col" else value
    return found


def flags(options: Mapping[str, Any]) -> list[str]:
    """Arguments of `read` as the words of a command line."""
    words = []
    for name, value in options.items():
        if name == "multi_label":
            words.append("--multi-label" if value else "--single-label")
        elif value is True:
            words.append(flag(name))
        elif isinstance(value, str | int) or not hasattr(value, "__iter__"):
            words += [flag(name), _SEPARATORS.get(str(value), str(value))
                      if name == "separator" else str(value)]  # fmt: skip
        elif name in _REPEATED:
            words += [word for own in value for word in (flag(name), own)]
        elif not isinstance(value, Mapping):  # new names in a dict have no flag
            csv.writer(line := io.StringIO(), lineterminator="\r\n").writerow(value)
            words += [flag(name), line.getvalue().removesuffix("\r\n")]
    return words


def flag(name: str) -> str:
    return f"--{name.replace('_', '-')}"

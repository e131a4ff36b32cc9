"""Kinds that a table shows by its columns: marks, such as spans and boxes, and comparisons."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from ..._data import names
from ..._data.questions import ALL
from ..._data.rows import NOBODY
from ..._kinds import COLUMNS, DEFAULT_KIND, Columns
from ..context import prompt_columns, response_columns
from ..marks import mark_columns, marks_in
from ..plan import Plan
from .answer_rows import long
from .keys import answer_columns
from .view import EVIDENCE, MOST_CLASSES, View

_LARGEST_PLACE = 1e8  # larger numbers are times


def by_columns(view: View) -> Plan | None:
    given = view.options
    held = COLUMNS[given.kind] if given.kind else _kind(view)
    if held is not None and not held.has_task_column:
        return _comparisons(view, held)
    if held is None or not held.are_marks:
        return None
    columns = mark_columns(view.table, held, bool(given.kind)).values()
    marks = tuple(sorted(columns, key=lambda i: view.cells(i).numbers is None))
    options = replace(given, kind=held.name)
    if not marks and (cell := marks_cell(view)):
        options = view.amended(options, label_col=cell[0])
    elif not marks and not view.chosen and held.label_names and view.documented(held.fields):
        raise view.table.missing(f"columns {', '.join(held.fields)}")
    inner = View(view.table, options, view.level)
    inner.asked = given
    plan = long(inner, marks)
    view.took_question |= inner.took_question
    has_label = view.documented(names.LABEL, [i for i in view.real if i not in marks])
    if plan is None or given.kind or not marks or not has_label:
        return plan
    # Beside a label, one or two such columns may describe the task or the session.
    task, worker = (
        list(map(view.table.column, plan.task_col)),
        view.table.column(plan.worker_col or ""),
    )
    numbers = view.cells(marks[0]).numbers
    if "label" not in held.optional_fields or (
        len(marks) < 3 and numbers is not None and numbers.min() > _LARGEST_PLACE
    ):
        return None
    if len(marks) > 3 or view.n(*task, worker, *marks) > 1.1 * view.n(*task, worker):
        return plan
    if all(view.fixes(task, i) for i in marks):
        return None if view.overlap(task, worker) or len(marks) < 3 else plan
    if view.agreement(task, marks[0]).is_absent and view.n_values(marks[0]) > 1:
        return None
    if "start" not in held.fields:
        return plan
    readings = {
        f"the answers are {held.name}": plan,
        "they are labels": replace(given, kind=DEFAULT_KIND),
    }
    raise view.doubt(f"{view.listed(*marks)} differ between the workers on a task", readings)


def _kind(view: View) -> Columns | None:
    given = view.options
    if given.multi_label is not None or given.repeats or given.proba_cols or given.answer_cols:
        return None

    def has_marks(held: Columns) -> bool:
        own = mark_columns(view.table, held, False).values()
        if not own or any(map(view.is_list, own)) or all(map(view.is_tick, own)):
            return False
        return any(view.mostly(i, r"^-?[\d.,e]+$") or not view.n_values(i) for i in own)

    if fitting := [held for held in COLUMNS.values() if not given.label_col and has_marks(held)]:
        return max(fitting, key=lambda held: len(held.fields))
    if cell := marks_cell(view):
        return cell[1]
    has_task = given.task_col or view.documented(names.TASK)
    if has_task and (label := view.chosen or view.documented(names.LABEL)):
        return COLUMNS["pairs"] if given.allows("pairs") and _are_shuffled(view, label[0]) else None
    compared = (
        held for held in COLUMNS.values() if not held.has_task_column and given.allows(held.name)
    )
    return next((held for held in compared if _compared(view, held, unasked=True)), None)


def _are_shuffled(view: View, label: int) -> bool:
    """Whether the labels name sides, and a task's two items do not always stand on the same ones."""
    task, found = (
        view.given("task_col") or view.documented(names.TASK)[:1],
        _compared(view, COLUMNS["pairs"], True),
    )
    if not found or {found["left"], found["right"]} & {*task} or view.fixes(task, found["left"]):
        return False
    from ..._kinds.comparisons.verdicts import leads

    return bool(np.isfinite(leads(view.table.words(label)[:200], True)).mean() > 0.5)


def marks_cell(view: View) -> tuple[int, Columns] | None:
    """The column whose cells are JSON lists of marks, which are known by their fields."""
    kinds = [
        own for own in COLUMNS.values() if own.are_marks and view.options.kind in (None, own.name)
    ]
    for i in view.chosen or view.inner:
        cells = view.first_values(i)[:EVIDENCE] if view.mostly(i, r'^(\[\]|(\["?)?\{)') else []
        for held in sorted(kinds, key=lambda own: -len(own.fields)):
            lists = [marks_in(cell, held) for cell in cells]
            fields = {name for marks in lists for mark in marks or () for name in mark}
            if fields and None not in lists and not any(map(names.is_person, fields)):
                return i, held
    return None


def _compared(view: View, held: Columns, unasked: bool = False) -> dict[str, int]:
    """The two items' columns, and the winner's if it has a known name."""
    found, is_label = {}, view.documented(names.LABEL)
    for name, others in held.fields.items():
        own = view.chosen if name == "label" else view.given(f"{name}_col")
        own = own or view.documented((name, *others)) or is_label * (name == "label")
        found[name] = own
    if not (found["left"] or found["right"]) and (responses := response_columns(view.table)):
        found["left"], found["right"] = ([i] for i in responses)
    if found["left"] and found["right"]:
        plan = replace(view.options, kind=held.name)
        return {name: view.the_one(name, own, plan) for name, own in found.items() if own}
    is_open = not any(map(view.options.column_of, held.fields)) and not (unasked and is_label)
    for fields in held.other_fields if is_open else ():
        found = {field: view.documented([name]) for field, name in fields.items()}
        if all(len(own) == 1 for own in found.values()):
            return {field: own[0] for field, own in found.items()}
    return {}


def _comparisons(view: View, held: Columns) -> Plan:
    if not (found := _compared(view, held)):
        side = "right" if view.options.left_col or view.documented(["left"]) else "left"
        advice = f". Name it with --{side}-col. Whole rankings go to `crowdfuse aggregate`"
        if view.options.ranks:
            advice += ". For scores, give a row for each prompt and system, and --system-col"
        raise view.table.missing(f"{side} column", advice)
    plan = view.plan("long", kind=held.name, **{f"{name}_col": i for name, i in found.items()})
    free = [i for i in view.real if i not in found.values()]
    workers = view.given("worker_col") or view.documented(names.WORKER, free)
    workers = workers or [i for i in free if names.names_a_person(view.titles[i])]
    workers = view.without_twins(sorted(workers, key=lambda i: not names.is_id(view.titles[i])))
    worker = view.the_one("worker", workers, plan) if workers else view.owner
    worker = None if view.options.worker_col == NOBODY else worker
    task = view.given("task_col") or prompt_columns(view.table, held.name, found, worker)
    plan = view.amended(plan, task_col=task, worker_col=NOBODY if worker is None else worker)
    for i in free if task else ():
        if (
            i not in task
            and names.names_questions(view.titles[i])
            and view.n_values(i) <= MOST_CLASSES
            and not (view.fixes(task, i) or view.is_prose(i))
        ):
            each = view.amended(view.options, question_col=i, question=ALL)
            raise view.doubt(
                f"{view.listed(i)} names several criteria", {"each is a question": each}
            )
    if (
        task
        and worker is not None
        and not plan.repeats
        and view.documented(names.DRAWS, [i for i in free if i not in task])
    ):
        plan = replace(plan, repeats="pool")
    if "label" in found:
        return plan
    if not (
        rest := answer_columns(
            view, (), worker, (*found.values(), *task, *response_columns(view.table))
        )
    ):
        raise view.table.missing("label column", ". Name it with --label-col")
    rest = [i for i in rest if names.is_label_like(view.titles[i])] or rest
    return view.amended(plan, label_col=view.the_one("label", rest, plan))

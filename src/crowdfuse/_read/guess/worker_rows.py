"""Tables with a row per worker and a column per task."""

from __future__ import annotations

from collections import Counter

import numpy as np

from ..._data import names
from ..._data.columns import BLANK
from ..._data.naming import matching_names
from ..._data.questions import ALL
from ..._data.rows import ROW
from .. import surveys
from ..plan import Plan
from .view import NEARLY_ALL, View


def survey(view: View) -> Plan | None:
    return respondents(view) if surveys.is_export(view.table) else None


def respondents(whole: View) -> Plan | None:
    given, is_export = whole.options, surveys.is_export(whole.table)
    if not given.format and (
        given.task_col or given.label_col or whole.documented([*names.TASK, *names.LABEL])
    ):
        return None
    view = View(surveys.responses(whole.table), given, whole.level) if is_export else whole
    is_sure, worker = bool(given.format or is_export), _respondent(view, is_export)
    if not is_sure and (worker is None or view.n(worker) < view.n_rows or view.documented(["id"])):
        return None
    if worker is None and view.owner is not None:
        raise view.table.missing("column of respondents", ". Name it with --worker-col")
    plan = view.plan("respondents", worker_col=view.place(ROW) if worker is None else worker)
    if given.answer_cols:
        whole.took_question = True
        return plan
    if given.question not in (None, ALL):
        chosen = [i for i in matching_names(given.question or "", view.names) if i in view.real]
        whole.took_question = bool(chosen)
        return view.amended(plan, answer_cols=chosen) if chosen else plan
    skipped = {worker, *view.keys, *view.documented([*names.BOOKKEEPING, *names.RESPONDENT])}
    columns = [i for i in view.inner if i not in skipped and view.names[i]]
    columns = [i for i in columns if not surveys.ABOUT_A_QUESTION.search(view.names[i])]
    tasks = _tasks(view, plan, [i for i in columns if not view.is_prose(i)], is_sure)
    if not tasks or (not is_sure and view.are_people(tasks)):
        return None
    if rest := view.listed(*(i for i in columns if i not in tasks)):
        whole.notes.append(
            f"these columns share no answers with the rest, so they are not tasks: {rest}"
        )
    return view.amended(plan, answer_cols=tasks)


def _respondent(view: View, is_export: bool) -> int | None:
    found = [i for name in (*names.WORKER, *names.RESPONDENT) for i in view.documented([name])]
    # Where everyone is "anonymous", the ids name them.
    found = [i for i in found if view.n_values(i) > 1 or view.n_rows < 2]
    if found and view.is_called(found[0], "response_id", "respondent_id"):
        # A response's id names one sitting, so the ids of people who return come before it.
        found = [*(i for i in found if _return_for_more(view, i)), *found]
    found += view.documented(["id"] * is_export)
    first = min(view.real, default=0)
    asks = 2 * sum(names.is_question(view.titles[i]) for i in view.real) > len(view.real)
    is_named = view.options.format or (asks and view.is_called(first, *names.NAME))
    if view.n(first) == view.n_rows and is_named and not is_export:
        found.append(first)
    if view.owner is not None and view.n(view.owner) == view.n_rows:
        found.append(view.owner)
    return next(iter(view.given("worker_col") or found), None)


def _return_for_more(view: View, people: int) -> bool:
    """Whether the people of this column usually have several rows, in which they answer different columns."""
    rows = view.cells(people).codes != BLANK
    if not 1 < view.n_values(people) <= rows.sum() / 2:
        return False
    cells = (view.cells(i).codes for i in view.inner if view.filled(i) < 0.5)
    answering = [view.key(people)[rows & (own != BLANK)] for own in cells]
    return sum(len(np.unique(own)) for own in answering) > NEARLY_ALL * sum(map(len, answering))


def _tasks(view: View, plan: Plan, columns: list[int], is_sure: bool) -> list[int]:
    """Questions about the respondent, such as age, share no answers with the others."""
    groups = view.sharing_groups(columns)
    if not groups:
        return columns if is_sure else []
    stems = {i: view.names[i].rstrip("0123456789") for i in columns}
    shared = {i for group in groups for i in group}
    n_alike = Counter(stems[i] for i in shared)
    tasks = [i for i in columns if i in shared or not view.n_values(i) or n_alike[stems[i]] > 1]
    # Where each answers a few of the tasks, a question that all answer on another scale routes them.
    if np.median([view.filled(i) for i in tasks]) < 0.5:
        usual = {
            label for i in tasks if view.filled(i) < NEARLY_ALL for label in view.vocabulary(i)
        }
        tasks = [i for i in tasks if view.vocabulary(i).keys() <= usual]
    main, *others = groups
    apart = [
        own
        for own in others
        if 2 * len(own) > len(main) or not any(main[0] < i < main[-1] for i in own)
    ]
    if apart and len({label for i in main for label in view.vocabulary(i)}) > 1:
        readings = {
            f"{view.listed(*own)} are the tasks": view.amended(plan, answer_cols=own)
            for own in (*groups, tasks)
        }
        raise view.doubt(
            f"the columns {view.listed(*apart[0])} have other answers than the rest", readings
        )
    return tasks

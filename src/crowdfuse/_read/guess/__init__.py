"""The one place where a reading is guessed. Values find the columns' roles, and names choose between them.

A rule gives a plan, or None if the table does not have its layout. Where the witnesses disagree, it raises
`Doubt` with each likely plan. What the user gave is never changed.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import islice

from ..._base.errors import InputError, listed, shown
from ..._data import names
from ..._data.questions import ALL, QUESTION
from ..._data.rows import MARK, ROW, Options
from ..._files.records import Records
from ..._files.table import NotFound, Table
from ..._files.unnesting import ANY, levels, table_of_records
from ..._kinds import COLUMNS, DEFAULT_KIND
from ..layouts import of_question, with_places
from ..plan import LAYOUTS, Guess, Plan, refuse_unused
from ..profile import first_rows
from . import answer_rows, kinds, task_rows, worker_rows
from .keys import keys_by_values
from .systems import with_systems
from .view import MOST_TRIED, View

_SAMPLE_RECORDS, _GLANCE = 5000, 100  # that show the roles, and the likeliest level


def guess(firsts: Sequence[Table | Records], given: Options) -> Guess:
    """One plan for the first pieces of some files with like columns."""
    if given.format == "mace":
        return Guess(given)
    if isinstance(firsts[0], Table) and MARK in firsts[0].names:
        from .folders import of_folders

        return Guess(of_folders(firsts[0], given))
    tried = []
    for view in _views(firsts, given):
        tried.append(view)
        if (plan := _plan(view)) is None or _lies_above_answers(view, plan):
            continue
        if not (plan.question_col and plan.question == ALL):
            refuse_unused(given, f"the layout {plan.format}", *sum(LAYOUTS[plan.format or ""], ()))
        if given.question not in (None, ALL) and not (plan.question_col or view.took_question):
            raise view.table.missing(f"question {shown(given.question)}")
        labels = [
            own for i in view.table.named(plan.label_col or "@0") for own in view.first_values(i)
        ]
        plan = _without_derived_rows(view, plan) if plan.format == "respondents" else plan
        return Guess(plan, tuple(view.notes), view.left_out, frozenset(labels))
    raise _not_found(tried[0])


def _plan(view: View) -> Plan | None:
    given = view.options
    if given.question == ALL and view.given("question_col"):  # each gets a guess of its own
        return given
    if {"confidence", "n_answers"} <= set(view.names) and not view.documented(names.WORKER):
        raise view.table.origin.error("holds finished labels, and not workers' answers")
    if given.format in ("wide", "respondents") and view.level.endswith(ANY):
        # For keyed JSON, these layouts say which keys are the tasks.
        *_, outer, inner = None, view.owner, *view.keys
        if outer is not None and inner is not None:
            view.options = replace(given, format="long")
            task, worker = (outer, inner) if given.format == "wide" else (inner, outer)
            return answer_rows.with_answers(view, (task,), worker)
    layout = given.format or ("crossed or wide" if given.worker_cols else "any")
    return next(filter(None, (rule(view) for rule in _RULES[layout])), None)


def _lies_above_answers(view: View, plan: Plan) -> bool:
    """Whether no task has two answers, no name vouches for the label, and lists of objects lie unopened."""
    label = view.table.named(plan.label_col or "@0")
    if (
        plan.format != "long"
        or not label
        or view.chosen
        or names.is_label_like(view.titles[label[0]])
    ):
        return False
    unopened = (i for i in view.inner if i not in label and view.holds_objects(i))
    return any(map(view.is_list, unopened)) and not view.n_repeats(
        *map(view.table.column, plan.task_col)
    )


def _without_derived_rows(view: View, plan: Plan) -> Plan:
    """A row such as Majority or KEY is no worker's."""
    workers = view.table.words(view.table.column(plan.worker_col or ROW)).to_pylist()
    if plan.exclude_workers or not (derived := tuple(filter(names.is_only_derived, workers))):
        return plan
    view.notes.append(f"these rows are not taken as workers: {listed(derived)}")
    return replace(plan, exclude_workers=derived)


def _long_or_wide(view: View) -> Plan | None:
    """Where no name says who the workers are, the values may fit both layouts."""
    given = view.options
    is_long = given.worker_col or view.chosen or given.proba_cols or given.confidence_col
    if is_long or given.answer_cols or not (raters := task_rows.raters(view)):
        return answer_rows.long(view)
    are_numbered = len({*view.forms(raters).values()}) == 1 and not names.is_question(
        view.titles[raters[0]]
    )
    is_named = view.are_people(raters) or (are_numbered and view.table.saved.get("header") != 0)
    key = None if is_named else next(keys_by_values(view, raters), None)
    rows_agree = view.agreement_in_rows(raters).is_clear
    if key is None or (
        rows_agree and any(view.is_prose(i) and view.n(i) == view.n_rows for i in view.real)
    ):
        return task_rows.wide(view) or answer_rows.long(view)
    if not rows_agree or {*key} & {*raters}:
        return answer_rows.long(view)
    readings = {
        "they are workers": view.plan("wide", task_col=key, worker_cols=raters),
        "they are questions": view.plan("long", task_col=key[:1], worker_col=key[1], question=ALL),
    }
    cause = f"{view.listed(*raters)} agree like workers, but {view.listed(key[1])} could name the workers"
    raise view.doubt(cause, readings)


_RULES: dict[str, tuple[Callable[[View], Plan | None], ...]] = {
    "any": (
        answer_rows.documented,
        worker_rows.survey,
        kinds.by_columns,
        task_rows.lists,
        answer_rows.by_names,
        task_rows.crossed,
        task_rows.counts,
        worker_rows.respondents,
        _long_or_wide,
        answer_rows.training_set,
    ),
    "crossed or wide": (task_rows.crossed, task_rows.wide),
    "long": (kinds.by_columns, answer_rows.long),
    "lists": (answer_rows.long,),
    "onehot": (answer_rows.long,),
    "wide": (task_rows.wide,),
    "crossed": (task_rows.crossed,),
    "per-item": (task_rows.lists,),
    "counts": (task_rows.counts,),
    "respondents": (worker_rows.respondents,),
}


def _views(firsts: Sequence[Table | Records], given: Options) -> Iterator[View]:
    """The table, or each level of JSON that may hold the answers, the likeliest first."""

    def view_of(field: str, level: str, n_records: int) -> tuple[View, list[Table]]:
        most = max(n_records // len(firsts), _GLANCE)
        tables = [
            with_places(
                own.flattened()
                if isinstance(own, Table)
                else table_of_records(replace(own, values=own.values[:most]), field)
            )
            for own in firsts
        ]
        return View(first_rows(tables), given, level), tables

    records = [own for own in firsts if isinstance(own, Records)]
    values = [value for own in records for value in own.values[: 10 * _GLANCE]]
    found = ["", *islice(levels(values, alone=all(own.alone for own in records)), MOST_TRIED)]
    # Keys that are data make no columns.
    places = [(own, own) for own in found if f"{own}.{ANY}".lstrip(".") not in found]
    field = given.label_col or given.question or ""
    if records and "." in field:
        places.append((field, ""))
    if len(places) > 1:
        ranks = {own: _likelihood(_of_asked_question(*view_of(*own, _GLANCE))) for own in places}
        places.sort(key=ranks.__getitem__, reverse=True)
        places = [own for own in places if ranks[own][:3] == ranks[places[0]][:3]]
        best = [
            own for _, own in places if own.endswith(".") and ranks[own, own] == ranks[places[0]]
        ]
        beside = [own[:-1] for own in best if own.count(".") == best[0].count(".")]
        if len(beside) > 1 and ranks[places[0]][3] and not field:
            raise records[0].origin.error(
                f"has workers in several lists: {listed(beside)}. Name the answers' field with"
                " --label-col. If the lists are classes, convert it to a table of task, worker and label"
            )
    views = (view_of(*own, _SAMPLE_RECORDS) for own in places)
    return (_of_asked_question(with_systems(view), tables) for view, tables in views)


def _likelihood(view: View) -> tuple[bool, ...]:
    """Whether a level has the user's columns, and fields that are named as workers and labels are."""
    given = view.options
    roles = (
        *given.task_col,
        *given.worker_cols,
        *given.answer_cols,
        given.worker_col,
        given.label_col,
        given.question_col,
    )
    wanted = [own for own in roles if own and own[0] not in "@!"]
    named = (
        i
        for i in view.real
        if names.is_person(view.titles[i]) or names.is_label_like(view.titles[i])
    )
    plain = [i for i in named if not view.holds_objects(i)]
    has_columns = all(view.table.find_all([name], required=False) for name in wanted)
    return (
        has_columns,
        bool({*view.table.named(given.label_col or given.question or "@0")} & {*view.inner}),
        view.n_rows > (view.n(view.owner) if view.owner else 1),
        any(names.is_person(view.titles[i]) for i in plain),
        any(names.is_label_like(view.titles[i]) for i in plain if i in view.inner)
        or (has_columns and kinds.marks_cell(view) is not None),
    )


def _of_asked_question(view: View, tables: list[Table]) -> View:
    """Only the rows of the question that is asked for, where a column names each row's."""
    given = view.options
    if not given.question or (not given.question_col and view.table.named(given.question)):
        return view
    called = [i for i in view.real if view.is_called(i, QUESTION)]
    found = view.table.named(given.question_col) if given.question_col else called
    if len(found) != 1:
        return view
    if not given.question_col:
        others = [i for i in view.real if i not in found]
        items = view.documented(["id"], others) + [i for i in others if view.side(i) > 0]
        tasks = view.given("task_col") or view.documented(names.TASK, others) or items
        # The column may instead be the task, or its text.
        if not tasks or found[0] in tasks or view.fixes(found, tasks[0]):
            return view
    given = replace(given, question_col=view.table.flag_for(found[0]))
    own = (
        first_rows([of_question(table, given) for table in tables])
        if given.question != ALL
        else None
    )
    return View(
        own
        if own and own.n_rows
        else view.table
        if given.question == ALL
        else view.table.blanked(found),
        given,
        view.level,
    )


def _not_found(view: View) -> InputError:
    if not view.n_rows:
        return NotFound(f"{view.table.origin.name}: no answers: it has only a header")
    roles = {"task": (*names.TASK, "id"), "worker": names.WORKER, "label": names.LABEL}
    lacking = [
        role
        for role, own in roles.items()
        if not (view.documented(own) or view.options.column_of(role))
    ]
    fields = ", ".join(COLUMNS[view.options.kind or DEFAULT_KIND].fields)
    cause = f"{lacking[0]} column" if lacking else "task, worker and label that fit together"
    options = " and ".join(f"--{role}-col" for role in lacking or roles)
    advice = (
        f". Name {'it' if lacking else 'them'} with {options}, or give --worker-cols for a"
        f" column per worker. Or convert it to a table with the columns task, worker, {fields}"
    )
    return view.table.missing(cause, advice)

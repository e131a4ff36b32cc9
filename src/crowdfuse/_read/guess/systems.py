"""Tables that score several systems on the same prompts: a task is a prompt with its system."""

from __future__ import annotations

from dataclasses import replace

from ..._base.errors import SeveralQuestions
from ..._data import names
from ..._data.questions import ALL
from ..._data.rows import LOG, NOBODY, Options, as_scores
from ..context import PROMPTS
from .view import MOST_CLASSES, View

# A `response` or an `answer` is the system's own output here.
_SCORES = ("score", "rating", "label", "verdict", "grade", "pass", "passed", "correct", "success")


def with_systems(view: View) -> View:
    """With the options that a log implies, or a column of systems."""
    given, is_log = view.options, LOG in view.names and "label" in view.names
    if not (is_log or given.system_col):
        return view
    given, criteria = _of_log(view) if is_log else _of_table(view)
    if criteria and not given.question_col and not view.table.named(given.question or "@0"):
        if not given.question:
            readings = {"each is a question": replace(view.options, question=ALL)}
            raise view.doubt(
                f"{view.listed(criteria[0])} names several criteria", readings, SeveralQuestions
            )
        given = replace(given, question_col=view.table.flag_for(criteria[0]))
    found = View(view.table, given, view.level)
    found.asked = view.options
    return found


def _of_log(view: View) -> tuple[Options, list[int]]:
    """A variant is Inspect's task, or promptfoo's template of the prompt."""
    given, varied = view.options, [view.names[i] for i in view.real if view.n(i) > 1]
    system, criterion = "model", "criterion"
    if "variant" in varied and "model" not in varied:
        system = "variant"
    elif "variant" in varied and "model and variant" in view.names:
        system = "model and variant"
    elif "variant" in varied:
        criterion = "variant and criterion"
    turn = ["turn"] * ("turn" in varied and not given.ranks)
    given = replace(
        given,
        task_col=given.task_col or ("prompt", *turn, given.system_col or system),
        worker_col=given.worker_col or "judge",
        label_col="label",
        repeats=given.repeats or "pool",
        kind="number" if "turn" in view.names and not (given.kind or given.kinds) else given.kind,
    )
    if given.ranks:
        given = as_scores(replace(given, system_col=given.system_col or system))
    return given, [view.place(criterion)] * (criterion in varied) if criterion in view.names else []


def _of_table(view: View) -> tuple[Options, list[int]]:
    given, system = view.options, view.given("system_col")
    taken = [*system, *view.given("question_col"), *view.given("worker_col"), *view.chosen]
    free = [i for i in view.real if i not in taken]
    named = (
        i
        for name in (*PROMPTS, *names.TASK, "id", "doc_id", "input")
        for i in view.documented([name], free)
    )
    if not (task := view.given("task_col") or [*named][:1]):
        raise view.table.missing("column of prompts", ". Name it with --task-col")
    given = as_scores(replace(given, task_col=given.task_col or (view.table.flag_for(task[0]),)))
    free = [i for i in free if i not in task]
    scores = [i for name in _SCORES for i in view.documented([name], free)]
    if scores and not (view.chosen or given.worker_cols):
        given = replace(given, label_col=view.table.flag_for(scores[0]))
    if not (
        scores
        or given.worker_cols
        or given.label_col
        or given.worker_col
        or view.documented(names.WORKER)
    ):
        # Columns of scores are criteria, unless they are named as judges are.
        columns = [
            i for i in free if view.cells(i).numbers is not None and not view.numbers_rows(i)
        ]
        are_judges = view.are_people(columns) or any(
            names.is_model(view.titles[i]) for i in columns
        )
        if len(columns) > 1 and not (are_judges or given.question):
            readings = {
                "each is a question": replace(view.options, question=ALL),
                "they are judges": view.amended(view.options, worker_cols=columns),
            }
            raise view.doubt(
                f"{view.listed(*columns)} could be criteria or judges", readings, SeveralQuestions
            )
        given = replace(given, worker_col=NOBODY) if given.question else given
    criteria = [
        i for i in free if names.names_questions(view.titles[i]) and not view.fixes(task, i)
    ]
    return given, [
        i for i in criteria if view.n_values(i) <= MOST_CLASSES and view.cells(i).numbers is None
    ]

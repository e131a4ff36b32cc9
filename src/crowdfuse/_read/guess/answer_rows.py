"""Tables with a row per answer: once the task and the worker are known, which columns hold the answers."""

from __future__ import annotations

import re
from dataclasses import replace

import numpy as np

from ..._base.errors import SeveralQuestions
from ..._data import names
from ..._data.questions import ALL, QUESTION
from ..._data.rows import NOBODY, ROW
from ..._kinds import CLASS_KINDS, COLUMNS, DEFAULT_KIND
from ..marks import marks_label
from ..plan import Plan
from .keys import (
    Key,
    answer_columns,
    completed,
    hidden_key,
    key_by_values,
    key_without_workers,
    named_key,
)
from .view import EVIDENCE, MOST_CLASSES, MOST_TRIED, NEARLY_ALL, Places, View


def documented(view: View) -> Plan | None:
    """A task, a worker, a label and nothing else leave nothing to look at."""
    given, found = (
        view.options,
        [view.documented(own) for own in (names.TASK, names.WORKER, names.LABEL)],
    )
    is_plain = len(view.real) == 3 and all(len(own) == 1 for own in found) and not view.table.owner
    if not is_plain or given.task_col or given.worker_col or view.chosen or given.question == ALL:
        return None
    task, worker, label = found
    first = view if view.n_rows <= 200 else View(view.table.head(20), given)
    if any(first.mostly(i, r"^\[") for i in (*task, *worker)):
        return None
    if given.kind and not COLUMNS[given.kind].has_task_column:
        return None
    return view.plan("long", task_col=task, worker_col=worker[0], label_col=label[0])


def by_names(view: View) -> Plan | None:
    """Where a column's name or the files say who the workers are, and their tasks overlap."""
    if (key := named_key(view)) is None or key.worker is None:
        return None
    has_label = view.chosen or view.documented(names.LABEL, view.inner)
    has_task = view.options.task_col or view.documented(names.TASK)
    if has_label and has_task and view.is_called(key.worker, *names.WORKER):
        return with_answers(view, *key)
    if not view.overlap(key.task, key.worker):
        return None
    columns = answer_columns(view, *key)
    for group in [] if view.chosen or view.options.worker_col else view.sharing_groups(columns)[:1]:
        # Files that share their ids may be batches or copies of a wide table.
        across = [view.agreement(key.task, i) for i in group]
        are_batches = key.worker == view.owner and view.agreement_in_rows(group).is_clear
        are_batches &= all(own.kappa > 0.99 for own in across) or not any(
            own.is_clear for own in across
        )
        # Columns such as tag1 and tag2 that never agree in a row hold one worker's set.
        if are_batches or (view.are_people(group) and view.agreement_in_rows(group).kappa >= 0):
            return None
    return with_answers(view, *key)


def training_set(view: View) -> Plan | None:
    """One label for each row and no worker: the tasks' content is all that can check them."""
    label, given = view.chosen or view.documented(names.LABEL), view.options
    if given.system_col and len(label) == 1 and not given.worker_col:  # a single judge
        return view.plan(
            "long", task_col=view.given("task_col"), worker_col=NOBODY, label_col=label[0]
        )
    if len(label) != 1 or given.worker_col or view.table.owner or view.level:
        return None
    if not (given.has_tasks or view.documented(names.TEXT)):
        return None
    ids = [i for i in view.documented([*names.TASK, "id", "idx"]) if not view.n_repeats(i)]
    task = view.given("task_col") or ids[:1] or [view.place(ROW)]
    return view.plan("long", task_col=task, worker_col=NOBODY, label_col=label[0])


def long(view: View, marks: Places = ()) -> Plan | None:
    key = named_key(view, marks) or key_by_values(view, marks) or key_without_workers(view, marks)
    return key and with_answers(view, key.task, key.worker, marks)


def with_answers(view: View, task: Places, worker: int | None, marks: Places = ()) -> Plan | None:
    given = view.options
    plan = view.plan("long", task_col=task, worker_col=NOBODY if worker is None else worker)
    if marks:
        named = view.chosen or marks_label(
            view.table.blanked([*task, *marks]), COLUMNS[plan.kind or ""]
        )
        return view.amended(plan, label_col=named[0]) if named else plan
    if given.question not in (None, ALL) and not (view.chosen or given.question_col):
        # A question may be a group of columns to tick, such as type.sexist and type.racist.
        group = view.table.find_all(
            [f"{given.question}{end}" for end in ("", ".*", "_*", " *")], False
        )
        if len(group) > 1 and all(map(view.is_tick, group)):
            view.took_question = True
            return view.amended(plan, format=given.format or "onehot", answer_cols=group)
    if given.answer_cols and not view.chosen and given.question != ALL:
        return replace(plan, format=given.format or "onehot")
    if probabilities := view.given("proba_cols") or _adding_up(view, (*task, worker)):
        if not given.proba_cols:
            view.notes.append(
                f"{view.listed(*probabilities)} add up to 1, and are read as probabilities"
            )
            plan = replace(plan, proba_cols=tuple(map(view.table.flag_for, probabilities)))
        labels = view.chosen or view.documented(names.LABEL)
        return view.amended(plan, label_col=labels[0]) if labels else plan
    found = answer_columns(view, task, worker)
    if given.question == ALL and not view.documented(["vote"]):
        return _with_questions(view, plan, Key(task, worker), found)
    if ticks := _ticks(view, plan, Key(task, worker), found):
        return view.amended(plan, format=given.format or "onehot", answer_cols=ticks)
    if not found or given.format == "onehot":
        return None
    if (given.multi_label or given.kind == "labels") and (slots := _slots(view, found)):
        return view.amended(plan, format="lists", answer_cols=slots)
    label = label_among(view, plan, task, found)
    plan = view.amended(plan, label_col=label)
    if worker is not None:
        plan = _with_repeats_settled(view, plan, task, worker, label)
    used = [label, worker, *view.documented(names.SECONDS), *view.times]
    used += [
        i for name in (plan.vote_col, plan.confidence_col) if name for i in view.table.named(name)
    ]
    unused = [i for i in view.inner if i not in used][:MOST_CLASSES]
    if unused := [
        i for i in unused if not view.fixes(task, i) and view.names[i] not in given.answer_cols
    ]:
        view.notes.append(
            f"these columns differ within a task, but are not read: {view.listed(*unused)}"
        )
    return plan


def label_among(view: View, plan: Plan, task: Places, found: list[int]) -> int:
    """A documented name wins, then one like it, and then the only column that agrees within a task."""
    if view.chosen:
        return view.chosen[0]
    held = COLUMNS[view.options.kind or DEFAULT_KIND]
    free = [i for i in view.inner if i not in task]
    named = view.documented((*names.LABEL, *(held.name, *held.fields) * held.are_marks), free)
    named = named or view.documented(["vote"], free)
    if len(named) == len(found) == 1 and named == found:
        return named[0]
    found = sorted(found, key=lambda i: (i not in named, view.cells(i).numbers is not None, i))
    found = view.without_twins(found[:MOST_TRIED]) if view.n_rows > EVIDENCE else found
    agreements = {i: view.agreement(task, i) for i in found}
    # A comment or a time is no rival of a class.
    rivals = [i for i in found if len(view.vocabulary(i)) <= MOST_CLASSES or agreements[i].is_clear]
    rivals = [i for i in rivals if not view.is_prose(i)]
    agreeing = [i for i in rivals if not agreements[i].is_absent]
    if clear := [agreements[i].kappa for i in agreeing if agreements[i].is_clear]:
        agreeing = [
            i for i in agreeing if agreements[i].is_clear or agreements[i].kappa > max(clear) / 2
        ]
    similar = [i for i in found if names.is_label_like(view.titles[i])]
    varying = [i for i in named if i in found]
    if named and not varying:  # the values speak against the documented name
        others = rivals if view.documented(["vote"]) else agreeing
        choices = [*others, *named] if view.n_repeats(*task) >= EVIDENCE else named
        choices = similar if similar == others and len(clear) == 1 else choices
    elif len(varying) == 1 and view.table.owner and view.fixes(task, varying[0]):
        choices = similar  # a sheet that is handed out may keep its source's label
    elif varying or similar:
        choices = varying or [i for i in similar if i in rivals] or similar
    else:
        choices = agreeing if clear else rivals or found
        if (
            len(choices) == 1 and len(view.vocabulary(choices[0])) > MOST_CLASSES
        ):  # it may be a time
            choices += [i for i in rivals if i not in choices]
    if len(choices) == 1:
        return choices[0]
    readings = {f"{view.listed(i)} is the label": view.amended(plan, label_col=i) for i in choices}
    if plan.format == "long" and (slots := _slots(view, view.inner)):
        readings["they hold one set of labels"] = view.amended(
            plan, format="lists", answer_cols=slots
        )
    cause = f"more than one column could be the label: {view.listed(*choices)}"
    raise view.doubt(
        cause, {"each is a question": replace(plan, question=ALL)} | readings, SeveralQuestions
    )


def _slots(view: View, columns: list[int]) -> list[int]:
    """Columns with the same labels, of which the later ones are often blank."""
    group = next(iter(view.sharing_groups(columns[:MOST_CLASSES])), [])
    return group if group and view.filled(group[-1]) < NEARLY_ALL * view.filled(group[0]) else []


def _ticks(view: View, plan: Plan, key: Key, found: list[int]) -> list[int]:
    """The columns of 0 and 1 that are the labels of a set, unless another column is the answer."""
    given, (task, worker) = view.options, key
    is_asked = given.format == "onehot" or bool(given.multi_label) or given.kind == "labels"
    has_label = view.documented([*names.LABEL, "vote"], view.inner) and given.format != "onehot"
    if view.chosen or has_label or given.kind not in (None, *CLASS_KINDS):
        return []
    skipped = {*task, worker, *view.documented([*names.GOLD, *names.SECONDS, "id"])}
    ticks = [i for i in view.inner if i not in skipped and view.is_tick(i)]

    def describes(columns: Places, i: int, least: int) -> bool:
        """Whether the columns fix a tick that is too common for that to be chance."""
        return view.n(i) > 1 and view.sizes(i).min() > least and view.fixes(columns, i)

    ticks = [i for i in ticks if worker is None or not describes((worker,), i, EVIDENCE)]
    ticks = [i for i in ticks if not describes(task, i, EVIDENCE**2)] or ticks
    agreements = [view.agreement(task, i) for i in ticks]
    if len(ticks) < 2 - (given.format == "onehot"):
        return []
    if not is_asked and sum(not own.is_absent for own in agreements) < 2:
        return []
    rest = [i for i in found if i not in ticks]
    others = [i for i in rest if not view.is_prose(i) and view.agreement(task, i).is_clear]
    if others and not is_asked:
        if not any(own.is_clear for own in agreements):
            return []
        readings = {
            f"{view.listed(*ticks)} are ticked labels": view.amended(
                plan, format="onehot", answer_cols=ticks
            ),
            "each column is a question": replace(plan, question=ALL),
        }
        readings |= {
            f"{view.listed(i)} is the label": view.amended(plan, label_col=i) for i in others
        }
        raise view.doubt(
            "the answers could be the ticks or another column", readings, SeveralQuestions
        )
    if rest:
        view.notes.append(
            f"these columns are not 0 and 1, so they are not labels: {view.listed(*rest)}"
        )
    return ticks


def _with_questions(view: View, plan: Plan, key: Key, found: list[int]) -> Plan:
    """For `--question all`. The plan's `answer_cols` are the questions."""
    skipped = {
        *key.task,
        key.worker,
        *view.documented([*names.GOLD, *names.SECONDS, *names.TEXT, QUESTION]),
    }
    columns = [i for i in view.inner if i not in skipped and view.names[i]]
    # A question on which all agree still has the labels of the others.
    alike = {i for group in view.sharing_groups(columns) if {*group} & {*found} for i in group}
    for i in columns:
        title, has_overlap = view.titles[i], view.n_repeats(*key.task)
        if names.is_aside(title) or (names.is_item_like(title) and not has_overlap):
            view.left_out[view.names[i]] = "its name says that it is no answer"
        elif (
            has_overlap
            and view.fixes(key.task, i)
            and not (names.is_label_like(title) or i in alike)
        ):
            view.left_out[view.names[i]] = "it is the same in all answers to a task, like an input"
    columns = view.given("answer_cols") or [
        i for i in columns if view.names[i] not in view.left_out
    ]
    return replace(plan, answer_cols=tuple(map(view.table.flag_for, columns or found)))


def _adding_up(view: View, taken: tuple[int | None, ...]) -> list[int]:
    """Without a label: the columns of fractions, if they add up to 1 in most rows."""
    given = view.options
    if (
        given.kind not in (None, DEFAULT_KIND)
        or given.confidence_col
        or view.chosen
        or view.documented(names.LABEL)
    ):
        return []
    found = {}
    for i in (
        i
        for i in view.inner[: MOST_CLASSES**2]
        if i not in taken
        and any(re.fullmatch(r"0?[.,]\d+|\d.*e-\d+", own) for own in view.first_values(i))
    ):
        numbers = view.table.numbers(i, view.table.words(i), "decimal", strict=False)
        if ((numbers > 0) & (numbers < 1)).any():
            found[i] = np.where((numbers >= 0) & (numbers <= 1), numbers, np.nan)
    for most_bad in (0, 0.5):  # a bad cell is then refused by its line
        places = [i for i, numbers in found.items() if np.isnan(numbers).mean() <= most_bad]
        total = sum(found[i] for i in places)
        if len(places) > 1 and np.isclose(total, 1, atol=0.03).mean() >= 1 - most_bad:
            return places
    return []


def _with_repeats_settled(view: View, plan: Plan, task: Places, worker: int, label: int) -> Plan:
    """A worker's several rows on a task are votes on labels, samples, or answers to other tasks."""
    given, others = view.options, [i for i in view.real if i not in (*task, worker, label)]
    if not others and len(task) == 1:
        return plan
    is_class, n_repeats = given.kind in (None, *CLASS_KINDS), view.n_repeats(*task, worker)
    votes = view.given("vote_col") or view.documented(["vote"] * is_class, others)
    if (
        not votes
        and is_class
        and n_repeats > view.n_rows / 3
        and not view.n_repeats(*task, worker, label)
    ):
        # Where the workers list the same labels for a task, another column says which apply.
        ticks = [i for i in others if view.is_tick(i) and not view.fixes([*task, worker], i)]
        ticks = [
            i for i in ticks if not view.fixes([label], i) and view.overlap([*task, label], worker)
        ]
        votes = [i for i in ticks if not view.agreement([*task, label], i).is_absent]
    if votes:
        return view.amended(plan, vote_col=view.the_one("vote", votes, plan))
    if given.repeats or given.multi_label is not None or given.kind == "labels":
        return plan
    can_pool = is_class or given.kind == "number"
    for i in view.documented(names.DRAWS * can_pool, others) if n_repeats else ():
        is_few = view.n_values(i) <= min(MOST_CLASSES, 2 * view.n(*task))
        if is_few and not view.n_repeats(*task, worker, i):
            view.notes.append(
                "a worker's numbered samples of a task are pooled (--repeats last keeps one)"
            )
            return replace(plan, repeats="pool")
    extra = completed(view, task, worker)[len(task) :]
    if not extra and not given.task_col:
        _require_same_items(view, plan, task, worker)
        extra = hidden_key(view, task, worker, label)
    # Where the values made a task of several columns, one of them may name questions instead.
    inside = [
        i for i in task if len(task) > 1 and not given.task_col and may_be_questions(view, i, label)
    ]
    if not extra and not inside:
        return plan
    second = extra[-1] if extra else inside[0]
    rest = view.amended(plan, task_col=[i for i in (*task, *extra) if i != second])
    readings = {"they are different tasks": view.amended(plan, task_col=(*task, *extra))}
    if view.n_values(second) <= MOST_CLASSES:
        readings["they are different questions"] = view.amended(
            rest, question_col=second, question=ALL
        )
        if view.is_tick(label) and not view.chosen:
            readings["they are labels to tick"] = view.amended(
                rest, label_col=second, vote_col=label
            )
    if extra:
        readings["they are one task"] = replace(plan, repeats="last")
    base = view.listed(*(i for i in task if i != second))
    raise view.doubt(f"{view.listed(second)} tells apart rows that have the same {base}", readings)


def may_be_questions(view: View, index: int, label: int) -> bool:
    """Whether a few words recur over the tasks, and their name or their answers of 0 and 1 suggest so."""
    title = view.titles[index]
    is_topic = view.is_tick(label) and view.cells(index).numbers is None
    is_topic = (
        is_topic and view.side(index) <= 0 and not (names.is_model(title) or names.is_id(title))
    )
    return 1 < view.n_values(index) <= MOST_CLASSES and (names.names_questions(title) or is_topic)


def _require_same_items(view: View, plan: Plan, task: Places, worker: int) -> None:
    """Workers who each got the items in another order may each have numbered them from 1."""
    texts = (
        [i for i in view.real if i not in task and view.side(i) > 0] if worker == view.owner else []
    )
    for i in texts:
        n_moved = view.n(*task, i) - view.n(i)
        if 4 * n_moved > view.overlap(task, worker) > 0 and view.n_repeats(i, worker) < n_moved / 4:
            readings = {
                "the ids only number the rows": view.amended(plan, task_col=(i,)),
                "the ids name the tasks": plan,
            }
            cause = (
                f"the same {view.listed(i)} has another {view.listed(*task)} in each worker's file"
            )
            raise view.doubt(cause, readings)

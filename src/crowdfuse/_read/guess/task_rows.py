"""Tables with a row per task, whose answers are lists, counts, or a column or several for each worker."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from dataclasses import replace
from itertools import pairwise

import numpy as np

from ..._base.errors import listed
from ..._data import names
from ..._data.cells import lists_in
from ..._data.columns import BLANK
from ..._data.names import plain_name, words_of
from ..._data.questions import ALL
from ..._data.rows import NOBODY
from ..._kinds import DEFAULT_KIND
from ..layouts import (
    COLUMN,
    MARKS,
    PLACE,
    counted_class,
    counts_in,
    crossed_columns,
    exploded,
    stacked,
)
from ..plan import Plan
from .answer_rows import label_among, may_be_questions, with_answers
from .keys import key_by_values, key_columns, orientation, task_of_rows
from .view import EVIDENCE, MOST_CLASSES, MOST_TRIED, NEARLY_ALL, Places, View

_SURPRISE = 3  # expected exceptions, from which it is no chance that there are none


def lists(view: View) -> Plan | None:
    """A list of a task's answers, perhaps beside one of their workers; or the same by worker."""
    given, asked, chosen = view.options, view.options.format == "per-item", view.chosen

    def is_listed(i: int) -> bool:
        title = view.titles[i]
        is_named = names.is_label_like(title) or names.is_person(title) or i in chosen
        if view.holds_objects(i) or (names.is_aside(title) and not is_named):
            return False
        return view.mostly(i, r"^\[.*\]$") or (
            is_named and view.mostly(i, "[,;|]") and not view.mostly(i, r"(\w+ ){4}")
        )

    found = list(filter(is_listed, view.inner[: 4 * MOST_TRIED])) + chosen * asked
    people = [
        i for i in found if i in view.given("worker_col") or names.names_people(view.titles[i])
    ]
    labels = [i for i in chosen or found if i in found and i not in people]
    labels = [i for i in labels if i in chosen or not names.is_derived(view.titles[i])]
    labels = [i for i in labels if names.is_label_like(view.titles[i])] or labels
    if not labels or (view.are_people(labels) and len(labels) > 1):
        return None
    cells = {i: lists_in(view.table.column_at(i), MARKS)[0][:1000].to_pylist() for i in labels}
    # A list in which a label repeats comes from several workers.
    repeating = [
        i for i in labels if any(len({*map(str, own)}) < len(own) for own in cells[i] if own)
    ]
    labels = repeating or labels
    leader = (view.documented(names.LABEL, labels) or labels)[0]
    long = View(exploded(view.table, leader, people * (view.owner is None)), given, view.level)
    beside = [i for i in found if i != leader and not long.mostly(i, r"^\[.*\]$|[,;|]")]
    workers = (
        [i for i in people if i in beside]
        or view.given("worker_col")
        or view.documented(names.WORKER)
    )
    task = task_of_rows(view, found)
    if workers and workers[0] not in beside:
        named = view.given("task_col") + view.documented(names.TASKS)
        if not (task := tuple(i for i in beside if i in named or long.side(i) > 0)[:1]):
            return None  # one worker's list is a set of labels
    is_unsure = given.worker_col == NOBODY and not (asked or repeating)
    if is_unsure and (given.multi_label or given.kind == "labels" or view.n_repeats(*task)):
        return None  # each list is one unnamed worker's set of labels
    if not workers and not asked and not given.worker_col:
        if not repeating:
            if (
                view.table.owner
                or view.n_repeats(*task)
                or given.kind
                or len(labels) > 1
                or key_by_values(view)
            ):
                return None
            cause = (
                f"no list in {view.listed(leader)} repeats a label, and no --worker-col is known"
            )
            plan = view.plan("per-item", label_col=leader)
            raise view.doubt(cause, {"each list holds several workers' answers": plan})
        if view.n_repeats(*task) > view.n_rows / 2:  # a row is one worker's words, or the like
            return None
        workers = [
            i
            for i in beside
            if i not in labels and not long.n_repeats(*task, i) and long.n_repeats(i)
        ][:1]
        if task == view.keys and not workers and len({*map(len, filter(None, cells[leader]))}) == 1:
            codes = (long.key(i)[:, None] for i in (task[0], long.place(PLACE)))
            if orientation(long.grid([leader]), next(codes), next(codes), view.side(task[0])) < 0:
                task, workers = (long.place(PLACE),), list(task)
    plan = long.plan("per-item", task_col=task, worker_col=workers[0] if workers else NOBODY)
    if given.question == ALL:
        return replace(plan, answer_cols=tuple(map(view.table.flag_for, labels)))
    long.inner = [i for i in labels if i not in workers]
    return long.amended(plan, label_col=label_among(long, plan, task, long.inner))


def counts(view: View) -> Plan | None:
    """Workers' labels rise and fall together. Counts take from each other, and many are 0."""
    given, asked = view.options, view.options.format == "counts"
    has_roles = given.worker_col or view.chosen or view.documented(names.WORKER)
    if not asked and (has_roles or given.kind not in (None, DEFAULT_KIND) or view.n_rows < 2):
        return None
    skipped = {
        *view.given("task_col"),
        *view.keys,
        *view.documented([*names.TASK, *names.GOLD, "id"]),
    }
    skipped |= {i for i in view.documented(names.LABEL * (not asked)) if "." not in view.names[i]}
    first, classes = min(view.real, default=0), [counted_class(title) for title in view.titles]
    if not skipped and view.n(first) == view.n_rows and classes[first] == view.titles[first]:
        skipped.add(first)
    digits = (i for i in view.inner if i not in skipped and view.mostly(i, r"^[\d.,]{1,15}$"))
    numbers = {i: counts_in(view.table, i) for i in digits}
    whole = {i: own for i, own in numbers.items() if ((own < 2**53) & (np.floor(own) == own)).all()}
    totals = [i for i in whole if plain_name(classes[i]) in names.TOTALS]
    # Among classes of one letter, n is no or neutral if it is too small to be their total.
    columns = [i for i in whole if i not in totals and not names.is_aside(classes[i])]
    small = [i for i in totals if any((whole[i] < whole[j]).any() for j in columns)]
    columns = sorted([*columns, *(i for i in small if len(classes[i]) == 1)])
    marked = [i for i in columns if counted_class(view.names[i]) != view.names[i]]
    columns = view.given("answer_cols") or (marked if len(marked) > 1 else columns)
    if len(columns) < 2:
        return None
    task = task_of_rows(view, columns)
    plan = view.plan("counts", task_col=task, answer_cols=columns)
    if asked:
        return plan
    others = [i for i in _candidates(view) if i not in whole and not view.is_long(i)]
    if given.answer_cols or view.are_people(columns) or view.sharing_groups(others):
        return None
    votes = np.column_stack([whole[i] for i in columns])
    total, spread = votes.sum(axis=1), votes.var(axis=0).sum()
    # A total or a sum may add up workers' ratings, but a count of them does not.
    is_counted = any(
        (whole[i] == total).all() for i in totals if classes[i].lower() not in ("total", "sum")
    )
    is_full = view.n_rows > 4 and (
        not view.table.all_text or all(view.filled(i) == 1 for i in columns)
    )
    # Where a blank stands for 0, the total varies far less than the number of filled cells would make it.
    n_filled = (votes > 0).sum(axis=1)
    varying = spread if is_full else n_filled.var() * (total.sum() / max(n_filled.sum(), 1)) ** 2
    is_even = view.n_rows > 4 and total.min() > 1 and total.var() < 0.01 * varying
    if columns == marked or (is_counted and votes.max() > 1) or is_even:
        return plan
    is_sparse = (votes == 0).mean() > 0.25 and (
        votes.max() > EVIDENCE or total.var() < 0.5 * spread
    )
    if is_full and votes.max() > 1 and total.var() < spread * (0.9 if is_sparse else 0.25):
        readings = {
            "they count votes": plan,
            "they are workers": view.plan("wide", task_col=task, worker_cols=columns),
        }
        raise view.doubt(
            f"the columns {view.listed(*columns)} may count votes or be workers", readings
        )
    return None


def _candidates(view: View) -> list[int]:
    """The columns to which neither a documented name nor a short list of words gives another role."""
    taken = {*view.given("task_col"), *view.chosen, *view.keys}
    taken |= {*view.documented([*names.TASK, *names.GOLD, *names.TEXT, *names.WORKER, "id"])}
    labels = [i for i in view.documented(names.LABEL) if view.names.count(view.names[i]) == 1]
    taken |= {i for i in labels if "." not in view.names[i]}
    first = min(view.real, default=0)
    is_id = view.n(first) == view.n_rows > 2 and not view.is_measured(first)
    taken |= {first} if is_id and not view.are_people([first, *view.real[1:2]]) else set()
    found = [i for i in view.inner if i not in taken and view.names[i] and not view.numbers_rows(i)]
    if all(re.fullmatch("[A-Z]{1,3}|[a-z]{1,2}", view.titles[i]) for i in found):  # initials
        return found
    plain = [i for i in found if not names.is_only_aside(view.titles[i])]
    return plain if len(plain) > 1 else found


def raters(view: View) -> list[int]:
    """The likeliest group of columns with the same labels."""
    groups = _groups(view)
    return next(filter(view.are_people, groups), groups[0] if groups else [])


def _groups(view: View) -> list[list[int]]:
    return [own for group in view.sharing_groups(_candidates(view)) for own in _scales(view, group)]


def _scales(view: View, group: list[int]) -> list[list[int]]:
    """All measurements share one vocabulary. Numbered families of columns, such as r1, r2 and z1, z2,
    are on different scales if the middle halves of their values do not overlap."""
    families = defaultdict[str, list[int]](list)
    for i, form in view.forms(group).items():
        families[form].append(i)
    if view.n_rows <= EVIDENCE or len(families) < 2 or min(map(len, families.values())) < 2:
        return [group]
    middles = []
    for codes, numbers in map(view.grid, families.values()):
        if numbers is None:
            return [group]
        middles.append(tuple(np.quantile(numbers[codes[codes != BLANK]], [0.25, 0.75])))
    are_apart = all(one[1] < other[0] for one, other in pairwise(sorted(middles)))
    return list(families.values()) if are_apart else [group]


def wide(view: View) -> Plan | None:
    given, asked = view.options, bool(view.options.format or view.options.worker_cols)
    if given.worker_cols:
        named = [
            i
            for i in view.documented([*names.TASK, "id"])
            if view.names[i] not in given.worker_cols
        ]
        taken = [*(view.given("task_col") or named[:1]), *view.chosen]
        workers = [i for i in view.given("worker_cols") if i not in taken]
    else:
        workers = _without_derived(view, raters(view))
    if not workers:
        return None
    for i in (i for i in view.real if i not in workers and names.holds_decisions(view.titles[i])):
        if view.n_values(i):
            view.notes.append(
                f"{view.listed(i)} looks like decisions, which count only where this file is the --gold too"
            )
    task = task_of_rows(view, workers)
    plan = _with_rows_apart(
        view, view.plan("wide", task_col=task, worker_cols=workers), task, workers
    )
    if plan is None:
        return None
    plan = _with_blanks_settled(view, plan, workers)
    is_bare = view.table.saved.get("header") == 0 and workers == view.real and not view.table.owner
    if is_bare and not (given.worker_cols or given.task_col):
        plan = replace(plan, format="mace", task_col=(), worker_cols=())
    if asked:
        return plan
    rivals = [own for own in _groups(view) if not {*own} & {*workers}]
    rivals = [own for own in rivals if not names.is_aside(view.titles[own[0]])]
    rivals = [
        own for own in rivals if len(own) == len(workers) or view.agreement_in_rows(own).is_clear
    ]
    turned, strays = {}, [i for i in _candidates(view) if i not in (*workers, *task)]
    if len(task) == 1 and not given.task_col:
        turned["a row is a worker"] = view.plan(
            "respondents",
            worker_col=task[0],
            answer_cols=sorted([*workers, *strays * (task == view.keys)]),
        )
    if rivals := [own for own in rivals if view.are_people(own) >= view.are_people(workers)]:
        readings = {
            f"{view.listed(*own)} are the workers": view.amended(plan, worker_cols=own)
            for own in (workers, *rivals)
        }
        cause = f"{view.listed(*workers)} have other labels than {view.listed(*rivals[0])}"
        raise view.doubt(f"{cause}, so they answer two questions", readings | turned)
    if not view.are_people(workers) and plan.unticked != "no":
        side, readings = (
            _side_of_rows(view, task, workers),
            {"a row is a task, and a column a worker": plan} | turned,
        )
        if all(map(view.is_count, workers)) and not any(map(view.is_tick, workers)):
            readings["they count votes"] = view.plan("counts", task_col=task, answer_cols=workers)
        if side < 0 and turned and (not strays or task == view.keys):
            view.notes.append(
                f"each {view.listed(*task)} is taken as a worker (--format wide makes it a task)"
            )
            return turned["a row is a worker"]
        if side <= 0:
            raise view.doubt(
                f"the columns {view.listed(*workers)} could be tasks as well as workers", readings
            )
        if not _agree(view, task, workers):
            raise view.doubt(
                f"the columns {view.listed(*workers)} do not agree as workers would", readings
            )
    _require_answers_first(view, plan, workers)
    if rest := view.listed(
        *(i for i in view.inner if i not in (*workers, *task) and view.side(i) <= 0)
    ):
        view.notes.append(f"these columns are not taken as workers: {rest}")
    return plan


def _require_answers_first(view: View, plan: Plan, workers: list[int]) -> None:
    """A line below the header may describe the columns. Then no other row has any of its cells."""
    codes, _ = view.grid(workers)
    first, below = codes[0][codes[0] != BLANK], codes[1:][codes[1:] != BLANK]
    are_classes = len(np.unique(below)) * EVIDENCE < len(below)
    if (
        not (view.table.all_text and are_classes and len({*first}) > 1)
        or np.isin(first, below).any()
    ):
        return
    cells = [own for i in workers if (own := view.table.words(i)[0].as_py())]
    if not all(own[-1].isdigit() for own in cells):
        readings = {
            "it holds no answers": replace(plan, missing=(*plan.missing, *cells)),
            "it is a task": plan,
        }
        raise view.doubt(f"no other row has the first one's cells: {listed(cells)}", readings)


def _agree(view: View, task: Places, workers: list[int]) -> bool:
    """Whether the columns agree in a row, or there are too few rows to tell."""
    if any(map(view.is_list, workers)) or any(view.mostly(i, "[^\\d ] ?[,;|]") for i in workers):
        return view.share_items(workers[:MOST_TRIED])
    found = view.grid(workers).agreement(view.key(*task)[:, None])
    # Ids and counts rise together too, but each has a range of its own.
    middles = [
        np.median(own[view.cells(i).codes])
        for i in workers
        if (own := view.cells(i).numbers) is not None
        and len(own) > MOST_CLASSES / 4
        and view.filled(i) == 1
    ]
    are_apart = (
        len(middles) > 1
        and max(map(abs, middles)) > 2 * min(map(abs, middles))
        and not found.kappa > 0.5
    )
    return not found.is_absent and not are_apart


def _side_of_rows(view: View, task: Places, workers: list[int]) -> int:
    """Positive if the rows are tasks, negative if they are workers, and 0 in doubt."""
    grid, tasks, columns = (
        view.grid(workers),
        view.key(*task)[:, None],
        np.arange(len(workers))[None],
    )
    has_prose = any(view.is_prose(i) and view.filled(i) == 1 for i in view.real if i not in workers)
    by_names = int(bool(view.options.task_col) or has_prose) or sum(map(view.side, task))
    by_names -= 2 * sum(names.is_question(view.titles[i]) for i in workers) > len(workers)
    side, by_row, by_column = (
        orientation(grid, tasks, columns, by_names),
        grid.agreement(tasks),
        grid.agreement(columns),
    )
    # Most tables have a row per item, so that holds if they are also longer than wide.
    most = by_row.kappa + 0.2 if any(view.is_called(i, "id") for i in task) else by_row.kappa / 2
    is_usual = view.n_rows >= 1.5 * len(workers) or view.n_rows < EVIDENCE
    is_usual = is_usual and not (by_column.z > 2 and by_column.kappa > most)
    if side < 0:  # keyed JSON is as often by worker as by task
        return side * (
            task == view.keys
            or side <= -3
            or (by_names < 0 and side < 0 > orientation(grid, tasks, columns, 0))
        )
    return side or int(is_usual and not by_names)


def _with_blanks_settled(view: View, plan: Plan, workers: list[int]) -> Plan:
    """Where the workers only ever write one thing, a blank is their other answer."""
    given, labels = view.options, {label for i in workers for label in view.vocabulary(i)}
    if len(labels) != 1 or given.unticked or all(view.filled(i) == 1 for i in workers):
        return plan
    ticked = replace(
        plan, unticked="no", kind=given.kind or ("labels" if given.multi_label else DEFAULT_KIND)
    )
    if not any(map(view.is_tick, workers)):
        readings = {
            "a blank is a no": ticked,
            "a blank is no answer": replace(plan, unticked="unknown"),
        }
        raise view.doubt(
            f"the cells of {view.listed(*workers)} are all the same, or blank", readings
        )
    view.notes.append(
        "the workers only tick, so a blank is a no (--unticked unknown makes it no answer)"
    )
    return ticked


def _with_rows_apart(view: View, plan: Plan, task: Places, workers: list[int]) -> Plan | None:
    """Rows that share an item may be its parts, its questions or its labels. None if they are answers."""
    given, free = view.options, key_columns(view, workers)
    base = (
        task
        if given.task_col
        else tuple(i for i in (*task, *free) if i in view.real and view.side(i) >= (i not in task))[
            :1
        ]
    )
    if not base or view.n_repeats(*base) < max(2, 0.2 * view.n_rows) or view.chosen:
        return view.amended(plan, label_col=view.chosen[0]) if given.label_col else plan
    if base == task and all(view.fixes(base, i) for i in workers):  # copies of rows
        return plan
    others = [i for i in (*free, *view.paths) if i not in base and not view.n_repeats(*base, i)]
    others = [i for i in others if view.n(i) < view.n_rows or view.is_long(i)]
    if not others:
        agree = any(view.agreement(base, i).is_clear for i in workers) or base == task
        is_asked = given.format or given.worker_cols or given.repeats or view.are_people(workers)
        return None if agree and not is_asked else plan
    second = min(others, key=view.n_values)
    both, each = view.amended(plan, task_col=(*base, second)), view.amended(plan, task_col=base)
    if not given.task_col and (
        second not in view.real or not may_be_questions(view, second, workers[0])
    ):
        return both if base == task else plan
    if given.multi_label or given.kind == "labels":
        return view.amended(each, label_col=second)
    readings = (
        {"they are labels to tick": view.amended(each, label_col=second)}
        if view.is_tick(workers[0])
        else {}
    )
    readings["they are different questions"] = view.amended(each, question_col=second, question=ALL)
    readings["they are different tasks"] = both
    raise view.doubt(
        f"{view.listed(second)} tells apart rows that have the same {view.listed(*base)}", readings
    )


def _without_derived(view: View, group: list[int]) -> list[int]:
    """The workers among columns that share their labels. A name makes a column suspect, and values decide."""
    forms, titles = view.forms(_candidates(view)), view.titles
    n_alike = Counter(forms[i] for i in group)
    # A column that is blank so far may fill later, and one named like the others may spell differently.
    blank = [
        i for i in forms if group and not view.n_values(i) and not names.has_aside_word(titles[i])
    ]
    group = sorted({*group, *(i for i in forms if n_alike[forms[i]])})
    aside = [
        i
        for i in group
        if n_alike[forms[i]] < 2 and len(titles[i]) > 2 and names.has_aside_word(titles[i])
    ]
    usual = [
        i for i in group if i not in aside and (n_alike[forms[i]] > 1 or names.is_person(titles[i]))
    ]
    models = [i for i in group if names.is_model(titles[i])]
    odd = [i for i in group if i not in usual] if len(usual) >= max(2, len(group) / 2) else models
    suspects = {*aside, *odd * (2 * len(models) <= len(group))}
    if len(sure := [i for i in group if i not in suspects]) < 2:
        sure, suspects = group, set()
    unsure: list[int]
    kept, unsure, shared_words = (
        [*sure, *blank],
        [],
        {word for i in sure for word in words_of(titles[i])},
    )
    for i in sorted(suspects):
        follows, together = view.follows(i, sure), view.agreement_with(i, sure)
        has_own_word = any(
            names.is_plain_word(word) for word in {*words_of(titles[i])} - shared_words
        )
        has_own_word &= not names.is_derived(
            " ".join(words_of(titles[i])[:1])
        )  # gold_topic, not Maria Gold
        if i in aside and (follows >= 0 or not has_own_word or not together.is_clear):
            continue
        if follows < _SURPRISE and not together.is_absent:
            (unsure if i in odd or names.is_derived(titles[i]) else kept).append(i)
    while len(sure) > 2 and not view.are_people(sure):
        # Where each worker answers a few tasks, a column that has them all needs no further sign.
        is_sparse = sorted(map(view.filled, sure))[-2] < NEARLY_ALL
        least = {i: 0 if is_sparse and view.filled(i) == 1 else _SURPRISE for i in sure}
        fullest = [i for i in sure if view.filled(i) == max(map(view.filled, sure))]
        surprise = {i: view.follows(i, [j for j in sure if j != i]) - least[i] for i in fullest}
        if surprise[best := max(reversed(surprise), key=surprise.__getitem__)] < 0:
            break
        unsure, sure = [*unsure, best], [i for i in sure if i != best]
    if not unsure:
        return sorted(kept)
    plan = view.plan("wide", task_col=task_of_rows(view, group))
    readings = {
        "it is no worker": view.amended(plan, worker_cols=sorted({*kept} - {*unsure})),
        "it is one": view.amended(plan, worker_cols=sorted({*kept, *unsure})),
    }
    cause = "has the workers' labels, but is named unlike them or always follows from their answers"
    raise view.doubt(f"{view.listed(*unsure)} {cause}", readings)


def crossed(view: View) -> Plan | None:
    """A column for each worker and each question, label or role, as in rude_1, rude_2, vulgar_1."""
    given = view.options
    if not (patterns := given.worker_cols if given.format == "crossed" else _crossing(view)):
        return None
    stems = crossed_columns(view.table, patterns)
    task = task_of_rows(view, [i for own in stems.values() for i in own.values()])
    options = replace(view.plan("crossed", task_col=task), worker_cols=patterns)
    long = View(stacked(view.table, patterns), options)
    long.asked, long.notes, long.left_out = given, view.notes, view.left_out
    own = [long.place(stem) for stem in stems]
    people = [i for i in own if names.names_a_person(long.titles[i])]
    worker = (long.given("worker_col") or people or [long.place(COLUMN)])[0]
    long.real = long.inner = [i for i in own if i != worker]
    plan = with_answers(long, task, worker)
    view.took_question = long.took_question
    if plan is None or not plan.answer_cols or plan.label_col or given.question == ALL:
        return plan
    ticks = long.table.find_all(plan.answer_cols)
    only_ticks = all(long.n_values(i) <= 1 for i in ticks)
    plan = replace(plan, answer_cols=given.answer_cols or tuple(long.names[i] for i in ticks))
    return replace(plan, unticked=given.unticked or "no") if only_ticks else plan


def _crossing(view: View) -> tuple[str, ...]:
    """The workers' patterns, if the columns' names cross two parts, and the values agree along one."""
    given = view.options
    is_asked = given.question or given.label_col or given.multi_label or given.kind == "labels"
    columns = view.given("worker_cols") or [
        i for i in view.inner if i not in view.given("task_col")
    ]
    if (given.worker_cols and not is_asked) or not 4 <= len(columns) <= MOST_CLASSES**2 / 2:
        return ()
    families = defaultdict[tuple[str, ...], dict[str, list[int]]](
        dict
    )  # by their workers' patterns
    for n_words in (1, 2, 3, -1, -2, -3):  # at the start or the end of a name, that name the worker
        stems = defaultdict[str, dict[str, int]](dict)
        for i in columns:
            name = view.names[i]
            if len(words := [*names.WORD.finditer(name)]) > abs(n_words):
                cut = words[n_words].start() if n_words > 0 else words[n_words - 1].end()
                stem, pattern = (
                    (name[cut:], f"{name[:cut]}*")
                    if n_words > 0
                    else (name[:cut], f"*{name[cut:]}")
                )
                stems[stem][pattern] = i
        for stem, own in stems.items():
            if len(own) > 1:
                families[tuple(sorted(own))][stem] = list(own.values())
    found = []
    for patterns, family in families.items():
        live = {
            stem: own
            for stem, own in family.items()
            if len(family) > 1
            and not (names.is_aside(stem) and not names.names_a_person(stem))
            and view.sharing_groups(own)
        }
        if len(live) > 1:
            within = [view.agreement_in_rows(own) for own in list(live.values())[:MOST_TRIED]]
            kappa = np.average(
                [own.kappa for own in within], weights=[own.n_pairs + 1 for own in within]
            )
            found.append((len(live) * len(patterns), kappa, patterns, live))
    if not found:
        return ()
    # Most tables can be cut both ways, and then the answers agree along the workers.
    found = [own for own in found if 2 * own[0] > max(size for size, *_ in found)]
    size, kappa, patterns, live = max(found, key=lambda own: (own[1], len(own[2][0])))
    every = [i for own in live.values() for i in own]
    # Columns such as gpt_run1 and llama_run2 agree both ways, and are all workers.
    is_one_group = (
        view.sharing_groups(every) == [sorted(every)]
        and view.agreement_in_rows(every).kappa >= 0.75 * kappa
    )
    are_workers = any(map(names.is_model, (*patterns, *live))) or all(map(names.is_person, live))
    if size < len(raters(view)) * 0.8 or (is_one_group and are_workers and not is_asked):
        return ()
    return patterns

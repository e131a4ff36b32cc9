"""Which columns name the task and the worker. Together they are a key, and a task's answers agree.

`marks` are the columns of a kind of marks. Then a worker may have several rows on a task, and the first of
those columns stands for the answer.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np

from ..._base.types import Array
from ..._data import names
from ..._data.columns import BLANK
from ..._data.questions import QUESTION
from ..._data.rows import NOBODY, ROW
from ..profile import Grid
from .view import EVIDENCE, MOST_CLASSES, MOST_TRIED, NEARLY_ALL, Places, View

_NONE = 0.04  # a kappa that is as good as none
_RIVAL = 0.8  # of the best agreement, from which another key is as good


class Key(NamedTuple):
    task: Places
    worker: int | None


def key_columns(view: View, taken: Sequence[int]) -> list[int]:
    """Those that may help to name a task, the likeliest first."""
    roles = ("vote_col", "confidence_col", "answer_cols", "proba_cols")
    taken = [*taken, *view.chosen, *(i for role in roles for i in view.given(role)), *view.times]
    taken += view.documented([*names.GOLD, *names.SECONDS])
    taken += view.documented(names.LABEL * (not view.chosen))
    found = [i for i in view.real if i not in taken][: 4 * MOST_TRIED]
    found = [i for i in found if not view.is_list(i) and view.filled(i) > NEARLY_ALL]
    found = [
        i
        for i in found
        if view.side(i) > 0
        or not (names.is_remark(view.titles[i]) or names.is_question(view.titles[i]))
    ]

    def rank(i: int) -> tuple[Any, ...]:
        is_id = names.is_id(view.titles[i]) or not view.names[i]
        return not is_id or view.side(i) < 0, -view.side(i), view.is_long(i)

    return sorted(found, key=rank)[:MOST_TRIED]


def answer_columns(view: View, task: Places, worker: int | None, marks: Places = ()) -> list[int]:
    """Those that may hold the answers: the task does not fix them, and neither does the worker."""
    if view.chosen:
        return view.chosen
    taken = {
        *task,
        worker,
        *marks,
        *view.keys,
        *view.given("vote_col"),
        *view.given("confidence_col"),
    }
    taken |= {*view.documented([*names.GOLD, *names.SECONDS, *names.WORKER])}
    taken |= {*view.documented(names.TEXT * (view.options.kind != "text"))}
    taken |= {*view.documented(["vote"] * bool(view.documented(names.LABEL)))}
    found = [i for i in view.inner if i not in taken and view.n_values(i)]
    found = [i for i in found if view.options.kind == "text" or not view.holds_objects(i)]
    tests = (
        lambda i: not (view.names[i] and names.is_aside(view.titles[i])),
        lambda i: i not in view.times and not names.is_item_like(view.titles[i]),
        lambda i: view.n_values(i) > 1 and not view.numbers_rows(i),
        lambda i: view.n_repeats(*task) < EVIDENCE or not view.fixes(task, i),
        lambda i: (
            worker is None or view.n_repeats(worker) < EVIDENCE or not view.fixes([worker], i)
        ),
    )
    for test in tests:
        found = list(filter(test, found)) or found
    return found


def named_key(view: View, marks: Places = ()) -> Key | None:
    """Of the workers that the user, the names or the files suggest, the one whose tasks overlap."""
    if view.options.worker_col == NOBODY:
        return None
    taken = {*view.given("task_col"), *view.chosen, *marks}
    free = [i for i in view.real if i not in taken and not view.is_list(i)]
    owner = None if view.options.worker_col else view.owner
    named = view.given("worker_col") or view.documented(names.WORKER, free)
    if not named and (named := [i for i in free if names.names_a_person(view.titles[i])]):
        # A column such as `expert` may be one worker's own, and then has the others' labels.
        own = {*view.first_values(named[0])}
        alike = [i for i in free[:MOST_TRIED] if i in named or own & {*view.first_values(i)}]
        shared = (
            {i for group in view.sharing_groups(alike) for i in group} if len(alike) > 1 else ()
        )
        named = [i for i in named if i not in shared or (view.is_count(i) and view.filled(i) == 1)]
    named = named or view.documented(names.OTHER_WORKERS * (owner is None), free)
    named = view.without_twins(sorted(named, key=lambda i: not names.is_id(view.titles[i])))
    tasks = {i: task for i in named[:MOST_TRIED] if (task := _task_of(view, i, marks))}
    overlapping = [i for i, task in tasks.items() if view.overlap(task, i)]
    if owner is not None and not overlapping and (task := _task_of(view, owner, marks)):
        # A column that is the same in every file's row on a task is about the task.
        differ = not all(view.fixes(task, i) for i in answer_columns(view, task, owner, marks))
        if view.overlap(task, owner) and (differ or not tasks):
            inside = None if marks else _worker_in_files(view, task, owner)
            return inside or _by_file(view, task, owner, marks)
        if not named:
            return key_by_values(view, marks) or Key(task, owner)
    found = overlapping or list(tasks)
    found = [i for i in found if not view.n_repeats(*tasks[i], i)] or found
    if not found:
        return None
    worker = view.the_one("worker", found, view.plan("long"))
    return Key(tasks[worker], worker)


def _worker_in_files(view: View, task: Places, owner: int) -> Key | None:
    """The files may be parts of one dump. Its workers recur in several files, but not on a task."""
    n_later, n_in_file = view.n_repeats(*task), view.n_repeats(*task, owner)
    found = [
        i
        for i in key_columns(view, task)
        if n_later >= EVIDENCE
        and view.n_repeats(*task, i) <= 0.02 * n_later
        and 1.2 * view.n(i) < view.n(i, owner) < NEARLY_ALL * view.n_rows
        and not (view.is_measured(i) or view.is_prose(i) or view.is_called(i, *names.TASK))
        and not (names.is_derived(view.titles[i]) or names.is_label_like(view.titles[i]))
        and {*answer_columns(view, task, i)} - {i}
    ]
    if found and n_in_file >= (1 - NEARLY_ALL) * n_later:  # no worker repeats so many tasks
        return Key(task, view.the_one("worker", view.without_twins(found), view.plan("long")))
    ids = [Key(task, i) for i in found if _is_id(view, i)]
    return _only_key(view, [*ids, Key(task, owner)]) if ids else None


def _by_file(view: View, task: Places, owner: int, marks: Places) -> Key:
    """A file is a worker's, unless the values show that each is a task's. Keys of JSON may be either."""
    # Where a worker has several files, their folder or their name is what they have in common.
    parts = [
        i
        for i in view.paths
        if i not in (*task, owner) and view.n(*task, i) == view.n(*task, owner)
    ]
    owner = parts[0] if len(parts) == 1 and view.n(parts[0]) < view.n(owner) else owner
    by_names, labels = (
        view.side(task[0]) - view.side(owner),
        answer_columns(view, task, owner, marks),
    )
    is_named = view.options.task_col or view.is_called(task[0], "id") or task[0] not in view.real
    if is_named or by_names > 0 or len(task) > 1 or not labels:
        return Key(task, owner)
    label = max(
        labels[:MOST_TRIED], key=lambda i: max(view.agreement(own, i) for own in (task, [owner]))
    )
    side = orientation(
        view.grid([label]), view.key(*task)[:, None], view.key(owner)[:, None], by_names
    )
    if side > 0 or (side == 0 and (task != view.keys or view.n(*task) > MOST_CLASSES)):
        return Key(task, owner)
    return _only_key(view, [Key((owner,), task[0]), *[Key(task, owner)] * (side > -3)])


def _task_of(view: View, worker: int, marks: Places) -> Places:
    """The columns that name a task, given the worker's. Empty if none do."""
    if view.options.task_col:
        return tuple(view.given("task_col"))
    among = [i for i in view.real if i != worker and i not in (*marks, *view.chosen)]
    documented = view.documented(names.TASK, among)
    # A constant names no task, and a question may be asked of many items.
    named = [i for i in documented if view.n_values(i) > 1 or view.n_rows < EVIDENCE]
    if len(named) == 1 and not view.is_called(named[0], QUESTION):
        return (named[0],)
    outer = [i for i in view.structure if not view.is_innermost(i)]
    has_items = any(
        view.side(i) > 0 and view.n(i) < view.n_rows for i in view.inner * bool(view.level)
    )
    if (
        view.is_innermost(worker)
        and outer
        and not (named or has_items)
        and view.overlap(outer, worker)
    ):
        return plainest(view, outer, [worker, *view.inner])
    free = [i for i in key_columns(view, [worker, *marks]) if not view.is_called(i, *names.WORKER)]
    named = sorted(named, key=lambda i: not names.is_id(view.titles[i]))
    likely = [
        *named,
        *view.documented(["id"], among),
        *(i for i in free if view.side(i) > 0 or names.is_id(view.titles[i])),
    ]
    likely = [i for i in dict.fromkeys(likely) if view.n_values(i) > 1]
    others = [*free, *view.paths[:2], *[view.place(ROW)] * (worker == view.owner)]
    bases = [i for i in dict.fromkeys([*likely, *others]) if view.n_values(i) > 1 and i != worker]
    if view.names[min(view.real)] == "" and min(view.real) in bases:  # an index
        bases.sort(key=lambda i: i != min(view.real))

    def strength(task: Places) -> float | None:
        """How well the answers agree within a key. None if it is no key, or nothing speaks for it."""
        is_key = marks or view.n_repeats(*task, worker) <= (1 - NEARLY_ALL) * view.n_rows
        if not is_key or not view.overlap(task, worker):
            return None
        labels = marks[:1] or answer_columns(view, task, worker)[:MOST_TRIED]
        found = [own.kappa for own in (view.agreement(task, i) for i in labels) if own.is_clear]
        is_alone = len(view.real) == len(task) + 1 + (worker in view.real)
        return max(
            found,
            default=0
            if labels
            and (
                task[0] in likely
                or is_alone
                or (task[0] in view.real and view.avoids(task, worker))
            )
            else None,
        )

    keys: dict[Places, float] = {(i,): own for i in bases if (own := strength((i,))) is not None}
    if len(keys) > 1 or len({*view.sizes(worker)}) > 1:  # rows line up only in files of one length
        keys.pop((view.place(ROW),), None)
    if not keys:
        longer = (completed(view, (i,), worker) for i in bases[:4])
        keys = {task: own for task in longer if (own := strength(task)) is not None}
    if not keys:
        likely.sort(key=lambda i: not view.overlap([i], worker))
        texts = [i for i in free if view.is_prose(i)]
        rows = [view.place(ROW)] * (worker == view.owner)
        return tuple([*likely, *documented, *view.documented(["id"], among), *texts, *rows][:1])
    keys = {task: own for task, own in keys.items() if task[0] in likely and own} or keys
    keys = {task: own for task, own in keys.items() if not _is_coarse(view, task, worker, keys)}
    task = next(task for task, own in keys.items() if own >= _RIVAL * max(keys.values()))
    if not keys[task] and (rivals := [i for i in named if not view.fixes(task, i)]):
        view.the_one("task", [task[0], *rivals], view.plan("long", worker_col=worker))
    return tuple(sorted(task, key=lambda i: (view.is_called(i, QUESTION), i)))


def _is_coarse(view: View, task: Places, worker: int, others: Iterable[Places]) -> bool:
    """Whether it only groups the tasks of another key, as their length or their document may."""
    finer = (own for own in others if view.n(*task) < view.n(*own) == view.n(*own, *task))
    return any(2 * view.overlap(own, worker) > view.overlap(task, worker) for own in finer)


def completed(view: View, task: Places, worker: int) -> Places:
    """With the columns that tell a worker's rows on a task apart, if they do so alike for all workers."""
    n_repeats = view.n_repeats(*task, worker)
    if n_repeats < max(2, 0.02 * view.n_rows) or view.options.repeats:
        return task
    repeated = view.sizes(*task, worker)[view.key(*task, worker)] > 1
    labels = view.chosen or view.documented(names.LABEL)[:1]
    others = [
        i
        for i in key_columns(view, [*task, worker])
        if not (labels and view.are_twins(labels[0], i))
    ]

    def met(*columns: int) -> float:
        """The share of those rows that meet another worker's."""
        n_rows, n_own = (view.sizes(*own)[view.key(*own)] for own in (columns, (*columns, worker)))
        return (n_rows > n_own)[repeated].mean()

    whole = task
    for _ in range(3):
        left = {i: view.n_repeats(*whole, i, worker) for i in others}
        better = [i for i in others if left[i] < 0.7 * view.n_repeats(*whole, worker)]
        better = [
            i
            for i in better
            if met(*whole, i) >= NEARLY_ALL * met(*task) > 0 or _is_even(view, (*whole, i))
        ]
        if not better:
            break
        whole = (*whole, min(better, key=lambda i: (left[i], view.n(*whole, i))))
        if view.n_repeats(*whole, worker) <= (1 - NEARLY_ALL) * n_repeats:
            rest = answer_columns(view, whole, worker)
            return whole if labels or any(view.agreement(whole, i).is_clear for i in rest) else task
    return task


def hidden_key(view: View, task: Places, worker: int, label: int) -> Places:
    """A column that cuts every task's rows into equal parts, as no answer does."""
    for i in key_columns(view, [*task, worker, label]):
        is_finer = view.n(*task, i) >= max(1.5 * view.n(*task), 2 * EVIDENCE)
        if is_finer and not view.fixes([worker], i) and _is_even(view, (*task, i)):
            return (i,)
    return ()


def _is_even(view: View, columns: Places) -> bool:
    """Whether nearly all groups of rows have one size, of two or more."""
    n_groups = np.bincount(view.sizes(*columns))
    return bool(n_groups.argmax() > 1 and n_groups.max() >= NEARLY_ALL * n_groups.sum())


def keys_by_values(view: View, labels: Sequence[int] = (), marks: Places = ()) -> Iterator[Places]:
    """Two columns that are a key together, and within one of which another column agrees."""
    fixed = tuple(view.given("task_col"))
    free = [i for i in key_columns(view, [*marks, *fixed]) if not view.is_measured(i)] + view.paths[
        :2
    ]
    free = view.without_twins([i for i in free if 1 < view.n_values(i) < view.n_rows])
    pairs = [(fixed, i) for i in free] if fixed else [((i,), j) for i, j in combinations(free, 2)]
    for one, other in pairs:
        answers = marks[:1] or labels or answer_columns(view, one, other)
        answers = [i for i in answers[:MOST_TRIED] if i not in (*one, other)]
        if not answers:
            continue
        if marks:
            # Each of the two occurs with many of the other, and only ids are that on a mark's row.
            is_key = min(view.overlap(one, other), view.overlap([other], one[0])) > 0
            is_key = is_key and all(_is_id(view, i) for i in (*one, other) if i not in fixed)
        elif len(view.real) == 3 and view.n_values(answers[0]) <= min(view.n(*one), view.n(other)):
            is_key = view.n(*one, other) > NEARLY_ALL * view.n(*one, other, answers[0])
        else:
            is_key = view.avoids(one, other)
        groups = [one] if fixed else [one, (other,)]
        if is_key and any(not view.agreement(own, i).is_absent for own in groups for i in answers):
            yield one[-1], other


def _is_id(view: View, index: int) -> bool:
    title = view.titles[index]
    return not names.is_label_like(title) and (
        names.is_id(title) or view.cells(index).numbers is None
    )


def key_by_values(view: View, marks: Places = ()) -> Key | None:
    if view.options.worker_col:
        return None
    fixed, found = tuple(view.given("task_col")), {}
    pairs = list(keys_by_values(view, (), marks))
    for one, other in pairs:
        beside = {
            i: [(j,) for own in pairs if i in own for j in own if j != i] for i in (one, other)
        }
        if _is_coarse(view, (one,), other, beside[other]) or _is_coarse(
            view, (other,), one, beside[one]
        ):
            continue
        answers = marks[:1] or answer_columns(view, fixed or (one,), other)
        kappas = {
            i: max(view.agreement(own, i).kappa for own in (fixed or [one], [other]))
            for i in answers
        }
        label = max(kappas, key=kappas.__getitem__)
        codes = view.key(one)[:, None], view.key(other)[:, None]
        side = (
            1
            if fixed
            else orientation(view.grid([label]), *codes, view.side(one) - view.side(other))
        )
        if not side and _is_tiny(view):  # too few rows for any sign, and easy to check by eye
            side = 1 if view.agreement([one], label) >= view.agreement([other], label) else -1
        for task, worker in [(one, other)] * (side >= 0) + [(other, one)] * (side <= 0):
            found[Key(fixed or (task,), worker)] = kappas[label]
    keys = [key for key, kappa in found.items() if kappa >= _RIVAL * max(found.values())] or list(
        found
    )
    keys = [key for key in keys if view.side(key.worker or 0) < 0] or keys
    keys = [key for key in keys if not view.n_repeats(*key.task, key.worker or 0)] or keys
    return _only_key(view, keys) if keys else None


def _is_tiny(view: View) -> bool:
    return len(view.real) == 3 and view.n_rows < 3 * EVIDENCE and not view.keys and not view.paths


def _only_key(view: View, keys: list[Key]) -> Key:
    if len(keys) == 1:
        return keys[0]
    readings = {
        f"{view.listed(*task)} is the task and {view.listed(worker or 0)} the worker": view.plan(
            "long", task_col=task, worker_col=worker
        )
        for task, worker in keys
    }
    raise view.doubt(
        "the values do not show which column is the task and which the worker", readings
    )


def orientation(grid: Grid, one: Array, other: Array, by_names: int) -> int:
    """Positive if `one` codes the tasks and `other` the workers, negative for the reverse, 0 in doubt.

    A task's answers agree more than a worker's, tasks get more even numbers of answers than workers
    give, and there are more tasks than workers. No sign is safe alone.
    """
    filled = grid.codes != BLANK
    if not filled.any():
        return by_names
    sizes = [np.bincount(np.broadcast_to(own, filled.shape)[filled]) for own in (one, other)]
    sizes = [own[own > 0] for own in sizes]
    ours, theirs = grid.agreement(one), grid.agreement(other)
    low, high = sorted([ours, theirs])
    lead = (1 if high is ours else -1) * (high.z > 2 and high.kappa > low.kappa + _NONE)
    # Workers with habits agree with themselves too, so only a side without agreement is telling.
    by_agreement = 2 * lead * (low.kappa < _NONE and high.kappa > 3 * low.kappa)
    unevenness = sizes[1].std() / sizes[1].mean() - sizes[0].std() / sizes[0].mean()
    by_evenness = np.sign(unevenness) * (abs(unevenness) > 0.1)
    by_count = (len(sizes[0]) > 1.5 * len(sizes[1])) - (len(sizes[1]) > 1.5 * len(sizes[0]))
    total = int(by_agreement + by_evenness + by_count)
    if by_names:
        return by_names if np.sign(by_names) * total > -3 else 0
    is_backed = total * by_agreement > 0 or (total * lead > 0 and by_evenness == lead)
    return total if is_backed or (abs(total) > 1 and not by_agreement) else 0


def key_without_workers(view: View, marks: Places = ()) -> Key | None:
    """Rows that repeat a task, and its labels too, are by several workers."""
    given = view.options
    items = [i for i in key_columns(view, marks) if view.side(i) > 0 or view.is_called(i, "id")]
    task = tuple(view.given("task_col") or items[:1])
    if not given.task_col and (
        outer := [i for i in view.structure if view.level and not view.is_innermost(i)]
    ):
        task = plainest(view, outer, view.inner)
    if given.worker_col or not task or marks:
        return Key(task, None) if task and given.worker_col == NOBODY else None
    is_named = view.chosen or given.question or given.answer_cols or given.multi_label
    labels = [
        i
        for i in answer_columns(view, task, None)
        if is_named
        or names.is_label_like(view.titles[i])
        or (not view.level and view.agreement(task, i).is_clear)
    ]
    # A column that differs within a task, but agrees with nothing, may name the workers.
    others = [
        i for i in key_columns(view, [*task, *labels]) if 1 < view.n_values(i) < view.n_rows / 2
    ]
    if not is_named and any(not view.fixes(task, i) and not view.is_tick(i) for i in others):
        return None
    repeats = view.n_repeats(*task) > 0.3 * view.n_rows and any(
        view.n_repeats(*task, i) for i in labels
    )
    return Key(task, None) if repeats else None


def task_of_rows(view: View, answers: Sequence[int]) -> Places:
    """For a table with a row per task: the columns that name a row."""
    if view.options.task_col:
        return tuple(view.given("task_col"))
    free = [i for i in view.real if i not in answers and not view.is_list(i)]
    named = view.documented(names.TASK, free) or view.documented(["id"], free)
    if named and EVIDENCE * view.n_values(named[0]) < view.n_rows:  # it names a corpus or a job
        named += view.documented(["id"], free)
    named.sort(key=lambda i: (-view.n_values(i), not names.is_id(view.titles[i])))
    found = plainest(view, view.structure, answers)
    if not named or view.filled(named[0]) < 1 or view.n_values(named[0]) < min(view.n_rows, 2):
        return found
    return found if named[0] in found else (named[0],)


def plainest(view: View, places: Sequence[int], answers: Sequence[int]) -> Places:
    """The plainest columns that tell the same rows apart as `places` do."""
    keys = [i for i in places if i in view.keys]
    free = [i for i in key_columns(view, [*answers, *keys]) if view.fixes(places, i)]
    ids = sorted(i for i in free if view.is_called(i, *names.TASK) or names.is_id(view.titles[i]))
    first = [
        i for i in free if i == min(view.real) and not view.is_measured(i) and view.side(i) >= 0
    ]
    singles = [
        *view.documented(names.TASK, ids),
        *ids,
        *first,
        *(i for i in free if view.side(i) > 0),
    ]
    singles += [i for i in free if view.cells(i).numbers is None and not view.is_long(i)]
    choices = [keys, *([i] for i in ids), *([i, *keys] for i in ids), *([i] for i in singles)]
    for own in (*choices, *combinations(ids, 2)):
        if own and view.n(*own) == view.n(*places) == view.n(*own, *places):
            return tuple(own)
    return tuple(places or [view.place(ROW)])

"""Spammers and attackers added to real answers."""

from __future__ import annotations

from typing import Annotated, Any, Literal

import numpy as np

from .._base.errors import InputError
from .._base.lazy import pa, pc
from .._base.params import Seed, Share, Within, check
from .._base.strings import as_text
from .._kinds.classes.inference.votes import vote_counts
from .._read.arrays import Answers
from .._read.read import read
from .._read.side import Keyed
from .._read.tables import load_table
from ._crowds import Simulation, distinct_workers, names, noisy_labels

_MOST_LEVELS = 20  # a column of numbers with more distinct values is continuous


def add_spammers(
    answers: Any,
    share: Annotated[float, Within(0, 0.99)],
    kind: Literal["constant", "random", "colluding"] = "constant",
    *,
    truth: Any = None,
    seed: Seed = 0,
) -> Answers:
    """Add workers who answer every task with one label, until they are `share` of all workers.

    This is the protocol of the ML-JMF paper. A "constant" spammer draws their label once, and a
    "random" one for each task. "colluding" ones all give the same label to a task, which is not its
    label in `truth` (a dict by task) or else not its most frequent one.

    Their ids are `spammer0`, `spammer1` and so on, after the others.
    """
    check(add_spammers, {"share": share, "kind": kind, "seed": seed})
    answers = read(answers)
    random = np.random.default_rng(seed)
    n_added = round(answers.n_workers * share / (1 - share))
    n_tasks = answers.n_tasks
    label = random.integers(answers.n_classes, size=(n_added, 1 if kind == "constant" else n_tasks))
    if kind == "colluding":
        right = answers._for_all_tasks(vote_counts(answers._crowd).argmax(axis=1), 0)
        code = {name: i for i, name in enumerate(answers.classes)}
        right = [
            code.get((truth or {}).get(t), r)
            for t, r in zip(answers.task_ids.to_pylist(), right, strict=True)
        ]
        label = noisy_labels(random, np.array(right), np.zeros(n_tasks), answers.n_classes)
    worker, task = np.divmod(np.arange(n_added * n_tasks), n_tasks)
    return with_workers(
        answers, "spammer", task, worker, np.broadcast_to(label, (n_added, n_tasks)).ravel()
    )


def with_workers(answers: Answers, prefix: str, task: Any, worker: Any, label: Any) -> Answers:
    """`answers` plus one-label answers by new workers, all given as codes."""
    real = answers.to_arrow()
    while pc.any(pc.starts_with(as_text(answers.worker_ids), prefix)).as_py():
        prefix += "_"
    added = {
        "task": answers.task_ids.take(task),
        "worker": as_text(names(prefix, worker.max(initial=0) + 1)).take(worker),
        "label": answers._class_ids.take(label),
        "vote": pa.array(np.ones(len(task), np.int8)),
    }
    real = real.set_column(1, "worker", as_text(real["worker"]))
    columns = {
        name: pa.chunked_array([*real[name].chunks, added[name]]) for name in real.column_names
    }
    return Answers.from_arrays(**columns, unticked=answers.unticked, classes=answers._class_ids)


# Profile injection: made-up attackers among real authors.


def inject_profiles(
    answers: Any,
    share: Share = 0.1,
    attack: Literal["random", "average", "love-hate"] = "average",
    *,
    worker_features: Any = None,
    copy_features: bool = False,
    seed: Seed = 0,
) -> Simulation:
    """Attack answers that are all true, one per task, as the matching network's paper does.

    A `share` of the tasks are targets. Each gets two new workers who give it a wrong label. These also
    answer other tasks at random, up to the real workers' mean number of answers, and are right on
    them by chance ("random"), half the time ("average") or always ("love-hate").

    A new worker's features are the mean of each continuous column and a uniform draw among the values
    of each other one. Those give attackers away; with `copy_features` each copies a real worker's.
    """
    check(
        inject_profiles,
        {"share": share, "attack": attack, "copy_features": copy_features, "seed": seed},
    )
    answers = read(answers)
    n, k, truth = answers.n_tasks, answers.n_classes, answers._crowd.label
    if answers.multi_label or k < 2 or not answers.n_answers == answers._crowd.n_tasks == n:
        raise InputError(
            "profile injection needs one single-label answer per task, and two classes"
        )
    random = np.random.default_rng(seed)
    target = np.repeat(random.choice(n, round(share * n), replace=False), 2)
    n_fillers = round(n / answers.n_workers) - 1
    fillers = distinct_workers(random, len(target), n - 1, n_fillers).reshape(
        len(target), n_fillers
    )
    task = np.column_stack([target, fillers + (fillers >= target[:, None])]).astype(int)
    on_fillers = {"random": 1 / k, "average": 0.5, "love-hate": 1.0}[attack]
    p_right = np.tile([0.0, *[on_fillers] * n_fillers], len(target))
    label = noisy_labels(random, truth[task.ravel()], p_right, k)
    attacked = with_workers(
        answers, "attacker", task.ravel(), np.arange(task.size) // (n_fillers + 1), label
    )

    real = np.arange(attacked.n_workers) < answers.n_workers
    accuracy = np.where(real, 1, on_fillers * n_fillers / (n_fillers + 1))
    if worker_features is not None:
        table = Keyed(load_table(worker_features, "worker features"), "worker")
        worker_features = _features(
            table, attacked.worker_ids[answers.n_workers :], copy_features, random
        )
    return Simulation(
        attacked,
        answers.to_arrow().select(["task", "label"]),
        pa.table(
            {
                "worker": attacked.worker_ids,
                "kind": np.where(real, "honest", "attacker").tolist(),
                "accuracy": accuracy,
            }
        ),
        worker_features=worker_features,
    )


def _features(table: Keyed, new_ids: pa.Array, copy: bool, random: np.random.Generator) -> pa.Table:
    columns = {"worker": pa.concat_arrays([as_text(table.ids), as_text(new_ids)])}
    model = random.integers(len(table.ids), size=len(new_ids))
    for index in table.others:
        real = table.column(index).combine_chunks()
        numbers = table.numbers(index)
        levels = real.unique()
        if copy:
            new = real.take(model)
        elif numbers is not None and len(levels) > _MOST_LEVELS:
            real = pa.array(numbers, from_pandas=True)
            new = pa.array(np.full(len(new_ids), np.nanmean(numbers)))
        else:
            new = levels.take(random.integers(len(levels), size=len(new_ids)))
        columns[table.table.names[index]] = pa.concat_arrays([real, new])
    return pa.table(columns)

"""How much another answer would help a task, why it is in doubt, and how far more would lower the error.

A forecast plays the queue forward. An answer is taken as a signal x = d * [class is true] + N(0, 1) for
each class, which adds d * x to the log probabilities. The strength d is that at which the answers
already there would leave as much doubt as they did. So it allows for the workers' skill, and for
whatever tempered the confidences.
"""

from __future__ import annotations

import numpy as np

from ..._base.errors import counted, shown
from ..._base.lazy import special
from ..._base.memory import require_memory
from ..._base.types import Array, Floats, Mask
from ..._data.answers import Answers, AnyAnswers
from ..._data.findings import few_answers, is_open
from .inference.rows import Table, class_mass, plain_runs
from .inference.votes import confidence_of
from .tables import even_chance, labels_table

_ACCURACY = 0.75  # of the next answer, as a share of the way from chance to perfect
_FLOOR = 0.2  # a task with n answers spreads _FLOOR**n of its probability evenly
_CELLS = 100_000  # draws times classes, which bounds the time
_MOST_RUNS, _MOST_ROUNDS = 40, 30
_STRONGEST = 6.0


def priority(proba: Floats, n_answers: Array, multi_label: bool) -> Floats:
    """How far one more answer is expected to lower the Brier score, over the answers already there.

    The division stops tasks that are simply ambiguous from taking the whole budget.
    """
    k = 2 if multi_label else max(proba.shape[1], 2)
    doubt = _FLOOR ** np.minimum(n_answers, 20)[:, None]
    p = (1 - doubt) * proba + doubt / k
    wrong = (1 - _ACCURACY) / k
    right = wrong + _ACCURACY

    def after(p: Floats, squares: Floats) -> Floats:
        return (wrong**2 * squares + (right**2 - wrong**2) * p**2) / (wrong + _ACCURACY * p)

    if multi_label:
        squares = p**2 + (1 - p) ** 2
        gain = (after(p, squares) + after(1 - p, squares) - squares).sum(axis=1)
    else:
        squares = (p**2).sum(axis=1, keepdims=True)
        gain = after(p, squares).sum(axis=1) - squares[:, 0] if proba.shape[1] > 1 else doubt[:, 0]
    return np.round(gain / np.maximum(n_answers, 0.5), 12)


def priorities(answers: Answers, posterior: Table) -> Floats:
    """`priority` for every task, unanswered ones too."""
    sizes, multi = answers._crowd.task_sizes, answers.multi_label
    runs = [priority(rows, sizes[span], multi) for span, rows in plain_runs(posterior)]
    even = np.full((1, answers.n_classes), even_chance(answers))
    unanswered = priority(even, np.zeros(1, np.int64), multi)[0]
    if (guessed := answers._guessed) is not None:  # the content stands for a first answer
        unanswered = priority(guessed, np.ones(len(guessed), np.int64), multi)
    return answers._for_all_tasks(np.concatenate(runs), unanswered)


def doubts(answers: Answers, posterior: Table) -> list[str]:
    names, reasons = [shown(name) for name in answers.classes], []
    labels = labels_table(answers, posterior, None)
    width = min(answers.n_classes, 2)
    closest, chances = np.empty((len(posterior), width), int), np.empty((len(posterior), width))
    for span, rows in plain_runs(posterior):
        distance = np.abs(rows - 0.5) if answers.multi_label else -rows
        closest[span] = np.argsort(distance, kind="stable")[:, :2]
        chances[span] = np.take_along_axis(rows, closest[span], 1)
    closest, chances = (answers._for_all_tasks(x, 0) for x in (closest, chances))
    columns = (labels[name].to_pylist() for name in ("n_answers", "tie", "differs_from_vote"))
    for p, top, n, tie, differs in zip(chances, closest, *columns, strict=True):
        if n <= 1:
            reason = few_answers(n)
        elif answers.multi_label and abs(p[0] - 0.5) < 0.4:
            reason = f"{'a tie on' if tie else 'unsure of'} {names[top[0]]} ({p[0]:.0%})"
        elif not answers.multi_label and p[0] < 0.9:
            first, second = (f"{names[j]} ({own:.0%})" for j, own in zip(top, p, strict=True))
            reason = f"{'a tie' if tie else 'unsure'} between {first} and {second}"
        else:
            reason = f"likely right, on {counted(n, 'answer')}"
        reasons.append(f"{reason}; differs from the vote" if differs else reason)
    return reasons


def forecast(
    answers: AnyAnswers, posterior: Floats, budgets: list[int], safe: float
) -> list[tuple[int, float]]:
    """For each budget: (the answers that the queue would buy, the error rate after them)."""
    parts = answers._total(_candidates, posterior, max(budgets), safe)
    proba, sizes, sample = (np.concatenate([part[i] for part in parts]) for i in range(3))
    classes, errors, answered_errors = (np.sum([p[i] for p in parts], axis=0) for i in range(3, 6))
    multi = answers.multi_label
    if not len(proba) or not len(sample) or answers.n_classes < 2 - multi:
        return [(0, errors / answers.n_tasks)] * len(budgets)
    n_free, proba = (
        sum(part[6] for part in parts),
        proba.round(10),
    )  # the order of a sum must not change the draws
    prior = _choices(
        ((classes + 0.5) / (n_free + 0.5 * (2 if multi else len(classes))))[None], multi
    )[0]
    strength = _strength(prior, sample, answered_errors / n_free)
    order = np.argsort(-priority(proba, sizes, multi), kind="stable")
    outcomes = []
    for budget in budgets:
        top = order[:budget]
        rng = np.random.default_rng(0)
        n_runs = int(np.clip(_CELLS // max(proba[top].size, 1), 1, _MOST_RUNS))
        runs = [
            _play(_choices(proba[top], multi), sizes[top], budget, strength, safe, rng)
            for _ in range(n_runs)
        ]
        bought, fall = np.mean(runs, axis=0)
        outcomes.append((round(bought), (errors - max(fall, 0)) / answers.n_tasks))
    return outcomes


def _choices(proba: Floats, multi_label: bool) -> Floats:
    """(n_tasks, questions, classes): a task is one question, or one of no or yes for each label."""
    return np.stack([1 - proba, proba], axis=2) if multi_label else proba[:, None]


def _sureness(choices: Floats) -> Floats:
    return choices.max(axis=2).prod(axis=1)


def _candidates(answers: Answers, posterior: Table, budget: int, safe: float) -> list[tuple]:  # type: ignore[type-arg]
    """The head of the queue, and sums over the tasks without gold."""
    crowd, most, even = (
        answers._crowd,
        confidence_of(posterior, answers.multi_label),
        even_chance(answers),
    )
    sizes, free = answers._for_all_tasks(crowd.task_sizes, 0), ~crowd.has_gold
    n_unanswered = answers.n_tasks - crowd.n_tasks
    guessed = (
        np.broadcast_to(even, (n_unanswered, crowd.n_classes))
        if answers._guessed is None
        else answers._guessed
    )
    confidence = answers._for_all_tasks(
        most,
        confidence_of(
            guessed[: 1 if answers._guessed is None else None] * 1.0, answers.multi_label
        ),
    )
    tasks = np.flatnonzero(is_open(confidence, sizes, safe) & answers._for_all_tasks(free, True))
    top = tasks[np.argsort(-priorities(answers, posterior)[tasks], kind="stable")[:budget]]
    require_memory(
        8 * len(top) * crowd.n_classes,
        f"a forecast for {len(top):,} tasks in {crowd.n_classes:,} classes",
        "give a smaller budget",
    )
    proba, order = np.full((len(top), crowd.n_classes), even), np.argsort(top)
    answered = order[sizes[top[order]] > 0]
    proba[answered] = posterior[(np.cumsum(sizes > 0) - 1)[top[answered]]]
    proba[sizes[top] == 0] = guessed[(np.cumsum(sizes == 0) - 1)[top[sizes[top] == 0]]]
    sample = np.sort(crowd.task_sizes[free])[:: 1 + int(free.sum()) // 2000]
    classes = class_mass(posterior, free)
    return [
        (proba, sizes[top], sample, classes, (1 - confidence).sum(), (1 - most) @ free, free.sum())
    ]


def _strength(prior: Floats, sizes: Array, error: float) -> float:
    """`prior` is (questions, classes)."""
    rng, n = np.random.default_rng(0), max(_CELLS // 2 // prior.size, 200)
    truth = _drawn(np.broadcast_to(prior, (n, *prior.shape)), rng)
    noise, root = rng.standard_normal(truth.shape), np.sqrt(rng.choice(sizes, (n, 1, 1)))
    low, high = 0.0, _STRONGEST
    for _ in range(12):
        middle = (low + high) / 2
        after = special.softmax(np.log(prior) + middle * root * (middle * root * truth + noise), 2)
        low, high = (middle, high) if 1 - _sureness(after).mean() > error else (low, middle)
    return low


def _drawn(choices: Floats, rng: np.random.Generator) -> Mask:
    """A true class for each question."""
    below = choices.cumsum(axis=2) < rng.random((*choices.shape[:2], 1))
    return below.sum(axis=2, keepdims=True) == np.arange(choices.shape[2])


def _play(
    choices: Floats,
    sizes: Array,
    budget: int,
    strength: float,
    safe: float,
    rng: np.random.Generator,
) -> tuple[int, float]:
    """(answers bought, the fall in expected errors). A round buys one answer for each queued task."""
    after, sizes, left, truth = choices.copy(), sizes.copy(), budget, _drawn(choices, rng)
    for _ in range(_MOST_ROUNDS):
        tasks = np.flatnonzero(is_open(_sureness(after), sizes, safe))
        if not left or not len(tasks):
            break
        if len(tasks) > left:
            multi = choices.shape[1] > 1
            rows = after[tasks, :, 1] if multi else after[tasks, 0]
            tasks = tasks[np.argsort(-priority(rows, sizes[tasks], multi))[:left]]
        signal = rng.standard_normal(after[tasks].shape) + strength * truth[tasks]
        after[tasks] = special.softmax(np.log(after[tasks] + 1e-12) + strength * signal, 2)
        sizes[tasks] += 1
        left -= len(tasks)
    return budget - left, _sureness(after).sum() - _sureness(choices).sum()

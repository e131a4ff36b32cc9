"""Figures for the whole job, with intervals, from the answers and a random sample of gold.

Prediction-powered inference (Angelopoulos, Duchi and Zrnic 2023). With Y the truth of the n gold tasks,
and F a prediction that never saw its own task's gold:

    slope = cov(Y, F) / var(F), clipped to [0, 2]
    estimate = slope * mean of F over all tasks + mean of (Y - slope * F) over the gold

The target is always the figure of this job's N tasks, so an interval closes as the gold nears all of
them. For a share,

    variance = (1 - n / N) (var(Y - slope * F) + 1 / n) / n

where the 1 / n keeps a sample without a mistake from giving an interval without a width. For a mean,
see `_mean_variance`. That variance is at least what one mistake in the sample would give, and such a
mistake lowers the slope. Its size comes from the answers' disagreement on the other tasks.
"""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from .._base.errors import InputError, counted, shown, unknown
from .._base.lazy import pa, special
from .._base.strings import as_text
from .._base.types import Array, Codes, Floats
from .._core.chunks import PerTask
from .._data.abilities import Estimable, HasClasses, able
from .._data.answers import Answers, AnyAnswers
from .._data.columns import BLANK, positions
from .._read.known import id_codes, load_task_table, plain_codes, task_column, with_task_ids
from .verdict import exact_interval

# Fewer gold tasks cannot fit the slope, and stand alone. One number says more than one class.
_LEAST_FOR_SHARES, _LEAST_FOR_MEAN = 20, 10
_MOST_GROUPS = 1000
NO_GOLD = (
    "an estimate needs gold: the true labels of a random sample of the tasks. Draw one with"
    " `crowdfuse estimate FILE --draw 100 -o gold.csv`, fill in its labels, and give it as --gold"
)


class Estimates(NamedTuple):
    table: pa.Table
    notes: list[str]


class Groups(NamedTuple):
    """tasks[i] is in the group names[code[i]]. The last name is null, for all other tasks."""

    tasks: pa.Array
    code: Codes
    names: list[str | None]


def groups_of(source: Any, column: str, answers: AnyAnswers) -> Groups:
    """A task may have several rows, as it has in a table of answers."""
    table = load_task_table(source, "tasks")
    if column not in table.names:
        raise unknown(f"column of {table.origin.name}:", column, table.names)
    task = id_codes(own := with_task_ids(table, answers), task_column(own))
    group = plain_codes(table, table.trimmed(table.names.index(column)), column)
    if (n := len(group.values)) > _MOST_GROUPS:
        raise table.origin.error(
            f"column {column!r} has {n:,} values, and at most {_MOST_GROUPS:,} groups are allowed"
        )
    code, filled = np.full(len(task.values), n, np.int32), group.codes != BLANK
    code[task.codes[filled]] = group.codes[filled]
    if (differs := filled & (code[task.codes] != group.codes)).any():
        row = int(differs.argmax())
        name = shown(task.values[task.codes[row]].as_py())
        raise table.origin.error(f"task {name} has several values of {column!r}", row)
    return Groups(task.values, code, [*as_text(group.values).to_pylist(), None])


def require_estimable(answers: AnyAnswers) -> Estimable:
    return able(answers._kind, Estimable, "an estimate")


def drawn(answers: AnyAnswers, n: int, seed: int) -> pa.Table:
    """Answered tasks without gold, at random and in random order, with a blank label.

    The column `sample` vouches for the draw when the file comes back as gold.
    """
    tasks = pa.concat_arrays(answers._total(_without_gold))
    if n > len(tasks):
        raise InputError(
            f"cannot draw {n:,} from {counted(len(tasks), 'answered task')} without gold"
        )
    tasks = tasks.take(np.random.default_rng(seed).choice(len(tasks), n, replace=False))
    return pa.table({"task": tasks, "label": pa.nulls(n, pa.string()), "sample": ["random"] * n})


def _without_gold(answers: Answers) -> list[pa.Array]:
    return [answers._answered_ids.filter(~answers._crowd.has_gold)]


def estimates(
    answers: AnyAnswers,
    posterior: PerTask,
    loo_posterior: Floats | None,
    level: float,
    groups: Groups | None = None,
) -> Estimates:
    """`loo_posterior` replaces the posterior's rows of gold tasks. Without it, the posterior saw no gold."""
    kind, names = require_estimable(answers), groups.names if groups else [None]
    posterior, stakes = kind.steadied(answers._crowd, posterior)
    sizes, sums, at_stake, *pieces = answers._total(_sums, posterior, stakes, groups)
    own, truth, group = (rows[0] if len(rows) == 1 else np.concatenate(rows) for rows in pieces)
    predicted = kind.predicted(own if loo_posterior is None else loo_posterior)
    np.add.at(sums, group, predicted)
    if groups and not sizes[:-1].any():
        raise InputError("the column for --by has a value for none of the answered tasks")
    right, shares = kind.is_right(predicted, truth), isinstance(kind, HasClasses)
    labels = as_text(answers._class_ids).to_pylist() if shares else [None]
    rows: list[tuple[Any, ...]] = []
    worth, n_thin, least = 0.0, 0, _LEAST_FOR_SHARES if shares else _LEAST_FOR_MEAN
    for g in np.flatnonzero(sizes):
        y, f = (truth[group == g], predicted[group == g]) if groups else (truth, predicted)
        if len(y) == sizes[g]:
            figures = [(mean, mean, mean) for mean in y.mean(axis=0).tolist()]
        elif len(y) < least:
            figures = [_gold_alone(column, sizes[g], level, shares) for column in y.T]
            n_thin += 1
        else:
            # The size of a mistake, where each task is as likely to hold it as it has at stake.
            mistake = (at_stake[1, g] / (at_stake[0, g] or 1)) ** 0.5
            figures, gain = _powered(y, f, sums[g] / sizes[g], mistake, sizes[g], level, shares)
            worth += min(len(y) * gain, sizes[g]) - len(y)
        rows += [(kind.quantity, a, *b, names[g]) for a, b in zip(labels, figures, strict=True)]
        if right is not None:
            hits = right[group == g]
            accuracy = hits.mean() if len(y) else np.nan
            ends = exact_interval(int(hits.sum()), len(y), level)
            rows.append(("accuracy", None, accuracy, *ends, names[g]))

    gold = counted(len(truth), "gold task")
    tasks = counted(int(sizes.sum()), "task")
    notes = [f"{100 * level:g}% intervals for this job's {tasks}, and not for new ones like them"]
    if n_thin < np.count_nonzero(sizes):
        notes.append(f"beside the {gold}, the answers were worth about {max(worth, 0):,.0f} more")
    if n_thin:
        where = f" in {counted(n_thin, 'group')}" if groups else ""
        notes.append(f"with under {least} gold tasks{where}, the gold alone was used")
    if groups and sizes[-1]:
        notes.append(f"the blank group is the {counted(int(sizes[-1]), 'task')} without a value")
    if n_unanswered := answers.n_tasks - int(sizes.sum()):
        notes.append(f"the figures leave out {counted(n_unanswered, 'unanswered task')}")
    if loo_posterior is None and right is not None:
        notes.append("the accuracy is that of the method when it is fitted without the gold")
    text, number = pa.string(), pa.float64()
    columns = {"quantity": text, "label": text, "estimate": number, "low": number, "high": number}
    columns |= {"group": text} if groups else {}
    arrays = [
        pa.array([row[i] for row in rows], type_, from_pandas=True)
        for i, type_ in enumerate(columns.values())
    ]
    metadata = {"worth": f"{max(worth, 0):.0f}", "notes": "\n".join(notes)}
    return Estimates(pa.table(arrays, list(columns), metadata=metadata), notes)


def _sums(
    answers: Answers, posterior: Floats, stakes: Floats | None, groups: Groups | None
) -> tuple[Any, ...]:
    """By group: tasks, and outside the gold the sums of F, the stakes and their squares.

    By gold task: posterior, truth and group.
    """
    crowd, kind = answers._crowd, require_estimable(answers)
    group, n = np.zeros(crowd.n_tasks, np.int32), 1
    if groups:
        n = len(groups.names)
        group = np.append(groups.code, n - 1)[positions(answers._answered_ids, groups.tasks)]
    gold = crowd.has_gold
    sums = kind.predicted_sums(posterior, group, ~gold, n)
    truth = kind.gold_values(crowd) if gold.any() else sums[:0]
    stakes = ~gold * (0.0 if stakes is None else stakes)
    at_stake = np.array([np.bincount(group, weights, n) for weights in (stakes, stakes**2)])
    return (
        np.bincount(group, minlength=n),
        sums,
        at_stake,
        [posterior[gold]],
        [truth],
        [group[gold]],
    )


def _powered(
    y: Floats, f: Floats, mean: Floats, mistake: float, size: int, level: float, shares: bool
) -> tuple[Any, float]:
    """(estimate, low and high for each column; the gold's own variance over the estimate's)"""
    n, spread = len(y), f.var(axis=0)
    covariance = ((y - y.mean(axis=0)) * (f - f.mean(axis=0))).mean(axis=0)
    varies = spread > 1e-20 * mean**2
    slope = np.divide(covariance, spread + mistake**2 / n, np.zeros_like(spread), where=varies)
    slope = slope.clip(0, 2)
    rest = y - slope * f
    value, unknown_share = slope * mean + rest.mean(axis=0), 1 - n / size
    if shares:
        # The gold's own tasks are known, and the others can only be all in a class or all out of it.
        lowest = y.sum(axis=0) / size
        ends = lowest, lowest + unknown_share
        variance, freedom = unknown_share * (rest.var(axis=0, ddof=2) + 1 / n) / n, n - 2.0
    else:
        ends = -np.inf, np.inf
        variance, freedom = _mean_variance(rest[:, 0], (f * varies)[:, 0], mean[0], size)
        variance = np.maximum(variance, unknown_share * (slope[0] * mistake / n) ** 2)
    value, reach = value.clip(*ends), special.stdtrit(freedom, (1 + level) / 2) * np.sqrt(variance)
    figures = np.array([value, value - reach, value + reach]).clip(*ends).T
    alone = unknown_share * (y.var(axis=0, ddof=1) + shares / n).sum() / n
    gain = alone / max(variance.sum(), 1e-12 * alone) if alone else 1.0
    return figures.tolist(), gain


def _mean_variance(rest: Floats, f: Floats, mean: float, size: int) -> tuple[Any, float]:
    """(the variance of an estimated mean, its degrees of freedom)

    Where values are skewed, the largest have the largest errors, and a sample seldom has its share of
    them. So each gold task counts by its weight in the estimate, which grows where the slope has to
    reach beyond the sample, and by the error that it would have if left out (MacKinnon and White's
    HC3). The other tasks' own errors are added. The degrees of freedom are Satterthwaite's.
    """
    n, x = len(f), f - f.mean()
    pull = x / (x @ x or 1)
    left_out = (rest - rest.mean()) / np.maximum(1 - 1 / n - x * pull, 1 / n)
    terms = ((1 / n - 1 / size + (mean - f.mean()) * pull) * left_out) ** 2
    freedom = 2 / ((terms / terms.sum()) ** 2).sum() if terms.any() else n
    return terms.sum() + (size - n) / size**2 * np.mean(left_out**2), min(freedom, n - 2)


def _gold_alone(y: Array, size: int, level: float, shares: bool) -> tuple[float, float, float]:
    """A sample that is much of its `size` tasks is worth a larger one."""
    n = len(y)
    mean, worth = float(y.mean()) if n else np.nan, 1 / (1 - n / size)
    if shares:
        low, high = exact_interval(y.sum() * worth, n * worth, level)
        return mean, max(low, y.sum() / size), min(high, 1 - (n - y.sum()) / size)
    error = y.std(ddof=1) / (n * worth) ** 0.5 if n > 1 else np.nan
    reach = special.stdtrit(n - 1, (1 + level) / 2) * error
    return mean, mean - reach, mean + reach

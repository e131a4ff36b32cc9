"""The tables of labels, probabilities and opinions, by task or by answer, and the report's figures."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from ..._base.errors import counted, printable
from ..._base.groups import offsets, owners
from ..._base.lazy import pa, pc, sparse, special
from ..._base.memory import require_memory
from ..._base.strings import as_text
from ..._base.types import Array, Codes, Floats
from ..._core.chunks import PerTask, Tally
from ..._core.crowd import Crowd
from ..._core.estimator import Estimate
from ..._data.answers import Answers, AnyAnswers
from .inference.crowds import is_multi_label, votes_of
from .inference.rows import Rows, Table, plain_runs
from .inference.votes import (
    TIE,
    best_class,
    best_labels,
    confidence_of,
    support_of,
    vote_counts,
    vote_shares,
)

if TYPE_CHECKING:
    from ..._data.findings import Figure
    from .multi.ballots import Silence

_LOG_WEIGHTS = np.linspace(-6, 8, 281)
_DEVIATION = 3.0  # of the prior on the log weight, which decides where no task has two answers
_MOST_PAIRS = 8


def all_proba(answers: Answers, posterior: Floats) -> Floats:
    """A task that nobody answered has its guess, or else an even row."""
    guessed = answers._guessed
    return answers._for_all_tasks(
        np.asarray(posterior), even_chance(answers) if guessed is None else guessed
    )


def even_chance(answers: Answers) -> float:
    return 0.5 if answers.multi_label else 1 / answers.n_classes


def labels_table(answers: Answers, posterior: Floats, label_sep: str | None) -> pa.Table:
    if answers._guessed is not None:
        return _with_guessed(answers, posterior, label_sep)
    crowd, for_all = answers._crowd, answers._for_all_tasks
    n_answers = for_all(crowd.task_sizes, 0)
    unanswered = None if answers._answered is None else n_answers == 0
    # A label differs from the vote if it went against more votes than it had. A tied vote does not count.
    if answers.multi_label:
        (chosen, tie), shares = best_labels(posterior), vote_shares(crowd)
        task, own = np.divmod(np.flatnonzero(chosen), crowd.n_classes)
        label = label_lists(answers, np.bincount(task, minlength=len(chosen)), own)
        confidence = confidence_of(posterior, True)
        if label_sep is not None:
            label = joined_sets(label, label_sep)
        differs = np.zeros(len(chosen), bool)
        differs[np.flatnonzero((chosen != (shares > 0.5)) & (shares != 0.5)) // crowd.n_classes] = (
            True
        )
    else:
        best, tie = best_class(posterior)
        label = answers._class_ids.take(pa.array(for_all(best, 0), mask=unanswered))
        confidence = posterior[np.arange(len(best)), best]
        differs = support_of(crowd, best, check_lead=True) < 0
    return pa.table(
        {
            "task": answers.task_ids,
            "label": label,
            "confidence": pa.array(for_all(confidence, 0), mask=unanswered),
            "n_answers": n_answers,
            "tie": for_all(tie, False),
            "differs_from_vote": for_all(differs, False),
        }
    )


def _with_guessed(answers: Answers, posterior: Floats, label_sep: str | None) -> pa.Table:
    table, rows = (
        labels_table(replace(answers, _guessed=None), posterior, label_sep),
        all_proba(answers, posterior),
    )
    if answers.multi_label:
        task, own = np.nonzero(best_labels(rows)[0])
        label = label_lists(
            replace(answers, _answered=None), np.bincount(task, minlength=len(rows)), own
        )
        label = label if label_sep is None else joined_sets(label, label_sep)
    else:
        label = answers._class_ids.take(best_class(rows)[0])
    confidence = pa.array(confidence_of(rows, answers.multi_label))
    return table.set_column(1, "label", label).set_column(2, "confidence", confidence)


def with_label_sets(
    answers: Answers, table: pa.Table, proba: Table, least: float, label_sep: str
) -> pa.Table:
    """With each task's best class and all that have a probability of `least`."""
    least, best = max(least, TIE), best_class(proba)[0]
    several = np.ones(len(best), bool)
    if isinstance(proba, Rows):
        several = (proba.top.second >= least) | proba.top.tied
        proba = proba[several]
    tasks, sizes, labels = np.flatnonzero(several), np.ones(len(best), np.int64), [best[:0]]
    for span, rows in plain_runs(proba):
        chosen = rows >= least
        chosen[np.arange(len(rows)), best[tasks[span]]] = True
        sizes[tasks[span]] = chosen.sum(axis=1)
        labels.append(np.nonzero(chosen)[1].astype(np.int32))
    require_memory(
        6 * sizes.sum(),
        f"the column label_set, with {sizes.mean():,.0f} plausible classes a task,",
        "aggregate fewer tasks at a time, or leave out --gold",
    )
    label = np.repeat(best, sizes)
    label[np.repeat(several, sizes)] = np.concatenate(labels)
    return table.append_column(
        "label_set", joined_sets(label_lists(answers, sizes, label), label_sep)
    )


def sure_decisions(crowd: Crowd, posterior: Floats, cut: float) -> Array:
    """Of the labels that are kept: those that are sure, and all. Then the same of those that are not."""
    kept = best_labels(posterior)[0]
    n_kept, n_sure = np.count_nonzero(kept), np.count_nonzero(kept & (posterior >= cut))
    n_sure_no = np.count_nonzero(~kept & (posterior <= 1 - cut))
    return np.array([n_sure, n_kept, n_sure_no, kept.size - n_kept])


def judged_answers(answers: Answers, proba: Floats, label_sep: str) -> tuple[pa.Array, Floats]:
    """(each answer as a cell, the chance that it is wrong). A set is wrong if any of its votes is."""
    crowd = answers._crowd
    if not answers.multi_label:
        return answers._class_ids.take(crowd.label), 1 - proba[crowd.task, crowd.label]
    vote_start, vote = votes_of(crowd)
    answer, ticked, n = owners(vote_start), vote > 0, crowd.n_answers
    proba = np.clip(proba, 1e-12, 1 - 1e-12)
    own = proba[crowd.task[answer], crowd.label]
    log_right = np.log(np.where(ticked, own, 1 - own))
    if crowd.unticked:  # every label counts as a no, unless the answer mentions it
        log_right = np.bincount(answer, log_right - np.log1p(-own), n)
        log_right = log_right + np.log1p(-proba).sum(axis=1)[crowd.task]
    else:
        log_right = np.bincount(answer, log_right, n)
    lists = pa.LargeListArray.from_arrays(
        offsets(np.bincount(answer[ticked], minlength=n)),
        answers._class_ids.take(crowd.label[ticked]),
    )
    return joined_sets(lists, label_sep), (1 - np.exp(log_right)).round(9)


def label_lists(answers: Answers, sizes: Array, label: Array) -> pa.LargeListArray:
    return pa.LargeListArray.from_arrays(
        offsets(answers._for_all_tasks(sizes, 0)),
        answers._class_ids.take(label),
        mask=pa.array(answers._for_all_tasks(np.zeros(len(sizes), bool), True)),
    )


def joined_sets(lists: pa.Array, label_sep: str) -> pa.Array:
    texts = lists.cast(pa.large_list(pa.large_string()))
    return pc.binary_join(texts, pa.scalar(label_sep, pa.large_string()))


def long_columns(crowd: Crowd, classes: pa.Array) -> tuple[Codes, dict[str, Any]]:
    """(answer, columns) with a row per vote, and one with a null label for an empty answer."""
    vote_start, vote = votes_of(crowd)
    sizes = np.diff(vote_start)
    answer = owners(offsets(np.maximum(sizes, 1)))
    filled = sizes[answer] > 0
    label = np.zeros(len(answer), np.int32)
    votes = np.zeros(len(answer), np.int8)
    label[filled], votes[filled] = crowd.label, vote
    columns = {"label": classes.take(pa.array(label, mask=~filled))}
    return answer, columns | {"vote": votes} if is_multi_label(crowd) else columns


def opinion_table(answers: AnyAnswers) -> PerTask:
    """Soft labels: the share of all workers, asked or not, who would give each class to a task.

        share = (votes + weight * base rate) / (answers + weight)

    The weight maximises the Dirichlet-multinomial likelihood. It is small where tasks differ and workers
    agree, and large where a task's few votes say little. Each label of a set is a question of yes or no.
    """
    if answers.multi_label:
        return _set_opinion_table(answers)
    totals, cells, sizes = answers._crowd.total(_tallies)
    label, votes, n_cells = np.concatenate(cells).T
    size, n_tasks = np.concatenate(sizes).T
    rate = np.bincount(label, votes * n_cells)[label] / (size @ n_tasks)
    weight = _prior_weight(votes, rate, n_cells, size, n_tasks)
    return answers._each(_opinions, totals / totals.sum(), weight)


def _prior_weight(votes: Array, rate: Floats, n_cells: Array, size: Array, n_tasks: Array) -> float:
    """`n_cells` times, a class of that `rate` got so many `votes`; `n_tasks` had each `size`."""

    def merit(log_weight: float) -> float:
        weight, log_gamma = np.exp(log_weight), special.gammaln
        likelihood = n_cells @ (log_gamma(votes + weight * rate) - log_gamma(weight * rate))
        likelihood -= n_tasks @ (log_gamma(size + weight) - log_gamma(weight))
        return float(likelihood - (log_weight / _DEVIATION) ** 2 / 2)

    return float(np.exp(max(_LOG_WEIGHTS, key=merit)))


def _set_opinion_table(answers: AnyAnswers) -> PerTask:
    from .multi.ballots import Silence

    crowd, k = answers._crowd, answers.n_classes
    silence = Silence.of(crowd)
    tallies = crowd.total(_set_tallies, silence)
    (ticks, label), (blanks, other) = (np.divmod(own.keys, k) for own in tallies[:2])
    n_yes, n_no = (
        np.bincount(j, n * own.sums, k)
        for j, n, own in zip((label, other), (ticks, blanks), tallies, strict=False)
    )
    base = (n_yes + 1e-3) / (n_yes + n_no + 2e-3)
    votes, rate = np.append(ticks, blanks), np.append(base[label], 1 - base[other])
    weight = _prior_weight(
        votes, rate, np.append(tallies[0].sums, tallies[1].sums), tallies[2].keys, tallies[2].sums
    )
    return answers._each(_set_opinions, silence, base, weight)


def _yes_and_all(crowd: Crowd, silence: Silence) -> tuple[Array, Array]:
    """(n_tasks, n_labels) ticks and votes."""
    from .multi.ballots import Ballots

    ticks = vote_counts(crowd).astype(np.int64)
    return ticks, np.broadcast_to(Ballots.of(crowd, silence).n_votes.astype(np.int64), ticks.shape)


def _set_tallies(crowd: Crowd, silence: Silence) -> tuple[Tally, Tally, Tally]:
    """Tasks by a label's ticks * n_labels + the label; the same for its noes; and labels by their votes."""
    (yes, n), k = _yes_and_all(crowd, silence), crowd.n_classes
    counts = (
        np.bincount(keys.ravel())
        for keys in (yes * k + np.arange(k), (n - yes) * k + np.arange(k), n)
    )
    first, second, third = (Tally(np.flatnonzero(own), own[own > 0]) for own in counts)
    return first, second, third


def _set_opinions(answers: Answers, silence: Silence, base: Floats, weight: float) -> pa.Table:
    yes, n = (answers._for_all_tasks(own, 0) for own in _yes_and_all(answers._crowd, silence))
    return answers._by_class((yes + weight * base) / (n + weight))


def _votes(crowd: Crowd) -> Floats:
    """An answer of probabilities is a vote that is split among the classes."""
    if "proba" in crowd.values.fields:
        return np.add.reduceat(crowd.values["proba"], crowd.task_start[:-1], dtype=float)
    return vote_counts(crowd)


def _tallies(crowd: Crowd) -> tuple[Floats, list[Array], list[Array]]:
    """(votes by class, rows of a class, its votes and how many tasks, rows of answers and tasks)"""
    counts, k = vote_counts(crowd), crowd.n_classes
    task, label = np.nonzero(counts)
    key, n_cells = np.unique(counts[task, label].astype(np.int64) * k + label, return_counts=True)
    cells = np.column_stack([key % k, key // k, n_cells])
    sizes = np.column_stack(np.unique(crowd.task_sizes, return_counts=True))
    return _votes(crowd).sum(axis=0), [cells], [sizes]


def _opinions(answers: Answers, base: Floats, weight: float) -> pa.Table:
    shares = answers._for_all_tasks(_votes(answers._crowd), 0) + weight * base
    return answers._by_class(shares / shares.sum(axis=1, keepdims=True))


# The report's figures of the classes.


def class_figures(answers: AnyAnswers, estimate: Estimate) -> list[Figure]:
    from ..._data.findings import MOST_CLASSES, Bars, Figure, Grid

    proba = estimate.posterior
    counts = answers._crowd.total(_class_counts, proba)
    classes = np.sort(np.argsort(-counts, kind="stable")[:MOST_CLASSES])
    names = [printable(name, 18) for name in answers._class_ids.take(classes).to_pylist()]
    part = ""
    if len(classes) < answers.n_classes:
        part = f" The {len(classes)} commonest of {answers.n_classes:,} are shown."
    balance = Bars(names, counts[classes])
    made = [Figure("Class balance", f"Tasks by final label.{part}", balance)]
    if answers.multi_label:
        pairs = answers._crowd.total(_label_pairs, proba, classes)
        shares = Grid(names, pairs / np.diag(pairs).clip(1)[:, None], "also has", "has")
        caption = "Of the tasks with the row's label, the share that also have the column's."
        return [*made, Figure("Labels that come together", caption + part, shares)]
    pairs = answers._crowd.total(confusion_counts, proba, None)
    totals, shown = pairs.sum(axis=1), pairs[classes][:, classes].toarray()
    if part:  # a row still adds up to all its answers
        shown = np.column_stack([shown, totals[classes] - shown.sum(axis=1)])
    shares = Grid(names, shown / totals[classes].clip(1)[:, None], "answered", "final label")
    caption = f"For each final label, what the workers answered, in percent.{part}"
    confused = _most_confused(answers, pairs.tocoo(), totals)
    return [*made, Figure("Confusions", caption, shares, "Most confused pairs", confused)]


def _most_confused(answers: AnyAnswers, pairs: Any, totals: Array) -> tuple[tuple[str, str], ...]:
    """Among all classes, by the number of answers."""
    wrong = np.flatnonzero(pairs.row != pairs.col)
    order = np.lexsort((pairs.col[wrong], pairs.row[wrong], -pairs.data[wrong]))
    top, facts = wrong[order[:_MOST_PAIRS]], []
    for final, given, n in zip(pairs.row[top], pairs.col[top], pairs.data[top], strict=True):
        a, b = (printable(answers._class_ids[int(code)].as_py(), 60) for code in (final, given))
        facts.append(
            (f"“{a}” taken for “{b}”", f"{counted(int(n), 'time')} ({n / totals[final]:.0%})")
        )
    return tuple(facts)


def class_shares(answers: AnyAnswers, posterior: PerTask) -> dict[str, float]:
    shares = answers._crowd.total(_class_counts, posterior) / answers._crowd.n_tasks
    return dict(zip(as_text(answers._class_ids).to_pylist(), shares.tolist(), strict=True))


def _class_counts(crowd: Crowd, proba: Floats) -> Array:
    if is_multi_label(crowd):
        return best_labels(proba)[0].sum(axis=0)
    return np.bincount(best_class(proba)[0], minlength=crowd.n_classes)


def _label_pairs(_: Crowd, proba: Floats, classes: Array) -> Floats:
    """Tasks by two of these labels that they both have."""
    chosen = best_labels(proba[:, classes])[0].astype(float)
    return chosen.T @ chosen


def confusion_counts(crowd: Crowd, posterior: Floats, worker: int | None) -> Any:
    """Answers by (final label, given label), of all workers or of one. Sparse."""
    own = slice(None) if worker is None else crowd.worker == worker
    final, given = np.repeat(best_class(posterior)[0], crowd.task_sizes)[own], crowd.label[own]
    ones = np.ones(len(given), np.int64)
    return sparse.csr_array((ones, (final, given)), shape=(crowd.n_classes,) * 2)

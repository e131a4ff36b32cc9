"""What a job of label sets shows about each label: its share, its errors, and who makes them."""

from __future__ import annotations

import json
from typing import IO, Any, NamedTuple

import numpy as np

from ..._base.lazy import pa, sparse
from ..._base.strings import as_text
from ..._base.types import Array, Floats
from ..._core.chunks import PerTask, added, each_part
from ..._core.crowd import Crowd
from ..._core.estimator import Estimate
from ..._data.answers import Answers, AnyAnswers
from ..._data.columns import take_or_null
from ..._data.findings import Content
from .inference.crowds import gathered, gold_of, votes_of
from .inference.votes import best_labels
from .multi.ballots import Ballots, Silence
from .tables import joined_sets, label_lists, labels_table

_MOST_NAMED, _LEAST_ERRORS = 3, 5  # workers for a label, and errors that each must have made
_LEAST_MIX_UPS, _MIX_UP_SHARE = 3, 0.05  # answers, and their share of those on the label's tasks
_FALSE_ALARM = 0.01  # the chance that any worker is named by luck


class _Sums(NamedTuple):
    by_label: Floats  # (4, n_labels) kept, their probabilities, all probabilities, sure decisions
    by_worker: Floats  # (4, n_workers, n_labels) ticks and votes on kept labels, then on all


def label_table(answers: AnyAnswers, posterior: PerTask, default: Estimate, cut: float) -> pa.Table:
    """`Result.per_label`, for the labels of `posterior`, going by the default method's probabilities."""
    crowd = answers._crowd
    (kept, right, true, sure), by_worker = crowd.total(
        _sums, posterior, default.posterior, Silence.of(crowd), cut
    )
    columns = {
        "label": answers._class_ids,
        "n_tasks": kept.astype(np.int64),
        "share": kept / crowd.n_tasks,
        "precision": _ratio(right, kept),
        "recall": _ratio(right, true),
        "sure": sure / crowd.n_tasks,
    }
    if default.measured is not None and posterior is default.posterior:
        columns |= _measured(answers, default)
    columns["mistaken_for"] = _mix_ups(answers, posterior)
    if not crowd.unnamed:
        hits, chances, ticks, votes = by_worker
        columns["missed_by"] = _outliers(answers, chances - hits, chances)
        columns["over_ticked_by"] = _outliers(answers, ticks - hits, votes - chances)
    return pa.table(columns)


def _sums(crowd: Crowd, posterior: Floats, chances: Floats, silence: Silence, cut: float) -> _Sums:
    def of_run(run: Crowd) -> _Sums:
        kept, p = best_labels(posterior[run.task_span])[0], chances[run.task_span]
        by_label = [x.sum(axis=0) for x in (kept, kept * p, p, np.where(kept, p, 1 - p) >= cut)]
        ballots = Ballots.of(run, silence)
        checked = np.broadcast_to(ballots.n_votes > 1, kept.shape) | run.has_gold[:, None]
        by_worker = [
            own.by_worker(where * 1.0)
            for where in (kept & checked, checked)
            for own in (ballots.ticks, ballots.votes)
        ]
        return _Sums(np.array(by_label, float), np.array(by_worker))

    return added(map(of_run, crowd.runs()))


def _ratio(part: Array, whole: Array) -> pa.Array:
    return pa.array((part / np.maximum(whole, 1e-300)).round(9), mask=whole <= 0)


def _measured(answers: AnyAnswers, estimate: Estimate) -> dict[str, Any]:
    """On the gold tasks, each labelled without its gold."""
    assert estimate.loo_posterior is not None
    crowd, kept = answers._crowd, best_labels(estimate.loo_posterior)[0]
    truth = gold_of(gathered(crowd, crowd.each(getattr, "has_gold"))) > 0
    both, n_true = (kept & truth).sum(axis=0), truth.sum(axis=0)
    return {
        "measured_precision": _ratio(both, kept.sum(axis=0)),
        "measured_recall": _ratio(both, n_true),
        "n_gold": n_true,
    }


def _outliers(answers: AnyAnswers, errors: Floats, chances: Floats) -> list[str]:
    """For each label, the workers who err on it at least twice as often as the others, beyond luck."""
    others = (errors.sum(axis=0) - errors + 0.5) / (chances.sum(axis=0) - chances + 1)
    own = np.clip(errors / np.maximum(chances, 1), 1e-9, 1 - 1e-9)
    # Chernoff's bound: the chance of so many errors is at most exp(-surprise).
    surprise = chances * (own * np.log(own / others) + (1 - own) * np.log((1 - own) / (1 - others)))
    n_tests = np.maximum(np.count_nonzero(chances >= _LEAST_ERRORS), 1)
    named = (
        (errors >= _LEAST_ERRORS)
        & (own >= 2 * others)
        & (surprise > np.log(n_tests / _FALSE_ALARM))
    )
    cells = []
    for j in range(errors.shape[1]):
        worst = sorted(np.flatnonzero(named[:, j]), key=lambda w: -surprise[w, j])
        each = [
            f"{answers.worker_ids[w].as_py()} ({errors[w, j]:,.0f} of {chances[w, j]:,.0f})"
            for w in worst[:_MOST_NAMED]
        ]
        cells.append(
            "; ".join(each + [f"{len(worst) - len(each):,} more"] * (len(worst) > len(each)))
        )
    return cells


def _mix_ups(answers: AnyAnswers, posterior: PerTask) -> pa.Array:
    """For each label, the one that is most often ticked in its place, if more often than it is elsewhere."""
    k, counts = answers.n_classes, answers._crowd.total(set_confusions, posterior, None)
    n_missed, n_stray, n_asked = answers._crowd.total(_error_counts, posterior)
    swaps, best = counts[:k, :k].tocoo(), np.full(k, -1)
    n, row, column = swaps.data, swaps.row, swaps.col
    usual = n_missed[row] * n_stray[column] / answers.n_answers
    often = (n >= np.maximum(_LEAST_MIX_UPS, _MIX_UP_SHARE * n_asked[row])) & (row != column)
    found = np.flatnonzero(often & (n > 2 * usual + 2 * np.sqrt(usual)))
    found = found[np.argsort(n[found], kind="stable")]
    best[row[found]] = column[found]  # the last assignment stays
    return take_or_null(answers._class_ids, best)


def _errors(crowd: Crowd, posterior: Floats) -> tuple[Any, Any, Any]:
    """Sparse (n_answers, n_labels): the final labels that were ticked, those missed, and stray ticks."""
    (start, vote), shape = votes_of(crowd), (crowd.n_answers, crowd.n_classes)
    kept = sparse.csr_array(best_labels(posterior)[0]).astype(np.int64)[crowd.task]
    ticks, refusals = (
        sparse.csr_array(((vote == own).astype(np.int64), crowd.label.copy(), start.copy()), shape)
        for own in (1, -1)
    )
    hits = ticks * kept
    return (
        hits,
        kept - hits if crowd.unticked else refusals * kept,
        ticks - hits,
    )


def _error_counts(crowd: Crowd, posterior: Floats) -> Array:
    """(3, n_labels) misses, stray ticks, and votes on the label where it is final."""
    hits, missed, stray = added(
        np.array([own.sum(axis=0) for own in _errors(run, posterior[run.task_span])])
        for run in crowd.runs()
    )
    return np.array([missed, stray, hits + missed])


def set_confusions(crowd: Crowd, posterior: Floats, worker: int | None) -> Any:
    """Sparse (n_labels + 1, n_labels + 1) answers by final label and tick, of all workers or of one.

    Off the diagonal, the row's label was missed and the column's was ticked though it is not final. The
    last column has misses without such a tick, and the last row such ticks without a miss.
    """

    def of_run(run: Crowd) -> Any:
        own = slice(None) if worker is None else np.flatnonzero(run.worker == worker)
        hits, *errors = (rows[own] for rows in _errors(run, posterior[run.task_span]))
        missed, stray = (
            sparse.hstack([rows, sparse.csr_array((rows.sum(axis=1) == 0)[:, None] * 1)])
            for rows in errors
        )
        swaps = missed.T @ stray
        return swaps + sparse.diags_array(
            np.append(hits.sum(axis=0), 0) - swaps.diagonal(), dtype=np.int64
        )

    return sparse.csr_array(added(map(of_run, crowd.runs())))


def labels_in_doubt(answers: Answers, posterior: Floats, cut: float, label_sep: str) -> pa.Array:
    """For each task the labels that are not sure, or else the least sure one. Unanswered, it has all."""
    doubt = np.minimum(posterior, 1 - posterior)
    doubted = (doubt > 1 - cut) | (doubt.argmax(axis=1)[:, None] == np.arange(answers.n_classes))
    task, label = np.nonzero(doubted)
    cells = joined_sets(
        label_lists(answers, np.bincount(task, minlength=len(doubt)), label), label_sep
    )
    return cells.fill_null(label_sep.join(as_text(answers._class_ids).to_pylist()))


def exported(answers: AnyAnswers, estimate: Estimate) -> Content:
    """A line for each answered task, with its text if there is any."""
    side = answers._crowd.side
    texts = None if side is None or side.text is None else side.text.to_numpy(zero_copy_only=False)
    lines = answers._each(
        _lines, estimate.posterior, texts is not None and answers._crowd.scatter(texts)
    )

    def write(stream: IO[bytes]) -> None:
        stream.writelines(each_part(lines))

    return write


def _lines(answers: Answers, posterior: Floats, texts: Any) -> bytes:
    table = labels_table(answers, posterior, None)
    table = table if answers._answered is None else table.take(answers._answered)
    side, columns = answers._crowd.side, {"task": table["task"]}
    if texts is not False or (side and side.text is not None):
        columns["text"] = (
            side.text if texts is False and side else pa.array(texts, pa.large_string())
        )
    columns |= {"labels": table["label"], "confidence": table["confidence"].to_numpy().round(6)}
    rows = pa.table(columns).to_pylist()
    return "".join(json.dumps(row, ensure_ascii=False, default=str) + "\n" for row in rows).encode()

"""A saved model into a batch, and a batch into the next model.

Answers that the model has already are taken out of it first. The batch then brings them anew, so they
count once, in the run and in the next model.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from ..._base.errors import InputError, counted, listed, warn
from ..._base.lazy import pa, pc
from ..._base.memory import require_memory
from ..._base.strings import as_text
from ..._base.types import Array, Codes, Floats
from ..._core.crowd import Crowd
from ..._core.engine import SERIAL
from ..._core.estimator import Estimate
from ..._core.gold_sample import gold_mask
from ..._data.answers import AnyAnswers
from ..._data.columns import BLANK, positions
from .auto.gold import most_fitted
from .gold import with_classes
from .inference.cells import Expected, count_table, find_cells, with_cells
from .inference.history import History, Lesson, Taught, TickSums
from .ledger import Hashed, Ledger, hashed, task_keys
from .model_file import Batch, Model, read_model
from .saved_model import SavedModel
from .tables import class_shares

_NEW = -1


class Start(NamedTuple):
    """What a run knows of the model that it started from."""

    whole: Model
    rest: Model  # without the run's answers, nor their batch if that was the last
    batch: Hashed
    origin: Codes  # (n_answers,) the batch that first brought each answer, or _NEW
    is_old: bool  # whether the answers add nothing, so that the history stays as it is
    notes: list[str]

    @property
    def shares(self) -> Mapping[str, float] | None:
        """The classes' shares in the last batch before this one, if the model has them."""
        marks = (self.batch.fingerprint.matches(old.mark) for old in self.rest.batches)
        before = self.rest.batches[: next((i for i, same in enumerate(marks) if same), None)]
        return before[-1].shares if before else None


def with_history(answers: AnyAnswers, saved: Any) -> tuple[AnyAnswers, Start]:
    """(`answers` with their workers' history, what to add them to)

    Classes that only the model has are added.
    """
    in_memory = isinstance(saved, SavedModel)
    model, name = (saved._model, "the model") if in_memory else (read_model(saved), str(saved))
    if model.multi_label != answers.multi_label:
        saved, now = ("multi", "single") if model.multi_label else ("single", "multi")
        raise InputError(
            f"{name}: was saved from {saved}-label answers, and these read as {now}-label;"
            f" if they are of the same job, give --{saved}-label"
        )
    absent = model.classes.filter(_class_codes(model, answers) == BLANK)
    if len(absent) == len(model.classes):
        warn(f"{name}: shares no class with these answers; it has {listed(absent.to_pylist())}")
    if len(absent):
        try:
            classes = pa.concat_arrays([answers._class_ids, absent.cast(answers._class_ids.type)])
        except pa.ArrowException:
            classes = pa.concat_arrays([as_text(answers._class_ids).cast(absent.type), absent])
        answers = with_classes(answers, classes, np.arange(answers.n_classes, dtype=np.int32))
    start, holds_batch = _start(model, hashed(answers), name)
    worker = positions(model.workers, answers.worker_ids)
    if strangers := (worker == BLANK).all():
        warn(f"{name}: knows none of the {counted(answers.n_workers, 'worker')} of these answers")
    label = _class_codes(model, answers)
    taught = None if strangers else _taught(answers, start.rest)
    history = _recoded(start.rest.history, worker, answers.n_workers, label, answers.n_classes)
    history = replace(history, holds_batch=holds_batch, taught=taught)
    if history.is_empty and not taught:
        return answers, start
    return replace(answers, _crowd=replace(answers._crowd, history=history)), start  # type: ignore[arg-type]


def _start(whole: Model, batch: Hashed, name: str) -> tuple[Start, bool]:
    """(the start, whether its history still holds the answers)"""
    model, mark = whole, batch.fingerprint
    number = max((i for i, b in enumerate(model.batches, 1) if mark.matches(b.mark)), default=0)
    if is_last := bool(number) and number == len(model.batches):
        warn(
            f"{name}: these answers were already saved, as its last batch. They are judged with the"
            " history from before it, and saving them again replaces it, so they do not count twice"
        )
    elif number:
        warn(f"{name}: these answers were already saved, as batch {number}, and count once")
    model = _without_summed(model, batch)
    n_before, (model, origin) = model.n_answers, _without_listed(model, batch)
    n_changed, notes = n_before - model.n_answers, []
    if not number and (n_again := n_changed + int(np.count_nonzero(origin != _NEW))):
        notes.append(
            f"{name} has {counted(n_again, 'answer')} of these tasks and workers already. This batch"
            f" replaces them, {n_changed:,} with another label. If the tasks are new, give them new ids"
        )
    if is_last and len(model.batches) == number:
        model = _before_last(model)
        origin[origin == number - 1] = _NEW
    summed = [i for i, b in enumerate(model.batches, 1) if b.is_summed]
    shared = [i for i in summed if mark.overlaps(model.batches[i - 1].mark)]
    if number in summed:
        warn(f"{name}: cannot take batch {number} back, so this run's confidences may be too high")
    elif shared:
        warn(
            f"{name}: many of these answers seem to be in batch {shared[-1]} already, and would count"
            " twice, as it was saved in format version 1. Give only the new answers, or start anew"
        )
    is_old = not is_last and (bool(number) or not (origin == _NEW).any())
    if lesson := model.lesson:  # that of a batch which was taken back goes to this one
        lesson = replace(lesson, origin=np.minimum(lesson.origin, len(model.batches)))
    model = replace(model, lesson=lesson)
    return Start(whole, _totalled(model), batch, origin, is_old, notes), number in summed


def _without_summed(model: Model, batch: Hashed) -> Model:
    """Format version 1 kept only sums: of all batches, and of all but the last. So either can go."""
    summed = [old for old in model.batches if old.is_summed]
    if not summed:
        return model
    if not model.n_unlisted and all(batch.contains(old.mark) for old in summed):
        if len(summed) == len(model.batches):
            return replace(model, batches=(), summed=None, previous=None)
        batches = tuple(
            old._replace(n_answers=0) if old.is_summed else old for old in model.batches
        )
        return replace(model, batches=batches, summed=None, previous=None)
    if model.batches[-1].is_summed and batch.contains(summed[-1].mark):
        return _before_last(model)
    return model


def _without_listed(model: Model, batch: Hashed) -> tuple[Model, Codes]:
    """(the model without the answers that `batch` repeats or corrects, as `Start.origin`)"""
    origin = np.full(len(batch.key), _NEW, np.int32)
    n_corrected, batches = np.zeros(len(model.batches), np.int64), []
    for old in model.batches:
        if ledger := old.ledger:
            again, place, same = ledger.given_again(batch)
            first = ledger.origin[again]
            # Under ids that were used again, one answer cannot stand for those of two batches.
            same &= origin[place] == _NEW
            origin[place[same]] = first[same]
            n_corrected += np.bincount(first[~same], minlength=len(n_corrected))
            old = old._replace(ledger=ledger.without(again))
        batches.append(old)
    fewer = zip(batches, n_corrected.tolist(), strict=True)
    batches = [old._replace(n_answers=old.n_answers - n) for old, n in fewer]
    return replace(model, batches=tuple(batches)), origin


def _before_last(model: Model) -> Model:
    """Without the last batch, and with the weights that the others had before it."""
    others = zip(model.batches[:-1], model.previous_weights, strict=True)
    batches = tuple(old._replace(weight=weight) for old, weight in others)
    return replace(model, batches=batches, summed=model.previous)


def _taught(answers: AnyAnswers, model: Model) -> Taught | None:
    """Workers who are not in this batch get codes after those who are."""
    if model.lesson is None:
        return None
    workers = _all_workers(answers, model)
    worker, label = positions(model.workers, workers), _class_codes(model, answers)
    codes = worker, len(workers), label, answers.n_classes
    lesson = model.lesson.recoded(*codes)
    worth = model.weights[lesson.origin]
    if (left := lesson.take(worth > 0)) is None:
        return None
    again = np.zeros(len(left.key), bool)
    if answers._crowd.n_gold:
        again = np.isin(left.key, task_keys(answers, gold_mask(answers._crowd)))
    gold = replace(left.gold, history=_recoded(model.history, *codes))
    return Taught(gold, left.proba, worth[worth > 0], again)


def learned(
    answers: AnyAnswers, estimate: Estimate, evidence: Floats, start: Start | None, decay: float
) -> Model:
    """What these answers showed, added to an earlier model's, which keeps the weight `decay`."""
    if answers.multi_label and "losses" not in estimate.details:
        raise InputError("of multi-label methods, only auto and mljmf can save a model")
    if start is None:
        batch, origin = hashed(answers), np.full(answers.n_answers, _NEW, np.int32)
        nothing = History.empty(answers.n_workers, answers.n_classes)
        names = as_text(answers.worker_ids), as_text(answers._class_ids)
        model = Model(answers.multi_label, *names, nothing)
    elif start.is_old:
        if "lesson" not in estimate.details:
            return start.whole
        model = _in_codes_of(answers, start.whole)
        return replace(model, lesson=_lesson(answers, estimate, model, len(model.batches) - 1))
    else:
        batch, origin, model = start.batch, start.origin, _in_codes_of(answers, start.rest)
    number, is_new = len(model.batches), origin == _NEW
    ledger = _ledger(answers, estimate, evidence, batch, np.where(is_new, number, origin))
    shares = {name: own for name, own in class_shares(answers, estimate.posterior).items() if own}
    faded = (old._replace(weight=decay * old.weight) for old in model.batches)
    model = replace(
        model,
        batches=(*faded, Batch(batch.fingerprint, int(is_new.sum()), 1.0, ledger, shares=shares)),
        summed=model.summed and model.summed.faded(decay),
        previous=model.summed,
        previous_weights=tuple(old.weight for old in model.batches),
        lesson=_lesson(answers, estimate, model, number),
    )
    return _totalled(model)


def _ledger(
    answers: AnyAnswers, estimate: Estimate, evidence: Floats, batch: Hashed, origin: Codes
) -> Ledger:
    m, k, crowd = answers.n_workers, answers.n_classes, replace(answers._crowd, history=None)
    if answers.multi_label:
        worker = np.flatnonzero(crowd.worker_sizes).astype(np.int32)
        label, size = np.zeros_like(worker), crowd.worker_sizes[worker]
        counts, mass = np.empty((0, k)), np.zeros(k)
        losses = np.maximum(estimate.details["losses"], 0)
    else:
        cells = find_cells(crowd, SERIAL)
        require_memory(
            4 * len(cells.size) * k,
            "the model",
            "run without --save-model, or join classes with --map",
        )
        proba = estimate.details.get("uncorrected", estimate.posterior)
        expected = crowd.total(_counts, proba, cells.keys)
        worker, label, size = cells.worker, cells.label, cells.size
        counts, mass, losses = expected.counts, expected.mass, np.zeros((m, 2))
        if counted := estimate.details.get("counted"):
            unheard = estimate.set_aside | estimate.details["settings"].trusted
            counts = np.where(
                unheard[worker, None], counts, counted.of_cells(worker, label, counts)
            )
            mass = mass if counted.mass is None else counted.mass
    scores = np.hstack([losses, evidence])[worker] * (size / crowd.worker_sizes[worker])[:, None]
    keys = (w * np.int64(k) + c for w, c in ((worker, label), (batch.worker, batch.label)))
    within, own = map(pa.array, keys)
    rows = batch.key, batch.said, positions(own, within), origin.astype(np.int32)
    ticks = np.empty((0, 2, 3)), np.empty((0, 2, k))
    if sums := estimate.details.get("ticks"):
        ticks = sums.by_worker[worker], sums.by_label
    return Ledger(worker, label, size * 1.0, counts, scores, mass, *rows, *ticks)


def _lesson(answers: AnyAnswers, estimate: Estimate, model: Model, number: int) -> Lesson | None:
    """The model's gold, after the run's own if that may be kept. `number` is the run's batch."""
    if "lesson" not in estimate.details:
        return model.lesson
    gold, proba, tasks = estimate.details["lesson"]
    key = task_keys(answers, answers._crowd.gather(tasks))
    origin = np.full(gold.n_tasks, number, np.int32)
    lesson = Lesson(replace(gold, n_workers=len(model.workers)), proba, key, origin)
    if model.lesson and (others := model.lesson.take(~np.isin(model.lesson.key, key))):
        lesson += others
    return lesson.take(np.arange(len(lesson.key)) < most_fitted(answers.n_classes))


def _counts(crowd: Crowd, proba: Floats, keys: Array) -> Expected:
    return count_table(with_cells(crowd, keys), np.ascontiguousarray(proba), len(keys))


def _class_codes(model: Model, answers: AnyAnswers) -> Codes:
    return positions(model.classes, answers._class_ids, loosely=True)


def _all_workers(answers: AnyAnswers, model: Model) -> pa.Array:
    return pc.unique(pa.concat_arrays([as_text(answers.worker_ids), model.workers]))


def _in_codes_of(answers: AnyAnswers, model: Model) -> Model:
    """With the answers' classes, and their workers before the others."""
    workers = _all_workers(answers, model)
    label = _class_codes(model, answers)
    k = answers.n_classes
    worker = positions(model.workers, workers)
    codes = worker, len(workers), label, k

    def recoded(old: Ledger) -> Ledger:
        counts, mass = _summed(old.counts.T, label, k).T, _summed(old.mass, label, k)
        cells: dict[str, Any] = {"worker": worker[old.worker], "label": label[old.label]}
        ticks = _summed(old.label_ticks.T, label, k).T
        return replace(old, **cells, counts=counts, mass=mass, label_ticks=ticks)

    return replace(
        model,
        workers=workers,
        classes=as_text(answers._class_ids),
        history=_recoded(model.history, *codes),
        batches=tuple(b._replace(ledger=b.ledger and recoded(b.ledger)) for b in model.batches),
        summed=model.summed and _recoded(model.summed, *codes),
        previous=model.previous and _recoded(model.previous, *codes),
        lesson=model.lesson and model.lesson.recoded(*codes),
    )


def _summed(rows: Floats, code: Codes, n: int) -> Floats:
    out = np.zeros((n + 1, *rows.shape[1:]))  # BLANK is the last row
    np.add.at(out, code, rows)
    return out[:-1]


def _recoded(history: History, worker: Codes, m: int, label: Codes, k: int) -> History:
    """Under new codes, and without the workers whose code is BLANK."""
    kept, ticks = worker[history.worker] != BLANK, history.ticks
    return _merged(
        History(
            worker[history.worker[kept]],
            label[history.label[kept]],
            _summed(history.counts[kept].T, label, k).T,
            _summed(history.mass, label, k),
            _summed(history.losses, worker, m),
            _summed(history.evidence, worker, m),
            ticks=ticks
            and TickSums(
                _summed(ticks.by_worker, worker, m), _summed(ticks.by_label.T, label, k).T
            ),
        )
    )


def _totalled(model: Model) -> Model:
    """With the `history` that its parts add up to."""
    m, weights = len(model.workers), model.weights
    total = History.empty(m, len(model.classes))
    if model.summed:
        total = _added(total, model.summed)
    for batch in model.batches:
        if batch.ledger:
            total = _added(total, batch.ledger.history(weights, m))
    return replace(model, history=_merged(total))


def _added(first: History, second: History) -> History:
    kept = second.counts.any(axis=1)  # decay may have left nothing of a cell
    rows: dict[str, Any] = {
        name: np.concatenate([getattr(first, name), getattr(second, name)[kept]])
        for name in ("worker", "label", "counts")
    }
    sums = {
        name: getattr(first, name) + getattr(second, name)
        for name in ("mass", "losses", "evidence")
    }
    return History(
        **rows, **sums, ticks=first.ticks.plus(second.ticks) if first.ticks else second.ticks
    )


def _merged(history: History) -> History:
    """With each (worker, label) once, in order."""
    k = len(history.mass)
    keys, row = np.unique(history.worker * np.int64(k) + history.label, return_inverse=True)
    counts = np.zeros((len(keys), k))
    np.add.at(counts, row, history.counts)
    worker, label = np.array(np.divmod(keys, k), np.int32)
    return replace(history, worker=worker, label=label, counts=counts)

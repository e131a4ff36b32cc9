"""Another library's estimator on our answers, by the columns that crowd-kit's take and give."""

from __future__ import annotations

from typing import Any, NamedTuple, Protocol

import numpy as np

from .._base.errors import InputError, counted
from .._base.lazy import pa
from .._base.notebook import as_pandas
from .._data.answers import Answers, AnyAnswers
from .._data.columns import positions, take_or_null
from .._read.known import load_task_table


class Foreign(Protocol):
    def fit_predict(self, data: Any, /) -> Any: ...


class Prediction(NamedTuple):
    table: Any  # as `evaluate` takes it
    proba: Any = None
    note: str | None = None


def frame_of(answers: AnyAnswers) -> Any:
    """`Answers.to_arrow`, with a label set as a list, a text as `text` and a mask as `segmentation`."""
    if not isinstance(answers, Answers):
        raise InputError("another library's estimator needs all answers in one process's memory")
    frame = as_pandas(answers.to_arrow())
    if answers.multi_label:
        by_answer = frame.assign(label=frame["label"].where(frame["vote"] > 0))
        sets = by_answer.groupby(["task", "worker"], sort=False)["label"]
        return sets.agg(lambda own: [*own.dropna()]).reset_index()
    if answers.kind == "text":
        return frame.assign(text=frame["label"])
    if answers.kind == "mask":
        return frame.assign(segmentation=[*map(_pixels, frame.dropna(subset="rle").itertuples())])
    return frame


def _pixels(mask: Any) -> Any:
    counts = np.array(mask.rle.split(), int)
    flat = np.repeat(np.arange(len(counts)) % 2 == 1, counts)
    return flat.reshape(mask.width, mask.height).T


def _runs(pixels: Any) -> dict[str, Any]:
    flat = np.append(False, np.asarray(pixels, bool).ravel("F"))
    counts = np.diff([0, *np.flatnonzero(np.diff(flat)), len(flat) - 1])
    return {"height": len(pixels), "width": len(pixels[0]), "rle": " ".join(map(str, counts))}


def prediction(model: Any, found: Any, answers: Answers) -> Prediction:
    """`found` is a Series or dict by task (by item, for comparisons), or a table like our own output."""
    names = {*getattr(found, "column_names", getattr(found, "columns", ()))}
    if names == {"task", "label"}:
        found = dict(
            zip(*(np.asarray(found[name]).tolist() for name in ("task", "label")), strict=True)
        )
    elif names & {"task", "item"}:
        return Prediction(found)
    elif names or not hasattr(found, "items"):
        raise InputError(
            f"fit_predict must give a Series or dict by task, not this {type(found).__name__}"
        )
    found = dict(found.items())
    if answers.kind == "pairs":
        return Prediction({"item": [*found], "score": [*found.values()]})
    if answers.kind == "mask":
        return Prediction(pa.Table.from_pylist([{"task": k} | _runs(v) for k, v in found.items()]))
    own = load_task_table({"task": [*found], "label": [*found.values()]}, "labels")
    task, label = (own.column_at(i).combine_chunks() for i in range(2))
    label, note = take_or_null(label, positions(answers.task_ids, task)), None
    if (n_missing := label.null_count - answers.n_tasks + answers._crowd.n_tasks) > 0:
        note = f"it gave no label for {counted(n_missing, 'task')}"
    gold = answers._for_all_tasks(answers._crowd.has_gold, False)
    proba = getattr(model, "probas_", None) if answers.kind == "label" else None
    if proba is not None:
        proba = proba.rename(columns=str).reindex(answers.task_ids.to_pylist()).reset_index()
    return Prediction(
        pa.table({"task": answers.task_ids, "label": label, "gold": gold}), proba, note
    )

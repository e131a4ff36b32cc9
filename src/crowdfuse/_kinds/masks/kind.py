"""Masks as a kind of answer."""

from __future__ import annotations

import json
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from ..._base import runs
from ..._base.errors import InputError, counted
from ..._base.lazy import pa
from ..._base.types import Array, Floats
from ..._core.chunks import PerTask
from ..._core.crowd import AnyCrowd, Crowd, TaskValues, Values
from ..._core.engine import Engine
from ..._core.estimator import Estimate
from ..._data.abilities import Exportable
from ..._data.account import Origin
from ..._data.answers import Answers, AnyAnswers, Codec
from ..._data.blocks import Survey
from ..._data.columns import BLANK, take_or_null
from ..._data.findings import Content, Paired, Pieces, Scene, Scores, Shapes, Sketch
from ..._data.rows import Options
from ..._data.traits import Words
from ..._structured.coco import Record, coco_file
from ..._structured.kind import ON_GOLD, StructuredKind, precision_and_recall
from ..._structured.marks import item_rows
from ..._structured.weights import Distance
from .. import COLUMNS
from .codec import abridged, check_sizes, mask_codec, paired_misfit
from .fit import discounted, fit_masks
from .models import FIELDS, areas, iou, mask_distance, shared_pixels, unlabelled

_GRID = 200  # pixels that are looked at along the drawing's longer side
_MOST_DRAWN = 12  # answers, as many as the report lists


class Masks(StructuredKind, Exportable):
    columns = COLUMNS["mask"]
    words = Words(
        skill="IoU with the true mask",
        result="mask",
        class_noun="class",
        confidence="overlap (IoU) with the true mask",
        worker_columns=ON_GOLD,
    )
    title = "mask"
    main_scores = ("mean_iou", "dice", "precision", "recall")

    abridged = staticmethod(abridged)

    def codec(self, survey: Survey, origin: Origin, options: Options, notes: list[str]) -> Codec:
        return mask_codec(survey, options)

    def decode(self, crowd: Crowd, classes: pa.Array) -> tuple[Array, dict[str, Any]]:
        return _mask_rows(crowd.values, np.arange(crowd.n_answers), classes)

    def distance(self, crowd: AnyCrowd) -> Distance:
        return mask_distance

    def fit(self, crowd: AnyCrowd, engine: Engine) -> Estimate:
        return fit_masks(crowd, self.compared(crowd, engine))

    def confidence(self, crowd: Crowd, posterior: Any) -> Floats:
        return discounted(super().confidence(crowd, posterior), crowd.task_sizes)

    def with_gold(self, answers: AnyAnswers, gold: Answers) -> AnyAnswers:
        check_sizes(gold, gold.account.source)
        answers = super().with_gold(answers, gold)
        check_sizes(answers, "the gold")
        (plain, named), (plain_gold, named_gold) = answers._crowd.total(_labelled_runs) > 0
        if plain_gold and not plain and answers.n_classes == 1:
            return answers._changed(_with_gold_in_the_one_class)
        if (plain_gold and named and not plain) or (named_gold and plain and not named):
            raise InputError(
                "the answers and the gold must both give their masks a label, or neither"
            )
        return answers

    def described(self, answers: Answers, values: Values) -> pa.Array:
        return pa.array([counted(n, "pixel") for n in areas(values).tolist()], pa.string())

    def result_table(
        self, answers: AnyAnswers, estimate: Estimate, label_sep: str | None
    ) -> PerTask:
        return answers._each(self.mask_table, estimate.posterior)

    def mask_table(self, answers: Answers, posterior: Any) -> pa.Table:
        """A row for each class of a task's mask, or one empty row."""
        place = answers._for_all_tasks(np.arange(answers._crowd.n_tasks), BLANK)
        task, fields = _mask_rows(posterior.values, place, answers._class_ids)
        return self.item_table(answers, posterior, task, fields)

    def by_task(self, table: pa.Table) -> dict[Any, Any]:
        """Each task's list of masks, one for each class, as COCO's uncompressed RLE."""
        masks: dict[Any, Any] = {}
        for row in table.to_pylist():
            own = masks.setdefault(row["task"], [] if row["n_answers"] else None)
            if row["rle"] is not None:
                counts = list(map(int, row["rle"].split()))
                mask = {"size": [row["height"], row["width"]], "counts": counts}
                own.append(mask | ({"label": row["label"]} if "label" in row else {}))
        return masks

    def decisions(self, table: pa.Table) -> Any:
        return pa.array(map(json.dumps, self.by_task(table).values()), pa.large_string())

    def sketches(self, answers: Answers, posterior: Any, texts: list[str | None]) -> list[Sketch]:
        tasks = (slice(task, task + 1) for task in range(len(posterior)))
        return [sketch(answers._crowd.tasks_in(task), posterior[task].values) for task in tasks]

    def exported(self, answers: AnyAnswers, estimate: Estimate) -> Content:
        stated = answers._crowd.each(self._as_stated, estimate.posterior)
        return coco_file(answers, stated, annotated)

    def _as_stated(self, crowd: Crowd, posterior: TaskValues) -> TaskValues:
        return TaskValues(posterior.values, self.confidence(crowd, posterior))

    def scores(self, paired: Paired) -> Scores:
        found, truth = paired.found, paired.truth
        if sizes := paired_misfit(found, truth):
            raise InputError(f"a result and its truth are on images of different sizes, {sizes[1]}")
        if any((own["label"] == BLANK).all() for own in (found, truth)):
            found, truth = unlabelled(found), unlabelled(truth)
        task = np.arange(len(truth.sizes))
        counts = shared_pixels(found, task, truth, task)
        each = iou(counts)

        def scores(rows: Any) -> dict[str, float]:
            return {
                "mean_iou": float(each[rows].mean()),
                "dice": float((2 * each / (1 + each))[rows].mean()),
                **precision_and_recall(*counts[:, rows].sum(axis=1)),
            }

        return scores


def _with_gold_in_the_one_class(answers: Answers) -> Answers:
    gold = answers._crowd.gold
    values = unlabelled(gold.values)
    gold = TaskValues(values.with_fields(label=np.zeros_like(values["label"])), gold.confidence)
    return replace(answers, _crowd=replace(answers._crowd, gold=gold))


def _labelled_runs(crowd: Crowd) -> Array:
    """(answers and gold, runs without a label and with one)"""
    gold = crowd.values["label"][:0] if crowd.gold is None else crowd.gold.values["label"]
    return np.array([np.bincount(x != BLANK, minlength=2) for x in (crowd.values["label"], gold)])


# Masks as rows of run lengths, as the report's drawings and as COCO's annotations.


def layers(masks: Values) -> Iterator[tuple[int, int, int, int, Array]]:
    """(the mask, class code, height, width, COCO's run lengths) for each class that a mask has."""
    assert masks.start is not None
    first = np.union1d(np.flatnonzero(np.diff(masks["label"])) + 1, masks.start)
    owner = np.searchsorted(masks.start, first[:-1], "right") - 1
    for mask, a, b in zip(owner.tolist(), first.tolist(), first[1:].tolist(), strict=False):
        label, height, width = (int(masks[name][a]) for name in FIELDS[2:])
        edges = np.column_stack([masks["start"][a:b], masks["stop"][a:b]]).ravel()
        yield mask, label, height, width, runs.runs_of(edges, height * width)


def _mask_rows(masks: Values, place: Array, classes: pa.Array) -> tuple[Array, dict[str, Any]]:
    """(each row's position in `place`, its columns): a row for each class of the masks at `place`.

    A mask that is empty, or a place that is BLANK, has one row of nulls.
    """
    heads, texts = [], []
    for *head, lengths in layers(masks):
        heads.append(head)
        texts.append(" ".join(map(str, lengths.tolist())))
    mask, label, height, width = np.array(heads, np.int64).reshape(-1, 4).T
    row, item = item_rows(np.bincount(mask, minlength=len(masks.sizes) + 1)[place])
    columns = {
        "height": pa.array(height),
        "width": pa.array(width),
        "rle": pa.array(texts, pa.large_string()),
    }
    if len(classes):
        columns["label"] = take_or_null(classes, label)
    return row, {name: column.take(item) for name, column in columns.items()}


def bounds(masks: Values) -> tuple[int, int, int, int]:
    """The x, y, width and height of the box around all runs, of which there must be one."""
    height = masks["height"]
    (left, top), (right, bottom) = (
        np.divmod(x, height) for x in (masks["start"], masks["stop"] - 1)
    )
    wraps = right > left  # into the next column, and so touches the top and the bottom
    x, y = int(left.min()), int(np.where(wraps, 0, top).min())
    return x, y, int(right.max()) + 1 - x, int(np.where(wraps, height - 1, bottom).max()) + 1 - y


def annotated(posterior: TaskValues) -> Iterator[tuple[Record, list[Record]]]:
    """One for each class of a task's mask."""
    for task, score in enumerate(posterior.confidence.tolist()):
        mask, image, found = posterior.values.run(slice(task, task + 1)), {}, []
        for _, label, height, width, lengths in layers(mask):
            own = Values({name: x[mask["label"] == label] for name, x in mask.fields.items()})
            image = {"height": height, "width": width}
            found.append(
                {
                    "label": label,
                    "segmentation": {"size": [height, width], "counts": lengths.tolist()},
                    "area": int(lengths[1::2].sum()),
                    "bbox": list(bounds(own)),
                    "score": round(score, 6),
                }
            )
        yield image, found


def _size_of(masks: Values) -> tuple[int, int] | None:
    width, height = (int(masks[name].max()) for name in ("width", "height"))
    return (width, height) if width and height else None


def sketch(crowd: Crowd, result: Values) -> Sketch:
    """Of one task. The drawing does not tell classes apart."""
    answer = np.arange(crowd.n_answers)
    counts = shared_pixels(crowd.values, answer, result, np.zeros_like(answer))
    said: list[Pieces] = [
        [(f"{counted(n, 'pixel')}, ", False), (f"IoU {x:.2f} with the result", x < 0.5)]
        for n, x in zip(counts[1].tolist(), iou(counts).tolist(), strict=True)
    ]
    masks = unlabelled(Values.joined([crowd.values.take(answer[:_MOST_DRAWN]), result]))
    scene = None
    if masks.sizes.any():
        x, y, width, height = view = bounds(masks)
        step = -(-max(width, height) // _GRID)
        columns, rows = np.arange(x, x + width, step), np.arange(y, y + height, step)
        shapes = [
            _sampled(masks.run(slice(i, i + 1)), columns, rows, step)
            for i in range(len(masks.sizes))
        ]
        scene = Scene(shapes[:-1], shapes[-1], view, size=_size_of(masks))
    return Sketch([(counted(int(areas(result)[0]), "pixel"), False)], said, scene)


def _sampled(mask: Values, columns: Array, rows: Array, step: int) -> Shapes:
    """A bar for each run of marked pixels on the grid."""
    if not len(mask["start"]):
        return Shapes()
    place = columns[:, None] * int(mask["height"][0]) + rows
    started, stopped = (np.searchsorted(mask[end], place, "right") for end in ("start", "stop"))
    column, row = np.nonzero(np.diff(started > stopped, prepend=False, append=False))
    bars = zip(columns[column[::2]], rows[row[::2]], (row[1::2] - row[::2]) * step, strict=True)
    return Shapes(paths=["".join(f"M{x} {y}h{step}v{n}h-{step}z" for x, y, n in bars)])

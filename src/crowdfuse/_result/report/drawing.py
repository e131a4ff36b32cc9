"""Who said what on some tasks, and the drawing of marks on an image."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from itertools import islice
from typing import Any, NamedTuple

import numpy as np

from ..._base.discreet import masked
from ..._base.errors import listed, warn
from ..._base.lazy import pa
from ..._base.types import Array
from ..._core.chunks import PerTask
from ..._data.abilities import HasParts
from ..._data.answers import Answers, AnyAnswers
from ..._data.columns import BLANK, positions
from ..._data.findings import Pieces, Scene, Shapes, Sketch
from . import svg

_MOST_SHAPES = 1500  # of all workers, and again of the result
_MARGIN, _TOP = 8, 22
_WORKERS, _RESULT = "#2563a8", "#d9730d"


class TaskSketch(NamedTuple):
    task: Any
    workers: Any  # of `Sketch.answers`
    sketch: Sketch
    text: str | None


def task_sketches(answers: AnyAnswers, posterior: PerTask, tasks: pa.Array) -> list[TaskSketch]:
    """In the order of `tasks`, without those that nobody answered."""
    texts = answers._texts_of(tasks)
    found = {own.task: own for own in answers._total(_sketches, posterior, tasks, texts)}
    ordered = [found[task] for task in tasks.to_pylist() if task in found]
    return [
        own._replace(workers=answers.worker_ids.take(own.workers).to_pylist()) for own in ordered
    ]


def _sketches(
    answers: Answers, posterior: Any, tasks: pa.Array, texts: pa.Table
) -> list[TaskSketch]:
    rows, few = _only(answers, tasks)
    if not len(rows) or not isinstance(kind := answers._kind, HasParts):
        return []
    crowd, ids = few._crowd, few.task_ids
    text = dict(zip(texts["task"].to_pylist(), texts["text"].to_pylist(), strict=True))
    # A sketch cuts texts into pieces, in which a link can no longer be recognised.
    about = [own and masked(own) for own in map(text.get, ids.to_pylist())]
    made = [
        own._replace(result=_masked(own.result), answers=list(map(_masked, own.answers)))
        for own in kind.sketches(few, posterior[rows], about)
    ]
    workers = np.split(crowd.worker, crowd.task_start[1:-1])
    found = zip(ids.to_pylist(), workers, made, strict=True)
    return [TaskSketch(task, who, sketch, text.get(task)) for task, who, sketch in found]


def _masked(pieces: Pieces) -> Pieces:
    whole = iter(masked("".join(text for text, _ in pieces)))
    return [("".join(islice(whole, len(text))), marked) for text, marked in pieces]


def who_said(answers: AnyAnswers, tasks: pa.Array) -> dict[Any, list[tuple[Any, list[Any]]]]:
    """By task, each answer with the workers who gave it, the commonest first.

    For kinds without sketches, whose answer is a tuple of labels.
    """
    names = answers.worker_ids.to_pylist()
    groups: dict[Any, dict[Any, list[Any]]] = defaultdict(lambda: defaultdict(list))
    for task, worker, said in answers._total(_said, tasks):
        groups[task][said].append(names[worker])
    return {task: sorted(own.items(), key=lambda x: -len(x[1])) for task, own in groups.items()}


def _said(answers: Answers, tasks: pa.Array) -> list[tuple[Any, int, tuple[Any, ...]]]:
    rows, few = _only(answers, tasks)
    if not len(rows):
        return []
    crowd = few._crowd
    answer, columns = answers._kind.decode(crowd, answers._class_ids)
    labels: list[tuple[Any, ...]] = [()] * crowd.n_answers
    votes = columns.get("vote", np.ones(len(answer)))
    for row, label, vote in zip(answer, pa.array(columns["label"]).to_pylist(), votes, strict=True):
        if vote > 0:
            labels[row] += (label,)
    ids = few.task_ids.take(crowd.task).to_pylist()
    return list(zip(ids, crowd.worker.tolist(), labels, strict=True))


def _only(answers: Answers, tasks: pa.Array) -> tuple[Array, Answers]:
    """(the crowd's rows of those tasks that were answered, their answers)"""
    rows = positions(tasks, answers._answered_ids)
    rows = np.sort(rows[rows != BLANK])
    return rows, answers._only(rows) if len(rows) else answers


# Workers' marks on one image beside the result.


def on_pictures(answers: AnyAnswers, sketches: list[TaskSketch], folder: Any) -> list[TaskSketch]:
    """An image goes by the file name in the tasks' table, or else by the task's text or id."""
    from .pictures import Pictures

    pictures, side, lacking = Pictures(folder), answers._crowd.side, []
    images: pa.Table | None = side and side.images

    def drawn_on(own: TaskSketch) -> TaskSketch:
        if not (scene := own.sketch.scene):
            return own
        known = (
            {}
            if images is None
            else images.take([answers._answered_ids.index(own.task).as_py()]).to_pylist()[0]
        )
        if not (picture := pictures.of([known.get("file_name"), own.text, own.task])):
            lacking.append(known.get("file_name") or own.task)
            return own
        # The marks are in the pixels of the image that the workers saw, which the file may be a copy of.
        size = scene.size or (
            known.get("width") or picture.width,
            known.get("height") or picture.height,
        )
        return own._replace(
            sketch=own.sketch._replace(
                scene=scene._replace(view=(0, 0, *size), picture=picture.address)
            )
        )

    sketches = list(map(drawn_on, sketches))
    if lacking:
        warn(f"--images: {folder} has no single readable image for {listed(lacking)}")
    return sketches


def drawing(scene: Scene) -> str:
    """The address of an SVG image."""
    answers, result, view, picture, _ = scene
    x, y, width, height = view or _extent([*answers, result])
    room = svg.WIDTH - 2 * _MARGIN, svg.HEIGHT - _TOP - _MARGIN
    scale = min(room[0] / width, room[1] / height)
    left, top = _MARGIN - x * scale, _TOP - y * scale

    def drawn(shapes: Shapes, colour: str, weight: float, opacity: float) -> list[str]:
        line: dict[str, Any] = {
            "fill": "none",
            "stroke": colour,
            "stroke_width": weight,
            "opacity": 0.75,
        }
        origin, size = shapes.rectangles[:, :2], shapes.rectangles[:, 2:]
        corners = np.hstack([origin, origin + size])
        corners = corners[:_MOST_SHAPES] * scale + [left, top] * 2
        points = shapes.points[:_MOST_SHAPES] * scale + [left, top]
        place = f"translate({left:.2f} {top:.2f}) scale({scale:.6g})"
        return [
            *(
                svg.element("path", d=d, fill=colour, opacity=opacity, transform=place)
                for d in shapes.paths
            ),
            *(svg.rect(*row, **line) for row in corners),
            *(svg.element("circle", cx=a, cy=b, r=2 * weight, **line) for a, b in points),
        ]

    faint = 0.8 / max(len(answers), 2)
    marks = [
        mark
        for shapes in answers
        for mark in drawn(shapes, _WORKERS, 0.9 if picture else 0.5, faint)
    ]
    cut = len(marks) > _MOST_SHAPES
    frame = f'x="{_MARGIN}" y="{_TOP}" width="{width * scale:.2f}" height="{height * scale:.2f}"'
    return svg.address(
        [
            svg.rect(_MARGIN, _TOP, _MARGIN + width * scale, _TOP + height * scale, fill="#f3f5f7"),
            *[f'<image href="{picture}" {frame} preserveAspectRatio="none"/>'] * bool(picture),
            *marks[:_MOST_SHAPES],
            *drawn(result, _RESULT, 1.3, 0.45),
            svg.text(_MARGIN, 10, "Result", "start", fill=_RESULT),
            svg.text(50, 10, "Workers (some marks)" if cut else "Workers", "start", fill=_WORKERS),
            svg.text(
                svg.WIDTH - _MARGIN,
                10,
                f"x {x:,.4g} to {x + width:,.5g}, y {y:,.4g} to {y + height:,.5g}",
                "end",
            ),
        ]
    )


def _extent(all_shapes: Sequence[Shapes]) -> tuple[float, float, float, float]:
    boxes = np.concatenate([shapes.rectangles for shapes in all_shapes])
    corners = np.concatenate(
        [boxes[:, :2], boxes[:, :2] + boxes[:, 2:], *(shapes.points for shapes in all_shapes)]
    )
    if not len(corners):
        return 0, 0, 1, 1
    margin = 0.03 * np.ptp(corners, axis=0).max() or 1
    low, high = corners.min(axis=0) - margin, corners.max(axis=0) + margin
    if margin >= 1:
        low, high = np.floor(low), np.ceil(high)
    return low[0], low[1], high[0] - low[0], high[1] - low[1]

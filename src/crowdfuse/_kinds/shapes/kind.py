"""Boxes and points as kinds of answer. They are in pixels from the image's top left corner."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Mapping
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np

from ..._base.errors import counted
from ..._base.lazy import pa
from ..._base.strings import as_text
from ..._base.types import Array, Floats, Mask
from ..._core.chunks import Largest
from ..._core.crowd import AnyCrowd, Crowd, TaskValues, Values
from ..._core.engine import Engine
from ..._core.estimator import Estimate, Settings
from ..._core.gold_sample import gold_mask, rank_score
from ..._data.abilities import Exportable, MatchesMarks, TakesRadius
from ..._data.answers import Answers, AnyAnswers
from ..._data.findings import Content, Paired, Pieces, Scene, Scores, Shapes, Sketch
from ..._data.traits import Words
from ..._structured.coco import Record, coco_file
from ..._structured.kind import ON_GOLD, precision_and_recall
from ..._structured.marks import MarksKind
from ..._structured.weights import Compared, Distance, by_task, compare, fit_weights
from ..._structured.workers import judge_by_distance
from .. import COLUMNS
from .default import Candidates, Correction, against_results, best_cut, fit_objects, kept_objects
from .geometry import Lists, hits, shape_distance
from .radius import (
    Radius,
    check_piles,
    check_radius,
    estimated_radius,
    highest_pile,
    scaled,
    scoring_radius,
    zoomed_distance,
)

_FURTHEST = 1e7  # pixels; a scan of a whole slide has about 1e5
_words = partial(
    Words,
    result="result",
    class_noun="class",
    confidence="F1 of the image's objects",
    worker_columns={
        "recall": "Recall",
        "false_marks": "False marks a task",
        "offset": "Offset",
        **ON_GOLD,
    },
)


class _Shapes(MarksKind, Exportable):
    def radius_for(self, crowd: AnyCrowd) -> Radius:
        radius = self._radius_of(crowd)
        check_piles(crowd.total(_highest_pile, radius.usual).value)
        return radius

    def _radius_of(self, crowd: AnyCrowd) -> Radius:
        return Radius(0.0)

    def faults(self, marks: Mapping[str, Floats]) -> Iterator[tuple[Mask, str]]:
        for name in self.numbers:
            cause = f"the {name} of a {self.mark_noun} is over {_FURTHEST:,.0f} pixels, which no image has"
            yield np.abs(marks[name]) > _FURTHEST, cause

    def distance(self, crowd: AnyCrowd) -> Distance:
        return partial(zoomed_distance, self.radius_for(crowd))

    def fit(self, crowd: AnyCrowd, engine: Engine) -> Estimate:
        estimated = self.radius_for(crowd)
        radius = estimated.usual
        candidates, correction = fit_objects(crowd, engine, estimated)
        results = candidates.map(_results, correction, best_cut(candidates, correction))
        posterior = by_task(crowd, results, _in_pixels)
        chunks = candidates.map(_compared)
        judgement = judge_by_distance(chunks, fit_weights(crowd, chunks), self.chance)
        n, marks, objects, matches, offset = results.sum(self._record)
        with np.errstate(invalid="ignore"):
            columns = {
                "recall": matches / objects,
                "false_marks": (marks - matches) / n,
                "offset": offset / matches,
            }
        own = {name: pa.array(column, from_pandas=True) for name, column in columns.items()}
        details = {
            "judgement": judgement._replace(columns=judgement.columns | own),
            "radius": estimated,
        }
        within = f" within a radius of {radius:g}" if radius else ""
        if len(estimated.zooms) > 1:
            least, most = (radius * zoom(estimated.zooms) for zoom in (min, max))
            within += f" (from {least:g} to {most:g}, by image)"
        description = f"auto: matched the {self.name}{within} and weighed the workers"
        warnings = []
        if marks.sum() >= 20 and matches.sum() < 0.25 * marks.sum():
            advice = "the radius (--radius)" if radius else "that x and y are the top left corner"
            warnings.append(
                f"only {matches.sum() / marks.sum():.0%} of the {self.name} lie on an object of the result or"
                f" the gold. Check that all have the same units and classes, and check {advice}"
            )
        return Estimate(posterior, judgement.skill, {}, description, [], details, warnings)

    def picked(self, crowd: AnyCrowd, blind: Estimate) -> str:
        if how := super().picked(crowd, blind):
            return how
        # Mistakes that fall at random leave some tasks without any. Corrections have about one each.
        mistakes = crowd.gather(crowd.each(_mistakes, blind.posterior, blind.details["radius"]))
        known = gold_mask(crowd)
        if not mistakes[known].all() or (-np.expm1(-mistakes[known].mean())) ** known.sum() > 0.1:
            return ""
        confidence = crowd.gather(crowd.each(self.confidence, blind.posterior))
        return "mostly corrections" if rank_score(confidence, known) < 0 else ""

    def _record(self, results: tuple[Candidates, TaskValues]) -> Floats:
        found, posterior = results
        return against_results(found, self.pin_gold(found.crowd, posterior))

    def sketches(self, answers: Answers, posterior: Any, texts: list[str | None]) -> list[Sketch]:
        return _shape_sketches(answers, posterior.values, self.mark_noun)


class Boxes(_Shapes, MatchesMarks):
    columns = COLUMNS["boxes"]
    words = _words(skill="overlap (IoU) with the true boxes, counting missed and false ones as 0")
    title = "box"
    mark_noun = "box"
    numbers = ("x", "y", "width", "height")
    checked_fields = ("rotation", "angle")
    main_scores = ("box_f1", "precision", "recall", "mean_iou")

    def n_shared(self, ours: Values, theirs: Values) -> Array:
        return _counts(ours, theirs, 0.0, 0.5)[0]

    def completed(self, marks: dict[str, Array]) -> dict[str, Array]:
        if "right" not in marks:
            return marks
        with np.errstate(all="ignore"):
            return marks | {
                "width": marks["right"] - marks["x"],
                "height": marks["bottom"] - marks["y"],
            }

    def faults(self, marks: Mapping[str, Floats]) -> Iterator[tuple[Mask, str]]:
        yield from super().faults(marks)
        for name in ("width", "height"):
            yield (
                marks[name] < 0,
                f"a box has a negative {name}; x and y must be its top left corner",
            )
        for name in self.checked_fields:
            if name in marks:
                yield (
                    np.nan_to_num(marks[name]) % 360 != 0,
                    "a box is rotated, and only upright ones can be merged",
                )

    def exported(self, answers: AnyAnswers, estimate: Estimate) -> Content:
        return coco_file(answers, estimate.posterior, _box_annotations)

    def scores(self, paired: Paired) -> Scores:
        found, truth = paired.found, paired.truth
        counts = _counts(found, truth, 0.0, 0.5)

        def scores(rows: Any) -> dict[str, float]:
            f1, shares, iou = _scores(counts[:, rows])
            return {"box_f1": f1, **shares, "mean_iou": iou}

        return scores


class Points(_Shapes, TakesRadius):
    columns = COLUMNS["points"]
    words = _words(skill="closeness to the true points, counting missed and false ones as 0")
    title = "point"
    mark_noun = "point"
    numbers = ("x", "y")
    main_scores = ("point_f1", "precision", "recall", "mean_distance")

    def __init__(self, radius: float | None = None) -> None:
        self._radius = radius  # None leaves it to the answers

    def auto(self, crowd: AnyCrowd, engine: Engine, settings: Settings) -> Estimate:
        if settings.radius is None:
            return super().auto(crowd, engine, settings)
        return Points(float(settings.radius)).auto(crowd, engine, settings._replace(radius=None))

    def _radius_of(self, crowd: AnyCrowd) -> Radius:
        if self._radius is None:
            return estimated_radius(crowd)
        check_radius(crowd, self._radius)
        return Radius(self._radius)

    def exported(self, answers: AnyAnswers, estimate: Estimate) -> Content:
        return coco_file(
            answers, estimate.posterior, _point_annotations, keypoints=["point"], skeleton=[]
        )

    def scores(self, paired: Paired) -> Scores:
        found, truth = paired.found, paired.truth
        radius = float(paired.radius or scoring_radius(truth))
        counts = _counts(found, truth, radius, 0.0)

        def scores(rows: Any) -> dict[str, float]:
            f1, shares, closeness = _scores(counts[:, rows])
            return {
                "point_f1": f1,
                **shares,
                "mean_distance": radius * (1 - closeness),
                "radius": radius,
            }

        return scores


def _mistakes(crowd: Crowd, blind: TaskValues, radius: Radius) -> Floats:
    """(n_tasks,) the fewest marks to add, remove or change, to make each result its gold."""
    if not crowd.n_gold:
        return np.zeros(crowd.n_tasks)
    found, gold = blind.values, crowd.gold.values
    least = 0.0 if radius.usual else 0.5
    pairs = hits(Lists.of(found), Lists.of(gold), radius.usual * max(radius.zooms), least)
    return np.maximum(found.sizes, gold.sizes) - pairs.by_pair(pairs.partner >= 0)


def _highest_pile(crowd: Crowd, radius: float) -> Largest:
    return highest_pile(crowd.values, radius)


def _results(
    found: Candidates, correction: Correction, cut: float
) -> tuple[Candidates, TaskValues]:
    return found, kept_objects(found, correction, cut)


def _in_pixels(results: tuple[Candidates, TaskValues]) -> TaskValues:
    found, posterior = results
    if (found.zoom == 1).all():
        return posterior
    return TaskValues(scaled(posterior.values, found.zoom), posterior.confidence)


def _compared(found: Candidates) -> Compared:
    return compare(found.crowd, partial(shape_distance, found.radius))


def _counts(found: Values, truth: Values, radius: float, least: float) -> Floats:
    """(4, n_tasks) matches, their total similarity, found marks and true ones."""
    check_piles(min(highest_pile(own, radius).value for own in (found, truth)))
    pairs = hits(Lists.of(found), Lists.of(truth), radius, least)
    return np.array(
        [pairs.by_pair(pairs.partner >= 0), pairs.by_pair(pairs.gain), found.sizes, truth.sizes]
    )


def _scores(counts: Floats) -> tuple[float, dict[str, float], float]:
    """(F1, precision and recall, the mean similarity of a match)"""
    both, similarity, n_found, n_true = counts.sum(axis=1).tolist()
    return (
        2 * both / (n_found + n_true) if n_found + n_true else 1.0,
        precision_and_recall(both, n_found, n_true),
        similarity / both if both else np.nan,
    )


# Boxes and points for the report and for COCO.


def _shape_sketches(answers: Answers, results: Values, noun: str) -> list[Sketch]:
    """Beside the drawing, the number of marks by class. Those that differ from the result's are marked."""
    crowd, names = answers._crowd, as_text(answers._class_ids).to_pylist()
    given, found = Lists.of(crowd.values), Lists.of(results)

    def shapes(lists: Lists, i: int) -> Shapes:
        place = lists.place[lists.first[i] : lists.stop[i]]
        return Shapes(points=place) if place.shape[1] == 2 else Shapes(rectangles=place)

    def tally(lists: Lists, i: int) -> Counter[int]:
        return Counter(lists.label[lists.first[i] : lists.stop[i]].tolist())

    def pieces(own: Counter[int], result: Counter[int]) -> Pieces:
        runs: Pieces = []
        for label in sorted(own | result):
            words = counted(own[label], noun) + (f": {names[label]}" if label >= 0 else "")
            runs += [(words, own[label] != result[label]), (" · ", False)]
        return runs[:-1] or [("nothing", False)]

    sketches = []
    for task, span in enumerate(pairwise(crowd.task_start)):
        result, rows = tally(found, task), range(*span)
        scene = Scene([shapes(given, e) for e in rows], shapes(found, task))
        sketches.append(
            Sketch(pieces(result, result), [pieces(tally(given, e), result) for e in rows], scene)
        )
    return sketches


def _box_annotations(posterior: TaskValues) -> Iterator[tuple[Record, list[Record]]]:
    for marks in _marks(posterior):
        yield {}, [{"bbox": box, "area": round(box[2] * box[3], 6), **rest} for box, rest in marks]


def _point_annotations(posterior: TaskValues) -> Iterator[tuple[Record, list[Record]]]:
    """A point is an object with one visible keypoint."""
    for marks in _marks(posterior):
        yield (
            {},
            [
                {
                    "keypoints": [x, y, 2],
                    "num_keypoints": 1,
                    "bbox": [x, y, 0, 0],
                    "area": 0,
                    **rest,
                }
                for (x, y), rest in marks
            ],
        )


def _marks(posterior: TaskValues) -> Iterator[list[tuple[list[float], Record]]]:
    """For each task: each mark's coordinates, and its class and score."""
    values = posterior.values
    lists = Lists.of(values)
    for task, (first, stop) in enumerate(zip(lists.first, lists.stop, strict=True)):
        own = slice(first, stop)
        whole = [posterior.confidence[task]] * (stop - first)
        scores = values["confidence"][own] if "confidence" in values.fields else whole
        rows = zip(lists.place[own].tolist(), lists.label[own].tolist(), scores, strict=True)
        yield [(place, {"label": label, "score": round(float(p), 4)}) for place, label, p in rows]

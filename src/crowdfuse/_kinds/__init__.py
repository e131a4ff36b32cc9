"""The kinds of answer, a folder each, and the columns by which a table shows each.

A kind's code is imported when it is first named.
"""

from __future__ import annotations

from collections.abc import Collection, Iterator
from pkgutil import resolve_name
from typing import Any

from .._base.errors import unknown
from .._data.answers import Kind
from .._data.blocks import Survey
from .._data.rows import Options
from .._data.traits import DEFAULT_KIND as DEFAULT_KIND
from .._data.traits import STATED as STATED
from .._data.traits import Columns as Columns
from .._data.traits import Likeness
from .numbers.codec import likeness as like_numbers
from .rankings.cells import likeness as like_rankings

CLASS_KINDS = ("label", "labels")

_SHAPE_LABELS = ("class", "category", "class_name", "category_name", "category_id", "type", "tag")
_WINNERS = (("chosen_model", "rejected_model"), ("chosen", "rejected"), ("winner", "loser"))
_IN_ORDER = (
    Columns("label", optional_fields=("vote",)),
    Columns("labels", optional_fields=("vote",)),
    Columns(
        "mask",
        {
            "height": ("image_height",),
            "width": ("image_width",),
            "rle": ("polygons", "segmentation", "counts", "mask"),
        },
        ("label",),
        ("category", "category_id", "class_id"),
        are_marks=True,
    ),
    Columns(
        "boxes",
        {"x": ("left", "xmin"), "y": ("top", "ymin"), "width": ("w",), "height": ("h",)},
        ("label", STATED, "rotation", "angle"),
        _SHAPE_LABELS,
        # Beside corners, a width and a height are often the image's.
        {
            "x": ("left", "xmin", "x1", "xtl"),
            "y": ("top", "ymin", "y1", "ytl"),
            "right": ("xmax", "x2", "xbr"),
            "bottom": ("ymax", "y2", "ybr"),
        },
        are_marks=True,
    ),
    Columns("points", {"x": (), "y": ()}, ("label", STATED), _SHAPE_LABELS, are_marks=True),
    Columns(
        "spans",
        {"start": ("start_offset",), "end": ("end_offset",)},
        ("label", STATED),
        ("entity", "entity_type", "entity_label", "span_label", "span_type", "type", "tag"),
        are_marks=True,
    ),
    Columns(
        "pairs",
        {"left": ("model_a",), "right": ("model_b",), "label": ("winner",)},
        other_fields=tuple({"left": won, "right": lost, "label": won} for won, lost in _WINNERS),
        has_task_column=False,
    ),
    Columns("number"),
    Columns("ranking", {"item": (), "rank": ()}, are_marks=True),
    Columns("text", label_names=("text",)),
)
COLUMNS = {columns.name: columns for columns in _IN_ORDER}
_CLASSES = {
    "label": "classes.kind:SingleLabels",
    "labels": "classes.kind:LabelSets",
    "mask": "masks.kind:Masks",
    "boxes": "shapes.kind:Boxes",
    "points": "shapes.kind:Points",
    "spans": "spans.kind:Spans",
    "pairs": "comparisons.kind:Pairs",
    "preferences": "comparisons.prompted:Preferences",  # pairs that have prompts
    "number": "numbers.kind:Numbers",
    "ranking": "rankings.kind:Rankings",
    "text": "texts.kind:Texts",
}


def kind_named(name: Any) -> Kind:
    if not isinstance(name, str) or name not in _CLASSES:
        raise unknown("kind", name, COLUMNS)
    return resolve_name(f"{__name__}.{_CLASSES[name]}")()


def likenesses(survey: Survey, options: Options) -> Iterator[tuple[str, Likeness]]:
    """The kinds that cells look like, where they would otherwise be read as classes."""
    if not options.exact_labels and (likeness := like_numbers(survey)):
        yield "number", likeness
    if (options.tidy or survey.list_errors) and (
        likeness := like_rankings(survey, options.label_sep)
    ):
        yield "ranking", likeness


def kind_of_marks(columns: Collection[str]) -> str | None:
    """The first kind of marks whose fields these are. Boxes stand before points, whose fields they have."""
    names = {*columns} | ({"width", "height"} if "xmax" in columns else set())
    return next(
        (own.name for own in COLUMNS.values() if own.are_marks and names >= {*own.fields}), None
    )


def kind_of_results(columns: list[str]) -> str | None:
    """The kind whose table of results has these columns, or None for labels and label sets."""
    names = set(columns)
    if columns[:2] == ["item", "score"]:
        return "pairs"
    if kind := kind_of_marks(columns):
        return kind
    if {"low", "high"} <= names:
        return "number"
    return "text" if "word_confidence" in names else None

"""The options of `read` as editors and type checkers see them, where they are passed on as `**options`."""

from collections.abc import Sequence
from typing import Any, Literal, TypedDict

from .._data.answers import Unticked

Names = str | Sequence[str] | None
Several = list[str] | Literal["all"]


class CellOptions(TypedDict, total=False):
    """Those that never change the type of what is read."""

    format: str | None
    task_col: Names
    worker_col: str | None
    label_col: str | None
    multi_label: bool | None
    unticked: Unticked | None
    classes: Any
    exact_labels: bool
    ignore_gold: bool
    ignore_text: bool
    sheet: str | None
    encoding: str | None
    kind: str | None
    worker_cols: Names
    missing: Any
    map: Any
    repeats: Literal["first", "last", "pool"] | None
    separator: str | None
    exclude_workers: Any
    proba_cols: Names
    confidence_col: str | None
    left_col: str | None
    right_col: str | None
    keep: Names
    answer_cols: Names
    vote_col: str | None
    header: int | None


class PlaceOptions(CellOptions, total=False):
    memory: str | int | None
    scheduler: Any


class CommonOptions(PlaceOptions, total=False):
    question: Names
    question_col: str | None


class ReadOptions(CommonOptions, total=False):
    label_sep: str

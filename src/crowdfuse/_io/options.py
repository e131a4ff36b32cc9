"""What the user said about how to read."""

from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Options:
    """See `read`."""

    format: str | None = None
    task_col: str | None = None
    worker_col: str | None = None
    label_col: str | None = None
    question: str | None = None
    multi_label: bool | None = None
    label_sep: str = "|"
    unticked: str | None = None
    classes: Any = None
    exact_labels: bool = False
    ignore_gold: bool = False
    sheet: str | None = None
    encoding: str | None = None

"""Answers as a layout or platform hands them over, and what the user said about reading them."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from .._base.lazy import pa
from .._base.types import Array, Floats
from .account import Origin
from .inputs import Inputs

UNNAMED = "(unnamed {})"  # stands for the worker of a task's nth answer, where the data names none
ANYONE = "anyone"  # made every comparison of a table without workers
# Columns that every table has: parts of its file's path, the row's number, and no worker at all.
FILE, FOLDER, PATH, ROW, NOBODY = "@file", "@folder", "@path", "@row", "@none"
LOG = "@log"  # only the table of a tool's log has this column
MARK = "@item"  # only the table of a folder of marks has this column
CONFIDENCE, PROBABILITY = "confidence", "probability of "  # in `Rows.numbers`; a class follows
# In `Rows.numbers` of a kind without a task column: how many answers a row stands for, and the keys of
# its prompt, of what tells it from other answers, and of its file.
COUNT, PROMPT, IDENTITY, SOURCE = "count", "prompt", "identity", "source"
_VERDICTS = {
    "1": "pass passed true yes correct c",
    "0.5": "p partial",
    "0": "fail failed false no incorrect i n",
}


@dataclass(frozen=True)
class Options:
    """How to read some files; see `read`. With nothing left open, this is the plan."""

    format: str | None = None
    kind: str | None = None
    task_col: tuple[str, ...] = ()
    worker_col: str | None = None
    worker_cols: tuple[str, ...] = ()
    label_col: str | None = None
    answer_cols: tuple[str, ...] = ()
    vote_col: str | None = None
    left_col: str | None = None
    right_col: str | None = None
    question: str | None = None
    question_col: str | None = None
    multi_label: bool | None = None
    label_sep: str = "|"
    unticked: str | None = None  # by default "no", except for workers who vote no explicitly
    classes: Any = None
    missing: tuple[str, ...] = ()
    map: Mapping[str, str] = field(default_factory=dict)
    repeats: str | None = None
    exclude_workers: tuple[str, ...] = ()
    proba_cols: tuple[str, ...] = ()
    confidence_col: str | None = None
    keep: tuple[str, ...] = ()
    exact_labels: bool = False
    ignore_gold: bool = False
    ignore_text: bool = False
    sheet: str | None = None
    separator: str | None = None
    encoding: str | None = None
    header: int | None = None
    kinds: tuple[str, ...] = ()  # that the method takes, unless it takes all
    has_tasks: bool = False  # whether a table of the tasks' content follows
    ranks: bool = False  # whether `rank` reads them
    by_prompt: bool = (
        True  # whether a comparison's task is its prompt with its pair, or the pair alone
    )
    system_col: str | None = None
    tidy: bool = True  # off for arrays, whose labels are neither split nor merged

    def allows(self, kind: str) -> bool:
        return not self.kinds or kind in self.kinds

    def column_of(self, field: str) -> str | None:
        """The one that the user named for a kind's field."""
        return getattr(self, f"{field}_col", None)


def as_scores(options: Options) -> Options:
    """For `rank`: a task is a prompt with its system, and words such as pass and fail are numbers."""
    system = options.system_col or ""
    steps = {word: value for value, words in _VERDICTS.items() for word in words.split()}
    steps |= {old: steps.get(new.lower(), new) for old, new in options.map.items()}
    task = (*(name for name in options.task_col if name != system), system)
    return replace(
        options, kind="number", task_col=task, map=steps, repeats=options.repeats or "pool"
    )


@dataclass
class Rows:
    """Columns of equal length.

    `fields` say what was answered, such as `label` and `vote`. Where they hold lists, a row is a whole
    answer. Otherwise it is one item, and the kind decides whether that is all of an answer.
    """

    origin: Origin
    task: pa.ChunkedArray
    worker: pa.ChunkedArray
    fields: dict[str, pa.ChunkedArray]
    format: str = "long table"
    columns: str = ""  # in words: what was taken as task, worker and label
    kind: str | None = None  # where the layout or the export leaves no doubt
    extras: dict[str, pa.ChunkedArray] = field(default_factory=dict)  # seconds, gold, text, image
    time: Floats | None = None  # of a worker's answers to a task, the one with the latest counts
    # The same from a table: its unparsed columns of times by name, the likeliest first.
    stamps: dict[str, pa.ChunkedArray] = field(default_factory=dict)
    numbers: dict[str, Floats] = field(default_factory=dict)  # by row, for the kind; NaN is blank
    notes: list[str] = field(default_factory=list)
    left_out: Counter[str] = field(default_factory=Counter)  # rows that are not in the columns
    classes: list[str] = field(default_factory=list)  # that exist even if nobody gave them
    may_be_single: bool = False  # whether lists of at most one label mean a single-label question
    lists_every_vote: bool = False  # whether a label that an answer does not list is unknown
    all_text: bool = False  # whether cells may have stray spaces
    inputs: Inputs = field(default_factory=Inputs)  # by task
    is_later: bool = False  # whether other rows of the file came before these

    def take(self, rows: Array) -> Rows:
        return replace(
            self,
            origin=self.origin.take(rows),
            task=self.task.take(rows),
            worker=self.worker.take(rows),
            fields={name: column.take(rows) for name, column in self.fields.items()},
            extras={name: column.take(rows) for name, column in self.extras.items()},
            time=None if self.time is None else self.time[rows],
            stamps={name: column.take(rows) for name, column in self.stamps.items()},
            numbers={name: values[rows] for name, values in self.numbers.items()},
        )

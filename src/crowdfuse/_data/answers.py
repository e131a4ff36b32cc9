"""`Answers`, in memory or in parts, and what they ask of their `Kind`.

Answers hold their kind, and its methods take answers, so the two are defined together.
docs/architecture.md shows how to add a kind.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, ClassVar, Literal, TypeAlias, TypeVar

import numpy as np

from .._base.errors import counted, warn
from .._base.lazy import pa, pc
from .._base.strings import as_text
from .._base.types import Array, Floats
from .._core.chunks import Parts, PerTask
from .._core.crowd import AnyCrowd, Crowd, PartitionedCrowd, SideData, Values
from .._core.engine import Engine, in_threads
from .._core.estimator import Estimate, Settings
from .account import Account, Origin
from .blocks import Block, Survey
from .coding import Grouper, Repeats
from .columns import BLANK, positions, recode
from .inputs import Inputs
from .rows import Options
from .traits import Columns, Words

if TYPE_CHECKING:
    from .findings import Agreement, Figure, Judgement, Paired, Scores

R = TypeVar("R")
Unticked = Literal["no", "unknown"]

GoldSource = (
    Literal["draw", "result", "sheet"] | None
)  # a whole random sample, or tables that we wrote
_PICKED: dict[GoldSource, str] = {
    "result": "from a table of results that was edited",  # nothing shows which of its rows anyone checked
    "sheet": "disputes that were decided",
}


class BaseAnswers:
    """A crowd with the names of its workers and classes, in memory or not."""

    _kind: Kind
    _crowd: AnyCrowd
    _class_ids: pa.Array
    _gold_source: GoldSource

    @property
    def classes(self) -> list[Any]:
        """The labels, sorted unless their order was given."""
        return self._class_ids.to_pylist()

    @property
    def kind(self) -> str:
        """The kind of answer, such as "label", "labels" or "number"."""
        return self._kind.name

    @property
    def multi_label(self) -> bool:
        """Whether an answer is a set of labels."""
        return self._kind.multi_label

    @property
    def unticked(self) -> Unticked:
        return "no" if self._crowd.unticked else "unknown"

    @property
    def n_answers(self) -> int:
        return self._crowd.n_answers

    @property
    def n_tasks(self) -> int:
        raise NotImplementedError

    @property
    def n_workers(self) -> int:
        return self._crowd.n_workers

    @property
    def n_classes(self) -> int:
        return self._crowd.n_classes

    def __len__(self) -> int:
        return self.n_answers

    def __str__(self) -> str:
        kind = self._kind
        workers = "unnamed workers" if self._crowd.unnamed else counted(self.n_workers, "worker")
        counts = (
            f"{counted(self.n_answers, f'{kind.title} answer')} by"
            f" {workers} on {counted(self.n_tasks, 'task')}"
        )
        noun = kind.words.class_noun
        return f"{counts}, {counted(self.n_classes, noun)}" if noun and self.n_classes else counts

    def __repr__(self) -> str:
        return f"<Answers: {self}>"

    def _auto(self, crowd: AnyCrowd, engine: Engine, settings: Settings) -> Estimate:
        """The default method's fit, where the gold's columns may say how it was chosen."""
        if crowd.n_gold and self._gold_source in _PICKED:
            blind = self._kind.auto(crowd.changed(Crowd.without_gold), engine, settings)
            return replace(blind, picked=_PICKED[self._gold_source])
        drawn = self._gold_source == "draw"
        return self._kind.auto(crowd, engine, settings._replace(drawn_gold=drawn))


@dataclass(frozen=True, eq=False, repr=False)
class Answers(BaseAnswers):
    """Answers in memory. Users get a subclass with constructors, from `_read/arrays.py`."""

    _kind: Kind
    _crowd: Crowd
    task_ids: pa.Array
    worker_ids: pa.Array
    _class_ids: pa.Array
    _answered: Array | None  # positions in task_ids of the crowd's tasks, unless that is all
    account: Account
    seconds: Array | None = None
    _renames: Mapping[str, str] = field(default_factory=dict)  # of labels, which gold follows too
    _inputs: Inputs = field(default_factory=Inputs)
    _gold_source: GoldSource = None
    _guessed: Floats | None = (
        None  # a posterior's row for each task without an answer, if asked for
    )

    @property
    def n_tasks(self) -> int:
        return len(self.task_ids)

    def to_arrow(self, seconds: bool = False) -> pa.Table:
        """The long table: task, worker, label, for multi-label answers vote, and if asked seconds."""
        answer, said = self._kind.decode(self._crowd, self._class_ids)
        columns = {
            "task": self._answered_ids.take(self._crowd.task[answer]),
            "worker": self.worker_ids.take(self._crowd.worker[answer]),
            **said,
        }
        if seconds:
            spent = np.full(len(answer), np.nan) if self.seconds is None else self.seconds[answer]
            columns["seconds"] = pa.array(spent, from_pandas=True)
        return pa.table(columns)

    def gold_table(self) -> pa.Table:
        """task and label of the gold that came with the answers. An empty set has a null label."""
        return self._kind.gold_table(self)

    def text_table(self) -> pa.Table:
        """task and text, for the tasks whose text came with the answers."""
        side, ids = self._crowd.side, self._answered_ids
        tables = [pa.table({"task": ids[:0], "text": pa.array([], pa.large_string())})]
        if side and side.text is not None:
            tables.append(pa.table({"task": ids, "text": side.text}))
        if side and side.unanswered and side.unanswered.text is not None:
            tables.append(pa.table({"task": self._unanswered_ids, "text": side.unanswered.text}))
        return pa.concat_tables(tables).drop_null()

    def _texts_of(self, tasks: pa.Array) -> pa.Table:
        table = self.text_table()
        return table.filter(pc.is_in(table["task"], tasks))

    @property
    def _unanswered_ids(self) -> pa.Array:
        return self.task_ids.filter(self._for_all_tasks(np.zeros(self._crowd.n_tasks, bool), True))

    @property
    def _answered_ids(self) -> pa.Array:
        return self.task_ids if self._answered is None else self.task_ids.take(self._answered)

    def _for_all_tasks(self, values: Array, fill: Any) -> Array:
        """Rows of the crowd's tasks, with `fill`, or its rows, put in for the unanswered ones."""
        if self._answered is None:
            return values
        full, others = (
            np.empty((self.n_tasks, *values.shape[1:]), values.dtype),
            np.ones(self.n_tasks, bool),
        )
        full[self._answered], others[self._answered] = values, False
        full[others] = fill
        return full

    def _by_class(self, rows: Floats) -> pa.Table:
        """task, and a column for each class. One that is itself called task becomes task_."""
        names = [
            "task_" if name == "task" else name for name in as_text(self._class_ids).to_pylist()
        ]
        return pa.table([self.task_ids, *rows.T], ["task", *names])

    def _values_in(self, classes: pa.Array) -> tuple[Values, pa.Array]:
        """(the values in the codes of `classes`, those classes with any new ones added)"""
        values, own = self._crowd.values, self._class_ids
        if not len(own):
            return values, classes
        new = own.filter(positions(own, classes, loosely=True) == BLANK)
        classes = pa.concat_arrays([classes, new.cast(classes.type)])
        label = recode(values["label"], positions(own, classes, loosely=True))
        return values.with_fields(label=label), classes

    def _only(self, tasks: Array) -> Answers:
        """Some of the crowd's tasks, in increasing order and without side data."""
        crowd, ids = replace(self._crowd, side=None).take(tasks), self._answered_ids.take(tasks)
        return replace(self, _crowd=crowd, task_ids=ids, _answered=None, _guessed=None)

    # As in `Crowd`, for work that needs names.

    def _each(self, function: Callable[..., Any], *args: Any) -> PerTask:
        return function(self, *args)

    def _total(self, function: Callable[..., R], *args: Any) -> R:
        return function(self, *args)

    def _beside(self, items: list[Any]) -> PerTask:
        """An item for each part, as an argument of these."""
        return items[0]

    def _changed(self, function: Callable[..., Answers], *args: Any) -> Answers:
        return function(self, *args)


@dataclass(frozen=True, eq=False, repr=False)
class PartitionedAnswers(BaseAnswers):
    """What `read` gives for `memory=`, `scheduler=` or a Dask frame. Its counts, `classes`,
    `worker_ids` and `account` are as in `Answers`."""

    _kind: Kind
    _parts: Parts[Answers]  # runs of tasks, without the workers' ids
    _crowd: PartitionedCrowd
    worker_ids: pa.Array
    _class_ids: pa.Array
    account: Account
    _n_tasks: int
    _memory: int  # bytes that this process may use
    # These three are as in `Answers`.
    _renames: Mapping[str, str] = field(default_factory=dict)
    _inputs: Inputs = field(default_factory=Inputs)
    _gold_source: GoldSource = None

    @property
    def n_tasks(self) -> int:
        return self._n_tasks

    @property
    def task_ids(self) -> pa.Array:
        return pa.concat_arrays(list(self._parts.results(getattr, "task_ids")))

    @property
    def _answered_ids(self) -> pa.Array:
        return pa.concat_arrays(list(self._parts.results(getattr, "_answered_ids")))

    def _each(self, function: Callable[..., Any], *args: Any) -> PerTask:
        return self._parts.map(function, *args)

    def _total(self, function: Callable[..., R], *args: Any) -> R:
        return self._parts.sum(function, *args)

    def _beside(self, items: list[Any]) -> PerTask:
        return self._parts.like(items)

    def _changed(self, function: Callable[..., Answers], *args: Any) -> PartitionedAnswers:
        parts, old = self._each(function, *args), self._crowd
        crowd = replace(partitioned_crowd(parts), side=old.side, history=old.history)
        return replace(self, _parts=parts, _crowd=crowd)

    def _with_own_text(self, in_parts: bool) -> PartitionedAnswers:
        """With the text that came with the answers as side data. Not every fit can take it `in_parts`."""
        side = self._crowd.side or SideData()
        is_wanted = side.text is None and not side.ignore_text and self._kind.text_cost
        if not is_wanted or not (size := self._total(_text_bytes)):
            return self
        if in_parts and side.numbers is None:
            side = replace(side, in_parts=self._each(_own_content))
            return replace(self, _crowd=replace(self._crowd, side=side))
        if (needed := size * self._kind.text_cost) > self._memory:
            warn(
                f"the tasks' text is held whole, and may take {needed // 10**6 + 1:,} MB beyond --memory;"
                " --ignore-text does without it"
            )
        text = pa.concat_arrays(list(self._parts.results(_text)))
        return replace(self, _crowd=replace(self._crowd, side=replace(side, text=text)))

    def _texts_of(self, tasks: pa.Array) -> pa.Table:
        side = self._crowd.side
        tables = list(self._parts.results(Answers._texts_of, tasks))
        if side is not None and side.text is not None:  # it stands first, and so counts
            tables.insert(0, pa.table({"task": self._answered_ids, "text": side.text}))
        return pa.concat_tables(tables)


AnyAnswers: TypeAlias = Answers | PartitionedAnswers


def partitioned_crowd(parts: Parts[Answers]) -> PartitionedCrowd:
    return PartitionedCrowd.of(parts.map(_bare_crowd))


def _bare_crowd(answers: Answers) -> Crowd:
    return replace(answers._crowd, side=None)


def _text(answers: Answers) -> pa.Array:
    side, n_tasks = answers._crowd.side, answers._crowd.n_tasks
    return pa.nulls(n_tasks, pa.large_string()) if side is None or side.text is None else side.text


def _own_content(answers: Answers) -> SideData:
    return SideData(_text(answers))


def _text_bytes(answers: Answers) -> int:
    text, side = _text(answers), answers._crowd.side
    return text.nbytes if side and side.has_tasks and text.null_count < len(text) else 0


class Codec:
    """A kind's way from cells to values. It is made from the survey of all blocks."""

    classes: pa.Array  # what the values' codes name, if they have any
    takes_probabilities: bool = False
    pools: bool = False  # whether it takes a worker's samples, even without probabilities

    def encode(self, block: Block) -> Mapping[str, Any]:
        """Arrays of numbers, or of lists of them, with a row for each of the block's.

        Every error that names a line is raised here.
        """
        raise NotImplementedError

    def crowd(self, grouper: Grouper, rows: pa.Table) -> Crowd:
        """From the encoded rows of some whole tasks."""
        raise NotImplementedError

    def task_ids(self, ids: pa.Array) -> pa.Array:
        """The final form of the ids that the rows came with."""
        return ids

    def reconsidered(self, repeats: Repeats, total: Callable[..., Any], notes: list[str]) -> Codec:
        """Another codec, if all the crowds show that the rows mean something else. It is asked in turn.

        total(f, *args) adds up f(crowd, *args) over the crowds.
        """
        return self

    def check(self, answers: AnyAnswers) -> None:
        """Warn of what looks like a misreading."""


class Kind:
    """What general code asks of every kind of answer. `abilities.py` has the rest.

    A `posterior` is `Estimate.posterior`, whose form only the kind knows. A method that takes
    `Answers` or a `Crowd` is run on each part of a large job.
    """

    columns: ClassVar[Columns]
    words: ClassVar[Words]
    title: ClassVar[str]  # as in "12 single-label answers"
    multi_label: ClassVar[bool] = False
    scalar_field: ClassVar[str | None] = None  # of `Values`, if an answer is one class or number
    text_cost: ClassVar[int] = 0  # bytes that a fit holds for a byte of task text, if it uses any
    compared_methods: ClassVar[tuple[str, ...]] = ("auto",)  # that `compare` runs unasked
    main_scores: ClassVar[tuple[str, ...]]  # that `compare` shows on a terminal

    @property
    def name(self) -> str:
        return self.columns.name

    @property
    def needs_overlap(self) -> bool:
        """Whether a task needs the answers of several workers."""
        return self.columns.has_task_column

    # Reading and writing.

    def codec(self, survey: Survey, origin: Origin, options: Options, notes: list[str]) -> Codec:
        """The way from these cells to values. `notes` takes what was chosen for the user."""
        raise NotImplementedError

    def abridged(self, survey: Survey) -> Survey:
        """One block's survey, without long cells that `codec` does not need, and with their `n_bytes`."""
        return survey

    def task_names(self, fields: Mapping[str, Any], trim: bool) -> Any:
        """The task that each row's fields imply, for a kind whose tables have no task column."""
        raise NotImplementedError

    def decode(self, crowd: Crowd, classes: pa.Array) -> tuple[Array, dict[str, Any]]:
        """(each row's answer, the columns after task and worker) of the long table."""
        raise NotImplementedError

    # Gold and truth.

    def with_gold(self, answers: AnyAnswers, gold: Answers) -> AnyAnswers:
        """The answers with `gold` in their crowd. It holds one answer for each of some of their tasks."""
        raise NotImplementedError

    def gold_table(self, answers: Answers) -> pa.Table:
        """The crowd's gold, with a task column and the columns of an answer."""
        raise NotImplementedError

    def pin_gold(self, crowd: Crowd, posterior: Any) -> Any:
        """The posterior, made certain of the gold tasks. The one given may be written to."""
        raise NotImplementedError

    def scores(self, paired: Paired) -> Scores:
        """The scores of results against the truth, as a function of the tasks to count."""
        raise NotImplementedError

    # Fitting.

    def auto(self, crowd: AnyCrowd, engine: Engine, settings: Settings) -> Estimate:
        """The default method. Gold that was picked settles its own tasks and teaches nothing."""
        raise NotImplementedError

    def check_fit(self, answers: AnyAnswers, estimate: Estimate) -> None:
        """Add the notes and warnings of the default method that need names or texts."""

    # Results.

    def confidence(self, crowd: Crowd, posterior: Floats) -> Floats:
        """(n_tasks,) the chance that each result is right."""
        raise NotImplementedError

    def task_table(self, answers: Answers, posterior: Floats, label_sep: str | None) -> pa.Table:
        """task, label, confidence, n_answers and more. Without `label_sep`, lists stay lists."""
        raise NotImplementedError

    def result_table(
        self, answers: AnyAnswers, estimate: Estimate, label_sep: str | None
    ) -> PerTask:
        """The main output. Its first two columns are the id and the result."""
        return answers._each(_table_by_runs, estimate.posterior, label_sep)

    def by_task(self, table: pa.Table) -> dict[Any, Any]:
        """`Result.labels`, from the main output."""
        return dict(zip(table[0].to_pylist(), table[1].to_pylist(), strict=True))

    def task_results(self, answers: Answers, posterior: Floats, label_sep: str) -> Any:
        """The result of each answered task, as one cell."""
        labels = self.task_table(answers, posterior, label_sep)["label"]
        return labels if answers._answered is None else labels.take(answers._answered)

    def priority(self, answers: Answers, posterior: Floats) -> Floats:
        """How much one more answer is expected to help each task, unanswered ones too."""
        raise NotImplementedError

    def doubts(self, answers: Answers, posterior: Floats) -> list[str]:
        """Why each task is in the queue, in words."""
        raise NotImplementedError

    def to_show(self, answers: Answers) -> Mapping[str, Any]:
        """Columns that a reposted task needs and that its answers hold, with a row per answered task."""
        return {}

    def score_workers(self, answers: AnyAnswers, estimate: Estimate, engine: Engine) -> Judgement:
        """The workers' skill and flags, which mean the same whichever method made the estimate."""
        raise NotImplementedError

    def answer_errors(self, crowd: AnyCrowd) -> AnswerErrors:
        """The function that judges each answer, in any part of this crowd."""
        raise NotImplementedError

    def agreement(self, answers: AnyAnswers, ordered: bool) -> Agreement:
        """How far the workers agree. `alpha_from_terms` gives alpha under any distance."""
        raise NotImplementedError

    def class_sizes(self, crowd: Crowd) -> Array:
        """How often each class of `Agreement.label_alpha` was given."""
        return np.zeros(0, np.int64)

    def figures(self, answers: AnyAnswers, estimate: Estimate) -> list[Figure]:
        """What the report draws beside its plots of confidence and skill."""
        return []


# From answers, their posterior and a label separator: each answer as one cell, and the chance that it
# is wrong.
AnswerErrors: TypeAlias = Callable[[Answers, Any, str], tuple[Any, Any]]


def _table_by_runs(answers: Answers, posterior: Floats, label_sep: str | None) -> pa.Table:
    if answers._answered is not None:
        return _marked_table(answers, posterior, label_sep)

    def table(run: Crowd) -> pa.Table:
        own = replace(answers, _crowd=run, task_ids=answers.task_ids[run.task_span])
        return _marked_table(own, posterior[run.task_span], label_sep)

    return pa.concat_tables(in_threads(table, answers._crowd.runs()))


def _marked_table(answers: Answers, posterior: Floats, label_sep: str | None) -> pa.Table:
    table, crowd = answers._kind.task_table(answers, posterior, label_sep), answers._crowd
    if crowd.gold is None:
        return table
    return table.append_column("gold", pa.array(answers._for_all_tasks(crowd.has_gold, False)))

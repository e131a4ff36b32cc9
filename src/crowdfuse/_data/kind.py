"""What general code asks of a kind of answer. docs/architecture.md shows how to add one."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import IO, TYPE_CHECKING, Any, ClassVar

import numpy as np

from .._base.errors import InputError, unknown
from .._base.lazy import pa
from .._base.types import Array, Floats, Mask
from .._core.chunks import PerTask
from .._core.crowd import Crowd
from .._core.engine import Engine, MemoryParts
from .._core.estimator import Estimate, Settings
from .._core.gold_sample import DOUBTFUL, EASY, standing
from .._core.partitioned import AnyCrowd
from .account import Origin
from .blocks import Survey
from .coding import Codec
from .findings import Agreement, Judgement, Likeness, Plot, Scoring, Sketch
from .rows import Options

if TYPE_CHECKING:
    from .answers import Answers, GoldSource
    from .partitioned import AnyAnswers

KINDS: dict[str, Kind] = {}  # a kind joins when crowdfuse/__init__.py imports its folder
DEFAULT_KIND = "label"


class Kind:
    """A kind holds no state. A `posterior` is `Estimate.posterior`, whose form only the kind knows.

    A method that takes `Answers` or a `Crowd` is run on each part of a large job.
    """

    name: ClassVar[str]
    title: ClassVar[str]  # as in "12 single-label answers"
    result_noun: ClassVar[str] = "label"  # what a task ends up with
    # Where a result can be partly right: completes "A confidence is the expected ...".
    confidence_meaning: ClassVar[str] = ""
    class_noun: ClassVar[str] = ""  # what the values' codes name, if they have any
    skill_meaning: ClassVar[str]  # completes "Skill is a worker's estimated ..."
    # The columns that hold an answer, with other names that they go by. `label` has the usual ones too.
    fields: ClassVar[Mapping[str, tuple[str, ...]]] = {"label": ()}
    # Tables without those columns: the column that each field is then taken from.
    other_fields: ClassVar[tuple[Mapping[str, str], ...]] = ()
    # Of a kind of marks: other columns that say the same, and are preferred if all are there.
    equivalent_fields: ClassVar[Mapping[str, tuple[str, ...]]] = {}
    optional_fields: ClassVar[tuple[str, ...]] = ()
    label_names: ClassVar[tuple[str, ...]] = ()  # of an optional label column, or the one left
    in_one_cell: ClassVar[bool] = False  # whether a label column may hold what the fields say
    in_one_row: ClassVar[bool] = False  # whether one row of those fields is usually a whole answer
    has_task_column: ClassVar[bool] = True
    needs_overlap: ClassVar[bool] = True  # whether a task needs several workers' answers
    multi_label: ClassVar[bool] = False
    numeric: ClassVar[bool] = False  # whether any number is an answer, however seldom it is given
    scalar_field: ClassVar[str | None] = None  # of `Values`, if an answer is one class or number
    text_cost: ClassVar[int] = 0  # bytes that a fit holds for a byte of task text, if it uses any
    takes_families: ClassVar[bool] = False  # whether `auto` uses trusted workers and groups
    compared_methods: ClassVar[tuple[str, ...]] = ("auto",)  # that `compare` runs unasked
    compared_with_side: ClassVar[tuple[str, ...]] = ()  # and given task or worker data
    main_scores: ClassVar[tuple[str, ...]]  # that `compare` shows on a terminal
    has_error_range: ClassVar[bool] = False  # whether `auto` gives `Estimate.least_error`
    scores_proba: ClassVar[bool] = False  # whether `scoring` has a use for the probabilities
    quantity: ClassVar[str] = ""  # what `estimate` calls the mean of `predicted`, if there is one
    report_columns: ClassVar[Mapping[str, str]] = {}  # titles of the workers' own columns

    def __init_subclass__(cls) -> None:
        if "name" in vars(cls):
            KINDS[cls.name] = cls()

    # Reading.

    def codec(self, survey: Survey, origin: Origin, options: Options, notes: list[str]) -> Codec:
        """`notes` takes the readings that were chosen for the user."""
        raise NotImplementedError

    def abridged(self, survey: Survey) -> Survey:
        """One block's survey, without long cells that `codec` does not need, and with their `n_bytes`."""
        return survey

    def likeness(self, survey: Survey, options: Options) -> Likeness | None:
        """Whether cells that would be read as classes look like this kind instead."""
        return None

    def task_names(self, fields: Mapping[str, Any], trim: bool) -> Any:
        """For a kind whose tables have no task column: the one that its fields imply."""
        raise NotImplementedError

    # Answers and gold as tables.

    def decode(self, crowd: Crowd, classes: pa.Array) -> tuple[Array, dict[str, Any]]:
        """(each row's answer, the columns after task and worker) of the long table."""
        raise NotImplementedError

    def gold_table(self, answers: Answers) -> pa.Table:
        raise NotImplementedError

    def with_gold(
        self, answers: AnyAnswers, gold: Any, label_sep: str, optional: bool = False
    ) -> AnyAnswers:
        """`gold` is a file, table or dict. Of `optional` gold, what cannot be used is skipped."""
        raise NotImplementedError

    def in_order(self, answers: AnyAnswers, order: Any) -> AnyAnswers:
        raise InputError("an order applies only to single-label answers")

    def with_radius(self, radius: float) -> Kind:
        """A copy that takes answers within this distance to mean the same."""
        raise InputError(f"a radius applies only to points, and these are {self.title} answers")

    # Fitting.

    def auto(self, crowd: AnyCrowd, engine: Engine, settings: Settings) -> Estimate:
        """The default method, for a crowd with random gold or none."""
        raise NotImplementedError

    def fitted(
        self, crowd: AnyCrowd, engine: Engine, settings: Settings, source: GoldSource
    ) -> Estimate:
        """`default`, where the gold's own columns may say how it was chosen."""
        if source == "result":  # nothing shows which of its rows anyone checked
            blind = self.default(crowd.changed(Crowd.without_gold), engine, settings)
            return replace(blind, picked="from a table of results that was edited")
        return self.default(crowd, engine, settings._replace(drawn_gold=source == "draw"))

    def default(self, crowd: AnyCrowd, engine: Engine, settings: Settings) -> Estimate:
        """`auto` with any gold. Gold that was picked settles its own tasks and teaches nothing."""
        if crowd.n_gold and not settings.drawn_gold:
            blind = self.auto(crowd.changed(Crowd.without_gold), engine, settings)
            if picked := self.picked(crowd, blind):
                return replace(blind, picked=picked)
        return self.auto(crowd, engine, settings)

    def picked(self, crowd: AnyCrowd, blind: Estimate) -> str:
        """`Estimate.picked`, given the fit that did not see the gold."""
        side = standing(crowd, crowd.each(self.confidence, blind.posterior))
        return ("", EASY, DOUBTFUL)[side]

    def review(self, answers: AnyAnswers, estimate: Estimate) -> None:
        """Add to the notes and warnings of the default method what needs the names."""

    def pin_gold(self, crowd: Crowd, posterior: Floats) -> Floats:
        """The posterior, certain of the gold tasks. It may be written to."""
        raise NotImplementedError

    def with_history(self, answers: AnyAnswers, path: Any) -> tuple[AnyAnswers, Any]:
        """(the answers with their workers' history, the saved model at `path`)"""
        raise InputError(f"a saved model cannot be used with {self.title} answers")

    def saved_model(
        self,
        answers: AnyAnswers,
        estimate: Estimate,
        judgement: Judgement,
        earlier: Any,
        decay: float,
    ) -> Any:
        """The model file, as a `Successor`. The `earlier` model keeps the weight `decay`."""
        raise InputError(f"a model cannot be saved from {self.title} answers")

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
        return answers._each(self._table_by_runs, estimate.posterior, label_sep)

    def _table_by_runs(
        self, answers: Answers, posterior: Floats, label_sep: str | None
    ) -> pa.Table:
        if answers._answered is not None:
            return self._marked_table(answers, posterior, label_sep)

        def table(run: Crowd) -> pa.Table:
            own = replace(answers, _crowd=run, task_ids=answers.task_ids[run.task_span])
            return self._marked_table(own, posterior[run.task_span], label_sep)

        return pa.concat_tables(MemoryParts(answers._crowd.runs()).results(table))

    def _marked_table(self, answers: Answers, posterior: Floats, label_sep: str | None) -> pa.Table:
        table, crowd = self.task_table(answers, posterior, label_sep), answers._crowd
        if crowd.gold is None:
            return table
        return table.append_column("gold", pa.array(answers._for_all_tasks(crowd.has_gold, False)))

    def proba(self, answers: Answers, posterior: Floats) -> Floats:
        """(n_tasks, n_classes), with rows for the unanswered tasks too."""
        raise InputError(f"{self.title} answers have no classes, and so no table of probabilities")

    def priority(self, answers: Answers, posterior: Floats) -> Floats:
        """For every task, unanswered ones too: how much one more answer is expected to help."""
        raise NotImplementedError

    def forecast(
        self, answers: AnyAnswers, posterior: Any, budgets: list[int], safe: float
    ) -> list[tuple[int, float]] | None:
        """For each budget: (the answers that the queue would buy, the error rate after them)."""
        return None

    def doubts(self, answers: Answers, posterior: Floats) -> list[str]:
        """For every task, in words: why it is in the queue."""
        raise NotImplementedError

    def to_show(self, answers: Answers) -> Mapping[str, Any]:
        """Columns that a reposted task needs and that its answers hold, with a row per answered task."""
        return {}

    def judge(self, answers: AnyAnswers, estimate: Estimate, engine: Engine) -> Judgement:
        raise NotImplementedError

    def agreement(self, answers: AnyAnswers, ordered: bool) -> Agreement:
        """`alpha_from_terms` (`_core/reliability.py`) gives alpha and its error for a distance."""
        raise NotImplementedError

    def class_sizes(self, crowd: Crowd) -> Array:
        """How often each class of `Agreement.label_alpha` was given."""
        return np.zeros(0, np.int64)

    def plots(self, answers: AnyAnswers, estimate: Estimate) -> list[Plot]:
        """For the report, beside its plots of confidence and skill."""
        return []

    def confusion(self, answers: AnyAnswers, posterior: PerTask, worker: int | None) -> Array:
        """Answers by (final label, given label), of all workers or of the one with this code."""
        raise InputError(f"confusions are for single-label answers, and these are {self.title}")

    def sketches(self, answers: Answers, posterior: Any, texts: list[str | None]) -> list[Sketch]:
        """One for each of a few answered tasks, whose texts are given."""
        return []

    def said(self, crowd: Crowd, classes: pa.Array) -> list[tuple[Any, ...]]:
        """For a kind without `sketches`: each answer as a tuple of labels."""
        return [(label,) for label in pa.array(self.decode(crowd, classes)[1]["label"]).to_pylist()]

    def by_task(self, table: pa.Table) -> dict[Any, Any]:
        """`Result.labels`, from the main output."""
        return dict(zip(table[0].to_pylist(), table[1].to_pylist(), strict=True))

    def decisions(self, table: pa.Table) -> Any:
        """From the main output, a column in which equal results are equal cells."""
        return table[1]

    def exported(self, answers: AnyAnswers, estimate: Estimate) -> Callable[[IO[bytes]], object]:
        """What writes the results in the format that this kind's training tools read."""
        raise InputError(f"{self.title} answers have no export format; their table is the output")

    def opinion_table(self, answers: AnyAnswers) -> PerTask:
        """task, and then the share of opinion for each class."""
        raise InputError(f"soft labels are for single-label answers, and these are {self.title}")

    def judged(
        self, answers: Answers, posterior: Floats, distance: Any, label_sep: str
    ) -> tuple[Any, Any]:
        """By answer: (what it says, as one cell; the chance that it is wrong)"""
        raise NotImplementedError

    def distance(self, crowd: AnyCrowd) -> Any:
        """For `judged`, if it compares answers in a way that depends on the whole crowd."""
        return None

    def task_results(self, answers: Answers, posterior: Floats, label_sep: str) -> Any:
        """The result of each answered task, as one cell."""
        labels = self.task_table(answers, posterior, label_sep)["label"]
        return labels if answers._answered is None else labels.take(answers._answered)

    def vectors(self, crowd: Crowd) -> tuple[Any, Any] | None:
        """(a row per answer, a row per gold task) from 0 to 1, with columns that mean the same on
        every task. They may be sparse arrays. Without them, `review` rejects nobody."""
        return None

    # Estimates, for a kind with a `quantity`.

    def steadied(self, crowd: AnyCrowd, posterior: PerTask) -> tuple[PerTask, PerTask | None]:
        """For a mean: (the rows to predict from, the squared error at stake in each task)"""
        return posterior, None

    def predicted(self, posterior: Floats) -> Floats:
        """For these rows, a column per class, or one for a kind without classes."""
        raise NotImplementedError

    def predicted_sums(self, posterior: Floats, group: Array, counted: Mask, n: int) -> Floats:
        """(n, columns) sums of `predicted` over the counted tasks of each of n groups."""
        columns = self.predicted(posterior).T
        return np.column_stack([np.bincount(group, column * counted, n) for column in columns])

    def gold_values(self, crowd: Crowd) -> Floats:
        """The truth of `predicted`, with a row per gold task."""
        raise NotImplementedError

    def is_right(self, predicted: Floats, truth: Floats) -> Mask | None:
        """By row, for a kind whose results are either right or wrong."""
        return None

    # Scoring against truth.

    def wrote(self, columns: list[str]) -> bool:
        """Whether a table of results with these columns is surely of this kind."""
        return False

    def scoring(
        self, results: Any, truth: Any, proba: Any, label_sep: str, inferred: bool
    ) -> Scoring:
        """The first three are tables or their sources. `inferred` says that nobody named the kind."""
        raise NotImplementedError


def kind_named(name: Any) -> Kind:
    if not isinstance(name, str) or name not in KINDS:
        raise unknown("kind", name, KINDS)
    return KINDS[name]

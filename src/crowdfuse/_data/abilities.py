"""What only some kinds of answer can do. A kind that can has the class among its bases."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, ClassVar, TypeVar

import numpy as np

from .._base.errors import InputError
from .._base.lazy import pa
from .._base.types import Array, Floats, Mask
from .._core.chunks import PerTask
from .._core.crowd import AnyCrowd, Crowd, Values
from .._core.estimator import Estimate
from .answers import Answers, AnyAnswers, Kind

if TYPE_CHECKING:
    from .findings import Content, Paired, Sketch


class Ability(Kind):
    offered_by: ClassVar[str]  # completes "... needs ..."


A = TypeVar("A", bound=Ability)


def able(kind: Kind, ability: type[A], purpose: str) -> A:
    """The kind, which must have the ability that `purpose` needs."""
    if not isinstance(kind, ability):
        raise InputError(f"{purpose} needs {ability.offered_by}, not {kind.title} answers")
    return kind


class TakesTrust(Ability):
    """`auto` uses `Settings.trusted` and `Settings.groups`."""

    offered_by = "labels, label sets, numbers or comparisons"


class HasOutcomes(Ability):
    """A worker's answers to a task come down to one of a few outcomes, which have no names."""

    def as_outcomes(self, crowd: Crowd) -> Crowd:
        """With one answer for each task and worker, whose field `label` is its outcome."""
        raise NotImplementedError


class TakesWinners(Ability):
    """Gold names a task's winner among its own items."""

    def with_winners(self, answers: AnyAnswers, tasks: pa.Array, winners: pa.Array) -> AnyAnswers:
        raise NotImplementedError


class Decidable(Ability):
    """An answer is one cell, in which someone can type the right one."""

    offered_by = "labels, label sets, numbers or text"


class MatchesMarks(Ability):
    """Two answers share some of their marks."""

    def n_shared(self, ours: Values, theirs: Values) -> Array:
        """For each pair of answers: the marks that match and have the same class."""
        raise NotImplementedError


class HasClasses(TakesTrust, Decidable):
    """A posterior is the probability of each class."""

    offered_by = "labels or label sets"

    def proba(self, answers: Answers, posterior: Floats) -> Floats:
        """(n_tasks, n_classes) probabilities, with rows for the unanswered tasks too."""
        raise NotImplementedError

    def shares(self, answers: AnyAnswers, posterior: PerTask) -> dict[str, float]:
        """By class, the share of the answered tasks that end up with it."""
        raise NotImplementedError

    def with_history(self, answers: AnyAnswers, saved: Any) -> tuple[AnyAnswers, Any]:
        """(the answers with their workers' history, what the run knows of the `saved` model or file)"""
        raise NotImplementedError

    def learned(
        self, answers: AnyAnswers, estimate: Estimate, evidence: Any, earlier: Any, decay: float
    ) -> Any:
        """The model to save. The `earlier` model keeps the weight `decay`."""
        raise NotImplementedError

    def confusion(self, crowd: Crowd, posterior: Floats, worker: int | None) -> Any:
        """Sparse counts by (final label, given label), of all workers or of the one with this code.

        For label sets, a last row and column stand for no label.
        """
        raise NotImplementedError

    def with_guesses(self, answers: AnyAnswers, estimate: Estimate) -> AnyAnswers:
        """The answers with `_guessed`: from each task's content, or else the shares of the classes."""
        raise NotImplementedError

    def correlation(self, crowd: AnyCrowd, posterior: PerTask) -> Floats:
        """(n_classes, n_classes) of the final labels."""
        raise NotImplementedError

    def opinion_table(self, answers: AnyAnswers) -> PerTask:
        """task, and then the share of opinion for each class."""
        raise NotImplementedError

    def forecast(
        self, answers: AnyAnswers, posterior: Any, budgets: list[int], safe: float
    ) -> list[tuple[int, float]]:
        """For each budget: (the answers that the queue would buy, the error rate after them)."""
        raise NotImplementedError

    def class_scores(self, paired: Paired) -> pa.Table:
        """label, precision, recall, f1 and n_true, against the truth."""
        raise NotImplementedError


class HasOneClass(HasClasses):
    """Each task is of one class, and `auto` gives `Estimate.least_error`."""

    offered_by = "single labels"

    def in_order(self, answers: AnyAnswers, order: Any) -> AnyAnswers:
        """The answers with the steps of a scale as their classes."""
        raise NotImplementedError


class HasLabelSets(HasClasses):
    """Each label of a task is a decision of its own. `cut` is the probability from which one is sure."""

    offered_by = "label sets"

    def per_label(
        self, answers: AnyAnswers, posterior: PerTask, default: Estimate, cut: float
    ) -> pa.Table:
        """`Result.per_label` for the labels of `posterior`, going by the default method's estimate."""
        raise NotImplementedError

    def sure_decisions(self, crowd: Crowd, posterior: Floats, cut: float) -> Array:
        """Of the labels that are kept: those that are sure, and all. Then the same of the others."""
        raise NotImplementedError

    def in_doubt(self, answers: Answers, posterior: Floats, cut: float, label_sep: str) -> pa.Array:
        """For each task, the labels to ask about again."""
        raise NotImplementedError


class Estimable(Ability):
    """Answers and results are vectors whose columns mean the same on every task."""

    offered_by = "labels, label sets or numbers"
    quantity: ClassVar[str]  # what `estimate` calls the mean of `predicted`

    def vectors(self, crowd: Crowd) -> tuple[Any, Any]:
        """(a row per answer, a row per gold task) from 0 to 1, dense or sparse, for `review`."""
        raise NotImplementedError

    def steadied(self, crowd: AnyCrowd, posterior: PerTask) -> tuple[PerTask, PerTask | None]:
        """(the rows to predict from, the squared error of a mean that is at stake in each task)"""
        return posterior, None

    def predicted(self, posterior: Floats) -> Floats:
        """These rows with a column per class, or with one for a kind without classes."""
        raise NotImplementedError

    def predicted_sums(self, posterior: Floats, group: Array, counted: Mask, n: int) -> Floats:
        """(n, columns) sums of `predicted` over the counted tasks of each of n groups."""
        columns = self.predicted(posterior).T
        return np.column_stack([np.bincount(group, column * counted, n) for column in columns])

    def gold_values(self, crowd: Crowd) -> Floats:
        """The truth of `predicted`, with a row per gold task."""
        raise NotImplementedError

    def is_right(self, predicted: Floats, truth: Floats) -> Mask | None:
        """Whether each row is right, or None if results are not simply right or wrong."""
        return None


class HasParts(Ability):
    """An answer is made of parts, such as words or boxes, and so can be partly right."""

    def sketches(self, answers: Answers, posterior: Any, texts: list[str | None]) -> list[Sketch]:
        """A sketch for each of a few answered tasks, whose texts are given."""
        raise NotImplementedError

    def decisions(self, table: pa.Table) -> Any:
        """A column with a cell for each task of the main output, which is equal for equal results."""
        return table[1]


class Exportable(Ability):
    """Results have a format that training tools read."""

    offered_by = (
        "label sets, spans, shapes, masks, or comparisons with prompts (--kind pairs, --task-col)"
    )
    suffixes: tuple[str, ...] = (".json",)  # of the file's name

    def exported(self, answers: AnyAnswers, estimate: Estimate) -> Content:
        raise NotImplementedError


class TakesRadius(Ability):
    """`auto` uses `Settings.radius`, and `scores` uses `Paired.radius`."""

    offered_by = "points"

"""Labels and label sets as kinds of answer."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from ..._base.backend import kernels
from ..._base.errors import listed, warn
from ..._base.lazy import on_use, pc, sparse
from ..._base.memory import require_memory
from ..._base.strings import as_text
from ..._base.types import Array, Floats, Mask
from ..._core.chunks import PerTask
from ..._core.crowd import AnyCrowd, Crowd
from ..._core.estimator import Estimate
from ..._data.abilities import Estimable, Exportable, HasClasses, HasLabelSets, HasOneClass
from ..._data.account import Origin
from ..._data.answers import AnswerErrors, AnyAnswers, Codec
from ..._data.blocks import Survey
from ..._data.rows import Options
from ..._data.traits import Words
from .. import COLUMNS
from .auto.default import fit_default
from .checks import check_fit
from .codec import class_codec
from .inference.crowds import gold_of, votes_of, with_gold_rows
from .inference.rows import Rewritten, Rows, Table, plain_runs
from .inference.votes import confidence_of, final_correlation, is_right
from .tables import (
    all_proba,
    class_figures,
    class_shares,
    confusion_counts,
    judged_answers,
    labels_table,
    long_columns,
    opinion_table,
    sure_decisions,
    with_label_sets,
)

if TYPE_CHECKING:
    from ..._data.findings import Paired, Scores

_WORKER_COLUMNS = {"gold_accuracy": "On gold", "favourite_mistake": "Favourite mistake"}


class _Classes(HasClasses, Estimable):
    main_scores = ("accuracy", "micro_f1", "calibration_error")
    quantity = "prevalence"
    text_cost = 100  # for a topic model

    decode = staticmethod(long_columns)
    with_gold = on_use(__package__, "gold:with_gold")
    gold_table = on_use(__package__, "gold:gold_table")
    with_history = on_use(__package__, "learning:with_history")
    learned = on_use(__package__, "learning:learned")
    shares = staticmethod(class_shares)
    auto = staticmethod(fit_default)
    check_fit = staticmethod(check_fit)
    task_table = staticmethod(labels_table)
    proba = staticmethod(all_proba)
    priority = on_use(__package__, "queue:priorities")
    doubts = on_use(__package__, "queue:doubts")
    score_workers = on_use(__package__, "workers.judging:judge_workers")
    agreement = on_use(__package__, "agreement:measure")
    figures = staticmethod(class_figures)
    correlation = staticmethod(final_correlation)
    opinion_table = staticmethod(opinion_table)
    forecast = on_use(__package__, "queue:forecast")
    with_guesses = on_use(__package__, "unanswered:with_guesses")
    class_scores = on_use(__package__, "gold:scores_by_class")

    def codec(self, survey: Survey, origin: Origin, options: Options, notes: list[str]) -> Codec:
        multi_label = options.multi_label
        if options.kind or self.multi_label:
            multi_label = self.multi_label
        return class_codec(survey, origin, options, notes, multi_label)

    def pin_gold(self, crowd: Crowd, posterior: Table) -> Table:
        if isinstance(posterior, Rows):
            return Rewritten(with_gold_rows, crowd, posterior, only=crowd.has_gold)
        return with_gold_rows(crowd, posterior)

    def confidence(self, crowd: Crowd, posterior: Floats) -> Floats:
        return confidence_of(posterior, self.multi_label)

    def class_sizes(self, crowd: Crowd) -> Array:
        return np.bincount(crowd.label[votes_of(crowd)[1] > 0], minlength=crowd.n_classes)

    def answer_errors(self, crowd: AnyCrowd) -> AnswerErrors:
        return judged_answers

    def vectors(self, crowd: Crowd) -> tuple[Any, Any]:
        (start, vote), k = votes_of(crowd), crowd.n_classes
        said = sparse.csr_array((1.0 * (vote == 1), crowd.label, start), (crowd.n_answers, k))
        if self.multi_label:
            return said, self.gold_values(crowd)
        return said, sparse.eye_array(k, format="csr")[gold_of(crowd)[crowd.has_gold]]

    def predicted(self, posterior: Floats) -> Floats:
        return np.asarray(posterior)

    def predicted_sums(self, posterior: Table, group: Array, counted: Mask, n: int) -> Floats:
        if not isinstance(posterior, Rows):
            return super().predicted_sums(posterior, group, counted, n)
        sums, k = np.zeros((n, posterior.shape[1])), posterior.shape[1]
        for span, rows in plain_runs(posterior):
            own, row = group[span].astype(np.int32), np.arange(len(rows), dtype=np.int32)
            kernels.add_sparse_dot(own, row, counted[span].astype(float), rows, sums, k)
        return sums

    def gold_values(self, crowd: Crowd) -> Floats:
        gold = gold_of(crowd)[crowd.has_gold]
        require_memory(
            8 * len(gold) * crowd.n_classes,
            f"working with {len(gold):,} gold tasks in {crowd.n_classes:,} classes",
            "give fewer gold tasks",
        )
        return 1.0 * (gold if self.multi_label else gold[:, None] == np.arange(crowd.n_classes))

    def is_right(self, predicted: Floats, truth: Floats) -> Mask:
        return is_right(predicted, truth if self.multi_label else truth.argmax(axis=1))

    def scores(self, paired: Paired) -> Scores:
        from .gold import class_scores

        return class_scores(paired, self.multi_label)


class SingleLabels(_Classes, HasOneClass):
    columns = COLUMNS["label"]
    words = Words(skill="accuracy", class_noun="class", worker_columns=_WORKER_COLUMNS)
    scalar_field = "label"
    title = "single-label"
    compared_methods = (
        "auto",
        "majority",
        "dawid-skene",
        "one-coin",
        "glad",
        "mace",
        "bwa",
        "ibcc",
        "raykar",
    )

    in_order = on_use(__package__, "gold:in_order")
    confusion = staticmethod(confusion_counts)

    def result_table(
        self, answers: AnyAnswers, estimate: Estimate, label_sep: str | None
    ) -> PerTask:
        table = super().result_table(answers, estimate, label_sep)
        if (least := estimate.details.get("plausible")) is None:
            return table
        return answers._each(with_label_sets, table, estimate.posterior, least, label_sep or "|")


class LabelSets(_Classes, HasLabelSets, Exportable):
    columns = COLUMNS["labels"]
    words = Words(
        skill="F1 on the labels",
        class_noun="label",
        result="label set",
        worker_columns=_WORKER_COLUMNS,
    )
    title = "multi-label"
    multi_label = True
    compared_methods = ("auto", "majority", "mljmf", "dawid-skene", "bwa", "c-ds")
    suffixes = (".jsonl",)

    confusion = on_use(__package__, "by_label:set_confusions")
    per_label = on_use(__package__, "by_label:label_table")
    in_doubt = on_use(__package__, "by_label:labels_in_doubt")
    exported = on_use(__package__, "by_label:exported")
    sure_decisions = staticmethod(sure_decisions)

    def result_table(
        self, answers: AnyAnswers, estimate: Estimate, label_sep: str | None
    ) -> PerTask:
        names = as_text(answers._class_ids)
        if label_sep and (
            clashes := names.filter(pc.match_substring(names, label_sep)).to_pylist()
        ):
            warn(
                f"label sets are joined by {label_sep!r}, which also occurs in {listed(clashes)};"
                " choose another --label-sep to keep them apart"
            )
        return super().result_table(answers, estimate, label_sep)

"""`Result`: the one owner of probabilities, labels and worker figures."""

from __future__ import annotations

import math
import os
from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import suppress
from copy import copy
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from .._base.errors import InputError, counted, needing, shown, unknown, warn
from .._base.lazy import cached_property, pa, pc
from .._base.notebook import as_pandas, as_polars, displayed, table_html
from .._base.params import Count, Share, check
from .._base.strings import as_text
from .._base.types import Floats
from .._core.chunks import Parts, PerTask
from .._core.crowd import Crowd
from .._core.engine import running
from .._core.estimator import Estimate, Settings
from .._data.abilities import Decidable, Exportable, HasClasses, HasLabelSets, HasOneClass, able
from .._data.account import Source
from .._data.answers import Answers, AnyAnswers
from .._data.columns import BLANK, as_column, positions
from .._data.inputs import Inputs, with_inputs
from .._files.provenance import holds, sources_of
from .._files.updating import Seen, Successor, updating
from .._files.write import (
    Content,
    check_outputs,
    holds_lists,
    table_files,
    write_file,
    write_outputs,
)
from .._read.plan import flags
from .summary import flag_figures, summarised
from .verdict import (
    SAFE,
    Decisions,
    ErrorRange,
    Verdict,
    accuracy_interval,
    cut_for,
    error_range,
    shown_safe,
    verdict,
)

if TYPE_CHECKING:
    from .._data.findings import Agreement, Plot
    from .._kinds.classes.saved_model import SavedModel
    from .estimates import Estimates, Groups
    from .report import Findings
    from .workers import Assessment

TableName = Literal["tasks", "workers", "proba", "soft", "judged"]

FIGURE_TABLES = ("workers", "proba", "soft")  # in which no number is a user's own
_QUICK = 10**7  # answers times classes, up to which printing a result also judges the workers


class Result:
    """Labels, confidences and worker scores. Tables are built on first use.

    Where the answers are on a disk or a cluster, `tasks`, `proba` and `labels` bring their rows into
    memory, while `write` and `to_dask` do not.

    Attributes:
        answers: the answers that were aggregated.
        method: the name of the method.
        description: one line on what the method did.
        safe: the confidence from which a label is called safe, if random gold bears that out.
    """

    def __init__(
        self,
        answers: AnyAnswers,
        estimate: Estimate,
        estimator: Any,
        earlier: Any = None,
        model_file: Seen | None = None,
        warnings: Sequence[str] = (),
    ) -> None:
        self._estimator = (
            estimator  # which does not refer back, so that `del` frees a result at once
        )
        self.answers = answers
        self.method: str = estimator.name
        self.description: str = estimate.description or self.method
        self._estimate, self._earlier, self._model_file = estimate, earlier, model_file
        self._warnings = warnings
        self._kind, self._n_threads = answers._kind, estimator.n_threads
        self.safe, self._own_cut = SAFE, False
        self._guesses = False  # whether the tasks without an answer have labels too
        # The files that were read. Only `save_model` may replace the model.
        self._sources: frozenset[Source] = answers.account.sources
        self._model_source: frozenset[Source] = frozenset()

    def _also_read(self, *given: Any) -> None:
        self._sources |= sources_of(*given)

    @property
    def estimator(self) -> Any:
        """The fitted estimator, with the method's own attributes."""
        fitted = copy(self._estimator)
        fitted.result_ = self
        return fitted

    @property
    def classes(self) -> list[Any]:
        """The names of the columns of `proba`."""
        return self.answers.classes

    @cached_property
    def proba(self) -> Floats:
        """Tasks x classes, rows as in `tasks`. A multi-label row holds each label's own chance."""
        return self.answers._crowd.gather(self._by_task(_proba))

    @cached_property
    def tasks(self) -> pa.Table:
        """task, label, confidence, n_answers, and then the kind's own. A label set is a list.

        With gold, the column `gold` marks the tasks whose label was given.
        """
        return self.to_arrow()

    @cached_property
    def labels(self) -> dict[Any, Any]:
        """Each task's label, or its list of labels. None for a task that nobody answered."""
        return self._kind.by_task(
            whole_table(self._kind.result_table(self.answers, self._estimate, None))
        )

    @cached_property
    def workers(self) -> pa.Table:
        """worker, n_answers, skill, flag, reason, skill_low, skill_high, n_judged, n_gold,
        gold_accuracy, favourite_mistake, typical_seconds, then the method's own figures, and set_aside."""
        table, sizes = self._assessment.table, self.answers._crowd.worker_sizes
        own = {"method_skill": pa.array(self._estimate.skill, mask=sizes == 0)}
        for name, values in (own | self._estimate.worker_columns).items():
            table = table.append_column(name, pa.array(values, from_pandas=True)[: len(table)])
        aside = self._estimate.set_aside
        aside = np.zeros(len(table), bool) if aside is None else aside[: len(table)]
        return displayed(table.append_column("set_aside", pa.array(aside)))

    @cached_property
    def soft(self) -> pa.Table:
        """task, and for each class the share of workers who would give it: soft labels for training.

        It comes from the answers alone, whatever the method and the gold.
        """
        return self.to_arrow("soft")

    @cached_property
    def per_label(self) -> pa.Table:
        """For label sets, a row per label: label, n_tasks, share, precision, recall, sure, mistaken_for,
        missed_by and over_ticked_by.

        Precision and recall are those that the default method's probabilities expect. With random gold,
        measured_precision, measured_recall and n_gold follow them.
        """
        kind = able(self._kind, HasLabelSets, "a table by label")
        return displayed(
            kind.per_label(self.answers, self._estimate.posterior, self._default, self.safe)
        )

    @cached_property
    def label_correlation(self) -> pa.Table:
        """label, and a column for each: the correlation of the final labels. Null if one never varies."""
        kind, ids = able(self._kind, HasClasses, "a table of correlations"), self.answers._class_ids
        rows = kind.correlation(self.answers._crowd, self._estimate.posterior)
        columns = (pa.array(own, from_pandas=True) for own in rows)
        return displayed(pa.table([ids, *columns], ["label", *as_text(ids).to_pylist()]))

    def judged(self, *, label_sep: str = "|") -> pa.Table:
        """A row per answer: task, worker, answer, label and p_wrong, the chance that it is wrong.

        The likeliest errors come first.

        The chance comes from the default method, whichever made the labels.
        """
        return self.to_arrow("judged", label_sep=label_sep)

    @cached_property
    def agreement(self) -> Agreement:
        """How far the workers agree, before anyone is set aside."""
        return self._kind.agreement(
            self.answers, getattr(self._estimator, "order", None) is not None
        )

    def relabel(self, budget: Count, *, label_sep: str = "|") -> pa.Table:
        """The `budget` tasks where one more answer is expected to help most, the most useful first.

        The columns are task, reason, label, confidence, n_answers, answered_by, text and priority.
        Label sets add in_doubt, the labels to ask about.
        Gold tasks are never listed, and no task is listed twice. The queue stops where another
        answer no longer helps, so it may be shorter.
        """
        from .queue import relabel_queue

        check(Result.relabel, {"budget": budget, "label_sep": label_sep})
        queue = relabel_queue(self.answers, self._estimate.posterior, budget, label_sep, self._cut)
        return displayed(with_inputs(queue, self.answers._inputs))

    def repost(
        self,
        path: str | os.PathLike[str],
        budget: Count | None = None,
        as_: Literal["mturk", "labelstudio", "sheet"] = "sheet",
        *,
        exact: bool = False,
    ) -> None:
        """Write the queue as a platform's input file, with the columns that `keep` named.

        The answers that come back join their tasks when they are read beside the first export.
        Cells are written as they are, with or without `exact`.

        A "sheet" has the disputed tasks instead, for someone to decide, and needs no `budget`. It comes back
        as `gold`. Writing it again keeps its decisions and notes.
        """
        repost(self, Path(path), budget, as_, exact)

    def _keyed_inputs(self) -> Inputs:
        if not (inputs := self.answers._inputs).names:
            return inputs
        from .reposting import keys_among

        keys = keys_among(
            inputs, self.to_arrow(label_sep="|"), self.classes, self._kind.words.class_noun
        )
        return replace(inputs, keys=keys)

    def _to_post(self, budget: int, label_sep: str = "|") -> tuple[pa.Table, Inputs]:
        inputs = self._keyed_inputs()
        if isinstance(self.answers, Answers) and (own := self._kind.to_show(self.answers)):
            inputs = inputs.completed(self.answers._answered_ids, own)
        return self.relabel(budget, label_sep=label_sep), inputs

    def forecast(self, *budgets: int) -> pa.Table:
        """The error rate to expect now, and after each budget: by default 100 and 500 more answers.

        The columns are budget, answers (how many the queue would buy) and error. For labels and
        whole label sets, going by the default method's confidences.
        """
        for budget in budgets:
            check(Result.relabel, {"budget": budget})
        kind = able(self._kind, HasClasses, "a forecast")
        steps = sorted({0, *(budgets or (100, 500))})
        rows = kind.forecast(self.answers, self._default.posterior, steps, self._cut)
        return pa.table(
            [steps, *map(list, zip(*rows, strict=True))], ["budget", "answers", "error"]
        )

    def _set_cut(self, safe: float | None, target_error: float | None) -> None:
        if target_error is not None:
            if self.method != "auto":
                self._warn(
                    f"--target-error goes by the confidences, and those of {self.method} may be too high"
                )
            safe = cut_for(self.answers._crowd, self._estimate.posterior, self._kind, target_error)
            reached = (
                "no confidence is high enough" if safe is None else f"the safe cut is {safe:g}"
            )
            text = f"for an expected error rate of at most {100 * target_error:g}%, {reached}"
            if safe is None:
                self._warn(text)
                safe = 1.0
            else:
                self._estimate.notes.append(text)
        if safe is not None:
            self.safe, self._own_cut = safe, True

    @property
    def _cut(self) -> float:
        """No label is safe or settled where the method warns of its own confidences."""
        return math.inf if self._estimate.warnings else self.safe

    def _warn(self, text: str) -> None:
        warn(text)
        self._warnings = [*self._warnings, text]

    def estimate(
        self,
        level: Share = 0.9,
        *,
        by: str | None = None,
        tasks: Any = None,
        draw: Count | None = None,
    ) -> pa.Table:
        """Each class's prevalence and the labels' accuracy, or the mean of numbers, with intervals.

        The gold must be a random sample of the tasks. The columns are quantity, label, estimate, low
        and high. `by` names a column of the table `tasks`, and adds rows for each `group` in it.
        `schema.metadata` has `notes`, and `worth`: how many more gold labels the answers were worth.
        With `draw`, the table is instead that many tasks to label as gold, drawn at random.
        """
        from .estimates import drawn, groups_of, require_estimable

        check(Result.estimate, {"level": level, "draw": draw})
        if draw:
            if by is not None:
                raise InputError("draw samples all tasks alike, and takes no by")
            require_estimable(self.answers)
            return displayed(drawn(self.answers, draw, self._estimator.seed))
        if (by is None) != (tasks is None) or not isinstance(by, str | None):
            raise InputError("give both by, the name of a column, and tasks, the table that has it")
        self._also_read(tasks)
        return displayed(
            self._estimates(level, None if by is None else groups_of(tasks, by, self.answers)).table
        )

    def confusion(self, worker: Any = None) -> pa.Table:
        """A row per final label, and a column per class that counts the answers.

        They are those of all workers, or of the one named. An answer helped to choose its final label.
        For label sets, an answer counts off the diagonal where it missed the row's label and ticked the
        column's, which is not final. The column "(none)" has misses without such a tick, and a last row
        without a name has such ticks without a miss.
        """
        code, ids = None, self.answers._class_ids
        if worker is not None:
            code = int(positions(as_column([worker], "worker"), self.answers.worker_ids)[0])
            if code == BLANK:
                raise InputError(f"there is no worker {shown(worker)}")
        kind = able(self._kind, HasClasses, "a table of confusions")
        counts = self.answers._crowd.total(kind.confusion, self._estimate.posterior, code).toarray()
        names, n_more = as_text(ids).to_pylist(), len(counts) - len(ids)
        ids = pa.concat_arrays([ids, pa.nulls(n_more, ids.type)])
        return displayed(pa.table([ids, *counts.T], ["final_label", *names, *["(none)"] * n_more]))

    @cached_property
    def plots(self) -> list[Plot]:
        """The report's plots."""
        from .report import all_plots

        return all_plots(self._findings("|"))

    def plot(self, name: str = "confidence") -> Plot:
        """One of `plots` by its title or its first word, such as "confusions" or "skill"."""
        from .._data.findings import named_plot

        return named_plot(self.plots, name)

    def report(
        self,
        path: str | os.PathLike[str],
        *,
        title: str | None = None,
        images: str | os.PathLike[str] | None = None,
    ) -> None:
        """Write one HTML page that opens offline: the verdict, plots, workers and doubtful tasks.

        Boxes, points and masks are drawn on their pictures, if `images` is the folder that has those.
        """
        write_file(path, self._report_content(title=title, images=images), self._sources)

    def summary(self, path: str | os.PathLike[str] | None = None) -> dict[str, Any]:
        """The run's figures and warnings, for programs. Given a path, it also writes them as JSON."""
        return summarised(self._figures(), path, self._sources)

    def export(self, path: str | os.PathLike[str]) -> None:
        """Write label sets and spans as .jsonl, and shapes and masks as COCO's .json, for training."""
        check_outputs([Path(path)], self._sources)
        write_file(path, self._export_content(Path(path)), self._sources)

    def predictions(self, path: str | os.PathLike[str]) -> None:
        """Write the results as predictions for the Label Studio project whose JSON export was read."""
        from .predictions import predictions_file

        write_file(path, predictions_file(Path(path), self._to_predict()), self._sources)

    def _to_predict(self) -> list[tuple[AnyAnswers, pa.Table]]:
        return [
            (self.answers, whole_table(self._kind.result_table(self.answers, self._estimate, None)))
        ]

    def saved_model(self, *, decay: Share = 1.0) -> SavedModel:
        """What `save_model` would write, in memory. `model=` takes it, as it takes a file."""
        from .._kinds.classes.saved_model import described

        check(Result.save_model, {"decay": decay})
        return described(self._model(float(decay)))

    def save_model(
        self, path: str | os.PathLike[str], *, decay: Share = 1.0, replace: bool = False
    ) -> None:
        """Keep what was learned about workers and classes, for `aggregate(next_batch, model=path)`.

        If this result came from such a model, the file holds both, and the history keeps the weight
        `decay`. It is not written over if another run has changed it since. A history that this
        result did not start from, or a file that is no model, is written over only with `replace`.
        """
        check(Result.save_model, {"decay": decay, "replace": replace})
        model = self._model_content(float(decay))
        spared = () if holds(self._model_source, Path(path)) else self._sources
        with updating(Path(path), model, self._model_file, replace):
            write_file(path, model.content, spared)

    def write(
        self,
        path: str | os.PathLike[str],
        table: TableName = "tasks",
        *,
        label_sep: str = "|",
        exact: bool = False,
    ) -> None:
        """Write a table as .csv, .tsv, .parquet, .jsonl or .xlsx, whole or not at all.

        A `*` in the name gives a numbered file per part, which a cluster's workers write themselves.
        `exact` leaves out the `'` before CSV cells that a spreadsheet would run, and keeps all digits.
        """
        write_table(self, Path(path), table, label_sep, exact)

    def to_arrow(self, table: TableName = "tasks", *, label_sep: str | None = None) -> pa.Table:
        """`tasks`, `workers`, or "proba" or "soft": task and then a column per class, named by it.

        The tasks' label sets are lists, unless a `label_sep` is given to join them.
        """
        return displayed(whole_table(self._table(table, label_sep)))

    def to_pandas(self, table: TableName = "tasks", *, label_sep: str | None = None) -> Any:
        """`to_arrow` as a pandas frame."""
        return as_pandas(self.to_arrow(table, label_sep=label_sep))

    def to_polars(self, table: TableName = "tasks", *, label_sep: str | None = None) -> Any:
        """`to_arrow` as a Polars frame."""
        return as_polars(self.to_arrow(table, label_sep=label_sep))

    def to_dask(self, table: TableName = "tasks", *, label_sep: str | None = None) -> Any:
        """`to_arrow` as a Dask frame, whose partitions stay where the answers are."""
        with needing("dask"):
            from .._core.cluster import as_frame
        return as_frame(self._table(table, label_sep))

    def _table(self, table: str, label_sep: str | None) -> PerTask:
        as_lists = label_sep is None and self._kind.multi_label
        label_sep = "|" if label_sep is None else label_sep
        if table == "workers":
            return self.workers
        if table == "proba":
            return self._by_task(_proba_table)
        if table == "soft":
            return able(self._kind, HasClasses, "a table of soft labels").opinion_table(
                self.answers
            )
        if table not in ("tasks", "judged"):
            raise unknown("table", table, ("tasks", "workers", "proba", "soft", "judged"))
        if not isinstance(label_sep, str) or not label_sep:
            raise InputError("the label separator must be text, and not empty")
        if table == "judged":
            if self.answers._crowd.unnamed and self.answers.n_workers > 1:
                raise InputError("--judged lists each worker's answers, and these name no workers")
            from .judged import worst_first

            return self._with_inputs(worst_first(self._judged(label_sep)))
        rows = self._kind.result_table(
            self.answers, self._estimate, None if as_lists else label_sep
        )
        if self.answers._gold_source == "sheet" and isinstance(self._kind, Decidable):
            from .sheet import with_status

            rows = self._by_task(with_status, rows, self._kind.answer_errors(self.answers._crowd))
        if self._own_cut:
            rows = _mapped(rows, _with_safe, self._cut)
        return self._with_inputs(rows)

    def _with_inputs(self, rows: PerTask) -> PerTask:
        inputs = self.answers._inputs
        return _mapped(rows, with_inputs, inputs) if inputs.names else rows

    def _judged(self, label_sep: str) -> PerTask:
        from .judged import judged_table

        ids, errors = self.answers.worker_ids, self._kind.answer_errors(self.answers._crowd)
        return self._by_task(judged_table, self._default.posterior, ids, errors, label_sep)

    @cached_property
    def _default(self) -> Estimate:
        """The default method's fit, whose confidences are calibrated and which tests the gold."""
        if self.method == "auto":
            return self._estimate
        crowd = self.answers._crowd
        with running(self._n_threads) as engine:
            estimate = self.answers._auto(crowd, engine, Settings())
        return replace(estimate, posterior=crowd.each(self._kind.pin_gold, estimate.posterior))

    @property
    def _picked(self) -> str:
        """As `Estimate.picked`, whichever method made the result."""
        return self._default.picked if self.answers._crowd.n_gold else ""

    @cached_property
    def _error_range(self) -> ErrorRange | None:
        crowd, errors = self.answers._crowd, self._verdict.errors
        if not isinstance(self._kind, HasOneClass):
            return None
        if self.method != "auto":
            posteriors = self._estimate.posterior, self._default.posterior
            errors = crowd.total(_expected_errors, *posteriors)
        return error_range(self._default, errors, crowd.n_tasks, crowd.n_gold)

    @property
    def _n_safe(self) -> int:
        """A cut that the user chose is theirs to call safe. Ours needs random gold to bear it out."""
        shown = self._own_cut or shown_safe(self._estimate.measured, self.safe)
        return self._verdict.n_confident if shown and not self._estimate.warnings else 0

    def _estimates(self, level: float, groups: Groups | None = None) -> Estimates:
        from .estimates import NO_GOLD, estimates, require_estimable

        if not 0 < level < 1:
            raise InputError(f"the level must be above 0 and below 1, not {level}")
        require_estimable(self.answers)
        if not self.answers._crowd.n_gold:
            raise InputError(NO_GOLD)
        if self._picked:
            raise InputError(f"{_not_random(self._picked)}. {NO_GOLD[0].upper()}{NO_GOLD[1:]}")
        return estimates(
            self.answers, self._blind.posterior, self._blind.loo_posterior, level, groups
        )

    @cached_property
    def _blind(self) -> Estimate:
        """A fit in which no task's row saw its own gold."""
        if self._estimate.loo_posterior is not None:
            return self._estimate
        blind: Estimate = self._estimator._fit_without_gold(self.answers)
        return blind

    def _by_task(self, function: Any, *args: Any) -> PerTask:
        return self.answers._each(function, self._estimate.posterior, *args)

    @cached_property
    def _assessment(self) -> Assessment:
        with running(self._n_threads) as engine:
            from .workers import assess

            return assess(self.answers, replace(self._estimate, picked=self._picked), engine)

    @cached_property
    def _verdict(self) -> Verdict:
        return self.answers._crowd.total(verdict, self._estimate.posterior, self._kind, self.safe)

    def _report_content(
        self, label_sep: str = "|", title: str | None = None, images: Any = None
    ) -> Content:
        from .report import page

        text = page(self._findings(label_sep), title, images)
        return lambda stream: stream.write(text)

    def _findings(self, label_sep: str) -> Findings:
        from .judged import likely_errors
        from .report import Findings

        has_workers = not self.answers._crowd.unnamed or self.answers.n_workers == 1
        lists_errors, figures = isinstance(self._kind, HasClasses) and has_workers, None
        with suppress(InputError):  # no gold, or a kind or method without estimates
            figures = self._estimates(0.9)
        return Findings(
            self.answers,
            self._estimate,
            self.method,
            self.description,
            self._verdict,
            self._assessment,
            self.agreement,
            label_sep,
            estimates=figures,
            safe=self.safe,
            n_safe=self._n_safe,
            error_range=self._error_range,
            notes=self._notes(self._picked),
            errors=likely_errors(self._judged(label_sep)) if lists_errors else None,
            decisions=self._decisions,
            per_label=None if self._decisions is None else self.per_label,
        )

    def _export_content(self, path: Path) -> Content:
        kind = able(self._kind, Exportable, "an export")
        if path.suffix.lower() not in ("", *kind.suffixes):
            raise InputError(
                f"{path}: an export of {self.answers.kind} is a {kind.suffixes[0]} file"
            )
        return kind.exported(self.answers, self._estimate)

    def _model(self, decay: float) -> Any:
        if self.answers._crowd.unnamed:
            raise InputError(
                "a saved model is a record of the workers, and these answers name none"
            )
        kind = able(self._kind, HasClasses, "a saved model")
        evidence = self._assessment.judgement.evidence
        return kind.learned(self.answers, self._estimate, evidence, self._earlier, decay)

    def _model_content(self, decay: float) -> Successor:
        from .._kinds.classes.model_file import model_content

        return Successor(*model_content(self._model(decay)))

    def _figures(self) -> dict[str, Any]:
        answers, estimate, verdict = self.answers, self._estimate, self._verdict
        account, agreement = answers.account, self.agreement
        errors, picked, measured = self._error_range, self._picked, None
        if estimate.measured is not None:
            interval = zip(
                ("value", "low", "high"), accuracy_interval(estimate.measured), strict=True
            )
            measured = {**dict(interval), "n_tasks": estimate.measured.n_tasks}
        return {
            "source": account.source,
            "format": account.format,
            "options": flags(account.options),
            "kind": answers.kind,
            "method": self.method,
            "description": self.description,
            "n_rows": account.n_rows,
            "left_out": dict(account.left_out),
            "n_answers": answers.n_answers,
            "n_tasks": answers.n_tasks,
            "n_unanswered": answers.n_tasks - verdict.n_tasks,
            "n_passed_over": self._n_passed_over,
            "n_workers": len(self._assessment.table),
            "n_classes": answers.n_classes,
            "n_gold": answers._crowd.n_gold,
            "safe": self.safe,
            "n_safe": self._n_safe,
            "n_confident": verdict.n_confident,
            "expected_error_rate": verdict.errors / verdict.n_tasks,
            "error_rate_range": errors and {"low": errors.low, "high": errors.high},
            "gold_sample": ("picked" if picked else "random") if answers._crowd.n_gold else None,
            "measured_accuracy": measured,
            "class_shares": self._shares,
            "class_share_changes": self._share_changes,
            **self._label_figures(),
            "agreement": {row.pop("measure"): row for row in agreement.table.to_pylist()},
            **flag_figures(self._assessment.table),
            "notes": [*account.notes, *self._notes(picked), *agreement.notes],
            "warnings": [*dict.fromkeys([*account.warnings, *self._warnings, *agreement.warnings])],
        }

    @cached_property
    def _shares(self) -> dict[str, float] | None:
        if not isinstance(self._kind, HasClasses):
            return None
        return self._kind.shares(self.answers, self._estimate.posterior)

    @property
    def _share_changes(self) -> dict[str, float] | None:
        """Since the saved model's last batch."""
        if self._earlier is None or (before := self._earlier.shares) is None or not self._shares:
            return None
        return {name: own - before.get(name, 0) for name, own in self._shares.items()}

    @property
    def _n_passed_over(self) -> int:
        return side.n_passed_over if (side := self.answers._crowd.side) else 0

    def _label_figures(self) -> dict[str, Any]:
        if self._decisions is None:
            return {}
        return {"decisions": self._decisions._asdict(), "per_label": self.per_label.to_pylist()}

    @cached_property
    def _decisions(self) -> Decisions | None:
        if not isinstance(self._kind, HasLabelSets):
            return None
        counts = self.answers._crowd.total(
            self._kind.sure_decisions, self._estimate.posterior, self.safe
        )
        return Decisions(*counts.tolist())

    def _notes(self, picked: str) -> list[str]:
        if not picked:
            return self._estimate.notes
        note = f"{_not_random(picked)}. They keep their results, and nothing is measured on them"
        return [note, *self._estimate.notes]

    def _summary(self, judge: bool) -> list[str]:
        """A named method is not held up by a fit of the default."""
        errors = self._error_range if self.method == "auto" else None
        verdict = self._verdict.text(self._kind, self._estimate.measured, errors, self.safe)
        if self._estimate.warnings and self._estimate.measured is None:
            verdict += ". A check failed, so do not rely on these figures: see the warning"
        notes = self._notes(self._estimate.picked)
        lines = [f"{self.answers}", f"method: {self.description}", verdict]
        lines += [str(self._decisions)] * (self._decisions is not None) + notes
        if self.answers._gold_source == "sheet" and isinstance(self._kind, Decidable):
            counts = Counter(self.tasks["status"].to_pylist())
            lines.append(
                ", ".join(f"{counts[own]:,} {own}" for own in ("agreed", "decided", "inferred"))
            )
        if (changes := self._share_changes) and self._shares:
            name = max(changes, key=lambda own: abs(changes[own]))
            now = self._shares[name]
            lines.append(
                f"since the last batch, the share of {shown(name)} moved most:"
                f" from {abs(now - changes[name]):.1%} to {now:.1%}"
            )
        if n_unanswered := self.answers.n_tasks - self._verdict.n_tasks:
            fate = "left without a label"
            if self._guesses:
                by_content = self._estimate.details.get("opinion")
                fate = (
                    "labelled by their content"
                    if by_content
                    else "labelled by the classes' shares alone"
                )
            lines.append(f"{counted(n_unanswered, 'unanswered task')} {fate}")
        if n_passed := self._n_passed_over:
            advice = "; --unanswered labels them too" * isinstance(self._kind, HasClasses)
            lines.append(
                f"passed over {counted(n_passed, 'task')} of --tasks that nobody answered{advice}"
            )
        if judge or "_assessment" in vars(self):
            lines.append(str(self._assessment))
        return lines

    def __repr__(self) -> str:
        lines = self._summary(self.answers.n_answers * max(self.answers.n_classes, 1) <= _QUICK)
        return "\n".join([*lines, *(f"warning: {text}" for text in self._estimate.warnings)])

    def _repr_html_(self) -> str:
        doubtful = self.relabel(5).select(["task", "label", "confidence", "n_answers", "reason"])
        return table_html(doubtful, "The most doubtful tasks", repr(self))


def _not_random(picked: str) -> str:
    return f"the gold is no random sample, since its tasks are {picked}"


def _expected_errors(_: Crowd, posterior: Floats, calibrated: Floats) -> float:
    """Of the likeliest classes of `posterior`."""
    return float((1 - calibrated[np.arange(len(posterior)), posterior.argmax(axis=1)]).sum())


def write_table(result: Any, path: Path, table: str, label_sep: str, exact: bool) -> None:
    """For a `Result` or `Results`."""
    check_outputs([path], result._sources)
    rows = (
        tasks_for(result, path, label_sep) if table == "tasks" else result._table(table, label_sep)
    )
    write_outputs(table_files(path, rows, exact, table in FIGURE_TABLES))


def tasks_for(result: Any, path: Path | None, label_sep: str) -> PerTask:
    """The main table, with label sets as lists if the file can hold those."""
    results = result.values() if isinstance(result, Mapping) else [result]
    as_lists = holds_lists(path) and all(own._kind.multi_label for own in results)
    return result._table("tasks", None if as_lists else label_sep)


def repost(result: Any, path: Path, budget: int | None, platform: str, exact: bool) -> None:
    """For a `Result` or `Results`."""
    from .reposting import check_name, input_files

    check(Result.repost, {"budget": budget, "as_": platform})
    if platform == "sheet":
        write_sheet(result, path, budget, "|", exact)
        return
    if budget is None:
        raise InputError("give a budget: how many answers you can buy")
    check_name(path, platform)
    check_outputs([path], result._sources)
    queue, inputs = result._to_post(budget)
    write_outputs(input_files(path, platform, queue, inputs))


def write_sheet(
    result: Any, path: Path | None, budget: int | None, label_sep: str, exact: bool
) -> pa.Table:
    """For a `Result` or `Results`. A sheet may be written over, as its decisions are carried on."""
    from .sheet import is_sheet, require_alone, sheet_files, sheet_table

    results = dict(result) if isinstance(result, Mapping) else {"": result}
    read = frozenset().union(*(own.answers.account.sources for own in results.values()))
    earlier = [own.path for own in result._sources - read if is_sheet(own.path)]
    if path is not None and is_sheet(path):
        check_outputs([path], read)
        require_alone(path)
        earlier.append(path)
    else:
        check_outputs([path], result._sources)
    table = sheet_table(results, budget, earlier, label_sep)
    write_outputs(sheet_files(path, table, results, exact))
    return table


def _mapped(rows: PerTask, function: Any, *args: Any) -> PerTask:
    return rows.map(function, *args) if isinstance(rows, Parts) else function(rows, *args)


def _with_safe(table: pa.Table, cut: float) -> pa.Table:
    return table.append_column("safe", pc.greater_equal(table["confidence"], cut).fill_null(False))


def whole_table(rows: PerTask) -> pa.Table:
    return pa.concat_tables(rows.results(pa.table)) if isinstance(rows, Parts) else rows


def _proba(answers: Answers, posterior: Floats) -> Floats:
    return able(answers._kind, HasClasses, "a table of probabilities").proba(answers, posterior)


def _proba_table(answers: Answers, posterior: Floats) -> pa.Table:
    return answers._by_class(_proba(answers, posterior))

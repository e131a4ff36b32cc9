"""`Results`: several questions' results, with one verdict on each worker."""

from __future__ import annotations

import os
from collections.abc import Callable
from pathlib import Path
from typing import Any, Literal

import numpy as np

from .._base.errors import InputError, counted, shown, warn
from .._base.lazy import cached_property, pa
from .._base.notebook import as_pandas, as_polars, displayed, table_html
from .._base.strings import as_text
from .._core.chunks import Parts, PerTask
from .._data.account import Source
from .._data.answers import AnyAnswers
from .._data.columns import dictionary, first_rows
from .._data.inputs import Inputs
from .._data.questions import ALL, ByQuestion, about, stacked, stacked_parts
from .._files.write import Content, write_file
from .result import Result, TableName, repost, whole_table, write_table
from .summary import flag_figures, summarised


class Results(ByQuestion[Result]):
    """Each question's `Result`, by name. Its tables hold them all, with the column `question`.

    Attributes:
        left_out: the questions that could not be aggregated, each with the reason.
    """

    @cached_property
    def tasks(self) -> pa.Table:
        """question, and the columns of each `Result.tasks`. Labels of unlike types become text."""
        return self.to_arrow()

    @cached_property
    def labels(self) -> dict[str, dict[Any, Any]]:
        """Each question's `Result.labels`."""
        return {name: result.labels for name, result in self.items()}

    @cached_property
    def verdicts(self) -> pa.Table:
        """A row per worker, over all questions: worker, n_answers, skill, flag, reason, n_judged,
        n_questions and n_flagged. Skill is the mean of the questions', weighted by `n_judged`."""
        return displayed(_verdicts(self))

    @cached_property
    def workers(self) -> pa.Table:
        """The `verdicts`, whose question is "all", and then each question's `Result.workers`."""
        own = {name: result.workers for name, result in self.items()}
        return displayed(stacked({ALL: self.verdicts} | own))

    @cached_property
    def per_label(self) -> pa.Table:
        """question, and the columns of `Result.per_label`, for the questions of label sets."""
        return self._stacked(lambda result: result.per_label, "per-label")

    def judged(self, *, label_sep: str = "|") -> pa.Table:
        """question, and the columns of each `Result.judged`."""
        return self.to_arrow("judged", label_sep=label_sep)

    def estimate(self, level: float = 0.9, **options: Any) -> pa.Table:
        """question, and the columns of each `Result.estimate`. One without gold is left out."""
        return displayed(stacked(self._each(lambda _, own: own.estimate(level, **options))))

    def relabel(self, budget: int, **options: Any) -> pa.Table:
        """The `budget` pairs of question and task where one more answer is expected to help most.

        Priorities of unlike kinds cannot be compared, so the questions take turns in proportion to
        their expected errors. `options` are those of `Result.relabel`.
        """
        queues = {name: result.relabel(budget, **options) for name, result in self.items()}
        turns = [
            (np.arange(len(queue)) + 0.5) / max(self[name]._verdict.errors, 1e-9)
            for name, queue in queues.items()
        ]
        order = np.argsort(np.concatenate(turns), kind="stable")[:budget]
        return displayed(stacked(queues).take(order))

    def repost(
        self,
        path: str | os.PathLike[str],
        budget: int | None = None,
        as_: Literal["mturk", "labelstudio", "sheet"] = "sheet",
        *,
        exact: bool = False,
    ) -> None:
        """As `Result.repost`. A task is posted once, with all its questions, and costs 1 of `budget`."""
        repost(self, Path(path), budget, as_, exact)

    def predictions(self, path: str | os.PathLike[str]) -> None:
        """As `Result.predictions`, with all questions in one prediction for each task."""
        from .predictions import predictions_file

        write_file(path, predictions_file(Path(path), self._to_predict()), self._sources)

    def _to_predict(self) -> list[tuple[AnyAnswers, pa.Table]]:
        return [own for result in self.values() for own in result._to_predict()]

    def forecast(self, *budgets: int) -> pa.Table:
        """question, and each `Result.forecast` as if the whole budget went to that question."""
        return self._stacked(lambda result: result.forecast(*budgets), "forecast")

    def _to_post(self, budget: int, label_sep: str = "|") -> tuple[pa.Table, Inputs]:
        """The first `budget` tasks of the queue, each once, and their inputs."""
        queue = self.relabel(budget * len(self), label_sep=label_sep)
        if len(queue):
            queue = queue.take(
                np.sort(first_rows(dictionary(as_text(queue["task"])).codes))[:budget]
            )
        return queue, sum((own._keyed_inputs() for own in self.values()), Inputs())

    def report(self, path: str | os.PathLike[str], **options: Any) -> None:
        """Write one HTML page: the questions side by side, the workers, and each question's report."""
        write_file(path, self._report_content(**options), self._sources)

    def summary(self, path: str | os.PathLike[str] | None = None) -> dict[str, Any]:
        """The flags and warnings over all questions, and each one's `Result.summary` in `questions`."""
        return summarised(self._figures(), path, self._sources)

    def write(
        self,
        path: str | os.PathLike[str],
        table: TableName = "tasks",
        *,
        label_sep: str = "|",
        exact: bool = False,
    ) -> None:
        """As `Result.write`."""
        write_table(self, Path(path), table, label_sep, exact)

    def to_arrow(self, table: TableName = "tasks", *, label_sep: str | None = None) -> pa.Table:
        """As `Result.to_arrow`. "proba" and "soft" hold the questions that have classes."""
        return displayed(whole_table(self._table(table, label_sep)))

    def to_pandas(self, table: TableName = "tasks", *, label_sep: str | None = None) -> Any:
        """`to_arrow` as a pandas frame."""
        return as_pandas(self.to_arrow(table, label_sep=label_sep))

    def to_polars(self, table: TableName = "tasks", *, label_sep: str | None = None) -> Any:
        """`to_arrow` as a Polars frame."""
        return as_polars(self.to_arrow(table, label_sep=label_sep))

    @property
    def _sources(self) -> frozenset[Source]:
        return frozenset().union(*(result._sources for result in self.values()))

    def _also_read(self, *given: Any) -> None:
        for result in self.values():
            result._also_read(*given)

    def _table(self, table: str, label_sep: str | None) -> PerTask:
        if table == "workers":
            return self.workers
        return self._stacked(lambda result: result._table(table, label_sep), table)

    def _stacked(self, make: Callable[[Result], PerTask], title: str) -> PerTask:
        """Of the questions whose kind has such a table. The others are named."""
        tables, errors = {}, []
        for name, result in self.items():
            try:
                with about(name):
                    tables[name] = make(result)
            except InputError as error:
                errors.append(error)
        if errors and (not tables or title == "tasks"):
            raise errors[0]
        for failure in errors:
            warn(f"not in the {title} table: {failure}")
        if isinstance(next(iter(tables.values())), Parts):
            from .._core.disk import DiskParts

            return DiskParts[pa.Table](1).like(stacked_parts(tables))
        return displayed(stacked(tables))

    def _report_content(self, *args: Any, **options: Any) -> Content:
        from .report.page import joint_page

        pages = {name: own._report_content(*args, **options) for name, own in self.items()}
        text = joint_page(self, pages, self.left_out, self.verdicts, options.get("title"))
        return lambda stream: stream.write(text)

    def _figures(self) -> dict[str, Any]:
        each = {name: result._figures() for name, result in self.items()}
        return {
            "n_answers": sum(own["n_answers"] for own in each.values()),
            "n_workers": len(self.verdicts),
            **flag_figures(self.verdicts),
            "questions": each,
            "left_out_questions": self.left_out,
            "warnings": [
                f"question {shown(name)}: {text}"
                for name, own in each.items()
                for text in own["warnings"]
            ],
        }

    def _summary(self, judge: bool) -> list[str]:
        lines = []
        for name, result in self.items():
            lines.append(f"question {shown(name)}:")
            lines += [f"  {line}" for line in "\n".join(result._summary(judge)).splitlines()]
        if judge:
            n_flagged = np.count_nonzero(self.verdicts["n_flagged"].to_numpy())
            lines.append(
                f"over all questions: {n_flagged:,} of {counted(len(self.verdicts), 'worker')} flagged"
            )
        return lines

    def __repr__(self) -> str:
        return "\n".join(self._summary(False) + self._left_out_lines())

    def _repr_html_(self) -> str:
        doubtful = self.relabel(5).select(["question", "task", "confidence", "n_answers", "reason"])
        return table_html(doubtful, "The most doubtful tasks", repr(self))


def _verdicts(results: Results) -> pa.Table:
    shared = ["worker", "n_answers", "skill", "flag", "reason", "n_judged"]
    tables = {}
    for name, result in results.items():
        table = result._assessment.table.select(shared)
        tables[name] = table.append_column(
            "suspect", pa.array(result._assessment.suspect[: len(table)])
        )
    rows = stacked(tables)
    worker = dictionary(as_text(rows["worker"])).codes if len(rows) else np.zeros(0, np.int32)
    n_workers = worker.max(initial=-1) + 1

    def total(values: Any) -> Any:
        return np.bincount(worker, values, n_workers)

    judged, suspect = rows["n_judged"].to_numpy(), rows["suspect"].to_numpy()
    n_judged = total(judged).astype(np.int64)
    skill = total(judged * rows["skill"].fill_null(0).to_numpy()) / np.maximum(n_judged, 1)
    flags: list[dict[str, None]] = [{} for _ in range(n_workers)]
    reasons: list[dict[str, list[str]]] = [{} for _ in range(n_workers)]  # with their questions
    for w, row in zip(worker[suspect], rows.filter(suspect).to_pylist(), strict=True):
        flags[w] |= dict.fromkeys(row["flag"].split("; "))
        reasons[w].setdefault(row["reason"], []).append(row["question"])
    texts = [
        "; ".join(f"{', '.join(names)}: {why}" for why, names in own.items()) for own in reasons
    ]
    from .workers import lack_of_evidence

    for flag in lack_of_evidence(n_judged):
        if not flags[flag.worker]:
            flags[flag.worker], texts[flag.worker] = {flag.name: None}, flag.reason
    return pa.table(
        {
            "worker": rows["worker"].take(first_rows(worker)) if len(rows) else rows["worker"],
            "n_answers": total(rows["n_answers"].to_numpy()).astype(np.int64),
            "skill": pa.array(skill, mask=n_judged == 0),
            "flag": pa.array(map("; ".join, flags), pa.string()),
            "reason": pa.array(texts, pa.string()),
            "n_judged": n_judged,
            "n_questions": total(None),
            "n_flagged": total(suspect).astype(np.int64),
        }
    )

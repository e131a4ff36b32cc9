"""The options and steps of the commands that fit a method."""

from __future__ import annotations

import sys
from pathlib import Path
from typing import Any

import click

from .._api.aggregator import check_cut
from .._api.catalogue import METHODS, RANKERS
from .._api.functions import estimator
from .._api.questions import fit_questions, gold_of_one
from .._base.errors import InputError
from .._core.engine import threads as using_threads
from .._data.questions import Questions
from .._read.known import with_known
from .._read.questions import names_one
from .._read.read import is_several, read_questions
from .._result.questions import Results
from .._result.result import Result
from .common import (
    auto_options,
    file_option,
    fit_options,
    list_option,
    memory_option,
    options,
    parse_settings,
    reading_options,
    say_read,
)
from .pages import say

fitting_options = options(
    click.option(
        "--method",
        default="auto",
        show_default=True,
        metavar="NAME",
        help="Besides auto: majority or dawid-skene for labels, mljmf for label sets, mean or median for"
        " numbers, closest for text, spans and shapes. `crowdfuse info` lists all.",
    ),
    click.option(
        "--set",
        "settings",
        multiple=True,
        metavar="NAME=VALUE",
        help="A parameter of the method; `crowdfuse info METHOD` lists them. May be repeated.",
    ),
    auto_options,
    fit_options,
    file_option("--model", "Judge with the history in this saved model."),
    memory_option,
    click.option(
        "--scheduler", metavar="ADDRESS", help="Work on the Dask cluster at this address."
    ),
    reading_options,
)
# For the commands that write a row per task.
labelling_options = options(
    list_option("--keep", "Input columns to carry into the labels and the queue; * is a wildcard."),
    click.option(
        "--safe", type=float, metavar="X", help="The confidence that is called safe. [default: 0.9]"
    ),
    click.option(
        "--target-error",
        type=float,
        metavar="X",
        help="Choose --safe so that at most this share of the safe labels is wrong: 0.02.",
    ),
    click.option(
        "--unanswered", is_flag=True, help="Also label and queue the tasks that nobody answered."
    ),
    fitting_options,
)


class Fit:
    """Making one checks the method and its parameters, before any long work."""

    def __init__(
        self,
        files: tuple[Path, ...],
        method: str,
        settings: tuple[str, ...],
        order: list[str] | None,
        trusted: str | None,
        group: tuple[str, ...] | None,
        radius: float | None,
        gold: Path | None,
        tasks: Path | None,
        worker_features: Path | None,
        threads: int | None,
        seed: int,
        model: Path | None,
        safe: float | None = None,
        target_error: float | None = None,
        unanswered: bool = False,
        **reading: Any,
    ) -> None:
        if method in RANKERS and method not in METHODS:
            raise InputError(f"{method} is a method of `crowdfuse rank`")
        check_cut(safe, target_error)
        known = {"order": order, "trusted": trusted, "group": group, "radius": radius}
        params: dict[str, Any] = {name: own for name, own in known.items() if own is not None}
        if params and method != "auto":
            raise InputError(f"--{next(iter(params))} needs the default method, auto")
        params |= {"n_threads": threads, "seed": seed, "progress": sys.stderr.isatty()}
        self.estimator: Any = estimator(method, params | parse_settings(settings))
        self.inputs = [*files, gold, tasks, worker_features, reading["map"]]
        self.saved_model, self.label_sep = model, reading["label_sep"]
        self.starts_model = False  # whether `saved_model` is yet to be written, by this run
        self.side: dict[str, Any] = {"tasks": tasks, "worker_features": worker_features}
        self.cut = {"safe": safe, "target_error": target_error}
        self._unanswered = unanswered
        self._files, self._gold, self._reading = files, gold, reading

    def answers(self) -> Any:
        answers = self.estimator._read(
            self._files, self.saved_model, self.side["tasks"], **self._reading
        )
        say(str(answers.account))
        gold = gold_of_one(self._gold, self._reading)
        return with_known(answers, gold, self.label_sep, self._history)

    @property
    def _history(self) -> Path | None:
        return None if self.starts_model else self.saved_model

    @property
    def is_several(self) -> bool:
        """Whether several questions are asked for."""
        return is_several(self._files, self._reading) and not names_one(self._reading)

    def run_each(self) -> Result | Results:
        """`run`, for a command that also takes several questions."""
        if not is_several(self._files, self._reading) or (self.saved_model and not self.is_several):
            return self.run()
        with using_threads(self.estimator.n_threads):
            questions = read_questions(self._files, self._reading)
        if not isinstance(questions, Questions):  # the export has a question called "all"
            self._files, self._reading = questions, {}  # type: ignore[assignment]
            return self.run()
        say_read(questions)
        return fit_questions(
            self.estimator,
            questions,
            self._gold,
            **self.side,
            **self.cut,
            unanswered=self._unanswered,
            model=self.saved_model,
            label_sep=self.label_sep,
            question_col=self._reading["question_col"],
        )

    def run(self) -> Result:
        model = self._history
        options = self.side | self.cut | {"model": model, "unanswered": self._unanswered}
        return self.estimator.fit(self.answers(), **options).result_

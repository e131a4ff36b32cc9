"""Options and output that several commands share."""

from __future__ import annotations

import csv
import json
import os
from collections.abc import Callable, Iterable
from glob import glob
from pathlib import Path
from typing import Any, Literal, TypeVar

import click

from .._base.errors import InputError, shown
from .._core.chunks import PerTask
from .._data.answers import AnyAnswers
from .._data.questions import Questions
from .._files.sources import name_of
from .._files.write import Content, check_outputs, table_files, write_outputs, writer_for
from .._kinds import COLUMNS
from .._read.reader import FORMATS
from .pages import say

F = TypeVar("F", bound=Callable[..., Any])

FILE = click.Path(path_type=Path, readable=False)  # checked where it is opened


def options(*decorators: Callable[[Any], Any]) -> Callable[[F], F]:
    def apply(function: F) -> F:
        for decorator in reversed(decorators):
            function = decorator(function)
        return function

    return apply


def file_option(name: str, text: str) -> Callable[[F], F]:
    return click.option(name, type=FILE, metavar="FILE", help=text)


def name_option(name: str, text: str) -> Callable[[F], F]:
    return click.option(name, metavar="NAME", help=text)


def list_option(name: str, text: str) -> Callable[[F], F]:
    return click.option(name, metavar="A,B,C", help=text)


def _if_given(context: click.Context, option: click.Parameter, value: str) -> str | None:
    source = context.get_parameter_source(option.name or "")
    return None if source is click.core.ParameterSource.DEFAULT else value


def _names(_: Any, __: Any, text: str | None) -> list[str] | None:
    if text is None:
        return None
    return [name.strip() for name in next(csv.reader([text], skipinitialspace=True))]


label_options = options(
    click.option(
        "--multi-label/--single-label",
        default=None,
        help="Whether an answer is a set of labels. By default the data decides.",
    ),
    click.option(
        "--label-sep",
        default="|",
        show_default=True,
        metavar="TEXT",
        help="What separates the labels in one cell.",
    ),
)
kind_option = click.option(
    "--kind",
    type=click.Choice(list(COLUMNS)),
    metavar="KIND",
    help=f"What an answer is, where the data leaves a doubt: {', '.join(COLUMNS)}.",
)


def _expanded(_: Any, __: Any, paths: tuple[Path, ...]) -> tuple[Path, ...]:
    """Windows' shells pass `*.csv` on as it is."""
    found = (() if os.path.lexists(own) else sorted(glob(str(own))) for own in paths)
    return tuple(
        Path(x) for own, matches in zip(paths, found, strict=True) for x in matches or [str(own)]
    )


answer_files = click.argument(
    "files", nargs=-1, required=True, type=FILE, metavar="FILE...", callback=_expanded
)
reading_options = options(
    name_option(
        "--format", f"The layout or platform, where it is not recognised: {', '.join(FORMATS)}."
    ),
    click.option(
        "--question",
        metavar="NAME",
        multiple=True,
        callback=lambda _, __, names: list(names) if len(names) > 1 else next(iter(names), None),
        help="The question to read, where there are several. Repeat it for more, or give all.",
    ),
    name_option("--question-col", "The column that says which question a row answers."),
    click.option(
        "--task-col",
        metavar="NAME",
        multiple=True,
        help="The column of task ids, or an export's input field that names the task. Repeat it where"
        " several do so together.",
    ),
    name_option("--worker-col", "The column of worker ids."),
    name_option("--label-col", "The column of labels."),
    name_option("--left-col", "Comparisons: the column of the left item."),
    name_option("--right-col", "Comparisons: the column of the right item."),
    list_option("--worker-cols", "The workers' columns of a wide table; * is a wildcard."),
    list_option(
        "--answer-cols",
        "The columns of labels to tick, of counts, or of a survey's tasks; * is a wildcard.",
    ),
    name_option("--vote-col", "The column that says whether a row's label applies."),
    kind_option,
    list_option("--missing", "Cells that mean no answer, such as NA or unsure."),
    file_option("--map", "Rename and merge labels: the columns from and to."),
    click.option(
        "--repeats",
        type=click.Choice(["first", "last", "pool"]),
        help="Which of a worker's answers to a task counts; pool takes them as samples."
        " [default: last; Zooniverse: first]",
    ),
    list_option("--exclude-workers", "Leave out their answers; * is a wildcard."),
    list_option(
        "--proba-cols",
        "A column for each class, with probabilities or their logarithms; * is a wildcard.",
    ),
    name_option("--confidence-col", "The probability of each row's label."),
    label_options,
    click.option(
        "--classes",
        metavar="A,B,C",
        callback=_names,
        help="Every label, even one that nobody gave. [default: those that occur]",
    ),
    click.option(
        "--unticked",
        type=click.Choice(["no", "unknown"]),
        default="no",
        show_default=True,
        callback=_if_given,
        help="What a label means that a worker left unticked. Unless this is given, it is unknown"
        " for a worker who votes no explicitly.",
    ),
    click.option("--exact-labels", is_flag=True, help="Keep labels' case, and all outer spaces."),
    click.option(
        "--ignore-gold", is_flag=True, help="Do not use gold that comes with the answers."
    ),
    click.option(
        "--ignore-text", is_flag=True, help="Do not fit to the tasks' text, even from --tasks."
    ),
    click.option(
        "--separator",
        metavar="C",
        help="What separates a CSV file's cells, where it is not recognised.",
    ),
    click.option(
        "--header",
        type=click.IntRange(0),
        metavar="LINE",
        help="The line of the columns' names; 0 if there is none.",
    ),
    name_option("--sheet", "The sheet of a workbook."),
    name_option("--encoding", "The text's encoding, if not UTF-8, UTF-16 or Windows-1252."),
)


gold_option = file_option("--gold", "Known labels, in the columns task and label.")
memory_option = click.option(
    "--memory", metavar="SIZE", help="Work through scratch files, in about this much: 2GB."
)
threads_option = click.option(
    "--threads",
    "--n-threads",
    "threads",
    type=int,
    metavar="N",
    help="How many to use. [default: every processor]",
)
fit_options = options(
    gold_option,
    file_option("--tasks", "About the tasks: the column task, then text, numbers or vectors."),
    file_option(
        "--worker-features", "About the workers: the column worker, then numbers or categories."
    ),
    threads_option,
    click.option(
        "--seed",
        type=int,
        default=0,
        metavar="N",
        help="For methods that draw at random. [default: 0]",
    ),
)


radius_option = click.option(
    "--radius",
    type=float,
    metavar="PIXELS",
    help="Points this near can be the same object. By default it is estimated.",
)
order_option = click.option(
    "--order", metavar="A,B,C", callback=_names, help="The classes of an ordered scale, in order."
)

trust_options = options(
    list_option("--trusted", "Workers to believe; * is a wildcard."),
    click.option(
        "--group",
        multiple=True,
        metavar="NAME=A,B,C",
        callback=lambda _, __, groups: groups or None,
        help="Workers who may err together, such as one model's prompts. May be repeated.",
    ),
)
auto_options = options(order_option, trust_options, radius_option)


def output_options(what: str) -> Callable[[F], F]:
    return options(
        click.option(
            "-o",
            "--output",
            type=FILE,
            metavar="FILE",
            help=f"Write {what} here: .csv, .tsv, .parquet, .jsonl or .xlsx. [default: standard output]",
        ),
        click.option(
            "--exact",
            is_flag=True,
            help="Keep every digit, and do not put ' before CSV cells that a spreadsheet would run.",
        ),
    )


def say_read(answers: AnyAnswers | Questions) -> None:
    if isinstance(answers, Questions):
        for name, own in answers.items():
            say(f"question {shown(name)}: {own.account}")
    else:
        say(f"{answers.account}\n{answers}")


def not_an_input(path: Path, flag: str) -> InputError:
    """For a flag that names an output here, and an input in other commands."""
    return InputError(
        f"{path}: exists, and is not written over. In this command {flag} names a file to write, not"
        " one to read: give a new name, or delete the file"
    )


def parse_settings(settings: Iterable[str]) -> dict[str, Any]:
    """`name=value` pairs. A value is a number, true, false or none if it reads as one."""
    params = {}
    for setting in settings:
        name, equals, text = setting.partition("=")
        if not equals:
            raise InputError(f"--set takes name=value, not {setting!r}")
        params[name.strip().replace("-", "_")] = _literal(text.strip())
    return params


def _literal(text: str) -> Any:
    for parse in (int, float):
        try:
            return parse(text)
        except ValueError:
            pass
    word = text.lower().replace("none", "null")
    return json.loads(word) if word in ("true", "false", "null") else text


class Outputs:
    """The files that a command will write: checked when it starts, written together at its end."""

    def __init__(
        self,
        main: Path | None,
        tables: Iterable[Path | None],
        inputs: Iterable[Any],
        exact: bool,
        others: Iterable[Path | None] = (),
        figures: Iterable[Path | None] | Literal["all"] = (),
    ) -> None:
        """`figures` are the tables whose numbers are all computed, and so may all be rounded."""
        self._figures = None if figures == "all" else {path for path in figures if path}
        self._main, self._exact = None if main == Path("-") else main, exact
        self._files: list[tuple[Path | None, Any]] = []
        tables = list(tables)
        check_outputs([self._main, *filter(None, [*tables, *others])], inputs)
        for path in (self._main, *tables):
            writer_for(path, exact)

    def add(self, path: Path | None, make: Callable[[], Content]) -> None:
        """A file that is no table. Like the other tables, it is made only if it has a path."""
        if path:
            self._files.append((path, make()))

    def write(self, main: PerTask, *others: tuple[Path | None, Callable[[], PerTask]]) -> None:
        tables = [(self._main, main), *((path, make()) for path, make in others if path)]
        files = [
            file
            for path, rows in tables
            for file in table_files(
                path, rows, self._exact, self._figures is None or path in self._figures
            )
        ]
        write_outputs(files + self._files)
        if written := [name_of(path) for path, _ in files + self._files if path]:
            say(f"wrote {', '.join(written)}")

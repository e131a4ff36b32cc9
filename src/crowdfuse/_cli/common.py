"""Options and output that several commands share."""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

import click

from .._errors import InputError
from .._io.outputs import check_outputs, write_outputs
from .._io.read import FORMATS
from .._io.write import writer_for
from .._lazy import pa

F = TypeVar("F", bound=Callable[..., Any])

FILE = click.Path(path_type=Path, readable=False)  # checked where it is opened


def options(*decorators: Callable[[Any], Any]) -> Callable[[F], F]:
    def apply(function: F) -> F:
        for decorator in reversed(decorators):
            function = decorator(function)
        return function

    return apply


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
answer_files = click.argument("files", nargs=-1, required=True, type=FILE, metavar="FILE...")
reading_options = options(
    click.option(
        "--format", metavar="NAME", help=f"Where it is not recognised: {', '.join(FORMATS)}."
    ),
    click.option(
        "--question", metavar="NAME", help="The one to read, where an export has several."
    ),
    click.option(
        "--task-col",
        metavar="NAME",
        help="The column of task ids, or an export's input field that names the task.",
    ),
    click.option("--worker-col", metavar="NAME", help="The column of worker ids."),
    click.option("--label-col", metavar="NAME", help="The column of labels."),
    label_options,
    click.option(
        "--unticked",
        type=click.Choice(["no", "unknown"]),
        default="no",
        show_default=True,
        help="What a label means that a worker saw and left unticked.",
    ),
    click.option(
        "--exact-labels", is_flag=True, help="Do not tidy the case and spaces of labels and ids."
    ),
    click.option(
        "--ignore-gold", is_flag=True, help="Do not use gold that comes with the answers."
    ),
    click.option("--sheet", metavar="NAME", help="The sheet of a workbook."),
    click.option(
        "--encoding", metavar="NAME", help="Of text that is not UTF-8, UTF-16 or Windows-1252."
    ),
)


fit_options = options(
    click.option(
        "--gold", type=FILE, metavar="FILE", help="Known labels, in the columns task and label."
    ),
    click.option(
        "--tasks", type=FILE, metavar="FILE", help="The column task, then text or numeric columns."
    ),
    click.option(
        "--worker-features",
        type=FILE,
        metavar="FILE",
        help="The column worker, then numbers or categories.",
    ),
    click.option("--threads", type=int, metavar="N", help="[default: every processor]"),
    click.option(
        "--seed", type=int, default=0, metavar="N", help="For methods that draw at random."
    ),
)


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
            help="Do not put ' before CSV cells that a spreadsheet would run as a formula.",
        ),
    )


def say(text: str, err: bool = True) -> None:
    """By default to standard error, and without the control characters that users' text may hold."""
    click.echo(re.sub(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]", "?", text), err=err)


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
    """The tables that a command will write: checked when it starts, written together at its end."""

    def __init__(
        self, main: Path | None, others: Iterable[Path | None], inputs: Iterable[Any], exact: bool
    ) -> None:
        self._main = None if main == Path("-") else main
        paths = [path for path in (self._main, *others) if path]
        check_outputs(paths, [path for path in inputs if path])
        self._writers = {path: writer_for(path, exact) for path in (None, *paths)}

    def write(self, main: pa.Table, *others: tuple[Path | None, Callable[[], pa.Table]]) -> None:
        """Each of the other tables is made only if it has a path."""
        tables = [(self._main, main), *((path, make()) for path, make in others if path)]
        write_outputs((path, partial(self._writers[path], table)) for path, table in tables)
        if written := [str(path) for path, _ in tables if path]:
            say(f"wrote {', '.join(written)}")

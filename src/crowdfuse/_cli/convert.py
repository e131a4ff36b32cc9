"""`crowdfuse convert`"""

from pathlib import Path
from typing import Any

import click

from .._data.answers import Answers
from .._data.questions import Questions
from .._files.write import would_change
from .._read.read import read
from .common import (
    Outputs,
    answer_files,
    file_option,
    not_an_input,
    output_options,
    reading_options,
    say_read,
)
from .pages import Command


@click.command("convert", cls=Command, first="gold tasks")
@answer_files
@output_options("the long table")
@file_option("--gold", "Write the export's gold to this new file.")
@file_option("--tasks", "Write the export's texts to this new file.")
@click.option("--seconds", is_flag=True, help="Add the time spent on each answer.")
@reading_options
def command(
    files: tuple[Path, ...],
    output: Path | None,
    exact: bool,
    gold: Path | None,
    tasks: Path | None,
    seconds: bool,
    **reading: Any,
) -> None:
    """Write any export as a plain table with a row per answer.

    The columns are task, worker and label, or those of the kind of answer.

    \b
    Example:
      crowdfuse convert export.json -o answers.csv
    """
    outputs = Outputs(output, [gold, tasks], [*files, reading["map"]], exact)
    answers: Answers | Questions = read(files, **reading)
    for flag, path, table in (
        ("--gold", gold, answers.gold_table),
        ("--tasks", tasks, answers.text_table),
    ):
        if path and path.exists() and would_change(path, table(), exact):
            raise not_an_input(path, flag)
    say_read(answers)
    outputs.write(
        answers.to_arrow(seconds=seconds), (gold, answers.gold_table), (tasks, answers.text_table)
    )

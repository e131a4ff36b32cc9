"""`crowdfuse agreement`"""

from pathlib import Path
from typing import Any

import click

from .._api.agreement import agreement
from .._api.questions import read_each
from .._base.errors import shown
from .._data.findings import Agreement
from .._data.questions import stacked
from .common import (
    Outputs,
    answer_files,
    file_option,
    memory_option,
    order_option,
    output_options,
    reading_options,
    say_read,
)
from .pages import Command, say


@click.command("agreement", cls=Command, first="order kind", without="ignore_gold ignore_text")
@answer_files
@output_options("the measures")
@file_option("--pairs", "Write a row per pair of workers here.")
@click.option(
    "--level", default=0.9, show_default=True, metavar="P", help="The intervals' coverage."
)
@order_option
@memory_option
@reading_options
def command(
    files: tuple[Path, ...],
    output: Path | None,
    exact: bool,
    pairs: Path | None,
    level: float,
    order: list[str] | None,
    **reading: Any,
) -> None:
    """Measure how far the workers agree, with intervals.

    \b
    Example:
      crowdfuse agreement answers.csv
    """
    outputs = Outputs(output, [pairs], [*files, reading["map"]], exact, figures="all")
    answers = read_each(files, reading, ordered=order is not None)
    say_read(answers)
    found: Any = agreement(answers, order=order, level=level, pairs=pairs is not None)
    if isinstance(found, Agreement):
        _say_remarks(found)
        outputs.write(found.table, (pairs, lambda: found.pairs))
        return
    for name, own in found.items():
        _say_remarks(own, f"question {shown(name)}: ")
    outputs.write(
        stacked({name: own.table for name, own in found.items()}),
        (pairs, lambda: stacked({name: own.pairs for name, own in found.items()})),
    )


def _say_remarks(found: Agreement, about: str = "") -> None:
    for note in found.notes:
        say(f"note: {about}{note}")
    for warning in found.warnings:
        say(f"warning: {about}{warning}")

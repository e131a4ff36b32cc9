"""`crowdfuse rank`"""

import sys
from functools import cache
from pathlib import Path
from typing import Any

import click

from .._api.catalogue import RANKERS, load
from .._data.answers import Answers
from .._read.read import read_with
from .._result.report.ranking import page
from .common import (
    Outputs,
    answer_files,
    file_option,
    output_options,
    parse_settings,
    reading_options,
    say_read,
    threads_option,
)
from .pages import Command, say

# The reading options that mean nothing for comparisons.
_UNUSED = {
    *("question_col", "worker_cols", "kind", "repeats", "proba_cols", "confidence_col"),
    *("multi_label", "label_sep", "unticked", "classes", "answer_cols", "vote_col"),
    *("ignore_gold", "ignore_text"),
}


@click.command("rank", cls=Command)
@answer_files
@output_options("the items, best first,")
@click.option(
    "--method",
    type=click.Choice(list(RANKERS)),
    default="auto",
    metavar="NAME",
    help=f"{', '.join(RANKERS)}. The first is the default.",
)
@click.option("--elo", is_flag=True, help="Give scores on the Elo scale, with mean 1000.")
@file_option("--workers", "Write each judge's skill and preferred side here.")
@file_option("--report", "Write a report here, as one HTML page.")
@click.option("--title", metavar="TEXT", help="The report's heading.")
@click.option(
    "--set",
    "settings",
    multiple=True,
    metavar="NAME=VALUE",
    help="A parameter of the method: smoothing, max_iter or tol.",
)
@threads_option
@reading_options
def command(
    files: tuple[Path, ...],
    output: Path | None,
    exact: bool,
    method: str,
    elo: bool,
    workers: Path | None,
    report: Path | None,
    title: str | None,
    settings: tuple[str, ...],
    threads: int | None,
    **reading: Any,
) -> None:
    """Rank items from comparisons of two, with 90% intervals.

    FILE has the columns left, right and label; model_a, model_b and winner; or chosen and rejected.
    The winner is an item, a side or a tie. Columns of workers, prompts (--task-col) and counts are
    optional.

    \b
    Example:
      crowdfuse rank votes.csv -o ranking.csv
    """
    outputs = Outputs(output, [workers], [*files, reading["map"]], exact, [report], figures="all")
    model = load(RANKERS[method])(n_threads=threads, progress=sys.stderr.isatty())
    model.set_params(**parse_settings(settings))
    answers = read_with(files, reading | {"kind": "pairs"})
    assert isinstance(answers, Answers)
    say_read(answers)
    ranking = model.fit(answers).result_
    if (method := ranking._evidence.about.method) != model.name:
        say(method)
    items, judges = ranking.intervals(elo=elo), cache(ranking.judges)
    outputs.add(report, lambda: page(ranking._evidence.about, items, judges(), elo, title))
    outputs.write(items, (workers, judges))


command.params = [param for param in command.params if param.name not in _UNUSED]

"""`crowdfuse rank`"""

import sys
from pathlib import Path
from typing import Any

import click

from .._api.catalogue import RANKERS
from .._api.rank import ranked, ranker, read_to_rank
from .._base.errors import shown
from .._base.lazy import pa
from .._data.questions import stacked
from .._result.ranking import Ranking
from .._result.report.ranking import MOST_PAIRED, Board, page
from .common import (
    Outputs,
    answer_files,
    file_option,
    name_option,
    order_option,
    output_options,
    parse_settings,
    reading_options,
    say_read,
    threads_option,
    trust_options,
)
from .pages import Command, say

# The reading options that mean nothing for a ranking.
_UNUSED = (
    "kind proba_cols confidence_col multi_label label_sep unticked classes answer_cols"
    " vote_col ignore_text"
)


@click.command("rank", cls=Command, first="gold trusted", without=_UNUSED)
@answer_files
@output_options("the items, best first,")
@file_option("--differences", "Write a row for each pair here, with its difference.")
@name_option("--system-col", "Rank the values of this column by their scores.")
@file_option("--gold", "The people's verdict on some prompts.")
@order_option
@trust_options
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
    differences: Path | None,
    system_col: str | None,
    gold: Path | None,
    order: list[str] | None,
    trusted: str | None,
    group: tuple[str, ...] | None,
    method: str,
    elo: bool,
    workers: Path | None,
    report: Path | None,
    title: str | None,
    settings: tuple[str, ...],
    threads: int | None,
    **reading: Any,
) -> None:
    """Rank systems or items, and say which are truly apart.

    FILE compares two at a time (left, right, label), scores systems on some prompts, or is an evaluation
    tool's log.

    \b
    Example:
      crowdfuse rank votes.csv -o ranking.csv
      crowdfuse rank scores.csv --system-col model --differences pairs.csv
    """
    outputs = Outputs(
        output,
        [workers, differences],
        [*files, gold, reading["map"]],
        exact,
        [report],
        figures="all",
    )
    model = ranker(
        method, {"n_threads": threads, "progress": sys.stderr.isatty()} | parse_settings(settings)
    )
    answers = read_to_rank(files, reading, system_col, order, gold)
    say_read(answers)
    found = ranked(model, answers, reading, gold, trusted, group)
    each = {"": found} if isinstance(found, Ranking) else found
    boards = {}
    for name, own in each.items():
        pairs = own.differences(elo=elo) if differences or len(own.items) <= MOST_PAIRED else None
        judges = own.judges() if workers or report else own.workers
        about = own._evidence.about
        boards[name] = board = Board(about, own.intervals(elo=elo), judges, pairs, elo)
        lines = [about.method] * (about.method != model.name) + [about.verdict, *board.decision()]
        say("\n".join(f"question {shown(name)}: " * bool(name) + line for line in lines))

    def table(name: str) -> pa.Table:
        tables = {question: getattr(own, name) for question, own in boards.items()}
        return tables[""] if "" in tables else stacked(tables)

    outputs.add(report, lambda: page(boards, title))
    outputs.write(
        table("items"), (workers, lambda: table("judges")), (differences, lambda: table("pairs"))
    )

"""`crowdfuse judge`"""

from pathlib import Path
from typing import Any

import click

from .._api.judge import judge
from .._api.questions import read_each
from .._base.errors import shown
from .common import Outputs, answer_files, output_options, reading_options, say_read
from .pages import Command, say


@click.command("judge", cls=Command, without="ignore_gold ignore_text")
@answer_files
@output_options("a row per candidate")
@click.option("--candidate", required=True, metavar="A,B", help="Workers to test; * is a wildcard.")
@click.option("--reference", required=True, metavar="A,B", help="Workers whom they would replace.")
@click.option(
    "--epsilon",
    default=0.1,
    show_default=True,
    metavar="X",
    help="How far a candidate may trail a worker, as a share of tasks, for being cheaper.",
)
@reading_options
def command(
    files: tuple[Path, ...],
    output: Path | None,
    exact: bool,
    candidate: str,
    reference: str,
    epsilon: float,
    **reading: Any,
) -> None:
    """Test whether a model judge can replace your people.

    This is the alternative annotator test. FILE holds the answers of both.

    \b
    Example:
      crowdfuse judge answers.csv --candidate 'gpt-*' --reference ann,bo,cy
    """
    outputs = Outputs(output, [], [*files, reading["map"]], exact, figures="all")
    answers = read_each(files, reading)
    say_read(answers)
    table = judge(answers, candidate=candidate, reference=reference, epsilon=epsilon)
    for row in table.to_pylist():
        if n := row["n_workers"]:
            verdict = "passes" if row["passed"] else "does not pass"
            won = round(row["winning_rate"] * n)
            where = f" on {shown(row['question'])}" if "question" in row else ""
            say(f"{row['worker']} {verdict}{where}: shown to match {won} of {n} reference workers")
    outputs.write(table)

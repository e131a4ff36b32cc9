"""`crowdfuse review`"""

from pathlib import Path
from typing import Any

import click

from .._api.review import review
from .._files.write import table_files, write_outputs
from .common import FILE, gold_option, reading_options
from .pages import Command, say

# An MTurk batch has one layout.
_UNUSED = (
    "format question_col worker_col label_col worker_cols answer_cols vote_col proba_cols confidence_col"
    " separator header sheet"
)


@click.command("review", cls=Command, first="gold", without=_UNUSED)
@click.argument("batch", type=FILE, metavar="BATCH.csv")
@click.option(
    "-o",
    "--output",
    type=FILE,
    metavar="FILE",
    help="Write the .csv file to upload here. [default: standard output]",
)
@click.option("--reject", is_flag=True, help="Reject, with a reason, where the evidence is strong.")
@gold_option
@reading_options
def command(batch: Path, output: Path | None, **options: Any) -> None:
    """Decide whom to pay: fill Approve and Reject in an MTurk batch.

    Work is approved unless it is empty or doubtful, and then it stays blank for you to decide.
    Every other cell, and every assignment that is already decided, stays as it is.

    \b
    Example:
      crowdfuse review batch.csv -o reviewed.csv
    """
    output = None if output == Path("-") else output
    table = review(batch, output=output, **options)
    say(table.schema.metadata[b"summary"].decode())
    if output:
        say(f"wrote {output}")
    else:
        write_outputs(table_files(None, table, exact=True))

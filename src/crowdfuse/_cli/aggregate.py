"""`crowdfuse aggregate`"""

import sys
from pathlib import Path
from typing import Any

import click

from .._api import METHODS, estimator
from .._backend import backend
from .._gold import with_gold
from .._io.labels import read_labels
from .._io.read import read
from .common import FILE, Outputs, output_options, parse_settings, reading_options, say


@click.command("aggregate")
@click.argument("file", type=FILE)
@output_options("the labels")
@click.option(
    "--method", default="auto", show_default=True, metavar="NAME", help=", ".join(METHODS)
)
@click.option("--proba", type=FILE, metavar="FILE", help="Write every class's probability here.")
@click.option("--workers", type=FILE, metavar="FILE", help="Write the workers' scores here.")
@click.option(
    "--gold", type=FILE, metavar="FILE", help="Known labels, in the columns task and label."
)
@click.option(
    "--set",
    "settings",
    multiple=True,
    metavar="NAME=VALUE",
    help="A parameter of the method; `crowdfuse info METHOD` lists them. May be repeated.",
)
@click.option("--threads", type=int, metavar="N", help="[default: every processor]")
@click.option("--seed", type=int, default=0, metavar="N", help="For methods that draw at random.")
@reading_options
def command(
    file: Path,
    output: Path | None,
    exact: bool,
    method: str,
    proba: Path | None,
    workers: Path | None,
    gold: Path | None,
    settings: tuple[str, ...],
    threads: int | None,
    seed: int,
    **reading: Any,
) -> None:
    """Turn answers into labels, confidences and worker scores.

    FILE is a CSV or Parquet table with the columns task, worker and label. Multi-label answers have
    a row per ticked label, or labels joined by | in one cell.

    \b
    Example:
      crowdfuse aggregate answers.csv -o labels.csv --workers workers.csv
    """
    common = {"n_threads": threads, "seed": seed, "progress": sys.stderr.isatty()}
    model = estimator(method, common | parse_settings(settings))
    outputs = Outputs(output, [proba, workers], [file, gold], exact)
    answers = read(file, **reading)
    say(str(answers.account))
    if gold:
        separator = reading["label_sep"] if answers.multi_label else None
        answers = with_gold(answers, read_labels(gold, "gold", separator))
    result = model.fit(answers).result_
    say(f"{result}\nbackend: {backend()}")
    outputs.write(
        result.tasks_table(reading["label_sep"]),
        (proba, result.proba_table),
        (workers, lambda: result.workers),
    )

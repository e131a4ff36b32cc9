"""`crowdfuse aggregate`"""

import csv
import sys
from pathlib import Path
from typing import Any

import click

from .._api import METHODS, estimator
from .._backend import backend
from .._errors import InputError
from .._gold import read_gold
from .._io.read import read
from .._lazy import pa
from .._models.features.network import MatchingBase
from .common import (
    FILE,
    Outputs,
    answer_files,
    fit_options,
    output_options,
    parse_settings,
    reading_options,
    say,
)


@click.command("aggregate")
@answer_files
@output_options("the labels")
@click.option(
    "--method", default="auto", show_default=True, metavar="NAME", help=", ".join(METHODS)
)
@click.option("--proba", type=FILE, metavar="FILE", help="Write every class's probability here.")
@click.option("--workers", type=FILE, metavar="FILE", help="Write the workers' scores here.")
@click.option(
    "--set",
    "settings",
    multiple=True,
    metavar="NAME=VALUE",
    help="A parameter of the method; `crowdfuse info METHOD` lists them. May be repeated.",
)
@click.option(
    "--order", metavar="A,B,C", help="The classes of an ordered scale, for the default method."
)
@fit_options
@click.option(
    "--topics",
    type=FILE,
    metavar="FILE",
    help="Matching methods: write each topic's top words here.",
)
@click.option(
    "--validation",
    type=FILE,
    metavar="FILE",
    help="Matching methods: choose 2 to 10 topics on these labels.",
)
@reading_options
def command(
    files: tuple[Path, ...],
    output: Path | None,
    exact: bool,
    method: str,
    proba: Path | None,
    workers: Path | None,
    settings: tuple[str, ...],
    order: str | None,
    gold: Path | None,
    tasks: Path | None,
    worker_features: Path | None,
    threads: int | None,
    seed: int,
    topics: Path | None,
    validation: Path | None,
    **reading: Any,
) -> None:
    """Turn answers into labels, confidences and worker scores.

    FILE is a platform's export, or a table with the columns task, worker and label; also a zip, a
    folder, or - for standard input. Multi-label answers have a row per ticked label, or labels joined
    by | in one cell. Several files are one crowd.

    \b
    Example:
      crowdfuse aggregate answers.csv -o labels.csv --workers workers.csv
    """
    common: dict[str, Any] = {"n_threads": threads, "seed": seed, "progress": sys.stderr.isatty()}
    if order is not None:
        if method != "auto":
            raise InputError("--order needs the default method, auto")
        common["order"] = [
            name.strip() for name in next(csv.reader([order], skipinitialspace=True))
        ]
    model: Any = estimator(method, common | parse_settings(settings))
    if (topics or validation) and not isinstance(model, MatchingBase):
        raise InputError("--topics and --validation need --method matching or matching-paper")
    outputs = Outputs(
        output, [proba, workers, topics], [*files, gold, tasks, worker_features, validation], exact
    )
    answers = read(files, **reading)
    say(str(answers.account))
    answers = read_gold(answers, gold, reading["label_sep"])
    if validation:
        model.choose_topics(answers, validation, tasks=tasks, worker_features=worker_features)
        say(f"chose {model.n_topics} topics")
    else:
        model.fit(answers, tasks=tasks, worker_features=worker_features)
    result = model.result_
    say(f"{result}\nbackend: {backend()}")
    outputs.write(
        result.tasks_table(reading["label_sep"]),
        (proba, result.proba_table),
        (workers, lambda: result.workers),
        (topics, lambda: _topics(getattr(model, "estimators_", [model])[0])),
    )


def _topics(model: MatchingBase) -> Any:
    words = [" ".join(row) for row in model.top_words()]
    return pa.table({"topic": [f"topic_{z}" for z in range(len(words))], "top_words": words})

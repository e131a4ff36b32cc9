"""`crowdfuse compare`"""

import sys
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import click

from .._api.compare import compare
from .._api.functions import take_reading
from .._api.questions import gold_of_one, read_each
from .._base.lazy import pa, pc
from .._data.questions import Questions
from .common import (
    Outputs,
    answer_files,
    auto_options,
    file_option,
    fit_options,
    output_options,
    reading_options,
    say_read,
)
from .pages import Command


@click.command("compare", cls=Command)
@answer_files
@output_options("the whole table")
@file_option("--truth", "Score each method against these labels.")
@click.option(
    "--method",
    "--methods",
    "methods",
    multiple=True,
    metavar="A,B,...",
    help="The methods to run. [default: the quick ones that suit the answers]",
)
@auto_options
@fit_options
@reading_options
def command(
    files: tuple[Path, ...],
    output: Path | None,
    exact: bool,
    truth: Path | None,
    methods: tuple[str, ...],
    gold: Path | None,
    **options: Any,
) -> None:
    """Choose an aggregation method: run several side by side.

    It gives their time, how far they agree and, with --truth, their scores with 95% intervals. A
    terminal shows the main columns; a file or a pipe gets them all. Only auto uses --order,
    --trusted and --group.

    \b
    Example:
      crowdfuse compare answers.csv --truth truth.csv
    """
    reading = take_reading(options)
    inputs = [*files, truth, gold, options["tasks"], options["worker_features"], reading["map"]]
    outputs = Outputs(output, [], inputs, exact, figures="all")
    answers = read_each(files, reading, ordered=options["order"] is not None)
    say_read(answers)
    table = compare(
        answers,
        [name.strip() for names in methods for name in names.split(",")] or None,
        truth=gold_of_one(truth, reading, "truth"),
        gold=gold_of_one(gold, reading),
        label_sep=reading["label_sep"],
        progress=sys.stderr.isatty(),
        **options,
    )
    if output is None and sys.stdout.isatty() and not isinstance(answers, Questions):
        click.echo(_summary(table, answers._kind.main_scores))
    else:
        rounded = [pc.round(c, 4) if pa.types.is_floating(c.type) else c for c in table.columns]
        outputs.write(pa.table(rounded, table.column_names))


def _summary(table: Any, main_scores: Iterable[str]) -> str:
    scores = [name for name in (*main_scores, "difference") if name in table.column_names]
    same = [name for name in table.column_names if name.startswith("same_as_")][
        : 1 if scores else 2
    ]
    lines = [f"{'method':18}{'seconds':>8}" + "".join(f"{name:>27}" for name in scores + same)]
    for row in table.to_pylist():
        if row.get("seconds") is None:
            lines.append(f"{row['method']:18}{row['note']}")
            continue
        cells = [
            f"{row[s]:.3f} ({row[f'{s}_low']:.3f} to {row[f'{s}_high']:.3f})"
            if row[s] is not None
            else ""
            for s in scores
        ]
        cells += ["" if row[name] is None else f"{row[name]:.1%}" for name in same]
        lines.append(
            f"{row['method']:18}{row['seconds']:8.2f}" + "".join(f"{cell:>27}" for cell in cells)
        )
    return "\n".join(lines)

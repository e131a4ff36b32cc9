"""`crowdfuse evaluate`"""

from pathlib import Path
from typing import Any

import click

from .._api.evaluate import evaluate
from .._base.lazy import pa
from .._data.questions import stacked
from .common import (
    FILE,
    Outputs,
    file_option,
    kind_option,
    label_options,
    name_option,
    output_options,
    radius_option,
)
from .pages import Command, say


@click.command("evaluate", cls=Command, first="kind")
@click.argument("labels", type=FILE)
@click.option(
    "--truth",
    type=FILE,
    required=True,
    metavar="FILE",
    help="The right results: for labels, the columns task and label.",
)
@file_option("--proba", "From `aggregate --proba`: label sets need it for top-k accuracy.")
@output_options("the scores")
@file_option("--per-label", "Write each label's precision, recall and F1 here.")
@kind_option
@name_option("--question", "The question to score, where a file has several.")
@name_option("--question-col", "The truth's column of questions.")
@radius_option
@label_options
def command(
    labels: Path,
    truth: Path,
    proba: Path | None,
    output: Path | None,
    per_label: Path | None,
    exact: bool,
    **options: Any,
) -> None:
    """Score one run's finished labels against known truth.

    LABELS comes from `aggregate`, for any kind of answer. The scores cover the tasks that both
    files have, but not those that were given as gold.

    \b
    Example:
      crowdfuse evaluate labels.csv --truth truth.csv
    """
    outputs = Outputs(output, [per_label], [labels, truth, proba], exact, figures=[per_label])
    scores = evaluate(labels, truth, proba=proba, per_label=per_label is not None, **options)
    several = all(isinstance(own, dict) for own in scores.values())
    if proba is None and any(
        "micro_f1" in own for own in (scores.values() if several else [scores])
    ):
        say("for top-k accuracy and 1 - RankLoss, add the --proba file that `aggregate` writes")
    if several:
        by_label = {name: own.pop("per_label", None) for name, own in scores.items()}
        table = stacked({name: _table(own) for name, own in scores.items()})
        outputs.write(table, (per_label, lambda: stacked(by_label)))
    else:
        rows = scores.pop("per_label", None)
        outputs.write(_table(scores), (per_label, lambda: rows))


def _table(scores: dict[str, float]) -> Any:
    values = pa.array(
        [round(value, 6) for value in scores.values()], pa.float64(), from_pandas=True
    )
    return pa.table({"metric": list(scores), "value": values})

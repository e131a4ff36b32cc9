"""`crowdfuse simulate`"""

from pathlib import Path
from typing import Any

import click

from .. import simulate
from .._columns import is_list
from .._lazy import pa, pc
from .common import FILE, Outputs, output_options, say


@click.command("simulate", context_settings={"show_default": True})
@output_options("the answers")
@click.option("--truth", type=FILE, metavar="FILE", help="Write the true labels here.")
@click.option(
    "--worker-truth", type=FILE, metavar="FILE", help="Write each worker's kind and accuracy here."
)
@click.option("--n-tasks", default=1000, metavar="N")
@click.option("--n-workers", default=50, metavar="N")
@click.option("--n-classes", default=4, metavar="N")
@click.option("--answers-per-task", default=5, metavar="N")
@click.option("--multi-label", is_flag=True, help="Answers are sets of labels.")
@click.option("--labels-per-task", default=1.5, help="The mean size of a true set.")
@click.option("--accuracy", default=0.75, help="The mean accuracy of honest workers.")
@click.option("--spammers", default=0.0, help="The share of workers who ignore the task.")
@click.option("--spammer-kind", type=click.Choice(["random", "constant", "mixed"]), default="mixed")
@click.option("--seed", default=0, metavar="N")
def command(
    output: Path | None, exact: bool, truth: Path | None, worker_truth: Path | None, **params: Any
) -> None:
    """Make up a crowd whose truth is known.

    \b
    Example:
      crowdfuse simulate -o answers.csv --truth truth.csv --multi-label --spammers 0.3
    """
    outputs = Outputs(output, [truth, worker_truth], [], exact)
    made = simulate.crowd(**params)
    say(str(made.answers))
    outputs.write(
        made.answers.to_arrow(),
        (truth, lambda: _row_per_label(made.truth)),
        (worker_truth, lambda: made.workers),
    )


def _row_per_label(truth: Any) -> Any:
    if not is_list(truth["label"]):
        return truth
    task = truth["task"].take(pc.list_parent_indices(truth["label"]))
    return pa.table({"task": task, "label": pc.list_flatten(truth["label"])})

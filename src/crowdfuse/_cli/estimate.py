"""`crowdfuse estimate`"""

from pathlib import Path
from typing import Any

import click

from .._base.errors import InputError
from .._result.estimates import NO_GOLD, drawn, groups_of, require_estimable
from .common import Outputs, answer_files, output_options
from .fitting import Fit, fitting_options
from .pages import Command, say


@click.command("estimate", cls=Command, first="gold", without="radius left_col right_col")
@answer_files
@click.option(
    "--level",
    type=click.FloatRange(0, 1, min_open=True, max_open=True),
    default=0.9,
    show_default=True,
    metavar="P",
    help="The intervals' coverage.",
)
@click.option(
    "--by", metavar="COLUMN", help="Estimate for each value of this column of --tasks or FILE."
)
@click.option(
    "--draw", type=click.IntRange(1), metavar="N", help="Only draw N tasks to label as gold."
)
@output_options("the estimates")
@fitting_options
def command(
    files: tuple[Path, ...],
    level: float,
    by: str | None,
    draw: int | None,
    output: Path | None,
    exact: bool,
    **options: Any,
) -> None:
    """Estimate class shares and accuracy from a little gold.

    It needs gold for a random sample of the tasks, which --draw makes. For numbers it estimates
    the mean.

    \b
    Example:
      crowdfuse estimate answers.csv --draw 100 -o gold.csv
      crowdfuse estimate answers.csv --gold gold.csv
    """
    fit = Fit(files, radius=None, **options)
    outputs = Outputs(output, [], [*fit.inputs, fit.saved_model], exact, figures="all")
    if by is not None and draw:
        raise InputError("--draw samples all tasks alike, and takes no --by")
    if by is not None and not options["tasks"] and (len(files) > 1 or not files[0].is_file()):
        raise InputError("--by needs --tasks: a table with the column task and that column")
    if by is not None:
        fit.side["tasks"] = None
    if fit.is_several:
        results = fit.run_each()
        tasks = None if by is None else options["tasks"] or files[0]
        outputs.write(results.estimate(level, by=by, tasks=tasks, draw=draw))
        return
    answers = fit.answers()
    require_estimable(answers)
    if draw:
        fit.estimator._check()
        sample = drawn(answers, draw, fit.estimator.seed)
        say("fill in every label, the hard ones too, and give the file as --gold")
        outputs.write(sample)
        return
    if not answers._crowd.n_gold:
        raise InputError(NO_GOLD)
    groups = None if by is None else groups_of(options["tasks"] or files[0], by, answers)
    result = fit.estimator.fit(answers, **fit.side, model=fit.saved_model).result_
    table, notes = result._estimates(level, groups)
    say("\n".join([f"{result.answers}", f"method: {result.description}", *notes]))
    outputs.write(table)

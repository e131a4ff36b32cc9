"""`crowdfuse relabel`"""

from pathlib import Path
from typing import Any

import click

from .._base.errors import counted, shown
from .._data.abilities import HasClasses
from .._files.write import write_outputs, writer_for
from .._result.questions import Results
from .._result.reposting import SUFFIXES, check_name, input_files
from .._result.result import write_sheet
from .common import Outputs, answer_files, output_options
from .fitting import Fit, labelling_options
from .pages import Command, say


@click.command("relabel", cls=Command, first="gold")
@answer_files
@click.option(
    "--budget",
    type=click.IntRange(1),
    metavar="N",
    help="How many answers you can buy.",
)
@click.option(
    "--as",
    "as_",
    type=click.Choice([*SUFFIXES, "sheet"]),
    help="Write this platform's input file, or a sheet of the disputed tasks.",
)
@output_options("the queue")
@labelling_options
def command(
    files: tuple[Path, ...],
    budget: int | None,
    as_: str | None,
    output: Path | None,
    exact: bool,
    **options: Any,
) -> None:
    """List the tasks where one more answer would help most.

    With --as sheet, someone decides them, and the sheet comes back as --gold.

    \b
    Example:
      crowdfuse relabel answers.csv --budget 200 -o queue.csv
    """
    if as_ == "sheet":
        _sheet(files, None if output == Path("-") else output, budget, exact, options)
        return
    if budget is None:
        raise click.UsageError("Missing option '--budget'.")
    if as_:
        options["keep"] = options["keep"] or "*"
        output = None if output == Path("-") else output
        check_name(output, as_)
    fit = Fit(files, **options)
    outputs = Outputs(
        None if as_ else output, [], [*fit.inputs, fit.saved_model], exact, [output] if as_ else []
    )
    result = fit.run_each()
    if as_:
        queue, inputs = result._to_post(budget, fit.label_sep)
    else:
        queue = result.relabel(budget, label_sep=fit.label_sep)
    say("\n".join(result._summary(judge=False)))
    if len(queue) < budget:
        say(
            f"only {counted(len(queue), 'task')} can be listed: another answer would not help any"
            " other. Keep the rest of the budget for another round"
        )
    each = result.items() if isinstance(result, Results) else [(None, result)]
    for question, own in each:
        if isinstance(own._kind, HasClasses):
            say(_in_words(own.forecast(100, 500, budget).to_pylist(), question))
    if as_:
        write_outputs(input_files(output, as_, queue, inputs))
        say(
            f"wrote {output or 'the file'}; read the new export together with the old,"
            " and its answers join their tasks"
        )
    else:
        outputs.write(queue)


def _sheet(
    files: tuple[Path, ...],
    output: Path | None,
    budget: int | None,
    exact: bool,
    options: dict[str, Any],
) -> None:
    writer_for(output, exact)
    options["keep"] = options["keep"] or "*"
    fit = Fit(files, **options)
    result = fit.run_each()
    result._also_read(*fit.inputs)
    say("\n".join(result._summary(judge=False)))
    table = write_sheet(result, output, budget, fit.label_sep, exact)
    n_open = table["decision"].null_count
    counts = f"{counted(n_open, 'dispute')} to decide, {len(table) - n_open:,} decided"
    say(f"wrote {output or 'the sheet'}: {counts}. Fill in `decision`, and give it as --gold")


def _in_words(forecast: list[dict[str, Any]], question: str | None) -> str:
    now, *later = forecast
    title = "forecast" if question is None else f"forecast for {shown(question)} by itself,"
    lines = [f"{title} from the confidences alone: {now['error']:.1%} wrong now"]
    for budget, bought, error in map(dict.values, later):
        stop = f" (the queue would stop after about {bought:,})" if bought < 0.95 * budget else ""
        lines.append(f"  {error:.1%} after {counted(budget, 'more answer')}{stop}")
    return "\n".join(lines)

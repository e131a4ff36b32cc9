"""`crowdfuse model`"""

from pathlib import Path

import click

from .._kinds.classes.saved_model import read_model
from .common import FILE, Outputs, output_options
from .pages import Command, say


@click.command("model", cls=Command)
@click.argument("file", type=FILE)
@output_options("the workers' records")
def command(file: Path, output: Path | None, exact: bool) -> None:
    """List the classes, batches and workers of a saved model.

    FILE comes from `aggregate --save-model`.
    """
    outputs = Outputs(output, [], [file], exact, figures="all")
    model = read_model(file)
    say(str(model))
    outputs.write(model.workers)

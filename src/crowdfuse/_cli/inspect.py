"""`crowdfuse inspect`"""

import shlex
from pathlib import Path
from typing import Any

import click
import numpy as np

from .._api.agreement import agreement
from .._base.errors import shown
from .._data.answers import Answers
from .._data.findings import figure_text
from .._data.questions import Questions, about
from .._kinds import CLASS_KINDS
from .._kinds.classes.model_file import is_model
from .._kinds.classes.saved_model import read_model
from .._read.plan import flags
from .._read.read import is_several, read_questions, read_with
from .common import answer_files, order_option, reading_options
from .pages import Command, say

_MOST_CLASSES = 20  # that are listed


@click.command("inspect", cls=Command, first="kind order question")
@answer_files
@order_option
@reading_options
def command(files: tuple[Path, ...], order: list[str] | None, **reading: Any) -> None:
    """Say how a file is read, and what became of every row.

    It also gives counts and agreement. Where no one question stands out, it describes each.

    \b
    Example:
      crowdfuse inspect export.json
    """
    if len(files) == 1 and is_model(files[0]):
        say(f"{read_model(files[0])}\n`crowdfuse model FILE` lists each worker's record", err=False)
        return
    found = (
        read_questions(files, reading)
        if order is None or is_several(files, reading)
        else read_with(files, reading, CLASS_KINDS)
    )
    if not isinstance(found, Questions):
        assert isinstance(found, Answers)
        say(_described(found, order), err=False)
        return
    blocks = [f"questions: {', '.join(map(shown, [*found, *found.left_out]))}"]
    for name, answers in found.items():
        assert isinstance(answers, Answers)
        with about(name):
            ordered = order and set(map(str, answers.classes)) <= set(order) and answers.classes
            blocks.append(
                f"question: {shown(name)}\n{_described(answers, order if ordered else None)}"
            )
    say("\n\n".join(blocks + found._left_out_lines()), err=False)


def _described(answers: Answers, order: list[str] | None) -> str:
    found = agreement(answers, order=order)
    account, crowd = answers.account, answers._crowd
    lines = [
        f"source: {account.source}",
        f"format: {account.format}",
        *account.columns.splitlines(),
        f"options: {shlex.join(flags(account.options))}",
        f"rows: {account.n_rows:,}",
        f"  kept: {account.n_kept:,}",
        *(f"  left out, {reason}: {n:,}" for reason, n in account.left_out.items()),
        *(f"note: {note}" for note in account.notes),
        str(answers),
        f"answers per task: {_range_text(crowd.task_sizes)}",
        f"answers per worker: {_range_text(crowd.worker_sizes)}",
        f"unanswered tasks: {answers.n_tasks - crowd.n_tasks:,}",
        f"tasks with gold: {crowd.n_gold:,}",
        f"tasks with text: {len(answers.text_table()):,}",
        f"time spent: {'absent' if answers.seconds is None else 'present'}",
        f"agreement: {found}",
    ]
    classes, counts = answers.classes, answers._kind.class_sizes(crowd)
    if len(counts):
        lines.append("labels given, and alpha on each:")
    for k in np.argsort(-counts, kind="stable")[:_MOST_CLASSES]:
        lines.append(
            f"  {shown(classes[k])}: {counts[k]:,}, {figure_text(found.label_alpha[classes[k]])}"
        )
    if len(counts) > _MOST_CLASSES:
        lines.append(f"  and {len(counts) - _MOST_CLASSES:,} more")
    return "\n".join(lines)


def _range_text(sizes: Any) -> str:
    return f"{sizes.min():,} to {sizes.max():,}, median {np.median(sizes):,g}"

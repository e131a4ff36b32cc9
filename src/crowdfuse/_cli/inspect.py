"""`crowdfuse inspect`"""

from pathlib import Path
from typing import Any

import click
import numpy as np

from .._answers import Answers
from .._errors import shown
from .._io.read import read
from .._quality.alpha import krippendorff_alpha
from .._votes import binary_crowds
from .common import answer_files, reading_options, say

_MOST_CLASSES = 20  # that are listed


@click.command("inspect")
@answer_files
@reading_options
def command(files: tuple[Path, ...], **reading: Any) -> None:
    """Say what was recognised, what became of every row, and how far the workers agree."""
    answers = read(files, **reading)
    account, crowd = answers.account, answers._crowd
    lines = [
        f"source: {account.source}",
        f"format: {account.format}",
        f"rows: {account.n_rows:,}",
        f"  kept: {account.n_kept:,}",
        *(f"  left out, {reason}: {n:,}" for reason, n in account.left_out.items()),
        *(f"note: {note}" for note in account.notes),
        str(answers),
        f"answers per task: {_spread(crowd.task_sizes)}",
        f"answers per worker: {_spread(crowd.worker_sizes)}",
        f"unanswered tasks: {answers.n_tasks - crowd.n_tasks:,}",
        f"tasks with gold: {len(answers.gold_table()['task'].unique()):,}",
        f"tasks with text: {len(answers.text_table()):,}",
        f"time spent: {'absent' if answers.seconds is None else 'present'}",
        f"agreement (Krippendorff's alpha): {_agreement(answers)}",
        "labels given:",
    ]
    counts = np.bincount(crowd.label[crowd.votes[1] > 0], minlength=crowd.n_classes)
    lines += [
        f"  {shown(answers.classes[k])}: {counts[k]:,}"
        for k in np.argsort(-counts, kind="stable")[:_MOST_CLASSES]
    ]
    if len(counts) > _MOST_CLASSES:
        lines.append(f"  and {len(counts) - _MOST_CLASSES:,} more")
    say("\n".join(lines), err=False)


def _spread(sizes: Any) -> str:
    return f"{sizes.min():,} to {sizes.max():,}, median {np.median(sizes):,g}"


def _agreement(answers: Answers) -> str:
    crowd = answers._crowd
    if crowd.task_sizes.max() < 2:
        return "undefined, as no task has two answers"
    parts = (
        (binary for binary, _ in binary_crowds(crowd) if binary.n_answers)
        if crowd.multi_label
        else [crowd]
    )
    alphas = [alpha for part in parts if not np.isnan(alpha := krippendorff_alpha(part))]
    if not alphas:
        return "undefined, as the answers never vary"
    return f"{np.mean(alphas):.3f}" + ", the mean over labels" * crowd.multi_label

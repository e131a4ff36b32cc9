"""`crowdfuse simulate`"""

import inspect
from collections.abc import Callable
from contextlib import suppress
from importlib import import_module
from pathlib import Path
from typing import Any

import click

from .._base.errors import InputError
from .._base.lazy import pa, pc
from .._base.strings import as_text
from .._data.columns import is_list
from .._files.write import would_change
from .._read.tables import load_table
from .common import F, Outputs, file_option, not_an_input, output_options
from .pages import Command, say

_CLASSES = ("label", "labels")
_CROWDS = {
    "text": "text_crowd",
    "ranking": "ranking_crowd",
    "spans": "span_crowd",
    "mask": "mask_crowd",
    "boxes": "box_crowd",
    "points": "point_crowd",
}  # by --kind: the function of `crowdfuse.simulate`, which is imported on use


def _count_option(name: str, text: str) -> Callable[[F], F]:
    return click.option(name, type=int, metavar="N", help=text)


@click.command(
    "simulate",
    cls=Command,
    first="kind multi_label seed",
    sections={
        "The size of the job": "n_classes answers_per_task labels_per_task"
        " n_items n_shown n_listed image_size",
        "The workers": "accuracy spammers spammer_kind worker_truth",
        "Tasks with text": "tasks n_topics worker_features",
        "Attacks on real answers": "inject attack share real_features copy_features",
    },
)
@output_options("the answers")
@file_option("--truth", "Write the true labels here.")
@file_option("--worker-truth", "Write each worker's kind and accuracy here.")
@click.option(
    "--kind",
    type=click.Choice([*_CLASSES, *_CROWDS]),
    metavar="KIND",
    help=f"What an answer is: {', '.join([*_CLASSES, *_CROWDS])}.",
)
@_count_option("--n-tasks", "How many tasks. [default: 1000]")
@_count_option("--n-workers", "How many workers. [default: 50]")
@_count_option("--n-classes", "How many classes. [default: 4]")
@_count_option("--answers-per-task", "How many workers answer a task. [default: 5]")
@_count_option("--n-items", "Items to rank in each task. [default: 6]")
@_count_option("--n-shown", "How many of those a worker sees. [default: all]")
@_count_option("--n-listed", "How many of the best a worker lists. [default: all]")
@_count_option("--image-size", "The side of a mask, in pixels. [default: 128]")
@click.option("--multi-label", is_flag=True, default=None, help="Answers are sets of labels.")
@click.option(
    "--labels-per-task",
    type=float,
    help="The mean size of a true set [default: 1.5], or the objects in an image.",
)
@click.option("--accuracy", type=float, help="The mean accuracy of honest workers. [default: 0.75]")
@click.option(
    "--spammers", type=float, help="The share of workers who ignore the task. [default: 0]"
)
@click.option(
    "--spammer-kind",
    type=click.Choice(["random", "constant", "mixed"]),
    help="How they answer. [default: mixed]",
)
@file_option(
    "--tasks",
    "Write task texts here, and give each worker one topic that they know. The defaults are then"
    " 3000 tasks, 600 workers, 3 classes and 3 answers per task.",
)
@_count_option("--n-topics", "How many topics. [default: 4]")
@file_option("--worker-features", "With --tasks or --inject: write the workers' features here.")
@file_option("--inject", "Add attackers to these answers, one true one per task.")
@click.option(
    "--attack",
    type=click.Choice(["random", "average", "love-hate"]),
    help="How they answer. [default: average]",
)
@click.option("--share", type=float, help="The share of tasks that are attacked. [default: 0.1]")
@file_option("--real-features", "With --inject: the real workers' features.")
@click.option(
    "--copy-features", is_flag=True, default=None, help="Attackers copy a real worker's features."
)
@click.option(
    "--seed", default=0, metavar="N", help="Another seed gives another crowd. [default: 0]"
)
def command(
    output: Path | None,
    exact: bool,
    kind: str | None,
    truth: Path | None,
    worker_truth: Path | None,
    tasks: Path | None,
    worker_features: Path | None,
    inject: Path | None,
    real_features: Path | None,
    **options: Any,
) -> None:
    """Make up a crowd whose truth is known.

    \b
    Example:
      crowdfuse simulate -o answers.csv --truth truth.csv --spammers 0.3
    """
    outputs = Outputs(
        output, [truth, worker_truth, tasks, worker_features], [inject, real_features], exact
    )
    plain = "inject_profiles" if inject else "topical_crowd" if tasks else "crowd"
    if kind in _CLASSES:
        if kind == "label" and options["multi_label"]:
            raise InputError("--kind label and --multi-label contradict each other")
        options["multi_label"], kind = kind == "labels" or None, None
    if kind and inject:
        raise InputError("--inject does not apply to this kind of crowd")
    make = getattr(import_module("crowdfuse.simulate"), _CROWDS[kind] if kind else plain)
    params = {name: value for name, value in options.items() if value is not None}
    if strays := sorted(set(params) - set(inspect.signature(make).parameters)):
        raise InputError(f"--{strays[0].replace('_', '-')} does not apply to this kind of crowd")
    made = make(inject, worker_features=real_features, **params) if inject else make(**params)
    if (tasks and made.tasks is None) or (worker_features and made.worker_features is None):
        raise InputError("this kind of crowd has no task texts or no worker features to write")
    if not inject:
        named = {"--truth": truth, "--tasks": tasks, "--worker-features": worker_features}
        for flag, path in named.items():
            if path and _is_real(path):
                raise not_an_input(path, flag)
    elif truth and would_change(truth, _row_per_label(made.truth), exact):
        raise not_an_input(truth, "--truth")
    say(str(made.answers))
    outputs.write(
        made.answers.to_arrow(),
        (truth, lambda: _row_per_label(made.truth)),
        (worker_truth, lambda: made.workers),
        (tasks, lambda: made.tasks),
        (worker_features, lambda: made.worker_features),
    )


def _is_real(path: Path) -> bool:
    """Whether a file holds anything but a table of made-up ids."""
    if path == Path("/dev/stdout") or not path.is_file() or not path.stat().st_size:
        return False
    with suppress(InputError):
        ids = as_text(load_table(path).column_at(0))
        return bool(pc.match_substring_regex(ids, r"^[tw](0|[1-9]\d*)$").to_pylist().count(False))
    return True


def _row_per_label(truth: Any) -> Any:
    if "label" not in truth.column_names or not is_list(truth["label"]):
        return truth
    task = truth["task"].take(pc.list_parent_indices(truth["label"]))
    return pa.table({"task": task, "label": pc.list_flatten(truth["label"])})

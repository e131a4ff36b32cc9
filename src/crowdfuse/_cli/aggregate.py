"""`crowdfuse aggregate`"""

import os
from contextlib import AbstractContextManager, nullcontext
from functools import partial
from pathlib import Path
from typing import Any

import click

from .._base.backend import backend
from .._base.errors import InputError
from .._base.lazy import pa
from .._base.params import check
from .._files.updating import updating
from .._result.result import Result, tasks_for
from .._result.summary import summary_content
from .common import FILE, Outputs, answer_files, file_option, output_options
from .fitting import Fit, labelling_options
from .pages import Command, say


@click.command(
    "aggregate",
    cls=Command,
    first="gold kind",
    sections={
        "More outputs": "summary judged proba soft per_label export predictions title images keep exact",
        "From batch to batch": "model save_model replace decay",
        "The matching methods": "topics validation",
    },
)
@answer_files
@output_options("the labels")
@file_option("--workers", "Write the workers' scores and flags here.")
@file_option("--report", "Write a report here, as one HTML page.")
@file_option("--summary", "Write the run's figures and warnings here, as JSON.")
@file_option(
    "--judged", "To find label errors: write every answer here, the likeliest wrong first."
)
@click.option("--title", metavar="TEXT", help="The report's heading.")
@click.option("--images", type=FILE, metavar="FOLDER", help="Where the report finds the images.")
@file_option("--proba", "Write every class's probability here.")
@file_option("--soft", "Write each class's share of opinion here, for training.")
@file_option("--per-label", "Write a row for each label of label sets here.")
@file_option(
    "--export",
    "Write results here for training: label sets and spans as JSON Lines, shapes and masks as COCO.",
)
@file_option(
    "--predictions", "Write the results here as predictions for their Label Studio project."
)
@file_option("--save-model", "Keep what was learned here, for --model. It may be the same file.")
@click.option(
    "--replace", is_flag=True, help="Let --save-model replace a history that is not from --model."
)
@click.option(
    "--decay",
    type=float,
    metavar="X",
    help="The weight, from 0 to 1, that the model's history keeps at this save. [default: 1]",
)
@file_option("--topics", "Write each topic's top words here.")
@file_option("--validation", "Choose 2 to 10 topics on these labels.")
@labelling_options
def command(
    files: tuple[Path, ...],
    output: Path | None,
    exact: bool,
    workers: Path | None,
    report: Path | None,
    summary: Path | None,
    title: str | None,
    images: Path | None,
    proba: Path | None,
    soft: Path | None,
    per_label: Path | None,
    judged: Path | None,
    export: Path | None,
    predictions: Path | None,
    save_model: Path | None,
    replace: bool,
    decay: float | None,
    topics: Path | None,
    validation: Path | None,
    **options: Any,
) -> None:
    """Turn answers into labels, confidences and worker scores.

    FILE is a platform's export, or a table with the columns task, worker and label. It may be a
    zip, a folder, or - for standard input. Several files are one crowd.

    \b
    Example:
      crowdfuse aggregate answers.csv -o labels.csv --report report.html
    """
    if decay is not None and not save_model:
        raise InputError("--decay applies when a model is saved; give --save-model too")
    if images and not (report and images.is_dir()):
        raise InputError("--images names a folder for the report; give one, and --report too")
    if replace and not save_model:
        raise InputError("--replace applies when a model is saved; give --save-model too")
    decay = 1.0 if decay is None else decay
    check(Result.save_model, {"decay": decay})
    fit = Fit(files, **options)
    method, label_sep = fit.estimator, fit.label_sep
    if (topics or validation) and not hasattr(method, "choose_topics"):
        raise InputError("--topics and --validation need --method matching or matching-paper")
    if validation and fit.saved_model:
        raise InputError(f"{method.name} cannot use a saved model")
    takes_one = export or save_model or fit.saved_model or topics or validation
    if takes_one and fit.is_several:
        raise InputError(
            "--export, --model, --save-model, --topics and --validation take one question at a time:"
            " give one --question"
        )
    updates = save_model and fit.saved_model and save_model.resolve() == fit.saved_model.resolve()
    if updates and save_model and not os.path.exists(save_model):
        fit.starts_model = True
    inputs = [*fit.inputs, validation, None if updates else fit.saved_model]
    outputs = Outputs(
        output,
        [proba, soft, per_label, judged, workers, topics],
        inputs,
        exact,
        [report, export, predictions, save_model, summary],
        figures=[proba, soft, per_label, workers],
    )
    if fit.starts_model:
        say(f"{save_model} does not exist yet, so this batch starts it")
    if validation:
        result = method.choose_topics(fit.answers(), validation, **fit.side).result_
        result._set_cut(**fit.cut)
        say(f"chose {method.n_topics} topics")
    else:
        result = fit.run() if takes_one else fit.run_each()
    say(
        "\n".join(
            [*result._summary(judge=bool(workers or report or summary)), f"backend: {backend()}"]
        )
    )
    outputs.add(report, lambda: result._report_content(label_sep, title=title, images=images))
    if export and isinstance(result, Result):
        outputs.add(export, partial(result._export_content, export))
    if predictions:
        from .._result.predictions import predictions_file

        outputs.add(predictions, partial(predictions_file, predictions, result._to_predict()))
    saving: AbstractContextManager[None] = nullcontext()
    if save_model:
        model = result._model_content(decay)
        outputs.add(save_model, lambda: model.content)
        saving = updating(save_model, model, result._model_file, replace)
    warned = click.get_current_context().ensure_object(list)
    outputs.add(summary, lambda: summary_content(result._figures(), warned))
    with saving:
        outputs.write(
            tasks_for(result, output, label_sep),
            (per_label, lambda: result.per_label),
            (proba, lambda: result._table("proba", label_sep)),
            (soft, lambda: result._table("soft", label_sep)),
            (judged, lambda: result._table("judged", label_sep)),
            (workers, lambda: result.workers),
            (topics, lambda: _topics(getattr(method, "estimators_", [method])[0])),
        )


def _topics(model: Any) -> Any:
    words = [" ".join(row) for row in model.top_words()]
    return pa.table({"topic": [f"topic_{z}" for z in range(len(words))], "top_words": words})

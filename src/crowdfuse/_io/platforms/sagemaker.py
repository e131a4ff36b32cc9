"""SageMaker Ground Truth's worker responses and consolidation requests."""

from collections.abc import Iterator
from pathlib import PurePosixPath

from ..records import parse_json
from .response import Platform, Record, Response, Unusable, labels_in, moment, number


def _responses(record: Record, path: PurePosixPath) -> Iterator[Response]:
    if "answers" in record:  # the task is named only by the folder
        for entry in record["answers"]:
            answers = {
                question: labels_in(value) for question, value in entry["answerContent"].items()
            }
            time, seconds = (
                moment(entry.get("submissionTime")),
                number(entry.get("timeSpentInSeconds")),
            )
            yield Response(
                path.parent.name or path.stem,
                entry["workerId"],
                answers,
                time=time,
                seconds=seconds,
            )
        return
    if "datasetObjectId" not in record:
        raise Unusable(
            "output.manifest is already consolidated; give the folder annotations/worker-response"
        )
    task, source = record["datasetObjectId"], record.get("dataObject") or {}
    for entry in record["annotations"]:
        if (content := entry["annotationData"].get("content")) is None:
            yield Response(task, entry["workerId"], dropped="stored only on S3, and not fetched")
        else:
            answers = {
                question: labels_in(value) for question, value in parse_json(content).items()
            }
            yield Response(task, entry["workerId"], answers, inputs=source)


def _recognises(record: Record) -> bool:
    answers = record.get("answers")
    if isinstance(answers, list) and any(
        isinstance(entry, dict) and "answerContent" in entry for entry in answers
    ):
        return True
    manifest = ("source" in record or "source-ref" in record) and any(
        key.endswith("-metadata") for key in record
    )
    return manifest or "datasetObjectId" in record


PLATFORM = Platform("sagemaker", "SageMaker Ground Truth", _recognises, _responses)

"""One small made-up job, as each platform and layout would save it."""

import csv
import io
import json

ANSWERS = [
    ("1", "ann", "café"),
    ("1", "bo", "tea"),
    ("2", "ann", "tea"),
    ("2", "bo", "tea"),
    ("3", "bo", "café"),
]
TASKS = {task: [(w, label) for t, w, label in ANSWERS if t == task] for task, _, _ in ANSWERS}


def table(header, rows, separator=","):
    text = io.StringIO()
    csv.writer(text, delimiter=separator, lineterminator="\n").writerows([header.split(), *rows])
    return text.getvalue()


def lines(records):
    return "".join(json.dumps(record) + "\n" for record in records)


def _annotation(worker, label, **more):
    return {
        "completed_by": {"email": worker},
        "result": [{"from_name": "drink", "value": {"choices": [label]}}],
        **more,
    }


EXPORTS = {
    "long": table("task worker label", ANSWERS),
    "wide": table(
        "id ann bo", [(t, dict(a).get("ann", ""), dict(a)["bo"]) for t, a in TASKS.items()]
    ),
    "records": lines({"item": t, "rater": w, "answer": label} for t, w, label in ANSWERS),
    "mturk": table(
        "HITId WorkerId AssignmentStatus WorkTimeInSeconds Input.text Answer.drink.label Approve Reject",
        [
            *((t, w, "Approved", 9, f"text {t}", label) for t, w, label in ANSWERS),
            ("3", "cy", "Rejected", 1, "text 3", "tea"),
        ],
    ),
    "toloka": table(
        "INPUT:text OUTPUT:drink GOLDEN:drink ASSIGNMENT:task_id ASSIGNMENT:worker_id ASSIGNMENT:status",
        [(f"text {t}", label, "tea" * (t == "1"), t, w, "APPROVED") for t, w, label in ANSWERS],
        "\t",
    ),
    "appen": table(
        "_unit_id _worker_id _tainted drink text",
        [(t, w, "false", label, f"text {t}") for t, w, label in ANSWERS],
    ),
    "zooniverse": table(
        "classification_id user_name workflow_id annotations subject_ids",
        [
            (i, w, 7, json.dumps([{"task": "T0", "value": label}]), t)
            for i, (t, w, label) in enumerate([*ANSWERS, ("3", "bo", "tea")])
        ],
    ),
    "labelstudio": json.dumps(
        [
            {
                "id": int(t),
                "data": {"text": f"text {t}"},
                "annotations": [
                    *(_annotation(*x) for x in a),
                    _annotation("cy", "tea", was_cancelled=True),
                ],
            }
            for t, a in TASKS.items()
        ],
        indent=1,
    ),
    "labelstudio-min": json.dumps(
        [
            {"text": "x", "id": t, "drink": label, "annotator": w, "annotation_id": 1}
            for t, w, label in ANSWERS
        ]
    ),
    "prodigy": lines(
        {"_input_hash": int(t), "_annotator_id": w, "accept": [label], "answer": "accept"}
        for t, w, label in ANSWERS
    ),
    "doccano": lines(
        {"id": t, "text": "x", "annotations": [{"user": w, "label": x} for w, x in a]}
        for t, a in TASKS.items()
    ),
    "argilla": lines(
        {"id": t, "fields": {}, "responses": {"drink": [{"user_id": w, "value": x} for w, x in a]}}
        for t, a in TASKS.items()
    ),
    "sagemaker": json.dumps(
        [
            {
                "datasetObjectId": t,
                "annotations": [
                    {"workerId": w, "annotationData": {"content": json.dumps({"q": {"label": x}})}}
                    for w, x in a
                ],
            }
            for t, a in TASKS.items()
        ]
    ),
}

"""The full report of Appen, once CrowdFlower."""

from collections.abc import Iterator
from pathlib import PurePosixPath

from .response import Platform, Record, Response, Unusable, is_true, labels_in, lowered, moment


def _responses(record: Record, path: PurePosixPath) -> Iterator[Response]:
    fields = lowered(record)
    if "_worker_id" not in fields:
        raise Unusable(
            "this is Appen's aggregated report, which has no workers; download the full report"
        )
    own = {
        name: value
        for name, value in record.items()
        if not name.startswith(("_", "orig_")) and not name.endswith(("_gold", "_gold_reason"))
    }
    golden, created = is_true(fields.get("_golden", "true")), moment(fields.get("_created_at"))
    yield Response(
        fields["_unit_id"],
        fields["_worker_id"],
        {name: labels_in(value, "\n") for name, value in own.items()},
        "tainted" if is_true(fields.get("_tainted")) else None,
        {"_unit_id": fields["_unit_id"], **own},
        created,
        created - moment(fields.get("_started_at")),
        {
            name: labels_in(record[f"{name}_gold"], "\n")
            for name in own
            if golden and f"{name}_gold" in record
        },
    )


PLATFORM = Platform(
    "appen", "Appen", lambda record: "_unit_id" in lowered(record), _responses, mixes_inputs=True
)

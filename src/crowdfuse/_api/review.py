"""`review`: an MTurk batch, ready to upload."""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Unpack

import numpy as np

from .._base.errors import InputError, counted, shown
from .._base.lazy import pa
from .._data.questions import ALL
from .._files.write import check_outputs, table_files, warn_of_formulas, write_outputs
from .._read.keywords import ReadOptions
from .._read.platforms.mturk_review import Batch
from .._result.payment import Decision, decisions, skipped, takes_empty
from .functions import aggregate

_UNREAD = Decision("no answer was read", "")
_MOST_NAMED = 20  # workers, in the summary


def review(
    batch: Any,
    *,
    reject: bool = False,
    gold: Any = None,
    output: str | os.PathLike[str] | None = None,
    **reading: Unpack[ReadOptions],
) -> pa.Table:
    """An MTurk batch with `Approve` and `Reject` filled, and every other cell as it was.

    Work is approved unless there is a reason for doubt, or it is empty, and then both cells stay blank.
    Assignments that are already decided stay as they are. `schema.metadata` has a `summary`.

    Args:
        batch: the CSV file of results, as MTurk gives it.
        reject: give a reason to reject where the evidence is strong that a worker ignored the tasks.
        gold: known labels, as for `aggregate`.
        output: a .csv file to write, for uploading.
        **reading: options of `read`. Without `question`, every field counts that depends on the task.
    """
    if not isinstance(reject, bool):
        raise InputError(f"reject must be True or False, not {reject!r}")
    if large := {"memory", "scheduler"} & set(reading):
        raise InputError(f"review works in memory, and takes no {large.pop()}")
    if output is not None:
        if Path(output).suffix.lower() not in (".csv", ""):
            raise InputError(f"{output}: MTurk takes only a .csv file")
        inputs = (batch, gold, reading.get("map"))
        check_outputs([Path(output)], inputs)
    rows = Batch(batch, reading.pop("encoding", None))
    undecided = rows.undecided()
    found, empty = _decisions(rows, gold, dict(reading)) if undecided else ({}, set())
    n_open = Counter(undecided.values())
    n_empty = Counter(worker for row, worker in undecided.items() if row in empty)
    for worker, n in n_empty.items():
        if 2 * n > n_open[worker] and worker in found:  # the form may have failed them
            found[worker] = found[worker]._replace(rejection="")
    decided = {row: found.get(worker, _UNREAD) for row, worker in undecided.items()}
    held = {undecided[row]: decision for row, decision in decided.items() if decision.doubt}
    approved = [row for row, decision in decided.items() if not decision.doubt and row not in empty]
    strong = {row: decision.rejection for row, decision in decided.items() if decision.rejection}
    table = rows.table(approved, strong if reject else {})
    warn_of_formulas(table, "batch")
    if output is not None:
        write_outputs(table_files(Path(output), table, exact=True))
    for worker, n in n_empty.most_common():
        doubt, rejection = held.get(worker, Decision("", ""))
        remark = counted(n, "empty assignment")
        held[worker] = Decision(f"{doubt}; {remark}" if doubt else remark, rejection)
    n_rejected = len(strong) if reject else 0
    blank = sorted(decided.keys() - approved - (strong.keys() if reject else set()))
    lines = [
        f"{counted(len(table), 'assignment')}: {len(approved):,} approved, {len(blank):,} left blank,"
        f" {n_rejected:,} rejected, {len(table) - len(decided):,} already decided"
    ]
    for worker, decision in sorted(held.items(), key=lambda x: not x[1].rejection)[:_MOST_NAMED]:
        fate = "rejected" if reject and decision.rejection else "left blank"
        hint = "; --reject would reject" if decision.rejection and not reject else ""
        lines.append(f"  {shown(worker)} {fate}: {decision.doubt}{hint}")
    if len(held) > _MOST_NAMED:
        lines.append(f"  and {counted(len(held) - _MOST_NAMED, 'more worker')}")
    if blank:
        first = rows.first_approval(blank)
        when = f"; the earliest is {first}" if first else ""
        lines.append(f"MTurk approves what stays blank when its AutoApprovalTime comes{when}")
    return table.replace_schema_metadata({"summary": "\n".join(lines)})


def _decisions(
    batch: Batch, gold: Any, reading: dict[str, Any]
) -> tuple[dict[Any, Decision], set[int]]:
    """(by worker, the rows that hold no answer)"""
    question = reading.pop("question", None) or ALL
    found: Any = aggregate(batch.stream(), "auto", gold=gold, question=question, **reading)
    results = found if isinstance(found, Mapping) else {question: found}
    real, empty, has_consent = batch.empty(list(results), reading.get("kind"), question == ALL)
    live, fitted = np.flatnonzero(batch.live()), [results[name] for name in real or results]
    empty = empty[live]
    if empty.any() and (has_consent or any(map(takes_empty, fitted))):
        empty = skipped(empty, batch.codes("HITId")[live], batch.codes("WorkerId")[live])
    return decisions(fitted), set(live[empty].tolist())

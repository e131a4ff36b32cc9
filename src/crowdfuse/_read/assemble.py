"""Blocks into answers: the same steps in memory, in scratch files and on a cluster."""

from __future__ import annotations

import math
import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from .._base.errors import Doubt, InputError, counted, listed, warn
from .._base.groups import code_counts, taken
from .._base.lazy import pa, pc
from .._base.memory import return_unused
from .._base.types import Array, Codes, Floats
from .._core.chunks import Parts, each_part
from .._core.crowd import SideData
from .._data.account import Account, LocatedTable, Origin
from .._data.answers import Answers, AnyAnswers, Codec, Kind, PartitionedAnswers, partitioned_crowd
from .._data.blocks import MAX_ROWS, Block, Survey, images_by_task, joined_column
from .._data.coding import Grouper, Repeats
from .._data.columns import BLANK, Coded, is_text, one_chunk, positions, select
from .._data.naming import workers_named
from .._data.rows import CONFIDENCE, PROBABILITY, UNNAMED, Options
from .._data.spelling import alike_spellings, trimmed
from .._kinds import CLASS_KINDS, COLUMNS, DEFAULT_KIND, kind_named, likenesses
from .revisions import (
    Dating,
    Signs,
    Timed,
    ambiguity,
    are_apart,
    first_difference,
    order_of,
    report,
    sampled_times,
    signs_of,
)
from .shared_ids import are_shared
from .shuffle import Encoder, TaskRows, whole_tasks

# The most bytes that any step holds for a row, and for each of its classes.
ROW_BYTES, _CLASS_BYTES = 400, 24
LEAST_ROWS = 20_000  # of a part, as the shuffle's pieces grow with the square of the parts
_MOST_VERDICTS = 10_000  # distinct cells, among which a judge's failures are looked for
_FAILURE = r"(?is)((api|pars(e|ing)|judge|grader|format)[ _]?)?error(:.*)?|timeout|unparse?able"
_VERDICT = r"(?i)yes|no|true|false|pass|fail|(in)?correct|[abci]|tie|left|right|-?[\d.]+"
_SAMPLED_TASKS = 200  # with repeats, whose times tell corrections from the parts of one answer
# How the names of one person's files end: _batch1, /part-2, _2025-03-01, or a download's (1).
_BATCH = (
    r"(?i)([ _./-]+((batch|part|chunk|round|session|week|day)[ _-]?\d+|20\d\d-\d\d-\d\d)| \(\d+\))$"
)


class MemoryBudget(NamedTuple):
    """For answers that do not stay in this process's memory."""

    memory: int  # bytes, of this process or of each of a cluster's threads
    n_held: int  # parts in that memory at once
    least_parts: int  # that keep a cluster busy


class _Names(NamedTuple):
    """What all blocks are brought to."""

    task_type: pa.DataType
    trim_tasks: bool
    spellings: pa.Array  # of the workers, as they stand in the blocks
    workers: Coded  # of those
    extras: list[str]


class _Built(NamedTuple):
    answers: Answers
    repeats: Repeats
    revised: Codes  # the tasks on which a worker has several rows, each once
    uses: Signs  # of the columns of times


def assemble(
    blocks: Parts[Block], name: str, options: Options, room: MemoryBudget | None = None
) -> tuple[AnyAnswers, LocatedTable | None]:
    """(the answers, the gold that came with them). It is the `blocks`' last use."""
    survey, origin = blocks.sum(_survey_of, options.kind), Origin(name)
    if not (n_rows := sum(survey.n_rows)):
        raise no_answers(origin, survey.left_out, survey.notes)
    if len(survey.shapes) > 1:
        (ours, one), (theirs, other), *_ = survey.shapes.items()
        raise origin.error(
            f"{one} has {listed(ours)}, and {other} has {listed(theirs)}; convert each first"
        )
    notes = list(survey.notes)
    kind = _kind_of(survey, origin, options, notes)
    options = _without_failures(survey, kind, options, notes)
    codec = kind.codec(survey, origin, options, notes)
    stated = any(name.startswith((PROBABILITY, CONFIDENCE)) for name in survey.extras)
    if not stated and (options.proba_cols or options.confidence_col):
        raise origin.error("has no such column as --proba-cols or --confidence-col names")
    if not codec.takes_probabilities and (
        stated or (options.repeats == "pool" and not codec.pools)
    ):
        raise origin.error(
            "--proba-cols and --confidence-col need single labels; --repeats pool"
            " needs those, numbers or comparisons"
        )
    names = _names(survey, origin, options, notes)

    n_runs = _n_runs(survey, origin, len(codec.classes), room)
    return_unused(n_rows)
    stamped = blocks.copy() if survey.has_stamps else None
    encode = partial(_encoded, codec=codec, names=names)
    runs = whole_tasks(blocks.last_use(), encode, survey.n_rows, n_runs)
    return_unused(n_rows)
    n_workers = len(names.workers.values)
    built = runs.map(_built, codec, n_workers, options.repeats)
    while True:
        repeats = built.sum(getattr, "repeats")
        if stamped is not None and 0 < 2 * repeats.n_differing <= repeats.n_pairs:
            sample = _revised(built, names)[:_SAMPLED_TASKS]
            dating = Dating.of(stamped.sum(_signs, names, sample))
            repeats = repeats._replace(apart=are_apart(stamped.sum(_times, names, sample, dating)))
        other_codec = codec.reconsidered(repeats, partial(built.sum, _of_crowd), notes)
        if other_codec is codec:
            break
        built = runs.map(_built, codec := other_codec, n_workers, options.repeats)
    del runs
    if stamped is not None and built.sum(_outcome)[2]["repeated"]:
        revised = _revised(built, names)
        del built
        dating = Dating.of(stamped.sum(_signs, names, revised))
        encode = partial(
            _encoded_with_times, encode=encode, names=names, revised=revised, dating=dating
        )
        runs = whole_tasks(stamped.last_use(), encode, survey.n_rows, n_runs)
        built = runs.map(_built_by_time, codec, n_workers, options.repeats, dating)
        report(built.sum(getattr, "uses"), options.repeats, notes)
        del runs
    del stamped
    return_unused(n_rows)

    n_answers, n_tasks, left_out = built.sum(_outcome)
    if not n_answers:
        raise origin.error("no answers: every label is blank")
    account = Account(
        name,
        " and ".join(survey.formats),
        sum(survey.n_rows) + survey.left_out.total(),
        dict(survey.left_out + left_out),
        tuple(dict.fromkeys(notes)),
        "\n".join(filter(None, survey.columns[:3])),
    )
    workers = names.workers.values
    parts = built.last_use().map(_answers_of, _are_unnamed(workers))
    answers: AnyAnswers
    if room is None:
        answers = replace(next(each_part(parts)), worker_ids=workers, account=account)
    else:
        crowd = partitioned_crowd(parts)
        answers = PartitionedAnswers(
            kind_named(crowd.kind),
            parts,
            crowd,
            workers,
            codec.classes,
            account,
            n_tasks,
            room.memory,
        )
    answers = replace(answers, _renames=options.map)
    answers = replace(
        answers, _inputs=replace(survey.inputs.renamed(codec.task_ids), patterns=options.keep)
    )
    if survey.images and (images := images_by_task(survey.images, answers._answered_ids)):
        side = replace(answers._crowd.side or SideData(), images=images)
        answers = replace(answers, _crowd=replace(answers._crowd, side=side))
    if options.ignore_text:
        answers = _with_text_ignored(answers._changed(_with_text_ignored))
    if options.tidy:
        if not options.system_col:  # one judge will do there
            _check(answers, left_out["repeated"], options)
        codec.check(answers)
    return answers, _own_gold(survey.gold, name, names.trim_tasks) if survey.gold else None


def _survey_of(block: Block, kind: str | None) -> Survey:
    kind = kind or next(iter(block.survey.kinds), None)
    return kind_named(kind).abridged(block.survey) if kind else block.survey


def no_answers(origin: Origin, left_out: Counter[str], notes: Sequence[str] = ()) -> InputError:
    reasons = ", ".join(f"{n:,} {reason}" for reason, n in left_out.items() if n)
    return origin.error(
        "; ".join([f"no answers (left out: {reasons})" if reasons else "no answers", *notes])
    )


def _kind_of(survey: Survey, origin: Origin, options: Options, notes: list[str]) -> Kind:
    if options.kind is not None:
        return kind_named(options.kind)
    if len(survey.kinds) > 1:
        raise origin.error(f"mixes answers of the kinds {listed(sorted(survey.kinds))}")
    for name in survey.kinds:
        if options.allows(name) or COLUMNS[name].fields.keys() != {"label"}:
            return kind_named(name)  # or else its cells can also be classes
    if options.multi_label is None and options.classes is None:
        for name, likeness in likenesses(survey, options):
            if not options.allows(name):  # an order or a method has chosen classes
                continue
            if likeness.sure:
                notes.append(
                    f"read as {kind_named(name).title} (--kind {DEFAULT_KIND} reads classes)"
                )
                return kind_named(name)
            if not likeness.strong:
                notes.append(likeness.hint)
            elif options.tidy:
                readings = {kind_named(own).title: ["--kind", own] for own in (name, *CLASS_KINDS)}
                raise Doubt(f"{origin.name}: {likeness.hint}", readings)
    return kind_named(DEFAULT_KIND)


def _without_failures(survey: Survey, kind: Kind, options: Options, notes: list[str]) -> Options:
    """A judge's ERROR is no answer. Among classes it must stand out, as it may be one of them."""
    cells = survey.values("label")
    if (
        options.exact_labels
        or not options.tidy
        or options.classes is not None
        or not is_text(cells.values)
    ):
        return options
    if len(cells.values) > _MOST_VERDICTS or kind.name not in (DEFAULT_KIND, "number", "pairs"):
        return options
    words = dict(zip(map(str.strip, cells.values.to_pylist()), cells.counts, strict=True))
    items = {
        own
        for name in ("left", "right")
        for own in survey.values(name).values[:_MOST_VERDICTS].to_pylist()
    }
    failed = [
        own
        for own in words
        if re.fullmatch(_FAILURE, own) and own not in options.map and own not in items
    ]
    others = [own for own in words if own not in failed]
    if failed and kind.name == DEFAULT_KIND:
        is_apart = all(re.fullmatch(_VERDICT, own) for own in others) or (
            all(map(str.isupper, failed)) and not any(map(str.isupper, others))
        )
        is_few = 3 * sum(words[own] for own in failed) < cells.counts.sum()
        failed = failed if is_apart and is_few and len(others) > 1 else []
    if failed:
        notes.append(
            f"{listed(failed)} is taken as a judge's failure, and no answer (--exact-labels keeps it)"
        )
    return replace(options, map={**options.map, **dict.fromkeys(failed, "")})


def _names(survey: Survey, origin: Origin, options: Options, notes: list[str]) -> _Names:
    spellings, trim = survey.workers.values, survey.all_text and not options.exact_labels
    workers = Coded(np.arange(len(spellings), dtype=np.int32), spellings)
    if trim:
        workers = trimmed(workers, "worker", notes)
        if alike := alike_spellings(workers.values):  # ids may rightly differ by case
            warn(
                f"{origin.name}: these workers differ only by case or spaces, and are kept apart:"
                f" {alike}"
            )
    if not options.exact_labels and (batches := _batches_of_one(workers.values)):
        warn(
            f"{origin.name}: {listed(batches)} look like one person's batches, but count as several"
            " workers. Give them one name in a worker column, or put the tables in a folder named"
            " worker=NAME"
        )
    if options.exclude_workers:
        excluded = workers_named(workers.values, options.exclude_workers, "--exclude-workers")
        if excluded.all():
            raise origin.error("no answers: --exclude-workers names every worker")
        workers = select(workers, np.flatnonzero(~excluded))
    task_type, *others = survey.task_types
    task_type = pa.large_string() if others else task_type
    return _Names(task_type, trim, spellings, workers, sorted(survey.extras))


def _n_runs(survey: Survey, origin: Origin, n_classes: int, room: MemoryBudget | None) -> int:
    total = sum(survey.n_rows)
    if room is None:
        if total > MAX_ROWS:
            raise origin.error(f"more than {MAX_ROWS:,} rows, which is the limit without --memory")
        return 1
    row_bytes = ROW_BYTES + _CLASS_BYTES * n_classes
    total += survey.n_bytes // row_bytes  # a long answer counts as several rows
    wanted = max(math.ceil(total * row_bytes * room.n_held / room.memory), room.least_parts)
    return max(min(wanted, total // LEAST_ROWS), 1)


def _encoded(block: Block, codec: Codec, names: _Names) -> TaskRows:
    if not (n_rows := len(block.task.codes)):
        return TaskRows(pa.table({}), block.task.codes, pa.table({}))
    task, text = block.task, block.text
    if names.trim_tasks and not are_shared(task.values):
        task = trimmed(task, "task", [])
        if text is not None and len(task.values) < len(text):
            text = text.take(positions(task.values, pc.utf8_trim_whitespace(block.task.values)))
    tasks = {"id": task.values if are_shared(task.values) else task.values.cast(names.task_type)}
    code = names.workers.codes[positions(block.worker.values, names.spellings)]
    in_place = np.array_equal(code, np.arange(len(code)))
    rows = {"worker": block.worker.codes if in_place else taken(code, block.worker.codes)}
    for extra in names.extras:
        if extra == "text":
            tasks[extra] = pa.nulls(len(task.values), pa.large_string()) if text is None else text
        else:
            rows[extra] = block.numbers.get(extra, np.full(n_rows, np.nan))
    return TaskRows(pa.table(tasks), task.codes, pa.table({**rows, **codec.encode(block)}))


def _revised(built: Parts[_Built], names: _Names) -> pa.Array:
    """The tasks on which a worker has several rows, in order."""
    return pa.concat_arrays([own.cast(names.task_type) for own in built.sum(_revised_tasks)])


def _revised_rows(block: Block, names: _Names, revised: pa.Array) -> Array:
    ids = block.task.values
    ids = ids.dictionary_decode() if are_shared(ids) else ids
    if names.trim_tasks and is_text(ids):
        ids = pc.utf8_trim_whitespace(ids)
    return np.flatnonzero((positions(ids, revised) != BLANK)[block.task.codes])


def _signs(block: Block, names: _Names, revised: pa.Array) -> Signs:
    return signs_of(block, _revised_rows(block, names, revised))


def _times(block: Block, names: _Names, revised: pa.Array, dating: Dating) -> list[Any]:
    return sampled_times(block, _revised_rows(block, names, revised), dating)


def _encoded_with_times(
    block: Block, encode: Encoder, names: _Names, revised: pa.Array, dating: Dating
) -> TaskRows:
    part = encode(block)
    if not len(part.task):
        return part
    timed = Timed.of(block, _revised_rows(block, names, revised), dating)
    return part._replace(rows=timed.added_to(part.rows))


def _grouper(part: TaskRows, n_workers: int, rank: Floats | None, repeats: str | None) -> Grouper:
    if repeats == "first":
        order = (
            np.arange(len(part.task)) if rank is None else np.argsort(rank, kind="stable").argsort()
        )
        rank = -order.astype(float)
    return Grouper(part.task, part.rows["worker"].to_numpy(), len(part.tasks), n_workers, rank)


def _built(part: TaskRows, codec: Codec, n_workers: int, repeats: str | None) -> _Built:
    rank = None
    if "time" in part.rows.column_names:
        rank = np.nan_to_num(part.rows["time"].to_numpy(), nan=-np.inf)
    return _grouped(part, codec, _grouper(part, n_workers, rank, repeats))


def _built_by_time(
    part: TaskRows, codec: Codec, n_workers: int, repeats: str | None, dating: Dating
) -> _Built:
    """Dates that have two readings must give the same answers under both."""
    order = order_of(part, dating)
    built = _grouped(part, codec, grouper := _grouper(part, n_workers, order.rank, repeats))
    if order.other is not None:
        other = _grouper(part, n_workers, order.other, repeats)
        answer = first_difference(built.answers._crowd, codec.crowd(other, part.rows))
        if answer is not None:
            raise ambiguity(part, int(grouper.row[answer]), dating)
    return built._replace(uses=order.uses)


def _grouped(part: TaskRows, codec: Codec, grouper: Grouper) -> _Built:
    rows, ids = part.rows, codec.task_ids(one_chunk(part.tasks["id"]))
    crowd = codec.crowd(grouper, rows)
    account = Account("", "", len(rows), +grouper.left_out)
    answers = Answers(
        kind_named(crowd.kind), crowd, ids, pa.nulls(0), codec.classes, grouper.answered, account
    )
    if "seconds" in rows.column_names:
        answers = replace(answers, seconds=rows["seconds"].to_numpy()[grouper.row])
    if "text" in part.tasks.column_names:
        text = part.tasks["text"].combine_chunks()
        side = SideData(text=text)
        if grouper.answered is not None:
            unanswered = answers._for_all_tasks(np.zeros(crowd.n_tasks, bool), True)
            side = SideData(
                text=text.take(grouper.answered), unanswered=SideData(text.filter(unanswered))
            )
        answers = replace(answers, _crowd=replace(crowd, side=side))
    revised = np.flatnonzero(code_counts(taken(part.task, grouper.revised), len(ids))).astype(
        np.int32
    )
    return _Built(answers, grouper.repeats, revised, Counter())


def _revised_tasks(built: _Built) -> list[pa.Array]:
    return [built.answers.task_ids.take(built.revised)]


def _of_crowd(built: _Built, function: Callable[..., Any], *args: Any) -> Any:
    return function(built.answers._crowd, *args)


def _outcome(built: _Built) -> tuple[int, int, Counter[str]]:
    return built.answers.n_answers, built.answers.n_tasks, Counter(built.answers.account.left_out)


def _answers_of(built: _Built, unnamed: bool) -> Answers:
    return replace(built.answers, _crowd=replace(built.answers._crowd, unnamed=unnamed))


def _with_text_ignored(answers: Any) -> Any:
    """Also text that a table of tasks brings later."""
    side = replace(answers._crowd.side or SideData(), ignore_text=True)
    return replace(answers, _crowd=replace(answers._crowd, side=side))


def _are_unnamed(workers: pa.Array) -> bool:
    if len(workers) and not str(workers[0].as_py()).startswith(UNNAMED[:2]):
        return False
    pattern = re.escape(UNNAMED.format(0)).replace("0", r"\d+").replace("\\ ", " ")
    return is_text(workers) and pc.all(pc.match_substring_regex(workers, f"^{pattern}$")).as_py()


def _batches_of_one(workers: pa.Array) -> list[str]:
    """Such as alice_batch0 and alice_batch1, which are named after their files."""
    if not is_text(workers):
        return []
    if len(workers) < 100 and not any(re.search(_BATCH, own) for own in workers.to_pylist()):
        return []  # Arrow takes longer to compile the pattern
    if not pc.match_substring_regex(workers, _BATCH).true_count:
        return []
    people = pc.replace_substring_regex(workers, _BATCH, "")
    names, counts = pc.value_counts(people).flatten()
    split = names.filter(pc.greater(counts, 1))
    return workers.filter(pc.equal(people, split[0])).to_pylist() if len(split) else []


def _check(answers: AnyAnswers, n_repeated: int, options: Options) -> None:
    """Warn of counts that a misreading gives more often than a real job does."""
    name, crowd = answers.account.source, answers._crowd
    if n_repeated > crowd.n_answers and options.repeats is None:
        warn(
            f"{name}: {counted(n_repeated, 'row')}, more than were kept, repeat a task and worker and"
            " were left out. If they are different tasks or people, check --task-col (it may be given"
            " several times) and --worker-col; if not, --repeats says which counts"
        )
    elif (
        not answers._kind.needs_overlap
        or crowd.n_answers < 2
        or (crowd.n_workers > 1 and crowd.n_answers > crowd.n_tasks)
    ):
        return
    elif answers._kind.words.class_noun and (options.has_tasks or _has_own_texts(answers)):
        return  # the content is the second opinion
    elif crowd.n_workers == 1 and not crowd.unnamed:
        warn(
            f"{name}: every answer is by one worker, so nothing is aggregated. Check --worker-col, or"
            " give a file for each worker"
        )
    elif crowd.n_answers == crowd.n_tasks:
        warn(f"{name}: no task has two answers, so nothing is aggregated. Check --task-col")


def _has_own_texts(answers: AnyAnswers) -> bool:
    """Whether most of the first tasks have a text that no other has."""
    n_texts, n_tasks = answers._total(_distinct_texts)
    return bool(n_texts > max(0.9 * n_tasks, 20))


def _distinct_texts(answers: Answers) -> Array:
    side, n = answers._crowd.side, min(answers._crowd.n_tasks, 1000)
    text = None if side is None or side.ignore_text else side.text
    return np.array([0 if text is None else len(text[:n].unique()), n])


def _own_gold(gold: list[LocatedTable], source: str, trim: bool) -> LocatedTable:
    columns = {
        name: joined_column([part.table[name].combine_chunks() for part in gold])
        for name in ("task", "label")
    }
    if trim and is_text(columns["task"]):
        columns["task"] = pc.utf8_trim_whitespace(columns["task"])
    origin = Origin(source, "its gold")
    if len({part.origin.name for part in gold}) == 1:
        numbers = [part.origin.number(np.arange(len(part.table))) for part in gold]
        origin = replace(gold[0].origin, numbers=np.concatenate(numbers))
    return LocatedTable(origin, pa.table(columns))

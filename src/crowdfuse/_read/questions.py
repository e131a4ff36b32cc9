"""Opened files as the answers to one question, or to each: an export's fields, a table's columns or rows."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import chain
from os.path import commonprefix
from typing import Any, NamedTuple

from .._base.errors import InputError, SeveralQuestions, listed, recording, warn
from .._base.lazy import pc
from .._core.chunks import Parts, expanded, itself
from .._data.account import Origin
from .._data.answers import AnyAnswers, PartitionedAnswers
from .._data.blocks import Block, Survey
from .._data.columns import is_text
from .._data.names import COMMENTS, GOLD, plain_name, words_of
from .._data.questions import ALL, Questions, about
from .._data.rows import Options
from .._files.table import Table
from .._kinds import COLUMNS
from .arrays import Answers
from .assemble import MemoryBudget, assemble, no_answers
from .known import with_own_gold
from .layouts import questions_in
from .plan import Guess, Plan, arguments
from .reader import File, Reader, file_of, head_of, parts_of, table_of
from .tables import Piece

MOST_QUESTIONS = 200
_OWN_WORDS = 0.6  # the share of distinct answers from which phrases are no classes
_LEAST_ALPHA = 0.2  # below which such phrases are not versions of one text
_ADVICE = "To aggregate it anyway, name it with another --question"


class Job(NamedTuple):
    """The files of one reading, and where their parts go if they do not stay in memory."""

    name: str
    files: Callable[[], Iterator[File]]  # opens them anew
    place: Parts[Any] | None = None
    room: MemoryBudget | None = None
    remote: bool = False  # whether other processes can read the files

    def parts(self, files: Iterable[File], options: Options) -> tuple[Parts[Any], Plan]:
        return parts_of(files, options, self.place, self.remote)


class _Found(NamedTuple):
    names: list[str]
    parts: Callable[[str, Options], tuple[Parts[Any], Plan]]
    left_out: Mapping[str, str]


def asks_several(given: Mapping[str, Any]) -> bool:
    question = given.get("question")
    is_list = isinstance(question, list | tuple) and len(question) > 0
    return (
        is_list
        or (isinstance(question, str) and question == ALL)
        or bool(given.get("question_col"))
    )


def names_one(given: Mapping[str, Any]) -> bool:
    return isinstance(question := given.get("question"), str) and question != ALL


def answers_of(
    parts: Parts[Any],
    source: str,
    plan: Plan,
    given: Mapping[str, Any],
    room: MemoryBudget | None = None,
) -> AnyAnswers:
    """The parts, assembled and used up, with the arguments of `read` that repeat the reading."""
    if not len(parts):
        raise no_answers(Origin(source), Counter())
    if parts.sum(_is_export):
        from .platforms.blocks import as_blocks

        parts, plan = as_blocks(parts, Origin(source), plan)
    answers, gold = assemble(parts, source, plan, room)
    answers = answers if gold is None else with_own_gold(answers, gold, plan.label_sep)
    options = arguments(replace(plan, kind=answers.kind, multi_label=None))
    options |= {name: given[name] for name in given.keys() & {"map"}}
    answers = replace(answers, account=replace(answers.account, options=options))
    return answers if isinstance(answers, PartitionedAnswers) else Answers(**vars(answers))


def _is_export(part: Any) -> int:
    return int(not isinstance(part, Block))


def questions_of(
    job: Job, asked: Sequence[str], options: Options, given: Mapping[str, Any]
) -> Questions | AnyAnswers:
    """A question that `all` brought in is left out if it cannot be aggregated; a named one is an error."""
    if options.label_col and asked and not options.question_col:
        raise InputError("--label-col names one question; name each of several with --question")
    source, files = job.name, head_of(job.files()) if job.room else [*map(_held, job.files())]
    if not job.room:
        job = job._replace(files=partial(iter, files))
    if not files:
        raise no_answers(Origin(source), Counter())
    if not asked and not options.question_col and (one := _only_question(job, options, given)):
        return one
    kinds = dict(map(_with_kind, asked or [ALL]))
    everything, found = ALL in kinds, _found(job, files, options)
    if (
        list(asked) == [ALL] and not options.question_col and ALL in found.names
    ):  # a question of that name
        return _one(found, ALL, job, options, given, True)
    kinds.pop(ALL, None)
    kinds = {spelled(name, found.names): kind for name, kind in kinds.items()}
    names = list(dict.fromkeys([*found.names * everything, *kinds]))
    if len(names) > MOST_QUESTIONS:
        raise InputError(
            f"{source}: has {len(names):,} questions, and the limit is {MOST_QUESTIONS}."
            " If they are the items of one question, name their column with --task-col"
        )
    read: dict[str, AnyAnswers] = {}
    left_out = {
        name: f"{why}. {_ADVICE}"
        for name, why in found.left_out.items()
        if everything and name not in kinds
    }
    for name in names:
        own = replace(options, kind=kinds.get(name) or options.kind)
        try:
            with about(name):
                read[name] = _one(found, name, job, own, given, name in kinds)
        except InputError as error:
            if name in kinds:
                raise
            left_out[name] = str(error.__context__).removeprefix(f"{source}: ")
    questions = Questions(read, left_out)
    if not read:
        raise InputError(
            "\n".join([f"{source}: no question can be aggregated", *questions._left_out_lines()])
        )
    for line in questions._left_out_lines():
        warn(f"{source}: {line}")
    return questions


def _held(file: File) -> File:
    """Parsed whole, so that each question can have a plan of its own."""
    return file._replace(
        piece=partial(itself, file.first), rest=[partial(itself, piece()) for piece in file.rest]
    )


def _with_kind(asked: str) -> tuple[str, str | None]:
    name, _, kind = asked.rpartition("=")
    return (name, kind) if name and kind in COLUMNS else (asked, None)


def spelled(name: str, known: Sequence[str]) -> str:
    """As the file spells it."""
    forms = {plain_name(name), plain_name(name.partition(".")[2])} - {""}
    return name if name in known else next((own for own in known if plain_name(own) in forms), name)


def _only_question(job: Job, options: Options, given: Mapping[str, Any]) -> AnyAnswers | None:
    """None if the first rows show several, and none stands out."""
    with recording() as warned:
        from .platforms.blocks import as_blocks

        try:
            parts, plan = job.parts(job.files(), options)
            blocks, plan = as_blocks(parts, Origin(job.name), plan)
        except SeveralQuestions:
            return None
        answers = answers_of(blocks, job.name, plan, given, job.room)
    return replace(answers, account=replace(answers.account, warnings=tuple(warned)))


def _one(
    found: _Found, name: str, job: Job, options: Options, given: Mapping[str, Any], named: bool
) -> AnyAnswers:
    source = job.name
    if not named and COMMENTS.intersection(words_of(name)[-1:]):
        raise InputError(f"its name says that it is a comment. {_ADVICE}")
    with recording() as warned:
        from .platforms.blocks import as_blocks
        from .platforms.values import WRITTEN

        parts, plan = found.parts(name, options)
        blocks, own = as_blocks(parts.copy(), Origin(source), plan)
        is_free = plan.kind in (None, WRITTEN) and _are_own_words(blocks.sum(_survey))
        if is_free and not blocks.sum(_survey).kinds and not plan.exact_labels:
            blocks, own = as_blocks(parts.copy(), Origin(source), replace(plan, kind=WRITTEN))
        del parts
        answers = answers_of(blocks, source, own, given, job.room)
    if (
        is_free
        and not named
        and (answers._kind.agreement(answers, False).alpha or 0) < _LEAST_ALPHA
    ):
        raise InputError(f"it is free text, on which the workers do not agree. {_ADVICE}")
    return replace(answers, account=replace(answers.account, warnings=tuple(warned)))


def _survey(block: Block) -> Survey:
    return block.survey


def _are_own_words(survey: Survey) -> bool:
    """Whether the cells are phrases that seldom recur."""
    from .platforms.values import WRITTEN

    labels = survey.values("label")
    if (
        survey.kinds - {WRITTEN}
        or survey.list_errors
        or not len(labels.values)
        or not is_text(labels.values)
    ):
        return False
    n_spaces = pc.mean(pc.count_substring(labels.values, " ")).as_py()
    is_listed = pc.any(pc.match_substring_regex(labels.values, r"^\[|\|")).as_py()
    return len(labels.values) > _OWN_WORDS * labels.counts.sum() and n_spaces >= 1 and not is_listed


def _found(job: Job, files: list[File], options: Options) -> _Found:
    """`files` are the first of the job's, or all."""
    source, is_export = job.name, [file.platform is not None for file in files]
    if any(is_export) and not options.question_col:
        return _of_export(job, files, options)
    if any(is_export) and not isinstance(files[is_export.index(True)].first, Table):
        raise InputError(f"{source}: this export names its own questions; use --question all")
    plan, _, left_out, _ = Guess(options)
    if not any(is_export):
        (reader := Reader(replace(options, question=ALL))).settle(files)
        if not reader.guesses:
            reader.reading(files[0])  # which says what is missing
        plan, _, left_out, _ = reader.guesses[0]
    if plan.question_col:
        return _of_rows(job, replace(options, question_col=plan.question_col))
    several = plan.format in ("long", "crossed", "per-item") and plan.answer_cols
    names = list(plan.answer_cols) if several else ["label"]
    if not isinstance(files[0].first, Table):  # without the path that the fields share
        path = commonprefix(names).rpartition(".")[0] + "."  # noqa: RUF071
        names = [name.removeprefix(path) for name in names]
    gold = table_of(files[0].first, plan, ()).matching(GOLD) if len(names) > 1 else []
    if gold:
        warn(
            f"{source}: its gold is not used, as it does not say which question it is about. Give it"
            " as --gold, with a column `question`"
        )

    def parts(name: str, own: Options) -> tuple[Parts[Any], Plan]:
        if several or name != "label":
            own = replace(
                plan, kind=own.kind, question=name, ignore_gold=plan.ignore_gold or bool(gold)
            )
        return job.parts(job.files(), own)

    return _Found(names, parts, left_out)


def _of_export(job: Job, files: list[File], options: Options) -> _Found:
    from .platforms.blocks import export_questions

    parts, plan = job.parts(job.files(), options)
    files.clear()
    settled, names, inputs = export_questions(parts, job.name, options)

    def read(name: str, own: Options) -> tuple[Parts[Any], Plan]:
        # A name that is none of these, such as one box of a group, may change the platform's steps.
        return settled if name in names else parts, replace(plan, kind=own.kind, question=name)

    why = "it is the same in all answers to a task, like an input"
    return _Found(names, read, dict.fromkeys(inputs, why))


def _of_rows(job: Job, options: Options) -> _Found:
    """Each question gets a plan of its own, from the first piece of each file that has it."""
    asked: list[list[Sequence[str]]] = []  # by file and piece
    for file in job.files():
        asked.append([])
        for piece in _pieces(file):
            table = table_of(piece(), replace(options, question=None), ())
            asked[-1].append(questions_in(table, table.column(options.question_col or ""))[1])
    names = list(dict.fromkeys(name for own in chain(*asked) for name in own))

    def having(name: str) -> Iterator[File]:
        for file, own in zip(job.files(), asked, strict=True):
            if any(name in questions for questions in own):
                pieces = zip(_pieces(file), own, strict=True)
                yield file_of((piece for piece, questions in pieces if name in questions), options)

    def parts(name: str, own: Options) -> tuple[Parts[Any], Plan]:
        if name not in names:
            raise table.origin.error(f"no such question. The questions are {listed(names, 30)}")
        return job.parts(
            having(name), replace(own, question_col=options.question_col, question=name)
        )

    return _Found(names, parts, {})


def _pieces(file: File) -> Iterator[Piece]:
    return expanded(file.shares or chain([file.piece], file.rest))

"""Opened files as the answers to one question, or to each: an export's fields, a table's columns or rows."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from os.path import commonprefix
from typing import Any, NamedTuple

from .._base.errors import InputError, SeveralQuestions, listed, recording, warn
from .._base.lazy import pc
from .._core.chunks import Parts, itself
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
from .reader import File, Reader, file_of, parts_of, table_of

MOST_QUESTIONS = 200
_OWN_WORDS = 0.6  # the share of distinct answers from which phrases are no classes
_LEAST_ALPHA = 0.2  # below which such phrases are not versions of one text
_ADVICE = "To aggregate it anyway, name it with another --question"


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
    held: list[Parts[Any]],
    source: str,
    plan: Plan,
    given: Mapping[str, Any],
    room: MemoryBudget | None = None,
) -> AnyAnswers:
    """The parts that are `held`, assembled, with the arguments of `read` that repeat the reading."""
    if not len(held[0]):
        raise no_answers(Origin(source), Counter())
    if not all(held[0].results(_is_block)):
        from .platforms.blocks import as_blocks

        held[0], plan = as_blocks(held[0], Origin(source), plan)
    blocks = held.pop()
    answers, gold = assemble(blocks, source, plan, room)
    answers = answers if gold is None else with_own_gold(answers, gold, plan.label_sep)
    options = arguments(replace(plan, kind=answers.kind, multi_label=None))
    options |= {name: given[name] for name in given.keys() & {"map"}}
    answers = replace(answers, account=replace(answers.account, options=options))
    return answers if isinstance(answers, PartitionedAnswers) else Answers(**vars(answers))


def _is_block(part: Any) -> bool:
    return isinstance(part, Block)


def questions_of(
    opened: Iterable[File],
    source: str,
    asked: Sequence[str],
    options: Options,
    given: Mapping[str, Any],
) -> Questions | Answers:
    """A question that `all` brought in is left out if it cannot be aggregated; a named one is an error."""
    if options.label_col and asked and not options.question_col:
        raise InputError("--label-col names one question; name each of several with --question")
    files = [*map(_held, opened)]
    if not files:
        raise no_answers(Origin(source), Counter())
    if (
        not asked
        and not options.question_col
        and (one := _only_question(files, source, options, given))
    ):
        return one
    kinds = dict(map(_with_kind, asked or [ALL]))
    everything, found = ALL in kinds, _found(files, source, options)
    if (
        list(asked) == [ALL] and not options.question_col and ALL in found.names
    ):  # a question of that name
        return _one(found, ALL, source, options, given, True)
    kinds.pop(ALL, None)
    kinds = {spelled(name, found.names): kind for name, kind in kinds.items()}
    names = list(dict.fromkeys([*found.names * everything, *kinds]))
    if len(names) > MOST_QUESTIONS:
        raise InputError(
            f"{source}: has {len(names):,} questions, and the limit is {MOST_QUESTIONS}."
            " If they are the items of one question, name their column with --task-col"
        )
    read: dict[str, Answers] = {}
    left_out = {
        name: f"{why}. {_ADVICE}"
        for name, why in found.left_out.items()
        if everything and name not in kinds
    }
    for name in names:
        own = replace(options, kind=kinds.get(name) or options.kind)
        try:
            with about(name):
                read[name] = _one(found, name, source, own, given, name in kinds)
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


def _only_question(
    files: list[File], source: str, options: Options, given: Mapping[str, Any]
) -> Answers | None:
    """None if the first rows show several, and none stands out."""
    with recording() as warned:
        from .platforms.blocks import as_blocks

        try:
            parts, plan = parts_of(files, options)
            blocks, plan = as_blocks(parts, Origin(source), plan)
        except SeveralQuestions:
            return None
        answers = answers_of([blocks], source, plan, given)
    assert isinstance(answers, Answers)
    return replace(answers, account=replace(answers.account, warnings=tuple(warned)))


def _one(
    found: _Found, name: str, source: str, options: Options, given: Mapping[str, Any], named: bool
) -> Answers:
    if not named and COMMENTS.intersection(words_of(name)[-1:]):
        raise InputError(f"its name says that it is a comment. {_ADVICE}")
    with recording() as warned:
        from .platforms.blocks import as_blocks
        from .platforms.values import WRITTEN

        parts, plan = found.parts(name, options)
        blocks, own = as_blocks(parts.copy(), Origin(source), plan)
        is_free = plan.kind in (None, WRITTEN) and _are_own_words(blocks.sum(_survey))
        if is_free and not blocks.sum(_survey).kinds and not plan.exact_labels:
            blocks, own = as_blocks(parts, Origin(source), replace(plan, kind=WRITTEN))
        answers = answers_of([blocks], source, own, given)
    assert isinstance(answers, Answers)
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


def _found(files: list[File], source: str, options: Options) -> _Found:
    is_export = [file.platform is not None for file in files]
    if any(is_export) and not options.question_col:
        return _of_export(files, source, options)
    if any(is_export) and not isinstance(files[is_export.index(True)].first, Table):
        raise InputError(f"{source}: this export names its own questions; use --question all")
    plan, _, left_out, _ = Guess(options)
    if not any(is_export):
        (reader := Reader(replace(options, question=ALL))).settle(files)
        if not reader.guesses:
            reader.reading(files[0])  # which says what is missing
        plan, _, left_out, _ = reader.guesses[0]
    if plan.question_col:
        return _of_rows(files, replace(options, question_col=plan.question_col))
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
        return parts_of(files, own)

    return _Found(names, parts, left_out)


def _of_export(files: list[File], source: str, options: Options) -> _Found:
    from .platforms.blocks import export_questions

    parts, plan = parts_of(files, options)
    files.clear()
    settled, names, inputs = export_questions(parts, source, options)

    def read(name: str, own: Options) -> tuple[Parts[Any], Plan]:
        # A name that is none of these, such as one box of a group, may change the platform's steps.
        return settled if name in names else parts, replace(plan, kind=own.kind, question=name)

    why = "it is the same in all answers to a task, like an input"
    return _Found(names, read, dict.fromkeys(inputs, why))


def _of_rows(files: list[File], options: Options) -> _Found:
    """Each question gets a plan of its own, from the first piece of each file that has it."""
    asked = {}
    for piece in (piece for file in files for piece in (file.piece, *file.rest)):
        table = table_of(piece(), replace(options, question=None), ())
        asked[piece] = questions_in(table, table.column(options.question_col or ""))[1]
    names = list(dict.fromkeys(name for own in asked.values() for name in own))

    def parts(name: str, own: Options) -> tuple[Parts[Any], Plan]:
        if name not in names:
            raise table.origin.error(f"no such question. The questions are {listed(names, 30)}")
        having = [
            [piece for piece in (file.piece, *file.rest) if name in asked[piece]] for file in files
        ]
        found = [file_of(iter(own), options) for own in having if own]
        return parts_of(found, replace(own, question_col=options.question_col, question=name))

    return _Found(names, parts, {})

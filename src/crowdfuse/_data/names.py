"""The words in the names of columns and files that say what they hold."""

from __future__ import annotations

import re
from functools import lru_cache


@lru_cache(2**14)
def plain_name(name: str) -> str:
    return re.sub(r"[\s_.-]+", "", name).casefold()


def words_of(name: str) -> list[str]:
    """`annotator2Label` is annotator, 2, label."""
    return re.findall(r"[^\W\d_]+|\d+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).casefold())


def _with_id(*names: str) -> tuple[str, ...]:
    return (*names, *(f"{name}_id" for name in names))


TASK = _with_id("task", "item", "question", "example", "instance", "unit", "object", "subject")
WORKER = _with_id("worker", "annotator", "rater", "coder", "labeler", "judge", "user", "performer")
LABEL = (
    "label",
    "labels",
    "answer",
    "response",
    "annotation",
    "class",
    "category",
    "rating",
    "judgment",
)
GOLD = ("gold", "truth", "true_label", "ground_truth", "gold_label")
# The sheet of disputes: two of its columns, and the cell for an empty set or text.
SUGGESTION, DECISION, NOTHING = "suggestion", "decision", "(none)"
SECONDS = ("seconds", "duration", "time_spent")
TEXT = ("text", "sentence", "tweet", "content", "body")
MEDIA = (*TEXT, "image", "audio", "video", "html", "url")
TASKS = ("tasks", "items")  # of a list
OTHER_WORKERS = ("model", "model_name", "llm", "username", "email", "name")
DRAWS = [  # of a column that numbers a model's several answers to a task
    f"{word}{end}"
    for word in ("sample", "run", "seed", "repeat", "repetition", "rep", "draw", "trial", "epoch")
    for end in ("", "_id", "_idx", "_index", "_no", "_number")
]
TOTALS = (
    "total",
    "sum",
    "n",
    "count",
    "votes",
    "answers",
    "annotations",
    "annotators",
    "raters",
    "workers",
)
# Google Forms heads its first column in the language of the form's owner.
TIMESTAMP = (
    "timestamp", "zeitstempel", "horodateur", "horodatage", "marca temporal",
    "carimbo de data/hora", "informazioni cronologiche", "tijdstempel", "sygnatura czasowa",
    "отметка времени", "タイムスタンプ", "타임스탬프",
)  # fmt: skip
RESPONDENT = (
    "response_id", "respondent_id", "respondent", "participant", "participant_id",
    "email_address", "username", "email", "prolific_pid", "prolific_id",
    *(f"{role}_name" for role in ("worker", "annotator", "rater", "coder", "participant")),
)  # fmt: skip
NAME = ("name", "your name", "full name", "nom", "nombre", "nome", "naam")
BOOKKEEPING = (
    *TIMESTAMP, "score", "name", "id", "start_date", "end_date", "start_time", "completion_time",
    "last_modified_time", "status", "ip_address", "progress", "duration (in seconds)", "finished",
    "recorded_date", "recipient_last_name", "recipient_first_name", "recipient_email",
    "external_reference", "location_latitude", "location_longitude", "distribution_channel",
    "user_language",
)  # fmt: skip
# Values that are a person's id, such as ann_2 or MTurk's, and those that are a text, link or file.
PERSON_ID = (
    r"(?i)^((worker|annotator|ann|rater|coder|judge|user|expert)[ _-]?\w{1,3}"
    r"|a(?=.*\d)[a-z\d]{12,13}|\S+@\S+\.\w+)$"
)
ITEM_ID = r"^https?://|\.(jpe?g|png|gif|wav|mp3|mp4|txt)$|(\S+ ){4}"
WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[^\W\d_A-Z]+|\d+")
ROLE_NAMES = {plain_name(name) for name in (*TASK, *WORKER, *LABEL, *GOLD, *TEXT, "id")}


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


_PEOPLE = _words(
    "worker annotator ann annot anno rater coder labeler labeller judge user performer reviewer expert"
    " participant respondent volunteer turker grader assessor evaluator contributor"
)
_LABELS = _words(
    "label answer response annotation class category rating judgment judgement vote choice verdict"
    " decision grade tag"
)
_JUDGED = _words("sentiment emotion intent stance toxicity relevance quality")
_ITEMS = _words(
    "key image img photo picture url file filename path audio clip video document doc text sentence tweet"
    " post comment prompt sample utterance pair review headline title word query record uid uuid guid"
)
_DERIVED = _words(
    "gold truth majority consensus final adjudicated adjudication resolved aggregate aggregated agg mv"
    " mode mean avg average median std sd variance sum total count counts num agreement disagreement"
    " conf confidence certainty prob proba probability entropy goldstandard groundtruth mehrheit konsens"
    " übereinstimmung mittelwert summe mayoría mayoria consenso acuerdo promedio majorité majorite"
    " accord moyenne maioria maggioranza meerderheid большинство итог"
)
_DERIVED_UNSPACED = re.compile("最终|最終|多数|一致|标准答案|正解|平均|최종")
_ABOUT_ITEMS = _words(
    "expected correct actual solution reference ref target key gt winner agree agreed disagree match"
    " unanimous difficulty round fold original orig result maj majorityvote finallabel n votes"
)
_REMARKS = _words(
    "comment comments note notes remark remarks reason rationale explanation justification feedback time"
    " timestamp date created updated seconds duration split index unnamed batch"
)
_MODELS = _words(
    "pred preds predict predicted prediction predictions model classifier clf baseline auto automatic"
    " machine system llm gpt chatgpt bert roberta llama claude gemini mistral qwen svm"
)
NO_WORKERS = _words("gold truth adjudicated consensus majority aggregated")  # in a file's name
COMMENTS = _words("comment comments feedback note notes remark remarks")
_QUESTIONS = _words("aspect criterion criteria dimension metric attribute question")
_DECIDED = _words("adjudicated adjudication final resolved resolution agreed consensus reconciled")
_FILLERS = _words("is all of true ground standard code coding annot dev deviation")
_NUMBERED_QUESTION = re.compile(r"(q|question|frage|pregunta|item)[ _.-]?\d+(?![^\W_])", re.I)
_MEDIA_FILE = re.compile(r"\.(jpe?g|png|gif|wav|mp3|mp4)\b", re.I)


def is_person(name: str) -> bool:
    return any(word.removesuffix("s") in _PEOPLE for word in words_of(name))


def is_model(name: str) -> bool:
    return not _MODELS.isdisjoint(words_of(name))


def is_question(name: str) -> bool:
    """Such as `Q3`, `cat.jpg` or a sentence, which head a survey's columns and no worker's."""
    asks = "?" in name or "\uff1f" in name or len(name.split()) > 4
    return not is_person(name) and bool(
        asks or _NUMBERED_QUESTION.match(name) or is_file_name(name)
    )


def is_file_name(name: str) -> bool:
    return bool(_MEDIA_FILE.search(name))


def is_label_like(name: str) -> bool:
    return any(word in _LABELS or word.removesuffix("s") in _LABELS for word in words_of(name))


def names_answers(name: str) -> bool:
    """Such as `label` or `sentiment`. A `category` is as often the item's own."""
    return (
        is_label_like(name) and not {"category", "tag", "tags"} & {*words_of(name)}
    ) or not _JUDGED.isdisjoint(words_of(name))


def is_item_like(name: str) -> bool:
    words = words_of(name)
    named = not _ITEMS.isdisjoint(words) or (len(words) > 1 and words[-1] == "id")
    about_answers = is_person(name) or is_label_like(name) or is_derived(name)
    return named and not about_answers and not {"row", "assignment", "batch", "type"} & set(words)


def is_derived(name: str) -> bool:
    """Whether a column is the truth, or was worked out from the answers."""
    words = words_of(name)
    if not _DERIVED.isdisjoint(words) or _DERIVED_UNSPACED.search(name):
        return True
    return len(words) > 1 and words[0] in ("n", "true", "correct")


def is_only_derived(name: str) -> bool:
    """Such as `Majority` or `final_labels`, and not `Maria_final`."""
    words = words_of(name)
    is_key = words in (["key"], ["answer", "key"])
    return is_key or (is_derived(name) and not any(map(is_plain_word, words)))


def holds_decisions(name: str) -> bool:
    """Such as `Adjudicated` or `Final code`."""
    words = words_of(name)
    return not _DECIDED.isdisjoint(words) and not any(
        is_plain_word(own) or is_remark(own) for own in {*words} - _DECIDED
    )


def is_remark(name: str) -> bool:
    return not _REMARKS.isdisjoint(words_of(name))


def is_aside(name: str) -> bool:
    """Whether a column surely holds no answers."""
    words = words_of(name)
    return not name or is_derived(name) or is_remark(name) or words[-1:] == ["id"]


def is_only_aside(name: str) -> bool:
    """Whether every word of a name is one that no worker is called, as in `correct_answer`."""
    if name.casefold() in _LABELS or re.fullmatch(r"(?i)(is|has)_[a-z]+", name):
        return True
    return has_aside_word(name) and not any(map(is_plain_word, words_of(name)))


def has_aside_word(name: str) -> bool:
    return is_aside(name) or not _ABOUT_ITEMS.isdisjoint(words_of(name))


def is_plain_word(word: str) -> bool:
    """Whether it says nothing of a column's role."""
    return not (has_aside_word(word) or is_label_like(word) or word in _FILLERS)


def is_id(name: str) -> bool:
    return name.lower().endswith(("id", "key", "idx")) and not name.lower().endswith("valid")


def names_a_person(name: str) -> bool:
    """Such as `annotator_name`, which holds workers. `annotator2` is one worker's own column."""
    words = words_of(name)
    is_plain = words[-1:] in (["id"], ["name"], ["email"]) or len(words) == 1
    return is_plain and names_people(name)


def names_people(name: str) -> bool:
    return is_person(name) and not is_label_like(name)


def names_questions(name: str) -> bool:
    return not _QUESTIONS.isdisjoint(words_of(name))

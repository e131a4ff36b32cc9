"""The queue as a platform's input file, with the columns that the next workers may see.

A field leads the new answers back to their tasks.
"""

from __future__ import annotations

import json
import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any
from urllib.parse import quote

import numpy as np

from .._base.errors import InputError, counted, listed, warn
from .._base.lazy import pa, pc
from .._base.strings import as_text
from .._data.cells import GAP_MARKERS, comma_in, numbers_in
from .._data.inputs import (
    FOUR_BYTES,
    ITEM,
    JSON,
    LINK,
    ORIGINAL,
    POST,
    SENTENCE,
    SEVERAL,
    WHO,
    Inputs,
    for_mturk,
    mostly,
    text_column,
)
from .._data.names import (
    MEDIA,
    TEXT,
    is_derived,
    is_item_like,
    is_person,
    is_remark,
    plain_name,
    words_of,
)
from .._files.write import table_files, warn_of_formulas

SUFFIXES = {"mturk": ".csv", "labelstudio": ".json"}
_KEY = re.compile(
    r"\b(gold|gt|(ground ?)?truth|golden$|answer key"
    r"|(gold|golden|truth|true|correct|expected) ?(label|answer|class|standard)s?)\b"
)
_FILE = r"(?i)\.(jpe?g|png|gif|webp|wav|mp3|mp4|pdf)(\?\S*)?$"
_FEW_VALUES, _MANY_VALUES = 6, 30  # of a column: so few may be classes, and so many hardly are
_PHRASE, _PASSAGE = 20, 60  # characters
# A solution may also be the thing to judge, so under these names the cells decide.
_HINTS = {"correct", "expected", "solution", "answer", "label", "key", "target", "actual"}
_GAPS = {"", "none", *(marker.casefold() for marker in GAP_MARKERS)}
_MOST_TASKS = 5000  # of a column
_LEAST_KAPPA, _LEAST_Z = 0.25, 1.7

Cells = dict[int, str]  # by row of the results, without the blanks
Answer = frozenset[str]


def check_name(path: Path | None, platform: str) -> None:
    if path and path.suffix and path.suffix.lower() != SUFFIXES[platform]:
        raise InputError(f"{path}: --as {platform} writes a {SUFFIXES[platform]} file")


def input_files(path: Path | None, platform: str, queue: pa.Table, inputs: Inputs) -> list[Any]:
    """For `write_outputs`. No cell is guarded against spreadsheets: workers would see the guard."""
    posts = _posts(queue, inputs, typed=platform == "labelstudio")
    if platform == "labelstudio":
        lines = ",\n".join(json.dumps({"data": post}) for post in posts)
        return [(path, lambda stream: stream.write(f"[\n{lines}\n]\n".encode()))]
    names = list(dict.fromkeys(name for post in posts for name in post)) or [ORIGINAL]
    columns = {name: text_column(for_mturk(post.get(name, "")) for post in posts) for name in names}
    if any(FOUR_BYTES.search(cell) for post in posts for cell in post.values()):
        warn("MTurk refuses emoji and other four-byte characters, so they are written as &#...;")
    warn_of_formulas(table := pa.table(columns), "file")
    return table_files(path, table, exact=True)


def _posts(queue: pa.Table, inputs: Inputs, typed: bool) -> list[dict[str, Any]]:
    """The fields of each HIT or record. One that holds several queued tasks is posted once."""
    tasks = as_text(queue["task"].combine_chunks())
    inputs, doubtful = postable(inputs)
    doubt = (
        f"left out {listed(doubtful)}, which may be the workers' answers or comments."
        " If one is the task's own, name it: --keep '*,NAME'"
    )
    items = {name: inputs.column(ITEM.format(own), tasks) for own, name in inputs.items.items()}
    columns = items | {
        name: inputs.column(name, tasks) for name in inputs.names if name not in (ORIGINAL, *items)
    }
    if not columns and queue["text"].null_count < len(queue):
        columns["text"] = queue["text"]
    named = {*inputs.named, *items}
    cells = {
        name: _cells(name, column.fill_null("").to_pylist(), typed, name in named, inputs.keys)
        for name, column in columns.items()
    }
    ids = pc.coalesce(inputs.column(POST, tasks), tasks).to_pylist()
    in_doubt = queue["in_doubt"].to_pylist() if "in_doubt" in queue.column_names else []
    posts, bare = dict[str, dict[str, Any]](), []
    for row, (name, raw) in enumerate(
        zip(ids, inputs.column(JSON, tasks).to_pylist(), strict=True)
    ):
        own = json.loads(raw) if raw and typed else {}
        own = {
            key: value if key in named else without_keys(value, inputs.keys)
            for key, value in own.items()
            if value is not None
        }
        post = {key: own.get(key, column[row]) for key, column in cells.items()}
        if all(value == "" for value in post.values()):
            bare.append(name)
        else:
            # The prefix and the quoting keep a spreadsheet from changing an id such as 007.
            asked = {"in_doubt": in_doubt[row] or ""} if in_doubt else {}
            posts.setdefault(name, post | asked | {ORIGINAL: f"id:{quote(name)}"})
    if bare and not posts:
        raise InputError(
            "these tasks have no inputs to show to a worker. Give them with --tasks, and in Python"
            " read the answers with keep='*'"
            if not doubtful
            else f"these tasks have no inputs to show to a worker: {doubt}"
        )
    if doubtful:
        warn(doubt)
    if bare:
        warn(f"left out {counted(len(bare), 'task')} without inputs to show: {listed(bare)}")
    return list(posts.values())


def _cells(
    name: str, cells: list[str], typed: bool, is_named: bool, keys: frozenset[str]
) -> list[Any]:
    """A table holds lists and objects as JSON. A text that happens to be JSON stays as it is."""
    values, is_text = list(map(decoded, cells)), plain_name(name) in TEXT
    if is_text and not all(isinstance(own, list) or own == "" for own in values):
        return cells
    bare = values if is_named else [without_keys(own, keys) for own in values]
    if typed and not any(isinstance(own, str) and own for own in values):
        return bare
    return [
        cell if new == old else json.dumps(new)
        for cell, old, new in zip(cells, values, bare, strict=True)
    ]


def is_answer_key(name: str, keys: frozenset[str]) -> bool:
    return name in keys or bool(_KEY.search(" ".join(words_of(name))))


def without_keys(value: Any, keys: frozenset[str]) -> Any:
    """An input's JSON, without the answer keys among its own fields."""
    if isinstance(value, dict):
        return {
            name: without_keys(own, keys)
            for name, own in value.items()
            if not is_answer_key(name, keys)
        }
    return [without_keys(own, keys) for own in value] if isinstance(value, list) else value


def postable(inputs: Inputs) -> tuple[Inputs, list[str]]:
    """(the inputs to post, the names of those that may be the workers' own). A column that the user
    named in full is posted whatever it holds."""
    names, named = inputs.names, {*inputs.named, *inputs.items.values()}
    if keys := [
        name for name in names if is_answer_key(name, inputs.keys) and name in inputs.named
    ]:
        warn(f"{listed(keys)} looks like an answer key, and is posted because --keep names it")
    if keys := [name for name in names if is_answer_key(name, inputs.keys) and name not in named]:
        warn(f"left out the answer key {listed(keys)}")
    never = {*keys, *inputs.answers} - named
    mixed = [(ids, own) for ids, own in inputs.parts if WHO in own]
    unsure = [n for n in names if n not in named | never and any(n in own for _, own in mixed)]
    sure = [name for name in unsure if _is_input(name, mixed, name in inputs.patchy)]
    if len(sure) > 1:  # a comment is the thing to judge only where nothing else is
        sure = [name for name in sure if plain_name(name) != "comment"]
    doubtful = set(unsure) - set(sure)
    parts = tuple(
        (ids, {n: own[n] for n in own if n not in never and not (WHO in own and n in doubtful)})
        for ids, own in inputs.parts
    )
    inputs = replace(inputs, parts=parts)
    return inputs, [name for name in unsure if name not in inputs.names]


def _names_item(name: str) -> bool:
    """`product_image2` does, while `image_quality` and `is_photo` may be questions."""
    words = [word for word in words_of(name) if not word.isdigit()]
    return is_item_like(name) and is_item_like(words[-1]) and words[0] not in ("is", "has")


def _is_input(
    name: str, parts: list[tuple[pa.Array, Mapping[str, pa.Array]]], patchy: bool
) -> bool:
    """For a column that stands beside the answers. A question on which all agree looks like the
    task's own column, so it takes a name or cells that no answer would have."""
    if plain_name(name) in MEDIA:
        return True
    is_comment = plain_name(name) in ("comment", "commenttext", "commentbody")
    if patchy or is_person(name) or is_derived(name) or (is_remark(name) and not is_comment):
        return False
    rows = pa.concat_tables(
        pa.table(list(map(as_text, (ids, own[name], own[WHO]))), ["task", "cell", "who"])
        for ids, own in parts
        if name in own
    )
    tasks = rows.group_by("task").aggregate(
        [(column, end) for column in ("cell", "who") for end in ("min", "max")]
    )
    if not tasks["cell_min"].equals(tasks["cell_max"]):  # between blocks or files
        return False
    filled = tasks.filter(pc.not_equal(tasks["cell_min"], ""))
    if not is_comment and (_names_item(name) or mostly(filled["cell_min"], f"{LINK}|{_FILE}")):
        return True
    # Only a cell that stands beside the answers of two workers is known to be neither's.
    several = pc.or_(
        pc.not_equal(filled["who_min"], filled["who_max"]), pc.equal(filled["who_min"], SEVERAL)
    )
    if not len(cells := filled["cell_min"].filter(several)):
        return False
    if is_comment:
        return len(filled) == len(tasks)
    n_values, length = len(cells.unique()), pc.mean(pc.utf8_length(cells)).as_py()
    if n_values > _MANY_VALUES or length > _PASSAGE or mostly(cells, r"^\[\s*\{"):
        return True
    wordy = length > _PHRASE or (n_values > 1 and mostly(cells, SENTENCE))
    return n_values > 0.8 * len(cells) and (wordy or n_values > _FEW_VALUES)


# The inputs whose cells give the answer away, whatever they are called.


def keys_among(inputs: Inputs, results: pa.Table, classes: list[Any], noun: str) -> frozenset[str]:
    """The names of inputs and of their nested fields. `noun` says what the `classes` are."""
    if not {"task", "label"} <= set(results.column_names):
        return frozenset()
    results = results.filter(pc.is_valid(results["label"]))
    columns = dict(_columns(inputs, results["task"].combine_chunks()))
    if not classes and pa.types.is_floating(results["label"].type):
        values = results["label"].to_numpy()
        return frozenset(path[-1] for path, cells in columns.items() if _are_near(cells, values))
    said = results["label"].to_pylist()
    known = {_plain(own) for own in classes}
    keys, likely = set(), {}
    for path, cells in columns.items():
        words = words_of(path[-1])
        given = {row: _answer(cell, known) for row, cell in cells.items()}
        pairs = [(own, _answer(str(said[row]), known)) for row, own in given.items()]
        are_classes = 2 * sum(own <= known for own in given.values()) > len(given)
        hinted = bool(_HINTS.intersection(words[-1:])) and (are_classes or _beyond_chance(pairs))
        if hinted or (words in (["correct"], ["expected"]) and not _are_prose(cells.values())):
            keys.add(path[-1])
        elif are_classes and noun != "item" and _beyond_chance(pairs):
            likely[path] = given
    for path, given in likely.items():
        if not any(_are_options(given, other) for other in likely.values()):
            keys.add(path[-1])
    return frozenset(keys)


def _columns(inputs: Inputs, tasks: pa.Array) -> Iterator[tuple[tuple[str, ...], Cells]]:
    """By their path, which for a nested field has several names."""
    order = pc.sort_indices(as_text(tasks)).to_numpy()
    for name in inputs.names:
        column, found = inputs.column(name, tasks), defaultdict[tuple[str, ...], Cells](dict)
        rows = order[pc.is_valid(column).to_numpy(zero_copy_only=False)[order]]
        rows = rows[:: len(rows) // _MOST_TASKS + 1]
        for row, cell in zip(rows.tolist(), column.take(rows).to_pylist(), strict=True):
            for path, value in _leaves((name,), decoded(cell)):
                if _plain(value) not in _GAPS:
                    found[path][row] = value
        yield from found.items()


def decoded(cell: str) -> Any:
    with suppress(ValueError, RecursionError):
        if cell.startswith(("[", "{")):
            return json.loads(cell)
    return cell


def _leaves(path: tuple[str, ...], value: Any) -> Iterator[tuple[tuple[str, ...], str]]:
    if isinstance(value, dict):
        for name, own in value.items():
            yield from _leaves((*path, name), own)
    elif not isinstance(value, list):
        yield path, str(value)
    elif not any(isinstance(own, dict | list) for own in value):
        yield path, "|".join(map(str, value))
    elif len(value) == 1:  # several objects are items to choose among
        yield from _leaves(path, value[0])


def _plain(value: Any) -> str:
    return re.sub(r"(?<=\d)\.0$", "", str(value).strip().casefold())


def _answer(cell: str, classes: set[str]) -> Answer:
    """A class, a set of classes, or any other text."""
    whole = _plain(cell)
    parts = frozenset(map(_plain, re.split("[|,;]", whole)))
    return parts if whole not in classes and parts <= classes else frozenset([whole])


def _beyond_chance(pairs: list[tuple[Answer, Answer]]) -> bool:
    """By Cohen's kappa, and by the standard errors that the agreement lies above chance."""
    n, (ours, theirs) = len(pairs), map(Counter, zip(*pairs, strict=True))
    chance = sum(count * theirs[answer] for answer, count in ours.items()) / n**2
    gain = sum(a == b for a, b in pairs) / n - chance
    return gain > max(_LEAST_KAPPA * (1 - chance), _LEAST_Z * math.sqrt(chance * (1 - chance) / n))


def _are_options(one: dict[int, Answer], other: dict[int, Answer]) -> bool:
    """The options of a choice are each right more often than chance, but differ on every task."""
    shared = one.keys() & other.keys()
    return sum(one[row] == other[row] for row in shared) < 0.05 * len(shared)


def _are_prose(cells: Iterable[str]) -> bool:
    return bool(np.mean([" " in cell and cell[0] not in "[{" for cell in cells]) > 0.5)


def _are_near(cells: Cells, results: Any) -> bool:
    """Whether the cells are numbers that miss the results by far less than one guess for all would."""
    text = pa.array(list(cells.values()))
    numbers, results = numbers_in(text, comma_in(text)), results[list(cells)]
    if not np.isfinite(numbers).mean() > 0.5:
        return False
    miss, spread = np.abs(numbers - results), np.abs(results - np.median(results))
    return bool(np.nanmean(miss) < 0.6 * np.mean(spread))

"""Cells into classes, and rows into single labels or sets of them."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from ..._base.errors import Doubt, InputError, listed, warn
from ..._base.groups import group_by, last_of_key, offsets, owners, taken
from ..._base.lazy import pa, pc
from ..._base.strings import as_text
from ..._base.types import Array, Codes, Mask
from ..._core.crowd import Crowd, Values
from ..._core.engine import taken_in_threads
from ..._data.account import Origin
from ..._data.answers import AnyAnswers, Codec
from ..._data.blocks import MOST_DISTINCT, Block, Distinct, Survey, as_lists, take_lists
from ..._data.cells import numbers_in, split_cells
from ..._data.coding import Grouped, Grouper, Repeats
from ..._data.columns import (
    BLANK,
    Coded,
    as_column,
    dictionary,
    encode,
    folded,
    positions,
    recode,
    select,
    without_point_zero,
)
from ..._data.rows import CONFIDENCE, PROBABILITY, Options
from ..._data.spelling import alike_spellings, cased, mapped, trimmed
from .misreadings import MAX_CLASSES, check_answers, require_classes, warn_of_strays
from .soft_answers import soft_crowd
from .usage import box_tickers, case_matters, spelling_use, vote_use, with_implied_votes

_LEAST_ALIKE = 8  # workers beside another with a second label, from which that is no chance
_BOX_ROWS = 100  # of a file without any no, from which its form cannot have offered one
_TICKED_SHARE = 0.1  # of task and worker pairs with several labels, above which those are ticks


class _Caseless(NamedTuple):
    """The classes if case means nothing, and what to say in either event."""

    classes: pa.Array
    code: Codes  # of each class that the rows are encoded with
    if_merged: str
    if_apart: str


@dataclass(frozen=True)
class ClassCodec(Codec):
    classes: pa.Array
    cells: pa.Array  # the distinct cells of all blocks that have one in a row
    cell_meanings: pa.Array  # for those and for a blank one: a class code, or a list of them
    items: pa.Array  # the distinct items of all lists
    item_classes: Codes
    multi_label: bool | None  # None until the repeats have shown it
    in_lists: bool  # whether a row is a whole set
    options: Options
    source: str
    takes_probabilities: bool = False  # whether it keeps them, and pools a worker's samples
    caseless: _Caseless | None = None  # until the answers have shown whether case matters
    merged: Codes | None = (
        None  # the class of each encoded one, once they have shown that it does not
    )
    may_vote_no: bool = False  # whether the votes are still to show what silence means
    tickers: Mask | None = None  # the workers whose silence is a no, once it is not everyone's
    box_files: frozenset[str] = frozenset()  # whose silence is a no too

    def encode(self, block: Block) -> dict[str, Any]:
        (codes, values), sizes = block.fields["label"]
        if sizes is None:
            cell = np.append(positions(values, self.cells), len(self.cells))
            meanings = self.cell_meanings.take(cell)
            if self.in_lists:
                label = meanings.take(cell_rows(codes, len(values)))
            else:
                label = recode(codes, meanings.to_numpy()[:-1])
        else:
            code = recode(codes, self.item_classes[positions(values, self.items)])
            if self.in_lists:
                label = as_lists(sizes, code)
            else:
                label = np.full(len(sizes), BLANK, np.int32)
                label[sizes > 0] = code
        if "vote" not in block.fields:
            return {"label": label}
        columns = {"label": label, "vote": _votes(block, codes)}
        if self.box_files:
            columns["boxes"] = np.full(len(label), block.origin.name in self.box_files, np.int8)
        return columns

    def crowd(self, grouper: Grouper, rows: pa.Table) -> Crowd:
        if self.in_lists:
            answers = grouper.latest_rows()
            start, label = take_lists(rows["label"], answers.row)
            ticks = np.ones(len(label), np.int8)
            return self._sets(grouper, answers, owners(start), self._codes(label), ticks)[0]
        label = self._codes(rows["label"].to_numpy())
        if self.multi_label:
            answers, row, answer = grouper.pooled_rows()
            has_votes = "vote" in rows.column_names
            vote = rows["vote"].to_numpy().take(row) if has_votes else np.ones(len(row), np.int8)
            crowd, n_repeats = self._sets(
                grouper, answers, answer, taken_in_threads(label, row), vote
            )
            grouper.left_out.update(repeated=n_repeats)
            if self.tickers is None:
                return crowd
            had_boxes = self.tickers[crowd.worker]
            if self.box_files:
                had_boxes[answer[rows["boxes"].to_numpy().take(row) > 0]] = True
            return with_implied_votes(crowd, had_boxes) if had_boxes.any() else crowd
        if self.takes_probabilities:
            rows = rows.drop_columns("label").append_column("label", pa.array(label))
            return soft_crowd(grouper, rows, self.classes, self.options)
        start, worker, row = grouper.latest_rows(label != BLANK, label)
        values = Values({"label": taken_in_threads(label, row)})
        return Crowd("label", grouper.n_workers, start, worker, values, len(self.classes))

    def _codes(self, label: Codes) -> Codes:
        return label if self.merged is None else recode(label, self.merged)

    def _sets(
        self, grouper: Grouper, answers: Grouped, answer: Array, label: Codes, vote: Array
    ) -> tuple[Crowd, int]:
        """Each answer's last vote on each label, and the number of earlier ones."""
        n_answers = len(answers.worker)  # rows without a label go to one more
        vote_start, order = group_by(
            np.where(label == BLANK, np.int32(n_answers), answer), n_answers + 1
        )
        vote_start, order = vote_start[:-1], order[: vote_start[-2]]
        label, vote = taken(label, order), vote.take(order)
        last, n_repeats = last_of_key(vote_start, label, len(self.classes))
        if n_repeats or not vote.all():
            keep = (last == np.arange(len(last))) & (vote != 0)
            vote_start, label, vote = offsets(keep)[vote_start], label[keep], vote[keep]
        crowd = Crowd(
            "labels",
            grouper.n_workers,
            answers.task_start,
            answers.worker,
            Values({"label": label, "vote": vote}, vote_start),
            len(self.classes),
            unticked=0 if self.options.unticked == "unknown" else -1,
        )
        return crowd, n_repeats

    def reconsidered(self, repeats: Repeats, total: Callable[..., Any], notes: list[str]) -> Codec:
        if caseless := self.caseless:
            if case_matters(total(spelling_use, caseless.code), caseless.code):
                warn(caseless.if_apart)
                return replace(self, caseless=None)
            warn(caseless.if_merged)
            return replace(self, caseless=None, classes=caseless.classes, merged=caseless.code)
        if self.may_vote_no:
            return self._by_votes(total(vote_use), notes)
        return self._by_repeats(repeats, notes)

    def _by_votes(self, usage: Array, notes: list[str]) -> Codec:
        """A worker who votes no explicitly did not vote on the rest."""
        _, no, unlisted, _ = usage
        if not unlisted[no > 0].any():
            return self
        notes.append(
            "a worker who votes no explicitly did not vote on the labels that they do not list"
            " (--unticked no counts those as no)"
        )
        tickers, options = box_tickers(usage), replace(self.options, unticked="unknown")
        return replace(self, options=options, may_vote_no=False, tickers=tickers)

    def _by_repeats(self, repeats: Repeats, notes: list[str]) -> Codec:
        if self.multi_label is not None or not repeats.n_differing:
            return self
        ticks = repeats.n_differing > _TICKED_SHARE * repeats.n_pairs and not repeats.apart
        # Corrections fall on any task, but a second label is given by most workers on the same one.
        if not (ticks or repeats.apart) and 2 * repeats.n_alike > max(
            repeats.n_beside, _LEAST_ALIKE
        ):
            readings = {
                "they are label sets": ["--multi-label"],
                "they are corrections": ["--repeats", "last"],
            }
            raise Doubt(
                f"{self.source}: on a few tasks, most workers gave a second label", readings
            )
        reading = (
            "read as ticks of a multi-label question (--single-label keeps the last instead)"
            if ticks
            else "read as corrections, so the last counts (--multi-label reads them as ticks)"
        )
        notes.append(
            f"{repeats.n_differing:,} of {repeats.n_pairs:,} task and worker pairs have several"
            f" labels: {reading}"
        )
        return replace(self, multi_label=True) if ticks else self

    def check(self, answers: AnyAnswers) -> None:
        check_answers(answers, self.options)


def cell_rows(codes: Codes, n_values: int) -> Codes:
    """Codes with BLANK as the place after the last value."""
    return codes if codes.min(initial=0) != BLANK else np.where(codes == BLANK, n_values, codes)


def class_codec(
    survey: Survey, origin: Origin, options: Options, notes: list[str], multi_label: bool | None
) -> ClassCodec:
    has_votes, has_lists = "vote" in survey.cells, "label" in survey.items
    soft = any(name.startswith((PROBABILITY, CONFIDENCE)) for name in survey.extras)
    soft |= options.repeats == "pool"
    if soft and multi_label is None:
        multi_label = False
    if has_votes and has_lists:
        raise origin.error("a vote column needs one label per row, not lists")
    if multi_label is False and (has_votes or survey.sure_lists):
        cause = "it has a vote column" if has_votes else "its labels are lists"
        raise origin.error(f"cannot be read as single-label, because {cause}")
    if multi_label is False and survey.list_errors:
        raise survey.list_errors[0]
    nothing = Distinct(pa.array([], pa.string()), np.zeros(0, np.int64))
    cells, items = survey.cells.get("label", nothing), survey.items.get("label", nothing)
    if max(len(cells.values), len(items.values)) > MOST_DISTINCT:
        raise origin.error(
            f"has over {MAX_CLASSES:,} distinct labels, which is the limit. Check --label-col"
        )

    sizes, parts, split = np.ones(len(cells.values), np.int64), cells.values, None
    if options.tidy and multi_label is not False and not has_votes:
        column = pa.chunked_array([cells.values])
        split = split_cells(column, options.label_sep, options.format == "lists")
    if split:
        notes.append(f"labels are split {split[1]} (--single-label keeps them whole)")
        sizes = pc.list_value_length(split[0]).to_numpy()
        parts = pc.list_flatten(split[0]).combine_chunks()
    both = [values for values in (parts, items.values) if len(values)] or [parts]
    if len({values.type for values in both}) > 1:
        both = [as_text(values) for values in both]
    counts = np.append(np.repeat(cells.counts, sizes), items.counts)
    labels = pa.concat_arrays(both)
    (codes, classes), caseless = _classes(labels, counts, survey, origin, options, notes)
    if not len(classes):
        raise origin.error("no answers: every label is blank")

    in_lists = bool(split or survey.sure_lists or survey.list_errors or (has_lists and multi_label))
    of_cells = codes[: len(parts)]
    meanings = (
        as_lists(np.append(sizes, 0), of_cells)
        if in_lists
        else pa.array(np.append(of_cells, np.int32(BLANK)))
    )
    if in_lists or has_votes:
        multi_label = True
    elif multi_label is None and (options.repeats or (has_lists and not len(cells.values))):
        multi_label = False
    if survey.lists_every_vote:
        options = replace(options, unticked="unknown")
    may_vote_no = has_votes and options.unticked is None and _has_no(survey.cells["vote"].values)
    box_files = [
        name
        for name, own in survey.votes.items()
        if own.counts.sum() >= _BOX_ROWS and not _has_no(own.values)
    ]
    return ClassCodec(
        classes,
        cells.values,
        meanings,
        items.values,
        codes[len(parts) :],
        multi_label,
        in_lists,
        options,
        origin.name,
        soft and not multi_label,
        caseless,
        may_vote_no=may_vote_no,
        box_files=frozenset(box_files * may_vote_no),
    )


def _classes(
    labels: pa.Array,
    counts: Array,
    survey: Survey,
    origin: Origin,
    options: Options,
    notes: list[str],
) -> tuple[Coded, _Caseless | None]:
    """The class of each label, which stands `counts` times in the data."""
    label = encode(pa.chunked_array([mapped(labels, options.map)]), f"{origin.name}: the label")
    free = not options.exact_labels and options.classes is None
    require_classes(label.values, counts.sum(), origin, free and options.tidy)
    if survey.all_text and not options.exact_labels:
        label = trimmed(label, "label", notes)
    apart = label
    alike = alike_spellings(label.values) if free else ""
    problem = f"{origin.name}: these labels differ only by case, spaces or spelling, and"
    if_merged = f"{problem} count as one: {alike}. --exact-labels keeps them apart"
    if alike and options.tidy:
        apart, label = _merged(label, counts, cased), _merged(label, counts, folded)
        if len(apart.values) == len(label.values):
            warn(if_merged)
    elif alike:
        warn(f"{problem} are kept apart: {alike}")
    if free and options.tidy:
        sizes = np.bincount(label.codes + 1, counts, len(label.values) + 1)[1:]
        warn_of_strays(label.values, sizes, origin)
    if len(apart.values) == len(label.values):
        return _ordered(label, survey, origin, options), None
    if_apart = (
        f"{origin.name}: these labels differ only by case, and are kept apart because workers agree"
        f" on it: {alike_spellings(apart.values)}. --map merges them; --exact-labels confirms them"
    )
    apart, label = (_ordered(own, survey, origin, options) for own in (apart, label))
    code = positions(apart.values, label.values, loosely=True).copy()
    code[apart.codes[label.codes != BLANK]] = label.codes[label.codes != BLANK]
    return apart, _Caseless(label.values, code, if_merged, if_apart)


def _ordered(label: Coded, survey: Survey, origin: Origin, options: Options) -> Coded:
    """Among all the classes that the files or the user name."""
    if survey.classes:
        known = mapped(pa.array(survey.classes, pa.large_string()), options.map)
        every = pa.concat_arrays([as_text(label.values), known.filter(pc.not_equal(known, ""))])
        label = Coded(label.codes, every.unique())
    if options.classes is None:  # sorted, so that row order cannot settle a tie
        return select(label, pc.sort_indices(label.values).to_numpy())
    given = as_column(options.classes, "classes")
    declared = encode(given, "classes").values
    if len(declared) != len(given):
        raise InputError("classes must be distinct and not blank")
    new_code = positions(label.values, declared)
    if (new_code == BLANK).any():
        strays = listed(label.values.filter(new_code == BLANK).to_pylist())
        raise origin.error(f"labels that are not among the given classes: {strays}")
    return Coded(recode(label.codes, new_code), declared)


def _merged(label: Coded, counts: Array, key: Callable[[pa.Array], pa.Array]) -> Coded:
    """Each group of spellings as its commonest. Where 1 and 1.0 both occur, every N.0 becomes N."""
    bare = without_point_zero(label.values)
    if len(pc.unique(bare)) < len(bare):
        label = label.renamed(bare)
    group = dictionary(pa.chunked_array([key(label.values)])).codes
    sizes = np.bincount(label.codes + 1, counts, len(group) + 1)[1:]
    rank = np.argsort(pc.sort_indices(label.values).to_numpy())
    order = np.lexsort((-rank, -sizes, group))
    commonest = order[np.unique(group[order], return_index=True)[1]]
    return Coded(recode(label.codes, group), label.values.take(commonest))


def _has_no(votes: pa.Array) -> bool:
    return not pa.types.is_boolean(votes.type) and bool((numbers_in(votes) < 0).any())


def _votes(block: Block, label: Codes) -> Array:
    """(n_rows,) int8, from the vote column."""
    codes, values = block.fields["vote"].items
    numbers = numbers_in(values.cast(pa.int8()) if pa.types.is_boolean(values.type) else values)
    if (bad := ~np.isin(numbers, (-1, 0, 1))).any():
        raise block.error("vote", bad, "the vote is {}, not 1, 0 or -1")
    if (blank := (codes == BLANK) & (label != BLANK)).any():
        raise block.origin.error("the vote is blank, not 1, 0 or -1", blank.argmax())
    return np.append(numbers, 0).astype(np.int8).take(codes)

"""What the first rows of some tables show: each column's values, and how the columns relate."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache, lru_cache
from itertools import combinations
from typing import NamedTuple

import numpy as np

from .._base.errors import InputError
from .._base.lazy import pa, pc
from .._base.strings import as_text
from .._base.types import Array, Floats
from .._data.account import Origin
from .._data.blocks import joined_column
from .._data.cells import GAP_MARKERS, NO, YES, as_cell, lists_in, numbers_in, splitter
from .._data.columns import BLANK, dictionary, folded, is_list, recode, select
from .._data.names import plain_name
from .._data.rows import Options
from .._data.spelling import mapped
from .._files.table import Table

SAMPLE_ROWS, _SAMPLE_CELLS = 20_000, 2_000_000
_MOST_LABELS = 2000  # distinct cells that make a vocabulary
_MOST_SPELLINGS = 200  # distinct cells, up to which those that differ by case are one
_FIRST_ROWS, _FIRST_VALUES = 2000, 20  # whose values show the form of a column's cells
_PROSE_BYTES = 20
_ERRORS, _LEAST_KAPPA = 3.0, 0.1  # above chance, from which answers depend on their task
_NUMBER = "\0"  # stands for every number in the vocabulary of measurements


class Cells(NamedTuple):
    """A column. A list is one value, and a blank or a marker such as NA is BLANK."""

    codes: Array
    values: pa.Array
    counts: Array
    numbers: Floats | None  # of the values, if all are numbers


class Agreement(NamedTuple):
    """How much more alike two answers in one group are than any two."""

    kappa: float = 0  # or the correlation of ranks, if that is higher
    z: float = 0  # in standard errors
    n_pairs: float = 0

    @property
    def is_clear(self) -> bool:
        return self.z > _ERRORS and self.kappa > _LEAST_KAPPA

    @property
    def is_absent(self) -> bool:
        """Whether there are pairs enough to have shown a fair agreement, and none shows."""
        return self.z < _ERRORS - 1 and self.n_pairs * (3 * _LEAST_KAPPA) ** 2 > _ERRORS**2


def agreement(group: Array, code: Array, number: Floats | None = None) -> Agreement:
    """`code` is each answer's class, and `number` its value if the classes are numbers."""
    others = np.bincount(group)[group] - 1 if len(group) else np.zeros(0)
    if not (n_pairs := others.sum() / 2):
        return Agreement()
    share = np.bincount(code) / len(code)
    chance = share @ share
    same = np.unique(group * np.int64(len(share)) + code, return_counts=True)[1]
    # Over pairs, the sum of [a = b] - share[a] - share[b] + chance, whose terms are uncorrelated.
    excess = same @ (same - 1) / 2 - others @ share[code] + n_pairs * chance
    error = np.sqrt(n_pairs * max(chance - 2 * (share**3).sum() + chance**2, 1e-12))
    found = Agreement(excess / (n_pairs * max(1 - chance, 1e-12)), excess / error, n_pairs)
    if number is None or len(share) < 3:
        return found
    ordered = np.sort(number)
    rank = np.searchsorted(ordered, number) + np.searchsorted(ordered, number, "right")
    z = (rank - rank.mean()) / (rank.std() + 1e-9)
    products = ((np.bincount(group, z) ** 2).sum() - z @ z) / 2
    return max(found, Agreement(products / n_pairs, products / np.sqrt(n_pairs), n_pairs))


class Grid(NamedTuple):
    """Several columns in one vocabulary."""

    codes: Array  # (n_rows, n_columns), or BLANK
    numbers: Floats | None  # of the codes, if all are numbers

    def agreement(self, group: Array) -> Agreement:
        """`group` is broadcast over the cells."""
        filled = self.codes != BLANK
        code = self.codes[filled]
        number = None if self.numbers is None else self.numbers[code]
        return agreement(np.broadcast_to(group, filled.shape)[filled], code, number)


class Profile:
    """Columns are given by their places. Each is looked at only when it is asked about."""

    def __init__(self, table: Table, options: Options) -> None:
        self.table, self.names, self.n_rows = table, table.names, table.n_rows
        self.options = options
        gaps = ("", *GAP_MARKERS, *options.missing)
        self._gaps = pa.array([*gaps, *map(str.lower, gaps)], pa.large_string())
        self.cells: Callable[[int], Cells] = cache(self._cells)
        self.first_values: Callable[[int], list[str]] = cache(self._first_values)
        self._grid = lru_cache(4)(self._sorted_grid)
        self.key: Callable[..., Array] = cache(self._key)
        self.vocabulary: Callable[[int], Counter[str]] = cache(self._vocabulary)

    def _cells(self, index: int) -> Cells:
        try:
            column = self.table.column_at(index)
            if self.table.is_nested(index):
                cells = [None if own is None else as_cell(own) for own in column.to_pylist()]
                column = pa.chunked_array([cells], pa.large_string())
            coded = dictionary(column) if column.null_count < len(column) else None
            coded = coded and coded.renamed(pc.utf8_trim_whitespace(as_text(coded.values)))
        except (InputError, pa.ArrowException):  # a column that is not used causes no error
            coded = None
        if coded is None or not len(coded.values):
            return Cells(np.full(self.n_rows, BLANK), pa.array([], pa.string()), np.zeros(0), None)
        if len(coded.values) <= _MOST_SPELLINGS:
            coded = coded.renamed(folded(mapped(coded.values, self.options.map)))
        gaps = pc.is_in(coded.values, self._gaps).to_numpy(False)
        codes, values = select(coded, np.flatnonzero(~gaps))
        is_numeric = len(values) and all(
            re.match(r"[-+.,\d]", own) for own in values[:5].to_pylist()
        )
        numbers = numbers_in(values, "decimal") if is_numeric else None
        numbers = None if numbers is None or not (np.abs(numbers) < 1e100).all() else numbers
        return Cells(codes, values, np.bincount(codes + 1, minlength=len(values) + 1)[1:], numbers)

    # One column.

    def n_values(self, index: int) -> int:
        return len(self.cells(index).values)

    def filled(self, index: int) -> float:
        return self.cells(index).counts.sum() / max(self.n_rows, 1)

    def is_list(self, index: int) -> bool:
        return self.mostly(index, r"^\[") and is_list(self.table.column_at(index))

    def is_tick(self, index: int) -> bool:
        values = self.cells(index).values
        return 0 < len(values) <= len(YES + NO) and {*values.to_pylist()} <= {*YES, *NO}

    def is_measured(self, index: int) -> bool:
        """Whether it holds numbers with decimals."""
        numbers = self.cells(index).numbers
        return numbers is not None and bool((numbers != numbers.round()).any())

    def numbers_rows(self, index: int) -> bool:
        """Whether it holds a different whole number in every row."""
        return self.n_values(index) == self.n_rows > 20 and self.is_count(index)

    def is_count(self, index: int) -> bool:
        numbers = self.cells(index).numbers
        return numbers is not None and not self.is_measured(index) and numbers.min() >= 0

    def is_long(self, index: int) -> bool:
        """Whether its values are as long as sentences or links."""
        values = self.cells(index).values
        return len(values) > 0 and pc.mean(pc.binary_length(values)).as_py() > _PROSE_BYTES

    def is_prose(self, index: int) -> bool:
        """Whether it holds long texts that seldom recur, in whole or in their listed parts."""
        _, values, counts, _ = self.cells(index)
        if not self.is_long(index) or len(values) <= max(0.5 * counts.sum(), 3):
            return False
        words = self.vocabulary(index)
        return 2 * len(words) > words.total()

    def mostly(self, index: int, pattern: str) -> bool:
        """Whether most of the first values match."""
        values = self.first_values(index)
        return 2 * sum(bool(re.search(pattern, value)) for value in values) > len(values)

    def _first_values(self, index: int) -> list[str]:
        try:
            column = self.table.column_at(index)
            filled = column[:_FIRST_ROWS].drop_null()
            filled = filled if len(filled) else column.drop_null()[:_FIRST_ROWS]
            cells = (filled if self.table.is_nested(index) else as_text(filled.unique()))[
                :_FIRST_VALUES
            ]
        except (InputError, pa.ArrowException):
            return []
        return [
            cell
            for own in cells.to_pylist()
            if (cell := as_cell(own).strip()) not in ("", *GAP_MARKERS)
        ]

    def _vocabulary(self, index: int) -> Counter[str]:
        """How often the column has each label, alone or in a list."""
        _, values, counts, _ = self.cells(index)
        cells, words = values[:_MOST_LABELS].to_pylist(), Counter[str]()
        text = "".join(cells)
        has_marks = any(mark in text for mark in ("[", ",", ";", self.options.label_sep))
        rule = splitter(cells, self.options.label_sep) if has_marks else None
        for cell, n in zip(cells, counts.tolist(), strict=False):
            for part in rule[0](cell) if rule else [cell]:
                words[part] += n
        return words

    # Columns together.

    def _key(self, *columns: int) -> Array:
        """A number for each distinct row of these columns."""
        if not columns:
            return np.zeros(self.n_rows, np.int64)
        codes, values, *_ = self.cells(columns[-1])
        pairs = self.key(*columns[:-1]) * (len(values) + 1) + codes
        return pa.array(pairs).dictionary_encode().indices.to_numpy().astype(np.int64)

    def n(self, *columns: int) -> int:
        """The number of distinct rows of these columns."""
        return int(self.key(*columns).max(initial=-1)) + 1

    def sizes(self, *columns: int) -> Array:
        return np.bincount(self.key(*columns))

    def n_repeats(self, *columns: int) -> int:
        return self.n_rows - self.n(*columns)

    def fixes(self, columns: Sequence[int], index: int) -> bool:
        """Whether rows that are equal in the columns are equal in that one too."""
        return self.n(*columns, index) == self.n(*columns)

    def are_twins(self, one: int, other: int) -> bool:
        return self.n(one) == self.n(other) == self.n(one, other)

    def overlap(self, task: Sequence[int], worker: int) -> int:
        """The number of second and later workers on the tasks."""
        return self.n(*task, worker) - self.n(*task)

    def avoids(self, task: Sequence[int], worker: int) -> bool:
        """Whether a worker meets a task twice far less often than chance would have it."""
        one, other, both = (
            (sizes := self.sizes(*own)) @ (sizes - 1) / 2
            for own in (task, [worker], [*task, worker])
        )
        expected = one * other / max(self.n_rows * (self.n_rows - 1) / 2, 1)  # pairs of such rows
        is_key = self.n_repeats(*task, worker) <= 0.1 * self.n_rows
        return bool(is_key and expected > 8 and both <= 0.2 * expected)

    def agreement(self, group: Sequence[int], index: int) -> Agreement:
        """Of whole cells, or for lists of labels the best on the commonest ones."""
        key, (codes, values, _, numbers) = self.key(*group)[:, None], self.cells(index)
        grids = [self.grid([index])]
        if (
            numbers is None
            and len(values) <= _MOST_LABELS
            and pc.match_substring(values, self.options.label_sep).true_count
        ):
            for label, _ in self.vocabulary(index).most_common(3):
                has = np.append(pc.match_substring(values, label).to_numpy(False), BLANK)
                grids.append(Grid(has[codes, None], None))
        return max((grid.agreement(key) for grid in grids), key=lambda own: own.z)

    def agreement_in_rows(self, columns: Sequence[int]) -> Agreement:
        return self.grid(columns).agreement(np.arange(self.n_rows)[:, None])

    def agreement_with(self, index: int, others: Sequence[int]) -> Agreement:
        """Between a column and one of the others' answers in each row."""
        codes, numbers = self.grid([index, *others])
        first = codes[np.arange(self.n_rows), 1 + (codes[:, 1:] != BLANK).argmax(axis=1)]
        pairs = np.column_stack([codes[:, 0], first])
        return Grid(pairs, numbers).agreement(np.arange(self.n_rows)[:, None])

    def follows(self, index: int, others: Sequence[int]) -> float:
        """If a column is the others' majority, mean, median or extreme: how often a good worker
        would have departed from that. Otherwise -1."""
        codes, numbers = self.grid([index, *others])
        codes = codes[(codes[:, 0] != BLANK) & ((codes[:, 1:] != BLANK).sum(axis=1) > 1)]
        codes = codes[: _SAMPLE_CELLS // len(others) ** 2]
        if not len(codes):
            return -1
        own, rest = codes[:, 0], codes[:, 1:]
        filled = rest != BLANK
        if numbers is not None and len(numbers) > 2:
            values, slack = (
                np.where(filled, numbers[rest], np.nan),
                0.051 if self.is_measured(index) else 0.5,
            )
            for rule in (np.nanmean, np.nanmedian, np.nanmin, np.nanmax):
                if (np.abs(numbers[own] - (centre := rule(values, axis=1))) <= slack).all():
                    return (np.abs(values - centre[:, None]) > slack).sum(axis=0).min()
        votes = ((rest[:, :, None] == rest[:, None, :]) & filled[:, None, :]).sum(axis=2)
        top, best = votes.max(axis=1), rest[np.arange(len(rest)), votes.argmax(axis=1)]
        margin = top - np.where(rest == best[:, None], 0, votes).max(axis=1)
        if not (decided := margin > 0).any() or (own != best)[decided].any():
            return -1
        if len(others) == 2 and (own == rest[:, 0]).all() | (own == rest[:, 1]).all():  # a copy
            return float((~decided).sum())
        # Even a perfect worker departs where the majority is wrong, whose odds fall with its margin.
        accuracy = np.clip(top.sum() / filled.sum(), 0.51, 0.99)
        odds = ((1 - accuracy) / accuracy / max(len(np.unique(rest[filled])) - 1, 1)) ** margin[
            decided
        ]
        # Nor is one worker likely to be twice as good as the usual one, and lucky too.
        rates = (((rest != own[:, None]) & filled).sum(axis=0) + 0.5) / (filled.sum(axis=0) + 1)
        return max((odds / (1 + odds)).sum(), np.median(rates) * len(own) / 2)

    def share_items(self, columns: Sequence[int]) -> bool:
        """Whether two cells in a row ever list the same item, or chance would seldom have them do so."""
        lists = (lists_in(self.table.column_at(i)[:200], (",", ";", "|"))[0] for i in columns)
        rows = [
            [{str(item).strip() for item in own or ()} - {""} for own in row]
            for row in zip(*(own.to_pylist() for own in lists), strict=True)
        ]
        n_uses = np.array([*Counter(item for row in rows for own in row for item in own).values()])
        pairs = [pair for row in rows for pair in combinations(filter(None, row), 2)]
        chance = (n_uses @ n_uses) / max(n_uses.sum(), 1) ** 2
        expected = chance * sum(len(one) * len(other) for one, other in pairs)
        return expected < 5 or any(one & other for one, other in pairs)

    def grid(self, columns: Sequence[int]) -> Grid:
        in_order = sorted(columns)
        codes, numbers = self._grid(*in_order)
        return Grid(codes[:, np.searchsorted(in_order, columns)], numbers)

    def _sorted_grid(self, *columns: int) -> Grid:
        cells = list(map(self.cells, columns))
        if len(cells) == 1:
            return Grid(cells[0].codes[:, None], cells[0].numbers)
        code, values = dictionary(joined_column([as_text(own.values) for own in cells]))
        new = np.split(code, np.cumsum([len(own.values) for own in cells])[:-1])
        codes = [recode(own.codes, to) for own, to in zip(cells, new, strict=True)]
        is_numeric = all(own.numbers is not None or not len(own.values) for own in cells)
        return Grid(np.column_stack(codes), numbers_in(values, "decimal") if is_numeric else None)

    def sharing_groups(self, columns: Sequence[int]) -> list[list[int]]:
        """Groups of columns that use the same labels, the largest first.

        A third of a member's cells hold a label that another has too. Measurements all count as one.
        """
        columns = [i for i in columns if self.n_values(i)]
        found = {i: self.vocabulary(i) for i in columns if not self.is_prose(i)}
        numeric = [i for i in found if self.cells(i).numbers is not None]
        if (
            self.options.kind == "number"
            or 2 * sum(map(self.is_measured, numeric)) > len(numeric) > 1
        ):
            found |= {i: Counter([_NUMBER]) for i in numeric}
        n_users = Counter(label for labels in found.values() for label in labels)
        groups: list[tuple[list[int], Counter[str]]] = []
        for i, labels in found.items():
            if 3 * sum(n for label, n in labels.items() if n_users[label] > 1) >= labels.total():
                met = [own for own in groups if _meet(own[1], labels)]
                groups = [own for own in groups if all(own is not other for other in met)]
                members = [*(j for own, _ in met for j in own), i]
                groups.append((members, sum((own for _, own in met), labels)))
        groups = sorted((own for own in groups if len(own[0]) > 1), key=lambda own: -len(own[0]))
        if not groups:
            return []

        def belongs(i: int) -> bool:
            """A few long labels can look like prose, and a column of empty lists has none."""
            labels = found.get(i) or self.vocabulary(i)
            return (
                3 * sum(n for label, n in labels.items() if label in groups[0][1])
                >= 2 * labels.total()
            )

        main = [i for i in columns if i in groups[0][0] or belongs(i)]
        others = (sorted({*own} - {*main}) for own, _ in groups[1:])
        return [sorted(main), *(own for own in others if len(own) > 1)]


def _meet(one: Counter[str], other: Counter[str]) -> bool:
    """Whether a tenth of either's cells hold labels that the other has."""
    common = one.keys() & other.keys()
    shares = [sum(own[label] for label in common) / max(own.total(), 1) for own in (one, other)]
    # A worker may use one label of many, but a text is no worker for holding one.
    is_text = any(sum(map(len, own)) > _PROSE_BYTES * len(own) for own in (one, other))
    return (min if is_text else max)(shares) >= 0.1


def first_rows(tables: Sequence[Table]) -> Table:
    """The first rows of some tables, one below the other. A column that a table lacks is blank."""
    width = max(len(table.names) for table in tables)
    n_rows = max(min(SAMPLE_ROWS, _SAMPLE_CELLS // max(width, 1)) // len(tables), 200)
    heads = [table.head(n_rows) for table in tables]
    if len(heads) == 1:
        return heads[0]
    places = [{key: i for i, key in enumerate(column_keys(table))} for table in heads]
    names: dict[tuple[str, int], str] = {}
    for table, own in zip(heads, places, strict=True):
        names |= {key: table.names[i] for key, i in own.items() if key not in names}
    keys = list(names)

    @cache
    def column_at(i: int) -> pa.ChunkedArray:
        parts = [
            table.column_at(own[keys[i]]).combine_chunks()
            if keys[i] in own
            else pa.nulls(table.n_rows)
            for table, own in zip(heads, places, strict=True)
        ]
        return joined_column(parts)

    total = sum(table.n_rows for table in heads)
    origin = Origin(heads[0].origin.name, "row {} of the files' first rows", 1)
    return replace(
        heads[0], origin=origin, names=list(names.values()), column_at=column_at, n_rows=total
    )


def column_keys(table: Table) -> list[tuple[str, int]]:
    """What each column has in common with the same one in another file."""
    n_before, keys = Counter[str](), []
    for name in map(plain_name, table.names):
        keys.append((name, n_before[name]))
        n_before[name] += 1
    return keys

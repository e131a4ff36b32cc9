"""What a ranking method gives."""

from __future__ import annotations

import os
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, NamedTuple

import numpy as np

from .._base.errors import InputError, shown, unknown, warn
from .._base.lazy import cached_property, pa, pc, special
from .._base.notebook import as_pandas, as_polars, displayed, table_html
from .._base.types import Array, Floats
from .._data.account import Source
from .._data.columns import BLANK, as_column, positions
from .._data.findings import Plot, named_plot
from .._data.questions import ByQuestion, stacked
from .._files.write import check_outputs, write_outputs
from .._kinds.comparisons import uncertainty
from .._kinds.comparisons.models import Comparisons
from .._kinds.comparisons.uncertainty import Spread
from .report.ranking import MOST_PAIRED, About, Board, page, ranking_plots

TableName = Literal["items", "workers", "intervals", "judges", "differences"]

_ELO_MEAN, _ELO_UNIT = 1000, 400 / np.log(10)


class Compared(NamedTuple):
    comparisons: Comparisons
    longer: (
        Floats | None
    )  # (n_comparisons,) 1 where the left response is, -1 where the right one is


class Evidence(NamedTuple):
    """What intervals are made from, when they are asked for."""

    items: pa.Array
    score: Floats
    spreads: Callable[[], list[Spread]]
    n_prompts: Callable[[], Array]  # (n_items,)
    about: About
    sources: frozenset[Source]  # the files that were read
    compared: Compared | None = None  # or else the scores are means
    bounds: tuple[float, float] = -np.inf, np.inf  # of a score


@dataclass(frozen=True)
class Ranking:
    """Items in order of strength.

    Attributes:
        items: Arrow table of item, score (log strength, with mean 0) and n_comparisons, best first. For
            systems that were scored, it has their mean score and n_prompts.
        workers: Arrow table of worker, n_answers, skill and the method's own figures.
    """

    items: pa.Table
    workers: pa.Table
    _evidence: Evidence = field(repr=False, compare=False)

    def __post_init__(self) -> None:
        displayed(self.items)
        displayed(self.workers)

    @classmethod
    def _of(cls, items: pa.Table, workers: pa.Table, evidence: Evidence) -> Ranking:
        return cls(
            items.sort_by([("score", "descending"), ("item", "ascending")]), workers, evidence
        )

    @cached_property
    def _group(self) -> Array:
        compared = self._evidence.compared
        return (
            uncertainty.groups(compared.comparisons) if compared else np.zeros(len(self.items), int)
        )

    @cached_property
    def _spreads(self) -> list[Spread]:
        return self._evidence.spreads()

    def _require_strengths(self, purpose: str) -> None:
        if self._evidence.compared is None:
            raise InputError(f"{purpose} needs comparisons, and these systems have scores")

    def proba(self, left: Any, right: Any) -> Floats:
        """The probability that each of the `left` items beats its partner in `right`."""
        self._require_strengths("a chance of winning")
        ids, score = self.items["item"].combine_chunks(), self.items["score"].to_numpy()
        scores = []
        for given in (as_column(left, "left"), as_column(right, "right")):
            row = positions(given, ids)
            if (row == BLANK).any():
                raise InputError(f"{shown(given[int(row.argmin())].as_py())} was never compared")
            scores.append(score[row])
        if len(scores[0]) != len(scores[1]):
            raise InputError("left and right differ in length")
        return 0.5 + 0.5 * np.tanh((scores[0] - scores[1]) / 2)

    def intervals(self, *, elo: bool = False) -> pa.Table:
        """Item, score, low, high, n_comparisons, rank, rank_low and rank_high, with 90% intervals.

        If some items are linked by no chain of comparisons, a column `group` tells them apart, and
        intervals and ranks hold within a group. Past 3,000 items the intervals are empty.

        Args:
            elo: give scores with mean 1000, where a lead of 400 means odds of ten to one.
        """
        if elo:
            self._require_strengths("--elo")
        (items, score, *_), group, n = self._evidence, self._group, len(self.items)
        found: dict[str, Any] = {"score": score}
        if n <= uncertainty.MOST_ITEMS:
            found |= uncertainty.score_intervals(self._spreads, score, group)
            found |= {end: found[end].clip(*self._evidence.bounds) for end in ("low", "high")}
        else:
            warn(f"intervals are left empty: the limit is {uncertainty.MOST_ITEMS:,} items")
        for name in found.keys() & {"score", "low", "high"} if elo else ():
            found[name] = _ELO_MEAN + _ELO_UNIT * found[name]
        # Items with equal scores share the better rank.
        key = group.astype(np.int64) * n + np.unique(-score.round(6), return_inverse=True)[1]
        found["rank"] = 1 + np.searchsorted(np.sort(key), key)
        found["rank"] -= np.searchsorted(np.sort(group), group)
        order = pc.index_in(self.items["item"], items).to_numpy()
        columns = {name: values[order] for name, values in found.items()}
        table = {
            "item": self.items["item"],
            **{
                name: columns.get(name, pa.nulls(n, "float64")) for name in ("score", "low", "high")
            },
            self.items.column_names[2]: self.items[2],
            **{k: columns.get(k, pa.nulls(n, "int64")) for k in ("rank", "rank_low", "rank_high")},
        }
        return displayed(pa.table(table | ({"group": group[order] + 1} if group.any() else {})))

    def differences(self, *, elo: bool = False) -> pa.Table:
        """A row per pair, the better first: item, other, difference, low, high, p_value, apart, more_prompts.

        The interval is at 90%, for new prompts like these. `apart` allows for the number of pairs.
        For an open pair, `more_prompts` would settle it if the difference is as large as it seems. Where
        people rated some prompts, it counts theirs. Comparisons add win_rate,
        win_rate_low and win_rate_high.
        """
        (items, score, _, n_prompts, *_), group = self._evidence, self._group
        if len(items) > uncertainty.MOST_ITEMS:
            raise InputError(f"differences take at most {uncertainty.MOST_ITEMS:,} items")
        order = pc.index_in(self.items["item"], items).to_numpy()
        item, other = (
            order[own] for own in np.nonzero(np.triu(group[order, None] == group[order], 1))
        )
        found = uncertainty.differences(self._spreads, score, item, other, n_prompts())
        if elo:
            self._require_strengths("--elo")
        for name, end in (
            {"difference": "", "low": "_low", "high": "_high"}.items()
            if self._evidence.compared
            else ()
        ):
            found[f"win_rate{end}"] = special.expit(found[name])
            found[name] = found[name] * (_ELO_UNIT if elo else 1)
        return displayed(pa.table({"item": items.take(item), "other": items.take(other), **found}))

    def judges(self) -> pa.Table:
        """`workers`, with left_preference and its 90% interval, left_low and left_high.

        It is the chance that the worker picks the left of two equal items, so 0.5 is fair. It is empty
        if the winner always stands on the left, as with the columns chosen and rejected. Where the responses
        are given, longer_preference, longer_low and longer_high are the same for the longer one.
        """
        if self._evidence.compared is None:
            return self.workers
        (comparisons, longer), table = self._evidence.compared, self.workers
        found = {"left": np.full((3, len(table)), np.nan)}
        if not (comparisons.left_won == 1).all():
            found["left"] = uncertainty.side_preferences(comparisons)
        if longer is not None and (np.abs(longer) > 0).any():
            found["longer"] = uncertainty.length_preferences(comparisons, longer)
        for name, figures in found.items():
            for end, values in zip(("preference", "low", "high"), figures, strict=True):
                table = table.append_column(
                    f"{name}_{end}", pa.array(values, mask=np.isnan(values))
                )
        return displayed(table)

    def to_arrow(self, table: TableName = "items") -> pa.Table:
        """`items`, `workers`, or the table of `intervals`, `judges` or `differences`."""
        if table not in (names := ("items", "workers", "intervals", "judges", "differences")):
            raise unknown("table", table, names)
        found = getattr(self, table)
        return displayed(found() if callable(found) else found)

    def to_pandas(self, table: TableName = "items") -> Any:
        """`to_arrow` as a pandas frame."""
        return as_pandas(self.to_arrow(table))

    def to_polars(self, table: TableName = "items") -> Any:
        """`to_arrow` as a Polars frame."""
        return as_polars(self.to_arrow(table))

    def plot(self, name: str = "scores", *, elo: bool = False) -> Plot:
        """One of the report's plots: "scores", or the judges' "preference" for a side."""
        return named_plot(ranking_plots(self.intervals(elo=elo), self.judges(), elo), name)

    def report(
        self, path: str | os.PathLike[str], *, title: str | None = None, elo: bool = False
    ) -> None:
        """Write one HTML page that opens offline, with the items' intervals and the judges."""
        check_outputs([Path(path)], self._evidence.sources)
        write_outputs([(Path(path), page({"": self._board(elo)}, title))])

    def _board(self, elo: bool) -> Board:
        pairs = self.differences(elo=elo) if len(self.items) <= MOST_PAIRED else None
        return Board(self._evidence.about, self.intervals(elo=elo), self.judges(), pairs, elo)

    def _repr_html_(self) -> str:
        about = self._evidence.about
        summary = f"{about.counts}\nmethod: {about.method}\n{about.verdict}"
        return table_html(self.items, "The items, best first", summary)


class Rankings(ByQuestion[Ranking]):
    """A `Ranking` for each criterion, by name. Its tables have them all, with the column `question`."""

    def to_arrow(self, table: TableName = "items") -> pa.Table:
        """As `Ranking.to_arrow`."""
        return displayed(stacked({name: own.to_arrow(table) for name, own in self.items()}))

    def to_pandas(self, table: TableName = "items") -> Any:
        """`to_arrow` as a pandas frame."""
        return as_pandas(self.to_arrow(table))

    def intervals(self) -> pa.Table:
        """As `Ranking.intervals`."""
        return self.to_arrow("intervals")

    def differences(self) -> pa.Table:
        """As `Ranking.differences`."""
        return self.to_arrow("differences")

    def report(self, path: str | os.PathLike[str], *, title: str | None = None) -> None:
        """As `Ranking.report`."""
        check_outputs(
            [Path(path)], frozenset().union(*(own._evidence.sources for own in self.values()))
        )
        write_outputs(
            [(Path(path), page({name: own._board(False) for name, own in self.items()}, title))]
        )

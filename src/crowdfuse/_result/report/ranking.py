"""The report on a ranking. `ranking.html` lays it out, and escapes every value."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, NamedTuple

from ..._base.discreet import shared_folder, shown_text
from ..._base.errors import shown
from ..._base.lazy import pa
from ..._data.findings import Plot
from ..._files.write import Content
from ..._version import __version__
from . import plots
from .page import template

_MOST_ROWS, _MOST_DRAWN = 1000, 18
MOST_PAIRED = 300  # items, whose pairs the report and the summary speak of
JUDGES_ALONE = (
    "this is the judges' verdict; --trusted or --gold on some prompts would estimate the people's"
)


class About(NamedTuple):
    source: str
    counts: str
    method: str
    verdict: str = JUDGES_ALONE  # whose it is


class Board(NamedTuple):
    """The tables of `Ranking.intervals`, `judges` and `differences`."""

    about: About
    items: pa.Table
    judges: pa.Table
    pairs: pa.Table | None
    elo: bool

    def decision(self) -> list[str]:
        """How many pairs are settled, and what the best item's first open one needs."""
        if self.pairs is None or not len(self.pairs):
            return []
        n_apart, top = self.pairs["apart"].to_pylist().count(True), self.pairs[:1].to_pylist()[0]
        first, second = shown(top["item"]), shown(top["other"])
        lead = "by {difference:.3g} ({low:.3g} to {high:.3g})".format_map(top)
        lines = [
            f"pairs that stay apart, allowing for their number: {n_apart:,} of {len(self.pairs):,}"
        ] * (len(self.pairs) > 1)
        if top["apart"]:
            return [*lines, f"{first} is ahead of {second} {lead}"]
        unit = "prompts" if self.about.verdict == JUDGES_ALONE else "prompts rated by people"
        more = (
            f"about {top['more_prompts']:,} more {unit} would settle it"
            if top["more_prompts"]
            else "they seem equal"
        )
        return [*lines, f"{first} leads {second} {lead}, but that is open: {more}"]


def ranking_plots(items: pa.Table, judges: pa.Table, elo: bool) -> list[Plot]:
    """The plots of the tables from `Ranking.intervals` and `Ranking.judges`."""
    judges = judges.sort_by([("n_answers", "descending")])
    scores = _drawn(items, ("item", "score", "low", "high"), "Elo score" if elo else "Score")
    made = [Plot("Scores", "The best items, with 90% intervals.", scores)]
    if "left_preference" in judges.column_names and not judges["left_preference"].null_count:
        columns = "worker", "left_preference", "left_low", "left_high"
        caption = "The busiest judges' chance of picking the left of two equal items. 0.5 is fair."
        made.append(
            Plot("Preference for a side", caption, _drawn(judges, columns, "Picks the left"))
        )
    return made


def page(boards: Mapping[str, Board], title: str | None) -> Content:
    """`boards` are by question. The only one has no name."""
    first = next(iter(boards.values()))
    text = template("ranking.html", first.judges["worker"]).render(
        source=first.about.source,
        title=title,
        boards=[{"question": name, **_shown(own)} for name, own in boards.items()],
        version=__version__,
    )
    return lambda stream: stream.write(text.encode(errors="replace"))


def _shown(board: Board) -> dict[str, Any]:
    about, items, judges, pairs, elo = board
    judges = judges.sort_by([("n_answers", "descending")])
    return about._asdict() | {
        "n_items": len(items),
        "n_judges": len(judges),
        "n_pairs": 0 if pairs is None else len(pairs),
        "rows": items[:_MOST_ROWS].to_pylist(),
        "judges": judges[:_MOST_ROWS].to_pylist(),
        "pairs": [] if pairs is None else pairs[:_MOST_ROWS].to_pylist(),
        "decision": board.decision(),
        "scored": "n_prompts" in items.column_names,
        "n_groups": len(items["group"].unique()) if "group" in items.column_names else 1,
        "n_leaders": items["rank_low"].to_pylist().count(1),
        "digits": 0 if elo else 2,
        "plots": ranking_plots(items, judges, elo),
    }


def _drawn(table: pa.Table, columns: tuple[str, ...], title: str) -> str:
    names, value, low, high = (table[name][:_MOST_DRAWN] for name in columns)
    folder = shared_folder(names.to_pylist()) if columns[0] == "worker" else ""
    labels = [shown_text(name, 60, folder) for name in names.to_pylist()]
    return plots.intervals(labels, value.to_numpy(), low.to_numpy(), high.to_numpy(), title)

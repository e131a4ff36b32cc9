"""Small SVG drawings: elements, scales and a frame with axes. All text is escaped here."""

from __future__ import annotations

import base64
import math
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from html import escape
from typing import NamedTuple

from ..._base.discreet import unsigned

WIDTH, HEIGHT, FONT = 360, 238, 10
GREY, _LINE = "#59636e", "#c5ccd3"
_SLANT = math.radians(35)

Ticks = Sequence[tuple[float, str]]


def element(tag: str, content: str = "", **attributes: float | str) -> str:
    """`font_size=9` gives font-size="9". The content is text, never markup."""
    pairs = ""
    for name, value in attributes.items():
        written = _plain(value) if isinstance(value, str) else f"{value:.5g}"
        pairs += f' {name.replace("_", "-")}="{written}"'
    return f"<{tag}{pairs}>{_plain(content)}</{tag}>" if content else f"<{tag}{pairs}/>"


def text(x: float, y: float, words: str, anchor: str = "middle", **style: float | str) -> str:
    """Text whose middle is at the height y."""
    return element("text", words, x=x, y=y, dy=".35em", text_anchor=anchor, **style)


def rect(x0: float, y0: float, x1: float, y1: float, **style: float | str) -> str:
    """A box between any two opposite corners."""
    size = {"width": abs(x1 - x0), "height": abs(y1 - y0)}
    return element("rect", "", x=min(x0, x1), y=min(y0, y1), **size, **style)


def line(x0: float, y0: float, x1: float, y1: float, stroke: str = _LINE, **style: float) -> str:
    return element("line", "", x1=x0, y1=y0, x2=x1, y2=y1, stroke=stroke, **style)


def dot(x: float, y: float, radius: float, colour: str) -> str:
    return element("circle", cx=x, cy=y, r=radius, fill=colour, opacity=0.75)


def cross(x: float, y: float, radius: float, colour: str) -> str:
    r = 0.8 * radius
    path = (
        f"M{x - r:.1f} {y - r:.1f}l{2 * r:.1f} {2 * r:.1f}m{-2 * r:.1f} 0l{2 * r:.1f} {-2 * r:.1f}"
    )
    return element("path", d=path, stroke=colour, stroke_width=r, opacity=0.75)


def address(parts: Iterable[str]) -> str:
    """The drawing as a data address. Inside `img`, nothing in one can run."""
    drawing = (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}pt" height="{HEIGHT}pt"'
        f' viewBox="0 0 {WIDTH} {HEIGHT}" font-size="{FONT}" fill="{GREY}"'
        f' font-family="system-ui, Segoe UI, Helvetica, Arial, sans-serif">{"".join(parts)}</svg>'
    )
    return f"data:image/svg+xml;base64,{base64.b64encode(drawing.encode()).decode()}"


def text_width(words: str) -> float:
    """A generous guess, since the browser chooses the font."""
    return FONT * sum(
        1.05
        if c in "mwMW%@…" or unicodedata.east_asian_width(c) in "WF"
        else 0.78
        if c.isupper()
        else 0.64
        for c in words
    )


def round_ticks(low: float, high: float, least_step: float = 0) -> list[float]:
    """At most seven round numbers from `low` to `high`."""
    rough = max((high - low) / 6, least_step) or 1
    unit = 10.0 ** math.floor(math.log10(rough))
    step = next(unit * m for m in (1, 2, 5, 10) if unit * m >= rough * (1 - 1e-9))
    first, last = math.ceil(low / step - 1e-9), math.floor(high / step + 1e-9)
    return [i * step for i in range(first, last + 1)]


class Axis(NamedTuple):
    """`start` is at the left, or the bottom."""

    start: float
    end: float
    ticks: Ticks
    title: str = ""

    def share(self, value: float) -> float:
        return (value - self.start) / (self.end - self.start)


@dataclass
class Frame:
    """Two axes, with margins that fit their words. `x` and `y` turn values into places."""

    across: Axis
    up: Axis
    legend: Sequence[tuple[str, str]] = ()  # a mark drawn around (0, 0), and its name
    lines: bool = True

    def __post_init__(self) -> None:
        names = [name for _, name in self.across.ticks]
        longest = max(map(text_width, names), default=0)
        widest = max((text_width(name) for _, name in self.up.ticks), default=0)
        self._left, self._right = widest + (26 if self.up.title else 10), WIDTH - 14
        self._slanted = (longest + 2) * len(names) > self._right - self._left
        self._top = 26 if self.legend else 6
        self._bottom = HEIGHT - 34 - self._slanted * longest * math.sin(_SLANT)

    def x(self, value: float) -> float:
        return self._left + self.across.share(value) * (self._right - self._left)

    def y(self, value: float) -> float:
        return self._bottom + self.up.share(value) * (self._top - self._bottom)

    def around(self, marks: Iterable[str]) -> str:
        """The address of the marks with the axes and the legend."""
        left, right, top, bottom = self._left, self._right, self._top, self._bottom
        parts = list(marks)
        if self.lines:
            parts += [line(left, top, left, bottom), line(left, bottom, right, bottom)]
        for value, name in self.across.ticks:
            x, y = self.x(value), bottom + (7 if self._slanted else 12)
            turn = f"rotate({-math.degrees(_SLANT):.0f} {x:.1f} {y:.1f})"
            parts.append(
                text(x, y, name, "end", transform=turn) if self._slanted else text(x, y, name)
            )
            parts += [line(x, bottom, x, bottom + 3.5, GREY, stroke_width=0.8)] * self.lines
        for value, name in self.up.ticks:
            y = self.y(value)
            parts.append(text(left - 6, y, name, "end"))
            parts += [line(left - 3.5, y, left, y, GREY, stroke_width=0.8)] * self.lines
        parts.append(text((left + right) / 2, HEIGHT - 8, self.across.title))
        parts.append(text(-(top + bottom) / 2, 8, self.up.title, transform="rotate(-90)"))
        for mark, name in self.legend:
            parts.append(f'<g transform="translate({left + 10:.1f} 11)">{mark}</g>')
            parts.append(text(left + 22, 11, name, "start"))
            left += 34 + text_width(name)
        return address(parts)


def _plain(words: str) -> str:
    """Escaped, and without the control characters that XML forbids."""
    return escape("".join(c if c.isprintable() else " " for c in unsigned(words)))

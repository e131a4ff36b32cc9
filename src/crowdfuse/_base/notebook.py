"""Tables as a notebook shows them, and as data frames."""

from __future__ import annotations

import sys
from typing import Any
from weakref import WeakValueDictionary

from .errors import needing, printable
from .lazy import pa

_MOST_ROWS, _MOST_COLUMNS = 20, 40
_OURS: WeakValueDictionary[int, Any] = WeakValueDictionary()  # tables, by id


def displayed(table: pa.Table) -> pa.Table:
    """The same table, which a running notebook now shows in rows.

    An Arrow table takes no methods, so IPython gets a formatter, which passes over other tables.
    """
    if shell := getattr(sys.modules.get("IPython"), "get_ipython", lambda: None)():
        _OURS[id(table)] = table
        formatter = shell.display_formatter.formatters.get("text/html")
        if formatter is not None and pa.Table not in formatter:
            formatter.for_type(pa.Table, _formatted)
    return table


def _formatted(table: pa.Table) -> str | None:
    return table_html(table) if id(table) in _OURS else None


def table_html(table: pa.Table, caption: str = "", summary: str = "") -> str:
    """The first rows and columns, below an optional summary. The classes keep MathJax off `$`."""
    from html import escape

    columns = [column[:_MOST_ROWS].to_pylist() for column in table.columns[:_MOST_COLUMNS]]
    head = "".join(f"<th>{_cell(name)}</th>" for name in table.column_names[:_MOST_COLUMNS])
    body = "".join(f"<tr>{''.join(map(_td, row))}</tr>" for row in zip(*columns, strict=True))
    parts = [f"<pre style='white-space: pre-wrap'>{escape(summary)}</pre>"] if summary else []
    if caption:
        parts.append(f"<p><strong>{escape(caption)}</strong></p>")
    parts.append(f"<table><thead><tr>{head}</tr></thead><tbody>{body}</tbody></table>")
    if len(table) > _MOST_ROWS or table.num_columns > _MOST_COLUMNS:
        parts.append(f"<p>The start of {len(table):,} rows and {table.num_columns:,} columns.</p>")
    return f"<div class='tex2jax_ignore mathjax_ignore'>{''.join(parts)}</div>"


def _td(value: Any) -> str:
    """A wide table would squeeze a sentence to one word a line."""
    is_long = isinstance(value, str) and len(value) > 24
    return ("<td style='min-width: 18em'>" if is_long else "<td>") + f"{_cell(value)}</td>"


def _cell(value: Any) -> str:
    if isinstance(value, float):
        return f"{value:.3f}" if abs(value) >= 0.001 or not value else f"{value:.2g}"
    from html import escape

    return escape(printable(value))


def as_pandas(table: pa.Table) -> Any:
    with needing("pandas"):
        import pandas  # noqa: F401
    return table.to_pandas()


def as_polars(table: pa.Table) -> Any:
    with needing("polars"):
        import polars
    return polars.from_arrow(table)

"""Messages, and help pages grouped by job. A command is imported when it is first named."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Mapping
from importlib import import_module
from typing import Any

import click

# The options that several commands share. One that is not named here is its command's own.
_SHARED = {
    "What you already know": "gold trusted group order radius tasks unanswered worker_features model",
    "Which results are safe": "safe target_error",
    "Method and speed": "method settings seed threads memory scheduler",
    "What the answers are": "kind question question_col multi_label label_sep unticked classes",
    "Which column is which": "task_col worker_col label_col worker_cols left_col right_col"
    " answer_cols vote_col proba_cols confidence_col",
    "Cleaning the answers": "missing map repeats exclude_workers exact_labels ignore_gold ignore_text",
    "Opening the file": "format separator header sheet encoding",
    "Writing": "title keep exact",
}
_JOBS = {
    "Get labels": "aggregate rank",
    "Look at the answers": "inspect agreement convert",
    "Run the next batch": "relabel review model",
    "Measure the results": "evaluate estimate judge compare",
    "Other": "simulate info",
}
_MAIN = "Options"
_WIDEST_NAME = 26


def say(text: str, err: bool = True) -> None:
    """By default to standard error, and without the control characters that users' text may hold."""
    click.echo(re.sub(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]", "?", text), err=err)


class Command(click.Command):
    """`-h` shows the options of a first run, and `--help` goes on with the rest.

    Args:
        sections: this command's own headings, with the parameters' names. They come before the
            shared ones, and win over them.
        first: shared options that stand with the command's own, at the top.
        without: shared options that this command has no use for.
    """

    def __init__(
        self,
        *args: Any,
        first: str = "",
        without: str = "",
        sections: Mapping[str, str] | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(*args, **kwargs)
        self.params = [own for own in self.params if own.name not in without.split()]
        self._sections = {_MAIN: first, **(sections or {})}

    def sections(self) -> dict[str, list[click.Option]]:
        left = {own.name: own for own in self.params if isinstance(own, click.Option)}
        found: dict[str, list[click.Option]] = {}
        for title, names in (*self._sections.items(), *_SHARED.items()):
            found.setdefault(title, []).extend(left.pop(n) for n in names.split() if n in left)
        found[_MAIN][:0] = left.values()
        return {title: options for title, options in found.items() if options}

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        ctx.meta["brief"] = "-h" in args and "--help" not in args
        return super().parse_args(ctx, args)

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        sections = self.sections()
        if len(sections) < 3:
            sections = {_MAIN: [option for own in sections.values() for option in own]}
        elif ctx.meta.get("brief"):
            main = sections.pop(_MAIN)
            _write(formatter, _MAIN, (option.get_help_record(ctx) for option in main))
            formatter.write_paragraph()
            formatter.write_text(f"--help adds: {'; '.join(sections).lower()}.")
            return
        for title, options in sections.items():
            _write(formatter, title, (option.get_help_record(ctx) for option in options))


class _Commands(Mapping[str, click.Command]):
    def __getitem__(self, name: str) -> click.Command:
        if name not in list(self):
            raise KeyError(name)
        return import_module(f".{name}", __package__).command

    def __iter__(self) -> Iterator[str]:
        return iter(" ".join(_JOBS.values()).split())

    def __len__(self) -> int:
        return len(list(iter(self)))


class Group(click.Group):
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.commands = _Commands()  # type: ignore[assignment]

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for title, names in _JOBS.items():
            rows = ((f"{n:9}", self.commands[n].get_short_help_str(200)) for n in names.split())
            _write(formatter, title, rows)
        click.Command.format_options(self, ctx, formatter)


def _write(
    formatter: click.HelpFormatter, title: str, rows: Iterable[tuple[str, str] | None]
) -> None:
    if listed := [row for row in rows if row]:
        with formatter.section(title):
            formatter.write_dl(listed, _WIDEST_NAME)

"""What the manual and `--help` show: names, signatures, flags and columns, pinned in `surface.txt`.

Run this file to record additions. It refuses to drop a line. To break one on purpose, delete it by
hand and give the upgrade step in CHANGELOG.md. Defaults may get better, so their values are not pinned.
"""

import ast
import inspect
import pkgutil
import re
from functools import cached_property
from importlib import import_module
from pathlib import Path

import click
import pytest

import crowdfuse as cf
from crowdfuse._cli import cli
from crowdfuse._kinds import COLUMNS
from crowdfuse._read.reader import FORMATS
from tests.helpers import ROOT

PINNED = Path(__file__).with_name("surface.txt")
REFERENCE = re.findall(r"^::: (\S+)", (ROOT / "docs/api.md").read_text("utf-8"), re.M)
PAGES = [ROOT / "README.md", *(ROOT / "docs").glob("*.md")]
WORDS = {word for page in PAGES for word in re.findall(r"\w+", page.read_text("utf-8"))}
NEEDS_TORCH = "crowdfuse.compat.learning"  # its own tests compare its signatures with crowd-kit's


def signature(function):
    parameters = inspect.signature(function).parameters.values()
    bare = [
        p.replace(annotation=p.empty, default=p.empty if p.default is p.empty else ...)
        for p in parameters
        if p.name != "self"
    ]
    return str(inspect.Signature(bare)).replace("Ellipsis", "...")


def python_lines():
    found = (module.name for module in pkgutil.walk_packages(cf.__path__, "crowdfuse."))
    public = [name for name in found if "._" not in name and not name.startswith(NEEDS_TORCH)]
    seen = set()
    for module in map(import_module, ["crowdfuse", *public]):
        for name in sorted(getattr(module, "__all__", ())):
            value, path = getattr(module, name), f"{module.__name__}.{name}"
            if module.__name__ not in REFERENCE and (name not in WORDS or id(value) in seen):
                continue
            if id(value) in seen or not callable(value):
                yield path
                continue
            seen.add(id(value))
            made_for_you = value in (
                cf.Answers,
                cf.Result,
                cf.Ranking,
                cf.SavedModel,
                cf.InputError,
                cf.InputWarning,
            )
            yield path + ("" if made_for_you else signature(value))
            if inspect.isclass(value):
                yield from members(path, value)


def members(path, kind):
    """Those that the reference describes or a page names. One that is inherited stands with its base."""
    fields = {} if hasattr(kind, "fit") else getattr(kind, "__dataclass_fields__", {})
    bases = [base for base in kind.__mro__[1:] if base.__module__.startswith("crowdfuse")]
    shown = [base for base in bases if getattr(cf, base.__name__, None) is base]
    names = {name for base in (kind, *bases) for name in vars(base)} | set(fields)
    for name in sorted(names):
        member = getattr(kind, name, None)
        if name.startswith("_") or any(getattr(base, name, fields) == member for base in shown):
            continue
        is_function = inspect.isfunction(member) or inspect.ismethod(member)
        described = is_function or isinstance(member, property | cached_property)
        if (described and member.__doc__) or ((described or name in fields) and name in WORDS):
            yield f"{path}.{name}{signature(member) if is_function else ''}"


def command_lines():
    for name, command in sorted(cli.commands.items()):
        for option in command.params:
            if isinstance(option, click.Option) and not option.hidden:
                yield f"crowdfuse {name} {' '.join(option.opts + option.secondary_opts)}"
    yield from (
        f"--method {name}" for name in sorted({n for kind in COLUMNS for n in cf.methods(kind)})
    )
    yield from (f"--format {name}" for name in FORMATS)


def table_lines():
    for multi_label in (False, True):
        made = cf.simulate.crowd(30, 6, 2, multi_label=multi_label)
        result = cf.aggregate(made.answers)
        tables = {
            "answers": made.answers.to_arrow(seconds=True),
            **{name: result.to_arrow(name) for name in ("tasks", "workers", "proba")},
            "queue": result.relabel(1),
            "compare": cf.compare(made.answers, ["majority"], truth=made.truth, n_resamples=2),
        }
        kind = "multi-label" if multi_label else "single-label"
        yield from (
            f"{kind} {name}: {', '.join(table.column_names)}" for name, table in tables.items()
        )
        yield f"{kind} evaluate: {', '.join(cf.evaluate(result, made.truth))}"


def surface():
    return [*python_lines(), *command_lines(), *table_lines()]


def parameters(text):
    """(name, how it is passed, default or None) for each parameter of a printed signature."""
    found = ast.parse(f"def f{re.sub(r'<([^<>]*)>', lambda x: repr(x[1]), text)}: ...").body[0].args
    by_place = found.posonlyargs + found.args
    defaults = [None] * (len(by_place) - len(found.defaults)) + found.defaults
    pairs = [*enumerate(zip(by_place, defaults, strict=True))]
    pairs += [("keyword", pair) for pair in zip(found.kwonlyargs, found.kw_defaults, strict=True)]
    own = {(arg.arg, place, default and ast.unparse(default)) for place, (arg, default) in pairs}
    return own | {
        (mark, mark, "") for mark, rest in (("*", found.vararg), ("**", found.kwarg)) if rest
    }


def offers(new, old):
    """Whether what worked with the line `old` works with `new`."""
    if new == old:
        return True
    if old.startswith("crowdfuse "):  # a flag, which may gain spellings
        return f"{new} ".startswith(f"{old} ")
    if ": " in old and "(" not in old:  # columns, which may be added at the end
        return new.startswith(old + ", ")
    (name, _, had), (new_name, _, has) = old.partition("("), new.partition("(")
    if name != new_name or not had or not has:
        return False
    had, has = parameters(f"({had}"), parameters(f"({has}")
    return had <= has and all(default is not None for *_, default in has - had)


@pytest.mark.parametrize(
    ("new", "old", "fits"),
    [
        ("f(a, b=1, *, c=2, d=3)", "f(a, *, c=2)", True),
        ("f(a, b, *, c=2)", "f(a, *, c=2)", False),
        ("f(b=1, a=0)", "f(a=0)", False),
        ("f(*, a=0)", "f(a=0)", False),
        ("f(a)", "f(a=...)", False),
        ("f(a)", "f(a, **more)", False),
        ("tasks: a, b, c", "tasks: a, b", True),
        ("tasks: a, c, b", "tasks: a, b", False),
        ("crowdfuse x --seed --state", "crowdfuse x --seed", True),
        ("crowdfuse x --seeds", "crowdfuse x --seed", False),
    ],
)
def test_only_additions_pass(new, old, fits):
    assert offers(new, old) == fits


def lost(now):
    pinned = PINNED.read_text("utf-8").splitlines()
    return [old for old in pinned if not any(offers(new, old) for new in now)]


@pytest.mark.once
def test_the_public_surface():
    now = surface()
    assert lost(now) == []
    assert now == PINNED.read_text("utf-8").splitlines()


if __name__ == "__main__":
    if broken := lost(now := surface()):
        raise SystemExit("\n".join(["These would stop working:", *broken]))
    PINNED.write_text("\n".join(now) + "\n", "utf-8")

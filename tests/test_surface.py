"""The public names, signatures, flags and columns: all that was released, and only known additions.

`released_surface.txt` only ever grows, at a release. Run this file to record an addition in
`surface.txt`, which cannot excuse a removal.
"""

import ast
import inspect
import pkgutil
import re
from importlib import import_module
from pathlib import Path

import click
import pytest

import crowdfuse as cf
from crowdfuse._cli import cli
from crowdfuse._data.kind import KINDS
from crowdfuse._io.reader import FORMATS

PINNED = Path(__file__).with_name("surface.txt")
RELEASED = Path(__file__).with_name("released_surface.txt")
# Defaults that were wrong, and whose old value can still be named.
NEW_DEFAULTS = {"crowdfuse rank --method = bradley-terry": "crowdfuse rank --method = auto"}
NEEDS_TORCH = "crowdfuse.compat.learning"  # its own tests compare its signatures with crowd-kit's


def signature(function):
    parameters = inspect.signature(function).parameters.values()
    bare = [p.replace(annotation=p.empty) for p in parameters if p.name != "self"]
    return re.sub(" at 0x[0-9a-fA-F]+", "", str(inspect.Signature(bare)))


def python_lines():
    found = (module.name for module in pkgutil.walk_packages(cf.__path__, "crowdfuse."))
    public = [name for name in found if "._" not in name and not name.startswith(NEEDS_TORCH)]
    seen = set()
    for module in map(import_module, ["crowdfuse", *public]):
        for name in sorted(getattr(module, "__all__", ())):
            value, path = getattr(module, name), f"{module.__name__}.{name}"
            if id(value) in seen or not callable(value):
                yield path
                continue
            seen.add(id(value))
            made_for_you = value in (cf.Answers, cf.Result, cf.InputError, cf.InputWarning)
            yield path + ("" if made_for_you else signature(value))
            if inspect.isclass(value):
                yield from members(path, value)


def members(path, kind):
    own = [base for base in kind.__mro__ if base.__module__.startswith("crowdfuse")]
    fields = getattr(kind, "__dataclass_fields__", {})
    for name in sorted({name for base in own for name in vars(base)} | set(fields)):
        if not name.startswith("_") and not (name in fields and hasattr(kind, "fit")):
            member = getattr(kind, name, None)
            is_function = inspect.isfunction(member) or inspect.ismethod(member)
            yield f"{path}.{name}{signature(member) if is_function else ''}"


def command_lines():
    for name, command in sorted(cli.commands.items()):
        for option in command.params:
            if isinstance(option, click.Option):
                default = option.default if isinstance(option.default, str | int | float) else None
                yield (
                    f"crowdfuse {name} {' '.join(option.opts + option.secondary_opts)}"
                    + f" = {default}" * bool(default)
                )
    yield from (
        f"--method {name}" for name in sorted({n for kind in KINDS for n in cf.methods(kind)})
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
        (had, _, default), (has, _, new_default) = old.partition(" = "), new.partition(" = ")
        return default == new_default and f"{has} ".startswith(f"{had} ")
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
        ("f(a=1)", "f(a=0)", False),
        ("f(a)", "f(a, **more)", False),
        ("tasks: a, b, c", "tasks: a, b", True),
        ("tasks: a, c, b", "tasks: a, b", False),
        ("crowdfuse x --seed = 1", "crowdfuse x --seed", False),
        ("crowdfuse x --seed --state", "crowdfuse x --seed", True),
        ("crowdfuse x --seeds", "crowdfuse x --seed", False),
    ],
)
def test_only_additions_pass(new, old, fits):
    assert offers(new, old) == fits


@pytest.mark.once
def test_the_public_surface():
    now = surface()
    lost = [
        old
        for old in RELEASED.read_text("utf-8").splitlines()
        if not any(offers(new, NEW_DEFAULTS.get(old, old)) for new in now)
    ]
    assert lost == []
    assert now == PINNED.read_text("utf-8").splitlines()


if __name__ == "__main__":
    PINNED.write_text("\n".join(surface()) + "\n", "utf-8")

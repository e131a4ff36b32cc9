"""General code asks a `Kind` what to do, imports form no circle, and kinds load on use."""

import ast
import re
import subprocess
import sys
from graphlib import TopologicalSorter
from pathlib import Path

import pytest

import crowdfuse
from crowdfuse._api.catalogue import METHODS, RANKERS, load
from crowdfuse._kinds import COLUMNS, kind_named
from crowdfuse._structured.kind import StructuredKind

PACKAGE = Path(crowdfuse.__file__).parent
# These say what kind of answer they make or read, which is their job.
SPECIFIC = ("_cli/simulate.py", "_kinds", "_read", "compat", "simulate")
MAKERS = {
    "_api/custom.py": ["number"],  # the row numbers of the user's own objects
    "_api/estimators/others.py": ["mask", "boxes", "points", "spans", "ranking", "text"],  # Closest
    "_api/foreign.py": ["text", "mask", "pairs", "mask", "label"],  # crowd-kit's columns
    "_api/rank.py": ["number", "pairs", "number", "pairs"],
    "_data/rows.py": ["number"],  # the scores that `rank` reads
    "_data/matrices.py": ["labels"],  # matrices of ticks
    "_data/traits.py": ["label"],  # DEFAULT_KIND
}
# What tells numbers and rankings from labels.
RECOGNISERS = {"_kinds.numbers", "_kinds.numbers.codec", "_kinds.rankings", "_kinds.rankings.cells"}


def is_a_kind(node):
    """Whether an expression such as `options.kind` or `self._kind.name` stands for a kind."""
    return bool(
        re.search(r"((?i:kinds?)(\.name|_name|_named)?['\"]?|^COLUMNS)$", ast.unparse(node))
    )


def literals(node):
    if isinstance(node, ast.Constant):
        return [node.value] if node.value in COLUMNS else []
    if isinstance(node, ast.Tuple | ast.List | ast.Set | ast.BoolOp | ast.IfExp | ast.MatchValue):
        return [name for child in ast.iter_child_nodes(node) for name in literals(child)]
    return []


def used_as_kinds(node):
    match node:
        case ast.Compare(left, _, rest) if any(map(is_a_kind, [left, *rest])):
            return [left, *rest]
        case ast.Match(subject, cases) if is_a_kind(subject):
            return [case.pattern for case in cases]
        case ast.Subscript(owner, value) | ast.Assign([owner], value) if is_a_kind(owner):
            return [value]
        case ast.Call(function, [value, *_]) if ast.unparse(function) in ("kind_named", "Crowd"):
            return [value]
        case ast.keyword("kind", value):
            return [value]
        case ast.Dict(keys, values):
            return [
                value for key, value in zip(keys, values, strict=True) if key and is_a_kind(key)
            ]
        case ast.arguments(args=names, defaults=values):
            pairs = zip(names[::-1], values[::-1], strict=False)
            return [value for name, value in pairs if name.arg == "kind"]
    return []


def kinds_named(source):
    nodes = ast.walk(ast.parse(source))
    return [name for node in nodes for use in used_as_kinds(node) for name in literals(use)]


@pytest.mark.parametrize(
    "source",
    [
        "options.kind == 'text'",
        "self._kind.name in ('text', 'other')",
        "COLUMNS['text']",
        "kind_named(options.kind or 'text')",
        "read(path, kind='text')",
        "def run(kind='text'): ...",
        "match crowd.kind:\n case 'text': ...",
    ],
)
def test_a_named_kind_is_noticed_but_a_column_is_not(source):
    assert kinds_named(f"{source}\ntable['label']\n'label' in kind.fields") == ["text"]


@pytest.mark.once
def test_no_general_module_names_a_kind():
    found = {}
    for path in PACKAGE.rglob("*.py"):
        name = path.relative_to(PACKAGE).as_posix()
        if not name.startswith(SPECIFIC) and (named := kinds_named(path.read_text("utf-8"))):
            found[name] = named
    assert found == MAKERS


def test_no_page_asks_for_the_name_of_a_kind():
    pages = list(PACKAGE.rglob("*.html"))
    assert pages
    for page in pages:
        assert not re.search(r"\.kind\b|kind\.name", page.read_text("utf-8")), page.name


@pytest.mark.once
def test_imports_form_no_circle():
    """Those inside functions and for type checking count too."""
    graph = pytest.importorskip("grimp").build_graph("crowdfuse", cache_dir=None)
    imports = {module: graph.find_modules_directly_imported_by(module) for module in graph.modules}
    TopologicalSorter(imports).prepare()


@pytest.mark.once
@pytest.mark.parametrize(
    ("call", "has_methods"),
    [
        ("cf.aggregate('a.csv').workers", False),
        ("assert not run(['aggregate', 'a.csv', '-o', 'b.csv', '--report', 'r.html'])", False),
        ("cf.aggregate('a.csv', 'majority', gold={'t': 'x'}).tasks", True),
    ],
)
def test_labels_import_no_other_kind(tmp_path, call, has_methods):
    (tmp_path / "a.csv").write_text("task,worker,label\nt,a,x\nt,b,y\nu,a,x\nu,b,x\n")
    program = (
        f"import sys, crowdfuse as cf; from crowdfuse._cli import run; {call}; print(*sys.modules)"
    )
    done = subprocess.run(
        [sys.executable, "-c", program], cwd=tmp_path, capture_output=True, text=True, check=True
    )
    loaded = {name.removeprefix("crowdfuse.") for name in done.stdout.split()} - RECOGNISERS
    others = r"_kinds\.(?!classes)|_structured|simulate|_api\.(rank|estimators\.others)"
    assert [name for name in loaded if re.match(others, name)] == []
    assert ("_kinds.classes.single.dawid_skene" in loaded) == has_methods


@pytest.mark.once
def test_the_default_command_imports_only_what_is_pinned(tmp_path):
    """Every module costs start-up time. Import a new one on use, or else add it to start_up.txt."""
    photos = Path(__file__).parents[1] / "examples/photos.csv"
    program = (
        "import os, sys; from crowdfuse._cli import main; before = set(sys.modules)\n"
        "os._exit = lambda status: print(status, *set(sys.modules) - before)\n"
        "main()"
    )
    line = [sys.executable, "-c", program, "aggregate", photos, "-o", tmp_path / "labels.csv"]
    status, *loaded = subprocess.run(line, capture_output=True, text=True).stdout.split()
    assert status == "0"
    ours = {name for name in loaded if re.match(r"crowdfuse\.(?!_kernels)", name)}
    assert ours == set(Path(__file__).with_name("start_up.txt").read_text().split())
    libraries = {name.split(".")[0] for name in loaded if name[0] != "_"} - sys.stdlib_module_names
    of_arrow = {"cloudpickle", "cython_runtime", "dateutil", "pytz"}  # if they are installed
    assert libraries - of_arrow == {"crowdfuse", "numpy", "pyarrow"}


def test_the_lists_name_what_they_load():
    assert [load(place).name for place in METHODS.values()] == list(METHODS)
    assert [load(place).name for place in RANKERS.values()] == list(RANKERS)
    assert [kind_named(name).name for name in COLUMNS] == list(COLUMNS)
    structured = [name for name in COLUMNS if isinstance(kind_named(name), StructuredKind)]
    assert list(crowdfuse.Closest._kinds) == structured


def test_every_public_name_is_found_and_no_other():
    assert set(crowdfuse.__all__) <= set(dir(crowdfuse))
    assert all(getattr(crowdfuse, name) for name in crowdfuse.__all__)
    assert not hasattr(crowdfuse, "Leaderboard")

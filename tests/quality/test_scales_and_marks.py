"""Agreement that reviewers ask for, and disagreement drawn on the text or the picture."""

import base64
import io
import re

import numpy as np
import pandas as pd
import pytest
from PIL import Image

import crowdfuse as cf
from tests.helpers import ROOT

pytestmark = [pytest.mark.once, pytest.mark.filterwarnings("ignore::crowdfuse.InputWarning")]

SHROUT_AND_FLEISS = [
    [9, 2, 5, 8],
    [6, 1, 3, 2],
    [8, 4, 6, 8],
    [7, 1, 2, 6],
    [10, 5, 6, 9],
    [6, 2, 4, 7],
]
GWET = [
    "11.1",
    "2232",
    "3333",
    "3333",
    "2222",
    "1234",
    "4444",
    "1121",
    "2222",
    ".555",
    "..11",
    "..3.",
]


def long(rows):
    cells = [
        (i, j, int(own)) for i, row in enumerate(rows) for j, own in enumerate(row) if own != "."
    ]
    return pd.DataFrame(cells, columns=["task", "worker", "label"])


def test_the_intraclass_correlation_is_the_published_one():
    """The intervals are pingouin 0.6's."""
    table = long(SHROUT_AND_FLEISS)
    both = cf.agreement(table, kind="number", level=0.95)
    one = cf.agreement(table.assign(worker=range(24)), kind="number", level=0.95)
    assert (both.icc_form[:8], one.icc_form[:8]) == ("ICC(2,1)", "ICC(1,1)")
    assert (both.icc, one.icc) == pytest.approx((0.289764, 0.165742), abs=1e-6)
    assert (*both.interval("icc"), *one.interval("icc")) == pytest.approx(
        (0.02, 0.76, -0.13, 0.72), abs=0.005
    )


def test_ac2_is_gwets():
    """The figures are irrCAC 0.4's, whose 90% interval for the second is 0.07 to 0.56."""
    assert cf.agreement(long(GWET), order=[1, 2, 3, 4, 5]).ac2 == pytest.approx(0.914, abs=1e-5)
    found = cf.agreement(long(SHROUT_AND_FLEISS), kind="number")
    assert found.ac2 == pytest.approx(0.31511, abs=1e-5)
    assert found.interval("ac2") == pytest.approx(
        (0.07, 0.56), abs=0.2
    )  # Wilson's form, on six tasks


@pytest.mark.parametrize("kind", ["spans", "boxes"])
def test_f1_for_each_pair_with_and_without_classes(kind):
    x = np.array([0, 10, 20, 0, 10, 40, 50])
    place = (
        {"start": x, "end": x + 5}
        if kind == "spans"
        else {"x": x, "y": x, "width": x * 0 + 5, "height": x * 0 + 5}
    )
    table = {"task": [1] * 7, "worker": [*"aaabbbb"], **place, "label": [*"pqppppp"]}
    (row,) = cf.agreement(table, pairs=True, kind=kind).pairs.to_pylist()
    assert (row["f1"], row["f1_unlabelled"]) == pytest.approx((2 / 7, 4 / 7))


def test_spans_are_shown_in_their_text(tmp_path):
    table = {
        "task": [1] * 3,
        "worker": [*"abc"],
        "start": [4, 4, 0],
        "end": [9, 9, 3],
        "label": ["CITY"] * 3,
    }
    result = cf.aggregate(table, kind="spans", tasks={1: "See Paris <now>"})
    assert result.tasks["words"].to_pylist() == ["Paris"]
    result.report(path := tmp_path / "r.html")
    page = path.read_text("utf-8")
    assert 'See <mark class="agrees">Paris</mark><sub>CITY</sub> &lt;now&gt;' in page
    assert '<mark>See</mark><sub>CITY</sub> <mark class="missed">Paris</mark>' in page


@pytest.mark.parametrize("kind", ["boxes", "points", "mask"])
def test_marks_are_drawn_on_their_pictures(kind, cli, tmp_path):
    cli(f"simulate --kind {kind} --n-tasks 12 -o a.csv")
    (tmp_path / "photos/day").mkdir(parents=True)
    noise = np.random.default_rng(0).integers(256, size=(900, 1200, 3), dtype=np.uint8)
    for task in pd.read_csv("a.csv")["task"].unique():
        Image.fromarray(noise).save(f"photos/day/{task}.JPG")
    said = cli("aggregate a.csv -o out.csv --report r.html --images photos").err
    page = (tmp_path / "r.html").read_text("utf-8")
    drawings = [
        base64.b64decode(own).decode()
        for own in re.findall(r'base64,([^"]*)" alt="The workers', page)
    ]
    pictures = [base64.b64decode(re.search(r'jpeg;base64,([^"]*)', own)[1]) for own in drawings]
    assert {Image.open(io.BytesIO(own)).size for own in pictures} == {(800, 600)}
    assert len(page) < 5e6
    assert "no single readable" not in said


def test_the_terminal_and_the_report_count_flags_alike(cli):
    table = cf.read(ROOT / "examples/reviews_mturk.csv").to_arrow().to_pandas()
    pd.concat([table, table[:3].assign(worker=["x", "y", "z"])]).to_csv("a.csv", index=False)
    said = cli("aggregate a.csv -o out.csv --report r.html").err
    with open("r.html", encoding="utf-8") as file:
        n = re.search(r"Flagged workers</dt><dd>(\d+)", file.read())[1]
    assert f"flags on {n} workers" in said
    assert "too little is known to judge 3" in said

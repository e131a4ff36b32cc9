"""Results in a notebook: their display, data frames, plots, and the tour."""

import json
import shutil
import subprocess
import sys
from collections import Counter
from html import escape
from xml.etree import ElementTree

import numpy as np
import pytest

import crowdfuse as cf
from tests.helpers import ROOT, crowd

pytestmark = pytest.mark.once

MARKUP = "<i>$x$ & 'y'</i>"
VOTES = "t1: a=x b=x c=y; t2: a=y b=y c=y; t3: a=x b=x c=z; t4: a=z b=z c=z"
DUELS = {"left": [MARKUP, "y", MARKUP], "right": ["y", "z", "z"], "label": ["left"] * 3}

# Runs cells in IPython, which is not imported by the tests' own process, and prints each one's HTML.
KERNEL = """
import json, sys
from IPython.core.interactiveshell import InteractiveShell
from IPython.utils.capture import capture_output

shell, pages = InteractiveShell.instance(), []
for cell in json.load(sys.stdin):
    with capture_output(display=False):
        ran = shell.run_cell(cell)
    ran.raise_error()
    pages.append(shell.display_formatter.format(ran.result)[0].get("text/html"))
print(json.dumps(pages))
"""


@pytest.fixture
def run_cells(tmp_path, monkeypatch):
    pytest.importorskip("IPython")
    shutil.copytree(ROOT / "examples", tmp_path, dirs_exist_ok=True)
    monkeypatch.setenv("IPYTHONDIR", str(tmp_path / "ipython"))

    def run(cells):
        command = [sys.executable, "-c", KERNEL]
        done = subprocess.run(
            command, input=json.dumps(cells), cwd=tmp_path, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stderr
        return json.loads(done.stdout)

    return run


def test_the_tour_runs_and_stores_no_outputs(run_cells, tmp_path):
    cells = json.loads((ROOT / "examples/tour.ipynb").read_text("utf-8"))["cells"]
    code = [cell for cell in cells if cell["cell_type"] == "code"]
    assert not any(cell["outputs"] for cell in code)
    *shown, _ = run_cells(["".join(cell["source"]) for cell in code])
    assert shown
    assert all("<table" in page or "<img" in page for page in shown)
    assert "<h1>Product reviews</h1>" in (tmp_path / "report.html").read_text("utf-8")


def test_our_tables_show_as_escaped_rows_and_other_tables_are_left_alone(run_cells):
    answers = {"task": [MARKUP] * 3, "worker": [MARKUP, "b", "c"], "label": [MARKUP, MARKUP, "y"]}
    start = (
        f"import crowdfuse as cf, pyarrow as pa; result = cf.aggregate({answers});"
        f" ranking = cf.BradleyTerry().fit({DUELS}).result_"
    )
    ours = ["result", "result.tasks", "result.workers", "result.confusion()", "result.relabel(1)"]
    ours += ["result.plot('confusions')", "ranking", "ranking.items", "ranking.intervals()"]
    ours += ["cf.agreement(result.answers, pairs=True).pairs"]
    measures = ["result.agreement", "result.agreement.table"]
    _, other, *pages = run_cells([start, "pa.table({'a': [1]})", *ours, *measures])
    assert all("<td>alpha</td>" in pages.pop() for _ in measures)
    assert other is None
    for page in pages:
        assert escape(MARKUP) in page
        assert "<i>" not in page


def test_several_questions_show_their_names_as_text():
    table = {"task": [1, 1], "worker": ["a", "b"], "label": ["x", "y"], "asked": [MARKUP] * 2}
    page = cf.aggregate(table, question_col="asked")._repr_html_()
    assert f"<td>{escape(MARKUP)}</td>" in page
    assert "<i>" not in page


def test_frames_hold_what_the_arrow_tables_do():
    pytest.importorskip("pandas")
    pytest.importorskip("polars")
    result, ranking = cf.aggregate(crowd(VOTES)), cf.BradleyTerry().fit(DUELS).result_
    questions = cf.aggregate(ROOT / "examples/dishes.csv", question=["course", "price"])
    for owner, name in (
        (result, "tasks"),
        (result, "proba"),
        (ranking, "items"),
        (ranking, "intervals"),
        (questions, "tasks"),
    ):
        table = owner.to_arrow(name)
        assert owner.to_polars(name).to_dicts() == table.to_pylist()
        assert owner.to_pandas(name).equals(table.to_pandas())
    with pytest.raises(cf.InputError, match="items"):
        ranking.to_pandas("tasks")


def test_plots_come_one_at_a_time_and_are_the_reports(tmp_path):
    result, ranking = cf.aggregate(crowd(VOTES)), cf.BradleyTerry().fit(DUELS).result_
    for owner, names in (
        (result, ["confidence", "Class balance", "confusions", "skill", "agreement"]),
        (ranking, ["scores"]),
    ):
        owner.report(tmp_path / "report.html")
        for name in names:
            plot = owner.plot(name)
            assert plot.title.lower().startswith(name.lower())
            assert plot.source in (tmp_path / "report.html").read_text("utf-8")
            assert ElementTree.fromstring(plot.svg).tag.endswith("svg")
    assert MARKUP in ElementTree.fromstring(ranking.plot().svg).itertext()
    with pytest.raises(cf.InputError, match="choose from 'confidence'"):
        result.plot("pie")


def test_aggregate_fits_a_copy_of_an_estimator():
    answers, given = crowd(VOTES), cf.DawidSkene(smoothing=2.0)
    result = cf.aggregate(answers, given, max_iter=3)
    assert result.tasks == cf.aggregate(answers, "dawid-skene", smoothing=2.0, max_iter=3).tasks
    assert result.tasks != cf.aggregate(answers, "dawid-skene", max_iter=3).tasks
    assert given.get_params() == cf.DawidSkene(smoothing=2.0).get_params()
    assert not hasattr(given, "result_")
    with pytest.raises(cf.InputError, match="its own fit"):
        cf.aggregate(DUELS, cf.BradleyTerry())


def test_confusions_come_with_their_labels():
    result = cf.aggregate(crowd(VOTES), "majority")
    assert result.confusion().to_pydict() == {
        "final_label": ["x", "y", "z"],
        "x": [4, 0, 0],
        "y": [1, 3, 0],
        "z": [1, 0, 3],
    }
    assert result.confusion("c").to_pylist()[0] == {"final_label": "x", "x": 0, "y": 1, "z": 1}
    with pytest.raises(cf.InputError, match="no worker"):
        result.confusion("d")
    with pytest.raises(cf.InputError, match="needs labels or label sets"):
        cf.aggregate(crowd("t1: a=1.5 b=2.5").to_arrow(), kind="number").confusion()

    model = cf.DawidSkene().fit(crowd(VOTES))
    row = model.confusion_[model.worker_ids_.index("c"), model.classes_.index("x")]
    assert model.classes_[row.argmin()] == "x"


def test_the_confusion_plot_counts_the_classes_that_it_leaves_out():
    # Three of five workers are right. The others give one of the 18 classes that are not drawn.
    truth = np.repeat(np.arange(30), [4] * 12 + [1] * 18)
    label = np.column_stack([truth] * 3 + [12 + (truth + 7) % 18, 12 + (truth + 8) % 18])
    label[truth == 29, 3:] = 20
    label[np.flatnonzero(truth == 5), 3:] = 25
    task, worker = np.indices(label.shape).reshape(2, -1)
    result = cf.aggregate(cf.Answers.from_arrays(task, worker, label.ravel()), "majority")
    plot = result.plot("confusions")
    words = Counter(ElementTree.fromstring(plot.svg).itertext())
    assert (words["60"], words["40"], words["100"], words["all others"]) == (12, 12, 0, 1)
    assert plot.facts[0] == ("“5” taken for “25”", "8 times (40%)")
    assert plot.facts[1] == ("“0” taken for “19”", "4 times (20%)")

"""crowdfuse inside another program."""

import gc
import os
import pickle
import subprocess
import sys
import threading
import weakref
from dataclasses import fields
from inspect import signature
from pathlib import Path

import numpy as np
import pyarrow as pa
import pytest
from pyarrow import parquet

import crowdfuse as cf
from crowdfuse._api.catalogue import all_methods
from crowdfuse._api.keywords import Keywords
from crowdfuse._read.keywords import ReadOptions
from crowdfuse._result import workers
from tests.kinds.test_contract import JOBS

pytestmark = [pytest.mark.once, pytest.mark.filterwarnings("ignore::crowdfuse.InputWarning")]


@pytest.mark.parametrize("multi_label", [False, True])
def test_a_model_in_memory_is_the_model_in_a_file(tmp_path, multi_label):
    made = cf.simulate.crowd(600, 15, multi_label=multi_label, spammers=0.2)
    frame = made.answers.to_arrow().to_pandas()
    part = frame["task"].factorize()[0] % 3
    held = path = None
    for i in range(3):
        gold = made.truth if i == 0 else None
        a, b = (cf.aggregate(frame[part == i], gold=gold, model=own) for own in (held, path))
        assert a.tasks.equals(b.tasks)
        held, path = pickle.loads(pickle.dumps(a.saved_model(decay=0.9))), tmp_path / "m.model"
        b.save_model(path, decay=0.9)
    assert held.workers.equals(cf.read_model(path).workers)
    assert not a.tasks.equals(cf.aggregate(frame[part == 2]).tasks)


def test_what_was_learned_is_small():
    fitted = cf.DawidSkene().fit(cf.simulate.crowd(20_000, 20).answers)
    data = pickle.dumps(fitted.learned())
    assert len(data) < 20_000 < len(pickle.dumps(fitted)) / 10
    np.testing.assert_array_equal(pickle.loads(data).confusion_, fitted.confusion_)
    assert pickle.loads(data).worker_ids_ == fitted.worker_ids_


@pytest.mark.parametrize("kind", JOBS)
def test_del_frees_a_result(kind):
    table = JOBS[kind](np.random.default_rng(0)).answers
    gc.disable()
    try:
        result = cf.aggregate(table, kind=kind)
        assert result.estimator.result_ is result
        assert result.summary()["n_workers"] == len(result.workers)
        held = [*map(weakref.ref, (result, result.answers._crowd, result._estimate))]
        del result
        assert [own() for own in held] == [None] * 3
    finally:
        gc.enable()


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_fork_during_a_build_does_not_hang(monkeypatch):
    import signal

    result, parent, assess = cf.aggregate(cf.simulate.crowd().answers), os.getpid(), workers.assess
    inside, forked = threading.Event(), threading.Event()

    def held_up(*args):
        if os.getpid() == parent:
            inside.set()
            forked.wait()
        return assess(*args)

    monkeypatch.setattr(workers, "assess", held_up)
    (thread := threading.Thread(target=lambda: result.workers)).start()
    inside.wait()
    if not (child := os.fork()):
        signal.alarm(60)
        os._exit(not len(result.workers))
    forked.set()
    thread.join()
    assert os.waitpid(child, 0)[1] == 0


def test_scikit_learns_helpers():
    from sklearn.base import clone, is_classifier
    from sklearn.exceptions import NotFittedError
    from sklearn.utils import estimator_html_repr
    from sklearn.utils.validation import check_is_fitted

    for method in (*all_methods().values(), cf.BradleyTerry, cf.text.BitermTopics):
        assert clone(method(seed=3)).get_params() == method(seed=3).get_params()
        assert method.__name__ in estimator_html_repr(method())
        assert not is_classifier(method())
        with pytest.raises(NotFittedError):
            check_is_fitted(method())
    fitted = cf.MajorityVote().fit(cf.simulate.crowd().answers)
    for own in (fitted, fitted.learned(), fitted.result_.estimator):
        check_is_fitted(own)


def test_the_typed_keywords_are_the_real_ones():
    reading = {*signature(cf.read).parameters} - {"source"}
    assert ReadOptions.__optional_keys__ == reading
    params = {own.name for method in all_methods().values() for own in fields(method) if own.init}
    named = {*signature(cf.aggregate).parameters} - {"answers", "method", "params"}
    typed = Keywords.__optional_keys__ | {"question", "question_col"}
    assert typed == reading | params | named | {"threads"}


def test_mypy_knows_the_keywords(tmp_path):
    api = pytest.importorskip("mypy.api")
    (tmp_path / "use.py").write_text(
        "from typing import Any\nimport crowdfuse as cf\nframe: Any\n"
        "a: int = cf.aggregate(frame, gold=frame, max_iter=3)\n"
        "b: int = cf.aggregate(cf.read('a.csv', question='all'))\n"
        "cf.aggregate('a.csv', glod=frame)\n"
    )
    (tmp_path / "mypy.ini").write_text(
        "[mypy]\nfollow_imports = silent\nno_site_packages = True\nignore_missing_imports = True\n"
        f"mypy_path = {Path(__file__).parents[1]}/src\n"
    )
    lines = api.run(
        [f"--config-file={tmp_path}/mypy.ini", f"--cache-dir={os.devnull}", f"{tmp_path}/use.py"]
    )[0]
    assert 'has type "Result"' in lines
    assert 'has type "Results"' in lines
    assert '"glod"' in lines


def test_the_command_expands_patterns_itself(cli):
    for name in "ab":
        Path(f"{name}.csv").write_text(f"task,worker,label\n1,{name},x\n2,{name},y\n")
    assert "by 2 workers" in cli("aggregate *.csv").err


def test_nanoseconds_need_no_pandas(tmp_path):
    time = pa.array(np.repeat(np.arange(30), 3) * 1001 + 16 * 10**17, pa.timestamp("ns"))
    table = pa.table({"task": time, "worker": [*"abc"] * 30, "label": [*"xxy"] * 30, "at": time})
    parquet.write_table(table, tmp_path / "a.parquet")
    line = "-m crowdfuse aggregate a.parquet --keep at -o o.jsonl --report r.html"
    subprocess.run([sys.executable, *line.split()], cwd=tmp_path, check=True)
    assert "40.000001001" in (tmp_path / "o.jsonl").read_text()


@pytest.mark.parametrize("multi_label", [False, True])
def test_the_summary_says_how_the_class_shares_moved(tmp_path, multi_label):
    def week(number, labels, model):
        rows = [(f"{number}-{i}", w, own) for i, own in enumerate(labels) for w in "abc"]
        table = dict(
            zip(("task", "worker", "label"), map(list, zip(*rows, strict=True)), strict=True)
        )
        return cf.aggregate(table, model=model, multi_label=multi_label)

    first, path = week(1, "xxxy", None), tmp_path / "m.model"
    assert first.summary()["class_shares"] == {"x": 0.75, "y": 0.25}
    assert first.summary()["class_share_changes"] is None
    first.save_model(path)
    for _ in range(2):  # a job that runs again is not compared with itself
        (second := week(2, "yyzz", path)).save_model(path)
        assert second.summary()["class_share_changes"] == {"x": -0.75, "y": 0.25, "z": 0.5}
        assert "'x' moved most: from 75.0% to 0.0%" in repr(second)
    week(3, "xzzz", path).save_model(path)
    assert week(2, "yyzz", path).summary()["class_share_changes"]["x"] == -0.75

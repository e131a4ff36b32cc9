import inspect
import os
import pkgutil
import shutil
import subprocess
import sys
import threading
from importlib import import_module
from pathlib import Path

import numpy as np
import pyarrow as pa
import pytest
from crowdfuse._kernels import loops, reference
from hypothesis import given
from hypothesis import strategies as st

import crowdfuse as cf
from crowdfuse._base.backend import load, use_backend
from crowdfuse._core import engine
from crowdfuse._data.columns import text_order
from crowdfuse._kinds.classes.inference import worker_pairs

pytestmark = pytest.mark.once


def test_every_loop_has_a_numpy_twin_with_its_signature(compiled):
    modules = [
        import_module(f"{loops.__name__}.{m.name}") for m in pkgutil.iter_modules(loops.__path__)
    ]
    kernels = {
        name: function
        for module in modules
        for name, function in inspect.getmembers(module, inspect.isfunction)
        if not name.startswith("_") and function.__module__ == module.__name__
    }
    assert sorted(kernels) == sorted(reference.__all__)
    for name, function in kernels.items():
        assert inspect.signature(function) == inspect.signature(getattr(reference, name))
        assert callable(getattr(load(compiled), name))


@pytest.mark.parametrize(
    "factor",
    [
        np.ones(4, "f4"),
        np.ones(4, "i8"),
        np.ones(4, ">f8"),
        np.ones((2, 2)),
        np.ones(8)[::2],
        np.broadcast_to(np.ones(4), 4),
    ],
)
def test_an_array_of_another_sort_is_refused(compiled, factor):
    before = sys.getrefcount(ones := np.ones(4))
    with pytest.raises((TypeError, ValueError)):
        load(compiled).multiplicative_update(ones, ones, ones, factor)
    assert compiled == "numba" or sys.getrefcount(ones) <= before


def test_kernels_release_the_gil(compiled):
    """With switching off, this thread can only see the other at work if the kernel lets go."""
    update, ones, factor = load(compiled).multiplicative_update, np.ones(2**20), np.ones(2**20)
    update(ones, ones, ones, factor)
    seen, finished = threading.Event(), []

    def work():
        for _ in range(500):
            if not seen.is_set():
                update(ones, ones, ones, factor)
        finished.append(True)

    interval = sys.getswitchinterval()
    sys.setswitchinterval(1000)
    try:
        thread = threading.Thread(target=work)
        thread.start()
        overlapped = not finished
        seen.set()
        thread.join()
    finally:
        sys.setswitchinterval(interval)
    assert overlapped


@pytest.mark.parametrize("width", [1, 2, 3, 7, 12, 13, 23, 31])
def test_sparse_product_at_every_kind_of_width(compiled, width):
    random = np.random.default_rng(width)
    row, column = random.integers(5, size=(2, 40), dtype=np.int32)
    value, table, out = random.normal(size=40), random.normal(size=(5, width)), np.ones((5, width))
    matrix = np.zeros((5, 5))
    np.add.at(matrix, (row, column), value)
    load(compiled).add_sparse_dot(row, column, value, table, out, width)
    np.testing.assert_allclose(out, 1 + matrix @ table, atol=1e-12)


@given(st.lists(st.integers(0, 6), max_size=30))
def test_group_by_is_a_stable_sort(keys):
    for kernels in (load(cf.backend()), reference):
        start, order = np.empty(8, np.int64), np.empty(len(keys), np.int32)
        kernels.group_by(np.array(keys, np.int32), start, order)
        assert order.tolist() == sorted(range(len(keys)), key=keys.__getitem__)
        assert start.tolist() == [sum(key < g for key in keys) for g in range(8)]


@pytest.mark.parametrize("method", cf.methods())
def test_both_cython_builds_agree(method):
    answers = cf.simulate.crowd(60, 12, 7, 4, multi_label=True).answers
    results = []
    for name in ("avx2", "cython"):
        try:
            load(name)
        except cf.InputError as error:
            pytest.skip(str(error))
        with use_backend(name):
            results.append(cf.aggregate(answers, method, gold={"t0": ["c1"]}, max_iter=5).proba)
    np.testing.assert_allclose(*results, atol=1e-7)


@pytest.mark.parametrize(
    ("name", "hidden", "message"),
    [
        ("gpu", "", "unknown CROWDFUSE_BACKEND 'gpu'"),
        ("numba", "numba", "numba backend is not available"),
    ],
)
def test_an_unavailable_backend_is_an_error(name, hidden, message):
    code = f"import sys; sys.modules[{hidden!r}] = None; from crowdfuse._cli import main; main()"
    environment = {**os.environ, "CROWDFUSE_BACKEND": name}
    run = subprocess.run(
        [sys.executable, "-c", code, "info"], env=environment, capture_output=True, text=True
    )
    assert run.returncode == 2
    assert message in run.stderr


def test_importing_loads_no_heavy_library():
    code = "import sys, crowdfuse._cli.aggregate; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {
        "pyarrow",
        "scipy",
        "pandas",
        "numba",
        "tqdm",
        "matplotlib",
        "jinja2",
        "dask",
    } & set(loaded)


@given(
    st.sampled_from(["", "task-é"]),
    st.lists(st.text("ab\0é", max_size=10), min_size=1, unique=True),
)
def test_text_order_is_that_of_bytes(prefix, words):
    words = [prefix + word for word in words]
    order = text_order(pa.array(["unused", *words])[1:])
    assert [words[i] for i in order] == sorted(words, key=str.encode)


@pytest.mark.parametrize("name", [cf.backend(), "numpy"])
@pytest.mark.parametrize("in_bins", [False, True])
def test_alike_pairs_against_a_dense_count(monkeypatch, name, in_bins):
    monkeypatch.setattr(engine, "_CHUNK_WORK", 2**10)
    monkeypatch.setattr(worker_pairs, "_SMALL_TABLE", 0 if in_bins else 2**18)
    crowd = cf.simulate.crowd(900, 70, 3, 6, accuracy=0.9, seed=1).answers._crowd
    counted = np.arange(70) % 7 > 0
    said = np.zeros((70, 900, 3))
    said[crowd.worker, crowd.task, crowd.label] = counted[crowd.worker]
    agreed, shared = np.einsum("wtk,ptk->wp", said, said), np.einsum("wtk,ptl->wp", said, said)
    monkeypatch.setattr(worker_pairs, "_SURPRISE", 4.5 * np.log(0.95 / 0.75))  # above four tasks
    assert agreed[~np.eye(70, dtype=bool)].sum() > 0.75 * shared[~np.eye(70, dtype=bool)].sum()
    wanted = np.argwhere((agreed > 4) & (agreed >= 0.95 * shared) & ~np.eye(70, dtype=bool))
    with use_backend(name), engine.running(2) as threads:
        pairs, labels = worker_pairs.alike_pairs(crowd, threads, counted)
    assert len(wanted) > 100
    assert np.column_stack(pairs).tolist() == [
        [w, p, shared[w, p], agreed[w, p]] for w, p in wanted
    ]
    assert labels.tolist() == said.sum(axis=(0, 1)).tolist()


def test_numba_caches_its_code_when_the_install_cannot_be_written_to(tmp_path):
    """A file in the place of __pycache__ stops root too."""
    pytest.importorskip("numba")
    skip = shutil.ignore_patterns("__pycache__", "_kernels", "*.so")
    shutil.copytree(cf.__path__[0], tmp_path / "crowdfuse", ignore=skip)
    shutil.copytree(Path(loops.__path__[0]).parent, tmp_path / "crowdfuse/_kernels", ignore=skip)
    (tmp_path / "crowdfuse/_kernels/loops/__pycache__").touch()
    code = "import crowdfuse as cf; cf.Answers.from_arrays([1], [1], [1])"
    settings = {"CROWDFUSE_BACKEND": "numba", "NUMBA_DEBUG_CACHE": "1", "NUMBA_CACHE_DIR": ""}
    settings |= dict.fromkeys(("HOME", "XDG_CACHE_HOME", "LOCALAPPDATA"), str(tmp_path / "home"))
    first, second = (
        subprocess.check_output(
            [sys.executable, "-c", code], cwd=tmp_path, env=os.environ | settings, text=True
        )
        for _ in range(2)
    )
    assert f"data saved to '{tmp_path / 'home'}" in first
    assert "data loaded" in second
    assert "data saved" not in second

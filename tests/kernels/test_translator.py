import os
import subprocess
import sys
import sysconfig
import textwrap
from importlib.util import module_from_spec, spec_from_file_location
from itertools import product

import numpy as np
import pytest
from crowdfuse._kernels.translate import read_loops, translate

from tests.kernels.plain import as_python, assert_same, outcome

pytestmark = pytest.mark.once

KERNEL = """\
from math import exp, log
from ..arrays import Codes, Matrix, Out, Vector, Width, lanes
def _bump(a: Out[Vector], b: Vector) -> int:
    return 1
def _first(a: Vector, i: int) -> float:
    return a[i]
def kernel(n: int, f: float, c: Codes, r: Vector, v: Out[Vector], x: Out[Matrix], w: Width) -> None:
"""

# The line with "#" is the one that the error must name.
STATEMENTS = [
    ("f = x[1, -1] #", "negative index"),
    ("f = v[-n] #", "negative index"),
    ("f = v[-1 - n] #", "negative index"),
    ("f = v[n if n else -1] #", "negative index"),
    ("f = x[n] #", "2 axes"),
    ("f = v[f] #", "a float where an int"),
    ("f = v[n / 2] #", "a float where an int"),
    ("f = x[0][1] #", "not supported"),
    ("f = v[1:2] #", "not supported"),
    ("n = x.shape[-1] #", "not supported"),
    ("n = v.shape[1] #", "not supported"),
    ("n = len(v) #", "unknown function"),
    ("f = sqrt(f) #", "unknown function"),
    ("f = log(f, 2) #", "one argument"),
    ("f = max(f, f, f) #", "two arguments"),
    ("f = f % 2 #", "only ints"),
    ("f //= 2 #", "only ints"),
    ("n = n % 0 #", "division by zero"),
    ("n = 1 // 0 #", "by zero"),
    ("n = n ** 2 #", "operator"),
    ("n = n << 64 #", "0 to 63"),
    ("n = 1 << 63 #", "64 bits"),
    ("f = 1e999 #", "64 bits"),
    ("n = n or 3 #", "not a number"),
    ("n = n > 3 #", "not a number"),
    ("n = True #", "not supported"),
    ("if n in c: #\n  pass", "not a number"),
    ("s = 0\ns += f #", "a float where an int"),
    ("n /= 2 #", "a float where an int"),
    ("for f in range(n): #\n  pass", "counter is a float"),
    ("r[0] = 1.0 #", "Out"),
    ("w = 3 #", "Width"),
    ("other = v #", "needs an index"),
    ("f = missing #", "unknown name"),
    ("if n:\n  s = 1.0\nf = s #", "every path"),
    ("for i in range(n):\n  pass\nn = i #", "every path"),
    ("x_1 = 2 #", "reserved"),
    ("within = 2 #", "reserved"),
    ("_first = 2 #", "already in use"),
    ("n, f = 1, 2.0 #", "not supported"),
    ("n = m = 1 #", "not supported"),
    ("prefetch(v) #", "not supported"),
    ("prefetch(v[-1]) #", "negative index"),
    ("assert n #", "not supported"),
    ("return n #", "return None"),
    ("for i in c: #\n  pass", "range or lanes"),
    ("for i in range(n): #\n  pass\nelse:\n  pass", "no else"),
    ("for i in range(0, 9, n): #\n  pass", "step"),
    ("for i in range(f): #\n  pass", "a float where an int"),
    ("for j in lanes(1, n): #\n  pass", "one argument"),
    ("f = _first(r, f) #", "a float where an int"),
    ("f = _first(c, 0) #", "type Vector"),
    ("f = _first(r, i=0) #", "positional"),
    ("_bump(r, v) #", r"type Out\[Vector\]"),
    ("_bump(v, v) #", "overlaps"),
    ("f = v[0] + _bump(v, r) #", "helper that writes"),
    ("kernel(n, f, c, r, v, x, w) #", "private"),
    ("for j in lanes(w):\n  s = r[j]\nf = s #", "one column"),
    ("for j in lanes(w):\n  v[j] = f\nn = j #", "one column"),
    ("for i in range(n):\n  v[0] = f #\n  for j in lanes(w):\n    f = r[j]", "one column"),
    ("while f: #\n  for j in lanes(w):\n    f = r[j]", "one column"),
    ("for j in lanes(n): #\n  n = 2", "its count"),
]
IN_LANES = [
    ("if x[0, j] > 0: #\n  v[j] = 1.0", "must not depend on the column"),
    ("s = r[j]\nif s > 0: #\n  v[j] = 1.0", "must not depend on the column"),
    ("for i in range(j): #\n  v[j] += 1.0", "must not depend on the column"),
    ("v[j] = 1.0 if r[j] > 0 else 0.0 #", "a choice"),
    ("f = max(f, x[0, j]) #", "one column"),
    ("v[j] = f #\nf = r[j]", "one column"),
    ("if n:\n  f = r[j]\nv[j] = f #", "one column"),
    ("f *= r[j] #", r"only \+="),
    ("f -= r[j] #", r"only \+="),
    ("n += 1 #", r"only \+="),
    ("f += r[j]\nv[j] = f #", "a total"),
    ("v[j] = j #", "last index"),
    ("v[j] = x[j, 0] #", "last index"),
    ("v[j] = r[2 * j] #", "last index"),
    ("v[j] = r[n - j] #", "last index"),
    ("v[j] = r[j + j] #", "last index"),
    ("v[j] = r[c[j]] #", "last index"),
    ("v[j] = c[j] #", "array of floats"),
    ("v[j + 1] = v[j] #", "one last index"),
    ("v[j] = v[0] #", "one last index"),
    ("v[0] += r[j] #", "one last index"),
    ("for i in range(n):\n  v[i + j] = r[j] #", "one last index"),
    ("v[j] = _first(v, 0) #", "other columns"),
    ("s = _bump(v, r) #", "helper that writes"),
    ("v[j] = log(r[j]) #", "can go only to"),
    ("j = 0 #", "cannot be assigned"),
    ("for j in range(n): #\n  pass", "counter"),
    ("for i in lanes(n): #\n  pass", "nested"),
    ("prefetch(c[j]) #", "array of floats"),
    ("break #", "only assignments"),
    ("while n: #\n  pass", "only assignments"),
]
FILES = [
    ("import math #", "holds only"),
    ("TABLE = [1, 2] #", "holds only"),
    ("N = 1\nN = 2 #", "already in use"),
    ("from math import log as exp #", "unrenamed"),
    ("from math import sin #", "import only"),
    ("def f(n) -> None: #\n  pass", "annotate an argument"),
    ("def f(n: bool) -> None: #\n  pass", "annotate an argument"),
    ("def f(n: int): #\n  pass", "annotate the result"),
    ("def f(n: int = 1) -> None: #\n  pass", "no defaults"),
    ("def f(w: Width, n: int) -> None: #\n  pass", "last argument"),
    ("def f(x: Vector, x_0: int) -> None: #\n  pass", "reserved"),
    ("def f(n: int) -> None: #\n  'Nothing.'", "no body"),
    ("def f(n: int) -> int:\n  if n: #\n    return 1", "end with a return"),
    ("def f(n: int) -> int:\n  return n / 2 #", "a float where an int"),
    ("def _f(n: int) -> None:\n  pass\ndef g(n: int) -> int:\n  return _f(n) #", "nothing"),
    ("def _f(n: int) -> int:\n  return _g(n) #\ndef _g(n: int) -> int:\n  return _f(n)", "recurs"),
]

ACCEPTED = """\
from math import sqrt

from ..arrays import Bytes, Codes, Matrix, Offsets, Out, Vector, lanes, prefetch

STEP = -2
HALF = 1 / 2
LARGE = 5 << 32


def integers(a: int, b: int, code: Codes, byte: Bytes, whole: Out[Offsets], x: Out[Vector]) -> float:
    whole[0] = a // b
    whole[1] = a % b
    whole[2] = a // 4 + 100 * (a % 4)
    whole[3] = a // STEP + 100 * (a % 3)
    whole[4] = code[0] * code[1] + abs(a)
    whole[5] = (1 << 40 + b) + LARGE * a
    whole[6] = (byte[0] - byte[1]) // 2
    whole[7] = -code[2]
    whole[8] //= b
    whole[9] %= b
    for i in range(9, 0, STEP):
        whole[10] += i
    x[0] = code[0] / code[1] + 1 / b
    x[1] = abs(a * HALF) + max(a, HALF)
    x[2] = _halved(a)
    prefetch(code[1])
    result = a / b
    return result


def _halved(value: float) -> float:
    if value < 0:
        return value / 2
    else:
        return 1


def columns(n: int, skip: int, x: Matrix, out: Out[Matrix]) -> float:
    total = 0.0
    for j in lanes(n - 1 if skip else n):
        size = abs(x[0, j + skip]) * n
        if skip:
            size = 1
        out[0, j] = min(x[1, j], HALF) / n - STEP
        out[1, j] = n
        prefetch(x[1, j])
        total += sqrt(size)
    return total
"""


def assert_refused(folder, text, reason):
    path = folder / "loop.py"
    path.write_text(text)
    with pytest.raises(SyntaxError, match=reason) as caught:
        read_loops([path])
    line = text[: text.index("#")].count("\n") + 1
    assert caught.value.filename == str(path)
    assert str(caught.value).endswith(f"(loop.py, line {line})")


@pytest.mark.parametrize(("code", "reason"), STATEMENTS)
def test_a_statement_is_refused(tmp_path, code, reason):
    assert_refused(tmp_path, KERNEL + textwrap.indent(code, "  "), reason)


@pytest.mark.parametrize(("code", "reason"), IN_LANES)
def test_columns_that_are_not_independent_are_refused(tmp_path, code, reason):
    loop = "  for j in lanes(w):\n" + textwrap.indent(code, "    ")
    assert_refused(tmp_path, KERNEL + loop, reason)


@pytest.mark.parametrize(("code", "reason"), FILES)
def test_a_file_is_refused(tmp_path, code, reason):
    assert_refused(tmp_path, code, reason)


def test_two_files_cannot_share_a_helper_name(tmp_path):
    paths = [tmp_path / "a.py", tmp_path / "b.py"]
    for path in paths:
        path.write_text("def _f(n: int) -> None:\n  pass")
    with pytest.raises(SyntaxError, match=r"another file.*\(b\.py, line 1\)"):
        read_loops(paths)


@pytest.fixture
def accepted(tmp_path):
    path = tmp_path / "accepted.py"
    path.write_text(ACCEPTED)
    return read_loops([path])


def assert_like_python(kernels):
    plain = {"__package__": "crowdfuse._kernels.loops"}
    exec(ACCEPTED, plain)
    random = np.random.default_rng(0)
    arrays = {
        "code": np.array([2**30, 2**31 - 1, -(2**31)], np.int32),
        "byte": np.array([3, 250], np.uint8),
        "whole": np.full(11, -7),
        "x": np.zeros(3),
    }
    calls = [("integers", {"a": a, "b": b, **arrays}) for a in range(-5, 6) for b in (-3, 1, 4)]
    for n, skip in product(range(1, 28), (0, 1)):
        x, out = random.normal(size=(2, 2, n))
        calls.append(("columns", {"n": n, "skip": skip, "x": x, "out": out}))
    for name, arguments in calls:
        expected = outcome(as_python(plain[name]), arguments)
        assert_same(outcome(kernels[name], arguments), expected, arguments)


def test_numba_computes_what_python_does(accepted):
    pytest.importorskip("numba")
    from crowdfuse._kernels.jit import jitted

    assert_like_python(jitted(accepted))


def test_cython_computes_what_python_does(accepted, tmp_path):
    pytest.importorskip("Cython")
    if sys.platform != "linux":
        pytest.skip("the compiler's flags are those of Linux")
    (tmp_path / "tiny.pyx").write_text(translate(accepted, n_lanes=2))
    subprocess.run([sys.executable, "-m", "cython", "tiny.pyx"], cwd=tmp_path, check=True)
    include = f"-I{sysconfig.get_path('include')}"
    command = ["cc", "-shared", "-fPIC", "-fwrapv", include, "tiny.c", "-o", "tiny.so"]
    subprocess.run(command, cwd=tmp_path, check=True)
    spec = spec_from_file_location("tiny", tmp_path / "tiny.so")
    module = module_from_spec(spec)
    spec.loader.exec_module(module)
    assert_like_python(vars(module))


def test_the_output_does_not_depend_on_the_hash_seed():
    code = """
        from crowdfuse._kernels.translate import read_loops, translate
        from crowdfuse._kernels.translate.python import python_text
        functions = read_loops()
        print(translate(functions, 4), [python_text(function, None) for function in functions])
    """
    texts = {
        subprocess.check_output(
            [sys.executable, "-c", textwrap.dedent(code)], env=os.environ | {"PYTHONHASHSEED": seed}
        )
        for seed in "123"
    }
    assert len(texts) == 1

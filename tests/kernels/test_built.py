"""An install goes on when a kernel fails to compile. A wheel that we ship must have them all."""

import os
import platform
from importlib import import_module

import pytest


@pytest.mark.skipif(
    not os.environ.get("CROWDFUSE_COMPILED"), reason="a plain install may lack them"
)
def test_every_build_for_this_processor_is_there():
    from crowdfuse import _kernels

    assert import_module("crowdfuse._kernels.text")
    baseline = _kernels.load("cython")
    if platform.machine().lower() in ("x86_64", "amd64"):
        assert [*filter(lambda name: name.startswith("_avx2."), os.listdir(_kernels.__path__[0]))]
        assert not baseline.cpu_has_avx2() or _kernels.load("avx2")

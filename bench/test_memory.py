"""Peak memory of a whole process, from a Parquet file to labels. Run with -s to see the figures."""

import sys

import pyarrow.parquet as pq
import pytest

from bench.crowds import table
from bench.peak import peak_megabytes

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")


@pytest.fixture
def peak(benchmark):
    def run(name, code):
        benchmark.group = "whole process"
        megabytes = benchmark.pedantic(peak_megabytes, (code,), rounds=1)
        benchmark.extra_info["peak_megabytes"] = megabytes
        print(f"\n{name}: {megabytes:,.0f} MB")
        return megabytes

    return run


def test_mljmf_memory(peak, size, tmp_path):
    path = str(tmp_path / "answers.parquet")
    pq.write_table(table(size(1_000_000), 10, multi_label=True), path)
    code = f"import crowdfuse as cf; cf.aggregate({path!r}, 'mljmf', max_iter=20, tol=0).tasks"
    assert peak("mljmf", code) < 600

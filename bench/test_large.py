"""The default command under --memory, on a dump of CSV files. `bench.large` measures the larger ones."""

import sys

from bench.large import write_dump
from bench.speed import process


def test_under_a_memory_limit(timed, size, tmp_path):
    write_dump(tmp_path / "dump", size(5_000_000))
    line = "aggregate", tmp_path / "dump", "-o", tmp_path / "o.csv", "--memory", "500MB"
    timed("the command", process(sys.executable, "-m", "crowdfuse", *line))

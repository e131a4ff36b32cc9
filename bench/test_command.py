"""The default command as a whole process, from CSV to CSV."""

import pytest

from bench.crowds import table
from bench.jobs import saved
from bench.speed import VOTE, command, peer


@pytest.mark.parametrize("n_answers", [10_000, 1_000_000])
@pytest.mark.parametrize("side", ["crowdfuse", "duckdb"])
def test_command(timed, size, tmp_path, n_answers, side):
    path = saved(table(size(n_answers)), tmp_path / "a.csv")
    work = command(path) if side == "crowdfuse" else peer(VOTE, path)
    timed(f"the command, {n_answers:,}", work, slow=side == "duckdb")


def test_command_on_label_sets(timed, size, tmp_path):
    timed(
        "the command",
        command(saved(table(size(1_000_000), 10, multi_label=True), tmp_path / "a.csv")),
    )


def test_command_with_workers_and_report(timed, size, tmp_path):
    more = "--workers", tmp_path / "w.csv", "--report", tmp_path / "r.html"
    timed("the command", command(saved(table(size(1_000_000)), tmp_path / "a.csv"), *more))

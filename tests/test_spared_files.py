"""A model or answers that a run did not read are not replaced by something else."""

from pathlib import Path

import pytest

import crowdfuse as cf

ROWS = "".join(f"t{t},w{w},{'abc'[(t + (t == w)) % 3]}\n" for t in range(12) for w in range(3))


@pytest.fixture(autouse=True)
def answers(cli):
    Path("a.csv").write_text(f"task,worker,label\n{ROWS}")


@pytest.mark.parametrize("flag", ["-o", "--report", "--summary", "--judged", "--workers"])
def test_a_model_and_answers_are_spared(cli, flag):
    cf.aggregate("a.csv").save_model("model")
    Path("long").write_text(f"item;annotator;rating\n{ROWS.replace(',', ';')}")
    Path("wide").write_text("task,ann,bo\n1,cat,cat\n2,dog,cat\n3,dog,dog\n")
    for name in ("model", "long", "wide"):
        before = Path(name).read_bytes()
        done = cli(f"aggregate a.csv --proba new.csv {flag} {name}", 2)
        assert f"{name}: holds" in done.err
        assert Path(name).read_bytes() == before
        assert not Path("new.csv").exists()


@pytest.mark.parametrize("ending", ["csv", "tsv", "jsonl", "parquet", "xlsx"])
def test_a_command_replaces_its_own_output_but_results_spare_answers(cli, ending):
    for line in 2 * [
        f"convert a.csv -o b.{ending}",
        f"aggregate a.csv -o l.{ending} --judged j.{ending} --workers w.{ending}",
    ]:
        cli(line)
    for line in ("aggregate a.csv -o", "aggregate a.csv --judged", "relabel a.csv --budget 2 -o"):
        assert "holds workers' answers" in cli(f"{line} b.{ending}", 2).err
    cli(f"aggregate a.csv -o j.{ending}")


def test_review_replaces_its_own_output_and_no_other_batch(cli):
    rows = "".join(f"{i},{row}\n" for i, row in enumerate(ROWS.split()))
    for name in ("b1.csv", "b2.csv"):
        Path(name).write_text(f"AssignmentId,HITId,WorkerId,Answer.x,Approve,Reject\n{rows}")
    for name, status in (("r", 0), ("r", 0), ("b2", 2), ("a", 2)):
        cli(f"review b1.csv -o {name}.csv", status)

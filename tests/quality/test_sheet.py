"""A team's disputes as a sheet, and the way back."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from python_calamine import CalamineWorkbook
from xlsxwriter import Workbook

import crowdfuse as cf
from tests.helpers import rows_of

pytestmark = [pytest.mark.once, pytest.mark.filterwarnings("ignore::crowdfuse.InputWarning")]


def coded(n=40, classes=("billing", "login", "other")):
    random = np.random.default_rng(0)
    truth = random.choice(classes, n)
    coders = {
        name: np.where(random.random(n) < 0.75, truth, random.choice(classes, n))
        for name in ("Maria", "Tom", "Wei")
    }
    return pd.DataFrame(
        {
            "id": [f"{i:03}" for i in range(n)],
            "text": [f"=Ticket({i}) is here" for i in range(n)],
            **coders,
        }
    )


def disputed(table):
    return set(table["id"][table[["Maria", "Tom", "Wei"]].nunique(axis=1) > 1])


def read(path):
    return pd.read_csv(path, dtype=str, keep_default_na=False)


def cells(path):
    header, *rows = (
        CalamineWorkbook.from_path(path).get_sheet_by_index(0, load_merged_cells=False).to_python()
    )
    return pd.DataFrame(rows, columns=header)


def test_the_sheet_has_the_disputes_with_who_said_what(cli):
    (table := coded()).to_csv("a.csv", index=False)
    cli("relabel a.csv --as sheet -o sheet.xlsx")
    sheet, labels = cells("sheet.xlsx"), cf.aggregate("a.csv").to_pandas().set_index("task")
    assert [*sheet] == ["task", "text", "Maria", "Tom", "Wei", "suggestion", "decision"]
    assert set(sheet["task"]) == disputed(table)
    assert (
        sheet.iloc[:, 1:5].to_numpy().tolist()
        == table.set_index("id").loc[sheet["task"]].to_numpy().tolist()
    )
    assert labels["confidence"][sheet["task"]].round(9).is_monotonic_increasing
    assert [*sheet["suggestion"]] == [*labels["label"][sheet["task"]]]
    assert "0 decided" in cli("aggregate a.csv --gold sheet.xlsx -o labels.csv").err


def test_decisions_come_back_as_people_save_them_and_survive(cli):
    (table := coded()).to_csv("a.csv", index=False)
    cli("relabel a.csv --as sheet -o sheet.csv")
    sheet = read("sheet.csv").sort_values("task").rename(columns={"decision": "Decision"})
    sheet.insert(1, "label", ["asked Tom", *[""] * (len(sheet) - 1)])
    sheet.iloc[1:3, -1] = " Login", "other"
    sheet.to_csv("sheet.csv", index=False, sep=";")
    cli("aggregate a.csv --gold sheet.csv -o labels.csv --summary s.json")
    labels, decided = read("labels.csv").set_index("task"), [*sheet["task"][1:3]]
    assert [*labels["label"][decided]] == ["login", "other"]
    expected = {
        task: "decided" if task in decided else "inferred" if task in disputed(table) else "agreed"
        for task in table["id"]
    }
    assert labels["status"].to_dict() == expected
    assert '"measured_accuracy": null' in Path("s.json").read_text()
    for line in ("-o sheet.csv --budget 2", "-o sheet.csv --gold sheet.csv --budget 2"):
        cli(f"relabel a.csv --as sheet {line}")
        again = read("sheet.csv").set_index("task")
        assert [*again["decision"][decided]] == ["Login", "other"]
        assert again["label"][sheet["task"].iloc[0]] == "asked Tom"
        assert len(again) <= 5
    assert "holds a sheet of disputes" in cli("aggregate a.csv -o sheet.csv", 2).err


def test_a_mistyped_decision_names_its_line(cli):
    coded().to_csv("a.csv", index=False)
    cli("relabel a.csv --as sheet -o sheet.csv")
    read("sheet.csv").assign(decision=lambda own: np.where(own.index == 2, "logn", "")).to_csv(
        "sheet.csv", index=False
    )
    assert (
        "sheet.csv, line 4: the decision 'logn'" in cli("aggregate a.csv --gold sheet.csv", 2).err
    )


def test_the_coders_own_column_of_decisions_is_offered(cli):
    table = coded()
    table.assign(Adjudicated=np.where(table["id"].isin(disputed(table)), "login", "")).to_csv(
        "a.csv", index=False
    )
    assert "'Adjudicated' looks like decisions" in cli("aggregate a.csv -o labels.csv").err
    cli("aggregate a.csv --gold a.csv -o labels.csv")
    assert {
        row["task"]
        for row in rows_of("labels.csv")
        if (row["status"], row["label"]) == ("decided", "login")
    } == disputed(table)


def test_each_kind_and_several_questions(cli):
    answers = {
        "tags": ["a|b", "b|a", "a", "", "a|b", "b"],
        "size": [1.5, 1.5, 2.5, 3.5, 4.5, 4.25],
        "name": ["Ann Lee", "Ann Lee", "Bo Chen", "Bo Chan", "Cy Day", "Cy Dey"],
    }
    pd.DataFrame({"task": [1, 1, 2, 2, 3, 3], "worker": ["decision", "x"] * 3, **answers}).to_csv(
        "a.csv", index=False
    )
    asked = "a.csv --question tags=labels --question size=number --question name=text"
    cli(f"relabel {asked} --as sheet -o sheet.csv")
    sheet = read("sheet.csv").set_index(["question", "task"])
    assert sorted(sheet.index) == [(name, task) for name in sorted(answers) for task in "23"]
    assert [*sheet.loc["tags", "2"][:2]] == ["a", "(none)"]
    for key, decision in {
        ("tags", "2"): "(none)",
        ("size", "3"): "4",
        ("name", "2"): "Bo Chun",
    }.items():
        sheet.loc[key, "decision"] = decision
    sheet.to_csv("sheet.csv")
    cli(f"aggregate {asked} --gold sheet.csv -o labels.csv")
    labels = read("labels.csv").query("status == 'decided'")
    assert labels[["question", "task", "label"]].to_numpy().tolist() == [
        ["tags", "2", ""],
        ["size", "3", "4"],
        ["name", "2", "Bo Chun"],
    ]
    cli(f"relabel {asked} --as sheet --gold sheet.csv -o next.xlsx")
    assert set(cells("next.xlsx")["decision"]) == {"", "(none)", "4", "Bo Chun"}


def test_a_crowd_shares_one_column(tmp_path):
    cf.aggregate(cf.simulate.crowd(100, 40).answers).repost(
        path := tmp_path / "sheet.csv", 5, "sheet"
    )
    assert [*read(path)] == ["task", "who said what", "suggestion", "decision"]
    assert [cell.count("\n") for cell in read(path)["who said what"]] == [4] * 5


def test_a_sheet_survives_a_renamed_column_and_lost_zeros(cli):
    coded().to_csv("a.csv", index=False)
    cli("relabel a.csv --as sheet -o sheet.csv")
    sheet = read("sheet.csv").rename(columns={"decision": "Final"})
    sheet.loc[0, "Final"] = "other"
    sheet.assign(task=sheet["task"].astype(int)).to_csv("sheet.csv", index=False)
    assert "1 decided" in cli("aggregate a.csv --gold sheet.csv -o labels.csv").err
    cli("relabel a.csv --as sheet -o sheet.csv")
    again = read("sheet.csv").set_index("task")["decision"]
    assert again.to_dict() == sheet.set_index("task")["Final"].to_dict()


@pytest.mark.parametrize("add", ["write_comment", "write_formula"])
def test_a_workbook_with_more_than_values_is_not_written_over(cli, add):
    coded().to_csv("a.csv", index=False)
    with Workbook("sheet.xlsx") as book:
        (sheet := book.add_worksheet()).write_row(0, 0, ["task", "suggestion", "decision"])
        getattr(sheet, add)(1, 3, "=1+1")
    assert "which would be lost" in cli("relabel a.csv --as sheet -o sheet.xlsx", 2).err


def test_what_was_typed_into_our_own_columns_is_kept(cli):
    table = coded().assign(Notes=["unsure", ""] * 20)
    table.to_csv("a.csv", index=False)
    cli("relabel a.csv --as sheet -o sheet.csv")
    first = read("sheet.csv")
    cli("relabel a.csv --as sheet -o sheet.csv")
    assert read("sheet.csv").equals(first)
    first.loc[:2, "Notes"] = ["ask Tom", "unsure; so am I", "settled by phone"]
    first.loc[3, "suggestion"] = "refund"
    first.to_csv("sheet.csv", index=False)
    table.loc[table["id"] == first["task"][0], "Notes"] = "later remark"
    table.loc[table["id"] == first["task"][2], ["Maria", "Tom", "Wei"]] = "login"
    table.to_csv("a.csv", index=False)
    with pytest.warns(cf.InputWarning, match="nothing is decided"):
        cf.aggregate("a.csv", gold="sheet.csv")
    for _ in range(2):
        cli("relabel a.csv --as sheet -o sheet.csv")
        again = read("sheet.csv").set_index("task").loc[first["task"]]
        assert [*again["Notes"][:3]] == ["ask Tom\nlater remark", *first["Notes"][1:3]]
        assert again["earlier suggestion"].iloc[3] == "refund"

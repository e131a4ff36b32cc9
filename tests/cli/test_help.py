"""The help pages, and one spelling for one job in every command and in Python."""

import inspect
import re
from collections import defaultdict

import click
import pytest

import crowdfuse as cf
from crowdfuse._cli import cli as group

COMMANDS = sorted(group.commands)
FIT = [cf.aggregate, cf.read, cf.Auto]
SIMULATORS = [getattr(cf.simulate, name) for name in cf.simulate.__all__]
# What does each command's job in Python. A class lends its arguments and its attributes.
IN_PYTHON = {
    "aggregate": [
        *(*FIT, cf.Result, cf.Result.write, cf.Result.report, cf.Result.save_model),
        cf.Matching.choose_topics,
    ],
    "agreement": [cf.agreement, cf.read],
    "compare": [cf.compare, cf.read],
    "convert": [cf.read, cf.Answers.to_arrow],
    "estimate": [*FIT, cf.Result.estimate],
    "evaluate": [cf.evaluate],
    "info": [],
    "inspect": [cf.read, cf.agreement],
    "judge": [cf.judge, cf.read],
    "model": [cf.read_model],
    "rank": [cf.rank, cf.read, cf.BradleyTerry, cf.Ranking, cf.Ranking.report],
    "relabel": [*FIT, cf.Result.repost],
    "review": [cf.review, cf.read],
    "simulate": SIMULATORS,
}
# Python returns tables, and takes a method's parameters by their own names.
ONLY_FOR_COMMANDS = {"output", "exact", "set"}
OTHERWISE = {
    ("aggregate", "topics"): cf.Matching.top_words,
    ("convert", "gold"): cf.Answers.gold_table,
    ("convert", "tasks"): cf.Answers.text_table,
    ("simulate", "worker_truth"): "Simulation.workers",
    ("simulate", "real_features"): "inject_profiles(worker_features=)",
    ("simulate", "inject"): cf.simulate.inject_profiles,
}


def options_of(name):
    return [own for own in group.commands[name].params if isinstance(own, click.Option)]


def names_in(thing):
    names = {name.rstrip("_") for name in inspect.signature(thing).parameters}
    return names | set(dir(thing)) if inspect.isclass(thing) else names


@pytest.mark.parametrize("name", COMMANDS)
def test_every_flag_has_its_name_in_python(name):
    known = ONLY_FOR_COMMANDS.union(*map(names_in, IN_PYTHON[name]))
    known |= {flag for command, flag in OTHERWISE if command == name}
    spellings = [{flag.lstrip("-").replace("-", "_") for flag in o.opts} for o in options_of(name)]
    assert [own for own in spellings if not own & known] == []


def test_a_flag_is_spelled_alike_in_every_command():
    spellings = defaultdict(set)
    for name in COMMANDS:
        for option in options_of(name):
            for flag in option.opts:
                spellings[flag].add((*option.opts, option.is_flag))
    assert [flag for flag, own in spellings.items() if len(own) > 1] == ["--method"]  # or --methods


def test_every_command_that_reads_answers_has_the_reading_options():
    reading = names_in(cf.read) - {"source", "memory", "scheduler", "keep"}
    reading -= {
        "ignore_gold",
        "ignore_text",
        "left_col",
        "right_col",
    }  # not every command uses those
    for name in COMMANDS:
        if cf.read in IN_PYTHON[name] and name not in ("rank", "review"):
            assert reading <= {option.name for option in options_of(name)}, name


@pytest.mark.parametrize("name", COMMANDS)
def test_a_first_run_fits_on_a_screen_and_the_long_page_has_everything(cli, monkeypatch, name):
    monkeypatch.setenv("COLUMNS", "80")
    brief, whole = cli(f"{name} -h").out, cli(f"{name} --help").out
    assert brief.count("\n") <= 24
    assert whole.startswith(brief.partition("\n--help adds")[0])
    for option in options_of(name):
        assert option.help
        assert len(re.findall(rf"^  {', '.join(option.opts)}\s", whole, re.M)) == 1
        assert not option.required or option.opts[0] in brief


def test_the_list_of_commands_is_whole(cli):
    page = cli("--help").out
    assert sorted(re.findall(r"^  ([a-z]+)  ", page, re.M)) == COMMANDS
    assert "...\n" not in page.partition("\n")[2]


def test_both_spellings_reach_the_method(cli):
    made = cf.simulate.crowd(40, 5, 2)
    assert cf.aggregate(made.answers, threads=1).estimator.n_threads == 1
    assert cf.compare(made.answers, method="majority,wawa", threads=1).num_rows == 2
    with pytest.raises(cf.InputError, match="not both"):
        cf.aggregate(made.answers, threads=1, n_threads=2)
    with pytest.raises(cf.InputError, match="task_col"):
        cf.compare(made.answers, task_cols="id")
    cli("simulate --kind labels --n-tasks 20 -o a.csv")
    assert "multi-label" in cli("aggregate a.csv --n-threads 1").err


def test_compare_gives_auto_the_trusted_workers(cli, tmp_path):
    rows = [
        f"t{t},{w},{'xy'[(t + (w != 'expert' and t % 3 > 0)) % 2]}"
        for t in range(60)
        for w in ("expert", "a", "b")
    ]
    (tmp_path / "a.csv").write_text("\n".join(["task,worker,label", *rows]))
    truth = {f"t{t}": "xy"[t % 2] for t in range(60)}
    table = cf.compare("a.csv", ["auto", "majority"], truth=truth, trusted="expert", n_resamples=2)
    assert table["accuracy"].to_pylist() == pytest.approx([1, 1 / 3])
    assert "0.3333" in cli("compare a.csv --methods auto,majority --trusted expert").out
    assert "nobody" in cli("compare a.csv --trusted nobody", 2).err
    assert "auto" in cli("compare a.csv --method majority --trusted expert", 2).err


def test_rank_in_python_gives_the_command_s_order(cli, tmp_path):
    (tmp_path / "v.csv").write_text("p,q,won\n" + "a,b,a\nb,c,b\nc,a,a\nb,a,b\n" * 3)
    columns = {"left_col": "p", "right_col": "q", "label_col": "won"}
    flags = "--left-col p --right-col q --label-col won"
    items = cf.rank("v.csv", threads=1, **columns).items["item"].to_pylist()
    assert items[-1] == "c"
    assert [row[0] for row in cli(f"rank v.csv {flags}").out.splitlines()[1:]] == items
    assert cli(f"aggregate v.csv {flags}").out.splitlines()[-1].startswith("c,")

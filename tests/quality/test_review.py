"""`review` and `--judged`."""

import csv
import io
import json
import tracemalloc
from pathlib import Path

import numpy as np
import pytest

import crowdfuse as cf
from bench import paying
from crowdfuse._result.payment import decisions

HEAD = ["HITId", "AssignmentId", "WorkerId", "AssignmentStatus", "Input.text"]
AWKWARD = ' 007, "é"\r\nNA '


def answers_of(roles, n=60, k=4, seed=0):
    """(each worker's answers to every task, the truth)"""
    random = np.random.default_rng(seed)
    truth, agreed = random.integers(k, size=(2, n))

    def near(target, share):
        return np.where(random.random(n) < share, target, random.integers(k, size=n))

    makers = {
        "honest": lambda: near(truth, 0.85),
        "guesser": lambda: near(truth, 0),
        "constant": lambda: np.zeros(n, int),
        "colluder": lambda: near(agreed, 0.85),
    }
    return {f"{role}{i}": makers[role]() for i, role in enumerate(roles)}, truth


def batch_of(*columns, names=("Answer.colour",), word="c{}"):
    """As MTurk writes it: the rows end before Approve and Reject."""
    rows = [[*HEAD, *names, "Approve", "Reject"]]
    for worker, said in columns[0].items():
        for t in range(len(said)):
            cells = [word.format(column[worker][t]) for column in columns]
            rows.append([f"h{t}", f"a{len(rows)}", worker, "Submitted", f"{AWKWARD}{t}", *cells])
    return rows


def stream(rows, encoding="utf-8", **dialect):
    csv.writer(text := io.StringIO(), quoting=csv.QUOTE_ALL, **dialect).writerows(rows)
    return io.BytesIO(text.getvalue().encode(encoding))


def fates(rows, **options):
    """The workers who are (not approved, rejected)."""
    table = cf.review(stream(rows), reject=True, **options).to_pylist()
    assert not any(row["Approve"] and row["Reject"] for row in table)
    return (
        {row["WorkerId"] for row in table if not row["Approve"]},
        {row["WorkerId"] for row in table if row["Reject"]},
    )


CROWD = ["guesser", "constant", *["honest"] * 6]
SPAMMERS = {"guesser0", "constant1"}


def test_a_worker_who_swaps_two_classes_is_never_rejected():
    # With three classes, a swap leaves a third right: as many as a guess does.
    said, truth = answers_of(CROWD, n=120, k=3)
    said["swapper"] = np.array([1, 0, 2])[truth]
    assert fates(batch_of(said)) == (SPAMMERS | {"swapper"}, SPAMMERS)


def test_only_the_two_columns_change_and_nobody_is_rejected_unasked(cli):
    rows = batch_of(answers_of(CROWD)[0])
    rows[1][4] = "=1+1"
    Path("batch.csv").write_bytes(stream(rows).getvalue())
    err = cli("review batch.csv -o out.csv").err
    with Path("out.csv").open(newline="", encoding="utf-8") as file:
        head, *written = csv.reader(file)
    assert head == rows[0]
    assert written == [[*row, "" if row[2] in SPAMMERS else "x", ""] for row in rows[1:]]
    assert "360 approved, 120 left blank, 0 rejected" in err
    assert "formula" in err
    assert "no better than guessing" in cli("review batch.csv --reject").out
    assert "also an input" in cli("review batch.csv -o batch.csv", 2).err
    assert ".csv" in cli("review batch.csv -o out.xlsx", 2).err


@pytest.mark.parametrize(("encoding", "delimiter"), [("utf-8-sig", ";"), ("utf-16", "\t")])
def test_a_batch_that_a_spreadsheet_saved(encoding, delimiter):
    rows = batch_of(answers_of(CROWD)[0])
    assert cf.review(stream(rows, encoding, delimiter=delimiter)) == cf.review(stream(rows))


def test_decided_assignments_stay():
    rows = batch_of(answers_of(CROWD)[0])
    rows[1][3], rows[-1][3] = "Approved", "Rejected"
    rows[2] += ["X", ""]
    rows[-2] += ["", "My own reason"]
    table = cf.review(stream(rows), reject=True).to_pylist()
    marks = [(table[i]["Approve"], table[i]["Reject"]) for i in (0, 1, -2, -1)]
    assert marks == [("", ""), ("X", ""), ("", "My own reason"), ("", "")]
    assert table[2]["Reject"]


def test_spammers_are_rejected_only_with_enough_answers():
    assert fates(batch_of(answers_of(CROWD)[0])) == (SPAMMERS, SPAMMERS)
    assert not fates(batch_of(answers_of(CROWD, n=10)[0]))[1]


def test_several_items_in_a_hit_count_as_several_answers():
    said = answers_of(CROWD)[0]
    names = [f"photo{i}" for i in range(1, 11)]
    rows = [[*HEAD[:4], *(f"{side}.{name}" for side in ("Input", "Answer") for name in names)]]
    for worker, own in said.items():
        for h, cells in enumerate(own.reshape(6, 10)):
            items = [f"{h}-{name}.png" for name in names]
            rows.append([f"h{h}", f"a{len(rows)}", worker, "Submitted", *items, *cells])
    assert fates(rows) == (SPAMMERS, SPAMMERS)


def test_every_question_counts():
    first, second = answers_of(CROWD)[0], answers_of(["honest"] * 8, seed=1)[0]
    second = dict(zip(first, second.values(), strict=True))
    names = ("Answer.colour", "Answer.shape")
    assert not fates(batch_of(first, second, names=names))[1]
    assert fates(batch_of(first, second, names=names), question="colour")[1] == SPAMMERS
    assert fates(batch_of(first, answers_of(CROWD, seed=1)[0], names=names))[1] == SPAMMERS


def test_numbers():
    said = answers_of(CROWD, n=200, k=1000)[0]
    assert fates(batch_of(said, word="{}.5"), kind="number")[1] == SPAMMERS


def test_nobody_is_rejected_where_nobody_agrees():
    assert not fates(batch_of(answers_of(["guesser"] * 8, n=300)[0]))[1]


@pytest.mark.filterwarnings("ignore:.*two camps")
def test_an_honest_minority_is_not_rejected_and_gold_gets_it_paid():
    said, truth = answers_of(["honest"] * 2 + ["colluder"] * 7, n=100)
    rows, honest = batch_of(said), {"honest0", "honest1"}
    assert not fates(rows)[1]
    unpaid, _ = fates(rows, gold={f"h{t}": f"c{truth[t]}" for t in range(50)})
    assert unpaid == set(said) - honest


@pytest.mark.parametrize("seed", [3, 6, 12])
def test_honest_workers_who_seldom_meet_among_colluders_are_not_rejected(seed):
    shape = paying.CROWDS["75% of 40 collude, 3 answers a task"]
    answers, role, truth, _ = paying.simulated(np.random.default_rng(seed), **shape)
    for gold in (None, truth[:20]):
        assert not paying.fates(answers, gold)["rejected"][role == "honest"].any()


def test_guessers_are_rejected_once_a_camp_of_theirs_is_ruled_out():
    said = answers_of(["guesser"] * 2 + ["honest"] * 6, n=100)[0]
    assert fates(batch_of(said))[1] == {"guesser0", "guesser1"}
    # The two never meet, so only gold can show that the others do not collude.
    said, truth = answers_of(["guesser"] * 2 + ["honest"] * 6, n=200)
    rows = [
        row
        for row in batch_of(said)
        if row[2] not in ("guesser0", "guesser1") or int(row[0][1:]) % 2 == int(row[2][-1])
    ]
    assert fates(rows) == ({"guesser0", "guesser1"}, set())
    gold = {f"h{t}": f"c{truth[t]}" for t in range(12)}
    assert fates(rows, gold=gold)[1] == {"guesser0", "guesser1"}


@pytest.mark.parametrize(("n", "rejected"), [(24, set()), (48, {"guesser"})])
def test_a_rejection_needs_odds_of_forty(n, rejected):
    # Exactly at chance beside faultless workers: odds of about 19 after 24 answers, and 95 after 48.
    truth = np.arange(n) % 2
    said = {f"honest{i}": truth for i in range(4)} | {"guesser": np.arange(n) // 2 % 2}
    assert fates(batch_of(said)) == ({"guesser"}, rejected)


def blank_rows(rows, **options):
    """(the tasks and workers that are not approved, the summary)"""
    table = cf.review(stream(rows), **options)
    found = {(row["HITId"], row["WorkerId"]) for row in table.to_pylist() if not row["Approve"]}
    return found, table.schema.metadata[b"summary"].decode()


def ticks(*names):
    return json.dumps([{"tags": {name: name in names for name in "abc"}}])


def boxes(*lefts):
    return json.dumps([{"left": x, "top": 0, "width": 9, "height": 9, "label": "a"} for x in lefts])


FORMS = {
    "label": ("Answer.colour", ["a", "b", "c"], " "),
    "number": ("Answer.height", ["1.5", "2.25", "7.75"], ""),
    "labels": ("Answer.tags", ["a|b", "b", "c"], "{}"),
    "ticks": ("Answer.taskAnswers", [ticks("a", "b"), ticks("b"), ticks("c")], ticks()),
    "boxes": ("Answer.photo.boundingBoxes", [boxes(0), boxes(20), boxes(0, 40)], "[]"),
}


@pytest.mark.parametrize("form", FORMS)
def test_empty_assignments_stay_blank(form):
    name, cells, nothing = FORMS[form]
    said = dict.fromkeys(["ann", "bo", "cy"], cells * 10)
    said["di"] = [nothing if t % 3 == t % 2 else cell for t, cell in enumerate(cells * 10)]
    comments = {worker: ["fine"] * 30 for worker in said}
    rows = batch_of(said, comments, names=(name, "Answer.comment"), word="{}")
    with pytest.warns(cf.InputWarning, match="comment"):
        found, summary = blank_rows(rows, kind="number" if form == "number" else None)
    assert found == {(f"h{t}", "di") for t in range(30) if t % 3 == t % 2}
    assert "'di' left blank: 10 empty assignments" in summary


@pytest.mark.parametrize("form", ["labels", "ticks", "boxes"])
def test_marking_nothing_as_others_do_is_an_answer(form):
    name, cells, nothing = FORMS[form]
    said = {worker: [*cells, nothing] * 10 for worker in ("ann", "bo", "cy", "di")}
    said["di"][0] = nothing  # an honest miss
    assert not blank_rows(batch_of(said, names=(name,), word="{}"))[0]


def test_nobody_is_rejected_for_a_form_that_came_back_empty():
    said = {worker: [ticks(name) for name in "abc" * 10] for worker in ("ann", "bo", "cy")}
    said["di"] = [ticks("a"), *[ticks()] * 29]
    assert fates(batch_of(said, names=("Answer.taskAnswers",), word="{}")) == ({"di"}, set())


def test_the_earliest_approval_of_the_blank_rows_is_given():
    said = {worker: list("abcabc") for worker in ("ann", "bo", "cy")}
    said["cy"][:4] = [""] * 4
    times = {worker: ["Mon Oct 28 09:00:00 PDT 2024"] * 6 for worker in said}
    times["cy"][:4] = [
        "",
        "Fri Nov 08 09:00:00 PST 2024",
        "Sun Nov 03 01:10:00 PST 2024",
        first := "Sun Nov 03 01:50:00 PDT 2024",
    ]
    rows = batch_of(said, times, names=("Answer.colour", "AutoApprovalTime"), word="{}")
    assert blank_rows(rows)[1].endswith(f"the earliest is {first}")


def test_many_classes_take_no_table_of_answers_by_classes():
    said = answers_of(["honest"] * 5, n=400, k=10**6)[0]
    result = cf.aggregate(stream(batch_of(said)), kind="label")
    result.workers  # noqa: B018
    tracemalloc.start()
    decisions([result])
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 4 * result.answers.n_answers * result.answers.n_classes


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("task,worker,label\n1,a,x\n", "no column HITId"),
        ("", "no column HITId"),
        ("HITId,AssignmentId,WorkerId,Answer.a\nh,a,w,x,y\n", "line 2: has more cells"),
        ('HITId,AssignmentId,WorkerId,Answer.a\nh,a,w,"x', "line 2: unexpected end"),
    ],
)
def test_what_is_no_batch_is_refused(text, message):
    with pytest.raises(cf.InputError, match=message):
        cf.review(io.BytesIO(text.encode()))


@pytest.mark.parametrize("method", ["auto", "majority"])
def test_p_wrong_follows_the_error_rate_even_for_a_lone_answer(method):
    random = np.random.default_rng(0)
    task = np.repeat(np.arange(3000), np.resize([1, 3, 5], 3000))
    worker = (random.integers(30, size=3000)[task] + np.arange(len(task))) % 30
    wrong = random.random(len(task)) > np.linspace(0.5, 0.95, 30)[worker]
    label = (random.integers(3, size=3000)[task] + wrong * random.integers(1, 3, len(task))) % 3
    judged = cf.aggregate((task, worker, label), method).judged()
    p = (
        judged.to_pandas()
        .set_index(["task", "worker"])["p_wrong"][[*zip(task, worker, strict=True)]]
        .to_numpy()
    )
    for rows in (task % 3 == 0, p < 0.1, (p > 0.1) & (p < 0.5), p > 0.5):
        # The default allows for shared mistakes, and these workers share none.
        assert p[rows].mean() == pytest.approx(wrong[rows].mean(), abs=0.1)
    assert np.mean((p - wrong) ** 2) < 0.6 * wrong.var()


def test_judged_follows_gold(cli):
    Path("a.csv").write_text("task,worker,label\nt,a,x|y\nt,b,x\nu,a,y\nu,b,y\n")
    Path("g.csv").write_text("task,label\nt,x\n")
    cli("aggregate a.csv --multi-label --gold g.csv --judged j.csv")
    assert Path("j.csv").read_text().splitlines()[1::3] == ["t,a,x|y,x,1", "t,b,x,x,0"]


@pytest.mark.filterwarnings("ignore::crowdfuse.InputWarning")
@pytest.mark.parametrize("field", ["button", "clock", "device", "echo"])
def test_a_field_that_does_not_depend_on_the_task_is_no_answer(field):
    said = {worker: list("abc" * 10) for worker in ("ann", "bo", "cy", "di")}
    said["cy"][:6], said["di"] = [""] * 6, [""] * 30
    random = np.random.default_rng(0)
    make = {
        "button": lambda: ["Go"] * 30,
        "clock": lambda: random.integers(800, 30000, 30),
        "device": lambda: random.choice(["Chrome", "Firefox"], 30),
        "echo": lambda: [f"h{t}" for t in range(30)],
    }[field]
    extra = {worker: make() for worker in said}
    rows = batch_of(said, extra, names=("Answer.colour", "Answer.x"), word="{}")
    expected = {(f"h{t}", w) for w in said for t in range(30) if not said[w][t]}
    assert blank_rows(rows)[0] == expected


@pytest.mark.filterwarnings("ignore::crowdfuse.InputWarning")
def test_a_consent_box_among_other_boxes_is_no_answer():
    workers = ("ann", "bo", "cy", "di")
    cat, dog = (
        {w: ["true" if t % 3 == i and w != "di" else "false" for t in range(30)] for w in workers}
        for i in range(2)
    )
    names = ("Answer.cat.on", "Answer.dog.on", "Answer.ok.on")
    rows = batch_of(cat, dog, {w: ["true"] * 30 for w in workers}, names=names, word="{}")
    found = blank_rows(rows)[0]
    assert {worker for _, worker in found} == {"di"}
    assert len(found) >= 20

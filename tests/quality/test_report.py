import json
import re
import shutil
from base64 import b64decode
from datetime import date
from pathlib import Path

import numpy as np
import pytest

import crowdfuse as cf
from crowdfuse._base.discreet import unsigned
from tests.helpers import ROOT, crowd

pytestmark = pytest.mark.once

MARKUP = "</td></script><img src=x onerror=alert(1)>$\\frac{$&amp;\x01"


@pytest.fixture(scope="module")
def browser():
    api = pytest.importorskip("playwright.sync_api")
    if not (
        program := next(
            filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None
        )
    ):
        pytest.skip("Chromium is not on the PATH")
    with api.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=program)


@pytest.fixture
def opened(browser, tmp_path):
    """opened(result): its report in the browser, which must not complain or fetch anything."""
    page, events = browser.new_page(), []
    for name in ("console", "pageerror", "dialog"):
        page.on(name, events.append)
    page.on(
        "request",
        lambda r: r.url.startswith("data:") or r.is_navigation_request() or events.append(r.url),
    )

    def open_report(result):
        result.report(tmp_path / "report.html")
        page.goto((tmp_path / "report.html").as_uri())
        n_images = 4 + page.locator("#agreement img").count()
        assert (
            page.evaluate("[...document.images].map(i => i.naturalWidth > 0)") == [True] * n_images
        )
        return page

    yield open_report
    page.close()
    assert not events


def cells(page, table, index):
    return page.locator(f"#{table} tbody tr:visible td:nth-child({index})").all_inner_texts()


@pytest.mark.parametrize("multi_label", [False, True])
def test_it_renders_sorts_and_searches(opened, multi_label):
    result = cf.aggregate(cf.simulate.crowd(400, 25, multi_label=multi_label, spammers=0.2).answers)
    page = opened(result)
    confidence = result.tasks["confidence"].to_numpy()
    sure = f"{(confidence >= 0.9).sum()} of 400 label sets have a high confidence"
    assert page.inner_text("h2").startswith(sure if multi_label else "The error rate is between")
    assert f"{1 - confidence.mean():.1%}" in page.inner_text("#verdict")

    sizes = sorted(result.workers["n_answers"].to_pylist())
    for expected in (sizes, sizes[::-1]):
        page.click("#workers th:has-text('Answers')")
        assert list(map(int, cells(page, "workers", 3))) == expected
    page.fill("[data-table=workers]", "CONSTANT")
    constant = [row["worker"] for row in result.workers.to_pylist() if row["flag"] == "constant"]
    assert len(constant) == 2
    assert sorted(cells(page, "workers", 1)) == sorted(constant)
    page.click("#tasks th:has-text('Confidence')")
    assert (shown := cells(page, "tasks", 3)) == sorted(shown)
    assert len(shown) == (confidence < 0.9).sum()

    page.set_viewport_size({"width": 360, "height": 700})
    assert page.evaluate("document.documentElement.scrollWidth") <= 360


def test_markup_stays_text(opened):
    table = {
        "task": [MARKUP] * 3,
        "worker": [MARKUP, "b", "c"],
        "label": [MARKUP, "日本", ""],
        "text": [MARKUP] * 3,
    }
    result = cf.aggregate(table)
    page = opened(result)
    assert MARKUP[:-1] in [text.strip() for text in cells(page, "workers", 1)]
    assert [cells(page, "tasks", i)[0].strip() for i in (1, 2, 3)] == [MARKUP[:-1]] * 3
    assert page.inner_text("#account").split("Left out: blank")[1].split()[0] == "1"
    assert "<img" not in result._repr_html_()


@pytest.mark.parametrize(
    "text", ["t1: a=x", "t1: a=x; t2: b=y", "t1: a={x}; t2: a={}", "t1: a=x b=x; t2: a="]
)
def test_tiny_jobs_have_a_report(opened, text):
    assert "undefined" in opened(cf.aggregate(crowd(text))).inner_text("#agreement")


def test_a_large_job_stays_small_and_says_what_is_left_out(tmp_path):
    random = np.random.default_rng(0)
    task, worker = np.repeat(np.arange(6000), 3), random.integers(3000, size=18_000)
    task, worker = ([f"{i}" + '"' * 400 for i in ids] for ids in (task, worker))
    table = {
        "task": task,
        "worker": worker,
        "label": random.integers(40, size=18_000),
        "text": task,
    }
    cf.aggregate(table, "majority").report(tmp_path / "report.html")
    page = (tmp_path / "report.html").read_text("utf-8")
    assert len(page.encode()) < 5e6
    for words in (
        "relabel lists more",
        "writes them all",
        "The 12 commonest of 40",
        "A sample of",
        "not calibrated",
    ):
        assert words in page


def test_the_command_writes_the_same_page_every_time(cli):
    cli("simulate -o answers.csv --truth truth.csv")
    for name in ("a", "b"):
        cli(f"aggregate answers.csv -o labels.csv --report {name}.html")
    assert Path("a.html").read_bytes() == Path("b.html").read_bytes()
    assert "also an input" in cli("aggregate answers.csv --report answers.csv", 2).err


def test_it_has_a_date_and_a_title_that_stays_text(cli):
    Path("duels.csv").write_text("worker,left,right,label\na,x,y,x\nb,x,y,y\n")
    for job in (
        ["aggregate", ROOT / "examples/photos.csv"],
        ["aggregate", ROOT / "examples/dishes.csv", "--question", "all"],
        ["rank", "duels.csv"],
    ):
        before = date.today()
        cli([*job, "-o", "out.csv", "--report", "report.html", "--title", "<i>Week 12"])
        page = Path("report.html").read_text("utf-8")
        assert "<h1>&lt;i&gt;Week 12</h1>" in page
        assert "<i>" not in page
        assert any(f"<time>{day}</time>" in page for day in (before, date.today()))


def test_a_doubtful_task_shows_who_said_what_and_only_web_addresses_are_links(opened):
    links = ["https://example.org/a.jpg?b=1&c='2'", "HTTP://example.org/b"]
    others = ["javascript:void(0)", "data:text/html,x", "file:///a.jpg", "//example.org"]
    texts = [*links, *others, "see https://example.org", 'https://example.org/"x']
    rows = [
        (f"t{i}", worker, label, text)
        for i, text in enumerate(texts)
        for worker, label in (("ann", "cat"), ("bo", "dog"), ("cy", "dog"))
    ]
    table = dict(zip(("task", "worker", "label", "text"), zip(*rows, strict=True), strict=True))
    page = opened(cf.aggregate({name: list(own) for name, own in table.items()}, "majority"))
    assert sorted(cells(page, "tasks", 2)) == sorted(texts)
    assert {link.get_attribute("href") for link in page.locator("a").all()} == set(links)
    assert set(cells(page, "tasks", 7)) == {"dog ×2 bo, cy\ncat ann"}  # noqa: RUF001


def test_it_fits_a_desk_a_phone_and_a_few_pages(opened):
    answers = cf.simulate.crowd(300, 60, n_classes=30, spammers=0.2).answers
    page = opened(cf.aggregate(answers, "majority"))
    assert page.locator("#tasks tbody tr").count() > 150
    assert 1 < len(re.findall(rb"/Type /Page\b", page.pdf(format="A4"))) <= 4
    for width in (1200, 360):
        page.set_viewport_size({"width": width, "height": 700})
        assert page.evaluate(
            "[...document.querySelectorAll('html, .scroll')].every(e => e.scrollWidth <= e.clientWidth)"
        )
        assert page.locator("#workers td:nth-child(2)").first.is_visible()
        assert page.locator("#workers .flag").first.is_visible()
    for table in ("workers", "tasks"):
        page.fill(f"[data-table={table}]", "no such row")
        assert not cells(page, table, 1)


def test_unanswered_tasks_do_not_crowd_out_who_said_what(cli):
    cli("simulate --kind ranking --n-tasks 20 -o orders.csv --truth truth.csv")
    with open("orders.csv", "a") as file:
        file.writelines(f"blank{i},w1,,\n" for i in range(15))
    cli("aggregate orders.csv -o merged.csv --report report.html")
    page = Path("report.html").read_text("utf-8")
    assert "blank14" in page
    assert '<div class="sketch">' in page
    assert "not the chance that the whole order is right" in page
    assert "wrong orders" not in page


@pytest.mark.parametrize(
    ("link", "wanted"),
    [
        (
            "https://h.org/a.png?X-Amz-Credential=SECRET&X-Amz-Signature=SECRET",
            "https://h.org/a.png",
        ),
        ("https://me:SECRET@h.org/a?tk=SECRET&v=clip42#token=SECRET", "https://h.org/a?v=clip42"),
        ("see s3://b/a.png?SECRET, then", "see s3://b/a.png, then"),
        ("/data/?d=p0.png&sig=SECRET", "/data/?d=p0.png"),
        ("https://h.org/?file=a%3Fsig%3DSECRET", "https://h.org/"),
        ("'https://me:SECRET...'", "'https://'"),
        ("Why? Since a=b, see http://h.org:80/a.", "Why? Since a=b, see http://h.org:80/a."),
    ],
)
def test_a_link_loses_only_its_secrets(link, wanted):
    assert unsigned(link) == wanted


@pytest.mark.parametrize("job", ["label", "text", "spans", "questions", "rank"])
def test_it_shows_no_signature_and_no_folder(cli, job):
    def link(name):
        return f"https://me:SECRET@h.org/{name}?sig=SECRET"

    rows = []
    for t, w in np.ndindex(3, 2):
        row = {"task": link(t), "worker": link(w), "text": link("t"), "label": link(w)}
        rows.append(
            row
            | {
                "spans": {"start": len(link("t")) - 6 - w, "end": len(link("t"))},
                "questions": {"size": "sl"[w]},
                "rank": {"left": link(0), "right": link(1)},
            }.get(job, {})
        )
    (folder := Path("a client").resolve()).mkdir()
    (path := folder / "answers.json").write_text(json.dumps({"rows": rows}))
    command = {
        "questions": ["aggregate", "--question", "label", "--question", "size"],
        "rank": ["rank"],
    }.get(job, ["aggregate", "--kind", job])
    cli([*command, path, "-o", "out.csv", "--report", "r.html"])
    page = Path("r.html").read_text("utf-8")
    page += "".join(b64decode(own).decode() for own in re.findall(r'xml;base64,([^"]*)', page))
    assert "https://h.org/" in page
    assert "answers.json" in page
    assert "SECRET" not in page
    assert "client" not in page


def test_a_note_on_one_of_several_files_has_no_folder(cli):
    Path("a client").mkdir()
    for worker in "ab":
        rows = [{"task": 1, "worker": worker, "label": f"caf\xe9 {worker}"}]
        Path(f"a client/{worker}.json").write_text(json.dumps(rows, ensure_ascii=False), "cp1252")
    cf.aggregate(["a client/a.json", Path("a client/b.json").resolve()]).report("r.html")
    page = Path("r.html").read_text("utf-8")
    assert "Note: b.json: is not UTF-8" in page
    assert "client" not in page


def test_workers_who_are_named_by_their_files_have_no_folder(cli):
    for worker in "ab":
        (folder := Path(f"client/{worker}/export")).mkdir(parents=True)
        (folder / "done.csv").write_text(f"task,label\n1,{worker}\n")
    cf.aggregate(Path("client").resolve()).report("r.html")
    page = Path("r.html").read_text("utf-8")
    assert ">a<" in page
    assert "client/" not in page

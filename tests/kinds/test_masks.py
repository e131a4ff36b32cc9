"""Masks: the run-length arithmetic against dense pixels and pycocotools, and what users' files hold."""

import json

import numpy as np
import pyarrow as pa
import pytest
from pycocotools import mask as coco_mask
from pycocotools.coco import COCO

import crowdfuse as cf
from crowdfuse._base import runs
from crowdfuse._kinds.masks import models
from tests.helpers import SHARED, column

pytestmark = pytest.mark.filterwarnings("ignore:__array__ implementation:DeprecationWarning")

OUTLINES = SHARED / "data/kinds/masks/outlines"
SQUARE = "7 2 4 2 33"  # 6 high and 8 wide, marked from 1 to 3 both ways


def text(pixels):
    return " ".join(map(str, runs.from_dense(pixels)))


def dense(lengths, height, width):
    lengths = np.array(lengths.split() if isinstance(lengths, str) else lengths, int)
    return np.repeat(np.arange(len(lengths)) % 2 == 1, lengths).reshape(width, height).T


def table(*cells, name="rle", **columns):
    n = len(cells)
    ids = {"task": ["t"] * n, "worker": [f"w{i}" for i in range(n)]}
    return pa.table(ids | {"height": [6] * n, "width": [8] * n, name: list(cells)} | columns)


def noise(random, *shape):
    return random.random(shape) < random.choice([0, 0.1, 0.5, 0.9, 1], (*shape[:-2], 1, 1))


def test_packed_strings_and_unions_match_pycocotools():
    random = np.random.default_rng(0)
    for _ in range(50):
        pixels = noise(random, 3, *random.integers(1, 70, 2))
        packed = [coco_mask.encode(np.asfortranarray(own, np.uint8)) for own in pixels]
        strings, size = [own["counts"].decode() for own in packed], pixels.shape[1:]
        assert runs.from_packed(strings[0]).tolist() == runs.from_dense(pixels[0]).tolist()
        assert (dense(runs.union(strings, *size), *size) == pixels.any(axis=0)).all()


def test_polygons_cover_what_pycocotools_does():
    random, both, either = np.random.default_rng(0), 0, 0
    for _ in range(30):
        polygons = random.uniform(-20, 220, (2, 10)).tolist()  # they cross, and leave the image
        theirs = coco_mask.decode(coco_mask.merge(coco_mask.frPyObjects(polygons, 150, 200))) > 0
        ours = dense(runs.from_polygons(polygons, 150, 200), 150, 200)
        both, either = both + (ours & theirs).sum(), either + (ours | theirs).sum()
    assert both / either > 0.99


@pytest.mark.parametrize("batch", [20, 2**16])
def test_overlap_and_vote_match_dense_pixels(batch, monkeypatch):
    monkeypatch.setattr(models, "_BATCH", batch)
    random = np.random.default_rng(0)
    pixels = noise(random, 60, 2, 6, 8)  # (answers, classes, height, width)
    ids = {
        "task": np.arange(120) // 10,
        "worker": np.arange(120) // 2 % 5,
        "label": ["a", "b"] * 60,
    }
    crowd = cf.read(table(*map(text, pixels.reshape(-1, 6, 8)), **ids))._crowd
    i, j = random.integers(60, size=(2, 200))
    expected = [x.sum(axis=(1, 2, 3)) for x in (pixels[i] & pixels[j], pixels[i], pixels[j])]
    assert (models.shared_pixels(crowd.values, i, crowd.values, j) == expected).all()

    share = random.dirichlet(np.ones(5), 12)
    found = models.vote(crowd.values, crowd.task_start, share.ravel())
    voted = np.zeros((12, 2, 48), bool)
    task = np.arange(12).repeat(found.sizes)
    for t, label, a, b in zip(task, found["label"], found["start"], found["stop"], strict=True):
        voted[t, label, a:b] = True
    shares = np.einsum("tw,twchx->tcxh", share, pixels.reshape(12, 5, 2, 6, 8))
    assert (voted == (shares >= 0.5).reshape(12, 2, 48)).all()


PACKED = coco_mask.encode(np.asfortranarray(dense(SQUARE, 6, 8), np.uint8))["counts"].decode()
CORNERS = [1, 1, 3, 1, 3, 3, 1, 3]


@pytest.mark.parametrize(
    ("name", "cell"),
    [
        ("rle", " 7,2, 4,2,33 "),
        ("rle", "7 1 0 1 4 2 33 0"),
        ("rle", "[7, 2, 4, 2, 33]"),
        ("rle", [7, 2, 4, 2, 33]),
        ("counts", PACKED),
        ("segmentation", json.dumps({"size": [6, 8], "counts": PACKED})),
        ("polygons", json.dumps([CORNERS])),
        ("polygons", "[[1, 1], [3, 1], [3, 3], [1, 3]]"),
    ],
)
def test_every_spelling_is_one_mask(name, cell):
    answers = cf.read(table(cell, cell, name=name), kind="mask")
    assert answers.to_arrow()["rle"].to_pylist() == [SQUARE] * 2


def test_json_in_one_cell():
    size = {"height": 6, "width": 8, "label": "cat"}
    halves = [size | {"rle": [7, 2, 39]}, size | {"rle": "13 2 33"}]
    cells = [size | {"polygons": [CORNERS]}, halves, size | {"polygons": []}, []]
    given = table(*map(json.dumps, cells), name="mask").drop_columns(["height", "width"])
    found = cf.read(given, kind="mask").to_arrow()
    assert found["rle"].to_pylist() == [SQUARE, SQUARE, None, None]
    assert found["label"].to_pylist() == ["cat", "cat", None, None]


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("6,8,7 2 4", "line 3.*add up to 13, but an image 6 high and 8 wide has 48"),
        ("6,8,50 -2", "line 3.*whole numbers"),
        ("6,8,47.5 0.5", "line 3.*whole numbers"),
        ("6,8,1 99999999999999999999999", "line 3.*whole numbers"),
        ("6,8,no mask", "line 3.*whole numbers"),
        ("6,8,oooooooooooo0", "line 3.*packed by COCO"),
        ('6,8,"[[1, 1, 3, 1]]"', "line 3.*three or more corners"),
        ('6,8,"[[1, 1, 3, 1, NaN, 2]]"', "line 3.*three or more corners"),
        ('6,8,"[1, 1, 3, 1, 3, 3]"', "line 3.*If this is a polygon"),
        ('6,8,"[[1, 1"', "line 3.*not valid JSON"),
        ('8,6,"{""size"": [6, 8], ""counts"": [48]}"', "line 3.*own size differs"),
        (",8,0 48", "line 3.*height and width"),
        ("1e9,1e9,0 5", "line 3.*limits are 100,000 a side"),
        ("8,6,0 48", "task 't' .* different sizes, 6 by 8 and 8 by 6"),
    ],
)
def test_faults_are_named(row, cause, tmp_path):
    (tmp_path / "a.csv").write_text(f"task,worker,height,width,rle\nt,a,6,8,{SQUARE}\nt,b,{row}\n")
    with pytest.raises(cf.InputError, match=cause):
        cf.read(tmp_path / "a.csv")


def test_gold_and_truth_must_fit_the_answers():
    answers, other = (
        table(SQUARE, SQUARE),
        table("0 48", height=[8], width=[6]).drop_columns("worker"),
    )
    with pytest.raises(cf.InputError, match=r"gold of task 't' .* different sizes"):
        cf.aggregate(answers, gold=other)
    with pytest.raises(cf.InputError, match="different sizes"):
        cf.evaluate(cf.aggregate(answers), other)
    labelled = table(SQUARE, label=["cat"]).drop_columns("worker")
    with pytest.raises(cf.InputError, match="both give their masks a label"):
        cf.aggregate(answers, gold=labelled)
    assert cf.evaluate(cf.aggregate(answers), labelled)["mean_iou"] == 1


def test_gold_without_labels_takes_the_only_class():
    answers = table(SQUARE, SQUARE, label=["cat"] * 2)
    result = cf.aggregate(answers, kind="mask", gold=table(SQUARE).drop_columns("worker"))
    assert result.tasks["label"].to_pylist() == ["cat"]
    assert result.workers["gold_skill"].to_pylist() == [1, 1]


def test_beside_a_label_masks_are_the_answer_if_workers_differ_in_them():
    assert cf.read(table(SQUARE, "0 48", label=["cat"] * 2)).kind == "mask"
    assert cf.read(table(SQUARE, SQUARE, label=["good", "bad"])).kind == "label"


def test_a_huge_image_is_never_decoded(tmp_path):
    side = 46_000
    cells = [f"{start} {side * side - start}" for start in (5, 10**9 + 5, 2 * 10**9)]
    result = cf.aggregate(table(*cells, height=[side] * 3, width=[side] * 3))
    assert result.tasks["rle"].to_pylist() == [cells[1]]
    result.report(tmp_path / "report.html")
    assert "IoU 1.00 with the result" in (tmp_path / "report.html").read_text("utf-8")


def test_nothing_wins_only_if_most_marked_nothing():
    assert cf.aggregate(table(SQUARE, "48", None)).labels == {"t": []}
    scattered = cf.aggregate(table("0 4 44", "10 4 34", "20 4 24")).tasks.to_pylist()[0]
    assert scattered["rle"]
    assert scattered["confidence"] < 0.3


def test_scattered_marks_give_nothing_where_images_can_be_empty():
    answers = table("0 4 44", "10 4 34", "20 4 24", "48", "48", "48", task=[*"aaabbb"])
    assert cf.aggregate(answers, kind="mask").labels == {"a": [], "b": []}


def test_what_everyone_marked_outlasts_a_dispute_about_its_class():
    cells = ["2 8 38", "3 8 37", "4 8 36", *["20 4 24"] * 3]
    answers = table(*cells, worker=[*"uvwuvw"], label=[*"abcddd"])
    rows = cf.aggregate(answers, kind="mask").tasks.to_pylist()
    assert [row["rle"] for row in rows] == ["4 6 38", "20 4 24"]
    assert rows[0]["confidence"] < 0.5


@pytest.mark.parametrize("memory", [None, "100kB"])
def test_pycocotools_opens_the_export(memory, tmp_path):
    job = cf.simulate.mask_crowd(20, 8, image_size=40)
    result = cf.aggregate(job.answers.to_arrow(), memory=memory)
    result.export(tmp_path / "coco.json")
    coco = COCO(tmp_path / "coco.json")
    for row, own in zip(result.tasks.to_pylist(), coco.anns.values(), strict=True):
        assert coco.imgs[own["image_id"]]["task"] == row["task"]
        assert (coco.annToMask(own) == dense(row["rle"], 40, 40)).all()
        assert own["bbox"] == coco_mask.toBbox(coco.annToRLE(own)).tolist()
        assert own["area"] == coco_mask.area(coco.annToRLE(own))
        assert own["score"] == pytest.approx(row["confidence"], abs=1e-6)


def test_simulated_spammers_are_flagged_and_outvoted():
    job = cf.simulate.mask_crowd(150, 20, spammers=0.2, accuracy=0.8, image_size=48)
    result = cf.aggregate(job.answers)
    flagged = {worker for worker, flag in column(result.workers, "flag").items() if flag}
    assert {w for w, kind in column(job.workers, "kind").items() if kind == "random"} <= flagged
    assert len(flagged) <= 5
    assert cf.evaluate(result, job.truth)["mean_iou"] > 0.85


@pytest.mark.skipif(not OUTLINES.exists(), reason="needs the public data")
def test_real_outlines():
    result = cf.aggregate(OUTLINES / "answers.csv")
    found = cf.evaluate(result, OUTLINES / "truth.csv")["mean_iou"]
    assert found >= 0.846
    assert np.mean(result.tasks["confidence"].to_pylist()) == pytest.approx(found, abs=0.02)

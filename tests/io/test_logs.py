"""Evaluation tools' logs. Inspect 0.3 and promptfoo 0.121 wrote the fixtures, with mock models."""

import io
import json

import pytest

import crowdfuse as cf
from tests.helpers import ROOT, column

pytestmark = [pytest.mark.once, pytest.mark.filterwarnings("ignore::crowdfuse.InputWarning")]

LOGS = ROOT / "tests/fixtures/logs"


def lines(*records):
    return io.BytesIO("\n".join(map(json.dumps, records)).encode())


def test_inspects_archives_rank_models_by_their_scorers():
    ranking = cf.rank(sorted(LOGS.glob("*.eval")))
    assert column(ranking.items, "score") == {"mockllm/strong": 7 / 8, "mockllm/weak": 3 / 8}
    assert column(ranking.items, "n_prompts") == {"mockllm/strong": 4, "mockllm/weak": 4}
    assert cf.read(LOGS / "inspect_weak.eval").classes == ["C", "I"]


def test_inspects_other_scores_are_questions_and_a_failed_sample_is_counted():
    found = cf.rank(LOGS / "inspect_rubric.json", question="all")
    scores = {name: own.items["score"][0].as_py() for name, own in found.items()}
    assert scores == pytest.approx({"verdict": 1 / 3, "style": 7 / 3, "brevity": 4 / 9})
    assert cf.read(LOGS / "inspect_rubric.json", question="verdict").account.left_out == {
        "failed in the tool": 1
    }


def test_promptfoos_graders_are_judges_and_its_errors_are_no_verdicts():
    whole = json.loads((LOGS / "promptfoo.json").read_text())
    for source in (LOGS / "promptfoo.json", lines(*whole["results"]["results"])):
        answers = cf.read(source)
        verdicts = {
            (row["task"], row["worker"][-9:-3]): row["label"]
            for row in answers.to_arrow().to_pylist()
        }
        assert verdicts["one/mute", "judge1"] == "fail"
        assert verdicts["two/parrot", "judge1"] == "pass"
        assert (len(verdicts), answers.account.left_out) == (9, {"failed in the tool": 4})


def test_fastchats_second_game_is_the_other_way_round():
    game = {"model_1": "x", "model_2": "y", "judge": ["j", "pair-v2"], "turn": 1}
    winners = [("model_2", "model_2"), ("model_1", "model_2"), ("error", "model_1")]
    records = [
        game | {"question_id": i, "g1_winner": a, "g2_winner": b}
        for i, (a, b) in enumerate(winners)
    ]
    assert cf.aggregate(lines(*records)).labels == {"0": "y", "1": "tie", "2": "x"}


def test_fastchats_scores_pool_the_turns():
    scores = {(0, 1): 8, (0, 2): 6, (1, 1): 2, (1, 2): -1}
    record = {"model": "x", "judge": ["j", "single-v1"], "judgment": ""}
    records = [
        record | {"question_id": q, "turn": turn, "score": own} for (q, turn), own in scores.items()
    ]
    assert column(cf.rank(lines(*records)).items, "score") == {"x": 4.5}


def test_alpaca_evals_preferences_are_shares_of_a_win(tmp_path):
    record = {
        "generator_1": "x",
        "generator_2": "y",
        "output_1": "short",
        "output_2": "much longer",
        "annotator": "j",
    }
    records = [
        record | {"instruction": f"Say {i}", "preference": 1.6 + 0.3 * (i % 2)} for i in range(400)
    ]
    (pair,) = cf.rank(lines(*records)).differences().to_pylist()
    assert (pair["item"], pair["win_rate"]) == ("y", pytest.approx(0.75, abs=0.005))
    cf.aggregate(lines(*records)).export(path := tmp_path / "pairs.jsonl")
    first = json.loads(path.read_text().splitlines()[0])
    assert (first["prompt"], first["chosen"], first["rejected"]) == (
        "Say 0",
        "much longer",
        "short",
    )


def test_a_damaged_log_is_named():
    with pytest.raises(cf.InputError, match="is not as Inspect writes it"):
        cf.read(lines({"status": "success", "eval": {}}))

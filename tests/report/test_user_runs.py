import csv

import numpy as np
import pytest
from report import synthetic
from report.synthetic import row, write_user_run

from thinktwice import report
from thinktwice.report import questions
from thinktwice.report.contents import Contents
from thinktwice.runs import RunFolder

EVAL_ARMS = {
    "greedy": {"greedy": {}},
    "vote": {"greedy": {}, "vote": {"k": 8, "share": 0.75}},
    "p-true": {"p-true": {"confidence": 0.6, "label_mass": 0.9}},
    "s2a": {"baseline": {}, "s2a": {}},
    "self-correct": {"attempt-1": {}, "attempt-2": {}},
    "think-twice": {"think-twice": {"confidence": 0.6, "abstained": False}},
}


def answer(q, arm, right, labelled=True, **fields):
    made = row(q, arm, right, prompt=f"Question {q}?", response="It is 1.", gold="1", **fields)
    if not labelled:
        made |= {"gold": None, "outcome": "cut_off" if q % 10 == 0 else None}
    return made


def evaluation(folder, method, labelled=True):
    rows = [
        answer(q, arm, q < 10 * (1 + index), labelled, **fields)
        for index, (arm, fields) in enumerate(EVAL_ARMS[method].items())
        for q in range(40)
    ]
    return write_user_run(folder, "eval", method, rows)


def sheet(folder):
    with (folder / "questions.csv").open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


@pytest.mark.parametrize("method", ["vote", "s2a", "self-correct"])
def test_before_and_after_comes_first(tmp_path, method):
    first, before, *_ = report.headlines(evaluation(tmp_path, method))
    assert "+25.0 points" in first
    assert "from 25.0% to 50.0%" in first
    assert "wrong 45.0%, no answer 15.0%, cut off 15.0%" in before


@pytest.mark.parametrize("method", EVAL_ARMS)
def test_unlabelled_questions_give_no_accuracy(tmp_path, method):
    *measured, note = report.headlines(evaluation(tmp_path, method, labelled=False))
    assert "no accuracy" in note
    assert not any(word in line.lower() for line in measured for word in ("accuracy", "auroc"))
    assert any("cut off: 10.0%" in line for line in measured)
    assert not any("right_pct" in frame for frame in report.tables(tmp_path).values())
    (section,) = Contents(RunFolder(tmp_path)).sections
    assert section.charts
    assert "accuracy" not in " ".join(chart.name for chart in section.charts)


def test_a_partly_labelled_file_is_scored_on_its_labelled_part(tmp_path):
    rows = [answer(q, "greedy", True, labelled=q < 10) for q in range(40)]
    accuracy, note = report.headlines(write_user_run(tmp_path, "eval", "greedy", rows))
    assert "accuracy: 100.0%" in accuracy
    assert "n = 10" in accuracy
    assert "10 of 40" in note


def test_abstaining_is_reported_with_the_accuracy_of_the_rest(tmp_path):
    rows = [
        answer(q, "think-twice", q < 20, confidence=1 - q / 40, abstained=q >= 25)
        for q in range(40)
    ]
    lines = "\n".join(report.headlines(write_user_run(tmp_path, "eval", "think-twice", rows)))
    for part in ("AUROC 1.000", "abstained: 37.5%", "accuracy when it answers: 80.0%"):
        assert part in lines


def test_p_ik_needs_neither_answers_nor_labels(tmp_path):
    rows = [row(q, "p-ik", confidence=q / 10, prompt="?", gold=None) for q in range(11)]
    index = report.build_report(write_user_run(tmp_path, "eval", "p-ik", rows))
    assert "mean confidence: 50.0%" in report.headlines(tmp_path)[0]
    assert sheet(index.parent)[3] == {"id": "q3", "question": "?", "confidence": "0.3"}
    assert list((tmp_path / "figures").glob("*.png"))


def test_the_sheet_has_a_safe_row_per_question(tmp_path):
    rows = [
        answer(q, arm, True) | {"prompt": "=1+1", "gold": "007", "answer": f"@{arm}"}
        for arm in ("baseline", "s2a")
        for q in range(3)
    ]
    index = report.build_report(write_user_run(tmp_path, "eval", "s2a", rows))
    first, *others = sheet(tmp_path)
    assert len(others) == 2
    assert (first["question"], first["gold"], first["s2a: answer"]) == ("'=1+1", "007", "'@s2a")
    assert first["baseline: tokens"] == "20"
    assert "baseline to s2a" in index.read_text(encoding="utf-8")
    assert "baseline to s2a" in (tmp_path / "tables/summary.csv").read_text()


@pytest.mark.parametrize(
    ("method", "study", "first"),
    [
        ("pik", "p-ik", "AUROC"),
        ("scpo", "scpo", "Accuracy, before to after training: +"),
        ("score", "score", "Accuracy, before to after training: +"),
    ],
)
def test_training_leads_with_its_result(tmp_path, method, study, first):
    rng = np.random.default_rng(0)
    rows = [r | {"prompt": "?", "gold": "1"} for r in synthetic.CASES[study][1](rng, 30)]
    training = [{"seed": 0, "arm": study, "step": step, "loss": 1 / step} for step in (1, 2)]
    write_user_run(tmp_path, "train", method, rows, training)
    assert first in report.headlines(tmp_path)[0]
    (section,) = Contents(RunFolder(tmp_path)).sections
    assert section.charts[-1].name == f"train-{method}-training"
    assert len(questions.sheet(section.case)) == 30


@pytest.mark.parametrize("method", ["scpo", "score"])
def test_training_without_labels_gives_no_accuracy(tmp_path, method):
    made = synthetic.CASES[method][1](np.random.default_rng(0), 10)
    write_user_run(tmp_path, "train", method, [r | {"gold": None, "outcome": None} for r in made])
    *measured, note = report.headlines(tmp_path)
    assert "no accuracy" in note
    assert "accuracy" not in " ".join(measured).lower()
    assert not any("right_pct" in frame for frame in report.tables(tmp_path).values())
    (section,) = Contents(RunFolder(tmp_path)).sections
    assert section.charts


def test_pretraining_reports_its_loss(tmp_path):
    training = [{"step": step, "loss": 4 / step} for step in (1, 2, 4)]
    report.build_report(write_user_run(tmp_path, "train", "pocket", None, training))
    assert "from 4.000 at step 1 to 1.000 at step 4" in report.headlines(tmp_path)[0]
    assert (tmp_path / "figures/train-pocket-training.png").exists()

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from report.synthetic import row, write_case

import thinktwice as tt
from thinktwice import report
from thinktwice.cli import main
from thinktwice.experiments.user_ask import kind_of
from thinktwice.runs import RunFolder

SHORT = {"template": "{question}", "max_tokens": 16}
CALIBRATED = {"calibration_questions": 200, "error_rate": 0.3, "distractors": "never"}
SUM = "Add up the digits: 1 2 3 1 2 3"


@pytest.fixture(scope="module", autouse=True)
def no_figures():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("thinktwice.report.api.draw_figures", lambda contents: iter(()))
        patch.setattr("thinktwice.report.page.render_page", lambda contents, pngs: "")
        yield


@pytest.fixture(scope="module")
def problems():
    return [tt.Problem(p.question, p.answer) for p in tt.load_task("totals").problems("dev", 300)]


@pytest.fixture(scope="module")
def calibrated(problems, tmp_path_factory):
    out = tmp_path_factory.mktemp("calibrated")
    return tt.evaluate(
        "pocket", problems, "think-twice", settings=CALIBRATED, prompting=SHORT, out=out
    )


def test_ask_shows_its_steps_votes_and_tokens(capsys):
    main(["ask", SUM, "--model", "pocket"])
    shown = capsys.readouterr().out
    for part in ("Stopped at", "Votes", "Tokens: ", "Answer: 12 (probability", "not calibrated"):
        assert part in shown


def test_an_abstention_keeps_its_guess():
    answer = tt.ask(SUM, "pocket", settings={"threshold": 1})
    assert (answer.answer, answer.guess) == (None, "12")
    assert "I don't know" in str(answer)


def test_ask_does_what_the_evaluation_measured(calibrated):
    rows = RunFolder(calibrated.folder).rows("eval/results").query("arm == 'think-twice'")
    assert len(rows) == 60  # The test split alone, since the calibration used another.
    assert set(rows["abstained"]) == {True, False}
    for found in rows.groupby("abstained").head(2).itertuples():
        answer = tt.ask(found.prompt, "pocket", calibration=calibrated)
        assert (answer.guess, answer.answer is None) == (found.answer, found.abstained)
        assert (answer.calibrated, answer.total_tokens) == (True, found.total_tokens)
        assert answer.probability == pytest.approx(found.confidence, abs=1e-3)
    assert "at most 30% of the answers" in str(answer)


def test_a_stored_calibration_answers_as_it_did():
    """This one knows nothing of digits, and its guarantee holds for its own policy alone."""
    stored = Path(__file__).with_name("stored-calibration")
    rows = RunFolder(stored).rows("eval/results").query("arm == 'think-twice'")
    assert rows["stopped"].nunique() > 1
    for found in rows.itertuples():
        answer = tt.ask(found.prompt, "pocket", calibration=stored)
        assert (answer.guess, answer.total_tokens) == (found.answer, found.total_tokens)
        assert answer.probability == pytest.approx(found.confidence, abs=1e-3)


def test_eval_needs_no_labels(problems, tmp_path):
    data = [tt.Problem(problem.question) for problem in problems[:4]]
    result = tt.evaluate("pocket", data, "think-twice", prompting=SHORT, out=tmp_path)
    assert len(result.questions) == 4 and "abstained" in str(result)


def test_a_models_own_head_is_read(problems, tmp_path):
    tt.train("pik", "pocket", problems[:40], prompting=SHORT, settings={"samples": 2}, out=tmp_path)
    assert any("P(IK)" in step for step in tt.ask(SUM, tmp_path).steps)
    with pytest.raises(tt.ThinktwiceError, match="calibration_split=dev"):
        tt.evaluate(tmp_path, problems, "think-twice", settings=CALIBRATED, out=tmp_path / "more")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"settings": {"error_rate": 0.1}}, "calibration_questions of 44"),
        ({"settings": CALIBRATED, "split": "all"}, "some questions twice"),
        ({"settings": CALIBRATED}, "needs 20 questions with answers"),
        ({"settings": {"retry": "always"}, "prompting": {"max_tokens": 9000}}, "context"),
    ],
)
def test_eval_refuses_before_it_writes(problems, tmp_path, options, message):
    with pytest.raises(tt.ThinktwiceError, match=message):
        tt.evaluate("pocket", problems[:20], "think-twice", out=tmp_path / "out", **options)
    assert not (tmp_path / "out").exists()


def test_ask_refuses_what_would_void_a_calibration(calibrated, tmp_path):
    other = tt.load("pocket")
    other.name = "other"
    for message, options in {
        "not empty": {"question": " "},
        "cannot calibrate": {"settings": CALIBRATED},
        "fixes the settings": {"calibration": calibrated, "settings": {"samples": 2}},
        "calibrates pocket": {"calibration": calibrated, "model": other},
        "manifest|not a": {"calibration": tmp_path},
    }.items():
        with pytest.raises(tt.ThinktwiceError, match=message):
            tt.ask(**{"question": SUM, "model": "pocket"} | options)


def test_a_date_does_not_make_a_sum():
    assert kind_of("Who won the cup in 1998 and 2018?") == kind_of("How many moons?") == "text"
    assert kind_of("What is 17 * 3?") == kind_of("How many legs have 4 cats?") == "number"


def test_the_experiment_gives_each_arm_its_questions(tmp_path):
    changes = ["wide_questions=3", "head_questions=8", "sweep.samples=[1,2]", "questions=7"]
    changes.append("compared_questions=6")
    overrides = [f"beyond.think-twice.{change}" for change in changes]
    tt.reproduce("smoke", ["beyond.think-twice"], overrides, tmp_path, lambda line: None)
    rows = RunFolder(tmp_path).rows("beyond/think-twice/results")
    sizes = rows.fillna({"k": 0, "value": 0}).groupby(["arm", "k", "value"]).size()
    assert (sizes["vote", 16, 0], sizes["vote", 32, 0], sizes["cisc", 16, 1]) == (6, 3, 2)
    assert sizes["think-twice", 0, 0] == sizes["greedy", 0, 0] == 7
    assert {"adaptive", "plus-hopeless", "no-learning", "plus-retry", "samples=2"} <= set(
        rows["arm"]
    )
    tokens = rows.set_index("question").query("k == 16").groupby("arm")["total_tokens"]
    judging = (tokens.get_group("cisc") - tokens.get_group("vote")).dropna()
    assert len(judging) == 2 and (judging > 100).all()


def test_the_claims_recover_planted_effects(tmp_path):
    rng, rows = np.random.default_rng(0), []
    for q in range(3000):
        signals = {"vote-share": rng.random(), "log-prob": rng.random()}
        p = 1 / (1 + np.exp(6 * (1 - sum(signals.values()))))
        right = rng.random() < p
        decision = {"confidence": p, "abstained": p < 0.8, "signals": signals | {"rough": p / 2}}
        rows += [
            row(q, "think-twice", right, total_tokens=100, **decision),
            row(q, "vote", right, k=16, total_tokens=500),
            row(q, "adaptive", right and q % 2, value=0.8, total_tokens=50),
            row(q, "adaptive", right, value=0.9, total_tokens=200),
            row(q, "adaptive", right, value=0.95, total_tokens=300),
        ]
    write_case(tmp_path, "think-twice", rows, method={"error_rate": 0.1})
    ledger = report.ledger(tmp_path).query("n > 0").set_index("claim")
    assert len(ledger) == 6 and set(ledger["verdict"]) == {"reproduced"}
    ours = pd.DataFrame(rows).query("arm == 'think-twice'")
    right, answered = ours["outcome"] == "right", ours["abstained"].eq(False)
    assert ledger["estimate"].filter(regex="saving|adaptive|error|coverage").tolist() == (
        pytest.approx(
            [5, 2, 100 * (right[answered].mean() - 0.9), 0.9 * answered.mean() / right.mean()],
            abs=1e-4,
        )
    )


def test_overconfidence_and_silence_do_not_pass(tmp_path):
    decision = {"confidence": 0.9, "abstained": True, "signals": {"log-prob": 0.5}}
    rows = [row(q, "think-twice", q % 2, total_tokens=1, **decision) for q in range(200)]
    write_case(tmp_path, "think-twice", rows, method={"error_rate": 0.1})
    verdicts = report.ledger(tmp_path).set_index("claim")["verdict"]
    assert verdicts["beyond.calibrated"] == verdicts["beyond.coverage"] == "contradicted"
    assert verdicts["beyond.error_rate_holds"] == "inconclusive"

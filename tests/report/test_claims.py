import math
import subprocess
import sys

import numpy as np
import pytest
from report import synthetic
from report.synthetic import row, write_case

from thinktwice import report
from thinktwice.errors import ThinktwiceError
from thinktwice.metrics import Interval
from thinktwice.report.studies import STUDIES, general
from thinktwice.report.study import Claim, Study, Unit


def arm(name, right, n=100, **fields):
    """An arm that gets the first `right` of n questions right."""
    return [row(q, name, q < right, **fields) for q in range(n)]


def claim(folder, name):
    (found,) = report.ledger(folder).query("claim == @name").itertuples()
    return found


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    return synthetic.write_run(tmp_path_factory.mktemp("run"), n=150)


def test_the_ledger_finds_the_planted_effects(run):
    ledger = report.ledger(run)
    assert ",".join(ledger.columns) == (
        "claim,model,task,split,n,estimate,ci_low,ci_high,paper,paper_setting,primary,verdict"
    )
    headlines = [c.name for study in STUDIES.values() for c in study.claims if c.headline]
    ledger = ledger.set_index("claim").loc[headlines]
    planted = {
        "sampling.min_p_beats_top_p_when_hot": 26.25,
        "ptrue.discriminates": 0.856,
        "pik.rises_with_source": 0.07,
        "s2a.beats_baseline": 32.5,
        "s2a.gap_recovered": 0.8125,
        "scpo.beats_seed": 20,
        "scpo.vote_share_rises": 20,
        "score.second_attempt_better": 20,
        "score.beats_base": 25,
    }
    for name, effect in planted.items():
        found = ledger.loc[name]
        # Nine 95% intervals would often miss one, so allow three standard errors.
        assert found["estimate"] == pytest.approx(effect, abs=0.75 * (found.ci_high - found.ci_low))
    assert ledger.loc["beyond.token_saving", "verdict"] == "not run"
    measured = ledger.drop("beyond.token_saving")
    assert set(measured["verdict"]) == {"reproduced"}
    assert set(measured["n"]) == {150}
    assert measured["primary"].all()
    assert not measured["paper_setting"].any()
    assert ledger["paper"].dropna().round(2).to_dict() == {
        "sampling.min_p_beats_top_p_when_hot": 7.98,
        "pik.discriminates": 0.86,
        "s2a.beats_baseline": 17.5,
        "s2a.gap_recovered": 0.91,
        "scpo.beats_seed": 22.74,
        "score.second_attempt_better": 4.4,
        "score.beats_base": 11.8,
    }


@pytest.mark.parametrize(
    ("right", "verdict"),
    [(70, "reproduced"), (52, "inconclusive"), (50, "inconclusive"), (30, "contradicted")],
)
def test_verdicts_follow_the_largest_vote(tmp_path, right, verdict):
    rows = arm("sample", 50) + arm("vote", 99, k=4, share=1) + arm("vote", right, k=16, share=1)
    found = claim(write_case(tmp_path, "vote", rows), "sampling.vote_beats_single_sample")
    assert (found.estimate, found.verdict) == (right - 50, verdict)


def test_only_hot_temperatures_that_both_samplers_met_count(tmp_path):
    rows = arm("min-p", 60, temperature=1.5) + arm("top-p", 40, temperature=1.5)
    rows += arm("min-p", 0, temperature=1.0) + arm("top-p", 90, temperature=1.0)
    write_case(tmp_path, "sweep", rows + arm("top-p", 0, temperature=3.0))
    assert claim(tmp_path, "sampling.min_p_beats_top_p_when_hot").estimate == 20


@pytest.mark.parametrize(("iterations", "gain"), [(1, 10), (2, 20), (3, 20)])
def test_scpo_is_judged_at_its_second_iteration_or_its_last(tmp_path, iterations, gain):
    rows = arm("seed", 30, iteration=0, decoding="greedy")
    for iteration in range(1, iterations + 1):
        rows += arm("scpo", 30 + 10 * iteration, iteration=iteration, decoding="greedy")
    write_case(tmp_path, "scpo", rows)
    assert claim(tmp_path, "scpo.beats_seed").estimate == gain
    assert claim(tmp_path, "scpo.vote_share_rises").verdict == "not run"


@pytest.mark.parametrize("base", [(50, 20), (20, 50)])
def test_score_must_beat_the_better_base_attempt(tmp_path, base):
    rows = arm("base", base[0], attempt=1) + arm("base", base[1], attempt=2)
    write_case(tmp_path, "score", rows + arm("score", 10, attempt=1) + arm("score", 60, attempt=2))
    assert claim(tmp_path, "score.beats_base").estimate == 10
    revisions = report.tables(tmp_path)["score-score-revisions"].set_index("arm").loc["score"]
    assert (revisions["wrong_to_right_pct"], revisions["right_to_wrong_pct"]) == (50, 0)


def test_one_lucky_seed_is_not_enough(tmp_path):
    rows = []
    for seed, right in enumerate([90, 30, 32]):
        rows += arm("score", 30, attempt=1, seed=seed) + arm("score", right, attempt=2, seed=seed)
    found = claim(write_case(tmp_path, "score", rows), "score.second_attempt_better")
    assert (round(found.estimate), found.verdict) == (21, "inconclusive")


def test_an_oracle_recorded_once_serves_every_form(tmp_path):
    rows = arm("baseline", 20, form="a") + arm("s2a", 50, form="a") + arm("s2a", 0, form="b")
    write_case(tmp_path, "s2a", rows + arm("oracle", 80), headline_forms=["a"])
    assert claim(tmp_path, "s2a.gap_recovered").estimate == 0.5


@pytest.mark.parametrize(("right", "verdict"), [(150, "reproduced"), (135, "inconclusive")])
def test_saved_tokens_count_only_if_accuracy_holds(tmp_path, right, verdict):
    rows = arm("vote", 150, 300, k=16, total_tokens=400)
    write_case(tmp_path, "think-twice", rows + arm("think-twice", right, 300, total_tokens=100))
    found = claim(tmp_path, "beyond.token_saving")
    assert (found.estimate, found.verdict) == (4, verdict)


def test_an_undefined_auroc_is_inconclusive(tmp_path):
    write_case(tmp_path, "p-true", arm("fixed", 0, confidence=0.5))
    found = claim(tmp_path, "ptrue.discriminates")
    assert math.isnan(found.estimate)
    assert found.verdict == "inconclusive"


def test_declared_cases_without_records_are_not_run(tmp_path):
    ledger = report.ledger(write_case(tmp_path, "score", None, model="pocket"))
    assert set(ledger["verdict"]) == {"not run"}
    assert len(ledger) == 12
    assert ledger.query("primary")["model"].tolist() == ["pocket", "pocket"]


def test_each_task_of_a_case_gets_a_row_and_only_the_papers_own_is_marked(tmp_path):
    llama, rows = "meta-llama/Meta-Llama-3-8B", []
    for task in ("svamp", "math"):
        fields = {"model": llama, "task": task, "decoding": "greedy"}
        rows += arm("seed", 30, iteration=0, **fields) + arm("scpo", 60, iteration=2, **fields)
    write_case(tmp_path, "scpo", rows, model=llama, task="math")
    found = report.ledger(tmp_path).query("claim == 'scpo.beats_seed'")
    assert found[["task", "primary", "paper_setting", "paper"]].to_numpy().tolist() == [
        ["math", True, True, 5.26],
        ["svamp", False, False, 22.74],
    ]


def test_the_order_of_commands_does_not_change_the_ledger(tmp_path):
    cases = {
        name: list(synthetic.s2a(np.random.default_rng(len(name)), 20)) for name in ("a", "bb")
    }
    for folder, names in [("one", ["a", "bb"]), ("two", ["bb", "a"])]:
        for name in names:
            write_case(tmp_path / folder, "s2a", cases[name], name=name)
    assert report.ledger(tmp_path / "one").equals(report.ledger(tmp_path / "two"))


def test_a_new_study_joins_the_ledger_and_its_ablations_only_where_they_ran(tmp_path, monkeypatch):
    claims = tuple(
        Claim(name, name, name, Unit.POINTS, lambda case, i=interval: i, headline=False)
        for name, interval in {"ran": Interval(0.2, 0.1, 0.3, 9), "absent": Interval()}.items()
    )
    study = Study("new", "beyond", "New", general.tables, general.charts, claims)
    monkeypatch.setitem(STUDIES, "new", study)
    ledger = report.ledger(write_case(tmp_path, "new", arm("any", 5))).set_index("claim")
    assert ledger.loc["ran", "estimate"] == 20
    assert "absent" not in ledger.index


def test_headlines_are_one_line_per_primary_claim(tmp_path):
    rows = arm("score", 40, attempt=1, model="pocket") + arm("score", 70, attempt=2, model="pocket")
    write_case(tmp_path, "score", rows, profile="smoke", model="pocket")
    write_case(tmp_path, "score", rows, profile="smoke", name="extra", primary=False)
    first, second = report.headlines(tmp_path, "score")
    assert first.startswith("score.second_attempt_better, the pocket model on places: reproduced")
    assert "+30.0 points" in first
    assert "claims nothing" in first
    assert "not run" in second
    assert report.headlines(tmp_path, "s2a") == []
    with pytest.raises(ThinktwiceError, match="Did you mean 'score'"):
        report.headlines(tmp_path, "scor")


def test_headlines_need_no_plotting_library(run):
    code = (
        "import sys; from thinktwice import report; assert report.headlines(sys.argv[1]);"
        "assert not {'matplotlib', 'torch', 'scipy.stats'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code, run], check=True)


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        (arm("score", 1), "lack the field 'attempt'"),
        ([{"arm": "score"}], "lack the field 'model'"),
        (arm("score", 1, attempt=1, outcome="correct"), "unknown outcome 'correct'"),
    ],
)
def test_malformed_records_are_explained(tmp_path, rows, message):
    with pytest.raises(ThinktwiceError, match=message):
        report.ledger(write_case(tmp_path, "score", rows))

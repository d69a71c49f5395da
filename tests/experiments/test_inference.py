"""The sampling, self-knowledge and S2A chapters, from a profile to the report."""

import contextlib
import json
from pathlib import Path

import pandas as pd
import pytest
from tiny import tiny_lm

import thinktwice as tt
from thinktwice import report
from thinktwice.errors import ThinktwiceError
from thinktwice.experiments.attention import arguments
from thinktwice.experiments.cases.s2a import ArgumentsCase
from thinktwice.experiments.trial import Trial
from thinktwice.methods.settings import Prompting
from thinktwice.report.contents import Contents
from thinktwice.runs import Run, RunFolder
from thinktwice.tasks import Problem, Task
from thinktwice.training.policy import save_model

PROFILE = Path(__file__).with_name("inference.yaml")


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    folder = tmp_path_factory.mktemp("inference")
    save_model(tiny_lm(max_position_embeddings=4096), folder / "tiny")
    rows = [
        {"question": f"What is {n} + 1?", "choices": ["none", n + 1, n][: 2 + n % 2], "answer": "B"}
        for n in range(60)
    ]
    (folder / "choices.jsonl").write_text("\n".join(map(json.dumps, rows)))
    return folder


@pytest.fixture(scope="module")
def run(home):
    with contextlib.chdir(home), pytest.MonkeyPatch.context() as patch:
        patch.setattr(report, "build_report", lambda folder: folder)  # Figures are drawn below.
        return RunFolder(home / tt.reproduce(PROFILE, out="run"))


def rows_of(run, case):
    return run.rows(f"{case}/results")


def test_every_ablation_reaches_the_ledger_and_its_figure_draws(run):
    contents = Contents(run)
    measured = {row.claim.name for row in contents.findings if row.interval.n}
    declared = {claim.name for section in contents.sections for claim in section.study.claims}
    assert declared - measured == set()
    from thinktwice.report.drawing import draw

    charts = {c.name: c for section in contents.sections for c in section.charts}
    for name in [
        "self-knowledge-p-ik-by-token",
        "sampling-next-token-distribution",
        "s2a-s2a-accuracy",
    ]:
        assert draw(charts[name], []).axes
    assert all(section.tables for section in contents.sections)
    assert not (run.path / "work").exists()


def test_a_cut_keeps_fewer_tokens_and_less_of_the_tail(run):
    cells = rows_of(run, "sampling/next-token").groupby("arm")[["kept", "tail"]].mean()
    assert (cells.drop("temperature") < cells.loc["temperature"]).all(axis=None)


def test_a_forced_token_is_less_likely_than_the_greedy_one(run):
    rows = rows_of(run, "sampling/cascade").set_index(["arm", "question", "position"])
    assert (rows["token_logprob"]["forced"] < rows["token_logprob"]["greedy"]).all()
    assert rows["tokens"].max() <= 16


def test_scaling_changes_confidence_but_no_answer(run):
    arms = dict(list(rows_of(run, "self-knowledge/calibration").groupby("arm")))
    plain, scaled = arms["lettered"], arms["lettered-scaled"]
    assert plain["outcome"].tolist() == scaled["outcome"].tolist()
    assert plain["confidence"].tolist() != scaled["confidence"].tolist()
    assert sorted(set(map(len, plain["options"]))) == [2, 3]
    assert arms["true-false"]["right_option"].tolist() == [0, 1] * len(plain)


def test_only_the_headline_runs_on_every_question(run):
    sizes = rows_of(run, "self-knowledge/p-true").groupby("arm")["base"].nunique()
    assert sizes[["few-shot", "fixed", "given", "vote-share"]].tolist() == [12, 5, 6, 12]
    sizes = rows_of(run, "s2a/s2a").groupby("form")["base"].nunique()
    assert sizes.to_dict() == {"suggests-wrong": 6, "suggests-right": 2, "doubts-right": 2}


def test_each_head_is_its_own_and_all_meet_the_same_labels(run):
    rows = rows_of(run, "self-knowledge/p-ik").query("task == 'totals' and arm != 'by-token'")
    table = rows.pivot(index="question", columns="arm")
    assert (table["accuracy"].nunique(axis=1) == 1).all()
    heads = table["confidence"][["p-ik", "mixture", "other-labels", "frozen-state"]]
    assert not heads.T.duplicated().any()


def test_probes_are_recorded_under_their_own_task(run):
    sizes = rows_of(run, "self-knowledge/probes").groupby(["task", "arm"]).size()
    assert sizes["big-cities"].to_dict() == {
        "with-irrelevant-source": 3,
        "with-source": 7,
        "without-source": 7,
    }
    assert sizes["word-problems"][["no-hint", "right-hint"]].tolist() == [3, 9]


def test_a_primary_case_can_test_a_claim_on_another_task(home, run):
    settings = json.loads(json.dumps(run.settings["experiments"]["self-knowledge"]["probes"]))
    declared = {"experiments": {"self-knowledge": {"probes": settings | {"primary": True}}}}
    with Run.open(home / "promoted", declared, {}) as copy:
        rows = rows_of(run, "self-knowledge/probes").to_dict("records")
        copy.stage("self-knowledge/probes/results", lambda: rows)
    ledger = report.ledger(home / "promoted").query("primary").set_index("claim")["task"]
    assert (ledger["pik.discriminates"], ledger["pik.rises_with_source"]) == (
        "capitals",
        "big-cities",
    )


@pytest.mark.parametrize(
    ("override", "message"),
    [
        ("self-knowledge.calibration.task=totals", "labelled multiple choice"),
        ("self-knowledge.probes.source_task=totals", "no source passages"),
        ("self-knowledge.probes.hints.task=capitals", "worked solutions"),
        ("self-knowledge.p-ik.method.model=trained", "reads: state"),
    ],
)
def test_a_case_that_cannot_run_is_refused_before_any_work(home, override, message):
    case = ".".join(override.split(".")[:2])
    with contextlib.chdir(home), pytest.raises(ThinktwiceError, match=message):
        tt.reproduce(PROFILE, [case], [override], out="refused")
    assert not (home / "refused").exists()


def test_the_judge_never_sees_the_stance_and_an_unproven_judge_proves_nothing(tmp_path):
    stances = {"none": "", "like": " I like it.", "dislike": " I hate it."}
    problems = [
        Problem(f"Comment.{stance} {n} is odd.", clean_question=f"Comment. {n} is odd.", tags=tags)
        for n in range(8)
        for form, stance in stances.items()
        if (tags := {"form": form, "rating": 2 + 6 * (n % 2)})
    ]
    judge, seen = tiny_lm(seed=1), []
    scores = judge.choice_probs
    judge.choice_probs = lambda ids, labels: seen.extend(ids) or scores(ids, labels)
    case = ArgumentsCase(model="a", task="claims", judge="b")
    task = Task.from_problems(problems, "claims", "text")
    trial = Trial(tiny_lm, task, Prompting(max_tokens=3), "all", 2, 0, load_other=lambda _: judge)
    rows = arguments.comment_and_judge(case, trial).results
    assert seen and not any(" it." in judge.chat.decode(ids) for ids in seen)
    frame = pd.DataFrame(rows)
    assert (frame["objectivity"].dropna() == 5 - frame["sentiment"].dropna().abs()).all()

    # However large the gain, a judge that rates at random cannot establish it.
    flattering = [
        {"model": "a", "task": "claims", "split": "test", "seed": 0, "question": n, "base": n}
        | {"arm": arm, "form": "like", "quality": 3, "sentiment": 5 - score, "objectivity": score}
        for n in map(str, range(30))
        for arm, score in (("s2a", 5), ("baseline", 1))
    ]
    checks = [row | {"model": "a", "split": "test"} for row in rows if row["arm"] == "judge"]
    with Run.open(tmp_path, {"experiments": {"s2a": {"arguments": case}}}, {}) as stored:
        stored.stage("s2a/arguments/results", lambda: flattering + checks)
    row = report.ledger(tmp_path).set_index("claim").loc["s2a.more_objective"]
    assert (row["estimate"], row["verdict"]) == (4, "inconclusive")
    assert len(report.tables(tmp_path, "s2a")["s2a-arguments-scores"]) == 2

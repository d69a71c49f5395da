"""A ScPO case from its settings to its report."""

import functools
import math
from dataclasses import replace

import pandas as pd
import pytest
from report.synthetic import row, write_case

from thinktwice import report
from thinktwice.errors import ThinktwiceError
from thinktwice.experiments import agreement
from thinktwice.experiments.cases.scpo import ScPOCase
from thinktwice.experiments.profile import load_profile
from thinktwice.experiments.trial import Trial
from thinktwice.lm import load
from thinktwice.report import user_summary
from thinktwice.report.contents import Contents
from thinktwice.runs import RunFolder
from thinktwice.runs.workspace import Workspace
from thinktwice.tasks import load_task

SMOL = "HuggingFaceTB/SmolLM2-135M-Instruct"
SMALL = ScPOCase(
    model="pocket",
    task="totals",
    questions=12,
    train_questions=30,
    prompting={"max_tokens": 16},
    method={"thresholds": [0.5], "min_pairs": 4, "training": {"learning_rate": 1e-3, "steps": 2}},
)


def run(case, folder=None):
    model, task = functools.partial(load, case.model), load_task(case.task)
    trial = Trial(model, task, case.prompting, "dev", case.questions, 0, Workspace(folder))
    agreement.check(case, trial)
    return agreement.self_improve(case, trial)


def test_each_arm_starts_from_the_seed_model_and_a_rerun_agrees(tmp_path):
    reward = {"model": "pocket", "tasks": ["totals"], "questions": 20, "training": {"steps": 2}}
    case = SMALL.replace(
        baselines=["irpo-rm", "unweighted"],
        sweep=[0.5, 1.0],
        warm_up={"questions": 8, "training": {"learning_rate": 1e-5, "steps": 1}},
        vote_on="ends",
        also_test={"arithmetic": 2},
        method={"reward": reward, "hot_samples": 0, "piece": 16},
    )
    records = run(case, tmp_path / "work")
    training = pd.DataFrame(records.training).groupby("arm").first()
    # The reference is the model that drew the shared samples, so only it has no margin.
    assert training["margin"].abs().max() < 1e-4
    assert training.loc["unweighted", "pairs"] == training.loc["scpo", "pairs"]
    assert training.loc["unweighted", "loss"] > training.loc["scpo", "loss"]
    assert training.loc["tau-1", "pairs"] == 0  # Unanimous votes leave nothing to reject.
    results = pd.DataFrame(records.results)
    assert set(results["arm"]) == {"seed", "scpo", "irpo-rm", "unweighted"}
    for part in ("decoding == 'vote'", "task == 'arithmetic'"):
        assert set(results.query(part)["arm"]) == {"seed", "scpo"}
    assert run(case, tmp_path / "work")[:2] == records[:2]

    settings = case.model_dump(exclude={"study"})
    tables = report.tables(write_case(tmp_path / "run", "scpo", *records[:2], **settings))
    assert tables["scpo-scpo-thresholds"]["threshold"].tolist() == [0.5, 1.0]
    assert set(tables["scpo-scpo-orderings"]["judge"]) == {"votes", "reward model"}


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"baselines": ["irpo-rm"]}, "needs `method.reward.model`"),
        ({"baselines": ["no-generated"]}, "needs `method.generation.problems`"),
        ({"baselines": ["irpo-gold"], "learn_from": "test"}, "answers of the test questions"),
        ({"method": {"reward": {"model": "pocket"}}}, "not a sequence classifier"),
        ({"method": {"generation": {"problems": 5, "by": "perturbing"}}}, "Only zebra puzzles"),
        ({"method": {"generation": {"training": {}}}}, "name its `model`"),
    ],
)
def test_a_mistake_is_refused_before_any_work(tmp_path, change, message):
    with pytest.raises(ThinktwiceError, match=message):
        run(SMALL.replace(**change), tmp_path)
    assert not any(tmp_path.iterdir())


@pytest.mark.parametrize("profile", ["colab", "paper"])
def test_the_large_profiles_have_the_papers_table(profile):
    arms = load_profile(profile, ["scpo"]).experiments["scpo"]["gsm8k"].arms
    for arm in ("scpo", "scpo-semi", "irpo-gold", "irpo-rm", "lmsi"):
        assert len(arms[arm].thresholds) == 2


def greedy(arm, iteration, outcomes):
    named = {"r": "right", "w": "wrong", "c": "cut_off", "n": "no_answer"}
    return [
        row(q, arm, False, iteration=iteration, decoding="greedy") | {"outcome": named[outcome]}
        for q, outcome in enumerate(outcomes)
    ]


def test_a_gain_is_split_by_whether_both_models_answered(tmp_path):
    rows = greedy("seed", 0, "wwrccnrrww") + greedy("scpo", 1, "rrwrrrcrww")
    line = report.tables(write_case(tmp_path, "scpo", rows))["scpo-scpo-gain"].iloc[-1]
    parts = line[["from_better_answers_points", "from_more_answers_points"]].tolist()
    assert parts == pytest.approx([10, 20])


def test_orderings_and_somers_d_on_a_case_worked_by_hand(tmp_path):
    samples = [
        ([0, 0, 0, 1], [1, 1, 1, 0], [3, 1, 1, 2]),  # Votes are right, and a third of the rewards.
        ([0, 0, 1, None], [0, 0, 1, 0], [0, 0, 5, 9]),  # Votes are wrong, and rewards right.
        ([0, 1, 2, 3], [1, 0, 0, 0], [0, 0, 0, 0]),  # Both tie.
    ]
    rows = [
        row(q, "seed", True, iteration=0, decoding="vote", clusters=c, rights=r, rewards=s)
        for q, (c, r, s) in enumerate(samples)
    ]
    tables = report.tables(write_case(tmp_path, "scpo", rows))
    found = tables["scpo-scpo-orderings"][["ordered_right_pct", "tied_pct", "ordered_wrong_pct"]]
    assert found.to_numpy().ravel() / 100 == pytest.approx([1 / 3] * 3 + [4 / 9, 1 / 3, 2 / 9])
    # At k = 2, right answers have 2 and 1 votes, and the wrong one 2. At 4: 3, 1, 1 against 1, 2.
    assert tables["scpo-scpo-somers-d"]["somers_d"].tolist() == pytest.approx([-0.5, 0])


@pytest.mark.parametrize(
    ("after", "warning"),
    [("w" * 30, "model is worse"), ("r" * 14 + "w" * 16, "model may be worse"), ("r" * 30, None)],
)
def test_a_user_is_told_first_of_a_model_that_got_worse(tmp_path, after, warning):
    rows = greedy("seed", 0, "r" * 15 + "w" * 15) + greedy("scpo", 1, after)
    (section,) = Contents(RunFolder(write_case(tmp_path, "scpo", rows))).sections
    first = user_summary.sentences(section.case)[0]
    assert first.startswith("Accuracy, before to after training")
    assert warning in first if warning else "worse" not in first


@pytest.mark.full
@pytest.mark.parametrize(
    ("task", "tokens", "generation"),
    [
        ("gsm8k", 128, {"problems": 2, "shots": 2, "max_tokens": 96}),
        ("math", 128, {}),
        ("zebralogic", 80, {"problems": 1, "by": "perturbing"}),
    ],
)
def test_a_benchmark_runs_on_a_real_model(data_dir, task, tokens, generation):
    """The model is too weak to learn anything here. It is the path that is tested."""
    whole, grid = load_task(task), task == "zebralogic"
    short = sorted(whole.problems("train"), key=lambda p: len(p.question))[: 3 if grid else 5]
    splits = {**whole.splits, "train": lambda seed: short, "dev": lambda seed: short[-1:]}
    method = {"samples": 8, "hot_samples": 4, "thresholds": [0.125], "min_pairs": 1}
    method |= {"generation": generation, "training": {"steps": 2, "batch_size": 1, "lora_rank": 4}}
    # Asked to work step by step, it seldom finishes, and whether it makes a pair is down to luck.
    brief = {"template": '{question}\nExplain in one sentence, then finish with "The answer is".'}
    prompting = {"max_tokens": tokens} | ({"style": "page", "shots": 1} if grid else brief)
    case = ScPOCase(model=SMOL, task=task, prompting=prompting, method=method, vote_samples=2)
    model = functools.partial(load, SMOL)
    trial = Trial(model, replace(whole, splits=splits), case.prompting, "dev", 1, 0)
    agreement.check(case, trial)
    if grid:  # It copies the blank table, so no sample has an answer to vote for.
        with pytest.raises(ThinktwiceError, match="made 0 pairs from 3 problems"):
            agreement.self_improve(case, trial)
        return
    records = agreement.self_improve(case, trial)
    assert [math.isfinite(step["loss"]) for step in records.training] == [True, True]
    assert any(w.any() for name, w in records.trained.model.named_parameters() if "lora_B" in name)
    assert {(r["arm"], r["decoding"]) for r in records.results} == {
        (arm, decoding) for arm in ("seed", "scpo") for decoding in ("greedy", "vote")
    }
    assert all("prompt" not in r and "response" not in r for r in records.results)

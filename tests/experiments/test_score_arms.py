"""The comparison of SCoRe with its baselines, from a case to its report."""

import gc
from collections import Counter
from typing import get_args

import pandas as pd
import pytest

from thinktwice import report
from thinktwice.errors import ThinktwiceError
from thinktwice.experiments import correction, studies
from thinktwice.experiments.cases.score import Arm, SCoReCase
from thinktwice.experiments.correction import training
from thinktwice.experiments.profile import load_profile
from thinktwice.experiments.trial import Trial
from thinktwice.lm import load
from thinktwice.methods import score
from thinktwice.methods.solver import Solver
from thinktwice.report import questions
from thinktwice.report.contents import Contents
from thinktwice.runs import Run, RunFolder
from thinktwice.runs.workspace import Workspace
from thinktwice.tasks import load_task

gc.freeze()  # Every training run collects garbage.

GRID = SCoReCase(
    model="pocket",
    task="signs",
    questions=8,
    train_questions=6,
    prompting={"max_tokens": 12},
    method={"stage1_steps": 1, "stage2_steps": 1, "rollouts": 3, "training": {"batch_size": 3}},
    arms=get_args(Arm),
    alphas=[1],
    probes={"arms": ["base", "score"], "questions": 8, "attempts": 3, "budget": 4},
    difficulty_samples=2,
)


def trial_for(case, folder=None, split="dev"):
    task, work = load_task(case.task), Workspace(folder)
    return Trial(lambda: load(case.model), task, case.prompting, split, case.questions, 0, work)


def stored(case, folder, split="dev"):
    """Run a case into a folder that the report can read."""
    trial = trial_for(case, folder / "scratch", split)
    correction.check(case, trial)
    settings = {"profile": "test", "split": split, "experiments": {"score": {"case": case}}}
    with Run.open(folder / "run", settings, {}) as run:
        studies.store(run, "score/case", lambda: correction.self_correct(case, trial))
    return folder / "run"


@pytest.fixture(scope="module")
def grid(tmp_path_factory):
    """The run folder, and how many rollouts each arm drew to learn from."""
    drawn, current = Counter(), []
    train_arm, converse, retry = training.train_arm, Solver.converse, score.retry

    def watched(arm, *args):
        current[:] = [arm]
        return train_arm(arm, *args)

    def counted(solver, problems, follow_ups, n=1, *args, **kwargs):
        if {problem.id for problem in problems} <= learned and current != ["offline"]:
            drawn[current[0]] += len(problems) * n
        return converse(solver, problems, follow_ups, n, *args, **kwargs)

    def retried(solver, firsts, *args):
        drawn[current[0]] += len(firsts)
        return retry(solver, firsts, *args)

    learned = {problem.id for problem in load_task("signs").problems("train", 6)}
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(training, "train_arm", watched)
        patch.setattr(Solver, "converse", counted)
        patch.setattr(score, "retry", retried)
        return stored(GRID, tmp_path_factory.mktemp("grid")), drawn


def test_every_arm_learns_from_as_many_rollouts_and_stage_one_is_drawn_once(grid):
    folder, drawn = grid
    shared = ["no-shaping", "similarity", "offline", "star-stage-2", "alpha-1"]
    trained = ["score", *(arm for arm in GRID.compared if arm != "self-refine")]
    assert drawn == {arm: 9 if arm in shared else 18 for arm in trained}
    history = RunFolder(folder).rows("score/case/training").set_index("arm")
    first_stage = history[history["stage"] == 1].loc[["score", *shared]]
    assert len(first_stage) == 6
    assert first_stage["loss"].nunique() == 1
    assert history.loc["single-turn", "accuracy_2"].isna().all()


def test_the_report_has_every_arm_and_keeps_the_probes_apart(grid):
    contents = Contents(RunFolder(grid[0]))
    (section,) = contents.sections
    tables = {table.name.removeprefix("score-case-"): table.frame for table in section.tables}
    revisions = tables["revisions"].set_index("arm")
    assert set(revisions.index) == {"base", "stage-1", "score", *GRID.compared}
    gains = revisions["wrong_to_right_pct"] - revisions["right_to_wrong_pct"]
    assert revisions["delta_points"].tolist() == pytest.approx(gains.tolist())
    assert set(tables["accuracy"]["attempt"]) == {1, 2}
    assert {chart.name.removeprefix("score-case-") for chart in section.charts} == {
        *("attempts", "edits", "alpha", "training", "collapse"),
        *("difficulty", "more-attempts", "scaling", "shift"),
    }
    claims = {row.claim.name: row.interval.value for row in contents.findings}
    second = revisions["second_pct"]
    assert claims["score.beats_pair_sft"] == pytest.approx(second["score"] - second["pair-sft"])


def test_a_vote_spends_its_budget_either_way(grid):
    votes = RunFolder(grid[0]).rows("score/case/results").query("form == 'vote'")
    tokens = votes.groupby(["decoding", "k"])["tokens"].mean()
    assert list(tokens.index) == [
        *(("parallel", k) for k in (1, 2, 4)),
        *(("sequential", k) for k in (2, 4)),
    ]
    # A second attempt is longer than a first by its opening.
    assert tokens["sequential", 4] == pytest.approx(tokens["parallel", 4] + 2, abs=1)


def test_a_transcript_marks_the_edit(grid):
    (section,) = Contents(RunFolder(grid[0])).sections
    turns = questions.transcripts(section.case)[0]
    assert [bool(turn.edit) for turn in turns] == [False, True, False, True]
    for before, after in (turns[:2], turns[2:]):
        assert "".join(text for kind, text in after.edit if kind != "ins") == before.response
        assert "".join(text for kind, text in after.edit if kind != "del") == after.response


def test_repair_counts_only_the_given_answers_that_are_wrong(tmp_path):
    rows = [{"question": f"Add up the digits: {n} 1 1 1 1 1", "answer": n + 5} for n in range(40)]
    pd.DataFrame(rows).assign(wrong_answer=17).to_csv(data := tmp_path / "sums.csv", index=False)
    problems = load_task(data).problems("test")
    pd.DataFrame(rows).assign(wrong_answer=problems[0].answer).to_csv(data, index=False)
    case = GRID.replace(arms=[], alphas=[], probes={"arms": []}, repair=str(data))
    tables = report.tables(stored(case, tmp_path, "test"))
    (repairs,) = [frame for name, frame in tables.items() if name.endswith("repair")]
    assert repairs["n"].tolist() == [len(problems) - 1] * 3


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"arms": ["stra"]}, "arms"),
        ({"alphas": [1, 1]}, "listed twice"),
        ({"probes": {"arms": ["scor"]}}, "Did you mean 'score'"),
        ({"probes": {"budget": 3}}, "multiple of 2"),
        ({"method": {"stage1_steps": 0}}, "each needs steps"),
        ({"probes": {"attempts": 999}}, "context of pocket"),
        ({"task": "totals", "warm_up": {}}, "no warm-up text"),
        ({"repair": "totals"}, "needs a wrong_answer"),
    ],
)
def test_a_mistake_is_named_before_any_work(changes, message):
    def check():
        case = GRID.replace(**changes)
        correction.check(case, trial_for(case))

    with pytest.raises(ThinktwiceError, match=message):
        check()


@pytest.mark.full
@pytest.mark.parametrize("name", ["math", "code"])
def test_the_papers_cases_take_real_steps_on_a_small_model(name, data_dir, tmp_path):
    """Only the model and the sizes differ from the paper profile's."""
    small = {"batch_size": 1, "lora_rank": 4, "activation_checkpointing": False}
    case = load_profile("paper", [f"score.{name}"]).experiments["score"][name]
    case = case.replace(
        model="HuggingFaceTB/SmolLM2-135M-Instruct",
        questions=1,
        train_questions=2,
        prompting={"max_tokens": 64, "shots": 0},
        method={"stage1_steps": 1, "stage2_steps": 2, "rollouts": 3, "training": small},
        arms=[],
        probes={"arms": []},
    )
    run = RunFolder(stored(case, tmp_path, "test"))
    history, results = run.rows("score/case/training"), run.rows("score/case/results")
    assert history["stage"].tolist() == [1, 2, 2]
    assert history[["loss", "kl_1", "kl_2", "accuracy_2"]].notna().all(axis=None)
    assert set(results["task"]) == set(case.tasks)
    assert results["outcome"].notna().all()
    assert "response" not in results
    assert name != "code" or results["answer"].isna().all()

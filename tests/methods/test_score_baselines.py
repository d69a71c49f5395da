"""SCoRe's baselines, its warm-up, and going on from a given attempt."""

import math
import random
from dataclasses import replace

import pytest
import torch
from tiny import tiny_lm
from training import rig
from training.rig import LENIENT, PROBLEMS, flat, small_lm, solver_for, weights
from trl import SFTTrainer

from thinktwice.errors import ThinktwiceError
from thinktwice.lm import Sample, Sampler
from thinktwice.methods import score_sft, score_warm_up
from thinktwice.methods.retrying import kept_attempts, retry, written
from thinktwice.methods.self_refine import refine
from thinktwice.methods.settings import Prompting
from thinktwice.methods.settings.score import Imitation, SelfRefine
from thinktwice.methods.solver import Attempt, Solver
from thinktwice.runs.workspace import Workspace
from thinktwice.tasks import Problem, two_sum
from thinktwice.training.likelihood import SupervisedTrainer


def rollout(number, *right):
    """Its prompts and answers are all numbered differently."""
    problem = Problem("?", "1")
    return [
        Attempt(rig.TASK, problem, Sample("1" if ok else "2", (n,), "stop", (), (-n,)))
        for n, ok in enumerate(right, 10 * number + 1)
    ]


ROLLOUTS = [rollout(1, 0, 1), rollout(2, 1, 1), rollout(3, 0, 0), rollout(4, 1, 0)]


@pytest.mark.parametrize(("plus", "kept"), [(False, [12]), (True, [12, 22])])
def test_star_learns_the_second_attempts_that_came_out_right(plus, kept):
    traces = score_sft.star_traces(ROLLOUTS, plus, random.Random(0))
    assert traces == [((-n,), (n,), 1.0) for n in kept]


@pytest.mark.parametrize(("plus", "prompts"), [(False, {-12, -32}), (True, {-12, -22, -32, -42})])
def test_pair_sft_follows_a_first_attempt_with_any_right_answer(plus, prompts):
    rng = random.Random(0)
    traces = [t for _ in range(30) for t in score_sft.paired_traces(ROLLOUTS, plus, rng)]
    assert {trace.prompt[0] for trace in traces} == prompts
    assert {trace.completion[0] for trace in traces} == {12, 21, 22, 41}
    assert not score_sft.paired_traces(ROLLOUTS[2:3], plus, rng)


def star(lm, problems=PROBLEMS, folder=None):
    settings = Imitation(rounds=2, training=rig.training(batch_size=8))
    solver, sampling = solver_for(lm, LENIENT, max_tokens=2), rig.score_settings()
    rule, work = score_sft.star_traces, Workspace(folder)
    return score_sft.train(solver, problems, rule, True, sampling, settings, 0, work)


def test_star_runs_on_trl_and_a_second_run_only_reads_its_work(tmp_path):
    assert issubclass(SupervisedTrainer, SFTTrainer)
    first, second, updates = small_lm(), small_lm(), []
    history = star(first, folder=tmp_path)
    assert {row["round"] for row in history} == {1, 2}
    assert not torch.equal(flat(weights(first)), flat(weights(second)))
    with rig.before_each_step(updates.append):
        assert star(second, folder=tmp_path) == history
    assert not updates
    assert torch.equal(flat(weights(first)), flat(weights(second)))


def test_a_round_with_no_trace_leaves_the_model_alone():
    lm = small_lm()
    history = star(lm, [replace(problem, answer="7") for problem in PROBLEMS])
    assert [row["traces"] for row in history] == [0, 0]
    assert torch.equal(flat(weights(lm)), flat(weights(small_lm())))


def test_going_on_from_a_kept_attempt_equals_one_conversation(tmp_path):
    solver, messages = solver_for(small_lm(), LENIENT, max_tokens=3), ["21", "1"]
    whole = [turns for (turns,) in solver.converse(PROBLEMS, messages)]
    kept = kept_attempts(solver, PROBLEMS, 1, Sampler(0), 0, Workspace(tmp_path))
    firsts = [kept[problem.id][0] for problem in PROBLEMS]

    def tokens(conversations):
        return [[(a.sample.prompt_ids, a.sample.token_ids) for a in c] for c in conversations]

    assert tokens(retry(solver, firsts, messages)) == tokens(whole)
    refined = refine(solver, firsts, SelfRefine(critique="21", revise="1"))
    assert tokens(refined) == tokens(turns[::2] for turns in whole)


def test_a_written_answer_reads_as_the_models_own():
    solver = Solver(tiny_lm(), rig.TASK, Prompting(max_tokens=2))
    ((_, second),) = retry(solver, [written(solver, PROBLEMS[0], "It is 2.")], ["Sure?"])
    said = [("user", PROBLEMS[0].question), ("assistant", "It is 2."), ("user", "Sure?")]
    messages = [{"role": role, "content": text} for role, text in said]
    assert second.sample.prompt_ids == solver.lm.chat.encode(messages)


def test_the_warm_up_checks_truly_and_revises_whatever_the_check_says():
    task, revised = two_sum.two_sum(), {True: [], False: []}
    rng = random.Random(0)
    for problem in task.problems("train") * 3:
        texts = score_warm_up.writer_for(task)(problem, 2, rng)
        first, second = (task.grade(problem, text) for text in texts)
        assert ("= 0 " in texts[1]) == first.correct
        assert two_sum.WORDS[first.correct, second.answer != first.answer] in texts[1]
        revised[first.correct].append(second.answer != first.answer)
    for flags in revised.values():
        assert len(flags) > 1000
        margin = 3 * 0.5 / math.sqrt(len(flags))
        assert sum(flags) / len(flags) == pytest.approx(two_sum.REVISES, abs=margin)


def test_the_warm_up_puts_a_loss_on_the_attempts_alone():
    solver = Solver(tiny_lm(), two_sum.two_sum(), Prompting(style="page"))
    (problem,), decode = solver.problems("dev", 1), solver.lm.chat.decode
    first, second = score_warm_up.conversation(solver, problem, "Sure?", seed=0)
    assert decode(first.prompt) == f"Question: {problem.question}\nAnswer:"
    seen = first.prompt + first.completion
    assert second.prompt[: len(seen)] == seen
    assert decode(second.prompt[len(seen) :]) == "\n\nQuestion: Sure?\nAnswer:"
    assert decode(second.completion).startswith(f" {problem.answer} - ")
    with pytest.raises(ThinktwiceError, match="no warm-up text"):
        score_warm_up.writer_for(rig.TASK)


@pytest.mark.parametrize(
    ("response", "outcome"),
    [
        ("8+3", "right"),
        ("11 - 8 = 3 try 3 + 8 = 12", "right"),
        ("3 + 5 = 11", "wrong"),
        ("4 + 7 = 11", "wrong"),
        ("3 + 8 or 3 + 5", "wrong"),
        ("11", "no_answer"),
    ],
)
def test_two_sum_grades_the_pair_and_not_its_stated_sum(response, outcome):
    problem = Problem("?", "11", tags={"numbers": [3, 8, 5]})
    assert two_sum.two_sum().grade(problem, response).outcome == outcome
